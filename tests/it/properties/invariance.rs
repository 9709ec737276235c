//! What must not change a single bit of the results.

use hebb::model::{Connect, Network, Phase, Recorded};
use hebb::simulation::{Detail, MonitoredRun, Outcome, Tuning, batches};
use rayon::ThreadPoolBuilder;

use super::generate::{Dice, Size};
use super::trajectory::{
    Tape, Trajectory, advance_and_keep, assert_same, network, recorded, reloaded, settling_every,
};
use super::{Batch, for_each_experiment};
use crate::common::Lab;

fn mixed(count: u64) -> Batch {
    use Size::*;
    let sizes = [[Small, Narrow, Small, Medium].repeat(3), vec![Wide]].concat();
    Batch { sizes, count, noisy: true, work: 200_000 }
}

fn large(count: u64) -> Batch {
    Batch { sizes: vec![Size::Wide, Size::Busy, Size::Huge], count, noisy: true, work: 8_000_000 }
}

/// Long enough for changes that wait, and traces that are scaled, to be caught up with several times.
fn busy(count: u64) -> Batch {
    Batch { sizes: vec![Size::Busy], count, noisy: true, work: 100_000_000 }
}

/// In either precision, and with or without recordings.
fn varied(text: &str, dice: &mut Dice) -> Network {
    let network = network(text, &[format!("precision={}", dice.pick(&["f64", "f64", "f32"]))]);
    if dice.chance(0.5) { recorded(&network) } else { network }
}

#[test]
fn the_thread_count_changes_nothing() {
    let pools = [1, 2, 5].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let check = |text: &str, dice: &mut Dice| {
        let network = varied(text, dice);
        let [alone, pair, many] = pools.each_ref().map(|pool| pool.install(|| Trajectory::of(&network)));
        alone.assert_same(&pair);
        alone.assert_same(&many);
    };
    for_each_experiment(mixed(13), check);
    for_each_experiment(large(6), check);
}

#[test]
fn threads_that_share_outgoing_weights_change_nothing() {
    let text = "steps = 5
        populations.x = { model = 'gaussian', size = 1501 }
        populations.y = { model = 'rate', size = 301 }
        [projections.w]
        from = 'x'
        to = 'y'
        weights.uniform = [-0.01, 0.01]
        rule = { name = 'hebb', eta = 1e-4 }
        normalize = { l2 = 1, over = 'outgoing' }";
    let (network, pools) =
        (network(text, &[]), [1, 3].map(|it| ThreadPoolBuilder::new().num_threads(it).build().unwrap()));
    let [alone, shared] = pools.map(|pool| pool.install(|| Trajectory::of(&network)));
    alone.assert_same(&shared);
}

#[test]
fn recording_changes_nothing() {
    for_each_experiment(mixed(65), |text, dice| {
        let plain = network(text, &[]);
        let (full, mut thin) = (recorded(&plain), recorded(&plain));
        thin.record.every = dice.whole(1..=9) as u64;
        thin.record.recordings.retain(|_| dice.chance(0.5));
        let [plain, all, some] = [&plain, &full, &thin].map(Trajectory::of);
        for other in [&all, &some] {
            assert_same(&(&plain.weights, &plain.outcome), &(&other.weights, &other.outcome));
        }
        for what in thin.record.recordings.iter().map(|recording| recording.what) {
            let every_so_many = all.tape.rows(what).iter().step_by(thin.record.every as usize);
            assert_same(&every_so_many.cloned().collect(), &some.tape.rows(what).to_vec());
        }
    });
}

#[test]
fn chosen_neurons_are_recorded_as_they_are_among_all() {
    for_each_experiment(mixed(26), |text, dice| {
        let full = recorded(&network(text, &[]));
        let (mut some, circuit, mut widths) = (full.clone(), full.circuit(), Vec::new());
        some.record.recordings.retain_mut(|recording| {
            let (size, width) = match recording.what {
                Recorded::Activity { population } | Recorded::Variable { population, .. } => {
                    (circuit.populations[population].size, 1)
                }
                Recorded::Weights { projection }
                    if circuit.projections[projection].connect == Connect::All =>
                {
                    (circuit.projections[projection].to.size(), circuit.projections[projection].from.size())
                }
                _ => return false,
            };
            recording.only = Some((0..size).rev().filter(|&i| i == 0 || dice.chance(0.3)).collect());
            widths.push(width);
            true
        });
        let (all, chosen) = (Trajectory::of(&full), Trajectory::of(&some));
        for (recording, width) in some.record.recordings.iter().zip(widths) {
            let pick = |row: &Vec<f64>| {
                recording.only.iter().flatten().flat_map(|i| row[i * width..][..width].to_vec()).collect()
            };
            let expected: Vec<Vec<f64>> = all.tape.rows(recording.what).iter().map(pick).collect();
            assert_same(&expected, &chosen.tape.rows(recording.what).to_vec());
        }
    });
}

#[test]
fn pausing_and_looking_change_nothing() {
    for_each_experiment(mixed(65), |text, dice| {
        let network = varied(text, dice);
        let (mut run, mut tape) = (MonitoredRun::new(&network, Detail::Full), Tape::new(&network));
        for _ in 0..12 {
            let most = dice.pick(&[1, 5, network.steps() as usize / 4]);
            run.advance(dice.whole(0..=most) as u64, &mut tape).unwrap();
            run.simulation().weights(0);
            run.simulation().state();
            run.save().map(|_| run.outcome(0));
        }
        Trajectory::finish(run, tape).assert_same(&Trajectory::of(&network));
    });
}

#[test]
fn phases_that_set_nothing_change_nothing() {
    for_each_experiment(mixed(65), |text, dice| {
        let whole = varied(text, dice);
        let halves = |(index, phase): (usize, &Phase)| {
            let first = dice.whole(0..=phase.steps as usize - 1) as u64;
            let named = |name| Phase { name: Some(format!("{name}{index}")), ..phase.clone() };
            let reset = phase.reset && first == 0;
            [Phase { steps: first, ..named("a") }, Phase { steps: phase.steps - first, reset, ..named("b") }]
        };
        let phases =
            whole.phases.iter().enumerate().flat_map(halves).filter(|phase| phase.steps > 0).collect();
        let [mut split, mut whole] = [&Network { phases, ..whole.clone() }, &whole].map(Trajectory::of);
        for trajectory in [&mut split, &mut whole] {
            trajectory.tape.phase_weights.clear();
            trajectory.outcome.phases.clear();
        }
        split.assert_same(&whole);
    });
}

/// Runs `before` for some steps, saves it, and goes on from those bytes as `after`. It must end as an unbroken run does.
fn check_resumed(before: &Network, steps: u64, after: &Network, dice: &mut Dice) {
    let tuning = settling_every(dice.pick(&[8, 16, 64]));
    let (mut run, mut tape) = (MonitoredRun::tuned(before, Detail::Full, tuning), Tape::new(before));
    advance_and_keep(&mut run, steps, &mut tape);
    // A run that is looking for the step of its overflow saves itself only once it has found that.
    let resumed = reloaded(&mut run, after, tuning).unwrap_or_else(|| {
        run.advance(u64::MAX, &mut tape).unwrap();
        reloaded(&mut run, after, tuning).unwrap()
    });
    Trajectory::finish(resumed, tape).assert_same(&Trajectory::tuned(after, tuning));
}

#[test]
fn saving_and_loading_change_nothing() {
    let check = |text: &str, dice: &mut Dice| {
        let network = varied(text, dice);
        let stop = [0, network.phases[0].steps, dice.whole(1..=network.steps() as usize) as u64];
        let stop = stop[dice.whole(0..=5).min(2)];
        check_resumed(&network, stop, &network, dice);
    };
    for_each_experiment(mixed(65), check);
    for_each_experiment(large(3), check);
    for_each_experiment(busy(2), check);
}

#[test]
fn an_extended_run_equals_a_long_one() {
    for_each_experiment(mixed(52), |text, dice| {
        let long = varied(text, dice);
        let mut short = long.clone();
        let last = short.phases.last_mut().unwrap();
        last.steps = dice.whole(1..=last.steps as usize) as u64;
        check_resumed(&short, short.steps(), &long, dice);
    });
}

fn outcomes(mut run: MonitoredRun, points: usize) -> Vec<Option<Outcome>> {
    while !run.is_finished() {
        run.advance(u64::MAX, &mut ()).unwrap();
    }
    (0..points).map(|point| run.outcome(point)).collect()
}

/// Gives the number of points that joined another's batch.
fn check_points(points: &[Network]) -> usize {
    let mut shared = 0;
    for batch in batches(&points.iter().collect::<Vec<_>>(), Tuning::default()) {
        let members: Vec<&Network> = batch.iter().map(|&k| &points[k]).collect();
        shared += members.len() - 1;
        let together = outcomes(MonitoredRun::together(&members, Tuning::default()), members.len());
        for (together, point) in together.into_iter().zip(members) {
            let alone = outcomes(MonitoredRun::new(point, Detail::Sweep), 1).remove(0).unwrap();
            // One that overflows beside others is left to be run alone.
            assert_same(
                &together.as_ref(),
                &Some(&alone).filter(|_| together.is_some() || alone.overflow.is_none()),
            );
            let full = Trajectory::of(point).outcome;
            let coarse = |of: &Outcome| {
                let at = |k: usize| (of.whole.times[k], of.whole.projections[0].stats[k]);
                (of.overflow.clone(), of.whole.coarse_samples().into_iter().map(at).collect::<Vec<_>>())
            };
            assert_same(&coarse(&alone), &coarse(&full));
        }
    }
    shared
}

#[test]
fn points_of_a_sweep_may_differ_in_any_number_of_a_rule() {
    let text = "steps = 200
        populations.x = { model = 'uniform', size = 5 }
        populations.y = { model = 'rate', size = 2 }
        projections.w = { from = 'x', to = 'y', weights = 0.1 }";
    let states =
        ["mean(x, K)", "mean(y, K)", "mean(w, K)", "mean(x, 5, K)", "mean(y, 5, K)", "mean(w, 5, K)"];
    for term in states.into_iter().chain(["tanh(K * x)", "tanh(K * y)", "tanh(K * w)"]) {
        let rule = |k| format!("projections.w.rule.dw='0.001 * y * {}'", term.replace('K', k));
        check_points(&["2", "3", "4"].map(|k| network(text, &[rule(k)])));
    }
}

#[test]
fn points_with_a_few_wide_neurons_share_a_loop() {
    let text = "steps = 60
        populations.x = { model = 'gaussian', size = 1, mean = 0.2 }
        populations.y = { model = 'rate', size = 1, activation = 'tanh' }
        projections.w = { from = 'x', to = 'y', weights.uniform = [-0.1, 0.1], bounds = [-0.1, 0.1] }";
    let changes = [
        "rule = { name = 'covariance', eta = 1e-3, tau = K }",
        "rule = { dw = '1e-3 * y * tanh(mean(x, tau) - w + 1)', tau = K }",
        "rule = { name = 'hebb', eta = Ke-3 }, normalize.l2 = 0.3, prune.below = 1e-3",
    ];
    for (inputs, size, precision) in [(37, 1, "f64"), (1101, 3, "f64"), (70, 2, "f32"), (41, 7, "f32")] {
        for change in changes {
            let sizes = format!("populations={{ x.size = {inputs}, y.size = {size} }}");
            let point = |k| {
                let change = format!("projections.w={{ {} }}", change.replace('K', k));
                network(text, &[sizes.clone(), format!("precision={precision}"), change])
            };
            assert!(check_points(&["2", "3", "4"].map(point)) > 0, "{inputs} inputs, {change}");
        }
    }
}

#[test]
fn points_of_a_sweep_equal_their_own_runs() {
    let mut shared = 0;
    let batch = Batch {
        sizes: vec![Size::Layer, Size::Layer, Size::Layer, Size::Small],
        count: 60,
        noisy: true,
        work: 30_000,
    };
    for_each_experiment(batch, |text, dice| {
        let (path, precision) = (dice.pick(&["pace", "pace", "level"]), dice.pick(&["f64", "f64", "f32"]));
        let point = |k: usize| {
            let value = [0.5, 2.0, 3000.0, 0.7, 0.0, 1.0, 3.0][k];
            network(text, &[format!("parameters.{path}={value}"), format!("precision={precision}")])
        };
        let points: Vec<Network> = (0..dice.whole(2..=7)).map(point).collect();
        shared += check_points(&points);
    });
    assert!(shared > 10, "only {shared} points ran with others");
}

#[test]
fn the_experiment_as_written_reruns_to_the_same_bytes() {
    for_each_experiment(Batch { work: 20_000, ..mixed(26) }, |text, _| {
        let lab = Lab::ran(&format!("{text}[record]\nactivity = [\"p0\", \"p1\"]\n"));
        lab.hebb(&["run", "out/experiment.toml", "--no-charts", "--out", "again"]).exits(0);
        let [first, second] = ["out", "again"].map(|out| {
            lab.results(out)
                .into_iter()
                .filter(|(file, _)| !file.ends_with("report.html"))
                .collect::<Vec<_>>()
        });
        assert!(first.len() > 4);
        first.iter().zip(&second).for_each(|(one, other)| assert!(one == other, "{:?} differs", one.0));
    });
}
