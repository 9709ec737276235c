//! Some rows of a layer, with all synapses onto them. Partitions share nothing that they change.

use std::ops::Range;

use super::Shared;
use super::link::{Link, Scratch};
use crate::cpu::neurons::{Member, Neurons, act};
use crate::cpu::plan::{LayerPlan, Slot};
use crate::cpu::{FastPath, FastPaths, Tuning};
use crate::equation::{Offset, RegisterFile};
use crate::ir::{Channel, Kind, Layer, PROBED_NEURONS, Parameters, SpikeLog};
use crate::simd::*;

pub struct Partition<T: Real> {
    pub rows: Range<usize>,
    pub registers: RegisterFile<Slot>,
    pub neurons: Neurons,
    pub links: Vec<Link<T>>,
    /// Whether its one link takes the steps itself.
    streams: bool,
    /// Whether its neurons take steps by themselves while all links look ahead.
    coasts: bool,
    /// The rows that fired in the latest step.
    fired: Vec<u32>,
    /// Each variable or product that is kept as integration left it, and where.
    kept: Vec<[Offset; 2]>,
    /// The layer's channels but the spikes.
    shown: Vec<Offset>,
    /// What the latest call showed: by step, channel and vector; and the neurons that fired.
    pub outputs: Vec<Vector>,
    pub spikes: SpikeLog,
    /// The first neurons' variables, by step and variable, until they are taken.
    pub probed: Vec<f64>,
}

impl<T: Real> Partition<T> {
    pub fn new(rows: Range<usize>, layer: &Layer, links: Vec<Link<T>>) -> Self {
        let mut registers = RegisterFile::new(vectors_for::<T>(rows.len()) * T::LANES / f64::LANES);
        let neurons = Neurons::new(rows.clone(), &layer.code.neurons, &by_row(&rows, layer), &mut registers);
        let (fired, kept, shown, outputs, spikes, probed) = Default::default();
        Self {
            rows,
            registers,
            neurons,
            links,
            streams: false,
            coasts: false,
            kept,
            fired,
            shown,
            outputs,
            spikes,
            probed,
        }
    }

    pub fn configure(
        &mut self,
        plan: &LayerPlan,
        layer: &Layer,
        channels: &[Channel],
        tuning: Tuning,
        now: u64,
    ) {
        let by_row = by_row(&self.rows, layer);
        let is_shown = channels.iter().any(|channel| matches!(channel, Channel::Variable(1..)));
        let is_lazy = !is_shown && !plan.touches_receptors();
        let allowed =
            if is_lazy { tuning.allowed } else { tuning.allowed.without(FastPath::UniformMembrane) };
        self.neurons.configure(plan, &by_row, allowed, &mut self.registers);
        let numbers: Vec<_> = by_row.iter().map(|parameters| &parameters.numbers[..]).collect();
        self.links
            .iter_mut()
            .for_each(|link| link.configure(plan, &numbers, tuning, &mut self.registers, now));
        self.streams = plan.neurons.kind == Kind::Rate
            && !plan.has_preamble
            && matches!(&plan.links[..], [only] if only.only_pass().is_some())
            && !self.links[0].is_spared()
            && tuning.allowed.has(FastPath::StreamedSteps);
        let read =
            plan.links.iter().flat_map(|link| &link.events).flat_map(|events| &events.target_variables);
        let products = plan.neurons.taken.iter().map(|&link| [Slot::Product(link), Slot::Taken(link)]);
        let kept = read.map(|&k| [Slot::Variable(k), Slot::Integrated(k)]).chain(products);
        self.kept = kept.map(|pair| pair.map(|slot| self.registers.offset(slot))).collect();
        let slot = |channel| {
            if let Channel::Variable(k) = channel {
                Slot::Variable(k)
            } else {
                plan.neurons.activity.unwrap_or(Slot::Activity)
            }
        };
        self.shown = channels.iter().map(|&channel| self.registers.offset(slot(channel))).collect();
        self.coasts = self.neurons.spiking.as_ref().is_some_and(|spiking| spiking.can_coast())
            && !(plan.has_preamble || plan.links.iter().any(|link| link.needs.clocked))
            && (self.shown.is_empty() && self.kept.is_empty())
            && tuning.allowed.has(FastPath::Lookahead);
    }

    pub fn note_fast_paths(&self, plan: &LayerPlan, taken: &mut FastPaths) {
        let membrane = self.neurons.spiking.as_ref().and_then(|spiking| spiking.membrane.as_ref());
        taken.note(FastPath::FusedMembrane, membrane.is_some());
        taken.note(FastPath::UniformMembrane, membrane.is_some_and(|membrane| membrane.is_plain));
        taken.note(FastPath::StreamedSteps, self.streams);
        self.links.iter().for_each(|link| link.note_fast_paths(plan, taken));
    }

    /// Begins each of `steps`, and first finishes the one before it.
    ///
    /// What a step's end reads of other populations is then always a step old, so loops need no other barrier.
    pub fn advance(&mut self, shared: &Shared<T>, steps: Range<u64>, scratch: &mut [Scratch<T>]) {
        self.outputs.clear();
        self.spikes.restart(steps.start);
        dispatch!(simd => self.take(simd, shared, steps, scratch));
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, shared: &Shared<T>, steps: Range<u64>, scratch: &mut [Scratch<T>]) {
        let [streams, coasts] = [self.streams, self.coasts].map(|may| may && shared.probe_from >= steps.end);
        let mut step = steps.start;
        while step < steps.end {
            if step > shared.finished {
                let end = if streams { steps.end.min(self.links[0].streams_until(step)) } else { step };
                if end > step {
                    self.stream(shared, step..end, &scratch[0]);
                    step = end;
                    continue;
                }
                let end = if coasts && self.fired.is_empty() { self.coast(step..steps.end) } else { step };
                if end > step {
                    step = end;
                    continue;
                }
                self.finish(simd, shared, step - 1, scratch);
            }
            if shared.gathered <= step {
                self.gather(simd, shared, step, scratch);
            }
            self.respond(simd, shared, step);
            step += 1;
        }
    }

    #[inline(never)]
    fn stream(&mut self, shared: &Shared<T>, steps: Range<u64>, scratch: &Scratch<T>) {
        let Self { links, registers, neurons, shown, outputs, .. } = self;
        let mut respond = |registers: &mut RegisterFile<Slot>, step| {
            neurons.integrate(registers, step);
            show(registers, shown, outputs);
        };
        links[0].stream(shared, steps.clone(), registers, scratch, &mut respond);
        respond(registers, steps.end - 1);
    }

    /// Takes as many of `steps` as its neurons can by themselves, and gives the first that is left.
    #[inline(never)]
    fn coast(&mut self, steps: Range<u64>) -> u64 {
        let inflows: Option<Vec<_>> = self.links.iter().map(|link| link.inflow(steps.start - 1)).collect();
        let (Some(inflows), Some(spiking)) = (inflows, &mut self.neurons.spiking) else { return steps.start };
        let end = spiking.coast(&mut self.registers, steps.clone(), &inflows, &mut self.fired);
        if end > steps.start {
            self.fired.iter().for_each(|row| self.spikes.push(end - 1, row + self.rows.start as u32));
            self.spikes.close_steps(end);
        }
        end
    }

    /// Finishes the last `step` that was begun, and lets readers see its weights.
    pub fn complete(&mut self, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        self.finish_now(shared, step, scratch);
        for (link, scratch) in self.links.iter_mut().zip(scratch) {
            link.complete(shared, step + 1, &mut self.registers, scratch);
        }
    }

    /// Must come first in each call, which begins steps from `first` on, and may end with [`complete`](Self::complete).
    pub fn stage(&self, shared: &Shared<T>, first: u64, completes: bool, scratch: &mut [Scratch<T>]) {
        let products =
            if shared.plan.neurons.kind == Kind::Rate { first } else { shared.finished }..shared.prepared;
        for (link, scratch) in self.links.iter().zip(scratch) {
            link.stage(
                shared,
                products.clone(),
                shared.prepared.saturating_sub((!completes).into()),
                scratch,
            );
        }
    }

    #[inline(always)]
    fn transmit<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        for [variable, kept] in &self.kept {
            self.registers.memory().copy_within(variable.range(), kept.range().start);
        }
        for (link, scratch) in self.links.iter_mut().zip(scratch) {
            link.transmit(simd, shared, step, (&self.neurons, &self.fired), &mut self.registers, scratch);
        }
    }

    /// The start of a step, up to the neurons' integration.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        match &mut self.neurons.spiking {
            Some(spiking) => spiking.wake(&mut self.registers, step),
            None if shared.plan.neurons.kind == Kind::Rate => self.transmit(simd, shared, step, scratch),
            None => {}
        }
        if shared.plan.has_preamble {
            self.preamble(shared, step, scratch);
        }
    }

    #[inline(never)]
    fn preamble(&mut self, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        for (link, scratch) in self.links.iter_mut().zip(scratch) {
            link.sum(shared, step, &self.neurons, &mut self.registers, scratch);
        }
        if !shared.acts_together {
            act(std::slice::from_mut(self), (&shared.plan.code.neurons.actions, 0), step, shared.signals);
        }
    }

    /// The rest of a step, up to what other populations see of it.
    #[inline(always)]
    fn respond<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64) {
        match shared.plan.neurons.kind {
            Kind::Imposed => return,
            Kind::Rate => self.neurons.integrate(&mut self.registers, step),
            Kind::Spiking => {
                self.fired.clear();
                self.neurons.fire(simd, &mut self.registers, step, &mut self.fired);
                self.fired.iter().for_each(|row| self.spikes.push(step, row + self.rows.start as u32));
                self.spikes.close_step();
            }
        }
        show(&self.registers, &self.shown, &mut self.outputs);
    }

    /// Finishes the last `step` that was begun.
    pub fn finish_now(&mut self, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        dispatch!(simd => self.finish(simd, shared, step, scratch));
    }

    #[inline(always)]
    fn finish<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        let plan = &shared.plan.neurons;
        if plan.kind == Kind::Imposed {
            let fired = shared.signals[shared.population].spikes.at(step).iter();
            self.fired.clear();
            self.fired.extend(
                fired
                    .filter(|&&neuron| self.rows.contains(&(neuron as usize)))
                    .map(|neuron| neuron - self.rows.start as u32),
            );
        }
        if plan.kind != Kind::Rate {
            self.transmit(simd, shared, step, scratch);
        }
        self.neurons.end_step(&mut self.registers, shared.signals, step, shared.plan.dt, &self.fired);
        for link in &mut self.links {
            link.learn(shared, step, &self.fired, &mut self.registers);
        }
        if step >= shared.probe_from && self.rows.start == 0 {
            self.probe(step);
        }
    }

    #[inline(never)]
    fn probe(&mut self, step: u64) {
        let mut probed = std::mem::take(&mut self.probed);
        for variable in 0..self.neurons.variables.len() {
            self.neurons.append(variable, &self.registers, PROBED_NEURONS, &mut probed);
        }
        probed.extend(self.neurons.recorded(&mut self.registers, PROBED_NEURONS, step).concat());
        self.probed = probed;
    }

    /// Forgets the activity before step `now`.
    pub fn reset(&mut self, plan: &LayerPlan, layer: &Layer, now: u64) {
        self.links
            .iter_mut()
            .zip(&plan.links)
            .for_each(|(link, plan)| link.reset(plan, &mut self.registers, now));
        self.neurons.reset(&layer.code.neurons, &by_row(&self.rows, layer), &mut self.registers);
    }

    /// Settles its lazy state, and turns subnormal numbers, which are slow and would stay for ever, into 0.
    pub fn end_period(&mut self, now: u64) {
        self.neurons.settle(&mut self.registers);
        flush::<f64>(self.registers.memory());
        for link in &mut self.links {
            link.settle(&mut self.registers, now);
            link.matrix.iter_mut().for_each(|matrix| matrix.for_each_vector_of_state(flush::<T>));
        }
    }
}

impl<T: Real> Member for Partition<T> {
    fn parts(&mut self) -> (&mut Neurons, &mut RegisterFile<Slot>) {
        (&mut self.neurons, &mut self.registers)
    }
}

#[inline(always)]
fn show(registers: &RegisterFile<Slot>, shown: &[Offset], outputs: &mut Vec<Vector>) {
    shown.iter().for_each(|&offset| registers.append(offset, outputs));
}

pub fn flush<T: Real>(vectors: &mut [Vector<T>]) {
    dispatch!(simd => {
        for vector in vectors {
            let values = T::load(simd, vector);
            let tiny = values.is_subnormal();
            if tiny.any_true() {
                T::store(tiny.select(T::splat(simd, 0.0), values), vector);
            }
        }
    });
}

/// The parameters of each row, or those that all have.
fn by_row<'a>(rows: &Range<usize>, layer: &'a Layer) -> Vec<&'a Parameters> {
    match &layer.points[..] {
        [only] => vec![only],
        points => rows.clone().map(|row| &*points[row / layer.code.neurons.size]).collect(),
    }
}
