//! Binary files that only `hebb` reads back: a tag, a format version, the contents and a checksum.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::error::{AtPath, Result, invalid};
use super::files::{BUFFER, Durability, replace_with};

const CHECKSUM_LENGTH: u64 = 8;

/// Passes bytes on, and sums them up.
pub(super) struct Hashing<W> {
    pub inner: W,
    pub hasher: Xxh3,
}

impl<W> Hashing<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: Xxh3::new() }
    }

    pub fn checksum(&self) -> u64 {
        self.hasher.digest()
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// The checksum of a reader's next `bytes`.
pub(super) fn checksum(reader: impl Read, bytes: u64) -> io::Result<u64> {
    let mut hashing = Hashing::new(io::sink());
    io::copy(&mut BufReader::with_capacity(BUFFER, reader.take(bytes)), &mut hashing)?;
    Ok(hashing.checksum())
}

/// A kind of sealed file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Opens the file, and names it in messages.
    pub tag: &'static str,
    /// The latest. Earlier ones open too.
    pub version: u32,
}

impl Format {
    pub fn seal(
        self,
        to: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(BUFFER, Hashing::new(to));
        writer.write_all(self.tag.as_bytes())?;
        writer.write_all(&self.version.to_le_bytes())?;
        fill(&mut writer)?;
        let hashing = writer.into_inner()?;
        hashing.inner.write_all(&hashing.checksum().to_le_bytes())
    }

    /// Checks the whole file before any of it is believed, leaves `reader` at the contents, and gives their version.
    pub fn unseal(self, reader: &mut (impl Read + Seek)) -> io::Result<u32> {
        let damaged = |how: &str| invalid(format!("the {} is damaged: {how}", self.tag));
        let start = self.tag.len() as u64 + 4;
        let sealed = reader.seek(SeekFrom::End(0))?.checked_sub(CHECKSUM_LENGTH).filter(|&end| end >= start);
        let sealed = sealed.ok_or_else(|| damaged("it is cut short"))?;
        reader.rewind()?;
        if checksum(&mut *reader, sealed)? != u64::from_le_bytes(read_array(reader)?) {
            return Err(damaged("its checksum does not match"));
        }
        reader.rewind()?;
        let mut tag = vec![0; self.tag.len()];
        reader.read_exact(&mut tag)?;
        match u32::from_le_bytes(read_array(reader)?) {
            _ if tag != self.tag.as_bytes() => Err(invalid(format!("it is no {}", self.tag))),
            version if version <= self.version => Ok(version),
            version => Err(invalid(format!(
                "the {} has format {version}, and this release reads up to format {}: install a newer hebb",
                self.tag, self.version
            ))),
        }
    }

    pub fn write(
        self,
        path: &Path,
        durability: Durability,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        replace_with(path, durability, |writer| self.seal(writer, fill))
    }

    pub fn open(self, path: &Path) -> Result<BufReader<File>> {
        Ok(self.open_versioned(path)?.1)
    }

    pub fn open_versioned(self, path: &Path) -> Result<(u32, BufReader<File>)> {
        let mut file = File::open(path).reading(path)?;
        let version = self.unseal(&mut file).reading(path)?;
        Ok((version, BufReader::with_capacity(BUFFER, file)))
    }
}

fn read_array<const N: usize>(reader: &mut dyn Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Writes one value of a sealed file's contents.
pub fn put(writer: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    writer.write_all(&(bytes.len() as u64).to_le_bytes())?;
    writer.write_all(&bytes)
}

/// Reads what [`put`] wrote.
pub fn take<T: DeserializeOwned>(reader: &mut dyn Read) -> io::Result<T> {
    let length = u64::from_le_bytes(read_array(reader)?);
    let mut bytes = Vec::new();
    reader.take(length).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(|error| invalid(format!("its contents are damaged: {error}")))
}

/// Reads `count` numbers as they lie in memory. A false count takes no more memory than the file is long.
pub fn take_numbers<P: bytemuck::Pod>(reader: &mut dyn Read, count: u64) -> io::Result<Vec<P>> {
    let mut numbers = Vec::new();
    while (numbers.len() as u64) < count {
        let done = numbers.len();
        numbers.resize(count.min((done + BUFFER) as u64) as usize, P::zeroed());
        reader
            .read_exact(bytemuck::cast_slice_mut(&mut numbers[done..]))
            .map_err(|_| invalid("it is cut short"))?;
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    const FORMAT: Format = Format { tag: "hebb note", version: 3 };

    fn sealed(format: Format) -> Vec<u8> {
        let mut bytes = Vec::new();
        format.seal(&mut bytes, |writer| put(writer, &("text", 0.1))).unwrap();
        bytes
    }

    fn read(bytes: &[u8]) -> io::Result<(String, f64)> {
        let mut reader = Cursor::new(bytes);
        FORMAT.unseal(&mut reader)?;
        take(&mut reader)
    }

    #[test]
    fn any_flipped_bit_or_cut_is_noticed() {
        let bytes = sealed(FORMAT);
        assert_eq!(read(&bytes).unwrap(), ("text".into(), 0.1));
        for place in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[place] ^= 1 << (place % 8);
            assert!(read(&flipped).unwrap_err().to_string().contains("damaged"));
            assert!(read(&bytes[..place]).unwrap_err().to_string().contains("damaged"));
        }
    }

    #[test]
    fn a_later_format_is_named() {
        let error = read(&sealed(Format { version: 4, ..FORMAT })).unwrap_err();
        assert!(error.to_string().contains("has format 4"), "{error}");
    }
}
