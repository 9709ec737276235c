//! The saved state of one run.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{Error, Result, unusable};
use super::monitor::Alarm;
use super::subject::Course;
use crate::engine::{Detail, Simulation};
use crate::model::Network;
use crate::output::sealed::{Format, put, take};
use crate::output::{AtPath, Durability, Mark, link, recording_name};

/// Its version covers the engine's state too. `tests/fixtures` keeps a checkpoint of each.
pub const CHECKPOINT: Format = Format { tag: "hebb checkpoint", version: 2 };

/// What precedes the engine's state.
#[derive(Serialize, Deserialize)]
struct Header {
    /// The length that the run was to have.
    steps: u64,
    marks: Vec<Mark>,
}

/// Where and when a run saves itself.
pub(super) struct Keep<'a> {
    /// The run goes on from here, if it exists.
    pub path: PathBuf,
    /// For the state at the end, from which the run can be extended.
    pub last: Option<PathBuf>,
    pub alarm: &'a mut Alarm,
    /// Is shown the course so far at each checkpoint.
    pub preview: Option<&'a dyn Fn(Course) -> Result<()>>,
}

impl Keep<'_> {
    pub fn finish(&self, save: impl FnOnce(&Path, Durability) -> Result<()>) -> Result<()> {
        let Some(last) = self.last.as_ref().filter(|_| self.alarm.is_on()) else { return Ok(()) };
        if !self.path.exists() {
            return save(last, Durability::Cached);
        }
        save(&self.path, Durability::Synced)?;
        Ok(link(&self.path, last)?)
    }
}

pub(super) fn save(
    path: &Path,
    network: &Network,
    simulation: &mut Simulation,
    marks: Vec<Mark>,
    durability: Durability,
) -> Result<()> {
    Ok(CHECKPOINT.write(path, durability, |writer| {
        put(writer, &Header { steps: network.steps(), marks })?;
        simulation.save(writer)
    })?)
}

pub(super) fn load(path: &Path, network: &Network, detail: Detail) -> Result<(Simulation, Vec<Mark>)> {
    let loaded =
        CHECKPOINT.open(path).and_then(|mut reader| read(&mut reader, network, detail).reading(path));
    loaded.map_err(unusable)
}

fn read(reader: &mut dyn Read, network: &Network, detail: Detail) -> io::Result<(Simulation, Vec<Mark>)> {
    let header: Header = take(reader)?;
    Ok((Simulation::load(network, detail, reader)?, header.marks))
}

/// Goes on from the bytes of a checkpoint of this network.
pub fn read_checkpoint(bytes: &[u8], network: &Network) -> io::Result<Simulation> {
    let mut reader = Cursor::new(bytes);
    CHECKPOINT.unseal(&mut reader)?;
    Ok(read(&mut reader, network, Detail::Full)?.0)
}

/// Refuses a checkpoint that is damaged or of a longer run, or whose recordings in `data` are not whole.
pub(super) fn verify(path: &Path, network: &Network, data: &Path) -> Result<()> {
    let header = CHECKPOINT.open(path).and_then(|mut reader| take::<Header>(&mut reader).reading(path));
    let header = header.map_err(unusable)?;
    if network.steps() < header.steps {
        return Err(Error::refused(
            format!(
                "the saved run is {} steps long, and this one is shorter: {}",
                header.steps,
                network.steps()
            ),
            "--resume can only make a run longer; run with --restart to begin again",
        ));
    }
    let mut recordings = network.record.recordings.iter().zip(header.marks);
    recordings
        .try_for_each(|(recording, mark)| mark.verify(&data.join(recording_name(network, recording.what))))
        .map_err(unusable)
}
