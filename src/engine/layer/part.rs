//! Some rows of a layer, with all synapses onto them. Parts share nothing that they change.

use std::io;
use std::ops::Range;

use super::Shared;
use super::link::{Link, Scratch};
use crate::engine::TRACKED_NEURONS;
use crate::engine::archive::Archive;
use crate::engine::feed::Feed;
use crate::engine::matrix::Between;
use crate::engine::neurons::Neurons;
use crate::engine::plan::{Kind, LayerPlan, NeuronPlan, Slot};
use crate::engine::signal::Channel;
use crate::engine::spike_log::SpikeLog;
use crate::equation::{Frame, Place, Routine};
use crate::simd::*;

pub struct Part<T: Real> {
    pub rows: Range<usize>,
    pub frame: Frame<Slot>,
    pub neurons: Neurons,
    pub links: Vec<Link<T>>,
    /// Whether its one link takes the steps itself.
    streams: bool,
    /// All between two of its passes, where that is just a routine.
    between: Option<Routine>,
    /// The rows that fired in the latest step.
    fired: Vec<u32>,
    /// Each variable that is kept as integration left it, and where.
    kept: Vec<[Place; 2]>,
    /// The layer's channels but the spikes.
    shown: Vec<Place>,
    /// What the latest call showed: by step, channel and line; and the neurons that fired.
    pub outputs: Vec<Line>,
    pub spikes: SpikeLog,
    /// The first neurons' variables, by step and variable, until they are taken.
    pub probed: Vec<f64>,
}

impl<T: Real> Part<T> {
    /// `points` has a plan for each point of the layer.
    pub fn new(rows: Range<usize>, points: &[LayerPlan], may_fade: bool, links: Vec<Link<T>>) -> Self {
        let mut frame = Frame::new(lines_for::<T>(rows.len()) * T::LANES / f64::LANES);
        let neurons = Neurons::new(rows.clone(), &neuron_plans(&by_row(&rows, points)), may_fade, &mut frame);
        let (fired, shown, outputs, probed) = Default::default();
        Self {
            rows,
            frame,
            neurons,
            links,
            streams: false,
            between: None,
            kept: Vec::new(),
            fired,
            shown,
            outputs,
            spikes: SpikeLog::default(),
            probed,
        }
    }

    pub fn configure(&mut self, points: &[LayerPlan], channels: &[Channel], now: u64) {
        let (plans, plan) = (by_row(&self.rows, points), &points[0]);
        self.neurons.configure(&neuron_plans(&plans), &mut self.frame, plan.dt, now);
        for (k, link) in self.links.iter_mut().enumerate() {
            link.configure(
                &plans.iter().map(|plan| &plan.links[k]).collect::<Vec<_>>(),
                &mut self.frame,
                plan.dt,
                now,
            );
        }
        self.streams = plan.neurons.kind == Kind::Rate
            && matches!(&plan.links[..], [only] if only.only_pass().is_some());
        let routines =
            self.neurons.plain_step().zip(self.links.first().and_then(|link| link.side.plain_step()));
        self.between = routines.filter(|_| self.streams).and_then(|(respond, learn)| respond.then(learn));
        let read =
            plan.links.iter().flat_map(|link| &link.events).flat_map(|events| &events.target_variables);
        self.kept = read
            .map(|&k| [Slot::Variable(k), Slot::Integrated(k)].map(|slot| self.frame.place(slot)))
            .collect();
        let slot = |channel| {
            if let Channel::Variable(k) = channel {
                Slot::Variable(k)
            } else {
                plan.neurons.activity.unwrap_or(Slot::Activity)
            }
        };
        self.shown = channels.iter().map(|&channel| self.frame.place(slot(channel))).collect();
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
        let streams = self.streams && shared.probe_from >= steps.end;
        let mut step = steps.start;
        while step < steps.end {
            if step > shared.finished {
                let end = if streams { steps.end.min(self.links[0].streams_until(step)) } else { step };
                if end > step {
                    self.stream(shared, step..end, &scratch[0]);
                    step = end;
                    continue;
                }
                self.finish(simd, shared, step - 1, scratch);
            }
            self.begin(simd, shared, step, scratch);
            step += 1;
        }
    }

    #[inline(never)]
    fn stream(&mut self, shared: &Shared<T>, steps: Range<u64>, scratch: &Scratch<T>) {
        let Self { links, frame, neurons, shown, outputs, between, .. } = self;
        if let (Some(routine), &[place]) = (between, &shown[..]) {
            links[0].stream(shared, steps.clone(), frame, scratch, Between::Routine(routine, place, outputs));
        } else {
            let mut respond = |frame: &mut Frame<Slot>, step| {
                neurons.integrate(frame, step);
                show(frame, shown, outputs);
            };
            links[0].stream(shared, steps.clone(), frame, scratch, Between::Call(&mut respond));
        }
        neurons.integrate(frame, steps.end - 1);
        show(frame, shown, outputs);
    }

    /// Finishes the last `step` that was begun, and brings the weights up to date.
    pub fn settle(&mut self, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        dispatch!(simd => self.finish(simd, shared, step, scratch));
        for (link, scratch) in self.links.iter_mut().zip(scratch) {
            link.settle(shared, step + 1, &mut self.frame, scratch);
        }
    }

    /// Must come first in each call, which begins steps from `first` on, and may end with [`settle`](Self::settle).
    pub fn stage(&self, shared: &Shared<T>, first: u64, settles: bool, scratch: &mut [Scratch<T>]) {
        let products =
            if shared.plan.neurons.kind == Kind::Rate { first } else { shared.finished }..shared.prepared;
        for (link, scratch) in self.links.iter().zip(scratch) {
            link.stage(shared, products.clone(), shared.prepared.saturating_sub((!settles).into()), scratch);
        }
    }

    #[inline(always)]
    fn transmit<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        for (link, scratch) in self.links.iter_mut().zip(scratch) {
            link.transmit(simd, shared, step, (&self.neurons, &self.fired), &mut self.frame, scratch);
        }
    }

    /// All of a step up to what other populations see of it.
    #[inline(always)]
    fn begin<S: Simd>(&mut self, simd: S, shared: &Shared<T>, step: u64, scratch: &mut [Scratch<T>]) {
        match shared.plan.neurons.kind {
            Kind::Imposed => return,
            Kind::Rate => {
                self.transmit(simd, shared, step, scratch);
                self.neurons.integrate(&mut self.frame, step);
            }
            Kind::Spiking => {
                self.fired.clear();
                self.neurons.fire(simd, &mut self.frame, step, &mut self.fired);
                self.fired.iter().for_each(|row| self.spikes.push(step, row + self.rows.start as u32));
                self.spikes.close_step();
            }
        }
        show(&self.frame, &self.shown, &mut self.outputs);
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
        for [variable, kept] in &self.kept {
            self.frame.memory().copy_within(variable.range(), kept.range().start);
        }
        if plan.kind != Kind::Rate {
            self.transmit(simd, shared, step, scratch);
        }
        if let Some(spiking) = &mut self.neurons.spiking {
            spiking.add_background(plan, &mut self.frame, self.rows.start, step);
            if !self.fired.is_empty() {
                spiking.reset(&mut self.frame, step, shared.plan.dt, &self.fired);
            }
        }
        for link in &mut self.links {
            link.learn(shared, step, &self.fired, &mut self.frame);
        }
        if step >= shared.probe_from && self.rows.start == 0 {
            self.probe();
        }
    }

    #[inline(never)]
    fn probe(&mut self) {
        let mut probed = std::mem::take(&mut self.probed);
        for variable in 0..self.neurons.variables.len() {
            self.neurons.read(variable, &self.frame, TRACKED_NEURONS, &mut probed);
        }
        self.probed = probed;
    }

    /// Forgets recent activity, and leaves what the neurons then show in their registers.
    pub fn reset(&mut self, points: &[LayerPlan]) {
        self.neurons.reset(&neuron_plans(&by_row(&self.rows, points)), &mut self.frame);
        for (link, plan) in self.links.iter_mut().zip(&points[0].links) {
            link.reset(plan, &mut self.frame);
        }
        let start = self.frame.link(&points[0].neurons.start);
        self.frame.run(&start);
    }

    /// Turns subnormal numbers, which are slow and would stay for ever, into 0.
    pub fn flush_subnormals(&mut self) {
        flush::<f64>(self.frame.memory());
        for matrix in self.links.iter_mut().filter_map(|link| link.matrix.as_mut()) {
            matrix.for_each_line_of_state(flush::<T>);
        }
    }

    pub fn archive(
        &mut self,
        plan: &LayerPlan,
        feeds: &[Feed<T>],
        now: u64,
        archive: &mut Archive,
    ) -> io::Result<()> {
        self.neurons.archive(&plan.neurons, &mut self.frame, now, archive)?;
        self.links
            .iter_mut()
            .zip(plan.links.iter().zip(feeds))
            .try_for_each(|(link, (plan, feed))| link.archive(plan, feed, &mut self.frame, now, archive))
    }
}

#[inline(always)]
fn show(frame: &Frame<Slot>, shown: &[Place], outputs: &mut Vec<Line>) {
    shown.iter().for_each(|&place| frame.append(place, outputs));
}

pub fn flush<T: Real>(lines: &mut [Line<T>]) {
    dispatch!(simd => {
    for line in lines {
               let values = T::load(simd, line);
               let tiny = values.is_subnormal();
               if tiny.any_true() {
                   T::store(tiny.select(T::splat(simd, 0.0), values), line);
               }
           }
       });
}

/// The plan of each row, or the one that all have.
fn by_row<'a>(rows: &Range<usize>, points: &'a [LayerPlan]) -> Vec<&'a LayerPlan> {
    match points {
        [only] => vec![only],
        _ => rows.clone().map(|row| &points[row / points[0].neurons.size]).collect(),
    }
}

fn neuron_plans<'a>(plans: &[&'a LayerPlan]) -> Vec<&'a NeuronPlan> {
    plans.iter().map(|plan| &plan.neurons).collect()
}
