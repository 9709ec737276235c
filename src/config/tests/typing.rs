//! What people type: slips that get a cure, and forms that must work.

use super::*;
use crate::model::{Delay, Model, Values};

#[test]
fn a_slip_in_toml_gets_its_cure() {
    for (line, cure) in [
        ("dt = 1ms", "in quotes"),
        ("dt = 1 ms", "in quotes"),
        ("title = “a”", "straight quotes"),
        ("seed = −1", "minus"),
        ("parameters.a = 0,5", "decimal point"),
        ("parameters.a = .5", "both sides"),
        ("record.a = True", "`true`"),
        (r#"title = "C:\Users""#, "single quotes"),
        ("steps = 3", "may stand once"),
        ("% a remark", "comment"),
        ("seed: 3", "key = value"),
    ] {
        assert_refused(&format!("{RATES}{line}\n"), &[], cure);
    }
}

#[test]
fn an_index_in_a_path_may_stand_in_brackets() {
    assert_eq!(circuit(RATES, &["projections.w.bounds[1]=2"]).projections[0].bounds, [0.0, 2.0]);
}

#[test]
fn what_must_be_positive_may_be_drawn_from_a_normal_distribution() {
    open(SPIKES, &["populations.x.rate.normal=['20 Hz', '5 Hz']"]);
    open(SPIKES, &["populations.y.tau.normal=['20 ms', '2 ms']"]);
    assert_refused(SPIKES, &["populations.y.tau.normal=['20 ms', '10 ms']"], "standard deviations");
    assert_refused(SPIKES, &["populations.x.rate.normal=['-1 Hz', '5 Hz']"], "negative");
}

#[test]
fn a_stated_unit_applies_to_a_plain_expression() {
    let set = "populations.x={ model = 'spike_times', times = [[{ expr = '1 + 2' }]], unit = 'ms' }";
    assert_eq!(circuit(SPIKES, &[set]).populations[0].model, Model::SpikeTimes([(30, 0)].into()));
    for expr in ["1 + 2", "2 * lag", "0.001 * second + 2 ms"] {
        let delay = format!("projections.w={{ delay.expr = '{expr}', delay_unit = 'ms' }}");
        let delay =
            circuit(&format!("parameters.lag = '1.5 ms'{SPIKES}"), &[&delay]).projections.remove(0).delay;
        assert_eq!(delay, Delay::Steps(30), "{expr}");
    }
}

#[test]
fn a_weight_that_was_saved_at_its_bound_in_single_precision_loads() {
    let set = |weight: f64| {
        format!("projections.w={{ bounds = [0, 0.1], weights = [[0, 0, 0], [0, 0, {weight}]] }}")
    };
    let weights = circuit(RATES, &[&set(0.1f32.into())]).projections.remove(0).weights;
    assert!(matches!(weights, Values::List(_)));
    assert_refused(RATES, &[&set(0.100001)], "outside the bounds");
}

#[test]
fn a_learning_rate_fits_the_unit_of_what_it_multiplies() {
    let rule = |dw: &str| {
        format!(
            "projections.w={{ bounds = [0, 1], rule = {{ dw = '{dw}', eta = '1 /s', level = '-60 mV' }} }}"
        )
    };
    open(SPIKES, &[&rule("eta * (v - level) - eta")]);
    assert_refused(SPIKES, &[&rule("eta + level")], "adds or compares");
}

#[test]
fn an_experiment_may_end_its_lines_in_any_way() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for ending in ["\r", "\r\n"] {
        std::fs::write(&file, RATES.replace('\n', ending)).unwrap();
        assert_eq!(crate::config::store::read_text(file.path()).unwrap(), RATES);
    }
}

#[test]
fn only_a_zero_on_the_unused_diagonal_may_lie_outside_the_bounds() {
    let set = |own| {
        format!(
            "projections.w={{ from = 'y', self_connections = false, bounds = [1, 2], weights = [[{own}, 1], [2, 0]] }}"
        )
    };
    open(RATES, &[&set(0)]);
    assert_refused(RATES, &[&set(5)], "outside the bounds");
}
