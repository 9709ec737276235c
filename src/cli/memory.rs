//! What the terminal says of a memory, before and after it runs.

use serde_json::{Value, json};

use super::console::{BOLD, counted, paint, paragraphs, prefix, table};
use crate::analysis::{MemoryFigures, rounded};
use crate::memory::{Diagnosis, EXAMPLES, Outcome};
use crate::model::{Learning, Memory};
use crate::study::{Run, Trajectory};

/// The most inputs, and outputs, for which the numbers are written out.
const WORKED_INPUTS: usize = 10;
const WORKED_OUTPUTS: usize = 4;
/// Past this many variants, their numbers would bury the result.
const WORKED_RUNS: usize = 4;

/// What would run, for people and as JSON.
pub fn plan(memory: &Memory) -> (String, Value) {
    let (count, inputs, outputs) = (memory.count(), memory.inputs(), memory.outputs());
    let epochs = match &memory.learning {
        Learning::Stepwise(stepwise) => format!(" in {}", counted(stepwise.epochs, "epoch")),
        _ => String::new(),
    };
    let synapses = inputs * outputs - if memory.self_connections { 0 } else { inputs };
    let rows = memory.probes.iter().map(|probe| {
        let some = |elements: usize| if elements > 0 { elements.to_string() } else { String::new() };
        let passes = format!("{}{}", probe.passes, if probe.asynchronous { ", async" } else { "" });
        [
            probe.name.clone(),
            (count * probe.trials).to_string(),
            some(probe.occluded),
            some(probe.flipped),
            passes,
        ]
    });
    let text = format!(
        "{} of {} and {}, stored in {} by {}{epochs}\n{}",
        counted(count, "pattern"),
        counted(inputs, "input"),
        counted(outputs, "output"),
        counted(synapses, "synapse"),
        memory.learning.label(),
        table(["probe", "trials", "occluded", "flipped", "passes"], &rows.collect::<Vec<_>>())
    );
    let probes: Vec<_> = memory.probes.iter().map(|probe| &probe.name).collect();
    let sizes = json!({ "patterns": count, "inputs": inputs, "outputs": outputs, "synapses": synapses, "probes": probes });
    (text, json!({ "steps": memory.presentations(), "memory": sizes }))
}

/// Nothing for runs of networks.
pub fn results(runs: &[Run]) -> String {
    let each = || runs.iter().filter_map(|run| Some((run, run.summary.whole.memory.as_ref()?)));
    let variant = |run: &Run| run.variant.clone().unwrap_or_default();
    let probes = each().flat_map(|(run, figures)| {
        figures.probes.iter().map(|(name, probe)| {
            [variant(run), name.clone(), paint(BOLD, rounded(probe.exact)), shown(probe.error, 1e-24)]
        })
    });
    let patterns = each().map(|(run, figures)| {
        let [mean, largest, crosstalk] = [figures.mean_overlap, figures.largest_overlap, figures.crosstalk]
            .map(|figure| figure.map(|figure| shown(figure, 1e-12)).unwrap_or_default());
        let rank = figures.rank.map(|rank| rank.to_string()).unwrap_or_default();
        [variant(run), figures.patterns.to_string(), rank, mean, largest, crosstalk]
    });
    let headings = ["variant", "patterns", "rank", "mean overlap", "largest overlap", "crosstalk / signal"];
    let tables = [
        table(headings, &patterns.collect::<Vec<_>>()),
        table(["variant", "probe", "exact", "error"], &probes.collect::<Vec<_>>()),
    ];
    let worked =
        each().filter(|_| runs.len() <= WORKED_RUNS).filter_map(|(run, figures)| worked(run, figures));
    paragraphs(worked.chain(tables))
}

/// `W` and each response, where they are few enough to hold against a book.
fn worked(run: &Run, figures: &MemoryFigures) -> Option<String> {
    let Trajectory::Memory(Outcome { diagnosis: Some(Diagnosis { weights, splits, .. }), probes, .. }) =
        &run.trajectory
    else {
        return None;
    };
    if figures.patterns > EXAMPLES || figures.inputs.max(figures.outputs) > WORKED_INPUTS {
        return None;
    }
    let matrix = aligned((0..weights.rows()).map(|row| weights.row(row)));
    let matrix: String = matrix.iter().map(|row| format!("  {row}\n")).collect();
    let is_narrow = figures.outputs <= WORKED_OUTPUTS;
    let columns = [
        aligned(splits.iter().map(|split| &split.target[..])),
        aligned(splits.iter().map(|split| if is_narrow { &split.signal[..] } else { &[] })),
        aligned(splits.iter().map(|split| if is_narrow { &split.crosstalk[..] } else { &[] })),
        aligned(probes[0].examples.iter().map(|example| &example.response[..])),
    ];
    let row = |k: usize| {
        let [target, signal, crosstalk, response] = columns.each_ref().map(|column| column[k].clone());
        [k.to_string(), target, signal, crosstalk, response]
    };
    let rows: Vec<_> = (0..splits.len()).map(row).collect();
    let responses = table(["pattern", "target", "signal", "+ crosstalk", "response"], &rows);
    Some(format!("{} =\n{matrix}{responses}", paint(BOLD, prefix(run.variant.as_deref()) + "W")))
}

/// What is below `rounding` reads 0.
fn shown(value: f64, rounding: f64) -> String {
    rounded(if value.abs() < rounding { 0.0 } else { value })
}

/// Each row in brackets, with its numbers beneath those of the others.
fn aligned<'a>(rows: impl Iterator<Item = &'a [f64]> + Clone) -> Vec<String> {
    let largest = rows.clone().flatten().fold(0.0, |largest, value| value.abs().max(largest));
    let rounding = 1e-12 * largest.max(1e-2);
    let width = rows.clone().flatten().map(|&value| shown(value, rounding).len()).max().unwrap_or(0);
    let line = |row: &[f64]| {
        let cells: Vec<_> = row.iter().map(|&value| format!("{:>width$}", shown(value, rounding))).collect();
        if row.len() > 1 { format!("[{}]", cells.join("  ")) } else { cells.concat() }
    };
    rows.map(line).collect()
}
