//! How often a run is sampled.

use super::{Layout, synapse_count};
use crate::engine::TRACKED_SYNAPSES;
use crate::engine::plan::Traits;
use crate::model::Network;

/// How often a span is sampled: every power of two, so that a longer run's samples are among a shorter one's.
#[derive(Clone, Copy)]
pub struct Sampling {
    /// The times of a sample and of a step, counted like [`Layout::work`].
    sample: f64,
    step: f64,
}

impl Sampling {
    pub fn new(network: &Network) -> Self {
        let circuit = network.circuit();
        let layouts: Vec<_> =
            (0..circuit.populations.len()).map(|population| Layout::new(network, population)).collect();
        let surveys = circuit.projections.iter().enumerate().map(|(k, projection)| {
            let (traits, count) = (Traits::of(network, k), synapse_count(projection));
            let is_packed = layouts[projection.to.population].storage_of(k).packed;
            // For each synapse, and each that is tracked. A sample of weights that never change is worth less.
            let [each, tracked] = match (traits.plastic, traits.clocked, is_packed) {
                (false, ..) => [0.0, 60.0],
                (true, true, false) => [3.0, 20.0],
                (true, true, true) => [6.0, 20.0],
                (true, false, _) => [20.0, 20.0],
            };
            each * count + tracked * count.min(TRACKED_SYNAPSES as f64)
        });
        let neurons: f64 = circuit.populations.iter().map(|population| population.size as f64).sum();
        let step: f64 = layouts.iter().map(|layout| layout.work).sum();
        Self { sample: surveys.sum::<f64>() + 10.0 * neurons, step: step + 200.0 }
    }

    /// The strides of all samples and of the coarse ones.
    pub fn strides(self, steps: u64) -> [u64; 2] {
        // Samples may take a fortieth of the run, or a millisecond.
        let affordable = (40.0 * self.sample / self.step).min(steps as f64 * self.sample / 1e7);
        // Still there are 12, or 4 where each takes over 20 ms and 12 would take longer than the steps.
        let is_dear = self.sample > 2e8;
        let fewest = if is_dear {
            (steps / 12).max((steps / 4).min((self.sample / self.step) as u64))
        } else {
            steps / 12
        };
        let affordable = (affordable.min(1e18) as u64).next_power_of_two().min(1 << fewest.max(1).ilog2());
        [1024, 256].map(|most| steps.div_ceil(most).next_power_of_two().max(affordable))
    }
}
