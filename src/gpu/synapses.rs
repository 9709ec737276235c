//! Where a projection's synapses lie, and loops over those of one target or one axon.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::code::{Code, team_for};
use super::memory::{Array, Element, Memory};
use crate::ir::{Axons, Census, Connector, Quantity, Requirements, Wiring};
use crate::model::{Connect, Projection, Side};

/// The most synapses of a partition, whatever a binding could hold.
const LARGEST_PARTITION: usize = 1 << 26;
/// The targets that one thread of the host wires at a time.
const ROWS_AT_ONCE: usize = 256;

pub struct Synapses {
    /// Target `t` has the synapses `starts[t]..starts[t + 1]`, on these axons.
    starts: Vec<usize>,
    columns: Vec<u32>,
    axons: Option<Arc<Axons>>,
    sources: usize,
    /// The number of axons.
    pub width: usize,
    pub partitions: Vec<Partition>,
    pub census: Census,
}

/// Some targets with all their synapses, so few that each of their arrays fits one binding.
pub struct Partition {
    pub rows: Range<usize>,
    pub slots: usize,
    width: usize,
    layout: Layout,
    /// What each synapse has, by its slot.
    pub values: HashMap<Quantity, Array>,
    pub cumsums: Vec<Array>,
}

enum Layout {
    /// The slots from one target to the next, and from one axon to the next. Target `t` lacks axon `t + hole`.
    Dense { strides: [usize; 2], hole: Option<u32> },
    /// `slots` has those of the synapses in their order by target, unless they are stored in that.
    Sparse { by_target: Index, by_axon: Option<Index>, slots: Vec<u32> },
}

/// A CSR table from the neurons of one side to those of the other.
struct Index {
    starts: Array,
    others: Array,
    /// None where the synapses are stored in this order.
    slots: Option<Array>,
}

/// A synapse, and where it lies.
#[derive(Clone, Copy)]
pub struct Synapse {
    pub pre: usize,
    pub axon: usize,
    pub post: usize,
    pub partition: usize,
    pub slot: usize,
}

pub fn is_dense(projection: &Projection) -> bool {
    projection.connect == Connect::All && !projection.has_axons()
}

/// With a row for each of the `size` neurons of its target's population.
pub fn wire(projection: &Projection, seed: u64, axons: Option<&Axons>, size: usize) -> Wiring {
    let connector = Connector::new(projection, seed, axons);
    let pieces = (0..size).into_par_iter().step_by(ROWS_AT_ONCE).map(|first| {
        let mut piece = Wiring::default();
        connector.wire(first..size.min(first + ROWS_AT_ONCE), &mut piece);
        piece.bound(0, projection);
        piece
    });
    let mut all = Wiring { starts: vec![0], ..Wiring::default() };
    for piece in pieces.collect::<Vec<_>>() {
        all.starts.extend(piece.starts[1..].iter().map(|end| all.columns.len() + end));
        all.columns.extend(piece.columns);
        all.weights.extend(piece.weights);
    }
    all
}

impl Synapses {
    /// In at least about so many `partitions`.
    pub fn new(
        memory: &mut Memory,
        (projection, needs): (&Projection, &Requirements),
        axons: Option<Arc<Axons>>,
        wiring: Wiring,
        partitions: usize,
    ) -> Self {
        let (census, to, sources) =
            (Census::new(0..wiring.rows(), &wiring), &projection.to.range, projection.from.size());
        let (starts, width) = (
            wiring.starts[to.start..=to.end].to_vec(),
            axons.as_ref().map_or(sources, |it| it.sources.len()),
        );
        let mut own =
            Self { starts, columns: wiring.columns, axons, sources, width, partitions: Vec::new(), census };
        let slots = if is_dense(projection) { to.len() * width } else { own.columns.len() };
        let (most, mut first) =
            ((slots / partitions.max(1)).min(LARGEST_PARTITION).min(memory.binding_bytes() / 8), 0);
        while first < to.len() {
            let fitting = match is_dense(projection) {
                true => most / width,
                false => own.starts[first + 1..].partition_point(|end| end - own.starts[first] <= most),
            };
            let rows = first..to.len().min(first + fitting.max(1));
            first = rows.end;
            let (slots, layout) = own.lay_out(memory, (projection, needs), &rows);
            own.partitions.push(Partition {
                rows,
                slots,
                width,
                layout,
                values: HashMap::new(),
                cumsums: Vec::new(),
            });
        }
        let mut weights = wiring.weights.iter();
        let weights = own.by_slot(|_| *weights.next().expect("each synapse has a weight"));
        for (partition, mut weights) in own.partitions.iter_mut().zip(weights) {
            if projection.prune.is_some() {
                let alive = Vec::from_iter(weights.iter().map(|it| f64::from(!it.is_nan())));
                weights.iter_mut().filter(|it| it.is_nan()).for_each(|it| *it = 0.0);
                partition.values.insert(Quantity::Alive, memory.holding(Element::Real, &alive));
            }
            partition.values.insert(Quantity::Weights, memory.holding(Element::Real, &weights));
        }
        own
    }

    /// Synapses that only spikes visit are stored by axon, so that the threads of an arrival read neighbours.
    fn lay_out(
        &self,
        memory: &mut Memory,
        (projection, needs): (&Projection, &Requirements),
        rows: &Range<usize>,
    ) -> (usize, Layout) {
        if is_dense(projection) {
            let hole = (projection.to.range.start as u32).wrapping_sub(projection.from.range.start as u32);
            let strides = if needs.sweeps { [self.width, 1] } else { [1, rows.len()] };
            return (
                rows.len() * self.width,
                Layout::Dense { strides, hole: (!projection.self_connections).then_some(hole) },
            );
        }
        let (first, end) = (self.starts[rows.start], self.starts[rows.end]);
        let columns = &self.columns[first..end];
        let starts =
            Vec::from_iter(self.starts[rows.start..=rows.end].iter().map(|start| (start - first) as u32));
        let mut index = |starts: &[u32], others: &[u32], slots: Option<&[u32]>| Index {
            starts: memory.holding(Element::Index, starts),
            others: memory.holding(Element::Index, others),
            slots: slots.map(|slots| memory.holding(Element::Index, slots)),
        };
        if !needs.events && !needs.couples_rows {
            return (
                columns.len(),
                Layout::Sparse { by_target: index(&starts, columns, None), by_axon: None, slots: Vec::new() },
            );
        }
        let mut axon_starts = vec![0; self.width + 1];
        columns.iter().for_each(|&axon| axon_starts[axon as usize + 1] += 1);
        (0..self.width).for_each(|axon| axon_starts[axon + 1] += axon_starts[axon]);
        let (mut next, mut posts, mut places) =
            (axon_starts.clone(), vec![0; columns.len()], Vec::with_capacity(columns.len()));
        for post in rows.clone() {
            for &axon in &self.columns[self.starts[post]..self.starts[post + 1]] {
                let place = &mut next[axon as usize];
                posts[*place as usize] = post as u32;
                places.push(*place);
                *place += 1;
            }
        }
        let layout = if needs.sweeps {
            let mut slots = vec![0; columns.len()];
            places.iter().zip(0..).for_each(|(&place, slot)| slots[place as usize] = slot);
            let by_axon = Some(index(&axon_starts, &posts, Some(&slots)));
            Layout::Sparse { by_target: index(&starts, columns, None), by_axon, slots: Vec::new() }
        } else {
            let by_axon = Some(index(&axon_starts, &posts, None));
            Layout::Sparse { by_target: index(&starts, columns, Some(&places)), by_axon, slots: places }
        };
        (columns.len(), layout)
    }

    /// By source and rank.
    pub fn onto(&self, post: usize) -> impl Iterator<Item = Synapse> {
        let partition = self.partitions.partition_point(|it| it.rows.end <= post);
        let Partition { rows, layout, .. } = &self.partitions[partition];
        (self.starts[post]..self.starts[post + 1]).map(move |k| {
            let (axon, place) = (self.columns[k] as usize, k - self.starts[rows.start]);
            let slot = match layout {
                Layout::Dense { strides, .. } => (post - rows.start) * strides[0] + axon * strides[1],
                Layout::Sparse { slots, .. } => slots.get(place).map_or(place, |&slot| slot as usize),
            };
            Synapse {
                pre: self.axons.as_ref().map_or(axon, |it| it.sources[axon] as usize),
                axon,
                post,
                partition,
                slot,
            }
        })
    }

    /// By target, source and rank.
    pub fn all(&self) -> impl Iterator<Item = Synapse> {
        (0..self.starts.len() - 1).flat_map(|post| self.onto(post))
    }

    /// Where each source's synapses start in the order by source and target, among those that are `counted`.
    pub fn source_starts(&self, counted: impl Fn(Synapse) -> bool) -> Vec<usize> {
        let mut starts = vec![0; self.sources + 1];
        self.all().for_each(|it| starts[it.pre + 1] += usize::from(counted(it)));
        (0..self.sources).for_each(|source| starts[source + 1] += starts[source]);
        starts
    }

    /// Each partition's array of the `value` of each synapse, which is asked for in the order of [`all`](Self::all).
    pub fn by_slot(&self, mut value: impl FnMut(Synapse) -> f64) -> Vec<Vec<f64>> {
        let mut arrays = Vec::from_iter(self.partitions.iter().map(|it| vec![0.0; it.slots]));
        self.all().for_each(|it| arrays[it.partition][it.slot] = value(it));
        arrays
    }

    pub fn fetch(&self, memory: &mut Memory, quantity: Quantity) -> Vec<Vec<f64>> {
        self.partitions.iter().map(|it| memory.read(&[it.values[&quantity]])).collect()
    }
}

impl Partition {
    /// About the synapses of a target, or of an axon.
    pub fn degree(&self, side: Side) -> usize {
        self.slots / if side == Side::Post { self.rows.len() } else { self.width.max(1) }
    }

    /// Begins a task with a team for each target `post`.
    pub fn task(&self, code: &mut Code) {
        code.task(self.rows.len(), team_for(self.degree(Side::Post)));
        code.line(format_args!("let post = item + {}u;", self.rows.start));
    }

    /// The team shares out the synapses of the target `post` or of the `axon`. `body` can name both, and the `slot`.
    pub fn walk(&self, code: &mut Code, side: Side, body: impl FnOnce(&mut Code)) {
        let (row, first) = (format!("(post - {}u)", self.rows.start), self.rows.start);
        match &self.layout {
            Layout::Dense { strides: [by_target, by_axon], hole } => {
                let count = if side == Side::Post { self.width } else { self.rows.len() };
                code.share("0u", format_args!("{count}u"), |code| {
                    code.line(if side == Side::Post {
                        "let axon = k;".into()
                    } else {
                        format!("let post = k + {first}u;")
                    });
                    hole.iter().for_each(|hole| {
                        code.line(format_args!("if (axon == post + {hole}u) {{ continue; }}"))
                    });
                    code.line(format_args!("let slot = {row} * {by_target}u + axon * {by_axon}u;"));
                    body(code);
                });
            }
            Layout::Sparse { by_target, by_axon, .. } => {
                let (index, own, other) = match side {
                    Side::Post => (by_target, &*row, "axon"),
                    Side::Pre => {
                        (by_axon.as_ref().expect("what goes by axon has that index"), "axon", "post")
                    }
                };
                let [start, end] = [0, 1].map(|k| code.load(index.starts, format_args!("{own} + {k}u")));
                code.share(start, end, |code| {
                    let (found, slot) =
                        (code.load(index.others, "k"), index.slots.map(|slots| code.load(slots, "k")));
                    code.line(format_args!(
                        "let {other} = {found}; let slot = {};",
                        slot.as_deref().unwrap_or("k")
                    ));
                    body(code);
                });
            }
        }
    }

    pub fn load(&self, code: &mut Code, quantity: Quantity) -> String {
        code.load(self.values[&quantity], "slot")
    }

    pub fn store(&self, code: &mut Code, quantity: Quantity, value: impl std::fmt::Display) {
        code.store(self.values[&quantity], "slot", value);
    }

    pub fn is_alive(&self, code: &mut Code) -> String {
        self.values
            .get(&Quantity::Alive)
            .map_or("true".into(), |&alive| format!("holds({})", code.load(alive, "slot")))
    }

    /// As [`walk`](Self::walk), without the pruned synapses. `body` gets the weight.
    pub fn walk_living(&self, code: &mut Code, side: Side, body: impl FnOnce(&mut Code, &str)) {
        self.walk(code, side, |code| {
            let is_alive = self.is_alive(code);
            code.when(is_alive, |code| {
                let weight = self.load(code, Quantity::Weights);
                body(code, &weight);
            });
        });
    }
}
