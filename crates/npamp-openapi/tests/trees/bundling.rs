use npamp_model::Crawl;
use npamp_value::Document;

use crate::{ROOT, Tree};

/// Compares values and the order of keys, and checks that every pointer leads somewhere.
#[track_caller]
fn assert_bundle(root: &str, files: &[(&str, &str)], expected: &str) {
    let bundled = Tree::new(root, files).crawl().crawl.bundle(ROOT).unwrap();
    let shown = |octets: &[u8]| format!("{:?}", Document::parse(octets).unwrap().root());
    assert_eq!(shown(&bundled.json), shown(expected.as_bytes()));
    assert_eq!(bundled.external, [""; 0]);
    serde_json::from_slice::<serde_json::Value>(&bundled.json).unwrap();

    let again = Tree::new(str::from_utf8(&bundled.json).unwrap(), &[]);
    assert_eq!(again.targets(), [""; 0]);
    assert!(!again.findings().warnings.concat().contains("nowhere"));
}

#[test]
fn one_file_is_only_respelled() {
    assert_bundle(
        "openapi: 3.1.0\nz: &z {200: [0x10, .inf, ~, True, 18446744073709551616]}\na: {<<: *z}
x-r: {$ref: '#/z'}\nk: 1\nk: 2",
        &[],
        "{openapi: 3.1.0, z: &z {200: [16, '.inf', null, true, 18446744073709551616]}, a: *z,
          x-r: {$ref: '#/z'}, k: 2}",
    );
}

#[test]
fn schemas_keep_their_cycles_siblings_and_mappings_under_unique_names() {
    assert_bundle(
        "openapi: 3.1.0\ncomponents: {schemas: {Pet: {$ref: a/pet.yaml}, Dog: {type: string}}}",
        &[
            (
                "a/pet.yaml",
                "oneOf: [{$ref: Dog.yaml, title: t}, {$ref: '../b/my c.yaml'}]
discriminator: {mapping: {dog: ./Dog.yaml, name: Dog}}",
            ),
            ("a/Dog.yaml", "items: {$ref: pet.yaml}\nexample: {$ref: gone.yaml}"),
            ("b/my c.yaml", "not: {$ref: '../openapi.yaml#/components/schemas/Dog'}"),
        ],
        "{openapi: 3.1.0, components: {schemas: {
          Pet: {oneOf: [{$ref: '#/components/schemas/Dog-2', title: t}, {$ref: '#/components/schemas/my_c'}],
                discriminator: {mapping: {dog: '#/components/schemas/Dog-2', name: Dog,
                  my c: '#/components/schemas/my_c'}}},
          Dog: {type: string},
          Dog-2: {items: {$ref: '#/components/schemas/Pet'}, example: {$ref: gone.yaml}},
          my_c: {not: {$ref: '#/components/schemas/Dog'}}}}}",
    );
}

#[test]
fn paths_and_text_take_their_references_place() {
    assert_bundle(
        "openapi: 3.0.3\nservers: [{url: u}]\ninfo: {description: {$ref: intro.md}}
paths: {'/a/{id}': {$ref: a.yaml}, /b: {$ref: a.yaml}, /c: {summary: own, $ref: c.yaml}}",
        &[
            ("intro.md", "\u{feff}# Hi\r\n"),
            ("a.yaml", "servers: {$ref: 'openapi.yaml#/servers'}\nget: {$ref: get.yaml}"),
            ("c.yaml", "get: {$ref: get.yaml}\nsummary: theirs"),
            ("get.yaml", "responses: {200: {description: d}}"),
        ],
        r##"{openapi: 3.0.3, servers: &s [{url: u}], info: {description: "# Hi\r\n"}, paths: {
          '/a/{id}': {servers: *s, get: {responses: {200: {description: d}}}},
          /b: {$ref: '#/paths/~1a~1%7Bid%7D'},
          /c: {summary: own, get: {responses: {200: {$ref: '#/paths/~1a~1%7Bid%7D/get/responses/200'}}}}}}"##,
    );
}

#[test]
fn siblings_that_a_reference_may_not_have_go_into_a_copy() {
    assert_bundle(
        "openapi: 3.1.0
paths: {/a: {parameters: [{$ref: p.yaml, required: true}, {$ref: p.yaml, description: d}]}}",
        &[("p.yaml", "{name: p, required: false}")],
        "{openapi: 3.1.0, paths: {/a: {parameters: [{name: p, required: true},
            {$ref: '#/components/parameters/p', description: d}]}},
          components: {parameters: {p: {name: p, required: false}}}}",
    );
}

#[test]
fn swagger_has_its_own_sections() {
    assert_bundle(
        "swagger: '2.0'\nparameters: {a: {$ref: p.yaml}, b: {$ref: p.yaml}}
paths: {/a: {get: {parameters: [{$ref: p.yaml}], responses: {200: {$ref: 'all.yaml#/ok'}}}}}",
        &[
            ("p.yaml", "name: p"),
            ("all.yaml", "ok: {schema: {$ref: '#/S'}, headers: {h: {$ref: '#/S'}}}\nS: {type: string}"),
        ],
        "{swagger: '2.0', parameters: {a: {name: p}, b: {name: p}},
          paths: {/a: {get: {parameters: [{$ref: '#/parameters/a'}], responses: {200: {$ref: '#/responses/ok'}}}}},
          responses: {ok: {schema: {$ref: '#/definitions/S'}, headers: {h: {type: string}}}},
          definitions: {S: {type: string}}}",
    );
}

#[test]
fn a_pointer_may_pass_through_a_reference() {
    assert_bundle(
        "openapi: 3.0.3\ncomponents: {schemas: {$ref: index.yaml}}",
        &[
            ("index.yaml", "Pet: {$ref: pet.yaml}"),
            ("pet.yaml", "items: {$ref: 'openapi.yaml#/components/schemas/Pet'}"),
        ],
        "{openapi: 3.0.3, components: {schemas: {Pet: {items: {$ref: '#/components/schemas/Pet'}}}}}",
    );
}

#[test]
fn an_id_goes_where_it_would_capture_a_pointer() {
    assert_bundle(
        "openapi: 3.1.0\ncomponents: {schemas: {A: {$id: 'urn:a', not: {$ref: '#/$defs/d'},
          $defs: {d: {$id: 'urn:d'}}}}}",
        &[],
        "{openapi: 3.1.0, components: {schemas: {A: {not: {$ref: '#/components/schemas/A/$defs/d'},
          $defs: {d: {$id: 'urn:d'}}}}}}",
    );
}

#[test]
fn whatever_still_leaves_the_bundle_is_listed() {
    let root = "paths: {/a: {$ref: 'https://example.com/a#/b'}, /b: {$ref: 'a.yaml#/gone'},
        /c: {$ref: '#/gone'}}\nx-logo: {$ref: logo.png}";
    let mut tree = Tree::new(root, &[("a.yaml", "{}")]);
    tree.0.insert("logo.png".into(), vec![0x89]);
    let bundled = tree.crawl().crawl.bundle(ROOT).unwrap();
    assert_eq!(bundled.external, ["a.yaml#/gone", "https://example.com/a#/b", "logo.png"]);
    assert!(tree.crawl().crawl.bundle("a.yaml").is_err());

    let root = "definitions: {a: {$ref: a.yaml}}\nx-copy: {$ref: a.yaml}";
    let tree = Tree::new(root, &[("a.yaml", "example: {$ref: data}")]);
    assert_eq!(tree.crawl().crawl.bundle(ROOT).unwrap().external, ["data"]);

    let tree = Tree::new("x-a: {$ref: {$ref: url.txt}}", &[("url.txt", "https://example.com/")]);
    assert_eq!(tree.crawl().crawl.bundle(ROOT).unwrap().external, ["https://example.com/"]);
}

#[test]
fn shared_targets_and_cycles_do_not_multiply() {
    for root in ["x-a: {$ref: 0.yaml}", "tags: {$ref: 0.yaml}", "definitions: {a: {$ref: 0.yaml}}"]
    {
        let mut tree = Tree::new(root, &[("40.yaml", "{not: {$ref: 0.yaml, title: t}}")]);
        for n in 0..40 {
            let text = format!("{{if: &r {{$ref: {}.yaml}}, then: *r, else: *r}}", n + 1);
            tree.0.insert(format!("{n}.yaml"), text.into());
        }
        let bundled = tree.crawl().crawl.bundle(ROOT).unwrap();
        assert!(bundled.json.len() < 500_000 && bundled.external.is_empty(), "{root}");
    }
}

#[test]
fn the_deepest_chains_end_at_the_limit() {
    let mut tree = Tree::new("tags: {$ref: 0.yaml}", &[]);
    for n in 0..2000 {
        let next = format!("{{$ref: {}.yaml}}", n + 1);
        let text = if n % 7 == 0 { format!("a: {next}") } else { next };
        tree.0.insert(format!("{n}.yaml"), text.into());
    }
    assert!(tree.crawl().crawl.bundle(ROOT).unwrap_err().contains("128 levels"));
}
