//! `get --bundle`.

use serde_json::{Value, json};

use super::support::*;

/// What `pointer` leads to in `view`, through any internal references.
fn follow<'a>(view: &'a Value, pointer: &[&str]) -> &'a Value {
    let resolve = |mut value: &'a Value| {
        while let Some(target) = value["$ref"].as_str() {
            value = view.pointer(target.strip_prefix('#').expect(target)).expect(target);
        }
        value
    };
    pointer.iter().fold(view, |value, name| resolve(&value[name]))
}

#[test]
fn a_view_holds_every_verified_file_of_a_document_or_a_source() {
    let it = sandbox();
    for (dir, files, flag) in
        [("plain", description(1), ""), ("pets", with_manifest(1), "--source pets")]
    {
        release(&it, dir, &files, 1);
        let view = it.against(dir, &format!("get @ {RELEASE} {flag} --bundle")).json();
        let response = ["paths", "/pets", "get", "responses", "200"];
        let title = [&response[..], &["content", "application/json", "schema", "title"]].concat();
        assert_eq!(follow(&view, &title), "pet 1");
        it.ok(&format!("get {dir} {RELEASE} {flag} --bundle -o view.json"));
        assert_eq!(serde_json::from_str::<Value>(&it.read("view.json")).unwrap(), view);
    }
}

#[test]
fn a_cycle_stays_inside_the_view() {
    let it = sandbox();
    let main = with_schemas(json!({"A": {"$ref": "ping.yaml"}}));
    let files = files(&[
        ("openapi.yaml", &main),
        ("ping.yaml", "{title: ping, items: {$ref: pong.yaml}}"),
        ("pong.yaml", "{title: pong, items: {$ref: ping.yaml}}"),
    ]);
    release(&it, "pets", &files, 1);
    let view = it.ok(&format!("get pets {RELEASE} --bundle")).json();
    let title = ["components", "schemas", "A", "items", "items", "items", "title"];
    assert_eq!(follow(&view, &title), "pong");
}

#[test]
fn a_reference_to_something_unverified_is_refused_unless_it_is_to_be_kept() {
    let it = sandbox();
    it.write("outside.yaml", "title: secret");
    for target in ["https://example.com/a.yaml", "../outside.yaml", "absent.yaml"] {
        let main = with_schemas(json!({"A": {"$ref": target}, "B": {"$ref": "b.yaml"}}));
        write(&it, "pets", &files(&[("openapi.yaml", &main), ("b.yaml", "title: b")]));
        release_keeping(&it, "pets", &Files::new());
        let get = format!("get pets {RELEASE} --bundle");
        it.exits(5, target, &format!("{get} -o view.json")).expect(5, "--keep-external");
        assert!(!it.path("view.json").exists());
        let view = it.exits(0, "unverified", &format!("{get} --keep-external")).json();
        assert_eq!(view["components"]["schemas"]["A"]["$ref"], target);
        assert_eq!(follow(&view, &["components", "schemas", "B", "title"]), "b");
    }
}
