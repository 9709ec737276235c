//! What a release has stored opens in every later one.
//!
//! `tests/fixtures` keeps a folder for each version of the formats. Once a version is released its folder
//! never changes. This writes the one of the current version:
//!
//!     HEBB_RENEW_FIXTURES=1 cargo test --test it fixtures

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use hebb::engine::{Detail, Simulation};
use hebb::output::{files_below, remove, write};
use hebb::study::{CHECKPOINT, read_checkpoint};

use super::checkpoints::finishes_within;
use super::{DECAY, SPIKING};
use crate::common::{Lab, assert_close};
use crate::properties::course::{Course, Tape, network};

/// Large enough for several parts. It ends within a block of deferred changes, and within a period of its receptor.
/// Only its checkpoint is kept.
const LAYER: &str = "steps = 67
dt = '1 ms'
populations.x = { model = 'signal', size = 100, value = 'sin(1000 * t)' }
populations.y = { model = 'rate', size = 32, tau = '3 ms' }
populations.noise = { model = 'poisson', size = 3, rate = '200 Hz' }
projections.w = { from = 'x', to = 'y', weights.expr = '1e-3 * i', rule = { name = 'oja', eta = '1 /s' } }
projections.drive = { from = 'noise', to = 'cell', receptor = 'exc', weights = [[1, 2, 3]] }
[populations.cell]
model = 'lif'
size = 1
tau = '20 ms'
rest = '-60 mV'
threshold = '0 mV'
reset = '-60 mV'
receptors.exc.tau = '9 ms'
[record]
voltage = ['cell']
";
const LAYER_FILE: &str = "layer.checkpoint.gz";

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn folder(version: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{version}"))
}

fn copy_folder(from: &Path, to: &Path) {
    for file in files_below(from).unwrap() {
        write(&to.join(&file), fs::read(from.join(&file)).unwrap()).unwrap();
    }
}

fn renew(folder: &Path) {
    let spiking = SPIKING
        .replace("\"2 s\"", "\"40 ms\"")
        .replace("size = 30", "size = 3")
        .replace("size = 8", "size = 2");
    let sweep = format!("{DECAY}sweep.'projections.w.rule.decay' = [0.01, 0.02]");
    let rates = DECAY.replace(r#"name = "decay", decay"#, "name = 'covariance', tau = 5, eta");
    let rates = rates.replace(r#""constant", value = [1, 2, 3]"#, "'uniform', size = 2");
    remove(folder).unwrap();
    for (name, experiment, pauses) in [("spikes", spiking, 12), ("rates", rates, 99), ("sweep", sweep, 99)] {
        let lab = Lab::new(&experiment.replace("\"12 mV\"", "\"60 mV\""));
        assert_eq!(finishes_within(&lab, pauses), name != "spikes");
        copy_folder(&lab.path("."), &folder.join(name));
    }
    let lab = Lab::ran(LAYER);
    let checkpoint = fs::File::open(lab.path("out/.hebb/run-0.checkpoint")).unwrap();
    write(&folder.join(LAYER_FILE), all_of(GzEncoder::new(checkpoint, Compression::best()))).unwrap();
}

/// Goes on from the stored state, and again from what this release saves of that.
fn check_layer(version: u32) {
    let bytes = all_of(GzDecoder::new(fs::File::open(folder(version).join(LAYER_FILE)).unwrap()));
    let longer = network(LAYER, &["steps=140".into()]);
    let (mut simulation, mut saved) = (read_checkpoint(&bytes, &longer).unwrap(), Vec::new());
    assert_eq!(simulation.steps_done(), 67);
    simulation.advance(30, &mut ()).unwrap();
    simulation.save(&mut saved).unwrap();
    let again = Simulation::load(&longer, Detail::Full, &mut &saved[..]).unwrap();
    let [resumed, unbroken] =
        [Course::finish(again, Tape::new(&longer)), Course::of(&longer)].map(|course| {
            let voltages = course.tape.rows(longer.record.recordings[0].what);
            [course.weights[0].values(), &voltages[voltages.len() - 40..].concat()].concat()
        });
    assert_close(&resumed, &unbroken, 1e-9);
}

#[test]
fn stored_studies_of_each_version_resume_and_plot() {
    if std::env::var_os("HEBB_RENEW_FIXTURES").is_some() {
        renew(&folder(CHECKPOINT.version));
    }
    for version in 1..=CHECKPOINT.version {
        check_layer(version);
        for (name, length) in [("spikes", "duration=60 ms"), ("rates", "steps=80"), ("sweep", "steps=50")] {
            let lab = Lab::empty();
            copy_folder(&folder(version).join(name), &lab.path("."));
            if name != "spikes" {
                lab.hebb(&["plot", "out"]).exits(0);
            }
            if name != "sweep" {
                let shorter = length.replace('0', "");
                lab.run("out", &["--resume", "--set", &shorter]).exits(2).says("the saved run is");
            }
            lab.run("out", &["--resume", "--set", length]).exits(0);
            lab.run("unbroken", &["--set", length]).exits(0);
            // Another processor made the fixture, and may have rounded otherwise.
            let [resumed, unbroken] = ["out", "unbroken"].map(|out| match name {
                "sweep" => lab
                    .column(&format!("{out}/sweep.csv"), "w.norm")
                    .iter()
                    .flat_map(|it| it.parse())
                    .collect(),
                _ => lab.npy(&format!("{out}/data/w.final.npy")).values,
            });
            assert_close(&resumed, &unbroken, 1e-9);
        }
    }
}
