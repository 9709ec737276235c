//! Runs a simulation on from the end of a phase, until the fate of each projection is clear or the budget is spent.

use super::budget::RATIONS;
use super::scaling::keeps_growing;
use crate::analysis::verdict::fate::{Fate, Reading};
use crate::analysis::verdict::trajectory::{Trajectory, peak_norm};
use crate::analysis::verdict::{cycle, growth};
use crate::model::{Model, Network, Patterns};
use crate::simulation::{Finding, Grid, Probe, Simulation};

/// Growth by this factor after the run has no limit that matters, and a fall by it leaves nothing to recover.
const BEYOND: f64 = 1e30;
/// The evenly spaced values in which a period is looked for.
const TRACE: u64 = 256;

/// A projection that is being probed.
pub struct Question<'a> {
    pub trajectory: Trajectory<'a>,
    pub probe: Probe,
    /// The spread of the weights in the round before.
    pub spread: f64,
}

pub struct Sequel<'a> {
    /// Without the phases after the one that goes on.
    pub network: &'a Network,
    pub simulation: &'a mut Simulation,
    /// That of the run's own samples.
    pub grid: Grid,
    pub ration: u64,
    pub should_stop: &'a dyn Fn() -> bool,
}

impl Sequel<'_> {
    /// Gives a probe for each question, unless it was stopped.
    pub fn answer(mut self, mut open: Vec<Question>) -> Option<Vec<Probe>> {
        let start = self.simulation.steps_done();
        let since = self.network.phase_before(start).1;
        // Rest is believed only after a while, since a stimulus may return, or a small mode take over.
        let patience = (start - since).saturating_mul(7).max(1 << 14).min(self.ration);
        let (mut left, mut answered) = (RATIONS * self.ration, Vec::new());
        while !open.is_empty() {
            let now = self.simulation.steps_done();
            let steps = (now - since).max(128).min(self.ration).min(left.saturating_sub(self.ration));
            let stride = ((now + steps - since) / 512).next_power_of_two().max(self.grid.stride);
            let is_sound = self.run_on(&mut open, Grid { stride, ..self.grid }, steps)?;
            left -= steps;
            let (is_late, is_last) = (now + steps - start >= patience, left <= self.ration || !is_sound);
            for mut question in std::mem::take(&mut open) {
                let is_settled = self.examine(&mut question, is_sound, is_late || is_last, &mut left);
                if is_settled || is_last { answered.push(question.probe) } else { open.push(question) }
            }
        }
        Some(answered)
    }

    /// Takes samples over so many `steps`, and says whether all stayed finite.
    fn run_on(&mut self, open: &mut [Question], grid: Grid, steps: u64) -> Option<bool> {
        let (mut now, end) = (self.simulation.steps_done(), self.simulation.steps_done() + steps);
        while now < end {
            if (self.should_stop)() {
                return None;
            }
            let next = grid.sample_after(now).min(end);
            self.simulation.advance(next - std::mem::replace(&mut now, next));
            let all: Vec<_> = open.iter().map(|it| self.simulation.survey(it.probe.projection)).collect();
            if !all.iter().all(|stats| stats.is_finite()) {
                return Some(false);
            }
            for (Question { probe, .. }, stats) in open.iter_mut().zip(all) {
                probe.times.push(now);
                probe.stats.push(stats);
                self.simulation.read_tracked(probe.projection, &mut probe.weights.values);
            }
        }
        for Question { trajectory, probe, .. } in open {
            let early = probe.times.partition_point(|&step| step < trajectory.middle(end));
            probe.times.drain(..early);
            probe.stats.drain(..early);
            probe.weights.values.drain(..early * probe.weights.width);
        }
        Some(true)
    }

    /// Whether the question is settled. Its tests take their steps from those that are `left`.
    fn examine(&mut self, question: &mut Question, is_sound: bool, is_late: bool, left: &mut u64) -> bool {
        let Question { trajectory, probe, spread } = question;
        let (reading, index) = (Reading::new(trajectory, Some(probe)), probe.projection);
        let (growth, swing) = (
            reading.last().stats.norm / peak_norm(&trajectory.samples),
            reading.cloud.spread / std::mem::replace(spread, reading.cloud.spread),
        );
        let (is_growing, steps) = (matches!(reading.fate, Fate::Growing), self.ration.min(*left));
        let (finding, taken) = if !is_sound {
            let has_escaped = !self.simulation.survey(index).is_finite()
                && growth::is_unchecked(&reading.window, trajectory.bounds)
                && (growth > 1e6 || is_growing);
            (Some(if has_escaped { Finding::Escaped } else { Finding::Broke }), 0)
        } else if is_growing && growth > BEYOND {
            (Some(Finding::Escaped), 0)
        } else if is_late && is_growing && !growth::is_slowing(&reading.window) {
            keeps_growing(self.network, self.simulation, index, &reading.window, steps)
        } else if is_late && reading.swings() && swing < 1.5 {
            self.find_period(index, trajectory, &reading, steps)
        } else {
            let is_gone = growth < BEYOND.recip() && growth > 0.0;
            let is_at_rest = matches!(reading.fate, Fate::Zero | Fate::Pressed(_) | Fate::Resting);
            return is_gone || is_late && is_at_rest && !reading.swings();
        };
        let is_noise = finding.is_none() && matches!(reading.fate, Fate::Pressed(_) | Fate::Resting);
        (probe.finding, *left) = (finding, *left - taken);
        finding.is_some() || is_noise
    }

    /// Whether a cycle of so many `steps` is only the jitter that patterns leave when they take turns at each step.
    fn is_ripple(&self, steps: u64, reading: &Reading) -> bool {
        let mut populations = self.network.phases.last().into_iter().flat_map(|it| &it.circuit.populations);
        let takes_turns = |own: &Patterns| own.hold == 1 && (own.data.rows as u64).is_multiple_of(steps);
        reading.cloud.spread <= 0.5 * reading.cloud.size
            && populations.any(|it| matches!(&it.model, Model::Patterns(own) if takes_turns(own)))
    }

    /// Follows the synapse that swings most at ever longer even spacings, until one shows it to repeat.
    fn find_period(
        &mut self,
        index: usize,
        run: &Trajectory,
        reading: &Reading,
        steps: u64,
    ) -> (Option<Finding>, u64) {
        let (column, swing) = cycle::widest(&reading.window);
        let before: Vec<f64> = run.tail(0.5).iter().map(|sample| sample.weights[column]).collect();
        let longest = (reading.last().step - reading.window[0].step).div_ceil(TRACE / 2);
        let (mut spacing, mut taken, mut row) = (1, 0, Vec::new());
        while spacing <= longest && taken + spacing * TRACE <= steps {
            let next = |_| {
                self.simulation.advance(spacing);
                row.clear();
                self.simulation.read_tracked(index, &mut row);
                row[column]
            };
            let values: Vec<f64> = (0..TRACE).map(next).collect();
            taken += spacing * TRACE;
            // A small ripple on a large walk is no cycle of the weights.
            if let Some(lag) = cycle::period(&values).filter(|_| cycle::deviation(&values) >= 0.5 * swing) {
                let steps = lag as u64 * spacing;
                let counts = cycle::is_sustained(&before, &values) && !self.is_ripple(steps, reading);
                return (counts.then_some(Finding::Cycle { steps }), taken);
            }
            spacing *= 3;
        }
        (None, taken)
    }
}
