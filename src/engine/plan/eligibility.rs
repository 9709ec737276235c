//! Recognises the rules whose eligibility needs no work for each synapse in each step.

use super::side::Operands;
use super::states::Lowered;
use crate::model::{Change, Event, Expr, Projection, Scope, Var};

/// `w += reward * e`, and then `e *= kept`.
pub struct EligibilityPlan {
    pub state: usize,
    pub kept: f64,
    /// The target's operand, unless nothing is learned.
    pub reward: Option<usize>,
}

/// The state `e` of a rule with `dw = reward * e`, where `e` just decays and each target has one reward.
/// Spikes must add to nothing else, and what they add must not depend on `e` or the weight.
pub fn eligibility(projection: &Projection) -> Option<usize> {
    let rule = projection
        .rule
        .as_ref()
        .filter(|rule| rule.every <= 1 && rule.cumsums.is_empty() && !projection.has_upkeep())?;
    let scopes = rule.state_scopes();
    let state = scopes.iter().position(|&scope| scope == Scope::Synapse)?;
    let Change::Derivative(slope) = &rule.states[state].change else { return None };
    let factor = |of: &Expr| {
        of.linear_in(Var::State(state)).filter(|(_, rest)| rest.is_zero()).map(|(factor, _)| factor)
    };
    let just_raises = |event: &Event| {
        let reads_own = |rise: &Expr| rise.reads(|var| var == Var::Weight || var == Var::State(state));
        event.weight.is_none()
            && event.states.iter().all(|(raised, rise)| *raised == state && !reads_own(rise))
    };
    let is_plain = !scopes[state + 1..].contains(&Scope::Synapse)
        && factor(slope)?.as_number()? <= 0.0
        && !factor(rule.dw.as_ref()?)?
            .reads(|var| ![Scope::Shared, Scope::Post].contains(&rule.scope_of(var, &scopes)))
        && rule.events().next().is_some()
        && rule.events().all(just_raises);
    is_plain.then_some(state)
}

impl EligibilityPlan {
    /// `dw` is the change over a step, of a rule whose [`eligibility`] is `state`.
    pub fn new(rule: &Lowered, state: usize, dw: Option<&Expr>, post: &mut Operands) -> Option<Self> {
        let factor = |of: &Expr| of.linear_in(Var::State(state)).map(|(factor, _)| factor);
        let reward = match dw {
            Some(dw) => Some(post.index(&factor(dw)?)),
            None => None,
        };
        Some(Self { state, kept: factor(&rule.states[&state].next)?.as_number()?, reward })
    }
}
