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
    let text = to_text(&changes[..1], Colour::Never);
    assert!(text.contains("+ cruel") && text.lines().all(|line| line.len() < 100));
}

#[test]
fn a_thousand_references_that_bring_the_same_schemas_are_within_the_limit() {
    let description = |prefix: &str, more: &str| {
        let to = |name: String| format!("{{$ref: '#/definitions/{name}'}}");
        let filler: String = (0..9).map(|field| format!("f{field}: {{type: string}}, ")).collect();
        let mut paths = String::from("paths:\n");
        let mut schemas = String::from("definitions:\n");
        for n in 0..1000 {
            let next = to(format!("S{}", (n + 1) % 1000));
            let value = to(format!("S{n}"));
            schemas += &format!(" S{n}: {{properties: {{{filler}next: {next}}}}}\n");
            schemas += &format!(" {prefix}{n}: {{properties: {{value: {value}, {more}}}}}\n");
            let schema = to(format!("{prefix}{n}"));
            paths += &format!(" /p{n}: {{get: {{responses: {{200: {{schema: {schema}}}}}}}}}\n");
        }
        paths + &schemas
    };
    let new = description("new", "owner: {$ref: '#/definitions/S0'}");
    let changes = diff(&OpenApi, &description("old", ""), &new);
    assert_eq!((changes.len(), changes[0].class), (3000, Capability));
}

#[test]
fn a_long_text_has_marks_unless_its_edits_are_too_many() {
    let shown = |old: &str, new: &str| {
        to_text(&[Change::new("f", "", "l", Instruction, Some(old), Some(new))], Colour::Never)
    };
    let text = |ends: &str| format!("{ends} {}{ends}", "word ".repeat(20_000));
    assert_eq!(shown(&text("old"), &text("new")).matches("[-old-]{+new+}").count(), 2);
    let text = |word: &str| format!("{word} unchanged ").repeat(3000) + word;
    assert!(shown(&text("old"), &text("new")).contains(&text("new")));
}
