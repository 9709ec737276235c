//! Where a rule stops changing the weight, in words.

use super::activity::{Bench, Point, RAISED};
use super::pairing::Window;
use super::roots::{roots, spaced};
use super::specimen::Specimen;
use crate::analysis::rounded;
use crate::model::Var;

/// One of the things that a rule on activities reads.
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    X,
    Y,
    W,
}

impl Axis {
    fn name(self) -> &'static str {
        ["x", "y", "w"][self as usize]
    }

    fn set(self, point: Point, value: f64) -> Point {
        match self {
            Self::X => Point { x: value, ..point },
            Self::Y => Point { y: value, ..point },
            Self::W => Point { w: value, ..point },
        }
    }

    /// The values along this axis, through `point`, at which nothing changes.
    fn zeros(self, bench: &Bench, point: Point) -> Vec<f64> {
        let tried = match self {
            Self::W => spaced(bench.specimen.weight_range(), 201),
            _ => [vec![0.0], bench.levels()].concat(),
        };
        roots(&tried, 50, |value| bench.change(self.set(point, value)))
    }

    /// Those that hold whatever the other two are.
    fn lasting_zeros(self, bench: &Bench) -> Vec<f64> {
        let mut zeros = self.zeros(bench, active(bench));
        let Point { x, y, w, .. } = bench.baseline;
        let elsewhere = self.zeros(bench, Point { x: 0.37 * x, y: 0.61 * y, w: 0.83 * w, ..bench.baseline });
        let is_flat = bench.change(Point { x: 0.37 * x, y: 0.61 * y, ..bench.baseline }) == 0.0;
        zeros.retain(|&zero| is_flat || elsewhere.iter().any(|&other| is_same(zero, other)));
        zeros
    }
}

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * (a.abs() + b.abs()) + 1e-12
}

fn active(bench: &Bench) -> Point {
    Point { x: RAISED * bench.specimen.unit, y: 2.0 * bench.specimen.unit, ..bench.baseline }
}

pub fn on_activities(bench: &Bench) -> String {
    let mut places = Vec::new();
    for axis in [Axis::X, Axis::Y, Axis::W] {
        places.extend(
            axis.lasting_zeros(bench)
                .into_iter()
                .map(|zero| format!("at {} = {}", axis.name(), named(bench, axis, zero))),
        );
    }
    let point = active(bench);
    let [x, y] = [point.x, point.y].map(rounded);
    let has_balance = |axis: Axis| {
        let lasting = axis.lasting_zeros(bench);
        axis.zeros(bench, point).into_iter().rfind(|zero| !lasting.contains(zero))
    };
    if let Some(w) = has_balance(Axis::W) {
        let general =
            || format!("at a weight that the activity sets (w = {} for x = {x}, y = {y})", rounded(w));
        places.push(balance_formula(bench).map_or_else(general, |formula| format!("at w = {formula}")));
    } else if let Some(y) = has_balance(Axis::Y) {
        places.push(format!("where the two sides balance (y = {} for x = {x})", rounded(y)));
    }
    if places.is_empty() && bench.at(0.0, 0.0) == 0.0 {
        places.push("while both sides are silent".into());
    }
    listed(places)
}

/// The weight at which nothing changes, where it is one of the usual functions of the activity.
fn balance_formula(bench: &Bench) -> Option<&'static str> {
    let weights = |x: f64, y: f64| [("x", x), ("y", y), ("x / y", x / y), ("x * y", x * y)];
    let holds = |k: usize| {
        [(1.3, 0.7), (0.4, 1.9)]
            .map(|(x, y)| (x * bench.specimen.unit, y * bench.specimen.unit))
            .into_iter()
            .all(|(x, y)| {
                let change = |factor: f64| {
                    bench.change(Point { x, y, w: factor * weights(x, y)[k].1, ..bench.baseline }).abs()
                };
                change(1.0) < 1e-9 * change(2.0)
            })
    };
    (0..4).find(|&k| holds(k)).map(|k| weights(1.0, 1.0)[k].0)
}

/// A zero by what it follows, where it is no fixed number.
fn named(bench: &Bench, axis: Axis, zero: f64) -> String {
    let Point { x, y, modulator, .. } = bench.baseline;
    let zeros_from = |baseline: Point| axis.lasting_zeros(&bench.moved(baseline));
    let has = |zeros: &[f64], value: f64| zeros.iter().any(|&other| is_same(other, value));
    let raised = zeros_from(Point { x: 1.2 * x, y: 1.2 * y, ..bench.baseline });
    if !has(&raised, zero) {
        let is_the_mean = is_same(zero, x) && has(&raised, 1.2 * x);
        return if is_the_mean {
            format!("mean({})", axis.name())
        } else {
            format!("{} (a threshold that slides with past activity)", rounded(zero))
        };
    }
    match &bench.specimen.modulators {
        Some(names)
            if is_same(zero, modulator)
                && has(&zeros_from(Point { modulator: 1.2, ..bench.baseline }), 1.2) =>
        {
            names.clone()
        }
        _ => rounded(if zero.abs() < 1e-12 { 0.0 } else { zero }),
    }
}

/// For unrelated trains at low rates, the drift is `pre * r_pre + post * r_post + area * r_pre * r_post`.
pub fn on_spikes(specimen: &Specimen, window: &Window) -> String {
    let mut places: Vec<String> =
        (window.silent == 0.0).then(|| "without spikes".to_owned()).into_iter().collect();
    let [pre, post] = window.alone;
    let area = window.area();
    if specimen.reads_voltage
        || (specimen.rule.dw.is_some() && specimen.rule.events().all(|event| event.states.is_empty()))
    {
        // Pairs do not add up where `dw` works on what the spikes leave behind.
        return listed(places);
    }
    if pre * area < 0.0 && post == 0.0 {
        places.push(format!("for unrelated trains, at a postsynaptic rate of {:.1} Hz", -pre / area));
    } else if post * area < 0.0 && pre == 0.0 {
        places.push(format!("for unrelated trains, at a presynaptic rate of {:.1} Hz", -post / area));
    } else if window.alone == [0.0; 2] && area != 0.0 {
        let drift = if area > 0.0 { "strengthen" } else { "weaken" };
        places.push(match balanced_weight(specimen) {
            Some(weight) => format!("for unrelated trains, at w = {}", rounded(weight)),
            None => format!("sparse unrelated trains {drift} it at any weight"),
        });
    }
    listed(places)
}

fn balanced_weight(specimen: &Specimen) -> Option<f64> {
    let reads_weight = specimen.rule.expressions().any(|expr| expr.reads(|var| var == Var::Weight));
    let tried = reads_weight.then(|| spaced(specimen.weight_range(), 4))?;
    roots(&tried, 16, |weight| Window::of(specimen, weight).area()).pop()
}

fn listed(places: Vec<String>) -> String {
    if places.is_empty() { "nowhere but at a bound".into() } else { places.join("; ") }
}
