//! What a release has stored opens in every later one.
//!
//! `tests/fixtures` keeps a folder for each version of the formats. Once a version is released its folder
//! never changes. This writes the one of the current version:
//!
//!     HEBB_RENEW_FIXTURES=1 cargo test --test it fixtures

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use hebb::model::{Network, Precision};
use hebb::output::sealed::{Format, put};
use hebb::output::{files_below, remove, write};
use hebb::simulation::{Detail, MonitoredRun, Simulation, Tuning};
use hebb::study::{CHECKPOINT, as_network, read_checkpoint, write_run};
use hebb::{Overrides, Study};

use super::checkpoints::finishes_within;
use super::{DECAY, SPIKING};
use crate::common::{Lab, assert_close};
use crate::properties::state::assert_near;
use crate::properties::trajectory::settling_every;

/// The oldest format that is still read.
const OLDEST: u32 = 2;

/// Between them, the experiments in `tests/fixtures/storage` have every kind of storage and of state.
/// Gives the name of each one's checkpoint, and its network.
fn kinds_of_storage() -> Vec<(String, Network)> {
    let variants = |name: &str| {
        let study =
            Study::open(folder(0).with_file_name(format!("storage/{name}.toml")), &Overrides::default())
                .unwrap();
        let networks =
            study.variants().iter().map(|variant| as_network(&variant.experiment).unwrap().clone());
        networks
            .enumerate()
            .map(|(k, network)| (format!("storage/{name}-{k}.checkpoint.gz"), network))
            .collect::<Vec<_>>()
    };
    ["blocked", "rates", "spikes"].into_iter().flat_map(variants).collect()
}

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
    for (file, network) in kinds_of_storage() {
        // With a short period, so that the checkpoint holds every array.
        let (mut run, mut bytes) =
            (MonitoredRun::tuned(&network, Detail::Full, settling_every(16)), Vec::new());
        run.advance(network.steps() / 16 * 16, &mut ()).unwrap();
        run.renew_base();
        run.advance(u64::MAX, &mut ()).unwrap();
        let contents = |writer: &mut dyn Write| {
            put(writer, &(network.steps(), Vec::<u8>::new()))?;
            write_run(writer, &run.save().unwrap())
        };
        CHECKPOINT.seal(&mut bytes, contents).unwrap();
        write(&folder.join(file), all_of(GzEncoder::new(&bytes[..], Compression::best()))).unwrap();
    }
}

/// The state that was stored is the one that this release reaches, and leads on to the same.
#[test]
fn each_kind_of_storage_resumes_from_each_version() {
    for (version, (file, mut network)) in
        (OLDEST..=CHECKPOINT.version).flat_map(|it| std::iter::repeat(it).zip(kinds_of_storage()))
    {
        let bytes = all_of(GzDecoder::new(fs::File::open(folder(version).join(&file)).unwrap()));
        network.phases[0].steps += 40;
        let saved = read_checkpoint(&bytes, &network).unwrap();
        let tolerance = if network.precision == Precision::F32 { 1e-5 } else { 1e-9 };
        let mut unbroken = Simulation::new(&network);
        unbroken.advance(saved.base.step);
        assert!(saved.base.arrays.keys().any(|name| name.ends_with(".weights")), "{file}");
        // Format 2 kept only the spikes that were still on their way.
        let [mut stored, mut reached] =
            [Simulation::resume(&network, &saved.base).unwrap().state(), unbroken.state()];
        [&mut stored, &mut reached]
            .into_iter()
            .for_each(|state| state.arrays.retain(|name, _| !name.ends_with(".spikes")));
        assert_near(&stored, &reached, tolerance);

        let mut resumed = MonitoredRun::resume(&network, Detail::Full, Tuning::default(), saved).unwrap();
        resumed.advance(u64::MAX, &mut ()).unwrap();
        unbroken.advance(network.steps() - unbroken.steps_done());
        assert_near(&resumed.simulation().state(), &unbroken.state(), tolerance);
    }
}

#[test]
fn a_run_goes_on_with_the_synapses_that_it_has_followed() {
    let folder = folder(0).with_file_name("sampled");
    let study = Study::open(folder.join("experiment.toml"), &Overrides::default()).unwrap();
    let mut network = as_network(&study.variants()[0].experiment).unwrap().clone();
    network.phases[0].steps = 9000;
    let bytes = all_of(GzDecoder::new(fs::File::open(folder.join("run.checkpoint.gz")).unwrap()));
    let saved = read_checkpoint(&bytes, &network).unwrap();
    let mut resumed = MonitoredRun::resume(&network, Detail::Full, Tuning::default(), saved).unwrap();
    resumed.advance(u64::MAX, &mut ()).unwrap();
    let span = resumed.outcome(0).unwrap().whole;
    assert_eq!(span.end(), 9000);
    assert_eq!(span.projections[0].weights.values, vec![0.5; 1024 * span.times.len()]);
}

#[test]
fn a_run_that_began_in_format_1_is_refused_by_name() {
    let mut bytes = Vec::new();
    let first_format = Format { version: 1, ..CHECKPOINT };
    first_format
        .seal(&mut bytes, |writer| put(writer, &(9u64, Vec::<u8>::new())).and(put(writer, &0u8)))
        .unwrap();
    let refusal = read_checkpoint(&bytes, &kinds_of_storage()[0].1).err().unwrap().to_string();
    assert!(refusal.contains("format 1"), "{refusal}");
}

#[test]
fn stored_studies_of_each_version_resume_and_plot() {
    if std::env::var_os("HEBB_RENEW_FIXTURES").is_some() {
        renew(&folder(CHECKPOINT.version));
    }
    for version in OLDEST..=CHECKPOINT.version {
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
            // Format 2 drew other Poisson spikes, so only the rest of that run is the same.
            let tolerance = if (name, version) == ("spikes", 2) { 0.05 } else { 1e-9 };
            assert_close(&resumed, &unbroken, tolerance);
        }
    }
}
