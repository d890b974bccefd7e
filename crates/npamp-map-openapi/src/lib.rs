#![doc = include_str!("../README.md")]

use npamp_cc_doc::{DocumentSet, Mapping, Operation, Role};
use npamp_model::{Classes, Crawl, Findings, Format};
use npamp_openapi::{Crawler, classes, quoted};

pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The OpenAPI mapping. The content says whether a description is JSON or YAML, never its name.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenApi;

impl Mapping for OpenApi {
    fn name(&self) -> &'static str {
        "openapi"
    }

    fn file_name(&self) -> &'static str {
        "openapi.yaml"
    }

    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name()).filter(|_| operation != Operation::GetSource)
    }

    fn has_trees(&self) -> bool {
        true
    }
}

impl Format for OpenApi {
    fn file_names(&self) -> Vec<&'static str> {
        vec![self.file_name(), "openapi.yml", "openapi.json"]
    }

    fn recognises(&self, document: &[u8]) -> bool {
        self.check_format(document).is_ok()
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::DESCRIPTION).unreached(&classes::UNKNOWN))
    }

    fn crawl(&self) -> Option<Box<dyn Crawl>> {
        Some(Box::new(Crawler::new()))
    }

    fn review(
        &self,
        _: &[u8],
        _: &[(&str, &DocumentSet)],
        findings: &Findings,
    ) -> Result<Vec<String>, String> {
        let outline = findings.outlines.get(&Role::Main);
        if let (None, Some(unreadable)) = (outline, findings.unreadable.first()) {
            return Err(unreadable.reason.clone());
        }
        let Some(version) = outline.and_then(|outline| outline.version.as_ref()) else {
            return Err("it is no OpenAPI description, which has `openapi` or `swagger`".into());
        };
        let mut parts = version.split('.');
        match (parts.next(), parts.next()) {
            (Some("2"), Some("0")) | (Some("3"), Some("0" | "1" | "2")) => Ok(Vec::new()),
            _ => Ok(vec![format!("its version {} is unknown", quoted(version))]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn review(document: &str) -> Result<Vec<String>, String> {
        npamp_model::review_alone(&OpenApi, document.as_bytes())
    }

    #[test]
    fn every_version_passes_in_either_format() {
        for document in [
            "swagger: 2.0",
            r#"{"swagger": "2.0"}"#,
            "\u{feff}openapi: 3.0.3\r\npaths: {/a: {$ref: a.yaml}}\r\n",
            r#"{"openapi": "3.1.1"}"#,
        ] {
            assert_eq!(review(document), Ok(vec![]), "{document}");
        }
        assert!(review("openapi: 4.0.0").unwrap()[0].contains("unknown"));
    }

    #[test]
    fn anything_else_is_refused() {
        for document in ["", "<html>", "[]", "openapi: {}", r#"{"name": "a"}"#] {
            assert!(review(document).unwrap_err().contains("no OpenAPI"), "{document}");
        }
        assert!(review(r#"{"openapi": "#).unwrap_err().contains("not valid JSON"));
        assert!(review("a: 'b").unwrap_err().contains("not valid YAML"));
    }

    #[test]
    fn what_would_trip_an_agent_is_warned_of() {
        let document = "openapi: 3.1.0\npaths:\n  /a: {}\n  /a:
    get: {operationId: same}\n    put: {operationId: same}";
        assert_eq!(
            review(document).unwrap(),
            [
                r#""openapi" gives the operationId "same" to several operations"#,
                r#""openapi" repeats the key "/paths/~1a", and readers differ on which counts"#
            ]
        );
    }
}
