//! The experiments that come with the product.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::Lab;

const CONFIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/configs");

#[test]
fn every_config_meets_its_expectations() {
    Lab::empty().hebb(&["test", CONFIGS]).exits(0);
}

#[test]
fn every_expectation_fails_when_its_mechanism_is_broken() {
    let breaks: BTreeMap<String, Vec<[String; 2]>> =
        toml::from_str(include_str!("../../gallery/breaks.toml")).unwrap();
    let (lab, mut names) = (Lab::empty(), BTreeSet::new());
    for file in hebb::output::files_below(Path::new(CONFIGS)).unwrap() {
        let name = file.to_str().unwrap();
        lab.write(name, fs::read(Path::new(CONFIGS).join(name)).unwrap());
        names.extend(name.strip_suffix(".toml").map(str::to_owned));
    }
    assert_eq!(names, breaks.keys().cloned().collect());
    for (name, replacements) in breaks {
        let intact = lab.text(&format!("{name}.toml"));
        let verdicts: Vec<Vec<bool>> =
            replacements.iter().map(|[old, new]| holding(&lab, &intact.replace(old, new))).collect();
        for (holds, replacement) in verdicts.iter().zip(&replacements) {
            assert!(holds.contains(&false), "{name} passes with {replacement:?}");
        }
        for k in 0..verdicts[0].len() {
            assert!(verdicts.iter().any(|holds| !holds[k]), "nothing fails expectation {k} of {name}");
        }
    }
}

/// Whether each expectation of the experiment holds.
fn holding(lab: &Lab, experiment: &str) -> Vec<bool> {
    lab.write("broken.toml", experiment);
    let report: Value = serde_json::from_str(&lab.hebb(&["test", "--json", "broken.toml"]).stdout).unwrap();
    let expectations = report["files"][0]["expectations"].as_array().unwrap_or_else(|| panic!("{report:#}"));
    expectations.iter().map(|expectation| expectation["holds"] == true).collect()
}
