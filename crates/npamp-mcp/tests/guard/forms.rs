//! An item may be approved in several forms.

use npamp_mcp::{Catalog, Definition};

use crate::pair::*;

fn form(text: impl ToString) -> Value {
    json!({"name": "a", "description": text.to_string()})
}

fn offering(tool: &Value) -> Catalog {
    catalog(json!({"tools": [tool]}))
}

fn approves(catalog: &Catalog, tool: &Value) -> bool {
    catalog.approves(&Definition::parse("tools", &tool.to_string()).unwrap())
}

#[test]
fn only_the_required_and_enum_of_a_schema_are_sets() {
    let tool = |key: &str, place: &str, items: Value| {
        let inner = place.replace("KEY", &format!("{key:?}:{items}"));
        format!(r#"{{"name":"a",{inner}}}"#).parse::<Value>().unwrap()
    };
    for (place, is_set) in [
        (r#""inputSchema":{KEY}"#, true),
        (r#""outputSchema":{"anyOf":[{"properties":{"default":{KEY}}}]}"#, true),
        (r#""inputSchema":{"default":{KEY}}"#, false),
        (r#""inputSchema":{"properties":{KEY}}"#, false),
        (r#""_meta":{KEY}"#, false),
    ] {
        for key in ["required", "enum"] {
            let approved = offering(&tool(key, place, json!(["x", "y"])));
            assert_eq!(
                approves(&approved, &tool(key, place, json!(["y", "x"]))),
                is_set,
                "{place}"
            );
            assert!(!approves(&approved, &tool(key, place, json!(["y", "x", "z"]))));
        }
    }
}

#[test]
fn an_approval_keeps_the_latest_forms_and_changes_nothing_for_a_known_one() {
    let mut approved = Catalog::default();
    for number in 0..=Catalog::MAX_FORMS {
        approved = approved.joined(&offering(&form(number)));
    }
    let approved = Catalog::read(&approved.to_json(usize::MAX).unwrap()).unwrap();
    assert!(!approves(&approved, &form(0)));
    assert!((1..=Catalog::MAX_FORMS).all(|number| approves(&approved, &form(number))));
    assert_eq!(approved.joined(&offering(&form(3))), approved);
}

#[test]
fn an_item_that_is_gone_is_missed_once_and_stays_approved() {
    let (before, nothing) = (offering(&form(1)), catalog(json!({"tools": []})));
    let after = before.joined(&nothing);
    assert_eq!(before.stages(&after), [before.clone(), nothing.clone()]);
    assert!(approves(&after, &form(1)));
    assert!(after.joined(&nothing) == after && after.joined(&before) == after);
}

#[test]
fn each_new_form_is_in_some_stage() {
    let offered = catalog(json!({"tools": [form(2)], "otherForms": {"tools": [form(1), form(3)]}}));
    let before = offering(&form(1));
    assert_eq!(before.stages(&before.joined(&offered)), [1, 2, 3].map(|it| offering(&form(it))));
}
