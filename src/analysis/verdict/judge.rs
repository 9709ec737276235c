//! Gives the verdict on a run, and its evidence: where the weights end up, and whether the run got there.

use super::fate::{Fate, Reading};
use super::saturation::Pressed;
use super::trajectory::{Cloud, Trajectory, centre, peak_norm};
use super::{Growth, Regime, Verdict, cycle, growth, rest};
use crate::analysis::rounded;
use crate::simulation::{Finding, Probe};

/// A run has got there when no more than this share of the way is left.
pub const ARRIVED: f64 = 0.03;
/// Where there is no probe, growth by this factor is taken to have no limit.
const UNPROBED_GROWTH: f64 = 1e6;

/// The verdict on a trajectory, which may have ended because its weights `overflowed`, and the sentence that backs it.
pub fn judge(trajectory: &Trajectory, probe: Option<&Probe>, overflowed: bool) -> (Verdict, String) {
    if !overflowed && trajectory.is_static() {
        return (Regime::Static.into(), "No weight changed.".into());
    }
    let case = Case { trajectory, reading: Reading::new(trajectory, probe) };
    let Reading { window, fate, .. } = &case.reading;
    let finding = probe.and_then(|probe| probe.finding);
    match (finding, fate) {
        _ if overflowed => case.runaway(Growth::Exponential, "and then overflowed"),
        (Some(Finding::Escaped), _) => {
            case.runaway(Growth::Exponential, "and grew past any limit when run on")
        }
        (Some(Finding::Scaled { exponential }), _) => case.runaway(
            if exponential { Growth::Exponential } else { Growth::Linear },
            "and a copy with weights a million times as large kept growing",
        ),
        (Some(Finding::Cycle { steps }), _) => case.oscillating(Some(steps)),
        (Some(Finding::Broke), _) => case.drifting(None, "and a value overflowed when it was run on"),
        (_, Fate::Growing) if probe.is_none() && has_grown(trajectory, UNPROBED_GROWTH) => {
            case.runaway(Growth::Exponential, "and was still growing")
        }
        _ if probe.is_none() && case.reading.swings() && case.repeats() => case.oscillating(None),
        (_, Fate::Zero | Fate::Fading) => case.vanished(),
        (_, Fate::Pressed(pressed)) => case.saturated(pressed),
        (_, Fate::Resting) => case.converged(),
        (_, Fate::Growing | Fate::Unknown) => {
            let (doing, question) = match fate {
                Fate::Growing => ("growing", "it levels off"),
                _ if growth::is_growing(window) => ("growing", "it levels off before a bound"),
                _ if growth::is_falling(window) => ("falling", "it stops short of 0"),
                _ if rest::is_directed(window, &case.reading.cloud) => {
                    ("on its way", "the weights come to rest")
                }
                _ => ("wandering", "anything holds the weights in place"),
            };
            let until = case.horizon();
            case.drifting(
                None,
                &format!("and was still {doing}{until}; only a longer run can show whether {question}"),
            )
        }
    }
}

/// Whether the norm ends that many times above both 1 and its start.
pub fn has_grown(trajectory: &Trajectory, factor: f64) -> bool {
    trajectory.last().stats.norm > factor * trajectory.samples[0].stats.norm.max(1.0)
}

struct Case<'a> {
    trajectory: &'a Trajectory<'a>,
    reading: Reading<'a>,
}

impl Case<'_> {
    fn time(&self, step: f64) -> String {
        self.trajectory.dt.map_or(format!("step {}", rounded(step)), |dt| format!("{} s", rounded(step * dt)))
    }

    /// How far a probe looked beyond the run, as a clause.
    fn horizon(&self) -> String {
        let end = self.reading.last().step;
        let is_probed = end > self.trajectory.last().step;
        if is_probed { format!(" when run on to {}", self.time(end as f64)) } else { String::new() }
    }

    /// A sentence that starts with what the chart of the norm shows.
    fn sentence(&self, rest: &str) -> String {
        let [first, last] =
            [&self.trajectory.samples[0], self.trajectory.last()].map(|it| rounded(it.stats.norm));
        format!("The norm went from {first} to {last}, {rest}.")
    }

    fn drifting(&self, heading: Option<Regime>, rest: &str) -> (Verdict, String) {
        (Verdict { heading, ..Regime::Drifting.into() }, self.sentence(rest))
    }

    fn on_its_way(&self, regime: Regime, goal: &str) -> (Verdict, String) {
        let enough = self.time(self.reading.window[0].step.max(2 * self.trajectory.last().step) as f64);
        self.drifting(Some(regime), &format!("and is heading for {goal}, which a run to {enough} would show"))
    }

    fn runaway(&self, growth: Growth, rest: &str) -> (Verdict, String) {
        // A mode that starts small may take over only after the run.
        let own = self.trajectory.tail(0.5);
        let rates = [own, &self.reading.window].into_iter().filter_map(growth::log_slope);
        let rate = rates.into_iter().find(|&rate| rate > 0.0 && growth == Growth::Exponential);
        let growth_rate = rate.map(|rate| rate / self.trajectory.dt.unwrap_or(1.0));
        (Verdict { growth: Some(growth), growth_rate, ..Regime::Runaway.into() }, self.sentence(rest))
    }

    /// Whether the run's own samples show a cycle, which must be much slower than they are.
    fn repeats(&self) -> bool {
        let (column, _) = cycle::widest(&self.reading.window);
        let values: Vec<f64> =
            self.trajectory.tail(0.75).iter().map(|sample| sample.weights[column]).collect();
        values.len() >= 64 && cycle::period(&values).is_some()
    }

    fn oscillating(&self, period: Option<u64>) -> (Verdict, String) {
        let own = self.trajectory.tail(0.75);
        if Cloud::of(own).spread < 0.25 * self.reading.cloud.spread {
            return self.on_its_way(Regime::Oscillating, "a cycle");
        }
        let (column, _) = cycle::widest(own);
        let weights = own.iter().map(|sample| sample.weights[column]);
        let [low, high] = [f64::min, f64::max].map(|pick| rounded(weights.clone().fold(f64::NAN, pick)));
        let lag = match (period, self.trajectory.dt) {
            (Some(steps), Some(dt)) => format!("about {} s", rounded(steps as f64 * dt)),
            (Some(steps), None) => format!("about {steps} steps"),
            (None, _) => "a fixed time".into(),
        };
        let evidence =
            format!("A weight swings between {low} and {high} without dying down, and repeats after {lag}.");
        (Regime::Oscillating.into(), evidence)
    }

    fn vanished(&self) -> (Verdict, String) {
        let (end, peak) = (self.trajectory.last().stats.norm, peak_norm(&self.trajectory.samples));
        let is_in_jitter =
            matches!(self.reading.fate, Fate::Zero) && end <= 1.5 * peak_norm(&self.reading.window);
        if end > ARRIVED * peak && !is_in_jitter {
            return self.on_its_way(Regime::Vanished, "0");
        }
        let [peak, end] = [peak, end].map(rounded);
        let evidence = format!("The norm fell from {peak} to {end}, and did not recover{}.", self.horizon());
        (Regime::Vanished.into(), evidence)
    }

    fn saturated(&self, pressed: &Pressed) -> (Verdict, String) {
        // The run's own jitter comes first, so that the onset is the same with and without a probe.
        let own = Reading::new(self.trajectory, None).fate;
        let Some(onset) = if let Fate::Pressed(own) = &own { own } else { pressed }.onset(self.trajectory)
        else {
            return self.on_its_way(Regime::Saturated, "the bounds");
        };
        let (percent, time, until) = ((100.0 * pressed.share).floor(), self.time(onset), self.horizon());
        let saturation_onset = Some(onset * self.trajectory.dt.unwrap_or(1.0));
        (
            Verdict { saturation_onset, ..Regime::Saturated.into() },
            format!(
                "The weights reached their bounds at about {time}, and {percent}% stayed pressed there{until}."
            ),
        )
    }

    fn converged(&self) -> (Verdict, String) {
        let (Self { trajectory, reading }, cloud) = (self, &self.reading.cloud);
        let near = (1.25 * cloud.reach)
            .max(ARRIVED * trajectory.scale(cloud))
            .max(trajectory.resolution * cloud.size);
        let (last, norm) = (trajectory.last(), reading.last().stats.norm);
        // The tracked synapses may have arrived before others.
        let norms = reading.window.iter().map(|sample| (sample.stats.norm - norm).abs());
        let is_norm_near =
            (last.stats.norm - norm).abs() <= norms.fold(0.0, f64::max) + near.max(ARRIVED * norm);
        if cloud.distance(last.weights).max(cloud.distance(&centre(trajectory.tail(0.125)))) > near
            || !is_norm_near
        {
            return self.on_its_way(Regime::Converged, &format!("a state of norm {}", rounded(norm)));
        }
        let percent = (100.0 * cloud.distance(last.weights).max(cloud.reach) / cloud.size).ceil().max(1.0);
        let rest = format!("and the weights stayed within {percent}% of one state{}", self.horizon());
        (Regime::Converged.into(), self.sentence(&rest))
    }
}
