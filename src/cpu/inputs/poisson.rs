//! Poisson spikes, with work for each spike and none for each silent neuron.
//!
//! The neurons of a few steps, an epoch, are one row of trials, and the gaps between its successes are drawn.
//! They are addressed by the epoch's first step, so the spikes of any step follow from the seed alone.

use std::ops::Range;

use crate::ir::{Gaps, Input, Signal, SpikeLog, Structure};
use crate::model::{Poisson, PoissonRate, per_neuron};
use crate::random::Stream;
use crate::simd::dispatch;

/// About the candidates of an epoch, and its most steps.
const EPOCH_CANDIDATES: f64 = 1024.0;
const LONGEST_EPOCH: f64 = 65_536.0;

/// Adding this rounds to a whole number, and leaves it in the low bits. Unlike a cast, every CPU does that in vectors.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// Candidates are drawn at the highest chance of any neuron, and thinned to each neuron's own.
pub struct PoissonInput {
    size: u64,
    /// Takes a rate to a chance in a step.
    dt: f64,
    correlation: f64,
    /// The population whose activity is the rate.
    driver: Option<usize>,
    /// Each neuron's chance to fire in a step.
    chances: Vec<f64>,
    odds: Odds,
    /// The steps of an epoch, and the step after the present one.
    epoch: u64,
    epoch_end: u64,
    /// The epoch's successful trials, counted neuron by neuron and step by step, and how many have been shown.
    successes: Vec<f64>,
    shown: usize,
    spikes: Stream,
    thinning: Stream,
    common: Stream,
}

#[derive(Clone, Copy, Default)]
struct Odds {
    highest: f64,
    /// Whether any neuron's chance is below the highest.
    uneven: bool,
    /// The chance that the common train, without which no neuron fires, has a spike.
    common: f64,
    gap_scale: f64,
}

impl Odds {
    fn new(chances: &[f64], correlation: f64) -> Self {
        let highest =
            chances.iter().fold(0.0, |highest, &chance| if chance > highest { chance } else { highest });
        // Two neurons that each copy this share of a common train have just that correlation in a step.
        let share = highest + correlation * (1.0 - highest);
        let common = if highest > 0.0 { highest / share } else { 1.0 };
        let uneven = chances.iter().any(|&chance| chance != highest);
        Self { highest, uneven, common, gap_scale: Gaps::scale(highest / common) }
    }
}

impl PoissonInput {
    pub fn new(
        structure: &Structure,
        input @ Input { population, since, .. }: &Input,
        poisson: &Poisson,
        now: u64,
    ) -> Self {
        let (dt, stream) = (structure.dt * input.strength(), |purpose| {
            Stream::new(structure.seed, &population.name, purpose)
        });
        let (driver, chances) = match &poisson.rate {
            PoissonRate::Activity(driver) => (Some(*driver), Vec::new()),
            PoissonRate::Fixed(rates) => {
                let rates = per_neuron(rates, stream("rate"), population.size);
                (None, rates.iter().map(|rate| (rate * dt).clamp(0.0, 1.0)).collect())
            }
        };
        let odds = Odds::new(&chances, poisson.correlation);
        let steps = (EPOCH_CANDIDATES / (odds.highest * population.size as f64)).clamp(1.0, LONGEST_EPOCH);
        let epoch = if driver.is_none() && odds.common == 1.0 { steps as u64 } else { 1 };
        let mut input = Self {
            size: population.size as u64,
            dt,
            correlation: poisson.correlation,
            driver,
            chances,
            odds,
            epoch,
            epoch_end: now - (now - since) % epoch,
            successes: Vec::new(),
            shown: 0,
            spikes: stream("spikes"),
            thinning: stream("thinning"),
            common: stream("common"),
        };
        // The start of an epoch that is under way is drawn again.
        let mut unheard = SpikeLog::default();
        unheard.restart(input.epoch_end);
        input.draw(input.epoch_end..now, &mut unheard);
        input
    }

    pub fn advance(&mut self, steps: Range<u64>, population: usize, signals: &mut [Signal]) {
        let Some(driver) = self.driver else { return self.draw(steps, &mut signals[population].spikes) };
        for step in steps {
            let rates =
                signals[driver].activity.as_ref().expect("what is read is kept").row(step.wrapping_sub(1));
            self.chances.clear();
            self.chances.extend(rates.iter().map(|rate| (rate * self.dt).clamp(0.0, 1.0)));
            self.odds = Odds::new(&self.chances, self.correlation);
            self.draw(step..step + 1, &mut signals[population].spikes);
        }
    }

    fn draw(&mut self, Range { mut start, end }: Range<u64>, log: &mut SpikeLog) {
        while start < end {
            if start == self.epoch_end {
                self.epoch_end += self.epoch;
                self.successes.clear();
                self.shown = 0;
                if self.odds.highest > 0.0 && self.common.uniform(start) < self.odds.common {
                    self.draw_candidates(start);
                    self.thin(start);
                }
            }
            start = end.min(self.epoch_end);
            self.show(start, log);
        }
    }

    /// Of the epoch that begins with step `first`.
    fn draw_candidates(&mut self, first: u64) {
        let (Odds { highest, common, gap_scale, .. }, all) = (self.odds, &mut self.successes);
        let (trials, mut latest) = ((self.epoch * self.size) as f64, -1.0);
        while latest < trials {
            let (drawn, expected) = (all.len(), (trials - latest) * highest / common);
            all.resize(drawn + ((expected + expected.sqrt()) as usize + 1).next_multiple_of(16), 0.0);
            let draws = &mut all[drawn..];
            self.spikes.branch(first).fill_exponential(drawn as u64, draws);
            dispatch!(_simd => for draw in draws.iter_mut() {
                *draw = (*draw * gap_scale).min(trials).floor() + 1.0;
            });
            // In pairs, so that each sum waits for half as many.
            for [first, second] in draws.as_chunks_mut().0 {
                (*first, *second) = (latest + *first, latest + (*first + *second));
                latest = *second;
            }
        }
        all.truncate(all.partition_point(|&trial| trial < trials));
    }

    fn thin(&mut self, first: u64) {
        if !self.odds.uneven {
            return;
        }
        let (before, mut kept) = (first.wrapping_mul(self.size), 0);
        for k in 0..self.successes.len() {
            let trial = self.successes[k] as i64 as u64;
            let draw = self.thinning.uniform(before.wrapping_add(trial)) * self.odds.highest;
            // Without a branch, which the CPU would often mispredict.
            self.successes[kept] = self.successes[k];
            kept += usize::from(draw < self.chances[(trial % self.size) as usize]);
        }
        self.successes.truncate(kept);
    }

    /// Writes the epoch's spikes before step `end`.
    fn show(&mut self, end: u64, log: &mut SpikeLog) {
        let (first, size, waiting) =
            (self.epoch_end - self.epoch, self.size as f64, &self.successes[self.shown..]);
        let due = &waiting[..waiting.partition_point(|&trial| trial < (end - first) as f64 * size)];
        self.shown += due.len();
        let ((steps, neurons), share) = (log.push_many(due.len()), size.recip());
        dispatch!(_simd => for ((&trial, step), neuron) in due.iter().zip(steps).zip(neurons) {
            // Half a trial is a margin for the rounding of the quotient.
            let passed = (trial + 0.5) * share - 0.5 + ROUNDER;
            *step = first + (passed.to_bits() - ROUNDER.to_bits());
            *neuron = (trial - (passed - ROUNDER) * size + ROUNDER).to_bits() as u32;
        });
        log.close_steps(end);
    }
}
