//! The weights of some rows of a projection, laid out for work on all of them in each step.

mod active;
mod band;
mod blocked;
mod cumulative;
mod debts;
mod deferral;
mod eligibility;
mod interpreted;
mod kernel;
mod normalize;
mod pruning;
mod sparing;
mod summed;
mod survey;
mod terms;
mod tiling;
mod weighted;

use std::collections::BTreeMap;
use std::sync::Mutex;

pub use active::ActiveColumns;
use band::Band;
pub use debts::Debts;
pub use deferral::Deferral;
pub use eligibility::Eligibility;
pub use interpreted::{CellInputs, CellRegisters};
pub use kernel::{Change, Pass};
pub use normalize::scale_to_norm;
pub use sparing::Sparing;
pub use summed::Summer;
pub use tiling::{Lanes, Tiling};

use super::pool::WorkerPool;
use crate::ir::Wiring;
use crate::simd::{Real, Vector};

/// A cell is a vector of weights. A slot is one weight's position among all cells' lanes.
pub struct Matrix<T: Real> {
    pub tiling: Tiling,
    pub weights: Vec<Vector<T>>,
    /// The rule's states of the synapse, laid out like the weights.
    pub states: BTreeMap<usize, Vec<Vector<T>>>,
    /// For each cell, the lanes that hold a living synapse. The others hold 0. Empty if none is missing.
    alive: Vec<u16>,
    /// As `alive`, with pruned synapses. Empty without pruning.
    wired: Vec<u16>,
    /// Each column's source, where a source has several columns and their weights are normalised together.
    pub sources: Vec<u32>,
    /// What normalisation keeps for each row, or each source, unless the projection states it.
    pub totals: Vec<f64>,
    /// Each source's slots, made when they are first needed.
    by_column: Option<(Vec<usize>, Vec<u32>)>,
    /// The bands of a whole pass, and each tile as a band of its own.
    bands: Vec<Band>,
    singles: Vec<Band>,
    /// The weights after the latest completed step, where the stored ones lack changes that wait.
    up_to_date: Option<Vec<Vector<T>>>,
    /// Where it has all rows of a layer, as with `winners`, and so shares out its blocks itself.
    pub pool: Option<Mutex<WorkerPool>>,
    /// Each slot's `synapse_key`, where the rule draws or synapses regrow.
    pub keys: Vec<u64>,
}

impl<T: Real> Matrix<T> {
    /// A NaN among the weights is a synapse that starts out pruned.
    pub fn new(tiling: Tiling, wiring: &Wiring, prunes: bool) -> Self {
        let (mut weights, mut wired) = (T::zeros(tiling.cells()), vec![0u16; tiling.cells()]);
        let mut alive = wired.clone();
        tiling.for_each_slot(wiring, |synapse, slot| {
            let (cell, lane) = (slot / T::LANES, 1 << (slot % T::LANES));
            wired[cell] |= lane;
            if !(prunes && wiring.weights[synapse].is_nan()) {
                alive[cell] |= lane;
                T::flat_mut(&mut weights)[slot] = T::of(wiring.weights[synapse]);
            }
        });
        if !prunes {
            wired = Vec::new();
            if tiling.is_filled_by(wiring) {
                alive = Vec::new();
            }
        }
        let mut matrix = Self {
            tiling,
            weights,
            states: BTreeMap::new(),
            alive,
            wired,
            sources: Vec::new(),
            totals: Vec::new(),
            by_column: None,
            bands: Vec::new(),
            singles: Vec::new(),
            up_to_date: None,
            pool: None,
            keys: Vec::new(),
        };
        matrix.find_bands();
        matrix
    }

    /// What readers are to see, once a step has been completed.
    #[inline]
    pub fn true_weights(&self) -> &[Vector<T>] {
        self.up_to_date.as_ref().unwrap_or(&self.weights)
    }

    /// Lets readers see what `apply` makes of a copy of the weights, or with None the stored ones.
    fn show(&mut self, apply: Option<impl FnOnce(&mut Self)>) {
        let spare = self.up_to_date.take();
        if let Some(apply) = apply {
            let mut stored = spare.unwrap_or_default();
            stored.clone_from(&self.weights);
            apply(self);
            self.up_to_date = Some(std::mem::replace(&mut self.weights, stored));
        }
    }

    /// Stores the weights that readers see.
    fn keep_shown(&mut self) {
        self.up_to_date.take().into_iter().for_each(|shown| self.weights = shown);
    }

    #[inline]
    fn has(mask: &[u16], slot: usize) -> bool {
        mask.get(slot / T::LANES).is_none_or(|lanes| lanes >> (slot % T::LANES) & 1 == 1)
    }

    #[inline]
    pub fn is_alive(&self, slot: usize) -> bool {
        Self::has(&self.alive, slot)
    }

    /// Prunes or revives a synapse of a matrix with pruning.
    pub fn set_alive(&mut self, slot: usize, is_alive: bool) {
        let (lanes, lane) = (&mut self.alive[slot / T::LANES], slot % T::LANES);
        *lanes = *lanes & !(1 << lane) | u16::from(is_alive) << lane;
        if !is_alive {
            T::flat_mut(&mut self.weights)[slot] = T::default();
        }
    }

    /// Calls `visit` with the column and slot of each of a row's synapses, pruned ones included.
    pub fn for_each_in_row(&self, row: usize, mut visit: impl FnMut(usize, usize)) {
        let wired = if self.wired.is_empty() { &self.alive } else { &self.wired };
        for (column, slot) in self.tiling.row(row).filter(|(_, slot)| Self::has(wired, *slot)) {
            visit(column, slot);
        }
    }

    pub fn for_each_vector_of_state(&mut self, mut visit: impl FnMut(&mut [Vector<T>])) {
        visit(&mut self.weights);
        self.states.values_mut().for_each(|state| visit(state));
    }
}
