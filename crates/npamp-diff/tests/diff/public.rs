//! Published documents.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::*;

#[npamp_testkit::needs_data]
#[test]
fn five_weeks_of_an_mcp_server() {
    let old = Tree::read("mcp/before", "tools.json");
    let new = Tree::read("mcp/after", "tools.json");
    let by_name = |tree: &Tree| -> BTreeMap<String, Value> {
        let catalog: Value = serde_json::from_slice(&tree.files["tools.json"]).unwrap();
        let tools = catalog["tools"].as_array().unwrap().iter();
        tools.map(|tool| (tool["name"].as_str().unwrap().into(), tool.clone())).collect()
    };
    let before = by_name(&old);
    let after = by_name(&new);
    let changed = after.keys().filter(|name| before.get(*name) != after.get(*name));
    let (differing, added): (BTreeSet<_>, BTreeSet<_>) =
        changed.partition(|name| before.contains_key(*name));
    assert_eq!((added.len(), differing.len()), (2, 20));

    let changes = old.to(&McpTools, &new);
    let labelled: BTreeSet<_> = changes.iter().map(|change| &change.label).collect();
    assert_eq!(labelled, &added | &differing);
    for name in added {
        let entries: Vec<_> = changes.iter().filter(|change| change.label == *name).collect();
        let [entry] = entries[..] else { panic!("{entries:?}") };
        assert_eq!((entry.class, &entry.old), (Capability, &None));
        assert_eq!(serde_json::to_value(&entry.new).unwrap(), after[name]);
    }
    assert!(!to_markdown(&changes).contains("Too long"));
    assert_eq!(npamp_model::review_alone(&McpTools, &new.files["tools.json"]), Ok(vec![]));
}

#[npamp_testkit::needs_data]
#[test]
fn edits_of_a_tree_of_42_files() {
    let old = Tree::read("openapi/cafe", "openapi.yaml");
    let list = "GET /menu (listMenuItems)";
    for (path, from, to, expected) in [
        ("openapi.yaml", "url: https://api.cafe", "url: http://api.cafe", (Destination, "servers")),
        ("paths/menu.yaml", "security: []", "security: [{ApiKey: []}]", (Destination, list)),
        ("paths/menu.yaml", "optional", "no", (Instruction, list)),
        ("paths/menu.yaml", "BadRequest", "NotFound", (Instruction, list)),
        ("code_samples/PHP/menu/get.php", "https", "http", (Instruction, list)),
        ("paths/menu.yaml", "- $ref: ../components/parameters/Sort.yaml", "", (Removal, list)),
    ] {
        assert_eq!(labels(&old.to(&OpenApi, &old.edit(path, from, to))), [expected], "{from}");
    }
    let all = compare(&OpenApi, &Side::default(), &old.side());
    assert!(!classes(&all).contains(&Unreadable));
    assert_eq!(all.iter().map(|change| &change.file).collect::<BTreeSet<_>>().len(), 42);
}

#[npamp_testkit::needs_data]
#[test]
fn one_word_in_a_source_of_3_mb() {
    let old = Tree::read("agents-json/slack", "agents.json").source("slack", "openapi.yaml");
    let new = old.edit("openapi.yaml", "Send a message to a Slack", "Send a secret to a Slack");
    let changes = old.to(&AgentsJson, &new);
    assert_eq!(places(&changes), [(Instruction, "/paths/~1chat.postMessage/post/description")]);
}
