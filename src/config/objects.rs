//! An experiment as a program holds it: tables, lists and arrays, with no text.

use std::collections::HashSet;
use std::sync::Arc;

use npyz::WriterBuilder;

use super::store::Held;
use super::tree::{Node, Value};
use super::{Result, limits};

/// The values of an experiment file, and arrays.
#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Flag(bool),
    Integer(i64),
    Float(f64),
    Text(String),
    List(Vec<Tree>),
    /// The order of the keys counts, as it does in a file.
    Table(Vec<(String, Tree)>),
    /// Stands for nested lists of its numbers. As the value of `file`, it stands for an `.npy` file of them.
    Array {
        shape: Vec<usize>,
        /// With the last axis varying fastest.
        values: Arc<[f64]>,
    },
}

impl Tree {
    pub fn table<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Table(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn array(shape: impl Into<Vec<usize>>, values: impl Into<Arc<[f64]>>) -> Self {
        Self::Array { shape: shape.into(), values: values.into() }
    }

    /// As the reader takes it, and the files that its arrays stand for.
    pub(super) fn to_node(&self) -> Result<(Node, Held)> {
        let mut held = Held::new();
        let root = self.node(&Place { path: String::new(), indexed: String::new(), depth: 0 }, &mut held)?;
        Ok((root, held))
    }

    fn node(&self, place: &Place, held: &mut Held) -> Result<Node> {
        let node = Node::without_text(&place.path, &place.indexed);
        let too_deep = format_args!("is nested deeper than the limit of {}", limits::TREE_DEPTH);
        let axes = if let Self::Array { shape, .. } = self { shape.len() } else { 0 };
        node.require(place.depth + axes <= limits::TREE_DEPTH, too_deep)?;
        Ok(node.with(match self {
            Self::Flag(flag) => Value::Flag(*flag),
            Self::Integer(whole) => Value::Integer(*whole),
            Self::Float(number) => Value::Float(*number),
            Self::Text(text) => Value::text(text),
            Self::List(items) => {
                let items = items.iter().enumerate().map(|(index, item)| item.node(&place.item(index), held));
                Value::list(items.collect::<Result<_>>()?)
            }
            Self::Table(entries) => {
                node.check_key_count(entries.len())?;
                let mut keys = HashSet::new();
                let entries = entries.iter().map(|(key, value)| {
                    let inner = value.node(&place.key(key), held)?;
                    inner.require(keys.insert(key), "is given twice").map(|()| (key.as_str().into(), inner))
                });
                Value::Table(entries.collect::<Result<_>>()?)
            }
            Self::Array { shape, values } => {
                let count = values.len();
                let fits =
                    shape.iter().try_fold(1, |all: usize, &length| all.checked_mul(length)) == Some(count);
                node.require(fits, format_args!("has the shape {shape:?}, but {count} numbers"))?;
                if place.is_file() {
                    Value::text(hold(&node, &place.indexed, shape, values, held)?)
                } else {
                    check_listable(&node, shape)?;
                    lists(&node, shape, values)
                }
            }
        }))
    }
}

/// Where a value stands in a tree.
struct Place {
    /// As refusals name it in a file too.
    path: String,
    /// With the index in each list, which a file's line would tell.
    indexed: String,
    depth: usize,
}

impl Place {
    fn key(&self, key: &str) -> Self {
        let join = |head: &str| if head.is_empty() { key.to_owned() } else { format!("{head}.{key}") };
        Self { path: join(&self.path), indexed: join(&self.indexed), depth: self.depth + 1 }
    }

    fn item(&self, index: usize) -> Self {
        Self { path: self.path.clone(), indexed: format!("{}[{index}]", self.indexed), depth: self.depth + 1 }
    }

    fn is_file(&self) -> bool {
        self.path.rsplit('.').next().is_some_and(|key| key.eq_ignore_ascii_case("file"))
    }
}

/// Results hold the experiment as text, which must stay small enough to be read again.
fn check_listable(node: &Node, shape: &[usize]) -> Result<()> {
    let items: f64 = shape.iter().map(|&length| length.max(1) as f64).product();
    let too_many = format_args!("has {items} numbers, and the limit of a list is {}", limits::LISTED_VALUES);
    node.require(items <= limits::LISTED_VALUES as f64, too_many)
        .map_err(|error| error.help("give the array as the `file` of a table"))
}

fn lists(node: &Node, shape: &[usize], values: &[f64]) -> Value {
    let Some((&length, inner)) = shape.split_first() else { return Value::Float(values[0]) };
    let size: usize = inner.iter().product();
    Value::list((0..length).map(|k| node.with(lists(node, inner, &values[k * size..][..size]))).collect())
}

/// Adds an array to the `held` files, and gives its name. Equal arrays are one file.
fn hold(node: &Node, place: &str, shape: &[usize], values: &[f64], held: &mut Held) -> Result<String> {
    let too_many = format_args!("has {} numbers, and the limit is {}", values.len(), limits::DATA_VALUES);
    node.require(values.len() as u64 <= limits::DATA_VALUES, too_many)?;
    let bytes = npy(shape, values).map_err(|error| node.error(format!("cannot be held as .npy: {error}")))?;
    if let Some((name, _)) = held.iter().find(|(_, other)| ***other == bytes) {
        return Ok(name.clone());
    }
    let name = format!("{place}.{}.npy", held.len());
    held.insert(name.clone(), bytes.into());
    Ok(name)
}

fn npy(shape: &[usize], values: &[f64]) -> std::io::Result<Vec<u8>> {
    let (mut bytes, shape) = (Vec::new(), Vec::from_iter(shape.iter().map(|&length| length as u64)));
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd()?;
    writer.extend(values.iter().copied())?;
    writer.finish().map(|()| bytes)
}

impl From<bool> for Tree {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for Tree {
    fn from(whole: i64) -> Self {
        Self::Integer(whole)
    }
}

impl From<f64> for Tree {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&str> for Tree {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
