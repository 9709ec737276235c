//! The first values of neurons, the addresses of a rule's draws, and the gaps between rare events.

use std::collections::BTreeMap;

use crate::equation::Evaluator;
use crate::model::{Equations, Values, Var, Variable, in_reading_order, per_neuron};
use crate::random::Stream;

/// Of each variable of `size` neurons. `stream` gives the population's stream for a purpose.
pub fn first_values(equations: &Equations, size: usize, stream: impl Fn(&str) -> Stream) -> Vec<Vec<f64>> {
    let stated: Vec<_> = equations.variables.iter().map(|variable| Some(&variable.initial)).collect();
    let mut all = vec![Vec::new(); stated.len()];
    for k in in_reading_order(&stated).expect("checked first values read no loop") {
        let Variable { name, initial, .. } = &equations.variables[k];
        let Values::Expr(first) = initial else {
            all[k] = per_neuron(initial, stream(&format!("initial {name}")), size);
            continue;
        };
        let values = |var| match var {
            Var::State(read) => all[read].clone(),
            Var::Parameter(read) => {
                let (name, values) = &equations.parameters[read];
                per_neuron(values, stream(&format!("parameter {name}")), size)
            }
            Var::Uniform(k) => per_neuron(
                &Values::Uniform { low: 0.0, high: 1.0 },
                stream("first draws").branch(k as u64),
                size,
            ),
            Var::Normal(k) => per_neuron(
                &Values::Normal { mean: 0.0, std: 1.0 },
                stream("first draws").branch(k as u64),
                size,
            ),
            _ => (0..size).map(|index| index as f64).collect(),
        };
        let read: BTreeMap<Var, Vec<f64>> = first.vars().into_iter().map(|var| (var, values(var))).collect();
        all[k] = Evaluator::values(first, size, |var, at, out| {
            out.copy_from_slice(&read[&var][at..][..out.len()])
        });
    }
    all
}

/// When a rule draws.
#[derive(Clone, Copy)]
pub enum Occasion {
    Clock,
    Arrival,
    Firing,
    Regrowth,
    /// For first values.
    Start,
}

/// The random numbers of a projection's rule. Each belongs to an occasion, a step and a [`synapse_key`](super::synapse_key).
#[derive(Clone, Copy)]
pub struct RuleDraws(Stream);

impl RuleDraws {
    pub fn new(seed: u64, projection: &str) -> Self {
        Self(Stream::new(seed, projection, "rule"))
    }

    /// It has a branch for each step.
    pub fn of(self, occasion: Occasion) -> Stream {
        self.0.branch(occasion as u64)
    }

    pub fn at(self, occasion: Occasion, step: u64) -> Self {
        Self(self.of(occasion).branch(step))
    }

    pub fn uniform(self, key: u64) -> f64 {
        self.0.uniform(key)
    }

    /// The values of `Var::Uniform` or `Var::Normal` at some synapses. `keys` are padded to a multiple of eight.
    pub fn fill(self, var: Var, keys: &[u64], out: &mut [f64]) {
        match var {
            Var::Uniform(k) => self.0.branch(2 * k as u64).uniform_for(keys, out),
            Var::Normal(k) => self.0.branch(2 * k as u64 + 1).normal_for(keys, out),
            _ => unreachable!("only these are drawn"),
        }
    }
}

/// The numbers of failures between the successes of independent trials.
pub struct Gaps {
    stream: Stream,
    drawn: u64,
    ahead: [f64; Self::AHEAD],
}

impl Gaps {
    const AHEAD: usize = 32;

    pub fn new(stream: Stream) -> Self {
        Self { stream, drawn: 0, ahead: [0.0; Self::AHEAD] }
    }

    /// What [`draw`](Self::draw) takes for trials that succeed with `chance`.
    pub fn scale(chance: f64) -> f64 {
        if chance > 0.0 { -1.0 / (-chance.min(1.0)).ln_1p() } else { f64::INFINITY }
    }

    #[inline]
    pub fn draw(&mut self, scale: f64) -> u64 {
        const ENDLESS: f64 = (1u64 << 62) as f64;
        let gap = self.exponential() * scale;
        // This also turns the NaN of 0 times infinity into a gap that never ends.
        (if gap < ENDLESS { gap } else { ENDLESS }) as i64 as u64
    }

    /// The next gap, before it is scaled and rounded down.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        let within = self.drawn as usize % Self::AHEAD;
        if within == 0 {
            self.stream.fill_exponential(self.drawn, &mut self.ahead);
        }
        self.drawn += 1;
        self.ahead[within]
    }
}
