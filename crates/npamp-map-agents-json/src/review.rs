//! What a publisher should hear about an agents.json before signing it.

use std::collections::{BTreeMap, BTreeSet};

use npamp_cc_doc::{DocumentSet, parse_json};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::manifest::{Manifest, last_segment};

#[derive(Deserialize)]
struct Flows {
    #[serde(default)]
    flows: Vec<Flow>,
}

#[derive(Deserialize)]
struct Flow {
    #[serde(default)]
    id: String,
    #[serde(default)]
    actions: Vec<Action>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    source_id: Option<String>,
    operation_id: String,
}

/// What one OpenAPI document defines and refers to.
#[derive(Default)]
struct Outline {
    operations: BTreeSet<String>,
    files: BTreeSet<String>,
}

pub(crate) fn review(
    document: &[u8],
    sources: &[(&str, &DocumentSet)],
) -> Result<Vec<String>, String> {
    parse_json::<IgnoredAny>(document)?;
    // Other schemas call themselves agents.json too. Loading has warned of that.
    let Ok(manifest) = parse_json::<Manifest>(document) else { return Ok(Vec::new()) };
    let released =
        manifest.sources.iter().filter(|source| sources.iter().any(|(id, _)| *id == source.id));
    let released: BTreeSet<_> = released.map(|source| last_segment(&source.path)).collect();

    let (mut warnings, mut outlines) = (Vec::new(), BTreeMap::new());
    for &(id, source) in sources {
        let is_json = source.media_type() == "application/json";
        if is_json {
            parse_json::<IgnoredAny>(source.octets())
                .map_err(|error| format!("source {id:?}: {error}"))?;
        }
        match outline(source.octets(), is_json) {
            Ok(outline) => {
                let outside =
                    outline.files.iter().filter(|file| !released.contains(&last_segment(file)));
                warnings.extend(outside.map(|file| {
                    format!("source {id:?} has a $ref to {file:?}, outside the release")
                }));
                outlines.insert(id, outline.operations);
            }
            Err(error) => warnings.push(format!("source {id:?} was not checked: {error}")),
        }
    }

    let flows = parse_json::<Flows>(document).map(|found| found.flows).unwrap_or_else(|error| {
        warnings.push(format!("the flows were not checked: {error}"));
        Vec::new()
    });
    // A source that is missing or unreadable has its own warning.
    let unread: BTreeSet<_> = manifest
        .sources
        .iter()
        .map(|source| &source.id)
        .filter(|id| !outlines.contains_key(id.as_str()))
        .collect();
    for Flow { id, actions } in flows {
        for Action { source_id, operation_id } in actions {
            let unknowable = source_id.is_some_and(|source| unread.contains(&source));
            if !unknowable
                && !outlines.values().any(|operations| operations.contains(&operation_id))
            {
                warnings.push(format!(
                    "flow {id:?} uses operationId {operation_id:?}, which no source has"
                ));
            }
        }
    }
    Ok(warnings)
}

fn outline(octets: &[u8], is_json: bool) -> Result<Outline, String> {
    if octets.len() > MAX_LEN {
        return Err("it passes the review size limit of 16 MiB".into());
    }
    let value: Value = if is_json { parse_json(octets)? } else { parse_yaml(octets)? };
    let (mut outline, mut pending) = (Outline::default(), vec![&value]);
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
        outline.operations.extend(value["operationId"].as_str().map(str::to_owned));
        let file = value["$ref"].as_str().and_then(|reference| reference.split('#').next());
        outline.files.extend(file.filter(|file| !file.is_empty()).map(str::to_owned));
    }
    Ok(outline)
}

fn parse_yaml(octets: &[u8]) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: 2_000_000, max_events: 4_000_000, max_depth: 64 },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        with_snippet: false,
    };
    serde_saphyr::from_slice_with_options(octets, options)
        .map_err(|error| format!("it is not YAML within the limits: {error}"))
}

const MAX_LEN: usize = 16 << 20;

#[cfg(test)]
mod tests {
    use npamp_crypto::{DigestAlg, Registry};

    use super::*;

    const DOCUMENT: &str = r#"{"sources": [{"id": "a", "path": "a.yaml"}, {"id": "gone", "path": "gone.yaml"}],
        "flows": [{"id": "f", "actions": [{"sourceId": "a", "operationId": "send"},
                                          {"sourceId": "gone", "operationId": "unknowable"}]}]}"#;

    fn reviewed(media_type: &str, source: &str) -> Result<Vec<String>, String> {
        let set = DocumentSet::new(
            "a",
            media_type,
            source.to_owned().into(),
            DigestAlg::SHA256,
            &Registry::default(),
        );
        review(DOCUMENT.as_bytes(), &[("a", &set.unwrap())])
    }

    #[test]
    fn unknown_operations_and_outside_references_are_warned_of() {
        let clean = "\u{feff}paths:\r\n  /x:\r\n    post: {operationId: send, 200: {$ref: '#/a'}, b: {$ref: 'a.yaml#/b'}}";
        assert_eq!(reviewed("application/yaml", clean), Ok(vec![]));
        assert_eq!(
            reviewed("application/json", r#"{"a": [{"$ref": "common.yaml#/x"}]}"#).unwrap(),
            [
                r#"source "a" has a $ref to "common.yaml", outside the release"#,
                r#"flow "f" uses operationId "send", which no source has"#
            ]
        );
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
            assert!(
                matches!(&warnings[..], [only] if only.contains("was not checked") && only.contains("limit")),
                "{warnings:?}"
            );
        }
    }
}
