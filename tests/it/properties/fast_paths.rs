//! Each fast path against the general one, on work that is shown to take it.

use hebb::engine::Watch;
use hebb::model::Network;
use hebb::simulation::{Detail, FastPath, FastPaths, MonitoredRun, Simulation, State, Tuning, batches};

use super::generate::Size;
use super::state::assert_near;
use super::trajectory::{network, settling_every};
use super::{Batch, for_each_experiment};

const RATES: &str = "steps = 300
    populations.x = { model = 'gaussian', size = 101, mean = 0.1 }
    populations.y = { model = 'rate', size = 67, activation = 'tanh' }
    projections.w = { from = 'x', to = 'y', weights.uniform = [-0.05, 0.05], rule = { name = 'oja', eta = 2e-3 } }";

const SPIKES: &str = "dt = '1 ms'
    steps = 600
    populations.x = { model = 'poisson', size = 150, rate = '20 Hz' }
    populations.reward = { model = 'signal', size = 1, value = 'sin(0.05 * n)' }
    [populations.y]
    model = 'lif'
    size = 150
    tau = '10 ms'
    rest = '0 mV'
    threshold = '12 mV'
    reset = '0 mV'
    receptors.exc.tau = '5 ms'
    [projections.w]
    from = 'x'
    to = 'y'
    receptor = 'exc'
    weights.uniform = [0.5, 1.2]
    bounds = [0, 1.2]
    rule = { name = 'stdp', a_plus = 0.01, a_minus = 0.012, tau_plus = '20 ms', tau_minus = '20 ms' }";

fn without_rule() -> &'static str {
    SPIKES.rsplit_once('\n').unwrap().0
}

/// Transmitter that saturates, and a calcium trace of the target, both written as variables of the synapse.
const KINETIC: &str = "projections.w.rule={ on_pre = 'rise += 1 - rise / 3', on_post = 'calcium = 1', \
    state = { s = '-s / 50 ms + rise * (1 - s) / 5 ms', rise = '-rise / 4 ms', calcium = '-calcium / 30 ms' }, \
    dw = '(s - w / 3) * calcium / second', transmit = '1e-3 * w * s * (70 - v_post)' }";

/// An experiment on which `path` runs.
fn work_for(path: FastPath) -> Network {
    let sparse = "projections.w.connect={ probability = 0.1 }";
    let calcium = "projections.w.rule={ name = 'calcium', delay_pre = '3 ms' }";
    let coded = "populations.x={ model = 'signal', size = 1101, value = 'relu(sin(n * i) - 0.95)' }";
    let rewarded = "projections.w.rule={ name = 'reward_stdp', reward = 'reward', eta = '30 /s', eligibility = '70 ms', \
        a_plus = 0.01, a_minus = 0.012, tau_plus = '20 ms', tau_minus = '20 ms' }";
    let (text, set): (_, &[&str]) = match path {
        FastPath::FusedUpdate | FastPath::BlockedUpdate => (RATES, &[]),
        FastPath::StreamedSteps | FastPath::SourceInPlace | FastPath::SharedLanes => {
            (RATES, &["populations.y.size=4"])
        }
        FastPath::StillRows => (RATES, &["populations.y.winners=2", "projections.w.normalize={ l2 = 0.3 }"]),
        FastPath::ActiveColumns => (RATES, &[coded, "projections.w.rule={ name = 'outstar', eta = 0.1 }"]),
        FastPath::WeightsByAxon => (SPIKES, &["projections.w.normalize={ sum = 120, every = '50 ms' }"]),
        FastPath::TransposedGather => (RATES, &[sparse]),
        FastPath::PairedGather => (RATES, &[sparse, "projections.w.from=y", "populations.y.noise=0.5"]),
        FastPath::ColumnNormalization => {
            (RATES, &["projections.w.normalize={ l2 = 0.2, over = 'outgoing' }"])
        }
        FastPath::QuietSynapses => (
            SPIKES,
            &[
                calcium,
                sparse,
                "populations.x={ size = 700, rate = '3 Hz' }",
                "populations.y.size=20",
                "projections.w.gain=12",
            ],
        ),
        FastPath::LazyTraces => {
            (SPIKES, &["projections.w.rule={ name = 'bcm', eta = '1e-5 /s', tau = '50 ms', y0 = 30 }"])
        }
        FastPath::LazyEligibility => (SPIKES, &[rewarded, "populations.y.size=20"]),
        FastPath::NarrowVariables | FastPath::WeightedSums => (without_rule(), &[KINETIC]),
        FastPath::AffineResponse | FastPath::DeferredPost | FastPath::UniformMembrane => (SPIKES, &[]),
        FastPath::FusedMembrane => (
            SPIKES,
            &[
                "populations.y={ noise = '1 mV', receptors.exc.reversal = '60 mV' }",
                "projections.w.gain=0.02",
            ],
        ),
        FastPath::Lookahead => (SPIKES, &["populations.y.size=3"]),
    };
    network(text, &set.iter().map(|&change| change.into()).collect::<Vec<_>>())
}

/// The state after so many `steps`, and the fast paths that led there.
fn outcome(network: &Network, steps: u64, allowed: FastPaths) -> (State, Vec<&'static str>) {
    let mut simulation = Simulation::tuned(network, Tuning { allowed, ..Tuning::default() });
    simulation.advance(steps);
    (simulation.state(), simulation.report().fast_paths)
}

#[test]
fn each_runs_where_it_should_and_equals_the_general_path() {
    for (name, path) in FastPath::NAMES.into_iter().filter(|(_, path)| *path != FastPath::SharedLanes) {
        let network = work_for(path);
        let [(fast, taken), (without, others), (general, none)] =
            [FastPaths::ALL, FastPaths::ALL.without(path), FastPaths::default()]
                .map(|it| outcome(&network, network.steps(), it));
        assert!(
            taken.contains(&name) && !others.contains(&name) && none.is_empty(),
            "{name}: {taken:?}, {others:?}, {none:?}"
        );
        assert_ne!(
            fast.arrays["w.weights"],
            outcome(&network, 0, FastPaths::ALL).0.arrays["w.weights"],
            "{name} learns"
        );
        assert_near(&fast, &without, 1e-9);
        assert_near(&fast, &general, 1e-9);
    }
}

#[test]
fn one_neuron_looks_ahead_with_any_number_of_contacts() {
    for (contacts, receptor) in [(1, "exc"), (1, "v"), (20, "exc")] {
        let gain = 1.0 / f64::from(contacts);
        let change =
            format!("projections.w={{ contacts = {contacts}, gain = {gain}, receptor = '{receptor}' }}");
        let network = network(SPIKES, &["populations.y.size=1".into(), change]);
        let [(fast, taken), (general, _)] =
            [FastPaths::ALL, FastPaths::default()].map(|allowed| outcome(&network, network.steps(), allowed));
        assert!(taken.contains(&"lookahead"), "{contacts} contacts on {receptor}");
        assert_ne!(fast.arrays["w.weights"], outcome(&network, 0, FastPaths::ALL).0.arrays["w.weights"]);
        assert_near(&fast, &general, 1e-9);
    }
}

#[test]
fn the_fused_membrane_takes_an_upswing_an_adaptation_and_a_moving_threshold() {
    let neurons = "populations.y={ model = 'equations', size = 30, method = 'euler', receptors.exc.tau = '5 ms', \
        state = { v = '(exp(v / 4 - 2) - v - u + synaptic) / 10 ms', u = '(v / 5 - u) / 50 ms', rise = '-rise / 40 ms' }, \
        threshold = 'v > 12 + rise', reset = { v = 0, u = 'u + 1', rise = 'rise + 2' }, refractory = '3 ms' }";
    let network = network(SPIKES, &[neurons.into()]);
    let [(fast, taken), (general, _)] =
        [FastPaths::ALL, FastPaths::default()].map(|allowed| outcome(&network, network.steps(), allowed));
    assert!(taken.contains(&"fused_membrane") && fast.arrays["y.rise"].iter().all(|&rise| rise > 0.0));
    assert_near(&fast, &general, 1e-9);
}

/// Targets fire often beside the sources, so that a synapse misses several of their spikes.
#[test]
fn statements_at_a_targets_spike_give_the_same_bits_when_they_wait() {
    let rule = "projections.w.rule={ state = { before = '-before / 20 ms', after = '-after / 30 ms' }, \
        on_pre = 'w -= 0.01 * after; before += w', on_post = 'w += 0.01 * before * trace(post, 40 ms); after = after / 2 + t' }";
    let network = network(without_rule(), &[rule.into(), "projections.w.gain=2".into()]);
    let watches = ["w.weights", "w.after"].map(|it| Watch::Values {
        variable: it.into(),
        places: vec![5, 7000],
        due: 0..600,
        every: 7,
    });
    let [(fast, seen, taken), (general, expected, _)] =
        [FastPaths::ALL, FastPaths::ALL.without(FastPath::DeferredPost)].map(|allowed| {
            let mut simulation = Simulation::tuned(&network, Tuning { allowed, ..settling_every(256) });
            let seen = simulation.watch(600, &watches).unwrap();
            (simulation.state(), seen, simulation.report().fast_paths)
        });
    assert!(taken.contains(&"deferred_post") && seen[1].iter().any(|&after| after > 0.0));
    assert_eq!(seen, expected);
    assert_near(&fast, &general, 0.0);
}

#[test]
fn variables_are_narrowed_just_while_the_synapses_agree_on_them() {
    let wirings = ["delay='2 ms'", "delay={ uniform = ['0 ms', '4 ms'] }", "connect={ probability = 0.1 }"];
    for wiring in wirings {
        let network = network(without_rule(), &[KINETIC.into(), format!("projections.w.{wiring}")]);
        let watch = [Watch::Values { variable: "w.s".into(), places: vec![3, 1500], due: 0..100, every: 9 }];
        let [(fast, seen, narrow), (general, expected, _)] =
            [FastPaths::ALL, FastPaths::default()].map(|allowed| {
                let mut simulation = Simulation::tuned(&network, Tuning { allowed, ..settling_every(64) });
                let (seen, mut narrow) = (simulation.watch(100, &watch).unwrap(), Vec::new());
                let mut values = simulation.read("w.s").unwrap();
                for raised in [0.0, 0.25] {
                    values[17] += raised;
                    simulation.write("w.s", &values).unwrap();
                    simulation.advance(50);
                    narrow.push(simulation.report().fast_paths.contains(&"narrow_variables"));
                }
                (simulation.state(), seen, narrow)
            });
        assert_eq!(narrow, [true, false], "{wiring}");
        assert!(seen[0].iter().zip(&expected[0]).all(|(a, b)| (a - b).abs() < 1e-9), "{wiring}");
        assert_near(&fast, &general, 1e-9);
    }
}

/// That each then gives the bits of its own run is among the invariances.
#[test]
fn points_share_lanes_unless_that_is_barred() {
    let point = work_for(FastPath::SharedLanes);
    let general = Tuning { allowed: FastPaths::ALL.without(FastPath::SharedLanes), ..Tuning::default() };
    assert_eq!(batches(&[&point, &point], general), [[0], [1]]);
    assert_eq!(batches(&[&point, &point], Tuning::default()), [[0, 1]]);
    let mut both = MonitoredRun::together(&[&point, &point], Tuning::default());
    assert!(both.simulation().report().fast_paths.contains(&"shared_lanes"));
    assert!(
        !MonitoredRun::new(&point, Detail::Sweep).simulation().report().fast_paths.contains(&"shared_lanes")
    );
}

/// Random terms and regrowth too, as they are addressed by the synapse. Few steps give rounding no time to grow.
#[test]
fn random_networks_reach_the_same_state_without_any() {
    let batch =
        Batch { sizes: vec![Size::Small, Size::Narrow, Size::Medium], count: 60, noisy: true, work: 20_000 };
    for_each_experiment(batch, |text, _| {
        let network = network(text, &[]);
        let [fast, general] =
            [FastPaths::ALL, FastPaths::default()].map(|allowed| outcome(&network, 20, allowed).0);
        assert_near(&fast, &general, 1e-7);
    });
}
