//! The fused kernel of spike rules: `w = clip(w + (a w + b) trace + (c w + d))`.

use super::traces::Traces;
use super::{Csr, Surroundings};
use crate::equation::{Evaluator, Formulas};
use crate::model::{Expr, Var};
use crate::simd::*;

/// A response whose factors `[a, b, c, d]` are the same for all synapses of the neuron that has the spike.
pub struct Affine {
    trace: Option<usize>,
    /// The factors, unless there is an evaluator for them.
    fixed: [f64; 4],
    evaluator: Option<Box<Evaluator<Var>>>,
}

/// What one spike does.
pub struct Change<'a> {
    /// With `a` and `b` scaled for the traces as they are stored.
    pub factors: [f64; 4],
    /// Of the other side. Empty where the rule reads none.
    traces: &'a [f64],
    bounds: [f64; 2],
}

/// A weight, or a vector of them, after the change and before the bounds.
macro_rules! moved {
    ($old:ident, $trace:ident, $factors:expr) => {{
        let [a, b, c, d] = $factors;
        $old + $old.mul_add(a, b).mul_add($trace, $old.mul_add(c, d))
    }};
}

/// Keeps a NaN, so that it is noticed.
#[inline(always)]
pub fn clip(weight: f64, [low, high]: [f64; 2]) -> f64 {
    let raised = if low > weight { low } else { weight };
    if high < raised { high } else { raised }
}

impl Affine {
    pub fn new(
        trace: Option<usize>,
        factors: &[Expr; 4],
        formulas: Option<&Formulas<Var>>,
        numbers: &[f64],
    ) -> Self {
        let fixed = factors.each_ref().map(|factor| factor.value(numbers).unwrap_or_default());
        Self { trace, fixed, evaluator: formulas.map(|formulas| Box::new(formulas.evaluator(numbers))) }
    }

    pub fn is_fixed(&self) -> bool {
        self.evaluator.is_none()
    }

    /// Whether an axon's synapses are best changed as vectors, if their weights lie together.
    #[inline(always)]
    pub fn takes_vectors(&self, csr: &Csr) -> bool {
        self.trace.is_some() && csr.fanout >= f64::LANES
    }

    /// Works out the factors for a chunk of `neurons` that have a spike.
    #[inline(always)]
    pub fn prepare<T: Real>(&mut self, neurons: &[u32], traces: &[Option<Traces>], around: &Surroundings<T>) {
        if let Some(evaluator) = &mut self.evaluator {
            evaluator.run(neurons.len(), |var, out| around.read(var, traces, [neurons, neurons], out));
        }
    }

    /// The change for the chunk's neuron `k`.
    #[inline(always)]
    pub fn change<'a>(
        &self,
        k: usize,
        traces: &'a [Option<Traces>],
        step: u64,
        bounds: [f64; 2],
    ) -> Change<'a> {
        let factors = (self.evaluator.as_ref())
            .map_or(self.fixed, |evaluator| [0, 1, 2, 3].map(|factor| evaluator.output(factor)[k]));
        self.by_step(factors, traces, bounds)(step)
    }

    /// Gives the change in any step, where the factors are fixed.
    #[inline(always)]
    pub fn fixed<'a>(
        &self,
        traces: &'a [Option<Traces>],
        bounds: [f64; 2],
    ) -> impl Fn(u64) -> Change<'a> + use<'a> {
        self.by_step(self.fixed, traces, bounds)
    }

    #[inline(always)]
    fn by_step<'a>(
        &self,
        [a, b, c, d]: [f64; 4],
        traces: &'a [Option<Traces>],
        bounds: [f64; 2],
    ) -> impl Fn(u64) -> Change<'a> + use<'a> {
        let trace = self.trace.and_then(|trace| traces[trace].as_ref());
        let traces = trace.map_or(&[][..], |trace| &trace.stored[..]);
        move |step| {
            let factor = trace.map_or(0.0, |trace| trace.factor(step));
            Change { factors: [a * factor, b * factor, c, d], traces, bounds }
        }
    }
}

impl Change<'_> {
    /// Changes the `synapses`, each a position and its other side. `slots` lead from positions to a matrix's weights.
    #[inline(always)]
    pub fn apply<T: Real>(
        &self,
        weights: &mut [T],
        slots: Option<&[u32]>,
        synapses: impl Iterator<Item = (usize, usize)>,
    ) {
        for (at, other) in synapses {
            self.apply_to(&mut weights[slots.map_or(at, |slots| slots[at] as usize)], other);
        }
    }

    /// Changes a synapse for each neuron of the other side. Unlike [`apply`](Self::apply), this loop takes vectors.
    #[inline(always)]
    pub fn apply_to_all<T: Real>(&self, weights: &mut [T]) {
        let count = self.traces.len().min(weights.len());
        let (traced, others) = weights.split_at_mut(count);
        traced.iter_mut().zip(self.traces).for_each(|(weight, &trace)| self.apply_with(weight, trace));
        others.iter_mut().for_each(|weight| self.apply_with(weight, 0.0));
    }

    /// Changes one synapse, whose other side is neuron `other`.
    #[inline(always)]
    pub fn apply_to<T: Real>(&self, weight: &mut T, other: usize) {
        self.apply_with(weight, self.traces.get(other).copied().unwrap_or(0.0));
    }

    #[inline(always)]
    fn apply_with<T: Real>(&self, weight: &mut T, trace: f64) {
        let old = weight.widen();
        *weight = T::of(clip(moved!(old, trace, self.factors), self.bounds));
    }

    /// Changes the synapses of an axon, as vectors. The old weights, times a gain, are added to any `receptors`.
    #[inline(always)]
    pub fn apply_to_row<T: Real, S: Simd>(
        &self,
        simd: S,
        csr: &Csr,
        axon: u32,
        weights: &mut [T],
        mut receptors: Option<(&mut [f64], f64)>,
    ) {
        let Self { factors, bounds: [low, high], traces } = *self;
        csr.change_row(
            simd,
            axon,
            weights,
            None,
            #[inline(always)]
            move |old, targets, own| {
                if let Some((receptors, gain)) = &mut receptors {
                    let sent = own.select(old * *gain, f64::splat(simd, 0.0)).to_array();
                    unrolled!(lane < 8 => receptors[usize::from(targets[lane])] += sent[lane]);
                }
                let traces = f64x8::from_fn(
                    simd,
                    #[inline(always)]
                    |lane| traces[usize::from(targets[lane])],
                );
                math::clip(moved!(old, traces, factors), f64::splat(simd, low), f64::splat(simd, high))
            },
        );
    }
}
