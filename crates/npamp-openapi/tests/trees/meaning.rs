//! The bundled view means what the tree means, or there is none.

use npamp_model::Crawl;
use serde_json::{Value, json};

use crate::{ROOT, Tree, with_schema};

struct View {
    json: Value,
    external: Vec<String>,
}

/// The view, which must not depend on the order of the answers, nor require what it does not list.
fn served(root: &str, files: &[(&str, &str)], urls: &[(&str, &str)]) -> Result<View, String> {
    let [oldest, newest] = [false, true].map(|order| {
        let mut crawl = Tree::new(root, files).crawl_in_order(order).crawl;
        urls.iter().for_each(|(place, url)| crawl.served_at(place, url));
        crawl.bundle(ROOT)
    });
    assert_eq!(oldest, newest);
    let bundled = oldest?;
    for target in Tree::new(str::from_utf8(&bundled.json).unwrap(), &[]).targets() {
        assert!(bundled.external.iter().any(|text| text.starts_with(&target)), "{target}");
    }
    Ok(View { json: serde_json::from_slice(&bundled.json).unwrap(), external: bundled.external })
}

fn view(root: &str, files: &[(&str, &str)]) -> View {
    served(root, files, &[]).unwrap()
}

fn refusal(root: &str, files: &[(&str, &str)]) -> String {
    served(root, files, &[]).err().unwrap()
}

fn schemas(root: &str, files: &[(&str, &str)]) -> Value {
    view(root, files).json["components"]["schemas"].take()
}

fn to_schema(name: &str) -> String {
    format!("#/components/schemas/{name}")
}

#[test]
fn a_renamed_schema_keeps_its_discriminator_value() {
    let fleet = [("f.yaml", "components: {schemas: {Boat: {title: Boat}, Raft: {}}}")];
    for list in ["oneOf", "anyOf"] {
        let craft = format!(
            "{{discriminator: {{propertyName: kind}}, {list}: [{{$ref: 'f.yaml#/components/schemas/Boat'}},
              {{$ref: 'f.yaml#/components/schemas/Raft'}}]}}, Boat: {{type: string}}"
        );
        let schemas = schemas(&with_schema(&craft), &fleet);
        assert_eq!(schemas["S"]["discriminator"]["mapping"], json!({"Boat": to_schema("Boat-2")}));
        assert_eq!(schemas["Boat-2"]["title"], "Boat");
    }
}

#[test]
fn the_heirs_of_a_discriminator_come_along_and_keep_their_values() {
    let fleet = "components: {schemas: {Craft: {$id: 'urn:c', discriminator: {mapping: {r: Raft}}},
      Boat: {allOf: [{$ref: '#/components/schemas/Craft'}]}, Raft: {}, Other: {},
      Yawl: {allOf: [{$ref: '#/components/schemas/Boat'}]}}}";
    let root = with_schema("{$ref: 'f.yaml#/components/schemas/Craft'}, Boat: {type: string}");
    let schemas = schemas(&root, &[("f.yaml", fleet)]);
    let mapping =
        json!({"r": to_schema("Raft"), "Boat": to_schema("Boat-2"), "Craft": to_schema("S")});
    assert_eq!(schemas["S"], json!({"discriminator": {"mapping": mapping}}));
    assert_eq!(schemas["Yawl"]["allOf"][0]["$ref"], to_schema("Boat-2"));
    assert_eq!(schemas["Other"], Value::Null);
}

#[test]
fn a_discriminator_value_that_cannot_be_kept_is_refused() {
    let swagger = "swagger: '2.0'\ndefinitions: {Craft: {discriminator: kind}, Boat: {},
      Fleet: {items: {$ref: Boat.yaml}}}";
    let boat = [("Boat.yaml", "allOf: [{$ref: 'openapi.yaml#/definitions/Craft'}]")];
    assert!(refusal(swagger, &boat).contains("can have no mapping"));

    let twins = with_schema("{discriminator: {}, oneOf: [{$ref: a/B.yaml}, {$ref: b/B.yaml}]}");
    assert!(refusal(&twins, &[("a/B.yaml", "{}"), ("b/B.yaml", "{}")]).contains("two schemas"));
}

#[test]
fn a_bundle_does_not_fill_a_reference_that_points_nowhere() {
    for dangling in ["$ref: '#/components/schemas/Pet'", "discriminator: {mapping: {a: Pet}}"] {
        let root = with_schema(&format!("{{not: {{$ref: Pet.yaml}}, items: {{{dangling}}}}}"));
        let schemas = schemas(&root, &[("Pet.yaml", "{}")]);
        assert_eq!((&schemas["Pet"], &schemas["Pet-2"]), (&Value::Null, &json!({})));
    }

    let root = "paths: {/a: {parameters: [{$ref: p.yaml}, {$ref: '#/components/parameters'}]}}";
    assert!(refusal(root, &[("p.yaml", "{}")]).contains("where it has nothing"));
}

#[test]
fn what_stays_outside_is_still_the_same_file() {
    let file = "allOf: [{$ref: '#/components/schemas/S'}, {$ref: 'gone.yaml#/a'},
      {$id: 'https://a.example/s', $ref: t}]";
    let view = view(&with_schema("{$ref: sub/a.yaml}"), &[("sub/a.yaml", file)]);
    let expected = ["https://a.example/t", "sub/a.yaml#/components/schemas/S", "sub/gone.yaml#/a"];
    assert_eq!(view.external, expected);
    assert_eq!(view.json["components"]["schemas"]["S"]["allOf"][2], json!({"$ref": expected[0]}));
}

const SERVED: [(&str, &str); 2] = [
    (ROOT, "https://user:secret@a.example:8443/docs/openapi.yaml?token=secret"),
    ("a.yaml", "http://b.example/parts/a.yaml"),
];

#[test]
fn a_relative_server_keeps_its_host() {
    let url = |server: &str| {
        let view = served(&format!("openapi: 3.2.0\nservers: [{server}]"), &[], &SERVED)?;
        Ok::<_, String>(view.json["servers"][0]["url"].as_str().unwrap().to_owned())
    };
    for (server, expected) in [
        ("", "https://a.example:8443"),
        ("{url: /}", "https://a.example:8443"),
        ("{url: /v3}", "https://a.example:8443/v3"),
        ("{url: ''}", "https://a.example:8443/docs/openapi.yaml"),
        ("{url: './{v}', variables: {v: {default: v1}}}", "https://a.example:8443/docs/{v}"),
        ("{url: '{p}/a', variables: {p: {default: /v1}}}", "https://a.example:8443{p}/a"),
        ("{url: '//{h}/a', variables: {h: {default: c.example}}}", "https://{h}/a"),
        ("{url: '{s}/a', variables: {s: {default: 'https://c.example'}}}", "{s}/a"),
        ("{url: '{s}://c.example/'}", "{s}://c.example/"),
    ] {
        assert_eq!(url(server).unwrap(), expected);
    }
    let mixed = "{url: '{s}', variables: {s: {default: /a, enum: [/a, 'https://c.example']}}}";
    assert!(url(mixed).unwrap_err().contains("relative in different ways"));
}

#[test]
fn a_server_starts_from_its_own_file_at_every_level() {
    let root = "openapi: 3.0.3\npaths: {/a: {$ref: a.yaml}}
components: {links: {l: {server: {url: /l}}}, schemas: {S: {example: {servers: [{url: /data}]}}}}";
    let files = [("a.yaml", "servers: [{url: /p}]\nget: {servers: [{url: o}]}")];
    let json = served(root, &files, &SERVED).unwrap().json;
    assert_eq!(json["servers"], json!([{"url": "https://a.example:8443"}]));
    assert_eq!(json["paths"]["/a"]["servers"][0]["url"], "http://b.example/p");
    assert_eq!(json["paths"]["/a"]["get"]["servers"][0]["url"], "http://b.example/parts/o");
    assert_eq!(json["components"]["links"]["l"]["server"]["url"], "https://a.example:8443/l");
    assert_eq!(json["components"]["schemas"]["S"]["example"]["servers"][0]["url"], "/data");

    let unserved = view("servers: {$ref: sub/s.yaml}", &[("sub/s.yaml", "[{url: a}, {url: /b}]")]);
    assert_eq!(unserved.json["servers"], json!([{"url": "sub/a"}, {"url": "/b"}]));
}

#[test]
fn swagger_keeps_the_host_and_scheme_that_served_it() {
    let json = |root| served(root, &[], &SERVED).unwrap().json;
    let expected = json!({"swagger": "2.0", "host": "a.example:8443", "schemes": ["https"]});
    assert_eq!(json("swagger: '2.0'"), expected);
    let own = json!({"swagger": "2.0", "host": "c.example", "schemes": ["wss"]});
    assert_eq!(json(&own.to_string()), own);
}

#[test]
fn identifiers_neither_collide_nor_capture() {
    let root = "openapi: 3.2.0\n$self: https://a.example/api
components: {schemas: {S: {$anchor: a, allOf: [{$ref: '#a'}, {$ref: 'urn:b#a'}, {$ref: b.yaml}]}}}";
    let b = "{$id: 'urn:b', not: {$anchor: a, $id: ''}, items: {$dynamicRef: '#d'}, if: {$dynamicAnchor: d}}";
    let view = view(root, &[("b.yaml", b)]);
    assert_eq!(view.json["$self"], Value::Null);
    assert_eq!(view.external, ["https://a.example/b.yaml"]);
    let schemas = &view.json["components"]["schemas"];
    assert_eq!(schemas["S"]["$anchor"], "a");
    assert_eq!(schemas["S"]["allOf"][0]["$ref"], to_schema("S"));
    assert_eq!(schemas["S"]["allOf"][1]["$ref"], to_schema("b"));
    assert_eq!(schemas["b"], json!({}));

    let moved = self::schemas(&with_schema("{$ref: b.yaml}"), &[("b.yaml", b)]);
    let pointer = to_schema("S/if");
    let expected =
        json!({"not": {}, "items": {"$dynamicRef": pointer}, "if": {"$dynamicAnchor": "d"}});
    assert_eq!(moved["S"], expected);
}

#[test]
fn a_reference_that_depends_on_its_scope_is_refused() {
    let root = with_schema("{$dynamicAnchor: node, $ref: tree.yaml}");
    for tree in ["{$dynamicAnchor: node, items: {$dynamicRef: '#node'}}", "$recursiveRef: '#'"] {
        assert!(refusal(&root, &[("tree.yaml", tree)]).contains("a bundle cannot keep"));
    }
}

#[test]
fn a_schema_in_an_extension_is_not_merged_with_its_siblings() {
    let root = with_schema("{$ref: '#/x-s'}") + "\nx-s: {$ref: a.yaml, maxLength: 9}";
    let json = view(&root, &[("a.yaml", "maxLength: 3")]).json;
    assert_eq!(json["x-s"], json!({"$ref": to_schema("a"), "maxLength": 9}));
}

#[test]
fn a_security_scheme_in_another_file_becomes_a_component() {
    let root = "openapi: 3.2.0\nsecurity: [{./login.json: [a]}, {login: []}, {./gone: []}]
paths: {/a: {$ref: 'a.yaml#/a'}}\ncomponents: {securitySchemes: {login: {type: http}}}";
    let a = "a: {get: {security: [{own: []}]}}\ncomponents: {securitySchemes: {own: {in: query}}}";
    let view = view(root, &[("login.json", "type: oauth2"), ("a.yaml", a)]);
    assert_eq!(view.json["security"], json!([{"login-2": ["a"]}, {"login": []}, {"./gone": []}]));
    let schemes =
        json!({"login": {"type": "http"}, "login-2": {"type": "oauth2"}, "own": {"in": "query"}});
    assert_eq!(view.json["components"]["securitySchemes"], schemes);
    assert_eq!(view.external, ["./gone"]);
}

#[test]
fn a_link_points_at_its_operation_or_is_listed() {
    let root = "openapi: 3.1.0\npaths: {/a: {$ref: a.yaml}, /b: {$ref: a.yaml}}
components: {links: {a: {operationRef: 'a.yaml#/get'}, b: {operationRef: '#/paths/~1b/get'},
  c: {operationRef: 'other.yaml#/paths/~1c/get'}}}";
    let view = view(root, &[("a.yaml", "get: {}"), ("other.yaml", "paths: {/c: {get: {}}}")]);
    let link = |name: &str| view.json["components"]["links"][name]["operationRef"].clone();
    let expected = ["#/paths/~1a/get", "#/paths/~1b/get", "other.yaml#/paths/~1c/get"];
    assert_eq!(["a", "b", "c"].map(link), expected);
    assert_eq!(view.external, expected[2..]);
}

#[test]
fn an_external_value_is_inlined_where_that_says_the_same() {
    let example = |version: &str, media_type: &str, content: &str| {
        let root = format!(
            "openapi: {version}\ncomponents: {{responses: {{r: {{content: {{{media_type}:
              {{examples: {{e: {{externalValue: e}}}}}}}}}}}}}}"
        );
        let mut view = view(&root, &[("e", content)]);
        let example = view.json["components"]["responses"]["r"]["content"][media_type].take();
        assert_eq!(view.external.is_empty(), example["examples"]["e"]["externalValue"].is_null());
        example["examples"]["e"].clone()
    };
    assert_eq!(example("3.1.0", "application/json", "[1]\n"), json!({"value": [1]}));
    assert_eq!(example("3.1.0", "text/csv", "[1]\n"), json!({"value": "[1]\n"}));
    assert_eq!(example("3.2.0", "application/json", "[1]"), json!({"serializedValue": "[1]"}));
    let listed = json!({"externalValue": "e"});
    assert_eq!(example("3.1.0", "application/json", r#"{"$ref": "a"}"#), listed);
    assert_eq!(example("3.1.0", "application/json", "a: 1"), listed);
    assert_eq!(example("3.1.0", "image/png", "a"), listed);
}

#[test]
fn a_reference_in_data_is_inlined_only_if_it_was_followed() {
    let root = with_schema(
        "{example: {$ref: 'e.yaml#/a'}, default: {$ref: gone}, const: {$ref: '#/openapi'}}",
    );
    let view = view(&root, &[("e.yaml", "a: {$id: kept, b: {$ref: '#/b'}}\nb: [1]")]);
    let expected = json!({
        "example": {"$id": "kept", "b": [1]},
        "default": {"$ref": "gone"},
        "const": {"$ref": "#/openapi"},
    });
    assert_eq!(view.json["components"]["schemas"]["S"], expected);
    assert!(view.external.is_empty());
}
