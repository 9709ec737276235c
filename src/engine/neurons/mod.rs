//! Steps some neurons of a population, whose state lies in a frame.

mod fading;
mod membrane;
mod spiking;

use std::io;
use std::ops::Range;

use spiking::Spiking;

use super::archive::Archive;
use super::plan::{Clock, Kind, NeuronPlan, Slot};
use crate::equation::{Frame, Place, Program, Routine};
use crate::simd::{Simd, Stream};

#[derive(Default)]
pub struct Neurons {
    /// Of the layer, in which several points of a sweep may follow each other.
    rows: Range<usize>,
    size: usize,
    pub variables: Vec<Place>,
    step: Routine,
    clock: Clock,
    noise: Vec<(Stream, Place)>,
    winners: Option<Winners>,
    /// Whether any of the last three has work in a step.
    needs_preparing: bool,
    pub spiking: Option<Spiking>,
}

struct Winners {
    drive: Routine,
    count: usize,
    drives: Place,
    flags: Place,
    order: Vec<u32>,
}

impl Neurons {
    /// Row `k` follows `plans[k]`, or the last.
    pub fn new(rows: Range<usize>, plans: &[&NeuronPlan], may_fade: bool, frame: &mut Frame<Slot>) -> Self {
        let spiking = (plans[0].kind == Kind::Spiking).then(|| Spiking::new(rows.len(), may_fade, frame));
        let mut neurons = Self { rows, size: plans[0].size, spiking, ..Self::default() };
        let size = neurons.size;
        let indices = frame.register(Slot::Index).iter_mut().zip(neurons.rows.clone());
        indices.for_each(|(index, row)| *index = (row % size) as f64);
        neurons.variables = (0..plans[0].variables.len()).map(|k| frame.place(Slot::Variable(k))).collect();
        neurons.start_variables(plans, frame, |_| true);
        neurons
    }

    fn fill<'a>(
        &self,
        register: &mut [f64],
        plans: &[&'a NeuronPlan],
        values: impl Fn(&'a NeuronPlan) -> &'a [f64],
    ) {
        // Padding repeats the last row, so that it holds no special values, which can be slow.
        for (k, value) in register.iter_mut().enumerate() {
            let row = (self.rows.start + k).min(self.rows.end - 1);
            *value = values(plans[k.min(plans.len() - 1)])[row % self.size];
        }
    }

    fn start_variables(
        &mut self,
        plans: &[&NeuronPlan],
        frame: &mut Frame<Slot>,
        chosen: impl Fn(usize) -> bool,
    ) {
        for variable in (0..plans[0].variables.len()).filter(|&variable| chosen(variable)) {
            self.fill(frame.register(Slot::Variable(variable)), plans, |plan| {
                &plan.variables[variable].initial
            });
        }
    }

    /// Takes on the programs and parameters of a phase.
    pub fn configure(&mut self, plans: &[&NeuronPlan], frame: &mut Frame<Slot>, dt: f64, now: u64) {
        let plan = plans[0];
        for parameter in 0..plan.parameters.len() {
            self.fill(frame.register(Slot::Parameter(parameter)), plans, |plan| &plan.parameters[parameter]);
        }
        self.step = frame.link_each(&plans.iter().map(|plan| &plan.step).collect::<Vec<&Program<Slot>>>());
        self.clock = Clock::new(frame, [&plan.step], dt);
        let noisy = plan.variables.iter().enumerate().filter_map(|(k, variable)| Some((k, variable.noise?)));
        self.noise = noisy.map(|(k, stream)| (stream, frame.place(Slot::Noise(k)))).collect();
        self.winners = plan.winners.as_ref().map(|(drive, count)| Winners {
            drive: frame.link(drive),
            count: *count,
            drives: frame.place(Slot::Drive),
            flags: frame.place(Slot::Winner),
            order: Vec::new(),
        });
        self.needs_preparing = self.clock.is_read() || !self.noise.is_empty() || self.winners.is_some();
        self.spiking.iter_mut().for_each(|spiking| spiking.configure(plan, frame, now));
    }

    /// The routine that is all of [`integrate`](Self::integrate), if one is.
    pub fn plain_step(&self) -> Option<&Routine> {
        (!self.needs_preparing).then_some(&self.step)
    }

    /// Runs the step's program, which for rate neurons is stage 6.
    #[inline(always)]
    pub fn integrate(&mut self, frame: &mut Frame<Slot>, step: u64) {
        if self.needs_preparing {
            self.prepare(frame, step);
        }
        frame.run(&self.step);
    }

    /// Stages 1 and 2 for spiking neurons. Adds the rows that fire to `fired`.
    #[inline(always)]
    pub fn fire<S: Simd>(&mut self, simd: S, frame: &mut Frame<Slot>, step: u64, fired: &mut Vec<u32>) {
        if let Some(spiking) = &mut self.spiking {
            spiking.wake(frame, step);
        }
        self.integrate(frame, step);
        if let Some(spiking) = &mut self.spiking {
            spiking.fire(simd, frame, fired);
        }
    }

    #[inline(never)]
    fn prepare(&mut self, frame: &mut Frame<Slot>, step: u64) {
        self.clock.set(frame, step);
        for &(stream, place) in &self.noise {
            let position = step.wrapping_mul(self.size as u64).wrapping_add(self.rows.start as u64);
            stream.fill_normal(position, &mut frame[place][..self.rows.len()]);
        }
        if let Some(winners) = &mut self.winners {
            winners.pick(frame, self.rows.len());
        }
    }

    /// Adds a variable of up to the `most` first rows to `values`, as the latest finished step left it.
    pub fn read(&self, variable: usize, frame: &Frame<Slot>, most: usize, values: &mut Vec<f64>) {
        let first = values.len();
        values.extend_from_slice(&frame[self.variables[variable]][..most.min(self.rows.len())]);
        match (&self.spiking, &mut values[first..]) {
            (Some(spiking), voltages) if variable == 0 => spiking.add_jumps(frame, voltages),
            (Some(spiking), stored) => {
                stored.iter_mut().for_each(|value| *value *= spiking.fading.factor(variable))
            }
            (None, _) => {}
        }
    }

    /// What must multiply all that spikes add to a variable in this step.
    #[inline(always)]
    pub fn boost(&self, variable: usize) -> f64 {
        self.spiking.as_ref().map_or(1.0, |spiking| spiking.fading.boost(variable))
    }

    /// Returns to the state before step 0, but for what is meant to last.
    pub fn reset(&mut self, plans: &[&NeuronPlan], frame: &mut Frame<Slot>) {
        self.start_variables(plans, frame, |variable| !plans[0].variables[variable].lasting);
        self.spiking.iter_mut().for_each(|spiking| spiking.wake_all(frame));
    }

    pub fn archive(
        &mut self,
        plan: &NeuronPlan,
        frame: &mut Frame<Slot>,
        now: u64,
        archive: &mut Archive,
    ) -> io::Result<()> {
        for variable in 0..plan.variables.len() {
            archive.numbers(frame.register(Slot::Variable(variable)))?;
        }
        self.spiking.iter_mut().try_for_each(|spiking| spiking.archive(frame, now, archive))
    }
}

impl Winners {
    fn pick(&mut self, frame: &mut Frame<Slot>, rows: usize) {
        frame.run(&self.drive);
        let drives = &frame[self.drives];
        self.order.clear();
        self.order.extend(0..rows as u32);
        if self.count < rows {
            // Adding 0 makes -0 tie with 0.
            let drive = |neuron: &u32| drives[*neuron as usize] + 0.0;
            self.order
                .select_nth_unstable_by(self.count, |a, b| drive(b).total_cmp(&drive(a)).then(a.cmp(b)));
        }
        let flags = &mut frame[self.flags];
        flags.fill(0.0);
        self.order.iter().take(self.count).for_each(|&neuron| flags[neuron as usize] = 1.0);
    }
}
