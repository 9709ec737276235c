//! Steps what a rule keeps and works out for each neuron of one side.

use std::collections::BTreeMap;
use std::io;

use super::archive::{Archive, ensure};
use super::plan::{Clock, SidePlan, Slot};
use crate::equation::{Frame, Place, Routine};
use crate::model::Var;

#[derive(Default)]
pub struct RuleSide {
    start: Routine,
    step: Routine,
    clock: Clock,
    loads: Vec<(Var, Place)>,
    pub operands: Vec<Place>,
    windows: BTreeMap<usize, Window>,
    /// Whether a step is its routine alone.
    is_plain: bool,
}

impl RuleSide {
    /// Takes on the programs of a phase. Element `k` of `frame` follows `plans[k]`, or the last.
    pub fn configure(&mut self, plans: &[&SidePlan], frame: &mut Frame<Slot>, dt: f64) {
        let (plan, link) = (plans[0], plans[0].link);
        for (k, state) in plan.states.iter().enumerate() {
            let slot = Slot::Rule(link, Var::State(state.index));
            if frame.find(slot).is_none() {
                let initial = |element: usize| plans[element.min(plans.len() - 1)].states[k].initial;
                frame
                    .register(slot)
                    .iter_mut()
                    .enumerate()
                    .for_each(|(element, value)| *value = initial(element));
            }
            if let Some(steps) = state.window {
                let (mean, entering) = (frame.place(slot), frame.place(Slot::Entering(link, state.index)));
                let recent = vec![0.0; frame[mean].len()];
                self.windows.entry(state.index).or_insert(Window {
                    steps,
                    mean,
                    entering,
                    rows: Vec::new(),
                    recent,
                });
            }
        }
        let [setup, start, step] = [0, 1, 2]
            .map(|k| frame.link_each(&plans.iter().map(|plan| plan.programs()[k]).collect::<Vec<_>>()));
        frame.run(&setup);
        (self.start, self.step, self.clock) = (start, step, Clock::new(frame, plan.programs(), dt));
        self.loads = plan.loads.iter().map(|&var| (var, frame.place(Slot::Rule(link, var)))).collect();
        self.is_plain = self.loads.is_empty() && self.windows.is_empty() && !self.clock.is_read();
        self.operands = plan.operands.iter().map(|&slot| frame.place(slot)).collect();
    }

    /// The routine that is all of a step after the first, if one is.
    pub fn plain_step(&self) -> Option<&Routine> {
        self.is_plain.then_some(&self.step)
    }

    /// Leaves the operands of `step`, and the states of the next.
    #[inline(always)]
    pub fn step(&mut self, frame: &mut Frame<Slot>, step: u64, load: impl FnMut(Var, &mut [f64])) {
        if self.is_plain && step > 0 { frame.run(&self.step) } else { self.step_in_full(frame, step, load) }
    }

    #[inline(never)]
    fn step_in_full(&mut self, frame: &mut Frame<Slot>, step: u64, load: impl FnMut(Var, &mut [f64])) {
        self.step_inline(frame, step, load);
    }

    /// As [`step`](Self::step), for a `load` that must be compiled with its caller's vector instructions.
    #[inline(always)]
    pub fn step_inline(&mut self, frame: &mut Frame<Slot>, step: u64, mut load: impl FnMut(Var, &mut [f64])) {
        for &(var, place) in &self.loads {
            load(var, &mut frame[place]);
        }
        self.clock.set(frame, step);
        if step == 0 {
            frame.run(&self.start);
        }
        frame.run(&self.step);
        if !self.windows.is_empty() {
            self.windows.values_mut().for_each(|window| window.advance(frame, step));
        }
    }

    /// Clears the states that stand for recent activity.
    pub fn reset(plan: &SidePlan, frame: &mut Frame<Slot>) {
        for state in plan.states.iter().filter(|state| state.fleeting) {
            frame.register(Slot::Rule(plan.link, Var::State(state.index))).fill(state.initial);
        }
    }

    pub fn archive(
        &mut self,
        plan: &SidePlan,
        frame: &mut Frame<Slot>,
        now: u64,
        archive: &mut Archive,
    ) -> io::Result<()> {
        for state in &plan.states {
            archive.numbers(frame.register(Slot::Rule(plan.link, Var::State(state.index))))?;
        }
        for window in self.windows.values_mut() {
            archive.value(&mut window.rows)?;
            ensure(window.rows.len() as u64 == window.steps.min(now) * window.recent.len() as u64)?;
            archive.numbers(&mut window.recent)?;
        }
        Ok(())
    }
}

/// The plain average of the latest steps.
///
/// It never subtracts what leaves, as the rounding of a large value would stay for good. Instead,
/// each time the ring is full, every row becomes the sum of itself and those after it.
struct Window {
    steps: u64,
    mean: Place,
    entering: Place,
    rows: Vec<f64>,
    /// The sum of the rows since the ring was last full.
    recent: Vec<f64>,
}

impl Window {
    fn advance(&mut self, frame: &mut Frame<Slot>, step: u64) {
        let (width, position) = (self.recent.len(), (step % self.steps) as usize);
        self.rows.resize(self.rows.len().max((position + 1) * width), 0.0);
        self.rows[position * width..][..width].copy_from_slice(&frame[self.entering]);
        self.recent.iter_mut().zip(&frame[self.entering]).for_each(|(sum, value)| *sum += value);
        let count = self.steps.min(step + 1) as f64;
        match self.rows.get((position + 1) * width..(position + 2) * width) {
            Some(older) => (frame[self.mean].iter_mut().zip(&self.recent).zip(older))
                .for_each(|((mean, recent), older)| *mean = (recent + older) / count),
            None => frame[self.mean]
                .iter_mut()
                .zip(&self.recent)
                .for_each(|(mean, recent)| *mean = recent / count),
        }
        if position as u64 + 1 == self.steps {
            self.recent.fill(0.0);
            for row in (1..=position).rev() {
                let (earlier, later) = self.rows[(row - 1) * width..].split_at_mut(width);
                earlier.iter_mut().zip(&*later).for_each(|(sum, value)| *sum += value);
            }
        }
    }
}
