//! Narrows down the step of an overflow that was noticed only at the next sample.
//!
//! Steps are not checked one by one, since that would cost as much as the step. But a run is
//! repeatable: it goes back to a recent copy, and looks more often between the two samples.

use std::ops::Range;

/// How many times closer the looks of each repetition are.
const LOOKS: u64 = 64;

/// All was finite after `start` steps, and not after `end`.
pub struct Search(pub Range<u64>);

impl Search {
    /// The first step after `now` at which to check.
    pub fn next_look(&self, now: u64) -> u64 {
        let Range { start, end } = self.0;
        let spacing = (end - start).div_ceil(LOOKS);
        end.min(start + (now + 1).saturating_sub(start).next_multiple_of(spacing))
    }
}
