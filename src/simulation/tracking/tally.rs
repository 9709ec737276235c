//! Each population's totals since the run began.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::{Signal, SpikeLog, SpikeTrace};
use crate::simd::*;
use crate::simulation::TRACKED_NEURONS;

/// Every sum runs step by step, so that it does not depend on how steps are grouped.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    /// Of each rate neuron, by eights.
    pub sums: Vec<[f64; 8]>,
    pub spikes: u64,
    /// The spike traces of all neurons together, now and summed over the steps.
    pub pooled: [f64; 2],
    /// The first neurons' traces, each with the step in which it last rose.
    pub traces: [[f64; 2]; TRACKED_NEURONS],
}

impl Tally {
    pub fn new(signal: &Signal) -> Self {
        let sums = vec![[0.0; 8]; if signal.trace.is_some() { 0 } else { signal.size.div_ceil(8) }];
        Self { sums, spikes: 0, pooled: [0.0; 2], traces: Default::default() }
    }

    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.sums.len() == other.sums.len()
    }

    /// Takes some `steps` of each signal into its tally.
    pub fn absorb_all(tallies: &mut [Self], signals: &[Signal], steps: Range<u64>, began_with_reset: bool) {
        for (tally, signal) in tallies.iter_mut().zip(signals) {
            tally.absorb(steps.clone(), signal, began_with_reset);
        }
        let all = tallies.iter_mut().zip(signals);
        let mut spiking =
            all.filter_map(|(tally, signal)| Some((&mut tally.pooled, &signal.spikes, signal.trace?)));
        while let Some((sums, spikes, trace)) = spiking.next() {
            let mut spare = *sums;
            let pair = [(sums, spikes, trace), spiking.next().unwrap_or((&mut spare, spikes, trace))];
            dispatch!(_simd => pool(pair, steps.clone()));
        }
    }

    /// All but the pooled traces.
    fn absorb(&mut self, steps: Range<u64>, signal: &Signal, began_with_reset: bool) {
        if began_with_reset {
            (self.pooled[0], self.traces) = (0.0, Default::default());
        }
        match (signal.trace, &signal.activity) {
            (Some(trace), _) => {
                self.spikes += signal.spikes.within(&steps).len() as u64;
                for (step, neuron) in
                    signal.spikes.within(&steps).filter(|&(_, neuron)| (neuron as usize) < TRACKED_NEURONS)
                {
                    self.traces[neuron as usize] =
                        [self.trace(signal, neuron as usize, step) + trace.jump, step as f64];
                }
            }
            (None, Some(history)) => dispatch!(simd => {
                for rows in history.runs(steps.clone()) {
                    add_rows(simd, &mut self.sums, rows);
                }
            }),
            (None, None) => {}
        }
    }

    /// The activity of `neurons`, summed over them and all steps.
    pub fn total(&self, neurons: Range<usize>) -> f64 {
        self.sums.as_flattened().get(neurons).map_or(self.pooled[1], |sums| sums.iter().sum())
    }

    /// The activity of one of the first spiking neurons in the latest `step`.
    pub fn trace(&self, signal: &Signal, neuron: usize, step: u64) -> f64 {
        let [value, risen] = self.traces[neuron];
        signal.trace.filter(|_| value > 0.0).map_or(0.0, |trace| value * trace.keep.powf(step as f64 - risen))
    }
}

/// Steps the pooled traces of two populations at a time, since each waits for itself.
#[inline(always)]
fn pool(pair: [(&mut [f64; 2], &SpikeLog, SpikeTrace); 2], steps: Range<u64>) {
    let [(first, first_spikes, first_trace), (second, second_spikes, second_trace)] = pair;
    let (mut sums, counts) =
        ([*first, *second], first_spikes.counts(&steps).zip(second_spikes.counts(&steps)));
    for (step, counts) in steps.zip(counts) {
        unrolled!(k < 2 => {
            let ([now, total], trace, count) = (&mut sums[k], [first_trace, second_trace][k], [counts.0, counts.1][k]);
            // A check in each step would double the time that the next waits.
            if step.is_multiple_of(256) && trace.decayed(*now) == 0.0 {
                std::hint::cold_path();
                *now = 0.0;
            }
            *now = now.mul_add(trace.keep, trace.jump * f64::from(count as u32));
            *total += *now;
        });
    }
    [*first, *second] = sums;
}

/// Takes two vectors at a time, since each sum waits for itself.
#[inline(always)]
fn add_rows<S: Simd>(simd: S, sums: &mut [[f64; 8]], rows: &[Vector]) {
    let width = sums.len();
    for first in (0..width).step_by(2) {
        let second = (first + 1).min(width - 1);
        let mut both =
            [f64x8::load_array_ref(simd, &sums[first]), f64x8::load_array_ref(simd, &sums[second])];
        for row in rows.chunks_exact(width) {
            both = [both[0] + f64::load(simd, &row[first]), both[1] + f64::load(simd, &row[second])];
        }
        both[0].store_array(&mut sums[first]);
        both[1].store_array(&mut sums[second]);
    }
}
