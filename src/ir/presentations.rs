//! Which pattern is shown when.

use rand::seq::SliceRandom;

use super::Input;
use crate::model::{Model, Order, Patterns};
use crate::random::Stream;

pub struct Presentations {
    pub patterns: Patterns,
    /// The step in which the first is shown.
    since: u64,
    stream: Stream,
    /// The latest round that was shuffled, and its order.
    shuffled: Option<(u64, Vec<u32>)>,
}

impl Presentations {
    /// None unless `input` shows patterns.
    pub fn new(input: &Input, seed: u64) -> Option<Self> {
        let (Model::Patterns(patterns), since) = (&input.population.model, input.since) else { return None };
        let stream = Stream::new(seed, &patterns.leader, "order");
        let stream = if since == 0 { stream } else { stream.branch(!since) };
        Some(Self { patterns: patterns.clone(), since, stream, shuffled: None })
    }

    /// The first step from `step` on in which a pattern appears.
    pub fn next_onset(&self, step: u64) -> u64 {
        self.since + (step - self.since).next_multiple_of(self.patterns.hold)
    }

    /// The row of the data that is shown in `step`.
    pub fn row_at(&mut self, step: u64) -> usize {
        let (shown, count) = ((step - self.since) / self.patterns.hold, self.patterns.data.rows as u64);
        match self.patterns.order {
            Order::Cycle => (shown % count) as usize,
            Order::Random => ((u128::from(self.stream.bits(shown)) * u128::from(count)) >> 64) as usize,
            Order::Shuffle => {
                let round = shown / count;
                self.shuffled.take_if(|(latest, _)| *latest != round);
                let (_, order) = self.shuffled.get_or_insert_with(|| {
                    let mut order: Vec<u32> = (0..count as u32).collect();
                    order.shuffle(&mut self.stream.branch(round).generator());
                    (round, order)
                });
                order[(shown % count) as usize] as usize
            }
        }
    }
}
