//! The old bytes going in, and the named arrays coming out.

use std::collections::HashMap;
use std::io::{self, Read};

use bytemuck::Pod;
use serde::de::DeserializeOwned;

use crate::ir::Address;
use crate::model::Precision;
use crate::output::sealed::{take, take_numbers};

pub fn misfit() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the saved state does not fit the experiment")
}

pub struct Reader<'a> {
    bytes: &'a mut dyn Read,
    arrays: HashMap<Address, Vec<f64>>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a mut dyn Read) -> Self {
        Self { bytes, arrays: HashMap::new() }
    }

    /// Something whose size the run decided.
    pub fn value<V: DeserializeOwned>(&mut self) -> io::Result<V> {
        take(self.bytes)
    }

    pub fn numbers<P: Pod>(&mut self, count: usize) -> io::Result<Vec<P>> {
        take_numbers(self.bytes, count as u64)
    }

    pub fn number<P: Pod>(&mut self) -> io::Result<P> {
        Ok(self.numbers(1)?[0])
    }

    /// Numbers in the precision of a layer's weights.
    pub fn reals(&mut self, precision: Precision, count: usize) -> io::Result<Vec<f64>> {
        match precision {
            Precision::F64 => self.numbers(count),
            Precision::F32 => Ok(self.numbers::<f32>(count)?.into_iter().map(f64::from).collect()),
        }
    }

    /// Appends to a variable's array.
    pub fn add(&mut self, address: Address, values: &[f64]) {
        self.arrays.entry(address).or_default().extend(values);
    }

    pub fn take_array(&mut self, address: Address) -> Option<Vec<f64>> {
        self.arrays.remove(&address)
    }
}
