//! Stage 3: spikes arrive, reach their targets, and run `on_pre`.

use super::fan::Fan;
use super::lookahead::Lookahead;
use super::respond::{Responder, remember, weights_of};
use super::{Store, Surroundings, Synapses, Table};
use crate::engine::plan::Slot;
use crate::engine::spike_log::SpikeLog;
use crate::equation::{CHUNK, Frame, Place};
use crate::model::Side;
use crate::simd::*;

/// How many arrivals ahead rows are fetched from memory.
const FETCHED_AHEAD: usize = 4;

/// How arrivals are taken.
pub enum Route<T> {
    ByRow,
    /// All synapses have one weight, for good.
    Fanned(Fan),
    /// Axons have so few synapses, and so plain a rule, that setting up for each would be most of the work.
    Singly(Place),
    /// The same, onto one line of neurons.
    Ahead(Lookahead<T>),
}

impl<T: Real> Synapses<T> {
    pub(super) fn choose_route(&self) -> Route<T> {
        let Some(receptor) = self.receptor.filter(|_| self.resources.is_none()) else { return Route::ByRow };
        let is_plain = match &self.on_pre {
            Responder::None => true,
            Responder::Affine(affine) => affine.is_fixed(),
            Responder::General(_) => false,
        };
        match self.store {
            Store::Same(weight) => Route::Fanned(Fan::new(weight.widen(), receptor)),
            Store::Own(_) if is_plain && self.backlog.is_none() && receptor.range().len() == 1 => {
                Route::Ahead(Lookahead::new(receptor))
            }
            Store::Own(_) if is_plain && self.table.fanout < f64::LANES => Route::Singly(receptor),
            _ => Route::ByRow,
        }
    }

    /// Does all of a step if it is no more than delivering, and tells whether it was.
    #[inline(always)]
    pub fn coast<S: Simd>(
        &mut self,
        simd: S,
        step: u64,
        (gain, fires): (f64, bool),
        arrivals: &SpikeLog,
        frame: &mut Frame<Slot>,
    ) -> bool {
        match &mut self.route {
            Route::Ahead(ahead) if step + 1 < ahead.steps.end && !fires => {
                ahead.deliver(simd, step, gain, &mut frame.memory()[ahead.receptor.range().start]);
            }
            Route::Fanned(fan) => fan.deliver(&self.table, arrivals.onward(step), gain, frame),
            _ => return false,
        }
        true
    }

    /// A step that starts or ends a look ahead.
    #[inline(never)]
    pub(super) fn arrive_ahead(&mut self, fires: bool, around: &mut Surroundings<T>) {
        let Self {
            route: Route::Ahead(ahead), store: Store::Own(weights), table, traces, on_pre, tick, ..
        } = self
        else {
            return;
        };
        let (step, arrivals) = (around.step, &around.source.arrivals);
        let end = if fires { step + 1 } else { arrivals.end().min((step | *tick).saturating_add(1)) };
        let change = on_pre.affine().map(|affine| affine.fixed(traces, around.plan.projection.bounds));
        let receptor = &mut around.frame.memory()[ahead.receptor.range().start];
        dispatch!(simd => {
            if ahead.steps.is_empty() {
                ahead.take(step..end, arrivals, (table, weights), change);
            }
            ahead.deliver(simd, step, around.gain, receptor);
        });
        if fires || step + 1 == ahead.steps.end {
            ahead.confirm(step + 1, arrivals, (table, weights), traces);
        }
    }

    /// The first `count` of `onward` are this step's axons, and the rest those of later steps.
    #[inline(always)]
    pub(super) fn arrive(&mut self, count: usize, onward: &[u32], around: &mut Surroundings<T>) {
        match self.route {
            Route::Singly(receptor) => {
                dispatch!(_simd => self.arrive_singly(&onward[..count], receptor, around))
            }
            _ => self.arrive_by_row(count, onward, around),
        }
    }

    #[inline(always)]
    fn arrive_singly(&mut self, axons: &[u32], receptor: Place, around: &mut Surroundings<T>) {
        let Store::Own(weights) = &mut self.store else { return };
        let (gain, receptors, bounds) =
            (around.gain, &mut around.frame[receptor], around.plan.projection.bounds);
        let change = self.on_pre.affine().map(|affine| affine.fixed(&self.traces, bounds)(around.step));
        for &axon in axons {
            for (at, target) in self.table.outgoing(axon) {
                receptors[target] += gain * weights[at].widen();
                if let Some(change) = &change {
                    change.apply_to(&mut weights[at], target);
                }
            }
        }
        remember(&mut self.traces, Side::Pre, around.step, axons);
    }

    #[inline(never)]
    fn arrive_by_row(&mut self, count: usize, onward: &[u32], around: &mut Surroundings<T>) {
        for (axons, first) in onward[..count].chunks(CHUNK).zip((0..).step_by(CHUNK)) {
            if let Responder::Affine(affine) = &mut self.on_pre {
                affine.prepare(axons, &self.traces, around);
            }
            dispatch!(simd => {
                for (k, &axon) in axons.iter().enumerate() {
                    let later = onward.get(first + k + FETCHED_AHEAD).copied();
                    if let Some(later) = later {
                        self.prefetch(later);
                    }
                    self.arrive_on(simd, (axon, later), k, around);
                }
            });
            let Self { table, store, traces, on_pre: Responder::General(general), .. } = self else {
                continue;
            };
            for &axon in axons {
                let synapses = table.outgoing(axon).map(|(at, row)| [at, axon as usize, row]);
                general.take(store, traces, around, Side::Pre, synapses);
            }
            general.flush(store, traces, around, Side::Pre);
            remember(traces, Side::Pre, around.step, axons);
        }
    }

    #[inline(always)]
    fn prefetch(&self, axon: u32) {
        let weights = if let Store::Own(weights) = &self.store { &weights[..] } else { &[] };
        match &self.backlog {
            // The rest of the row is fetched while the backlog is applied.
            Some(backlog) => {
                backlog.prefetch(axon, &self.traces);
                self.table.prefetch(axon, weights, 1);
            }
            None => self.table.prefetch(axon, weights, Table::MOST_FETCHED),
        }
    }

    /// All that needs no evaluator, while the row is in the cache. The axon is number `k` of its chunk.
    #[inline(always)]
    fn arrive_on<S: Simd>(
        &mut self,
        simd: S,
        (axon, later): (u32, Option<u32>),
        k: usize,
        around: &mut Surroundings<T>,
    ) {
        if let (Some(backlog), Store::Own(weights)) = (&mut self.backlog, &mut self.store) {
            backlog.arrive(simd, (axon, later), around.step, &self.table, weights, &self.traces);
        }
        if let Some(receptor) = self.receptor {
            self.deliver(axon, receptor, around);
        }
        match &self.on_pre {
            Responder::General(_) => return,
            Responder::Affine(affine) => {
                let change = affine.change(k, &self.traces, around.step, around.plan.projection.bounds);
                let (weights, slots) = weights_of(&mut self.store, &mut around.matrix);
                change.apply_to_row(simd, &self.table, axon, weights, slots);
            }
            Responder::None => {}
        }
        remember(&mut self.traces, Side::Pre, around.step, &[axon]);
    }

    #[inline(always)]
    fn deliver(&mut self, axon: u32, receptor: Place, around: &mut Surroundings<T>) {
        let (projection, row) = (&around.plan.projection, self.table.row(axon));
        let mut gain = around.gain;
        if let (Some(resources), Some(short_term)) = (&mut self.resources, &projection.short_term) {
            gain *= resources.release(axon as usize, around.step, around.dt, short_term);
        }
        let targets = &self.table.targets[row.clone()];
        if let (Some(eligibility), Some(matrix), Store::Slots(slots)) =
            (around.eligibility, &around.matrix, &self.store)
        {
            return eligibility.deliver(matrix, around.frame, (&slots[row], targets), gain, receptor);
        }
        let receptors = &mut around.frame[receptor];
        match (&self.store, around.matrix.as_deref()) {
            (Store::Same(weight), _) => {
                add(receptors, targets, std::iter::repeat_n(*weight, targets.len()), gain)
            }
            (Store::Own(weights), _) => add(receptors, targets, weights[row].iter().copied(), gain),
            (Store::Slots(slots), Some(matrix)) => {
                let (weights, reaches) =
                    (T::flat(&matrix.weights), around.source.reach(around.plan, matrix, axon, around.step));
                let weights = slots[row]
                    .iter()
                    .map(|&slot| if reaches(slot) { weights[slot as usize] } else { T::default() });
                add(receptors, targets, weights, gain);
            }
            (Store::Slots(_), None) => unreachable!("slots are a matrix's"),
        }
    }
}

#[inline(always)]
fn add<T: Real>(receptors: &mut [f64], targets: &[u16], weights: impl Iterator<Item = T>, gain: f64) {
    for (&target, weight) in targets.iter().zip(weights) {
        receptors[usize::from(target)] += gain * weight.widen();
    }
}
