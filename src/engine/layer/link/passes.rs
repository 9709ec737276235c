//! A link's passes over its matrix.

use std::ops::Range;

use super::scratch::Scratch;
use super::{Link, load};
use crate::engine::feed::Feed;
use crate::engine::layer::Shared;
use crate::engine::layer::upkeep::{Upkeep, is_due};
use crate::engine::matrix::{Between, CellFrame, CellInputs, Change, Deferral, Pass};
use crate::engine::plan::{ClockedPlan, Form, Fused, LinkPlan, Slot, Update};
use crate::engine::ring::Ring;
use crate::engine::side::RuleSide;
use crate::equation::Frame;
use crate::simd::Real;

impl<T: Real> Link<T> {
    /// The first step from `step` on that [`stream`](Self::stream) cannot take, though each is one fused pass.
    #[inline(always)]
    pub fn streams_until(&self, step: u64) -> u64 {
        self.deferral.as_ref().filter(|_| self.defers).map_or(u64::MAX, |deferral| deferral.next_due(step))
    }

    pub fn needs_overlaps(&self) -> bool {
        self.deferral.as_ref().is_some_and(Deferral::needs_overlaps)
    }

    /// Learns from the step before each of `steps`, and transmits it, all in the kernel's own loop.
    /// All but the last get their `response`.
    pub fn stream(
        &mut self,
        shared: &Shared<T>,
        steps: Range<u64>,
        frame: &mut Frame<Slot>,
        scratch: &Scratch<T>,
        response: Between,
    ) {
        let plan = &shared.plan.links[self.index];
        let (Some(matrix), Some(ClockedPlan { update: Update::Fused(fused), .. })) =
            (&mut self.matrix, &plan.clocked)
        else {
            return;
        };
        let (link, cells) = (self.index, matrix.weights.len());
        let ring = |k: usize| scratch.sources.operand(shared, link, k, cells);
        let change = fused_change(*fused, &self.side, ring, finite_bounds(plan));
        let pass = Pass {
            change: Some(change),
            x: ring(0),
            pairs: scratch.sources.pairs(&shared.feeds[link]),
            product: self.product,
        };
        let mut learn = |frame: &mut Frame<Slot>, step: u64| {
            self.side.step(frame, step, |var, out| load(shared, plan, var, step, &[], &self.targets, out));
        };
        learn(frame, steps.start - 1);
        let Between::Call(respond) = response else { return matrix.passes(&pass, steps, frame, response) };
        let mut both = |frame: &mut Frame<Slot>, step| {
            respond(frame, step);
            learn(frame, step);
        };
        matrix.passes(&pass, steps, frame, Between::Call(&mut both));
    }

    /// Brings the weights up to date with the steps before `now`.
    pub fn settle(
        &mut self,
        shared: &Shared<T>,
        now: u64,
        frame: &mut Frame<Slot>,
        scratch: &mut Scratch<T>,
    ) {
        self.pass(shared, None, frame, scratch);
        self.show(&shared.feeds[self.index], now, frame);
    }

    pub(super) fn show(&mut self, feed: &Feed<T>, now: u64, frame: &mut Frame<Slot>) {
        let Some(matrix) = &mut self.matrix else { return };
        if let (Some(deferral), Some(overlaps)) = (&self.deferral, &feed.overlaps) {
            deferral.show(matrix, now, overlaps);
        }
        self.eligibility.iter().for_each(|eligibility| eligibility.show(matrix, frame));
    }

    /// Applies the pending change, and works out the product of a step.
    #[inline(always)]
    pub(super) fn pass(
        &mut self,
        shared: &Shared<T>,
        product_of: Option<u64>,
        frame: &mut Frame<Slot>,
        scratch: &mut Scratch<T>,
    ) {
        let (plan, pending) = (&shared.plan.links[self.index], self.pending.take());
        let (Some(matrix), Some(clocked)) = (&mut self.matrix, &plan.clocked) else { return };
        let Some(step) = product_of.or(pending.map(|pending| pending + 1)) else { return };
        let (link, cells) = (self.index, matrix.weights.len());
        let ring = |k: usize| scratch.sources.operand(shared, link, k, cells);
        let mut pass = Pass {
            change: None,
            x: ring(0),
            pairs: scratch.sources.pairs(&shared.feeds[link]),
            product: self.product.filter(|_| product_of.is_some()),
        };
        let upkeep = pending.map_or(Upkeep::default(), |pending| Upkeep::due(plan, pending));
        let bounds = finite_bounds(plan).filter(|_| !upkeep.normalize);
        match (&clocked.update, pending.filter(|&pending| is_due(pending, clocked.every))) {
            (Update::Fused(fused), Some(_)) => {
                pass.change = Some(fused_change(*fused, &self.side, ring, bounds))
            }
            (Update::Eligibility(own), Some(step)) => {
                let reward = own.reward.map(|reward| self.side.operands[reward]);
                self.eligibility
                    .iter_mut()
                    .for_each(|eligibility| eligibility.step(matrix, frame, reward, step));
            }
            (Update::Interpreted(rule), Some(step)) => {
                let (stream, rows) = (plan.stream.branch(self.rows.start as u64), &self.side.operands);
                let registers = scratch.cells.get_or_insert_with(|| CellFrame::new(rule, matrix));
                let columns = |k| ring(k).at(step);
                matrix
                    .interpret(registers, &CellInputs { step, frame: frame.memory(), rows, columns, stream });
                pass.change = Some(Change {
                    form: Form::Still,
                    rows: Default::default(),
                    columns: [pass.x; 2],
                    bounds,
                });
            }
            _ => {}
        }
        if let (true, Some(deferral), Some(overlaps)) =
            (self.defers, &mut self.deferral, &shared.feeds[link].overlaps)
        {
            return deferral.pass(matrix, &pass, [step, shared.prepared], pending.is_none(), overlaps, frame);
        }
        if upkeep.is_any() {
            if pass.change.is_some() {
                matrix.pass(&Pass { product: None, ..pass }, step, frame);
            }
            upkeep.apply(plan, clocked, matrix, self.rows.start, step - 1);
            pass.change = None;
        }
        if pass.change.is_some() || pass.product.is_some() {
            matrix.pass(&pass, step, frame);
        }
    }
}

#[inline(always)]
fn fused_change<'a, T: Real>(
    Fused { form, rows, columns }: Fused,
    side: &RuleSide,
    ring: impl Fn(usize) -> Ring<'a, T>,
    bounds: Option<[f64; 2]>,
) -> Change<'a, T> {
    let rows = [side.operands[rows[0]], side.operands[rows[1]], side.operands[rows[2]]];
    Change { form, rows, columns: [ring(columns[0]), ring(columns[1])], bounds }
}

fn finite_bounds(plan: &LinkPlan) -> Option<[f64; 2]> {
    Some(plan.projection.bounds).filter(|[low, high]| low.is_finite() || high.is_finite())
}
