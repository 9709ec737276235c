//! What names mean in a neuron's equations.

use super::receptors::Parameters;
use crate::config::Result;
use crate::config::context::Context;
use crate::config::formula::{Definitions, Globals, INDEX, Measure, Scope, Site, TIME_AND_INDEX, Term, Time};
use crate::config::own::{Given, Own};
use crate::config::tree::{Entry, Node};
use crate::config::values::Points;
use crate::model::{Expr, Values, Var};

/// What projections bring that do not deliver spikes.
pub const INPUT: &str = "input";
/// The sum of what comes through the receptors.
pub const SYNAPTIC: &str = "synaptic";

pub struct NeuronScope<'a> {
    pub context: &'a Context<'a>,
    own: &'a Own<'a>,
    definitions: &'a Definitions<'a>,
    size: usize,
    pub parameters: Parameters,
    /// The parameters that have been read.
    terms: Vec<(String, Term)>,
    /// The name and unit of each variable.
    variables: Vec<(&'a str, Measure)>,
    /// The receptors that nothing has read.
    unread: Vec<&'a Entry>,
    /// None while first values are read, which see parameters alone.
    synaptic: Option<Expr>,
    /// The variable whose rate of change is being read.
    pub changing: Option<usize>,
}

impl<'a> NeuronScope<'a> {
    pub fn new(
        context: &'a Context<'a>,
        own: &'a Own<'a>,
        definitions: &'a Definitions<'a>,
        size: usize,
    ) -> Self {
        let (parameters, terms, variables, unread, synaptic, changing) = Default::default();
        Self { context, own, definitions, size, parameters, terms, variables, unread, synaptic, changing }
    }

    /// Adds a variable, and gives its first values and its unit.
    pub fn initial(&mut self, name: &'a str, node: Option<&Node>) -> Result<(Values, Measure)> {
        let (values, measure) = match node {
            None => (Values::Same(0.0), Measure::Any),
            Some(node) if node.as_text().or(node.get("expr").and_then(Node::as_text)).is_some() => {
                let term = self.formula(node)?;
                (self.as_values(&term.expr, name, node)?, term.measure)
            }
            Some(node) => self.context.each(node, self.size, None).map(|each| (each.values, each.measure))?,
        };
        self.variables.push((name, measure));
        Ok((values, measure))
    }

    /// An expression of `i` and the parameters, as a value for each neuron.
    fn as_values(&self, expr: &Expr, name: &str, node: &Node) -> Result<Values> {
        let of = |var| if let Var::Parameter(k) = var { Some(&self.parameters.0[k]) } else { None };
        let expr = expr.substitute(|var| match of(var) {
            Some((_, Values::Expr(expr))) => expr.clone(),
            _ => var.into(),
        });
        let read: Vec<_> = expr.vars().into_iter().filter_map(of).collect();
        if let Some((drawn, _)) = read.iter().find(|(_, values)| !matches!(values, Values::List(_))) {
            let error = node
                .error(format!("is the first value of `{name}`, and cannot read `{drawn}`, which is drawn"));
            return Err(error.help(format!("give `initial.{name}` a value of its own")));
        }
        let at = |neuron: usize| {
            expr.evaluate(|var| {
                if let Some((_, Values::List(list))) = of(var) { list[neuron] } else { neuron as f64 }
            })
        };
        let values = match expr.as_number() {
            Some(number) => Values::Same(number),
            None if read.is_empty() => Values::Expr(expr.clone()),
            None => Values::List((0..self.size).map(at).collect()),
        };
        let extent = self.context.extent(node, &values, &Points::Diagonal(self.size))?;
        node.require(extent.iter().all(|end| end.is_finite()), "must be a finite number").map(|()| values)
    }

    /// Lets equations see the variables and `receptors`, whose inputs add up to `synaptic`.
    pub fn begin(&mut self, receptors: &'a [Entry], synaptic: Option<Expr>) {
        self.variables.extend(receptors.iter().map(|(name, _)| (&**name, Measure::Any)));
        self.unread = receptors.iter().collect();
        self.synaptic = synaptic.or(Some(0.0.into()));
    }

    pub fn measure(&self, variable: usize) -> Measure {
        self.variables[variable].1
    }

    pub fn unread_receptor(&self) -> Option<&'a Node> {
        self.unread.first().map(|(_, node)| node)
    }

    fn parameter(&mut self, name: &str, site: Site) -> Result<Option<Term>> {
        if let Some((_, term)) = self.terms.iter().find(|(other, _)| other == name) {
            return Ok(Some(term.clone()));
        }
        let term = match self.own.given(self.context, name)? {
            Some(Given::Stated(node, wanted)) => {
                self.parameters.add(name, self.context.each(node, self.size, wanted)?)
            }
            Some(Given::Default(node, listed)) => {
                let term = listed.measured(self.formula_below(node, site.level + 1)?);
                // It keeps its place, so that a phase that states it has the same list.
                self.parameters.0.push((name.to_owned(), Values::Same(term.expr.as_number().unwrap_or(0.0))));
                term
            }
            Some(Given::Shared(term)) => term,
            None => return Ok(None),
        };
        self.terms.push((name.to_owned(), term.clone()));
        Ok(Some(term))
    }
}

impl Scope for NeuronScope<'_> {
    fn globals(&self) -> &Globals {
        self.context
    }

    fn name(&mut self, name: &str, site: Site) -> Result<Option<Term>> {
        let variable = self.variables.iter().position(|(other, _)| *other == name);
        let Some(synaptic) = self.synaptic.clone() else {
            if variable.is_some() || self.definitions.names().any(|other| other == name) {
                return Err(
                    site.error(format!("reads `{name}`, but a first value can read only parameters and `i`"))
                );
            }
            return self
                .parameter(name, site)?
                .map_or_else(|| self.variable(&INDEX, name, site), |term| Ok(Some(term)));
        };
        self.unread.retain(|(receptor, _)| &**receptor != name && name != SYNAPTIC);
        if let Some(index) = variable {
            // Whatever its own unit, its rate of change needs a further one of time.
            let own = (self.changing == Some(index)).then_some(Time::Absent);
            let time = own.or(self.measure(index).dimension().map(Time::from)).unwrap_or_default();
            return Ok(Some(Term::new(Var::State(index), self.measure(index)).with_time(time)));
        }
        if let Some(term) =
            self.definitions.read(name, site, |node, level| self.formula_below(node, level))?
        {
            return Ok(Some(term));
        }
        match (self.parameter(name, site)?, name) {
            (Some(term), _) => Ok(Some(term)),
            (None, SYNAPTIC) => Ok(Some(Term::new(synaptic, Measure::Any))),
            (None, INPUT) => self.variable(&[(INPUT, Var::Input)], name, site),
            (None, _) => self.variable(&TIME_AND_INDEX, name, site),
        }
    }

    fn known(&self) -> Vec<&str> {
        let variables = self.variables.iter().map(|(name, _)| *name);
        self.own
            .names()
            .chain(variables)
            .chain(self.definitions.names())
            .chain([INPUT, SYNAPTIC, "t", "n", "i"])
            .collect()
    }
}
