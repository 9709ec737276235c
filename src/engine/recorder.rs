//! Hands what `[record]` asks for to the observer.

use std::io;
use std::ops::Range;

use super::state::State;
use super::{Observer, Weights};
use crate::model::{Network, Record, Recorded, Recording};

/// The step after the next one, from `now` on, whose weights or variables are recorded.
pub fn next_stop(record: &Record, now: u64) -> u64 {
    let reads_state = record
        .recordings
        .iter()
        .any(|recording| matches!(recording.what, Recorded::Weights { .. } | Recorded::Variable { .. }));
    if reads_state { now.next_multiple_of(record.every) + 1 } else { u64::MAX }
}

/// Records the `steps` that were just made, which do not go past [`next_stop`].
pub fn record(
    record: &Record,
    steps: Range<u64>,
    state: &mut State,
    observer: &mut dyn Observer,
) -> io::Result<()> {
    let due = || (steps.start.next_multiple_of(record.every)..steps.end).step_by(record.every as usize);
    for (index, Recording { what, only }) in record.recordings.iter().enumerate() {
        let mut send = |row: &[f64]| match only {
            Some(only) => observer.row(index, &only.iter().map(|&neuron| row[neuron]).collect::<Vec<_>>()),
            None => observer.row(index, row),
        };
        match *what {
            Recorded::Activity { population } => {
                let history = state.signals[population].activity.as_ref().expect("what is recorded is kept");
                due().try_for_each(|step| send(history.row(step)))?;
            }
            Recorded::Spikes { population } => {
                spikes(index, steps.clone(), &state.signals[population].spikes, only.as_deref(), observer)?
            }
            _ if due().next().is_none() => {}
            Recorded::Variable { population, variable } => {
                state.settle();
                send(
                    &state.layers[population]
                        .iter()
                        .flat_map(|layer| layer.variable(variable))
                        .collect::<Vec<_>>(),
                )?;
            }
            Recorded::Weights { projection } => {
                state.catch_up();
                observer.row(index, weights(state, projection, only.as_deref()).values())?;
            }
        }
    }
    Ok(())
}

fn spikes(
    index: usize,
    steps: Range<u64>,
    log: &super::spike_log::SpikeLog,
    only: Option<&[usize]>,
    observer: &mut dyn Observer,
) -> io::Result<()> {
    let only: Option<std::collections::HashSet<usize>> = only.map(|only| only.iter().copied().collect());
    let mut fired = Vec::new();
    for step in steps {
        fired.clear();
        fired.extend(
            log.at(step)
                .iter()
                .filter(|&&neuron| only.as_ref().is_none_or(|only| only.contains(&(neuron as usize)))),
        );
        if !fired.is_empty() {
            observer.spikes(index, step, &fired)?;
        }
    }
    Ok(())
}

fn weights(state: &State, projection: usize, only: Option<&[usize]>) -> Weights {
    let (layer, link) = state.link(projection);
    layer.export(link, 0, only, true)
}

pub fn row_shape(network: &Network, recording: usize, state: &State) -> Vec<usize> {
    let Recording { what, only } = &network.record.recordings[recording];
    match *what {
        Recorded::Weights { projection } => match weights(state, projection, only.as_deref()) {
            Weights::Matrix { pre, post, .. } => vec![post, pre],
            rows => vec![rows.values().len()],
        },
        Recorded::Activity { population }
        | Recorded::Variable { population, .. }
        | Recorded::Spikes { population } => {
            vec![only.as_ref().map_or(network.circuit().populations[population].size, Vec::len)]
        }
    }
}
