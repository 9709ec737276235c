//! Sweeps, whole and in shards.

use super::{DECAY, MAP, decayed};
use crate::common::{Ended, Lab, assert_close};

fn numbers(lab: &Lab, name: &str, heading: &str) -> Vec<f64> {
    lab.column(name, heading).iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn each_variant_has_a_row_for_each_point_of_many_chunks() {
    let sweep =
        "sweep = { 'projections.w.rule.decay' = { linear = [0.001, 0.05], count = 1500 }, steps = [3, 8] }";
    let lab =
        Lab::ran(&format!("{DECAY}{sweep}\nvariants = {{ on = {{}}, off.projections.w.learning = false }}"));
    let [decay, steps, mean] = ["projections.w.rule.decay", "steps", "w.mean"]
        .map(|heading| numbers(&lab, "out/on/sweep.csv", heading));
    assert_eq!(steps, [3.0, 8.0].repeat(1500));
    let expected: Vec<_> =
        decay.iter().zip(steps).map(|(&decay, steps)| decayed(decay, steps as i32)).collect();
    assert_close(&mean, &expected, 1e-12);
    assert_eq!(numbers(&lab, "out/off/sweep.csv", "w.mean"), [2.0; 3000]);
}

#[test]
fn a_point_run_in_full_has_the_bits_of_its_row() {
    let lab = Lab::ran(MAP);
    for point in [0, 31, 59] {
        lab.hebb(&["run", "experiment.toml", "--no-charts", "--point", &point.to_string()]).exits(0);
        let summary = lab.json(&format!("outputs/experiment-point-{point}/summary.json"));
        let weights = &summary["projections"]["w"];
        assert_eq!(weights["norm"], numbers(&lab, "out/sweep.csv", "w.norm")[point]);
        assert_eq!(weights["regime"], lab.column("out/sweep.csv", "w.regime")[point]);
    }
    lab.run("none", &["--point", "60"]).exits(2).says("0 to 59");
}

#[test]
fn the_sweep_as_run_keeps_the_order_of_its_axes() {
    let lab = Lab::ran(MAP);
    lab.hebb(&["run", "out/experiment.toml", "--no-charts", "--out", "again"]).exits(0);
    lab.assert_same_results("out", "again");
}

#[test]
fn the_bcm_map_turns_unstable_where_eta_times_tau_passes_one() {
    let lab = Lab::ran(include_str!("../../../configs/bcm_stability.toml"));
    let [eta, tau] = ["eta", "tau"].map(|key| numbers(&lab, "out/sweep.csv", &format!("parameters.{key}")));
    for (point, regime) in lab.column("out/sweep.csv", "w.regime").iter().enumerate() {
        match eta[point] * tau[point] {
            ..0.9 => assert_eq!(regime, "converged", "point {point}"),
            1.05..1.4 => assert_eq!(regime, "oscillating", "point {point}"),
            _ => {}
        }
    }
}

#[test]
fn a_bad_last_point_is_found_before_any_runs() {
    let lab = Lab::new(&format!("{DECAY}sweep.'populations.y.activation' = ['tanh', 'relu', 'rleu']"));
    lab.run("out", &[]).exits(2).says("rleu");
    assert!(!lab.path("out").exists());
}

#[test]
fn an_expectation_must_hold_at_every_point() {
    let more =
        "sweep.'projections.w.rule.decay' = [0, 0.001, 0.1, 0.2]\nexpect = [{ of = 'w', mean.min = 1 }]";
    let lab = Lab::new(&format!("{DECAY}{more}"));
    lab.run("out", &[]).exits(1).says("at point 2 (projections.w.rule.decay = 0.1)").says("2 points");
    assert_eq!(lab.column("out/sweep.csv", "expectations"), ["held", "held", "failed", "failed"]);
    lab.hebb(&["test", "experiment.toml"]).exits(1).says("0 passed, 1 failed");
}

#[test]
fn swept_text_is_no_formula_in_a_spreadsheet() {
    let own_rule = DECAY.replace(r#"name = "decay", decay = 0.01"#, "dw = '0'");
    let lab = Lab::ran(&format!("{own_rule}sweep.'projections.w.rule.dw' = ['-0.1 * w', 'min(w, 0)']"));
    assert_eq!(lab.column("out/sweep.csv", "projections.w.rule.dw"), ["'-0.1 * w", "min(w, 0)"]);
}

#[test]
fn the_options_of_sweeps_refuse_what_they_cannot_do() {
    let lab = Lab::new(DECAY);
    for args in [&["--shard", "1/2"][..], &["--point", "0"], &["--slurm"]] {
        lab.run("out", args).exits(2).says("needs a sweep");
    }
    lab.write("experiment.toml", MAP);
    lab.run("out", &["--shard", "0/2"]).exits(2).says("from 1 to N");
    lab.hebb(&["gather", "out"]).exits(2).says("no shards");
    let mut without_slurm = lab.command(&["run", "experiment.toml", "--out", "out", "--slurm"]);
    Ended::from(without_slurm.env("PATH", lab.path(".")).output().unwrap())
        .exits(2)
        .says("sbatch was not found");
    assert!(!lab.path("out").exists());
}
