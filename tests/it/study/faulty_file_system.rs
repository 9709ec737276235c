//! File systems without locks, and files that cannot be replaced.

use std::process::{Command, Stdio};

use super::MAP;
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
