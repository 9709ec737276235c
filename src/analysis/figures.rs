//! Works out the figures of a run.

use super::notes::{Scene, why_stopped};
use super::shape::{Alignments, bimodality, correlation, mean_activity};
use super::verdict::{LARGE, Trajectory, judge};
use super::{Figures, PopulationFigures, ProjectionFigures, Regime, Summary, Verdict};
use crate::model::{Circuit, Model, Network, Phase};
use crate::simulation::{Cause, Outcome, Overflow, Span};

/// The version of `summary.json`.
pub(super) const FORMAT: u32 = 1;

/// The figures and verdicts of a run, also of an unfinished one.
pub fn summarize(network: &Network, outcome: &Outcome) -> Summary {
    let phases = network.phases.iter().zip(&outcome.phases).enumerate().filter_map(|(k, (phase, span))| {
        let overflow = outcome.overflow.as_ref().filter(|_| k + 1 == outcome.phases.len());
        let stretch = Stretch { network, phases: &network.phases[k..=k], span, overflow };
        Some((phase.name.clone()?, stretch.figures()))
    });
    Summary { format: FORMAT, whole: Stretch::whole(network, outcome).figures(), phases: phases.collect() }
}

/// A whole run, or one phase.
pub(super) struct Stretch<'a> {
    network: &'a Network,
    /// Those that the span reaches into.
    phases: &'a [Phase],
    span: &'a Span,
    overflow: Option<&'a Overflow>,
}

impl<'a> Stretch<'a> {
    pub fn whole(network: &'a Network, outcome: &'a Outcome) -> Self {
        let phases = &network.phases[..outcome.phases.len().max(1)];
        Self { network, phases, span: &outcome.whole, overflow: outcome.overflow.as_ref() }
    }

    fn steps(&self) -> u64 {
        self.span.end() - self.span.start()
    }

    fn figures(&self) -> Figures {
        let Circuit { projections, populations } = self.network.circuit();
        Figures {
            steps: self.steps(),
            memory: None,
            stopped_at: self.overflow.map(|overflow| overflow.step),
            stopped_because: self.overflow.map(|overflow| why_stopped(self.network.circuit(), overflow)),
            projections: (0..projections.len())
                .map(|k| (projections[k].name.clone(), self.projection(k)))
                .collect(),
            populations: (0..populations.len())
                .map(|k| (populations[k].name.clone(), self.population(k)))
                .collect(),
        }
    }

    /// How many of the phases pass before the projection has learned for the last time.
    fn learning_phases(&self, index: usize) -> usize {
        let last = self.phases.iter().rposition(|phase| phase.circuit.projections[index].learning);
        last.map_or(self.phases.len(), |last| last + 1)
    }

    /// Weights that were frozen have not converged, so the verdict is on the time before.
    pub fn trajectory(&self, index: usize) -> Trajectory<'a> {
        let learned: u64 = self.phases[..self.learning_phases(index)].iter().map(|phase| phase.steps).sum();
        let until = self.span.start() + learned.max(self.span.coarse_stride);
        let bounds = self.network.circuit().projections[index].bounds;
        Trajectory::of(self.span, index, bounds, self.network.step_length(), until)
    }

    pub fn verdict(&self, index: usize) -> Verdict {
        let (projection, trajectory) = (&self.network.circuit().projections[index], self.trajectory(index));
        // Weights just short of the largest number overflow their target first.
        let drove_its_target = |overflow: &Overflow| {
            let stats = &self.span.projections[index].stats;
            let has_grown =
                stats.first().zip(stats.last()).is_some_and(|(first, last)| last.norm > 1e6 * first.norm);
            has_grown && overflow.populations.contains(&projection.to.population)
        };
        let overflowed = |overflow: &Overflow| {
            overflow.cause == Cause::Growth
                && (overflow.projections.contains(&index) || drove_its_target(overflow))
        };
        match judge(&trajectory, self.overflow.is_some_and(overflowed)) {
            Verdict { regime: Regime::Converged, .. } if self.flickers(index) => Regime::Oscillating.into(),
            verdict => verdict,
        }
    }

    /// Whether the weights flip at each step, unseen by samples an even number of steps apart.
    ///
    /// On a constant input, their targets' activity then differs between the samples and the steps in between.
    fn flickers(&self, index: usize) -> bool {
        let Circuit { projections, populations } = self.network.circuit();
        let (from, to) = (projections[index].from.population, projections[index].to.population);
        let is_sole_cause = matches!(
            (&populations[from].model, &populations[to].model),
            (Model::Constant(_), Model::Rate(_))
        ) && projections.iter().filter(|other| other.to.population == to).count() == 1;
        let track = &self.span.populations[to];
        if !is_sole_cause || track.activity.width < populations[to].size {
            return false;
        }
        let samples = self.span.coarse_samples();
        let [.., a, b, c, _] = samples[..] else { return false };
        let between = (track.total[c] - track.total[b]) / (self.span.times[c] - self.span.times[b]) as f64;
        let [earlier, before, sampled] = [a, b, c].map(|k| track.activity.row(k).iter().sum::<f64>());
        let seems_still = (sampled - before).abs() + (sampled - earlier).abs() < 1e-3 * sampled.abs();
        seems_still && (sampled - between).abs() > LARGE * between.abs()
    }

    fn projection(&self, index: usize) -> ProjectionFigures {
        let Self { network, span, overflow, .. } = *self;
        let stats = &span.projections[index].stats;
        let [first, last] = [stats.first(), stats.last()].map(|stats| stats.copied().unwrap_or_default());
        let circuit = &self.phases[self.learning_phases(index) - 1].circuit;
        let alignments = Alignments::of(circuit, span, index, network.seed).unwrap_or_default();
        let verdict = self.verdict(index);
        ProjectionFigures {
            verdict,
            count: last.count,
            pruned: last.pruned,
            mean: last.mean,
            mean_change: finite(last.mean - first.mean),
            std: last.std,
            min: last.min,
            max: last.max,
            norm: last.norm,
            saturated_fraction: last.saturated_fraction,
            selectivity: last.selectivity,
            bimodality: bimodality(span, index),
            alignment: alignments.leading,
            component_alignment: alignments.components,
            subspace_alignment: alignments.subspace,
            notes: Scene { network, circuit, span, index, overflow }.notes(verdict.regime),
        }
    }

    fn population(&self, index: usize) -> PopulationFigures {
        let (population, track) = (&self.network.circuit().populations[index], &self.span.populations[index]);
        let neuron_steps = population.size as f64 * self.steps().max(1) as f64;

        let spikes =
            track.spikes.as_ref().and_then(|spikes| Some(spikes.total.last()? - spikes.total.first()?));
        let readout = track.readout.filter(|readout| readout.tested > 0);
        PopulationFigures {
            mean_activity: finite(mean_activity(self.span, index, self.network.circuit())),
            spikes,
            rate_hz: spikes.map(|spikes| spikes as f64 / (neuron_steps * self.network.step_length())),
            irregularity: track.spikes.as_ref().and_then(|spikes| spikes.irregularity),
            correlation: if population.is_input() { None } else { correlation(&track.tail) },
            accuracy: readout.map(|readout| readout.right as f64 / readout.tested as f64),
        }
    }
}

fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}
