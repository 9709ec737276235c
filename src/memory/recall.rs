//! Runs a probe: its trials go through their passes in blocks, and each drops out once it has settled.

use std::ops::Range;

use rayon::prelude::*;

use super::algebra::{block_rows, dot, finite, to_unit, zeros};
use super::pairs::numbers;
use super::settle::{Neurons, drawn};
use super::weights::Weights;
use super::{EXAMPLES, Example, Pairs, Progress, Recall, Stopped, wrong_elements};
use crate::model::{Matrix, Memory, Probe};
use crate::random::Stream;
use crate::simd::dispatch;
use crate::simulation::Series;

/// The most energies that an example keeps.
const ENERGIES: usize = 1000;

/// Gives the probe's tally and, if they are to be kept in `full`, its responses.
pub fn run(
    memory: &Memory,
    probe: &Probe,
    pairs: &Pairs,
    weights: &Weights,
    full: bool,
    progress: Progress,
) -> Result<(Recall, Series), Stopped> {
    let stream = |purpose| Stream::new(memory.seed, &probe.name, purpose);
    let cues =
        probe.cues.as_ref().map_or_else(|| pairs.patterns.clone(), |cues| numbers(cues, stream("cues")));
    let (flips, orders, targets) = (stream("flips"), stream("orders"), &pairs.targets);
    let test = Test { memory, probe, weights, cues, targets, flips, orders, full };
    let (trials, outputs) = (memory.count() * probe.trials, memory.outputs());
    let (mut responses, block) = (zeros(if full { trials } else { 0 }, outputs), block_rows(trials));
    let mut places = responses.values.chunks_mut(block * outputs);
    let blocks: Vec<_> = (0..trials).step_by(block).map(|first| (first, places.next())).collect();
    let tallies = blocks.into_par_iter().with_max_len(1).map(|(first, place)| {
        let rows = first..trials.min(first + block);
        let share = progress.part(rows.len() as f64 / trials as f64);
        match place {
            Some(place) => test.block(rows, place, share),
            None => test.block(rows.clone(), &mut vec![0.0; rows.len() * outputs], share),
        }
    });
    let mut recall = Recall::default();
    for tally in tallies.collect::<Result<Vec<_>, _>>()? {
        recall.exact += tally.exact;
        recall.error += tally.error;
        recall.unsettled += tally.unsettled;
        recall.overflowed += tally.overflowed;
        recall.examples.extend(tally.examples);
    }
    recall.error = finite(recall.error / (trials * outputs) as f64);
    Ok((recall, responses))
}

struct Test<'a> {
    memory: &'a Memory,
    probe: &'a Probe,
    weights: &'a Weights,
    cues: Matrix,
    targets: &'a Matrix,
    flips: Stream,
    orders: Stream,
    full: bool,
}

/// A trial that has not settled yet.
struct Trial {
    /// Among all of the probe.
    row: usize,
    /// What the next pass scales the state by.
    gain: f64,
    /// Its place among the examples of its block.
    example: Option<usize>,
}

impl Test<'_> {
    /// A trial's draws do not depend on how many trials or patterns there are.
    fn own(&self, stream: Stream, row: usize) -> Stream {
        stream.branch((row / self.probe.trials) as u64).branch((row % self.probe.trials) as u64)
    }

    /// Adds the trial's cue to `states`.
    fn begin(&self, row: usize, states: &mut Vec<f64>, examples: &mut Vec<Example>) -> Trial {
        let (start, size, pattern) = (states.len(), self.cues.columns, row / self.probe.trials);
        states.extend_from_slice(self.cues.row(pattern));
        let cue = &mut states[start..];
        for pixel in size - self.probe.occluded..size {
            cue[self.memory.patterns.picture.map_or(pixel, |picture| picture.element(pixel))] = -1.0;
        }
        for element in drawn(self.own(self.flips, row), self.probe.flipped, size) {
            cue[element as usize] *= -1.0;
        }
        let is_example = self.full && pattern < EXAMPLES && row.is_multiple_of(self.probe.trials);
        let example = is_example.then_some(examples.len());
        examples.extend(is_example.then(|| Example { cue: cue.to_vec(), ..Example::default() }));
        Trial { row, gain: if self.memory.normalize { to_unit(cue) } else { 1.0 }, example }
    }

    /// The tally of these trials, whose `error` is still a sum.
    fn block(
        &self,
        rows: Range<usize>,
        responses: &mut [f64],
        progress: Progress,
    ) -> Result<Recall, Stopped> {
        let (inputs, outputs) = (self.cues.columns, self.targets.columns);
        let (mut tally, mut states) = (Recall::default(), Vec::with_capacity(rows.len() * inputs));
        let mut trials: Vec<_> =
            rows.clone().map(|row| self.begin(row, &mut states, &mut tally.examples)).collect();
        let mut drives = vec![0.0; responses.len()];
        for pass in 0..self.probe.passes {
            self.drive(&trials, &states, &mut drives, &mut tally.examples);
            let mut kept = 0;
            for k in 0..trials.len() {
                let (state, drives) =
                    (&mut states[k * inputs..][..inputs], &mut drives[k * outputs..][..outputs]);
                let response = &mut responses[(trials[k].row - rows.start) * outputs..][..outputs];
                if self.pass(&mut trials[k], pass, (state, drives, response), &mut tally) {
                    trials.swap(kept, k);
                    states.copy_within(k * inputs..(k + 1) * inputs, kept * inputs);
                    kept += 1;
                }
            }
            trials.truncate(kept);
            states.truncate(kept * inputs);
            if trials.is_empty() {
                break;
            }
            progress.did(0, 1)?;
        }
        if trials.iter().any(|trial| trial.example.is_some()) {
            self.drive(&trials, &states, &mut drives, &mut tally.examples);
        }
        tally.unsettled = if self.probe.passes > 1 { trials.len() as u64 } else { 0 };
        self.score(rows, responses, &mut tally);
        progress.did(1, 1).map(|()| tally)
    }

    /// Works out the drives of the trials' states, and notes the energies of the examples among them.
    fn drive(&self, trials: &[Trial], states: &[f64], drives: &mut [f64], examples: &mut [Example]) {
        let (inputs, outputs) = (self.cues.columns, self.targets.columns);
        self.drive_once_each(states, drives);
        for (trial, (state, drives)) in trials.iter().zip(states.chunks(inputs).zip(drives.chunks(outputs))) {
            let Some(example) = trial.example.filter(|_| self.probe.feeds_back()) else { continue };
            let (energies, energy) = (&mut examples[example].energies, -0.5 * dot(state, drives));
            energies.extend((energies.len() < ENERGIES && energy.is_finite()).then_some(energy));
        }
    }

    /// The trials of a pattern mostly fall into one attractor, so a state that is like the one before shares its drives.
    fn drive_once_each(&self, states: &[f64], drives: &mut [f64]) {
        let (states_of, outputs) =
            (states.chunks(self.cues.columns).collect::<Vec<_>>(), self.targets.columns);
        let alike: Vec<_> = states_of.chunk_by(|state, next| state == next).collect();
        if alike.len() == states_of.len() {
            return self.weights.drive(states, &mut drives[..alike.len() * outputs]);
        }
        let distinct = alike.iter().map(|alike| alike[0]).collect::<Vec<_>>().concat();
        self.weights.drive(&distinct, &mut drives[..alike.len() * outputs]);
        let sources = alike.iter().enumerate().flat_map(|(k, alike)| std::iter::repeat_n(k, alike.len()));
        for (source, trial) in sources.rev().zip((0..states_of.len()).rev()) {
            drives.copy_within(source * outputs..(source + 1) * outputs, trial * outputs);
        }
    }

    /// Takes a trial through one pass, and gives whether another could change it.
    fn pass(
        &self,
        trial: &mut Trial,
        pass: u64,
        (state, drives, response): Vectors,
        tally: &mut Recall,
    ) -> bool {
        let gain = std::mem::replace(&mut trial.gain, 1.0);
        let neurons = Neurons { activation: self.memory.activation, gain };
        let changed = if self.probe.asynchronous {
            let order = drawn(self.own(self.orders, trial.row).branch(pass), state.len(), state.len());
            neurons.in_turn(&order, self.weights, drives, state)
        } else {
            neurons.together(drives, if self.probe.feeds_back() { &mut *state } else { &mut *response })
        };
        let overflowed = dispatch!(_simd => drives.iter().filter(|drive| !drive.is_finite()).count() > 0);
        tally.overflowed += u64::from(overflowed);
        let goes_on = self.probe.feeds_back() && (changed || gain != 1.0) && !overflowed;
        if self.probe.feeds_back() && (!goes_on || pass + 1 == self.probe.passes) {
            response.copy_from_slice(state);
        }
        goes_on
    }

    fn score(&self, rows: Range<usize>, responses: &[f64], tally: &mut Recall) {
        let (mut examples, mut misses) = (tally.examples.iter_mut(), vec![0.0; self.targets.columns]);
        for (row, response) in rows.zip(responses.chunks(self.targets.columns)) {
            let target = self.targets.row(row / self.probe.trials);
            tally.exact += u64::from(wrong_elements(response, target) == 0);
            let pairs = response.iter().zip(target);
            misses.iter_mut().zip(pairs).for_each(|(miss, (found, wanted))| *miss = found - wanted);
            tally.error += dot(&misses, &misses);
            if row.is_multiple_of(self.probe.trials)
                && let Some(example) = examples.next()
            {
                example.response = response.to_vec();
            }
        }
    }
}

/// A trial's state, its drives, and the place of its response.
type Vectors<'a> = (&'a mut [f64], &'a mut [f64], &'a mut [f64]);
