//! Compiles one projection for the layer that it ends on.

use super::side::Operands;
use super::{EligibilityPlan, EventPlan, Fused, NeuronPlan, SidePlan, SumPlan, Update, UpdateForm};
use crate::cpu::sizing::fits_side_by_side;
use crate::cpu::{FastPath, FastPaths};
use crate::equation::Formulas;
use crate::ir::{Requirements, Rule, RuleDraws, SpikeTrace, Structure};
use crate::model::{Expr, Projection, Side, Var};

/// A factor of which a step leaves less would be paid too often to gain.
const QUICKEST_OWED: f64 = 0.7;

pub struct ClockedPlan {
    /// Its first operand is `x`.
    pub pre: SidePlan,
    pub post: SidePlan,
    pub update: Update,
    /// How often the update runs.
    pub every: u64,
    /// Where the source's factor of the update just decays between spikes, what a step leaves of it: a constant.
    kept: Option<Expr>,
}

/// A variable that each synapse has for itself.
pub struct OwnVariable {
    pub index: usize,
    pub initial: f64,
    /// Whether a reset of activity clears it.
    pub fleeting: bool,
    /// Whether its first values differ, and are written from outside. A synapse that regrows then keeps its own.
    pub starts_apart: bool,
}

pub struct LinkPlan {
    pub needs: Requirements,
    pub draws: RuleDraws,
    pub clocked: Option<ClockedPlan>,
    pub events: Option<EventPlan>,
    pub sums: Option<SumPlan>,
    /// The true values of the variables that are event-driven.
    pub catch_up: Option<Formulas<Var>>,
    /// The variable that holds the first step whose spikes reach a regrown synapse.
    pub birth: Option<usize>,
    /// These two follow the parameters.
    pub projection: Projection,
    pub own_variables: Vec<OwnVariable>,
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
            Update::Fused(fused) if self.events.is_none() && self.sums.is_none() => Some(fused),
            _ => None,
        }
    }

    /// The source's operand `v`, if each step is one pass that reads just that and `x`.
    pub fn paired(&self) -> Option<usize> {
        self.only_pass().filter(|fused| fused.form != UpdateForm::Double).map(|fused| fused.columns[0])
    }

    pub fn deferred(&self) -> Option<Deferred> {
        match *self.steady_update()? {
            Update::None => Some(Deferred { operand: None }),
            Update::Fused(Fused {
                form: UpdateForm::Outer | UpdateForm::Scaled, columns: [v, _], ..
            }) => Some(Deferred { operand: Some(v) }),
            _ => None,
        }
    }

    /// The source's operand `v` and what a step leaves of it, if the change `u v` can be owed until spikes arrive.
    pub fn decaying(&self, numbers: &[f64]) -> Option<(usize, f64)> {
        let Update::Fused(Fused { form: UpdateForm::Outer, columns: [v, _], .. }) = *self.steady_update()?
        else {
            return None;
        };
        let kept = self.clocked.as_ref()?.kept.as_ref()?.value(numbers)?;
        let is_read_at_events = self.needs.events && !self.needs.product && !self.needs.sums;
        let can_owe = is_read_at_events && self.projection.dendritic_delay == 0;
        (can_owe && (QUICKEST_OWED..=1.0).contains(&kept)).then_some((v, kept))
    }

    /// Whether some steps pass over all weights with the source's operands.
    pub fn sweeps(&self) -> bool {
        self.needs.product
            || self
                .clocked
                .as_ref()
                .is_some_and(|clocked| !matches!(clocked.update, Update::None | Update::Eligibility(_)))
    }

    /// Of projection `index`, which is that `link` of its layer.
    pub fn new(
        structure: &Structure,
        [index, link]: [usize; 2],
        rule: &Rule,
        neurons: &NeuronPlan,
        allowed: FastPaths,
    ) -> Self {
        let (projection, needs) =
            (structure.circuit.projections[index].clone(), structure.requirements[index].clone());
        let (mut pre, mut post) = (Operands(vec![Var::X.into()]), Operands::default());
        let may_be_affine = projection.prune.is_none() && allowed.has(FastPath::AffineResponse);
        let events =
            needs.events.then(|| EventPlan::new(rule, (link, &projection), neurons, &mut pre, may_be_affine));
        let is_small = fits_side_by_side(&projection, &needs);
        let allowed = if is_small { allowed.without(FastPath::QuietSynapses) } else { allowed };
        let clocked = needs.clocked.then(|| {
            let eligibility = needs.eligibility.filter(|_| allowed.has(FastPath::LazyEligibility));
            let (update, every) =
                match eligibility.and_then(|state| EligibilityPlan::new(rule, state, &mut post)) {
                    Some(plan) => (Update::Eligibility(plan), 1),
                    None => Update::new(rule, [&mut pre, &mut post], allowed),
                };
            let at_hand = |var| match var {
                Var::Y => neurons.activity.map(Into::into),
                Var::Neuron(Side::Post, variable) => Some(neurons.current(variable)),
                _ => None,
            };
            let source = &structure.circuit.populations[projection.from.population];
            let of_activity =
                source.spikes().then(|| SpikeTrace::new(structure.dt, source.activity_tau).keep);
            let kept = match &update {
                Update::Fused(fused) if allowed.has(FastPath::LazyTraces) => {
                    kept_between_spikes(&pre.0[fused.columns[0]], rule, of_activity)
                }
                _ => None,
            };
            let pre = SidePlan::new(rule, Side::Pre, link, &pre, |_| None);
            ClockedPlan {
                pre,
                post: SidePlan::new(rule, Side::Post, link, &post, at_hand),
                update,
                every,
                kept,
            }
        });
        let draws = RuleDraws::new(structure.seed, &projection.name);
        let sums = needs.sums.then(|| SumPlan::new(rule, allowed));
        let catch_up = rule
            .event_clock
            .map(|_| Formulas::new(&rule.catch_up.iter().map(|it| it.1.clone()).collect::<Vec<_>>()));
        Self {
            needs,
            draws,
            clocked,
            events,
            sums,
            catch_up,
            birth: rule.birth,
            projection,
            own_variables: Vec::new(),
        }
    }

    pub(super) fn set(&mut self, rule: &Rule, projection: &Projection, numbers: &[f64]) {
        let own = rule.own_variables().map(|(index, own)| OwnVariable {
            index,
            initial: own.initial.value(numbers).unwrap_or_default(),
            fleeting: own.fleeting,
            starts_apart: projection.starts_apart(index),
        });
        (self.projection, self.own_variables) = (projection.clone(), own.collect());
    }
}

/// What a step without a spike leaves of `operand`, if that is in proportion to the source's activity or to a trace.
fn kept_between_spikes(operand: &Expr, rule: &Rule, of_activity: Option<f64>) -> Option<Expr> {
    let proportion = |of: &Expr| {
        let quiet = of.substitute(|var| if let Var::Trace(_) = var { 0.0.into() } else { var.into() });
        let var = quiet.vars().pop_first()?;
        let (factor, rest) = quiet.linear_in(var)?;
        (factor.is_constant() && rest.is_zero()).then_some((var, factor))
    };
    match proportion(operand)?.0 {
        Var::X => of_activity.map(Expr::number),
        own @ Var::State(k) => {
            let variable = Some(&rule.variables[&k]).filter(|variable| variable.window.is_none())?;
            proportion(&variable.next).and_then(|(var, kept)| (var == own).then_some(kept))
        }
        _ => None,
    }
}
