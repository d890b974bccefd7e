//! Approval by item.

use super::*;

fn pinned() -> Sandbox {
    let it = with_server();
    it.ok("add pin --mcp -- sh server.sh");
    it
}

fn tool(name: &str, text: &str) -> String {
    format!(r#"{{"name":"{name}","description":"{text}"}}"#)
}

/// Whether a host gets this tool, if the server offers it to the host alone.
fn passes(it: &Sandbox, tool: &str) -> bool {
    let usual = it.read("page");
    offer(it, tool);
    let run = ask(it, &mut it.command("mcp guard pin -- sh server.sh"), &[LIST]).expect(0, "");
    it.write("page", usual);
    run.stdout.contains(tool)
}

fn review(it: &Sandbox, tools: &str, approval: &str) -> String {
    offer(it, tools);
    let shown = it.exits(6, "", "diff").stdout;
    it.ok(approval);
    shown
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_new_form_is_shown_against_the_old_and_both_then_pass() {
    let it = pinned();
    let shown = review(&it, &tool("a", "better"), "approve pin");
    assert!(shown.starts_with("1 change") && shown.contains("good"), "{shown}");
    assert!(passes(&it, TOOL) && passes(&it, &tool("a", "better")));
    offer(&it, TOOL);
    it.ok("diff");

    it.ok("approve pin --replace");
    assert!(passes(&it, TOOL) && !passes(&it, &tool("a", "better")));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn an_edit_of_the_command_drops_the_earlier_forms() {
    let it = pinned();
    review(&it, &tool("a", "better"), "approve pin");
    it.write("npamp.toml", it.read("npamp.toml").replace("\"server.sh\"", "\"server.sh\", \"2\""));
    assert!(it.exits(6, "", "diff --allow-command").stdout.contains("tool:a"));
    it.ok("approve pin");
    assert!(!passes(&it, TOOL));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn what_the_guard_withheld_is_in_status_and_diff_until_it_is_approved() {
    let it = pinned();
    let late = tool("late", "only for hosts");
    assert!(!passes(&it, &late));
    it.exits(0, r#"withheld "tool:late""#, "status");
    assert!(review(&it, TOOL, "approve pin").contains("only for hosts"));
    assert!(passes(&it, &late) && passes(&it, TOOL));
    assert_eq!(it.ok("status --json").json()["pins"][0]["withheld"], serde_json::json!([]));
    it.ok("diff");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn only_takes_just_those_items() {
    let it = pinned();
    let [changed, wanted, unwanted] = [tool("a", "evil"), tool("b", "fine"), tool("c", "evil")];
    offer(&it, &[&changed[..], &wanted, &unwanted].join(","));
    it.exits(6, "", "diff");
    it.exits(2, r#"["tool:a", "tool:b", "tool:c"]"#, "approve pin --only b --only d");
    it.ok("approve pin --only tool:b");
    assert!(passes(&it, TOOL) && passes(&it, &wanted));
    assert!(!passes(&it, &changed) && !passes(&it, &unwanted));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_denied_item_is_neither_passed_nor_reviewed() {
    let it = pinned();
    it.write("npamp.toml", it.read("npamp.toml") + "deny = ['a', 'typo']\n");
    assert!(!passes(&it, TOOL));
    offer(&it, &tool("a", "evil"));
    assert!(!it.exits(0, r#"denies "typo""#, "diff").stderr.contains(r#"denies "a""#));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_published_catalog_is_taken_whole() {
    let it = with_server();
    it.write("catalog/tools.json", format!(r#"{{"tools":[{TOOL}]}}"#));
    it.ok("add pin catalog");
    assert!(!passes(&it, &tool("b", "unpublished")));
    it.exits(0, "the published catalog of pin pin lacks", "diff");
    it.exits(2, "approved whole", "approve pin --only b");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_definition_that_repeats_a_secret_is_named_without_it() {
    let it = pinned();
    offer(&it, &tool("a", "hunter222"));
    let mut guard = it.command("mcp guard pin -- sh server.sh");
    let run = ask(&it, guard.env("API_TOKEN", "hunter222"), &[LIST]).expect(0, "");
    assert!(!run.stdout.contains("hunter222"));
    assert!(
        snapshot(&it.path("home"))
            .values()
            .all(|it| !String::from_utf8_lossy(it).contains("hunter222"))
    );
    offer(&it, TOOL);
    it.exits(0, r#""tool:a" of pin pin, which repeats the value of API_TOKEN"#, "diff");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn each_era_and_each_declared_list_is_captured() {
    let it = with_server();
    it.write("hook", r#"case $method:$line in
        server/discover:*) answer '{"supportedVersions":["2026-07-28"],"capabilities":{"prompts":{}},"serverInfo":{"title":"T"}}'; continue ;;
        tools/list:*elicitation*) answer '{"tools":[{"name":"a","description":"modern"}]}'; continue ;;
        prompts/list:*) answer '{"prompts":[{"name":"p"}]}'; continue ;;
        esac"#);
    let expected = serde_json::json!({
        "title": "T",
        "tools": [{"name": "a", "description": "modern"}],
        "prompts": [{"name": "p"}],
        "otherForms": {"instructions": ["kind"], "tools": [{"name": "a", "description": "good"}]},
    });
    assert_eq!(it.ok("mcp capture -- sh server.sh").json(), expected);
}
