//! Lowers a rule so that all it remembers from step to step is a variable with a next value, or a trace.

use std::collections::BTreeMap;

use super::Requirements;
use super::integrate::Increment;
use crate::equation::{ByPart, Op, Sides};
use crate::model::{self, Change, Event, Expr, Projection, Scope, Side, TraceKind, Var, smoothing};

#[derive(PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    pub scope: Scope,
    /// A constant.
    pub initial: Expr,
    /// For a mean that starts at its argument: its value in step 0.
    pub start: Option<Expr>,
    /// The value in the next step; or with a `window`, what enters that.
    pub next: Expr,
    pub window: Option<u64>,
    /// Whether a reset of activity clears it.
    pub fleeting: bool,
}

/// What a spike does to a trace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Accumulation {
    Add,
    Set,
    /// It is the time since the latest spike, and negative before the first.
    Age,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Trace {
    pub side: Side,
    pub accumulation: Accumulation,
    /// A constant: `dt / tau`.
    pub rate: Expr,
    /// Whether the rule has events, and reads it in any phase.
    pub is_kept: bool,
}

/// Outside events, `Var::Trace` is 1 where that side has a spike in this step.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Rule {
    /// What each event adds to the weight and to variables, all worked out before any applies.
    pub on_pre: Vec<(Var, Expr)>,
    pub on_post: Vec<(Var, Expr)>,
    /// What is added to the weight once in `every` steps.
    pub dw: Option<Expr>,
    pub every: u64,
    pub cumsums: Vec<Expr>,
    /// By the number of their `Var::State`, which is the same in every phase. The model's own come first.
    pub variables: BTreeMap<usize, Variable>,
    pub traces: Vec<Trace>,
    /// Where synapses regrow, the variable that holds the first step whose spikes reach each.
    pub birth: Option<usize>,
}

impl Rule {
    /// Its numbers are added to `parameters`.
    pub(super) fn lower(
        projection: &Projection,
        needs: &Requirements,
        dt: f64,
        parameters: &mut Vec<f64>,
    ) -> Self {
        let none = model::Rule::default();
        let source = projection.rule.as_ref().unwrap_or(&none);
        let traces = source.traces.iter().enumerate().map(|(k, trace)| {
            let (accumulation, rate) = match trace.kind {
                TraceKind::All { tau } => (Accumulation::Add, dt / tau),
                TraceKind::Last { tau } => (Accumulation::Set, dt / tau),
                TraceKind::Since => (Accumulation::Age, 0.0),
            };
            let is_kept = needs.events && needs.reads.contains(&Var::Trace(k));
            Trace { side: trace.side, accumulation, rate: rate.into(), is_kept }
        });
        let rule = Self { every: source.every.max(1), traces: traces.collect(), ..Self::default() };
        let mut rule =
            Lowering { source, rule, dt }.all(needs.events && projection.regrows(), projection.learning);
        let (Self { on_pre, on_post, dw, cumsums, variables, traces, .. }, mut done) =
            (&mut rule, ByPart::default());
        let events = on_pre.iter_mut().chain(on_post).map(|(_, change)| change);
        let variables = variables
            .values_mut()
            .flat_map(|it| [&mut it.initial, &mut it.next].into_iter().chain(&mut it.start));
        for value in
            events.chain(dw).chain(cumsums).chain(variables).chain(traces.iter_mut().map(|it| &mut it.rate))
        {
            *value = value.with_parameters(&mut done, parameters);
        }
        rule
    }

    pub fn scope(&self, var: Var) -> Scope {
        match var {
            Var::State(k) => self.variables[&k].scope,
            Var::Trace(k) => self.traces[k].side.into(),
            _ => model::Rule::default().scope_of(var, &[]),
        }
    }

    /// The target is the row, and the source the column.
    pub fn sides(&self, var: Var) -> Sides {
        let scope = self.scope(var);
        Sides {
            row: matches!(scope, Scope::Post | Scope::Synapse),
            column: matches!(scope, Scope::Pre | Scope::Synapse),
        }
    }

    /// The variables that each synapse has for itself.
    pub fn own_variables(&self) -> impl Iterator<Item = (usize, &Variable)> {
        self.variables.iter().filter(|(_, it)| it.scope == Scope::Synapse).map(|(&k, variable)| (k, variable))
    }
}

/// The variables that lowering adds.
#[derive(Clone, Copy)]
enum Added {
    Birth,
    /// An activity as it was a step ago, which is what events read.
    Previous(Var),
    /// A trace that is stepped with the clock.
    Trace(usize),
}

struct Lowering<'a> {
    source: &'a model::Rule,
    rule: Rule,
    dt: f64,
}

impl Lowering<'_> {
    fn all(mut self, regrows: bool, learning: bool) -> Rule {
        let source = self.source;
        if regrows {
            self.rule.birth = Some(self.add(Added::Birth, Scope::Synapse, 0.0, |birth| birth));
            self.give_each_synapse_its_traces();
        }
        self.lower_states();
        let span = Expr::number(self.dt * self.rule.every as f64);
        let dw = source.dw.as_ref().map(|dw| (span * self.clocked(dw)).with_reciprocals());
        self.rule.dw = dw.filter(|_| learning);
        self.rule.cumsums = source.cumsums.iter().map(|sum| self.clocked(sum)).collect();
        let (on_pre, on_post) = (self.event(&source.on_pre, learning), self.event(&source.on_post, learning));
        self.rule.on_pre.extend(on_pre);
        self.rule.on_post = on_post;
        self.widen_scopes();
        self.rule
    }

    /// The number and the name of an added variable.
    fn identify(&self, added: Added) -> (usize, String) {
        let (offset, name) = match added {
            Added::Birth => (0, "birth".into()),
            Added::Previous(Var::Activity(k)) => (4 + 2 * k, format!("previous activity {k}")),
            Added::Previous(Var::X) => (1, "previous x".into()),
            Added::Previous(_) => (2, "previous y".into()),
            Added::Trace(k) => (3 + 2 * k, format!("stepped trace {k}")),
        };
        (self.source.states.len() + offset, name)
    }

    fn add(&mut self, added: Added, scope: Scope, initial: f64, next: impl FnOnce(Expr) -> Expr) -> usize {
        let ((index, name), fleeting) = (self.identify(added), !matches!(added, Added::Birth));
        let (initial, next) = (initial.into(), next(Var::State(index).into()));
        let variable = Variable { name, scope, initial, start: None, next, window: None, fleeting };
        self.rule.variables.entry(index).or_insert(variable);
        index
    }

    /// A synapse that is born again must not share the traces of its source's earlier spikes.
    fn give_each_synapse_its_traces(&mut self) {
        let dt = self.dt;
        for (k, trace) in self.source.traces.iter().enumerate().filter(|(_, trace)| trace.side == Side::Pre) {
            let index = match trace.kind {
                TraceKind::All { tau } | TraceKind::Last { tau } => {
                    self.add(Added::Trace(k), Scope::Synapse, 0.0, |trace| trace * (-dt / tau).exp())
                }
                TraceKind::Since => self.add(Added::Trace(k), Scope::Synapse, -1.0, |age| {
                    age.unary(Op::Step).select(&age + dt, &age)
                }),
            };
            let state = Expr::from(Var::State(index));
            self.rule.on_pre.push((
                Var::State(index),
                match trace.kind {
                    TraceKind::All { .. } => 1.0.into(),
                    TraceKind::Last { .. } => -state + 1.0,
                    TraceKind::Since => -state,
                },
            ));
        }
    }

    fn own_trace(&self, k: usize) -> Option<Expr> {
        let is_own = self.rule.birth.is_some() && self.rule.traces[k].side == Side::Pre;
        is_own.then(|| Var::State(self.identify(Added::Trace(k)).0).into())
    }

    fn lower_states(&mut self) {
        let mut starts: Vec<Expr> = Vec::new();
        for (k, (state, scope)) in self.source.states.iter().zip(self.source.state_scopes()).enumerate() {
            let (own, of) = (Expr::from(Var::State(k)), self.clocked(state.change.expression()));
            let (next, window) = match state.change {
                Change::Mean { tau, .. } => (&own + (&of - &own) * smoothing(self.dt, tau), None),
                Change::Window { steps, .. } => (of.clone(), Some(steps)),
                Change::Derivative(_) => (
                    &own + Increment::exponential_euler(&of.with_reciprocals(), Var::State(k), self.dt)
                        .total(),
                    None,
                ),
            };
            let start = state.initial.is_none().then(|| {
                of.substitute(|var| match var {
                    Var::State(earlier) if earlier < k => starts[earlier].clone(),
                    _ => var.into(),
                })
            });
            starts.push(start.clone().unwrap_or(own));
            let (name, initial) = (state.name.clone(), state.initial.unwrap_or(0.0).into());
            self.rule
                .variables
                .insert(k, Variable { name, scope, initial, start, next, window, fleeting: false });
        }
    }

    /// For what runs with the clock: traces become variables that are stepped.
    fn clocked(&mut self, expression: &Expr) -> Expr {
        expression.with_exact_edges(Var::Time).substitute(|var| {
            let Var::Trace(k) = var else { return var.into() };
            self.own_trace(k).unwrap_or_else(|| {
                let (model::Trace { side, kind }, dt) = (self.source.traces[k], self.dt);
                let index = self.add(Added::Trace(k), side.into(), 0.0, |before| match kind {
                    TraceKind::All { tau } => before * (-dt / tau).exp() + var,
                    TraceKind::Last { tau } => (before * (-dt / tau).exp()).binary(Op::Max, var),
                    TraceKind::Since => before,
                });
                self.rule.variables[&index].next.clone()
            })
        })
    }

    fn event(&mut self, event: &Option<Event>, learning: bool) -> Vec<(Var, Expr)> {
        let Some(event) = event else { return Vec::new() };
        let weight =
            event.weight.as_ref().map(|change| (Var::Weight, self.at_event(change).with_reciprocals()));
        let states = event.states.iter().map(|(state, change)| (Var::State(*state), self.at_event(change)));
        weight.filter(|_| learning).into_iter().chain(states).collect()
    }

    /// For events: activities become variables that hold the step before, and nothing happens before an age has begun.
    fn at_event(&mut self, expression: &Expr) -> Expr {
        let mut ages = Vec::new();
        let lowered =
            self.with_first_means(expression).with_exact_edges(Var::Time).substitute(|var| match var {
                Var::X | Var::Y | Var::Activity(_) => {
                    Var::State(self.add(Added::Previous(var), self.rule.scope(var), 0.0, |_| var.into()))
                        .into()
                }
                Var::Trace(k) => {
                    let trace = self.own_trace(k).unwrap_or_else(|| var.into());
                    ages.extend((self.source.traces[k].kind == TraceKind::Since).then(|| trace.clone()));
                    trace
                }
                _ => var.into(),
            });
        ages.iter().fold(lowered, |change, age| age.unary(Op::Step).select(change, 0.0))
    }

    /// The events of step 0 come before the means have started, so they read the means' arguments.
    fn with_first_means(&self, expression: &Expr) -> Expr {
        let mut firsts: Vec<Expr> = Vec::new();
        for (k, state) in self.source.states.iter().enumerate() {
            let first = state.change.expression().substitute(|var| match var {
                Var::State(earlier) if earlier < k => firsts[earlier].clone(),
                _ => var.into(),
            });
            firsts.push(if state.initial.is_none() { first } else { Var::State(k).into() });
        }
        expression.substitute(|var| match var {
            Var::State(k) if self.source.states[k].initial.is_none() => {
                Expr::from(Var::Step).select(var, &firsts[k])
            }
            _ => var.into(),
        })
    }

    /// A variable that reads a trace which now belongs to the synapse follows it there.
    fn widen_scopes(&mut self) {
        let too_narrow = |rule: &Rule| {
            let mut shared = rule.variables.iter().filter(|(_, it)| it.scope != Scope::Synapse);
            shared.find(|(_, it)| it.next.reads(|var| rule.scope(var) == Scope::Synapse)).map(|(k, _)| *k)
        };
        while let Some(k) = self.rule.birth.and_then(|_| too_narrow(&self.rule)) {
            self.rule.variables.entry(k).and_modify(|variable| variable.scope = Scope::Synapse);
        }
    }
}
