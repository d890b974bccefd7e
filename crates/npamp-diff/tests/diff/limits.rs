//! Small files that stand for large ones, and large changes.

use crate::support::*;

#[test]
fn a_comparison_past_the_limit_says_so_first() {
    let document = |value: u8| {
        let members: Vec<_> = (0..2000).map(|key| format!("\"{key}\": {value}")).collect();
        format!(r#"{{"{}": {{{}}}}}"#, "k".repeat(100_000), members.join(","))
    };
    let changes = diff(&Plain, &document(0), &document(1));
    assert!(changes[0].class == Unreadable && changes[0].label.contains("not all changes"));
    assert!(changes.len() < 1000);
}

#[test]
fn the_deepest_document_is_compared_and_shown() {
    let nested = |word: &str| format!("{}\"{word}\"{}", "{\"not\":".repeat(128), "}".repeat(128));
    assert_eq!(diff(&OpenApi, &nested("a"), &nested("b")).len(), 1);
    let changes = diff(&OpenApi, "{}", &nested("deep"));
    assert!(to_text(&changes, Colour::Never).contains("not: deep"));
}

#[test]
fn a_long_chain_of_renamed_schemas_passes_its_class_on() {
    let chain = |prefix: &str, last: &str| {
        let link =
            |n| format!("  {prefix}{n}: {{not: {{$ref: '#/definitions/{prefix}{}'}}}}\n", n + 1);
        let links: String = (0..2000).map(link).collect();
        format!(
            "parameters: {{p: {{schema: {{$ref: '#/definitions/{prefix}0'}}}}}}\n\
             definitions:\n{links}  {prefix}2000: {{title: {last}}}"
        )
    };
    let changes = diff(&OpenApi, &chain("a", "kind"), &chain("b", "cruel"));
    assert_eq!(places(&changes)[0], (Instruction, "/parameters/p/schema/$ref"));
}

#[test]
fn texts_too_long_to_align_are_shown_whole() {
    let text = |ends: &str| format!("{ends} {}{ends}", "word ".repeat(20_000));
    let change = Change::new("f", "", "l", Instruction, Some(&text("old")), Some(&text("new")));
    assert!(to_text(&[change], Colour::Never).contains(&text("new")));
}
