//! What the titles of columns mean.

/// Something that a reader needs a column for, and the titles that programs give it. The first is ours.
pub type Role = &'static [&'static str];

const NEURON: Role = &[
    "neuron", "neurons", "cell", "cells", "unit", "units", "node", "sender", "senders", "cluster",
    "clusters", "gid", "gids", "id", "ids", "index", "indices", "idx", "i",
];
const TIME: Role = &["time", "times", "timestamp", "timestamps", "t", "ts", "step"];
/// `i` and `j` are as Brian2 and PyNN use them.
const PRE: Role = &["pre", "source", "sources", "src", "from", "presynaptic", "i"];
const POST: Role = &["post", "target", "targets", "tgt", "dst", "to", "postsynaptic", "j"];
const WEIGHT: Role = &["weight", "weights", "w", "strength", "efficacy"];

pub const SPIKE: &[Role] = &[NEURON, TIME];
pub const PAIR: &[Role] = &[PRE, POST, WEIGHT];

const INDEX: [&str; 9] = ["index", "idx", "id", "row", "rowname", "rownames", "no", "nr", "...1"];
/// What pandas calls the index of a table that it read and saved again.
pub const OLD_INDEX: &str = "Unnamed: 0";
/// Besides those of an index or a time.
const KEY: [&str; 9] =
    ["identifier", "trial", "sample", "subject", "frame", "epoch", "date", "seconds", "milliseconds"];
const LABEL: [&str; 5] = ["label", "labels", "class", "category", "target"];
/// Of sets of neurons or of runs, each of which counts its own neurons or its own time.
const GROUP: [&str; 2] = ["population", "trial"];
/// The spellings of each, with ours first, and its length in seconds.
const TIME_UNITS: [(&[&str], f64); 3] =
    [(&["s", "sec", "seconds"], 1.0), (&["ms", "msec", "milliseconds"], 1e-3), (&["us", "µs"], 1e-6)];

fn is_among(text: &str, titles: &[&str]) -> bool {
    titles.iter().any(|title| title.eq_ignore_ascii_case(text))
}

/// Those of `spike_time`, `Time (ms)` or `ImageId`, in lower case.
fn words(title: &str) -> Vec<String> {
    let letters: Vec<char> = title.chars().collect();
    let runs = letters.split(|c| !c.is_alphabetic());
    let words = runs.flat_map(|run| run.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase())));
    words.map(|word| word.iter().collect::<String>().to_lowercase()).collect()
}

/// Which of `roles` the first telling word names, so that `neuron_id` is a neuron and `time_index` a time.
pub fn role_of(title: &str, roles: &[Role]) -> Option<usize> {
    words(title).iter().find_map(|word| roles.iter().position(|role| is_among(word, role)))
}

pub fn is_exactly(title: &str, role: Role) -> bool {
    is_among(title, role)
}

pub fn is_index(title: &str) -> bool {
    is_among(title, &INDEX)
}

pub fn is_label(title: &str) -> bool {
    is_among(title, &LABEL)
}

pub fn is_group(title: &str) -> bool {
    is_among(title, &GROUP)
}

/// Whether it says which row this is, or when: `Id`, `sample_id` or `time (s)`, but not `t1` or `time_spent`.
pub fn is_key(title: &str) -> bool {
    let names_key = match &words(title)[..] {
        [.., last] if last == "id" => true,
        [word] => is_among(word, TIME) || is_among(word, &KEY),
        [word, next] => {
            is_among(word, TIME) && (time_unit(title).is_some() || is_among(next, &["step", "stamp"]))
        }
        _ => false,
    };
    is_index(title) || (names_key && !title.contains(char::is_numeric))
}

/// The unit that ends a title such as `time_ms`, and its length in seconds.
pub fn time_unit(title: &str) -> Option<(&'static str, f64)> {
    let last = words(title).pop()?;
    TIME_UNITS.into_iter().find(|(names, _)| is_among(&last, names)).map(|(names, length)| (names[0], length))
}

/// Whether they only number the columns, as `V1, V2`, `arr_0, arr_1` and `0, 1` do.
pub fn are_numbering(titles: &[&str]) -> bool {
    let mut stems = titles.iter().map(|title| title.trim_end_matches(char::is_numeric));
    stems.next().is_none_or(|first| stems.all(|stem| stem == first))
}
