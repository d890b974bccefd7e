//! What `export` writes, and what it leaves alone.

use std::collections::BTreeSet;
use std::fs;

use npamp_os::Stamp;
use npamp_testkit::unix::symlink;

use crate::support::*;
use crate::web::*;

/// The files below `dir`, by their paths in it.
fn names(it: &Sandbox, dir: &str) -> BTreeSet<String> {
    let root = it.path(dir);
    let name =
        |path: std::path::PathBuf| npamp_os::files::with_slashes(path.strip_prefix(&root).unwrap());
    snapshot(&root).into_keys().map(name).collect()
}

#[test]
fn an_export_has_plain_copies_objects_and_an_index_and_no_other_file() {
    let it = sandbox();
    it.write("pets/notes.yaml", "unlisted");
    it.write("pets/.env", "hidden");
    it.write("pets/ed.key.pem", it.read("ed.key.pem"));
    it.write("pets/stranger.pub.pem", it.read("ml.pub.pem"));
    publish_pets(&it, 1);
    let run = it.exits(0, "serial 1 as 5 objects: 5 new, 0 pruned", "export pets site/api");
    assert_eq!(run.stdout, format!("{INDEX}\n"));

    let mut expected =
        BTreeSet::from(["npamp/index.json".into(), "openapi.yaml.release.json".into()]);
    for file in FILES.into_iter().chain(["openapi.yaml.tree.json"]) {
        let content = it.read(&format!("pets/{file}"));
        for copy in [file.to_owned(), object(&content)] {
            assert_eq!(it.read(&format!("site/api/{copy}")), content);
            expected.insert(copy);
        }
    }
    assert_eq!(names(&it, "site/api"), expected);

    let mut index: serde_json::Value = serde_json::from_str(&it.read(INDEX)).unwrap();
    assert_eq!(index["version"], 1);
    assert_eq!(index["mapping"], "openapi");
    let main = index["documents"][0].take();
    assert_eq!(main["role"], "main");
    assert_eq!(main["size"], MAIN.len());
    assert!(object(MAIN).ends_with(main["sha256"].as_str().unwrap()));
}

#[test]
fn earlier_objects_stay_until_prune_and_nothing_else_is_touched() {
    let it = sandbox();
    let others =
        ["index.html", "schemas/mine.yaml", "mine.pub.pem", "npamp/mine", "npamp/sha256/mine"];
    others.iter().for_each(|file| it.write(&format!("site/api/{file}"), "mine"));
    release(&it, 1);
    let stamp = |file: &str| Stamp::of(&it.path(&format!("site/api/{file}"))).unwrap();
    let unchanged = [stamp(&object(MAIN)), stamp("openapi.yaml")];

    release(&it, 2);
    let old = format!("site/api/{}", object(&pet(1)));
    assert_eq!(it.read(&old), pet(1));
    assert_eq!(it.read(&format!("site/api/{PET}")), pet(2));
    it.exits(0, "0 new, 2 pruned", "export pets site/api --prune");
    assert!(!it.path(&old).exists());
    assert_eq!([stamp(&object(MAIN)), stamp("openapi.yaml")], unchanged);
    others.iter().for_each(|file| assert_eq!(it.read(&format!("site/api/{file}")), "mine"));
    it.ok(&format!("verify site/api {POLICY}"));
}

#[test]
fn an_old_index_gets_only_proofs_removed_and_only_inside_the_folder() {
    let it = sandbox();
    it.ok("sign api --key ed.key.pem");
    it.ok("export api site");
    let signatures = || names(&it, "site").iter().filter(|name| name.ends_with(".sig")).count();
    assert_eq!(signatures(), 3);

    it.write("site/index.html", "mine");
    let planted = r#""proofFiles": ["../ed.pub.pem", "index.html","#;
    let index = it.read("site/npamp/index.json");
    it.write("site/npamp/index.json", index.replace(r#""proofFiles": ["#, planted));
    publish(&it, "next", 2);
    it.ok("export next site");
    assert_eq!(signatures(), 0);
    assert!(it.path("ed.pub.pem").exists() && it.path("site/index.html").exists());
    it.ok(&format!("verify site {TRUST} --release api"));
}

#[test]
fn a_folder_that_does_not_match_its_release_is_not_exported() {
    let it = sandbox();
    release(&it, 1);
    let before = snapshot(&it.path("site"));
    it.write(&format!("pets/{PET}"), pet(2));
    it.exits(1, "schemas/pet.yaml does not match", "export pets site/api");
    it.exits(1, "schemas/pet.yaml does not match", "export pets elsewhere");
    assert!(snapshot(&it.path("site")) == before && !it.path("elsewhere").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn the_index_is_written_last_and_no_link_is_written_through() {
    let it = sandbox();
    release(&it, 1);
    let index = it.read(INDEX);
    fs::rename(it.path("site/api/schemas"), it.path("outside")).unwrap();
    symlink(it.path("outside"), it.path("site/api/schemas")).unwrap();
    publish_pets(&it, 2);
    it.exits(1, "a file or a link, not a folder", "export pets site/api");
    assert_eq!(it.read(INDEX), index);
    assert_eq!(it.read("outside/pet.yaml"), pet(1));
}

#[test]
fn a_restricted_source_is_withheld_and_the_release_verifies_without_it() {
    let it = sandbox();
    it.write("card/agent-card.json", r#"{"name":"n","skills":[]}"#);
    it.write("card/agent-card.extended.json", r#"{"name":"only for friends"}"#);
    it.ok(&format!("publish card --name card {KEYS}"));
    it.exits(0, "so it was not exported", "export card site");
    let has_it = |octets: &Vec<u8>| String::from_utf8_lossy(octets).contains("only for friends");
    assert!(!snapshot(&it.path("site")).values().any(has_it));

    let host = Host::http(it.path("site"));
    it.ok(&format!("mirror {} copy {TRUST} --release card", host.url("")));
    it.ok(&format!("verify site {TRUST} --release card"));
    for out in ["card", "."] {
        it.exits(1, "lies in the folder to upload", &format!("export card {out}"));
    }
}

#[test]
fn an_export_in_place_only_adds_files() {
    let it = sandbox();
    it.ok("bind api --root ml.key.pem --key ed.pub.pem");
    it.ok("publish api --name api --key ed.key.pem --serial 1");
    it.ok("export api api");
    // The binding is of no use to this release, but it is the publisher's.
    it.ok("publish api --name api --key ml.key.pem --serial 2");
    let before = snapshot(&it.path("api"));
    it.ok("export api/agents.json api --prune");
    let after = snapshot(&it.path("api"));
    let changed = before.keys().filter(|path| before.get(*path) != after.get(*path));
    assert_eq!(changed.collect::<Vec<_>>(), [&it.path("api/npamp/index.json")]);

    let host = Host::http(it.path("api"));
    it.exits(0, "serial 2", &format!("mirror {} copy --trust ml.pub.pem", host.url("")));
}

#[test]
fn a_key_binding_travels_with_the_export() {
    let it = sandbox();
    it.ok("bind api --root ml.key.pem --key ed.pub.pem");
    it.ok("publish api --name api --key ed.key.pem");
    it.ok("export api site");
    let host = Host::http(it.path("site"));
    for from in [host.url(""), "site".into()] {
        it.ok(&format!("mirror {from} copy --trust ml.pub.pem --release api"));
    }
}

#[test]
fn a_main_document_keeps_the_name_that_it_was_given() {
    let it = sandbox();
    write_pets(&it, "pets", 1);
    fs::rename(it.path("pets/openapi.yaml"), it.path("pets/v2.yml")).unwrap();
    it.ok("publish pets/v2.yml --name pets --key ed.key.pem");
    it.ok("export pets/v2.yml site");
    let host = Host::http(it.path("site"));
    for from in [host.url("/v2.yml"), host.url("/"), "site".into(), "site/v2.yml".into()] {
        assert_eq!(it.ok(&format!("get {from} {POLICY}")).stdout, MAIN);
    }
    it.ok(&format!("mirror {} copy {POLICY}", host.url("")));
    it.ok("export copy again");
    assert_eq!(names(&it, "again"), names(&it, "site"));
}

#[test]
fn a_mirror_of_any_origin_exports_as_its_publishers_folder_does() {
    let it = sandbox();
    release(&it, 1);
    let host = Host::http(it.path("site"));
    let server = it.serve("serve pets");
    for (n, from) in [&host.url("/api"), &server.locator, "site/api"].iter().enumerate() {
        it.ok(&format!("mirror {from} copy{n} {POLICY}"));
        it.ok(&format!("export copy{n} again{n}"));
        assert_eq!(it.read(&format!("again{n}/npamp/index.json")), it.read(INDEX));
        assert_eq!(names(&it, &format!("again{n}")), names(&it, "site/api"));
    }
    it.ok(&format!("mirror again0 copy {POLICY}"));
    assert_copy(&it, 1);
    it.exits(1, "copy", "export pets copy");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs names that differ only by letter case")]
fn a_mirrors_sources_are_exported_to_where_the_document_says_if_that_is_safe() {
    let it = sandbox();
    let paths =
        ["./specs/a.yaml", "../outside.yaml", "AGENTS.json", "agents.json/x", "sources/s0.yaml"];
    let mut sources = Vec::new();
    for (n, path) in paths.iter().enumerate() {
        sources.push(serde_json::json!({"id": format!("s{n}"), "path": path}));
        it.write(&format!("odd/sources/s{n}.yaml"), format!("n: {n}\n"));
    }
    it.write("odd/agents.json", serde_json::json!({"sources": sources}).to_string());
    it.ok("mirror odd copy");
    it.ok("export copy site/api");
    let mut plain = names(&it, "site");
    plain.retain(|name| !name.starts_with("api/npamp/") && !name.starts_with("api/sources/"));
    assert_eq!(Vec::from_iter(plain), ["api/agents.json", "api/specs/a.yaml"]);
    assert_eq!(it.read("site/api/specs/a.yaml"), "n: 0\n");
    assert_eq!(it.read("site/api/sources/s0.yaml"), "n: 0\n");
}

#[test]
fn only_force_goes_back_in_time_or_replaces_another_export() {
    let it = sandbox();
    it.exits(0, "the folder has no release", "export api unsigned");
    publish(&it, "new", 2);
    it.ok("export new site/api");
    publish(&it, "api", 1);
    publish_pets(&it, 1);
    publish(&it, "twin", 1);
    it.ok("publish twin --name api --key ed.key.pem --serial 2");
    publish(&it, "renamed", 3);
    it.ok("publish renamed --name other --key ed.key.pem");
    write_api(&it, "bare", 4);
    for (dir, message) in [
        ("api", "the serial 2, which this one, with 1"),
        ("twin", "the serial 2, which this one, with 2"),
        ("renamed", "this export has the release \"other\""),
        ("bare", "this export has none"),
        ("pets", "holds an entry of agents-json"),
    ] {
        let before = snapshot(&it.path("site"));
        it.exits(1, message, &format!("export {dir} site/api"));
        assert_eq!(snapshot(&it.path("site")), before, "{dir}");
    }
    it.ok("export api site/api --force");
    assert_eq!(it.read("site/api/agents.json"), manifest(1));
}

#[test]
fn a_url_is_not_taken_for_the_name_of_a_folder() {
    let it = sandbox();
    it.exits(2, "then upload that", "export api gs://bucket/api");
    assert!(!it.path("gs:").exists());
}
