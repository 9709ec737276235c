//! How a layer is stored and cut into partitions.

use crate::cpu::matrix::Lanes;
use crate::cpu::{FastPath, FastPaths};
use crate::equation::Node;
use crate::ir::{Kind, Requirements, Structure};
use crate::model::{Connect, Delay, Model, Norm, Normalize, Population, Precision, Projection, Var};

/// The most rows that a CSR table can have. Narrow indices halve the memory that a spike reads.
pub const MOST_TARGETS: usize = 1 << 16;

/// Whether the points of a sweep may share this projection's loop. Larger ones fill the vectors on their own, and
/// outweigh their inputs. As a point must give the same bits alone, such a projection takes no path that spares work.
pub fn fits_side_by_side(projection: &Projection, needs: &Requirements) -> bool {
    let is_narrow = needs.product && projection.connect == Connect::All && projection.to.size() < 4;
    projection.synapse_count() <= if is_narrow { 16_384.0 } else { 1024.0 }
}

/// How one projection's matrix is laid out.
#[derive(Clone, Copy)]
pub struct Storage {
    /// Without one, the weights lie in the table in which spikes find them.
    pub has_matrix: bool,
    pub lanes: Lanes,
    /// Whether absent synapses are left out, at the price of an index for each present one.
    pub sparse: bool,
    /// Whether the products of a block of steps can share a pass.
    pub takes_blocks: bool,
    /// Whether changes wait for the end of a block of steps, in the phases whose rule allows it.
    pub defers: bool,
    /// Whether an eligibility reaches the weights only now and then.
    pub is_lazy: bool,
}

/// How a layer is stored and cut into partitions.
pub struct Layout {
    pub precision: Precision,
    /// Of each link.
    pub storage: Vec<Storage>,
    pub partition_rows: usize,
    /// About the time of a step, counted in synapses of the fused kernel.
    pub work: f64,
    /// What it costs to bring a step's sources to another core, counted alike.
    pub traffic: f64,
}

impl Layout {
    /// Below this share of all pairs, gathering beats multiplying zeros.
    const SPARSE_DENSITY: f64 = 0.3;

    /// What a neuron's step, a synapse that spikes can reach, and a source that another core must fetch cost, counted like `work`.
    const NEURON_WORK: f64 = 5.0;
    const EVENT_WORK: f64 = 0.02;
    const SOURCE_TRAFFIC: f64 = 40.0;
    /// Likewise, a function such as `exp` in a neuron's equations, with the arithmetic that usually goes with it.
    const FUNCTION_WORK: f64 = 20.0;

    /// Of each population.
    pub fn all(structure: &Structure, allowed: FastPaths) -> Vec<Self> {
        (0..structure.incoming.len()).map(|population| Self::new(structure, population, allowed)).collect()
    }

    fn new(structure: &Structure, population: usize, allowed: FastPaths) -> Self {
        let target = &structure.circuit.populations[population];
        let links = structure.incoming[population].iter();
        let links: Vec<_> =
            links.map(|&k| (&structure.circuit.projections[k], &structure.requirements[k])).collect();
        // A synapse's own states, such as means, are 64-bit, and share their lanes with its weight.
        let precision = if links.iter().any(|(_, needs)| needs.own_states > 0) {
            Precision::F64
        } else {
            structure.precision
        };
        let (bytes, size) = (precision_bytes(precision), target.size as f64);
        let mut storage: Vec<Storage> =
            links.iter().map(|(projection, needs)| Storage::new(projection, needs, size, bytes)).collect();
        let (lanes, is_sparse) = ((64.0 / bytes) as usize, storage.iter().any(|storage| storage.sparse));
        let has_winners = matches!(&target.model, Model::Rate(rate) if rate.winners.is_some());
        let takes_blocks =
            allowed.has(FastPath::BlockedUpdate) && !is_sparse && takes_blocks(structure, population, lanes);
        for ((projection, needs), storage) in links.iter().zip(&mut storage) {
            storage.is_lazy = allowed.has(FastPath::LazyEligibility) && needs.eligibility.is_some();
            storage.has_matrix &=
                !allowed.has(FastPath::WeightsByAxon) || needs_matrix(projection, needs, structure.dt);
            let length = projection.from.size();
            storage.takes_blocks = takes_blocks
                && needs.product
                && has_full_rows(projection, needs)
                && length >= if has_winners { SHORTEST_STILL_ROW } else { SHORTEST_BLOCKED_ROW };
            storage.defers =
                storage.takes_blocks && length >= SHORTEST_BLOCKED_ROW && !projection.has_upkeep();
        }
        let swept: f64 = links
            .iter()
            .zip(&storage)
            .map(|((projection, needs), storage)| storage.swept(projection, needs))
            .sum();
        let by_event: Vec<_> = links.iter().filter(|(_, needs)| needs.events).collect();
        let events: f64 = by_event.iter().map(|(projection, _)| projection.synapse_count()).sum();
        let functions = Self::FUNCTION_WORK * size * functions_in_a_step(target);
        let load = Load { size, bytes, swept, events, functions };
        let rows = if has_winners || links.iter().any(|(_, needs)| needs.couples_rows) {
            size
        } else if Kind::of(target) == Kind::Spiking || !by_event.is_empty() {
            load.rows_for_spikes(&by_event)
        } else {
            let has_upkeep = links.iter().any(|(projection, _)| projection.has_upkeep());
            load.rows_for_rates(&storage, structure.is_in_loop[population], has_upkeep)
        };
        let partition_rows = match Kind::of(target) {
            Kind::Spiking => (rows.ceil() as usize).next_multiple_of(16),
            _ if rows >= size => target.size.next_multiple_of(lanes),
            _ => (rows as usize / lanes).max(1) * lanes,
        };
        let neurons = if Kind::of(target) == Kind::Imposed { 0.0 } else { Self::NEURON_WORK * size };
        let sources =
            links.iter().filter(|(_, needs)| needs.product).map(|(projection, _)| projection.axon_count());
        let swept = if storage.iter().any(|storage| storage.defers) { swept / 2.0 } else { swept };
        let (work, traffic) = (
            swept + neurons + functions + Self::EVENT_WORK * events,
            Self::SOURCE_TRAFFIC * sources.sum::<f64>(),
        );
        Self { precision, storage, partition_rows, work, traffic }
    }

    pub fn takes_blocks(&self) -> bool {
        self.storage.iter().any(|storage| storage.takes_blocks)
    }
}

/// What decides the size of a layer's partitions.
struct Load {
    size: f64,
    /// Of a weight.
    bytes: f64,
    /// The synapses that a step sweeps, and those that spikes can reach.
    swept: f64,
    events: f64,
    /// The work of the neurons' functions.
    functions: f64,
}

impl Load {
    /// Weights that stay in the first cache beside their inputs.
    const PARTITION_BYTES: f64 = 24_000.0;
    /// Weights that stay in the second cache, for passes that each serve a block of steps.
    const BLOCKED_PARTITION_BYTES: f64 = 520_000.0;
    /// A spike that reaches fewer synapses in a partition spends more on finding them than on them.
    const SHORTEST_FANOUT: f64 = 40.0;

    fn rows_for_spikes(&self, links: &[&(&Projection, &Requirements)]) -> f64 {
        let fanout =
            self.events / links.iter().map(|(projection, _)| projection.axon_count()).sum::<f64>().max(1.0);
        // Each of a synapse's variables lies in an array of its own, which has to be found as well.
        let arrays = 1 + links.iter().map(|(_, needs)| needs.own_states).max().unwrap_or(0);
        let shortest = Self::SHORTEST_FANOUT * arrays as f64;
        let partitions = (self.size / 1000.0)
            .min(if self.events > 0.0 { fanout / shortest } else { self.size })
            .max(((self.swept + self.functions) / 1e5).min(16.0));
        (self.size / (2.0 * (partitions / 2.0).floor()).max(1.0)).min(MOST_TARGETS as f64)
    }

    fn rows_for_rates(&self, storage: &[Storage], is_in_loop: bool, has_upkeep: bool) -> f64 {
        let Self { size, bytes, swept, .. } = *self;
        let fitting = |room: f64| room / (swept.max(1.0) / size);
        // What a sparse matrix gathers lies in the second cache in any case, and is as large at either precision.
        let is_sparse = storage.iter().any(|storage| storage.sparse);
        let cached = fitting(if is_sparse {
            9.0 * Self::PARTITION_BYTES / 8.0
        } else {
            Self::PARTITION_BYTES / bytes
        });
        let least = if is_in_loop {
            // A partition is not in the cache when its turn comes again, so it may as well be large.
            size / (swept / 4e4).clamp(1.0, 16.0)
        } else if storage.iter().any(|storage| storage.defers) {
            fitting(Self::BLOCKED_PARTITION_BYTES / bytes).min(size / 8.0)
        } else {
            0.0
        };
        // Tiles are swept in pairs. The several passes of upkeep gain more from the first cache.
        let (rows, pair) = (cached.max(least).min(256.0), 2.0 * 64.0 / bytes);
        if is_sparse || has_upkeep || size < 2.0 * pair || rows >= size {
            rows
        } else {
            (rows / pair).round().max(1.0) * pair
        }
    }
}

impl Storage {
    /// The share of steps in which a lazy eligibility visits its synapses.
    const ELIGIBILITY_SHARE: f64 = 0.002;

    /// About the time of a step's pass, counted in synapses of the fused kernel.
    fn swept(&self, projection: &Projection, needs: &Requirements) -> f64 {
        let share = match (self.has_matrix, self.is_lazy) {
            (false, _) => 0.0,
            (true, true) => Self::ELIGIBILITY_SHARE,
            (true, false) => needs.share_swept,
        };
        share
            * if self.sparse {
                4.0 * projection.synapse_count()
            } else {
                projection.axon_count() * projection.to.size() as f64
            }
    }

    fn new(projection: &Projection, needs: &Requirements, rows: f64, bytes: f64) -> Self {
        let per_row = projection.synapse_count() / projection.to.size() as f64;
        let has_cumsum = needs.reads.iter().any(|var| matches!(var, Var::Cumsum(_)));
        let sparse = !has_cumsum && per_row < Layout::SPARSE_DENSITY * projection.axon_count();
        let length = if sparse { per_row } else { projection.axon_count() };
        let fills_lanes = 2.0 * rows * bytes >= 64.0 || length <= 32.0;
        // Side by side, sparse rows would share no sources, and one that changes would take seven others with it.
        let is_row_by_row = sparse
            && needs.sweeps
            && !(needs.product || needs.sums)
            && needs.own_states == 0
            && length >= 64.0;
        Self {
            has_matrix: needs.clocked,
            lanes: if fills_lanes && !has_cumsum && !is_row_by_row { Lanes::Rows } else { Lanes::Synapses },
            sparse,
            takes_blocks: false,
            defers: false,
            is_lazy: false,
        }
    }
}

/// Of one neuron.
fn functions_in_a_step(population: &Population) -> f64 {
    let (mut count, mut seen) = (0.0, Default::default());
    for variable in population.equations().iter().flat_map(|equations| &equations.variables) {
        variable.derivative.fold_with(&mut seen, &mut |part, _: &[()]| {
            count += f64::from(
                matches!(part.node(), Node::Apply(op, _) if op.is_function() && !part.is_constant()),
            );
        });
    }
    count
}

/// Whether a layer gets whole blocks of steps at a time, and has enough rows to share the work on their inputs.
fn takes_blocks(structure: &Structure, population: usize, lanes: usize) -> bool {
    let target = &structure.circuit.populations[population];
    Kind::of(target) == Kind::Rate
        && target.size >= 4 * lanes
        && !structure.is_in_loop[population]
        && structure.shortest_trial >= 16
}

/// In a shorter row, a block's bookkeeping would be the larger part of the work.
const SHORTEST_BLOCKED_ROW: usize = 100;
/// Rows that stand still, as losers do, have less of it.
const SHORTEST_STILL_ROW: usize = 16;

/// Whether a link is a full matrix, which nothing changes but the clock, row by row.
fn has_full_rows(projection: &Projection, needs: &Requirements) -> bool {
    projection.connect == Connect::All
        && matches!(projection.delay, Delay::Steps(_))
        && !(needs.events || needs.sums || needs.couples_rows || needs.own_states > 0)
        && projection.prune.is_none()
}

/// In seconds. Normalising more often takes longer in a table than arrivals do in a matrix.
const SHORTEST_SCALING_BY_AXON: f64 = 0.02;

/// Whether a link that has work with the clock would be slow without a matrix, or could not do it.
fn needs_matrix(projection: &Projection, needs: &Requirements, dt: f64) -> bool {
    let is_rare_scaling = |Normalize { norm, every, outgoing, total }| {
        norm != Norm::SumBySubtraction
            && !outgoing
            && total.is_some()
            && every as f64 * dt >= SHORTEST_SCALING_BY_AXON
    };
    needs.sweeps
        || !needs.events
        || projection.prune.is_some()
        || !projection.normalize.is_none_or(is_rare_scaling)
}

pub fn precision_bytes(precision: Precision) -> f64 {
    if precision == Precision::F32 { 4.0 } else { 8.0 }
}
