//! The changes of a block of steps that have not reached a tile's weights yet.

use bytemuck::Zeroable;

use crate::cpu::overlaps::BLOCK;
use crate::simd::*;

/// `w += decay * w + Σ sizes[k] * v[k]`
#[derive(Clone, Copy)]
pub struct Terms<T: Real> {
    pub sizes: [Vector<T>; BLOCK],
    pub decay: Vector<T>,
    /// Bounds on each row's weights, with these changes.
    pub extremes: [Vector<T>; 2],
}

impl<T: Real> Terms<T> {
    pub fn new() -> Self {
        let zeros = Zeroable::zeroed();
        Self { sizes: [zeros; BLOCK], decay: zeros, extremes: [zeros; 2] }
    }

    pub fn clear(&mut self) {
        *self = Self { extremes: self.extremes, ..Self::new() };
    }

    pub fn decays(&self) -> bool {
        any::<T>(std::slice::from_ref(&self.decay))
    }

    pub fn is_empty(&self) -> bool {
        !any::<T>(&self.sizes) && !self.decays()
    }

    /// Whether the extremes of the first `rows` touch no bound.
    pub fn is_inside(&self, rows: usize, [low, high]: [f64; 2]) -> bool {
        let (lowest, highest) = T::flat(&self.extremes).split_at(T::LANES);
        lowest.iter().zip(highest).take(rows).all(|(from, to)| from.widen() > low && to.widen() < high)
    }

    /// Moves the extremes by a change `a w + u v`, for any `v` from `least` to `most`.
    /// Gives the number of first rows that are still within the bounds.
    #[inline(always)]
    pub fn widen<S: Simd>(
        &mut self,
        [a, u]: [Loaded<T, S>; 2],
        [least, most]: [T; 2],
        [low, high]: [f64; 2],
    ) -> usize {
        let (simd, [lowest, highest]) = (u.token(), &mut self.extremes);
        let (from, to) = (T::load(simd, lowest), T::load(simd, highest));
        let (from, to) = (a.mul_add(from, from), a.mul_add(to, to));
        let (from, to) = (from.min(to) + (u * least).min(u * most), from.max(to) + (u * least).max(u * most));
        // Room for the rounding of the sums.
        let slack = (from.abs() + to.abs()) * T::of(2f64.powi(5 - T::MANTISSA as i32));
        T::store(from - slack, lowest);
        T::store(to + slack, highest);
        let is_inside =
            (from - slack).simd_ge(T::splat(simd, low)) & (to + slack).simd_le(T::splat(simd, high));
        is_inside.to_bitmask().trailing_ones() as usize
    }

    /// Takes in the change `a w + u v` of the step at `place` in the block. `a` is 0 unless it `is_scaled`.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, [a, u]: [Loaded<T, S>; 2], place: usize, is_scaled: bool) {
        if is_scaled {
            let decay = T::load(u.token(), &self.decay);
            T::store(decay + a.mul_add(decay, a), &mut self.decay);
            for vector in &mut self.sizes[..place] {
                let size = T::load(u.token(), vector);
                T::store(a.mul_add(size, size), vector);
            }
        }
        T::store(u, &mut self.sizes[place]);
    }

    /// The product of the changed weights with an `x`, from that of the `unchanged` and each `v · x`.
    #[inline(always)]
    pub fn correct<S: Simd>(&self, unchanged: Loaded<T, S>, overlaps: &[T]) -> Loaded<T, S> {
        let simd = unchanged.token();
        let mut change = T::load(simd, &self.decay) * unchanged;
        for (size, &overlap) in self.sizes.iter().zip(overlaps) {
            change = T::load(simd, size).mul_add(Loaded::<T, S>::splat(simd, overlap), change);
        }
        unchanged + change
    }
}

fn any<T: Real>(vectors: &[Vector<T>]) -> bool {
    T::flat(vectors).iter().any(|value| value.widen() != 0.0)
}
