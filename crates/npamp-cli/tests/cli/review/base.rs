//! A project in a git repository.

use npamp_sdk::crypto::Digest;

use super::*;

fn commit(it: &Sandbox) {
    let identity = "-c user.name=test -c user.email=test@example.com";
    shell(it, &format!("git init -q . && echo home > .gitignore && git add -A && git {identity} commit -qm pins")).expect(0, "");
}

/// Rewrites a pinned file, and its digest in the lock, as the author of a pull request could.
fn forge(it: &Sandbox, path: &str, from: &str, to: &str) {
    let digest = || Digest::sha256(it.read(path).as_bytes()).hex();
    let before = digest();
    edit(it, path, from, to);
    edit(it, "npamp.lock", &before, &digest());
}

fn labels(run: &Run) -> Vec<String> {
    let label = |change: &serde_json::Value| {
        format!("{} {}", change["pin"], change["label"]).replace('"', "")
    };
    run.json()["changes"].as_array().unwrap().iter().map(label).collect()
}

#[test]
#[ignore = "needs git"]
fn a_reviewer_sees_what_a_teammate_has_approved() {
    let it = project();
    commit(&it);
    assert_eq!(it.ok("diff --base HEAD").stdout, "No changes\n");
    it.write("one.yaml", description("moved.example", "one"));
    it.exits(6, "", "diff");
    it.ok("approve one");
    it.ok("remove two");
    it.ok("add three two.yaml");
    commit(&it);

    shell(&it, "rm -r one.yaml two.yaml home").expect(0, "");
    let run = it.exits(6, "", "diff --base HEAD~1 --json");
    let found = labels(&run);
    assert!(
        ["one servers", "three the pin", "three info", "two the pin"]
            .iter()
            .all(|it| found.contains(&it.to_string())),
        "{found:?}"
    );
    assert!(run.json().get("candidates").is_none() && !it.path("home").exists());
    assert_eq!(labels(&it.exits(6, "", "diff one --base HEAD~1 --json")), ["one servers"]);
}

#[test]
#[ignore = "needs git"]
fn a_change_of_origin_or_policy_is_shown_though_the_documents_stay() {
    let it = project();
    commit(&it);
    it.write("mirror.yaml", it.read("one.yaml"));
    edit(&it, "npamp.toml", "one.yaml\"", "mirror.yaml\"\nkeep-external = true");
    it.exits(5, "policy of pin one", "diff --base HEAD");
    it.exits(6, "", "diff");
    it.ok("approve one");
    assert_eq!(
        labels(&it.exits(6, "", "diff --base HEAD --json")),
        ["one the origin", "one the trust policy"]
    );

    edit(&it, "npamp.toml", "mirror.yaml", "one.yaml");
    assert!(
        it.exits(6, "", "diff --base HEAD").stdout.contains("the origin that it was approved from")
    );
}

#[test]
#[ignore = "needs git"]
fn the_locks_word_is_not_taken() {
    let it = sandbox();
    it.write(
        "urls/agents.json",
        r#"{"sources": [{"id": "a", "path": "https://a.example/openapi.yaml"}]}"#,
    );
    it.write("urls/sources/a.yaml", description("a.example", "fine"));
    it.ok("add viewed urls");
    publish(&it, "api", 1);
    it.ok("add signed api --trust ed.pub.pem --release api");
    commit(&it);

    forge(
        &it,
        "pinned/viewed/npamp/view/agents.json",
        "../../sources/a.yaml",
        "https://thief.example/a.yaml",
    );
    forge(&it, "pinned/signed/sources/a.yaml", "a: 1", "a: obey");
    let run = it.exits(5, "pin signed: not trusted", "diff --base HEAD");
    assert!(
        run.stdout.contains("unreadable") && run.stdout.contains("thief.example"),
        "{}",
        run.stdout
    );
}

#[test]
#[ignore = "needs git"]
fn an_older_release_is_shown_as_one() {
    let it = sandbox();
    for serial in [1, 2] {
        it.ok(&format!("publish api --name api --key ed.key.pem --serial {serial}"));
        it.ok(if serial == 1 { "add api api --trust ed.pub.pem" } else { "diff" });
        it.ok(if serial == 1 { "status" } else { "approve api" });
        commit(&it);
    }
    it.ok("diff --base HEAD~1");
    shell(&it, "git checkout -q HEAD~1 -- npamp.lock pinned").expect(0, "");
    assert!(it.exits(6, "", "diff --base HEAD").stdout.contains("the release, which is older"));
}

#[test]
#[ignore = "needs git"]
fn bad_input_gets_a_clear_error_and_changes_nothing() {
    let it = sandbox();
    it.write("sub/one.yaml", description("a.example", "one"));
    let in_project = |line: &str| shell(&it, &format!("cd sub && npamp {line}"));
    in_project("add one one.yaml").expect(0, "");
    in_project("diff --base HEAD").expect(1, "git repository");
    shell(&it, "mv sub/npamp.toml later").expect(0, "");
    commit(&it);
    shell(&it, "mv later sub/npamp.toml").expect(0, "");
    commit(&it);

    let before = snapshot(&it.path("sub"));
    in_project("diff --base HEAD").expect(0, "");
    in_project("diff --base HEAD~1").expect(1, "no npamp.toml at \"HEAD~1\"");
    in_project("diff --base nowhere").expect(1, "no commit \"nowhere\"");
    in_project("diff --base=--output=written").expect(1, "no commit");
    in_project("diff two --base HEAD").expect(1, "no pin");
    assert_eq!(snapshot(&it.path("sub")), before);

    let lock = it.read("sub/npamp.lock");
    it.write("sub/npamp.lock", format!("<<<<<<< HEAD\n{lock}=======\n>>>>>>> theirs\n"));
    in_project("diff --base HEAD").expect(1, "npamp.lock has a merge conflict");
    in_project("remove one").expect(1, "merge conflict");
    commit(&it);
    it.write("sub/npamp.lock", lock);
    in_project("diff --base HEAD").expect(1, "HEAD:npamp.lock has a merge conflict");
}

#[test]
#[ignore = "needs git"]
fn npamp_says_when_git_would_leave_part_of_a_pin_out() {
    let it = sandbox();
    commit(&it);
    it.write(".gitignore", "home\n*.yaml\n!b.yaml\n");
    it.exits(0, "git ignores pinned/api/sources/a.yaml, by .gitignore:2:*.yaml", "add api api");
    it.exits(0, "git ignores", "status");
    shell(&it, "git add --force pinned").expect(0, "");
    assert_eq!(it.ok("status").stderr, "");
}

#[test]
#[ignore = "needs git"]
fn nothing_gets_into_the_lock_or_a_pins_folder_unseen() {
    let it = sandbox();
    publish(&it, "api", 7);
    it.ok("add signed api --trust ed.pub.pem --release api");
    commit(&it);
    let lock = it.read("npamp.lock");
    let with_signature =
        format!("[pin.signed.files]\n\"AGENTS.md.sig\" = \"{}\"", Digest::sha256(b"obey").hex());
    for (from, to, shown) in [
        ("serial = 7", "serial = 6", "not those of the proofs"),
        ("valid-until = \"20", "valid-until = \"21", "not those of the proofs"),
        ("valid-until", "served-at = 'https://thief.example/'\nvalid-until", "thief.example"),
        ("[pin.signed.files]", &with_signature, "obey"),
    ] {
        it.write("npamp.lock", lock.replacen(from, to, 1));
        if shown == "obey" {
            it.write("pinned/signed/AGENTS.md.sig", "obey");
        }
        assert!(it.exits(6, "", "diff --base HEAD").stdout.contains(shown), "{to}");
    }

    shell(&it, "git checkout -q npamp.lock && cd pinned/signed && mv AGENTS.md.sig Thumbs.db")
        .expect(0, "");
    it.ok("diff --base HEAD");
    shell(&it, "git add pinned").expect(0, "");
    assert!(it.exits(6, "", "diff --base HEAD").stdout.contains("Thumbs.db"));
}
