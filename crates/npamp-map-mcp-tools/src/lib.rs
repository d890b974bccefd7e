#![doc = include_str!("../README.md")]

mod classes;

use std::collections::HashSet;

use npamp_cc_doc::{DocumentSet, Mapping, Operation};
use npamp_model::{Classes, Findings, Format};
use npamp_openapi::{Warnings, quoted};
use npamp_value::{Document, Kind, Value, member_kinds};

pub use npamp_cc_doc as cc_doc;
pub use npamp_model as model;

/// The mapping of an MCP server's tool catalog.
#[derive(Clone, Copy, Debug, Default)]
pub struct McpTools;

impl Mapping for McpTools {
    fn name(&self) -> &'static str {
        "mcp-tools"
    }

    fn file_name(&self) -> &'static str {
        "tools.json"
    }

    fn method(&self, operation: Operation) -> Option<String> {
        operation.conventional_method(self.name()).filter(|_| operation != Operation::GetSource)
    }
}

impl Format for McpTools {
    fn recognises(&self, document: &[u8]) -> bool {
        // Other formats may have a member of that name too.
        let kinds = member_kinds(document, ["tools", "openapi", "swagger", "agentsJson"]);
        kinds == Ok([Some(Kind::List), None, None, None])
    }

    fn review(
        &self,
        document: &[u8],
        _: &[(&str, &DocumentSet)],
        _: &Findings,
    ) -> Result<Vec<String>, String> {
        let [tools, instructions] =
            member_kinds(document, ["tools", "instructions"]).map_err(|error| error.to_string())?;
        if tools != Some(Kind::List) {
            return Err("it is no MCP tool catalog, which has a list of `tools`".into());
        }
        if !matches!(instructions, None | Some(Kind::Null | Kind::String)) {
            return Err("its `instructions` are not text".into());
        }
        let document = Document::parse(document).map_err(|error| error.to_string())?;
        if let Some(pointer) = document.duplicate_keys().first() {
            let key = quoted(pointer);
            return Err(format!("it repeats the key {key}, and readers differ on which counts"));
        }
        review_tools(document.root().get("tools").into_iter().flat_map(Value::items))
    }

    fn classes(&self) -> Option<Classes> {
        Some(Classes::new(&classes::CATALOG))
    }
}

fn review_tools<'a>(tools: impl Iterator<Item = Value<'a>>) -> Result<Vec<String>, String> {
    let mut names = HashSet::new();
    let mut warnings = Warnings::default();
    for (position, tool) in tools.enumerate() {
        let Some(name) = tool.get("name").and_then(Value::as_str) else {
            return Err(format!("the tool at /tools/{position} has no name"));
        };
        if !names.insert(name) {
            return Err(format!("it has several tools named {}", quoted(name)));
        }
        if tool.get("inputSchema").map(Value::kind) != Some(Kind::Map) {
            warnings.push(format!("the tool {} has no inputSchema", quoted(name)));
        }
    }
    Ok(warnings.into_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn review(document: &str) -> Result<Vec<String>, String> {
        npamp_model::review_alone(&McpTools, document.as_bytes())
    }

    #[test]
    fn a_catalog_passes_as_users_save_it() {
        for document in [
            r#"{"tools": []}"#,
            "\u{feff}{\"instructions\": null, \"tools\": []}\r\n",
            r#"{"instructions": "a", "tools": [{"name": "a", "inputSchema": {}, "new": 1}]}"#,
        ] {
            assert_eq!(review(document), Ok(vec![]), "{document}");
            assert!(McpTools.recognises(document.as_bytes()));
        }
        let warnings = review(r#"{"tools": [{"name": "a"}]}"#).unwrap();
        assert_eq!(warnings, [r#"the tool "a" has no inputSchema"#]);
    }

    #[test]
    fn another_shape_or_an_ambiguous_catalog_is_refused() {
        for (document, reason) in [
            ("tools: []", "not valid JSON"),
            ("[]", "no MCP tool catalog"),
            (r#"{"tools": {}}"#, "no MCP tool catalog"),
            (r#"{"instructions": [], "tools": []}"#, "not text"),
            (r#"{"tools": [{"name": "a"}, "b"]}"#, "/tools/1 has no name"),
            (r#"{"tools": [{"name": "a"}, {"name": "\u0061"}]}"#, "several tools named \"a\""),
            (r#"{"tools": [{"name": "a", "name": "b"}]}"#, "repeats the key"),
        ] {
            assert!(review(document).unwrap_err().contains(reason), "{document}");
        }
    }

    #[test]
    fn another_format_is_not_recognised() {
        for document in ["{}", "<html>", r#"{"openapi": "3.1.0", "tools": []}"#] {
            assert!(!McpTools.recognises(document.as_bytes()), "{document}");
        }
    }
}
