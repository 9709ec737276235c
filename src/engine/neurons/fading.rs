//! Lets the receptors of a fused membrane decay without being written in each step.
//!
//! A receptor is its stored value times a factor that falls through a short period of steps.
//! What arrives meanwhile counts for more, and the period's end multiplies the factor in.

use crate::engine::plan::{Membrane, Slot};
use crate::equation::{Frame, Place};
use crate::simd::*;

const PERIOD: usize = 64;
/// With a quicker decay, the factor would span too many orders of magnitude.
const LEAST_KEPT: f64 = 0.1;

#[derive(Default)]
pub struct Fading {
    /// Variable `k + 1`, with the factor and its inverse after each number of steps.
    receptors: Vec<(Place, [[f64; 2]; PERIOD + 1])>,
    /// `PERIOD`, or 1 where the stored values have to be the true ones.
    period: usize,
    /// The steps of the period that are over.
    elapsed: usize,
}

impl Fading {
    /// Takes over from `before` at step `now`.
    pub fn new(
        membrane: Option<&Membrane>,
        is_allowed: bool,
        before: &Self,
        frame: &mut Frame<Slot>,
        now: u64,
    ) -> Self {
        let kept = || membrane.iter().flat_map(|membrane| &membrane.receptors).map(|[.., kept]| *kept);
        let period =
            if is_allowed && kept().all(|kept| (LEAST_KEPT..=1.0).contains(&kept)) { PERIOD } else { 1 };
        let factors =
            |kept: f64| std::array::from_fn(|steps| [kept.powf(steps as f64), kept.powf(-(steps as f64))]);
        let receptors =
            kept().zip(1..).map(|(kept, variable)| (frame.place(Slot::Variable(variable)), factors(kept)));
        let mut fading = Self { receptors: receptors.collect(), period, elapsed: 0 };
        fading.go_to(now);
        for variable in 1..=before.receptors.len().max(fading.receptors.len()) {
            let ratio = before.factor(variable) / fading.factor(variable);
            frame.register(Slot::Variable(variable)).iter_mut().for_each(|stored| *stored *= ratio);
        }
        fading
    }

    /// For stored values that are those of step `now`.
    pub fn go_to(&mut self, now: u64) {
        self.elapsed = now as usize % self.period.max(1);
    }

    #[inline(always)]
    fn factors(&self, variable: usize) -> [f64; 2] {
        self.receptors.get(variable.wrapping_sub(1)).map_or([1.0; 2], |(_, factors)| factors[self.elapsed])
    }

    /// What any variable's stored value must be multiplied by.
    #[inline(always)]
    pub fn factor(&self, variable: usize) -> f64 {
        self.factors(variable)[0]
    }

    /// What must multiply all that is added to it.
    #[inline(always)]
    pub fn boost(&self, variable: usize) -> f64 {
        self.factors(variable)[1]
    }

    /// One step's decay.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, frame: &mut Frame<Slot>) {
        self.elapsed += 1;
        if self.elapsed < self.period {
            return;
        }
        for (place, factors) in &self.receptors {
            let factor = factors[self.period][0];
            for line in &mut frame.memory()[place.range()] {
                f64::store(f64::load(simd, line) * factor, line);
            }
        }
        self.elapsed = 0;
    }
}
