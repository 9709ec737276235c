//! Why recall works or fails: how the patterns overlap, and what of each drive is crosstalk.

use faer::MatRef;

use super::algebra::{Rows, by_blocks, copied, dot, finite, length, symmetric_product, to_unit};
use super::span::Span;
use super::training::error;
use super::weights::Weights;
use super::{COMPARED, CORNER, Diagnosis, EXAMPLES, Overlaps, Pairs, Progress, Split, Stopped};
use crate::model::{Learning, Memory};
use crate::simulation::Series;

/// Also gives the crosstalk of every pattern.
pub fn of(
    memory: &Memory,
    pairs: &Pairs,
    span: &Span,
    weights: &Weights,
    progress: Progress,
) -> Result<(Diagnosis, Series), Stopped> {
    let mut crosstalk = weights.drive_all(pairs, progress.part(0.5))?;
    let (mut splits, mut signals) = (Vec::new(), 0f64);
    for (index, drives) in crosstalk.values.chunks_mut(memory.outputs()).enumerate() {
        let signal = signal(memory, pairs, index);
        drives.iter_mut().zip(&signal).for_each(|(drive, signal)| *drive = finite(*drive - signal));
        signals = signals.hypot(length(&signal));
        if index < EXAMPLES {
            splits.push(Split {
                target: pairs.targets.row(index).to_vec(),
                signal,
                crosstalk: drives.to_vec(),
            });
        }
    }
    let is_stepwise = matches!(memory.learning, Learning::Stepwise(_));
    let diagnosis = Diagnosis {
        rank: span.rank(),
        overlaps: overlaps(pairs, progress.part(0.5))?,
        crosstalk: Some(length(&crosstalk.values) / signals).filter(|ratio| ratio.is_finite()),
        least_error: is_stepwise.then(|| least_error(memory, pairs, span, progress.part(0.0))).transpose()?,
        weights: corner(weights.matrix().view()),
        splits,
    };
    Ok((diagnosis, crosstalk))
}

/// The part of a pattern's drive that speaks for its target.
fn signal(memory: &Memory, pairs: &Pairs, index: usize) -> Vec<f64> {
    let (input, target) = (pairs.inputs.row(index), pairs.targets.row(index));
    if memory.learning != Learning::Hebb {
        return target.to_vec();
    }
    let square = dot(input, input);
    let left_out = |i: usize| if memory.self_connections { 0.0 } else { input[i] * input[i] };
    target.iter().enumerate().map(|(i, target)| finite(target * (square - left_out(i)))).collect()
}

fn least_error(memory: &Memory, pairs: &Pairs, span: &Span, progress: Progress) -> Result<f64, Stopped> {
    if span.rank() == memory.count() || memory.targets.is_none() && !memory.normalize {
        return Ok(0.0);
    }
    let (factors, outputs) = (span.solve(pairs, progress)?, memory.outputs());
    let drives = by_blocks([memory.count(), outputs], progress, |first, out| {
        factors.drive(0, pairs.inputs.view().subrows(first, out.len() / outputs), out);
    })?;
    Ok(error(drives, &pairs.targets))
}

fn overlaps(pairs: &Pairs, progress: Progress) -> Result<Overlaps, Stopped> {
    let count = pairs.patterns.rows.min(COMPARED);
    let patterns = pairs.patterns.view().subrows(0, count);
    let mut cosines = symmetric_product(patterns, patterns.transpose(), progress)?;
    let factors: Vec<f64> = (0..count).map(|index| to_unit(pairs.patterns.row(index))).collect();
    let mut overlaps = Overlaps::default();
    for (k, row) in cosines.values.chunks_mut(count).enumerate() {
        for (other, cosine) in row.iter_mut().enumerate() {
            *cosine = finite(*cosine * factors[k] * factors[other]).clamp(-1.0, 1.0);
            let size = if other > k { cosine.abs() } else { 0.0 };
            overlaps.mean += size;
            if size > overlaps.largest {
                (overlaps.largest, overlaps.closest) = (size, [k, other]);
            }
        }
    }
    let mean = overlaps.mean / (count * (count - 1) / 2).max(1) as f64;
    Ok(Overlaps { cosines: corner(cosines.view()), mean, ..overlaps })
}

fn corner(matrix: MatRef<f64>) -> Series {
    copied(matrix.submatrix(0, 0, matrix.nrows().min(CORNER), matrix.ncols().min(CORNER)))
}
