//! Neurons and inputs against closed forms.

use hebb::engine::Simulation;

use crate::common::assert_close;
use crate::properties::trajectory::network;

fn after(steps: u64, text: &str) -> Simulation {
    let mut simulation = Simulation::new(&network(text, &[]));
    simulation.advance(steps);
    simulation
}

fn mean_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64
}

/// As Brian2 has it: `v = v0 exp(-1) + (1 - exp(-1)) exp(v0) / 10`.
#[test]
fn exponential_euler_holds_the_terms_that_are_not_linear() {
    let text = "dt = '1 ms'
        steps = 1
        populations.c = { model = 'equations', size = 1, state.v = '(-v + exp(v) / 10) / ms', initial.v = 1, activity = 'v', method = 'exponential_euler' }";
    let kept = (-1f64).exp();
    assert_close(&after(1, text).read("c.v").unwrap(), &[kept + (1.0 - kept) * 1f64.exp() / 10.0], 1e-14);
}

#[test]
fn a_held_variable_ignores_spikes_and_background_and_any_other_takes_them() {
    let text = "dt = '0.1 ms'
        steps = 1
        populations.source = { model = 'spike_times', unit = 'ms', times = [[0, 0.6, 1.5]] }
        projections.held = { from = 'source', to = 'c', receptor = 'u', weights = 1 }
        projections.free = { from = 'source', to = 'c', receptor = 'v', weights = 1 }
        [populations.c]
        model = 'equations'
        size = 1
        state = { v = '0', u = '0', q = '0', once = '0' }
        threshold = 'once < 1'
        reset.once = 1
        refractory = '1 ms'
        held = ['u', 'q']
        background = [{ count = 1000, rate = '1000 Hz', weight = 1, receptor = 'q' }]";
    let values = |steps| ["c.v", "c.u", "c.q"].map(|name| after(steps, text).read(name).unwrap()[0]);
    assert_eq!(values(10), [2.0, 0.0, 0.0]);
    let [v, u, q] = values(20);
    assert!([v, u] == [3.0, 1.0] && (q - 1000.0).abs() < 130.0, "{v}, {u}, {q}");
}

/// `x` is an Ornstein-Uhlenbeck process of variance 4, and `y` filters it with the same time constant: it has half of that.
#[test]
fn noise_in_linear_equations_has_its_spread_at_any_step() {
    let text = "dt = '1 ms'
        steps = 1
        [populations.c]
        model = 'equations'
        size = 100000
        state = { x = '-x / tau', y = '(x - y) / tau' }
        noise.x = '2 * sqrt(2 / tau)'
        tau = '1 ms'
        activity = 'y'\n";
    let mut exact = after(20, text);
    let [x, y] = ["c.x", "c.y"].map(|name| exact.read(name).unwrap());
    assert_close(&[mean_product(&x, &x), mean_product(&x, &y), mean_product(&y, &y)], &[4.0, 2.0, 2.0], 0.02);
    let x = after(20, &format!("{text}method = 'exponential_euler'")).read("c.x").unwrap();
    assert_close(&[mean_product(&x, &x)], &[4.0], 0.02);
}

/// Each weight counts the steps in which both its neurons fired: `p² + c p (1 - p)` of them.
#[test]
fn poisson_trains_have_the_stated_correlation() {
    for (chance, correlation) in [(0.02, 0.02), (0.2, 0.05), (0.01, 0.5), (0.3, 0.0)] {
        let text = format!(
            "dt = '1 ms'
            steps = 1
            populations.x = {{ model = 'poisson', size = 20, rate = '{chance} /step', correlation = {correlation} }}
            projections.w = {{ from = 'x', to = 'x', weights = 0, rule.on_post = 'trace(pre, 0.001 ms)' }}"
        );
        let counts = after(200_000, &text).read("w.weights").unwrap();
        let expected = 200_000.0 * (chance * chance + correlation * chance * (1.0 - chance));
        assert_close(&[counts.iter().sum::<f64>() / counts.len() as f64], &[expected], 0.06);
    }
}

#[test]
fn patterns_start_over_when_a_phase_brings_others_and_their_teacher_follows() {
    let text = "populations.x = { model = 'patterns', data = [[0], [1], [2]], hold = 2 }
        populations.teacher = { model = 'patterns', data = [[0], [-1], [-2]], follows = 'x' }
        phases = [
            { name = 'first', steps = 3 },
            { name = 'other_teacher', steps = 2, set.populations.teacher.data = [[0], [-5], [-6]] },
            { name = 'other_data', steps = 3, set.populations.x.data = [[10], [11], [12]] },
        ]";
    let shown = |name| (1..=8).map(|steps| after(steps, text).read(name).unwrap()[0]).collect::<Vec<_>>();
    assert_eq!(shown("x.activity"), [0.0, 0.0, 1.0, 1.0, 2.0, 10.0, 10.0, 11.0]);
    assert_eq!(shown("teacher.activity"), [0.0, 0.0, -1.0, -5.0, -6.0, 0.0, 0.0, -5.0]);
}
