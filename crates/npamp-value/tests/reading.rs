//! What each way of writing a document reads as.

use npamp_value::{Document, Error, Format, Kind, member_kinds};

fn shown(text: &str) -> String {
    format!("{:?}", Document::parse(text.as_bytes()).unwrap().root())
}

fn error(text: &str) -> Error {
    Document::parse(text.as_bytes()).unwrap_err()
}

#[test]
fn json_and_yaml_give_one_tree_in_the_written_order() {
    let expected = r#"{"z": [1, true, null], "200": "a\"é\n", "a": {}}"#;
    let json = r#"{"z":[1,true,null],"200":"a\"\u00e9\n","a":{}}"#;
    let yaml = "z:\n- 1\n- true\n-\n200: |\n  a\"é\na: {}\n";
    for (text, format) in [(json, Format::Json), (yaml, Format::Yaml)] {
        for saved in [text.to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
            assert_eq!(shown(&saved), expected);
            assert_eq!(Document::parse(saved.as_bytes()).unwrap().format(), format);
        }
    }
    assert_eq!(shown("{a: 1}"), r#"{"a": 1}"#);
    assert_eq!(shown("# nothing\n"), "null");
}

#[test]
fn numbers_keep_their_text_and_have_a_json_spelling() {
    let long = "123456789012345678901234567890123456789012345.10";
    assert_eq!(shown(&format!("[{long},1e999,-0]")), format!("[{long}, 1e999, -0]"));
    for (text, json) in [
        (long, Some(long)),
        ("+007", Some("7")),
        ("-.5e+3", Some("-0.5e+3")),
        ("1.", Some("1.0")),
        ("0xfF", Some("255")),
        ("0o17", Some("15")),
        ("-.inf", None),
    ] {
        let document = Document::parse(format!("- {text}").as_bytes()).unwrap();
        let number = document.root().child("0").unwrap();
        assert_eq!((number.kind(), number.text()), (Kind::Number, Some(text)));
        assert_eq!(number.as_json_number().as_deref(), json);
    }
    assert_eq!(
        shown("[3.0.1, 1e, ., 0x, yes, '1', !!str 1, ! 1, !!int '1', 2001-01-01]"),
        r#"["3.0.1", "1e", ".", "0x", "yes", "1", "1", "1", 1, "2001-01-01"]"#
    );
}

#[test]
fn aliases_are_shared_however_many() {
    let text = format!("a: &a {{b: c}}\nlist: [{}]", "*a, ".repeat(10_000));
    let document = Document::parse(text.as_bytes()).unwrap();
    let at = |pointer| document.root().pointer(pointer).map(|value| value.id());
    assert_eq!(at("/list/9999"), Some(at("/a").unwrap()));
    assert_eq!([at("/list/10000"), at("/list/01"), at("/list/+1"), at("a")], [None; 4]);
}

#[test]
fn a_maps_own_keys_win_over_merged_ones_and_then_the_first_merged() {
    let text = "- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {w: 0, <<: [*a, *b], x: 3, '<<': 4}";
    let document = Document::parse(text.as_bytes()).unwrap();
    let merged = document.root().child("2").unwrap();
    assert_eq!(format!("{merged:?}"), r#"{"w": 0, "y": 1, "z": 2, "x": 3, "<<": 4}"#);
    assert!(document.duplicate_keys().is_empty());
    assert!(error("<<: 1").to_string().contains("merge key"));
}

#[test]
fn repeated_keys_are_kept_and_reported() {
    for text in [r#"{"a/b":[0,{"k":1,"j":0,"\u006b":2}]}"#, "a/b: [0, {k: 1, j: 0, 'k': 2}]"] {
        let document = Document::parse(text.as_bytes()).unwrap();
        assert_eq!(document.duplicate_keys(), ["/a~1b/1/k"]);
        let map = document.root().pointer("/a~1b/1").unwrap();
        assert_eq!(map.members().len(), 3);
        assert_eq!(map.get("k").unwrap().text(), Some("2"));
        assert_eq!(
            format!("{:?}", Vec::from_iter(map.unique_members())),
            r#"[("j", 0), ("k", 2)]"#
        );
    }
    let duplicates = |text: &str| Document::parse(text.as_bytes()).unwrap().duplicate_keys().len();
    assert_eq!(duplicates("{200: a, '200': b}"), 1);
    assert_eq!(duplicates("{<<: {a: 1}, <<: {a: 2}}"), 1);
    assert_eq!(duplicates(&"- {a: 1, a: 1}\n".repeat(99)), Document::MAX_DUPLICATE_KEYS);
}

#[test]
fn what_json_cannot_express_is_named_with_its_line() {
    for (text, what) in [
        ("a: 1\n---\nb: 1", "a second document"),
        ("a:\n  !include b.yaml", "a tag"),
        ("a:\n  !!set {b}", "a tag"),
        ("a:\n  [b]: c", "a list or map as a key"),
        ("a: &a [b]\n*a : c", "a list or map as a key"),
        ("a: &a\n  b: *a", "a value that contains itself"),
    ] {
        assert_eq!(error(text), Error::NotJsonData { what, line: 2 }, "{text}");
    }
    assert!(matches!(error(r#"{"a": "b"#), Error::Json(_)));
    assert!(matches!(error(r#"["\ud800"]"#), Error::Json(_)));
    assert!(error("a: b\nc: 'd").to_string().contains("line 2"));
    assert!(matches!(Document::parse(b"\xff\xfea\0"), Err(Error::NotUtf8(_))));
}

#[test]
fn each_limit_holds() {
    let nested = |depth: usize, inner: &str| "[".repeat(depth) + inner + &"]".repeat(depth);
    for inner in ["1", "yaml"] {
        assert!(Document::parse(nested(128, inner).as_bytes()).is_ok());
        assert_eq!(error(&nested(129, inner)), Error::TooDeep);
        assert_eq!(error(&nested(100_000, inner)), Error::TooDeep);
    }
    assert_eq!(error(&"- ".repeat(100_000)), Error::TooDeep);
    assert_eq!(error(&format!("- &a {}\n- {}", nested(64, ""), nested(64, "*a"))), Error::TooDeep);

    let level = |n: usize| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("- &a0 x\n{}", (1..12).map(level).collect::<String>());
    assert_eq!(error(&bomb), Error::TooManyAliases);

    let wide: String = (0..500).map(|n| format!("k{n},")).collect();
    let merges = format!("- &a {{{wide}}}\n{}", "- <<: *a\n".repeat(500));
    assert_eq!(error(&merges), Error::TooManyMerges);
}

#[test]
fn member_kinds_sees_only_the_outermost_object() {
    let text = br#"{"in": {"a": 1, "x": ["]"]}, "\u0061": "s", "b": 1, "b": []}"#;
    let expected = [Some(Kind::String), Some(Kind::List), None];
    assert_eq!(member_kinds(text, ["a", "b", "x"]), Ok(expected));
    assert_eq!(member_kinds(br#"["a", 1]"#, ["a"]), Ok([None]));
    assert!(member_kinds(b"a: 1", ["a"]).is_err());
}

#[test]
fn values_are_found_at_every_width_of_a_record() {
    for len in [0, 1, 6, 7, 63, 64, 127, 128, 4096, 16_384] {
        let long = "é".repeat(len / 2) + &"x".repeat(len % 2);
        let members: String = (0..len).map(|key| format!("\"{key}\":[{key}],")).collect();
        let document = Document::parse(format!("{{{members}\"\":\"{long}\"}}").as_bytes()).unwrap();
        assert_eq!(document.root().get("").unwrap().as_str(), Some(&long[..]));
        for key in (0..len).map(|key| key.to_string()) {
            assert_eq!(document.root().pointer(&format!("/{key}/0")).unwrap().text(), Some(&*key));
        }
        assert!(document.root().get(&len.to_string()).is_none());
    }
}

#[test]
fn pointers_to_repeated_keys_stop_at_the_size_of_the_input() {
    let repeats: String = ('a'..='z').map(|key| format!("{key},{key},")).collect();
    let text = format!("{}: {{{repeats}}}", "k".repeat(1000));
    assert_eq!(Document::parse(text.as_bytes()).unwrap().duplicate_keys().len(), 2);
}

/// PyYAML 6.0.3 and ruamel.yaml were the judges of these.
#[test]
fn unquoted_text_that_readers_take_differently_is_disputed() {
    let is_disputed = |text: &str| {
        let document = Document::parse(format!("- {text}").as_bytes()).unwrap();
        document.root().child("0").unwrap().is_disputed()
    };
    let disputed = "no|ON|y|=|<<|010|08|0o7|1e3|1.0e3|-.5|1_000|0b11|-0x1F|1:30|1:30.5|1_0.5|\
                    2001-01-01|2001-1-1 1:00:00 +1|2001-01-01T00:00:00Z";
    for text in disputed.split('|') {
        assert!(is_disputed(text) && !is_disputed(&format!("'{text}'")), "{text}");
    }
    for text in
        "nO|true|~|0|10|0.5|1.0e+3|0x1e|3.0.1|1:300|a:30|2001-01|2001-01-01 was|[no]".split('|')
    {
        assert!(!is_disputed(text), "{text}");
    }
}

#[test]
fn whatever_pyyaml_merges_is_merged_and_kept_as_written() {
    for key in ["<<", "! <<", "! '<<'", "!!merge <<", "*m "] {
        let document =
            Document::parse(format!("- &m <<: {{}}\n- {key}: {{a: 1}}").as_bytes()).unwrap();
        let map = document.root().child("1").unwrap();
        assert_eq!(format!("{map:?}"), r#"{"a": 1}"#, "{key}");
        assert_eq!(format!("{:?}", map.as_written()), r#"{"<<": {"a": 1}}"#);
    }
}
