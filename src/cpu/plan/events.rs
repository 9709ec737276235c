//! Compiles what a rule does when a spike arrives or the target fires.

use std::collections::BTreeSet;

use super::side::Operands;
use super::{NeuronPlan, Slot};
use crate::equation::Formulas;
use crate::ir::{Accumulation, Kind, Rule};
use crate::model::{Expr, Scope, Side, Var};

pub enum Response {
    None,
    /// `w += (a w + b) trace + (c w + d)`, where the trace is the other side's, and
    /// `[a, b, c, d]` are the same for all synapses of the neuron that has the spike.
    Affine {
        trace: Option<usize>,
        factors: [Expr; 4],
        /// Unless all are constants.
        formulas: Option<Formulas<Var>>,
    },
    /// What is changed, and the increments.
    General(Vec<Var>, Formulas<Var>),
}

pub struct EventPlan {
    /// Where spikes go, if they are delivered.
    pub receptor: Option<Slot>,
    pub on_pre: Response,
    pub on_post: Response,
    /// What events read of the source's side, and the operand that holds each.
    pub operands: Vec<(Var, usize)>,
    /// The variables of a spiking target that they read, but for the voltage, whose jumps are kept apart.
    pub target_variables: Vec<usize>,
}

impl EventPlan {
    pub fn new(
        rule: &Rule,
        receptor: Option<usize>,
        neurons: &NeuronPlan,
        pre: &mut Operands,
        may_be_affine: bool,
    ) -> Self {
        let read: BTreeSet<Var> =
            rule.on_pre.iter().chain(&rule.on_post).flat_map(|(_, change)| change.vars()).collect();
        let of_source =
            |var: &&Var| matches!(var, Var::State(_) | Var::Neuron(..)) && rule.scope(**var) == Scope::Pre;
        let of_target = |var: &Var| match *var {
            Var::Neuron(Side::Post, variable @ 1..) if neurons.kind == Kind::Spiking => Some(variable),
            _ => None,
        };
        let respond = |changes: &[(Var, Expr)], own| match changes {
            [] => Response::None,
            [(Var::Weight, change)] if may_be_affine && let Some(response) = affine(rule, change, own) => {
                response
            }
            _ => {
                let (changed, increments): (_, Vec<_>) = changes.iter().cloned().unzip();
                Response::General(changed, Formulas::new(&increments))
            }
        };
        Self {
            receptor: receptor.map(|variable| neurons.receptor(variable)),
            on_pre: respond(&rule.on_pre, Side::Pre),
            on_post: respond(&rule.on_post, Side::Post),
            operands: read.iter().filter(of_source).map(|&var| (var, pre.index(&var.into()))).collect(),
            target_variables: read.iter().filter_map(of_target).collect(),
        }
    }
}

/// `own` is the side that has the spike.
fn affine(rule: &Rule, change: &Expr, own: Side) -> Option<Response> {
    let is_foreign =
        |var: &Var| *var != Var::Weight && ![Scope::Shared, own.into()].contains(&rule.scope(*var));
    let (trace, (with_trace, without)) =
        match change.vars().into_iter().filter(is_foreign).collect::<Vec<_>>()[..] {
            [] => (None, (0.0.into(), change.clone())),
            [var @ Var::Trace(k)] if rule.traces[k].accumulation != Accumulation::Age => {
                (Some(k), change.linear_in(var)?)
            }
            _ => return None,
        };
    let ((a, b), (c, d)) = (with_trace.linear_in(Var::Weight)?, without.linear_in(Var::Weight)?);
    let factors = [a, b, c, d];
    let formulas = (!factors.iter().all(Expr::is_constant)).then(|| Formulas::new(&factors));
    Some(Response::Affine { trace, factors, formulas })
}
