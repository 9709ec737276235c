//! Which synapses a projection has, target by target, with their weights and delays.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::{Delay, Norm, Projection, Values};

/// The synapses onto some rows of a layer. A column is a source, or one of its [`Axons`].
#[derive(Default)]
pub struct Wiring {
    /// Row `r` has the synapses `starts[r]..starts[r + 1]`, with rising columns.
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub weights: Vec<f64>,
}

impl Wiring {
    pub fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn row(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    /// Clips the weights from the `first` on to the bounds, and marks those that stand for a pruned synapse as NaN.
    pub fn bound(&mut self, first: usize, projection: &Projection) {
        let [low, high] = projection.bounds;
        let zero_is_absent = projection.prune.is_some()
            && match projection.weights {
                Values::List(_) => true,
                _ => !projection.weights.is_drawn() && (low > 0.0 || high < 0.0),
            };
        for weight in &mut self.weights[first..] {
            *weight = if zero_is_absent && *weight == 0.0 { f64::NAN } else { weight.clamp(low, high) };
        }
    }

    /// The sum or the norm of the weights of each row, or of each source, where normalisation is to keep that. A NaN is no synapse.
    pub fn kept_totals(&self, projection: &Projection, axons: Option<&Axons>) -> Vec<f64> {
        let Some(normalize) = projection.normalize.filter(|it| it.total.is_none()) else { return Vec::new() };
        let mut totals = vec![0.0; if normalize.outgoing { projection.from.size() } else { self.rows() }];
        for row in 0..self.rows() {
            for synapse in self.row(row).filter(|&synapse| !self.weights[synapse].is_nan()) {
                let (column, weight) = (self.columns[synapse], self.weights[synapse]);
                let source = axons.map_or(column, |axons| axons.sources[column as usize]);
                let total = &mut totals[if normalize.outgoing { source as usize } else { row }];
                *total = if normalize.norm == Norm::L2 { weight.hypot(*total) } else { *total + weight };
            }
        }
        totals
    }
}

/// An arbitrary odd factor, which takes further synapses of a pair far from all other keys.
pub const RANK_FACTOR: u64 = 0xd1b5_4a32_d192_ed03;

/// What the random draws of a synapse are addressed by.
#[inline(always)]
pub fn synapse_key(axons: Option<&Axons>, column: usize, post: usize) -> u64 {
    let (pre, rank) = axons.map_or((column as u32, 0), |axons| (axons.sources[column], axons.ranks[column]));
    ((post as u64) << 32 | u64::from(pre)) ^ u64::from(rank).wrapping_mul(RANK_FACTOR)
}

/// How many synapses a projection has, pruned ones included, and a checksum of which they are.
#[derive(Clone, Default)]
pub struct Census {
    /// For each neuron of the target's population.
    pub indegrees: Vec<u32>,
    pub synapses: u64,
    pub fingerprint: u64,
}

impl Census {
    /// Of some `neurons`, which are the first rows of `wiring`.
    pub fn new(neurons: std::ops::Range<usize>, wiring: &Wiring) -> Self {
        let mut census = Self::default();
        for (row, neuron) in neurons.enumerate() {
            let columns = &wiring.columns[wiring.row(row)];
            census.indegrees.push(columns.len() as u32);
            census.synapses += columns.len() as u64;
            census.fingerprint ^= xxh3_64_with_seed(bytemuck::cast_slice(columns), neuron as u64);
        }
        census
    }

    pub fn join(mut self, later: &Self) -> Self {
        self.indegrees.extend(&later.indegrees);
        Self {
            synapses: self.synapses + later.synapses,
            fingerprint: self.fingerprint ^ later.fingerprint,
            ..self
        }
    }
}

/// The distinct triples of source, rank and delay, sorted, where [a source has several](Projection::has_axons).
/// A synapse's rank counts those before it between the same two neurons, so an axon reaches no target twice.
pub struct Axons {
    /// Source `j` has the axons `starts[j]..starts[j + 1]`.
    pub starts: Vec<usize>,
    pub sources: Vec<u32>,
    pub ranks: Vec<u32>,
    pub delays: Vec<u32>,
}

impl Axons {
    /// The shortest and the longest delay of a projection.
    pub fn delays(axons: Option<&Self>, projection: &Projection) -> [u64; 2] {
        let delays = || axons.iter().flat_map(|axons| &axons.delays).map(|&delay| u64::from(delay));
        match projection.delay {
            Delay::Steps(delay) => [delay; 2],
            Delay::PerSynapse(_) => [delays().min().unwrap_or(0), delays().max().unwrap_or(0)],
        }
    }
}
