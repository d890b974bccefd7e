//! References other than a `$ref` of the description: in data, in fields and in keys.

use crate::support::*;

fn with_operation(members: &str) -> Tree {
    Tree::new(format!("openapi: 3.2.0\npaths: {{/a: {{get: {{{members}}}}}}}\nx-a: {{url: here}}"))
        .with("b.json", r#"{"url": "two"}"#)
}

/// The highest class, when `@` in the operation goes from one text to the other.
fn changing(members: &str, old: &str, new: &str) -> Class {
    let side = |text| with_operation(&members.replace('@', &format!("'{text}'")));
    side(old).to(&OpenApi, &side(new))[0].class
}

const EXAMPLE: &str = "requestBody: {content: {a/b: {example: {a: [{$ref: @}]}}}}";
const DEFAULT: &str = "parameters: [{name: a, schema: {default: {$ref: @}}}]";
const EXTERNAL: &str = "parameters: [{name: a, examples: {a: {externalValue: @}}}]";
const LINK: &str = "responses: {200: {links: {a: {operationRef: @}}}}";
const SECURITY: &str = "security: [{@: []}]";

#[test]
fn each_is_unreadable_if_it_leads_to_nothing_pinned() {
    for members in [EXAMPLE, DEFAULT, EXTERNAL, LINK, SECURITY] {
        for target in ["https://b.example/a", "absent.json", "../up"] {
            assert_eq!(changing(members, "b.json", target), Unreadable, "{members}");
            let new = with_operation(&members.replace('@', &format!("'{target}'")));
            assert_eq!(with_operation("").to(&OpenApi, &new)[0].class, Unreadable, "{members}");
            let restyled = new.edit("main", "x-a: ", "x-a:  ");
            assert_eq!(classes(&new.to(&OpenApi, &restyled)), [Format]);
        }
    }
}

#[test]
fn each_keeps_the_class_of_its_place_if_it_leads_to_what_is_pinned() {
    for (members, class) in [
        (EXAMPLE, Instruction),
        (DEFAULT, Capability),
        (EXTERNAL, Destination),
        (LINK, Destination),
        (SECURITY, Destination),
    ] {
        assert_eq!(changing(members, "b.json", "./b.json"), class, "{members}");
    }
}

#[test]
fn a_text_that_no_reader_fetches_is_no_fault() {
    assert_eq!(changing(EXAMPLE, "#/definitions/A", "#/definitions/B"), Instruction);
    assert_eq!(changing(EXTERNAL, "data:,a", "data:,b"), Instruction);
    assert_eq!(changing(SECURITY, "key", "token"), Destination);
    let old = "components: {securitySchemes: {a/b: {}}}";
    let new = format!("{old}\nsecurity: [{{a/b: []}}]");
    assert_eq!(classes(&diff(&OpenApi, old, &new)), [Destination]);
    assert_eq!(classes(&diff(&Plain, "$ref: a", "$ref: b")), [Other]);
}

#[test]
fn a_file_has_the_class_of_what_reaches_it() {
    for (members, class) in [
        (EXAMPLE, Instruction),
        (DEFAULT, Capability),
        (EXTERNAL, Instruction),
        (SECURITY, Destination),
    ] {
        let old = with_operation(&members.replace('@', "c.yaml")).with("c.yaml", "name: one");
        let changes = old.to(&OpenApi, &old.edit("c.yaml", "one", "two"));
        assert_eq!(labels(&changes), [(class, "GET /a")], "{members}");
        assert_eq!(classes(&old.to(&OpenApi, &old.without("c.yaml"))), [Unreadable, Removal]);
    }
}

#[test]
fn the_description_of_a_linked_operation_is_read_as_one() {
    let other = "{swagger: '2.0', basePath: /v1, paths: {/b: {get: {operationId: v2}}}}";
    let old = with_operation(&LINK.replace('@', "c.yaml#/paths/~1b/get")).with("c.yaml", other);
    assert_eq!(classes(&old.to(&OpenApi, &old.edit("c.yaml", "v1", "v3"))), [Destination]);
    assert_eq!(classes(&old.to(&OpenApi, &old.edit("c.yaml", "v2", "v3"))), [Capability]);
}

#[test]
fn an_example_that_quotes_the_description_lowers_no_class() {
    for members in [EXAMPLE, EXTERNAL] {
        let old = with_operation(&members.replace('@', "'#/x-a'"));
        let to = |text| old.to(&OpenApi, &old.edit("main", "url: here", text))[0].class;
        assert_eq!(to("url: there"), Destination);
        assert_eq!(to("url: here, $ref: absent.yaml"), Unreadable);
    }
}

#[test]
fn a_file_without_an_extension_may_be_anything_in_an_extension() {
    let old = with_operation("x-proxy: {$ref: proxy}");
    let changing =
        |from, to| classes(&old.with("proxy", from).to(&OpenApi, &old.with("proxy", to)));
    assert_eq!(changing("url: one", "url: two"), [Destination]);
    assert_eq!(changing("one", "two"), [Instruction]);
}

#[test]
fn a_recursive_reference_does_not_make_the_description_a_schema() {
    let old = with_operation("requestBody: {schema: {items: {$recursiveRef: '#'}}}");
    assert_eq!(
        labels(&old.to(&OpenApi, &old.edit("main", "3.2.0", "3.2.1"))),
        [(Other, "openapi")]
    );
}
