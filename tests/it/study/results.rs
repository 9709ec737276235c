//! The files of a run, and what they hold.

use super::{DECAY, SPIKING, decayed};
use crate::common::{Lab, assert_close};

#[test]
fn arrays_hold_the_closed_form() {
    let lab = Lab::ran(&format!("{DECAY}record = {{ weights = ['w'], every = 20, only.w = [1] }}"));
    let last = lab.npy("out/data/w.final.npy");
    assert_eq!(last.shape, [2, 3]);
    assert_close(&last.values, &[decayed(0.01, 50); 6], 1e-12);
    let recorded = lab.npy("out/data/w.weights.npy");
    assert_eq!(recorded.shape, [3, 1, 3]);
    assert_close(&recorded.values, &[1, 21, 41].map(|steps| [decayed(0.01, steps); 3]).concat(), 1e-12);
    assert_eq!(lab.figure("steps"), 50.0);
    let run = lab.json("out/run.json");
    assert!(
        ["build_s", "simulate_s", "write_s"].iter().all(|time| run[time].as_f64().unwrap() > 0.0),
        "{run}"
    );
}

#[test]
fn single_precision_weights_take_four_bytes() {
    let lab = Lab::ran(&format!("precision = 'f32'{DECAY}"));
    assert_eq!(lab.bytes("out/data/w.final.npy").len(), 128 + 6 * 4);
    assert_close(&lab.npy("out/data/w.final.npy").values, &[decayed(0.01, 50); 6], 1e-5);
}

#[test]
fn each_phase_of_each_variant_leaves_its_weights() {
    let phases = "phases = [{ name = 'learn', steps = 30 }, { name = 'rest', steps = 20, set.projections.w.learning = false }]";
    let variants = "variants = { slow = {}, fast = { projections.w.rule.decay = 0.1 } }";
    let lab = Lab::ran(&format!("{}{phases}\n{variants}", DECAY.replace("steps = 50", "")));
    for (variant, decay) in [("slow", 0.01), ("fast", 0.1)] {
        for folder in ["data", "data/phases/learn", "data/phases/rest"] {
            let weights = lab.npy(&format!("out/{variant}/{folder}/w.final.npy"));
            assert_close(&weights.values, &[decayed(decay, 30); 6], 1e-12);
        }
        let summary = lab.json(&format!("out/{variant}/summary.json"));
        assert_eq!(summary["phases"]["rest"]["projections"]["w"]["regime"], "static");
    }
}

#[test]
fn saved_weights_load_into_another_experiment() {
    let lab = Lab::ran(SPIKING);
    let start = SPIKING.find("connect =").unwrap()..SPIKING.find("bounds =").unwrap();
    let mut frozen = SPIKING.to_owned();
    frozen.replace_range(start, "connect.pairs.file = 'out/data/w.final.npy'\nlearning = false\n");
    lab.write("experiment.toml", frozen);
    lab.run("again", &[]).exits(0);
    assert_eq!(lab.npy("again/data/w.final.npy"), lab.npy("out/data/w.final.npy"));
}

#[test]
fn a_folder_of_results_reruns_without_the_original_files() {
    let lab = Lab::new(&DECAY.replace("[1, 2, 3]", "{ file = 'levels.csv' }"));
    lab.write("levels.csv", "1\n2\n3\n");
    lab.run("out", &["--set", "steps=7", "--threads", "1"]).exits(0);
    std::fs::remove_file(lab.path("levels.csv")).unwrap();
    lab.hebb(&["run", "out/experiment.toml", "--no-charts", "--out", "again", "--threads", "3"]).exits(0);
    lab.assert_same_results("out", "again");
}

#[test]
fn an_overflow_cuts_the_recordings_back_to_finite_rows() {
    let growing = DECAY.replace(r#"name = "decay", decay = 0.01"#, "dw = 'w'").replace("= 50", "= 5000");
    let lab = Lab::ran(&format!("{growing}record = {{ weights = ['w'], activity = ['y'] }}"));
    for name in ["w.weights", "y.activity"] {
        let recorded = lab.npy(&format!("out/data/{name}.npy"));
        assert_eq!(recorded.shape[0] as f64, lab.figure("stopped_at"));
        assert!(recorded.values.iter().all(|value| value.is_finite()));
    }
}

#[test]
fn what_the_machine_cannot_hold_is_refused_by_name() {
    let lab = Lab::new(&format!("{DECAY}record.weights = ['w']").replace("size = 2", "size = 300"));
    lab.run("out", &["--set", "steps=1000000000"]).exits(2).says("disk").says("w.weights.npy");
    let huge = ["populations.x={model='uniform', size=300000}", "populations.y.size=300000", "steps=1"];
    lab.run("out", &["--set", huge[0], "--set", huge[1], "--set", huge[2]]).exits(2).says("`w`");
    assert!(!lab.path("out").exists());
}

#[test]
fn the_library_runs_in_memory_and_into_a_folder() {
    let study = hebb::Study::from_text(DECAY).unwrap();
    let findings = study.simulate().unwrap();
    assert_close(findings.runs[0].weights("w").unwrap().values(), &[decayed(0.01, 50); 6], 1e-12);
    let lab = Lab::empty();
    let finished = study.run(&hebb::Options::new(lab.path("out")), &()).unwrap();
    assert_eq!(finished.findings.runs[0].summary, findings.runs[0].summary);
    assert!(finished.files.contains(&"report.html".into()));
}

#[test]
fn a_tree_of_arrays_runs_and_its_results_run_again_as_text() {
    use hebb::Tree;
    let x = Tree::table([("model", "constant".into()), ("value", Tree::array([3], [1.0, 10.0, 100.0]))]);
    let y = Tree::table([("model", "rate".into()), ("size", 2.into())]);
    let weights = Tree::table([("file", Tree::array([2, 3], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))]);
    let w = Tree::table([("from", "x".into()), ("to", "y".into()), ("weights", weights)]);
    let tree = Tree::table([
        ("steps", 1.into()),
        ("populations", Tree::table([("x", x), ("y", y)])),
        ("projections", Tree::table([("w", w)])),
        ("record", Tree::table([("activity", "y".into())])),
    ]);
    let lab = Lab::empty();
    let options = hebb::Options { charts: false, ..hebb::Options::new(lab.path("out")) };
    hebb::Study::from_tree(&tree).unwrap().run(&options, &()).unwrap();
    assert_eq!(lab.npy("out/data/y.activity.npy").values, [321.0, 654.0]);
    lab.hebb(&["run", "out/experiment.toml", "--out", "again", "--no-charts"]).exits(0);
    assert_eq!(lab.npy("again/data/y.activity.npy").values, [321.0, 654.0]);
}

#[test]
fn a_phase_can_change_how_fast_a_trace_decays() {
    let lab = Lab::ran(
        "dt = '1 ms'
        populations.pre = { model = 'spike_times', unit = 'ms', times = [[10]] }
        populations.post = { model = 'spike_times', unit = 'ms', times = [[30]] }
        projections.w = { from = 'pre', to = 'post', weights = 0, rule = { on_post = 'trace(pre, tau)', tau = '20 ms' } }
        phases = [{ name = 'slow', steps = 20 }, { name = 'fast', steps = 20, set.projections.w.rule.tau = '5 ms' }]",
    );
    // Steps 11 to 19 decay slowly, and steps 20 to 30 fast.
    assert_close(&lab.npy("out/data/w.final.npy").values, &[(-9.0_f64 / 20.0 - 11.0 / 5.0).exp()], 1e-14);
}
