//! What a publisher should hear about an agents.json before signing it.

use std::collections::BTreeMap;

use npamp_cc_doc::{Bundle, DocumentSet, Role, parse_json};
use npamp_model::{Findings, Outline};
use npamp_openapi::{Warnings, quoted};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::manifest::Manifest;

/// The parts of an agents.json that name operations.
#[derive(Deserialize)]
struct Uses {
    #[serde(default)]
    flows: Vec<Flow>,
    #[serde(default)]
    overrides: Vec<Use>,
}

#[derive(Deserialize)]
struct Flow {
    #[serde(default)]
    id: String,
    #[serde(default)]
    actions: Vec<Use>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Use {
    source_id: Option<String>,
    operation_id: String,
}

/// Each source that the manifest lists, with its outline unless it is missing or unreadable.
type Outlines<'a> = BTreeMap<&'a str, Option<&'a Outline>>;

/// Refuses invalid JSON. Other schemas call themselves agents.json too, and loading warns of that.
pub(crate) fn review(
    document: &[u8],
    sources: &[(&str, &DocumentSet)],
    findings: &Findings,
) -> Result<Vec<String>, String> {
    parse_json::<IgnoredAny>(document)?;
    let Ok(manifest) = parse_json::<Manifest>(document) else { return Ok(Vec::new()) };
    for (id, source) in sources {
        if source.media_type() == "application/json" {
            parse_json::<IgnoredAny>(source.octets())
                .map_err(|error| format!("source {id:?}: {error}"))?;
        }
    }
    Ok(check_uses(document, &manifest, findings))
}

fn check_uses(document: &[u8], manifest: &Manifest, findings: &Findings) -> Vec<String> {
    if manifest.sources.len() > Bundle::MAX_SOURCES {
        return vec![format!("it passes the limit of {} sources", Bundle::MAX_SOURCES)];
    }
    let uses: Uses = match parse_json(document) {
        Ok(uses) => uses,
        Err(error) => return vec![format!("the flows were not checked: {error}")],
    };
    let outline = |id: &str| findings.outlines.get(&Role::Source(id.into()));
    let outlines: Outlines<'_> =
        manifest.sources.iter().map(|source| (source.id.as_str(), outline(&source.id))).collect();

    let mut warnings = Warnings::default();
    for flow in &uses.flows {
        for fault in flow.actions.iter().filter_map(|action| action.fault(&outlines)) {
            warnings.push(format!("flow {} uses {fault}", quoted(&flow.id)));
        }
    }
    for fault in uses.overrides.iter().filter_map(|entry| entry.fault(&outlines)) {
        warnings.push(format!("an override uses {fault}"));
    }
    warnings.into_vec()
}

impl Use {
    /// What it names that certainly does not exist.
    fn fault(&self, outlines: &Outlines<'_>) -> Option<String> {
        // A source that is missing or unreadable, wholly or in part, has its own warning.
        let lacks = |outline: &Option<&Outline>| {
            outline.is_some_and(|outline| {
                !outline.partial && !outline.operation_ids.contains(&self.operation_id)
            })
        };
        let operation = quoted(&self.operation_id);
        let Some(source_id) = &self.source_id else {
            let is_unknown = outlines.values().all(lacks);
            return is_unknown.then(|| format!("operationId {operation}, which no source has"));
        };
        let source = quoted(source_id);
        let Some(outline) = outlines.get(source_id.as_str()) else {
            return Some(format!("sourceId {source}, which is not among the sources"));
        };
        lacks(outline).then(|| format!("operationId {operation}, which source {source} lacks"))
    }
}

#[cfg(test)]
mod tests {
    use npamp_crypto::{DigestAlg, Registry};
    use npamp_model::Format;

    use super::*;
    use crate::AgentsJson;

    const DOCUMENT: &str = r#"{"sources": [{"id": "a", "path": "a.yaml"}, {"id": "gone", "path": "gone.yaml"}],
        "flows": [{"id": "f", "actions": [{"sourceId": "a", "operationId": "send"},
                                          {"sourceId": "gone", "operationId": "unknowable"}]}]}"#;
    const YAML: &str = "application/yaml";
    const SEND: &str = "paths: {/x: {post: {operationId: send}}}\n";
    const NO_SEND: &str = r#"flow "f" uses operationId "send", which source "a" lacks"#;

    fn set(media_type: &str, source: &str) -> DocumentSet {
        let octets = source.to_owned().into();
        DocumentSet::new("a", media_type, octets, DigestAlg::SHA256, &Registry::default()).unwrap()
    }

    /// With the reason of each source that cannot be read.
    fn review(document: &[u8], sources: &[(&str, &DocumentSet)]) -> Result<Vec<String>, String> {
        let mut crawl = AgentsJson.crawl().unwrap();
        for &(id, source) in sources {
            crawl.start(&Role::Source(id.into()), id, source.octets().clone());
        }
        while let Some(reference) = crawl.poll_reference() {
            crawl.resolve(&reference, Some("a").filter(|_| reference.target == "a.yaml"));
        }
        let findings = crawl.finish();
        let unread = findings.unreadable.iter().map(|file| file.reason.clone());
        Ok(unread.chain(AgentsJson.review(document, sources, &findings)?).collect())
    }

    fn reviewed(media_type: &str, source: &str) -> Result<Vec<String>, String> {
        review(DOCUMENT.as_bytes(), &[("a", &set(media_type, source))])
    }

    #[test]
    fn an_unknown_operation_is_warned_of() {
        let clean = "\u{feff}paths:\r\n  /x:\r\n    post: {operationId: send, 200: {$ref: '#/a'}, b: {$ref: 'a.yaml#/a'}}\r\na: {}";
        assert_eq!(reviewed(YAML, clean), Ok(vec![]));
        assert_eq!(
            reviewed("application/json", r#"{"a": [{"$ref": "common.yaml#/x"}]}"#).unwrap(),
            [NO_SEND]
        );
    }

    #[test]
    fn only_an_operation_has_an_id_and_an_example_refers_to_nothing() {
        let source = "paths: {/x: {get: {responses: {200: {
            links: {next: {operationId: send}},
            content: {a/b: {example: {operationId: send, $ref: example.yaml}}}}}}}}";
        assert_eq!(reviewed(YAML, source).unwrap(), [NO_SEND]);
    }

    #[test]
    fn an_operation_counts_only_in_the_source_that_is_named() {
        let document = br#"{"sources": [{"id": "a"}, {"id": "b"}],
            "overrides": [{"sourceId": "b", "operationId": "old"}],
            "flows": [{"id": "f", "actions": [
                {"sourceId": "a", "operationId": "send"}, {"sourceId": "b", "operationId": "send"},
                {"sourceId": "c", "operationId": "send"}, {"operationId": "send"}, {"operationId": "x"}]}]}"#;
        assert_eq!(
            review(document, &[("a", &set(YAML, "paths: {}")), ("b", &set(YAML, SEND))]).unwrap(),
            [
                r#"an override uses operationId "old", which source "b" lacks"#,
                NO_SEND,
                r#"flow "f" uses operationId "x", which no source has"#,
                r#"flow "f" uses sourceId "c", which is not among the sources"#,
            ]
        );
    }

    #[test]
    fn an_operation_may_live_in_a_referenced_file() {
        let reviewed = |referenced: Option<&'static str>| {
            let mut crawl = AgentsJson.crawl().unwrap();
            crawl.start(&Role::Main, "agents.json", r#"{"$ref": "ignored.json"}"#.into());
            crawl.start(&Role::Source("a".into()), "a.yaml", "paths: {/x: {$ref: x.yaml}}".into());
            while let Some(reference) = crawl.poll_reference() {
                assert_eq!(reference.target, "x.yaml");
                crawl.resolve(&reference, referenced.map(|_| "x.yaml"));
                crawl.provide("x.yaml", referenced.unwrap_or_default().into());
            }
            AgentsJson.review(DOCUMENT.as_bytes(), &[], &crawl.finish()).unwrap()
        };
        assert!(reviewed(Some("post: {operationId: send}")).is_empty());
        assert!(reviewed(None).is_empty());
        assert_eq!(reviewed(Some("post: {operationId: other}")), [NO_SEND]);
    }

    #[test]
    fn many_aliases_and_long_integers_are_ordinary() {
        let source = format!("{SEND}x-a: &a 18446744073709551616\nx-b: [{}]", "*a,".repeat(5000));
        assert_eq!(reviewed(YAML, &source), Ok(vec![]));
    }

    #[test]
    fn only_invalid_json_is_refused() {
        assert!(review(b"{,}", &[]).unwrap_err().contains("line 1 column 2"));
        assert!(reviewed("application/json", "{").unwrap_err().starts_with("source \"a\""));
        assert_eq!(review(br#"{"agents": []}"#, &[]), Ok(vec![]));
    }

    #[test]
    fn deep_nesting_and_alias_bombs_hit_a_limit() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
        let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
        for (media_type, source) in
            [("application/yaml", &bomb), ("application/yaml", &deep), ("application/json", &deep)]
        {
            let warnings = reviewed(media_type, source).unwrap();
            assert!(matches!(&warnings[..], [only] if  only.contains("limit")), "{warnings:?}");
        }
    }
}
