//! A release that has a tree, in the hands of a binary that may know none.

use serde_json::json;

use crate::support::*;

fn source(version: u32) -> String {
    format!("openapi: 3.1.0\ncomponents:\n  schemas:\n    V{version}: {{$ref: schemas/pet.yaml}}\n")
}

fn write_tree(it: &Sandbox, version: u32) {
    write_api(it, "api", version);
    it.write("api/a.yaml", source(version));
    it.write("api/schemas/pet.yaml", format!("title: pet {version}\n"));
}

fn publish_tree(today: &Sandbox, version: u32) {
    write_tree(today, version);
    let publish = format!("publish api --name api {KEYS} --serial {version}");
    today.exits(0, "a tree of 4 files", &publish);
}

/// Asserts that both binaries verify the documents in `dir`, and that today's claims no more.
#[track_caller]
fn assert_holds_documents_alone(it: &Versions, dir: &str) {
    assert_eq!(it.today.read(&format!("{dir}/sources/a.yaml")), source(1));
    assert!(!it.today.path(&format!("{dir}/npamp")).exists());
    let verify = format!("verify {dir} {RELEASE} --json");
    assert_eq!(it.released.ok(&verify).json()["documents"].as_array().unwrap().len(), 3);
    let report = it.today.exits(0, "references were not checked", &verify).json();
    assert_eq!(report["references"], json!({ "checked": false, "files": 0 }));
}

#[test]
fn the_released_consumer_verifies_the_documents() {
    let it = versions();
    let Versions { released, today } = &it;
    publish_tree(today, 1);
    today.ok(&format!("mirror api whole {RELEASE}"));
    for dir in ["api", "whole"] {
        released.ok(&format!("verify {dir} {RELEASE}"));
        let server = today.serve(&format!("serve {dir}"));
        let get = format!("get {} {RELEASE}", server.locator);
        assert_eq!(released.ok(&get).stdout, manifest(1));
        assert_eq!(released.ok(&format!("{get} --source a")).stdout, source(1));
        released.ok(&format!("mirror {} copy {RELEASE}", server.locator));
        assert_holds_documents_alone(&it, "copy");
    }
    today.ok(&format!("mirror api copy {RELEASE}"));
    today.exits(0, "a tree of 4 files", &format!("verify copy {RELEASE}"));
}

#[test]
fn the_released_server_serves_the_documents() {
    let it = versions();
    publish_tree(&it.today, 1);
    let server = it.released.serve("serve api");
    let mirror = format!("mirror {} copy {RELEASE}", server.locator);
    it.today.exits(0, "references were not checked", &mirror);
    assert_holds_documents_alone(&it, "copy");
    let bundle = format!("get {} {RELEASE} --source a --bundle", server.locator);
    it.today.exits(5, "schemas/pet.yaml", &bundle);
}

#[test]
fn a_push_to_or_from_the_released_binary_carries_the_documents() {
    let it = versions();
    let Versions { released, today } = &it;
    publish_tree(today, 1);
    let receive = |dir| format!("receive {dir} --allow {} {RELEASE}", id(today, ""));
    let old = released.serve(&receive("old"));
    today.exits(0, "takes no referenced files", &format!("push api {}", old.locator));
    assert_holds_documents_alone(&it, "old");
    let new = today.serve(&receive("new"));
    released.ok(&format!("push api {}", new.locator));
    assert_holds_documents_alone(&it, "new");
}

#[test]
fn a_tree_that_the_released_mirror_left_behind_is_not_taken_for_the_new_one() {
    let Versions { released, today } = versions();
    publish_tree(&today, 1);
    today.ok(&format!("mirror api copy {RELEASE}"));
    publish_tree(&today, 2);
    let server = today.serve("serve api");
    let mirror = format!("mirror {} copy {RELEASE}", server.locator);
    released.ok(&mirror);
    today.exits(5, "tree.json does not match the release", &format!("verify copy {RELEASE}"));
    today.ok(&mirror);
    assert_eq!(today.read("copy/npamp/tree/schemas/pet.yaml"), "title: pet 2\n");
}

#[test]
fn a_signer_of_either_version_joins_a_release_of_the_other() {
    let Versions { released, today } = versions();
    write_tree(&today, 1);
    for (first, second, message) in [
        (&released, &today, "references were not checked"),
        (&today, &released, "a tree of 4 files"),
    ] {
        first.ok("publish api --name api --key ed.key.pem");
        second.ok("publish api --name api --key ml.key.pem");
        released.ok(&format!("verify api {RELEASE}"));
        today.exits(0, message, &format!("verify api {RELEASE}"));
    }
}
