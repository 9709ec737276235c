//! Steps what a rule keeps and works out for each neuron of one side.

use std::collections::BTreeMap;
use std::ops::Range;

use super::plan::{Clock, SidePlan, Slot};
use crate::equation::{Offset, RegisterFile, Routine};
use crate::ir::Quantity;
use crate::model::Var;

#[derive(Default)]
pub struct RuleSide {
    start: Routine,
    step: Routine,
    common: Routine,
    clock: Clock,
    loads: Vec<(Var, Offset)>,
    pub operands: Vec<Offset>,
    windows: BTreeMap<usize, Window>,
    /// The states that a reset of activity clears, and what to.
    fleeting: Vec<(Offset, f64)>,
    /// Whether a step is its routine alone.
    is_plain: bool,
}

impl RuleSide {
    /// Element `k` of `registers` gets `parameters[k]`, or the last.
    pub fn configure(
        &mut self,
        plan: &SidePlan,
        parameters: &[&[f64]],
        registers: &mut RegisterFile<Slot>,
        dt: f64,
    ) {
        self.fleeting.clear();
        for state in &plan.states {
            let initial =
                |k: usize| state.initial.value(parameters[k.min(parameters.len() - 1)]).unwrap_or_default();
            let slot = Slot::Rule(plan.link, Var::State(state.index));
            if registers.find(slot).is_none() {
                registers.register(slot).iter_mut().enumerate().for_each(|(k, value)| *value = initial(k));
            }
            self.fleeting.extend(state.fleeting.then(|| (registers.offset(slot), initial(0))));
            if let Some(steps) = state.window {
                let (mean, entering) =
                    (registers.offset(slot), registers.offset(Slot::Entering(plan.link, state.index)));
                let recent = vec![0.0; registers[mean].len()];
                self.windows.entry(state.index).or_insert(Window {
                    steps,
                    mean,
                    entering,
                    recent,
                    ..Window::default()
                });
            }
        }
        let setup;
        [setup, self.start, self.step, self.common] =
            plan.programs().map(|program| registers.link(program, parameters));
        registers.run(&setup);
        self.clock = Clock::new(registers, plan.programs(), dt);
        self.loads =
            plan.loads.iter().map(|&var| (var, registers.offset(Slot::Rule(plan.link, var)))).collect();
        self.is_plain = self.loads.is_empty()
            && self.windows.is_empty()
            && self.common.is_empty()
            && !self.clock.is_read();
        self.operands = plan.operands.iter().map(|&slot| registers.offset(slot)).collect();
    }

    /// Leaves the operands of `step`, and the states of the next.
    #[inline(always)]
    pub fn step(&mut self, registers: &mut RegisterFile<Slot>, step: u64, load: impl FnMut(Var, &mut [f64])) {
        if self.is_plain && step > 0 {
            registers.run(&self.step)
        } else {
            self.step_in_full(registers, step, load)
        }
    }

    #[inline(never)]
    fn step_in_full(
        &mut self,
        registers: &mut RegisterFile<Slot>,
        step: u64,
        load: impl FnMut(Var, &mut [f64]),
    ) {
        self.step_inline(registers, step, load);
    }

    /// As [`step`](Self::step), for a `load` that must be compiled with its caller's vector instructions.
    #[inline(always)]
    pub fn step_inline(
        &mut self,
        registers: &mut RegisterFile<Slot>,
        step: u64,
        mut load: impl FnMut(Var, &mut [f64]),
    ) {
        for &(var, offset) in &self.loads {
            load(var, &mut registers[offset]);
        }
        self.clock.set(registers, step);
        if step == 0 {
            registers.run(&self.start);
        }
        registers.run(&self.step);
        registers.run(&self.common);
        if !self.windows.is_empty() {
            self.windows.values_mut().for_each(|window| window.advance(registers, step));
        }
    }

    /// Clears the states that stand for recent activity.
    pub fn reset(&self, registers: &mut RegisterFile<Slot>) {
        self.fleeting.iter().for_each(|&(offset, initial)| registers[offset].fill(initial));
    }

    /// A variable or a window of a `link`'s rule, at the first `width` neurons, after `now` steps.
    pub fn read(
        &self,
        registers: &mut RegisterFile<Slot>,
        link: usize,
        quantity: Quantity,
        width: usize,
        now: u64,
    ) -> Vec<f64> {
        match quantity {
            Quantity::Window(k) => {
                let window = &self.windows[&k];
                (now.saturating_sub(window.steps)..now)
                    .flat_map(|step| &window.rows[window.at(step)][..width])
                    .copied()
                    .collect()
            }
            Quantity::RuleVariable(k) => {
                registers.register(Slot::Rule(link, Var::State(k)))[..width].to_vec()
            }
            _ => unreachable!("a side keeps nothing else"),
        }
    }

    pub fn write(
        &mut self,
        registers: &mut RegisterFile<Slot>,
        link: usize,
        quantity: Quantity,
        (width, values): (usize, &[f64]),
        now: u64,
    ) {
        match quantity {
            Quantity::Window(k) if let Some(window) = self.windows.get_mut(&k) => {
                window.recent.fill(0.0);
                (now.saturating_sub(window.steps)..)
                    .zip(values.chunks(width.max(1)))
                    .for_each(|(step, row)| window.push(step, row));
            }
            Quantity::RuleVariable(k) => {
                registers.register(Slot::Rule(link, Var::State(k)))[..width].copy_from_slice(values)
            }
            _ => unreachable!("a side keeps nothing else"),
        }
    }
}

/// The plain average of the latest steps.
///
/// It never subtracts what leaves, as the rounding of a large value would stay for good.
/// Instead it adds the sum of this lap of the ring to that of what is left of the lap before.
#[derive(Default)]
struct Window {
    steps: u64,
    mean: Offset,
    entering: Offset,
    rows: Vec<f64>,
    recent: Vec<f64>,
    /// For each row of the lap before, the sum of it and those after it.
    older: Vec<f64>,
}

impl Window {
    fn at(&self, step: u64) -> Range<usize> {
        let start = (step % self.steps) as usize * self.recent.len();
        start..start + self.recent.len()
    }

    fn push(&mut self, step: u64, row: &[f64]) {
        let (at, width) = (self.at(step), self.recent.len());
        self.rows.resize(self.rows.len().max(at.end), 0.0);
        self.rows[at.start..][..row.len()].copy_from_slice(row);
        self.recent.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        if at.end == self.steps as usize * width {
            self.older.clone_from(&self.rows);
            (0..at.start).rev().for_each(|k| self.older[k] += self.older[k + width]);
            self.recent.fill(0.0);
        }
    }

    fn advance(&mut self, registers: &mut RegisterFile<Slot>, step: u64) {
        self.push(step, &registers[self.entering]);
        let (older, count) =
            (self.older.get(self.at(step + 1)).unwrap_or_default(), self.steps.min(step + 1) as f64);
        let sums = self.recent.iter().zip(older.iter().chain(std::iter::repeat(&0.0)));
        registers[self.mean]
            .iter_mut()
            .zip(sums)
            .for_each(|(mean, (recent, older))| *mean = (recent + older) / count);
    }
}
