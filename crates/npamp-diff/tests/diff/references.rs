//! What references do to classes and labels.

use crate::support::*;

const SCHEMAS: &str = "
paths: {/a: {get: {responses: {200: {schema: {$ref: '#/definitions/Base'}}}}}}
definitions:
  Base: {type: string, description: kind}
  Same: {description: kind, type: string}
  Worded: {type: number, description: cruel}
  Typed: {type: number, description: kind}
  Anchored: {$anchor: here, type: string, description: cruel}
  Indirect: {$ref: '#/definitions/Worded'}
  LoopA: {items: {$ref: '#/definitions/LoopA'}, not: {$ref: '#/definitions/Base'}}
  LoopB: {items: {$ref: '#/definitions/LoopB'}, not: {$ref: '#/definitions/Worded'}}
";

#[test]
fn a_reference_takes_the_highest_class_between_its_targets() {
    let pointing = |to: &str| SCHEMAS.replacen("#/definitions/Base", to, 1);
    for (old, new, class) in [
        ("#/definitions/Base", "#/definitions/Same", Other),
        ("#/definitions/Base", "#/definitions/%42ase", Other),
        ("#/definitions/Base", "#/definitions/Typed", Capability),
        ("#/definitions/Base", "#/definitions/Worded", Instruction),
        ("#/definitions/Base", "#/definitions/Indirect", Instruction),
        ("#/definitions/Base", "#here", Instruction),
        ("#/definitions/Worded/type", "#/definitions/Indirect/type", Other),
        ("#/definitions/LoopA", "#/definitions/LoopB", Instruction),
        ("https://a.example/s.yaml", "#/definitions/Base", Capability),
        ("#/definitions/Base", "#/definitions/Absent", Unreadable),
        ("#/definitions/Base", "https://a.example/s.yaml", Unreadable),
    ] {
        let changes = diff(&OpenApi, &pointing(old), &pointing(new));
        assert_eq!(labels(&changes), [(class, "GET /a")], "{old} to {new}");
    }
}

#[test]
fn a_value_is_compared_with_the_target_that_replaces_it() {
    let inline = |value| SCHEMAS.replacen("{$ref: '#/definitions/Base'}", value, 1);
    for (value, class) in
        [("{type: string, description: kind}", Other), ("{type: string}", Instruction)]
    {
        assert_eq!(classes(&diff(&OpenApi, SCHEMAS, &inline(value))), [class]);
        assert_eq!(classes(&diff(&OpenApi, &inline(value), SCHEMAS)), [class]);
    }
}

#[test]
fn the_text_shows_how_the_targets_differ() {
    let changes = diff(&OpenApi, SCHEMAS, &SCHEMAS.replacen("Base", "Worded", 1));
    let text = to_text(&changes, Colour::Never);
    assert!(text.contains("- kind\n") && text.contains("+ cruel\n"), "{text}");
}

#[test]
fn a_value_has_the_highest_class_of_all_that_refer_to_it() {
    let old = "
servers: [{$ref: '#/x-server'}]
info: {description: {$ref: '#/x-text'}}
definitions: {A: {$ref: '#/x-schema'}}
x-server: {host: one}
x-text: two
x-schema: {default: {url: three}}
";
    for (word, class) in [("one", Destination), ("two", Instruction), ("three", Capability)] {
        assert_eq!(classes(&diff(&OpenApi, old, &old.replace(word, "other"))), [class]);
    }
}

fn tree() -> Tree {
    Tree::new("paths: {/a: {$ref: paths/a.yaml}, /b: {get: {$ref: paths/b.yaml}}}")
        .with("paths/a.yaml", "get: {summary: A, parameters: [{$ref: ../p.yaml}]}")
        .with("paths/b.yaml", "{operationId: b, summary: B, parameters: [{$ref: ../p.yaml}]}")
        .with("p.yaml", "{name: p, schema: {$ref: s.yaml}}")
        .with("s.yaml", "properties: {url: {type: string}, far: {$ref: 'https://a.example'}}")
}

#[test]
fn labels_reach_into_the_files_of_a_tree() {
    let old = tree();
    for (path, from, expected) in [
        ("paths/a.yaml", "A", (Instruction, "GET /a")),
        ("paths/b.yaml", "B", (Instruction, "GET /b (b)")),
        ("s.yaml", "string", (Capability, "s.yaml, used by GET /a, GET /b (b)")),
    ] {
        let changes = old.to(&OpenApi, &old.edit(path, from, "other"));
        assert_eq!(labels(&changes), [expected]);
        assert_eq!(changes[0].file, path);
    }
}

#[test]
fn a_reference_that_is_no_longer_pinned_is_unreadable() {
    let changes = tree().to(&OpenApi, &tree().without("s.yaml"));
    assert_eq!(places(&changes), [(Unreadable, "/schema/$ref"), (Removal, "")]);
}

#[test]
fn a_dropped_path_names_its_operations() {
    let new = tree().edit("main", "/a: {$ref: paths/a.yaml}, ", "").without("paths/a.yaml");
    assert_eq!(labels(&tree().to(&OpenApi, &new)), [(Removal, "/a"), (Removal, "GET /a")]);
}

#[test]
fn something_new_does_not_hide_what_it_refers_to() {
    let old = "x-item: {get: {servers: [{url: far}]}}\npaths:\n  /a: {}";
    let changes = diff(&OpenApi, old, &format!("{old}\n  /b: {{$ref: '#/x-item'}}"));
    let expected = [(Destination, "/x-item/get/servers"), (Capability, "/paths/~1b/$ref")];
    assert_eq!(places(&changes), expected);

    let new = format!("{old}\n  /b: {{get: {{requestBody: {{$ref: 'https://a.example'}}}}}}");
    assert_eq!(
        labels(&diff(&OpenApi, old, &new)),
        [(Unreadable, "GET /b"), (Capability, "GET /b")]
    );
}

#[test]
fn a_discriminator_refers_too() {
    let old = "definitions: {A: {discriminator: {mapping: {a: Name}}}}";
    assert_eq!(classes(&diff(&OpenApi, old, &old.replace("Name", "Other"))), [Capability]);
    assert_eq!(classes(&diff(&OpenApi, old, &old.replace("Name", "b.yaml"))), [Unreadable]);
}

#[test]
fn the_same_reference_from_a_moved_root_may_lead_elsewhere() {
    let side = |root: &str| {
        let mut side = Side::default();
        side.add_root(Role::Main, root, "servers: {$ref: s.yaml}".into());
        side.add_file("v1/s.yaml", "[{url: a}]".into());
        side.add_file("v2/s.yaml", "[{url: b}]".into());
        side.set_resolver(resolve);
        side
    };
    let changes = compare(&OpenApi, &side("v1/api.yaml"), &side("v2/api.yaml"));
    assert_eq!(places(&changes), [(Destination, "/servers/$ref")]);
}
