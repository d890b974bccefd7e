use std::collections::BTreeMap;

use serde_json::{Value, json};

pub(super) use crate::support::*;

/// The flags that require the release which [`release`] makes.
pub(super) const RELEASE: &str = "--trust ed.pub.pem --release api";

/// Text files, by path.
pub(super) type Files = BTreeMap<String, String>;

pub(super) fn files(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

/// A description in four files. Each differs with `version`, and so does the name of one.
pub(super) fn description(version: u32) -> Files {
    let main = format!(
        "openapi: 3.1.0\ninfo: {{title: T, version: '{version}'}}\npaths:\n  /pets:\n    $ref: paths/pets.yaml\n"
    );
    let path = format!(
        "get:\n  operationId: list\n  responses:\n    '200':\n      $ref: ../v{version}/ok.yaml\n"
    );
    let response = format!(
        "description: v{version}\ncontent:\n  application/json:\n    schema:\n      $ref: ../pet.json\n"
    );
    files(&[
        ("openapi.yaml", &main),
        ("paths/pets.yaml", &path),
        (&format!("v{version}/ok.yaml"), &response),
        ("pet.json", &format!("{{\n\"title\": \"pet {version}\"\n}}\n")),
    ])
}

/// The same, as the source `pets` of an agents.json.
pub(super) fn with_manifest(version: u32) -> Files {
    let nested =
        description(version).into_iter().map(|(path, text)| (format!("spec/{path}"), text));
    let manifest = json!({"v": version, "sources": [{"id": "pets", "path": "spec/openapi.yaml"}]});
    nested.chain([("agents.json".to_owned(), manifest.to_string())]).collect()
}

/// A main document with these schemas.
pub(super) fn with_schemas(schemas: Value) -> String {
    json!({"openapi": "3.1.0", "components": {"schemas": schemas}}).to_string()
}

pub(super) fn write(it: &Sandbox, dir: &str, files: &Files) {
    files.iter().for_each(|(path, text)| it.write(&format!("{dir}/{path}"), text));
}

/// Writes the files, and publishes them with the key `ed`.
pub(super) fn release(it: &Sandbox, dir: &str, files: &Files, serial: u32) -> Run {
    write(it, dir, files);
    it.ok(&format!("publish {dir} --name api --key ed.key.pem --serial {serial}"))
}

/// As [`release`], for files that refer to something uncovered.
pub(super) fn release_keeping(it: &Sandbox, dir: &str, files: &Files) -> Run {
    write(it, dir, files);
    it.ok(&format!("publish {dir} --name api --key ed.key.pem --keep-external"))
}

/// Every file in the tree of the stored folder `dir`.
pub(super) fn stored_tree(it: &Sandbox, dir: &str) -> Files {
    let root = it.path(dir);
    if !it.read(&format!("{dir}/.npamp")).starts_with("2 ") {
        return Files::new();
    }
    let relative =
        |path: &std::path::Path| npamp_os::files::with_slashes(path.strip_prefix(&root).unwrap());
    let found = snapshot(&root).into_iter().map(|(path, octets)| (relative(&path), octets));
    let found = found.filter(|(path, _)| {
        !path.starts_with(".npamp") && npamp_sdk::model::path::check_listed_path(path).is_ok()
    });
    found.map(|(path, octets)| (path, String::from_utf8(octets).unwrap())).collect()
}

/// The paths in the listing `file`.
pub(super) fn listed(it: &Sandbox, file: &str) -> Vec<String> {
    let listing: Value = serde_json::from_str(&it.read(file)).unwrap();
    let files = listing["files"].as_array().unwrap().iter();
    files.map(|file| file["path"].as_str().unwrap().to_owned()).collect()
}

/// Asserts that the stored folder `dir` has exactly this tree, and verifies with it.
#[track_caller]
pub(super) fn assert_holds(it: &Sandbox, dir: &str, files: &Files) {
    assert_eq!(stored_tree(it, dir), *files, "in {dir}");
    let report = it.ok(&format!("verify {dir} {RELEASE} --json --keep-external")).json();
    assert_eq!(report["references"], json!({"checked": true, "files": files.len()}));
}

#[track_caller]
pub(super) fn assert_not_checked(run: Run) {
    let run = run.expect(0, "verified");
    assert_eq!(run.json()["references"], json!({"checked": false, "files": 0}));
}

pub(super) fn remove(it: &Sandbox, path: &str) {
    std::fs::remove_file(it.path(path)).unwrap();
}

pub(super) fn link(it: &Sandbox, path: &str, target: &str) {
    npamp_testkit::unix::symlink(target, it.path(path)).unwrap();
}
