//! Reads off a run the quantities that were forecast.

use std::ops::RangeInclusive;

use super::Forecast;
use super::path::Path;
use crate::analysis::vector::{dot, mean, norm};
use crate::analysis::{Regime, Verdict};
use crate::model::Network;
use crate::simulation::{Outcome, WeightStats};

/// A smaller norm has lost its digits.
const SMALLEST_NORM: f64 = 1e-270;

/// A projection's course in the last phase that learns.
pub struct Observed<'a> {
    verdict: &'a Verdict,
    samples: Vec<(u64, &'a WeightStats)>,
    bounds: [f64; 2],
    dt: f64,
}

impl<'a> Observed<'a> {
    pub fn new(
        network: &Network,
        index: usize,
        (outcome, verdict): (&'a Outcome, &'a Verdict),
        steps: RangeInclusive<u64>,
    ) -> Self {
        let all = outcome.whole.times.iter().copied().zip(&outcome.whole.projections[index].stats);
        let samples = all.filter(|(step, _)| steps.contains(step)).collect();
        Self {
            verdict,
            samples,
            bounds: network.circuit().projections[index].bounds,
            dt: network.step_length(),
        }
    }

    pub fn complete(&self, forecast: &mut Forecast, path: &Path) {
        let regime = self.verdict.regime;
        let is_decided = ![regime, forecast.regime].contains(&Regime::Drifting);
        forecast.contradicted_by = (is_decided && regime != forecast.regime).then_some(regime);
        if let Some(onset) = &mut forecast.saturation_onset {
            onset.measured = self.verdict.saturation_onset;
        }
        if let Some(rest) = &mut forecast.fixed_point_norm {
            let last_quarter = &self.samples[self.samples.len() * 3 / 4..];
            let norms: Vec<f64> = last_quarter.iter().map(|(_, stats)| stats.norm).collect();
            rest.measured = (regime == Regime::Converged && !norms.is_empty()).then(|| mean(&norms));
        }
        if let Some(rate) = &mut forecast.growth_rate {
            rate.measured = self.growth_rate(rate.predicted, path);
        }
    }

    /// Over the later half of the time before any bound is met, if the `predicted` rate has taken over by then.
    fn growth_rate(&self, predicted: f64, path: &Path) -> Option<f64> {
        let (start, is_free) =
            (self.samples.first()?.0, |weight: f64| self.bounds[0] < weight && weight < self.bounds[1]);
        let found = self.samples.iter().take_while(|(_, stats)| is_free(stats.min) && is_free(stats.max));
        let found = found.map(|(step, stats)| (*step, stats.norm));
        let expected = path.steps.iter().zip(&path.weights).skip_while(|(step, _)| **step < start);
        let expected = expected
            .take_while(|(_, weights)| weights.iter().all(|&weight| weight == 0.0 || is_free(weight)));
        let expected = expected.map(|(step, weights)| (*step, norm(weights)));
        let has_digits = |(_, norm): &(u64, f64)| *norm > SMALLEST_NORM;
        let (found, expected): (Vec<_>, Vec<_>) =
            (found.take_while(has_digits).collect(), expected.take_while(has_digits).collect());
        let end = found.last()?.0.min(expected.last()?.0);
        let later = start.midpoint(end)..=end;
        let is_pure = (self.log_slope(&expected, &later)? / predicted - 1.0).abs() < 0.02;
        self.log_slope(&found, &later).filter(|_| is_pure)
    }

    fn log_slope(&self, norms: &[(u64, f64)], steps: &RangeInclusive<u64>) -> Option<f64> {
        let within = norms.iter().filter(|(step, _)| steps.contains(step));
        let (times, logs): (Vec<f64>, Vec<f64>) =
            within.map(|(step, norm)| (*step as f64 * self.dt, norm.ln())).unzip();
        let centre = mean(&times);
        let times: Vec<f64> = times.iter().map(|time| time - centre).collect();
        Some(dot(&times, &logs) / dot(&times, &times)).filter(|slope| slope.is_finite())
    }
}
