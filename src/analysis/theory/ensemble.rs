//! An input's distribution, as a few weighted points over which a rule can be averaged.

use indexmap::IndexMap;

use super::filter::{Kernel, Shares};
use super::input::{Input, Scene};
use super::rhythm::gcd;
use super::update::Update;
use crate::analysis::moments::Moments;

/// The most numbers that an ensemble's scenes may hold.
const MOST_VALUES: usize = 1 << 20;
/// A smooth signal is averaged over this many moments of its period. A prime, so that no harmonic is aliased.
const MOMENTS: usize = 127;
/// The most points of the grid that stands for a uniform source.
const GRID_POINTS: f64 = 256.0;
/// The points along an axis on which the rule is no cubic, half a standard deviation apart.
const FINE_POINTS: usize = 22;
const MOST_NODES: usize = 4096;

/// What it takes to average a rule exactly, or well.
#[derive(Clone, Copy)]
pub struct Demands {
    /// The update's degree in all activities together, and in all but the target's.
    pub degree: f64,
    pub degree_beside_target: f64,
    /// How many activities a synapse depends on, other than its source's.
    pub partners: usize,
}

/// A mixture of Gaussians that differ in their means.
pub struct Ensemble {
    /// The step at which it begins, and the steps after which its script repeats.
    pub first: u64,
    pub period: u64,
    /// The means, each with its probability.
    pub scenes: Vec<(f64, Scene)>,
    /// Of the source about each mean.
    pub spread: Moments,
    pub variances: Vec<f64>,
    /// Points of a standard normal distribution with their weights: an axis for each partner, and one for the
    /// rest of a source's activity. Without fresh draws there is one point, with no axes.
    pub nodes: Vec<(f64, Vec<f64>)>,
    /// For each of the update's variables, where it is a running mean.
    pub shares: Vec<Shares>,
    /// Of the source over the whole mixture.
    pub source: Moments,
}

impl Ensemble {
    /// Over one `period` from step `first`.
    pub fn of(input: &Input, first: u64, period: u64, update: &Update, demands: Demands) -> Option<Self> {
        let (source, width) = (&input.channels[0], input.width());
        let fits = |scenes: usize| (scenes.saturating_mul(width) <= MOST_VALUES).then_some(());
        let holds = input.cycles().map(|patterns| patterns.hold);
        let hold = if input.has_moving_signal() { 1 } else { holds.fold(period, gcd) };
        let count = usize::try_from(period / hold).ok()?;
        fits(count)?;
        let round = |count: usize| {
            let step = |k: usize| first as f64 + k as f64 * period as f64 / count as f64;
            input.script(&(0..count).map(step).collect::<Vec<_>>())
        };
        let mut scenes = round(count);
        let decks = input.decks();
        let shares = |kernel: Kernel| match count {
            1 => kernel.random_shares(decks.first().copied()),
            _ => kernel.periodic_shares(&scenes, hold as f64),
        };
        let kernels = update.variables.iter().map(|variable| variable.averages.as_ref().map(|it| it.1));
        let shares: Vec<Shares> = kernels.map(|kernel| kernel.map(shares).unwrap_or_default()).collect();
        if input.has_moving_signal() && weighted(&scenes).len() > 2 * MOMENTS {
            scenes = round(MOMENTS);
        }
        for deck in &decks {
            fits(scenes.len().saturating_mul(deck.data.rows))?;
            scenes = each_with(&scenes, deck.data.rows, |row, scene| input.deal(deck, row, scene));
        }

        let size = source.size();
        let whole = source.draws.around(scenes.iter().map(|scene| scene[..size].to_vec()).collect());
        let mut spread = source.draws.clone();
        let levels = GRID_POINTS.powf(1.0 / size as f64).round().min(32.0);
        if demands.degree <= 2.0
            && scenes.len() > 8
            && scenes.iter().all(|it| it[size..] == scenes[0][size..])
        {
            // Two moments are all that such a rule sees.
            scenes = vec![[&whole.mean[..], &scenes[0][size..]].concat()];
            spread = whole.clone();
        } else if source.is_uniform && demands.degree > 3.0 && levels >= 3.0 {
            // A sum of so few uniform draws is far from Gaussian.
            for (j, variance) in spread.variances().into_iter().enumerate() {
                let spacing = (12.0 * variance / (levels * levels - 1.0)).sqrt();
                let place = |level: usize, scene: &mut Scene| {
                    scene[j] += (level as f64 - (levels - 1.0) / 2.0) * spacing
                };
                scenes = each_with(&scenes, levels as usize, place);
            }
            spread = Moments::constant(spread.mean);
        }
        let variances = spread.variances();
        let others = input.channels[1..].iter().flat_map(|channel| channel.draws.variances());
        let is_spread = variances.iter().copied().chain(others).any(|variance| variance > 0.0);
        let nodes = if is_spread { nodes(demands)? } else { vec![(1.0, Vec::new())] };
        Some(Self {
            first,
            period,
            scenes: weighted(&scenes),
            spread,
            variances,
            nodes,
            shares,
            source: whole,
        })
    }

    pub fn points(&self) -> usize {
        self.scenes.len() * self.nodes.len()
    }
}

/// Each of `scenes` in `count` versions.
fn each_with(scenes: &[Scene], count: usize, vary: impl Fn(usize, &mut Scene)) -> Vec<Scene> {
    let version = |(scene, k): (&Scene, usize)| {
        let mut scene = scene.clone();
        vary(k, &mut scene);
        scene
    };
    scenes.iter().flat_map(|scene| (0..count).map(move |k| (scene, k))).map(version).collect()
}

/// The distinct ones among equally likely scenes.
fn weighted(scenes: &[Scene]) -> Vec<(f64, Scene)> {
    let mut counts: IndexMap<&[u64], (usize, &Scene)> = IndexMap::new();
    scenes.iter().for_each(|scene| counts.entry(bytemuck::cast_slice(scene)).or_insert((0, scene)).0 += 1);
    counts.into_values().map(|(count, scene)| (count as f64 / scenes.len() as f64, scene.clone())).collect()
}

fn nodes(demands: Demands) -> Option<Vec<(f64, Vec<f64>)>> {
    let axes = demands.partners + 1;
    if demands.degree <= 3.0 {
        // Two points on each axis are exact for any cubic.
        let node = |k: usize| {
            let mut node = vec![0.0; axes];
            node[k / 2] = (axes as f64).sqrt() * if k.is_multiple_of(2) { 1.0 } else { -1.0 };
            (0.5 / axes as f64, node)
        };
        return Some((0..2 * axes).map(node).collect());
    }
    let mut nodes = vec![(1.0, Vec::new())];
    for axis in 0..axes {
        let points = if axis == 0 || demands.degree_beside_target > 3.0 { FINE_POINTS } else { 2 };
        let line = normal_points(points);
        let extended = |(weight, node): &(f64, Vec<f64>), (share, at): &(f64, f64)| {
            (weight * share, [&node[..], &[*at]].concat())
        };
        nodes = nodes.iter().flat_map(|node| line.iter().map(move |point| extended(node, point))).collect();
        if nodes.len() > MOST_NODES {
            return None;
        }
    }
    Some(nodes)
}

/// Evenly spaced points with the weights of a normal distribution, stretched so that their variance is exactly 1.
fn normal_points(count: usize) -> Vec<(f64, f64)> {
    let places = (0..count).map(|k| (k as f64 - (count - 1) as f64 / 2.0) / 2.0);
    let density = |at: f64| (-at * at / 2.0).exp();
    let total: f64 = places.clone().map(density).sum();
    let deviation = (places.clone().map(|at| at * at * density(at)).sum::<f64>() / total).sqrt();
    places.map(|at| (density(at) / total, at / deviation)).collect()
}
