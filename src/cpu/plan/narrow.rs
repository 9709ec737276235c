//! Finds the variables that move alike at all synapses of a neuron, and rewrites a rule to keep them once for each.
//!
//! Transmitter in the cleft is one: only the source's spikes raise it, and it reads nothing else.

use std::collections::{BTreeMap, BTreeSet};

use crate::cpu::sizing::fits_side_by_side;
use crate::ir::{Accumulation, Effect, Kind, Requirements, Rule, Trace};
use crate::model::{Expr, Projection, Scope, Side, Var};

/// Narrows what it can of a projection's `rule`, and gives those variables with their sides.
/// The rule stays the same as long as their values agree.
pub fn narrow(rule: &mut Rule, projection: &Projection, needs: &Requirements) -> BTreeMap<usize, Side> {
    let synapses = projection.synapse_count();
    let mut narrowed = BTreeMap::new();
    // A pruned synapse misses spikes.
    if fits_side_by_side(projection, needs) || projection.prune.is_some() || needs.eligibility.is_some() {
        return narrowed;
    }
    for (side, neurons) in [(Side::Pre, projection.axon_count()), (Side::Post, projection.to.size() as f64)] {
        let alike = alike(rule, side, projection, needs.target);
        if synapses >= 2.0 * neurons && rule.moving_variables().any(|(k, _)| alike.contains(&k)) {
            move_to(rule, side, &alike);
            narrowed.extend(alike.into_iter().map(|k| (k, side)));
        }
    }
    narrowed
}

/// What the spikes of one side do to variable `k`.
fn effect_on(rule: &Rule, side: Side, k: usize) -> Option<&(Effect, Expr)> {
    let effects = if side == Side::Pre { &rule.on_pre } else { &rule.on_post };
    effects
        .iter()
        .find(|(effect, _)| [Effect::Add(Var::State(k)), Effect::Set(Var::State(k))].contains(effect))
}

fn alike(rule: &Rule, side: Side, projection: &Projection, target: Kind) -> BTreeSet<usize> {
    let other = if side == Side::Pre { Side::Post } else { Side::Pre };
    // The source's side steps in one go, so it has no value for what reads it between an arrival and the step's end.
    let within_step = rule
        .on_post
        .iter()
        .map(|(_, value)| value)
        .chain(rule.transmit.iter().filter(|_| target == Kind::Rate));
    let readers =
        within_step.filter(|_| side == Side::Pre).chain(rule.catch_up.iter().map(|(_, value)| value));
    let read: BTreeSet<Var> = readers.flat_map(Expr::vars).collect();
    let candidates = rule.own_variables().filter(|&(k, own)| {
        let starts_alike = !projection.starts_apart(k) && own.start.is_none() && own.window.is_none();
        starts_alike && !read.contains(&Var::State(k)) && effect_on(rule, other, k).is_none()
    });
    let mut alike: BTreeSet<usize> = candidates.map(|(k, _)| k).collect();
    loop {
        let is_foreign = |var| {
            !matches!(var, Var::State(k) if alike.contains(&k))
                && ![Scope::Shared, side.into()].contains(&rule.scope(var))
        };
        // Events see these at another moment than the clock does.
        let is_timed = |var| matches!(var, Var::Trace(_) | Var::Neuron(Side::Post, _));
        let differs = |k: &&usize| {
            rule.variables[k].next.reads(is_foreign)
                || effect_on(rule, side, **k)
                    .is_some_and(|(_, it)| it.reads(|var| is_foreign(var) || is_timed(var)))
        };
        let Some(&k) = alike.iter().find(differs) else { return alike };
        alike.remove(&k);
    }
}

/// What spikes did to the variables becomes part of all that the clock works out after them.
fn move_to(rule: &mut Rule, side: Side, variables: &BTreeSet<usize>) {
    let spike = Expr::from(Var::Trace(rule.traces.len()));
    rule.traces.push(Trace { side, accumulation: Accumulation::Set, rate: 0.0.into(), is_kept: false });
    let after = variables.iter().filter_map(|&k| {
        let (own, (effect, value)) = (Var::State(k), effect_on(rule, side, k)?);
        Some((own, spike.select(if *effect == Effect::Add(own) { value + own } else { value.clone() }, own)))
    });
    let after: BTreeMap<Var, Expr> = after.collect();
    let Rule { on_pre, on_post, dw, cumsums, variables: all, .. } = rule;
    for effects in [on_pre, on_post] {
        effects
            .retain(|(it, _)| !matches!(it, Effect::Add(var) | Effect::Set(var) if after.contains_key(var)));
    }
    all.iter_mut().filter(|(k, _)| variables.contains(k)).for_each(|(_, own)| own.scope = side.into());
    let steps = all.values_mut().flat_map(|it| [&mut it.next].into_iter().chain(&mut it.start));
    for value in steps.chain(dw).chain(cumsums) {
        *value = value.substitute(|var| after.get(&var).cloned().unwrap_or_else(|| var.into()));
    }
}
