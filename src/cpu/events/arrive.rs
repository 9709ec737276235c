//! Spikes arrive, reach their targets, and run `on_pre`.

use super::deferred::DeferredPost;
use super::lookahead::Lookahead;
use super::respond::{Responder, remember, weights_of};
use super::traces::Traces;
use super::{Csr, Store, Surroundings, Synapses};
use crate::cpu::plan::{LinkPlan, Slot};
use crate::equation::{CHUNK, Offset, RegisterFile};
use crate::model::Side;
use crate::simd::*;

/// How many arrivals ahead rows are fetched from memory.
const FETCHED_AHEAD: usize = 4;

impl<T: Real> Synapses<T> {
    /// Whether all arrivals of a step make one change, if any.
    #[inline(always)]
    fn responds_alike(&self) -> bool {
        matches!(self.on_pre, Responder::None) || self.on_pre.affine().is_some_and(|it| it.is_fixed())
    }

    /// A look ahead, if the targets are one vector of neurons and the response to an arrival is fixed.
    pub(super) fn plan_lookahead(&self, plan: &LinkPlan) -> Option<Lookahead<T>> {
        let receptor = self.receptor.filter(|receptor| receptor.range().len() == 1)?;
        let is_plain = matches!(self.store, Store::Own(_)) && self.resources.is_none() && !self.defers();
        (self.responds_alike()
            && is_plain
            && plan.projection.dendritic_delay == 0
            && !plan.projection.has_upkeep())
        .then(|| Lookahead::new(receptor))
    }

    /// Does all of a step that a look ahead has covered, and tells whether this was one.
    #[inline(always)]
    pub fn deliver_ahead<S: Simd>(
        &mut self,
        simd: S,
        step: u64,
        gain: f64,
        registers: &mut RegisterFile<Slot>,
    ) -> bool {
        let Some(ahead) = self.lookahead.as_ref().filter(|ahead| step + 1 < ahead.steps.end) else {
            return false;
        };
        ahead.deliver(simd, step, gain, &mut registers.memory()[ahead.receptor.range().start]);
        true
    }

    /// A step that starts or ends a look ahead.
    #[inline(never)]
    pub(super) fn arrive_ahead(&mut self, fires: bool, around: &mut Surroundings<T>) {
        let Self { lookahead: Some(ahead), store: Store::Own(weights), csr, traces, on_pre, tick, .. } = self
        else {
            return;
        };
        let (step, arrivals) = (around.step, &around.source.arrivals);
        let end = if fires { step + 1 } else { arrivals.end().min((step | *tick).saturating_add(1)) };
        let change = on_pre.affine().map(|affine| affine.fixed(traces, around.plan.projection.bounds));
        let receptor = &mut around.registers.memory()[ahead.receptor.range().start];
        dispatch!(simd => {
            if ahead.steps.is_empty() {
                ahead.take(step..end, arrivals, (csr, weights), change);
            }
            ahead.deliver(simd, step, around.gain, receptor);
        });
        if fires || step + 1 == ahead.steps.end {
            ahead.confirm(step + 1, arrivals, (csr, weights), traces);
        }
    }

    /// The first `count` of `onward` are this step's axons, and the rest those of later steps.
    #[inline(never)]
    pub(super) fn arrive(&mut self, count: usize, onward: &[u32], around: &mut Surroundings<T>) {
        let is_general = matches!(self.on_pre, Responder::General(_));
        let waits = self.deferred.as_mut().is_some_and(|deferred| deferred.count(count));
        let has_other_work = !is_general || self.receptor.is_some() || waits;
        for (axons, first) in onward[..count].chunks(CHUNK).zip((0..).step_by(CHUNK)) {
            if let (Responder::Backlog(backlog), Store::Own(weights)) = (&mut self.on_post, &mut self.store) {
                backlog.apply(axons.iter().copied(), &self.csr, weights, around.variables);
            }
            if let Responder::Affine(affine) = &mut self.on_pre {
                affine.prepare(axons, &self.traces, around);
            }
            if self.csr.fanout < f64::LANES
                && self.responds_alike()
                && self.resources.is_none()
                && !matches!(self.store, Store::Slots(_))
            {
                dispatch!(_simd => self.visit_together(axons, around));
            } else if has_other_work {
                dispatch!(simd => self.visit(simd, (axons.len(), &onward[first..]), waits, around));
            }
            if let Self { csr, store, traces, on_pre: Responder::General(general), .. } = self {
                general.arrive((csr, store), traces, around, (axons.len(), &onward[first..]));
            }
            remember(&mut self.traces, Side::Pre, around.step, axons);
        }
    }

    /// As [`visit`](Self::visit), for rows so short that one loop over all their synapses is quicker.
    #[inline(always)]
    fn visit_together(&mut self, axons: &[u32], around: &mut Surroundings<T>) {
        let (targets, reached) = (&self.csr.targets[..], self.csr.rows(axons, &mut self.reached));
        let synapses = reached.iter().map(|&at| (at as usize, usize::from(targets[at as usize])));
        if let Some(receptor) = self.receptor {
            let (receptors, gain) = (&mut around.registers[receptor], around.gain);
            match &self.store {
                Store::Same(weight) => {
                    add(receptors, synapses.clone().map(|(_, target)| (target, *weight)), gain)
                }
                Store::Own(weights) => {
                    add(receptors, synapses.clone().map(|(at, target)| (target, weights[at])), gain)
                }
                Store::Slots(_) => unreachable!("the matrix has the weights"),
            }
        }
        if let (Responder::Affine(affine), Store::Own(weights)) = (&self.on_pre, &mut self.store) {
            affine
                .change(0, &self.traces, around.step, around.plan.projection.bounds)
                .apply(weights, None, synapses);
        }
    }

    /// All that needs no evaluator at the first `count` of the `onward` axons, each while its row is in the cache.
    #[inline(always)]
    fn visit<S: Simd>(
        &mut self,
        simd: S,
        (count, onward): (usize, &[u32]),
        waits: bool,
        around: &mut Surroundings<T>,
    ) {
        let (step, bounds, gain) = (around.step, around.plan.projection.bounds, around.gain);
        let visits = onward[..count]
            .iter()
            .enumerate()
            .map(|(k, &axon)| (k, axon, onward.get(k + FETCHED_AHEAD).copied()));
        // The weights are delivered from where the response has them at hand.
        if let Self {
            on_pre: Responder::Affine(affine),
            store: Store::Own(weights),
            resources: None,
            csr,
            traces,
            deferred,
            ..
        } = self
            && affine.takes_vectors(csr)
        {
            let (mut deferred, mut receptors) =
                (deferred.as_mut().filter(|_| waits), self.receptor.map(|it| &mut around.registers[it]));
            let (weights, mut change) = (&mut weights[..], affine.change(0, traces, step, bounds));
            for (k, axon, later) in visits {
                approach(simd, (axon, later), step, (csr, weights), deferred.as_deref_mut(), traces);
                if !affine.is_fixed() {
                    change = affine.change(k, traces, step, bounds);
                }
                change.apply_to_row(simd, csr, axon, weights, receptors.as_deref_mut().map(|it| (it, gain)));
            }
            return;
        }
        for (k, axon, later) in visits {
            let weights = if let Store::Own(weights) = &mut self.store { &mut weights[..] } else { &mut [] };
            approach(
                simd,
                (axon, later),
                step,
                (&self.csr, weights),
                self.deferred.as_mut().filter(|_| waits),
                &self.traces,
            );
            if let Some(receptor) = self.receptor {
                self.deliver(axon, receptor, around);
            }
            if let Responder::Affine(affine) = &self.on_pre {
                let (weights, slots) = weights_of(&mut self.store, &mut around.matrix);
                let change = affine.change(k, &self.traces, step, bounds);
                if slots.is_none() && affine.takes_vectors(&self.csr) {
                    change.apply_to_row(simd, &self.csr, axon, weights, None);
                } else {
                    change.apply(weights, slots, self.csr.outgoing(axon));
                }
            }
        }
    }

    #[inline(always)]
    fn deliver(&mut self, axon: u32, receptor: Offset, around: &mut Surroundings<T>) {
        let (projection, row) = (&around.plan.projection, self.csr.row(axon));
        let mut gain = around.gain;
        if let (Some(resources), Some(short_term)) = (&mut self.resources, &projection.short_term) {
            gain *= resources.release(axon as usize, around.step, around.dt, short_term);
        }
        let targets = &self.csr.targets[row.clone()];
        if let (Some(eligibility), Some(matrix), Store::Slots(slots)) =
            (around.eligibility, &around.matrix, &self.store)
        {
            return eligibility.deliver(matrix, around.registers, (&slots[row], targets), gain, receptor);
        }
        let (receptors, targets) =
            (&mut around.registers[receptor], targets.iter().map(|&target| usize::from(target)));
        match (&self.store, around.matrix.as_deref()) {
            (Store::Same(weight), _) => add(receptors, targets.map(|target| (target, *weight)), gain),
            (Store::Own(weights), _) => add(receptors, targets.zip(weights[row].iter().copied()), gain),
            (Store::Slots(slots), Some(matrix)) => {
                let (weights, reaches) =
                    (T::flat(&matrix.weights), around.source.reach(around.plan, matrix, axon, around.step));
                let weights = slots[row]
                    .iter()
                    .map(|&slot| if reaches(slot) { weights[slot as usize] } else { T::default() });
                add(receptors, targets.zip(weights), gain);
            }
            (Store::Slots(_), None) => unreachable!("slots are a matrix's"),
        }
    }
}

/// Starts to load the row of a `later` axon, and applies what is `deferred` on this one.
#[inline(always)]
fn approach<T: Real, S: Simd>(
    simd: S,
    (axon, later): (u32, Option<u32>),
    step: u64,
    (csr, weights): (&Csr, &mut [T]),
    deferred: Option<&mut DeferredPost>,
    traces: &[Option<Traces>],
) {
    match (deferred, later) {
        (Some(deferred), _) => {
            if let Some(later) = later {
                // The rest of a long row is fetched while the deferred changes are applied.
                deferred.prefetch(later, traces);
                csr.prefetch(later, weights, if csr.fanout < 32 { 32 } else { 1 });
            }
            deferred.arrive(simd, (axon, later), step, csr, weights, traces);
        }
        (None, Some(later)) => csr.prefetch(later, weights, Csr::MOST_FETCHED),
        (None, None) => {}
    }
}

#[inline(always)]
fn add<T: Real>(receptors: &mut [f64], synapses: impl Iterator<Item = (usize, T)>, gain: f64) {
    for (target, weight) in synapses {
        receptors[target] += gain * weight.widen();
    }
}
