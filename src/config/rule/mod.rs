//! Rules: a name from the catalogue, or equations.

mod functions;
mod scope;

use scope::RuleScope;

use super::context::Context;
use super::fields::{Fields, key_among};
use super::formula::{Definitions, Scope as _};
use super::merge::spelled_out;
use super::names::check_symbols;
use super::own::{Named, Own};
use super::tree::{Entry, Node};
use super::{Result, keys, limits};
use crate::model::{Change, Event, Expr, Population, Rule, Scope, Side, State, TraceKind, Var, catalogue};

/// The keys that hold equations.
const EQUATIONS: [&str; 6] = ["dw", "on_pre", "on_post", "state", "initial", "define"];
const RESERVED: [&str; 10] = ["w", "w_min", "w_max", "x", "y", "t", "n", "i", "j", "pi"];

/// The synapses that a rule acts on.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// Those that a parameter can name.
    pub populations: &'a [Population],
    pub pre: &'a Population,
    pub post: &'a Population,
    /// The number of postsynaptic neurons.
    pub targets: usize,
    pub bounds: [f64; 2],
}

impl Host<'_> {
    fn side(&self, side: Side) -> &Population {
        if side == Side::Pre { self.pre } else { self.post }
    }
}

pub fn read(context: &Context, node: &Node, host: Host) -> Result<Rule> {
    let table = spelled_out(node, Some(keys::section("rule")));
    let fields = table.fields("rule")?;
    let named = fields.read("name", named)?;
    if named.is_some() {
        fields.forbid(&EQUATIONS, "cannot stand beside `name`: a rule is either named or written out")?;
    }
    let body = named.map_or(Ok(fields), |named| named.body.fields("rule"))?;
    let own = Own::new(fields, named);
    own.check_listed()?;
    let rule = lower(context, fields, body, &own, host).map_err(|error| node.locate(error))?;
    Ok(Rule { name: named.map(|named| named.name.to_owned()), equations: equations(body), ..rule })
}

fn named(node: &Node) -> Result<&'static Named> {
    let name = node.text()?;
    Named::rule(name).ok_or_else(|| {
        let error = node.error(format!("names the rule `{name}`, which the catalogue lacks"));
        if name.contains(['*', '(', '+']) {
            return error.help(format!("an equation is written `rule = {{ dw = \"{name}\" }}`"));
        }
        error.suggest(name, catalogue::rules().iter().map(|entry| entry.name.as_str()))
    })
}

/// Each equation's key and text.
fn equations(body: Fields) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for (key, node) in EQUATIONS.iter().filter_map(|key| Some((key, body.optional(key)?))) {
        all.extend(node.entries().iter().map(|(name, inner)| (format!("{key}.{name}"), inner.to_string())));
        all.extend((!node.is_table()).then(|| (key.to_string(), node.to_string())));
    }
    all
}

/// `fields` is what the user wrote, and `body` has the equations.
fn lower(context: &Context, fields: Fields, body: Fields, own: &Own, host: Host) -> Result<Rule> {
    let (states, defined) = (body.named("state")?, body.named("define")?);
    check_symbols(own.stated().chain(states).chain(defined), &RESERVED)?;
    if ["dw", "on_pre", "on_post"].iter().all(|key| body.get(key).is_none()) {
        return Err(fields.error("has no equation").help("give it a `name`, or `dw`, `on_pre` or `on_post`"));
    }
    let definitions = Definitions::new(defined);
    let mut scope = RuleScope::new(context, fields, own, &definitions, host)?;
    let pending =
        |(name, _): &Entry| State { name: name.to_string(), initial: Some(0.0), change: decay(0, 1.0) };
    scope.rule.states = states.iter().map(pending).collect();
    let eligibility = fields.read("eligibility", |node| add_eligibility(&mut scope, node))?;
    scope.declared = scope.rule.states.len();
    for (index, (_, node)) in states.iter().enumerate() {
        scope.rule.states[index].change = Change::Derivative(rate(&mut scope, node)?);
    }
    for entry @ (_, node) in body.named("initial")? {
        let index = key_among(entry, states.iter().map(|(name, _)| &**name))?;
        let initial = scope.formula(node)?.expr.as_number().filter(|number| number.is_finite());
        scope.rule.states[index].initial = Some(initial.ok_or_else(|| node.error("must be a constant"))?);
    }
    scope.rule.on_pre = body.read("on_pre", |node| event(&mut scope, node, Side::Pre, eligibility))?;
    scope.rule.on_post = body.read("on_post", |node| event(&mut scope, node, Side::Post, eligibility))?;
    scope.rule.dw = body.read("dw", |node| rate(&mut scope, node))?;
    scope.rule.every = fields.read("every", |node| context.steps(node, 1..=limits::STEPS))?.unwrap_or(1);
    own.check_all_read()?;
    check_all_used(&scope, fields, eligibility)?;
    definitions
        .unread()
        .map_or(Ok(()), |node| Err(node.key_error("is defined, but no equation reads it")))?;
    check_meaning(&scope.rule, fields, body)?;
    let timings =
        ["every", "window", "eligibility"].iter().filter_map(|key| Some((key, fields.optional(key)?)));
    scope.rule.parameters.extend(timings.map(|(key, node)| (key.to_string(), node.to_string())));
    Ok(scope.rule)
}

fn rate(scope: &mut RuleScope, node: &Node) -> Result<Expr> {
    let term = scope.formula(node)?;
    scope.context.check_rate(node, &term, None).map(|()| term.expr)
}

fn decay(state: usize, tau: f64) -> Change {
    Change::Derivative(-Expr::var(Var::State(state)) / tau)
}

/// Adds the state `e`, and gives its index.
fn add_eligibility(scope: &mut RuleScope, node: &Node) -> Result<usize> {
    node.require(!scope.known().contains(&"e"), "defines `e`, which the rule has already")?;
    let index = scope.rule.states.len();
    let change = decay(index, scope.context.time_constant(node)?);
    scope.rule.states.push(State { name: "e".into(), initial: Some(0.0), change });
    Ok(index)
}

/// A formula for the weight, or for `e` if there is one; or a table of them by variable.
fn event(scope: &mut RuleScope, node: &Node, side: Side, eligibility: Option<usize>) -> Result<Event> {
    let population = scope.host.side(side);
    if !population.spikes() {
        let error = node.error(format!("runs on the spikes of `{}`, which does not spike", population.name));
        return Err(error.help("between rate neurons, use a rule with `dw`"));
    }
    let mut event = Event::default();
    let mut raise = |state: Option<usize>, increment: Expr| match state {
        Some(state) => event.states.push((state, increment)),
        None => event.weight = Some(increment),
    };
    if !node.is_table() {
        raise(eligibility, scope.formula(node)?.expr);
    }
    for entry in node.entries() {
        let declared = scope.rule.states[..scope.declared].iter().map(|state| state.name.as_str());
        let state = key_among(entry, ["w"].into_iter().chain(declared))?.checked_sub(1);
        raise(state, scope.formula(&entry.1)?.expr);
    }
    Ok(event)
}

/// Refuses the timing keys that have no effect.
fn check_all_used(scope: &RuleScope, fields: Fields, eligibility: Option<usize>) -> Result<()> {
    let rule = &scope.rule;
    if rule.dw.is_none() {
        fields.forbid(&["every"], "says how often `dw` is applied, but the rule has no `dw`")?;
    }
    if !scope.read_window {
        fields.forbid(&["window"], "is unused: the rule has no `mean` without a time constant of its own")?;
    }
    if eligibility.is_some() && !(scope.read_eligibility && rule.events().next().is_some()) {
        fields.forbid(
            &["eligibility"],
            "needs `on_pre` or `on_post` to raise `e`, and an equation that reads it",
        )?;
    }
    Ok(())
}

/// Refuses what is read where it has no value.
fn check_meaning(rule: &Rule, fields: Fields, body: Fields) -> Result<()> {
    let place =
        |key: &str| body.optional(key).filter(|node| node.span().is_some()).unwrap_or(&fields).clone();
    let changes = || rule.states.iter().map(|state| state.change.expression());
    let is_since = |var| matches!(var, Var::Trace(k) if rule.traces[k].kind == TraceKind::Since);
    if !rule.traces.is_empty()
        && rule.dw.iter().chain(changes()).chain(&rule.cumsums).any(|expr| expr.reads(is_since))
    {
        return Err(place("dw")
            .error("reads `since` outside `on_pre` and `on_post`")
            .help("use `last` or `trace`"));
    }
    let mut outside_dw = changes().chain(rule.events().flat_map(Event::expressions));
    if !rule.cumsums.is_empty() && outside_dw.any(|expr| expr.reads(|var| matches!(var, Var::Cumsum(_)))) {
        return Err(fields.error("reads `cumsum_post` outside `dw`, or inside a mean"));
    }
    let is_window = |state: &State| matches!(state.change, Change::Window { .. });
    if rule.states.iter().any(is_window) {
        let mut states = rule.states.iter().zip(rule.state_scopes());
        if let Some((state, _)) = states.find(|(state, scope)| is_window(state) && *scope == Scope::Synapse) {
            let error = place("window").error(format!(
                "cannot keep the past of `{}`, which reads both sides or the synapse",
                state.name
            ));
            return Err(error.help(
                "give a mean a time constant, as in `mean(x * y, tau)`, and delay each side by itself",
            ));
        }
    }
    Ok(())
}
