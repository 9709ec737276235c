//! Populations whose activity is imposed.

mod patterns;
mod poisson;
mod rates;

use std::io;
use std::ops::Range;
use std::sync::Arc;

pub use patterns::Presentations;
use poisson::PoissonInput;
use rates::RateInput;

use super::archive::Archive;
use super::signal::Signal;
use crate::model::{Model, Network, Population};

pub enum Input {
    Rates(Box<RateInput>),
    Poisson(Box<PoissonInput>),
    SpikeTimes(Arc<[(u64, u32)]>),
}

impl Input {
    /// None for neurons, which respond to their input. `now` is the first step that it will give.
    pub fn new(network: &Network, population: &Population, now: u64) -> Option<Self> {
        match &population.model {
            Model::Poisson(poisson) => {
                Some(Self::Poisson(Box::new(PoissonInput::new(network, population, poisson, now))))
            }
            Model::SpikeTimes(spikes) => Some(Self::SpikeTimes(spikes.clone())),
            _ => RateInput::new(network, population).map(Box::new).map(Self::Rates),
        }
    }

    /// Writes `steps` to the signal of its own `population`.
    pub fn advance(&mut self, steps: Range<u64>, population: usize, signals: &mut [Signal]) {
        match self {
            Self::Rates(input) => {
                input.advance(
                    steps.clone(),
                    signals[population].activity.as_mut().expect("rates have a history"),
                );
            }
            Self::Poisson(input) => input.advance(steps.clone(), population, signals),
            Self::SpikeTimes(spikes) => {
                let mut ahead =
                    spikes[spikes.partition_point(|spike| spike.0 < steps.start)..].iter().peekable();
                for step in steps.clone() {
                    signals[population]
                        .spikes
                        .add_step(std::iter::from_fn(|| Some(ahead.next_if(|spike| spike.0 == step)?.1)));
                }
            }
        }
        signals[population].follow_spikes(steps);
    }

    /// The steps since the last call in which a rate had to be clipped.
    pub fn take_clipped_steps(&mut self) -> u64 {
        match self {
            Self::Poisson(input) => std::mem::take(&mut input.clipped_steps),
            _ => 0,
        }
    }

    pub fn archive(&mut self, archive: &mut Archive) -> io::Result<()> {
        match self {
            Self::Poisson(input) => input.archive(archive),
            _ => Ok(()),
        }
    }
}
