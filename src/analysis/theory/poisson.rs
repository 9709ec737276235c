//! A rule between independent Poisson trains, as a rule on their rates.
//!
//! Each spike, trace and activity becomes its mean plus a draw of its variance. That keeps the expected change
//! exact as long as no product has two factors from the same side, which holds for pairs and triplets.

use crate::equation::Op;
use crate::model::{Change, Event, Expr, Population, Rule, Scope, Side, TraceKind, Var, smoothing};

/// The draws that stand for spikes are numbered from here, beyond any of the rule's own.
const FIRST_DRAW: usize = 1 << 20;

/// In the result, `x` and `y` are the two rates. `ends` are the source and the target.
pub fn on_rates(rule: &Rule, ends: [&Population; 2], dt: f64) -> Option<Rule> {
    if rule.every > 1 || !rule.cumsums.is_empty() || !keeps_sides_apart(rule) {
        return None;
    }
    let trains = Trains { rule, ends, dt };
    let on_spikes = |increment: &dyn Fn(&Event) -> Option<&Expr>| {
        let events = [(Side::Pre, &rule.on_pre, &[][..]), (Side::Post, &rule.on_post, &[Side::Pre][..])];
        let each = events.into_iter().filter_map(|(side, event, seen)| {
            Some(trains.spike(side) * trains.rewritten(increment(event.as_ref()?)?, seen) / dt)
        });
        each.fold(Expr::number(0.0), |sum, rate| sum + rate)
    };
    let with_clock = |expr: &Expr| trains.rewritten(expr, &[Side::Pre, Side::Post]);
    let mut states = rule.states.clone();
    for (k, state) in states.iter_mut().enumerate() {
        let (Change::Mean { of, .. } | Change::Window { of, .. } | Change::Derivative(of)) =
            &mut state.change;
        *of = with_clock(of) + on_spikes(&|event| event.states.iter().find(|it| it.0 == k).map(|it| &it.1));
    }
    let dw = rule.dw.as_ref().map_or(0.0.into(), with_clock) + on_spikes(&|event| event.weight.as_ref());
    // Without the text, no part of the new `dw` is taken for that of `eta`.
    Some(Rule { dw: Some(dw), states, on_pre: None, on_post: None, equations: Vec::new(), ..rule.clone() })
}

/// Whether the rule is linear in all that one side's spikes leave behind, for each side.
fn keeps_sides_apart(rule: &Rule) -> bool {
    let scopes = rule.state_scopes();
    [Scope::Pre, Scope::Post].into_iter().all(|side| {
        let follows_spikes = |&var: &Var| match var {
            Var::X | Var::Y | Var::Trace(_) => rule.scope_of(var, &scopes) == side,
            Var::State(k) => scopes[k] == side || scopes[k] == Scope::Synapse,
            _ => false,
        };
        rule.expressions().all(|expr| {
            expr.linear_in_all(&expr.vars().into_iter().filter(follows_spikes).collect::<Vec<_>>()).is_some()
        })
    })
}

struct Trains<'a> {
    rule: &'a Rule,
    ends: [&'a Population; 2],
    dt: f64,
}

impl Trains<'_> {
    /// The chance of a spike in one step.
    fn chance(&self, side: Side) -> Expr {
        Expr::var(if side == Side::Pre { Var::X } else { Var::Y }) * self.dt
    }

    fn spike_variance(&self, side: Side) -> Expr {
        self.chance(side) * (Expr::number(1.0) - self.chance(side))
    }

    /// Stands for 1 in a step with a spike, and otherwise 0.
    fn spike(&self, side: Side) -> Expr {
        scattered(self.chance(side), self.spike_variance(side), side as usize)
    }

    /// The traces include this step's spikes of the sides that are `seen`. An age stays unknown.
    fn rewritten(&self, expr: &Expr, seen: &[Side]) -> Expr {
        expr.substitute(|var| match var {
            Var::X | Var::Y => {
                let side = if var == Var::X { Side::Pre } else { Side::Post };
                let share = smoothing(self.dt, self.ends[side as usize].activity_tau);
                let variance = self.spike_variance(side) * (share / (2.0 - share) / (self.dt * self.dt));
                scattered(var.into(), variance, 2 + side as usize)
            }
            Var::Trace(k) => self.trace(k, seen).unwrap_or(var.into()),
            _ => var.into(),
        })
    }

    fn trace(&self, k: usize, seen: &[Side]) -> Option<Expr> {
        let trace = self.rule.traces[k];
        let (TraceKind::All { tau } | TraceKind::Last { tau }) = trace.kind else { return None };
        let (kept, chance) = ((-self.dt / tau).exp(), self.chance(trace.side));
        let now = if seen.contains(&trace.side) { self.spike(trace.side) } else { 0.0.into() };
        let one = Expr::number(1.0);
        Some(if matches!(trace.kind, TraceKind::All { .. }) {
            let variance = self.spike_variance(trace.side) * (kept * kept / (1.0 - kept * kept));
            scattered(chance * (kept / (1.0 - kept)), variance, 4 + k) + now
        } else {
            // The latest spike's age is geometric.
            let moment = |kept: f64| &chance * kept / (&one - (&one - &chance) * kept);
            let variance = moment(kept * kept) - moment(kept) * moment(kept);
            scattered(moment(kept), variance, 4 + k) * (&one - &now) + now
        })
    }
}

fn scattered(mean: Expr, variance: Expr, draw: usize) -> Expr {
    mean + variance.binary(Op::Max, 0.0).unary(Op::Sqrt) * Var::Normal(FIRST_DRAW + draw)
}
