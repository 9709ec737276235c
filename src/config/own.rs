//! The parameters of one rule or neuron: as stated beside it, or as its entry in the catalogue has them.

use std::cell::RefCell;
use std::sync::{LazyLock, OnceLock};

use super::context::Context;
use super::fields::Fields;
use super::formula::{Measure, Term, Time};
use super::tree::{Entry, Node, position};
use super::units::{Dimension, Quantity};
use super::{Error, Result};
use crate::model::catalogue;

/// An entry of the catalogue, ready to be read.
pub struct Named {
    pub name: &'static str,
    pub body: Node,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: &'static str,
    /// None where any fits.
    pub dimension: Option<Dimension>,
    /// A formula.
    pub default: Option<Node>,
    pub example: Option<f64>,
}

impl Parameter {
    /// `number` with its unit, as a user would state it.
    pub fn stated(&self, number: f64, with_units: bool) -> toml::Value {
        match self.dimension.filter(|&dimension| with_units && dimension != Dimension::PLAIN) {
            Some(dimension) => format!("{number} {}", dimension.unit()).into(),
            None => number.into(),
        }
    }

    /// `term`, the value of its default, with the unit that it is in.
    pub fn measured(&self, term: Term) -> Term {
        let dimension = self.dimension.filter(|&dimension| dimension != Dimension::PLAIN);
        let time = dimension.map_or(Time::Unknown, Time::from);
        Term { measure: dimension.map_or(Measure::Any, Measure::Firm), ..term }.with_time(time)
    }
}

impl Named {
    fn new(entry: &'static catalogue::Entry) -> Self {
        let parameters = entry.parameters.iter().map(|(name, parameter)| Parameter {
            name,
            dimension: Quantity::parse(&format!("1 {}", parameter.unit)).map(|unit| unit.dimension),
            default: parameter.default.as_deref().map(|text| Node::built_in(name, &text.into())),
            example: parameter.example,
        });
        let body = Node::built_in(&entry.name, &entry.body.clone().into());
        Self { name: &entry.name, body, parameters: parameters.collect() }
    }

    pub fn rule(name: &str) -> Option<&'static Self> {
        static RULES: LazyLock<Vec<OnceLock<Named>>> = LazyLock::new(|| slots(catalogue::rules()));
        Self::find(catalogue::rules(), &RULES, name)
    }

    pub fn neuron(name: &str) -> Option<&'static Self> {
        static NEURONS: LazyLock<Vec<OnceLock<Named>>> = LazyLock::new(|| slots(catalogue::neurons()));
        Self::find(catalogue::neurons(), &NEURONS, name)
    }

    fn find(
        entries: &'static [catalogue::Entry],
        slots: &'static [OnceLock<Self>],
        name: &str,
    ) -> Option<&'static Self> {
        let index = position(entries.iter().map(|entry| entry.name.as_str()), name.trim())?;
        Some(slots[index].get_or_init(|| Self::new(&entries[index])))
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

fn slots(entries: &[catalogue::Entry]) -> Vec<OnceLock<Named>> {
    entries.iter().map(|_| OnceLock::new()).collect()
}

/// Where a parameter's value comes from.
pub enum Given<'a> {
    /// With the dimension that it must have.
    Stated(&'a Node, Option<Dimension>),
    Default(&'static Node, &'static Parameter),
    /// From `[parameters]`.
    Shared(Term),
}

pub struct Own<'a> {
    table: Fields<'a>,
    named: Option<&'static Named>,
    stated: Vec<&'a Entry>,
    read: RefCell<Vec<bool>>,
}

impl<'a> Own<'a> {
    pub fn new(table: Fields<'a>, named: Option<&'static Named>) -> Self {
        let stated: Vec<&Entry> = table.others().collect();
        Self { table, named, read: RefCell::new(vec![false; stated.len()]), stated }
    }

    pub fn stated(&self) -> impl Iterator<Item = &'a Entry> {
        self.stated.iter().copied()
    }

    fn listed(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.named.into_iter().flat_map(|named| &named.parameters).map(|parameter| parameter.name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.stated
            .iter()
            .map(|(name, _)| &**name)
            .filter(|_| self.named.is_none())
            .chain(self.listed().map(|name| name as &str))
    }

    /// Refuses a key that the catalogue's entry does not have.
    pub fn check_listed(&self) -> Result<()> {
        let unlisted = self.stated().find(|(name, _)| position(self.listed(), name).is_none());
        match self.named.zip(unlisted) {
            Some((named, (name, node))) => {
                let error = node.key_error(format!("is no parameter of `{}`", named.name));
                Err(error
                    .suggest(name, self.listed())
                    .suggest_close(name, self.listed().chain(self.table.known())))
            }
            None => Ok(()),
        }
    }

    /// Where the value of `name` comes from, if it is a parameter here.
    pub fn given(&self, context: &Context, name: &str) -> Result<Option<Given<'a>>> {
        let listed = self.named.and_then(|named| named.parameter(name));
        let mut names = self.stated.iter().map(|(name, _)| &**name);
        let index =
            if listed.is_some() { position(names, name) } else { names.position(|other| other == name) };
        if let Some(index) = index {
            self.read.borrow_mut()[index] = true;
            return Ok(Some(Given::Stated(
                &self.stated[index].1,
                listed.and_then(|listed| listed.dimension),
            )));
        }
        let Some(listed) = listed else { return Ok(None) };
        if let Some(default) = &listed.default {
            return Ok(Some(Given::Default(default, listed)));
        }
        let shared = context.parameter(name).ok_or_else(|| self.needs(context, name))?;
        if let Some(wanted) = listed.dimension {
            let amount = (shared.expr.as_number().unwrap_or(1.0), shared.measure);
            let taken = |error: Error| error.within(format!("with `{name}` from [parameters]"));
            context.check_unit(&self.table, amount, wanted).map_err(taken)?;
        }
        Ok(Some(Given::Shared(shared.clone())))
    }

    pub fn lists(&self, name: &str) -> bool {
        self.listed().any(|other| other == name)
    }

    /// The refusal of a catalogue's entry without its parameter `name`.
    pub fn needs(&self, context: &Context, name: &str) -> Error {
        let listed = self.named.and_then(|named| named.parameter(name));
        let example = listed.and_then(|listed| Some(listed.stated(listed.example?, context.dt.is_some())));
        let error = self.table.error(format!("needs `{name}`"));
        example
            .into_iter()
            .fold(error, |error, example| error.help(format!("add, say, `{name} = {example}`")))
    }

    /// Refuses a parameter that no equation has read.
    pub fn check_all_read(&self) -> Result<()> {
        let unread = self.read.borrow().iter().position(|read| !read);
        unread.map(|index| self.stated[index]).map_or(Ok(()), |(name, node)| {
            let error = node.key_error("is a parameter that no equation uses").help("remove it");
            Err(error.suggest_close(name, self.table.known()))
        })
    }
}
