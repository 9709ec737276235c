//! The activities that a synapse reads, at each point of an ensemble or in one scene.

use std::ops::Range;

use super::ensemble::Ensemble;
use crate::analysis::vector::{add_scaled, dot, largest_magnitude};
use crate::equation::Op;
use crate::model::Activation;

/// The target, or a teacher: `activation(gain * W x + own)`, where `own` is its part of the scene.
#[derive(Default)]
pub struct Partner {
    pub weights: Wiring,
    pub gain: f64,
    pub activation: Activation,
    pub winners: Option<usize>,
    /// Of `own`, for each modelled row.
    pub variances: Vec<f64>,
}

#[derive(Default, PartialEq)]
pub enum Wiring {
    #[default]
    Imposed,
    Learning,
    Fixed(Vec<f64>),
}

/// The modelled neurons. Values are laid out by point, then by row, then by source.
pub struct Neurons {
    pub sources: usize,
    pub rows: usize,
    pub partners: Vec<Partner>,
    /// Whether a row's learning depends on the other rows.
    pub are_coupled: bool,
    pub x: Vec<f64>,
    /// For each partner, by point and row.
    pub activities: Vec<Vec<f64>>,
}

/// One of the independent normal draws of which the drives of a group of neurons are made.
struct Axis {
    /// The draw as a sum of the source's fluctuations, and then of each neuron's own noise.
    recipe: Vec<f64>,
    /// Its covariance with each of those.
    covariances: Vec<f64>,
}

impl Partner {
    /// Whether its activity is not linear in its drive.
    pub fn is_bent(&self) -> bool {
        self.activation != Activation::Linear || self.winners.is_some()
    }

    fn row<'a>(&'a self, learning: &'a [f64], synapses: Range<usize>) -> &'a [f64] {
        match &self.weights {
            Wiring::Imposed => &[],
            Wiring::Learning => &learning[synapses],
            Wiring::Fixed(weights) => &weights[synapses],
        }
    }

    fn drive(&self, weights: &[f64], x: &[f64]) -> f64 {
        if weights.is_empty() { 0.0 } else { self.gain * dot(weights, x) }
    }

    fn respond(&self, drives: &mut [f64]) {
        let losers = self.winners.map(|winners| {
            let mut order: Vec<usize> = (0..drives.len()).collect();
            order.sort_by(|&a, &b| drives[b].total_cmp(&drives[a]));
            order.split_off(winners.min(drives.len()))
        });
        let op = match self.activation {
            Activation::Linear => Op::Add,
            Activation::Relu => Op::Max,
            Activation::Tanh => Op::Tanh,
            Activation::Sigmoid => Op::Sigmoid,
            Activation::Sign => Op::Sign,
            Activation::Step => Op::Step,
        };
        drives.iter_mut().for_each(|drive| *drive = op.apply([*drive, 0.0, 0.0]));
        losers.iter().flatten().for_each(|&loser| drives[loser] = 0.0);
    }
}

impl Neurons {
    /// How many rows must be placed together.
    pub fn group(&self) -> usize {
        if self.are_coupled { self.rows } else { 1 }
    }

    /// As one point, in a scene that holds its draws already.
    pub fn show(&mut self, scene: &[f64], weights: &[f64]) {
        let (x, own) = scene.split_at(self.sources);
        self.x.clear();
        (0..self.rows).for_each(|_| self.x.extend_from_slice(x));
        for ((partner, activities), own) in
            self.partners.iter().zip(&mut self.activities).zip(own.chunks(self.rows))
        {
            let drive = |row: usize| {
                own[row] + partner.drive(partner.row(weights, row * x.len()..(row + 1) * x.len()), x)
            };
            activities.clear();
            activities.extend((0..self.rows).map(drive));
            partner.respond(activities);
        }
    }

    /// At every point of the ensemble.
    ///
    /// A synapse sees only its own source and a few drives. So the nodes run along those drives, however many
    /// sources there are, and what is left of each source's fluctuation shares one more axis.
    pub fn place(&mut self, ensemble: &Ensemble, weights: &[f64]) {
        let (sources, rows, group) = (self.sources, self.rows, self.group());
        self.x.resize(ensemble.points() * rows * sources, 0.0);
        self.activities.iter_mut().for_each(|activities| activities.resize(ensemble.points() * rows, 0.0));
        for first in (0..rows).step_by(group) {
            let members: Vec<(usize, usize)> = (0..self.partners.len())
                .flat_map(|k| (first..first + group).map(move |row| (k, row)))
                .collect();
            let row_of = |&(k, row): &(usize, usize)| {
                self.partners[k].row(weights, row * sources..(row + 1) * sources)
            };
            let (axes, loadings) = if ensemble.nodes.len() > 1 {
                self.axes(ensemble, &members, weights)
            } else {
                Default::default()
            };
            for (s, (_, scene)) in ensemble.scenes.iter().enumerate() {
                let (x, points) = (&scene[..sources], (s * ensemble.nodes.len()..).zip(&ensemble.nodes));
                for (m, member @ &(k, row)) in members.iter().enumerate() {
                    let centre = scene[sources + k * rows + row] + self.partners[k].drive(row_of(member), x);
                    for (point, (_, node)) in points.clone() {
                        let deviation =
                            loadings.get(m).map_or(0.0, |loadings| dot(loadings, &node[..loadings.len()]));
                        self.activities[k][point * rows + row] = centre + deviation;
                    }
                }
                for (point, (_, node)) in points {
                    let placed = &mut self.x[(point * rows + first) * sources..][..group * sources];
                    placed[..sources].copy_from_slice(x);
                    for (axis, &along) in axes.iter().zip(node).filter(|(_, along)| **along != 0.0) {
                        add_scaled(&mut placed[..sources], along, axis);
                    }
                    (1..group).for_each(|row| placed.copy_within(..sources, row * sources));
                }
            }
        }
        for (partner, activities) in self.partners.iter().zip(&mut self.activities) {
            activities.chunks_mut(rows).for_each(|drives| partner.respond(drives));
        }
    }

    /// How far the sources move along each axis, and how far each member's drive does. By Gram and Schmidt.
    fn axes(
        &self,
        ensemble: &Ensemble,
        members: &[(usize, usize)],
        weights: &[f64],
    ) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
        let sources = self.sources;
        let (mut axes, mut loadings): (Vec<Axis>, Vec<Vec<f64>>) = Default::default();
        for (m, &(k, row)) in members.iter().enumerate() {
            let partner = &self.partners[k];
            let mut recipe = vec![0.0; sources + members.len()];
            add_scaled(&mut recipe, partner.gain, partner.row(weights, row * sources..(row + 1) * sources));
            recipe[sources + m] = partner.variances[row].sqrt();
            let mut own = Vec::with_capacity(m + 1);
            for axis in &axes {
                own.push(dot(&recipe, &axis.covariances));
                add_scaled(&mut recipe, -own[own.len() - 1], &axis.recipe);
            }
            // The weights' squares could leave the range of numbers.
            let scale = largest_magnitude(&recipe).max(f64::MIN_POSITIVE);
            recipe.iter_mut().for_each(|value| *value /= scale);
            let mut covariances = recipe.clone();
            ensemble.spread.covariance_times(&recipe[..sources], &mut covariances[..sources]);
            let deviation = dot(&recipe, &covariances).max(0.0).sqrt();
            let inverse = if deviation > 1e-100 { deviation.recip() } else { 0.0 };
            recipe.iter_mut().chain(&mut covariances).for_each(|value| *value *= inverse);
            own.push(scale * deviation);
            loadings.push(own);
            axes.push(Axis { recipe, covariances });
        }
        let mut axes: Vec<Vec<f64>> = axes.into_iter().map(|axis| axis.covariances).collect();
        let mut rest = ensemble.variances.clone();
        axes.iter()
            .for_each(|axis| rest.iter_mut().zip(axis).for_each(|(rest, along)| *rest -= along * along));
        rest.iter_mut().for_each(|rest| *rest = rest.max(0.0).sqrt());
        axes.push(rest);
        (axes, loadings)
    }
}
