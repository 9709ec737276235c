//! What a memory's run leaves behind for its figures and charts. It holds no NaN or infinity.

use serde::{Deserialize, Serialize};

use crate::simulation::Series;

/// How many of the first patterns are kept as examples.
pub const EXAMPLES: usize = 10;
/// How many of the first rows and columns of a matrix are kept.
pub const CORNER: usize = 128;
/// How many of the first patterns are compared with each other.
pub const COMPARED: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The presentation at which a stepwise rule overflowed. The weights are those from just before.
    pub stopped_at: Option<u64>,
    /// Whether another rule gave weights beyond the finite numbers, which were cut off.
    pub weights_overflowed: bool,
    /// `(epochs done, mean square of T - W P)`, for a stepwise rule. Empty in a sweep.
    pub errors: Vec<(u64, f64)>,
    pub probes: Vec<Recall>,
    /// Nothing in a sweep.
    pub diagnosis: Option<Diagnosis>,
}

/// How one probe fared, over all its trials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    /// The trials whose response is the target.
    pub exact: u64,
    /// The mean square of response minus target.
    pub error: f64,
    /// The trials that the last of several passes still changed.
    pub unsettled: u64,
    /// The trials whose drive left the finite numbers, and was cut off.
    pub overflowed: u64,
    /// The first trial of each of the first [`EXAMPLES`] patterns. Empty in a sweep.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// Before any scaling to length 1.
    pub cue: Vec<f64>,
    pub response: Vec<f64>,
    /// `-½ s·W s` of the cue and after each pass, where responses feed back.
    pub energies: Vec<f64>,
}

/// What decides whether the patterns can be told apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// The number of dimensions that the patterns span.
    pub rank: usize,
    pub overlaps: Overlaps,
    /// The size of all crosstalk against that of all signal, unless there is no signal.
    pub crosstalk: Option<f64>,
    /// The mean square of `T - W P` that the pseudoinverse leaves, for a stepwise rule.
    pub least_error: Option<f64>,
    /// The [`CORNER`] of `W`.
    pub weights: Series,
    /// Of the first [`EXAMPLES`] patterns.
    pub splits: Vec<Split>,
}

/// The cosines between patterns. One of length 0 overlaps with none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overlaps {
    /// The [`CORNER`] of their matrix.
    pub cosines: Series,
    /// The mean magnitude between two of the first [`COMPARED`].
    pub mean: f64,
    /// The largest magnitude among those, and whose it is.
    pub largest: f64,
    pub closest: [usize; 2],
}

/// A pattern's drive, `W p = signal + crosstalk`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub target: Vec<f64>,
    /// With Hebb's rule, what the pattern's own pair adds. With any other, the target.
    pub signal: Vec<f64>,
    pub crosstalk: Vec<f64>,
}

/// Whether an element of a response counts as that of its target.
#[inline]
pub fn is_right(response: f64, target: f64) -> bool {
    (response - target).abs() <= 1e-6
}

pub fn wrong_elements(response: &[f64], target: &[f64]) -> usize {
    response.iter().zip(target).filter(|&(&found, &wanted)| !is_right(found, wanted)).count()
}
