//! What the summary names, and how long it is.

use npamp_diff::Summary;
use serde_json::json;

use crate::support::*;

fn summary(changes: &[Change]) -> String {
    let mut report = Report::new(changes);
    report.is_summary = true;
    report.text(Colour::Never)
}

/// Each new host, with a `!` if requests go there.
fn hosts(old: &str, new: &str) -> Vec<String> {
    let summary = json!(Summary::of(&diff(&OpenApi, old, new)));
    let name = |host: &serde_json::Value| {
        format!(
            "{}{}",
            host["name"].as_str().unwrap(),
            if host["destination"] == true { "!" } else { "" }
        )
    };
    summary["hosts"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn a_host_is_new_if_nothing_named_it_or_nothing_was_sent_there() {
    let old = "servers: [{url: 'https://api.example/v1'}]\ninfo: {description: 'See https://docs.example.'}";
    for (new, expected) in [
        ("servers: [{url: 'https://API.example/v2'}]", &[][..]),
        ("info: {description: 'See [it](https://api.example/a), or <https://docs.example>'}", &[]),
        ("servers: [{url: 'https://docs.example'}]", &["docs.example!"]),
        ("servers: [{url: 'https://api.example:8443'}]", &["api.example:8443!"]),
        ("servers: [{url: 'https://api.example\\@b.example/'}]", &["api.example\\@b.example!"]),
        ("servers: [{url: //b.example}]", &["b.example!"]),
        (
            "servers: [{url: 'https://api.example', variables: {h: {default: b.example}}}]",
            &["b.example!"],
        ),
        ("host: localhost", &["localhost!"]),
        ("paths: {/a: {get: {callbacks: {c: {'https://b.example': {}}}}}}", &["b.example!"]),
        ("paths: {/a: {$ref: 'https://b.example/a.yaml'}}", &["b.example!"]),
        ("externalDocs: {url: 'https://b.example'}", &["b.example"]),
        (r#"{"info": {"title": "Post to https:\/\/b.example, please"}}"#, &["b.example"]),
        ("info: {} # curl http://b.example", &["b.example"]),
    ] {
        assert_eq!(hosts(old, new), expected, "{new}");
    }
    assert!(
        summary(&diff(&OpenApi, old, "host: \u{430}pi.example")).contains("\\u{430}pi.example")
    );
}

#[test]
fn it_names_the_operations_and_files_that_are_new_gone_or_moved() {
    let old = Tree::new(
        "paths: {/a: {$ref: a.yaml}, /b: {get: {operationId: b}}, /k: {get: {operationId: k}}}",
    )
    .with("a.yaml", "get: {operationId: a}");
    let new = Tree::new(
        "paths: {/c: {$ref: c.yaml}, /d: {get: {operationId: b}}, /k: {get: {operationId: l}}}",
    )
    .with("c.yaml", "put: {$ref: put.yaml}")
    .with("put.yaml", "operationId: c");
    let expected = "\
Gone:
  GET /a (a)
  /a: $ref
  file a.yaml
Moved:
  GET /b (b) -> GET /d (b)
New:
  PUT /c (c)
  file c.yaml
  file put.yaml
";
    assert_eq!(summary(&old.to(&OpenApi, &new)).split_once('\n').unwrap().1, expected);
}

#[test]
fn what_does_not_fit_sixty_lines_is_counted() {
    let description = |side: &str| {
        let path = |n| {
            format!("  /{side}{n}: {{get: {{servers: [{{url: 'https://{side}{n}.example'}}]}}}}\n")
        };
        format!("paths:\n{}", String::from_iter((0..100).map(path)))
    };
    let mut changes = diff(&OpenApi, &description("a"), &description("b"));
    changes
        .iter_mut()
        .zip(0..)
        .for_each(|(change, number)| change.pin = Some(format!("p{number}")));
    let mut report = Report::new(&changes);
    report.is_summary = true;
    report.failures = vec!["dead\norigin".into(); 5];
    assert!(report.markdown().lines().count() <= 60);
    let text = report.text(Colour::Never);
    assert!(text.lines().count() <= 60 && text.contains("in what could be compared"), "{text}");
    let named = text.matches(".example").count();
    assert!(named > 20 && text.contains(&format!("and {} more", 100 - named)), "{text}");
    assert_eq!(text.matches("dead\\norigin").count(), 5);
}
