//! Changes that only some readers see are never `format`.

use npamp_map_a2a_card::A2aCard;
use npamp_model::Format;

use crate::support::*;

/// The classes in one direction, which must be those in the other.
fn both_ways(mapping: &dyn Format, old: &str, new: &str) -> Vec<Class> {
    let found = classes(&diff(mapping, old, new));
    assert_eq!(found, classes(&diff(mapping, new, old)), "{new}");
    found
}

#[test]
fn quoting_that_changes_a_type_in_yaml_1_1_has_the_class_of_its_place() {
    for text in ["no", "On", "1_000", "0b1", "1:30", "2001-01-01", "2001-01-01 1:00:00", "="] {
        let value = |text: &str| format!("definitions:\n A:\n  default: {text}");
        assert_eq!(both_ways(&OpenApi, &value(&format!("'{text}'")), &value(text)), [Capability]);
        let key = |text: &str| format!("security:\n- {text}: []");
        assert_eq!(both_ways(&OpenApi, &key(&format!("'{text}'")), &key(text)), [Destination]);
    }
    assert_eq!(both_ways(&Plain, r#"{"a": 1e3}"#, "a: 1e3"), [Other]);
    assert_eq!(both_ways(&Plain, "a: [not, 3.0.1]", "a: ['not', '3.0.1']"), [Format]);
}

#[test]
fn the_type_of_a_key_counts() {
    for (key, class) in
        [("200", Other), ("010", Capability), ("~", Capability), ("True", Capability)]
    {
        let schema = |key: &str| format!("definitions: {{A: {{properties: {{{key}: {{}}}}}}}}");
        assert_eq!(both_ways(&OpenApi, &schema(key), &schema(&format!("'{key}'"))), [class]);
    }
}

#[test]
fn the_order_of_keys_counts_where_a_reader_takes_two_for_one() {
    let swapping = |mapping, around: &str, a: &str, b: &str| {
        let map = |members: String| around.replace('@', &members);
        both_ways(mapping, &map(format!("{a}: [x], {b}: [z]")), &map(format!("{b}: [z], {a}: [x]")))
    };
    for (a, b) in [("yes", "true"), ("1", "0x1"), ("8", "010"), ("~", "null"), ("1.0", "'1'")] {
        assert_eq!(swapping(&OpenApi, "security: [{@}]", a, b), [Destination; 2], "{a} and {b}");
    }
    assert_eq!(swapping(&OpenApi, "security: [{@}]", "200", "404"), [Format]);
    assert_eq!(swapping(&A2aCard, "{@}", "icon_url", "iconUrl"), [Destination; 2]);
    assert_eq!(swapping(&A2aCard, "{@}", "url", "iconUrl"), [Format]);
}

#[test]
fn the_order_of_two_tools_of_one_name_counts() {
    let tools = |first, second| {
        format!("tools: [{{name: a, title: {first}}}, {{name: a, title: {second}}}]")
    };
    let found = both_ways(&McpTools, &tools("kind", "cruel"), &tools("cruel", "kind"));
    assert_eq!(found, [Instruction, Instruction, Other]);
}

#[test]
fn the_order_of_two_operations_of_one_id_counts() {
    let paths = |first, second| {
        format!(
            "paths: {{{first}: {{get: {{operationId: a}}}}, {second}: {{get: {{operationId: a}}}}}}"
        )
    };
    assert_eq!(both_ways(&OpenApi, &paths("/a", "/b"), &paths("/b", "/a")), [Unreadable; 2]);
    assert_eq!(both_ways(&OpenApi, &paths("/a", "/b"), &paths("'/a'", "/b")), [Format]);
}

#[test]
fn a_member_that_moves_under_a_merge_key_has_its_own_class() {
    let operation = |members| format!("paths: {{/a: {{get: {{{members}}}}}}}");
    let merged = operation("<<: {security: [{k: []}]}");
    assert_eq!(both_ways(&OpenApi, &operation("security: [{k: []}]"), &merged), [Destination]);
    assert_eq!(both_ways(&OpenApi, &merged, &merged.replace("k:", "'k':")), [Format]);
}

#[test]
fn any_other_way_to_write_a_merge_is_other() {
    for (old, new) in [
        ("a: 1", "a: 1\n<<: {}"),
        ("<<: {a: 1}", "<<: [{a: 1}]"),
        ("<<: {a: 1}", "<<: {<<: {a: 1}}"),
        ("<<: [{a: 1}, {b: 1}]", "<<: [{b: 1}, {a: 1}]"),
        ("<<: {a: 1}\na: 2", "a: 2\n<<: {a: 1}"),
    ] {
        assert_eq!(both_ways(&Plain, old, new), [Other], "{new}");
    }
}

#[test]
fn a_tag_or_a_comment_that_a_new_order_gives_to_another_value_is_other() {
    assert_eq!(
        both_ways(&Plain, "a: !!binary YQ==\nb: YQ==", "b: !!binary YQ==\na: YQ=="),
        [Other]
    );
    assert_eq!(both_ways(&Plain, "# safe\na: 1\nb: 2", "# safe\nb: 2\na: 1"), [Other]);
    assert_eq!(both_ways(&Plain, "# safe\na: 1\nb: 2\nc: 3", "# safe\na: 1\nc: 3\nb: 2"), [Format]);
}

#[test]
fn what_pyyaml_scans_in_another_way_is_never_format() {
    assert_eq!(both_ways(&OpenApi, "{'?host': a}", "{?host: a}"), [Unreadable]);
    assert_eq!(both_ways(&OpenApi, "'?host': a", "?host: a"), [Format]);
    assert_eq!(both_ways(&Plain, "a: \"b\\N\"\n", "a: b\u{85}\n"), [Other]);
}
