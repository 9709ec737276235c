//! What the command prints: outcomes on standard output, news and errors on standard error.
//!
//! `anstream` drops the colours where the stream is no terminal, or `NO_COLOR` is set.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use super::Status;
use crate::study::{Error, Result};

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub struct Console {
    pub quiet: bool,
    json: bool,
}

impl Console {
    pub fn new(quiet: bool, json: bool) -> Self {
        Self { quiet, json }
    }

    /// Prints what a command is there to produce, whatever the options. A closed pipe is no error.
    pub fn emit(&self, text: &str) -> Result<()> {
        let mut stdout = anstream::stdout().lock();
        match writeln!(stdout, "{}", text.trim_end()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::Failed(format!("cannot write to standard output: {error}")))
            }
            _ => Ok(()),
        }
    }

    /// Prints text for people, unless they asked for quiet or for JSON.
    pub fn say(&self, text: &str) -> Result<()> {
        if self.quiet || self.json { Ok(()) } else { self.emit(text) }
    }

    /// Prints a failed expectation, which even `--quiet` lets through.
    pub fn warn(&self, text: &str) -> Result<()> {
        if self.json { Ok(()) } else { self.emit(text) }
    }

    /// Ends a command with its outcome, in the form that was asked for.
    pub fn conclude(&self, text: &str, json: impl FnOnce() -> Value) -> Result<Status> {
        if self.json { self.emit(&format!("{:#}", json())) } else { self.say(text) }.map(|()| Status::Done)
    }

    pub fn news(&self, text: &str) {
        if !self.quiet {
            to_stderr(text);
        }
    }

    pub fn error(&self, error: &Error) {
        to_stderr(&match error {
            Error::Refused(refusal) => refusal.render(true),
            Error::Failed(reason) => format!("{}: {reason}", paint(BAD, "error")),
            Error::Interrupted => error.to_string(),
        });
    }

    /// Ends a command with an error.
    pub fn fail(&self, error: &Error) -> Status {
        let status = Status::from(error);
        self.error(error);
        if self.json {
            // The first error is the one to tell.
            let _ =
                self.emit(&format!("{:#}", json!({ "error": error.to_string(), "status": status as u8 })));
        }
        status
    }
}

fn to_stderr(text: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Columns under faint headings. A column without any text is left out.
pub fn table<const N: usize>(headings: [&str; N], rows: &[[String; N]]) -> String {
    let length =
        |cell: &str| anstream::adapter::strip_str(cell).map(|part| part.chars().count()).sum::<usize>();
    let widest = |column: usize| rows.iter().map(|row| length(&row[column])).max().filter(|&width| width > 0);
    let widths: Vec<_> = (0..N).filter_map(|k| Some((k, widest(k)?.max(length(headings[k]))))).collect();
    let line = |row: &[String; N]| {
        let cells =
            widths.iter().map(|&(k, width)| row[k].clone() + &" ".repeat(width - length(&row[k]) + 2));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    let headings = headings.map(|heading| paint(FAINT, heading));
    if rows.is_empty() { String::new() } else { [&headings].into_iter().chain(rows).map(line).collect() }
}

/// The blocks that hold any text, with an empty line between them.
pub fn paragraphs(blocks: impl IntoIterator<Item = String>) -> String {
    let blocks: Vec<_> = blocks.into_iter().filter(|block| !block.is_empty()).collect();
    blocks.iter().map(|block| block.trim_end()).collect::<Vec<_>>().join("\n\n")
}

/// Starts a line about a variant, where there are variants.
pub fn prefix(variant: Option<&str>) -> String {
    variant.map(|name| format!("{name}: ")).unwrap_or_default()
}

/// `1 step`, `2 steps`.
pub fn counted<N: Display>(count: N, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
