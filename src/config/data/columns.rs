//! Which columns of a table a reader gets, where the user has not listed them.

use super::cells::{is_name, is_number};
use super::table::Table;
use super::titles::{self, Role};
use super::{Hint, Purpose};
use crate::config::{Error, Result};

impl Table {
    /// How many of the first columns name the rows. `index` is what the user said.
    pub fn row_names(&self, index: Option<bool>, hint: Hint) -> usize {
        match index {
            Some(stated) => usize::from(stated).min(self.width()),
            None if self.width() > 1 && self.holds_names(0) => 1,
            None => {
                let spare = self.width().saturating_sub(hint.least_columns.max(1));
                (0..spare).take_while(|&column| self.is_titled_as_index(column)).count()
            }
        }
    }

    fn is_titled_as_index(&self, column: usize) -> bool {
        let Some([title, rest @ ..]) = self.array.header.get(column..) else { return false };
        let corner = title.is_empty() || (is_name(title) && rest.iter().all(|title| is_number(title)));
        let rest_is_whole = !rest.iter().skip_while(|title| title.is_empty()).any(String::is_empty);
        (corner && rest_is_whole)
            || title.starts_with(titles::OLD_INDEX)
            || (titles::is_index(title) && self.counts_up(column))
    }

    /// The columns for a reader that gives this `hint`, less those that are `taken` by its labels.
    pub fn wanted(&self, index: Option<bool>, hint: Hint, taken: &[usize]) -> Result<Vec<usize>> {
        if index.is_none() {
            self.check_last_row()?;
        }
        let mut columns: Vec<usize> = (self.row_names(index, hint)..self.width()).collect();
        let is_kept = |column| column == 0 && index == Some(false);
        let is_key = |column| titles::is_key(self.title(column)) && !is_kept(column);
        let is_label = |column| titles::is_label(self.title(column)) && !is_kept(column);
        let holds_words = |column| self.holds_words(column);
        match hint.purpose {
            Purpose::Labels => {
                if let Some(column) = (0..self.width()).find(|&column| titles::is_label(self.title(column))) {
                    return Ok(vec![column]);
                }
                leave_out(&mut columns, is_key);
            }
            Purpose::Patterns { .. } => {
                leave_out(&mut columns, holds_words);
                leave_out(&mut columns, |column| taken.contains(&column));
                leave_out(&mut columns, is_key);
                leave_out(&mut columns, is_label);
            }
            _ => leave_out(&mut columns, holds_words),
        }
        if index.is_none() && self.starts_with_bare_index(&columns, hint)? {
            columns.remove(0);
        }
        leave_out(&mut columns, holds_words);
        match hint.purpose.roles() {
            _ if columns.is_empty() => Err(Error::new("it holds no numbers")),
            [] => Ok(columns),
            _ => self.by_role(columns, hint),
        }
    }

    /// Whether a first column that nothing marks as an index is one. Only the expected size can tell.
    fn starts_with_bare_index(&self, columns: &[usize], hint: Hint) -> Result<bool> {
        let [0, rest @ ..] = columns else { return Ok(false) };
        let counts =
            self.column(0).next().is_some_and(|first| first == 0.0 || first == 1.0) && self.counts_up(0);
        let fractions =
            || rest.iter().flat_map(|&column| self.column(column)).all(|value| value.fract() != 0.0);
        let telling = self.rows() > 2 || (self.rows() == 2 && fractions());
        if !self.is_text || rest.is_empty() || hint.least_columns > 1 || !counts || !telling {
            return Ok(false);
        }
        match (hint.count, hint.columns) {
            (Some(count), _) => Ok(count == self.rows() * rest.len()),
            (None, Some(width)) => Ok(width == rest.len()),
            (None, None) => Err(Error::new("its first column counts up, so it could be numbers or an index")
                .help("beside `file`, say `index = true` to skip it, or `index = false` to keep it")),
        }
    }

    /// One of `columns` for each role that the reader needs, and for any other that has a title.
    fn by_role(&self, columns: Vec<usize>, hint: Hint) -> Result<Vec<usize>> {
        let (roles, needed) = (hint.purpose.roles(), hint.least_columns);
        let refusal = |why: String| {
            let names: Vec<&str> = roles.iter().map(|role| role[0]).collect();
            let cure = format!("beside `file`, list the `columns` in the order {}", names.join(", "));
            Err(Error::new(why).help(cure))
        };
        let header: Vec<&str> = columns.iter().map(|&column| self.title(column)).collect();
        if titles::are_numbering(&header) && (header.len() > 1 || self.width() == 1 || header[0].is_empty()) {
            if columns.len() > roles.len() && columns.len() < self.width() {
                return refusal(format!(
                    "it has {} columns of numbers, and no title tells them apart",
                    columns.len()
                ));
            }
            return Ok(columns);
        }
        let mut found = Vec::new();
        for place in 0..roles.len() {
            match self.titled_as(&columns, roles, place)[..] {
                [first, second, ..] => {
                    let (first, second, role) = (self.title(first), self.title(second), roles[place][0]);
                    return refusal(format!(
                        "both `{first:.40}` and `{second:.40}` could be the column `{role}`"
                    ));
                }
                ref only => found.push(only.first().copied()),
            }
        }
        // What is left must be what is lacking, if it is just enough.
        let mut left: Vec<usize> =
            columns.into_iter().filter(|&column| !found.contains(&Some(column))).collect();
        if let Some(lacking) = found[..needed].iter().position(Option::is_none) {
            if left.len() != found[..needed].iter().filter(|column| column.is_none()).count() {
                return refusal(format!("no column of its header says `{}`", roles[lacking][0]));
            }
            found[..needed]
                .iter_mut()
                .rev()
                .filter(|column| column.is_none())
                .for_each(|column| *column = left.pop());
        }
        let mut found: Vec<usize> = found.into_iter().flatten().collect();
        if found[0] > found[1] && [self.title(found[0]), self.title(found[1])] == ["i", "j"] {
            if !hint.was_run {
                return refusal("`j` is the source here, but the target in Brian2 and PyNN".into());
            }
            found.swap(0, 1);
        }
        let varies = |column| self.column(column).any(|value| Some(value) != self.column(column).next());
        let mixes = |&column: &usize| titles::is_group(self.title(column)) && varies(column);
        match (0..self.width()).filter(|column| !found.contains(column)).find(mixes) {
            Some(group) => Err(Error::new(format!("its rows are of more than one `{}`", self.title(group)))
                .help(
                    "save each in a file of its own; to read them as one, list the `columns` beside `file`",
                )),
            None => Ok(found),
        }
    }

    /// Those of `columns` whose titles name the role at `place`, or else one that was left out but is surely meant.
    fn titled_as(&self, columns: &[usize], roles: &[Role], place: usize) -> Vec<usize> {
        let names_it = |&column: &usize| titles::role_of(self.title(column), roles) == Some(place);
        let is_exact = |&column: &usize| titles::is_exactly(self.title(column), roles[place]);
        let named: Vec<usize> = columns.iter().copied().filter(names_it).collect();
        // `target` goes before NEST's `target_thread`.
        let is_extended_by_all = |&column: &usize| {
            let extends =
                |title: &str| title.strip_prefix(self.title(column)).is_some_and(|rest| !rest.is_empty());
            named.iter().all(|&other| other == column || extends(self.title(other)))
        };
        match named.iter().copied().find(is_exact).filter(is_extended_by_all) {
            Some(column) => vec![column],
            None if named.is_empty() => {
                let holds_slips = |column| self.holds_names(column) && !self.holds_words(column);
                (0..self.width())
                    .filter(|column| is_exact(column) || (names_it(column) && holds_slips(*column)))
                    .collect()
            }
            None => named,
        }
    }
}

/// Drops the columns that are `unwanted`, unless that is all of them.
fn leave_out(columns: &mut Vec<usize>, unwanted: impl Fn(usize) -> bool) {
    if !columns.iter().all(|&column| unwanted(column)) {
        columns.retain(|&column| !unwanted(column));
    }
}
