//! Work that waits or runs ahead, in networks of a size and length that random experiments seldom have.

use hebb::model::Network;
use hebb::simulation::{Detail, MonitoredRun, Simulation};
use rayon::ThreadPoolBuilder;

use super::agreement::agrees;
use super::generate::Dice;
use super::trajectory::{
    Tape, Trajectory, advance_and_keep, assert_same, network, recorded, reloaded, settling_every,
};

/// Sizes that fill neither a vector nor a pair of tiles.
const LAYER: &str = "seed = 4
    populations.x = { model = 'gaussian', size = 101, mean = 0.1 }
    populations.y = { model = 'rate', size = 67, activation = 'tanh', bias = 0.1 }
    projections.w = { from = 'x', to = 'y', weights.uniform = [-0.05, 0.05] }";

/// A few driven neurons, whose spikes are far enough apart to be looked ahead of.
const CELLS: &str = "dt = '1 ms'
    populations.x = { model = 'poisson', size = 30, rate = '40 Hz' }
    populations.reward = { model = 'signal', size = 3, value = '0.2 + sin(0.05 * n + i)' }
    projections.w = { from = 'x', to = 'y', receptor = 'exc', weights.uniform = [1, 3], bounds = [1, 3] }
    projections.back = { from = 'x[0:4]', to = 'y', receptor = 'exc', weights = -1, delay = '2 ms' }
    populations.y = { model = 'lif', size = 3, tau = '10 ms', rest = '0 mV', threshold = '12 mV', reset = '0 mV', receptors.exc.tau = '5 ms' }";

/// It takes 150 steps, unless it has `phases`.
fn varied(base: &str, phases: &str, set: &[&str]) -> Network {
    let text = format!("{base}\n{}", if phases.is_empty() { "steps = 150" } else { phases });
    network(&text, &set.iter().map(|&change| change.into()).collect::<Vec<_>>())
}

fn cells() -> Vec<Network> {
    const PAIRS: &str = "a_plus = 0.1, a_minus = 0.12, tau_plus = '20 ms', tau_minus = '20 ms'";
    const ADAPTING: &str = "model = 'equations', size = 3, state.v = '(synaptic - v) / 10 ms', threshold = 'v > 12', \
        reset = { v = 0, exc = 'exc - 3' }, receptors.exc.tau = '5 ms'";
    const OWED: &str = "dw = 'trace(pre, tau) * (v - 6 mV) / mV * 3 / second', on_pre = '-0.01 * w', \
        on_post = '0.1 * (3 - w) * trace(pre, tau)', tau = '9 ms'";
    const SPARSE: [&str; 3] = [
        "populations={ x.size = 400, y.size = 21 }",
        "projections.w.connect={ probability = 0.2 }",
        "projections.w.gain=0.35",
    ];
    let stdp = format!("projections.w.rule={{ name = 'stdp', {PAIRS} }}");
    let rewarded = format!(
        "projections.w.rule={{ name = 'reward_stdp', reward = 'reward', eta = '300 /s', eligibility = '70 ms', {PAIRS} }}"
    );
    let phases = "phases = [
        { name = 'first', steps = 45 },
        { name = 'frozen', steps = 30, set.projections.w.learning = false },
        { name = 'other', steps = 90, set = { projections.w = { learning = true, rule.eligibility = '20 ms' }, populations.y.receptors.exc.tau = '7 ms' } },
    ]";
    vec![
        varied(CELLS, "", &[&stdp, "steps=1000"]),
        varied(CELLS, "", &[&rewarded, "steps=400"]),
        varied(
            CELLS,
            "",
            &[&rewarded, "projections.w.bounds=[-inf, inf]", "projections.w.connect={ probability = 0.9 }"],
        ),
        varied(CELLS, phases, &[&rewarded]),
        varied(CELLS, "", &[&stdp, "projections.w.normalize={ l2 = 12, every = '30 ms' }"]),
        // Neurons that take steps by themselves while their one link looks ahead, and wake in between.
        varied(
            &CELLS.replace("projections.back", "# "),
            "",
            &[&stdp, "steps=1000", "populations.y.refractory='4 ms'"],
        ),
        // Changes that are owed: of either sign, beside events, and over phases and a reset.
        varied(CELLS, "", &["projections.w.rule={ name = 'hebb', eta = '2e-3 /s' }", "steps=400"]),
        varied(CELLS, "", &[&format!("projections.w.rule={{ {OWED} }}"), "steps=400"]),
        varied(
            CELLS,
            &phases.replace("rule.eligibility", "rule.tau").replace("90,", "90, reset = true,"),
            &[&format!("projections.w.rule={{ {OWED} }}")],
        ),
        // Long sparse rows, which change only while their neuron is near its threshold.
        varied(
            CELLS,
            "",
            &[&SPARSE[..], &["projections.w.rule.dw='trace(pre, 15 ms) * relu(v - 9 mV) / mV / second'"]]
                .concat(),
        ),
        varied(
            CELLS,
            "",
            &[&SPARSE[..], &["projections.w.rule.dw='where(v > 9 mV, tanh(x / 40 Hz - w), 0) / second'"]]
                .concat(),
        ),
        varied(CELLS, "", &["projections.w.rule.on_pre='1e-3 * exc_post'"]),
        varied(CELLS, "", &[&format!("populations.y={{ {ADAPTING} }}")]),
    ]
}

fn layers() -> Vec<Network> {
    const HEBB: &str = "projections.w.rule={ name = 'hebb', eta = 2e-3 }";
    const OJA: &str = "projections.w.rule={ name = 'oja', eta = 2e-3 }";
    const WINNERS: &str = "populations.y.winners=2";
    const CODE: &str = "populations.x={ model = 'signal', size = 531, value = 'relu(sin(n * i) - where(abs(n - 200) < 70, 0, 0.97))' }";
    let phases = "[[phases]]
        name = 'first'
        steps = 75
        [[phases]]
        name = 'frozen'
        steps = 14
        set.projections.w.learning = false
        [[phases]]
        name = 'again'
        steps = 10
        reset = true
        set.projections.w.learning = true
        [[phases]]
        name = 'interpreted'
        steps = 9
        set.projections.w.rule.power = 3
        [[phases]]
        name = 'last'
        steps = 40
        set.projections.w.rule.power = 1";
    vec![
        varied(LAYER, "", &[]),
        varied(LAYER, "", &[OJA]),
        varied(LAYER, "", &[OJA, "precision=f32"]),
        varied(
            LAYER,
            "",
            &["projections.w.rule={ name = 'covariance', eta = 1e-3, tau = 9 }", "projections.w.delay=3"],
        ),
        // Some weights start on a bound and leave it, so that changes are deferred only later.
        varied(
            LAYER,
            "",
            &[
                "projections.w.rule={ name = 'hebb_decay', eta = 1e-5, decay = 0.01 }",
                "projections.w.bounds=[-0.04, 0.04]",
                "steps=290",
            ],
        ),
        // The intervals reach these bounds before the weights do, and then some weights do too.
        varied(LAYER, "", &[HEBB, "projections.w.bounds=[-0.12, 0.12]"]),
        varied(LAYER, "", &[HEBB, "projections.w.bounds=[-0.065, 0.065]"]),
        varied(LAYER, "", &["projections.w.rule={ name = 'instar', eta = 0.5 }", "populations.y.winners=3"]),
        varied(
            LAYER,
            "",
            &["projections.w.rule={ name = 'sanger', eta = 2e-3 }", "projections.w.to='y[3:60]'"],
        ),
        // Few rows move, and the others keep their norm, unless a bound has cut them short.
        varied(LAYER, "", &[HEBB, WINNERS, "projections.w.normalize={ l2 = 0.3 }"]),
        varied(LAYER, "", &[HEBB, WINNERS, "projections.w.normalize={ l2 = 0.3 }", "populations.x.size=19"]),
        varied(LAYER, "", &[HEBB, WINNERS, "projections.w={ normalize.l2 = 0.3, bounds = [-0.05, 0.05] }"]),
        varied(
            LAYER,
            "",
            &[HEBB, WINNERS, "projections.w.normalize={ sum = 1, by = 'subtraction', every = 3 }"],
        ),
        varied(LAYER, "", &[WINNERS, "projections.w.rule.dw='0.1 * y * tanh(x - w)'"]),
        // Few synapses are above a threshold of both sides.
        varied(LAYER, "", &["projections.w.rule.dw='0.01 * (x + y > 3) * tanh(x - w) - 1e-3 * w'"]),
        // A code that is sparse for a while, then dense, and then sparse again.
        varied(LAYER, "", &[HEBB, CODE, "populations.y.size=33", "steps=420"]),
        varied(LAYER, "", &[OJA, CODE, WINNERS, "projections.w.bounds=[-0.04, 0.04]", "precision=f32"]),
        varied(LAYER, phases, &["projections.w.rule={ dw = '2e-3 * y * (x - y * w^power)', power = 1 }"]),
    ]
}

#[test]
fn all_equal_the_reference() {
    assert!(layers().iter().chain(&cells()).all(agrees));
}

#[test]
fn no_stop_changes_a_bit() {
    let mut dice = Dice::new(1);
    for network in [layers(), cells()].concat() {
        let (whole, watched) = (Trajectory::of(&network), Trajectory::of(&recorded(&network)));
        assert_same(&(&whole.weights, &whole.outcome), &(&watched.weights, &watched.outcome));
        let tuning = settling_every(32);
        let (mut run, mut tape) = (MonitoredRun::tuned(&network, Detail::Full, tuning), Tape::new(&network));
        while !run.is_finished() {
            advance_and_keep(&mut run, dice.whole(1..=39) as u64, &mut tape);
            run = reloaded(&mut run, &network, tuning).filter(|_| dice.chance(0.7)).unwrap_or(run);
        }
        Trajectory::finish(run, tape).assert_same(&Trajectory::tuned(&network, tuning));
    }
}

#[test]
fn whole_blocks_give_the_bits_of_single_steps() {
    for network in [layers(), cells()].concat() {
        let [at_once, singly] = [300, 1].map(|steps| {
            let mut simulation = Simulation::new(&network);
            (0..300 / steps).for_each(|_| simulation.advance(steps));
            simulation.state()
        });
        assert_same(&at_once, &singly);
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let pools = [1, 3].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let set = [
        "populations.y.size=700",
        "projections.w.rule={ name = 'hebb', eta = 2e-4 }",
        "projections.w.bounds=[-0.06, 0.06]",
    ];
    let winners = ["populations.y.winners=2", "projections.w.bounds=[-1, 1]"];
    for more in [&[][..], &winners, &[winners[0], "projections.w.normalize={ l2 = 0.3 }"]] {
        let network = varied(LAYER, "", &[&set[..], more].concat());
        let [alone, shared] = pools.each_ref().map(|pool| pool.install(|| Trajectory::of(&network)));
        alone.assert_same(&shared);
    }
}
