//! What a rule reads, and how it changes a synapse.

use hebb::model::{Change, Event, Expr, Projection, Rule, Side, State, Trace, TraceKind, Var};

use super::integration::{exponential_euler, linear_factor};
use super::{Reference, Synapse, evaluate};

/// One of a rule's states at one synapse.
pub(super) struct Memory {
    /// None for a mean that has seen nothing yet.
    value: Option<f64>,
    /// What a window has seen.
    past: Vec<f64>,
}

impl Memory {
    pub(super) fn new(state: &State) -> Self {
        Self { value: state.initial, past: Vec::new() }
    }

    pub(super) fn newborn(state: &State) -> Self {
        Self { value: state.initial.or(Some(0.0)), past: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    OnPre,
    OnPost,
    Dw,
}

/// What an equation sees at one synapse.
struct View<'a> {
    reference: &'a Reference<'a>,
    own: &'a Projection,
    rule: &'a Rule,
    synapse: &'a Synapse,
    stage: Stage,
    cumsums: &'a [f64],
}

impl View<'_> {
    fn value(&self, expr: &Expr) -> f64 {
        evaluate(expr, &|var| self.read(var))
    }

    fn read(&self, var: Var) -> f64 {
        let (synapse, back) = (self.synapse, usize::from(self.stage != Stage::Dw));
        let activity = |side, back| self.reference.activity(self.neuron(side).0, back)[self.neuron(side).1];
        match var {
            Var::I => synapse.post as f64,
            Var::J => synapse.pre as f64,
            Var::Weight => synapse.w,
            // Events read what the previous step left, and the first step has none.
            Var::X | Var::Y | Var::Activity(_) if self.reference.earlier(back).is_none() => 0.0,
            Var::X => activity(Side::Pre, back + synapse.delay),
            Var::Y => activity(Side::Post, back),
            Var::Activity(p) => match self.reference.activity(p, back) {
                [only] => *only,
                each => each[synapse.post],
            },
            Var::Neuron(side, k) => {
                let (p, i) = self.neuron(side);
                let is_between_stages =
                    self.stage != Stage::Dw && self.reference.circuit.populations[p].spikes();
                match side {
                    Side::Pre => self.reference.integrated(p, synapse.delay)[i][k],
                    Side::Post if is_between_stages => self.reference.integrated(p, 0)[i][k],
                    Side::Post => self.reference.groups[p].variables[i][k],
                }
            }
            Var::State(k) => {
                synapse.states[k].value.unwrap_or_else(|| self.value(self.rule.states[k].change.expression()))
            }
            Var::Trace(k) => self.trace(self.rule.traces[k]),
            Var::Cumsum(k) => self.cumsums[k],
            _ => self.reference.clock(var),
        }
    }

    /// The population, and the index within it.
    fn neuron(&self, side: Side) -> (usize, usize) {
        match side {
            Side::Pre => (self.own.from.population, self.own.from.range.start + self.synapse.pre),
            Side::Post => (self.own.to.population, self.own.to.range.start + self.synapse.post),
        }
    }

    /// NaN for the age of a spike that there has not been.
    fn trace(&self, trace: Trace) -> f64 {
        let (p, i) = self.neuron(trace.side);
        let (delay, first, includes_now) = match trace.side {
            Side::Pre => (self.synapse.delay, self.synapse.born, self.stage > Stage::OnPre),
            Side::Post => (0, 0, self.stage > Stage::OnPost),
        };
        let spikes = self.reference.groups[p].spikes[i].iter().rev().filter(|&&spike| spike >= first);
        let steps = spikes.filter_map(|spike| self.reference.now.checked_sub(spike + delay));
        let mut ages = steps.filter(|&age| age > 0 || includes_now).map(|age| age as f64 * self.reference.dt);
        match trace.kind {
            TraceKind::All { tau } => {
                ages.take_while(|&age| age < 35.0 * tau).map(|age| (-age / tau).exp()).sum()
            }
            TraceKind::Last { tau } => ages.next().map_or(0.0, |age| (-age / tau).exp()),
            TraceKind::Since => ages.next().unwrap_or(f64::NAN),
        }
    }

    /// 0 while the equation waits for a first spike.
    fn increment(&self, expr: &Expr) -> f64 {
        let missing = |k: usize| self.trace(self.rule.traces[k]).is_nan();
        match self.value(expr) {
            _ if (0..self.rule.traces.len()).any(|k| missing(k) && expr.vars().contains(&Var::Trace(k))) => {
                0.0
            }
            value => value,
        }
    }

    /// A state's next value, or for a window its next entry.
    fn advanced(&self, k: usize) -> f64 {
        let value = self.read(Var::State(k));
        match &self.rule.states[k].change {
            Change::Mean { of, tau } => value + self.reference.share(*tau) * (self.value(of) - value),
            Change::Window { of, .. } => self.value(of),
            Change::Derivative(rate) => {
                let factor = linear_factor(rate, Var::State(k), &|var| self.read(var));
                exponential_euler(value, self.value(rate), factor, self.reference.dt)
            }
        }
    }
}

impl Reference<'_> {
    fn view<'a>(&'a self, k: usize, s: usize, stage: Stage, cumsums: &'a [f64]) -> View<'a> {
        let own = &self.circuit.projections[k];
        let rule = own.rule.as_ref().unwrap();
        View { reference: self, own, rule, synapse: &self.synapses[k][s], stage, cumsums }
    }

    pub(super) fn answer_arrival(&mut self, k: usize, s: usize) {
        if let Some(Rule { on_pre: Some(event), .. }) = &self.circuit.projections[k].rule {
            self.answer(k, s, event, Stage::OnPre);
        }
    }

    /// Stage 4.
    pub(super) fn answer_targets(&mut self, k: usize) {
        let own = &self.circuit.projections[k];
        let Some(Rule { on_post: Some(event), .. }) = &own.rule else { return };
        for s in 0..self.synapses[k].len() {
            let synapse = &self.synapses[k][s];
            if synapse.alive
                && self.groups[own.to.population].fired(own.to.range.start + synapse.post, self.now)
            {
                self.answer(k, s, event, Stage::OnPost);
            }
        }
    }

    fn answer(&mut self, k: usize, s: usize, event: &Event, stage: Stage) {
        let own = &self.circuit.projections[k];
        let view = self.view(k, s, stage, &[]);
        let change = event.weight.as_ref().filter(|_| own.learning).map(|expr| view.increment(expr));
        let raised =
            |(state, expr): &(usize, Expr)| (*state, view.read(Var::State(*state)) + view.increment(expr));
        let states: Vec<_> = event.states.iter().map(raised).collect();
        let synapse = &mut self.synapses[k][s];
        states.into_iter().for_each(|(state, value)| synapse.states[state].value = Some(value));
        synapse.w = (synapse.w + change.unwrap_or(0.0)).clamp(own.bounds[0], own.bounds[1]);
    }

    /// Stage 7.
    pub(super) fn learn(&mut self, k: usize) {
        let own = &self.circuit.projections[k];
        if let Some(rule) = own.rule.as_ref().filter(|rule| rule.dw.is_some() || !rule.states.is_empty()) {
            let dw = rule.dw.as_ref().filter(|_| own.learning && self.is_due(rule.every));
            let mut cumsums = vec![vec![0.0; rule.cumsums.len()]; own.from.size()];
            for s in 0..self.synapses[k].len() {
                self.learn_at(k, s, dw, &mut cumsums[self.synapses[k][s].pre]);
            }
        }
        if own.learning {
            self.constrain(k);
        }
    }

    fn learn_at(&mut self, k: usize, s: usize, dw: Option<&Expr>, cumsums: &mut [f64]) {
        let rule = self.circuit.projections[k].rule.as_ref().unwrap();
        let alive = self.synapses[k][s].alive;
        for (index, expr) in rule.cumsums.iter().enumerate().filter(|_| alive) {
            let term = self.view(k, s, Stage::Dw, cumsums).value(expr);
            cumsums[index] += term;
        }
        let view = self.view(k, s, Stage::Dw, cumsums);
        let change = dw.filter(|_| alive).map_or(0.0, |dw| rule.every as f64 * self.dt * view.value(dw));
        let advanced: Vec<f64> = (0..rule.states.len()).map(|state| view.advanced(state)).collect();
        let synapse = &mut self.synapses[k][s];
        synapse.w += change;
        for ((memory, state), mut value) in synapse.states.iter_mut().zip(&rule.states).zip(advanced) {
            if let Change::Window { steps, .. } = state.change {
                memory.past.push(value);
                let window = &memory.past[memory.past.len().saturating_sub(steps as usize)..];
                value = window.iter().sum::<f64>() / window.len() as f64;
            }
            memory.value = Some(value);
        }
    }
}
