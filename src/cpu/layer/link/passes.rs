//! A link's passes over its matrix.

use std::ops::Range;

use super::scratch::Scratch;
use super::{Link, load};
use crate::cpu::layer::Shared;
use crate::cpu::layer::upkeep::{Upkeep, is_due};
use crate::cpu::matrix::{CellInputs, CellRegisters, Change, Deferral, Pass};
use crate::cpu::plan::{ClockedPlan, Fused, LinkPlan, Slot, Update, UpdateForm};
use crate::cpu::ring::Ring;
use crate::cpu::side::RuleSide;
use crate::equation::RegisterFile;
use crate::ir::Occasion;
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
    /// For all but the last it has the neurons `respond`.
    pub fn stream(
        &mut self,
        shared: &Shared<T>,
        steps: Range<u64>,
        registers: &mut RegisterFile<Slot>,
        scratch: &Scratch<T>,
        mut respond: impl FnMut(&mut RegisterFile<Slot>, u64),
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
            pairs: scratch.sources.pairs(&shared.buffers[link]),
            product: self.product,
        };
        let mut learn = |registers: &mut RegisterFile<Slot>, step: u64| {
            self.side
                .step(registers, step, |var, out| load(shared, plan, var, step, &[], &self.targets, out));
        };
        learn(registers, steps.start - 1);
        let mut both = |registers: &mut RegisterFile<Slot>, step| {
            respond(registers, step);
            learn(registers, step);
        };
        matrix.passes(&pass, steps, registers, &mut both);
    }

    /// Lets readers see the weights after the steps before `now`.
    pub fn complete(
        &mut self,
        shared: &Shared<T>,
        now: u64,
        registers: &mut RegisterFile<Slot>,
        scratch: &mut Scratch<T>,
    ) {
        self.pass(shared, None, registers, scratch);
        let Some(matrix) = &mut self.matrix else { return };
        if let (Some(deferral), Some(overlaps)) = (&self.deferral, &shared.buffers[self.index].overlaps) {
            deferral.show(matrix, now, overlaps);
        }
        self.eligibility.iter().for_each(|eligibility| eligibility.show(matrix, registers));
    }

    /// Applies the pending change, and works out the product of a step.
    #[inline(always)]
    pub(super) fn pass(
        &mut self,
        shared: &Shared<T>,
        product_of: Option<u64>,
        registers: &mut RegisterFile<Slot>,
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
            pairs: scratch.sources.pairs(&shared.buffers[link]),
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
                let targets = self.targets.first().map_or(0..0, |(rows, _)| rows.clone());
                self.eligibility.iter_mut().for_each(|eligibility| {
                    eligibility.step(matrix, registers, (reward, targets.clone()), step)
                });
            }
            (Update::Interpreted(rule), Some(step)) => {
                let (draws, rows) = (plan.draws.at(Occasion::Clock, step), &self.side.operands);
                let own = scratch.cells.get_or_insert_with(|| CellRegisters::new(rule, matrix));
                let columns = |k| ring(k).at(step);
                matrix.interpret(
                    own,
                    &CellInputs { step, registers: registers.memory(), rows, columns, draws },
                );
                pass.change = Some(Change {
                    form: UpdateForm::Still,
                    rows: Default::default(),
                    columns: [pass.x; 2],
                    bounds,
                });
            }
            _ => {}
        }
        if let (true, Some(deferral), Some(overlaps)) =
            (self.defers, &mut self.deferral, &shared.buffers[link].overlaps)
        {
            return deferral.pass(
                matrix,
                &pass,
                [step, shared.prepared],
                pending.is_none(),
                overlaps,
                registers,
            );
        }
        if upkeep.is_any() {
            if pass.change.is_some() {
                matrix.pass(&Pass { product: None, ..pass }, step, registers);
            }
            upkeep.apply(plan, matrix, self.normalizes_by_cells, step - 1);
            pass.change = None;
        }
        if pass.change.is_some() || pass.product.is_some() {
            matrix.pass(&pass, step, registers);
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
