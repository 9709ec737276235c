//! Bounds, normalisation, ties and overflow, held against their definitions rather than the reference.

use hebb::model::{Norm, Normalize, Projection, Recorded};

use super::generate::Size;
use super::trajectory::{Trajectory, network, recorded};
use super::{Batch, for_each_experiment};
use crate::common::assert_close;

/// Only subtraction allows for bounds; after scaling, clipping or pruning may move the total again.
fn check_row(row: &[f64], own: &Projection, normalize: Normalize) -> bool {
    let ([low, high], count, sum) = (own.bounds, row.len() as f64, row.iter().sum::<f64>());
    let Some(total) = normalize.total else { return false };
    let clipped = row.iter().any(|&w| w == low || w == high);
    let (found, expected) = match normalize.norm {
        _ if row.is_empty() || row.iter().any(|w| w.abs() > 1e3) => return false,
        Norm::SumBySubtraction => (sum, total.clamp(low * count, high * count)),
        Norm::SumByScaling if !clipped && sum > 0.0 => (sum, total),
        Norm::L2 if !clipped => (row.iter().fold(0.0, |norm, w| w.hypot(norm)), total),
        _ => return false,
    };
    assert_close(&[found], &[expected], 1e-9);
    true
}

#[test]
fn bounds_and_normalisation_always_hold() {
    let mut rows_checked = 0;
    let batch =
        Batch { sizes: vec![Size::Small, Size::Narrow, Size::Medium], count: 120, noisy: true, work: 30_000 };
    for_each_experiment(batch, |text, _| {
        let network = recorded(&network(text, &[]));
        let trajectory = Trajectory::of(&network);
        for (k, own) in network.circuit().projections.iter().enumerate() {
            let allowed = |w: &f64| (own.bounds[0]..=own.bounds[1]).contains(w) && w.is_finite();
            let rows = trajectory.tape.rows(Recorded::Weights { projection: k });
            assert!(rows.iter().flatten().all(allowed), "{} left its bounds", own.name);
            let learns = network.phases.last().unwrap().circuit.projections[k].learning;
            let just_acted =
                |normalize: &Normalize| network.steps().is_multiple_of(normalize.every) && learns;
            let plain = own.prune.is_none() && own.self_connections && trajectory.outcome.overflow.is_none();
            let Some(normalize) = own.normalize.filter(just_acted).filter(|_| plain) else { continue };
            let mut rows = vec![Vec::new(); own.from.size().max(own.to.size())];
            trajectory.weights[k]
                .entries()
                .for_each(|(pre, post, w)| rows[if normalize.outgoing { pre } else { post }].push(w));
            rows_checked += rows.iter().filter(|row| check_row(row, own, normalize)).count();
        }
    });
    assert!(rows_checked > 100);
}

/// A weight of 1 that doubles in each step passes the largest number in step 1023, or 127 in `f32`.
#[test]
fn an_overflow_stops_the_run_at_its_exact_step() {
    for (precision, step) in [("f64", 1023), ("f32", 127)] {
        for (size, connect, rule) in
            [(1, "all", "dw = 'w'"), (70, "one_to_one", "dw = 'abs(w)'"), (9, "all", "on_pre = 'w'")]
        {
            let text = format!(
                "dt = '1 s'
                steps = 50000
                precision = '{precision}'
                populations.x = {{ model = 'poisson', size = {size}, rate = '1 Hz' }}
                populations.y = {{ model = 'poisson', size = {size}, rate = '0 Hz' }}
                projections.calm = {{ from = 'x', to = 'y', weights = 1 }}
                projections.w = {{ from = 'x', to = 'y', connect = '{connect}', weights.expr = 'i + j == 0', rule.{rule} }}
                record.weights = ['w']"
            );
            let trajectory = Trajectory::of(&network(&text, &[]));
            let overflow = trajectory.outcome.overflow.unwrap();
            assert_eq!((overflow.step, overflow.projections), (step, vec![1]));
            assert_eq!(trajectory.weights[1].values()[0], 2.0_f64.powi(step as i32));
            assert_eq!(trajectory.tape.rows(Recorded::Weights { projection: 1 }).len() as u64, step);
        }
    }
}

#[test]
fn the_lower_index_wins_a_tie() {
    let text = "steps = 1\npopulations.y = { model = 'rate', bias = [1, 2, 3, 2, 2], winners = 3 }";
    let trajectory = Trajectory::of(&recorded(&network(text, &[])));
    assert_eq!(trajectory.tape.rows(Recorded::Activity { population: 0 }), [[0.0, 2.0, 3.0, 2.0, 0.0]]);
}

#[test]
fn many_winners_are_the_first_of_a_stable_sort() {
    let biases: Vec<f64> = (0..203).map(|i| f64::from(1 + i * 37 % 11 + i / 60)).collect();
    let mut order: Vec<usize> = (0..biases.len()).collect();
    order.sort_by(|&a, &b| biases[b].total_cmp(&biases[a]));
    for count in [1, 7, 40, 150, 203] {
        let text =
            format!("steps = 1\npopulations.y = {{ model = 'rate', bias = {biases:?}, winners = {count} }}");
        let expected: Vec<f64> =
            (0..biases.len()).map(|i| if order[..count].contains(&i) { biases[i] } else { 0.0 }).collect();
        let trajectory = Trajectory::of(&recorded(&network(&text, &[])));
        assert_eq!(trajectory.tape.rows(Recorded::Activity { population: 0 }), [expected]);
    }
}

#[test]
fn an_edge_in_time_falls_on_its_exact_step() {
    let text = "dt = '1 ms'\nsteps = 9000\npopulations.x = { model = 'signal', size = 1, value = 'mod(t, 0.1) < 0.05' }";
    let trajectory = Trajectory::of(&recorded(&network(text, &[])));
    let expected: Vec<_> = (0..9000).map(|n| [f64::from(n % 100 < 50)]).collect();
    assert!(trajectory.tape.rows(Recorded::Activity { population: 0 }) == expected);
}
