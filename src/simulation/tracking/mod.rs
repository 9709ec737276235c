//! The monitor that keeps a thinned record of a run, from which verdicts and charts are made.

mod gatherer;
mod readout;
mod sampler;
mod span;
mod tally;

use gatherer::{ACTIVITY_TAIL, VARIABLE_TAIL};
use sampler::Sampler;
use serde::{Deserialize, Serialize};
pub use span::OpenSpan;
pub use tally::Tally;

use super::sampling::Sampling;
use super::stepping::Block;
use super::{Cause, Detail, Outcome, Overflow, Simulation, Span};
use crate::ir::Presentations;
use crate::model::{Model, Network, Phase, PoissonRate};

/// What a tracker has seen.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tracked {
    pub tallies: Vec<Tally>,
    /// The whole run's span, and then that of the phase, if it has a name.
    pub open: Vec<OpenSpan>,
    /// For each point, the phases that are over.
    pub phases: Vec<Vec<Span>>,
}

pub struct Tracker {
    sampler: Sampler,
    sampling: Sampling,
    tracked: Tracked,
    /// Where the run stops.
    end: u64,
    /// The step that a run without a length is on its way to.
    horizon: Option<u64>,
    /// None until the simulation has caught up with what was taken over.
    plan: Option<Plan>,
}

/// How the current phase is watched.
struct Plan {
    phase_end: u64,
    /// The lengths that the open spans are sampled for. Trials may take longer.
    lengths: [u64; 2],
    /// The step before which the last steps are kept one by one.
    tail_end: u64,
    /// The first labelled input.
    labelled: Option<Presentations>,
}

impl Tracker {
    /// For a simulation that will stop at step `end`.
    pub fn new(simulation: &mut Simulation, detail: Detail, end: u64) -> Self {
        let (mut sampler, sampling) =
            (Sampler::new(simulation, detail), Sampling::new(&simulation.program.structure));
        let tallies: Vec<_> = simulation.backend.signals().iter().map(Tally::new).collect();
        let whole = sampler.open(simulation, &tallies);
        let open = vec![whole; 1 + usize::from(simulation.points[0].phases[0].name.is_some())];
        let tracked = Tracked { tallies, open, phases: vec![Vec::new(); simulation.points.len()] };
        Self { sampler, sampling, tracked, end, horizon: None, plan: None }
    }

    /// Whether `tracked` could be what it has seen of `network` after `now` steps.
    pub fn can_take(&self, tracked: &Tracked, network: &Network, now: u64) -> bool {
        let (own, phase) = (&self.tracked, network.phase_before(now).0);
        (tracked.tallies.len(), tracked.open.len(), tracked.phases.len())
            == (own.tallies.len(), own.open.len(), 1)
            && tracked.phases[0].len() == phase
            && tracked.tallies.iter().zip(&own.tallies).all(|(tally, own)| tally.has_shape_of(own))
            && tracked.open.iter().all(|open| open.fits(&own.open[0], now))
    }

    pub fn take_over(&mut self, tracked: Tracked, end: u64) {
        (self.tracked, self.end, self.plan) = (tracked, end, None);
    }

    pub fn brief(&self) -> u64 {
        self.sampling.brief()
    }

    /// Whether a run that stops after `now` steps or later needs none before them sampled again.
    pub fn is_past_brief(&self, network: &Network, now: u64) -> bool {
        let (phase, start) = network.phase_before(now);
        now - start >= self.brief()
            || now - start == network.phases[phase].steps && phase + 1 < network.phases.len()
    }

    fn plan(&mut self, simulation: &mut Simulation) -> &mut Plan {
        if self.plan.is_none() {
            self.sampler.follow(simulation, &self.tracked.open[0].span);
            self.plan_phase(simulation);
        }
        self.plan.as_mut().expect("it has just been made")
    }

    /// The lengths that the open spans are sampled for.
    fn lengths(&self, simulation: &Simulation) -> [u64; 2] {
        let (network, start) = (&simulation.points[0], simulation.phase_start);
        let fewest = network.phases.iter().map(Phase::fewest_steps);
        [(0, fewest.sum()), (start, network.phases[simulation.phase].fewest_steps())].map(|(start, steps)| {
            let steps = self.horizon.map_or(steps, |horizon| steps.min(horizon - start));
            if self.end - start < self.brief() { steps.min(self.end - start) } else { steps }
        })
    }

    /// Samples from now on as if the run ended at step `horizon`. A later one gives what it would have from the start.
    pub fn aim(&mut self, horizon: u64, simulation: &mut Simulation) {
        if self.horizon.replace(horizon) != Some(horizon) {
            let (lengths, start) = (self.lengths(simulation), simulation.phase_start);
            self.plan
                .iter_mut()
                .for_each(|plan| (plan.lengths, plan.tail_end) = (lengths, start + lengths[1]));
            self.take_variables(simulation);
        }
    }

    /// Follows a caller's change of weights or of a rule.
    pub fn forget_survey(&mut self) {
        self.sampler.forget_survey();
    }

    /// Follows a caller's change of patterns.
    pub fn plan_again(&mut self, simulation: &mut Simulation) {
        if self.plan.is_some() {
            self.plan_phase(simulation);
        }
    }

    fn plan_phase(&mut self, simulation: &mut Simulation) {
        let (network, start, lengths) =
            (&simulation.points[0], simulation.phase_start, self.lengths(simulation));
        let inputs = simulation
            .program
            .inputs
            .iter()
            .flatten()
            .filter(|it| it.showing.is_none() && network.phases[simulation.phase].trials.is_none());
        let shown = inputs.filter_map(|it| Presentations::new(it, network.seed));
        let labelled = shown.into_iter().find(|shown| shown.patterns.labels.is_some());
        self.plan = Some(Plan {
            phase_end: self.end.min(start + simulation.phase_length()),
            lengths,
            tail_end: start + lengths[1],
            labelled,
        });
        self.take_variables(simulation);
    }

    pub fn phase_end(&self) -> u64 {
        self.plan.as_ref().map_or(u64::MAX, |plan| plan.phase_end)
    }

    /// The step of the next sample. It first begins the next phase if this one is over.
    pub fn next_sample(&mut self, simulation: &mut Simulation) -> u64 {
        let now = simulation.steps_done();
        if now == self.plan(simulation).phase_end {
            self.take_variables(simulation);
            let Tracked { tallies, open, phases } = &mut self.tracked;
            for ended in open.drain(1..) {
                let closed =
                    (0..phases.len()).map(|point| self.sampler.close(point, &ended, simulation, tallies));
                closed
                    .collect::<Vec<_>>()
                    .into_iter()
                    .zip(&mut *phases)
                    .for_each(|(span, phases)| phases.push(span));
            }
            simulation.enter_phase();
            open.push(self.sampler.open(simulation, tallies));
            self.plan_phase(simulation);
        }
        let Plan { phase_end, lengths, .. } = *self.plan(simulation);
        let open = self.tracked.open.iter_mut().zip(lengths);
        let next = open.map(|(open, length)| {
            let next = open.next_sample(now, self.sampler.detail, |steps| {
                self.sampling.strides(steps, length.max(steps))
            });
            open.reserve(length);
            next
        });
        next.fold(phase_end, u64::min)
    }

    /// Takes in the steps that were just taken.
    pub fn absorb(&mut self, Block { steps, began_with_reset, .. }: Block, simulation: &Simulation) {
        let (Some(plan), Tracked { tallies, open, .. }) = (&mut self.plan, &mut self.tracked) else { return };
        plan.phase_end = plan.phase_end.min(simulation.phase_start + simulation.phase_length());
        let (mut labels, signals) = (Vec::new(), simulation.backend.signals());
        if let Some(shown) = &mut plan.labelled {
            for next in (shown.next_onset(steps.start + 1)..=steps.end).step_by(shown.patterns.hold as usize)
            {
                let row = shown.row_at(next - 1);
                labels.extend(shown.patterns.labels.as_ref().map(|labels| (next - 1, labels[row])));
            }
        }
        Tally::absorb_all(tallies, signals, steps.clone(), began_with_reset);
        for ((index, signal), population) in signals.iter().enumerate().zip(&simulation.circuit().populations)
        {
            if open[0].gatherers[index].is_idle() {
                continue;
            }
            let clipped = match &population.model {
                Model::Poisson(own) if let PoissonRate::Activity(driver) = own.rate => {
                    let (rates, dt) = (signals[driver].activity.as_ref(), simulation.program.structure.dt);
                    let is_clipped = |row: &[f64]| row.iter().any(|rate| !(0.0..=1.0).contains(&(rate * dt)));
                    steps
                        .clone()
                        .filter(|step| rates.is_some_and(|it| is_clipped(it.row(step.wrapping_sub(1)))))
                        .count()
                }
                _ => 0,
            };
            for open in open.iter_mut() {
                for (point, gatherer) in open.gatherers[index..].iter_mut().step_by(signals.len()).enumerate()
                {
                    let tail_from = plan.tail_end.saturating_sub(ACTIVITY_TAIL);
                    gatherer.absorb(
                        steps.clone(),
                        signal,
                        sampler::neurons(population, point),
                        tail_from,
                        &labels,
                    );
                    gatherer.clipped_steps += clipped as u64;
                }
            }
        }
    }

    /// Takes in what the probes have kept, and sets them for this phase.
    fn take_variables(&mut self, simulation: &mut Simulation) {
        let Some(plan) = self.plan.as_ref().filter(|_| self.sampler.detail == Detail::Full) else { return };
        for index in 0..self.tracked.tallies.len() {
            if matches!(simulation.circuit().populations[index].model, Model::Equations(_)) {
                let probed = simulation.backend.probe(index, plan.tail_end.saturating_sub(VARIABLE_TAIL));
                self.tracked.open.iter_mut().for_each(|open| open.gatherers[index].absorb_variables(&probed));
            }
        }
    }

    /// Takes the samples that are due now. Once only for each step.
    pub fn sample(&mut self, simulation: &mut Simulation) {
        if self.plan.as_ref().is_some_and(|plan| plan.tail_end < simulation.steps_done()) {
            self.take_variables(simulation);
        }
        let (now, Tracked { tallies, open, .. }) = (simulation.steps_done(), &mut self.tracked);
        self.sampler.survey(simulation);
        for open in open.iter_mut().filter(|open| open.is_due(now)) {
            self.sampler.sample(0..simulation.points.len(), open, simulation, tallies);
        }
    }

    /// What of a point has left the finite numbers by now, as if in the latest step.
    pub fn overflow(&mut self, point: usize, simulation: &mut Simulation) -> Option<Overflow> {
        self.plan(simulation);
        let [projections, populations] = self.sampler.broken(point, simulation, &self.tracked.tallies);
        let step = simulation.steps_done().saturating_sub(1);
        (projections.len() + populations.len() > 0).then_some(Overflow {
            step,
            projections,
            populations,
            cause: Cause::Growth,
        })
    }

    pub fn tracked(&mut self, simulation: &mut Simulation) -> Tracked {
        self.take_variables(simulation);
        self.tracked.clone()
    }

    pub fn outcome(&mut self, point: usize, simulation: &mut Simulation) -> Outcome {
        let reached = self.horizon.map_or(self.end, |_| simulation.steps_done());
        let has_tail = self.plan(simulation).tail_end <= reached;
        self.take_variables(simulation);
        let Tracked { tallies, open, phases } = &self.tracked;
        let mut spans = open.iter().map(|open| {
            let mut span = self.sampler.close(point, open, simulation, tallies);
            for track in span.populations.iter_mut().filter(|_| !has_tail) {
                track.variables.iter_mut().chain([&mut track.tail]).for_each(|series| series.values.clear());
            }
            span
        });
        let whole = spans.next().unwrap_or_default();
        Outcome { whole, phases: phases[point].iter().cloned().chain(spans).collect(), ..Outcome::default() }
    }
}
