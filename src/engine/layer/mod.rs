//! A population with the projections that end on it.

mod build;
mod link;
mod part;
mod upkeep;
mod weights;

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use build::build;
use link::Scratch;
use part::{Part, flush};
use rayon::prelude::*;
pub use weights::{Pick, Synapsed};

use super::archive::Archive;
use super::crew::{Apart, Job};
use super::events::Synapses;
use super::feed::Feed;

use super::plan::{Kind, LayerPlan, Slot};
use super::signal::{Channel, Signal};
use super::survey::{RowSpread, RowSums};
use crate::model::{Network, Var};
use crate::simd::Real;

/// Less work than this, about ten microseconds, is not worth waking another thread for.
pub const WORTH_A_THREAD: f64 = 1e5;

/// A layer of either precision. All but `advance` and `publish` need it settled.
pub trait Layer: Synapsed + Send + Sync {
    /// Takes on a phase of `points`, whose signals show `channels` of this layer.
    fn configure(&mut self, points: &[Network], phase: usize, channels: Vec<Channel>);

    /// The most steps of one `advance`.
    fn window(&self) -> u64;

    /// Whether it is quickest if each `advance` ends with a block of deferred changes.
    fn defers(&self) -> bool;

    /// About the time of a step that threads can share, counted in synapses of the fused kernel.
    fn work(&self) -> f64;

    fn parts(&self) -> usize;

    /// The shortest and the longest delay of a link.
    fn delays(&self, link: usize) -> [u64; 2];

    /// `stops` tells that it will be settled next.
    fn advance<'a>(&'a mut self, steps: Range<u64>, stops: bool, call: Call<'a, '_>);

    /// Shows the steps of the latest `advance`.
    fn publish(&self, steps: Range<u64>, signal: &mut Signal);

    /// Completes all steps before `now`.
    fn settle<'a>(&'a mut self, now: u64, call: Call<'a, '_>);

    /// Returns activity to its initial state, and shows that as the steps before `now`.
    fn reset(&mut self, now: u64, signal: &mut Signal);

    fn flush_subnormals(&mut self);

    /// The first neurons' variables since the last call, by step and variable.
    fn take_probed(&mut self) -> Vec<f64>;

    fn variable(&self, variable: usize) -> Vec<f64>;

    /// Applies the changes that wait for a spike, so that the weights can be read.
    fn catch_up(&mut self);

    /// A one-sided state of a link's rule at the first `most` neurons of its side.
    fn rule_state(&self, link: usize, state: usize, most: usize) -> Vec<f64>;

    fn archive(&mut self, now: u64, archive: &mut Archive) -> io::Result<()>;
}

/// What a layer needs to take steps.
pub struct Call<'a, 'b> {
    pub signals: &'a [Signal],
    /// From this step on, the first neurons' variables are kept.
    pub probe_from: u64,
    /// Where it leaves a job for each part, unless it is to do them itself.
    pub jobs: Option<&'b mut Vec<Job<'a>>>,
}

/// What all parts read during one call.
#[derive(Clone, Copy)]
pub struct Shared<'a, T: Real> {
    population: usize,
    plan: &'a LayerPlan,
    feeds: &'a [Feed<T>],
    signals: &'a [Signal],
    /// The first step that has not been finished, and the first that the feeds lack.
    finished: u64,
    prepared: u64,
    probe_from: u64,
}

struct LayerOf<T: Real> {
    population: usize,
    /// One for each point of a sweep. The points' rows follow each other.
    plans: Vec<LayerPlan>,
    /// The first point of each copy of the feeds.
    leaders: Vec<usize>,
    phase: usize,
    feeds: Vec<Feed<T>>,
    parts: Vec<Part<T>>,
    /// For each seat of the crew and link.
    scratch: Vec<Apart<Mutex<Vec<Scratch<T>>>>>,
    channels: Vec<Channel>,
    window: u64,
    work: f64,
    finished: u64,
    prepared: u64,
    /// For each link, the synapses of a point, with the pruned ones.
    wired: Vec<u64>,
    sums: Vec<RowSums>,
    spreads: Vec<RowSpread>,
}

impl<T: Real> LayerOf<T> {
    /// Prepares the feeds up to step `end`, and has `job` run on every part.
    /// The job completes the steps before `finished`.
    fn run<'a>(
        &'a mut self,
        [end, finished]: [u64; 2],
        Call { signals, probe_from, jobs }: Call<'a, '_>,
        job: impl Fn(&mut Part<T>, &Shared<T>, &mut [Scratch<T>]) + Copy + Send + 'a,
    ) {
        if self.prepared < end {
            for (link, feed) in self.feeds.iter_mut().enumerate() {
                let with_overlaps = feed.overlaps.is_some()
                    && self.parts.iter().any(|part| part.links[link].needs_overlaps());
                feed.prepare(self.prepared..end, signals, with_overlaps);
            }
            self.prepared = end;
        }
        let seats = if jobs.is_some() { rayon::current_num_threads() } else { 1 };
        self.scratch.resize_with(seats.max(self.scratch.len()), Apart::default);
        let shared = Shared {
            population: self.population,
            plan: &self.plans[0],
            feeds: &self.feeds,
            signals,
            finished: std::mem::replace(&mut self.finished, finished),
            prepared: self.prepared,
            probe_from,
        };
        let scratch = &self.scratch[..];
        let run = move |parts: &mut dyn Iterator<Item = &mut Part<T>>, seat: usize| {
            let mut scratch = scratch[seat].0.lock().unwrap_or_else(PoisonError::into_inner);
            scratch.resize_with(shared.plan.links.len(), Scratch::default);
            parts.for_each(|part| job(part, &shared, &mut scratch));
        };
        let mut parts = self.parts.iter_mut();
        match jobs {
            Some(jobs) => jobs
                .extend(parts.map(|part| Box::new(move |seat| run(&mut std::iter::once(part), seat)) as Job)),
            // Every other call goes backwards, and so starts with what is still in the cache.
            None if end.is_multiple_of(2) => run(&mut parts, 0),
            None => run(&mut parts.rev(), 0),
        }
    }
}

impl<T: Real> Layer for LayerOf<T> {
    fn configure(&mut self, points: &[Network], phase: usize, channels: Vec<Channel>) {
        if phase != self.phase {
            self.plans =
                points.iter().map(|network| LayerPlan::new(network, phase, self.population)).collect();
        }
        (self.phase, self.channels) = (phase, channels);
        for (link, feed) in self.feeds.iter_mut().enumerate() {
            let plans: Vec<_> = self.leaders.iter().map(|&point| &self.plans[point].links[link]).collect();
            feed.configure(&plans, self.plans[0].dt, self.plans[0].neurons.kind == Kind::Rate);
        }
        self.parts.iter_mut().for_each(|part| part.configure(&self.plans, &self.channels, self.finished));
        self.scratch.clear();
    }

    fn window(&self) -> u64 {
        self.window
    }

    fn defers(&self) -> bool {
        self.feeds.iter().any(|feed| feed.overlaps.is_some())
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn work(&self) -> f64 {
        self.work
    }

    fn delays(&self, link: usize) -> [u64; 2] {
        self.feeds[link].delays
    }

    fn advance<'a>(&'a mut self, steps: Range<u64>, stops: bool, call: Call<'a, '_>) {
        let plan = &self.plans[0];
        let is_rate = plan.neurons.kind == Kind::Rate;
        // A part that needs no other population to finish can do that while its weights are in the cache.
        let settles = stops
            && is_rate
            && plan.links.iter().flat_map(|link| &link.clocked).all(|clocked| clocked.post.loads.is_empty());
        let Range { start, end } = steps;
        self.run(
            [end - u64::from(!is_rate), end - u64::from(!settles)],
            call,
            move |part, shared, scratch| {
                part.stage(shared, start, settles, scratch);
                part.advance(shared, start..end, scratch);
                if settles {
                    part.settle(shared, end - 1, scratch);
                }
            },
        );
    }

    fn publish(&self, steps: Range<u64>, signal: &mut Signal) {
        for (c, &channel) in self.channels.iter().enumerate() {
            let history = signal.history_mut(channel).expect("what is shown has a history");
            let width = history.width();
            for part in &self.parts {
                let (first, lines) = (part.rows.start / f64::LANES, part.frame.lines());
                let (each, count) = (lines * self.channels.len(), lines.min(width - first));
                let mut shown = &part.outputs[..];
                for rows in history.runs_mut(steps.clone()) {
                    let (own, later) = shown.split_at(rows.len() / width * each);
                    if (each, count) == (width, width) {
                        rows.copy_from_slice(own);
                    } else {
                        for (row, own) in rows.chunks_exact_mut(width).zip(own.chunks_exact(each)) {
                            row[first..][..count].copy_from_slice(&own[c * lines..][..count]);
                        }
                    }
                    shown = later;
                }
            }
        }
        match &self.parts[..] {
            _ if self.plans[0].neurons.kind != Kind::Spiking => return,
            [only] => signal.spikes.add_delayed(&only.spikes, steps.end, 0),
            parts => {
                for step in steps.clone() {
                    signal.spikes.add_step(parts.iter().flat_map(|part| part.spikes.at(step)).copied());
                }
            }
        }
        signal.follow_spikes(steps);
    }

    fn settle<'a>(&'a mut self, now: u64, call: Call<'a, '_>) {
        if self.finished < now {
            self.run([now; 2], call, move |part, shared, scratch| {
                part.stage(shared, now, true, scratch);
                part.settle(shared, now - 1, scratch);
            });
        }
    }

    fn reset(&mut self, now: u64, signal: &mut Signal) {
        self.feeds.iter_mut().zip(&self.plans[0].links).for_each(|(feed, link)| feed.reset(link));
        self.parts.iter_mut().for_each(|part| part.reset(&self.plans));
        for &channel in &self.channels {
            let slot = if let Channel::Variable(variable) = channel {
                Slot::Variable(variable)
            } else {
                Slot::Activity
            };
            let mut row = Vec::with_capacity(signal.size);
            self.parts.iter_mut().for_each(|part| row.extend(&part.frame.register(slot)[..part.rows.len()]));
            signal.history_mut(channel).expect("what is shown has a history").reset(now, Some(&row));
        }
    }

    fn flush_subnormals(&mut self) {
        self.feeds.iter_mut().for_each(|feed| flush::<f64>(feed.frame().memory()));
        self.parts.iter_mut().for_each(Part::flush_subnormals);
    }

    fn take_probed(&mut self) -> Vec<f64> {
        std::mem::take(&mut self.parts[0].probed)
    }

    fn variable(&self, variable: usize) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.plans[0].neurons.size);
        self.parts.iter().for_each(|part| part.neurons.read(variable, &part.frame, usize::MAX, &mut values));
        values
    }

    fn catch_up(&mut self) {
        let catch_up = |part: &mut Part<T>| {
            part.links.iter_mut().flat_map(|link| &mut link.synapses).for_each(Synapses::catch_up)
        };
        if self.wired.iter().sum::<u64>() as f64 > WORTH_A_THREAD && self.parts.len() > 1 {
            self.parts.par_iter_mut().for_each(catch_up);
        } else {
            self.parts.iter_mut().for_each(catch_up);
        }
    }

    fn rule_state(&self, link: usize, state: usize, most: usize) -> Vec<f64> {
        let targets = &self.plans[0].links[link].projection.to.range;
        let of_targets = self.parts.iter().filter(|part| part.rows.end > targets.start).map_while(|part| {
            let values = &part.frame[part.frame.find(Slot::Rule(link, Var::State(state)))?];
            Some(&values[targets.start.saturating_sub(part.rows.start)..part.rows.len()])
        });
        let values: Vec<f64> = of_targets.flatten().take(most.min(targets.len())).copied().collect();
        match self.feeds[link].state(link, state) {
            Some(sources) if values.is_empty() => sources[..most.min(sources.len())].to_vec(),
            _ => values,
        }
    }

    fn archive(&mut self, now: u64, archive: &mut Archive) -> io::Result<()> {
        (self.finished, self.prepared) = (now, now);
        self.feeds
            .iter_mut()
            .zip(&self.plans[0].links)
            .try_for_each(|(feed, link)| feed.archive(link, now, archive))?;
        self.parts.iter_mut().try_for_each(|part| part.archive(&self.plans[0], &self.feeds, now, archive))
    }
}
