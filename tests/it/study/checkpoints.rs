//! A resumed study gives the bytes of an unbroken one.

use std::fs;
use std::io::Read;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hebb::study::{self, Monitor, Saving, Start};
use hebb::{Error, Options, Overrides, Study};

use super::{DECAY, MAP, SPIKING};
use crate::common::Lab;

pub const CHECKPOINT: &str = "out/.hebb/unfinished/run-0.checkpoint";

/// Starts or resumes a run that saves itself every few steps, and returns once it has done so `times` times.
pub fn running(lab: &Lab, times: usize) -> Child {
    let args =
        ["run", "experiment.toml", "--no-charts", "--out", "out", "--resume", "--checkpoint-every", "0"];
    let mut child = lab.command(&args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let saved = || fs::read(lab.path(CHECKPOINT)).ok();
    for _ in 0..times {
        let before = saved();
        while saved() == before {
            if child.try_wait().unwrap().is_some() {
                panic!("it ended too soon: {:?}", child.wait_with_output());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    child
}

/// Asks to stop once it has been asked so many times.
struct StopAfter(AtomicUsize);

impl Monitor for StopAfter {
    fn should_stop(&self) -> bool {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

/// Starts or resumes the experiment in `out`, and tells whether it finished within so many pauses.
pub fn finishes_within(lab: &Lab, pauses: usize) -> bool {
    finishes(lab, pauses, false)
}

fn finishes(lab: &Lab, pauses: usize, charts: bool) -> bool {
    let study = Study::open(lab.path("experiment.toml"), &Overrides::default()).unwrap();
    let saving = Saving::Every(Duration::ZERO);
    let options = Options { charts, start: Start::Resume, saving, ..Options::new(lab.path("out")) };
    match study.run(&options, &StopAfter(pauses.into())) {
        Ok(_) => true,
        Err(Error::Interrupted) => false,
        Err(error) => panic!("{error}"),
    }
}

fn interrupted(experiment: &str) -> Lab {
    let lab = Lab::new(experiment);
    assert!(!finishes_within(&lab, 3));
    lab
}

#[track_caller]
pub fn assert_resumes_to_the_unbroken_run(lab: &Lab, args: &[&str]) {
    lab.run("out", &[args, &["--resume"]].concat()).exits(0);
    lab.run("unbroken", args).exits(0);
    lab.assert_same_results("out", "unbroken");
}

#[test]
fn a_spiking_run_with_delays_outlives_kills_at_several_moments() {
    let lab = Lab::new(SPIKING);
    for times in [1, 2, 17, 60, 5, 31] {
        let mut child = running(&lab, times);
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    }
    assert_resumes_to_the_unbroken_run(&lab, &[]);
    assert!(lab.npy("out/data/y.spikes.npy").shape[0] > 100);
}

#[test]
fn variants_and_phases_resume_from_any_pause() {
    let phases =
        "phases = [{ name = 'a', steps = 20 }, { name = 'b', steps = 30, set.populations.y.noise = 0.1 }]";
    let more = "variants = { one = {}, two = { seed = 2 } }\nrecord.activity = ['y']";
    let lab = Lab::new(&format!("{}{phases}\n{more}", DECAY.replace("steps = 50", "")));
    // A resumed run spends its first pauses on the steps that it takes again.
    let stops = (1..100).take_while(|&pauses| !finishes_within(&lab, pauses)).count();
    assert!((5..99).contains(&stops), "{stops}");
    assert_resumes_to_the_unbroken_run(&lab, &[]);
}

#[test]
fn a_sweep_resumes_from_any_pause() {
    let alone = MAP.replace("seed = [1, 2, 3]", "'populations.x.size' = [2, 700]").replace("= 400", "= 40");
    for experiment in [MAP, &alone] {
        let lab = Lab::new(experiment);
        assert!(!finishes_within(&lab, 1));
        for pauses in [2, 4, 8, 16] {
            finishes_within(&lab, pauses);
        }
        assert_resumes_to_the_unbroken_run(&lab, &[]);
    }
}

#[test]
fn a_finished_run_can_be_extended() {
    for (experiment, longer) in [(SPIKING, "duration=3.3 s"), (DECAY, "steps=3000"), (MAP, "steps=500")] {
        let lab = Lab::ran(experiment);
        let shorter = lab.results("out");
        assert_resumes_to_the_unbroken_run(&lab, &["--set", longer]);
        assert!(lab.results("out/.hebb/previous") == shorter);
    }
}

#[test]
fn an_unfinished_run_shows_what_it_has_so_far() {
    let lab = interrupted(DECAY);
    let steps = lab.json("out/unfinished/summary.json")["steps"].as_u64().unwrap();
    assert!((1..50).contains(&steps), "{steps}");
    assert!(!lab.path("out/summary.json").exists());
}

#[test]
fn a_study_has_a_report_however_early_it_stops() {
    for (experiment, pauses) in [(SPIKING, 0), (SPIKING, 1), (DECAY, 0), (MAP, 0)] {
        let lab = Lab::new(experiment);
        assert!(!finishes(&lab, pauses, true));
        assert!(lab.text("out/unfinished/report.html").contains("This study is unfinished"));
    }
}

#[test]
fn only_a_restart_gives_up_a_checkpoint() {
    let lab = interrupted(DECAY);
    let saved = lab.bytes(CHECKPOINT);
    lab.run("out", &[]).exits(2).says("--resume");
    lab.run("out", &["--set", "steps=5"]).exits(2).says("--restart");
    assert!(lab.bytes(CHECKPOINT) == saved);
    lab.run("out", &["--set", "steps=5", "--restart"]).exits(0);
    assert_eq!(lab.figure("steps"), 5.0);
}

#[test]
fn a_changed_experiment_is_refused_with_the_reason() {
    let unfinished = Lab::new(&DECAY.replace("[1, 2, 3]", "{ file = 'levels.csv' }"));
    let finished = Lab::new(&unfinished.text("experiment.toml"));
    for (lab, pauses) in [(unfinished, 3), (finished, 1000)] {
        lab.write("levels.csv", "1\n2\n3\n");
        finishes_within(&lab, pauses);
        let resume = |change: &str| lab.run("out", &["--resume", "--set", change]);
        resume("projections.w.rule.decay=0.5").exits(2).says("`projections.w.rule.decay` has changed");
        resume("steps=49").exits(2).says("shorter");
        lab.write("levels.csv", "1\n2\n4\n");
        resume("steps=50").exits(2).says("data file");
        lab.write("levels.csv", "1\n2\n3\n");
        resume("title=Another title").exits(0);
    }
}

#[test]
fn a_damaged_checkpoint_or_recording_is_refused() {
    for name in [CHECKPOINT, "out/.hebb/unfinished/files/data/y.activity.npy"] {
        let lab = interrupted(&format!("{DECAY}record.activity = ['y']"));
        let whole = lab.bytes(name);
        let mut flipped = whole.clone();
        flipped[whole.len() - 20] ^= 1;
        for damaged in [&flipped[..], &whole[..whole.len() - 1], &[]] {
            lab.write(name, damaged);
            lab.run("out", &["--resume"]).exits(2).says("damaged");
        }
        lab.write(name, &whole);
        assert_resumes_to_the_unbroken_run(&lab, &[]);
    }
}

#[test]
fn a_state_that_does_not_fit_is_refused_though_its_checksum_is_right() {
    let lab = interrupted(&SPIKING.replace("size = 30", "size = 3").replace("size = 8", "size = 2"));
    let study = Study::open(lab.path("experiment.toml"), &Overrides::default()).unwrap();
    let network = study::as_network(&study.variants()[0].experiment).unwrap();
    let mut contents = Vec::new();
    study::CHECKPOINT.open(&lab.path(CHECKPOINT)).unwrap().read_to_end(&mut contents).unwrap();
    contents.truncate(contents.len() - size_of::<u64>());
    let loads = |contents: &[u8]| {
        let mut sealed = Vec::new();
        study::CHECKPOINT.seal(&mut sealed, |writer| writer.write_all(contents)).unwrap();
        study::read_checkpoint(&sealed, network).is_ok()
    };
    assert!(loads(&contents));
    for place in (0..contents.len()).step_by(contents.len() / 500 + 1) {
        assert!(!loads(&contents[..place]), "cut at {place}");
        // A changed number may be a valid one, so this only must not panic.
        let mut changed = contents.clone();
        changed[place] ^= 0xff;
        loads(&changed);
    }
}
