//! What became of a projection's weights, judged from their trajectory and from probes of what they would do next.

mod cycle;
mod fate;
mod growth;
mod judge;
mod probe;
mod rest;
mod saturation;
mod trajectory;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::rounded;

pub(super) use judge::judge;
pub use probe::{Budget, probe};
pub(super) use trajectory::Trajectory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Regime {
    Runaway,
    Saturated,
    Converged,
    Vanished,
    Oscillating,
    Drifting,
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Growth {
    Exponential,
    Linear,
}

impl fmt::Display for Regime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A regime with its measures. Times are in seconds, or in steps without `dt`, since the run began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub regime: Regime,
    /// Of a runaway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    /// Of an exponential runaway: the slope of the norm's logarithm over the later part of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth_rate: Option<f64>,
    /// When saturated weights first got to their bounds to stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saturation_onset: Option<f64>,
    /// Of drifting weights: the regime that a probe saw them reach after the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heading: Option<Regime>,
}

impl From<Regime> for Verdict {
    fn from(regime: Regime) -> Self {
        Self { regime, growth: None, growth_rate: None, saturation_onset: None, heading: None }
    }
}

impl Verdict {
    /// The measures in words, such as `exponential, 0.0277 per step`, given the network's `dt`.
    pub fn detail(&self, dt: Option<f64>) -> Option<String> {
        let unit = if dt.is_some() { "second" } else { "step" };
        match (self.growth, self.growth_rate, self.saturation_onset) {
            (Some(growth), Some(rate), _) => Some(format!("{growth}, {} per {unit}", rounded(rate))),
            (Some(growth), ..) => Some(growth.to_string()),
            (.., Some(onset)) if dt.is_some() => Some(format!("from {} s", rounded(onset))),
            (.., Some(onset)) => Some(format!("from step {}", onset.round())),
            _ => self.heading.map(|regime| format!("not yet {regime}")),
        }
    }
}
