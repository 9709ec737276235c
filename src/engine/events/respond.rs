//! Runs `on_pre` and `on_post`.

use super::affine::{Affine, clip};
use super::traces::SpikeMemory;
use super::{Store, Synapses};
use crate::engine::feed::Feed;
use crate::engine::matrix::{Eligibility, Matrix};
use crate::engine::plan::{LinkPlan, Response, Slot};
use crate::equation::{CHUNK, Evaluator, Frame};
use crate::model::{Projection, Side, Var};
use crate::simd::*;

/// What a step of events can read and change beside the synapses themselves.
pub struct Surroundings<'a, T: Real> {
    pub step: u64,
    pub dt: f64,
    /// What a weight of 1 adds to a receptor as that is stored.
    pub gain: f64,
    pub plan: &'a LinkPlan,
    pub link: usize,
    /// The neuron that is row 0.
    pub first: usize,
    pub frame: &'a mut Frame<Slot>,
    pub matrix: Option<&'a mut Matrix<T>>,
    /// Where the matrix's weights lag behind theirs.
    pub eligibility: Option<&'a Eligibility>,
    pub source: &'a Feed<T>,
}

pub enum Responder {
    None,
    Affine(Affine),
    General(Box<General>),
}

pub struct General {
    evaluator: Evaluator<Var>,
    changed: Vec<Var>,
    /// The synapses that wait for the evaluator: where each weight is, its axon and its row.
    waiting: [[u32; CHUNK]; 3],
    count: usize,
}

impl Responder {
    #[inline(always)]
    pub fn affine(&self) -> Option<&Affine> {
        if let Self::Affine(affine) = self { Some(affine) } else { None }
    }

    pub fn new(response: &Response) -> Self {
        match response {
            Response::None => Self::None,
            Response::Affine { trace, factors } => Self::Affine(Affine::new(*trace, factors)),
            Response::General(changes) => {
                let (changed, increments): (Vec<_>, Vec<_>) = changes.iter().cloned().unzip();
                let evaluator = Evaluator::new(&increments);
                Self::General(Box::new(General { evaluator, changed, waiting: [[0; CHUNK]; 3], count: 0 }))
            }
        }
    }
}

impl<T: Real> Synapses<T> {
    /// Stage 4, after which the spikes join the targets' traces.
    #[inline(never)]
    pub(super) fn fire(&mut self, fired: &[u32], around: &mut Surroundings<T>) {
        let Self { table, store, traces, on_post, backlog, .. } = self;
        match on_post {
            Responder::None => {}
            Responder::Affine(affine) => {
                for rows in fired.chunks(CHUNK) {
                    affine.prepare(rows, traces, around);
                    let (step, bounds) = (around.step, around.plan.projection.bounds);
                    let (weights, slots) = weights_of(store, &mut around.matrix);
                    dispatch!(_simd => {
                        for (k, &row) in rows.iter().enumerate() {
                            let change = affine.change(k, traces, step, bounds);
                            match backlog {
                                Some(backlog) => backlog.push(row, step, &change, traces),
                                None => change.apply(weights, slots, table.incoming(row)),
                            }
                        }
                    });
                }
            }
            Responder::General(general) => {
                for &row in fired {
                    let synapses = table.incoming(row).map(|(at, axon)| [at, axon, row as usize]);
                    general.take(store, traces, around, Side::Post, synapses);
                }
                general.flush(store, traces, around, Side::Post);
            }
        }
        remember(traces, Side::Post, around.step, fired);
    }
}

/// Adds spikes of one side to its traces.
#[inline(always)]
pub fn remember(traces: &mut [Option<SpikeMemory>], side: Side, step: u64, neurons: &[u32]) {
    for trace in traces.iter_mut().flatten() {
        if trace.side == side {
            trace.add(neurons.iter().map(|&neuron| (step, neuron)));
        }
    }
}

/// The weights, and the slot of each position where they are a matrix's.
#[inline(always)]
pub(super) fn weights_of<'a, T: Real>(
    store: &'a mut Store<T>,
    matrix: &'a mut Option<&mut Matrix<T>>,
) -> (&'a mut [T], Option<&'a [u32]>) {
    match (store, matrix) {
        (Store::Own(weights), _) => (weights, None),
        (Store::Slots(slots), Some(matrix)) => (T::flat_mut(&mut matrix.weights), Some(slots)),
        _ => unreachable!("each plastic synapse has a weight"),
    }
}

impl General {
    /// Responds at `synapses`, each a position, axon and row, or keeps them for the next [`flush`](Self::flush).
    #[inline(always)]
    pub(super) fn take<T: Real>(
        &mut self,
        store: &mut Store<T>,
        traces: &[Option<SpikeMemory>],
        around: &mut Surroundings<T>,
        side: Side,
        mut synapses: impl Iterator<Item = [usize; 3]>,
    ) {
        loop {
            let ([slots, axons, rows], before) = (&mut self.waiting, self.count);
            let mut count = before;
            for (k, [at, axon, row]) in (before..CHUNK).zip(&mut synapses) {
                (slots[k], axons[k], rows[k], count) = (at as u32, axon as u32, row as u32, k + 1);
            }
            let is_all = count < CHUNK;
            if let (Store::Slots(places), Some(matrix)) = (&*store, around.matrix.as_deref()) {
                let (is_open, added) = (
                    side == Side::Post || around.plan.events.iter().all(|events| events.birth.is_none()),
                    before..count,
                );
                count = before;
                for k in added {
                    let slot = places[slots[k] as usize];
                    let is_reached =
                        is_open || around.source.reach(around.plan, matrix, axons[k], around.step)(slot);
                    (slots[count], axons[count], rows[count]) = (slot, axons[k], rows[k]);
                    count += usize::from(is_reached && matrix.is_alive(slot as usize));
                }
            }
            self.count = count;
            if is_all {
                return;
            } else if count == CHUNK {
                self.flush(store, traces, around, side);
            }
        }
    }

    pub(super) fn flush<T: Real>(
        &mut self,
        store: &mut Store<T>,
        traces: &[Option<SpikeMemory>],
        around: &mut Surroundings<T>,
        side: Side,
    ) {
        let (count, Self { evaluator, changed, waiting, .. }) = (std::mem::take(&mut self.count), self);
        let [slots, axons, rows] = waiting.each_ref().map(|list| &list[..count]);
        if slots.is_empty() {
            return;
        }
        evaluator.run(slots.len(), |var, out| match (var, own_values(var, store, &mut around.matrix)) {
            (_, Some(values)) => {
                out.iter_mut().zip(slots).for_each(|(value, &slot)| *value = values[slot as usize].widen())
            }
            (Var::Uniform(k) | Var::Normal(k), _) => {
                // A step's events come in one order, so its first synapse can name the chunk.
                let keys =
                    [around.first, side as usize, k, usize::from(var == Var::Uniform(k)), slots[0] as usize];
                let stream = keys
                    .iter()
                    .fold(around.plan.stream.branch(!around.step), |stream, &key| stream.branch(key as u64));
                if var == Var::Uniform(k) { stream.fill_uniform(0, out) } else { stream.fill_normal(0, out) }
            }
            _ => around.read(var, traces, [axons, rows], out),
        });
        for (k, &var) in changed.iter().enumerate() {
            if let (Some(eligibility), Some(matrix)) = (around.eligibility, &mut around.matrix) {
                eligibility.raise(matrix, around.frame, [slots, rows], evaluator.output(k));
                continue;
            }
            let bounds =
                if var == Var::Weight { around.plan.projection.bounds } else { Projection::UNBOUNDED };
            let values =
                own_values(var, store, &mut around.matrix).expect("events change what is the synapse's own");
            for (&slot, change) in slots.iter().zip(evaluator.output(k)) {
                values[slot as usize] = T::of(clip(values[slot as usize].widen() + change, bounds));
            }
        }
    }
}

/// The values of `var` by slot, if each synapse has its own.
fn own_values<'a, T: Real>(
    var: Var,
    store: &'a mut Store<T>,
    matrix: &'a mut Option<&mut Matrix<T>>,
) -> Option<&'a mut [T]> {
    match var {
        Var::Weight => Some(weights_of(store, matrix).0),
        Var::State(k) => matrix.as_mut()?.states.get_mut(&k).map(|state| T::flat_mut(state)),
        _ => None,
    }
}

impl<T: Real> Surroundings<'_, T> {
    /// The values of a variable of one side, or of none, for synapses of these axons and rows.
    pub(super) fn read(
        &self,
        var: Var,
        traces: &[Option<SpikeMemory>],
        [axons, rows]: [&[u32]; 2],
        out: &mut [f64],
    ) {
        let mut gather = |neurons: &[u32], value: &dyn Fn(usize) -> f64| {
            out.iter_mut().zip(neurons).for_each(|(out, &neuron)| *out = value(neuron as usize));
        };
        let of_source =
            self.plan.events.iter().flat_map(|events| &events.operands).find(|(read, _)| *read == var);
        match (var, of_source) {
            (_, Some(&(_, operand))) => {
                let values = T::flat(self.source.operand(operand, self.step));
                gather(axons, &|axon| values[axon].widen());
            }
            (Var::Trace(k), _) => {
                let trace = traces[k].as_ref().expect("a trace that is read is kept");
                trace.read(self.step, if trace.side == Side::Pre { axons } else { rows }, out);
            }
            (Var::Time, _) => out.fill(self.step as f64 * self.dt),
            (Var::Step, _) => out.fill(self.step as f64),
            (Var::I, _) => {
                gather(rows, &|row| (self.first + row) as f64 - self.plan.projection.to.range.start as f64)
            }
            (Var::J, _) => gather(axons, &|axon| self.source.source_of(axon) as f64),
            _ => {
                let place = match var {
                    Var::Neuron(_, k) => {
                        self.frame.find(Slot::Integrated(k)).or(self.frame.find(Slot::Variable(k)))
                    }
                    _ => self.frame.find(Slot::Rule(self.link, var)),
                };
                let values = &self.frame[place.expect("the target's frame holds the rest")];
                out.iter_mut().zip(rows).for_each(|(out, &row)| *out = values[row as usize]);
            }
        }
    }
}
