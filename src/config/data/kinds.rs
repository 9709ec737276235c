//! Tells the kind of a data file from its first bytes.

use super::table::Table;
use super::{Layout, archive, binary, drawing, read_png, text};
use crate::config::store::decode_text;
use crate::config::{Error, Result};

const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";
const MATRIX_MARKET: &str = "%%MatrixMarket";

pub fn decode(bytes: &[u8], layout: &Layout) -> Result<Table> {
    let array = match bytes {
        [b'P', b'K', 3, 4, ..] => archive::read_npz(bytes, layout),
        _ if layout.array.is_some() => Err(Error::new("it is no .npz archive").help("remove `array`")),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => binary::read_npy(bytes),
        [0x89, b'P', b'N', b'G', ..] => read_png(bytes),
        [0, 0, 8..=14, 1..=8, ..] => binary::read_idx(bytes),
        _ => match foreign_kind(bytes) {
            Some(kind) => {
                Err(Error::new(format!("it is {kind}")).help("save its numbers as CSV, .npy or .npz"))
            }
            None => return decode_as_text(bytes, layout),
        },
    };
    array.map(Table::from)
}

/// The name of a kind that is common, but is not read.
fn foreign_kind(bytes: &[u8]) -> Option<&'static str> {
    // HDF5 may start after a block of the user's, of 512 bytes or that doubled any number of times.
    let doubled = std::iter::successors(Some(512usize), |start| start.checked_mul(2));
    let mut hdf5_starts = [0].into_iter().chain(doubled).map_while(|start| bytes.get(start..));
    match bytes {
        [b'M', b'A', b'T', b'L', b'A', b'B', b' ', b'7', b'.', b'3', b' ', b'M', b'A', b'T', ..] => {
            Some("a MAT-file in HDF5")
        }
        [b'M', b'A', b'T', b'L', b'A', b'B', b' ', _, b'.', _, b' ', b'M', b'A', b'T', ..] => {
            Some("a MAT-file")
        }
        [0x80, 2..=5, ..] => Some("a Python pickle"),
        _ => hdf5_starts.any(|rest| rest.starts_with(HDF5)).then_some("an HDF5 file, as SONATA and NWB use"),
    }
}

fn decode_as_text(bytes: &[u8], layout: &Layout) -> Result<Table> {
    let was_run = layout.hint.was_run;
    let text = if was_run { Ok(encoding_rs::UTF_8.decode(bytes).0) } else { decode_text(bytes) };
    if text.as_ref().map_or(bytes.contains(&0), |text| text.contains('\0')) {
        return Err(Error::new("it is neither text nor a known kind of file").help("save it as CSV in UTF-8"));
    }
    let text = text?;
    if !was_run
        && text
            .trim_start()
            .get(..MATRIX_MARKET.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(MATRIX_MARKET))
    {
        return Err(Error::new("it is a Matrix Market file")
            .help("read it with `scipy.io.mmread`, and save the whole matrix, or rows `pre, post, weight`"));
    }
    if drawing::is_drawing(&text) {
        return drawing::read_drawing(&text).map(Table::from);
    }
    text::read_table(&text, layout)
}
