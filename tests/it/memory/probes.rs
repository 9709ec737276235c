//! Cues, passes and the order of updates.

use hebb::Study;
use hebb::study::Trajectory;

use super::{Rows, binary, drives, graded, matrix, notes, rows, stored};
use crate::common::{Lab, assert_close};

const HOPFIELD: &str = "activation = 'sign'\nself_connections = false";

fn signs(weights: &Rows, state: &[f64]) -> Vec<f64> {
    drives(weights, state).iter().map(|&drive| if drive >= -1e-9 { 1.0 } else { -1.0 }).collect()
}

/// A memory whose `W` is the identity, so that its responses are the cues.
fn mirror(patterns: &Rows, keys: &str) -> Lab {
    let identity = "self_connections = true\nrule = { dw = '0' }\nweights = { expr = '1 - abs(i - j) > 0' }";
    stored(patterns, &format!("{identity}\n{keys}"))
}

#[test]
fn synchronous_passes_equal_a_plain_loop_whenever_each_trial_settles() {
    for (count, rule) in
        [(14, "supervised_hebb"), (60, "supervised_hebb"), (60, "pseudoinverse"), (14, "storkey")]
    {
        let (patterns, cues) = (binary(1, count, 64), binary(2, count, 64));
        let probe = format!("[memory.probes.far]\ndata = {cues:?}\npasses = 7\ntrials = 5");
        let lab = stored(&patterns, &format!("rule = '{rule}'\n{HOPFIELD}\n{probe}"));
        let weights = rows(&lab, "memory.weights");
        let settled = cues.iter().map(|cue| (0..7).fold(cue.clone(), |state, _| signs(&weights, &state)));
        assert_eq!(rows(&lab, "far.recall"), settled.flat_map(|state| vec![state; 5]).collect::<Rows>());
    }
}

#[test]
fn two_neurons_that_disagree_cycle_together_but_settle_in_turn() {
    let probes = "[memory.probes]\ntogether = { data = [1, -1], passes = 9 }\n\
        in_turn = { data = [1, -1], passes = 9, update = 'async', trials = 400 }";
    let lab = stored(&vec![vec![1.0, 1.0]], &format!("rule = 'supervised_hebb'\n{HOPFIELD}\n{probes}"));
    assert_eq!(rows(&lab, "together.recall"), [[-1.0, 1.0]]);
    assert!(notes(&lab).contains("`together` the state still changed") && !notes(&lab).contains("in_turn"));
    assert!(rows(&lab, "in_turn.recall").iter().all(|state| state[0] == state[1]));
    // Whichever goes first gives way.
    assert_close(&[lab.figure("memory.probes.in_turn.exact")], &[0.5], 0.1);
}

#[test]
fn a_neuron_in_turn_reads_its_own_row_of_an_asymmetric_matrix() {
    let keys = "self_connections = true\nrule = { dw = '0' }\nweights = [[0, 2], [3, 0]]\n\
        probes.once = { update = 'async', trials = 40 }";
    let mut ends = rows(&stored(&vec![vec![1.0, 1.0]], keys), "once.recall");
    ends.sort_by(|a, b| a[0].total_cmp(&b[0]));
    ends.dedup();
    assert_eq!(ends, [[2.0, 6.0], [6.0, 3.0]]);
}

#[test]
fn asynchronous_updates_lower_the_energy_until_they_reach_a_fixed_point() {
    let text = format!(
        "[memory]\npatterns = {{ random = 30, size = 120 }}\nrule = 'supervised_hebb'\n{HOPFIELD}\n\
         probes.noisy = {{ flip = 30, passes = 200, update = 'async' }}"
    );
    let lab = Lab::ran(&text);
    let weights = rows(&lab, "memory.weights");
    assert!(rows(&lab, "noisy.recall").iter().all(|state| signs(&weights, state) == *state));
    let findings = Study::from_text(&text).unwrap().simulate().unwrap();
    let Trajectory::Memory(outcome) = &findings.runs[0].trajectory else { panic!("it is a memory") };
    for example in &outcome.probes[1].examples {
        assert!(example.energies.len() > 1 && example.energies.is_sorted_by(|before, after| after <= before));
        let energy = -0.5 * super::dot(&example.response, &drives(&weights, &example.response));
        assert_eq!(example.energies.last(), Some(&energy));
    }
}

#[test]
fn flips_are_distinct_and_fall_evenly() {
    let cues = rows(
        &mirror(&matrix(1, 10, |_, _| 1.0), "probes.noisy = { flip = 3, trials = 3000 }"),
        "noisy.recall",
    );
    assert!(cues.iter().all(|cue| cue.iter().sum::<f64>() == 4.0));
    let means: Vec<f64> = (0..10).map(|j| cues.iter().map(|cue| cue[j]).sum::<f64>() / 3000.0).collect();
    assert_close(&means, &[0.4; 10], 0.07);
}

#[test]
fn occlusion_hides_the_bottom_of_a_picture_or_else_the_end() {
    let hidden = |keys: &str| {
        let lab = mirror(&matrix(1, 6, |_, _| 1.0), &format!("{keys}\nprobes.cut.occlude = 0.3"));
        rows(&lab, "cut.recall").concat()
    };
    assert_eq!(hidden(""), [1.0, 1.0, 1.0, 1.0, -1.0, -1.0]);
    assert_eq!(hidden("shape = [3, 2]"), hidden(""));
    assert_eq!(hidden("shape = [3, 2]\nscan = 'columns'"), [1.0, 1.0, -1.0, 1.0, 1.0, -1.0]);
}

#[test]
fn each_activation_is_its_function() {
    type Function = fn(f64) -> f64;
    let functions: [(&str, Function); 4] = [
        ("relu", |x| x.max(0.0)),
        ("tanh", f64::tanh),
        ("sigmoid", |x| 1.0 / (1.0 + (-x).exp())),
        ("step", |x| f64::from(x > -1e-9)),
    ];
    let mut patterns = graded(3, 2, 11);
    patterns[0][0] = -1e-10;
    for (name, function) in functions {
        let expected: Vec<_> = patterns.concat().into_iter().map(function).collect();
        let lab = mirror(&patterns, &format!("activation = '{name}'"));
        assert_close(&rows(&lab, "stored.recall").concat(), &expected, 1e-9);
    }
}

#[test]
fn one_pass_at_hebbs_capacity_flips_the_share_that_theory_gives() {
    let lab = Lab::ran(&format!(
        "[memory]\npatterns = {{ random = 138, size = 1000 }}\nrule = 'supervised_hebb'\n{HOPFIELD}"
    ));
    // erfc(sqrt(N / 2P)) / 2, and the mean magnitude of a normal cosine, sqrt(2 / (pi N)).
    assert_close(&[lab.figure("memory.probes.stored.error") / 4.0], &[0.0036], 0.0008);
    assert_close(&[lab.figure("memory.mean_overlap")], &[0.02523], 0.001);
}
