//! Runs `on_pre` and `on_post`.

use super::affine::Affine;
use super::backlog::Backlog;
use super::general::General;
use super::traces::Traces;
use super::{Store, Surroundings, Synapses};
use crate::cpu::matrix::Matrix;
use crate::cpu::plan::Response;
use crate::equation::CHUNK;
use crate::model::Side;
use crate::simd::*;

pub enum Responder {
    None,
    Affine(Affine),
    General(Box<General>),
    Backlog(Box<Backlog>),
}

impl Responder {
    #[inline(always)]
    pub fn affine(&self) -> Option<&Affine> {
        if let Self::Affine(affine) = self { Some(affine) } else { None }
    }

    pub fn new(response: &Response, numbers: &[f64]) -> Self {
        match response {
            Response::None => Self::None,
            Response::Affine { trace, factors, formulas } => {
                Self::Affine(Affine::new(*trace, factors, formulas.as_ref(), numbers))
            }
            Response::General(effects, formulas) => {
                Self::General(Box::new(General::new(effects.clone(), formulas.evaluator(numbers))))
            }
        }
    }
}

impl<T: Real> Synapses<T> {
    /// Runs `on_post`, after which the spikes join the targets' traces.
    #[inline(never)]
    pub(super) fn fire(&mut self, fired: &[u32], around: &mut Surroundings<T>) {
        let Self { csr, store, traces, on_post, deferred, .. } = self;
        match on_post {
            Responder::None => {}
            Responder::Affine(affine) => {
                for rows in fired.chunks(CHUNK) {
                    affine.prepare(rows, traces, around);
                    let (step, bounds) = (around.step, around.plan.projection.bounds);
                    let (weights, slots) = weights_of(store, &mut around.matrix);
                    dispatch!(simd => {
                        for (k, &row) in rows.iter().enumerate() {
                            let change = affine.change(k, traces, step, bounds);
                            match deferred {
                                Some(deferred) => deferred.push(simd, (row, step), &change, (csr, weights), traces),
                                None if csr.is_one_neuron && slots.is_none() => change.apply_to_all(&mut weights[..csr.len()]),
                                None => change.apply(weights, slots, csr.incoming(row)),
                            }
                        }
                    });
                }
            }
            Responder::Backlog(backlog) => backlog.push(fired, traces, around),
            Responder::General(general) => {
                for &row in fired {
                    let synapses = csr.incoming(row).map(|(at, axon)| [at, axon, row as usize]);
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
pub fn remember(traces: &mut [Option<Traces>], side: Side, step: u64, neurons: &[u32]) {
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
