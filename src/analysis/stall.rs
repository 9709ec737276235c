//! Finds `f32` weights that stand still only because what is left of their update is rounded away.

use crate::model::{Change, Circuit, Rule, Var};
use crate::simulation::{Series, Span};

/// The share of a typical weight from which a missed change matters.
const NOTICEABLE: f64 = 1e-3;

/// The net update of a tracked synapse of the projection `index` that has missed a noticeable change.
///
/// An update takes the time `update_length`, and `typical` is the size of a weight.
pub fn stalled(
    circuit: &Circuit,
    span: &Span,
    index: usize,
    update_length: f64,
    typical: f64,
) -> Option<f64> {
    let (projection, track) = (&circuit.projections[index], &span.projections[index]);
    let rule = projection.rule.as_ref().filter(|_| projection.normalize.is_none())?;
    let (dw, samples) = (rule.dw.as_ref()?, span.coarse_samples());
    let responds = !circuit.populations[projection.to.population].is_input();
    let activity =
        |population: usize, sample, neuron| cell(&span.populations[population].activity, sample, neuron);
    let (from, to) = (&projection.from, &projection.to);
    track.synapses.iter().enumerate().find_map(|(column, &(j, i))| {
        let (j, i) = (j as usize, i as usize);
        let w = cell(&track.weights, *samples.last()?, column);
        // The update at a sample, if all weights were `scale` times as large.
        let update = |sample: usize, scale: f64| {
            let value_of = |var| match var {
                Var::Weight => w * scale,
                Var::X => activity(from.population, sample, from.range.start + j),
                Var::Y => {
                    activity(to.population, sample, to.range.start + i) * if responds { scale } else { 1.0 }
                }
                Var::Activity(other) => activity(other, sample, i.min(circuit.populations[other].size - 1)),
                Var::I => i as f64,
                Var::J => j as f64,
                _ => f64::NAN,
            };
            update_length * dw.evaluate(|var| settled(rule, var, &value_of))
        };
        let is_lost = |&sample: &usize| {
            cell(&track.weights, sample, column) == w
                && update(sample, 1.0).abs() < f64::from(f32::EPSILON) * w.abs()
        };
        let still: Vec<usize> = samples[1..].iter().rev().copied().take_while(is_lost).collect();
        let updates = (span.end() - span.times[*still.last()?]) as f64 / rule.every as f64;
        let mean =
            |scale| still.iter().map(|&sample| update(sample, scale)).sum::<f64>() / still.len() as f64;
        // Near a fixed point, the weight would have moved only as far as that.
        let (net, slope) = (mean(1.0), (mean(1.0 + 1e-6) - mean(1.0)) / (1e-6 * w));
        let missed = net * updates.min(1.0 / slope.abs());
        let [low, high] = projection.bounds;
        (((w + missed).clamp(low, high) - w).abs() > NOTICEABLE * typical).then_some(net.abs())
    })
}

/// NaN where it was not tracked.
fn cell(series: &Series, row: usize, column: usize) -> f64 {
    if row < series.rows() && column < series.width { series.row(row)[column] } else { f64::NAN }
}

/// The value of `var`, where each running mean has reached what it averages.
fn settled(rule: &Rule, var: Var, value_of: &dyn Fn(Var) -> f64) -> f64 {
    match var {
        Var::State(k) if !matches!(rule.states[k].change, Change::Derivative(_)) => {
            rule.states[k].change.expression().evaluate(value_of)
        }
        _ => value_of(var),
    }
}
