//! The change in one update: averaged over an ensemble, or in one scene.
//!
//! A *state* is the modelled weights row by row, followed by each of the rule's variables laid out alike.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::StandardNormal;

use super::constraint::Constraint;
use super::ensemble::Ensemble;
use super::input::Input;
use super::partner::Neurons;
use super::update::{Expr, Slot, Update};
use crate::analysis::vector::{add_scaled, norm};
use crate::equation::{CHUNK, Evaluator};
use crate::random::Stream;

/// An average that is this small a share of its terms is rounding error.
const CANCELLED: f64 = 1e-11;
/// What an evaluation costs before its first point, in points.
pub const OVERHEAD: usize = 100;

/// The dynamics of a projection in one phase.
pub struct Field {
    pub update: Update,
    pub input: Input,
    pub neurons: Neurons,
    pub constraint: Constraint,
    /// The steps from one update to the next.
    pub every: u64,
    /// See `Slot::Pace`.
    pub pace: f64,
    /// The points that have been evaluated so far, which measures the time taken.
    pub work: usize,
    /// For each variable, the size of the changes that the latest average was taken over.
    pub gross: Vec<f64>,
    programs: Programs,
    columns: Columns,
    /// The postsynaptic neuron of each modelled row.
    modelled: Vec<f64>,
    random: Xoshiro256PlusPlus,
}

struct Programs {
    changes: Evaluator<Slot>,
    cumsums: Vec<Evaluator<Slot>>,
    /// The argument of each variable that is a running mean.
    arguments: Vec<Option<Evaluator<Slot>>>,
    /// The slots that are the same along a row.
    broadcasts: Vec<Slot>,
    draws: Vec<Slot>,
}

/// The value of each slot at each synapse, point after point.
#[derive(Default)]
struct Columns {
    slots: Vec<(Slot, Vec<f64>)>,
    changes: Vec<Vec<f64>>,
    /// The average of each running mean's argument.
    centres: Vec<Vec<f64>>,
    /// Each point's probability.
    chances: Vec<f64>,
    held: Vec<f64>,
    magnitudes: Vec<f64>,
}

impl Columns {
    /// The slot's column, emptied.
    fn refill(&mut self, slot: Slot) -> &mut Vec<f64> {
        let known = self.slots.iter().position(|(known, _)| *known == slot);
        let index = known.unwrap_or_else(|| {
            self.slots.push((slot, Vec::new()));
            self.slots.len() - 1
        });
        self.slots[index].1.clear();
        &mut self.slots[index].1
    }
}

fn draws() -> Xoshiro256PlusPlus {
    Stream::new(0, "forecast", "rule").generator()
}

/// Fills each of `outputs` with one of the program's expressions. A slot without values reads 0.
fn evaluate(
    program: &mut Evaluator<Slot>,
    slots: &[(Slot, Vec<f64>)],
    pace: f64,
    length: usize,
    outputs: &mut [Vec<f64>],
) {
    outputs.iter_mut().for_each(Vec::clear);
    for first in (0..length).step_by(CHUNK) {
        let count = CHUNK.min(length - first);
        program.run(count, |slot, column| match slots.iter().find(|(known, _)| *known == slot) {
            Some((_, values)) if !values.is_empty() => column.copy_from_slice(&values[first..][..count]),
            _ => column.fill(if slot == Slot::Pace { pace } else { 0.0 }),
        });
        for (k, output) in outputs.iter_mut().enumerate() {
            output.extend_from_slice(&program.output(k)[..count]);
        }
    }
}

impl Field {
    pub fn new(
        update: Update,
        input: Input,
        neurons: Neurons,
        constraint: Constraint,
        modelled: &[usize],
        every: u64,
    ) -> Self {
        let one = |expr: &Expr| Evaluator::new(std::slice::from_ref(expr));
        let changes: Vec<Expr> = update.variables.iter().map(|variable| variable.change.clone()).collect();
        let read: std::collections::BTreeSet<Slot> = update.slots().collect();
        let those = |test: fn(&Slot) -> bool| read.iter().copied().filter(test).collect();
        let programs = Programs {
            changes: Evaluator::new(&changes),
            cumsums: update.cumsums.iter().map(one).collect(),
            arguments: update
                .variables
                .iter()
                .map(|it| it.averages.as_ref().map(|(of, _)| one(of)))
                .collect(),
            broadcasts: those(|slot| matches!(slot, Slot::Partner(_) | Slot::Clock(_) | Slot::I | Slot::J)),
            draws: those(|slot| matches!(slot, Slot::Draw(_))),
        };
        let each = vec![Vec::new(); changes.len()];
        Self {
            columns: Columns { changes: each.clone(), centres: each, ..Columns::default() },
            gross: vec![0.0; changes.len()],
            modelled: modelled.iter().map(|&row| row as f64).collect(),
            random: draws(),
            pace: 1.0,
            work: 0,
            update,
            input,
            neurons,
            constraint,
            every,
            programs,
        }
    }

    /// How many entries of a state are weights.
    pub fn synapses(&self) -> usize {
        self.neurons.rows * self.neurons.sources
    }

    /// Makes the rule's own draws start over.
    pub fn rewind(&mut self) {
        self.random = draws();
    }

    /// Whether two runs would differ.
    pub fn is_random(&self) -> bool {
        self.input.has_fresh_draws() || !self.input.decks().is_empty() || !self.programs.draws.is_empty()
    }

    /// The work that one scene takes.
    pub fn cost(&self) -> usize {
        self.synapses()
            * (self.update.variables.len() + self.programs.draws.len() + self.update.cumsums.len())
    }

    pub fn cost_of_average(&self, ensemble: &Ensemble) -> usize {
        let placing = self.neurons.rows * (OVERHEAD / 2 + ensemble.spread.cost() / 8 + 4 * ensemble.points());
        2 * OVERHEAD + placing + self.copies(ensemble) * ensemble.points() * self.cost()
    }

    /// Running means fluctuate too, so each point is taken twice, with the means to either side of their average.
    fn copies(&self, ensemble: &Ensemble) -> usize {
        1 + usize::from(ensemble.points() > 1 && self.programs.arguments.iter().any(Option::is_some))
    }

    /// The state with these weights, and the rule's variables at their first values.
    pub fn first_state(&mut self, ensemble: &Ensemble, weights: &[f64]) -> Vec<f64> {
        let synapses = self.synapses();
        let mut state = weights.to_vec();
        state.resize(synapses * self.update.variables.len(), 0.0);
        for k in 1..self.update.variables.len() {
            self.free_drift(ensemble, &state.clone(), &mut vec![0.0; state.len()]);
            let own = &mut state[k * synapses..][..synapses];
            match self.update.variables[k].first {
                Some(first) => own.fill(first),
                None => own.copy_from_slice(&self.columns.centres[k]),
            }
        }
        state
    }

    /// The expected change of `state`, whose weights are held before and after.
    pub fn drift(&mut self, ensemble: &Ensemble, state: &[f64], drift: &mut [f64]) {
        let (mut held, synapses) = (std::mem::take(&mut self.columns.held), self.synapses());
        state.clone_into(&mut held);
        self.constraint.apply(&mut held[..synapses]);
        self.free_drift(ensemble, &held, drift);
        self.constraint.limit(&held[..synapses], &mut drift[..synapses]);
        self.columns.held = held;
    }

    /// The expected change by the rule alone.
    pub fn free_drift(&mut self, ensemble: &Ensemble, state: &[f64], drift: &mut [f64]) {
        let synapses = self.synapses();
        self.neurons.place(ensemble, &state[..synapses]);
        let copies = self.copies(ensemble);
        let points = ensemble.scenes.iter().flat_map(|(a, _)| ensemble.nodes.iter().map(move |(b, _)| a * b));
        self.columns.chances.clear();
        (0..copies)
            .for_each(|_| self.columns.chances.extend(points.clone().map(|chance| chance / copies as f64)));
        self.lay_out(state, ensemble.points(), copies, |point| {
            &ensemble.scenes[point / ensemble.nodes.len()].1
        });
        self.place_means(ensemble, state);
        self.evaluate_changes(self.columns.chances.len());
        self.work += self.cost_of_average(ensemble);

        let Columns { changes, chances, magnitudes, .. } = &mut self.columns;
        for ((drift, changes), gross) in drift.chunks_mut(synapses).zip(changes).zip(&mut self.gross) {
            drift.fill(0.0);
            magnitudes.clear();
            magnitudes.resize(synapses, 0.0);
            for (changes, chance) in changes.chunks(synapses).zip(chances.iter()) {
                for ((sum, magnitude), change) in drift.iter_mut().zip(magnitudes.iter_mut()).zip(changes) {
                    *sum += chance * change;
                    *magnitude += chance * change.abs();
                }
            }
            for (sum, magnitude) in drift.iter_mut().zip(magnitudes.iter()) {
                *sum = if sum.abs() < CANCELLED * magnitude { 0.0 } else { *sum };
            }
            *gross = norm(magnitudes);
        }
    }

    /// The change by the rule alone in one scene, for the weights and then for each other variable.
    pub fn change_in(&mut self, scene: &[f64], state: &[f64]) -> &[Vec<f64>] {
        let synapses = self.synapses();
        self.neurons.show(scene, &state[..synapses]);
        self.lay_out(state, 1, 1, |_| scene);
        for &draw in &self.programs.draws {
            self.columns
                .refill(draw)
                .extend((0..synapses).map(|_| self.random.sample::<f64, _>(StandardNormal)));
        }
        self.evaluate_changes(1);
        self.work += self.cost() + OVERHEAD;
        &self.columns.changes
    }

    fn lay_out<'a>(
        &mut self,
        state: &[f64],
        points: usize,
        copies: usize,
        scene: impl Fn(usize) -> &'a [f64],
    ) {
        let Neurons { sources, rows, x, activities, .. } = &self.neurons;
        for (k, own) in state.chunks(rows * sources).enumerate() {
            let column = self.columns.refill(Slot::Own(k));
            (0..copies * points).for_each(|_| column.extend_from_slice(own));
        }
        let column = self.columns.refill(Slot::X);
        (0..copies).for_each(|_| column.extend_from_slice(x));
        for &slot in &self.programs.broadcasts {
            let column = self.columns.refill(slot);
            for (point, row) in (0..points).flat_map(|point| (0..*rows).map(move |row| (point, row))) {
                let end = column.len() + sources;
                match slot {
                    Slot::Partner(k) => column.resize(end, activities[k][point * rows + row]),
                    Slot::Clock(k) => column.resize(end, scene(point)[sources + activities.len() * rows + k]),
                    Slot::I => column.resize(end, self.modelled[row]),
                    _ => column.extend((0..*sources).map(|j| j as f64)),
                }
            }
            (1..copies).for_each(|_| column.extend_from_within(..));
        }
        self.programs.draws.iter().for_each(|&draw| _ = self.columns.refill(draw));
    }

    /// Gives each running mean the fluctuation that makes its covariances those of the ensemble's `shares`.
    fn place_means(&mut self, ensemble: &Ensemble, state: &[f64]) {
        let (synapses, points) = (self.synapses(), self.columns.chances.len());
        for (k, program) in self.programs.arguments.iter_mut().enumerate() {
            let Some(program) = program else { continue };
            let mut values = [std::mem::take(&mut self.columns.changes[k])];
            evaluate(program, &self.columns.slots, self.pace, points * synapses, &mut values);
            let [values] = values;
            let mut centre = vec![0.0; synapses];
            values
                .chunks(synapses)
                .zip(&self.columns.chances)
                .for_each(|(values, &chance)| add_scaled(&mut centre, chance, values));
            let (shares, own) = (ensemble.shares[k], &state[k * synapses..][..synapses]);
            let apart = (shares.both - shares.one * shares.one).max(0.0).sqrt();
            let column = self.columns.refill(Slot::Own(k));
            for (point, values) in values.chunks(synapses).enumerate() {
                let share = shares.one + if 2 * point < points { apart } else { -apart };
                column.extend(
                    own.iter()
                        .zip(values)
                        .zip(&centre)
                        .map(|((own, value), centre)| own + share * (value - centre)),
                );
            }
            (self.columns.centres[k], self.columns.changes[k]) = (centre, values);
        }
    }

    fn evaluate_changes(&mut self, points: usize) {
        let (synapses, sources) = (self.synapses(), self.neurons.sources);
        for (k, program) in self.programs.cumsums.iter_mut().enumerate() {
            let mut sums = [std::mem::take(self.columns.refill(Slot::Cumsum(k)))];
            evaluate(program, &self.columns.slots, self.pace, points * synapses, &mut sums);
            let [mut sums] = sums;
            for sums in sums.chunks_mut(synapses) {
                (sources..synapses).for_each(|synapse| sums[synapse] += sums[synapse - sources]);
            }
            *self.columns.refill(Slot::Cumsum(k)) = sums;
        }
        let Columns { slots, changes, .. } = &mut self.columns;
        evaluate(&mut self.programs.changes, slots, self.pace, points * synapses, changes);
    }
}
