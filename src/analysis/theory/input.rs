//! All that a projection's learning reads and cannot change, step by step.
//!
//! The values of one step are a *scene*: the source's activities, then for each partner a value for each modelled
//! row, then the rule's clocks.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use crate::analysis::moments::{Moments, drawn};
use crate::equation::{CHUNK, Evaluator};
use crate::model::{Expr, Model, Order, Patterns, PoissonRate, Population, Var};
use crate::random::Stream;

pub type Scene = Vec<f64>;

/// A stretch of the scene that one population or clock fills: a `course`, with fresh draws on top.
pub struct Channel {
    neurons: Vec<usize>,
    pub course: Course,
    pub draws: Moments,
    pub is_uniform: bool,
}

pub enum Course {
    Flat,
    Patterns(Patterns),
    Signal(Expr),
}

impl Channel {
    pub fn silent(size: usize) -> Self {
        Self::steady(Moments::constant(vec![0.0; size]))
    }

    pub fn clock(clock: &Expr) -> Self {
        Self { course: Course::Signal(clock.clone()), ..Self::silent(1) }
    }

    fn steady(draws: Moments) -> Self {
        Self { neurons: (0..draws.size()).collect(), course: Course::Flat, draws, is_uniform: false }
    }

    /// The activity of an input, the rate of Poisson neurons, or the bias and noise of rate neurons.
    pub fn of(population: &Population, range: &Range<usize>, seed: u64) -> Option<Self> {
        let each = |values, key| drawn(values, key, population, range, seed);
        let noisy = |variance| Moments::independent(vec![0.0; range.len()], vec![variance; range.len()]);
        let (course, draws) = match &population.model {
            Model::Signal(signal) => (Course::Signal(signal.clone()), noisy(0.0)),
            Model::Patterns(patterns) => (Course::Patterns(patterns.clone()), noisy(patterns.noise.powi(2))),
            Model::Rate(rate) => {
                let variances = each(&rate.noise, "noise").iter().map(|noise| noise * noise).collect();
                (Course::Flat, Moments::independent(each(&rate.bias, "bias"), variances))
            }
            Model::Poisson(poisson) => match &poisson.rate {
                PoissonRate::Fixed(rates) => (Course::Flat, Moments::constant(each(rates, "rate"))),
                PoissonRate::Activity(_) => return None,
            },
            _ => (Course::Flat, Moments::of(population, range, seed)?),
        };
        let is_uniform = matches!(population.model, Model::Uniform { .. });
        Some(Self { neurons: range.clone().collect(), course, draws, is_uniform })
    }

    /// Some of its neurons, each taken by itself.
    pub fn picked(self, picks: &[usize]) -> Self {
        let pick = |values: &[f64]| picks.iter().map(|&k| values[k % values.len()]).collect();
        let draws = Moments::independent(pick(&self.draws.mean), pick(&self.draws.variances()));
        Self { neurons: picks.iter().map(|&k| self.neurons[k % self.neurons.len()]).collect(), draws, ..self }
    }

    pub fn size(&self) -> usize {
        self.neurons.len()
    }

    pub fn patterns(&self) -> Option<&Patterns> {
        if let Course::Patterns(patterns) = &self.course { Some(patterns) } else { None }
    }

    fn show(&self, patterns: &Patterns, row: usize, values: &mut [f64]) {
        let row = patterns.data.row(row);
        values.iter_mut().zip(&self.neurons).for_each(|(value, &neuron)| *value = row[neuron]);
    }
}

pub struct Input {
    /// The source comes first.
    pub channels: Vec<Channel>,
    pub dt: f64,
}

impl Input {
    pub fn width(&self) -> usize {
        self.channels.iter().map(Channel::size).sum()
    }

    /// Each channel with its place in a scene.
    pub fn placed(&self) -> impl Iterator<Item = (&Channel, Range<usize>)> {
        self.channels.iter().scan(0, |end, channel| {
            *end += channel.size();
            Some((channel, *end - channel.size()..*end))
        })
    }

    pub fn cycles(&self) -> impl Iterator<Item = &Patterns> {
        self.channels.iter().filter_map(Channel::patterns).filter(|patterns| patterns.order == Order::Cycle)
    }

    /// The patterns that come in a random order, once for each group that moves together.
    pub fn decks(&self) -> Vec<&Patterns> {
        let all = self.channels.iter().filter_map(Channel::patterns).filter(|it| it.order != Order::Cycle);
        all.map(|patterns| (&patterns.leader, patterns)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    pub fn has_moving_signal(&self) -> bool {
        let moves = |signal: &Expr| signal.reads(|var| matches!(var, Var::Time | Var::Step));
        self.channels.iter().any(|channel| matches!(&channel.course, Course::Signal(signal) if moves(signal)))
    }

    pub fn has_fresh_draws(&self) -> bool {
        self.channels.iter().any(|channel| channel.draws.variances().iter().any(|&variance| variance > 0.0))
    }

    /// The scenes at these steps, as far as the time decides them. Draws are at their means, and decks at 0.
    pub fn script(&self, steps: &[f64]) -> Vec<Scene> {
        let means: Scene = self.channels.iter().flat_map(|channel| channel.draws.mean.clone()).collect();
        let mut scenes = vec![means; steps.len()];
        for (channel, place) in self.placed() {
            match &channel.course {
                Course::Patterns(patterns) if patterns.order == Order::Cycle => {
                    for (scene, &step) in scenes.iter_mut().zip(steps) {
                        let row = step as u64 / patterns.hold % patterns.data.rows as u64;
                        channel.show(patterns, row as usize, &mut scene[place.clone()]);
                    }
                }
                Course::Signal(signal) => {
                    let mut evaluator = Evaluator::new(&[signal.with_exact_edges(Var::Time)]);
                    let (size, points) = (channel.size(), channel.size() * steps.len());
                    for first in (0..points).step_by(CHUNK) {
                        let chunk = first..points.min(first + CHUNK);
                        evaluator.run(chunk.len(), |var, column| {
                            for (value, point) in column.iter_mut().zip(chunk.clone()) {
                                *value = match var {
                                    Var::I => channel.neurons[point % size] as f64,
                                    Var::Time => steps[point / size] * self.dt,
                                    _ => steps[point / size],
                                };
                            }
                        });
                        for (point, &value) in chunk.zip(evaluator.output(0)) {
                            scenes[point / size][place.start + point % size] = value;
                        }
                    }
                }
                _ => {}
            }
        }
        scenes
    }

    /// Shows one `row` of the patterns that move with `deck`.
    pub fn deal(&self, deck: &Patterns, row: usize, scene: &mut Scene) {
        for (channel, place) in self.placed() {
            if let Some(patterns) = channel.patterns().filter(|patterns| patterns.leader == deck.leader) {
                channel.show(patterns, row, &mut scene[place]);
            }
        }
    }

    /// The scenes of `count` updates from step `first` on, with draws of the forecast's own.
    pub fn tape(&self, first: u64, count: usize, every: u64) -> Vec<Scene> {
        let mut random = Stream::new(0, "forecast", "input").generator();
        let steps: Vec<f64> = (0..count).map(|k| first as f64 + k as f64 * every as f64).collect();
        let mut scenes = self.script(&steps);
        for deck in self.decks() {
            let (rows, mut shown) = (deck.data.rows, None);
            let mut order: Vec<usize> = (0..rows).collect();
            for (k, scene) in scenes.iter_mut().enumerate() {
                let turn = ((k as u64).saturating_mul(every) / deck.hold) as usize;
                let before = shown.replace(turn);
                if deck.order == Order::Random && before != Some(turn) {
                    order[turn % rows] = random.random_range(0..rows);
                } else if deck.order == Order::Shuffle && before.map(|turn| turn / rows) != Some(turn / rows)
                {
                    order.shuffle(&mut random);
                }
                self.deal(deck, order[turn % rows], scene);
            }
        }
        for (channel, place) in self.placed() {
            if channel.draws.variances().iter().all(|&variance| variance == 0.0) {
                continue;
            }
            let mut draw = || match channel.is_uniform {
                true => (random.random::<f64>() - 0.5) * 12f64.sqrt(),
                false => random.sample(StandardNormal),
            };
            scenes
                .iter_mut()
                .for_each(|scene| channel.draws.add_deviation(&mut draw, &mut scene[place.clone()]));
        }
        scenes
    }
}
