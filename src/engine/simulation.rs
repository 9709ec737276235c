//! The engine's interface.

use std::io::{self, Read, Write};

use super::archive::Archive;
use super::batch::arrange;
use super::edition::Edition;
use super::overflow::trace_back;
use super::run::Run;
use super::{Observer, Outcome, Overflow, Weights, recorder};
use crate::model::Network;

/// How much of its course a run keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// All that charts draw.
    Full,
    /// What figures and verdicts read. Nothing is recorded.
    Sweep,
}

/// A run in progress. It spreads its work over the `rayon` pool in which it is called.
pub struct Simulation {
    run: Run,
    /// Where each point is among those of the run, and the course that an overflow cut short.
    places: Vec<usize>,
    stopped: Vec<Option<Outcome>>,
}

impl Simulation {
    pub fn new(network: &Network, detail: Detail) -> Self {
        Self::of(&[network], detail)
    }

    /// Runs one of [`batches`](super::batches) side by side, with [`Detail::Sweep`]. Each gives the bits of its own run.
    pub fn together(points: &[&Network]) -> Self {
        Self::of(points, Detail::Sweep)
    }

    fn of(points: &[&Network], detail: Detail) -> Self {
        let (order, mut places) = (arrange(points), vec![0; points.len()]);
        order.iter().enumerate().for_each(|(place, &point)| places[point] = place);
        let run = Run::new(
            order.iter().map(|&point| points[point].clone()).collect(),
            detail,
            Edition::default(),
            u64::MAX,
        );
        Self { run, places, stopped: vec![None; points.len()] }
    }

    /// Takes up to `steps` more steps. How a run is cut into calls does not change its results.
    pub fn advance(&mut self, steps: u64, observer: &mut (dyn Observer + Send)) -> io::Result<()> {
        self.run.advance(self.run.state.now.saturating_add(steps), observer)?;
        for (point, &place) in self.places.iter().enumerate() {
            let (Some(steps), None) = (self.run.broken[place], &self.stopped[point]) else { continue };
            let (mut run, overflow) = trace_back(&self.run, place, steps);
            if self.stopped.len() == 1 {
                observer.forget_from(overflow.step)?;
                run.report_phase(observer)?;
                self.stopped[point] = Some(stopped(&mut run, overflow));
                self.run = run;
            } else {
                self.stopped[point] = Some(stopped(&mut run, overflow));
            }
        }
        Ok(())
    }

    pub fn steps_done(&self) -> u64 {
        self.run.state.now
    }

    /// Whether the run has reached its end, or overflowed.
    pub fn is_finished(&self) -> bool {
        self.run.is_over()
            && self
                .places
                .iter()
                .zip(&self.stopped)
                .all(|(&place, stopped)| self.run.broken[place].is_none() || stopped.is_some())
    }

    /// The shape of each row of a recording: `[post, pre]`, `[synapse]` or `[neuron]`.
    ///
    /// `[synapse]` keeps a place for every synapse of the start, where a pruned one reads 0.
    pub fn row_shape(&self, recording: usize) -> Vec<usize> {
        recorder::row_shape(&self.run.points[0], recording, &self.run.state)
    }

    /// The course of a point so far. A run of its own is point 0.
    pub fn outcome(&mut self, point: usize) -> Outcome {
        if let Some(outcome) = &self.stopped[point] {
            return outcome.clone();
        }
        let point = self.places[point];
        if self.run.overflow(point).is_none() {
            return self.run.outcome(point);
        }
        // Between two samples, an overflow has not been noticed yet.
        let (mut run, overflow) = trace_back(&self.run, point, [self.run.checked, self.run.state.now]);
        stopped(&mut run, overflow)
    }

    /// A projection's weights now, in a run of its own.
    pub fn weights(&mut self, projection: usize) -> Weights {
        self.run.weights(projection)
    }

    /// Writes the whole state of a run of its own.
    pub fn save(&mut self, writer: &mut dyn Write) -> io::Result<()> {
        self.run.edition.save(writer)?;
        let archive = &mut Archive::Save(writer);
        archive.value(&mut self.stopped[0].as_ref().and_then(|outcome| outcome.overflow.clone()))?;
        self.run.archive(archive)
    }

    /// Goes on from a saved state of this network, whose last phase may since have become longer.
    /// Bytes that do not fit it are `InvalidData`.
    pub fn load(network: &Network, detail: Detail, reader: &mut dyn Read) -> io::Result<Self> {
        let (edition, mut rest) = Edition::load(reader)?;
        let (archive, mut overflow) = (&mut Archive::Load(&mut rest), None::<Overflow>);
        archive.value(&mut overflow)?;
        let mut run = Run::new(
            vec![network.clone()],
            detail,
            edition,
            overflow.as_ref().map_or(u64::MAX, |overflow| overflow.step),
        );
        run.archive(archive)?;
        Ok(Self { places: vec![0], stopped: vec![overflow.map(|overflow| stopped(&mut run, overflow))], run })
    }
}

fn stopped(run: &mut Run, overflow: Overflow) -> Outcome {
    Outcome { overflow: Some(overflow), ..run.outcome(0) }
}
