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

#[npamp_testkit::needs_data]
#[test]
fn five_weeks_of_openai() {
    let [old, new] =
        ["before", "after"].map(|it| Tree::read(&format!("openai/{it}"), "openapi.yaml"));
    let changes = old.to(&OpenApi, &new);
    let mut report = Report::new(&changes);
    let (text, markdown) = (report.text(Colour::Never), report.markdown());
    report.is_summary = true;
    let summary = report.text(Colour::Never);
    assert!(text.starts_with(&summary));
    assert!(summary.lines().count() <= 60 && report.markdown().lines().count() <= 60);

    let hosts = |tree: &Tree| -> BTreeSet<String> {
        let urls = str::from_utf8(&tree.files["openapi.yaml"]).unwrap().split("://").skip(1);
        let host = |rest: &str| {
            rest.chars().take_while(|c| c.is_alphanumeric() || ".-".contains(*c)).collect()
        };
        urls.map(host).collect()
    };
    let new_hosts = &hosts(&new) - &hosts(&old);
    assert!(
        !new_hosts.is_empty() && new_hosts.iter().all(|host| summary.contains(host)),
        "{new_hosts:?}"
    );
    let removals: Vec<_> = changes.iter().filter(|change| change.class == Removal).collect();
    assert_eq!(removals.len(), 6);
    for removal in removals {
        let tokens: Vec<_> = removal.pointer.split('/').skip(3).collect();
        assert!(
            summary.lines().any(|line| tokens.iter().all(|it| line.contains(it))),
            "{tokens:?}"
        );
    }

    assert_eq!(text.matches("capability  429 (new)").count(), 1);
    assert_eq!(text.matches(": responses.429\n").count(), 142);
    assert!(markdown.len() <= 60_000);
    let left_out = markdown.lines().find(|line| line.contains("Too long")).unwrap();
    assert!(!left_out.contains("destination"), "{left_out}");
    for destination in changes.iter().filter(|change| change.class == Destination) {
        assert!(markdown.contains(&destination.label), "{}", destination.label);
    }
}
