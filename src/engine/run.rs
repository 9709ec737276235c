//! Takes a network through its phases, stopping wherever its state must be read or reset.

use std::io;

use super::archive::{Archive, ensure};
use super::edition::Edition;
use super::state::State;
use super::tracking::Tracker;
use super::{Detail, Observer, Outcome, Overflow, Weights, recorder};
use crate::model::{Model, Network};

/// How often subnormal numbers are cleared. Like every stop that changes state, it is fixed by the step's number.
const FLUSH_EVERY: u64 = 4096;

pub struct Run {
    pub points: Vec<Network>,
    pub detail: Detail,
    pub edition: Edition,
    pub state: State,
    tracker: Tracker,
    /// The run's last step and one; less than the network's where an overflow cuts it short.
    pub end: u64,
    phase: usize,
    phase_start: u64,
    /// The `hold` of each input whose next pattern resets activity.
    resets: Vec<u64>,
    /// The latest step at which all was seen to be finite.
    pub checked: u64,
    /// For each point that overflowed, a step before that and one after.
    pub broken: Vec<Option<[u64; 2]>>,
}

impl Run {
    pub fn new(points: Vec<Network>, detail: Detail, edition: Edition, limit: u64) -> Self {
        let (mut state, end) = (State::new(&points, edition), points[0].steps().min(limit));
        let (tracker, broken) = (Tracker::new(&points, detail, end, &mut state), vec![None; points.len()]);
        let mut run = Self {
            points,
            detail,
            edition,
            state,
            tracker,
            end,
            phase: 0,
            phase_start: 0,
            resets: Vec::new(),
            checked: 0,
            broken,
        };
        run.tracker.begin_phase(&run.points[0], 0, run.phase_end(), &mut run.state);
        run.find_resets();
        run.check();
        run
    }

    fn phase_end(&self) -> u64 {
        self.end.min(self.phase_start + self.points[0].phases[self.phase].steps)
    }

    pub fn is_over(&self) -> bool {
        self.state.now == self.end || self.broken.iter().all(Option::is_some)
    }

    /// Goes on to step `until`, unless the run ends or all points overflow first.
    pub fn advance(&mut self, until: u64, observer: &mut dyn Observer) -> io::Result<()> {
        while self.state.now < until && !self.is_over() {
            self.enter_phase();
            let now = self.state.now;
            if now > 0 && self.resets.iter().any(|&hold| now.is_multiple_of(hold)) {
                self.reset();
            }
            let (record, sample) =
                (&self.points[0].record, self.tracker.next_sample(now).min(self.phase_end()));
            let is_recorded = self.detail == Detail::Full && !record.recordings.is_empty();
            let stops =
                self.resets.iter().chain([&FLUSH_EVERY]).map(|&every| (now + 1).next_multiple_of(every));
            let stops = stops.chain(is_recorded.then(|| recorder::next_stop(record, now)));
            let stop = stops.fold(until.min(sample).min(self.state.horizon()), u64::min);
            self.state.step(stop, stop == sample);
            self.tracker.absorb(now..stop, &mut self.state);
            if stop.is_multiple_of(FLUSH_EVERY) {
                self.state.flush_subnormals();
            }
            if is_recorded {
                recorder::record(record, now..stop, &mut self.state, observer)?;
            }
            if stop == sample {
                self.tracker.sample(&mut self.state);
                self.check();
            }
            if stop == self.phase_end() && self.broken[0].is_none() {
                self.report_phase(observer)?;
            }
        }
        Ok(())
    }

    /// Moves on to the next phase if this one is over. The last stays open, so that a run can be extended.
    pub fn enter_phase(&mut self) {
        if self.state.now == self.phase_end() && self.state.now < self.end {
            self.next_phase();
            self.tracker.begin_phase(&self.points[0], self.phase, self.phase_end(), &mut self.state);
            if self.points[0].phases[self.phase].reset {
                self.reset();
            }
        }
    }

    fn next_phase(&mut self) {
        (self.phase_start, self.phase) = (self.phase_end(), self.phase + 1);
        self.state.configure(&self.points, self.phase, self.phase_start);
        self.find_resets();
    }

    fn find_resets(&mut self) {
        let populations = self.points[0].phases[self.phase].circuit.populations.iter();
        let holds = populations.filter_map(|population| match &population.model {
            Model::Patterns(patterns) if patterns.reset => Some(patterns.hold),
            _ => None,
        });
        self.resets = holds.collect();
    }

    fn reset(&mut self) {
        self.state.reset();
        self.tracker.reset();
    }

    /// Notes the points that have overflowed since the last check.
    fn check(&mut self) {
        for point in 0..self.points.len() {
            if self.broken[point].is_none() && self.overflow(point).is_some() {
                self.broken[point] = Some([self.checked, self.state.now]);
            }
        }
        self.checked = self.state.now;
    }

    pub fn overflow(&mut self, point: usize) -> Option<Overflow> {
        self.tracker.overflow(point, &mut self.state)
    }

    pub fn report_phase(&mut self, observer: &mut dyn Observer) -> io::Result<()> {
        let is_reported = self.detail == Detail::Full && self.points[0].phases[self.phase].name.is_some();
        let count = if is_reported { self.points[0].circuit().projections.len() } else { 0 };
        (0..count).try_for_each(|projection| {
            observer.phase_weights(self.phase, projection, &self.weights(projection))
        })
    }

    pub fn weights(&mut self, projection: usize) -> Weights {
        self.state.catch_up();
        let (layer, link) = self.state.link(projection);
        layer.export(link, 0, None, false)
    }

    pub fn outcome(&mut self, point: usize) -> Outcome {
        self.tracker.outcome(point, &mut self.state)
    }

    /// Of a single point. A load must not lead back to an earlier phase.
    pub fn archive(&mut self, archive: &mut Archive) -> io::Result<()> {
        self.state.catch_up();
        let mut position = [self.state.now, self.phase as u64, self.checked];
        archive.numbers(&mut position)?;
        let [now, phase, checked] = position;
        ensure((self.phase as u64..self.points[0].phases.len() as u64).contains(&phase))?;
        while (self.phase as u64) < phase {
            self.next_phase();
        }
        ensure(
            (self.phase_start..=self.phase_end()).contains(&checked)
                && (checked..=self.phase_end()).contains(&now),
        )?;
        (self.state.now, self.checked, self.broken[0]) = (now, checked, None);
        self.tracker.follow_phase(&self.points[0], self.phase, self.phase_end(), &mut self.state);
        self.state.archive(archive)?;
        self.tracker.archive([self.end, self.phase_end() - self.phase_start], &mut self.state, archive)
    }
}
