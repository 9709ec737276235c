//! Poisson spikes, with work for each spike and none for each silent neuron.

use std::io;
use std::ops::Range;

use crate::engine::archive::Archive;
use crate::engine::draw::{Gaps, per_neuron};
use crate::engine::signal::Signal;
use crate::engine::spike_log::SpikeLog;
use crate::model::{Network, Poisson, PoissonRate, Population};
use crate::simd::Stream;

/// Candidates are drawn at the highest chance of any neuron, and thinned to each neuron's own.
pub struct PoissonInput {
    size: u64,
    dt: f64,
    correlation: f64,
    /// The population whose activity is the rate.
    driver: Option<usize>,
    /// Each neuron's chance to fire in a step.
    chances: Vec<f64>,
    odds: Odds,
    gaps: Gaps,
    /// How many neurons, step after step, lie before the next candidate.
    wait: u64,
    /// The spikes in each step of the latest walk.
    counts: Vec<usize>,
    thinning: Stream,
    common: Stream,
    pub clipped_steps: u64,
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
        let common = if correlation > 0.0 && highest > 0.0 { (highest / correlation).min(1.0) } else { 1.0 };
        let uneven = chances.iter().any(|&chance| chance != highest);
        Self { highest, uneven, common, gap_scale: Gaps::scale(highest / common) }
    }
}

impl PoissonInput {
    pub fn new(network: &Network, population: &Population, poisson: &Poisson, now: u64) -> Self {
        let stream = |purpose| Stream::new(network.seed, &population.name, purpose);
        let dt = network.step_length();
        let (driver, chances) = match &poisson.rate {
            PoissonRate::Activity(driver) => (Some(*driver), Vec::new()),
            PoissonRate::Fixed(rates) => {
                let rates = per_neuron(rates, stream("rate"), population.size);
                (None, rates.iter().map(|rate| (rate * dt).clamp(0.0, 1.0)).collect())
            }
        };
        let odds = Odds::new(&chances, poisson.correlation);
        let mut gaps = Gaps::new(stream("spikes").branch(now));
        let (size, wait) = (population.size as u64, gaps.next(odds.gap_scale));
        let (thinning, common) = (stream("thinning"), stream("common"));
        Self {
            size,
            dt,
            correlation: poisson.correlation,
            driver,
            chances,
            odds,
            gaps,
            wait,
            counts: Vec::new(),
            thinning,
            common,
            clipped_steps: 0,
        }
    }

    pub fn advance(&mut self, steps: Range<u64>, population: usize, signals: &mut [Signal]) {
        if self.driver.is_none() && self.odds.common == 1.0 {
            return self.fire(steps, &mut signals[population].spikes);
        }
        for step in steps {
            if let Some(rates) = self.driver.and_then(|driver| signals[driver].activity.as_ref()) {
                self.follow(rates.row(step.wrapping_sub(1)));
            }
            if self.common.uniform(step) < self.odds.common {
                self.fire(step..step + 1, &mut signals[population].spikes);
            } else {
                signals[population].spikes.close_step();
            }
        }
    }

    /// Takes new rates. Waiting has no memory, so the next candidate is simply drawn again.
    fn follow(&mut self, rates: &[f64]) {
        self.chances.clear();
        self.chances.extend(rates.iter().map(|rate| rate * self.dt));
        self.clipped_steps += u64::from(self.chances.iter().any(|chance| !(0.0..=1.0).contains(chance)));
        self.chances.iter_mut().for_each(|chance| *chance = chance.clamp(0.0, 1.0));
        self.odds = Odds::new(&self.chances, self.correlation);
        self.wait = self.gaps.next(self.odds.gap_scale);
    }

    /// Walks over the neurons of all `steps` as one row of trials.
    fn fire(&mut self, steps: Range<u64>, log: &mut SpikeLog) {
        let Odds { highest, uneven, gap_scale, .. } = self.odds;
        let (trials, before) = ((steps.end - steps.start) * self.size, steps.start.wrapping_mul(self.size));
        self.counts.clear();
        self.counts.resize((steps.end - steps.start) as usize, 0);
        let (mut trial, size, counts) = (self.wait, self.size, &mut self.counts[..]);
        while trial < trials {
            let gaps = self.gaps.ahead();
            let mut used = 0;
            for &draw in gaps {
                let (step, neuron) = ((trial / size) as usize, (trial % size) as usize);
                if !uneven
                    || self.thinning.uniform(before.wrapping_add(trial)) * highest < self.chances[neuron]
                {
                    log.push(steps.start + step as u64, neuron as u32);
                    counts[step] += 1;
                }
                (trial, used) = (trial + 1 + Gaps::length(draw, gap_scale), used + 1);
                if trial >= trials {
                    break;
                }
            }
            self.gaps.drawn = self.gaps.drawn.wrapping_add(used);
        }
        self.wait = trial - trials;
        log.close_steps(&self.counts);
    }

    pub fn archive(&mut self, archive: &mut Archive) -> io::Result<()> {
        archive.number(&mut self.gaps.drawn)?;
        archive.number(&mut self.wait)
    }
}
