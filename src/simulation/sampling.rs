//! How often a run is sampled. It follows from the experiment alone, so no tuning of a back end changes a verdict.

use super::TRACKED_SYNAPSES;
use crate::ir::Structure;

/// The most samples of a span: for charts, and for figures and verdicts.
const MOST: [u64; 2] = [1024, 256];
/// The values that a span's samples may read even where that takes longer than its steps.
const FREE_VALUES: f64 = (1 << 19) as f64;

/// Samples lie a power of two steps apart, so that a longer span's are among a shorter one's.
#[derive(Clone, Copy)]
pub struct Sampling {
    /// That a sample reads. A weight that is only summed counts for an eighth.
    values: f64,
    /// One sample in so many steps is cheap beside them.
    gap: u64,
    fewest: u64,
}

impl Sampling {
    pub fn new(structure: &Structure) -> Self {
        let neurons: f64 = structure.circuit.populations.iter().map(|it| it.size as f64).sum();
        let (mut tracked, mut plastic, mut gap) = (0.0, 0.0, 256);
        for (projection, needs) in structure.circuit.projections.iter().zip(&structure.requirements) {
            let count = projection.synapse_count();
            tracked += count.min(TRACKED_SYNAPSES as f64);
            plastic += if needs.plastic { count } else { 0.0 };
            // A step visits few of the weights that spikes change.
            if needs.plastic && (needs.share_swept < 1.0 || needs.eligibility.is_some()) && !needs.product {
                gap = 4096;
            }
        }
        Self { values: neurons + tracked + plastic / 8.0, gap, fewest: if plastic > 1e7 { 4 } else { 12 } }
    }

    /// The strides of all samples and of the coarse ones, after `elapsed` of the steps that a span is `planned` to have.
    ///
    /// A long span starts with closer samples and thins them, so that it has enough if it is cut short.
    pub fn strides(self, elapsed: u64, planned: u64) -> [u64; 2] {
        let free = ((planned as f64 * self.values / FREE_VALUES).min(1e18) as u64).next_power_of_two();
        let closest = free.min(self.gap).min(1 << (planned / self.fewest).max(1).ilog2());
        let fitting = |steps: u64, most: u64| steps.div_ceil(most).next_power_of_two();
        MOST.map(|most| fitting(planned, most).max(closest).min(fitting(elapsed, most).max(self.gap)))
    }

    /// A span that is cut short within so many steps has too few samples, and is run again with its true length.
    pub fn brief(self) -> u64 {
        16 * self.gap
    }
}
