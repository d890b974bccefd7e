//! The crawl asks for whatever a loader reads, and says how much it is needed.

use npamp_model::Crawl;
use npamp_model::ReferenceKind::{Alternative, InData};

use crate::{Tree, with_schema};

const NONE: [&str; 0] = [];

fn unreadable(tree: &Tree) -> Vec<String> {
    tree.findings().unreadable.into_iter().map(|file| file.place).collect()
}

#[test]
fn an_external_value_is_required_and_never_parsed() {
    let root = "openapi: 3.0.3\ncomponents: {examples: {a: {externalValue: a.json},
      b: {externalValue: b.json}, c: {externalValue: 'data:,c'}, d: {value: {externalValue: d}}}}";
    let tree = Tree::new(root, &[("a.json", "$ref: no"), ("b.json", "{ broken")]);
    assert_eq!(tree.targets(), ["a.json", "b.json"]);
    assert_eq!(tree.asked(InData), NONE);
    assert_eq!(tree.findings().warnings, NONE);
    assert_eq!(unreadable(&tree), NONE);
}

#[test]
fn a_linked_operation_and_a_default_mapping_are_required() {
    let root = "openapi: 3.2.0\ncomponents: {links: {l: {operationRef: 'b.yaml#/get'}},
      schemas: {S: {discriminator: {defaultMapping: ./c, mapping: {d: 'urn:d'}}}}}";
    let operation = "get: {parameters: [{examples: {e: {externalValue: e}}}]}";
    assert_eq!(
        Tree::new(root, &[("b.yaml", operation)]).targets(),
        ["./c", "b.yaml", "e", "urn:d"]
    );
}

#[test]
fn a_security_requirement_names_a_component_or_since_3_2_a_uri() {
    let rest = "security: [{./login.json: [], key: []}]\npaths: {/a: {$ref: a.yaml}}
components: {securitySchemes: {$ref: schemes.yaml}}";
    let files = [("a.yaml", "get: {security: [{key: [], bare: []}]}"), ("schemes.yaml", "key: {}")];
    let targets = |version| Tree::new(&format!("openapi: {version}\n{rest}"), &files).targets();
    assert_eq!(targets("3.2.0"), ["./login.json", "a.yaml", "bare", "schemes.yaml"]);
    assert_eq!(targets("3.1.1"), ["a.yaml", "schemes.yaml"]);
}

#[test]
fn a_name_that_any_file_declares_needs_no_question() {
    let schema = "{$defs: {p: {$id: 'urn:p'}}, example: {$id: 'urn:data'}, allOf: [{$ref: 'urn:p'},
      {$ref: 'urn:q#/not'}, {$ref: 'urn:data'}, {$ref: a.yaml}]}";
    let files = [("a.yaml", "$ref: b.yaml"), ("b.yaml", "{$id: 'urn:q', not: {}}")];
    let tree = Tree::new(&with_schema(schema), &files);
    assert_eq!(tree.targets(), ["a.yaml", "b.yaml", "urn:data"]);
    assert_eq!(tree.findings().warnings, NONE);
}

#[test]
fn a_url_that_some_loader_would_fetch_is_required_whoever_declares_it() {
    for schema in [
        "{$id: 'https://a.example/p', not: {$ref: 'https://a.example/p'}}",
        "{$id: 'https://a.example/s', not: {$ref: p}}",
        "{$id: 'https://a.example/s', not: {$ref: p}, x-p: {$id: p}}",
        "{$id: 'https://a.example/s', not: {$ref: p}, default: {$id: p}}",
    ] {
        let tree = Tree::new(&with_schema(schema), &[("p", "$id: https://a.example/p")]);
        assert_eq!(tree.targets(), ["https://a.example/p"], "{schema}");
    }
}

#[test]
fn a_relative_reference_is_asked_from_its_base_and_as_written() {
    for (schema, required, alternative) in [
        ("{$id: 'https://a.example/s/t', not: {$ref: '../p#/a'}}", "https://a.example/p", "../p"),
        ("{$id: sub/, not: {$id: t, $ref: p}}", "sub/p", "p"),
        ("{$id: s.json, $ref: ./p}", "./p", ""),
        ("{$id: 'https://a.example/s', not: {$ref: p}, $defs: {p: {$id: p}}}", "", "p"),
        ("{$id: sub/, discriminator: {mapping: {a: ./p}}}", "sub/p", "./p"),
        ("{properties: {$id: {type: string}, a: {$ref: p}}}", "p", ""),
    ] {
        let tree = Tree::new(&with_schema(schema), &[]);
        assert_eq!(tree.targets().concat(), required, "{schema}");
        assert_eq!(tree.asked(Alternative).concat(), alternative, "{schema}");
    }
}

#[test]
fn a_base_counts_only_in_the_versions_that_have_it() {
    let rest = "$self: api/root\ncomponents: {schemas: {S: {$ref: s}}}";
    let schema = "{$id: sub/, $ref: p}";
    let targets = |version| {
        Tree::new(&format!("openapi: {version}\n{rest}"), &[("s", schema)]).targets().join(" ")
    };
    assert_eq!(targets("3.0.4"), "p s");
    assert_eq!(targets("3.1.1"), "s sub/p");
    assert_eq!(targets("3.2.0"), "api/s sub/p");
}

#[test]
fn a_base_that_is_ambiguous_or_would_multiply_fails_closed() {
    let shared = "{allOf: [&r {$ref: p}, {$id: 'https://a.example/', not: *r}]}";
    let long = format!("{{$id: {}/, allOf: [{}]}}", "a".repeat(4000), "{$id: b},".repeat(999));
    for schema in [shared, &long] {
        assert_eq!(unreadable(&Tree::new(&with_schema(schema), &[])), ["openapi.yaml"]);
    }
}

#[test]
fn what_only_data_reaches_is_data() {
    let schema = "{example: {a: [{$ref: 'a.yaml#/a'}]}, default: {$ref: broken.json},
      const: {$ref: '#/nowhere'}, enum: [{$ref: both.yaml}], not: {$ref: both.yaml}}";
    let files = [
        ("a.yaml", "a: {$ref: b}\nunreached: {$ref: c}"),
        ("broken.json", "{ broken"),
        ("both.yaml", "not: {$ref: needed}"),
    ];
    let tree = Tree::new(&with_schema(schema), &files);
    assert_eq!(tree.targets(), ["both.yaml", "needed"]);
    assert_eq!(tree.asked(InData), ["a.yaml", "b", "both.yaml", "broken.json", "c"]);
    assert_eq!(tree.findings().warnings, NONE);
    assert_eq!(unreadable(&tree), NONE);
}

#[test]
fn an_alternative_that_does_not_parse_is_a_leaf() {
    let root = with_schema("{$id: sub/, $ref: p.json}");
    assert_eq!(unreadable(&Tree::new(&root, &[("p.json", "{ broken")])), NONE);
    assert_eq!(unreadable(&Tree::new(&root, &[("sub/p.json", "{ broken")])), ["sub/p.json"]);
}

#[test]
fn no_name_or_spelling_of_a_file_hides_a_reference() {
    for (root, file) in [
        ("info: {$ref: more}", "description: {$ref: 1e3}"),
        ("x-a: {$ref: more.md}", "$ref: '1e3'"),
        ("x-a: {<<: {$ref: '1e3'}, $ref: '#'}", ""),
        ("x-a: {<<: {b: {$ref: '1e3'}}, b: 1}", ""),
        ("definitions: {a: {$recursiveRef: '1e3'}}", ""),
    ] {
        let targets = Tree::new(root, &[("more", file), ("more.md", file)]).targets();
        assert_eq!(targets[0], "1e3", "{root}");
    }
}

#[test]
fn a_file_that_only_other_loaders_can_parse_fails_closed() {
    let with = |root: &str, octets: &[u8]| {
        let mut tree = Tree::new(root, &[]);
        tree.0.insert("a.txt".into(), octets.into());
        tree.crawl().crawl.finish().unreadable.len()
    };
    assert_eq!(with("definitions: {a: {$ref: a.txt}}", b"a: 'b"), 1);
    let wide = Vec::from_iter("\u{feff}$ref: b".encode_utf16().flat_map(u16::to_le_bytes));
    for hiding in [&b"a: !!set {}\n$ref: b"[..], b"# \xff\n\"\\x24ref\": b", &wide] {
        assert_eq!(with("x-a: {$ref: a.txt}", hiding), 1);
    }
    for text in [&b"\x89PNG"[..], b"---\na: b\n---\nText", b"Use: a: `$ref`"] {
        assert_eq!(with("x-a: {$ref: a.txt}", text), 0);
    }
}
