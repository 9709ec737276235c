//! `[projections]`.

mod connect;
mod delay;
mod upkeep;
mod weights;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Result;
use super::context::Context;
use super::fields::Fields;
use super::population::Receptors;
use super::rule::{self, Host};
use super::tree::{Entry, Node, Value};
use crate::model::{Delay, Endpoint, Model, Output, Population, Projection, Var};

pub fn read_all(
    context: &Context,
    entries: &[Entry],
    populations: &[Population],
    receptors: &[Receptors],
) -> Result<Vec<Projection>> {
    let projections = entries.iter().map(|(name, node)| {
        let fields = node.fields("projection")?;
        let (from, to) =
            (endpoint(fields.need("from")?, populations)?, endpoint(fields.need("to")?, populations)?);
        let (pre, post) = (&populations[from.population], &populations[to.population]);
        let receptors = &receptors[to.population];
        let projection = Projection::plain(name, from, to);
        Draft { context, fields, pre, post, projection }.read(populations, receptors)
    });
    let projections: Vec<Projection> = projections.collect::<Result<_>>()?;
    check_loops(&projections, entries, populations).map(|()| projections)
}

/// A projection while its table is read into it.
struct Draft<'a> {
    context: &'a Context<'a>,
    fields: Fields<'a>,
    pre: &'a Population,
    post: &'a Population,
    projection: Projection,
}

impl Draft<'_> {
    fn read(mut self, populations: &[Population], receptors: &Receptors) -> Result<Projection> {
        let (context, fields) = (self.context, self.fields);
        let saved_weights = self.connect()?;
        let bounds = self.bounds()?;
        self.projection.bounds = bounds;
        self.projection.gain = context.plain_number(fields.need("gain")?)?;
        self.projection.learning = fields.flag("learning")?;
        self.projection.delay = self.delay()?;
        let host =
            Host { populations, pre: self.pre, post: self.post, targets: self.projection.to.size(), bounds };
        self.projection.rule = fields.read("rule", |node| rule::read(context, node, host))?;
        if self.projection.rule.as_ref().is_some_and(|rule| !rule.cumsums.is_empty()) {
            let is_shared = matches!(self.projection.delay, Delay::Steps(_));
            fields.optional("delay").map_or(Ok(()), |delay| {
                delay.require(is_shared, "must be one for all synapses where the rule has `cumsum_post`")
            })?;
        }
        self.projection.normalize = fields.read("normalize", |node| self.normalize(node))?;
        self.projection.prune = fields.read("prune", |node| self.prune(node))?;
        self.projection.short_term = fields.read("short_term", |node| self.short_term(node))?;
        let extent = self.weights(saved_weights)?;
        if self.pre.spikes() && !receptors.is_empty() {
            let receptor = receptors.named_by(&fields)?;
            self.projection.receptor = Some(receptor);
            if receptors.is_conductance(receptor) && self.can_transmit_negative(extent) {
                return Err(receptors.negative(fields.optional("weights").unwrap_or(&fields), receptor));
            }
        } else {
            fields.forbid(&["receptor"], "is for spikes that reach spiking neurons")?;
            self.check_input_is_read()?;
        }
        Ok(self.projection)
    }

    fn check_input_is_read(&self) -> Result<()> {
        let Model::Equations(equations) = &self.post.model else { return Ok(()) };
        let output = match &equations.output {
            Output::Rate(activity) => activity,
            Output::Spikes(firing) => &firing.condition,
        };
        let mut expressions = equations.variables.iter().map(|variable| &variable.derivative).chain([output]);
        let heard =
            self.projection.gain == 0.0 || expressions.any(|expr| expr.reads(|var| var == Var::Input));
        self.fields
            .need("to")?
            .require(heard, "names neurons whose equations never read `input`, so nothing would reach them")
    }
}

/// `NAME`, or `NAME[start:end]` with either end left out.
fn endpoint(node: &Node, populations: &[Population]) -> Result<Endpoint> {
    let names = populations.iter().map(|population| population.name.as_str());
    let Some((name, range)) = node.text()?.split_once('[') else {
        return node
            .among(names)
            .map(|population| Endpoint { population, range: 0..populations[population].size });
    };
    let population = node.with(Value::text(name)).among(names)?;
    let size = populations[population].size;
    let end =
        |text: &str, open: usize| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
    let ends = range.trim_end().strip_suffix(']').and_then(|range| range.split_once(':'));
    let range = ends.and_then(|(start, stop)| Some(end(start, 0)?..end(stop, size)?));
    let range = range.filter(|range| !range.is_empty() && range.end <= size).ok_or_else(|| {
        node.error(format!("is no range of the {size} neurons of `{name}`"))
            .help(format!("write `{name}[start:end]`, where `end` is the first neuron left out"))
    })?;
    Ok(Endpoint { population, range })
}

/// Refuses rate populations that each need the other's activity of the same step.
fn check_loops(projections: &[Projection], entries: &[Entry], populations: &[Population]) -> Result<()> {
    let is_rate =
        |end: &Endpoint| !populations[end.population].spikes() && !populations[end.population].is_input();
    let immediate = |p: &Projection| p.delay == Delay::Steps(0) && is_rate(&p.from) && is_rate(&p.to);
    let edges = projections
        .iter()
        .filter(|p| immediate(p))
        .map(|p| (p.from.population as u32, p.to.population as u32));
    for group in kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges)) {
        let inside = |end: &Endpoint| group.iter().any(|node| node.index() == end.population);
        if let Some(last) = projections.iter().rposition(|p| immediate(p) && inside(&p.from) && inside(&p.to))
        {
            let names: Vec<&str> = group.iter().map(|node| populations[node.index()].name.as_str()).collect();
            let error = entries[last]
                .1
                .error(format!("closes a loop of rate populations with no delay: {}", names.join(", ")));
            return Err(error.help("give one projection of the loop `delay = \"1 step\"`"));
        }
    }
    Ok(())
}
