//! Synapses as spikes find them: by axon when one arrives, and by target when that fires.

mod affine;
mod arrive;
mod backlog;
mod csr;
mod deferred;
mod general;
mod lookahead;
mod normalize;
mod places;
mod respond;
mod surroundings;
mod survey;
mod traces;

use std::collections::BTreeMap;

use backlog::Backlog;
pub use csr::Csr;
use deferred::DeferredPost;
use lookahead::Lookahead;
use respond::Responder;
pub use surroundings::Surroundings;
use traces::{Resources, Traces};

use super::matrix::Matrix;
use super::plan::{EventPlan, LinkPlan, Response, Slot};
use super::{FastPath, FastPaths, Tuning};
use crate::equation::{Offset, RegisterFile};
use crate::ir::{Quantity, Rule, Wiring};
use crate::model::Side;
use crate::simd::*;

/// What synapses keep beside their weights: by their numbers, each laid out like the weights.
pub type Variables<T> = BTreeMap<usize, Vec<Vector<T>>>;

/// Where the weights are.
pub enum Store<T> {
    /// All are equal, and no rule changes them.
    Same(T),
    /// In the table's order, with a vector to spare.
    Own(Vec<T>),
    /// In a matrix, at these slots.
    Slots(Vec<u32>),
}

/// The synapses of one projection onto some rows of a layer.
pub struct Synapses<T: Real> {
    pub csr: Csr,
    pub store: Store<T>,
    traces: Vec<Option<Traces>>,
    resources: Option<Resources>,
    pub receptor: Option<Offset>,
    on_pre: Responder,
    on_post: Responder,
    deferred: Option<DeferredPost>,
    pub lookahead: Option<Lookahead<T>>,
    /// No trace starts a period in a step that has any of these bits.
    tick: u64,
    /// Room for the positions of the synapses that some spikes reach.
    reached: Vec<u32>,
}

impl<T: Real> Synapses<T> {
    pub fn new(
        plan: &LinkPlan,
        rule: &Rule,
        wiring: &Wiring,
        width: usize,
        matrix: Option<&Matrix<T>>,
        dt: f64,
    ) -> Self {
        let (csr, order) = Csr::new(wiring, width);
        let first = wiring.weights.first().copied().unwrap_or(0.0);
        let store = match matrix {
            Some(matrix) => {
                let mut slots = vec![0; order.len()];
                matrix
                    .tiling
                    .for_each_slot(wiring, |synapse, slot| slots[order[synapse] as usize] = slot as u32);
                Store::Slots(slots)
            }
            None if !plan.needs.plastic
                && plan.projection.rule.is_none()
                && wiring.weights.iter().all(|&weight| weight == first) =>
            {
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
        let traces = rule.traces.iter().map(|it| it.is_kept.then(|| Traces::new(it, size(it.side), dt)));
        let resources = plan.projection.short_term.map(|_| Resources::new(width));
        Self {
            csr,
            store,
            traces: traces.collect(),
            tick: 0,
            reached: Vec::new(),
            deferred: None,
            lookahead: None,
            resources,
            receptor: None,
            on_pre: Responder::None,
            on_post: Responder::None,
        }
    }

    /// Takes on the `numbers` of a rule from step `now` on.
    pub fn configure(
        &mut self,
        (plan, events): (&LinkPlan, &EventPlan),
        (rule, numbers): (&Rule, &[f64]),
        tuning: Tuning,
        registers: &mut RegisterFile<Slot>,
        now: u64,
    ) {
        for (kept, trace) in self.traces.iter_mut().zip(&rule.traces) {
            kept.iter_mut().for_each(|it| {
                it.set_rate(trace.rate.value(numbers).unwrap_or_default(), tuning.longest_period, now)
            });
        }
        self.tick = self.traces.iter().flatten().map(|trace| trace.decay.period - 1).fold(u64::MAX, u64::min);
        self.receptor = events.receptor.map(|slot| registers.offset(slot));
        [self.on_pre, self.on_post] =
            [&events.on_pre, &events.on_post].map(|response| Responder::new(response, numbers));
        let bounds = plan.projection.bounds;
        let can_wait = matches!(self.store, Store::Own(_))
            && self.csr.is_worth_deferring()
            && tuning.allowed.has(FastPath::DeferredPost);
        let deferred = || DeferredPost::new((&events.on_post, numbers), &self.traces, &self.csr, bounds);
        self.deferred = can_wait.then(deferred).flatten();
        if let (true, Response::General(_, formulas)) = (can_wait, &events.on_post)
            && let Some(backlog) = Backlog::new(rule, formulas.evaluator(numbers), &self.csr, bounds)
        {
            self.on_post = Responder::Backlog(Box::new(backlog));
        }
        self.lookahead = self.plan_lookahead(plan).filter(|_| tuning.allowed.has(FastPath::Lookahead));
        if !self.defers() && !matches!(self.on_post, Responder::None) {
            self.csr.index_targets();
        }
    }

    /// Empties a backlog, which nothing else would keep short.
    pub fn end_period(&mut self, variables: &mut Variables<T>) {
        if let Responder::Backlog(_) = self.on_post {
            self.catch_up(variables);
        }
    }

    /// Whether `on_post` waits.
    pub fn defers(&self) -> bool {
        self.deferred.is_some() || matches!(self.on_post, Responder::Backlog(_))
    }

    pub fn note_fast_paths(&self, taken: &mut FastPaths) {
        taken.note(FastPath::AffineResponse, self.on_pre.affine().or(self.on_post.affine()).is_some());
        taken.note(FastPath::DeferredPost, self.defers());
        taken.note(FastPath::Lookahead, self.lookahead.is_some());
    }

    /// The arrivals of a step, and then the spikes of the rows that `fired`.
    #[inline(always)]
    pub fn step(&mut self, fired: &[u32], around: &mut Surroundings<T>) {
        if around.step & self.tick == 0 {
            self.rescale(around.step, around.variables);
        }
        if self.lookahead.is_some() {
            self.arrive_ahead(!fired.is_empty(), around);
        } else if let (count @ 1.., onward) = around.source.arrivals.onward(around.step) {
            self.arrive(count, onward, around);
        }
        if !fired.is_empty() {
            self.fire(fired, around);
        }
    }

    #[inline(never)]
    fn rescale(&mut self, step: u64, variables: &mut Variables<T>) {
        let is_due =
            |trace: usize| self.traces[trace].as_ref().is_some_and(|trace| trace.starts_period(step));
        if self.deferred.as_ref().is_some_and(|deferred| is_due(deferred.trace)) {
            self.catch_up(variables);
        }
        self.traces.iter_mut().flatten().filter(|trace| trace.starts_period(step)).for_each(Traces::rescale);
    }

    /// Applies each `on_post` that has been deferred.
    pub fn catch_up(&mut self, variables: &mut Variables<T>) {
        match (&mut self.store, &mut self.deferred, &mut self.on_post) {
            (Store::Own(weights), Some(deferred), _) => deferred.clear(&mut self.csr, weights, &self.traces),
            (Store::Own(weights), _, Responder::Backlog(backlog)) => {
                backlog.clear(&self.csr, weights, variables)
            }
            _ => {}
        }
    }

    /// As [`catch_up`](Self::catch_up), for one `axon`.
    pub fn catch_up_on(&mut self, axon: u32, variables: &mut Variables<T>) {
        match (&mut self.store, &mut self.deferred, &mut self.on_post) {
            (Store::Own(weights), Some(deferred), _) => {
                deferred.catch_up(axon, &self.csr, weights, &self.traces)
            }
            (Store::Own(weights), _, Responder::Backlog(backlog)) => {
                backlog.apply(std::iter::once(axon), &self.csr, weights, variables)
            }
            _ => {}
        }
    }

    /// The weights in the table's order, where there is no matrix.
    pub fn weights_mut(&mut self) -> &mut [T] {
        if let Store::Same(weight) = self.store {
            self.store = Store::Own(vec![weight; self.csr.len() + f64::LANES]);
        }
        if let Store::Own(weights) = &mut self.store {
            weights
        } else {
            unreachable!("the matrix has the weights")
        }
    }

    /// A trace, or the state of `short_term`, after `now` steps.
    pub fn read(&self, quantity: Quantity, now: u64) -> Vec<f64> {
        match quantity {
            Quantity::Trace(k) => self.traces[k].iter().flat_map(|trace| trace.values(now)).collect(),
            _ => self.resources.iter().flat_map(|resources| resources.values(now)).collect(),
        }
    }

    pub fn write(&mut self, quantity: Quantity, values: &[f64], now: u64) {
        match quantity {
            Quantity::Trace(k) => self.traces[k].iter_mut().for_each(|trace| trace.set_values(values, now)),
            _ => self.resources.iter_mut().for_each(|resources| resources.set_values(values, now)),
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
        self.traces.iter_mut().flatten().for_each(Traces::reset);
        self.resources.iter_mut().for_each(Resources::reset);
    }
}
