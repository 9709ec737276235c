//! How a layer is stored, cut into parts, and taken through blocks of steps.

use super::{axon_count, synapse_count};
use crate::engine::edition::Edition;
use crate::engine::events::MOST_TARGETS;
use crate::engine::matrix::Lanes;
use crate::engine::plan::{Kind, Traits, incoming};
use crate::model::{Circuit, Connect, Delay, Expr, Model, Network, Precision, Projection, Rule, Values, Var};

/// How one projection's matrix is laid out.
#[derive(Clone, Copy)]
pub struct Storage {
    pub lanes: Lanes,
    /// Whether absent synapses are left out, at the price of an index for each present one.
    pub packed: bool,
    /// Whether changes wait for the end of a block of steps, in the phases whose rule allows it.
    pub defers: bool,
    /// Whether an eligibility reaches the weights only now and then.
    pub owes: bool,
}

/// How a layer is stored and cut into parts.
pub struct Layout {
    pub precision: Precision,
    /// Of each link.
    pub storage: Vec<Storage>,
    /// Each link's projection.
    links: Vec<usize>,
    pub part_rows: usize,
    /// Whether receptors may be stored without their latest decay.
    pub fades: bool,
    /// About the time of a step, counted in synapses of the fused kernel.
    pub work: f64,
    /// What it costs to bring a step's sources to another core, counted alike.
    pub traffic: f64,
}

impl Layout {
    /// Below this share of all pairs, gathering beats multiplying zeros.
    const PACKED_DENSITY: f64 = 0.3;

    pub fn new(network: &Network, population: usize) -> Self {
        Self::of_edition(network, population, Edition::default())
    }

    pub fn of_edition(network: &Network, population: usize, edition: Edition) -> Self {
        let circuit = network.circuit();
        let target = &circuit.populations[population];
        let links: Vec<_> = incoming(circuit, population)
            .into_iter()
            .map(|k| (&circuit.projections[k], Traits::of(network, k)))
            .collect();
        // A synapse's own states, such as means, are 64-bit, and share their lanes with its weight.
        let precision = if links.iter().any(|(_, traits)| traits.own_states > 0) {
            Precision::F64
        } else {
            network.precision
        };
        let (bytes, size) = (precision_bytes(precision), target.size as f64);
        let mut storage: Vec<Storage> =
            links.iter().map(|(projection, traits)| Storage::new(projection, traits, size, bytes)).collect();
        let (lanes, is_packed) = ((64.0 / bytes) as usize, storage.iter().any(|storage| storage.packed));
        let is_first = edition == Edition::First;
        let takes_blocks = !is_first && !is_packed && takes_blocks(network, population, lanes);
        for ((projection, traits), storage) in links.iter().zip(&mut storage) {
            storage.owes = !is_first && traits.eligibility.is_some();
            storage.defers = takes_blocks && can_defer(projection, traits);
        }
        let swept = links
            .iter()
            .zip(&storage)
            .map(|((projection, traits), storage)| storage.swept(projection, traits))
            .sum();
        let by_event: Vec<_> = links.iter().filter(|(_, traits)| traits.events).collect();
        let events: f64 = by_event.iter().map(|(projection, _)| synapse_count(projection)).sum();
        let load = Load { size, bytes, swept, events, is_first };
        let has_winners = matches!(&target.model, Model::Rate(rate) if rate.winners.is_some());
        let rows = if has_winners || links.iter().any(|(_, traits)| traits.couples_rows) {
            size
        } else if Kind::of(target) == Kind::Spiking || !by_event.is_empty() {
            load.rows_for_spikes(&by_event)
        } else {
            let has_upkeep = links.iter().any(|(projection, _)| projection.has_upkeep());
            load.rows_for_rates(&storage, is_in_loop(circuit, population), has_upkeep)
        };
        let part_rows = match Kind::of(target) {
            Kind::Spiking => (rows.ceil() as usize).next_multiple_of(16),
            _ if rows >= size => target.size.next_multiple_of(lanes),
            _ => (rows as usize / lanes).max(1) * lanes,
        };
        let neurons = if Kind::of(target) == Kind::Imposed { 0.0 } else { 5.0 * size };
        let rules = network
            .phases
            .iter()
            .flat_map(|phase| &phase.circuit.projections)
            .flat_map(|projection| &projection.rule);
        let mut reads = rules.flat_map(Rule::expressions).flat_map(Expr::vars);
        let fades = !is_first
            && Kind::of(target) == Kind::Spiking
            && !reads.any(|var| matches!(var, Var::Neuron(_, 1..)));
        let swept_axons =
            links.iter().filter(|(_, traits)| traits.product).map(|(projection, _)| axon_count(projection));
        let traffic = 40.0 * swept_axons.sum::<f64>();
        let (links, defers) = (incoming(circuit, population), storage.iter().any(|storage| storage.defers));
        Self {
            precision,
            storage,
            links,
            part_rows,
            fades,
            traffic,
            work: if defers { swept / 2.0 } else { swept } + neurons + 0.02 * events,
        }
    }

    /// Of a projection that ends on this layer.
    pub fn storage_of(&self, projection: usize) -> Storage {
        self.storage[self.links.iter().take_while(|&&other| other != projection).count()]
    }
}

/// What decides the size of a layer's parts.
struct Load {
    size: f64,
    /// Of a weight.
    bytes: f64,
    /// The synapses that a step sweeps, and those that spikes can reach.
    swept: f64,
    events: f64,
    /// Whether the parts are those of [`Edition::First`].
    is_first: bool,
}

impl Load {
    /// Weights that stay in the first cache beside their inputs.
    const PART_BYTES: f64 = 24_000.0;
    /// Weights that stay in the second cache, for passes that each serve a block of steps.
    const BLOCKED_PART_BYTES: f64 = 520_000.0;
    /// A spike that reaches fewer synapses in a part spends more on finding them than on them.
    /// Equal weights, which many spikes deliver in one loop, get by with fewer.
    const SHORTEST_FANOUT: f64 = 40.0;
    const SHORTEST_EQUAL_FANOUT: f64 = 16.0;

    fn rows_for_spikes(&self, links: &[&(&Projection, Traits)]) -> f64 {
        let fanout =
            self.events / links.iter().map(|(projection, _)| axon_count(projection)).sum::<f64>().max(1.0);
        let are_equal = links
            .iter()
            .all(|(projection, traits)| !traits.plastic && matches!(projection.weights, Values::Same(_)));
        let shortest =
            if are_equal && !self.is_first { Self::SHORTEST_EQUAL_FANOUT } else { Self::SHORTEST_FANOUT };
        let parts = (self.size / 1000.0)
            .min(if self.events > 0.0 { fanout / shortest } else { self.size })
            .max((self.swept / 1e5).min(16.0));
        (self.size / (2.0 * (parts / 2.0).floor()).max(1.0)).min(MOST_TARGETS as f64)
    }

    fn rows_for_rates(&self, storage: &[Storage], is_in_loop: bool, has_upkeep: bool) -> f64 {
        let Self { size, bytes, swept, .. } = *self;
        let fitting = |room: f64| room / (if self.is_first { swept } else { swept.max(1.0) } / size);
        // What a packed matrix gathers lies in the second cache in any case, and is as large at either precision.
        let is_packed = storage.iter().any(|storage| storage.packed);
        let cached = fitting(if is_packed { 9.0 * Self::PART_BYTES / 8.0 } else { Self::PART_BYTES / bytes });
        let least = if is_in_loop {
            // A part is not in the cache when its turn comes again, so it may as well be large.
            size / (swept / 4e4).clamp(1.0, 16.0)
        } else if storage.iter().any(|storage| storage.defers) {
            fitting(Self::BLOCKED_PART_BYTES / bytes).min(size / 8.0)
        } else {
            0.0
        };
        // Tiles are swept in pairs. The several passes of upkeep gain more from the first cache.
        let (rows, pair) = (cached.max(least).min(256.0), 2.0 * 64.0 / bytes);
        if self.is_first || is_packed || has_upkeep || size < 2.0 * pair || rows >= size {
            rows
        } else {
            (rows / pair).round().max(1.0) * pair
        }
    }
}

impl Storage {
    /// About the time of a step's pass, counted in synapses of the fused kernel.
    fn swept(&self, projection: &Projection, traits: &Traits) -> f64 {
        let share = match (traits.clocked, self.owes) {
            (false, _) => 0.0,
            (true, true) => 0.002,
            (true, false) => traits.share_swept,
        };
        share
            * if self.packed {
                4.0 * synapse_count(projection)
            } else {
                axon_count(projection) * projection.to.size() as f64
            }
    }

    fn new(projection: &Projection, traits: &Traits, rows: f64, bytes: f64) -> Self {
        let per_row = synapse_count(projection) / projection.to.size() as f64;
        let has_cumsum = traits.reads.iter().any(|var| matches!(var, Var::Cumsum(_)));
        let packed = !has_cumsum && per_row < Layout::PACKED_DENSITY * axon_count(projection);
        let length = if packed { per_row } else { axon_count(projection) };
        let fills_lanes = 2.0 * rows * bytes >= 64.0 || length <= 32.0;
        Self {
            lanes: if fills_lanes && !has_cumsum { Lanes::Rows } else { Lanes::Synapses },
            packed,
            defers: false,
            owes: false,
        }
    }
}

/// Whether a layer gets whole blocks of steps at a time, and has enough rows to share the work on their inputs.
fn takes_blocks(network: &Network, population: usize, lanes: usize) -> bool {
    let (circuit, mut populations) =
        (network.circuit(), network.phases.iter().flat_map(|phase| &phase.circuit.populations));
    let target = &circuit.populations[population];
    Kind::of(target) == Kind::Rate
        && target.size >= 4 * lanes
        && !is_in_loop(circuit, population)
        && !populations
            .any(|other| matches!(&other.model, Model::Patterns(shown) if shown.reset && shown.hold < 16))
}

/// Whether a link is a full matrix, with rows long enough that a block's bookkeeping is the smaller part.
fn can_defer(projection: &Projection, traits: &Traits) -> bool {
    projection.connect == Connect::All
        && matches!(projection.delay, Delay::Steps(_))
        && projection.from.size() >= 100
        && !(traits.events || traits.couples_rows || traits.own_states > 0 || projection.has_upkeep())
}

fn is_in_loop(circuit: &Circuit, population: usize) -> bool {
    let mut reached = vec![population];
    for next in 0.. {
        let Some(&source) = reached.get(next) else { break };
        for projection in circuit.projections.iter().filter(|projection| projection.from.population == source)
        {
            match projection.to.population {
                target if target == population => return true,
                target if !reached.contains(&target) && !circuit.populations[target].is_input() => {
                    reached.push(target)
                }
                _ => {}
            }
        }
    }
    false
}

pub fn precision_bytes(precision: Precision) -> f64 {
    if precision == Precision::F32 { 4.0 } else { 8.0 }
}

/// How many steps' activity is kept at hand: a power of two, of which the widest population's rows fit the second cache.
pub fn depth(network: &Network) -> u64 {
    let circuit = network.circuit();
    let clocked = circuit.projections.iter().enumerate().filter(|(k, _)| Traits::of(network, *k).clocked);
    let rates = circuit
        .populations
        .iter()
        .filter(|population| !population.spikes())
        .map(|population| population.size);
    let widest = clocked.map(|(_, projection)| axon_count(projection) as usize).chain(rates).max();
    let defers = |population| Layout::new(network, population).storage.iter().any(|storage| storage.defers);
    let least = if (0..circuit.populations.len()).any(defers) { 32 } else { 16 };
    widest.map_or(256, |widest| 1 << (32_768 / widest).clamp(least, 128).ilog2())
}
