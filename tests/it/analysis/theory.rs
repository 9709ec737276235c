//! Forecasts against closed forms, and against the simulation.

use hebb::analysis::{Forecast, Prediction, Regime, Verdict, forecast, summarize};
use hebb::simulation::Detail;

use super::{LINEAR, Pair, run};
use crate::common::Lab;

const GAUSSIAN: &str = "model = 'gaussian', covariance = [[2, 1], [1, 2]]";
const ONE: &str = "model = 'constant', value = [1]";
const TUTORIAL: &str = "model = 'gaussian', size = 2, correlation = 0.5";
const TWO_PATTERNS: &str = "model = 'patterns', data = [[1, 0], [0, 1]], order = 'random'";
const INPUTS: [&str; 7] = [
    "model = 'gaussian', size = 6, mean = 0.3, correlation = 0.4",
    "model = 'gaussian', mean = [0.2, -0.4, 0], covariance = [[1.5, 0.6, -0.3], [0.6, 1, 0], [-0.3, 0, 0.4]]",
    "model = 'uniform', size = 4, low = -1, high = [4, 2, 1, 1]",
    "model = 'patterns', data = [[2, 0.5, 0], [-1, 1, 0.5], [0.3, -0.2, 1]], order = 'random', hold = 4",
    "model = 'patterns', data = [[2, 0.5, 0], [-1, 1, 0.5], [0.3, -0.2, 1]], order = 'shuffle', hold = 3",
    "model = 'patterns', data = [[2, 0.5], [-1, 1], [0, 0.2]], order = 'cycle'",
    "model = 'patterns', data = [[2, 0.5], [-1, 1]], order = 'random', noise = 0.5",
];

#[track_caller]
fn forecast_of(pair: &Pair) -> Option<Forecast> {
    let network = pair.network(1);
    let outcome = run(&network, Detail::Full);
    forecast(&network, 0, Some((&outcome, &summarize(&network, &outcome).whole.projections["w"].verdict)))
}

/// Without a run.
#[track_caller]
fn foreseen(top: &str, x: &str, y: &str, w: &str) -> Option<Forecast> {
    forecast(&Pair { top, x, y, w }.network(1), 0, None)
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64, share: f64) {
    assert!(
        found.is_some_and(|found| (found / expected - 1.0).abs() <= share),
        "{found:?} is not {expected}"
    );
}

#[track_caller]
fn assert_comes_true(pair: &Pair, pick: impl Fn(Forecast) -> Option<Prediction>) {
    let found = forecast_of(pair).and_then(pick);
    let holds = |found: Prediction| {
        found.measured.is_some_and(|measured| (measured / found.predicted - 1.0).abs() < 0.02)
    };
    assert!(found.is_some_and(holds), "{found:?} for\n{}", pair.text());
}

#[test]
fn growth_rates_lie_within_two_percent_of_the_run() {
    let rules = [
        "name = 'hebb', eta = 1e-4",
        "name = 'covariance', eta = 1e-4, tau = 16",
        "name = 'covariance', eta = 1e-4, window = 30",
        "dw = 'eta * (2 * x * y - w / 3)', eta = 5e-5",
    ];
    for (x, rule) in INPUTS.iter().flat_map(|x| rules.map(|rule| (x, rule))) {
        let w = format!("weights = {{ uniform = [0.1, 0.3] }}, rule = {{ {rule} }}");
        assert_comes_true(&Pair { top: "steps = 400000", x, y: LINEAR, w: &w }, |forecast| {
            forecast.growth_rate
        });
    }
}

#[test]
fn fixed_points_lie_within_two_percent_of_the_run() {
    let top = "steps = 100000\npopulations.goal = { model = 'constant', size = 1, value = 2 }";
    let rules = [
        "name = 'oja', eta = 3e-4",
        "dw = 'eta * (x * y - 4 * y^2 * w)', eta = 3e-4",
        "dw = 'eta * ((target - y) * x - w)', eta = 1e-4, target = 'goal'",
    ];
    let drawn = "model = 'constant', size = 5, value = { uniform = [0.3, 1] }";
    let wave = "model = 'signal', size = 3, value = '0.5 + sin(n / 7 + i)'";
    for (x, rule) in INPUTS.iter().chain([&wave, &drawn]).flat_map(|x| rules.map(|rule| (x, rule))) {
        let w = format!("weights = {{ uniform = [0.1, 0.3] }}, rule = {{ {rule} }}");
        assert_comes_true(&Pair { top, x, y: LINEAR, w: &w }, |forecast| forecast.fixed_point_norm);
    }
}

#[test]
fn oja_and_hebb_have_their_textbook_values() {
    let pair = Pair {
        top: "steps = 20000",
        x: GAUSSIAN,
        y: LINEAR,
        w: "weights = [[0.3, -0.1]], rule = { name = 'oja', eta = 0.001 }",
    };
    let oja = forecast_of(&pair).unwrap();
    assert_eq!(oja.regime, Regime::Converged);
    assert_near(oja.leading_eigenvalue, 3.0, 1e-9);
    assert_near(oja.fixed_point_norm.map(|norm| norm.predicted), 1.0, 1e-6);
    assert_near(oja.alignment.map(|alignment| alignment.predicted), 1.0, 1e-6);

    let hebb =
        forecast_of(&Pair { w: "weights = 0.1, rule = { name = 'hebb', eta = 0.001 }", ..pair }).unwrap();
    assert_near(hebb.growth_rate.map(|rate| rate.predicted), 1.003f64.ln(), 1e-6);
    assert_near(
        hebb.course.norm.last().map(|norm| norm.ln()),
        (0.02f64.sqrt() * 1.003f64.powi(20_000)).ln(),
        1e-3,
    );
    assert_eq!(hebb.largest_stable_eta, None);
}

#[test]
fn the_largest_stable_eta_follows_the_equation() {
    // The leading eigenvalue is 3 for both inputs.
    let steady = "model = 'constant', value = [1, 1, 1]";
    let cases = [
        (steady, "name = 'anti_hebb', eta = 0.01", Some(2.0 / 3.0)),
        (steady, "name = 'oja', eta = 0.01", Some(1.0 / 3.0)),
        (steady, "name = 'oja', eta = 2", Some(1.0 / 3.0)),
        (steady, "dw = 'eta * (x * y - 5 * w)', eta = 0.001", Some(0.4)),
        (GAUSSIAN, "name = 'hebb_decay', eta = 0.001, decay = 0.006", Some(0.002)),
        (GAUSSIAN, "name = 'hebb_decay', eta = 0.01, decay = 0.006", Some(0.002)),
        (GAUSSIAN, "dw = 'eta * (x * y - 2 * w)', eta = 0.001", None),
        // A mean that closes the share `a` each step turns BCM's spiral outwards at `eta = a / (1 + a)`.
        (ONE, "name = 'bcm', eta = 0.001, tau = 100", Some(1.0 / (1.0 + 1.0 / -(-0.01f64).exp_m1()))),
    ];
    for (x, rule, limit) in cases {
        let w = format!("weights = {{ uniform = [0.1, 0.3] }}, rule = {{ {rule} }}");
        let found = foreseen("steps = 3000", x, LINEAR, &w).unwrap().largest_stable_eta;
        match limit {
            Some(limit) => assert_near(found, limit, 2e-3),
            None => assert_eq!(found, None),
        }
    }
}

#[test]
fn runs_hold_at_the_largest_stable_eta_and_blow_up_at_three_times_it() {
    let top = "steps = 5000\npopulations.t = { model = 'gaussian', size = 1, mean = 1 }";
    let cases = [
        (TUTORIAL, LINEAR, "name = 'oja'"),
        ("model = 'gaussian', size = 50", LINEAR, "name = 'anti_hebb'"),
        ("model = 'gaussian', size = 20, mean = 0.2", LINEAR, "name = 'delta', target = 't'"),
        ("model = 'gaussian', std = [2, 1.4, 1]", "model = 'rate', size = 2", "name = 'sanger'"),
        ("model = 'patterns', data = [[2, 0], [0, 1]]", LINEAR, "name = 'anti_hebb'"),
    ];
    for (x, y, rule) in cases {
        let at = |eta: f64| format!("weights = {{ uniform = [0.1, 0.3] }}, rule = {{ {rule}, eta = {eta} }}");
        let limit = foreseen(top, x, y, &at(0.002)).unwrap().largest_stable_eta.unwrap();
        for seed in 1..=5 {
            let norm = |eta| Pair { top, x, y, w: &at(eta) }.figures(seed).norm;
            assert!(norm(limit) < 100.0 && norm(3.0 * limit) > 1e6, "{rule} at {limit}, seed {seed}");
        }
        assert_eq!(foreseen(top, x, y, &at(3.0 * limit)).unwrap().regime, Regime::Runaway, "{rule}");
    }
}

#[test]
fn the_regime_is_that_of_the_long_run_however_short_the_run() {
    use Regime::*;
    let (white, noise) = ("model = 'gaussian', size = 2", "model = 'gaussian', size = 1");
    let [tanh, relu] = ["tanh", "relu"].map(|name| format!("{LINEAR}, activation = '{name}'"));
    let held = "model = 'patterns', data = [[1, 0], [0, 1]], hold = 32";
    let bars = "model = 'patterns', data.bars = { shape = [4, 4], count = 300 }";
    let steady = "model = 'signal', size = 20, value = '1 + i / 20'";
    let wave = "model = 'signal', size = 2, value = 'sin(2 * pi * n / 500)'";
    let cases = [
        (Converged, TUTORIAL, LINEAR, "1e-9", "name = 'oja', eta = 1e-6"),
        (Converged, TUTORIAL, &relu, "0.1", "name = 'oja', eta = 0.002"),
        (Converged, bars, LINEAR, "0.1", "name = 'oja', eta = 0.001"),
        (Converged, ONE, ONE, "0", "name = 'hebb_decay', eta = 1, decay = 1e-7"),
        // Noise keeps these weights from 0, and tips the next off their saddle.
        (Converged, white, noise, "0.5", "name = 'hebb_decay', eta = 0.01, decay = 0.01"),
        (Converged, TWO_PATTERNS, LINEAR, "0.5", "name = 'bcm', eta = 0.002, tau = 50"),
        // BCM's fixed point is stable up to `eta * tau = 1`.
        (Converged, ONE, LINEAR, "0.5", "name = 'bcm', eta = 0.01, tau = 95"),
        (Oscillating, ONE, LINEAR, "0.5", "name = 'bcm', eta = 0.01, tau = 105"),
        (Oscillating, ONE, LINEAR, "0.5", "name = 'oja', eta = 1.15"),
        (Oscillating, ONE, LINEAR, "0.1", "name = 'anti_hebb', eta = 2"),
        (Oscillating, held, ONE, "0.5", "name = 'instar', eta = 0.2"),
        (Oscillating, wave, ONE, "1", "name = 'hebb', eta = 0.01"),
        (Runaway, TUTORIAL, &tanh, "0.1", "name = 'hebb', eta = 0.002"),
        (Runaway, ONE, ONE, "0", "dw = 'exp(-w)'"),
        (Runaway, white, LINEAR, "0.1", "name = 'hebb_decay', eta = 0.012, decay = 0.01"),
        (Runaway, TUTORIAL, LINEAR, "0.1", "name = 'oja', eta = 0.3"),
        (Vanished, ONE, LINEAR, "1", "dw = '-0.1 * w^3'"),
        (Vanished, ONE, LINEAR, "0.9", "dw = '0.01 * x * y * (y - 1)'"),
        (Saturated, steady, LINEAR, "0.1, bounds = [0, 1]", "name = 'hebb', eta = 0.01"),
        (Saturated, TUTORIAL, LINEAR, "0.1, bounds = [0, 100]", "name = 'hebb', eta = 0.002"),
        (
            Saturated,
            TUTORIAL,
            LINEAR,
            "[[0.6, 0.4]], bounds = [0, 1], normalize = { sum = 1, by = 'subtraction' }",
            "name = 'hebb', eta = 0.005",
        ),
        // Random walks: on Oja's circle of fixed points, and between independent sides.
        (Drifting, white, LINEAR, "0.1", "name = 'oja', eta = 0.002"),
        (Drifting, white, noise, "0", "name = 'hebb', eta = 0.01"),
    ];
    for (regime, x, y, weights, rule) in cases {
        let w = format!("weights = {weights}, rule = {{ {rule} }}");
        for top in ["steps = 10", "steps = 20000"] {
            assert_eq!(foreseen(top, x, y, &w).map(|found| found.regime), Some(regime), "{top}, {x}, {w}");
        }
    }
}

#[test]
fn nonlinear_rules_have_their_known_fixed_points() {
    let rest = |x, y, rule: &str| {
        let w = format!("weights = {{ uniform = [0.1, 0.3] }}, rule = {{ {rule} }}");
        foreseen("steps = 100", x, y, &w).unwrap().fixed_point_norm.map(|norm| norm.predicted)
    };
    // One of K patterns gets the response `K * y0`, and each of Sanger's rows has length 1.
    assert_near(rest(TWO_PATTERNS, LINEAR, "name = 'bcm', eta = 0.002, tau = 50, y0 = 1.5"), 3.0, 1e-5);
    let three = "model = 'gaussian', std = [2, 1.4, 1]";
    assert_near(rest(three, "model = 'rate', size = 2", "name = 'sanger', eta = 0.002"), 2f64.sqrt(), 1e-5);
    // A sign makes Oja's weight the mean of `|x|`.
    let sign = "model = 'rate', size = 1, activation = 'sign'";
    let normal = (2.0 / std::f64::consts::PI).sqrt();
    assert_near(rest("model = 'gaussian', size = 1", sign, "name = 'oja', eta = 0.01"), normal, 0.015);
    assert_near(rest("model = 'uniform', size = 1, low = -1", sign, "name = 'oja', eta = 0.01"), 0.5, 0.015);
}

#[test]
fn stdp_between_poisson_trains_has_its_closed_forms() {
    let (top, x) = ("dt = '1 ms'\nduration = '1 s'", "model = 'poisson', size = 1, rate = '20 Hz'");
    let stdp = |bounds: &str, more: &str| {
        let rule = format!("name = 'stdp', a_plus = 0.01, tau_plus = '20 ms', tau_minus = '20 ms', {more}");
        foreseen(top, x, x, &format!("weights = 0.5, {bounds} rule = {{ {rule} }}")).unwrap()
    };
    // A pair within one step potentiates, so `alpha = a_minus / a_plus * exp(-dt / tau)`.
    let (bounded, kept) = ("bounds = [0, 1],", (-0.05f64).exp());
    let guetig = stdp(bounded, "a_minus = 0.012, mu_plus = 0.5, mu_minus = 0.5");
    assert_near(guetig.fixed_point_norm.map(|norm| norm.predicted), 1.0 / (1.0 + (1.2 * kept).powi(2)), 1e-5);
    let drift = 20.0 * 0.02 * (0.01 - 0.002 * kept) / (1.0 - kept);
    assert_near(
        stdp(bounded, "a_minus = 0.002").saturation_onset.map(|onset| onset.predicted),
        0.49 / drift,
        1e-3,
    );
    assert_eq!(stdp("", "a_minus = 0.005").regime, Regime::Runaway);
    // This drift is too weak to hold the weight at a bound.
    assert_eq!(stdp(bounded, "a_minus = 0.0104").regime, Regime::Drifting);
}

#[test]
fn a_verdict_contradicts_the_forecast_unless_it_is_drifting() {
    let w = "weights = 0.1, rule = { name = 'oja', eta = 0.002 }";
    let network = Pair { top: "steps = 100", x: TUTORIAL, y: LINEAR, w }.network(1);
    let outcome = run(&network, Detail::Full);
    let note =
        |regime| forecast(&network, 0, Some((&outcome, &Verdict::from(regime)))).unwrap().disagreement();
    assert_eq!([note(Regime::Converged), note(Regime::Drifting)], [None, None]);
    assert!(
        note(Regime::Runaway).is_some_and(|note| note.contains("`converged`") && note.contains("`runaway`"))
    );
}

#[test]
fn run_and_its_report_say_when_forecast_and_verdict_disagree() {
    // Theory has 64 bits, and knows nothing of updates that rounding loses.
    let w = "weights = 1, rule = { name = 'hebb', eta = 1e-10 }";
    let lab = Lab::new(&Pair { top: "steps = 100\nprecision = 'f32'", x: ONE, y: ONE, w }.text());
    let words = "forecast and verdict disagree: theory expects";
    lab.hebb(&["run", "experiment.toml", "--out", "out"]).exits(0).says(words);
    assert!(lab.text("out/report.html").contains(words));
    assert_eq!(lab.json("out/theory.json")[0]["forecast"]["contradicted_by"], "static");
}

#[test]
fn the_delta_rule_finds_its_teacher() {
    let paired =
        "steps = 20000\npopulations.t = { model = 'patterns', data = [[3], [4], [7]], follows = 'x' }";
    let x = "model = 'patterns', data = [[1, 0], [0, 1], [1, 1]], order = 'shuffle'";
    let w = "weights = 0, rule = { name = 'delta', eta = 0.01, target = 't' }";
    let found = forecast_of(&Pair { top: paired, x, y: LINEAR, w }).unwrap();
    assert_near(found.fixed_point_norm.map(|norm| norm.predicted), 5.0, 1e-6);
}

#[test]
fn a_stimulus_that_comes_on_is_followed_exactly() {
    let x = "model = 'signal', size = 4, value = '(1 + i) / 4 * (n >= 100)'";
    let pair = Pair {
        top: "steps = 2000",
        x,
        y: LINEAR,
        w: "weights = 0.1, rule = { name = 'covariance', eta = 0.005, tau = 100 }",
    };
    assert_comes_true(&pair, |forecast| forecast.fixed_point_norm);
    let bounded = Pair { w: "weights = 0.1, bounds = [0, 1], rule = { name = 'hebb', eta = 0.005 }", ..pair };
    assert_comes_true(&bounded, |forecast| forecast.saturation_onset);
}

#[test]
fn a_very_long_run_is_forecast_with_the_correction_for_its_means() {
    let w = "weights = 0.1, rule = { name = 'covariance', eta = 1e-8, window = 20 }";
    let network = Pair { top: "steps = 1000000000", x: GAUSSIAN, y: LINEAR, w }.network(1);
    assert_near(
        forecast(&network, 0, None).unwrap().growth_rate.map(|rate| rate.predicted),
        3e-8 * 1.05,
        1e-4,
    );
}

#[test]
fn a_large_matrix_is_forecast_from_a_few_rows() {
    let x = "model = 'uniform', size = 300";
    let w = "weights = { normal = [0, 0.01] }, rule = { name = 'hebb', eta = 1e-4 }";
    let network = Pair { top: "steps = 1000", x, y: "model = 'rate', size = 200", w }.network(1);
    let expected = forecast(&network, 0, None).unwrap().course.norm.pop();
    assert_near(expected, run(&network, Detail::Full).whole.projections[0].stats.last().unwrap().norm, 0.1);
}

#[test]
fn there_is_no_forecast_where_the_input_or_the_target_has_a_life_of_its_own() {
    let (top, w) = ("steps = 1000", "weights = 0.1, rule = { name = 'hebb', eta = 0.001 }");
    assert!(foreseen(top, GAUSSIAN, "model = 'rate', size = 1, tau = 10", w).is_none());
    // Nor is a rule that gives no number a runaway.
    assert!(foreseen(top, GAUSSIAN, LINEAR, "weights = 0.1, rule = { dw = '0.001 * log(x) * y' }").is_none());
    for signal in ["n / 100", "exp(-n / 200)", "mod(n, 100000) < 50000"] {
        assert!(
            foreseen(top, &format!("model = 'signal', size = 2, value = '{signal}'"), LINEAR, w).is_none()
        );
    }
}
