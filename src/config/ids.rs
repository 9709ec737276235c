//! Rows that name neurons: spikes, and pairs.

use super::Result;
use super::context::Context;
use super::data::{Array, Hint, Purpose};
use super::tree::Node;
use super::values::Units;

/// The largest whole number that every file can hold exactly.
const HIGHEST_ID: u64 = 1 << 53;

/// How the rows of `node` number one set of neurons.
#[derive(Clone, Copy)]
pub struct Ids<'a> {
    node: &'a Node,
    purpose: Purpose<'a>,
    first: f64,
}

impl Ids<'_> {
    /// The index among `size` neurons of the `id` that stands in `row`.
    pub fn index(&self, row: usize, id: f64, size: usize) -> Result<u32> {
        let (first, index) = (self.first, id - self.first);
        if index >= 0.0 && index < size as f64 && id.fract() == 0.0 {
            return Ok(index as u32);
        }
        let error =
            self.node.error(format!("names the neuron {id} in row {}, which does not exist", row + 1));
        let range = format!("neurons count from {first} to {}", first + (size - 1) as f64);
        Err(error.help(match self.purpose {
            _ if !self.node.is_table() => range,
            _ if id.fract() == 0.0 => {
                format!("{range}; if the file counts from another id, say `first_id` beside `file`")
            }
            Purpose::Spikes => "if the times come first, say `columns = [1, 0]` beside `file`".into(),
            _ => "beside `file`, list the `columns` in the order pre, post, weight".into(),
        }))
    }
}

impl Context<'_> {
    /// The rows at `node`, and how each of their `N` columns of neurons counts.
    pub fn rows_with_ids<'a, const N: usize>(
        &self,
        node: &'a Node,
        purpose: Purpose<'a>,
        least_columns: usize,
    ) -> Result<(Array, [Ids<'a>; N])> {
        let (mut ids, mut source) = ([Ids { node, purpose, first: 0.0 }; N], node.clone());
        if node.is_table()
            && let Some(first) = node.fields("data_with_ids")?.optional("first_id")
        {
            let stated = first.items();
            if ![1, N].contains(&stated.len()) {
                return Err(first.expected(if N == 1 { "a number" } else { "a number, or [pre, post]" }));
            }
            for (ids, first) in ids.iter_mut().zip(stated.iter().cycle()) {
                ids.first = self.count(first, 0..=HIGHEST_ID)? as f64;
            }
            source = node.without(&["first_id"]);
        }
        let hint = Hint { purpose, least_columns, ..Hint::default() };
        Ok((self.array(&source, Units::default(), hint)?.0, ids))
    }
}
