//! The two precisions, and cache lines of them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x2, f64x8};

use super::unrolled;

/// A cache line of numbers in registers.
pub type Vector<T, S> = <T as Real>::Vector<S>;
/// A cache line of numbers in memory.
pub type Line<T = f64> = <T as Real>::Line;

/// `f64` or `f32`.
pub trait Real: SimdFloatElement + Pod + Send + Sync {
    type Line: Pod + Send + Sync;
    /// A `u32` for each lane.
    type Indices: Pod;
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    const LANES: usize = 64 / size_of::<Self>();
    /// The stored bits of the significand.
    const MANTISSA: u32;
    /// The exponent of the largest power of two.
    const MAX_EXPONENT: i32;

    fn of(value: f64) -> Self;

    fn widen(self) -> f64;

    /// A full line of numbers, rounded to this precision.
    fn narrow<S: Simd>(simd: S, lines: &[Line<f64>]) -> Self::Vector<S>;

    /// The `pairs` at half as many `places` as there are lanes, side by side.
    fn gather_pairs<S: Simd>(simd: S, pairs: &[[Self; 2]], places: &[u32]) -> Self::Vector<S>;

    /// Writes a vector as one or two lines of `f64`.
    fn store_wide<S: Simd>(vector: Self::Vector<S>, lines: &mut [Line<f64>]);

    #[inline(always)]
    fn load<S: Simd>(simd: S, line: &Self::Line) -> Self::Vector<S> {
        Self::Vector::<S>::from_slice(simd, Self::flat(std::slice::from_ref(line)))
    }

    #[inline(always)]
    fn store<S: Simd>(vector: Self::Vector<S>, line: &mut Self::Line) {
        vector.store_slice(Self::flat_mut(std::slice::from_mut(line)));
    }

    #[inline(always)]
    fn splat<S: Simd>(simd: S, value: f64) -> Self::Vector<S> {
        Self::Vector::<S>::splat(simd, Self::of(value))
    }

    #[inline(always)]
    fn flat(lines: &[Self::Line]) -> &[Self] {
        bytemuck::cast_slice(lines)
    }

    #[inline(always)]
    fn flat_mut(lines: &mut [Self::Line]) -> &mut [Self] {
        bytemuck::cast_slice_mut(lines)
    }

    fn zeros(lines: usize) -> Vec<Self::Line> {
        bytemuck::zeroed_vec(lines)
    }
}

/// The lines that hold `count` numbers.
pub fn lines_for<T: Real>(count: usize) -> usize {
    count.div_ceil(T::LANES)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct DoubleLine([f64; 8]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct SingleLine([f32; 16]);

impl Real for f64 {
    type Line = DoubleLine;
    type Indices = [u32; 8];
    type Vector<S: Simd> = f64x8<S>;
    const MANTISSA: u32 = 52;
    const MAX_EXPONENT: i32 = 1023;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow<S: Simd>(simd: S, lines: &[DoubleLine]) -> f64x8<S> {
        Self::load(simd, &lines[0])
    }

    #[inline(always)]
    fn gather_pairs<S: Simd>(simd: S, pairs: &[[f64; 2]], places: &[u32]) -> f64x8<S> {
        let mut found = [f64x2::splat(simd, 0.0); 4];
        unrolled!(k < 4 => found[k] = f64x2::load_array_ref(simd, &pairs[places[k] as usize]));
        found[0].combine(found[1]).combine(found[2].combine(found[3]))
    }

    #[inline(always)]
    fn store_wide<S: Simd>(vector: f64x8<S>, lines: &mut [DoubleLine]) {
        Self::store(vector, &mut lines[0]);
    }
}

impl Real for f32 {
    type Line = SingleLine;
    type Indices = [u32; 16];
    type Vector<S: Simd> = f32x16<S>;
    const MANTISSA: u32 = 23;
    const MAX_EXPONENT: i32 = 127;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn narrow<S: Simd>(simd: S, lines: &[DoubleLine]) -> f32x16<S> {
        f64::load(simd, &lines[0]).narrow(f64::load(simd, &lines[1]))
    }

    #[inline(always)]
    fn gather_pairs<S: Simd>(simd: S, pairs: &[[f32; 2]], places: &[u32]) -> f32x16<S> {
        f64x8::from_fn(
            simd,
            #[inline(always)]
            |k| bytemuck::cast(pairs[places[k] as usize]),
        )
        .bitcast()
    }

    #[inline(always)]
    fn store_wide<S: Simd>(vector: f32x16<S>, lines: &mut [DoubleLine]) {
        let (low, high) = vector.widen();
        f64::store(low, &mut lines[0]);
        f64::store(high, &mut lines[1]);
    }
}

/// Turns a square of numbers over its diagonal. Only the first `T::LANES` vectors take part.
#[inline(always)]
pub fn transpose<T: Real, S: Simd>(square: &mut [Vector<T, S>; 16]) {
    // Spelled out, because the square stays in registers only if no loop is left.
    shuffle::<T, S>(square);
    shuffle::<T, S>(square);
    shuffle::<T, S>(square);
    if T::LANES == 16 {
        shuffle::<T, S>(square);
    }
}

#[inline(always)]
fn shuffle<T: Real, S: Simd>(square: &mut [Vector<T, S>; 16]) {
    let before = *square;
    for k in 0..T::LANES / 2 {
        (square[2 * k], square[2 * k + 1]) = before[k].interleave(before[k + T::LANES / 2]);
    }
}

/// Starts to load the line of `values[at]` into the cache, even beyond their end.
#[inline(always)]
pub fn prefetch_at<V>(values: *const V, at: usize) {
    // SAFETY: every x86-64 CPU has the instruction, which takes any address and changes nothing that a program can see.
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code, reason = "the standard library has no safe prefetch yet")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.wrapping_add(at).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (values, at);
}

/// Starts to load some of `values` into the cache.
#[inline(always)]
pub fn prefetch<V>(values: &[V], range: std::ops::Range<usize>) {
    let mut at = range.start;
    while at < range.end {
        prefetch_at(values.as_ptr(), at);
        at += 64 / size_of::<V>();
    }
}
