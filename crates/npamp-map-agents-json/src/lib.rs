#![doc = include_str!("../README.md")]

mod classes;
mod manifest;
mod review;

use std::collections::{BTreeMap, BTreeSet};

use npamp_cc_doc::{Classes, Crawl, DocumentSet, Findings, Location, Mapping, Source, parse_json};
use npamp_openapi::Crawler;
use npamp_openapi::classes::{DESCRIPTION, UNKNOWN};

use crate::manifest::{Manifest, last_segment};

pub use npamp_cc_doc as cc_doc;

/// The agents.json mapping.
#[derive(Clone, Copy, Debug, Default)]
pub struct AgentsJson;

impl Mapping for AgentsJson {
    fn name(&self) -> &'static str {
        "agents-json"
    }

    fn file_name(&self) -> &'static str {
        "agents.json"
    }

    fn sources(&self, document: &[u8]) -> Result<Vec<Source>, String> {
        let Manifest { sources } = parse_json(document)?;
        let lone = sources.len() == 1;
        let contested = contested_names(sources.iter().map(|source| &source.path[..]));
        let locate = |path: &str| {
            if contested.contains(&last_segment(path).to_ascii_lowercase()) {
                return contested_locations(path);
            }
            locations(path, lone)
        };
        Ok(sources.into_iter().map(|source| Source::new(source.id, locate(&source.path))).collect())
    }

    fn source_references(&self, document: &[u8]) -> BTreeMap<String, String> {
        let Ok(Manifest { sources }) = parse_json(document) else { return BTreeMap::new() };
        // Of two with one id, the first counts, as it does in a folder.
        let named = sources.into_iter().rev().filter(|source| !source.path.is_empty());
        named.map(|source| (source.id, source.path)).collect()
    }

    fn review(
        &self,
        document: &[u8],
        sources: &[(&str, &DocumentSet)],
    ) -> Result<Vec<String>, String> {
        review::review(document, sources)
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::MANIFEST).sources(&DESCRIPTION).unreached(&UNKNOWN))
    }

    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        Some(Box::new(Crawler::of_sources()))
    }

    fn review_tree(
        &self,
        document: &[u8],
        sources: &[(&str, &DocumentSet)],
        findings: &Findings,
    ) -> Result<Vec<String>, String> {
        review::review_tree(document, sources, findings)
    }
}

/// Where a publisher may keep the file that `path` names. A URL is never fetched.
fn locations(path: &str, lone: bool) -> Vec<Location> {
    let name = last_segment(path);
    let only = name.rsplit_once('.').filter(|_| lone);
    let only = only.map(|(_, extension)| Location::Only {
        containing: "openapi".into(),
        extension: extension.into(),
    });
    relative(path).into_iter().chain([Location::Path(name)]).chain(only).collect()
}

/// As [`locations`], when another source's path ends in the same name.
fn contested_locations(path: &str) -> Vec<Location> {
    let guess = Location::Guess { name: last_segment(path), reference: resource(path).to_owned() };
    relative(path).into_iter().chain([guess]).collect()
}

fn relative(path: &str) -> Option<Location> {
    if path.contains("://") {
        return None;
    }
    Some(Location::Path(path.replace('\\', "/")))
}

/// The names, in lowercase, in which the paths of different resources end.
fn contested_names<'a>(paths: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let mut first_by_name = BTreeMap::new();
    let mut contested = BTreeSet::new();
    for path in paths {
        let name = last_segment(path).to_ascii_lowercase();
        let first = *first_by_name.entry(name.clone()).or_insert(resource(path));
        if first != resource(path) {
            contested.insert(name);
        }
    }
    contested
}

/// `path` without its fragment.
fn resource(path: &str) -> &str {
    path.split_once('#').map_or(path, |(resource, _)| resource)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_read_past_a_bom() {
        let document = "\u{feff}{\"sources\":[{\"id\":\"a\",\"path\":\"https://x.example/my%20api.yaml?raw=1/2\"}]}\r\n";
        let only = Location::Only { containing: "openapi".into(), extension: "yaml".into() };
        let expected = Source::new("a", vec![Location::Path("my api.yaml".into()), only]);
        assert_eq!(AgentsJson.sources(document.as_bytes()), Ok(vec![expected]));
        assert_eq!(
            locations("specs/a.json", false),
            ["specs/a.json", "a.json"].map(|path| Location::Path(path.into()))
        );
    }

    #[test]
    fn a_long_list_is_cut_just_past_the_limit_and_hides_no_source() {
        let ids = |ids: Vec<&str>| {
            let entries: Vec<_> = ids.iter().map(|id| format!(r#"{{"id":"{id}"}}"#)).collect();
            let document = format!(r#"{{"sources":[{}]}}"#, entries.join(","));
            let sources = AgentsJson.sources(document.as_bytes()).unwrap();
            sources.into_iter().map(|source| source.id).collect::<Vec<_>>()
        };
        assert_eq!(ids(vec!["a"; 256]).len(), 256);
        assert_eq!(ids(vec!["a"; 5000]).len(), 257);
        let padded = ids([vec![""; 5000], vec!["a", "", "b"]].concat());
        assert_eq!((padded.len(), padded.concat()), (257, "ab".into()));
    }

    #[test]
    fn another_shape_is_named() {
        assert!(AgentsJson.sources(b"{\"agents\":[]}").unwrap_err().contains("another shape"));
        assert!(AgentsJson.sources(b"{").unwrap_err().contains("not valid JSON"));
        assert!(AgentsJson.sources(b"\xff\xfe{\0").unwrap_err().contains("not UTF-8"));
    }
}
