//! Compiles one projection for the layer that it ends on.

use std::collections::BTreeSet;

use super::eligibility::{EligibilityPlan, eligibility};
use super::events::{EventPlan, Response};
use super::side::{Operands, SidePlan};
use super::states::Lowered;
use super::update::{Form, Fused, Update};
use super::{Kind, NeuronPlan};
use crate::model::{Event, Expr, Network, Projection, Rule, Scope, Side, Var};
use crate::simd::Stream;

/// What a projection needs of the engine, over all phases.
#[derive(Clone, Debug)]
pub struct Traits {
    /// Whether `W x` drives the target.
    pub product: bool,
    /// Whether spikes drive the target.
    pub delivers: bool,
    /// Whether its weights lie in a matrix, for work that comes with the clock.
    pub clocked: bool,
    /// The share of steps with a pass over that matrix.
    pub share_swept: f64,
    /// Whether spikes have to find their synapses.
    pub events: bool,
    /// Whether its weights can ever change.
    pub plastic: bool,
    /// The state that spikes alone raise, if its rule needs no pass in each step in any phase.
    pub eligibility: Option<usize>,
    /// Whether a row's update depends on other rows.
    pub couples_rows: bool,
    /// How many numbers a synapse keeps beside its weight.
    pub own_states: usize,
    /// Whether its sources are a whole population, of rates.
    pub reads_whole_source: bool,
    /// All that its rule reads.
    pub reads: BTreeSet<Var>,
}

impl Traits {
    pub fn of(network: &Network, index: usize) -> Self {
        let circuit = network.circuit();
        let projection = &circuit.projections[index];
        let rules =
            || network.phases.iter().filter_map(|phase| phase.circuit.projections[index].rule.as_ref());
        let reads: BTreeSet<Var> = rules().flat_map(Rule::expressions).flat_map(Expr::vars).collect();
        let target = Kind::of(&circuit.populations[projection.to.population]);
        let has_spikes = circuit.populations[projection.from.population].spikes();
        let delivers = has_spikes && target == Kind::Spiking;
        let product = !delivers && target != Kind::Imposed;

        let follows_activity = reads
            .iter()
            .any(|var| matches!(var, Var::X | Var::Y | Var::Activity(_) | Var::Neuron(Side::Pre, _)));
        let steps = rules().any(|rule| rule.dw.is_some() || !rule.states.is_empty());
        let clocked = product || !has_spikes || projection.has_upkeep() || follows_activity || steps;
        let rule = projection.rule.as_ref();
        let updates = rule.filter(|rule| rule.dw.is_some()).map(|rule| rule.every);
        let passes = [
            updates,
            projection.normalize.map(|normalize| normalize.every),
            projection.prune.map(|prune| prune.every),
        ];
        let regrows = projection.regrows();
        // A regrown synapse keeps its own traces of the source, which arrivals raise.
        let has_own_traces =
            regrows && rules().flat_map(|rule| &rule.traces).any(|trace| trace.side == Side::Pre);
        let events =
            delivers || !clocked || has_own_traces || rules().any(|rule| rule.events().next().is_some());
        let own_states = rule
            .map_or(0, |rule| rule.state_scopes().iter().filter(|&&scope| scope == Scope::Synapse).count());
        let mut eligibilities =
            network.phases.iter().map(|phase| eligibility(&phase.circuit.projections[index]));
        let eligibility = eligibilities
            .next()
            .flatten()
            .filter(|&state| !product && eligibilities.all(|other| other == Some(state)));
        Self {
            eligibility,
            product,
            delivers,
            reads_whole_source: !has_spikes
                && projection.from.size() == circuit.populations[projection.from.population].size,
            clocked,
            share_swept: if product || own_states > 0 {
                1.0
            } else {
                passes.iter().flatten().map(|&every| 1.0 / every.max(1) as f64).fold(0.0, f64::max)
            },
            events,
            plastic: projection.is_plastic(),
            couples_rows: rules().any(|rule| !rule.cumsums.is_empty())
                || projection.normalize.is_some_and(|norm| norm.outgoing),
            own_states: own_states
                + usize::from(events && regrows) * (1 + rule.map_or(0, |rule| rule.traces.len())),
            reads,
        }
    }
}

pub struct ClockedPlan {
    /// Its first operand is `x`.
    pub pre: SidePlan,
    pub post: SidePlan,
    pub update: Update,
    /// How often the update runs.
    pub every: u64,
    /// The number, first value and fleetingness of each state of the synapse.
    pub own_states: Vec<(usize, f64, bool)>,
    pub birth: Option<usize>,
}

pub struct LinkPlan {
    pub projection: Projection,
    pub traits: Traits,
    /// For the rule's random terms.
    pub stream: Stream,
    pub clocked: Option<ClockedPlan>,
    pub events: Option<EventPlan>,
}

/// An update that can wait for the end of a block of steps.
#[derive(Clone, Copy)]
pub struct Deferred {
    /// The source's operand `v`, unless nothing changes.
    pub operand: Option<usize>,
}

impl LinkPlan {
    /// The update, if it runs in each step and no upkeep follows it.
    fn steady_update(&self) -> Option<&Update> {
        let clocked = self.clocked.as_ref()?;
        (clocked.every == 1 && !self.projection.has_upkeep()).then_some(&clocked.update)
    }

    /// The fused pass, if each step is that and nothing else.
    pub fn only_pass(&self) -> Option<Fused> {
        match *self.steady_update()? {
            Update::Fused(fused) if self.events.is_none() => Some(fused),
            _ => None,
        }
    }

    /// The source's operand `v`, if each step is one pass that reads just that and `x`.
    pub fn paired(&self) -> Option<usize> {
        self.only_pass().filter(|fused| fused.form != Form::Double).map(|fused| fused.columns[0])
    }

    pub fn deferred(&self) -> Option<Deferred> {
        match *self.steady_update()? {
            Update::None => Some(Deferred { operand: None }),
            Update::Fused(Fused { form: Form::Outer | Form::Scaled, columns: [v, _], .. }) => {
                Some(Deferred { operand: Some(v) })
            }
            _ => None,
        }
    }

    /// Whether some steps pass over all weights with the source's operands.
    pub fn sweeps(&self) -> bool {
        self.traits.product
            || self
                .clocked
                .as_ref()
                .is_some_and(|clocked| !matches!(clocked.update, Update::None | Update::Eligibility(_)))
    }

    pub fn new(network: &Network, phase: usize, index: usize, link: usize, neurons: &NeuronPlan) -> Self {
        let projection = network.phases[phase].circuit.projections[index].clone();
        let (traits, dt, no_rule) = (Traits::of(network, index), network.step_length(), Rule::default());
        let regrows = traits.events && projection.regrows();
        let rule = Lowered::new(projection.rule.as_ref().unwrap_or(&no_rule), dt, regrows);
        let mut pre = Operands(vec![Var::X.into()]);
        let events = traits.events.then(|| {
            let read: BTreeSet<Var> = [&rule.on_pre, &rule.on_post]
                .into_iter()
                .flat_map(Event::expressions)
                .flat_map(Expr::vars)
                .collect();
            let of_source = |var: &&Var| {
                matches!(var, Var::State(_) | Var::Neuron(..)) && rule.scope(**var) == Scope::Pre
            };
            let respond = |event, own| {
                Response::new(&rule, event, own, projection.learning, projection.prune.is_some())
            };
            let traces = rule.rule.traces.iter().enumerate();
            EventPlan {
                receptor: traits.delivers.then(|| neurons.receptor(projection.receptor.unwrap_or(0))),
                short_term: projection.short_term,
                traces: traces
                    .map(|(k, trace)| (traits.reads.contains(&Var::Trace(k))).then_some(*trace))
                    .collect(),
                on_pre: respond(&rule.on_pre, Side::Pre),
                on_post: respond(&rule.on_post, Side::Post),
                target_variables: (read.iter().filter(|_| neurons.kind == Kind::Spiking))
                    .filter_map(|var| {
                        if let Var::Neuron(Side::Post, variable @ 1..) = *var { Some(variable) } else { None }
                    })
                    .collect(),
                operands: read.iter().filter(of_source).map(|&var| (var, pre.index(&var.into()))).collect(),
                birth: rule.birth,
            }
        });
        let clocked = traits.clocked.then(|| {
            let mut post = Operands::default();
            let span = Expr::number(dt * rule.rule.every.max(1) as f64);
            let dw = rule.dw.as_ref().filter(|_| projection.learning).map(|dw| span * dw);
            let (update, every) = match traits
                .eligibility
                .and_then(|state| EligibilityPlan::new(&rule, state, dw.as_ref(), &mut post))
            {
                Some(plan) => (Update::Eligibility(plan), 1),
                None => Update::new(&rule, dw, [&mut pre, &mut post]),
            };
            let at_hand = |var| match var {
                Var::Y => neurons.activity.map(Into::into),
                Var::Neuron(Side::Post, variable) => Some(neurons.current(variable)),
                _ => None,
            };
            let own_states = rule.states.iter().filter(|(_, state)| state.scope == Scope::Synapse);
            ClockedPlan {
                pre: SidePlan::new(&rule, Side::Pre, link, &pre, |_| None),
                post: SidePlan::new(&rule, Side::Post, link, &post, at_hand),
                update,
                every,
                own_states: own_states.map(|(k, state)| (*k, state.initial, state.fleeting)).collect(),
                birth: rule.birth,
            }
        });
        let stream = Stream::new(network.seed, &projection.name, "rule");
        Self { traits, stream, clocked, events, projection }
    }
}
