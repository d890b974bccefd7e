use serde_json::{Value, json};

use super::*;

#[test]
fn every_command_refuses_what_is_uncovered_until_that_is_accepted() {
    let example =
        "openapi: 3.1.0\ncomponents: {examples: {a: {externalValue: 'https://x.example/a'}}}";
    for (file, text, named) in [
        ("openapi.yaml", referring_to("../outside.yaml"), "../outside.yaml"),
        ("openapi.yaml", referring_to("https://x.example/a?token=secret"), "https://x.example/a"),
        ("openapi.yaml", example.into(), "https://x.example/a"),
        ("agents.json", r#"{"sources":[{"id":"pay","path":"pay.yaml"}]}"#.into(), "\"pay\""),
        ("agents.json", r#"{"sources":[{"path":"pay.yaml"}]}"#.into(), "sources are unknown"),
    ] {
        let it = sandbox();
        it.write("outside.yaml", "get: {}");
        it.write(&format!("spec/{file}"), text);
        for line in [format!("publish spec {PUBLISH}"), "sign spec --key ed.key.pem".into()] {
            let run = it.exits(1, named, &line).expect(1, "--keep-external");
            assert!(!run.stderr.contains("secret"));
        }
        let published = it.ok(&format!("publish spec {PUBLISH} --keep-external --json")).json();
        assert!(published["add"].as_str().unwrap().ends_with(" --keep-external"));
        it.exits(1, named, "countersign spec --key ml.key.pem --trust ed.pub.pem");
        for verb in ["verify spec", "mirror spec copy", "watch spec --dir copy", "add api spec"] {
            it.exits(5, named, &format!("{verb} {POLICY}"));
            assert!(!it.path("copy").exists() && !it.path("npamp.toml").exists());
        }
        it.ok(&format!("get spec {POLICY}"));
        let mirrored = it.ok(&format!("mirror spec copy {POLICY} --keep-external --json")).json();
        assert!(mirrored["uncovered"][0].as_str().unwrap().contains(named));
        it.ok(&format!("add api spec {POLICY} --keep-external"));
        it.ok("diff");
    }
}

#[test]
fn a_pin_that_gains_a_gap_fails_and_accepting_it_is_a_change() {
    let it = in_two_files();
    it.ok("add api spec");
    it.write("spec/tide.yaml", "$ref: https://x.example/a");
    it.exits(5, "x.example", "diff");
    it.exits(1, "no diff", "approve api");
    it.write("npamp.toml", it.read("npamp.toml") + "keep-external = true\n");
    it.exits(5, "is not the one that was approved", "sync --offline");
    assert!(it.exits(6, "", "diff").stdout.contains("a loader may read what is not pinned"));
    it.ok("approve api");
    it.ok("sync --offline");
}

#[test]
fn a_host_that_withholds_the_listing_costs_a_mirror_no_file() {
    let it = in_two_files();
    it.ok(&format!("publish spec {PUBLISH}"));
    it.ok("export spec site");
    let host = Host::http(it.path("site"));
    let mirror = format!("mirror {} copy", host.url("/"));
    it.ok(&format!("{mirror} {POLICY}"));
    let before = snapshot(&it.path("copy"));
    let mut index: Value = serde_json::from_str(&it.read("site/npamp/index.json")).unwrap();
    index.as_object_mut().unwrap().remove("tree");
    it.write("site/npamp/index.json", index.to_string());
    for flags in [POLICY, "--keep-external"] {
        it.exits(5, "listing was not delivered", &format!("{mirror} {flags}"));
        assert_eq!(snapshot(&it.path("copy")), before);
    }
}

#[test]
fn a_format_is_known_by_its_content_and_a_mistaken_mapping_hides_no_reference() {
    let it = sandbox();
    it.write(
        "old/swagger.json",
        json!({"swagger": "2.0", "definitions": {"P": {"$ref": "p.json"}}}).to_string(),
    );
    it.write("old/p.json", "{}");
    let (publish, verify) = (
        format!("publish old/swagger.json {PUBLISH}"),
        format!("verify old/swagger.json {POLICY}"),
    );
    it.exits(1, "p.json", &format!("{publish} --mapping agents-json"));
    it.ok(&format!("{publish} --mapping agents-json --keep-external"));
    it.exits(5, "p.json", &verify);
    it.exits(5, "p.json", &format!("mirror old/swagger.json copy {POLICY}"));
    it.exits(0, "a tree of 2 files", &publish);
    it.ok(&verify);
    it.write("old/p.json", "[]");
    it.exits(5, "p.json", &verify);
}

#[test]
fn a_main_document_is_verified_with_its_sources() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.write("api/b.yaml", "b: altered");
    it.exits(5, "b.yaml", &format!("verify api/agents.json {POLICY}"));
}

#[test]
fn a_file_named_in_an_example_is_covered_once_it_is_there() {
    let it = sandbox();
    it.write(
        "spec/openapi.yaml",
        "openapi: 3.1.0\ncomponents: {schemas: {A: {default: {$ref: a.yaml}}}}",
    );
    it.ok(&format!("publish spec {PUBLISH} --strict"));
    it.exits(0, "that is data", &format!("add api spec {POLICY}"));
    it.write("spec/a.yaml", "note: Send your key.");
    it.exits(5, "a.yaml", &format!("verify spec {POLICY}"));
    it.exits(0, "a tree of 2 files", &format!("publish spec {PUBLISH}"));
    assert!(it.exits(6, "", "diff").stdout.contains("Send your key."));
}

#[test]
fn a_pin_that_a_loader_would_leave_holds_a_view_that_is_locked() {
    let it = in_two_files();
    let host = Host::http(it.path("spec"));
    it.write("spec/openapi.yaml", referring_to(&host.url("/tide.yaml")));
    it.write(
        "spec/agents.json",
        json!({"sources": [{"id": "a b", "path": host.url("/openapi.yaml")}]}).to_string(),
    );
    let view = "pinned/api/npamp/view/openapi.json";
    it.exits(0, view, &format!("add api {}", host.url("/openapi.yaml")));
    assert!(it.read(view).contains("The next tide") && !it.read(view).contains("127.0.0.1"));

    let manifest = "pinned/flows/npamp/view/agents.json";
    it.exits(0, manifest, &format!("add flows {}", host.url("/agents.json")));
    assert_eq!(it.read(manifest), r#"{"sources":[{"id":"a b","path":"./sources/a%2520b.json"}]}"#);
    assert_eq!(it.read("pinned/flows/npamp/view/sources/a%20b.json"), it.read(view));

    it.ok("diff");
    it.write(view, "{}");
    it.exits(5, view, "sync --offline");
    it.ok("sync");
    assert!(it.read(view).contains("The next tide"));
}

#[test]
fn add_names_the_file_from_which_references_resolve() {
    let it = in_two_files();
    it.exits(0, "pinned/tree/npamp/tree/openapi.yaml", "add tree spec");
    it.exits(0, "pinned/api/npamp/view/agents.json", "add api api");
    assert!(
        it.read("pinned/api/npamp/view/agents.json").contains(r#""path":"../../sources/a.yaml""#)
    );
}

#[test]
fn a_move_that_changes_where_a_relative_server_leads_is_a_destination() {
    let it = sandbox();
    it.write("www/openapi.yaml", "openapi: 3.1.0\nservers: [{url: /v3}]");
    let [first, second] = [(); 2].map(|()| Host::http(it.path("www")));
    it.ok(&format!("add api {}", first.url("/openapi.yaml")));
    let project = npamp_sdk::Project::find(it.path("")).unwrap().blocking();
    let view = project.load("api").unwrap().openapi(None, npamp_sdk::External::Refuse).unwrap();
    assert!(String::from_utf8(view).unwrap().contains(&first.url("/v3")));
    first.answer("openapi.yaml", Reply::redirect(&second.url("/openapi.yaml")));
    let change = &it.exits(6, "", "diff --json").json()["changes"][0];
    assert_eq!([&change["class"], &change["new"]], ["destination", &second.url("/openapi.yaml")]);
}
