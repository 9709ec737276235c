//! Exponential decay with no work in each step.
//!
//! Within a period the stored values stand still. A read multiplies by a factor that falls with the steps, and
//! what is added is divided by it. Periods end with multiples of their length, where stored and true values agree.

#[derive(Clone)]
pub struct LazyDecay {
    /// The exponent of one step's decay.
    pub rate: f64,
    /// A power of two, up to 4096.
    pub period: u64,
    /// What is left after some steps, and its inverse: a factor for the steps below 64, and one for the sixty-fours.
    factors: Box<[[[f64; 2]; 128]; 2]>,
}

impl LazyDecay {
    /// Its period is at most the `longest`, and decays by at most the exponent `span`.
    pub fn new(rate: f64, span: f64, longest: u64) -> Self {
        let rate = rate.min(1e3);
        // The second factor makes good the rounding of the exponent.
        let left = |steps: f64| (-steps * rate).exp() * (1.0 - steps.mul_add(rate, -steps * rate));
        let factors =
            [1.0, 64.0].map(|unit| std::array::from_fn(|k| [left(unit * k as f64), left(-unit * k as f64)]));
        let period = 1 << ((span / rate).abs().clamp(1.0, longest as f64) as u64).ilog2();
        Self { rate, period, factors: Box::new(factors) }
    }

    /// The share that is left after up to a period of `steps`.
    #[inline(always)]
    pub fn left(&self, steps: u64) -> f64 {
        self.factor(steps, 0)
    }

    #[inline(always)]
    pub fn inverse(&self, steps: u64) -> f64 {
        self.factor(steps, 1)
    }

    #[inline(always)]
    fn factor(&self, steps: u64, which: usize) -> f64 {
        self.factors[0][steps as usize % 64][which] * self.factors[1][steps as usize / 64 % 128][which]
    }
}
