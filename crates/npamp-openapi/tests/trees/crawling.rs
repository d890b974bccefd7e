use npamp_cc_doc::Role;
use npamp_model::Crawl;
use npamp_openapi::{Crawler, Warnings};

use crate::{ROOT, Tree, with_schema};

#[test]
fn references_are_asked_once_and_as_written() {
    let root = "openapi: 3.0.3
info: {description: {$ref: intro.md}}
paths:
  /a/{id}: {$ref: 'paths/a_{id}.yaml'}
  /b: {$ref: './my%20b.yaml#/~1b~1%7Bid%7D'}
  /c: {$ref: './my%20b.yaml#/c d'}
x-webhooks: {w: {$ref: 'https://example.com/w.yaml#/w'}}";
    let tree = Tree::new(
        root,
        &[
            ("paths/a_{id}.yaml", "get: {x-codeSamples: [{source: {$ref: ../get.php}}]}"),
            ("my b.yaml", "/b/{id}: {$ref: 'openapi.yaml#/paths/~1c'}\nc d: {}"),
            ("intro.md", "Write a `$ref` to secret.yaml."),
            ("get.php", "{ no: data"),
        ],
    );
    let expected = "../get.php ./my%20b.yaml https://example.com/w.yaml intro.md openapi.yaml paths/a_{id}.yaml";
    assert_eq!(tree.targets().join(" "), expected);
    let findings = tree.findings();
    assert_eq!((findings.warnings, findings.unreadable), (vec![], vec![]));
}

#[test]
fn data_requires_nothing_but_a_name_that_looks_like_a_keyword_hides_none() {
    let schema = "{example: &d {$ref: data}, default: *d, const: *d, enum: [*d], examples: [*d],
      properties: {$ref: {$ref: a}, example: {$ref: b}, default: {$ref: c}, x-d: {default: *d}},
      items: [{enum: {$ref: d}}], $dynamicRef: 'e#meta'}";
    assert_eq!(Tree::new(&with_schema(schema), &[]).targets(), ["a", "b", "c", "d", "e"]);

    let openapi = "openapi: 3.0.0\npaths: {/a: {get: {
      parameters: [{example: &d {$ref: data}, examples: {value: {$ref: a}, one: {value: *d}}}],
      responses: {default: {$ref: b}, 200: {links: {l: {requestBody: *d, parameters: {p: *d}}},
        headers: {example: {$ref: c}}}}}}}";
    assert_eq!(Tree::new(openapi, &[]).targets(), ["a", "b", "c"]);

    let swagger = "swagger: '2.0'\nparameters: {p: {default: &d {$ref: data}, items: {enum: [*d]}}}
responses: {r: {examples: {application/json: *d}, schema: {$ref: a}}}
definitions: {example: {$ref: b}}";
    assert_eq!(Tree::new(swagger, &[]).targets(), ["a", "b"]);
}

#[test]
fn a_file_holds_what_its_reference_says_and_the_rest_of_it_is_followed() {
    let shared = "A: {example: {$ref: data}}\nB: {example: {$ref: data}}
Unused: {example: {$ref: unknown}, discriminator: {mapping: {a: ./mapped}}}";
    let root = with_schema("{allOf: [{$ref: 'shared.yaml#/A'}, {$ref: late.yaml}]}")
        + "\nx-also: {$ref: 'shared.yaml#/B'}";
    let files = [("shared.yaml", shared), ("late.yaml", "$ref: './shared.yaml#/B'")];
    assert_eq!(
        Tree::new(&root, &files).targets(),
        ["./mapped", "./shared.yaml", "late.yaml", "shared.yaml", "unknown"]
    );
}

#[test]
fn nothing_hides_a_reference_that_a_loader_would_take() {
    for (schema, file) in [
        ("{$ref: hidden, $ref: '#/openapi'}", ""),
        ("{not: {$ref: hidden}, not: {}}", ""),
        ("{<<: {$ref: hidden}}", ""),
        (r#"{"\u0024ref": hidden}"#, ""),
        ("{example: {$ref: hidden}, not: {$ref: '#/components/schemas/S/example'}}", ""),
        ("{$ref: schema.txt}", "not: {$ref: hidden}"),
    ] {
        let targets = Tree::new(&with_schema(schema), &[("schema.txt", file)]).targets();
        assert_eq!(targets[0], "hidden", "{schema}");
    }
}

#[test]
fn a_discriminator_maps_to_names_or_to_files() {
    let schema = "{discriminator: {mapping: {a: Dog, b: v1.Dog, c: Cat.yaml, d: ./Cow, e: 'x#/y',
        f: Named.json}}}, Named.json: {}";
    assert_eq!(Tree::new(&with_schema(schema), &[]).targets(), ["./Cow", "Cat.yaml", "x"]);
}

#[test]
fn what_a_reader_could_take_otherwise_is_warned_of() {
    let warnings = |root: &str| {
        let files =
            [("a.yaml", "x: {$anchor: here}"), ("b.xsd", "<a/>"), ("c.json", r#"{"a":1,}"#)];
        Tree::new(root, &files).findings().warnings.concat()
    };
    for (schema, expected) in [
        ("{$ref: 'a.yaml#/y'}", r#""openapi.yaml" refers to "a.yaml#/y", which points nowhere"#),
        ("{$ref: '#/components/schemas/S/x'}", "points nowhere"),
        ("{$ref: b.xsd}", "is plain text"),
        ("{$ref: c.json}", "valid only as YAML"),
    ] {
        assert!(warnings(&with_schema(schema)).contains(expected), "{schema}");
    }
    for clean in [
        "{$id: s.json, not: {$ref: 'a.yaml#here'}}",
        "{$id: 'https://example.com/s', $defs: {d: {}}, not: {$ref: '#/$defs/d'}}",
    ] {
        assert_eq!(warnings(&with_schema(clean)), "");
    }
    let many: String = (0..999).map(|n| format!("{{$ref: '#/{n}'}},")).collect();
    let many = Tree::new(&with_schema(&format!("{{allOf: [{many}]}}")), &[]);
    assert_eq!(many.findings().warnings.len(), Warnings::MAX + 1);
}

#[test]
fn whatever_could_not_be_read_fails_closed() {
    let places = |tree: Tree| {
        assert!(tree.crawl().crawl.bundle(ROOT).unwrap_err().contains("cannot be read"));
        Vec::from_iter(tree.findings().unreadable.into_iter().map(|file| file.place))
    };
    assert_eq!(places(Tree::new("a: 'b", &[])), [ROOT]);
    assert_eq!(places(Tree::new("x-a: {$ref: a.YML}", &[("a.YML", "a: 'b")])), ["a.YML"]);
    assert_eq!(places(Tree::new(&format!("$ref: {}", "a".repeat(4097)), &[])), [ROOT]);

    for (answered, unreadable) in [(false, ROOT), (true, "a.yaml")] {
        let mut crawl = Box::new(Crawler::new());
        crawl.start(&Role::Main, ROOT, "paths: {$ref: a.yaml}".into());
        let reference = crawl.poll_reference().unwrap();
        if answered {
            crawl.resolve(&reference, Some("a.yaml"));
        }
        assert_eq!(crawl.finish().unreadable[0].place, unreadable);
    }
}

#[test]
fn a_place_may_be_provided_before_it_is_resolved() {
    let mut crawl = Box::new(Crawler::new());
    crawl.provide("a.yaml", "/a: {get: {operationId: a}}".into());
    crawl.provide("unused.yaml", "a: 'b".into());
    crawl.start(&Role::Main, ROOT, "paths: {$ref: a.yaml}".into());
    let reference = crawl.poll_reference().unwrap();
    crawl.resolve(&reference, Some("a.yaml"));
    assert_eq!(crawl.poll_reference(), None);
    let findings = crawl.finish();
    assert!(findings.unreadable.is_empty());
    assert!(findings.outlines[&Role::Main].operation_ids.contains("a"));
}

#[test]
fn operations_are_found_through_references_and_only_a_real_repeat_is_warned_of() {
    let root = "openapi: 3.1.0
paths: {/a: {$ref: a.yaml, put: {$ref: put.yaml}}, /b: {$ref: b.yaml}, /c: {$ref: b.yaml}}
webhooks: {w: {post: {operationId: hook, callbacks: {c: {$ref: callback.yaml}}}}}
components: {pathItems: {unused: {get: {operationId: unused}}}}";
    let files = [
        ("a.yaml", "get: {operationId: get, callbacks: {c: {$ref: callback.yaml}}}"),
        ("put.yaml", "operationId: put"),
        ("b.yaml", "get: {operationId: twice}"),
        ("callback.yaml", "url: {post: {operationId: back, callbacks: {again: {$ref: '#'}}}}"),
    ];
    let findings = Tree::new(root, &files).findings();
    let outline = &findings.outlines[&Role::Main];
    assert_eq!(Vec::from_iter(&outline.operation_ids), ["back", "get", "hook", "put", "twice"]);
    assert!(!outline.partial);
    assert!(matches!(&findings.warnings[..], [only] if only.contains("\"twice\"")));
    assert!(Tree::new(root, &files[1..]).findings().outlines[&Role::Main].partial);
}

#[test]
fn a_chain_of_ten_thousand_files_needs_no_stack() {
    let mut tree = Tree::new(&with_schema("{$ref: 0.json}"), &[("10000.json", "{}")]);
    for n in 0..10_000 {
        let text = format!(r#"{{"items": {{"$ref": "{}.json"}}}}"#, n + 1);
        tree.0.insert(format!("{n}.json"), text.into());
    }
    let crawled = tree.crawl();
    assert_eq!(crawled.reached.len(), 10_002);
    assert!(crawled.crawl.bundle(ROOT).unwrap().external.is_empty());
}
