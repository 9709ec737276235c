//! A table in compressed sparse rows (CSR), which finds the synapses of an axon, and those of a target.

use std::ops::Range;

use super::Variables;
use crate::ir::Wiring;
use crate::simd::*;

/// A synapse's position is its place in the order by axon and then target.
pub struct Csr {
    starts: Vec<u32>,
    /// With some to spare, so that the end of any row can be read in whole vectors.
    pub targets: Vec<u16>,
    pub indegrees: Vec<u32>,
    /// The mean number of an axon's synapses.
    pub fanout: usize,
    /// Whether each axon has one synapse, on the first target. Its position is then its axon.
    pub is_one_neuron: bool,
    /// Only where the target's spikes change weights.
    inbound: Option<Inbound>,
}

/// Row `r` is reached by `axons[starts[r]..starts[r + 1]]`, each at that place among its synapses.
struct Inbound {
    starts: Vec<usize>,
    axons: Vec<u32>,
    places: Vec<u16>,
}

impl Csr {
    /// About the synapses that stay in the second cache, beside all else.
    const CACHED: usize = 20_000;
    /// The CPU follows a longer row by itself.
    pub const MOST_FETCHED: usize = 160;

    /// Also gives the position of each synapse of `wiring`.
    pub fn new(wiring: &Wiring, width: usize) -> (Self, Vec<u32>) {
        let mut starts = vec![0u32; width + 1];
        wiring.columns.iter().for_each(|&axon| starts[axon as usize + 1] += 1);
        (0..width).for_each(|axon| starts[axon + 1] += starts[axon]);
        let (mut next, mut targets) = (starts.clone(), vec![0; wiring.columns.len() + f64::LANES]);
        let mut order = Vec::with_capacity(targets.len());
        for row in 0..wiring.rows() {
            for &axon in &wiring.columns[wiring.row(row)] {
                let at = &mut next[axon as usize];
                targets[*at as usize] = row as u16;
                order.push(*at);
                *at += 1;
            }
        }
        let indegrees = (0..wiring.rows()).map(|row| wiring.row(row).len() as u32).collect();
        let fanout = order.len() / width.max(1);
        let is_one_neuron = wiring.rows() == 1 && wiring.columns.iter().copied().eq(0..width as u32);
        (Self { starts, targets, indegrees, fanout, is_one_neuron, inbound: None }, order)
    }

    /// Makes [`incoming`](Self::incoming) work.
    pub fn index_targets(&mut self) {
        if self.inbound.is_some() {
            return;
        }
        let mut starts = vec![0];
        self.indegrees.iter().for_each(|&count| starts.push(starts[starts.len() - 1] + count as usize));
        let (mut next, mut axons, mut places) = (starts.clone(), vec![0; self.len()], vec![0; self.len()]);
        for axon in 0..self.axons() as u32 {
            for (place, (_, target)) in self.outgoing(axon).enumerate() {
                (axons[next[target]], places[next[target]]) = (axon, place as u16);
                next[target] += 1;
            }
        }
        self.inbound = Some(Inbound { starts, axons, places });
    }

    /// The number of synapses.
    pub fn len(&self) -> usize {
        self.targets.len() - f64::LANES
    }

    /// Whether its synapses outgrow the near caches, and its rows fill vectors.
    pub fn is_worth_deferring(&self) -> bool {
        self.len() >= Self::CACHED && self.fanout >= f64::LANES
    }

    /// Starts to load up to the `most` first synapses of `axon`. `weights` are in the table's order, or empty.
    #[inline(always)]
    pub fn prefetch<W>(&self, axon: u32, weights: &[W], most: usize) {
        if self.len() >= Self::CACHED {
            // The same length for every row spares a misprediction.
            let (start, length) =
                (self.starts[axon as usize] as usize, (self.fanout + self.fanout / 4).min(most));
            prefetch(&self.targets, start..start + length);
            if !weights.is_empty() {
                prefetch(weights, start..start + length);
            }
        }
    }

    /// As [`prefetch`](Self::prefetch), with all that the synapses keep.
    pub fn prefetch_all<T: Real>(&self, axon: u32, weights: &[T], variables: &Variables<T>) {
        let row = self.row(axon);
        let fetched = row.start..row.end.min(row.start + Self::MOST_FETCHED);
        prefetch(&self.targets, fetched.clone());
        prefetch(weights, fetched.clone());
        variables.values().for_each(|own| prefetch(T::flat(own), fetched.clone()));
    }

    /// Replaces the `weights` of an axon, eight at a time, by `change` of them, their targets and the lanes that are its own.
    /// The lanes beyond the row's end are another row's, and are left as they were.
    /// Meanwhile it fetches as much of a `later` axon's.
    #[inline(always)]
    pub fn change_row<T: Real, S: Simd>(
        &self,
        simd: S,
        axon: u32,
        weights: &mut [T],
        later: Option<u32>,
        mut change: impl FnMut(f64x8<S>, &[u16; 8], <f64x8<S> as SimdBase<S>>::Mask) -> f64x8<S>,
    ) {
        let row = self.row(axon);
        let padded = row.start..row.start + row.len().next_multiple_of(f64::LANES);
        let (ahead, all_weights, all_targets) =
            (later.map(|axon| self.row(axon).start), weights.as_ptr(), self.targets.as_ptr());
        let vectors = weights[padded.clone()]
            .as_chunks_mut::<8>()
            .0
            .iter_mut()
            .zip(self.targets[padded].as_chunks::<8>().0);
        for (k, (weights, targets)) in vectors.enumerate() {
            if let Some(ahead) = ahead {
                prefetch_at(all_weights, ahead + 8 * k + 8);
                prefetch_at(all_targets, ahead + 8 * k + 8);
            }
            let own =
                <f64x8<S> as SimdBase<S>>::Mask::from_bitmask(simd, (1 << (row.len() - 8 * k).min(8)) - 1);
            let old = f64x8::from_fn(simd, |lane| weights[lane].widen());
            let new = own.select(change(old, targets, own), old);
            *weights = std::array::from_fn(|lane| T::of(new[lane]));
        }
    }

    pub fn axons(&self) -> usize {
        self.starts.len() - 1
    }

    /// The positions of an axon's synapses.
    #[inline(always)]
    pub fn row(&self, axon: u32) -> Range<usize> {
        self.starts[axon as usize] as usize..self.starts[axon as usize + 1] as usize
    }

    /// Those of some `axons`, one after the other. A short row takes no loop, whose length the CPU would mispredict.
    #[inline(always)]
    pub fn rows<'a>(&self, axons: &[u32], room: &'a mut Vec<u32>) -> &'a [u32] {
        let mut count = 0;
        for row in axons.iter().map(|&axon| self.row(axon)) {
            let written = row.len().max(1).next_multiple_of(8);
            if room.len() < count + written {
                room.resize(2 * (count + written), 0);
            }
            for (eight, first) in room[count..][..written]
                .as_chunks_mut::<8>()
                .0
                .iter_mut()
                .zip((row.start as u32..).step_by(8))
            {
                *eight = std::array::from_fn(|k| first + k as u32);
            }
            count += row.len();
        }
        &room[..count]
    }

    /// The position and target of each of an axon's synapses.
    #[inline(always)]
    pub fn outgoing(&self, axon: u32) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.row(axon).zip(&self.targets[self.row(axon)]).map(|(at, &target)| (at, target.into()))
    }

    /// The position and axon of each of a target's synapses.
    #[inline(always)]
    pub fn incoming(&self, target: u32) -> impl Iterator<Item = (usize, usize)> + '_ {
        let inbound = self.inbound.as_ref().expect("a rule with on_post has its index");
        let own = inbound.starts[target as usize]..inbound.starts[target as usize + 1];
        let (starts, synapses) =
            (&self.starts[..], inbound.axons[own.clone()].iter().zip(&inbound.places[own]));
        synapses
            .map(move |(&axon, &place)| (starts[axon as usize] as usize + usize::from(place), axon as usize))
    }
}
