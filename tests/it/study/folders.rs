//! An output folder loses nothing.

use super::{DECAY, MAP};
use crate::common::Lab;

#[test]
fn replaced_results_are_kept_until_the_next_rerun() {
    let lab = Lab::ran(&format!("{DECAY}record.activity = ['y']"));
    lab.write("experiment.toml", DECAY);
    for steps in ["steps=10", "steps=20"] {
        let before = lab.results("out");
        lab.run("out", &["--set", steps]).exits(0);
        assert!(lab.results("out/.hebb/previous") == before);
        assert!(!lab.path("out/data/y.activity.npy").exists());
    }
    assert_eq!(lab.figure("steps"), 20.0);
}

#[test]
fn other_peoples_files_stay() {
    let lab = Lab::ran(DECAY);
    lab.run("out", &[]).exits(0);
    let names = ["out/notes.txt", "out/data/mine.npy", "out/.hebb/previous/data/mine.npy"];
    names.iter().for_each(|name| lab.write(name, "mine"));
    lab.write("experiment.toml", MAP);
    for _ in 0..3 {
        lab.run("out", &[]).exits(0);
    }
    assert_eq!(names.map(|name| lab.text(name)), ["mine"; 3]);
    assert!(!lab.path("out/summary.json").exists());
}

#[test]
fn an_edited_result_is_kept_under_another_name() {
    let lab = Lab::ran(DECAY);
    lab.write("out/summary.json", "my remarks");
    lab.run("out", &[]).exits(0).says("summary.edited-1.json");
    lab.run("out", &[]).exits(0);
    assert_eq!(lab.text("out/summary.edited-1.json"), "my remarks");
    assert_eq!(lab.figure("steps"), 50.0);
}

#[test]
fn a_foreign_file_in_the_way_is_refused_before_anything_is_written() {
    for name in ["out/summary.json", "out/data/w.final.npy", "out/data", "out"] {
        let lab = Lab::new(DECAY);
        lab.write(name, "mine");
        lab.run("out", &[]).exits(2).says("is in the way");
        assert_eq!(lab.text(name), "mine");
        assert!(!lab.path("out/.hebb").exists());
    }
    Lab::new(DECAY).run(".", &[]).exits(2).says("experiment.toml is in the way");
}

#[test]
fn a_foreign_chart_is_never_overwritten() {
    let lab = Lab::new(DECAY);
    lab.hebb(&["run", "experiment.toml", "--out", "first"]).exits(0);
    let chart = lab.results("first").into_keys().find(|file| file.extension().unwrap() == "png").unwrap();
    let chart = format!("out/{}", chart.display());
    lab.write(&chart, "mine");
    lab.hebb(&["run", "experiment.toml", "--out", "out"]).exits(3).says("is in the way");
    assert_eq!(lab.results("out").len(), 1);
    assert_eq!(lab.text(&chart), "mine");
}

#[test]
fn names_never_lead_outside_the_folder() {
    let parts = [
        "variants.'../escape' = {}",
        "variants.'..' = {}",
        "variants.'.hebb' = {}",
        "variants.unfinished = {}",
        "populations.'../escape' = { model = 'uniform', size = 1 }",
        "phases = [{ name = '../../../escape', steps = 1 }]",
    ];
    for part in parts {
        let experiment =
            if part.starts_with("phases") { DECAY.replace("steps = 50", "") } else { DECAY.into() };
        let lab = Lab::new(&(experiment + part));
        lab.run("out", &[]).exits(2);
        assert_eq!(lab.results(".").len(), 1, "{part}");
    }
}

#[test]
fn a_folder_in_use_is_left_alone() {
    let lab = Lab::ran(DECAY);
    let before = lab.results("out");
    let held = std::fs::File::open(lab.path("out/.hebb/lock")).unwrap();
    held.lock().unwrap();
    lab.run("out", &["--set", "steps=9"]).exits(3).says("another hebb is using out");
    assert!(lab.results("out") == before);
}

#[test]
fn a_point_never_replaces_a_sweep() {
    for (more, part) in [("", &[][..]), ("variants = { a = {}, b = {} }", &[]), ("", &["--shard", "1/2"])] {
        let lab = Lab::new(&format!("{more}{MAP}"));
        lab.run("out", part).exits(0);
        let before = lab.results("out");
        for args in [&["--point", "3"][..], &["--point", "3", "--restart"]] {
            lab.run("out", args).exits(2).says("holds a sweep").says("point-3");
        }
        assert!(lab.results("out") == before);
        for point in ["3", "4"] {
            lab.run("out/point-3", &["--point", point]).exits(0);
        }
        assert!(before.iter().all(|(file, bytes)| lab.results("out")[file] == *bytes));
    }
}
