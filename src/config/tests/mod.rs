//! Tests that go from the text of an experiment to its model.

mod changes;
mod columns;
mod files;
mod manual;
mod mistakes;
mod neurons;
mod refusals;
mod rules;
mod trees;
mod typing;

use std::path::Path;

use super::{Document, Overrides, Result};
use crate::model::{Circuit, Network, Subject};

const RATES: &str = r#"
steps = 10
populations.x = { model = "constant", size = 3, value = 1 }
populations.y = { model = "rate", size = 2 }
projections.w = { from = "x", to = "y", weights = 0.25, bounds = [0, 1], rule = { name = "hebb", eta = 0.01 } }
"#;

const SPIKES: &str = r#"
dt = "0.1 ms"
duration = "10 ms"
populations.x = { model = "poisson", size = 3, rate = "10 Hz" }
projections.w = { from = "x", to = "y", weights = 0.25, receptor = "exc" }

[populations.y]
model = "lif"
size = 2
tau = "20 ms"
rest = "-65 mV"
threshold = "-50 mV"
reset = "-70 mV"
receptors.exc = { tau = "5 ms", reversal = "0 mV" }
"#;

fn open_in(folder: &Path, text: &str, set: &[&str]) -> Result<Document> {
    let overrides = Overrides { set: set.iter().map(|&text| text.to_owned()).collect(), seed: None };
    Document::from_text(text, &folder.join("test.toml"), &overrides)
}

fn open(text: &str, set: &[&str]) -> Document {
    open_in(Path::new(""), text, set).unwrap_or_else(|error| panic!("{error}"))
}

fn network_of(subject: &Subject) -> Network {
    match subject {
        Subject::Network(network) => network.clone(),
        Subject::Memory(_) => panic!("this is a memory"),
    }
}

fn network(text: &str, set: &[&str]) -> Network {
    network_of(&open(text, set).variants()[0].experiment.subject)
}

fn circuit(text: &str, set: &[&str]) -> Circuit {
    network(text, set).circuit().clone()
}

fn assert_refused(text: &str, set: &[&str], words: &str) {
    let error = open_in(Path::new(""), text, set).err().unwrap_or_else(|| panic!("{set:?} was accepted"));
    let help = error.to_string().lines().filter(|line| line.contains(" = help: ")).collect::<String>();
    assert!(error.message().contains(words) || help.contains(words), "{set:?} lacks {words:?}:\n{error}");
    assert!(error.line().is_some(), "no line in:\n{error}");
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-12 * expected.abs().max(1.0), "{found} is not {expected}");
}
