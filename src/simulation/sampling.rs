//! When a run is sampled. It follows from the experiment alone, so no tuning of a back end changes a verdict.

use super::TRACKED_SYNAPSES;
use crate::ir::Structure;
use crate::random::Stream;

/// The most samples of a span: for charts, and for figures and verdicts.
pub const MOST_SAMPLES: [u64; 2] = [1024, 256];
/// The values that a span's samples may read even where that takes longer than its steps.
const FREE_VALUES: f64 = (1 << 19) as f64;

/// Strides are powers of two, so that a longer span's samples are among a shorter one's.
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
        MOST_SAMPLES.map(|most| fitting(planned, most).max(closest).min(fitting(elapsed, most).max(self.gap)))
    }

    /// A span that is cut short within so many steps has too few samples, and is run again with its true length.
    pub fn brief(self) -> u64 {
        16 * self.gap
    }
}

/// One sample at a hashed step in each `stride` after `start`, so that no period can lock onto them.
///
/// A stride takes the sample of one of its halves, so a coarser grid's samples are among a finer one's.
#[derive(Clone, Copy)]
pub struct Grid {
    pub start: u64,
    /// A power of two.
    pub stride: u64,
    /// Whether most samples end a block of eight steps, within which large networks are slow to read.
    pub is_blocked: bool,
}

impl Grid {
    /// The sample among the steps `k * stride + 1 ..= (k + 1) * stride`.
    fn sample(self, k: u64) -> u64 {
        let (mut part, mut stride, mut is_last) = (k, self.stride, false);
        while stride > 1 {
            let middle = part * stride + stride / 2;
            is_last |= self.is_blocked && stride <= 8 && Stream::FIXED.bits(!(middle / 8)) & 3 != 0;
            (part, stride) =
                (2 * part + u64::from(is_last || Stream::FIXED.bits(middle) & 1 == 1), stride / 2);
        }
        self.start + part + 1
    }

    pub fn sample_after(self, now: u64) -> u64 {
        let k = (now - self.start) / self.stride;
        Some(self.sample(k)).filter(|&step| step > now).unwrap_or_else(|| self.sample(k + 1))
    }

    /// Which of the `times` of a finer grid are its own, or are the first after one of its own. The first is `start`.
    pub fn among(self, times: &[u64]) -> Vec<bool> {
        let mut next = self.start;
        let is_own = |&time: &u64| (time >= next).then(|| next = self.sample_after(time)).is_some();
        times.iter().map(is_own).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Grid;

    #[test]
    fn grids_are_nested_and_meet_every_phase_of_a_cycle() {
        for is_blocked in [false, true] {
            let grid = |stride| Grid { start: 5, stride, is_blocked };
            let times = |stride| {
                let all = std::iter::successors(Some(5), |&now| Some(grid(stride).sample_after(now)));
                all.take_while(|&step| step <= 5 + (1 << 15)).collect::<Vec<u64>>()
            };
            let coarse = times(64);
            assert_eq!(coarse.len(), 1 + 512);
            assert!((0..8).all(|phase| coarse.iter().any(|step| step % 8 == phase)));
            for fine in [1, 4, 16].map(times) {
                let kept =
                    fine.iter().zip(grid(64).among(&fine)).filter_map(|(&step, kept)| kept.then_some(step));
                assert_eq!(kept.collect::<Vec<_>>(), coarse);
            }
        }
    }
}
