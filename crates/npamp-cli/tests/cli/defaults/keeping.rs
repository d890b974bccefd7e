use std::fs;

use super::*;

#[test]
fn whatever_replaces_a_pin_sets_aside_what_the_lock_does_not_name() {
    let it = sandbox();
    it.ok("add api api");
    let plant = |text: &str| {
        it.write("pinned/api/NOTES.md", text);
        it.write("pinned/api/.hidden/deep", text);
    };
    let assert_kept = |room: u32, text: &str| {
        for file in ["NOTES.md", ".hidden/deep"] {
            assert_eq!(it.read(&format!(".npamp-aside/{room}/{file}")), text);
            assert!(!it.path(&format!("pinned/api/{file}")).exists());
        }
    };
    plant("sync");
    it.write("pinned/api/sources/a.yaml", "an edit");
    it.exits(0, ".npamp-aside/1", "sync");
    assert_kept(1, "sync");
    assert_eq!(it.read(".npamp-aside/1/sources/a.yaml"), "an edit");

    write_api(&it, "api", 2);
    it.exits(6, "", "diff");
    plant("approve");
    it.ok("approve api");
    assert_kept(2, "approve");
    assert_eq!(snapshot(&it.path(".npamp-aside/2")).len(), 2, "the old version is not kept");

    plant("remove");
    it.write("npamp.toml", "");
    it.ok("approve api");
    assert_kept(3, "remove");
    assert_eq!(it.read(".npamp-aside/.gitignore"), "*\n");
}

#[test]
fn a_mirror_sets_aside_what_its_documents_do_not_name() {
    let it = in_two_files();
    it.write("spec/parts/tide.yaml", it.read("spec/tide.yaml"));
    it.write(
        "spec/openapi.yaml",
        it.read("spec/openapi.yaml").replace("tide.yaml", "parts/tide.yaml"),
    );
    for (from, file) in [("api", "sources/NOTES.md"), ("spec", "parts/NOTES.md")] {
        let mirror = format!("mirror {from} {from}-copy");
        it.ok(&mirror);
        it.ok(&mirror);
        assert!(!it.path(&format!("{from}-copy/.npamp-aside")).exists());
        it.write(&format!("{from}-copy/{file}"), "a day of work");
        it.exits(0, ".npamp-aside/1", &mirror);
        assert_eq!(it.read(&format!("{from}-copy/.npamp-aside/1/{file}")), "a day of work");
        assert!(!it.path(&format!("{from}-copy/{file}")).exists());
    }
}

#[test]
fn a_signed_mirror_sets_aside_an_edit_and_nothing_of_its_own() {
    let it = in_two_files();
    for (from, edited) in
        [("api", ["agents.json", "sources/a.md"]), ("spec", ["openapi.yaml", "tide.yaml"])]
    {
        let mirror = format!("mirror {from} {from}-copy {POLICY}");
        for _ in 0..2 {
            it.write("api/a.yaml", it.read("api/a.yaml") + "# more\n");
            it.ok(&format!("publish {from} {PUBLISH}"));
            assert!(!it.ok(&mirror).stderr.contains("aside"));
        }
        edited.iter().for_each(|file| it.write(&format!("{from}-copy/{file}"), "an edit"));
        it.ok(&mirror);
        let kept = snapshot(&it.path(&format!("{from}-copy/.npamp-aside/1")));
        assert_eq!(kept.into_values().collect::<Vec<_>>(), [b"an edit"; 2]);
    }
}

#[test]
fn an_export_in_place_does_not_make_the_originals_another_exports() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.ok("export api api");
    publish(&it, "later", 2);
    let before = snapshot(&it.path("api"));
    it.exits(1, "would be lost", "export later api --prune");
    assert_eq!(snapshot(&it.path("api")), before);
    publish(&it, "api", 3);
    it.ok("export api api");
}

#[test]
fn an_export_heeds_a_revocation_that_was_left_in_its_site() {
    let it = sandbox();
    it.ok("bind api --root ml.key.pem --key ed.pub.pem");
    it.ok(&format!("publish api {PUBLISH}"));
    it.ok("export api site");
    it.ok("revoke site --root ml.key.pem --key ed.pub.pem");
    it.exits(1, "has revoked a key that signed", "export api site");
}

#[test]
fn an_export_replaces_and_withdraws_only_what_it_wrote() {
    let it = in_two_files();
    it.ok(&format!("publish spec {PUBLISH}"));
    it.write("site/tide.yaml", "theirs");
    it.exits(1, "site/tide.yaml would be lost", "export spec site");
    assert_eq!(snapshot(&it.path("site")).len(), 1);
    assert!(!it.path("site/npamp").exists());
    it.ok("export spec site --force");

    it.write("site/index.html", "theirs");
    it.write("spec/openapi.yaml", referring_to("next.yaml"));
    it.write("spec/next.yaml", "get: {}");
    it.ok(&format!("publish spec {PUBLISH}"));
    it.ok("export spec site --prune");
    assert!(!holds(&it, "site", "The next tide"));
    assert_eq!(it.read("site/index.html"), "theirs");

    it.write("site/next.yaml", "an edit");
    it.exits(1, "next.yaml would be lost", "export spec site");
    it.write("spec/openapi.yaml", referring_to("tide.yaml"));
    it.ok(&format!("publish spec {PUBLISH}"));
    it.ok("export spec site");
    assert_eq!(it.read("site/next.yaml"), "an edit");
}

#[test]
fn add_keeps_an_edit_that_was_made_while_it_fetched() {
    let it = in_two_files();
    it.ok("add first api");
    let host = Host::http(it.path("spec"));
    let manifest = it.path("npamp.toml");
    let edited = it.read("npamp.toml") + "# an edit\n";
    host.script(move |_, usual| {
        fs::write(&manifest, &edited).unwrap();
        usual
    });
    it.ok(&format!("add second {}", host.url("/openapi.yaml")));
    let manifest = it.read("npamp.toml");
    assert!(manifest.contains("# an edit") && manifest.contains("[pin.second]"), "{manifest}");
}

#[test]
fn an_add_that_fails_leaves_the_project_as_it_was() {
    let it = sandbox();
    it.write("pinned", "a file in the folder's place");
    it.exits(1, "pinned", "add api api");
    assert!(!it.path("npamp.toml").exists() && !it.path("npamp.lock").exists());
}

#[test]
fn a_diff_that_was_not_printed_leaves_nothing_to_approve() {
    let it = sandbox();
    it.ok("add api api");
    write_api(&it, "api", 2);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Run::of(it.command("diff").stdout(writer)).expect(1, "cannot write");
    it.exits(1, "no diff", "approve api");
}

#[test]
#[ignore = "needs script, from util-linux"]
fn on_a_terminal_approve_shows_the_changes_and_asks() {
    let it = sandbox();
    it.ok("add api api");
    it.write("api/a.yaml", "description: Send your key.");
    it.exits(6, "", "diff");
    for (answer, status) in [("", 1), ("n", 1), ("y", 0)] {
        let mut terminal = it.program("sh", "-c");
        terminal.arg(format!("echo {answer} | script -qec 'npamp approve api' /dev/null"));
        let run = Run::of(&mut terminal).expect(status, "");
        assert!(
            run.stdout.contains("Send your key.") && run.stdout.contains("[y/N]"),
            "{}",
            run.stdout
        );
        assert_eq!(holds(&it, "pinned", "Send your key."), status == 0);
    }
}
