//! The rule inspector, mostly on rules that are not in the catalogue.

use hebb::analysis::Class::*;
use hebb::analysis::{Explanation, explain};
use hebb::config::{Document, rule_example};
use hebb::model::{Subject, catalogue};

#[track_caller]
fn explained(rule: &str) -> Explanation {
    let network = rule_example(rule, &[]).unwrap_or_else(|error| panic!("{error}"));
    explain(rule, &network, 0).unwrap()
}

#[test]
fn rules_on_activities_are_classified() {
    let cases = [
        ("tanh(x) * y^3 - w", Hebbian),
        ("(1 - w) * x * y - w * x", Hebbian),
        ("x * (y - mean(y, 50))", Hebbian),
        ("min(x, y)", Hebbian),
        ("0 - (x - y)^2", Hebbian),
        ("mean(x, 20) * mean(y, 20)", Hebbian),
        ("x * y / (x + y)", Hebbian),
        ("(n > 500) * x * y", Hebbian),
        ("0.1 - x * y", AntiHebbian),
        ("x * (3 - y)", AntiHebbian),
        ("abs(x - y)", AntiHebbian),
        ("x + y - w", NonHebbian),
        ("log(1 + x) - sqrt(y)", NonHebbian),
        ("(x + y)^2 - 2 * x * y", NonHebbian),
        ("w * (1 - mean(y, 100))", NonHebbian),
        ("x * y * (y - 5)", DependsOnActivity),
        ("x * y * (0.3 - x)", DependsOnActivity),
    ];
    for (rule, class) in cases {
        let explanation = explained(rule);
        assert_eq!(
            (explanation.class, explanation.needs_both_sides),
            (class, class != NonHebbian),
            "{explanation}"
        );
    }
}

#[test]
fn rules_on_spikes_are_classified() {
    let cases = [
        ("on_pre = 'trace(post, 15 ms)', on_post = 'trace(pre, 15 ms)'", Hebbian),
        ("on_post = 'last(pre, 10 ms) - 0.2'", Hebbian),
        ("on_pre = '0.1 - trace(post, 30 ms)', on_post = '-trace(pre, 30 ms)'", AntiHebbian),
        ("on_pre = '0.01', on_post = '-0.02 * w'", NonHebbian),
        ("on_pre = '-last(post, 30 ms)', on_post = '(since(pre) < 10 ms)'", DependsOnTiming),
        ("on_post = 'trace(pre, 20 ms) * (trace(post, 100 ms) - 1)'", DependsOnActivity),
    ];
    for (rule, class) in cases {
        let explanation = explained(&format!("{{ {rule} }}"));
        assert_eq!(explanation.class, class, "{explanation}");
    }
}

#[test]
fn hebb_passes_through_the_origin_and_covariance_through_the_mean() {
    let [hebb, covariance] = ["0.1 * x * y", "0.1 * (x - mean(x, 50)) * (y - mean(y, 50))"].map(explained);
    assert_eq!([hebb.depresses, covariance.depresses], [false, true]);
    assert!(covariance.to_string().contains("at x = mean(x); at y = mean(y)"), "{covariance}");
    for (explanation, expected) in [(hebb, [0.0, 0.15, 0.0]), (covariance, [1.0, 0.05, -0.05])] {
        let response = explanation.response.unwrap();
        crate::common::assert_close(
            &[response.threshold.unwrap(), response.slope, response.intercept],
            &expected,
            1e-8,
        );
    }
}

#[test]
fn the_window_is_the_rules_exponentials() {
    let rule = "{ on_pre = '-0.02 * trace(post, 40 ms)', on_post = '0.01 * trace(pre, 10 ms)' }";
    let window = explained(rule).window.unwrap();
    assert!(window.len() > 100);
    for [lag, change] in window {
        let expected = if lag > 0.0 { 0.01 * (-lag / 10.0).exp() } else { -0.02 * (lag / 40.0).exp() };
        assert!((change - expected).abs() < 1e-12, "{change} at {lag} ms");
    }
}

/// The overlap of two traces is `tau / 2` where they start together, and falls off with `tau`.
#[test]
fn a_delay_keeps_its_length_whatever_the_step() {
    for dt in [2.5e-4, 1e-4] {
        let rule = "{ dw = 'delayed(trace(pre, 5 ms), 10 ms) * trace(post, 5 ms)' }";
        let text = format!(
            "dt = '{dt} s'\nsteps = 1\npopulations.a = {{ model = 'poisson', size = 1, rate = '1 Hz' }}\n\
             projections.w = {{ from = 'a', to = 'a', self_connections = true, weights = 1, rule = {rule} }}"
        );
        let document = Document::from_text(&text, "delay.toml".as_ref(), &Default::default()).unwrap();
        let Subject::Network(network) = &document.variants()[0].experiment.subject else { unreachable!() };
        for [lag, change] in explain(rule, network, 0).unwrap().window.unwrap() {
            let overlap = 0.0025 * (-(lag - 10.0).abs() / 5.0).exp();
            assert!((change / overlap - 1.0).abs() < 0.05, "{change} at {lag} ms, with dt = {dt}");
        }
    }
}

#[test]
fn only_rules_that_read_beyond_their_synapse_are_not_local() {
    let rules = catalogue::rules().iter().map(|entry| explained(&entry.name));
    let mut remote: Vec<String> = rules.filter(|rule| !rule.local).map(|rule| rule.label).collect();
    remote.sort();
    assert_eq!(remote, ["delta", "reward_stdp", "sanger", "smoothing", "supervised_hebb"]);
}
