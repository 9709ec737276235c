//! The associator: storing patterns in a matrix, and recalling them. It does no I/O.
//!
//! Patterns are rows here, so a block of cues `X` gets the drives `X Wᵀ`. Work is cut into blocks
//! by the sizes alone, which makes results the same bits on any number of threads.

mod algebra;
mod diagnosis;
mod outcome;
mod pairs;
mod progress;
mod recall;
mod settle;
mod sizing;
mod span;
mod storkey;
mod training;
mod weights;

pub use outcome::*;
pub use pairs::Pairs;
pub use progress::{Progress, Stopped};
pub use sizing::{beyond_reach, memory_needed, training_share};
pub use training::Training;

use self::span::Span;
use self::weights::{Factors, Storage, Weights};
use crate::model::{Learning, Memory};
use crate::simulation::{Detail, Series};

/// The results in full.
pub struct Arrays {
    /// `[output][input]`.
    pub weights: Series,
    /// For each pattern, what its drive holds beside the target.
    pub crosstalk: Series,
    /// For each probe a response a row, with each pattern's trials together.
    pub responses: Vec<Series>,
}

/// Stores the pairs and runs every probe. A stepwise rule needs its finished `training`.
///
/// [`Detail::Sweep`] leaves out the diagnosis and the arrays.
pub fn run(
    memory: &Memory,
    pairs: &Pairs,
    training: Option<Training>,
    detail: Detail,
    progress: Progress,
) -> Result<(Outcome, Option<Arrays>), Stopped> {
    let full = detail == Detail::Full;
    let (storing, probing) = sizing::shares(memory);
    let storing = progress.part(storing / 4.0);
    let span = Span::new(&pairs.inputs, full || memory.learning == Learning::Pseudoinverse, storing)?;
    let mut outcome = Outcome::default();
    let form = match (&memory.learning, &span) {
        (Learning::Stepwise(_), _) => {
            Storage::Matrix(training.expect("a stepwise rule has been trained").finish(&mut outcome))
        }
        (Learning::Storkey, _) => storkey::learn(&pairs.inputs, storing)?,
        (Learning::Pseudoinverse, Some(span)) => Storage::Factors(span.solve(pairs, storing)?),
        _ => Storage::Factors(Factors::hebb(pairs, storing)?),
    };
    let weights = Weights::new(memory, form, full, storing)?;
    outcome.weights_overflowed = weights.overflowed;
    let mut responses = Vec::new();
    for (probe, share) in memory.probes.iter().zip(probing) {
        let (recall, all) = recall::run(memory, probe, pairs, &weights, full, progress.part(share))?;
        outcome.probes.push(recall);
        responses.push(all);
    }
    let Some(span) = span.filter(|_| full) else { return Ok((outcome, None)) };
    let (diagnosis, crosstalk) = diagnosis::of(memory, pairs, &span, &weights, storing)?;
    outcome.diagnosis = Some(diagnosis);
    Ok((outcome, Some(Arrays { weights: weights.into_matrix(), crosstalk, responses })))
}
