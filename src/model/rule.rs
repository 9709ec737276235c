//! A plasticity rule as equations.

use super::{Expr, Side, Var};

/// A rule whose means, traces and sums have been lifted out of its equations into lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    /// The catalogue's name for it. For people only: nothing may behave differently by it.
    pub name: Option<String>,
    /// Each equation's key and text, for people.
    pub equations: Vec<(String, String)>,
    /// Each parameter's name and value as written, for people.
    pub parameters: Vec<(String, String)>,
    /// The value of the parameter `eta`, per unit of time, where there is one.
    pub eta: Option<f64>,
    /// The rate of change: `w += every * dt * dw`.
    pub dw: Option<Expr>,
    pub every: u64,
    pub on_pre: Option<Event>,
    pub on_post: Option<Event>,
    /// A mean comes after the means that it reads.
    pub states: Vec<State>,
    pub traces: Vec<Trace>,
    /// The arguments of `cumsum_post`, which only `dw` reads. Each comes after those that it reads.
    pub cumsums: Vec<Expr>,
}

/// What a spike adds, all worked out from the state before any of it applies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    pub weight: Option<Expr>,
    /// `(state, increment)`.
    pub states: Vec<(usize, Expr)>,
}

impl Event {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.weight.iter().chain(self.states.iter().map(|(_, increment)| increment))
    }
}

/// A variable of the rule. `dw` reads it as it was before the step, and then it advances.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// As the user wrote it: `mean(y^2)`, `e`, `calcium`.
    pub name: String,
    /// Only a mean may go without: it then starts at its argument.
    pub initial: Option<f64>,
    pub change: Change,
}

impl State {
    /// Whether it is one of the running sums behind `delayed`: no other window has a first value.
    pub fn serves_a_delay(&self) -> bool {
        matches!(self.change, Change::Window { .. }) && self.initial.is_some()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Mean {
        of: Expr,
        tau: f64,
    },
    /// Never of `Scope::Synapse`.
    Window {
        of: Expr,
        steps: u64,
    },
    /// Exponential Euler, which is exact for a decay such as the eligibility's `-e / tau`.
    Derivative(Expr),
}

impl Change {
    pub fn expression(&self) -> &Expr {
        match self {
            Self::Mean { of, .. } | Self::Window { of, .. } | Self::Derivative(of) => of,
        }
    }
}

/// What a rule knows of one side's spikes. `dw` reads it with this step's spikes included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trace {
    pub side: Side,
    pub kind: TraceKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TraceKind {
    All {
        tau: f64,
    },
    Last {
        tau: f64,
    },
    /// Only `on_pre` and `on_post` read this.
    Since,
}

/// What a value varies over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The same for all synapses.
    Shared,
    Pre,
    Post,
    Synapse,
}

impl Scope {
    /// The scope of something that reads both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Shared, scope) | (scope, Self::Shared) => scope,
            _ if self == other => self,
            _ => Self::Synapse,
        }
    }
}

impl From<Side> for Scope {
    fn from(side: Side) -> Self {
        match side {
            Side::Pre => Self::Pre,
            Side::Post => Self::Post,
        }
    }
}

impl Rule {
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.on_pre.iter().chain(&self.on_post)
    }

    /// Every expression in the rule.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let states = self.states.iter().map(|state| state.change.expression());
        let events = self.events().flat_map(Event::expressions);
        self.dw.iter().chain(&self.cumsums).chain(states).chain(events)
    }

    /// The scope of `var`, given those of the states. Other populations count as postsynaptic.
    pub fn scope_of(&self, var: Var, states: &[Scope]) -> Scope {
        match var {
            Var::Time | Var::Step => Scope::Shared,
            Var::J | Var::X => Scope::Pre,
            Var::I | Var::Y | Var::Activity(_) | Var::Parameter(_) | Var::Input => Scope::Post,
            Var::Neuron(side, _) => side.into(),
            Var::Trace(k) => self.traces[k].side.into(),
            Var::State(k) => states[k],
            Var::Weight | Var::Cumsum(_) | Var::Uniform(_) | Var::Normal(_) => Scope::Synapse,
        }
    }

    /// The narrowest scope that each state can have. One that spikes change belongs to the synapse.
    pub fn state_scopes(&self) -> Vec<Scope> {
        let mut scopes = vec![Scope::Shared; self.states.len()];
        for &(state, _) in self.events().flat_map(|event| &event.states) {
            scopes[state] = Scope::Synapse;
        }
        let reads: Vec<_> = self.states.iter().map(|state| state.change.expression().vars()).collect();
        loop {
            let before = scopes.clone();
            for (k, vars) in reads.iter().enumerate() {
                scopes[k] =
                    vars.iter().fold(scopes[k], |scope, &var| scope.join(self.scope_of(var, &scopes)));
            }
            if scopes == before {
                return scopes;
            }
        }
    }
}
