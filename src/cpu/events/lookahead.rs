//! Takes the arrivals at a vector of neurons many steps ahead, in one loop, on the guess that none of them fires.
//!
//! Step by step, the CPU would mispredict the number of arrivals nearly every time. When a neuron does
//! fire, the weights that later arrivals have changed are put back. So no result depends on the guess.

use std::ops::Range;

use super::Csr;
use super::affine::Change;
use super::traces::Traces;
use crate::equation::Offset;
use crate::ir::SpikeLog;
use crate::model::Side;
use crate::simd::*;

pub struct Lookahead<T> {
    pub receptor: Offset,
    /// The steps whose arrivals have changed the weights, but not yet the traces.
    pub steps: Range<u64>,
    /// How many to take next time.
    reach: u64,
    /// The weights that arrive at each neuron in each of the steps.
    sums: Vec<Vector>,
    /// The weights that the arrivals found, in their order, and how many those are.
    found: Vec<T>,
    changed: usize,
}

impl<T: Real> Lookahead<T> {
    const REACHES: [u64; 2] = [4, 128];

    pub fn new(receptor: Offset) -> Self {
        let (reach, sums) = (Self::REACHES[0], f64::zeros(Self::REACHES[1] as usize));
        Self { receptor, steps: 0..0, reach, sums, found: Vec::new(), changed: 0 }
    }

    /// Takes some of the `steps` that are open to it, from the first on. `on_pre` gives each step's change.
    #[inline(always)]
    pub fn take<'a>(
        &mut self,
        steps: Range<u64>,
        arrivals: &SpikeLog,
        (csr, weights): (&Csr, &mut [T]),
        on_pre: Option<impl Fn(u64) -> Change<'a>>,
    ) {
        let first = steps.start;
        self.steps = first..steps.end.min(first + self.reach);
        self.reach = Self::REACHES[1].min(2 * self.reach);
        let spikes = arrivals.within(&self.steps);
        self.found.resize(self.found.len().max(f64::LANES * spikes.len()), T::default());
        let sums = f64::flat_mut(&mut self.sums[..(self.steps.end - first) as usize]);
        sums.fill(0.0);
        let (found, mut count) = (&mut self.found[..], 0);
        macro_rules! arrive {
            ($axon:ident => $synapses:expr) => {
                for (step, $axon) in spikes {
                    let change = on_pre.as_ref().map(|change| change(step));
                    for (at, target) in $synapses {
                        let old = weights[at];
                        if let Some(change) = &change {
                            change.apply_to(&mut weights[at], target);
                        }
                        sums[(step - first) as usize * f64::LANES + target] += old.widen();
                        found[count] = old;
                        count += 1;
                    }
                }
            };
        }
        if csr.is_one_neuron {
            arrive!(axon => [(axon as usize, 0)]);
        } else {
            arrive!(axon => csr.outgoing(axon));
        }
        self.changed = count;
    }

    /// Adds what arrives in one of the steps to the receptor's `vector`.
    #[inline(always)]
    pub fn deliver<S: Simd>(&self, simd: S, step: u64, gain: f64, vector: &mut Vector) {
        let sum = f64::load(simd, &self.sums[(step - self.steps.start) as usize]);
        f64::store(sum.mul_add(gain, f64::load(simd, vector)), vector);
    }

    /// What arrives in each step from `step` on, but for the last, which has to be confirmed.
    pub fn sums_from(&self, step: u64) -> Option<&[Vector]> {
        let steps = &self.steps;
        (step + 1 < steps.end)
            .then(|| &self.sums[(step - steps.start) as usize..(steps.end - 1 - steps.start) as usize])
    }

    /// Keeps the arrivals before step `end`, and takes back the others.
    pub fn confirm(
        &mut self,
        end: u64,
        arrivals: &SpikeLog,
        (csr, weights): (&Csr, &mut [T]),
        traces: &mut [Option<Traces>],
    ) {
        if end < self.steps.end {
            let places =
                arrivals.within(&(end..self.steps.end)).rev().flat_map(|(_, axon)| csr.row(axon).rev());
            places.zip(self.found[..self.changed].iter().rev()).for_each(|(at, &found)| weights[at] = found);
            self.reach = Self::REACHES[0].max(self.reach / 4);
        }
        traces
            .iter_mut()
            .flatten()
            .filter(|trace| trace.side == Side::Pre)
            .for_each(|trace| trace.add(arrivals.within(&(self.steps.start..end))));
        self.steps = 0..0;
    }
}
