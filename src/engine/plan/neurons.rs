//! Compiles the step of a population's neurons.

use super::integrate::{Increment, System};
use super::link::Traits;
use super::{Membrane, Slot, in_slots};
use crate::engine::draw::per_neuron;
use crate::equation::{Expr, Op, Program};
use crate::model::{
    self, Circuit, Equations, Firing, Method, Model, Network, Output, Population, Rate, Values, Var,
    smoothing,
};
use crate::simd::{PoissonCounts, Stream};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// An input, which only has synapses to look after.
    #[default]
    Imposed,
    Rate,
    Spiking,
}

impl Kind {
    pub fn of(population: &Population) -> Self {
        match (population.is_input(), population.spikes()) {
            (true, _) => Self::Imposed,
            (false, true) => Self::Spiking,
            (false, false) => Self::Rate,
        }
    }
}

pub struct VariablePlan {
    pub initial: Vec<f64>,
    pub lasting: bool,
    pub noise: Option<Stream>,
}

/// Poisson counts that are added to a variable, at `slot`.
pub struct BackgroundPlan {
    pub variable: usize,
    pub slot: Slot,
    pub counts: PoissonCounts,
    pub weight: f64,
    pub stream: Stream,
}

#[derive(Default)]
pub struct NeuronPlan {
    pub kind: Kind,
    pub size: usize,
    pub variables: Vec<VariablePlan>,
    pub parameters: Vec<Vec<f64>>,
    /// Works out the activity before step 0.
    pub start: Program<Slot>,
    /// Works out the drive, and how many of the highest win.
    pub winners: Option<(Program<Slot>, usize)>,
    /// Integrates; or with a `membrane`, works out what that reads.
    pub step: Program<Slot>,
    /// Where `step` leaves the activity of rate neurons.
    pub activity: Option<Slot>,
    pub membrane: Option<Membrane>,
    /// Whether spikes move the voltage itself.
    pub jumps: bool,
    /// Whether the voltage stands still, and is deaf, while refractory.
    pub holds_voltage: bool,
    /// At least 1.
    pub refractory: u64,
    pub reset: Vec<(usize, Expr<Slot>)>,
    pub background: Vec<BackgroundPlan>,
}

/// The population that is being compiled.
struct Context<'a> {
    population: &'a Population,
    seed: u64,
    dt: f64,
    /// `sum(gain * W x)`
    input: Expr<Slot>,
}

impl Context<'_> {
    fn stream(&self, purpose: &str) -> Stream {
        Stream::new(self.seed, &self.population.name, purpose)
    }

    fn draw(&self, values: &Values, purpose: &str) -> Vec<f64> {
        per_neuron(values, self.stream(purpose), self.population.size)
    }
}

impl NeuronPlan {
    pub fn new(network: &Network, circuit: &Circuit, population: usize, links: &[usize]) -> Self {
        let mut input = Expr::number(0.0);
        for (link, &projection) in links.iter().enumerate() {
            if Traits::of(network, projection).product {
                input = input + Expr::from(Slot::Product(link)) * circuit.projections[projection].gain;
            }
        }
        let population = &circuit.populations[population];
        let context = Context { population, seed: network.seed, dt: network.step_length(), input };
        let mut plan = Self { kind: Kind::of(population), size: population.size, ..Self::default() };
        match &population.model {
            Model::Rate(rate) => plan.rate(rate, &context),
            Model::Equations(equations) => {
                let receptors = links.iter().filter_map(|&link| circuit.projections[link].receptor);
                let mut receptors = receptors.chain(equations.background.iter().map(|input| input.receptor));
                plan.jumps = plan.kind == Kind::Spiking && receptors.any(|receptor| receptor == 0);
                plan.equations(equations, &context);
            }
            _ => {}
        }
        plan
    }

    /// Where spikes for a variable go.
    pub fn receptor(&self, variable: usize) -> Slot {
        if variable == 0 && self.jumps { Slot::Jump } else { Slot::Variable(variable) }
    }

    /// A variable, with the jumps that have reached it.
    pub fn current(&self, variable: usize) -> Expr<Slot> {
        let (value, jump) = (Expr::from(Slot::Variable(variable)), Expr::from(Slot::Jump));
        match (variable == 0 && self.jumps, self.holds_voltage) {
            (false, _) => value,
            (true, false) => value + jump,
            (true, true) => value + jump * Slot::Awake,
        }
    }

    fn parameter(&mut self, values: &Values, purpose: &str, context: &Context) -> Expr<Slot> {
        if let Values::Same(value) = values {
            return Expr::number(*value);
        }
        self.parameters.push(context.draw(values, purpose));
        Slot::Parameter(self.parameters.len() - 1).into()
    }

    fn rate(&mut self, rate: &Rate, context: &Context) {
        let share = rate.tau.map_or(1.0, |tau| smoothing(context.dt, tau));
        let noise = self.parameter(&rate.noise, "noise size", context);
        let mut drive = &context.input + self.parameter(&rate.bias, "bias", context);
        if !noise.is_zero() {
            drive = drive + &noise * ((2.0 - share) / share).sqrt() * Slot::Noise(0);
        }
        let noise = (!noise.is_zero()).then(|| context.stream("noise"));
        self.variables.push(VariablePlan {
            initial: context.draw(&rate.initial, "initial"),
            lasting: false,
            noise,
        });
        let response = match rate.winners {
            Some(count) => {
                self.winners = Some((Program::new(&[(Slot::Drive, drive)]), count));
                Expr::from(Slot::Winner).select(rate.activation.of(Slot::Drive.into()), 0.0)
            }
            None => rate.activation.of(drive),
        };
        let before = Expr::from(Slot::Variable(0));
        let (activity, value) = match rate.tau {
            Some(_) => (Slot::Variable(0), &before + (response - &before) * share),
            // A linear neuron's activity is read where the product left it.
            None => (response.as_var().unwrap_or(Slot::Activity), response),
        };
        self.start = Program::new(&[(Slot::Activity, before)]);
        self.step = Program::new(&[(activity, value)]);
        self.activity = Some(activity);
    }

    fn equations(&mut self, equations: &Equations, context: &Context) {
        let parameters: Vec<_> = (equations.parameters.iter())
            .map(|(name, values)| self.parameter(values, &format!("parameter {name}"), context))
            .collect();
        let convert = |expression: &model::Expr| {
            in_slots(expression, |var| match var {
                Var::State(k) => Slot::Variable(k).into(),
                Var::Parameter(k) => parameters[k].clone(),
                Var::Input => context.input.clone(),
                _ => Slot::Index.into(),
            })
        };
        if let Output::Spikes(firing) = &equations.output {
            self.refractory = firing.refractory.max(1);
        }
        let held: Vec<bool> =
            equations.variables.iter().map(|variable| variable.held && self.refractory > 1).collect();
        self.holds_voltage = held.first() == Some(&true);
        if let Output::Spikes(firing) = &equations.output {
            // A held voltage is deaf from the moment that it fires.
            let heard = |k: usize| {
                if equations.variables[k].held { Slot::Variable(k).into() } else { self.current(k) }
            };
            let current: Vec<_> = (0..held.len()).map(heard).collect();
            self.reset = firing.reset.iter().map(|(k, value)| (*k, at(&convert(value), &current))).collect();
        }
        let staged = matches!(equations.method, Method::Rk2 | Method::Rk4);
        let mut kicks = Vec::new();
        let mut derivatives = Vec::new();
        for (k, variable) in equations.variables.iter().enumerate() {
            let initial = context.draw(&variable.initial, &format!("initial {}", variable.name));
            let kick = variable.noise.as_ref().map(convert).filter(|size| !size.is_zero());
            let noise = kick.as_ref().map(|_| context.stream(&format!("noise {}", variable.name)));
            self.variables.push(VariablePlan { initial, lasting: variable.lasting, noise });
            kicks.push(kick.map_or(0.0.into(), |size| size * Slot::Noise(k)));
            let derivative = convert(&variable.derivative).with_reciprocals();
            derivatives.push(if staged && held[k] {
                Expr::from(Slot::Awake).select(derivative, 0.0)
            } else {
                derivative
            });
        }
        for (k, input) in equations.background.iter().enumerate() {
            let (counts, stream) =
                (PoissonCounts::new(input.mean), context.stream("background").branch(k as u64));
            self.background.push(BackgroundPlan {
                variable: input.receptor,
                slot: self.receptor(input.receptor),
                counts,
                weight: input.weight,
                stream,
            });
        }
        let mut system = System {
            derivatives,
            held: &held,
            parameters: &mut self.parameters,
            size: self.size,
            dt: context.dt,
        };
        let step = Step {
            increments: system.increments(equations.method),
            kicks,
            held,
            guarded: equations.method != Method::Euler,
        };
        match &equations.output {
            Output::Rate(activity) => self.rate_output(&convert(activity), &step),
            Output::Spikes(Firing { condition, .. }) => self.spiking_output(&convert(condition), &step),
        }
    }

    fn rate_output(&mut self, activity: &Expr<Slot>, step: &Step) {
        let next = step.next(|k| Slot::Variable(k).into());
        let mut assignments = assigned(&next);
        assignments.push((Slot::Activity, at(activity, &next)));
        self.start = Program::new(&[(Slot::Activity, activity.clone())]);
        self.step = Program::new(&assignments);
        self.activity = Some(Slot::Activity);
    }

    fn spiking_output(&mut self, condition: &Expr<Slot>, step: &Step) {
        let only_voltage_is_special = step.kicks[1..].iter().all(Expr::is_zero)
            && !step.kicks[0].reads(|slot| matches!(slot, Slot::Variable(_)))
            && !step.held[1..].contains(&true)
            && (step.held[0] || self.refractory == 1);
        self.membrane = Membrane::recognise(&step.increments, condition).filter(|_| only_voltage_is_special);
        if let Some(Membrane { forcing, threshold, .. }) = &self.membrane {
            let inputs =
                [(Slot::Forcing, forcing), (Slot::Threshold, threshold), (Slot::Kick, &step.kicks[0])];
            let varying = inputs.into_iter().filter(|(_, value)| value.as_number().is_none());
            self.step = Program::new(&varying.map(|(slot, value)| (slot, value.clone())).collect::<Vec<_>>());
            return;
        }
        let mut next = step.next(|k| self.current(k));
        if step.guarded {
            // An upswing that overflowed within the step is a spike, and must not spoil the other variables.
            let is_finite = next[0].binary(Op::Less, OVERSHOOT)
                * Expr::number(f64::NEG_INFINITY).binary(Op::Less, &next[0]);
            let fallback = |k: usize| if k == 0 { OVERSHOOT.into() } else { self.current(k) };
            next = next.iter().enumerate().map(|(k, value)| is_finite.select(value, fallback(k))).collect();
        }
        let mut assignments = assigned(&next);
        let fires = at(condition, &next);
        assignments.push((
            Slot::Fires,
            if self.refractory > 1 { Expr::from(Slot::Awake).select(fires, 0.0) } else { fires },
        ));
        assignments.extend(self.jumps.then(|| (Slot::Jump, 0.0.into())));
        self.step = Program::new(&assignments);
    }
}

/// A voltage that only an overflowing upswing reaches.
const OVERSHOOT: f64 = 1e6;

/// What happens to each variable in a step.
struct Step {
    increments: Vec<Increment<Slot>>,
    kicks: Vec<Expr<Slot>>,
    held: Vec<bool>,
    /// Whether the method can turn an overflow of one variable into NaN in all.
    guarded: bool,
}

impl Step {
    /// The variables after the step, from those `before` it.
    fn next(&self, before: impl Fn(usize) -> Expr<Slot>) -> Vec<Expr<Slot>> {
        let before: Vec<_> = (0..self.held.len()).map(before).collect();
        let next = before.iter().enumerate().map(|(k, value)| {
            let moved = value + at(&self.increments[k].total(), &before) + at(&self.kicks[k], &before);
            if self.held[k] { Expr::from(Slot::Awake).select(moved, value) } else { moved }
        });
        next.collect()
    }
}

/// `expression` where the variables have these `values`.
fn at(expression: &Expr<Slot>, values: &[Expr<Slot>]) -> Expr<Slot> {
    expression.substitute(|slot| if let Slot::Variable(k) = slot { values[k].clone() } else { slot.into() })
}

fn assigned(values: &[Expr<Slot>]) -> Vec<(Slot, Expr<Slot>)> {
    values.iter().enumerate().map(|(k, value)| (Slot::Variable(k), value.clone())).collect()
}
