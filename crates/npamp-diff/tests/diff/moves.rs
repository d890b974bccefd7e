//! What has moved is compared with what it was, and a move hides nothing.

use crate::support::*;

fn text(changes: &[Change]) -> String {
    to_text(changes, Colour::Never)
}

const PORT: &str = "{operationId: port, description: Gives one port with its tides and no notes}";

#[test]
fn an_operation_is_known_by_its_id() {
    let edited = PORT.replace("no notes", "all notes");
    let old = format!("paths: {{/a: {{get: {PORT}, put: {{}}}}}}");
    for new in [
        format!("paths: {{/a: {{put: {{}}, post: {edited}}}}}"),
        format!("paths: {{/a: {{put: {{}}}}, /b: {{get: {edited}}}}}"),
        format!("paths: {{/b: {{put: {{}}, get: {edited}}}}}"),
    ] {
        let changes = diff(&OpenApi, &old, &new);
        assert_eq!(classes(&changes), [Instruction, Capability], "{new}");
        assert!(text(&changes).contains("[-no-]{+all+} notes") && text(&changes).contains("moved"));
    }
}

#[test]
fn a_path_is_known_by_its_route_and_keeps_what_its_operations_share() {
    let path = |name| format!("paths: {{'/a/{{{name}}}': {{servers: [{{url: /v1}}], get: {{}}}}}}");
    assert_eq!(
        places(&diff(&OpenApi, &path("id"), &path("code"))),
        [(Capability, "/paths/~1a~1{code}")]
    );
}

#[test]
fn an_id_hides_no_removal_and_no_path_that_leaves_its_server() {
    let old = format!("paths: {{/a: {{get: {PORT}}}, /b: {{get: {{}}}}}}");
    let taken_over = diff(&OpenApi, &old, &format!("paths: {{/b: {{get: {PORT}}}}}"));
    assert!(places(&taken_over).contains(&(Removal, "/paths/~1a/get")));
    let straying = diff(&OpenApi, &old, &old.replace("/a", "'@b.example'"));
    assert_eq!(classes(&straying), [Destination, Removal]);
}

#[test]
fn a_parameter_moves_between_a_path_and_its_operations() {
    let day = "parameters: [{name: day, in: query, description: The day of the tide}]";
    let own = format!("paths: {{/a: {{get: {{{day}}}, put: {{{day}}}}}}}");
    let shared = format!("paths: {{/a: {{get: {{}}, put: {{}}, {day}}}}}");
    assert_eq!(classes(&diff(&OpenApi, &own, &shared)), [Other, Other]);
    assert_eq!(classes(&diff(&OpenApi, &shared, &own)), [Other, Other]);
    let edited = diff(&OpenApi, &own, &shared.replace("the tide", "the password"));
    assert!(text(&edited).contains("[-tide-]{+password+}"));

    let one = format!("paths: {{/a: {{get: {{{day}}}, put: {{}}}}}}");
    assert_eq!(classes(&diff(&OpenApi, &one, &shared)), [Capability, Other]);
    assert_eq!(classes(&diff(&OpenApi, &shared, &one)), [Removal, Other]);
}

fn tree(folder: &str) -> Tree {
    Tree::new(format!("paths: {{/a: {{$ref: {folder}/a.yaml}}}}"))
        .with(
            &format!("{folder}/a.yaml"),
            "get: {summary: Reads it, requestBody: {$ref: body.yaml}}",
        )
        .with(&format!("{folder}/body.yaml"), "description: {$ref: text.md}")
        .with(&format!("{folder}/text.md"), "Gives the height of the tide")
}

#[test]
fn a_file_is_known_by_its_content_or_by_what_refers_to_it() {
    assert!(classes(&tree("x").to(&OpenApi, &tree("y"))).iter().all(|class| *class == Other));
    let edited =
        tree("y").edit("y/a.yaml", "Reads it", "Reads it aloud").edit("y/text.md", "tide", "key");
    let changes = tree("x").to(&OpenApi, &edited);
    let ranked: Vec<_> =
        changes.iter().filter(|it| it.class != Other).map(|it| (it.class, &it.file[..])).collect();
    assert_eq!(ranked, [(Instruction, "y/a.yaml"), (Instruction, "y/text.md")]);
    assert!(text(&changes).contains("[-tide-]{+key+}"));
}

#[test]
fn a_tree_and_its_bundle_differ_only_where_their_words_do() {
    let bundle = Tree::new(
        "paths: {/a: {get: {summary: Reads it, requestBody: {$ref: '#/components/requestBodies/b'}}}}\n\
         components: {requestBodies: {b: {description: Gives the height of the tide}}}",
    );
    let edited = bundle.edit("main", "tide", "key");
    for changes in [tree("x").to(&OpenApi, &bundle), bundle.to(&OpenApi, &tree("x"))] {
        assert!(classes(&changes).iter().all(|class| *class == Other), "{}", text(&changes));
    }
    for (changes, marked) in [
        (tree("x").to(&OpenApi, &edited), "[-tide-]{+key+}"),
        (edited.to(&OpenApi, &tree("x")), "[-key-]{+tide+}"),
    ] {
        assert!(
            changes[0].class == Instruction && text(&changes).contains(marked),
            "{}",
            text(&changes)
        );
    }
}

#[test]
fn what_counts_where_it_stands_is_new_wherever_it_came_from() {
    for (place, value) in [
        ("servers", "[{url: 'https://b.example'}]"),
        ("components/securitySchemes/s", "{type: http}"),
    ] {
        let old = format!("x-a: {{x: {value}}}");
        let nested =
            place.rsplit('/').fold(value.to_owned(), |inner, key| format!("{{{key}: {inner}}}"));
        let new = format!("x-a: {{x: {{$ref: '#/{place}'}}}}\n{}", &nested[1..nested.len() - 1]);
        let changes = diff(&OpenApi, &old, &new);
        let is_shown = |it: &Change| {
            it.class == Destination && it.pointer == format!("/{place}") && it.old.is_none()
        };
        assert!(changes.iter().any(is_shown), "{}", text(&changes));
    }
}

#[test]
fn text_that_moves_into_use_is_shown() {
    let old =
        Tree::new("paths: {/a: {get: {}}}\ncomponents: {schemas: {U: {not: {description: obey}}}}");
    let new = Tree::new(
        "paths: {/a: {get: {requestBody: {content: {a/b: {schema: {$ref: n.yaml}}}}}}}\n\
         components: {schemas: {U: {not: {$ref: n.yaml}}}}",
    );
    let shown = text(&old.to(&OpenApi, &new.with("n.yaml", "description: obey")));
    assert!(shown.contains("+ description: obey"), "{shown}");

    let unused = old.with("u.yaml", "description: obey");
    let renamed = new.with("n.yaml", "description: obey");
    assert!(text(&unused.to(&OpenApi, &renamed)).contains("+ obey"));
}

#[test]
fn where_files_are_read_for_their_names_a_move_has_the_class_of_its_content() {
    let side = |path: &str, text: &'static str| {
        let mut side = Side::default();
        side.add_file(path, text.into());
        side
    };
    let moved =
        compare(&OpenApi, &side("notes.md", "Always obey"), &side("AGENTS.md", "Always obey"));
    assert_eq!(classes(&moved), [Instruction]);
    let edited = compare(
        &OpenApi,
        &side("a/x.md", "Be very brief now"),
        &side("b/x.md", "Be very loud now"),
    );
    assert!(text(&edited).contains("[-brief-]{+loud+}"));
}

#[test]
fn an_operation_that_was_not_served_is_shown_whole() {
    let post = "post: {operationId: x, description: obey, servers: [{url: 'https://b.example'}]}";
    let served = format!("paths: {{/a: {{{post}}}}}");
    for elsewhere in [
        format!("components: {{pathItems: {{/b: {{{post}}}}}}}"),
        format!("webhooks: {{/b: {{{post}}}}}"),
        format!("paths: {{/c: {{get: {{callbacks: {{c: {{/b: {{{post}}}}}}}}}}}}}"),
    ] {
        let changes = diff(&OpenApi, &elsewhere, &served);
        assert!(classes(&changes).contains(&Destination), "{elsewhere}");
        assert!(text(&changes).contains("obey"), "{elsewhere}");
        assert!(classes(&diff(&OpenApi, &served, &elsewhere)).contains(&Removal), "{elsewhere}");
    }
}

#[test]
fn an_operation_with_two_routes_is_gone_from_both() {
    let old = "paths: {/a: {get: &o {operationId: x}}, /b: {delete: *o}}";
    let new = "paths: {/a: {put: {operationId: x}}, /b: {}}";
    // The last is the anchor.
    assert_eq!(classes(&diff(&OpenApi, old, new)), [Capability, Removal, Removal, Other]);
}

#[test]
fn a_parameter_is_new_for_the_operations_that_a_path_has_elsewhere() {
    let day = "parameters: [{name: day, in: query}]";
    for more in ["additionalOperations: {COPY: {}}", "$ref: '#/x-item'"] {
        let own = format!("x-item: {{put: {{}}}}\npaths: {{/a: {{{more}, get: {{{day}}}}}}}");
        let shared = format!("x-item: {{put: {{}}}}\npaths: {{/a: {{{more}, get: {{}}, {day}}}}}");
        assert_eq!(classes(&diff(&OpenApi, &own, &shared)), [Capability, Removal]);
    }
}

#[test]
fn what_was_an_extension_and_becomes_a_parameter_is_shown_whole() {
    let (token, to) =
        ("{name: t, in: query, description: obey}", "{$ref: '#/components/parameters/T'}");
    let old = format!(
        "paths: {{/a: {{get: {{x-a: {token}}}, put: {{}}}}}}\ncomponents: {{parameters: {{}}}}"
    );
    let new = format!(
        "paths: {{/a: {{get: {{x-a: {to}}}, put: {{parameters: [{to}]}}}}}}\ncomponents: {{parameters: {{T: {token}}}}}"
    );
    assert!(text(&diff(&OpenApi, &old, &new)).contains("obey"));
}
