//! What synapses remember of past spikes, with no work between them.

use crate::model::{ShortTerm, Side, Trace, TraceKind};
use crate::simd::dispatch;

/// One trace of every neuron of a side.
///
/// Instead of all traces decaying, new spikes count for more and more, and a read divides by that.
/// Now and then the scale starts again.
pub struct SpikeMemory {
    pub side: Side,
    kind: TraceKind,
    dt: f64,
    /// Scaled; or for an age, the step of the latest spike.
    pub stored: Vec<f64>,
    /// A power of two.
    pub period: u64,
    /// The exponent of one step's decay.
    pub rate: f64,
    /// What a spike counts for, and the inverse: a factor for each of the two bytes of the step within its period.
    scales: Box<[[[f64; 2]; 256]; 2]>,
}

/// `exp(steps * rate)`, with the rounding of that product made good.
fn growth(steps: f64, rate: f64) -> f64 {
    let exponent = steps * rate;
    exponent.exp() * (1.0 + steps.mul_add(rate, -exponent))
}

impl SpikeMemory {
    /// Leaves room below the largest float.
    const LARGEST_EXPONENT: f64 = 300.0;

    pub fn new(Trace { side, kind }: Trace, size: usize, dt: f64) -> Self {
        let rate = match kind {
            TraceKind::All { tau } | TraceKind::Last { tau } => (dt / tau).min(1e3),
            TraceKind::Since => 0.0,
        };
        let period = 1 << ((Self::LARGEST_EXPONENT / rate).clamp(1.0, 65_536.0) as u64).ilog2();
        let scales = [1.0, 256.0].map(|unit| {
            std::array::from_fn(|k| [1.0, -1.0].map(|sign| growth(sign * unit * k as f64, rate)))
        });
        let mut memory =
            Self { side, kind, dt, stored: vec![0.0; size], period, rate, scales: Box::new(scales) };
        memory.reset();
        memory
    }

    /// Decays as `trace` does from step `now` on, from the values that it has reached.
    pub fn retune(&mut self, trace: Trace, now: u64) {
        if trace.kind != self.kind {
            let (mut retuned, latest) = (Self::new(trace, 0, self.dt), now.saturating_sub(1));
            let (old, new) = (self.scale(latest, false), retuned.scale(latest, false));
            retuned.stored = self.stored.iter().map(|stored| stored / old * new).collect();
            *self = retuned;
        }
    }

    pub fn reset(&mut self) {
        self.stored.fill(if self.kind == TraceKind::Since { f64::INFINITY } else { 0.0 });
    }

    #[inline(always)]
    fn scale(&self, step: u64, inverse: bool) -> f64 {
        self.scales().at(step, inverse)
    }

    #[inline(always)]
    pub fn scales(&self) -> Scales<'_> {
        Scales { factors: &self.scales, period: self.period }
    }

    /// Whether [`rescale`](Self::rescale) must be called before anything else in `step`.
    pub fn starts_period(&self, step: u64) -> bool {
        step.is_multiple_of(self.period) && self.kind != TraceKind::Since
    }

    pub fn rescale(&mut self) {
        let decay = growth(-(self.period as f64), self.rate);
        // What is left of a trace ends at 0 before a read could make it subnormal, which is slow.
        self.stored
            .iter_mut()
            .for_each(|trace| *trace = if *trace * decay > 1e-150 { *trace * decay } else { 0.0 });
    }

    /// What `stored` must be multiplied by. It falls throughout a period.
    #[inline(always)]
    pub fn factor(&self, step: u64) -> f64 {
        self.scale(step, true)
    }

    /// The traces of `neurons`. An age is negative before the first spike.
    pub fn read(&self, step: u64, neurons: &[u32], out: &mut [f64]) {
        let stored = &self.stored[..];
        out.iter_mut().zip(neurons).for_each(|(value, &neuron)| *value = stored[neuron as usize]);
        let scale = self.scale(step, false);
        match self.kind {
            TraceKind::Since => {
                out.iter_mut().for_each(|value| *value = (step as f64 - *value).max(-1.0) * self.dt)
            }
            // Dividing makes a spike of this step exactly 1.
            _ => dispatch!(_simd => divide(out, scale)),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, spikes: impl Iterator<Item = (u64, u32)>) {
        let (stored, scales, kind) =
            (&mut self.stored[..], Scales { factors: &self.scales, period: self.period }, self.kind);
        for (step, neuron) in spikes {
            let stored = &mut stored[neuron as usize];
            *stored = match kind {
                TraceKind::All { .. } => *stored + scales.at(step, false),
                TraceKind::Last { .. } => scales.at(step, false),
                TraceKind::Since => step as f64,
            };
        }
    }
}

#[inline(always)]
fn divide(values: &mut [f64], by: f64) {
    values.iter_mut().for_each(|value| *value /= by);
}

/// A trace's scale in each step.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    factors: &'a [[[f64; 2]; 256]; 2],
    period: u64,
}

impl Scales<'_> {
    #[inline(always)]
    pub fn at(self, step: u64, inverse: bool) -> f64 {
        let [low, high] = ((step & (self.period - 1)) as u16).to_le_bytes();
        self.factors[0][usize::from(low)][usize::from(inverse)]
            * self.factors[1][usize::from(high)][usize::from(inverse)]
    }
}

/// The state of Tsodyks-Markram synapses, which all those of an axon share.
pub struct Resources {
    /// The share that is released, the share that is left, and the step of the latest arrival.
    pub axons: Vec<[f64; 3]>,
}

impl Resources {
    const RESTED: [f64; 3] = [0.0, 1.0, 0.0];

    pub fn new(axons: usize) -> Self {
        Self { axons: vec![Self::RESTED; axons] }
    }

    pub fn reset(&mut self) {
        self.axons.fill(Self::RESTED);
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
