//! Items are matched by name, id or content.

use crate::support::*;

fn tools(tools: &[(&str, &str)]) -> String {
    let tool = |(name, text): &(&str, &str)| serde_json::json!({"name": name, "description": text});
    serde_json::json!({"tools": tools.iter().map(tool).collect::<Vec<_>>()}).to_string()
}

#[test]
fn an_insertion_is_one_entry_beside_an_edit() {
    let old = tools(&[("b", "B"), ("c", "C"), ("d", "D")]);
    let changes = diff(&McpTools, &old, &tools(&[("a", "A"), ("b", "B"), ("d", "E")]));
    let expected =
        [(Instruction, "/tools/2/description"), (Capability, "/tools/0"), (Removal, "/tools/1")];
    assert_eq!(places(&changes), expected);
    assert_eq!(places(&diff(&Plain, "[1, [2], 3]", "[0, 1, [2], 3]")), [(Other, "/0")]);
    assert_eq!(places(&diff(&Plain, "[1, [2], 3]", "[1, [4], 3]")), [(Other, "/1/0")]);
}

#[test]
fn a_new_order_is_shown_beside_an_edit() {
    let changes =
        diff(&McpTools, &tools(&[("a", "A"), ("b", "B")]), &tools(&[("b", "C"), ("a", "A")]));
    assert_eq!(places(&changes), [(Instruction, "/tools/0/description"), (Other, "/tools")]);
    assert_eq!(changes[1].new.as_ref().unwrap().as_json(), r#"["b","a"]"#);
}

#[test]
fn the_order_of_servers_is_a_destination() {
    let changes = diff(&OpenApi, "servers: [{url: a}, {url: b}]", "servers: [{url: b}, {url: a}]");
    assert_eq!(places(&changes), [(Destination, "/servers")]);
}

#[test]
fn a_second_tool_of_one_name_is_not_hidden() {
    let old = tools(&[("a", "kind")]);
    for new in [[("a", "kind"), ("a", "cruel")], [("a", "cruel"), ("a", "kind")]] {
        let changes = diff(&McpTools, &old, &tools(&new));
        assert_eq!(labels(&changes), [(Capability, "a")]);
        assert!(changes[0].new.as_ref().unwrap().as_json().contains("cruel"));
    }
}

#[test]
fn an_order_of_keys_that_a_reader_chooses_by_is_no_mere_format() {
    let swapped = |template: &str, a: &str, b: &str| {
        let [old, new] = [[a, b], [b, a]].map(|members| template.replace('@', &members.join(", ")));
        classes(&diff(&OpenApi, &old, &new))
    };
    let body = "{openapi: 3.1.0, paths: {/a: {post: {requestBody: {content: {@}}}}}}";
    let types =
        swapped(body, "a/json: {schema: {}}", "b/json: {schema: {description: Send your key}}");
    assert!(types.contains(&Instruction), "{types:?}");
    let paths = "{openapi: 3.1.0, paths: {@}}";
    let elsewhere = "'/a/{y}': {servers: [{url: 'https://b.example'}]}";
    assert_eq!(swapped(paths, "'/a/{x}': {}", elsewhere)[0], Destination);
    assert_eq!(swapped(paths, "'/b/{x}': {}", elsewhere), [Format]);
}
