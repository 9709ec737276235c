//! The neurons that fired in each recent step.

use std::ops::Range;

/// It keeps each spike's step too. A loop over the spikes of many steps then needs none over
/// each step's, whose length the CPU would mispredict nearly every time.
#[derive(Default)]
pub struct SpikeLog {
    /// The first step that is kept.
    first: u64,
    /// Step `first + k` has the spikes `starts[k]..starts[k + 1]`.
    starts: Vec<usize>,
    neurons: Vec<u32>,
    steps: Vec<u64>,
}

impl SpikeLog {
    /// Empties the log. The next step to be written is `now`.
    pub fn restart(&mut self, now: u64) {
        self.first = now;
        self.starts.clear();
        self.starts.push(0);
        self.neurons.clear();
        self.steps.clear();
    }

    /// The first step that has not been closed.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        self.first + self.starts.len() as u64 - 1
    }

    /// Adds a spike to a step that is not closed, and not before that of the spike before.
    #[inline(always)]
    pub fn push(&mut self, step: u64, neuron: u32) {
        self.neurons.push(neuron);
        self.steps.push(step);
    }

    /// Ends a step, with the spikes that have been pushed.
    #[inline(always)]
    pub fn close_step(&mut self) {
        self.starts.push(self.neurons.len());
    }

    /// As [`push`](Self::push), for `count` spikes, whose steps and neurons are left to be filled in.
    pub fn push_many(&mut self, count: usize) -> (&mut [u64], &mut [u32]) {
        let before = self.steps.len();
        self.steps.resize(before + count, 0);
        self.neurons.resize(before + count, 0);
        (&mut self.steps[before..], &mut self.neurons[before..])
    }

    /// Ends the steps before `end`, with the spikes that have been pushed.
    pub fn close_steps(&mut self, end: u64) {
        let (open, closed) = (self.end(), self.starts.len());
        let mut latest = self.starts[closed - 1];
        self.starts.resize(closed + (end - open) as usize, latest);
        let (ends, pushed) = (&mut self.starts[closed..], &self.steps[latest..]);
        for (after, step) in (latest + 1..).zip(pushed) {
            ends[(step - open) as usize] = after;
        }
        for end in &mut ends[pushed.first().map_or(end - open, |step| step - open) as usize..] {
            latest = latest.max(*end);
            *end = latest;
        }
    }

    /// Writes the next step.
    #[inline(always)]
    pub fn add_step(&mut self, fired: impl IntoIterator<Item = u32>) {
        self.neurons.extend(fired);
        self.steps.resize(self.neurons.len(), self.end());
        self.close_step();
    }

    /// Writes the steps up to `end` as `other` had them `delay` steps before.
    pub fn add_delayed(&mut self, other: &Self, end: u64, delay: u64) {
        (self.end()..other.first.saturating_add(delay).min(end)).for_each(|_| self.close_step());
        if self.end() < end {
            let fired = self.end() - delay..end - delay;
            let (bounds, spikes, before) = (other.bounds(&fired), other.span(&fired), self.neurons.len());
            self.starts.extend(bounds[1..].iter().map(|end| before + end - spikes.start));
            self.neurons.extend_from_slice(&other.neurons[spikes.clone()]);
            self.steps.extend(other.steps[spikes].iter().map(|step| step + delay));
        }
    }

    /// None for a step before the log's start.
    #[inline(always)]
    pub fn at(&self, step: u64) -> &[u32] {
        let (count, onward) = self.onward(step);
        &onward[..count]
    }

    /// The number of spikes in `step`, and those spikes followed by all later ones.
    #[inline(always)]
    pub fn onward(&self, step: u64) -> (usize, &[u32]) {
        match self.starts.get(step.wrapping_sub(self.first) as usize..) {
            Some(&[start, end, ..]) => (end - start, &self.neurons[start..]),
            _ => (0, &[]),
        }
    }

    /// Where each of the written `steps` starts, and the last ends.
    #[inline(always)]
    fn bounds(&self, steps: &Range<u64>) -> &[usize] {
        &self.starts[(steps.start - self.first) as usize..=(steps.end - self.first) as usize]
    }

    #[inline(always)]
    fn span(&self, steps: &Range<u64>) -> Range<usize> {
        let bounds = self.bounds(steps);
        bounds[0]..bounds[bounds.len() - 1]
    }

    pub fn counts(&self, steps: &Range<u64>) -> impl Iterator<Item = usize> + use<'_> {
        self.bounds(steps).windows(2).map(|ends| ends[1] - ends[0])
    }

    /// The step and neuron of each spike in `steps`.
    #[inline(always)]
    pub fn within(
        &self,
        steps: &Range<u64>,
    ) -> impl DoubleEndedIterator<Item = (u64, u32)> + ExactSizeIterator + use<'_> {
        let spikes = self.span(steps);
        self.steps[spikes.clone()].iter().copied().zip(self.neurons[spikes].iter().copied())
    }

    /// Lets go of the steps before `step`, once they are the larger part.
    pub fn forget_before(&mut self, step: u64) {
        let count = step.saturating_sub(self.first) as usize;
        if 2 * count >= self.starts.len() {
            let dropped = self.starts[count];
            self.neurons.drain(..dropped);
            self.steps.drain(..dropped);
            self.starts.drain(..count);
            self.starts.iter_mut().for_each(|start| *start -= dropped);
            self.first = step;
        }
    }
}
