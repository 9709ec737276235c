//! Each entry of the catalogue with its defaults, against the answers of other programs in `tests/catalogue`.

use std::collections::BTreeSet;

use hebb::model::catalogue;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::common::{Lab, assert_close};

fn answers<T: DeserializeOwned>(group: &str) -> IndexMap<String, T> {
    let all: serde_json::Value = serde_json::from_str(include_str!("../catalogue/answers.json")).unwrap();
    serde_json::from_value(all[group].clone()).unwrap()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn every_entry_has_an_answer() {
    let groups = ["rate_rules", "spike_rules", "spike_times", "activities"];
    let names = groups.into_iter().flat_map(|group| answers::<serde_json::Value>(group).into_keys());
    let answered: BTreeSet<String> = names.chain(["calcium".into()]).collect();
    let entries = catalogue::rules().iter().chain(catalogue::neurons());
    assert_eq!(answered, entries.map(|entry| entry.name.clone()).collect());
}

#[test]
fn rules_on_activities_equal_their_matrix_forms() {
    let lab = Lab::ran(include_str!("../catalogue/rate_rules.toml"));
    for (rule, weights) in answers::<Vec<f64>>("rate_rules") {
        println!("{rule}");
        assert_close(&lab.npy(&format!("out/{rule}/data/w.final.npy")).values, &weights, 1e-10);
    }
}

#[test]
fn rules_on_spikes_equal_the_synapses_of_nest() {
    let lab = Lab::new(include_str!("../catalogue/spike_rules.toml"));
    lab.write("inputs.csv", include_str!("../brian2/inputs.csv"));
    lab.run("out", &[]).exits(0);
    for (rule, weights) in answers::<Vec<f64>>("spike_rules") {
        println!("{rule}");
        // NEST integrates these two between the steps.
        let tolerance = match rule.as_str() {
            "clopath" => 0.015,
            "reward_stdp" => 1e-4,
            _ => 1e-10,
        };
        assert_close(&lab.npy(&format!("out/{rule}/data/w.final.npy")).values, &weights, tolerance);
    }
}

#[test]
fn clopath_follows_the_frequency_of_pairing_as_in_nest() {
    let gallery = include_str!("../../configs/clopath.toml").split("[[expect]]").next().unwrap();
    let plain = gallery.replace("weights = 1\ngain = 0.5", "weights = 0.5");
    let lab = Lab::ran(&plain.replace(", a_ltd = 28e-5, a_ltp = 16e-5", ""));
    for (order, shares) in answers::<Vec<f64>>("clopath_pairing") {
        let changes = lab.column(&format!("out/{order}/sweep.csv"), "w.mean_change");
        let found: Vec<f64> = changes.iter().map(|change| change.parse::<f64>().unwrap() / 0.5).collect();
        assert_close(&found, &shares, 0.02);
    }
}

#[test]
fn calcium_without_noise_has_the_timing_window_of_the_paper() {
    let lab = Lab::new(include_str!("../catalogue/calcium.toml"));
    lab.run("out", &["--set", "projections.w.rule={ name = 'calcium', sigma = 0 }"]).exits(0);
    // The theory averages over a pair, whose depression comes last and leaves the weight a little lower.
    assert_close(&lab.npy("out/data/w.final.npy").values, &answers::<Vec<f64>>("calcium")["mean"], 0.005);
}

#[test]
fn calcium_spreads_the_weights_as_in_the_paper() {
    const TARGETS: usize = 128;
    let lab = Lab::new(include_str!("../catalogue/calcium.toml"));
    lab.run("out", &["--set", &format!("populations.post_cells.times={:?}", [[50]; TARGETS])]).exits(0);
    let (theory, weights) = (answers::<Vec<f64>>("calcium"), lab.npy("out/data/w.final.npy").values);
    let lags = theory["mean"].len();
    let score = |(k, weight): (usize, &f64)| (weight - theory["mean"][k % lags]) / theory["std"][k % lags];
    let scores: Vec<f64> = weights.iter().enumerate().map(score).collect();
    assert_eq!(scores.len(), TARGETS * lags);
    // Four standard errors.
    assert_close(&[mean(scores.iter().copied())], &[0.0], 0.134);
    assert_close(&[mean(scores.iter().map(|score| score * score)).sqrt()], &[1.0], 0.095);
}

#[test]
fn neurons_fire_when_those_of_nest_and_scipy_do() {
    for (dt, column) in [(0.1, 0), (0.01, 1)] {
        let lab = Lab::new(include_str!("../catalogue/neurons.toml"));
        lab.run("out", &["--set", &format!("dt={dt} ms")]).exits(0);
        for (model, trains) in answers::<Vec<Vec<f64>>>("spike_times") {
            // The shares of docs/neurons.md.
            let share = match model.as_str() {
                "izhikevich" => [0.01, 0.001],
                "hodgkin_huxley" => [0.06, 0.006],
                "adaptive_lif" => [0.002, 0.0002],
                _ => [0.015, 0.003],
            }[column];
            // NEST stamps a Hodgkin-Huxley spike at its peak, which comes this long after our threshold.
            let to_peak = if model == "hodgkin_huxley" { 0.23 } else { 0.0 };
            let spikes = lab.npy(&format!("out/{model}/data/cells.spikes.npy")).values;
            for (neuron, train) in trains.iter().enumerate() {
                let own = spikes.chunks(2).filter(|spike| spike[1] as usize == neuron);
                let mut found = own.map(|spike| spike[0] * dt + to_peak);
                for &time in train.iter().filter(|&&time| time < 450.0) {
                    let found = found.next().unwrap_or(f64::INFINITY);
                    let is_near = (found - time).abs() <= share * time + 10.0 * dt;
                    assert!(is_near, "{model} {neuron} at {dt} ms fires at {found} ms, not {time}");
                }
            }
        }
        for (model, activities) in answers::<Vec<f64>>("activities").into_iter().filter(|_| dt == 0.1) {
            assert_close(&lab.npy(&format!("out/{model}/data/cells.activity.npy")).values, &activities, 1e-3);
        }
    }
}

#[test]
fn a_delayed_value_is_that_of_so_many_steps_ago() {
    for (time, steps) in [("0", 0), ("1 ms", 1), ("2 ms", 2), ("6.5 ms", 7), ("1000 ms", 1000)] {
        let lab = Lab::ran(&format!(
            r#"
            dt = "1 ms"
            steps = 30
            populations.x = {{ model = "signal", size = 2, value = "2 + sin(n + i)" }}
            populations.y = {{ model = "signal", size = 1, value = "1 + n" }}
            projections.w = {{ from = "x", to = "y", weights = 0, rule.dw = "y * delayed(x, {time}) / dt" }}
            "#
        ));
        let term = |n: i32, source: i32| f64::from(1 + n) * (2.0 + f64::from(n - steps + source).sin());
        let expected = [0, 1].map(|source| (steps..30).map(|n| term(n, source)).sum());
        assert_close(&lab.npy("out/data/w.final.npy").values, &expected, 1e-12);
    }
}
