//! Which way of cutting up a network a saved state follows.

use std::io::{self, Read, Write};

use super::archive::ensure;

/// A state is saved as it lies in memory. So a run keeps the edition that it began with,
/// whichever release goes on with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edition {
    First = 1,
    /// Parts of other sizes, deferred changes, fading receptors, and eligibilities that pay by periods.
    #[default]
    Second = 2,
}

impl Edition {
    /// Added to the number. The first edition began without one, with a length that is never this large.
    const MARK: u64 = 0xed17 << 48;

    pub fn save(self, writer: &mut dyn Write) -> io::Result<()> {
        writer.write_all(&(Self::MARK + self as u64).to_le_bytes())
    }

    /// Also gives the rest of the state.
    pub fn load(reader: &mut dyn Read) -> io::Result<(Self, impl Read)> {
        let mut start = [0; 8];
        ensure(reader.read_exact(&mut start).is_ok())?;
        let number = u64::from_le_bytes(start).checked_sub(Self::MARK);
        let edition =
            [Self::First, Self::Second].into_iter().find(|&known| known as u64 == number.unwrap_or(1));
        ensure(edition.is_some())?;
        let unread = if number.is_some() { Vec::new() } else { start.to_vec() };
        Ok((edition.unwrap_or_default(), io::Cursor::new(unread).chain(reader)))
    }
}
