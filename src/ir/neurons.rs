//! Lowers a population's neurons to assignments.

use super::integrate::System;
use super::step::{Step, at, while_awake};
use super::{Kind, Membrane, Name, Parameters, Structure, in_names, per_neuron};
use crate::equation::ByPart;
use crate::model::{self, Circuit, Equations, Model, Output, Population, Rate, Values, Var, smoothing};
use crate::random::Stream;

type Expr = crate::equation::Expr<Name>;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Variable {
    /// Whether it ignores arrivals from a spike until the refractory period ends.
    pub held: bool,
    /// Whether a reset of activity leaves it alone.
    pub lasting: bool,
    /// Whether spikes or background input raise it.
    pub is_receptor: bool,
}

/// Each list of assignments is simultaneous: all read what was there before any applies.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Neurons {
    pub kind: Kind,
    pub size: usize,
    pub variables: Vec<Variable>,
    pub noise: Vec<Stream>,
    /// What rate neurons show before step 0.
    pub start: Vec<(Name, Expr)>,
    /// First in a step: the drive, and how many of the highest win.
    pub winners: Option<(Expr, usize)>,
    /// Then: the variables, and the activity or whether the neuron fires.
    pub step: Vec<(Name, Expr)>,
    /// The same, where it has that form.
    pub membrane: Option<Membrane>,
    /// Last, after the arrivals: the new values of some variables in a neuron that fired.
    pub reset: Vec<(usize, Expr)>,
    /// At least 1 where they spike.
    pub refractory: u64,
}

impl Neurons {
    pub(super) fn lower(
        structure: &Structure,
        circuit: &Circuit,
        index: usize,
        parameters: &mut Parameters,
    ) -> Self {
        let (population, links) = (&circuit.populations[index], &structure.incoming[index]);
        let products = links.iter().enumerate().filter(|(_, k)| structure.requirements[**k].product);
        let input = products.fold(Expr::number(0.0), |sum, (link, &k)| {
            sum + Expr::from(Name::Product(link)) * circuit.projections[k].gain
        });
        let neurons = Self { kind: Kind::of(population), size: population.size, ..Self::default() };
        let mut lowering = Lowering { neurons, parameters, structure, population, input };
        match &population.model {
            Model::Rate(rate) => lowering.rate(rate),
            Model::Equations(equations) => lowering.equations(equations),
            _ => {}
        }
        let (mut neurons, mut done) = (lowering.neurons, ByPart::default());
        let Self { start, winners, step, membrane, reset, .. } = &mut neurons;
        let assigned = start.iter_mut().chain(step).map(|(_, value)| value);
        let others =
            reset.iter_mut().map(|(_, value)| value).chain(winners.iter_mut().map(|(drive, _)| drive));
        for value in assigned.chain(others).chain(membrane.iter_mut().flat_map(Membrane::expressions)) {
            *value = value.with_parameters(&mut done, &mut parameters.numbers);
        }
        neurons
    }
}

struct Lowering<'a> {
    neurons: Neurons,
    parameters: &'a mut Parameters,
    structure: &'a Structure,
    population: &'a Population,
    /// `sum(gain * W x)`
    input: Expr,
}

impl Lowering<'_> {
    fn stream(&self, purpose: &str) -> Stream {
        Stream::new(self.structure.seed, &self.population.name, purpose)
    }

    fn parameter(&mut self, values: &Values, purpose: &str) -> Expr {
        if let Values::Same(value) = values {
            return Expr::number(*value);
        }
        self.parameters.per_neuron.push(per_neuron(values, self.stream(purpose), self.population.size));
        Name::Parameter(self.parameters.per_neuron.len() - 1).into()
    }

    fn declare(&mut self, variable: Variable, initial: &Values, purpose: &str) {
        self.neurons.variables.push(variable);
        self.parameters.initial.push(per_neuron(initial, self.stream(purpose), self.population.size));
    }

    fn rate(&mut self, rate: &Rate) {
        let share = rate.tau.map_or(1.0, |tau| smoothing(self.structure.dt, tau));
        let (noise, bias) = (self.parameter(&rate.noise, "noise size"), self.parameter(&rate.bias, "bias"));
        let mut drive = &self.input + bias;
        if !noise.is_zero() {
            drive = drive + &noise * ((2.0 - share) / share).sqrt() * Name::Noise(0);
            self.neurons.noise.push(self.stream("noise"));
        }
        self.declare(Variable::default(), &rate.initial, "initial");
        let response = match rate.winners {
            Some(count) => {
                self.neurons.winners = Some((drive, count));
                Expr::from(Name::Winner).select(rate.activation.of(Name::Drive.into()), 0.0)
            }
            None => rate.activation.of(drive),
        };
        let before = Expr::from(Name::Activity);
        let activity = if rate.tau.is_some() { &before + (response - &before) * share } else { response };
        self.neurons.start = vec![(Name::Activity, Name::Variable(0).into())];
        self.neurons.step = vec![(Name::Activity, activity)];
    }

    fn equations(&mut self, equations: &Equations) {
        let values = equations.parameters.iter();
        let values: Vec<_> =
            values.map(|(name, values)| self.parameter(values, &format!("parameter {name}"))).collect();
        let input = self.input.clone();
        let convert = |expression: &model::Expr| {
            in_names(expression, |var| match var {
                Var::State(k) => Name::Variable(k).into(),
                Var::Parameter(k) => values[k].clone(),
                Var::Input => input.clone(),
                _ => Name::Index.into(),
            })
        };
        for (k, model::Variable { name, initial, held, lasting, .. }) in
            equations.variables.iter().enumerate()
        {
            let is_receptor = self.parameters.projections.iter().any(|link| link.receptor == Some(k))
                || equations.background.iter().any(|input| input.receptor == k);
            self.declare(
                Variable { held: *held, lasting: *lasting, is_receptor },
                initial,
                &format!("initial {name}"),
            );
        }
        let streams = (0..).map(|k| self.stream("background").branch(k));
        self.parameters.background = equations.background.iter().cloned().zip(streams).collect();
        let condition = match &equations.output {
            Output::Rate(_) => None,
            Output::Spikes(firing) => {
                self.neurons.refractory = firing.refractory.max(1);
                self.neurons.reset = firing.reset.iter().map(|(k, value)| (*k, convert(value))).collect();
                Some(convert(&firing.condition))
            }
        };
        let noise = equations.variables.iter().map(|variable| {
            let size = variable.noise.as_ref().map(convert).filter(|size| !size.is_zero())?;
            Some((size, self.stream(&format!("noise {}", variable.name))))
        });
        let noise: Vec<_> = noise.collect();
        let held: Vec<bool> =
            equations.variables.iter().map(|it| it.held && self.neurons.refractory > 1).collect();
        let mut system = System {
            derivatives: equations
                .variables
                .iter()
                .map(|it| convert(&it.derivative).with_reciprocals())
                .collect(),
            held: &held,
            parameters: &mut self.parameters.per_neuron,
            size: self.population.size,
            dt: self.structure.dt,
            method: equations.method,
        };
        let step = Step::new(&mut system, &noise, &mut self.neurons.noise);
        let resets_voltage = self.neurons.reset.iter().any(|(k, _)| *k == 0);
        let (next, fires) = step.outcome(&system, condition.as_ref(), resets_voltage, self.structure.has_dt);
        self.neurons.step = (0..).map(Name::Variable).zip(next.iter().cloned()).collect();
        match (&equations.output, condition) {
            (Output::Rate(activity), _) => {
                self.neurons.start =
                    vec![(Name::Activity, convert(activity).with(Name::Time, 0.0).with(Name::Step, 0.0))];
                self.neurons.step.push((Name::Activity, at(&convert(activity), &next)));
            }
            (_, condition) => {
                let can_rest = self.neurons.refractory > 1;
                self.neurons.step.push((Name::Fires, if can_rest { while_awake(fires, 0.0) } else { fires }));
                let condition = condition.filter(|_| held[0] == can_rest);
                self.neurons.membrane = condition.and_then(|condition| step.membrane(&system, &condition));
            }
        }
    }
}
