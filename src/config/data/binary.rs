//! NumPy's `.npy` files, and IDX files such as MNIST's.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Array, check_count};
use crate::config::{Error, Result};

/// Far more than the header of any plain array takes.
const NPY_HEADER_BYTES: usize = 1024;

#[derive(Clone, Copy)]
enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// How one number is stored.
#[derive(Clone, Copy)]
struct Element {
    kind: Kind,
    size: usize,
    big_endian: bool,
}

impl Element {
    fn bits(self, bytes: &[u8]) -> u128 {
        let push = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }

    fn read(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match (self.kind, self.size) {
            (Kind::Unsigned, _) => bits as u64 as f64,
            (Kind::Signed, size) => ((bits as i64) << (64 - 8 * size) >> (64 - 8 * size)) as f64,
            (Kind::Float, 2) => half::f16::from_bits(bits as u16).into(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, 8) => f64::from_bits(bits as u64),
            (Kind::Float, _) => extended(bits),
        }
    }

    fn read_all(self, bytes: &[u8], shape: &[usize]) -> Result<Vec<f64>> {
        let count: f64 = shape.iter().map(|&length| length as f64).product();
        check_count(count)?;
        let Some(bytes) = bytes.get(..count as usize * self.size) else {
            return Err(Error::new(format!("it ends before the last of its {count} numbers")));
        };
        if self.size > 8 && !are_surely_extended(bytes.chunks(self.size).map(|bytes| self.bits(bytes))) {
            return Err(Error::new(
                "it holds 128-bit `longdouble` numbers, whose form differs between machines",
            )
            .help("save `array.astype(\"float64\")`"));
        }
        let values: Vec<f64> = bytes.chunks(self.size).map(|bytes| self.read(bytes)).collect();
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(Error::new(format!("its element {index} is not a finite number"))),
            None => Ok(values),
        }
    }
}

/// Whether these can only be x86's `longdouble`, which has 80 bits and then any padding.
/// Arm's has its exponent where that padding is, and the header calls both the same.
fn are_surely_extended(mut all: impl Iterator<Item = u128> + Clone) -> bool {
    let fits_x86 = |bits: u128| if bits >> 64 & 0x7fff == 0 { bits as u64 == 0 } else { bits >> 63 & 1 == 1 };
    // Zero, the exponents that a 64-bit number can have, and what is not finite.
    let fits_arm = |bits: u128| bits << 1 == 0 || matches!(bits >> 112 & 0x7fff, 0x3bcd..=0x43fe | 0x7fff);
    all.clone().all(|bits| bits == 0) || (all.clone().all(fits_x86) && !all.all(fits_arm))
}

/// The `longdouble` of x86.
fn extended(bits: u128) -> f64 {
    let (fraction, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    let size = fraction as f64 / 2f64.powi(63) * 2f64.powi(exponent - 16383);
    if bits >> 79 & 1 == 1 { -size } else { size }
}

/// Keeps from the header's parser, which trusts its input, whatever no plain array has.
fn check_npy_header(bytes: &[u8]) -> Result<()> {
    let start = if bytes.get(6) == Some(&1) { 10 } else { 12 };
    let length =
        bytes.get(8..start).unwrap_or(&[0xff; 2]).iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let header =
        bytes.get(start..start + length.min(NPY_HEADER_BYTES)).filter(|_| length <= NPY_HEADER_BYTES);
    let header =
        String::from_utf8_lossy(header.ok_or_else(|| Error::new("its header is damaged or too long"))?);
    if header.matches(['(', '[', '{']).count() > 2 {
        return Err(not_plain());
    }
    let shape = header.split(['(', ')']).nth(1).unwrap_or_default();
    let lengths = shape.split(',').map(str::trim).filter(|length| !length.is_empty());
    check_count(
        lengths.map(|length| length.parse().map_or(f64::INFINITY, |n: u64| n.max(1) as f64)).product(),
    )
}

fn not_plain() -> Error {
    Error::new("it does not hold plain real numbers").help("save `array.astype(float)`")
}

pub fn read_npy(mut bytes: &[u8]) -> Result<Array> {
    check_npy_header(bytes)?;
    let header = NpyHeader::from_reader(&mut bytes).map_err(|error| Error::new(error.to_string()))?;
    let DType::Plain(stored) = header.dtype() else { return Err(not_plain()) };
    let size = stored.size_field() as usize;
    let kind = match (stored.type_char(), size) {
        (TypeChar::Bool | TypeChar::Uint, 1..=8) => Kind::Unsigned,
        (TypeChar::Int, 1..=8) => Kind::Signed,
        (TypeChar::Float, 2 | 4 | 8 | 12 | 16) => Kind::Float,
        _ => return Err(not_plain()),
    };
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let values =
        Element { kind, size, big_endian: stored.endianness() == Endianness::Big }.read_all(bytes, &shape)?;
    if header.order() == Order::C {
        return Ok(Array::new(shape, values));
    }
    let stored_at = |index: usize| {
        let axes = shape.iter().zip(header.strides()).rev();
        axes.fold((index, 0), |(rest, at), (length, &stride)| {
            (rest / length, at + rest % length * stride as usize)
        })
        .1
    };
    let values: Vec<f64> = (0..values.len()).map(|index| values[stored_at(index)]).collect();
    Ok(Array::new(shape, values))
}

/// Pictures of bytes are scaled to run from 0 to 1.
pub fn read_idx(bytes: &[u8]) -> Result<Array> {
    let (kind, size) = match bytes[2] {
        0x08 => (Kind::Unsigned, 1),
        0x09 => (Kind::Signed, 1),
        0x0b => (Kind::Signed, 2),
        0x0c => (Kind::Signed, 4),
        0x0d => (Kind::Float, 4),
        0x0e => (Kind::Float, 8),
        _ => return Err(Error::new("it is an IDX file of an unknown type")),
    };
    let Some((lengths, data)) = bytes[4..].split_at_checked(4 * usize::from(bytes[3])) else {
        return Err(Error::new("it ends within its IDX header"));
    };
    let shape: Vec<usize> =
        lengths.as_chunks().0.iter().map(|&length| u32::from_be_bytes(length) as usize).collect();
    let mut values = Element { kind, size, big_endian: true }.read_all(data, &shape)?;
    if bytes[2] == 0x08 && shape.len() > 2 {
        values.iter_mut().for_each(|value| *value /= 255.0);
    }
    Ok(Array::new(shape, values))
}
