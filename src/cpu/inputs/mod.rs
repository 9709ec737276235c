//! Populations whose activity is imposed.

mod poisson;
mod rates;

use std::ops::Range;
use std::sync::Arc;

use poisson::PoissonInput;
use rates::RateInput;

use crate::ir::{self, Signal, Structure};
use crate::model::Model;

pub enum Input {
    Rates(Box<RateInput>),
    Poisson(Box<PoissonInput>),
    SpikeTimes(Arc<[(u64, u32)]>),
}

impl Input {
    /// `now` is the first step that it will give.
    pub fn new(structure: &Structure, input: &ir::Input, now: u64) -> Self {
        match &input.population.model {
            Model::Poisson(poisson) => {
                Self::Poisson(Box::new(PoissonInput::new(structure, input, poisson, now)))
            }
            Model::SpikeTimes(spikes) => Self::SpikeTimes(spikes.clone()),
            _ => {
                Self::Rates(Box::new(RateInput::new(structure, input).expect("any other input gives rates")))
            }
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
}
