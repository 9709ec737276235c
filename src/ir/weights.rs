//! A projection's weights as results hold them, and their figures.

use serde::{Deserialize, Serialize};

/// The figures of a projection's living synapses at one time. All are 0 where it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeightStats {
    pub count: u64,
    pub pruned: u64,
    pub mean: f64,
    pub std: f64,
    pub min: f64,
    pub max: f64,
    pub norm: f64,
    pub saturated_fraction: f64,
    pub selectivity: f64,
}

impl WeightStats {
    pub fn is_finite(&self) -> bool {
        [self.mean, self.std, self.min, self.max, self.norm, self.selectivity].iter().all(|it| it.is_finite())
    }
}

/// All weights of a projection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Weights {
    /// For `Connect::All`: `[post][pre]` row by row. An absent synapse reads 0.
    Matrix { pre: usize, post: usize, values: Vec<f64> },
    /// The living synapses, sorted by source and then target. Those of source `j` are `starts[j]..starts[j + 1]`.
    Rows { starts: Vec<usize>, targets: Vec<u32>, values: Vec<f64> },
}

impl Weights {
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Matrix { values, .. } | Self::Rows { values, .. } => values,
        }
    }

    /// `(pre, post, weight)` of each entry, in the order of [`values`](Self::values).
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        let mut source = 0;
        self.values().iter().enumerate().map(move |(k, &weight)| match self {
            Self::Matrix { pre, .. } => (k % pre, k / pre, weight),
            Self::Rows { starts, targets, .. } => {
                while starts[source + 1] <= k {
                    source += 1;
                }
                (source, targets[k] as usize, weight)
            }
        })
    }
}
