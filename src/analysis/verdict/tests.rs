//! Verdicts on trajectories whose regime is known by construction.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, StandardNormal};

use super::Regime::*;
use super::trajectory::Sample;
use super::*;
use crate::analysis::vector::norm;
use crate::simulation::WeightStats;

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

fn verdict_on(rows: &[Vec<f64>], bounds: [f64; 2]) -> Verdict {
    let stats: Vec<_> = rows
        .iter()
        .map(|row| WeightStats {
            norm: norm(row),
            min: row.iter().copied().fold(f64::INFINITY, f64::min),
            max: row.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            saturated_fraction: row.iter().filter(|w| bounds.contains(w)).count() as f64 / row.len() as f64,
            ..WeightStats::default()
        })
        .collect();
    let time = |k: usize| k as f64 / (rows.len() - 1) as f64;
    let samples =
        (0..rows.len()).map(|k| Sample { time: time(k), stats: &stats[k], weights: &rows[k] }).collect();
    judge(&Trajectory { samples, bounds }, false)
}

/// One weight, over times from 0 to 1.
fn curve(intervals: usize, weight: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    (0..=intervals).map(|k| vec![weight(k as f64 / intervals as f64)]).collect()
}

#[test]
fn smooth_curves_get_their_regime_at_any_scale_and_sampling() {
    type Case = (fn(f64) -> f64, Regime, Option<Growth>);
    let cases: [Case; 17] = [
        (|t| (30.0 * t).exp(), Runaway, Some(Growth::Exponential)),
        (|t| -(1.6 * t).exp(), Runaway, Some(Growth::Exponential)),
        (|t| 0.1 + 5.0 * t, Runaway, Some(Growth::Linear)),
        (|t| 0.1 + 5.0 * (t - 0.4).max(0.0), Runaway, Some(Growth::Linear)),
        (|t| 1.0 - (-8.0 * t).exp(), Converged, None),
        (|t| 1.0 / (1.0 + 1e4 * (-20.0 * t).exp()), Converged, None),
        (|t| 1e-5 + (-50.0 * t).exp(), Converged, None),
        (|t| 1.0 + (-9.0 * t).exp() * (40.0 * t).cos(), Converged, None),
        (|t| 1.0 - (-t).exp(), Drifting, None),
        (|t| 1.0 / (1.0 + (3.0 - 4.0 * t).exp()), Drifting, None),
        (|t| (-0.6 * t).exp(), Drifting, None),
        (|t| 1.0 + 1e-6 * t, Drifting, None),
        (|t| 1.0 - 0.9 * t, Drifting, None),
        (|t| (-7.0 * t).exp(), Vanished, None),
        (|t| 1.0 + 0.5 * (25.0 * t).sin(), Oscillating, None),
        (|t| 1e-6 * (1.0 + 1e-5 * t) + (-90.0 * t).exp(), Vanished, None),
        (|_| 0.3, Static, None),
    ];
    for (index, (weight, regime, growth)) in cases.into_iter().enumerate() {
        for (intervals, scale) in [(12, 1.0), (37, 1e-200), (250, 1e200)] {
            let found = verdict_on(&curve(intervals, |t| scale * weight(t)), UNBOUNDED);
            assert_eq!((found.regime, found.growth), (regime, growth), "case {index}, {intervals} intervals");
        }
    }
}

#[test]
fn the_growth_rate_is_the_exponent() {
    let rate = verdict_on(&curve(7, |t| (12.0 * t).exp()), UNBOUNDED).growth_rate.unwrap();
    assert!((rate - 12.0).abs() < 1e-9);
}

#[test]
fn bounds_turn_growth_into_saturation_or_nothing() {
    let risen = verdict_on(&curve(100, |t| (4.0 * t).min(1.0)), [0.0, 1.0]);
    assert_eq!((risen.regime, risen.saturation_onset), (Saturated, Some(0.25)));
    assert_eq!(verdict_on(&curve(100, |t| (1.0 - 4.0 * t).max(0.0)), [0.0, 1.0]).regime, Vanished);
    assert_eq!(verdict_on(&curve(100, |t| 0.5 * t), [0.0, 1.0]).regime, Drifting);
    assert_eq!(verdict_on(&curve(1, |t| 1.0 + t), UNBOUNDED).regime, Drifting);
}

#[test]
fn a_cycle_faster_than_the_samples_is_still_seen() {
    assert_eq!(verdict_on(&curve(200, |t| (1.5 * (7001.0 * t).sin()).exp()), UNBOUNDED).regime, Oscillating);
}

/// In how many of 100 seeded runs `w = step(w, normal draw)` gets `regime`.
fn runs_with(regime: Regime, (intervals, synapses): (usize, usize), step: impl Fn(f64, f64) -> f64) -> usize {
    let run = |seed| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let next =
            |row: &Vec<f64>| Some(row.iter().map(|&w| step(w, StandardNormal.sample(&mut random))).collect());
        std::iter::successors(Some(vec![0.1; synapses]), next).take(intervals + 1).collect::<Vec<_>>()
    };
    (0..100).filter(|&seed| verdict_on(&run(seed), UNBOUNDED).regime == regime).count()
}

#[test]
fn noise_does_not_hide_the_regime() {
    for shape @ (intervals, _) in [(250, 1), (125, 5), (12, 200)] {
        let h = 1.0 / intervals as f64;
        let counts = [
            runs_with(Drifting, shape, |w, z| w + z),
            runs_with(Converged, shape, |w, z| 1.0 + (w - 1.0) * (-30.0 * h).exp() + 0.02 * z),
            runs_with(Runaway, shape, |w, z| w + h + 0.04 * h.sqrt() * z),
            runs_with(Runaway, shape, |w, z| w * (4.0 * h + 0.15 * h.sqrt() * z).exp()),
        ];
        assert!(counts.iter().all(|&count| count >= 94), "{counts:?} of 100 with {shape:?}");
    }
}

#[test]
fn oja_converges_also_from_near_its_fixed_point_and_a_small_walk_does_not() {
    let converges = |&seed: &u64| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let next = |w: &Vec<f64>| {
            let [shared, a, b]: [f64; 3] = std::array::from_fn(|_| StandardNormal.sample(&mut random));
            let x = [shared + a, shared + b];
            let y = x[0] * w[0] + x[1] * w[1];
            Some((0..2).map(|k| w[k] + 0.002 * y * (x[k] - y * w[k])).collect())
        };
        let rows: Vec<_> = std::iter::successors(Some(vec![0.5; 2]), next).take(5000).step_by(32).collect();
        verdict_on(&rows, UNBOUNDED).regime == Converged
    };
    let counts = [2, 5, 30].map(|synapses| runs_with(Drifting, (200, synapses), |w, z| w + 1e-4 * z));
    let converged = (0..100).filter(converges).count();
    assert!(converged >= 97 && counts.iter().all(|&count| count >= 92), "{converged}, {counts:?}");
}
