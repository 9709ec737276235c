//! Weight trajectories, with all runs side by side.

use super::clock::Clock;
use super::page::{Flow, Study};
use super::part::ProjectionRun;
use crate::analysis::Regime;
use crate::charts::Sketch;
use crate::charts::common::{REGIME_COLOURS, evenly, magnitude, reference_marks, theory};
use crate::charts::draw::colour::{self, BLUE, DISTINCT, INK, MIST, SLATE, WHITE};
use crate::charts::draw::number::{count, counted};
use crate::charts::draw::{Axis, Dash, Grid, Mark, Marker, Panel, Point, extent};
use crate::simulation::Series;

/// How many of many synapses are drawn as lines.
const SAMPLE: usize = 10;
/// How many times the quantiles of many synapses are taken at.
const MOMENTS: usize = 250;
const QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];
/// With more runs than this, none gets a page of its own.
const MOST_ENLARGED: usize = 12;

/// All runs together, and then each on its own.
pub fn sketches(study: &Study) -> Vec<Sketch> {
    let mut sketches = together(study);
    for run in study.runs.chunks(1).filter(|_| (2..=MOST_ENLARGED).contains(&study.runs.len())) {
        let name = format!("{}-{}", study.kind.name(), run[0].name.unwrap_or("run"));
        let alone = together(&Study { runs: run, ..*study });
        sketches.extend(alone.into_iter().map(|sketch| Sketch {
            name: name.clone(),
            is_detail: true,
            ..sketch
        }));
    }
    sketches
}

fn together(study: &Study) -> Vec<Sketch> {
    let parts = study.projections();
    let panels =
        parts.iter().map(|part| (part.name().to_owned(), Trajectories::new(study, *part).panel(study)));
    study.pages(study.grids(panels, Flow::Across).into_iter().map(Grid::sharing_y), &caption(study, &parts))
}

fn caption(study: &Study, parts: &[ProjectionRun]) -> String {
    let any = |test: &dyn Fn(&ProjectionRun) -> bool| parts.iter().any(test);
    let is_handful = |part: &ProjectionRun| part.track.synapses.len() <= DISTINCT;
    let sentences = [
        (true, "Weights over time, with the verdict above each panel."),
        (
            any(&|part| is_handful(part) && part.projection.to.size() > 1),
            "A weight's first index is its target, and the second its source.",
        ),
        (
            any(&|part| !is_handful(part) && !is_blur(part)),
            "Many synapses are shown by their median, their quantiles and a few single ones. The range \
             is that of all synapses, and the quantiles are those of up to 1024.",
        ),
        (
            any(&is_blur),
            "Weights that swing too fast to draw are bands, from the lowest sample nearby to the highest.",
        ),
        (
            any(&|part| part.needs_log(study.settings.weight_scale)),
            "A logarithmic axis shows magnitudes, and exponential growth is a straight line on it.",
        ),
        (
            any(&|part| part.theory().is_some_and(|course| !course.synapses.is_empty())),
            "Dashed lines are the theory: the rule's dynamics, averaged over the input.",
        ),
    ];
    sentences.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text).collect::<Vec<_>>().join(" ")
}

/// Whether the weights cycle about as fast as they are sampled, so that a line through the samples would mislead.
fn is_blur(part: &ProjectionRun) -> bool {
    let weights = &part.track.weights;
    let is_rough = |column: usize| {
        let values: Vec<f64> = weights.column(column).collect();
        let centre = values.iter().sum::<f64>() / values.len() as f64;
        let path: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
        path > values.iter().map(|value| (value - centre).powi(2)).sum()
    };
    part.verdict.regime == Regime::Oscillating && weights.rows() >= 16 && (0..weights.width).any(is_rough)
}

struct Trajectories<'a> {
    part: ProjectionRun<'a>,
    clock: Clock<'a>,
    log: bool,
}

impl<'a> Trajectories<'a> {
    fn new(study: &Study<'a>, part: ProjectionRun<'a>) -> Self {
        Self { part, clock: study.clock(part.run), log: part.needs_log(study.settings.weight_scale) }
    }

    fn panel(&self, study: &Study) -> Panel {
        let Self { part, clock, log } = self;
        let label = magnitude("Weight", *log && part.reach().is_some_and(|[low, _]| low < 0.0));
        let y = Axis::new(if *log { label + " (log scale)" } else { label })
            .log(*log)
            .including(part.near_bounds());
        let wall = |bound| Mark::level(bound).colour(MIST.towards(SLATE, 0.22)).width(3.0).label("bound");
        let onset = part.verdict.saturation_onset.map(|onset| clock.at_time(onset));
        let (bands, lines) = match part.track.synapses.len() {
            _ if is_blur(part) => (self.envelopes(), Vec::new()),
            ..=DISTINCT => (Vec::new(), self.handful()),
            _ => self.many(),
        };
        let colour = REGIME_COLOURS.iter().find(|(regime, _)| *regime == part.verdict.regime);
        let highlight = colour.map(|(_, colour)| (part.verdict_line(), colour.towards(INK, 0.28)));
        Panel { highlight, ..clock.panel(y) }
            .title(study.heading(part))
            .note(self.note())
            .with(bands)
            .with(part.projection.bounds.map(|bound| wall(self.shown(bound))))
            .with(lines)
            .with(
                onset
                    .map(|onset| Mark::moment(onset).dash(Dash::Dotted).width(1.0).label("saturation onset")),
            )
            .with(self.fit())
            .with(reference_marks(study.settings, study.kind, part.name(), clock.at_time(1.0)))
    }

    fn note(&self) -> String {
        let (part, last) = (&self.part, self.part.last_stats());
        let size = match (last.count, last.pruned) {
            (0, 0) => Some("no synapses".to_owned()),
            (living, 0) => (living > DISTINCT as u64).then(|| counted(living, "synapse")),
            (living, pruned) => Some(format!("{} of {} pruned", count(pruned), count(living + pruned))),
        };
        let overflow =
            part.run.outcome.overflow.as_ref().map(|at| format!("overflow in step {}", count(at.step)));
        [part.rule_line(), overflow, size].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn shown(&self, weight: f64) -> f64 {
        if self.log { weight.abs() } else { weight }
    }

    /// One synapse's line, which is absent while it is pruned.
    fn synapse(&self, column: usize) -> Vec<Point> {
        let shown = |weight| if self.part.is_pruned(weight) { f64::NAN } else { self.shown(weight) };
        self.clock.trace(self.part.times(), self.part.track.weights.column(column).map(shown))
    }

    fn handful(&self) -> Vec<Mark> {
        let (mut marks, mut overlays, mut losses) = (Vec::new(), Vec::new(), Vec::new());
        for (column, &synapse) in self.part.track.synapses.iter().enumerate() {
            let (name, line) = (self.part.synapse_name(synapse), self.synapse(column));
            let lost = line.windows(2).filter(|pair| !pair[0][1].is_nan() && pair[1][1].is_nan());
            losses.extend(lost.map(|pair| pair[0]));
            marks.push(Mark::line(line).colour(colour::series(column)).width(1.7).label(&name));
            overlays.extend(self.expected(synapse).map(|line| theory(line, &name)));
        }
        if !losses.is_empty() {
            overlays.push(Mark::points(losses, Marker::Cross).colour(INK).label("pruned"));
        }
        marks.into_iter().chain(overlays).collect()
    }

    /// A band for each of a handful of synapses, or one for all of many.
    fn envelopes(&self) -> Vec<Mark> {
        let (track, times) = (self.part.track, self.part.times());
        let reach = (times.len() / 12).max(6);
        let band = |values: &dyn Fn(usize) -> [f64; 2]| {
            Mark::band(evenly(times.len(), MOMENTS).map(|row| {
                let nearby = (row.saturating_sub(reach)..times.len().min(row + reach + 1)).flat_map(values);
                let [low, high] = extent(nearby.map(|weight| self.shown(weight))).unwrap_or([f64::NAN; 2]);
                [self.clock.at(times[row]), low, high]
            }))
        };
        if track.synapses.len() > DISTINCT {
            let all = band(&|row| [track.stats[row].min, track.stats[row].max]);
            return vec![all.colour(WHITE.towards(BLUE, 0.4)).label("range")];
        }
        let single = |(column, &synapse)| {
            band(&|row| [track.weights.row(row)[column]; 2])
                .colour(colour::series(column).faded(0.35))
                .label(format!("range of {}", self.part.synapse_name(synapse)))
        };
        track.synapses.iter().enumerate().map(single).collect()
    }

    fn expected(&self, synapse: (u32, u32)) -> Option<Vec<Point>> {
        let course = self.part.theory()?;
        let column = course.synapses.iter().position(|&other| other == synapse)?;
        Some(self.clock.trace(&course.times, course.weights.column(column).map(|weight| self.shown(weight))))
    }

    /// Bands, and the lines over them.
    fn many(&self) -> (Vec<Mark>, Vec<Mark>) {
        let track = self.part.track;
        let quantiles = self.quantiles(self.part.times(), &track.weights);
        let band = |low: usize, high: usize| Mark::band(quantiles.iter().map(|(x, q)| [*x, q[low], q[high]]));
        let line =
            |quantiles: &[(f64, [f64; 5])], k: usize| quantiles.iter().map(|(x, q)| [*x, q[k]]).collect();
        let mut bands: Vec<Mark> = self.range().into_iter().collect();
        bands.push(band(0, 4).colour(WHITE.towards(BLUE, 0.22)).label("5–95%"));
        bands.push(band(1, 3).colour(WHITE.towards(BLUE, 0.4)).label("25–75%"));
        let mut marks = Vec::new();
        for column in evenly(track.synapses.len(), SAMPLE) {
            let whole = self.synapse(column);
            let single =
                Mark::line(evenly(whole.len(), MOMENTS).map(|row| whole[row])).colour(SLATE.faded(0.75));
            marks.push(
                single
                    .width(0.36)
                    .label("single synapses")
                    .column(self.part.synapse_name(track.synapses[column])),
            );
        }
        let median: Vec<Point> = line(&quantiles, 2);
        marks.push(Mark::line(median).colour(BLUE.towards(INK, 0.25)).width(1.6).label("median"));
        if let Some(course) = self.part.theory().filter(|course| !course.synapses.is_empty()) {
            let expected = self.quantiles(&course.times, &course.weights);
            marks.extend(
                [(0, "5%"), (2, "median"), (4, "95%")].map(|(k, name)| theory(line(&expected, k), name)),
            );
        }
        (bands, marks)
    }

    /// From the lowest weight to the highest. Magnitudes have no such figures.
    fn range(&self) -> Option<Mark> {
        let (times, stats) = (self.part.times(), &self.part.track.stats);
        // Each corner takes in the samples since the one before, so that none lies outside.
        let mut next = 0;
        let at = |row: usize| {
            let living = stats[std::mem::replace(&mut next, row + 1)..=row].iter().filter(|it| it.count > 0);
            let [low, high] = extent(living.flat_map(|it| [it.min, it.max])).unwrap_or([f64::NAN; 2]);
            [self.clock.at(times[row]), low, high]
        };
        let band = Mark::band(evenly(stats.len(), MOMENTS).map(at));
        (!self.log).then(|| band.colour(WHITE.towards(BLUE, 0.09)).label("range"))
    }

    fn quantiles(&self, times: &[u64], weights: &'a Series) -> Vec<(f64, [f64; 5])> {
        let at = |row: usize| {
            let mut sorted: Vec<f64> =
                self.part.living(weights, row).map(|weight| self.shown(weight)).collect();
            sorted.sort_unstable_by(f64::total_cmp);
            (self.clock.at(times[row]), QUANTILES.map(|share| quantile(&sorted, share)))
        };
        evenly(weights.rows(), MOMENTS).map(at).collect()
    }

    /// The fitted exponential over the later half of the run, ending at the final norm.
    fn fit(&self) -> Option<Mark> {
        let rate = self.part.verdict.growth_rate.filter(|_| self.log)?;
        let (end, norm) = (self.clock.end(), self.part.last_stats().norm);
        let times = (20..=40).map(|k| end * f64::from(k) / 40.0);
        let line = times.map(|time| [self.clock.at_time(time), (norm.ln() + rate * (time - end)).exp()]);
        Some(Mark::line(line).colour(INK).dash(Dash::Dotted).width(1.5).label("fit to the norm"))
    }
}

/// Interpolates between neighbours in rising order. NaN without any.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share * last as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    if below == above { below } else { below * (1.0 - place.fract()) + above * place.fract() }
}
