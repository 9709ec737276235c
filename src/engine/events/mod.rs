//! Synapses as spikes find them: by axon when one arrives, and by target when that fires.

mod affine;
mod arrive;
mod backlog;
mod fan;
mod lookahead;
mod respond;
mod survey;
mod table;
mod traces;

use std::io;

use arrive::Route;
use backlog::Backlog;
use respond::Responder;
pub use respond::Surroundings;
pub use table::{MOST_TARGETS, Table};
use traces::{Resources, SpikeMemory};

use super::archive::Archive;
use super::matrix::Matrix;
use super::plan::{EventPlan, LinkPlan, Slot};
use super::wiring::Wiring;
use crate::equation::{Frame, Place};
use crate::model::Side;
use crate::simd::*;

/// Where the weights are.
pub enum Store<T> {
    /// All are equal, for good.
    Same(T),
    /// In the table's order, with a line to spare.
    Own(Vec<T>),
    /// In a matrix, at these slots.
    Slots(Vec<u32>),
}

/// The synapses of one projection onto some rows of a layer.
pub struct Synapses<T: Real> {
    pub table: Table,
    pub store: Store<T>,
    traces: Vec<Option<SpikeMemory>>,
    resources: Option<Resources>,
    receptor: Option<Place>,
    on_pre: Responder,
    on_post: Responder,
    backlog: Option<Backlog>,
    route: Route<T>,
    /// No trace starts a period in a step that has any of these bits.
    tick: u64,
}

impl<T: Real> Synapses<T> {
    pub fn new(
        plan: &LinkPlan,
        events: &EventPlan,
        wiring: &Wiring,
        width: usize,
        matrix: Option<&Matrix<T>>,
        dt: f64,
    ) -> Self {
        let (table, order) = Table::new(wiring, width);
        let first = wiring.weights.first().copied().unwrap_or(0.0);
        let store = match matrix {
            Some(matrix) => {
                let mut slots = vec![0; order.len()];
                matrix
                    .shape
                    .for_each_slot(wiring, |synapse, slot| slots[order[synapse] as usize] = slot as u32);
                Store::Slots(slots)
            }
            None if !plan.traits.plastic && wiring.weights.iter().all(|&weight| weight == first) => {
                Store::Same(T::of(first))
            }
            None => {
                let mut weights = vec![T::default(); order.len() + f64::LANES];
                order
                    .iter()
                    .zip(&wiring.weights)
                    .for_each(|(&at, &weight)| weights[at as usize] = T::of(weight));
                Store::Own(weights)
            }
        };
        let size = |side| if side == Side::Pre { width } else { wiring.rows() };
        let traces = events
            .traces
            .iter()
            .map(|trace| trace.map(|trace| SpikeMemory::new(trace, size(trace.side), dt)));
        let resources = events.short_term.map(|_| Resources::new(width));
        Self {
            table,
            store,
            traces: traces.collect(),
            tick: 0,
            backlog: None,
            route: Route::ByRow,
            resources,
            receptor: None,
            on_pre: Responder::None,
            on_post: Responder::None,
        }
    }

    /// Takes on the numbers of a phase that starts `now`.
    pub fn configure(&mut self, events: &EventPlan, bounds: [f64; 2], frame: &mut Frame<Slot>, now: u64) {
        for (memory, trace) in self.traces.iter_mut().flatten().zip(events.traces.iter().flatten()) {
            memory.retune(*trace, now);
        }
        self.tick = self.traces.iter().flatten().map(|trace| trace.period - 1).fold(u64::MAX, u64::min);
        self.receptor = events.receptor.map(|slot| frame.place(slot));
        self.on_pre = Responder::new(&events.on_pre);
        self.on_post = Responder::new(&events.on_post);

        let can_wait = matches!(self.store, Store::Own(_)) && self.table.is_worth_a_backlog();
        self.backlog =
            can_wait.then(|| Backlog::new(&events.on_post, &self.traces, &self.table, bounds)).flatten();
        self.route = self.choose_route();
        if self.backlog.is_none() && !matches!(self.on_post, Responder::None) {
            self.table.index_targets();
        }
    }

    /// Stages 3 and 4 of a step, in which the rows `fired` fire, unless it could [`coast`](Self::coast).
    #[inline(always)]
    pub fn step(&mut self, fired: &[u32], around: &mut Surroundings<T>) {
        if around.step & self.tick == 0 {
            self.rescale(around.step);
        }
        if matches!(self.route, Route::Ahead(_)) {
            self.arrive_ahead(!fired.is_empty(), around);
        } else if let (count @ 1.., onward) = around.source.arrivals.onward(around.step) {
            self.arrive(count, onward, around);
        }
        if !fired.is_empty() {
            self.fire(fired, around);
        }
    }

    #[inline(never)]
    fn rescale(&mut self, step: u64) {
        let is_due =
            |trace: usize| self.traces[trace].as_ref().is_some_and(|trace| trace.starts_period(step));
        if self.backlog.as_ref().is_some_and(|backlog| is_due(backlog.trace)) {
            self.catch_up();
        }
        self.traces
            .iter_mut()
            .flatten()
            .filter(|trace| trace.starts_period(step))
            .for_each(SpikeMemory::rescale);
    }

    /// Applies all changes that wait in the backlog.
    pub fn catch_up(&mut self) {
        if let (Some(backlog), Store::Own(weights)) = (&mut self.backlog, &mut self.store) {
            backlog.clear(&self.table, weights, &self.traces);
        }
    }

    /// Calls `visit` with the axon, row and position of each synapse, by rising axon and row.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, usize)) {
        for axon in 0..self.table.axons() {
            self.table.row(axon as u32).for_each(|at| visit(axon, self.table.targets[at].into(), at));
        }
    }

    /// The weight at a position, where there is no matrix.
    #[inline]
    pub fn weight(&self, at: usize) -> f64 {
        match &self.store {
            Store::Same(weight) => weight.widen(),
            Store::Own(weights) => weights[at].widen(),
            Store::Slots(_) => unreachable!("the matrix has the weights"),
        }
    }

    /// Forgets all spikes.
    pub fn reset(&mut self) {
        self.traces.iter_mut().flatten().for_each(SpikeMemory::reset);
        self.resources.iter_mut().for_each(Resources::reset);
    }

    pub fn archive(&mut self, plastic: bool, archive: &mut Archive) -> io::Result<()> {
        if let (Store::Own(weights), true) = (&mut self.store, plastic) {
            archive.numbers(&mut weights[..self.table.len()])?;
        }
        self.traces.iter_mut().flatten().try_for_each(|trace| archive.numbers(&mut trace.stored))?;
        self.resources.iter_mut().try_for_each(|resources| archive.numbers(&mut resources.axons))
    }
}
