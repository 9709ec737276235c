//! Takes samples of a simulation.

use std::ops::Range;

use super::gatherer::Gatherer;
use super::span::{OpenSpan, finite};
use super::tally::Tally;
use crate::ir::{Address, Connector, Quantity, Selection, WeightStats};
use crate::model::{Model, Population, Scope, Values};
use crate::random::Stream;
use crate::simulation::{
    ActivityTrack, Detail, KEPT_SYNAPSES, Series, Simulation, Span, SpikeTrack, TRACKED_NEURONS,
    TRACKED_SYNAPSES, WeightTrack,
};

/// So many stand for a large projection whose weights are equal and fixed. More would be most of a run's samples.
const LEVEL_SYNAPSES: u64 = 64;

pub struct Sampler {
    pub detail: Detail,
    /// The number of an input's labels.
    classes: Option<usize>,
    /// For each projection: the synapses that are tracked, and each point's latest figures.
    synapses: Vec<Vec<(u32, u32)>>,
    stats: Vec<Vec<WeightStats>>,
    /// The step of `stats`.
    surveyed: Option<u64>,
}

/// Where a point's neurons are in a population's signal.
#[inline]
pub fn neurons(population: &Population, point: usize) -> Range<usize> {
    let first = if population.is_input() { 0 } else { point * population.size };
    first..first + population.size
}

/// All of a projection's synapses, or a fair sample of [`TRACKED_SYNAPSES`], by rising target and source.
fn choose_synapses(simulation: &Simulation, index: usize) -> Vec<(u32, u32)> {
    let (projection, census) = (&simulation.circuit().projections[index], simulation.backend.census(index));
    let total = census.synapses;
    let mut versions = simulation.points[0].phases.iter().map(|phase| &phase.circuit.projections[index]);
    let is_level = matches!(projection.weights, Values::Same(_)) && !versions.any(|it| it.is_plastic());
    let count = if is_level && total > TRACKED_SYNAPSES as u64 {
        LEVEL_SYNAPSES
    } else {
        total.min(TRACKED_SYNAPSES as u64)
    };
    // One from each of equal stretches, at a random place so that no pattern of the weights is favoured.
    let stream = Stream::new(0, "", "tracked synapses");
    let ordinal = |k: u64| k * total / count + stream.bits(k) % ((k + 1) * total / count - k * total / count);
    let connector = Connector::new(projection, simulation.program.structure.seed, None);
    let (mut chosen, mut seen, mut ordinals) = (Vec::new(), 0, (0..count).map(ordinal).peekable());
    for (post, &indegree) in census.indegrees[projection.to.range.clone()].iter().enumerate() {
        let (end, mut sources) = (seen + u64::from(indegree), None);
        while let Some(ordinal) = ordinals.next_if(|&ordinal| ordinal < end) {
            chosen.push((
                sources.get_or_insert_with(|| connector.sources(post))[(ordinal - seen) as usize],
                post as u32,
            ));
        }
        seen = end;
    }
    chosen
}

impl Sampler {
    pub fn new(simulation: &mut Simulation, detail: Detail) -> Self {
        let populations = simulation.points[0].phases.iter().flat_map(|phase| &phase.circuit.populations);
        let labels = populations
            .filter_map(|it| if let Model::Patterns(own) = &it.model { own.labels.as_deref() } else { None });
        let (classes, count) = (
            labels.flatten().max().map(|&highest| highest as usize + 1),
            simulation.circuit().projections.len(),
        );
        let synapses: Vec<_> = (0..count).map(|index| choose_synapses(simulation, index)).collect();
        synapses.iter().enumerate().for_each(|(index, synapses)| simulation.backend.track(index, synapses));
        let stats = vec![vec![WeightStats::default(); simulation.points.len()]; count];
        Self { detail, classes, synapses, stats, surveyed: None }
    }

    /// Goes on with the synapses of a `span` that may have been sampled from another simulation.
    pub fn follow(&mut self, simulation: &mut Simulation, span: &Span) {
        if simulation.steps_done() > 0
            || span.projections.iter().map(|track| &track.synapses).ne(&self.synapses)
        {
            self.synapses = span.projections.iter().map(|track| track.synapses.clone()).collect();
            self.synapses
                .iter()
                .enumerate()
                .for_each(|(index, synapses)| simulation.backend.track(index, synapses));
            self.surveyed = None;
        }
    }

    pub fn forget_survey(&mut self) {
        self.surveyed = None;
    }

    /// Brings the figures up to date. That must happen at the end of each phase.
    pub fn survey(&mut self, simulation: &mut Simulation) {
        let surveyed = self.surveyed.replace(simulation.steps_done());
        if surveyed == self.surveyed {
            return;
        }
        for (index, stats) in self.stats.iter_mut().enumerate() {
            let projection = &simulation.circuit().projections[index];
            if surveyed.is_none() || projection.learning && projection.is_plastic() {
                simulation.backend.survey(index, stats);
            }
        }
    }

    /// The projections of a point whose figures are no longer finite, and the populations whose activity or variables are not.
    pub fn broken(
        &mut self,
        point: usize,
        simulation: &mut Simulation,
        tallies: &[Tally],
    ) -> [Vec<usize>; 2] {
        self.survey(simulation);
        let populations = simulation.program.structure.circuit.populations.iter().enumerate().filter(
            |&(index, population)| {
                let count =
                    if let Model::Equations(own) = &population.model { own.variables.len() } else { 0 };
                let mut variables = (0..count)
                    .map(|k| simulation.backend.read(Address::Population(index, Quantity::Variable(k))));
                variables.any(|values| values.iter().fold(false, |broken, value| broken | !value.is_finite()))
                    || !tallies[index].total(neurons(population, point)).is_finite()
            },
        );
        let projections = (0..self.stats.len()).filter(|&index| !self.stats[index][point].is_finite());
        [projections.collect(), populations.map(|(index, _)| index).collect()]
    }

    /// A span that starts now.
    pub fn open(&mut self, simulation: &mut Simulation, tallies: &[Tally]) -> OpenSpan {
        self.survey(simulation);
        let (circuit, points) = (&simulation.program.structure.circuit, simulation.points.len());
        let series = |width| Series { width, values: Vec::new() };
        let projections = circuit.projections.iter().zip(&self.synapses).enumerate().map(
            |(index, (projection, synapses))| {
                let rule = projection.rule.iter().filter(|_| self.detail == Detail::Full);
                let sources = simulation.program.axons[index]
                    .as_ref()
                    .map_or(projection.from.size(), |it| it.sources.len());
                let recorded =
                    rule.clone().flat_map(|rule| &rule.recorded).map(|_| synapses.len().min(TRACKED_NEURONS));
                let widths = rule.flat_map(|rule| rule.state_scopes()).map(|scope| match scope {
                    Scope::Synapse => 0,
                    Scope::Pre => sources.min(TRACKED_NEURONS),
                    Scope::Post | Scope::Shared => projection.to.size().min(TRACKED_NEURONS),
                });
                let (weights, states) =
                    (series(points * synapses.len()), widths.chain(recorded).map(series).collect());
                WeightTrack { synapses: synapses.clone(), weights, states, ..WeightTrack::default() }
            },
        );
        let populations = circuit.populations.iter().map(|population| {
            let (width, spikes) =
                (population.size.min(TRACKED_NEURONS), population.spikes().then(SpikeTrack::default));
            let activity = series(width * if population.is_input() { 1 } else { points });
            ActivityTrack {
                activity,
                low: series(width),
                high: series(width),
                spikes,
                ..ActivityTrack::default()
            }
        });
        let gatherers = (0..points)
            .flat_map(|_| &circuit.populations)
            .map(|it| Gatherer::new(it, self.detail, self.classes));
        let span = Span {
            times: Vec::new(),
            coarse_stride: 1,
            projections: projections.collect(),
            populations: populations.collect(),
        };
        let mut open = OpenSpan { span, stride: 1, gatherers: gatherers.collect() };
        self.sample(0..points, &mut open, simulation, tallies);
        open
    }

    /// Adds a sample to a span of these `points`, which have been surveyed.
    pub fn sample(
        &self,
        points: Range<usize>,
        open: &mut OpenSpan,
        simulation: &mut Simulation,
        tallies: &[Tally],
    ) {
        let now = simulation.steps_done();
        open.span.times.push(now);
        for (index, track) in open.span.projections.iter_mut().enumerate() {
            // Only first weights that overflow their own sum can still be here when the run has stopped.
            let kept = |it: &WeightStats| {
                if it.is_finite() { *it } else { WeightStats { count: it.count, ..WeightStats::default() } }
            };
            track.stats.extend(self.stats[index][points.clone()].iter().map(kept));
            simulation.backend.tracked(index, points.clone(), &mut track.weights.values);
            for (k, series) in track.states.iter_mut().enumerate().filter(|(_, series)| series.width > 0) {
                let states =
                    simulation.circuit().projections[index].rule.as_ref().map_or(0, |rule| rule.states.len());
                let values = match k.checked_sub(states) {
                    Some(recorded) => simulation.recorded_values(index, recorded),
                    None => simulation.backend.read(Address::Projection(index, Quantity::RuleVariable(k))),
                };
                series.values.extend(values.into_iter().cycle().take(series.width).map(finite));
            }
        }
        let signals = simulation.backend.signals().iter().zip(&simulation.circuit().populations);
        for (index, (tally, (signal, population))) in tallies.iter().zip(signals).enumerate() {
            let (track, latest) = (&mut open.span.populations[index], now.wrapping_sub(1));
            for point in points.clone().take(if population.is_input() { 1 } else { usize::MAX }) {
                track.total.push(tally.total(neurons(population, point)));
                let (tracked, values) =
                    (neurons(population, point).take(TRACKED_NEURONS), &mut track.activity.values);
                match signal.rates().map(|history| history.row(latest)) {
                    Some(row) => values.extend(tracked.map(|neuron| finite(row[neuron]))),
                    None => values.extend(tracked.map(|neuron| tally.trace(signal, neuron, latest))),
                }
            }
            track.spikes.iter_mut().for_each(|spikes| spikes.total.push(tally.spikes));
            open.close_extremes(index);
        }
    }

    /// A point's span as it would be if it ended now.
    pub fn close(
        &mut self,
        point: usize,
        open: &OpenSpan,
        simulation: &mut Simulation,
        tallies: &[Tally],
    ) -> Span {
        self.survey(simulation);
        let mut open = open.of_point(point, simulation.points.len());
        if open.span.end() != simulation.steps_done() {
            self.sample(point..point + 1, &mut open, simulation, tallies);
        }
        open.gatherers
            .iter()
            .zip(&mut open.span.populations)
            .for_each(|(gatherer, track)| gatherer.complete(track));
        for (index, track) in open.span.projections.iter_mut().enumerate() {
            let is_kept = simulation.backend.census(index).synapses <= KEPT_SYNAPSES as u64;
            track.last = is_kept
                .then(|| simulation.backend.weights(index, Selection { point, ..Selection::default() }));
        }
        open.span
    }
}
