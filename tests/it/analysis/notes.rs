//! Each note appears with its cause, and not without it.

use super::{LINEAR, Pair};

#[track_caller]
fn assert_notes(pair: &Pair, words: &[&str]) {
    let notes = pair.figures(1).notes;
    let matches =
        notes.len() == words.len() && notes.iter().zip(words).all(|(note, word)| note.contains(word));
    assert!(matches, "{notes:?} for\n{}", pair.text());
}

#[test]
fn overshoot_is_blamed_on_eta_and_hebbian_growth_is_not() {
    let x = "model = 'constant', size = 2, value = 1";
    let cases = [
        ("anti_hebb", 1.05, true),
        ("anti_hebb", 0.1, false),
        ("oja", 0.6, true),
        ("oja", 3.0, true),
        ("oja", 0.1, false),
        ("hebb", 3.0, false),
    ];
    for (name, eta, is_noted) in cases {
        let w = format!("weights = 0.3, rule = {{ name = '{name}', eta = {eta} }}");
        assert_notes(
            &Pair { top: "steps = 2000", x, y: LINEAR, w: &w },
            if is_noted { &["`eta` is too large"] } else { &[] },
        );
    }
}

#[test]
fn updates_that_f32_cannot_hold() {
    let one = "model = 'constant', size = 1, value = 1";
    let pair = Pair {
        top: "steps = 100\nprecision = 'f32'",
        x: one,
        y: one,
        w: "weights = 1, rule = { name = 'hebb', eta = 1e-9 }",
    };
    assert_notes(&pair, &["too small for f32"]);
    assert_notes(&Pair { top: "steps = 100", ..pair }, &[]);
    assert_notes(&Pair { w: "weights = 1, rule = { name = 'hebb', eta = 1e-3 }", ..pair }, &[]);
}

/// An `f32` between 1 and 2 stands still under updates below 2⁻²⁴, which is 6e-8.
#[test]
fn a_net_update_that_f32_loses() {
    let one = "model = 'constant', size = 1, value = 1";
    for (rule, is_noted) in [
        // It should grow by 2e-8 a step, and so by 0.6% in all.
        ("name = 'hebb_decay', eta = 0.01, decay = 0.00999998", true),
        // It stands 0.4% short of its fixed point, and should close 95% of that.
        ("dw = '1e-5 * (1.005 * x - w)'", true),
        // It gets within 6e-6 of its fixed point.
        ("dw = '1e-2 * (1.005 * x - w)'", false),
        ("name = 'oja', eta = 0.01", false),
    ] {
        let w = format!("weights = 1.001, rule = {{ {rule} }}");
        let pair = Pair { top: "steps = 300000\nprecision = 'f32'", x: one, y: LINEAR, w: &w };
        assert_notes(&pair, if is_noted { &["too small for f32"] } else { &[] });
    }
}

#[test]
fn silence_clipping_and_a_coarse_step() {
    let train = "model = 'poisson', size = 2, rate = '50 Hz'";
    let w = "weights = 0.5, rule = { name = 'stdp', a_plus = 0.01, a_minus = 0.01, tau_plus = '20 ms', tau_minus = '20 ms' }";
    let pair = Pair { top: "dt = '0.1 ms'\nduration = '1 s'", x: train, y: train, w };
    assert_notes(&pair, &[]);
    assert_notes(&Pair { top: "dt = '1 ms'\nduration = '1 s'", ..pair }, &["by 5.1%"]);
    assert_notes(&Pair { y: "model = 'poisson', size = 1, rate = '0 Hz'", ..pair }, &["`y` never fired"]);
    let top = "dt = '0.1 ms'\nduration = '1 s'\npopulations.r = { model = 'signal', size = 1, value = '100 - 200 * t' }";
    assert_notes(
        &Pair { top, x: "model = 'poisson', size = 2, rate = 'r'", ..pair },
        &["rate of `x` was clipped"],
    );
}
