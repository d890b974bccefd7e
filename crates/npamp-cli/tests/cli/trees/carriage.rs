//! A tree arrives whole, however it travels.

use serde_json::json;

use super::support::*;

/// Takes the release at `path` over an association, by a push and from its folder, and serves each copy on.
fn carry(it: &Sandbox, path: &str, mapping: &str, files: &Files) {
    it.against(path, &format!("mirror @ {mapping}-fetched {RELEASE}"));
    it.ok(&format!("mirror {path} {mapping}-copied {RELEASE}"));
    let allow = format!("--allow {} --mapping {mapping}", id(it, ""));
    let receiver = it.serve(&format!("receive {mapping}-pushed {allow} {RELEASE}"));
    it.ok(&format!("push {path} {}", receiver.locator));
    for way in ["fetched", "copied", "pushed"] {
        let dir = format!("{mapping}-{way}");
        assert_holds(it, &dir, files);
        // A fresh folder, so that every file has to come.
        it.against(&dir, &format!("mirror @ again {RELEASE}"));
        assert_holds(it, "again", files);
        std::fs::remove_dir_all(it.path("again")).unwrap();
    }
}

#[test]
fn each_name_and_version_of_a_description_travels_with_its_tree() {
    let it = sandbox();
    let yaml = |version| format!("{version}\npaths:\n  /pets:\n    $ref: paths/pets.yaml\n");
    let json = json!({"openapi": "3.1.0", "paths": {"/pets": {"$ref": "paths/pets.yaml"}}});
    for (serial, name, main, stored) in [
        (1, "openapi.yaml", yaml("swagger: '2.0'"), "openapi.yaml"),
        (2, "openapi.json", json.to_string(), "openapi.json"),
        (3, "openapi.yml", yaml("openapi: 3.0.3"), "openapi.yaml"),
        (4, "petstore.yaml", yaml("openapi: 3.1.0"), "openapi.yaml"),
    ] {
        let mut files = description(serial);
        files.remove("openapi.yaml");
        files.insert(name.into(), main.clone());
        let dir = format!("api{serial}");
        write(&it, &dir, &files);
        it.write(&format!("{dir}/notes.txt"), "nothing refers to this");
        let path = if name.starts_with("openapi") { dir } else { format!("{dir}/{name}") };
        let publish = format!("publish {path} --name api --key ed.key.pem --serial {serial}");
        it.exits(0, "a tree of 4 files", &publish);
        it.exits(0, "a tree of 4 files", &format!("verify {path} {RELEASE}"));
        carry(&it, &path, "openapi", &files);
        assert_eq!(it.read(&format!("openapi-pushed/{name}")), main);
        assert!(it.path(&format!("openapi-pushed/{stored}.release.json")).exists());
    }
}

#[test]
fn the_tree_of_a_source_travels_and_loses_what_the_next_release_drops() {
    let it = sandbox();
    for version in [1, 2] {
        release(&it, "pets", &with_manifest(version), version);
        carry(&it, "pets", "agents-json", &with_manifest(version));
    }
    assert!(!it.path("agents-json-fetched/spec/v1").exists());
}

#[test]
fn an_entry_is_the_copy_from_which_references_resolve() {
    let it = sandbox();
    let files = with_manifest(1);
    release(&it, "pets", &files, 1);
    let report = it.against("pets", &format!("mirror @ copy {RELEASE} --json")).json();
    assert_eq!(report["references"], json!({"checked": true, "files": 5}));
    assert_eq!(report["documents"][0]["entry"], "copy/agents.json");
    assert_eq!(report["documents"][1]["entry"], "copy/spec/openapi.yaml");
    assert_eq!(report["documents"][1]["file"], "copy/spec/openapi.yaml");
    assert!(!it.path("copy/sources").exists());
    for (dir, entry) in [("copy", "spec/openapi.yaml"), ("pets", "spec/openapi.yaml")] {
        assert_eq!(it.ok(&format!("verify {dir} --json")).json()["documents"][1]["entry"], entry);
    }

    publish(&it, "api", 2);
    it.write("copy/npamp/mine", "kept");
    let report = it.ok(&format!("mirror api copy {RELEASE} --json")).json();
    assert!(report["references"].is_null());
    assert_eq!(report["documents"][1]["entry"], "copy/sources/a.yaml");
    assert!(!it.path("copy/spec").exists() && !it.path("copy/agents.json.tree.json").exists());
    assert_eq!(it.read("copy/npamp/mine"), "kept");
}

#[test]
fn a_watch_follows_a_change_to_one_referenced_file() {
    let it = sandbox();
    let mut files = description(1);
    release(&it, "pets", &files, 1);
    let server = it.serve("serve pets");
    let _watchers = [(&server.locator[..], "remote"), ("pets", "local")].map(|(from, dir)| {
        Daemon::start(&mut it.command(&format!("watch {from} --dir {dir} {RELEASE}")))
    });
    for serial in [2, 3] {
        files.insert("pet.json".into(), json!({"title": serial}).to_string());
        release(&it, "pets", &files, serial);
        for dir in ["remote", "local"] {
            assert!(soon(|| it.read(&format!("{dir}/pet.json")) == files["pet.json"]));
            assert_holds(&it, dir, &files);
        }
    }
}

#[test]
fn a_second_mirror_fetches_only_what_it_lacks() {
    let it = sandbox();
    release(&it, "pets", &description(1), 1);
    let server = it.serve("serve pets");
    let mirror = format!("mirror {} copy {RELEASE} --trace", server.locator);
    // The requests, and the frames that answer them: one for each file, and for each proof.
    let traffic = || {
        let trace = it.ok(&mirror).stderr;
        ["> bridge BRIDGE_REQUEST", "< bridge BRIDGE_RESPONSE"].map(|it| trace.matches(it).count())
    };
    let written = || {
        ["", "openapi.yaml", "pet.json", "paths/pets.yaml", "v1/ok.yaml"]
            .map(|file| it.path("copy").join(file).metadata().unwrap().modified().unwrap())
    };
    let ([1, whole], first) = (traffic(), written()) else { panic!("it took several requests") };
    assert_eq!(traffic(), [1, whole - 3]);
    assert_eq!(written()[1..], first[1..]);

    it.write("copy/pet.json", "altered");
    it.write("copy/paths/added.yaml", "added");
    assert_eq!(traffic(), [1, whole - 2]);
    assert_holds(&it, "copy", &description(1));
    assert_eq!([written()[1], written()[3]], [first[1], first[3]]);
    assert!(!server.log().contains("ProofUnsupported"), "{}", server.log());
}

#[test]
fn a_mirror_follows_files_that_go_or_turn_into_folders() {
    let it = sandbox();
    for (serial, targets) in
        (1..).zip([&["a/b", "a/c/d", "a/e"][..], &["a/b/f", "a/c", "a/e"], &["a/e"]])
    {
        let paths = targets.iter().map(|target| format!("  /{target}: {{$ref: {target}}}\n"));
        let mut files: Files = targets.iter().map(|it| (it.to_string(), "{}".into())).collect();
        files.insert(
            "openapi.yaml".into(),
            format!("openapi: 3.1.0\npaths:\n{}", String::from_iter(paths)),
        );
        release(&it, &format!("v{serial}"), &files, serial);
        it.ok(&format!("mirror v{serial} copy {RELEASE}"));
        assert_holds(&it, "copy", &files);
    }
    assert!(!it.path("copy/a/b").exists() && !it.path("copy/.npamp-aside").exists());
}

#[test]
fn a_folder_without_a_release_is_served_with_its_tree_if_that_can_be_listed() {
    let it = sandbox();
    write(&it, "pets", &description(1));
    it.against("pets", "mirror @ copy");
    assert_eq!(stored_tree(&it, "copy"), description(1));
    it.against("copy", "mirror @ again");
    assert_eq!(stored_tree(&it, "again"), description(1));

    it.write("pets/pet.json", "x".repeat(60_000));
    let server = it.serve("serve pets --max-size 50KiB");
    server.await_log("the referenced files are left out");
    it.exits(5, "is not covered", &format!("mirror {} copy", server.locator));
    assert_eq!(stored_tree(&it, "copy"), description(1));
    assert_not_checked(it.ok(&format!("mirror {} bare --json --keep-external", server.locator)));
    it.exits(1, "pet.json", "publish pets --name api --key ed.key.pem --max-size 50KiB");
}
