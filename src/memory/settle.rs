//! One pass: from a state and its drives to the next state.

use super::algebra::finite;
use super::weights::Weights;
use crate::equation::Op;
use crate::model::Activation;
use crate::random::Stream;
use crate::simd::dispatch;

/// A drive this near to 0 counts as 0, so that rounding decides no tie.
const TIE: f64 = 1e-9;

/// How drives become responses.
#[derive(Clone, Copy)]
pub struct Neurons {
    pub activation: Activation,
    /// Multiplies the drives, which stands for scaling the cue.
    pub gain: f64,
}

impl Neurons {
    #[inline(always)]
    fn respond(self, drive: f64) -> f64 {
        let drive = self.gain * drive;
        let args = [if drive.abs() <= TIE { 0.0 } else { finite(drive) }, 0.0, 0.0];
        match self.activation {
            Activation::Linear => args[0],
            Activation::Relu => Op::Max.apply(args),
            Activation::Tanh => Op::Tanh.apply(args),
            Activation::Sigmoid => Op::Sigmoid.apply(args),
            Activation::Sign => Op::Sign.apply(args),
            Activation::Step => Op::Step.apply(args),
        }
    }

    /// All respond at once. Gives whether `state` changed.
    pub fn together(self, drives: &[f64], state: &mut [f64]) -> bool {
        #[inline(always)]
        fn each(neurons: Neurons, drives: &[f64], state: &mut [f64]) -> bool {
            let mut changed = false;
            for (element, &drive) in state.iter_mut().zip(drives) {
                let response = neurons.respond(drive);
                changed |= response != *element;
                *element = response;
            }
            changed
        }
        // With the activation known, the loop runs on vectors.
        match self.activation {
            activation @ Activation::Sign => {
                dispatch!(_simd => each(Self { activation, ..self }, drives, state))
            }
            _ => each(self, drives, state),
        }
    }

    /// They respond in this `order`, and each sees the changes before it. Gives whether `state` changed.
    pub fn in_turn(self, order: &[u32], weights: &Weights, drives: &mut [f64], state: &mut [f64]) -> bool {
        let mut changed = false;
        for neuron in order.iter().map(|&neuron| neuron as usize) {
            let response = self.respond(drives[neuron]);
            let change = response - std::mem::replace(&mut state[neuron], response);
            if change != 0.0 {
                let column = weights.column(neuron);
                dispatch!(_simd => for (drive, weight) in drives.iter_mut().zip(column) {
                    *drive += change * weight;
                });
                changed = true;
            }
        }
        changed
    }
}

/// `count` different indices below `size`, in random order.
pub fn drawn(stream: Stream, count: usize, size: usize) -> Vec<u32> {
    let mut indices: Vec<u32> = (0..if count > 0 { size as u32 } else { 0 }).collect();
    for k in 0..count {
        let ahead = (u128::from(stream.bits(k as u64)) * (size - k) as u128) >> 64;
        indices.swap(k, k + ahead as usize);
    }
    indices.truncate(count);
    indices
}
