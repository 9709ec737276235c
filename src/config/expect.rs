//! `[[expect]]`.

use super::Result;
use super::context::Context;
use super::fields::{Fields, key_among};
use super::tree::{Node, Value};
use crate::model::figures::{FIGURES, Figure, Part};
use crate::model::{Expectation, Subject, Wanted};

/// What expectations and charts can name.
pub struct Parts<'a> {
    parts: Vec<(&'a str, Part)>,
    phases: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    pub fn of(subject: &'a Subject) -> Self {
        let network = match subject {
            Subject::Network(network) => network,
            Subject::Memory(memory) => {
                let probes = memory.probes.iter().map(|probe| (probe.name.as_str(), Part::Probe));
                return Self { parts: probes.collect(), phases: Vec::new() };
            }
        };
        let circuit = network.circuit();
        let projections =
            circuit.projections.iter().map(|projection| (projection.name.as_str(), Part::Projection));
        let populations = circuit.populations.iter().map(|population| {
            (
                population.name.as_str(),
                if population.spikes() { Part::SpikingPopulation } else { Part::Population },
            )
        });
        let phases = network.phases.iter().filter_map(|phase| phase.name.as_deref()).collect();
        Self { parts: projections.chain(populations).collect(), phases }
    }

    /// The part that `node` names, and its figures.
    fn named(&self, node: &Node) -> Result<(&'a str, impl Iterator<Item = &'static Figure> + Clone + use<>)> {
        let (name, part) = self.parts[node.among(self.parts.iter().map(|(name, _)| *name))?];
        let applies = move |figure: &&Figure| {
            figure.part == part || (figure.part, part) == (Part::Population, Part::SpikingPopulation)
        };
        Ok((name, FIGURES.iter().filter(applies)))
    }

    /// The name of the part at `node`, in its own letter case.
    pub fn part(&self, node: &Node) -> Result<String> {
        self.named(node).map(|(name, _)| name.to_owned())
    }

    /// The `PART.FIGURE` at `node`, which a phase's name may precede.
    pub fn column(&self, node: &Node) -> Result<String> {
        let keys: Vec<&str> = node.text()?.rsplitn(3, '.').collect();
        let [figure, part, before @ ..] = &keys[..] else {
            return Err(node.expected("PART.FIGURE, such as \"w.norm\""));
        };
        let (part, figures) = self.named(&node.with(Value::text(*part)))?;
        let names: Vec<&str> = figures.map(|figure| figure.name).collect();
        let figure = names[node.with(Value::text(*figure)).among(names.iter().copied())?];
        Ok([before, &[part, figure]].concat().join("."))
    }
}

/// Which of a file's variants is being read.
#[derive(Clone, Copy, Default)]
pub struct Among<'a> {
    pub variants: &'a [String],
    pub index: Option<usize>,
}

pub fn read(context: &Context, top: Fields, parts: &Parts, among: Among) -> Result<Vec<Expectation>> {
    let mut expectations = Vec::new();
    for node in top.items("expect") {
        let fields = node.fields("expect")?;
        let variant = fields.read("variant", |node| node.among(among.variants.iter().map(String::as_str)))?;
        if variant.is_some() && variant != among.index {
            continue;
        }
        let (of, figures) = parts.named(fields.need("of")?)?;
        let phase =
            fields.read("phase", |node| Ok(parts.phases[node.among(parts.phases.iter().copied())?]))?;
        let figures: Vec<&Figure> = figures.collect();
        node.require(fields.others().next().is_some(), "names no figure, so it expects nothing")?;
        for entry @ (key, node) in fields.others() {
            let index = key_among(entry, figures.iter().map(|figure| figure.name));
            let figure = figures[index.map_err(|error| {
                error.suggest_close(key, fields.known().chain(figures.iter().map(|f| f.name)))
            })?];
            expectations.push(Expectation {
                of: of.to_owned(),
                phase: phase.map(str::to_owned),
                figure: figure.name.to_owned(),
                wanted: wanted(context, node, figure)?,
                line: node.span().and_then(|span| span.line()).unwrap_or(0),
            });
        }
    }
    Ok(expectations)
}

fn wanted(context: &Context, node: &Node, figure: &Figure) -> Result<Wanted> {
    if !figure.words.is_empty() {
        let listed = if node.is_table() { node.fields("excluded")?.need("not")? } else { node };
        listed.require(!listed.items().is_empty(), "is an empty list, so it expects nothing")?;
        let word = |item: &Node| Ok(figure.words[item.among(figure.words.iter().copied())?].to_owned());
        let words = listed.items().iter().map(word).collect::<Result<_>>()?;
        return Ok(Wanted::Words { words, excluded: node.is_table() });
    }
    if !node.is_table() || node.get("expr").is_some() {
        return context.number(node, None).map(Wanted::Number);
    }
    let fields = node.fields("wanted")?;
    let [min, max] = ["min", "max"].map(|key| fields.read(key, |node| context.number(node, None)));
    match (min?, max?) {
        (None, None) => Ok(Wanted::Near {
            near: context.number(fields.need("near")?, None)?,
            within: context.non_negative(fields.need("within")?, None)?,
        }),
        (Some(min), Some(max)) if min > max => Err(node.error("has `min` above `max`, so it can never hold")),
        (min, max) => Ok(Wanted::Range { min, max }),
    }
}
