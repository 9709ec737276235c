//! Lets the changes `a w + u v` wait for the end of a block of steps.
//!
//! Within a block, `W = (1 + decay) W0 + Σ size v`, so `W x = (1 + decay) W0 x + Σ size (v · x)`. The products
//! `W0 x` of all its steps share one pass over the weights, and all its changes another.
//! That holds while no weight meets a bound. Each row carries an interval that contains its weights;
//! once one could leave the bounds, the weights are measured, and if that does not help they take single steps.

use std::io;

use bytemuck::Zeroable;
use serde::{Deserialize, Serialize};

use super::kernel::{of_rows, to_rows};
use super::terms::Terms;
use super::{Change, Lanes, Matrix, Pass};
use crate::engine::archive::Archive;
use crate::engine::overlaps::{BLOCK, Overlaps, in_block};
use crate::engine::plan::{Form, Slot};
use crate::engine::ring::Ring;
use crate::equation::{Frame, Place};
use crate::model::Projection;
use crate::simd::*;

/// How often a matrix that takes single steps is measured. No call takes as many steps.
const RETRY_EVERY: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Mode {
    /// Single steps, for which the source need not work out its overlaps.
    Closed,
    /// Single steps, but the weights were off their bounds at the last measure. It opens if they are at the next.
    Ready,
    Open,
}

/// All that it does is fixed by the step's number, so that no pause changes a result.
pub struct Deferral<T: Real> {
    mode: Mode,
    /// The step before which the weights were last measured.
    measured: u64,
    /// For each tile.
    terms: Vec<Terms<T>>,
    products: Vec<[Line<T>; BLOCK]>,
    /// The first step that `products` lack.
    multiplied: u64,
}

impl<T: Real> Deferral<T> {
    pub fn new(matrix: &Matrix<T>) -> Self {
        let (tiles, zeros) = (matrix.shape.tile_count(), Zeroable::zeroed());
        Self {
            mode: Mode::Ready,
            measured: 0,
            terms: vec![Terms::new(); tiles],
            products: vec![[zeros; BLOCK]; tiles],
            multiplied: 0,
        }
    }

    /// Whether its next call may read the source's overlaps.
    pub fn needs_overlaps(&self) -> bool {
        self.mode != Mode::Closed
    }

    /// The first step from `step` on whose pass is more than [`Matrix::pass`].
    pub fn next_due(&self, step: u64) -> u64 {
        match self.mode {
            Mode::Open => step,
            _ if step <= BLOCK as u64 => BLOCK as u64,
            _ => step.next_multiple_of(RETRY_EVERY),
        }
    }

    /// Does what [`Matrix::pass`] does, with the change of the step before unless it is `done`.
    /// The source has `prepared` the steps before that one.
    pub fn pass(
        &mut self,
        matrix: &mut Matrix<T>,
        pass: &Pass<T>,
        [step, prepared]: [u64; 2],
        is_done: bool,
        overlaps: &Overlaps<T>,
        frame: &mut Frame<Slot>,
    ) {
        let mut left = *pass;
        if let (Mode::Open, Some(change)) = (self.mode, &pass.change) {
            match self.take_in(matrix, change, step - 1, overlaps, frame.memory()) {
                true => left.change = None,
                false => self.mode = Mode::Closed,
            }
        }
        match self.mode {
            _ if is_done => {}
            Mode::Open if in_block(step).1 == 0 => self.apply(matrix, step - BLOCK as u64, BLOCK, overlaps),
            Mode::Closed | Mode::Ready if step == self.next_due(step) => {
                if left.change.is_some() {
                    matrix.pass(&Pass { product: None, ..left }, step, frame);
                }
                self.retry(matrix, left.change.take().and_then(|change| change.bounds), step);
            }
            _ => {}
        }
        match left.product {
            Some(place) if self.mode == Mode::Open => {
                self.multiply(matrix, left.x, [step, prepared], overlaps, frame.memory(), place)
            }
            None if left.change.is_none() => {}
            _ => matrix.pass(&left, step, frame),
        }
    }

    fn retry(&mut self, matrix: &Matrix<T>, bounds: Option<[f64; 2]>, step: u64) {
        matrix.measure(&mut self.terms);
        self.measured = step;
        let mut tiles = self.terms.iter().enumerate();
        let is_inside = bounds.is_none_or(|bounds| {
            tiles.all(|(tile, terms)| terms.is_inside(matrix.shape.rows_of(tile).len(), bounds))
        });
        self.mode = match self.mode {
            _ if !is_inside => Mode::Closed,
            // Only from here on is it sure that the next measure falls into another call.
            Mode::Closed if step >= RETRY_EVERY => Mode::Ready,
            Mode::Closed => Mode::Closed,
            _ => Mode::Open,
        };
    }

    /// Defers the `change` of a step. If it cannot, all before it have been applied.
    fn take_in(
        &mut self,
        matrix: &mut Matrix<T>,
        change: &Change<T>,
        step: u64,
        overlaps: &Overlaps<T>,
        frame: &[Line],
    ) -> bool {
        if self.defer(matrix, change, step, overlaps, frame) {
            return true;
        }
        let (first, count) = in_block(step);
        self.apply(matrix, first, count, overlaps);
        // Measuring this often would cost more than single steps.
        if step.saturating_sub(self.measured) < 2 * BLOCK as u64 {
            return false;
        }
        matrix.measure(&mut self.terms);
        self.measured = step;
        self.defer(matrix, change, step, overlaps, frame)
    }

    /// Adds the `change` of a step to the terms, unless a weight might then leave its bounds.
    fn defer(
        &mut self,
        matrix: &Matrix<T>,
        change: &Change<T>,
        step: u64,
        overlaps: &Overlaps<T>,
        frame: &[Line],
    ) -> bool {
        let (bounds, place) = (change.bounds.unwrap_or(Projection::UNBOUNDED), in_block(step).1);
        let extremes = overlaps.at(step).extremes;
        dispatch!(simd => {
            for (tile, terms) in self.terms.iter_mut().enumerate() {
                let inside = terms.widen(factors::<T, _>(simd, change, tile, frame), extremes, bounds);
                if inside < matrix.shape.rows_of(tile).len() {
                    return false;
                }
            }
            for (tile, terms) in self.terms.iter_mut().enumerate() {
                terms.add(factors::<T, _>(simd, change, tile, frame), place, change.form == Form::Scaled);
            }
            true
        })
    }

    fn multiply(
        &mut self,
        matrix: &Matrix<T>,
        x: Ring<T>,
        [step, prepared]: [u64; 2],
        overlaps: &Overlaps<T>,
        frame: &mut [Line],
        product: Place,
    ) {
        let (first, place) = in_block(step);
        if step >= self.multiplied {
            matrix.multiply_block(x, first, &mut self.products);
            self.multiplied = prepared.min(first + BLOCK as u64);
        }
        let overlaps = &overlaps.at(step).with_earlier[..place];
        dispatch!(simd => {
            for (tile, (terms, products)) in self.terms.iter().zip(&self.products).enumerate() {
                let sums = terms.correct(T::load(simd, &products[place]), overlaps);
                to_rows::<T, _>(sums, Lanes::Rows, tile, frame, product);
            }
        });
    }

    fn has_changes(&self) -> bool {
        !self.terms.iter().all(Terms::is_empty)
    }

    fn forget_changes(&mut self) {
        self.terms.iter_mut().for_each(Terms::clear);
    }

    fn apply(&mut self, matrix: &mut Matrix<T>, first: u64, count: usize, overlaps: &Overlaps<T>) {
        if self.has_changes() {
            matrix.change_block(overlaps.changes(), first, count, &self.terms);
            self.forget_changes();
            self.multiplied = 0;
        }
    }

    /// Lets the matrix show its weights after the steps before `now`.
    pub fn show(&self, matrix: &mut Matrix<T>, now: u64, overlaps: &Overlaps<T>) {
        if self.has_changes() && matrix.start_showing() {
            let (first, count) = in_block(now);
            matrix.change_block(overlaps.changes(), first, count, &self.terms);
        }
    }

    /// Leaves the weights that the matrix shows to another kind of update.
    pub fn close(&mut self, matrix: &mut Matrix<T>) {
        (self.mode, self.multiplied, matrix.hidden) = (Mode::Closed, 0, None);
        self.forget_changes();
    }

    /// The matrix must not be showing.
    pub fn archive(&mut self, archive: &mut Archive) -> io::Result<()> {
        self.multiplied = 0;
        archive.value(&mut self.mode)?;
        archive.number(&mut self.measured)?;
        self.terms.iter_mut().try_for_each(|terms| {
            archive.numbers(&mut terms.sizes)?;
            archive.number(&mut terms.decay)?;
            archive.numbers(&mut terms.extremes)
        })
    }
}

/// A tile's `[a, u]`.
#[inline(always)]
fn factors<T: Real, S: Simd>(simd: S, change: &Change<T>, tile: usize, frame: &[Line]) -> [Vector<T, S>; 2] {
    let a = of_rows::<T, S>(simd, Lanes::Rows, tile, frame, change.rows[0]);
    let u = of_rows::<T, S>(simd, Lanes::Rows, tile, frame, change.rows[1]);
    [if change.form == Form::Scaled { a } else { T::splat(simd, 0.0) }, u]
}
