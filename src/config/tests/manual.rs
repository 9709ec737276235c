use std::fs;
use std::path::PathBuf;

use super::*;
use crate::config::{keys, schema};
use crate::model::catalogue;

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")
}

fn pages() -> impl Iterator<Item = String> {
    let paths = fs::read_dir(docs()).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .map(|path| fs::read_to_string(path).unwrap())
}

pub fn examples() -> Vec<String> {
    let of_page = |page: String| -> Vec<String> {
        page.split("```toml").skip(1).filter_map(|rest| rest.split("```").next()).map(Into::into).collect()
    };
    pages().flat_map(of_page).collect()
}

#[test]
fn every_example_in_the_manual_loads() {
    for example in examples() {
        open_in(&docs(), &example, &[]).unwrap_or_else(|error| panic!("{error}\nin\n{example}"));
    }
    assert!(examples().len() >= 10);
}

#[test]
fn the_manual_has_each_entry_of_the_catalogue_as_it_is() {
    for (page, entries) in [("rules.md", catalogue::rules()), ("neurons.md", catalogue::neurons())] {
        let text = fs::read_to_string(docs().join(page)).unwrap();
        for entry in entries {
            let equations = entry.equations().into_iter().map(|(_, equation)| equation);
            for part in equations.chain(entry.parameters.keys().cloned()).chain([entry.name.clone()]) {
                assert!(text.contains(&part), "{page} lacks `{part}` of {}", entry.name);
            }
        }
    }
}

#[test]
fn the_manual_and_the_schema_have_each_key_of_the_reader() {
    let (manual, schema) = (pages().collect::<String>(), schema());
    let words: Vec<&str> = manual.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    for (name, section) in keys::sections().iter().filter(|(name, _)| *name != "expect") {
        let listed = schema["definitions"][name]["properties"].as_object().unwrap();
        assert!(listed.keys().eq(section.names()), "{name}");
        assert_eq!(section.names().find(|key| !words.contains(key)), None);
    }
    for reference in schema.to_string().split("#/definitions/").skip(1) {
        assert!(schema["definitions"][reference.split('"').next().unwrap()].is_object());
    }
}
