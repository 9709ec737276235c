//! The weights of some rows of a projection, laid out for work on all of them in each step.

mod band;
mod blocked;
mod deferral;
mod eligibility;
mod interpreted;
mod kernel;
mod normalize;
mod pruning;
mod shape;
mod survey;
mod terms;

use std::collections::BTreeMap;
use std::io;

use band::Band;
pub use deferral::Deferral;
pub use eligibility::Eligibility;
pub use interpreted::{CellFrame, CellInputs};
pub use kernel::{Between, Change, Pass};
pub use shape::{Lanes, Shape};

use super::archive::Archive;
use super::wiring::Wiring;
use crate::simd::{Line, Real};

/// A cell is a line of weights. A slot is one weight's position among all cells' lanes.
pub struct Matrix<T: Real> {
    pub shape: Shape,
    pub weights: Vec<Line<T>>,
    /// The rule's states of the synapse, laid out like the weights.
    pub states: BTreeMap<usize, Vec<Line<T>>>,
    /// For each cell, the lanes that hold a living synapse. The others hold 0. Empty if none is missing.
    alive: Vec<u16>,
    /// As `alive`, with pruned synapses. Empty without pruning.
    wired: Vec<u16>,
    /// Each column's source, where a source has several columns and their weights are normalised together.
    pub sources: Vec<u32>,
    /// Each source's slots, made when they are first needed.
    by_column: Option<(Vec<usize>, Vec<u32>)>,
    bands: Vec<Band>,
    /// The weights as they are stored, while a reader is shown them with the changes that wait.
    hidden: Option<Vec<Line<T>>>,
}

impl<T: Real> Matrix<T> {
    /// A NaN among the weights is a synapse that starts out pruned.
    pub fn new(shape: Shape, wiring: &Wiring, prunes: bool) -> Self {
        let (mut weights, mut wired) = (T::zeros(shape.cells()), vec![0u16; shape.cells()]);
        let mut alive = wired.clone();
        shape.for_each_slot(wiring, |synapse, slot| {
            let (cell, lane) = (slot / T::LANES, 1 << (slot % T::LANES));
            wired[cell] |= lane;
            if !(prunes && wiring.weights[synapse].is_nan()) {
                alive[cell] |= lane;
                T::flat_mut(&mut weights)[slot] = T::of(wiring.weights[synapse]);
            }
        });
        if !prunes {
            wired = Vec::new();
            if shape.is_filled_by(wiring) {
                alive = Vec::new();
            }
        }
        let mut matrix = Self {
            shape,
            weights,
            states: BTreeMap::new(),
            alive,
            wired,
            sources: Vec::new(),
            by_column: None,
            bands: Vec::new(),
            hidden: None,
        };
        matrix.find_bands();
        matrix
    }

    /// Keeps the weights for [`stop_showing`](Self::stop_showing), and tells whether it was not showing yet.
    fn start_showing(&mut self) -> bool {
        let was_hidden = self.hidden.is_some();
        self.hidden.get_or_insert_with(|| self.weights.clone());
        !was_hidden
    }

    /// Must come before any step.
    #[inline(always)]
    pub fn stop_showing(&mut self) {
        if let Some(weights) = self.hidden.take() {
            self.weights = weights;
        }
    }

    #[inline]
    fn has(mask: &[u16], slot: usize) -> bool {
        mask.get(slot / T::LANES).is_none_or(|lanes| lanes >> (slot % T::LANES) & 1 == 1)
    }

    #[inline]
    pub fn is_alive(&self, slot: usize) -> bool {
        Self::has(&self.alive, slot)
    }

    /// Calls `visit` with the column and slot of each of a row's synapses, pruned ones included.
    pub fn for_each_in_row(&self, row: usize, mut visit: impl FnMut(usize, usize)) {
        let wired = if self.wired.is_empty() { &self.alive } else { &self.wired };
        for (column, slot) in self.shape.row(row).filter(|(_, slot)| Self::has(wired, *slot)) {
            visit(column, slot);
        }
    }

    /// Gives a state of the synapse its first value.
    pub fn start_state(&mut self, state: usize, initial: f64) {
        let lines = self.states.entry(state).or_insert_with(|| T::zeros(self.weights.len()));
        T::flat_mut(lines).fill(T::of(initial));
    }

    pub fn for_each_line_of_state(&mut self, mut visit: impl FnMut(&mut [Line<T>])) {
        visit(&mut self.weights);
        self.states.values_mut().for_each(|state| visit(state));
    }

    pub fn archive(&mut self, states: impl Iterator<Item = usize>, archive: &mut Archive) -> io::Result<()> {
        archive.numbers(&mut self.weights)?;
        if !self.wired.is_empty() {
            archive.numbers(&mut self.alive)?;
            self.alive.iter_mut().zip(&self.wired).for_each(|(alive, wired)| *alive &= wired);
        }
        states.into_iter().try_for_each(|state| archive.numbers(self.states.entry(state).or_default()))
    }
}
