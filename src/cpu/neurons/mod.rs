//! Steps some neurons of a population, whose state lies in a register file.

mod actions;
mod background;
mod draws;
mod membrane;
mod reduction;
mod spiking;
mod winners;

use std::collections::BTreeMap;
use std::ops::Range;

pub use actions::{Member, act};
use draws::Draws;
pub use membrane::Inflow;
use spiking::Spiking;
use winners::Winners;

use super::FastPaths;
use super::delay_line::DelayLine;
use super::plan::{Clock, LayerPlan, Slot};
use crate::equation::{Evaluator, Offset, RegisterFile, Routine};
use crate::ir::{self, Action, Kind, Parameters, Quantity};
use crate::simd::Simd;

#[derive(Default)]
pub struct Neurons {
    /// Of the layer, in which several points of a sweep may follow each other.
    rows: Range<usize>,
    size: usize,
    pub variables: Vec<Offset>,
    start: Routine,
    step: Routine,
    clock: Clock,
    noise: Draws,
    winners: Option<Winners>,
    /// Whether any of the last three has work in a step.
    needs_preparing: bool,
    pub spiking: Option<Spiking>,
    /// Those of a step, and then those of the start.
    actions: Vec<actions::Linked>,
    delayed: BTreeMap<usize, DelayLine>,
    reset_draws: Draws,
    /// The definitions, their draws, and the length of a step.
    recorded: Option<(Evaluator<Slot>, Draws, f64)>,
}

impl Neurons {
    /// Row `k` has the parameters `by_row[k]`, or the last.
    pub fn new(
        rows: Range<usize>,
        code: &ir::Neurons,
        by_row: &[&Parameters],
        registers: &mut RegisterFile<Slot>,
    ) -> Self {
        let spiking = (code.kind == Kind::Spiking).then(|| Spiking::new(rows.clone(), registers));
        let variables = (0..code.variables.len()).map(|k| registers.offset(Slot::Variable(k))).collect();
        let neurons = Self { rows, size: code.size, spiking, variables, ..Self::default() };
        let indices = registers.register(Slot::Index).iter_mut().zip(neurons.rows.clone());
        indices.for_each(|(index, row)| *index = (row % code.size) as f64);
        (0..code.variables.len())
            .for_each(|k| neurons.fill(registers.register(Slot::Variable(k)), by_row, |it| &it.initial[k]));
        neurons
    }

    /// A value that is no longer finite stays, so that no reset hides an overflow.
    fn fill<'a>(
        &self,
        register: &mut [f64],
        by_row: &[&'a Parameters],
        values: impl Fn(&'a Parameters) -> &'a [f64],
    ) {
        // Padding repeats the last row, so that it holds no special values, which can be slow.
        for (k, value) in register.iter_mut().enumerate().filter(|(_, value)| value.is_finite()) {
            let row = (self.rows.start + k).min(self.rows.end - 1);
            *value = values(by_row[k.min(by_row.len() - 1)])[row % self.size];
        }
    }

    pub fn configure(
        &mut self,
        layer: &LayerPlan,
        by_row: &[&Parameters],
        allowed: FastPaths,
        registers: &mut RegisterFile<Slot>,
    ) {
        self.settle(registers);
        let (code, plan) = (&layer.code.neurons, &layer.neurons);
        for k in 0..by_row[0].per_neuron.len() {
            self.fill(registers.register(Slot::Parameter(k)), by_row, |parameters| &parameters.per_neuron[k]);
        }
        let numbers: Vec<_> = by_row.iter().map(|parameters| &parameters.numbers[..]).collect();
        [self.start, self.step] = [&plan.start, &plan.step].map(|program| registers.link(program, &numbers));
        self.clock = Clock::new(registers, [&plan.step], layer.dt);
        self.noise =
            Draws::new(code, registers, |name| plan.step.reads(name.into()) || plan.drive.reads(name.into()));
        let resets = || code.reset.iter().map(|(_, value)| value).chain(&code.refractory_steps);
        self.reset_draws =
            Draws::new(code, registers, |name| resets().any(|value| value.reads(|read| read == name)));
        self.recorded = plan
            .recorded
            .as_ref()
            .map(|it| (it.evaluator(numbers[0]), Draws::new(code, registers, |_| true), layer.dt));
        self.actions = actions::link(layer, (&code.actions, &plan.actions), &numbers, registers);
        self.actions.extend(actions::link(
            layer,
            (&code.start_actions, &plan.start_actions),
            &numbers,
            registers,
        ));
        self.delayed.retain(|k, _| {
            code.actions.iter().any(|it| matches!(it, Action::Delay { into, .. } if into == k))
        });
        self.winners = code
            .winners
            .as_ref()
            .map(|&(_, count)| Winners::new(registers.link(&plan.drive, &numbers), count, registers));
        self.needs_preparing = self.clock.is_read() || !self.noise.is_empty() || self.winners.is_some();
        self.spiking.iter_mut().for_each(|spiking| spiking.configure(layer, by_row[0], allowed, registers));
    }

    /// What the stored values of the variable at `offset` must be multiplied by, and what arrives there divided by.
    #[inline(always)]
    pub fn factor(&self, offset: Offset) -> f64 {
        self.spiking.as_ref().and_then(|it| it.membrane.as_ref()).map_or(1.0, |it| it.factor(offset))
    }

    /// Makes those factors 1, which may change later rounding.
    pub fn settle(&mut self, registers: &mut RegisterFile<Slot>) {
        self.spiking.iter_mut().flat_map(|it| &mut it.membrane).for_each(|it| it.settle(registers));
    }

    /// Runs the step's program.
    #[inline(always)]
    pub fn integrate(&mut self, registers: &mut RegisterFile<Slot>, step: u64) {
        if self.needs_preparing {
            self.prepare(registers, step);
        }
        registers.run(&self.step);
    }

    /// Integrates spiking neurons, and adds the rows that fire to `fired`.
    #[inline(always)]
    pub fn fire<S: Simd>(
        &mut self,
        simd: S,
        registers: &mut RegisterFile<Slot>,
        step: u64,
        fired: &mut Vec<u32>,
    ) {
        self.integrate(registers, step);
        if let Some(spiking) = &mut self.spiking {
            spiking.fire(simd, registers, fired);
        }
    }

    /// Adds a step's background input, and resets the rows that `fired`.
    #[inline(always)]
    pub fn end_step(
        &mut self,
        registers: &mut RegisterFile<Slot>,
        signals: &[ir::Signal],
        step: u64,
        dt: f64,
        fired: &[u32],
    ) {
        let Some(spiking) = &mut self.spiking else { return };
        spiking.add_background(registers, signals, step);
        if !fired.is_empty() {
            self.reset_draws.fill(registers, step, &self.rows, self.size);
            spiking.reset(registers, step, dt, fired);
        }
    }

    #[inline(never)]
    fn prepare(&mut self, registers: &mut RegisterFile<Slot>, step: u64) {
        self.clock.set(registers, step);
        self.noise.fill(registers, step, &self.rows, self.size);
        if let Some(winners) = &mut self.winners {
            winners.pick(registers, self.rows.len());
        }
    }

    /// Adds a variable of up to the `most` first rows to `values`, as the latest completed step left it.
    pub fn append(
        &self,
        variable: usize,
        registers: &RegisterFile<Slot>,
        most: usize,
        values: &mut Vec<f64>,
    ) {
        let (first, offset) = (values.len(), self.variables[variable]);
        let factor = self.factor(offset);
        values.extend_from_slice(&registers[offset][..most.min(self.rows.len())]);
        if factor != 1.0 {
            values[first..].iter_mut().for_each(|stored| *stored *= factor);
        }
        self.spiking.iter().for_each(|spiking| spiking.add_jumps(variable, registers, &mut values[first..]));
    }

    /// Each recorded definition at up to the `most` first rows, as the completed `step` left it.
    pub fn recorded(&mut self, registers: &mut RegisterFile<Slot>, most: usize, step: u64) -> Vec<Vec<f64>> {
        let Some((mut evaluator, draws, dt)) = self.recorded.take() else { return Vec::new() };
        let (mut results, mut variables) = (Vec::new(), vec![Vec::new(); self.variables.len()]);
        variables.iter_mut().enumerate().for_each(|(k, values)| self.append(k, registers, most, values));
        draws.fill(registers, step, &self.rows, self.size);
        let fill = |slot, first: usize, out: &mut [f64]| match slot {
            Slot::Time => out.fill(step as f64 * dt),
            Slot::Step => out.fill(step as f64),
            Slot::Variable(k) => out.copy_from_slice(&variables[k][first..][..out.len()]),
            _ => out.copy_from_slice(&registers.register(slot)[first..][..out.len()]),
        };
        evaluator.run_all(most.min(self.rows.len()), fill, &mut results);
        self.recorded = Some((evaluator, draws, dt));
        results
    }

    pub fn read(&mut self, quantity: Quantity, registers: &mut RegisterFile<Slot>, now: u64) -> Vec<f64> {
        let mut values = Vec::new();
        match (quantity, &self.spiking) {
            (Quantity::Recorded(k), _) => {
                values = self.recorded(registers, usize::MAX, now.saturating_sub(1)).swap_remove(k)
            }
            (Quantity::Delayed(k), _) => {
                values.extend(self.delayed.get(&k).into_iter().flat_map(DelayLine::values))
            }
            (Quantity::Variable(k), _) => self.append(k, registers, usize::MAX, &mut values),
            (Quantity::Refractory, Some(spiking)) => values = spiking.refractory_steps(now),
            _ => {}
        }
        values
    }

    pub fn write(
        &mut self,
        quantity: Quantity,
        values: &[f64],
        registers: &mut RegisterFile<Slot>,
        now: u64,
    ) {
        self.settle(registers);
        // The jumps that wait become part of their variables first.
        for k in 0..self.spiking.as_ref().map_or(0, |_| self.variables.len()) {
            let current = self.read(Quantity::Variable(k), registers, now);
            registers[self.variables[k]][..current.len()].copy_from_slice(&current);
        }
        let steps = self.read(Quantity::Refractory, registers, now);
        let steps = if quantity == Quantity::Refractory { values } else { &steps };
        self.spiking.iter_mut().for_each(|spiking| spiking.set_refractory_steps(steps, now, registers));
        match quantity {
            Quantity::Variable(k) => registers[self.variables[k]][..values.len()].copy_from_slice(values),
            Quantity::Delayed(k) => _ = self.delayed.insert(k, values.into()),
            Quantity::Activity => registers.register(Slot::Activity)[..values.len()].copy_from_slice(values),
            _ => {}
        }
    }

    /// Returns to the state before step 0, but for what is meant to last.
    pub fn reset(&mut self, code: &ir::Neurons, by_row: &[&Parameters], registers: &mut RegisterFile<Slot>) {
        self.write(Quantity::Refractory, &[], registers, 0);
        for (k, _) in code.variables.iter().enumerate().filter(|(_, variable)| !variable.lasting) {
            self.fill(registers.register(Slot::Variable(k)), by_row, |parameters| &parameters.initial[k]);
        }
        self.delayed.clear();
    }

    /// Works out what the neurons show before step 0, once the actions of the start are done.
    pub fn show_start(&self, registers: &mut RegisterFile<Slot>) {
        registers.run(&self.start);
    }
}
