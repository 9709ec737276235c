//! Evaluates a rule on activities at chosen points.

use super::specimen::Specimen;
use crate::model::{Change, Var};

/// A sum this small against its terms is rounding error.
const ROUNDING: f64 = 1e-10;
/// How often the states that follow differential equations are moved towards their rest.
const SWEEPS: usize = 8;
/// For the curve against `y`, `x` is held this far above its baseline, so that a rule on deviations shows a slope.
pub const RAISED: f64 = 1.5;

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub w: f64,
    /// The activity of any other population.
    pub modulator: f64,
    pub time: f64,
}

/// A rule with its running means and other states.
#[derive(Clone)]
pub struct Bench<'a> {
    pub specimen: &'a Specimen<'a>,
    /// Ordinary activity, from which each probe departs.
    pub baseline: Point,
    /// The states as the baseline left them, for brief probes. Without them, states follow each probe.
    pub held: Option<Vec<f64>>,
}

impl<'a> Bench<'a> {
    pub fn brief(specimen: &'a Specimen<'a>, baseline: Point) -> Self {
        let lasting = Self { specimen, baseline, held: None };
        Self { held: Some(lasting.states(baseline)), ..lasting }
    }

    /// The same kind of probe from another baseline.
    pub fn moved(&self, baseline: Point) -> Self {
        if self.held.is_some() {
            Self::brief(self.specimen, baseline)
        } else {
            Self { baseline, ..self.clone() }
        }
    }

    /// Where the states come to rest. One that has no rest is given a unit of time.
    fn states(&self, point: Point) -> Vec<f64> {
        let states = &self.specimen.rule.states;
        let mut values: Vec<f64> = states.iter().map(|state| state.initial.unwrap_or(0.0)).collect();
        let has_equations = states.iter().any(|state| matches!(state.change, Change::Derivative(_)));
        for _ in 0..if has_equations { SWEEPS } else { 1 } {
            for (k, state) in states.iter().enumerate() {
                let value_at =
                    |values: &[f64]| state.change.expression().evaluate(|var| read(var, point, values));
                let value = value_at(&values);
                if !matches!(state.change, Change::Derivative(_)) {
                    values[k] = value;
                    continue;
                }
                let (now, nudge) = (values[k], 1e-4 * (1.0 + values[k].abs()));
                values[k] += nudge;
                let slope = (value_at(&values) - value) / nudge;
                values[k] =
                    if slope < 0.0 { now - value / slope } else { state.initial.unwrap_or(0.0) + value };
            }
        }
        values
    }

    pub fn change(&self, point: Point) -> f64 {
        let states = self.held.clone().unwrap_or_else(|| self.states(point));
        self.specimen.rule.dw.as_ref().map_or(0.0, |dw| dw.evaluate(|var| read(var, point, &states)))
    }

    /// The change at these activities. Where the rule has no value at silence, nearly silent stands in.
    pub fn at(&self, x: f64, y: f64) -> f64 {
        let faint = |activity: f64| if activity == 0.0 { 1e-6 * self.specimen.unit } else { activity };
        let tries = [(x, y), (faint(x), faint(y))]
            .into_iter()
            .map(|(x, y)| self.change(Point { x, y, ..self.baseline }));
        tries.into_iter().find(|change| change.is_finite()).unwrap_or(0.0)
    }

    /// The mean change when the sides are on (at `x` and `y`) and off together, and when in turn.
    pub fn together_and_in_turn(&self, x: f64, y: f64) -> [f64; 2] {
        [(self.at(x, y) + self.at(0.0, 0.0)) / 2.0, (self.at(x, 0.0) + self.at(0.0, y)) / 2.0]
    }

    /// How much more the weight gains under correlated activity than under anticorrelated.
    pub fn preference(&self, x: f64, y: f64) -> f64 {
        let corners = [self.at(x, y), self.at(0.0, 0.0), -self.at(x, 0.0), -self.at(0.0, y)];
        let (sum, gross) =
            corners.iter().fold((0.0, 0.0), |(sum, gross), corner| (sum + corner, gross + corner.abs()));
        if f64::abs(sum) > ROUNDING * gross { sum / 2.0 } else { 0.0 }
    }

    /// The levels of activity that are tried: a wide range, as a rule's thresholds may lie anywhere.
    pub fn levels(&self) -> Vec<f64> {
        (-10..=10).map(|k| self.specimen.unit * 1.5f64.powi(k)).collect()
    }

    /// `value` at each pair of levels, a row for each `x`.
    pub fn survey(&self, value: impl Fn(f64, f64) -> f64) -> Vec<Vec<f64>> {
        let levels = self.levels();
        levels.iter().map(|&x| levels.iter().map(|&y| value(x, y)).collect()).collect()
    }
}

fn read(var: Var, point: Point, states: &[f64]) -> f64 {
    match var {
        Var::X => point.x,
        Var::Y => point.y,
        Var::Weight => point.w,
        Var::Time => point.time,
        Var::State(k) => states[k],
        _ => point.modulator,
    }
}
