//! Where time enters the unit of an expression, which tells a rate of change that cannot be one.
//!
//! A plain factor may stand for any unit, so `(rest - v) / tau` has no known one where `tau = 10`.
//! But times and frequencies must carry their units, so it is known not to be per time.

use std::sync::Arc;

use crate::config::units::Dimension;
use crate::equation::Op;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Time {
    /// A plain number, which in a sum takes the unit of the other terms.
    Number,
    /// No factor has a unit of time. Of a sum, this holds if it does of any term.
    Absent,
    /// The power of time in the units of the factors.
    Power(f32),
    #[default]
    Unknown,
}

impl From<Dimension> for Time {
    fn from(dimension: Dimension) -> Self {
        if dimension.has_time() { Self::Power(dimension.time()) } else { Self::Absent }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub time: Time,
    /// A parameter among the factors that was written without a unit.
    pub bare: Option<Arc<str>>,
}

impl From<Time> for Timing {
    fn from(time: Time) -> Self {
        Self { time, bare: None }
    }
}

impl Timing {
    /// Of `op` with as many of these arguments as it takes. `exponent` is `b`, where that is a constant.
    pub fn apply(op: Op, [a, b, c]: [&Self; 3], exponent: Option<f64>) -> Self {
        match op {
            Op::Neg | Op::Abs => a.clone(),
            Op::Add | Op::Sub | Op::Min | Op::Max | Op::Mod => a.plus(b),
            Op::Select => b.plus(c),
            Op::Mul => a.times(b),
            Op::Div => a.times(&b.power(Some(-1.0))),
            Op::Pow => a.power(exponent),
            Op::Sqrt => a.power(Some(0.5)),
            _ => Time::Number.into(),
        }
    }

    fn plus(&self, other: &Self) -> Self {
        match (self.time, other.time) {
            (a, b) if a == b => Self { time: a, bare: self.bare.clone().or_else(|| other.bare.clone()) },
            (Time::Power(_), Time::Power(_)) => Self::default(),
            (Time::Absent, _) => self.clone(),
            (_, Time::Absent) | (Time::Number, _) | (_, Time::Power(_)) => other.clone(),
            _ => self.clone(),
        }
    }

    fn times(&self, other: &Self) -> Self {
        let time = match (self.time, other.time) {
            (Time::Unknown, _) | (_, Time::Unknown) => Time::Unknown,
            (Time::Power(a), Time::Power(b)) => Time::Power(a + b),
            (time @ Time::Power(_), _) | (time, Time::Number) | (_, time) => time,
        };
        Self { time, bare: other.bare.clone().or_else(|| self.bare.clone()) }
    }

    fn power(&self, exponent: Option<f64>) -> Self {
        match (self.time, exponent) {
            (Time::Power(power), Some(exponent)) => Time::Power(power * exponent as f32).into(),
            (Time::Power(_), None) => Self::default(),
            _ => self.clone(),
        }
    }
}
