//! Delivers spikes through synapses that all have one weight.
//!
//! The CPU mispredicts the end of nearly every axon's loop. So the targets of many spikes are first
//! laid end to end, by copies of a fixed length, and a step's spikes then take one loop.

use super::Table;
use crate::engine::plan::Slot;
use crate::equation::{Frame, Place};

pub struct Fan {
    weight: f64,
    receptor: Place,
    targets: Vec<u16>,
    /// Spike `k` has the targets `bounds[k]..bounds[k + 1]`.
    bounds: Vec<u32>,
    /// The spikes that have been delivered.
    done: usize,
}

impl Fan {
    /// The targets that are copied at a time.
    pub const STRETCH: usize = 64;
    /// About the most that are laid out ahead, so that they stay in the first cache.
    const AHEAD: usize = 2048;
    /// About the targets that stay in the second cache.
    const CACHED: usize = 150_000;

    pub fn new(weight: f64, receptor: Place) -> Self {
        Self { weight, receptor, targets: Vec::new(), bounds: Vec::new(), done: 0 }
    }

    /// The first `count` of `onward` are this step's axons, and the rest those of the next calls.
    #[inline(always)]
    pub fn deliver(
        &mut self,
        table: &Table,
        (mut count, mut onward): (usize, &[u32]),
        gain: f64,
        frame: &mut Frame<Slot>,
    ) {
        while count > 0 {
            if self.done + 1 >= self.bounds.len() {
                self.lay_out(table, onward);
            }
            let spikes = count.min(self.bounds.len() - 1 - self.done);
            let targets =
                &self.targets[self.bounds[self.done] as usize..self.bounds[self.done + spikes] as usize];
            add(targets, gain * self.weight, &mut frame[self.receptor]);
            (self.done, count, onward) = (self.done + spikes, count - spikes, &onward[spikes..]);
        }
    }

    #[inline(never)]
    fn lay_out(&mut self, table: &Table, axons: &[u32]) {
        if table.len() > Self::CACHED {
            // Rows are fetched from memory side by side, and those of the next call meanwhile.
            let expected = Self::AHEAD.div_ceil(table.fanout.max(1));
            axons
                .iter()
                .take(2 * expected)
                .for_each(|&axon| table.prefetch::<u8>(axon, &[], Table::MOST_FETCHED));
        }
        self.targets.resize(Self::AHEAD + table.indegrees.len() + Self::STRETCH, 0);
        self.bounds.clear();
        self.bounds.push(0);
        self.done = 0;
        let (from, to, mut end) = (&table.targets[..], &mut self.targets[..], 0);
        for row in axons.iter().map(|&axon| table.row(axon)).take(Self::AHEAD) {
            let mut copied = 0;
            loop {
                to[end + copied..][..Self::STRETCH]
                    .copy_from_slice(&from[row.start + copied..][..Self::STRETCH]);
                copied += Self::STRETCH;
                if copied >= row.len() {
                    break;
                }
            }
            end += row.len();
            self.bounds.push(end as u32);
            if end >= Self::AHEAD {
                return;
            }
        }
    }
}

#[inline(never)]
fn add(targets: &[u16], weight: f64, receptors: &mut [f64]) {
    let (groups, rest) = targets.as_chunks::<4>();
    for group in groups {
        group.iter().for_each(|&target| receptors[usize::from(target)] += weight);
    }
    rest.iter().for_each(|&target| receptors[usize::from(target)] += weight);
}
