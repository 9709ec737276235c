//! Any bytes load as a checkpoint or are refused, also where their checksum is right.
#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use hebb::Study;
use hebb::simulation::{Detail, MonitoredRun, Tuning};
use hebb::study::{CHECKPOINT, as_network, read_checkpoint};

const EXPERIMENT: &str = include_str!("../../tests/fixtures/format-3/spikes/experiment.toml");
const SAVED: &[u8] = include_bytes!("../../tests/fixtures/format-3/spikes/out/.hebb/unfinished/run-0.checkpoint");
static STUDY: LazyLock<Study> = LazyLock::new(|| Study::from_text(EXPERIMENT).unwrap());

libfuzzer_sys::fuzz_target!(|input: (u16, u8, &[u8])| {
    let (place, replaced, bytes) = input;
    let network = as_network(&STUDY.variants()[0].experiment).unwrap();
    let resume = |bytes: &[u8]| MonitoredRun::resume(network, Detail::Full, Tuning::default(), read_checkpoint(bytes, network)?);
    let _ = resume(bytes);

    // Random bytes never get past the checksum, so they also go into a real state, which is sealed anew.
    let mut saved = Cursor::new(SAVED);
    CHECKPOINT.unseal(&mut saved).unwrap();
    let mut contents = SAVED[saved.position() as usize..SAVED.len() - size_of::<u64>()].to_vec();
    let start = usize::from(place) % contents.len();
    contents.splice(start..contents.len().min(start + usize::from(replaced)), bytes.iter().copied());
    let mut sealed = Vec::new();
    CHECKPOINT.seal(&mut sealed, |writer| writer.write_all(&contents)).unwrap();
    let _ = resume(&sealed);
});
