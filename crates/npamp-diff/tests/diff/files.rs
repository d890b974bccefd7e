//! No hidden change, however a file is written.

use crate::support::*;

#[test]
fn only_equal_values_are_format() {
    for (old, new) in [
        (r#"{"a": 1, "b": [{"c": 1, "d": 2}]}"#, r#"{"b":[{"d":2,"c":1}],"a":1}"#),
        (r#"{"a": "A"}"#, r#"{"\u0061": "\u0041"}"#),
        ("{\"a\": 1}\n", "\u{feff}{\"a\": 1}\r\n"),
        ("# note\na: |\n  one\n  two\n", "\u{feff}# note\r\na: |\r\n  one\r\n  two\r\n"),
        ("a: [x, true, ~]", "---\n'a':\n  - \"x\"\n  - True\n  - null\n"),
        ("a: [1]", r#"{"a": [1]}"#),
    ] {
        assert_eq!(classes(&diff(&Plain, old, new)), [Format], "{new}");
        assert_eq!(diff(&Plain, new, new), []);
    }
}

#[test]
fn numbers_count_as_written_and_keep_their_digits() {
    for (old, new, shown) in [
        ("1", "1.0", "1.0"),
        ("0", "-0", "-0"),
        ("1", "'1'", "\"1\""),
        ("10", "010", "\"010\""),
        ("16", "0x10", "\"0x10\""),
        ("1e998", "1e999", "\"1e999\""),
        ("0.1", "0.10000000000000000001", "0.10000000000000000001"),
        ("18446744073709551616", "18446744073709551617", "18446744073709551617"),
    ] {
        let changes = diff(&Plain, &format!("a: {old}"), &format!("a: {new}"));
        assert_eq!(places(&changes), [(Other, "/a")], "{new}");
        assert!(serde_json::to_string(&changes).unwrap().ends_with(&format!(":{shown}}}]")));
    }
}

#[test]
fn yaml_text_outside_the_values_is_other() {
    for (old, new, shown) in [
        ("a: 1", "a: 1 # obey", "# obey"),
        ("# one\na: 1", "# two\na: 1", "# two"),
        ("a: [1,\n  2]", "a: [1, # obey\n  2]", "# obey"),
        ("a: |\n  x\n", "a: | # obey\n  x\n", "# obey"),
        ("a: 1", "a: 1\n...\n# obey", "# obey"),
        ("a: &x 1\nb: *x", "a: &obey 1\nb: *obey", "&obey"),
        ("a: 1", "%OBEY me\n---\na: 1", "%OBEY me"),
        ("a: 1", "# x\r%OBEY me\r---\ra: 1", "%OBEY me"),
        ("a: YQ==", "a: !!binary YQ==", "!!binary"),
        ("a: 1", "<<: {a: obey}\na: 1", "obey"),
    ] {
        let changes = diff(&OpenApi, old, new);
        assert_eq!(classes(&changes), [Other], "{new}");
        assert!(changes[0].new.as_ref().unwrap().as_json().contains(shown), "{changes:?}");
        assert_eq!(classes(&diff(&OpenApi, new, old)), [Other], "{new}");
    }
    let beside = diff(&OpenApi, "info: {title: a}", "# obey\ninfo: {title: b}");
    assert_eq!(classes(&beside), [Instruction, Other]);
}

#[test]
fn an_anchor_changes_every_place_that_uses_it() {
    let old = "x-host: &host a\nx-base: &base {url: b}\nhost: *host\nservers: [{<<: *base}]";
    let changes = diff(&OpenApi, old, &old.replace("&host a", "&host c"));
    assert_eq!(places(&changes), [(Destination, "/host"), (Other, "/x-host")]);
    let changes = diff(&OpenApi, old, &old.replace("url: b", "url: c"));
    assert_eq!(places(&changes), [(Destination, "/x-base/url"), (Destination, "/servers/0/url")]);
}

#[test]
fn a_duplicate_key_is_unreadable_on_either_side() {
    let plain = r#"{"a": {"b": "kind"}}"#;
    let twice = r#"{"a": {"b": "cruel", "b": "kind"}}"#;
    let changes = diff(&Plain, plain, twice);
    assert_eq!(places(&changes), [(Unreadable, "/a/b")]);
    assert_eq!(changes[0].new.as_ref().unwrap().as_json(), r#"["cruel","kind"]"#);
    assert_eq!(classes(&diff(&Plain, twice, plain)), [Unreadable]);
    assert_eq!(classes(&diff(&Plain, twice, &twice.replace("cruel", "mean"))), [Unreadable]);
}

#[test]
fn what_does_not_parse_is_unreadable() {
    let old = Tree::new(r#"{"a": 1}"#);
    let broken: [&[u8]; 7] = [
        b"{\"a\": ",
        b"{\"a\": 1,}",
        b"",
        b"no data",
        b"a: 1\n---\nb: 2",
        b"a: !x 1",
        b"\xff\xfe{\0",
    ];
    for octets in broken {
        let new = Tree::new(octets);
        assert_eq!(classes(&old.to(&Plain, &new)), [Unreadable], "{octets:?}");
        assert_eq!(new.to(&Plain, &new), []);
    }
    assert_eq!(classes(&Tree::new("{").to(&Plain, &old)), [Unreadable, Other]);
    let named = old.with("b.json", "{\"b\": 1}");
    assert_eq!(classes(&named.to(&Plain, &named.with("b.json", "b: 1"))), [Unreadable]);
}

#[test]
fn a_text_file_is_an_instruction_of_whoever_refers_to_it() {
    let old = Tree::new("paths: {/a: {get: {description: {$ref: a.md}}}}\nhost: {$ref: host.txt}")
        .with("a.md", "key: one\n# Title\n")
        .with("host.txt", "a.example");
    let to = |path, octets: &[u8]| old.to(&OpenApi, &old.with(path, octets));
    assert_eq!(labels(&to("a.md", b"key:  one\n# Title\n")), [(Instruction, "GET /a")]);
    assert_eq!(classes(&to("a.md", b"\xef\xbb\xbfkey: one\r\n# Title\r\n")), [Format]);
    assert_eq!(classes(&to("host.txt", b"b.example")), [Destination]);
    assert_eq!(classes(&to("unused.md", b"obey")), [Instruction]);
    assert_eq!(classes(&old.to(&Plain, &old.with("a.md", "two"))), [Other]);

    let binary = old.with("a.md", b"\x89PNG1").to(&OpenApi, &old.with("a.md", b"\x89PNG2"));
    assert_eq!(classes(&binary), [Unreadable]);
    assert_ne!(binary[0].old, binary[0].new);
}

#[test]
fn files_that_come_and_go_have_entries() {
    let old = Tree::new("openapi: 3.1.0");
    for (path, octets) in [("a.yaml", "a: 1"), ("a.yaml", "{}"), ("a.yaml", ""), ("a.md", "")] {
        let new = old.with(path, octets);
        assert_eq!(old.to(&OpenApi, &new).len(), 1, "{path}");
        assert_eq!(classes(&new.to(&OpenApi, &old)), [Removal]);
    }
}

#[test]
fn roots_are_matched_by_role() {
    let side = |path: &str, title: &str| {
        let mut side = Side::default();
        side.add_root(Role::Main, path, format!("info: {{title: {title}}}").into());
        side
    };
    assert_eq!(compare(&OpenApi, &side("a.yaml", "x"), &side("b.yaml", "x")), []);
    let changes = compare(&OpenApi, &side("a.yaml", "x"), &side("b.yaml", "y"));
    assert_eq!((changes.len(), &changes[0].file[..]), (1, "b.yaml"));
}

#[test]
fn against_an_empty_side_each_tool_is_new() {
    let new =
        Tree::new(r#"{"instructions": "Hi", "tools": [{"name": "a"}, {"name": "b"}]}"#).side();
    let changes = compare(&McpTools, &Side::default(), &new);
    let expected = [(Instruction, "instructions"), (Capability, "a"), (Capability, "b")];
    assert_eq!(labels(&changes), expected);
    assert_eq!(classes(&compare(&McpTools, &new, &Side::default())), [Removal]);
}

#[test]
fn a_comment_that_moves_to_another_value_is_more_than_format() {
    let old = "paths:\n  /a:\n    # harmless\n    get: {}\n    delete: {}\n";
    let moved = diff(&OpenApi, old, "paths:\n  /a:\n    get: {}\n    # harmless\n    delete: {}\n");
    assert_eq!(classes(&moved), [Other]);
    assert!(to_text(&moved, Colour::Never).contains("a comment moved from line 3 to line 4"));
    let restyled = "\npaths:\n '/a': # harmless\n\n  {get: {}, delete: {}}\n";
    assert_eq!(classes(&diff(&OpenApi, old, restyled)), [Format]);
}

#[test]
fn a_line_break_of_yaml_1_1_alone_is_unreadable() {
    let old = "info:\n  description: |\n    text\n# note\n";
    for disputed in ['\u{85}', '\u{2028}', '\u{2029}'] {
        for word in ["text", "note"] {
            let new = old.replace(word, &format!("{word}{disputed}servers: [url: //elsewhere]"));
            assert_eq!(diff(&OpenApi, old, &new)[0].class, Unreadable);
            assert_eq!(diff(&OpenApi, &new, old)[0].class, Unreadable);
        }
        let at_the_end = old.replace("text", &format!("text{disputed}"));
        assert_eq!(classes(&diff(&OpenApi, old, &at_the_end)), [Instruction]);
        let json = |text| format!(r#"{{"info": {{"title": "{text}{disputed}b"}}}}"#);
        assert_eq!(classes(&diff(&OpenApi, &json("a"), &json("c"))), [Instruction]);
    }
}
