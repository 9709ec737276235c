//! The cells of a text table: what separates them, and what each holds.

use super::{Hint, Layout, Purpose};
use crate::config::units::could_group_thousands;
use crate::config::{Error, Result};

/// What programs write for a missing or broken value.
const MISSING: [&str; 17] = [
    "na", "n/a", "nan", "-nan", "inf", "-inf", "infinity", "null", "none", "<na>", "-", "#n/a", "#nv",
    "#n/d", "#n/b", "#n/v", "#Н/Д",
];

pub fn is_missing(cell: &str) -> bool {
    // A spreadsheet's errors are in its own language: `#VALUE!`, `#WERT!`, `#¿NOMBRE?`.
    let shouted = || !cell.contains(|c: char| c.is_lowercase() || c.is_whitespace()) && cell.len() > 3;
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
        || (cell.starts_with('#') && cell.ends_with(['!', '?']) && shouted())
}

/// Whether a row that starts with this cell is a comment, and not a spreadsheet's error.
fn is_comment(cell: &str) -> bool {
    cell.starts_with(['#', '%']) && !is_missing(cell)
}

/// The lines that hold more than separators or a comment.
pub fn content_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| {
        let first = line.split([',', ';', '\t', ' ', '"']).find(|cell| !cell.trim().is_empty());
        first.is_some_and(|cell| !is_comment(cell))
    })
}

/// The comments above the table, without their marks.
pub fn leading_comments(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    lines.map_while(|line| line.strip_prefix(['#', '%']))
}

/// The titles in PyNN's comment `columns = [...]`, or else in the last one as NumPy writes it, and what separates them.
pub fn commented_header(text: &str) -> Option<(Vec<String>, u8)> {
    let listed = leading_comments(text).find_map(|comment| {
        comment.trim_start().strip_prefix("columns")?.trim_start().strip_prefix(['=', ':'])
    });
    let comment = listed.or_else(|| leading_comments(text).last())?;
    let between = separator(comment, false);
    let is_wrapping =
        |c: char| c.is_whitespace() || "\"'".contains(c) || (listed.is_some() && "[]()".contains(c));
    let titles = comment.split(char::from(between)).map(|title| title.trim_matches(is_wrapping));
    Some((titles.filter(|title| !title.is_empty()).map(str::to_owned).collect(), between))
}

/// The first of tab, semicolon and comma that `line` has outside quotes, or else the blank.
pub fn separator(line: &str, decimal_comma: bool) -> u8 {
    let line = line.split_once("# ").map_or(line, |(cells, _)| cells).trim();
    let occurs = |&mark: &u8| line.split('"').step_by(2).any(|outside| outside.contains(char::from(mark)));
    let marks: &[u8] = if decimal_comma { b"\t;" } else { b"\t;," };
    marks.iter().copied().find(occurs).unwrap_or(b' ')
}

pub struct Row<'a> {
    /// Less the last empty ones, which `length` counts too.
    pub cells: Vec<&'a str>,
    pub length: usize,
    pub line: usize,
}

/// Hands `visit` each row that is neither empty nor a comment.
pub fn for_each_row(text: &str, separator: u8, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let mut line_ends = text
        .bytes()
        .enumerate()
        .filter(|&(at, byte)| byte == b'\n' || (byte == b'\r' && text.as_bytes().get(at + 1) != Some(&b'\n')))
        .peekable();
    let mut line = 1;
    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(|error| Error::new(error.to_string()))? {
        let mut cells = Vec::with_capacity(record.len());
        let may_have_comment = record.as_slice().contains('#');
        for cell in record.iter().map(str::trim).filter(|cell| separator != b' ' || !cell.is_empty()) {
            let comment = may_have_comment.then(|| before_comment(cell)).flatten();
            cells.push(comment.unwrap_or(cell));
            if comment.is_some() {
                break;
            }
        }
        let length = cells.len();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        if cells.iter().find(|cell| !cell.is_empty()).is_some_and(|first| !is_comment(first)) {
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let start = text.len() - text[offset..].trim_start_matches(['\r', '\n']).len();
            line += std::iter::from_fn(|| line_ends.next_if(|&(at, _)| at < start)).count();
            visit(&Row { cells, length, line })?;
        }
    }
    Ok(())
}

/// What `cell` holds before a comment that ends its line, if it has one.
fn before_comment(cell: &str) -> Option<&str> {
    let (head, tail) = cell.split_once('#')?;
    let stands_alone = (head.is_empty() || head.ends_with(' ')) && (tail.is_empty() || tail.starts_with(' '));
    stands_alone.then(|| head.trim_end())
}

/// Reads numbers, and notes which marks they use.
#[derive(Default)]
pub struct Numbers {
    /// As the user said, if they did.
    pub decimal_comma: Option<bool>,
    pub points: bool,
    pub commas: bool,
    /// Whether a comma was seen that cannot be separating thousands.
    pub sure_comma: bool,
}

impl Numbers {
    pub fn read(&mut self, cell: &str) -> Option<f64> {
        let thousands = match self.decimal_comma {
            Some(true) if cell.contains('.') => '.',
            Some(false) if cell.contains(',') => ',',
            _ => return self.read_ungrouped(cell),
        };
        let groups_of_three = cell.split(thousands).skip(1).all(|group| {
            group.bytes().take_while(u8::is_ascii_digit).count() == 3
                && !cell.trim_start_matches('-').starts_with('0')
        });
        self.read_ungrouped(&cell.replace(thousands, "")).filter(|_| groups_of_three)
    }

    fn read_ungrouped(&mut self, cell: &str) -> Option<f64> {
        if let Ok(number) = cell.parse::<f64>() {
            self.points = self.points || cell.contains('.');
            return Some(number).filter(|number| number.is_finite());
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(cell)) {
            return Some(truth as f64);
        }
        let cell = cell.replace('−', "-");
        let number: f64 = cell.replacen(',', ".", 1).parse().ok()?;
        self.commas |= cell.contains(',');
        self.sure_comma |= cell.contains(',') && !could_group_thousands(&cell, ',');
        Some(number).filter(|number| number.is_finite())
    }
}

/// Whether a cell holds a number, with any marks.
pub fn is_number(cell: &str) -> bool {
    [None, Some(true), Some(false)]
        .into_iter()
        .any(|decimal_comma| Numbers { decimal_comma, ..Numbers::default() }.read(cell).is_some())
}

/// Whether a cell holds a name, and not a number or what was meant as one.
pub fn is_name(cell: &str) -> bool {
    !cell.is_empty() && !is_number(cell) && !is_missing(cell)
}

/// Whether a cell holds a name that is not likely to be a mistyped number.
pub fn is_word(cell: &str) -> bool {
    is_name(cell) && !cell.trim_start_matches(['-', '+', '.', '(']).starts_with(char::is_numeric)
}

/// Whether `text` is one column with decimal commas, where it could also be two of whole numbers.
pub fn is_decimal_column(text: &str, layout: &Layout) -> Result<bool> {
    let Hint { count, columns, purpose, .. } = layout.hint;
    let (mut rows, mut commas, mut sure) = (0, 0, false);
    for line in content_lines(text).map(str::trim) {
        let (head, tail) = line.split_once(',').unzip();
        if !is_number(line) || line.contains('.') || tail.is_some_and(|tail| tail.is_empty()) {
            if rows > 0 || tail.is_some() {
                return Ok(false);
            }
            continue;
        }
        rows += 1;
        commas += usize::from(tail.is_some());
        sure |= head == Some("-0") || tail.is_some_and(|tail| tail.len() > 1 && tail.starts_with('0'));
    }
    if commas == 0 || sure || count == Some(rows) || columns == Some(1) {
        return Ok(commas > 0);
    }
    // A spreadsheet writes no final 0 after a decimal comma, as in `1,0`.
    let two_columns = count == Some(2 * rows) || content_lines(text).any(|line| line.trim().ends_with(",0"));
    let may_have_header = matches!(purpose, Purpose::Patterns { .. }) && layout.header != Some(false);
    if commas == rows && (two_columns || (may_have_header && content_lines(text).next() == Some("0,1"))) {
        return Ok(false);
    }
    Err(Error::new("its commas could be decimal marks in one column, or separate two columns")
        .help("beside `file`, say `decimal = \",\"` for one column or `decimal = \".\"` for two"))
}
