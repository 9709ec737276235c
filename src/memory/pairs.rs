//! The patterns and their targets as numbers.

use super::algebra::to_unit;
use crate::model::{Matrix, Memory, PatternSet};
use crate::random::Stream;

/// What a memory stores, one pair a row.
pub struct Pairs {
    /// As they were given or drawn.
    pub(super) patterns: Matrix,
    /// The patterns as the rule sees them.
    pub(super) inputs: Matrix,
    pub(super) targets: Matrix,
}

impl Pairs {
    pub fn new(memory: &Memory) -> Self {
        let stream = |purpose| Stream::new(memory.seed, "memory", purpose);
        let patterns = numbers(&memory.patterns, stream("patterns"));
        let targets = memory.targets.as_ref().map(|targets| numbers(targets, stream("targets")));
        Self {
            inputs: if memory.normalize { at_unit_length(&patterns) } else { patterns.clone() },
            targets: targets.unwrap_or_else(|| patterns.clone()),
            patterns,
        }
    }
}

/// Each drawn pattern has a stream of its own, so asking for more leaves the first ones as they were.
pub fn numbers(set: &PatternSet, stream: Stream) -> Matrix {
    set.data.clone().unwrap_or_else(|| {
        let mut values = vec![0.0; set.count * set.size];
        for (pattern, index) in values.chunks_mut(set.size).zip(0..) {
            stream.branch(index).fill_uniform(0, pattern);
            pattern.iter_mut().for_each(|value| *value = 1f64.copysign(*value - 0.5));
        }
        Matrix { rows: set.count, columns: set.size, values: values.into() }
    })
}

fn at_unit_length(patterns: &Matrix) -> Matrix {
    let scaled = patterns.values.chunks(patterns.columns).flat_map(|pattern| {
        let factor = to_unit(pattern);
        pattern.iter().map(move |value| value * factor)
    });
    Matrix { values: scaled.collect(), ..*patterns }
}
