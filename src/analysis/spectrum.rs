//! The extreme eigenvalues of a symmetric map, at a cost that grows with its size alone.

use faer::{Mat, Side};

use super::vector::{add_scaled, dot, norm, unit};

/// How many directions are searched at the least. A map of up to this size is solved exactly.
pub const DIRECTIONS: usize = 32;
/// A part of a vector that is this small a share of it may be rounding error alone.
pub const ROUNDING: f64 = 1e-10;

/// Eigenvalues in falling order, of which those at both ends are the most exact.
pub struct Spectrum {
    pub values: Vec<f64>,
    basis: Vec<Vec<f64>>,
    /// The eigenvectors within the basis, as columns in rising order.
    mixtures: Mat<f64>,
}

impl Spectrum {
    /// By Lanczos's method, with room for the `wanted` leading pairs. Nothing where the map overflows.
    pub fn of(size: usize, wanted: usize, mut map: impl FnMut(&[f64]) -> Vec<f64>) -> Option<Self> {
        let count = size.min(DIRECTIONS + 3 * wanted.saturating_sub(1));
        let (mut basis, mut images): (Vec<Vec<f64>>, Vec<Vec<f64>>) = (Vec::new(), Vec::new());
        while basis.len() < count {
            // Once the images add nothing new, a fresh start finds the eigenvalues that repeat.
            let next = images.last().and_then(|image| new_direction(image.clone(), &basis, ROUNDING));
            let next = next.or_else(|| new_direction(scattered(size, basis.len()), &basis, ROUNDING))?;
            images.push(map(&next));
            basis.push(next);
        }
        let within = Mat::from_fn(count, count, |row, column| dot(&basis[row], &images[column]));
        let eigen = within.is_all_finite().then(|| within.self_adjoint_eigen(Side::Lower))?.ok()?;
        let values = (0..count).rev().map(|k| eigen.S()[k]).collect();
        Some(Self { values, basis, mixtures: eigen.U().to_owned() })
    }

    /// The eigenvector of `values[rank]`, at length 1.
    pub fn vector(&self, rank: usize) -> Vec<f64> {
        let mut vector = vec![0.0; self.basis[0].len()];
        for (k, direction) in self.basis.iter().enumerate() {
            add_scaled(&mut vector, self.mixtures[(k, self.values.len() - 1 - rank)], direction);
        }
        vector
    }

    /// Whether `values[rank]` stands clear of the next, so that the vectors up to it span a definite space.
    pub fn has_gap_after(&self, rank: usize) -> bool {
        self.values.get(rank + 1).is_none_or(|next| self.values[rank] - next > 1e-6 * self.values[0].abs())
    }
}

/// The part of `vector` outside the span of `basis`, at length 1, unless it is under `least` of the whole.
pub fn new_direction(mut vector: Vec<f64>, basis: &[Vec<f64>], least: f64) -> Option<Vec<f64>> {
    let length = norm(&vector);
    // The second pass removes what rounding left of the first.
    for direction in basis.iter().chain(basis) {
        let overlap = dot(&vector, direction);
        add_scaled(&mut vector, -overlap, direction);
    }
    unit(&vector).filter(|_| norm(&vector) > least * length)
}

/// A vector that lines up with no structure that an input is likely to have.
pub fn scattered(size: usize, key: usize) -> Vec<f64> {
    let draw = |k: usize| xxhash_rust::xxh3::xxh3_64_with_seed(&(k as u64).to_le_bytes(), key as u64);
    (0..size).map(|k| draw(k) as f64 / u64::MAX as f64 - 0.5).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_correlations_have_one_large_eigenvalue() {
        for size in [2, 5, 1000] {
            let map = |v: &[f64]| v.iter().map(|own| 0.7 * own + 0.3 * v.iter().sum::<f64>()).collect();
            let spectrum = Spectrum::of(size, 1, map).unwrap();
            assert!((spectrum.values[0] - (0.7 + 0.3 * size as f64)).abs() < 1e-9);
            assert!((spectrum.values[1] - 0.7).abs() < 1e-9);
            assert!((spectrum.vector(0)[0].abs() - (size as f64).powf(-0.5)).abs() < 1e-9);
            assert!(spectrum.has_gap_after(0) && spectrum.has_gap_after(1) == (size == 2));
        }
    }
}
