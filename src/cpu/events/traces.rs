//! What synapses remember of past spikes, with no work between them.

use crate::cpu::decay::LazyDecay;
use crate::ir::{Accumulation, Trace};
use crate::model::{ShortTerm, Side};
use crate::simd::dispatch;

/// One trace of every neuron of a side. The stored values are those that the traces will have decayed to by the period's end.
pub struct Traces {
    pub side: Side,
    accumulation: Accumulation,
    dt: f64,
    /// For an age, the step of the latest spike.
    pub stored: Vec<f64>,
    pub decay: LazyDecay,
}

impl Traces {
    /// Leaves room above the smallest float.
    pub const LARGEST_EXPONENT: f64 = 300.0;

    pub fn new(trace: &Trace, size: usize, dt: f64) -> Self {
        let (stored, decay) = (vec![0.0; size], LazyDecay::new(0.0, 1.0, 1));
        let mut memory = Self { side: trace.side, accumulation: trace.accumulation, dt, stored, decay };
        memory.reset();
        memory
    }

    /// Decays at this `rate` from step `now` on, from the values that it has reached.
    pub fn set_rate(&mut self, rate: f64, longest_period: u64, now: u64) {
        if rate != self.decay.rate || rate == 0.0 {
            let values = self.values(now);
            self.decay = LazyDecay::new(rate, Self::LARGEST_EXPONENT, longest_period);
            self.set_values(&values, now);
        }
    }

    /// After `now` steps.
    pub fn values(&self, now: u64) -> Vec<f64> {
        let scale = self.scale(now.wrapping_sub(1));
        let value = |&stored: &f64| match self.accumulation {
            Accumulation::Age => (now as f64 - stored).abs(),
            _ => stored / scale,
        };
        self.stored.iter().map(value).collect()
    }

    pub fn set_values(&mut self, values: &[f64], now: u64) {
        let scale = self.scale(now.wrapping_sub(1));
        let stored = |&value: &f64| match self.accumulation {
            Accumulation::Age if value.is_finite() => now as f64 - value,
            _ => value * scale,
        };
        self.stored = values.iter().map(stored).collect();
    }

    pub fn reset(&mut self) {
        self.stored.fill(if self.accumulation == Accumulation::Age { f64::INFINITY } else { 0.0 });
    }

    /// What a spike in `step` counts for.
    #[inline(always)]
    fn scale(&self, step: u64) -> f64 {
        self.decay.left(!step & (self.decay.period - 1))
    }

    /// What `stored` must be multiplied by. It falls to 1 throughout a period.
    #[inline(always)]
    pub fn factor(&self, step: u64) -> f64 {
        self.decay.inverse(!step & (self.decay.period - 1))
    }

    /// Whether [`rescale`](Self::rescale) must be called before anything else in `step`.
    pub fn starts_period(&self, step: u64) -> bool {
        step.is_multiple_of(self.decay.period) && self.accumulation != Accumulation::Age
    }

    pub fn rescale(&mut self) {
        let left = self.decay.left(self.decay.period);
        // A trace ends at 0 before it could become subnormal, which is slow.
        self.stored
            .iter_mut()
            .for_each(|trace| *trace = if *trace * left > 1e-270 { *trace * left } else { 0.0 });
    }

    /// The traces of `neurons`. An age is negative before the first spike.
    pub fn read(&self, step: u64, neurons: &[u32], out: &mut [f64]) {
        let (stored, scale) = (&self.stored[..], self.scale(step));
        out.iter_mut().zip(neurons).for_each(|(value, &neuron)| *value = stored[neuron as usize]);
        match self.accumulation {
            Accumulation::Age => {
                out.iter_mut().for_each(|value| *value = (step as f64 - *value).max(-1.0) * self.dt)
            }
            // Dividing makes a spike of this step exactly 1.
            _ => dispatch!(_simd => divide(out, scale)),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, spikes: impl Iterator<Item = (u64, u32)>) {
        let (stored, decay, accumulation) = (&mut self.stored[..], &self.decay, self.accumulation);
        for (step, neuron) in spikes {
            let (stored, scale) = (&mut stored[neuron as usize], decay.left(!step & (decay.period - 1)));
            *stored = match accumulation {
                Accumulation::Add => *stored + scale,
                Accumulation::Set => scale,
                Accumulation::Age => step as f64,
            };
        }
    }
}

#[inline(always)]
fn divide(values: &mut [f64], by: f64) {
    values.iter_mut().for_each(|value| *value /= by);
}

/// The state of Tsodyks-Markram synapses, which all those of an axon share.
pub struct Resources {
    /// The share that is released, the share that is left, and the step of the latest arrival.
    axons: Vec<[f64; 3]>,
}

impl Resources {
    const RESTED: [f64; 3] = [0.0, 1.0, 0.0];

    pub fn new(axons: usize) -> Self {
        Self { axons: vec![Self::RESTED; axons] }
    }

    pub fn reset(&mut self) {
        self.axons.fill(Self::RESTED);
    }

    /// With the steps since the latest arrival in place of its step.
    pub fn values(&self, now: u64) -> Vec<f64> {
        self.axons.iter().flat_map(|&[p, r, latest]| [p, r, now as f64 - latest]).collect()
    }

    pub fn set_values(&mut self, values: &[f64], now: u64) {
        self.axons = values.as_chunks().0.iter().map(|&[p, r, since]| [p, r, now as f64 - since]).collect();
    }

    /// The share of the weight that a spike transmits.
    pub fn release(&mut self, axon: usize, step: u64, dt: f64, model: &ShortTerm) -> f64 {
        let [p, r, latest] = self.axons[axon];
        let gap = (step as f64 - latest) * dt;
        let p = model.tau_facil.map_or(0.0, |tau| p * (-gap / tau).exp());
        let (p, r) = (p + model.u * (1.0 - p), 1.0 - (1.0 - r) * (-gap / model.tau_rec).exp());
        self.axons[axon] = [p, r - p * r, step as f64];
        p * r
    }
}
