//! References that lead elsewhere with the same text, and text that lies behind several.

use crate::support::*;

/// The classes of the entries for references.
fn of_references(old: &str, new: &str) -> Vec<Class> {
    let mut changes = diff(&OpenApi, old, new);
    changes.retain(|change| change.pointer.ends_with("/$ref"));
    classes(&changes)
}

fn using(reference: &str, schemas: &str) -> String {
    let response = format!("{{200: {{schema: {{$ref: '{reference}'}}}}}}");
    format!("paths: {{/a: {{get: {{responses: {response}}}}}}}\ndefinitions: {{{schemas}}}")
}

#[test]
fn an_index_may_name_another_item() {
    let items = |names: &str| {
        let item = |name| format!("{{name: {name}, get: {{servers: [{{url: {name}}}]}}}},");
        let items: String = names.chars().map(item).collect();
        format!("paths: {{/a: {{$ref: '#/x-items/1'}}}}\nx-items: [{items}]")
    };
    for (old, new, expected) in [
        ("ab", "ba", Some(Destination)),
        ("ab", "cab", Some(Destination)),
        ("abc", "bc", Some(Destination)),
        ("a", "ba", Some(Destination)),
        ("ab", "b", Some(Unreadable)),
        ("ab", "abc", None),
        ("aa", "baa", None),
    ] {
        let found = of_references(&items(old), &items(new));
        assert_eq!(found.first().copied(), expected, "{old} to {new}");
    }
    let edited = items("ab").replace("url: b", "url: c");
    assert_eq!(classes(&diff(&OpenApi, &items("ab"), &edited)), [Destination]);
}

#[test]
fn a_reference_inside_an_item_moves_with_it() {
    let tool = |title| {
        format!(
            "{{name: a, inputSchema: {{not: {{$ref: '#/$defs/A'}}, $defs: {{A: {{title: {title}}}}}}}}}"
        )
    };
    let new = format!("tools: [{{name: b}}, {}]", tool("new"));
    let changes = diff(&McpTools, &format!("tools: [{}]", tool("old")), &new);
    assert_eq!(labels(&changes), [(Instruction, "a"), (Capability, "b")]);
}

#[test]
fn a_name_may_pass_to_another_schema() {
    for (claim, reference) in [
        ("$anchor: x", "#x"),
        ("$dynamicAnchor: x", "#x"),
        ("$id: '#x'", "#x"),
        ("$id: 'urn:x'", "urn:x"),
        ("$id: x.json", "x.json"),
    ] {
        let side = |schemas: &str| using(reference, &schemas.replace('@', claim));
        let moved = of_references(
            &side("A: {@, title: a}, B: {title: b}"),
            &side("A: {title: a}, B: {@, title: b}"),
        );
        assert_eq!(moved, [Instruction], "{claim}");

        // Readers take the first claimant, or the last.
        let claimants = |names: &str| {
            side(&names.chars().map(|it| format!("{it}: {{@, title: {it}}},")).collect::<String>())
        };
        for new in ["bac", "acb"] {
            let changes = diff(&OpenApi, &claimants("abc"), &claimants(new));
            assert_eq!(classes(&changes), [Instruction; 2], "{claim} in {new}");
        }
    }
}

#[test]
fn an_anchor_of_another_resource_is_no_claimant() {
    let side = |order: &str| {
        let inner = "B: {$id: b, $anchor: x, title: b}";
        using("#x", &order.replace('a', "A: {$anchor: x}").replace('@', inner))
    };
    assert_eq!(classes(&diff(&OpenApi, &side("a, @"), &side("@, a"))), [Format]);
}

#[test]
fn a_new_id_moves_the_references_beneath_it() {
    let old =
        "definitions: {A: {@not: {$ref: '#/definitions/B'}, definitions: {B: {title: in}}}, B: {}}";
    assert_eq!(of_references(&old.replace('@', ""), &old.replace('@', "$id: a, ")), [Instruction]);

    let tree = |id| {
        Tree::new(format!("definitions: {{A: {{{id}not: {{$ref: s.yaml}}}}}}"))
            .with("s.yaml", "title: kind")
            .with("sub/s.yaml", "title: cruel")
    };
    let to = |id| classes(&tree("").to(&OpenApi, &tree(id)));
    assert_eq!(to("$id: sub/a, "), [Destination, Instruction]);
    assert_eq!(to("$id: 'https://b.example/a', "), [Unreadable, Destination]);
}

#[test]
fn a_pointer_through_another_reference_follows_it() {
    let side = |name| {
        let schemas = "A: {not: {title: a}}, B: {not: {title: b}}";
        using("#/definitions/Via/not", &format!("Via: {{$ref: '#/definitions/{name}'}}, {schemas}"))
    };
    let changes = diff(&OpenApi, &side("A"), &side("B"));
    assert!(labels(&changes).contains(&(Instruction, "GET /a")), "{changes:?}");
}

#[test]
fn text_behind_any_number_of_references_is_shown_once() {
    let schemas = "A: {not: {$ref: '#/definitions/A1'}}, A1: {not: {$ref: '#/definitions/A2'}}, \
        B: {not: {$ref: '#/definitions/B1'}}, B1: {not: {$ref: '#/definitions/B2'}}, \
        A2: {title: kind, not: {$ref: '#/definitions/A'}}, B2: {title: cruel, not: {$ref: '#/definitions/B'}}, \
        Bare: {}, Hiding: {not: {$ref: '#/definitions/B'}}, Far: {description: {$ref: far.md}}, \
        Near: {not: {$ref: '#/definitions/Far'}}";
    let side =
        |name| Tree::new(using(&format!("#/definitions/{name}"), schemas)).with("far.md", "cruel");
    for (old, new) in [("A", "B"), ("Bare", "Hiding"), ("Bare", "Near")] {
        let changes = side(old).to(&OpenApi, &side(new));
        assert_eq!(classes(&changes), [Instruction], "{new}");
        for form in [to_text(&changes, Colour::Never), to_markdown(&changes)] {
            assert_eq!(form.matches("cruel").count(), 1, "{form}");
        }
    }
}

#[test]
fn something_new_shows_the_text_that_it_brings_into_use() {
    let old = using("#/definitions/Used", "Used: {title: kind}, Unused: {title: cruel}");
    let adding = |name| {
        let path =
            format!("paths: {{/b: {{get: {{requestBody: {{$ref: '#/definitions/{name}'}}}}}}, ");
        diff(&OpenApi, &old, &old.replace("paths: {", &path))
    };
    assert_eq!(labels(&adding("Used")), [(Capability, "GET /b")]);
    assert_eq!(labels(&adding("Unused")), [(Instruction, "GET /b"), (Capability, "GET /b")]);
}

#[test]
fn markdown_points_to_no_entry_that_it_left_out() {
    let schemas = format!("A: {{title: a}}, B: {{title: {}}}", "b".repeat(60_000));
    let side = |name| {
        let reference = format!("{{$ref: '#/definitions/{name}'}}");
        format!("definitions: {{One: {reference}, Two: {reference}, {schemas}}}")
    };
    let markdown = to_markdown(&diff(&OpenApi, &side("A"), &side("B")));
    assert!(markdown.contains("not shown: 2 changes") && !markdown.contains("earlier"));
}
