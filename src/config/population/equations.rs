//! Neurons written as equations: the user's own, and the catalogue's.

use super::Draft;
use super::neuron_scope::{INPUT, NeuronScope, SYNAPTIC};
use super::receptors::{RECORDED, method, variable};
use crate::config::Result;
use crate::config::fields::{Fields, key_among};
use crate::config::formula::{Definitions, Measure, Scope, Term};
use crate::config::keys::Shape;
use crate::config::merge::merge;
use crate::config::names::check_symbols;
use crate::config::own::{Named, Own};
use crate::config::tree::{Entry, Node};
use crate::config::units::Dimension;
use crate::equation::{self, Op};
use crate::model::{Expr, Firing, Model, Output, Var, Variable};

const SPIKING_KEYS: [&str; 6] = ["reset", "refractory", "held", "receptors", "background", "activity_tau"];

impl Draft<'_> {
    pub fn equations(&mut self, named: Option<&'static Named>) -> Result<Model> {
        let whole = named.map_or(self.fields.with(self.fields.value.clone()), |named| {
            merge(&self.fields.with(named.body.value.clone()), &self.fields, &Shape::Population)
        });
        let body = whole.fields("equations")?;
        let own = Own::new(self.fields, named);
        own.check_listed()?;
        let (states, defined, receptors) =
            (body.named("state")?, body.named("define")?, body.named("receptors")?);
        check_symbols(
            states.iter().chain(defined).chain(receptors).chain(own.stated()),
            &[INPUT, SYNAPTIC, "pi"],
        )?;
        check_symbols(states.iter(), &RECORDED)?;
        let size = self.size_from(own.stated().chain(body.named("initial")?).map(|(_, node)| node))?;
        let (decaying, inputs) = self.read_receptors(receptors, states.len(), Measure::Any)?;

        let definitions = Definitions::new(defined);
        let mut scope = NeuronScope::new(self.context, &own, &definitions, size);
        let mut variables = initial_state(&mut scope, states, body)?;
        scope.begin(receptors, inputs.into_iter().reduce(|sum, input| sum + input));
        dynamics(&mut scope, &mut variables, states, body)?;
        variables.extend(decaying);
        let output = self.output(&mut scope, &mut variables, body)?;
        for index in indices(body.items("lasting"), &variables)? {
            variables[index].lasting = true;
        }
        own.check_all_read()?;
        let unread = definitions.unread().filter(|node| node.span().is_some()).or(scope.unread_receptor());
        unread.map_or(Ok(()), |node| Err(node.key_error("is defined, but no equation reads it")))?;
        let label = named.map_or("equations", |named| named.name);
        self.assemble(label, variables, scope.parameters, method(body.word("method")?), output)
            .map(Model::Equations)
    }

    fn output(&self, scope: &mut NeuronScope, variables: &mut [Variable], body: Fields) -> Result<Output> {
        let Some(threshold) = body.optional("threshold") else {
            let activity = body.optional("activity");
            let activity =
                activity.ok_or_else(|| body.error("needs `threshold` to spike, or else `activity`"))?;
            body.forbid(&SPIKING_KEYS, "is for neurons that spike, and these have no `threshold`")?;
            return Ok(Output::Rate(scope.formula(activity)?.expr));
        };
        self.context.need_dt(&body)?;
        body.require(!body.named("state")?.is_empty(), "spikes, so it needs a variable such as `state.v`")?;
        let held = if body.get("held").is_some() { indices(body.items("held"), variables)? } else { vec![0] };
        held.into_iter().for_each(|index| variables[index].held = true);
        let resets: Vec<(usize, &Node)> = match body.optional("reset") {
            Some(table) if table.is_table() && table.get("expr").is_none() => table
                .entries()
                .iter()
                .map(|entry| Ok((key_among(entry, names(variables))?, &entry.1)))
                .collect::<Result<_>>()?,
            first => first.map(|node| (0, node)).into_iter().collect(),
        };
        let reset = resets.into_iter().map(|(index, node)| {
            let term = scope.formula(node)?;
            check_fit(node, &term, scope.measure(index)).map(|()| (index, term.expr))
        });
        let reset = reset.collect::<Result<_>>()?;
        let refractory = self.refractory(body.optional("refractory"))?;
        Ok(Output::Spikes(Firing { condition: condition(scope, threshold)?, reset, refractory }))
    }
}

fn names(variables: &[Variable]) -> impl Iterator<Item = &str> + Clone {
    variables.iter().map(|variable| variable.name.as_str())
}

fn indices(items: &[Node], variables: &[Variable]) -> Result<Vec<usize>> {
    items.iter().map(|item| item.among(names(variables))).collect()
}

/// The variables with their first values, which give them their units.
fn initial_state<'a>(
    scope: &mut NeuronScope<'a>,
    states: &'a [Entry],
    body: Fields,
) -> Result<Vec<Variable>> {
    let mut given = vec![None; states.len()];
    for entry in body.named("initial")? {
        given[key_among(entry, states.iter().map(|(name, _)| &**name))?] = Some(&entry.1);
    }
    let variables = states.iter().zip(given).map(|((name, _), node)| {
        let (values, measure) = scope.initial(name, node)?;
        Ok(variable(name, measure, values, 0.0.into()))
    });
    variables.collect()
}

/// Fills in each variable's derivative and noise.
fn dynamics(
    scope: &mut NeuronScope,
    variables: &mut [Variable],
    states: &[Entry],
    body: Fields,
) -> Result<()> {
    for (index, (_, node)) in states.iter().enumerate() {
        scope.changing = Some(index);
        let term = scope.formula(node)?;
        let per_time = scope.measure(index).dimension().map(|unit| unit.times(Dimension::TIME, -1.0));
        check_fit(
            node,
            &term,
            per_time.filter(|_| scope.context.dt.is_some()).map_or(Measure::Any, Measure::Firm),
        )
        .map_err(|error| {
            error.help("a rate of change is per time: is a division by a time constant missing?")
        })?;
        scope.context.check_rate(node, &term, scope.measure(index).dimension())?;
        variables[index].derivative = term.expr;
    }
    scope.changing = None;
    let example = "write `noise.v = \"sigma * sqrt(2 / tau)\"` for the white noise in `dv/dt`";
    for entry in body.named("noise").map_err(|error| error.help(example))? {
        let (index, term) = (key_among(entry, names(variables))?, scope.formula(&entry.1)?);
        let factor = term.expr.clone();
        if !factor.is_zero() {
            scope.context.check_noise(&entry.1, &term, scope.measure(index).dimension())?;
        }
        variables[index].noise = (!factor.is_zero()).then(|| factor * scope.context.step_length().sqrt());
    }
    Ok(())
}

fn check_fit(node: &Node, term: &Term, wanted: Measure) -> Result<()> {
    let fit = term.measure.unify(wanted).map(drop);
    fit.map_err(|[found, wanted]| node.error(format!("is {found}, but must be {wanted}")))
}

/// A comparison, or else a level that the first variable must pass.
fn condition(scope: &mut NeuronScope, node: &Node) -> Result<Expr> {
    let term = scope.formula(node)?;
    let compares = term.expr.fold(|part, below: &[bool]| match part.node() {
        equation::Node::Apply(Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual | Op::Step, _) => true,
        equation::Node::Apply(Op::Mul | Op::Min | Op::Max | Op::Add, _) => {
            below.iter().all(|&compares| compares)
        }
        _ => false,
    });
    if compares || term.expr.reads(|var| var == Var::State(0)) {
        return Ok(term.expr);
    }
    check_fit(node, &term, scope.measure(0)).map(|()| term.expr.binary(Op::Less, Var::State(0)))
}
