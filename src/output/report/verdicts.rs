//! The verdicts that open the report.

use minijinja::{Value, context};

use super::{Report, ReportedVariant, list};
use crate::analysis::{ProjectionFigures, Regime, Summary};
use crate::charts::SweepResults;
use crate::charts::draw::number::{count, counted, short};

pub fn of(report: &Report) -> Value {
    match report.sweep {
        Some(results) => list(of_sweep(results)),
        None => list(report.variants.iter().flat_map(of_run)),
    }
}

fn of_run(variant: &ReportedVariant) -> Vec<Value> {
    let Some(Summary { whole, phases, .. }) = variant.summary else { return Vec::new() };
    let dt = variant.network().and_then(|network| network.dt);
    let card = |subject: &str, word: String, text: String, notes: Vec<String>| {
        context! { variant => variant.name, subject, word, text, notes => list(notes) }
    };
    let projection = |(index, (name, figures)): (usize, (&String, &ProjectionFigures))| {
        let (verdict, mut notes) = (figures.verdict, figures.notes.clone());
        let detail = verdict.growth.and(verdict.detail(dt)).map(|detail| format!(" Growth is {detail}."));
        let by_phase = phases.iter().filter_map(|(phase, figures)| {
            Some(format!("{phase}: {}", figures.projections.get(name)?.verdict.regime))
        });
        let by_phase = by_phase.collect::<Vec<_>>().join(", ");
        notes.extend(variant.forecasts.get(index).and_then(|forecast| forecast.as_ref()?.disagreement()));
        notes.extend((phases.len() > 1).then(|| format!("Phase by phase, {by_phase}.")));
        card(name, verdict.regime.to_string(), figures.evidence.clone() + &detail.unwrap_or_default(), notes)
    };
    let overflow = whole.stop().map(|(step, why)| {
        card("run", "stopped".into(), format!("In step {}, {why}.", count(step)), Vec::new())
    });
    let is_news = |(_, (_, figures)): &(usize, (&String, &ProjectionFigures))| {
        figures.verdict.regime != Regime::Static || !figures.notes.is_empty() || whole.projections.len() == 1
    };
    let rates = whole.populations.iter().filter_map(|(name, figures)| {
        let text = format!("{} in all.", counted(figures.spikes?, "spike"));
        Some(card(name, format!("{} Hz", short(figures.rate_hz?)), text, Vec::new()))
    });
    let memory = whole.memory.iter().flat_map(|figures| super::memory::verdicts(variant.name, figures));
    whole
        .projections
        .iter()
        .enumerate()
        .filter(is_news)
        .map(projection)
        .chain(overflow)
        .chain(rates)
        .chain(memory)
        .collect()
}

/// How many points of the sweep fell in each regime.
fn of_sweep(results: &SweepResults) -> impl Iterator<Item = Value> {
    results.variants.iter().enumerate().flat_map(move |(index, variant)| {
        results.regimes(index).map(move |(projection, tally)| {
            let shares: Vec<_> = tally.iter().map(|(word, points)| format!("{} {word}", count(*points))).collect();
            let total = counted(tally.iter().map(|(_, points)| points).sum(), "point");
            let word = if let [(word, _)] = tally[..] { word } else { "mixed" };
            context! { variant, subject => projection, word, text => format!("Of {total}: {}.", shares.join(", ")) }
        })
    })
}
