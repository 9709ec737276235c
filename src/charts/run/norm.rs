//! Norm, selectivity and saturation over time, with the runs as lines in one panel.

use indexmap::IndexMap;

use super::page::Study;
use super::part::ProjectionRun;
use crate::charts::Sketch;
use crate::charts::common::{compared, theory};
use crate::charts::draw::{Axis, Grid, Panel};
use crate::simulation::WeightStats;

const CAPTION: &str = "Figures of all weights over time. The norm is Euclidean. Selectivity is \
    1 − |mean w| / max |w|, averaged over the targets: at 0, every input counts alike and nothing is stored.";

pub fn sketches(study: &Study) -> Vec<Sketch> {
    // Runs that count steps cannot share an axis with runs that count seconds.
    let mut groups: IndexMap<_, Vec<ProjectionRun>> = IndexMap::new();
    for part in study.projections() {
        groups.entry((part.name(), part.run.network.dt.is_some())).or_default().push(part);
    }
    study.pages(groups.values().map(|parts| grid(study, parts)), CAPTION)
}

fn grid(study: &Study, parts: &[ProjectionRun]) -> Grid {
    let clocks = parts.iter().map(|part| study.clock(part.run));
    let clock = clocks.fold(study.clock(parts[0].run), |a, b| if b.end() > a.end() { b } else { a });
    let trace = |part: &ProjectionRun, steps: &[u64], values: &mut dyn Iterator<Item = f64>| -> Vec<_> {
        steps
            .iter()
            .zip(values)
            .map(|(&step, value)| [clock.at_step_of(part.run.network, step), value])
            .collect()
    };
    let panel = |y: Axis, figure: fn(&WeightStats) -> f64| -> Panel {
        let title = format!("{} of {}", y.label, parts[0].name());
        let line = |(index, part): (usize, &ProjectionRun)| {
            let line = compared(trace(part, part.times(), &mut part.track.stats.iter().map(figure)), index);
            part.run.name.into_iter().fold(line, |line, name| line.label(name))
        };
        clock.panel(y).title(title).with(parts.iter().enumerate().map(line))
    };
    let ever = |test: fn(&WeightStats) -> bool| parts.iter().any(|part| part.track.stats.iter().any(test));

    let log = parts.iter().any(|part| part.needs_log(study.settings.weight_scale));
    let expected = parts.iter().filter_map(|part| {
        let course = part.theory()?;
        Some(theory(
            trace(part, &course.times, &mut course.norm.iter().copied()),
            part.run.name.unwrap_or("Norm"),
        ))
    });
    let mut panels =
        vec![panel(Axis::new("Norm").log(log).including([0.0]), |stats| stats.norm).with(expected)];
    if parts.iter().any(|part| part.projection.from.size() > 1) {
        panels.push(panel(Axis::new("Selectivity").including([0.0, 1.0]), |stats| stats.selectivity));
    }
    if ever(|stats| stats.saturated_fraction > 0.0 && stats.count > 1) {
        let y = Axis::new("Share at a bound").including([0.0, 1.0]);
        panels.push(
            panel(y, |stats| stats.saturated_fraction).title(format!("Saturation of {}", parts[0].name())),
        );
    }
    if ever(|stats| stats.pruned > 0) {
        panels.push(panel(Axis::new("Synapses").whole().including([0.0]), |stats| stats.count as f64));
    }
    Grid::new(panels).height(0.9)
}
