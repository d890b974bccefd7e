//! Descriptions that refer to files above their own folder, and the one layout of a stored tree.

use super::support::*;

const MAIN: &str = "repo/spec/apis/cat.yaml";

fn monorepo() -> (Sandbox, Files) {
    let it = sandbox();
    let tree = files(&[
        (
            "apis/cat.yaml",
            "openapi: 3.1.0\ninfo: {title: C, version: '1'}\npaths: {}\ncomponents: {schemas: {A: {$ref: '../schemas/a.yaml'}}}\n",
        ),
        ("schemas/a.yaml", "items: {$ref: '../apis/b.yaml'}\n"),
        ("apis/b.yaml", "type: string\n"),
    ]);
    write(&it, "repo/spec", &tree);
    it.write("repo/spec/schemas/unreached.yaml", "type: string\n");
    (it, tree)
}

fn publishing(flags: &str) -> String {
    format!("publish {MAIN} --name api --key ed.key.pem {flags}")
}

#[test]
fn the_refusal_names_the_folder_to_give() {
    let (it, _) = monorepo();
    it.exits(1, "pass --within repo/spec", &publishing(""));
    it.exits(1, "pass --within repo/spec", &publishing("--within repo/spec/apis"));
    it.exits(1, "does not hold the document", &publishing("--within repo/spec/schemas"));
    it.exits(5, "pass --within", &format!("add cat {MAIN}"));
}

#[test]
fn a_tree_starts_in_the_lowest_folder_and_goes_every_way() {
    let (it, tree) = monorepo();
    it.ok(&publishing("--within repo"));
    it.ok(&format!("verify {MAIN} {RELEASE}"));
    it.ok(&format!("export {MAIN} site"));
    let host = npamp_testkit::web::Host::http(it.path("site"));
    let server = it.serve(&format!("serve {MAIN}"));
    let inbox =
        it.serve(&format!("receive inbox --mapping openapi --allow {} {RELEASE}", id(&it, "")));
    it.ok(&format!("push {MAIN} {}", inbox.locator));
    assert_holds(&it, "inbox", &tree);
    let onward = it.serve("serve inbox");
    for (index, from) in
        [MAIN, "site", &host.url("/"), &server.locator, &onward.locator].iter().enumerate()
    {
        let report = it.ok(&format!("mirror {from} copy{index} {RELEASE} --json")).json();
        assert_eq!(report["documents"][0]["entry"], format!("copy{index}/apis/cat.yaml"));
        assert_holds(&it, &format!("copy{index}"), &tree);
    }

    it.write("repo/spec/schemas/a.yaml", "type: number\n");
    it.exits(5, "a.yaml does not match", &format!("verify {MAIN} {RELEASE}"));
}

#[test]
fn a_file_that_only_has_a_listed_files_relative_path_is_not_verified() {
    let (it, _) = monorepo();
    std::fs::rename(it.path(MAIN), it.path("repo/spec/apis/openapi.yaml")).unwrap();
    it.ok("publish repo/spec/apis --name api --key ed.key.pem --within repo");
    it.ok(&format!("verify repo/spec/apis/b.yaml {RELEASE}"));
    it.write("repo/spec/apis/schemas/a.yaml", "type: number\n");
    it.exits(5, "", &format!("verify repo/spec/apis/schemas/a.yaml {RELEASE}"));
}

#[test]
fn a_pin_records_it_and_needs_consent_outside_the_project() {
    let (it, _) = monorepo();
    it.exits(0, "pinned/cat/apis/cat.yaml", &format!("add cat {MAIN} --within repo/spec"));
    assert!(it.read("npamp.toml").contains("within = \"repo/spec\""));
    it.write("repo/spec/schemas/a.yaml", "type: number\n");
    assert!(it.exits(6, "", "diff").stdout.contains("number"));
    it.write(
        "npamp.toml",
        it.read("npamp.toml").replace("within = \"repo/spec\"", "within = \"..\""),
    );
    it.exits(1, "has not been allowed", "diff");
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn nothing_hidden_or_linked_from_beyond_is_reached() {
    for target in ["../.private/a.yaml", "../link.yaml", "../../../outside.yaml"] {
        let (it, _) = monorepo();
        it.write("repo/spec/.private/a.yaml", "type: string\n");
        it.write("outside.yaml", "type: string\n");
        link(&it, "repo/spec/link.yaml", "../../outside.yaml");
        it.write(MAIN, it.read(MAIN).replace("../schemas/a.yaml", target));
        it.exits(1, "which is not covered", &publishing("--within repo"));
    }
}

#[test]
fn a_reference_that_goes_up_and_comes_back_resolves_in_a_copy() {
    let it = sandbox();
    let main = with_schemas(serde_json::json!({"A": {"$ref": "../tides/a.yaml"}}));
    let tree = files(&[("tides/openapi.json", &main), ("tides/a.yaml", "type: string\n")]);
    write(&it, "repo", &tree);
    it.ok("publish repo/tides --name api --key ed.key.pem --strict");
    it.ok(&format!("mirror repo/tides copy {RELEASE}"));
    assert_holds(&it, "copy", &tree);
}

#[test]
fn a_source_may_lie_above_its_agents_json() {
    let it = sandbox();
    let tree = files(&[
        (
            "agent/agents.json",
            r#"{"agentsJson": "0.1.0", "sources": [{"id": "a", "path": "../specs/a.yaml"}]}"#,
        ),
        ("specs/a.yaml", "openapi: 3.1.0\npaths: {}\n"),
    ]);
    write(&it, "repo", &tree);
    it.exits(1, "pass --within repo", "publish repo/agent --name api --key ed.key.pem");
    it.ok("publish repo/agent --name api --key ed.key.pem --within repo");
    it.ok("export repo/agent site");
    for from in ["repo/agent", "site"] {
        it.ok(&format!("mirror {from} copy {RELEASE}"));
        assert_holds(&it, "copy", &tree);
    }
}

#[test]
fn a_publisher_never_gets_a_name_that_the_operators_files_have() {
    for mine in ["pet.json", "v2/notes.md"] {
        let it = sandbox();
        release(&it, "pets", &files(&[("openapi.yaml", "openapi: 3.1.0\npaths: {}\n")]), 1);
        it.ok(&format!("mirror pets copy {RELEASE}"));
        it.write(&format!("copy/{mine}"), "mine");
        let before = snapshot(&it.path("copy"));
        release(&it, "pets", &description(2), 2);
        it.exits(1, "the publisher's files have its name", &format!("mirror pets copy {RELEASE}"));
        assert_eq!(snapshot(&it.path("copy")), before);
    }
}

#[test]
fn another_document_in_a_stored_tree_is_not_verified_in_its_place() {
    let (it, _) = monorepo();
    it.ok(&publishing("--within repo"));
    it.ok(&format!("mirror {MAIN} copy {RELEASE}"));
    it.ok(&format!("verify copy/apis/cat.yaml {RELEASE}"));
    for file in ["openapi.yaml", "apis/dog.yaml", "dog.yaml"] {
        it.write(&format!("copy/{file}"), "openapi: 3.1.0\npaths: {}\n");
        it.exits(5, "", &format!("verify copy/{file} {RELEASE}"));
    }
    it.exits(5, "copy/openapi.yaml lies in the folder", &format!("verify copy {RELEASE}"));
}

#[test]
fn a_users_file_is_set_aside_whatever_its_name() {
    let (it, _) = monorepo();
    let mirror = format!("mirror {MAIN} copy --within repo");
    it.ok(&mirror);
    let mine = [
        "openapi.yaml",
        "sources/a.yaml",
        "schemas/my.tree.json",
        "schemas/me.pub.pem",
        "apis/b.yaml.sig",
    ];
    mine.iter().for_each(|file| it.write(&format!("copy/{file}"), "mine"));
    it.ok(&mirror);
    for file in mine {
        assert_eq!(it.read(&format!("copy/.npamp-aside/1/{file}")), "mine", "{file}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs names that Windows cannot store")]
fn a_path_that_windows_or_macos_cannot_hold_is_not_published() {
    for (name, cause) in [
        ("a/b:c.yaml", "allows no ':'"),
        ("con.yaml", "CON is a device"),
        ("Lpt1/a.yaml", "LPT1 is a device"),
        ("a./b.yaml", "a final dot"),
        ("cafe\u{301}.yaml", "spells an accent"),
    ] {
        let it = sandbox();
        it.write(&format!("docs/{name}"), "type: string\n");
        it.write("docs/README.md", "# Docs\n");
        it.exits(1, cause, "publish docs --mapping files --name api --key ed.key.pem");
        assert!(!it.path("docs/document.release.json").exists());
    }
}

#[test]
fn a_file_and_a_folder_may_be_renamed_by_letter_case_alone() {
    let it = sandbox();
    let release = |paths: [&str; 2]| {
        let _ = std::fs::remove_dir_all(it.path("docs"));
        it.write("docs/README.md", "# Docs\n");
        paths.iter().for_each(|path| it.write(&format!("docs/{path}"), "Text.\n"));
        it.ok("publish docs --mapping files --name api --key ed.key.pem --serial 1");
    };
    release(["caf\u{e9}.md", "notes/a.md"]);
    it.ok("add docs docs --mapping files");
    it.ok("mirror docs copy");

    let renamed = ["CAF\u{c9}.md", "Notes/a.md"];
    release(renamed);
    it.exits(6, "", "diff");
    it.ok("approve docs");
    it.ok("sync --offline");
    it.ok("mirror docs copy");
    it.ok("verify copy --trust ed.pub.pem");
    for dir in ["pinned/docs", "copy"] {
        let found = snapshot(&it.path(dir));
        assert!(
            renamed.iter().all(|path| found.contains_key(&it.path(dir).join(path))),
            "{found:?}"
        );
    }
}

#[test]
fn no_spelling_of_gits_folder_is_a_path_of_a_tree() {
    for name in [".git", ".GIT", ".g\u{200c}it", "\u{feff}.git"] {
        assert!(npamp_sdk::model::path::check_listed_path(&format!("a/{name}/config")).is_err());
    }
}

#[test]
#[ignore = "needs Python with openapi-spec-validator"]
fn a_third_party_loader_reads_a_mirror_of_a_tree_that_starts_above_its_document() {
    let it = sandbox();
    let mut tree = description(1);
    let main = tree.remove("openapi.yaml").unwrap().replace("paths/pets", "../paths/pets");
    tree.insert("apis/cat.yaml".into(), main);
    write(&it, "repo/spec", &tree);
    it.ok(&publishing("--within repo"));
    it.ok(&format!("export {MAIN} site"));
    let host = npamp_testkit::web::Host::http(it.path("site"));
    let server = it.serve(&format!("serve {MAIN}"));
    it.ok(&format!("mirror {} web {RELEASE}", host.url("/")));
    it.ok(&format!("mirror {} association {RELEASE}", server.locator));

    // Nothing may resolve by way of the original.
    std::fs::remove_dir_all(it.path("repo")).unwrap();
    for copy in ["web", "association"] {
        let operations = loaded_operations(&it, &format!("{copy}/apis/cat.yaml"));
        assert_eq!(Vec::from_iter(operations), ["paths /pets get list 200"]);
    }
}

/// `spec/ns/openapi.yaml`, which refers to `../c.yaml`, is published with that file's `text`.
fn release_nested(it: &Sandbox, text: &str) {
    it.write(
        "spec/ns/openapi.yaml",
        "openapi: 3.1.0\ncomponents: {schemas: {C: {$ref: ../c.yaml}}}\n",
    );
    it.write("spec/c.yaml", format!("description: {text}\n"));
    it.ok("publish spec/ns --name api --key ed.key.pem --within spec");
}

#[test]
fn a_main_document_below_the_top_stands_for_its_whole_tree() {
    let it = sandbox();
    for text in ["one", "two"] {
        release_nested(&it, text);
        it.ok(&format!("mirror spec/ns copy-{text} {RELEASE}"));
        it.ok(&format!("export spec/ns site-{text}"));
        it.copy(it.path("spec"), &format!("spec-{text}"));
    }
    for kind in ["copy", "site", "spec"] {
        let [old, new] = ["one", "two"].map(|text| format!("{kind}-{text}/ns/openapi.yaml"));
        assert!(it.exits(6, "", &format!("diff --old {old} --new {new}")).stdout.contains("+ two"));
        it.ok(&format!("diff --old copy-two --new {new}"));
        it.ok(&format!("verify {new} {RELEASE}"));
        it.ok(&format!("get {new} {RELEASE}"));
    }
    std::fs::remove_file(it.path("spec/ns/openapi.yaml.release.json")).unwrap();
    it.exits(0, "pass --within spec", "diff --old spec/ns --new spec/ns");
}

#[test]
fn an_export_in_place_never_hides_the_originals_from_publish() {
    let it = sandbox();
    release_nested(&it, "one");
    it.exits(2, "an export in place goes there", "export spec/ns spec/ns");
    it.write("spec/openapi.yaml", "openapi: 3.1.0\n");
    it.ok("export spec/ns spec");
    let report = it.ok("publish spec --name other --key ed.key.pem --json").json();
    assert_eq!(report["documents"][0]["file"], "openapi.yaml");
}

#[test]
fn an_exports_index_says_which_usual_name_is_its_main_document() {
    for other in ["openapi.json", "agents.json"] {
        let it = sandbox();
        it.write("api/openapi.yaml", format!("openapi: 3.1.0\npaths: {{/a: {{$ref: {other}}}}}\n"));
        it.write(&format!("api/{other}"), "{}");
        it.ok("publish api/openapi.yaml --name api --key ed.key.pem");
        it.ok("export api/openapi.yaml site");
        it.ok(&format!("verify site {RELEASE}"));
    }
}

#[test]
fn an_export_follows_a_path_that_changes_between_a_file_and_a_folder() {
    let it = sandbox();
    for (round, path) in ["sub/deep/a", "sub", "sub/a"].iter().enumerate() {
        it.write(&format!("docs{round}/README.md"), "# Docs\n");
        it.write(&format!("docs{round}/{path}"), "text");
        it.ok(&format!(
            "publish docs{round} --mapping files --name api --key ed.key.pem --serial 1{round}"
        ));
        it.ok(&format!("export docs{round} site"));
        assert_eq!(it.read(&format!("site/{path}")), "text");
    }
}
