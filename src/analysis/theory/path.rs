//! The expected weights over the run itself.

use super::ensemble::Ensemble;
use super::system::System;
use super::trial::Trials;
use super::walker::Walker;
use crate::analysis::vector::{distance, norm};

const SAMPLES: u64 = 250;
/// The work that a path may take. See `Field::work`.
const ALLOWANCE: usize = 6_000_000;

pub struct Path {
    /// Evenly spaced. They end early where the weights overflow, or would take too long to follow.
    pub steps: Vec<u64>,
    pub weights: Vec<Vec<f64>>,
    /// By growing, and not by a rule that gives no number.
    pub has_overflowed: bool,
    /// Whether it follows each step of the input, and averages over nothing.
    pub is_exact: bool,
    /// The update from which the weights stayed saturated.
    pub saturated_since: Option<u64>,
}

/// Where the long run begins: within the last phase that learns, with the input that would go on from there.
pub struct Sequel {
    pub phase: usize,
    pub ensemble: Ensemble,
    pub state: Vec<f64>,
    /// Whether nothing was learned before.
    pub is_first: bool,
}

impl Path {
    /// Whether the samples lie close enough to show the shape of a swing.
    pub fn is_smooth(&self) -> bool {
        let largest = self.weights.iter().map(|weights| norm(weights)).fold(0.0, f64::max);
        self.weights.windows(2).all(|pair| distance(&pair[0], &pair[1]) <= 0.25 * largest)
    }

    /// With its sequel, unless the path ends before that.
    pub fn of(system: &mut System) -> Option<(Self, Option<Sequel>)> {
        let total = system.phases.last()?.steps.end;
        let last_to_learn = system.phases.iter().rposition(|phase| phase.is_learning)?;
        let mut due = (0..total).step_by(total.div_ceil(SAMPLES) as usize).chain([total]).skip(1).peekable();
        let (mut steps, mut weights) = (vec![0], vec![system.first_weights.clone()]);
        let (mut walker, mut sequel, mut spent) = (Walker::new(Vec::new(), 0), None, 0);
        let (mut has_learned, mut is_exact) = (false, true);
        'run: for (index, phase) in system.phases.iter_mut().enumerate() {
            let stretches = phase.stretches()?;
            let lasting = if index == last_to_learn { Some(phase.lasting(&stretches)?) } else { None };
            let ends = stretches.iter().skip(1).map(|&(start, _)| start).chain([phase.steps.end]);
            for (&stretch, end) in stretches.iter().zip(ends) {
                let ensemble = phase.ensemble(stretch)?;
                if walker.state.is_empty() {
                    walker = Walker::new(phase.field.first_state(&ensemble, &system.first_weights), 0);
                }
                if let Some(lasting) = lasting.filter(|lasting| lasting.0 == stretch.0) {
                    sequel = Some(Sequel {
                        phase: index,
                        ensemble: phase.ensemble(lasting)?,
                        state: walker.state.clone(),
                        is_first: !has_learned,
                    });
                }
                let field = &mut phase.field;
                let fluctuates = field.is_random() || ensemble.period > 1;
                is_exact &= !fluctuates;
                // The long run's trials do not cover the fluctuations that come before it.
                if phase.is_learning && sequel.is_none() && fluctuates {
                    Trials::new(field, &ensemble)
                        .run(field, &walker.state, f64::MAX)
                        .peak
                        .is_finite()
                        .then_some(())?;
                }
                has_learned |= phase.is_learning;
                walker.enter(field, &ensemble);
                loop {
                    if walker.has_overflowed() || spent + field.work > ALLOWANCE {
                        break 'run;
                    }
                    while let Some(step) = due.next_if(|step| step / field.every <= walker.done) {
                        steps.push(step);
                        weights.push(walker.weights_at(field, step / field.every));
                    }
                    if walker.done >= end / field.every {
                        break;
                    }
                    walker.step(field, &ensemble, end / field.every);
                }
            }
            spent += phase.field.work;
        }
        let (has_overflowed, saturated_since) = (
            walker.has_overflowed() && walker.state.iter().any(|value| value.abs() > 1e30),
            walker.saturated_since,
        );
        Some((Self { steps, weights, has_overflowed, is_exact, saturated_since }, sequel))
    }
}
