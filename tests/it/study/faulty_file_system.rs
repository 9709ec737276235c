//! File systems without locks, and files that cannot be replaced.

use std::process::{Command, Stdio};

use super::checkpoints::{assert_resumes_to_the_unbroken_run, finishes_within};
use super::{DECAY, MAP};
use crate::common::{Ended, Lab};

/// Builds the library that brings the faults. Rust needs the same `cc` to link.
fn faulty_lab(experiment: &str) -> Lab {
    let lab = Lab::new(experiment);
    lab.write("faults.c", include_str!("faulty_file_system.c"));
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-o", "faults.so", "faults.c"]).current_dir(lab.path("."));
    Ended::from(cc.output().unwrap()).exits(0);
    lab
}

fn run_with(lab: &Lab, (fault, value): (&str, &str), out: &str, args: &[&str]) -> Command {
    let mut command = lab.command(&[&["run", "experiment.toml", "--no-charts", "--out", out], args].concat());
    command.env("LD_PRELOAD", lab.path("faults.so")).env(fault, value);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[test]
fn shards_start_side_by_side_without_locks() {
    let lab = faulty_lab(MAP);
    lab.run("local", &[]).exits(0);
    // ENOLCK, ENOSYS, EOPNOTSUPP, and the kernel's own ENOTSUPP.
    for number in ["37", "38", "95", "524"] {
        let run = |args: &[&str]| run_with(&lab, ("LOCK_ERROR", number), number, args).spawn().unwrap();
        for child in ["1/6", "2/6", "3/6", "4/6", "5/6"].map(|shard| run(&["--shard", shard])) {
            Ended::from(child.wait_with_output().unwrap()).exits(0);
        }
        Ended::from(run(&["--resume"]).wait_with_output().unwrap()).exits(0);
        lab.assert_same_results("local", number);
    }
}

#[test]
fn a_file_that_cannot_be_replaced_leaves_all_as_it_was() {
    let lab = faulty_lab(&format!("{DECAY}record.activity = ['x']"));
    lab.run("out", &["--set", "steps=10"]).exits(0);
    lab.run("out", &["--set", "steps=20"]).exits(0);
    lab.write("out/run.json", "my remarks");
    lab.write("experiment.toml", format!("{DECAY}record.activity = ['y']"));
    let contents = || {
        let files = hebb::output::files_below(&lab.path("out")).unwrap().into_iter();
        Vec::from_iter(files.map(|file| (lab.bytes(&format!("out/{}", file.display())), file)))
    };
    let before = contents();
    let (replaced, withdrawn, new) = ("summary.json", "data/x.activity.npy", "data/y.activity.npy");
    for name in [replaced, withdrawn, new, ".hebb/files.json", ".hebb/previous/summary.json"] {
        let stuck = format!("out/{name}");
        let rerun = run_with(&lab, ("STUCK", &stuck), "out", &[]).output().unwrap();
        Ended::from(rerun).exits(3).says(&format!("cannot write {stuck}"));
        assert!(contents() == before, "{name}");
    }
    lab.run("out", &[]).exits(0).says("run.edited-1.json");
    assert_eq!(lab.figure("steps"), 50.0);
    assert_eq!(lab.json("out/.hebb/previous/summary.json")["steps"], 20);
}

#[test]
fn a_run_that_could_not_be_published_resumes() {
    let lab = faulty_lab(&format!("{DECAY}record.activity = ['y']"));
    assert!(!finishes_within(&lab, 3));
    let stopped = run_with(&lab, ("STUCK", "out/summary.json"), "out", &["--resume"]).output().unwrap();
    Ended::from(stopped).exits(3).says("--resume");
    assert_resumes_to_the_unbroken_run(&lab, &[]);
}

#[test]
fn a_kill_at_any_rename_mixes_no_results_and_is_mended() {
    let lab = faulty_lab(DECAY);
    let [older, old, new] = ["10", "20", "50"].map(|steps| {
        lab.run(steps, &["--set", &format!("steps={steps}")]).exits(0);
        lab.results(steps)
    });
    for count in 1.. {
        let out = format!("out-{count}");
        for steps in ["steps=10", "steps=20"] {
            lab.run(&out, &["--set", steps]).exits(0);
        }
        let killed = run_with(&lab, ("KILL_AT_RENAME", &count.to_string()), &out, &[]).output().unwrap();
        let left = lab.results(&out);
        assert!(
            [&old, &new].iter().any(|all| left.iter().all(|(file, bytes)| all[file] == *bytes)),
            "{count}"
        );
        hebb::output::Folder::open(&lab.path(&out)).unwrap();
        let mended = [&lab.results(&out), &lab.results(&format!("{out}/.hebb/previous"))];
        assert!(mended == [&old, &older] || mended == [&new, &old], "{count}");
        if killed.status.success() {
            assert!(count > 4 * new.len(), "each file of three generations moves");
            break;
        }
    }
}
