//! The matrix `W`, whole or as two thin factors, and the drives that it gives.

use faer::MatRef;

use super::algebra::{self, Rows, by_blocks, copied, finite, multiply, view, view_mut, zeros};
use super::{Pairs, Progress, Stopped};
use crate::model::{Learning, Memory};
use crate::simulation::Series;

/// `W` as a sum of outer products: each row of `values` with that row of `keys`.
pub struct Factors {
    pub keys: Series,
    pub values: Series,
}

impl Factors {
    pub fn hebb(pairs: &Pairs, progress: Progress) -> Result<Self, Stopped> {
        progress.did(1, 1)?;
        Ok(Self { keys: copied(pairs.inputs.view()), values: copied(pairs.targets.view()) })
    }

    /// The drives that the terms from `first` on give each row of `cues`.
    pub fn drive(&self, first: usize, cues: MatRef<f64>, out: &mut [f64]) {
        let (keys, values) = (self.keys.view().get(first.., ..), self.values.view().get(first.., ..));
        let mut matches = zeros(cues.nrows(), keys.nrows());
        if matches.values.is_empty() {
            return out.fill(0.0);
        }
        multiply(view_mut(&mut matches.values, matches.width), cues, keys.transpose());
        multiply(view_mut(out, values.ncols()), matches.view(), values);
    }

    fn diagonal(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.keys.width];
        for term in 0..self.keys.rows() {
            let products = self.keys.row(term).iter().zip(self.values.row(term));
            sums.iter_mut().zip(products).for_each(|(sum, (key, value))| *sum += key * value);
        }
        sums
    }

    fn is_cheaper_than_matrix(&self) -> bool {
        self.keys.values.len() + self.values.values.len() < self.keys.width * self.values.width
    }

    fn multiplied(&self, symmetric: bool, progress: Progress) -> Result<Series, Stopped> {
        let product = if symmetric { algebra::symmetric_product } else { algebra::product };
        product(self.values.view().transpose(), self.keys.view(), progress)
    }
}

/// `W` as a rule gives it, before its diagonal is cleared.
pub enum Storage {
    Factors(Factors),
    Matrix(Series),
}

pub struct Weights {
    /// Where recall through them is cheaper, with the diagonal that has to be taken off again, if any.
    factors: Option<(Factors, Vec<f64>)>,
    /// Without rows where nothing reads it.
    matrix: Series,
    /// The columns of a matrix that is not symmetric, where a probe reads them one by one.
    transposed: Option<Series>,
    pub overflowed: bool,
}

impl Weights {
    /// `whole` asks for the matrix, even if recall does not need it.
    pub fn new(memory: &Memory, form: Storage, whole: bool, progress: Progress) -> Result<Self, Stopped> {
        let (symmetric, by_column) = (is_symmetric(memory), reads_columns(memory));
        let hollow = !memory.self_connections || memory.learning == Learning::Storkey;
        let (factors, mut matrix) = match form {
            Storage::Matrix(matrix) => (None, progress.did(1, 1).map(|()| matrix)?),
            Storage::Factors(factors) if factors.is_cheaper_than_matrix() && !whole && !by_column => {
                (Some(factors), progress.did(1, 1).map(|()| zeros(0, memory.inputs()))?)
            }
            Storage::Factors(factors) => {
                let matrix = factors.multiplied(symmetric, progress)?;
                (Some(factors).filter(Factors::is_cheaper_than_matrix), matrix)
            }
        };
        if hollow {
            matrix.values.iter_mut().step_by(matrix.width + 1).for_each(|weight| *weight = 0.0);
        }
        let overflowed = !matrix.values.iter().fold(true, |all, weight| all & weight.is_finite());
        if overflowed {
            matrix.values.iter_mut().for_each(|weight| *weight = finite(*weight));
        }
        let factors = factors.map(|factors| {
            let diagonal = if hollow { factors.diagonal() } else { Vec::new() };
            (factors, diagonal)
        });
        let transposed = (by_column && !symmetric).then(|| copied(matrix.view().transpose()));
        Ok(Self { factors, matrix, transposed, overflowed })
    }

    /// Writes `W x` for each row `x` of `cues`, on this thread.
    pub fn drive(&self, cues: &[f64], out: &mut [f64]) {
        let (width, rows) = (self.matrix.width, view(cues, self.matrix.width));
        let Some((factors, diagonal)) = &self.factors else {
            return multiply(view_mut(out, self.matrix.rows()), rows, self.matrix.view().transpose());
        };
        factors.drive(0, rows, out);
        for (drives, cue) in out.chunks_mut(width).zip(cues.chunks(width)) {
            drives.iter_mut().zip(diagonal.iter().zip(cue)).for_each(|(drive, (own, x))| *drive -= own * x);
        }
    }

    /// `W p` for each pattern.
    pub fn drive_all(&self, pairs: &Pairs, progress: Progress) -> Result<Series, Stopped> {
        let (inputs, outputs) = (pairs.inputs.columns, pairs.targets.columns);
        by_blocks([pairs.inputs.rows, outputs], progress, |first, out| {
            self.drive(&pairs.inputs.values[first * inputs..][..out.len() / outputs * inputs], out);
        })
    }

    /// The weights from one input. Only for a memory that [`reads_columns`].
    pub fn column(&self, input: usize) -> &[f64] {
        self.transposed.as_ref().unwrap_or(&self.matrix).row(input)
    }

    pub fn matrix(&self) -> &Series {
        &self.matrix
    }

    pub fn into_matrix(self) -> Series {
        self.matrix
    }
}

pub fn is_symmetric(memory: &Memory) -> bool {
    match memory.learning {
        Learning::Hebb => memory.targets.is_none(),
        Learning::Pseudoinverse => memory.targets.is_none() && !memory.normalize,
        Learning::Storkey => true,
        Learning::Stepwise(_) => false,
    }
}

pub fn reads_columns(memory: &Memory) -> bool {
    memory.probes.iter().any(|probe| probe.asynchronous)
}
