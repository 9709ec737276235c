//! Each regime, over seeds, sizes and lengths. The right verdicts follow from the rules' dynamics.

use hebb::analysis::Growth::{Exponential, Linear};
use hebb::analysis::Regime::*;
use hebb::analysis::{Growth, Regime, summarize};
use hebb::model::figures::FIGURES;
use hebb::simulation::Detail;

use super::{LINEAR, Pair, run};

const SEEDS: u64 = 6;
const SMALL: &str = "weights = { uniform = [0.05, 0.2] }";

/// Runs `x`, `y` and `w` at several sizes and lengths. They can use the parameters `inputs`, and `pace`,
/// which is 1 over the run's length.
#[track_caller]
fn assert_verdict(regime: Regime, growth: Option<Growth>, x: &str, y: &str, w: &str) {
    for (inputs, steps) in [(3, 4000), (7, 10_007), (20, 30_000)] {
        let top =
            format!("steps = {steps}\nparameters = {{ inputs = {inputs}, pace = {} }}", 1.0 / steps as f64);
        let pair = Pair { top: &top, x: &format!("size = {inputs}, {x}"), y, w };
        for seed in 0..SEEDS {
            let verdict = pair.figures(seed).verdict;
            assert_eq!((verdict.regime, verdict.growth), (regime, growth), "seed {seed} of\n{}", pair.text());
        }
    }
}

/// A rule whose `eta` comes to about `total` over the run for each input.
fn rule(name: &str, total: f64, more: &str) -> String {
    format!("rule = {{ name = '{name}', eta = {{ expr = '{total} * pace / inputs' }}{more} }}")
}

const CONSTANT: &str = "model = 'constant', value = 1";
const CORRELATED: &str = "model = 'gaussian', correlation = 0.5";

#[test]
fn feedback_runs_away_exponentially() {
    for total in [4.0, 30.0] {
        for x in [CONSTANT, CORRELATED] {
            assert_verdict(
                Runaway,
                Some(Exponential),
                x,
                LINEAR,
                &format!("{SMALL}, {}", rule("hebb", total, "")),
            );
        }
    }
    assert_verdict(
        Runaway,
        Some(Exponential),
        CORRELATED,
        LINEAR,
        &format!("{SMALL}, {}", rule("covariance", 20.0, ", tau = 50")),
    );
    assert_verdict(
        Runaway,
        Some(Exponential),
        CONSTANT,
        LINEAR,
        &format!("{SMALL}, {}", rule("hebb", 2000.0, "")),
    );
}

#[test]
fn an_imposed_or_capped_output_grows_linearly() {
    let w = format!("{SMALL}, {}", rule("hebb", 400.0, ""));
    for y in [
        "model = 'constant', size = 2, value = 1",
        "model = 'uniform', size = 1",
        "model = 'rate', size = 1, activation = 'tanh'",
    ] {
        assert_verdict(Runaway, Some(Linear), "model = 'uniform'", y, &w);
    }
}

#[test]
fn bounds_saturate_and_zero_vanishes() {
    assert_verdict(
        Saturated,
        None,
        "model = 'uniform'",
        LINEAR,
        &format!("{SMALL}, bounds = [0, 1], {}", rule("hebb", 40.0, "")),
    );
    let imposed = "model = 'constant', size = 2, value = 1";
    assert_verdict(
        Vanished,
        None,
        CONSTANT,
        imposed,
        &format!("{SMALL}, bounds = [0, 1], {}", rule("anti_hebb", 10.0, "")),
    );
    assert_verdict(
        Vanished,
        None,
        "model = 'gaussian'",
        LINEAR,
        &format!("{SMALL}, {}", rule("anti_hebb", 200.0, "")),
    );
}

#[test]
fn fixed_points_converge_with_or_without_noise() {
    for total in [40.0, 200.0] {
        for x in [CONSTANT, CORRELATED] {
            assert_verdict(Converged, None, x, LINEAR, &format!("{SMALL}, {}", rule("oja", total, "")));
        }
    }
    assert_verdict(
        Converged,
        None,
        CORRELATED,
        LINEAR,
        &format!("{SMALL}, normalize = {{ l2 = 1 }}, {}", rule("hebb", 60.0, "")),
    );
    let sustained = "model = 'signal', value = '(0.5 + i / 8) * (n >= 50)'";
    assert_verdict(
        Converged,
        None,
        sustained,
        LINEAR,
        &format!("{SMALL}, {}", rule("covariance", 100.0, ", tau = 50")),
    );
    assert_verdict(
        Converged,
        None,
        "model = 'uniform'",
        "model = 'uniform', size = 2",
        &format!("weights = 0.5, {}", rule("instar", 1000.0, "")),
    );
}

#[test]
fn a_walk_or_an_unfinished_approach_drifts() {
    let noise = "model = 'gaussian', mean = 1";
    assert_verdict(
        Drifting,
        None,
        noise,
        &format!("size = 4, {noise}"),
        "weights = 0, rule = { name = 'covariance', eta = 0.01, tau = 50 }",
    );
    for total in [0.01, 0.6, 2.0] {
        assert_verdict(
            Drifting,
            None,
            CONSTANT,
            LINEAR,
            &format!("{SMALL}, rule = {{ name = 'decay', decay = {{ expr = '{total} * pace' }} }}"),
        );
    }
}

#[test]
fn bcm_oscillates_beyond_its_border() {
    for (steps, tau) in [(5000, 30.0), (8000, 50.0), (20_000, 120.0), (100_000, 41.0), (300_007, 50.0)] {
        for (product, regime) in
            [(0.3, Converged), (0.7, Converged), (1.06, Oscillating), (1.1, Oscillating), (1.3, Oscillating)]
        {
            let w = format!("weights = 0.6, rule = {{ name = 'bcm', eta = {}, tau = {tau} }}", product / tau);
            let pair = Pair {
                top: &format!("steps = {steps}"),
                x: &format!("size = 1, {CONSTANT}"),
                y: LINEAR,
                w: &w,
            };
            assert_eq!(pair.figures(0).verdict.regime, regime, "{}", pair.text());
        }
    }
}

#[test]
fn a_flip_at_each_step_is_an_oscillation() {
    let w = "weights = 0.3, rule = { name = 'oja', eta = 0.6 }";
    let pair = Pair { top: "steps = 2000", x: &format!("size = 2, {CONSTANT}"), y: LINEAR, w };
    assert_eq!(pair.figures(0).verdict.regime, Oscillating);
}

#[test]
fn a_period_of_a_power_of_two_is_seen() {
    for (hold, steps) in [(32, 20_000), (128, 300_000)] {
        let x = format!("model = 'patterns', data = [[1, 0], [0, 1]], hold = {hold}");
        let (y, w) =
            (format!("size = 1, {CONSTANT}"), "weights = [[0, 1]], rule = { name = 'instar', eta = 0.2 }");
        let pair = Pair { top: &format!("steps = {steps}"), x: &x, y: &y, w };
        assert_eq!(pair.figures(0).verdict.regime, Oscillating);
        let stats = &run(&pair.network(0), Detail::Sweep).whole.projections[0].stats;
        assert!(stats.iter().any(|it| it.max < 0.7) && stats.iter().any(|it| it.max > 0.99));
    }
}

#[test]
fn growth_towards_a_limit_is_on_its_way_there() {
    let x = format!("size = 2, {CORRELATED}");
    for (w, goal) in [
        ("weights = 1e-6, rule = { name = 'oja', eta = 0.002 }", Converged),
        ("weights = 0.1, bounds = [0, 100], rule = { name = 'hebb', eta = 0.002 }", Saturated),
        ("weights = 0.1, rule = { name = 'anti_hebb', eta = 0.001 }", Vanished),
    ] {
        let verdict = Pair { top: "steps = 1000", x: &x, y: LINEAR, w }.figures(0).verdict;
        assert_eq!((verdict.regime, verdict.heading), (Drifting, Some(goal)), "{w}");
    }
}

#[test]
fn growth_that_the_run_hides_is_a_runaway() {
    for (x, w) in [
        (
            "model = 'signal', size = 1, value = 'mod(n, 1000) < 200'",
            "weights = 0.1, rule = { name = 'hebb', eta = 0.01 }",
        ),
        (
            "model = 'constant', value = [0.6, 0.8]",
            "weights = [[0.8, -0.59999]], rule = { name = 'hebb_decay', eta = 0.012, decay = 0.01 }",
        ),
        (
            "model = 'signal', size = 5000, value = 'i == 1717'",
            "weights = 0.2, rule = { dw = '0.03 * x * w + 0.02 * (0.1 - w)' }",
        ),
    ] {
        let verdict = Pair { top: "steps = 600", x, y: LINEAR, w }.figures(0).verdict;
        assert!(verdict.regime == Runaway && verdict.growth_rate.unwrap() > 0.0, "{w}: {verdict:?}");
    }
}

/// The weights grow as `exp(1.5 eta n)` from 0.2 each along the leading eigenvector, so they reach 1 at about `1.07 / eta`.
#[test]
fn jitter_at_a_bound_does_not_put_off_the_onset() {
    let x = format!("size = 2, {CORRELATED}");
    for (eta, seeds) in [(0.01, 200), (0.003, 20), (0.001, 20)] {
        let w = format!("weights = [[0.3, 0.1]], bounds = [0, 1], rule = {{ name = 'hebb', eta = {eta} }}");
        for seed in 0..seeds {
            let verdict = Pair { top: "steps = 5000", x: &x, y: LINEAR, w: &w }.figures(seed).verdict;
            let is_on_time =
                verdict.saturation_onset.is_some_and(|onset| (0.6..2.0).contains(&(onset * eta)));
            assert!(is_on_time, "eta {eta}, seed {seed}: {verdict:?}");
        }
    }
}

#[test]
fn very_short_runs_of_hebb_run_away() {
    let x = format!("size = 2, {CONSTANT}");
    let verdict = |steps: u64, eta: f64| {
        let w = format!("weights = 0.1, rule = {{ name = 'hebb', eta = {eta} }}");
        Pair { top: &format!("steps = {steps}"), x: &x, y: LINEAR, w: &w }.figures(0).verdict
    };
    assert_eq!(
        [verdict(1, 0.5), verdict(7, 0.001), verdict(1, 0.0)].map(|found| found.regime),
        [Runaway, Runaway, Static]
    );
    assert!((verdict(7, 0.5).growth_rate.unwrap() - 2f64.ln()).abs() < 1e-12);
}

#[test]
fn a_sweep_point_has_the_figures_of_its_full_run_and_all_have_names() {
    let w = format!("{SMALL}, rule = {{ name = 'sanger', eta = 0.01 }}");
    let x = "model = 'gaussian', std = [3, 2, 1], size = 3";
    let network = Pair { top: "steps = 5003", x, y: "model = 'rate', size = 2", w: &w }.network(1);
    let [full, sweep] =
        [Detail::Full, Detail::Sweep].map(|detail| summarize(&network, &run(&network, detail)));
    assert_eq!(full, sweep);
    assert!(full.whole.projections["w"].component_alignment.unwrap() > 0.9);
    assert!(full.whole.list().iter().all(|(_, name, _)| FIGURES.iter().any(|figure| figure.name == name)));
}
