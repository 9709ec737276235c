//! Compiles what a rule does when a spike arrives or the target fires.

use super::states::Lowered;
use crate::model::{Event, Expr, Scope, ShortTerm, Side, Trace, TraceKind, Var};

pub enum Response {
    None,
    /// `w += (a w + b) trace + (c w + d)`, where the trace is the other side's, and
    /// `[a, b, c, d]` are the same for all synapses of the neuron that has the spike.
    Affine {
        trace: Option<usize>,
        factors: [Expr; 4],
    },
    /// The increments of the weight and of states.
    General(Vec<(Var, Expr)>),
}

pub struct EventPlan {
    /// Where spikes go, if they are delivered.
    pub receptor: Option<super::Slot>,
    pub short_term: Option<ShortTerm>,
    /// The rule's traces, of which events keep only those that they read.
    pub traces: Vec<Option<Trace>>,
    pub on_pre: Response,
    pub on_post: Response,

    /// What events read of the source's side, and the operand that holds each.
    pub operands: Vec<(Var, usize)>,
    /// The variables of a spiking target that they read, but for the voltage, whose jumps are kept apart.
    pub target_variables: Vec<usize>,
    pub birth: Option<usize>,
}

impl Response {
    /// `own` is the side that has the spike.
    pub fn new(rule: &Lowered, event: &Event, own: Side, learning: bool, pruned: bool) -> Self {
        let weight = event.weight.as_ref().filter(|_| learning).map(Expr::with_reciprocals);
        if let Some(weight) = weight.as_ref().filter(|_| event.states.is_empty() && !pruned)
            && let Some(affine) = Self::affine(rule, weight, own)
        {
            return affine;
        }
        let states = event.states.iter().map(|(state, change)| (Var::State(*state), change.clone()));
        let changes: Vec<_> = weight.map(|change| (Var::Weight, change)).into_iter().chain(states).collect();
        if changes.is_empty() { Self::None } else { Self::General(changes) }
    }

    fn affine(rule: &Lowered, change: &Expr, own: Side) -> Option<Self> {
        let is_foreign =
            |var: &Var| *var != Var::Weight && ![Scope::Shared, own.into()].contains(&rule.scope(*var));
        let (trace, (with_trace, without)) =
            match change.vars().into_iter().filter(is_foreign).collect::<Vec<_>>()[..] {
                [] => (None, (0.0.into(), change.clone())),
                [var @ Var::Trace(k)] if rule.rule.traces[k].kind != TraceKind::Since => {
                    (Some(k), change.linear_in(var)?)
                }
                _ => return None,
            };
        let ((a, b), (c, d)) = (with_trace.linear_in(Var::Weight)?, without.linear_in(Var::Weight)?);
        Some(Self::Affine { trace, factors: [a, b, c, d] })
    }
}
