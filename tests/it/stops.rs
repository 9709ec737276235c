//! Runs that leave the finite numbers: where they stop, what is said of it, and what then holds.

use hebb::simulation::{Detail, MonitoredRun};

use crate::common::Lab;
use crate::properties::trajectory::{Tape, Trajectory, advance_and_keep, network, settling_every};

const CELL: &str = "dt = '0.1 ms'\nduration = '200 ms'\n[populations.cell]\nsize = 1\n";

/// The step at which it stopped, and why.
fn stop(lab: &Lab) -> (f64, String) {
    (lab.figure("stopped_at"), lab.json("out/summary.json")["stopped_because"].as_str().unwrap().into())
}

/// Brian2's voltage turns NaN in the first spike, which starts at about 2 ms.
#[test]
fn an_unstable_integration_stops_the_run() {
    let lab = Lab::ran(&format!("{CELL}model = 'hodgkin_huxley'\ndrive = '1 nA'\nmethod = 'rk4'"));
    let (step, why) = stop(&lab);
    assert!((20.0..=32.0).contains(&step) && why.contains("`cell` became unstable"), "{step}: {why}");
}

/// With `dt / tau = 0.01`, Euler's step is unstable above a conductance of 199.
#[test]
fn inhibition_that_euler_cannot_follow_is_no_spike() {
    let text = format!(
        "{CELL}model = 'lif'
        method = 'euler'
        tau = '10 ms'
        rest = '-60 mV'
        threshold = '-50 mV'
        reset = '-60 mV'
        receptors.inh = {{ tau = '10 ms', reversal = '-80 mV' }}
        [populations.source]
        model = 'spike_times'
        times = [[1]]
        unit = 'ms'
        [projections.w]
        from = 'source'
        to = 'cell'
        receptor = 'inh'
        weights = "
    );
    let (unstable, stable) = (Lab::ran(&format!("{text}300")), Lab::ran(&format!("{text}190")));
    assert!(matches!(stop(&unstable), (11.0, why) if why.contains("unstable")));
    assert!(stable.json("out/summary.json")["stopped_at"].is_null());
    assert_eq!([&unstable, &stable].map(|lab| lab.figure("populations.cell.spikes")), [0.0; 2]);
}

/// From 0, it reaches 2e6 after `5 ms * ln 3`.
#[test]
fn no_ceiling_holds_a_variable_below_its_threshold() {
    let own = "model = 'equations'\nstate.v = '(3e6 - v + sin(v / 1e7)) / 5 ms'\nthreshold = 'v > 2e6'\nreset.v = 0\nmethod = 'rk4'";
    assert_eq!(Lab::ran(&format!("{CELL}{own}")).figure("populations.cell.spikes"), (2000 / 55) as f64);
}

/// Its later stages overflow in most spikes, and a hundred times finer steps of Euler's method need none.
#[test]
fn an_upswing_that_overflows_within_a_step_is_a_spike() {
    let spikes = |text: String| Lab::ran(&text).figure("populations.cell.spikes");
    let fine = spikes(format!("{CELL}model = 'adex'\ndrive = '1.2 nA'").replace("0.1 ms", "0.001 ms"));
    for method in ["rk2", "rk4", "exponential"] {
        assert!(
            fine > 10.0
                && (spikes(format!("{CELL}model = 'adex'\ndrive = '1.2 nA'\nmethod = '{method}'")) - fine)
                    .abs()
                    <= 1.0
        );
    }
}

/// The pool passes 0 after 100 ms. Patterns that reset the neuron must not hide that.
#[test]
fn an_equation_without_a_value_is_named_and_is_no_spike() {
    let lab = Lab::ran(&format!(
        "{CELL}model = 'equations'
        state = {{ v = '(-70 mV - v + 1 mV * log(pool)) / 10 ms', pool = '-1 / 100 ms' }}
        initial = {{ v = '-65 mV', pool = 1 }}
        threshold = 'v > -50 mV'
        reset = '-65 mV'
        [populations.trials]
        model = 'patterns'
        data = [[1]]
        hold = '100.3 ms'
        reset = true"
    ));
    let (step, why) = stop(&lab);
    assert!(
        (1000.0..=1001.0).contains(&step) && why.starts_with("`state.v` of `cell` gave NaN"),
        "{step}: {why}"
    );
    assert_eq!(lab.figure("populations.cell.spikes"), 0.0);
}

const RULES: &str = "populations.x = { model = 'signal', size = 1, value = '40.5 - n' }
    populations.y = { model = 'constant', size = 1, value = 1 }
    projections.sound = { from = 'x', to = 'y', weights = 1, rule.dw = '1e-3 * sqrt(x^2) / (1 + y)' }
    projections.w = { from = 'x', to = 'y', weights = 1, rule.dw = '1e-3 * log(x)' }\n";

#[test]
fn a_rule_without_a_value_is_named_and_is_no_runaway() {
    let lab = Lab::new(&format!("steps = 500\nexpect = [{{ of = 'w', regime = 'runaway' }}]\n{RULES}"));
    lab.run("out", &[]).exits(1).says("stopped at step 41, where `dw` of `w` gave NaN");
    assert_ne!(lab.json("out/summary.json")["projections"]["w"]["regime"], "runaway");
}

#[test]
fn only_expectations_of_a_runaway_or_of_an_earlier_phase_outlast_a_stop() {
    let text = RULES.replace("1e-3 * log(x)", "w * (n >= 100)")
        + "phases = [{ name = 'before', steps = 100 }, { name = 'during', steps = 2000 }, { name = 'after', steps = 1 }]\n";
    for (expectation, status) in [
        ("of = 'w', regime = 'runaway', norm.min = 1e100", 0),
        ("of = 'sound', phase = 'before', count = 1", 0),
        ("of = 'w', selectivity = 0", 1),
        ("of = 'sound', count = 1", 1),
        ("of = 'y', phase = 'during', mean_activity = 1", 1),
        ("of = 'y', phase = 'after', mean_activity = 1", 1),
    ] {
        let ended = Lab::new(&format!("{text}expect = [{{ {expectation} }}]")).run("out", &[]).exits(status);
        assert_eq!(
            format!("{ended:?}").contains("a run that stopped at step 1123"),
            status == 1,
            "{ended:?}"
        );
    }
}

/// The weight doubles from step `late` on, and so passes 2^1024 in its 1024th step.
fn doubling(late: u64) -> hebb::model::Network {
    let text = format!("steps = 100_000_000_000\nrecord = {{ weights = ['w'], every = 100 }}\n{RULES}");
    network(&text, &[format!("projections.w.rule.dw='w * (n >= {late})'")])
}

#[test]
fn an_overflow_is_found_soon_however_long_the_run_was_to_be() {
    for late in [0, 7000] {
        let mut run = MonitoredRun::new(&doubling(late), Detail::Full);
        run.advance(6 * (late + 1024), &mut ()).unwrap();
        assert!(run.is_finished());
        let outcome = run.outcome(0).unwrap();
        assert!(outcome.whole.times.len() > 16);
        assert_eq!((outcome.overflow.unwrap().step, outcome.whole.end()), (late + 1023, late + 1023));
    }
}

#[test]
fn the_search_goes_back_only_to_a_recent_copy_and_ends_the_same() {
    let (network, tuning) = (doubling(50_000), settling_every(1024));
    let (mut run, mut tape) = (MonitoredRun::tuned(&network, Detail::Full, tuning), Tape::new(&network));
    advance_and_keep(&mut run, 50_000, &mut tape);
    run.advance(10_000, &mut tape).unwrap();
    assert!(run.is_finished());
    Trajectory::finish(run, tape).assert_same(&Trajectory::tuned(&network, tuning));
}

/// Its ring of activity alone would take 8 GiB.
#[cfg(target_os = "linux")]
#[test]
fn a_delay_that_memory_cannot_hold_is_refused() {
    let lab = Lab::new(&format!(
        "steps = 10\n{}",
        RULES.replace("weights = 1,", "weights = 1, delay = 100_000_000,")
    ));
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "ulimit -v 6000000 && exec \"$0\" run experiment.toml", env!("CARGO_BIN_EXE_hebb")]);
    crate::common::Ended::from(limited.current_dir(lab.path(".")).output().unwrap()).exits(2).says("memory");
}
