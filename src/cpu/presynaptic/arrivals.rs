//! Carries the source's spikes along the axons.

use std::ops::Range;

use super::PresynapticBuffer;
use crate::cpu::matrix::Matrix;
use crate::cpu::plan::LinkPlan;
use crate::ir::Signal;
use crate::simd::Real;

impl<T: Real> PresynapticBuffer<T> {
    pub(super) fn prepare_arrivals(&mut self, steps: Range<u64>, source: &Signal) {
        self.arrivals.restart(steps.start);
        if self.has_spikes && self.axons.is_none() && self.width == source.size {
            self.arrivals.add_delayed(&source.spikes, steps.end, self.delays[0]);
        } else if self.has_spikes {
            steps.for_each(|step| self.find_arrivals(step, source));
        }
    }

    /// Sends the spikes of population `index` that are still on their way after `now` steps along their axons again.
    pub fn resend_spikes(&mut self, index: usize, source: &Signal, now: u64) {
        if self.from.population == index && self.axons.is_some() {
            self.in_flight.iter_mut().for_each(Vec::clear);
            self.prepare_arrivals(now.saturating_sub(self.delays[1] - self.delays[0])..now, source);
        }
    }

    #[inline(always)]
    fn find_arrivals(&mut self, step: u64, source: &Signal) {
        let Range { start, end } = self.from.range;
        let fired = source.spikes.at(step.wrapping_sub(self.delays[0])).iter();
        let fired = fired
            .filter(|&&neuron| (start..end).contains(&(neuron as usize)))
            .map(|neuron| neuron - start as u32);
        match &self.axons {
            None => self.arrivals.add_step(fired),
            Some(axons) => {
                let (in_flight, sent) = (&mut self.in_flight[..], step.wrapping_sub(self.delays[0]));
                let mask = in_flight.len() - 1;
                for source in fired {
                    let own = axons.starts[source as usize]..axons.starts[source as usize + 1];
                    for (axon, &delay) in own.clone().zip(&axons.delays[own]) {
                        in_flight[sent.wrapping_add(delay.into()) as usize & mask].push(axon as u32);
                    }
                }
                self.arrivals.add_step(in_flight[step as usize & mask].drain(..));
            }
        }
    }

    /// Tells by its slot whether a synapse was there when the spike that now arrives on `axon` was fired.
    #[inline]
    pub fn reach<'a>(
        &self,
        plan: &LinkPlan,
        matrix: &'a Matrix<T>,
        axon: u32,
        step: u64,
    ) -> impl Fn(u32) -> bool + use<'a, T> {
        let births = plan.birth.map(|birth| T::flat(&matrix.states[&birth]));
        let fired =
            step - self.axons.as_ref().map_or(self.delays[0], |axons| axons.delays[axon as usize].into());
        move |slot| births.is_none_or(|births| births[slot as usize].widen() <= fired as f64)
    }
}
