//! Neurons that respond to their input.

use super::{Expr, Values};
use crate::equation::Op;

#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    pub activation: Activation,
    pub bias: Values,
    pub tau: Option<f64>,
    /// As the user states it: the standard deviation that it gives a linear neuron.
    pub noise: Values,
    pub initial: Values,
    pub winners: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Linear,
    Relu,
    Tanh,
    Sigmoid,
    Sign,
    Step,
}

impl Activation {
    pub const NAMES: [(&str, Self); 6] = [
        ("linear", Self::Linear),
        ("relu", Self::Relu),
        ("tanh", Self::Tanh),
        ("sigmoid", Self::Sigmoid),
        ("sign", Self::Sign),
        ("step", Self::Step),
    ];

    pub fn of<V: crate::equation::Symbol>(self, drive: crate::equation::Expr<V>) -> crate::equation::Expr<V> {
        match self {
            Self::Linear => drive,
            Self::Relu => drive.binary(Op::Max, 0.0),
            Self::Tanh => drive.unary(Op::Tanh),
            Self::Sigmoid => drive.unary(Op::Sigmoid),
            Self::Sign => drive.unary(Op::Sign),
            Self::Step => drive.unary(Op::Step),
        }
    }
}

/// A neuron as differential equations.
///
/// Its expressions read `State`, `Parameter`, `Input`, `Time`, `Step` and `I`. A receptor is a
/// variable that decays, and `lif` is a voltage with receptors.
#[derive(Clone, Debug, PartialEq)]
pub struct Equations {
    /// What the user called the model, such as `lif`. For people only.
    pub label: String,
    /// Where the neuron spikes, the first is its voltage.
    pub variables: Vec<Variable>,
    /// The name and values of each parameter that may differ between neurons.
    pub parameters: Vec<(String, Values)>,
    pub method: Method,
    pub output: Output,
    pub background: Vec<Background>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    /// For axis labels, such as `mV`. Empty for a plain number.
    pub unit: String,
    pub initial: Values,
    pub derivative: Expr,
    /// `s * sqrt(dt)` for the white noise `s dW`.
    pub noise: Option<Expr>,
    /// Whether it stands still while the neuron is refractory.
    pub held: bool,
    /// Whether a reset of activity leaves it alone, as it should a learned threshold.
    pub lasting: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Exact where the equations are linear, and otherwise exponential Euler.
    #[default]
    Exponential,
    ExponentialEuler,
    Euler,
    /// The midpoint method.
    Rk2,
    Rk4,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// The activity, from the variables after the step's integration.
    Rate(Expr),
    Spikes(Firing),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Firing {
    /// A neuron that is not refractory fires where this is not 0.
    pub condition: Expr,
    /// `(variable, new value)`, all worked out from the state before any of them applies.
    pub reset: Vec<(usize, Expr)>,
    pub refractory: u64,
}

/// Poisson input that is drawn as a count, without synapses.
#[derive(Clone, Debug, PartialEq)]
pub struct Background {
    /// Spikes per neuron and step: `count * rate * dt`.
    pub mean: f64,
    pub weight: f64,
    /// The variable that they raise.
    pub receptor: usize,
}
