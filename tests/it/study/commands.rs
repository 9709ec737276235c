//! The subcommands, and the options that they share.

use std::path::Path;

use serde_json::Value;

use super::{DECAY, MAP};
use crate::common::{Ended, Lab};

const COMMANDS: [&str; 11] =
    ["run", "test", "check", "new", "rules", "explain", "plot", "gather", "schema", "completions", "man"];

fn expecting(mean: &str) -> String {
    format!("{DECAY}expect = [{{ of = 'w', count = 6, mean = {mean} }}]")
}

fn json(ended: Ended) -> Value {
    serde_json::from_str(&ended.stdout).unwrap_or_else(|error| panic!("{error}: {ended:?}"))
}

#[test]
fn each_command_has_help_with_an_example_and_a_manual_page() {
    let lab = Lab::empty();
    for command in COMMANDS {
        lab.hebb(&["--help"]).exits(0).says(&format!("\n  {command} "));
        lab.hebb(&[command, "--help"]).exits(0).says("Example").says(&format!("  hebb {command}"));
        lab.hebb(&["man", command]).exits(0).says(&format!(".TH hebb-{command} 1"));
    }
    lab.hebb(&["completions", "bash"]).exits(0).says("--resume");
    lab.hebb(&["chek"]).exits(2).says("'check'");
}

#[test]
fn a_regime_may_be_one_of_several_or_excluded() {
    let lab = |wanted: &str| Lab::new(&format!("{DECAY}expect = [{{ of = 'w', {wanted} }}]"));
    lab("regime = ['vanished', 'drifting']").run("out", &[]).exits(0);
    lab("regime.not = 'runaway'").run("out", &[]).exits(0);
    lab("regime.not = ['drifting', 'static']")
        .run("out", &[])
        .exits(1)
        .says("anything but drifting or static");
    lab("regime = []").run("out", &[]).exits(2).says("empty list");
    lab("saturation_onset.max = 9").run("out", &[]).exits(1).says("never saturated");
}

#[test]
fn a_missed_expectation_is_told_even_when_quiet() {
    let lab = Lab::new(&expecting("{ max = 1 }"));
    let ended = lab.run("out", &["--quiet"]).exits(1).says("w.mean: found 1.21, expected at most 1 (line 6)");
    assert_eq!(ended.stdout.lines().count(), 1);
    assert!(lab.path("out/summary.json").exists());
    let ended = lab.run("out", &["--quiet", "--set", "steps=100"]).exits(0);
    assert_eq!(ended.stdout + &ended.stderr, "");
}

#[test]
fn check_tells_an_estimate_of_synapses_from_their_count() {
    let lab = Lab::new(&expecting("{ max = 1 }"));
    for (connect, is_estimate) in [("probability=0.5", true), ("probability=1", false), ("indegree=2", false)]
    {
        let set = format!("projections.w.connect.{connect}");
        let check = json(lab.hebb(&["check", "experiment.toml", "--json", "--set", &set]).exits(0));
        assert_eq!(check["variants"][0]["projections"]["w"]["estimated"], is_estimate, "{connect}");
    }
    lab.hebb(&["check", "experiment.toml", "--set", "projections.w.connect.probability=0.5"]).says("about 3");
}

#[test]
fn json_is_all_that_standard_output_holds() {
    let lab = Lab::new(&expecting("{ max = 1 }"));
    let run = json(lab.run("out", &["--json"]).exits(1));
    assert_eq!(run["variants"][0]["summary"], lab.json("out/summary.json"));
    assert_eq!(run["expectations"][1]["holds"], false);
    assert_eq!(json(lab.hebb(&["test", ".", "--json"]).exits(1))["passed"], 1);
    let check = json(lab.hebb(&["check", "experiment.toml", "--json"]).exits(0));
    assert_eq!(check["variants"][0]["projections"]["w"]["synapses"], 6);
    assert_eq!(json(lab.hebb(&["run", "absent.toml", "--json"]).exits(2))["status"], 2);
    assert_eq!(
        json(lab.hebb(&["rules", "oja", "--json"]))["rules"][0]["equations"]["dw"],
        "eta * y * (x - y * w)"
    );
    assert!(json(lab.hebb(&["schema"]))["properties"]["populations"].is_object());
}

#[test]
fn colour_follows_the_environment() {
    let lab = Lab::new(DECAY);
    let coloured = |variables: &[(&str, &str)]| {
        let mut command = lab.command(&["check", "experiment.toml"]);
        command
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(!coloured(&[]));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn test_goes_through_a_folder_and_writes_junit() {
    let lab = Lab::empty();
    lab.write("all/good.toml", expecting("{ min = 1 }"));
    lab.write("all/none.toml", DECAY);
    lab.hebb(&["run", "all/good.toml", "--no-charts", "--out", "all/results"]).exits(0);
    lab.hebb(&["test", "all"]).exits(0).says("2 passed, 0 failed");
    lab.write("all/deeper/r&d.toml", expecting("{ min = 2 }"));
    lab.hebb(&["test", "all", "--junit", "report.xml"]).exits(1).says("3 passed, 1 failed");
    lab.write("all/broken.toml", format!("'</error><b>' = 1{DECAY}"));
    lab.hebb(&["test", "all", "--junit", "report.xml"]).exits(2).says("1 file could not run");
    let report = lab.text("report.xml");
    assert!(report.contains(r#"tests="5""#) && report.contains(r#"failures="1" errors="1""#), "{report}");
    assert!(report.contains("r&amp;d.toml") && report.contains("&lt;/error&gt;") && !report.contains("<b>"));
    assert!(!lab.path("outputs").exists());

    lab.hebb(&["test", "all/none.toml"]).exits(2).says("no expectation");
    lab.hebb(&["test", "--junit", "all/none.toml", "all/good.toml"]).exits(2);
    assert_eq!(lab.text("all/none.toml"), DECAY);
}

#[test]
fn the_starter_runs_and_is_never_written_over_a_file() {
    let lab = Lab::empty();
    lab.hebb(&["new", "first.toml"]).exits(0);
    lab.hebb(&["check", "first.toml"]).exits(0).says("theory for w: runaway").says("memory");
    lab.hebb(&["run", "first.toml"]).exits(0).says("runaway").says("converged").says("report.html");
    lab.write("first.toml", "mine");
    lab.hebb(&["new", "first.toml"]).exits(2).says("exists already");
    assert_eq!(lab.text("first.toml"), "mine");
}

#[test]
fn every_config_is_built_in_with_its_data() {
    let configs = hebb::output::files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("configs")).unwrap();
    for config in configs.iter().filter(|file| file.extension().unwrap_or_default() == "toml") {
        let (lab, name) = (Lab::empty(), config.file_stem().unwrap().to_str().unwrap());
        lab.hebb(&["new", "--list"]).exits(0).says(name);
        lab.hebb(&["new", "--from", name, "mine/copy.toml"]).exits(0);
        lab.hebb(&["new", "--from", name, "mine/second.toml"]).exits(0);
        hebb::Study::open(lab.path("mine/copy.toml"), &hebb::Overrides::default()).unwrap();
    }
    Lab::empty().hebb(&["new", "--from", "bcm_stabilty"]).exits(2).says("did you mean `bcm_stability`");
}

#[test]
fn rules_lists_neurons_too() {
    let lab = Lab::empty();
    lab.hebb(&["rules"]).exits(0).says("dw = eta * y * x").says("on_post").says("izhikevich");
    lab.hebb(&["rules", "ojja"]).exits(2).says("did you mean `oja`");
}

#[test]
fn explain_takes_names_equations_and_experiments() {
    let lab = Lab::new(DECAY);
    let ended = lab.hebb(&["explain", "hebb", "experiment.toml", "-eta * x * y", "--json"]).exits(0);
    let rules = json(ended)["rules"].take();
    assert_eq!(
        [0, 1, 2].map(|k| rules[k]["class"].as_str().unwrap()),
        ["Hebbian", "non-Hebbian", "anti-Hebbian"]
    );
    assert!(lab.results("outputs/explain").keys().any(|file| file.extension().unwrap() == "png"));
}

#[test]
fn plot_draws_what_the_run_would_have_drawn() {
    let large = DECAY.replace("size = 2", "size = 90000").replace("weights = 2", "weights.uniform = [0, 1]");
    for experiment in [DECAY, MAP, &large] {
        let lab = Lab::ran(experiment);
        lab.hebb(&["run", "experiment.toml", "--out", "drawn"]).exits(0);
        lab.hebb(&["plot", "out"]).exits(0);
        lab.assert_same_results("out", "drawn");
    }
}

#[test]
fn plot_takes_other_settings_and_several_runs() {
    let lab = Lab::ran(DECAY);
    lab.run("faster", &["--set", "projections.w.rule.decay=0.1"]).exits(0);
    lab.hebb(&["plot", "out", "faster", "--set", "charts.format=svg", "--out", "both"]).exits(0);
    assert!(lab.text("both/weights.svg").contains("faster"));
    lab.hebb(&["plot", "out", "--set", "steps=3"]).exits(2).says("simulates nothing");
    lab.hebb(&["plot", "both"]).exits(2).says("no results");
    lab.write("experiment.toml", MAP);
    lab.run("map", &[]).exits(0);
    lab.hebb(&["plot", "out", "map"]).exits(2).says("sweep");
}
