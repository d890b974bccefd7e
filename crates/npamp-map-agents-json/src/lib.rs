#![doc = include_str!("../README.md")]

mod classes;
mod manifest;
mod review;

use std::collections::{BTreeMap, BTreeSet};

use npamp_cc_doc::{DocumentSet, Location, Mapping, Source, parse_json};
use npamp_model::{Classes, Crawl, Findings, Format};
use npamp_openapi::Crawler;
use npamp_openapi::classes::{DESCRIPTION, UNKNOWN};

use crate::manifest::{Manifest, last_segment};
pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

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
            if !path.contains("://") {
                return vec![Location::Path(path.replace('\\', "/"))];
            }
            let name = last_segment(path);
            if contested.contains(&name.to_ascii_lowercase()) {
                return vec![Location::Guess { name, reference: resource(path).to_owned() }];
            }
            locations_of_url(name, lone)
        };
        Ok(sources.into_iter().map(|source| Source::new(source.id, locate(&source.path))).collect())
    }

    fn has_trees(&self) -> bool {
        true
    }
}

impl Format for AgentsJson {
    fn recognises(&self, document: &[u8]) -> bool {
        self.check_format(document).is_ok()
    }

    fn check_format(&self, document: &[u8]) -> Result<(), String> {
        manifest::check_marks(document)
    }

    fn well_known_path(&self) -> Option<&'static str> {
        Some(".well-known/agents.json")
    }

    fn may_name_sources(&self, document: &[u8]) -> bool {
        // Without its NULs, UTF-16 reads as ASCII.
        let mut text = String::from_utf8_lossy(document);
        if text.contains('\0') {
            text = text.replace('\0', "").into();
        }
        let has_member =
            ["\"sources\"", "'sources'", "\nsources:"].iter().any(|key| text.contains(key));
        self.recognises(document)
            || has_member && parse_json::<serde::de::IgnoredAny>(document).is_err()
    }

    fn source_references(&self, document: &[u8]) -> BTreeMap<String, String> {
        let Ok(Manifest { sources }) = parse_json(document) else { return BTreeMap::new() };
        // Of two with one id, the first counts, as it does in a folder.
        let named = sources.into_iter().rev().filter(|source| !source.path.is_empty());
        named.map(|source| (source.id, source.path)).collect()
    }

    fn with_source_references(
        &self,
        document: &[u8],
        references: &BTreeMap<String, String>,
    ) -> Result<Vec<u8>, String> {
        manifest::with_paths(document, references)
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::MANIFEST).sources(&DESCRIPTION).unreached(&UNKNOWN))
    }

    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        Some(Box::new(Crawler::of_sources()))
    }

    fn review(
        &self,
        document: &[u8],
        sources: &[(&str, &DocumentSet)],
        findings: &Findings,
    ) -> Result<Vec<String>, String> {
        review::review(document, sources, findings)
    }
}

/// Where a publisher may keep the file at a URL that ends in `name`. The URL is never fetched.
fn locations_of_url(name: String, lone: bool) -> Vec<Location> {
    let extension = name.rsplit_once('.').filter(|_| lone).map(|(_, extension)| extension);
    let plain = extension.map(|extension| Location::Fallback(format!("openapi.{extension}")));
    [Location::Path(name)].into_iter().chain(plain).collect()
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
        let plain = Location::Fallback("openapi.yaml".into());
        let expected = Source::new("a", vec![Location::Path("my api.yaml".into()), plain]);
        assert_eq!(AgentsJson.sources(document.as_bytes()), Ok(vec![expected]));
    }

    #[test]
    fn a_relative_source_is_only_where_the_document_says() {
        let sources = AgentsJson.sources(br#"{"sources":[{"id":"a","path":"specs/a.json"}]}"#);
        assert_eq!(
            sources,
            Ok(vec![Source::new("a", vec![Location::Path("specs/a.json".into())])])
        );
    }

    #[test]
    fn a_view_changes_the_paths_and_no_other_octet() {
        let document = r#"{"n": 1.50, "sources": [{"path": "https:\/\/x/a", "id": "a"}, {"id": "b", "path": "b"}]}"#;
        let paths = BTreeMap::from([("a".into(), "./\"a\".json".into())]);
        let view = AgentsJson.with_source_references(document.as_bytes(), &paths).unwrap();
        assert_eq!(view, document.replace(r"https:\/\/x/a", r#"./\"a\".json"#).as_bytes());
    }

    #[test]
    fn only_an_agents_json_is_recognised() {
        for (document, expected) in [
            (r#"{"agentsJson": "0.1.0"}"#, true),
            ("\u{feff} {\"sources\": []}", true),
            (r#"{"message": "API rate limit exceeded"}"#, false),
            (r#"{"openapi": "3.1.0", "sources": []}"#, false),
            ("[1, 2, null, null]", false),
        ] {
            assert_eq!(AgentsJson.recognises(document.as_bytes()), expected, "{document}");
        }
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
