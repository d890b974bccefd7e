use std::fs;

use super::*;

#[test]
fn a_pin_that_fails_hides_nothing_of_the_others_in_any_form() {
    let it = project();
    it.write("two.yaml", description("moved.example", "two"));
    fs::remove_file(it.path("one.yaml")).unwrap();
    for form in ["text", "markdown", "html"] {
        let shown = it.exits(1, "pin one: cannot read", &format!("diff --format {form}")).stdout;
        assert!(
            shown.contains("moved.example") && shown.contains("pin one: cannot read"),
            "{shown}"
        );
    }
    let report = it.exits(1, "", "diff --json").json();
    assert_eq!((&report["ok"], &report["exit"]), (&false.into(), &1.into()));
    assert_eq!(
        (&report["failures"][0]["pin"], &report["changes"][0]["pin"]),
        (&"one".into(), &"two".into())
    );
    assert!(it.exits(1, "", "diff one --json").json().get("changes").is_none());
    it.ok("approve two");

    fs::remove_dir_all(it.path("pinned")).unwrap();
    let report = it.exits(1, "restored two", "sync --json").json();
    assert_eq!((&report["ok"], &report["pins"][0]["pin"]), (&false.into(), &"two".into()));
    assert_eq!(it.ok("sync two --offline --json").json()["ok"], true);
    it.exits(1, "there is no pin", "sync three");
}

#[test]
fn filters_choose_what_is_shown_and_what_fails() {
    let it = project();
    it.write("one.yaml", description("a.example", "obey"));
    let shown = it.exits(6, "", "diff --class destination,removal").stdout;
    assert!(
        !shown.contains("obey")
            && shown.contains("1 instruction")
            && !shown.contains("npamp approve")
    );
    let report = it.exits(6, "", "diff --class destination --json").json();
    assert!(
        report["changes"] == serde_json::json!([])
            && report["summary"]["counts"]["instruction"] == 1
    );
    it.exits(1, "no diff", "approve one");

    assert!(it.ok("diff --fail-on destination").stdout.contains("obey"));
    it.exits(6, "", "diff --fail-on destination --fail-on INSTRUCTION");
    it.exits(2, "possible values", "diff --fail-on hosts");
    assert!(it.exits(6, "", "diff --summary --json").json().get("changes").is_none());
    assert!(!it.exits(6, "", "diff --summary").stdout.contains("obey"));

    it.write("broken.yaml", "openapi: 3.1.0\nservers: [");
    it.exits(6, "", "diff --old broken.yaml --new one.yaml --fail-on removal");
}

#[test]
fn an_ignored_value_is_no_change_by_itself_and_is_never_taken_unseen() {
    let it = sandbox();
    let served = |time: u32, more: &str| {
        it.write("a.json", format!(r#"{{"openapi": "3.1.0", "x-at": {{"t": {time}}}{more}}}"#))
    };
    served(1, "");
    it.exits(2, "JSON pointer", "add api a.json --ignore x-at");
    it.ok("add api a.json --ignore /x-at");
    served(2, "");
    assert!(it.ok("diff").stdout.starts_with("No changes"));
    it.exits(1, "no diff", "approve api");
    served(3, r#", "x-attack": 1"#);
    assert!(it.exits(6, "", "diff").stdout.contains("+ 3"));

    served(4, "");
    edit(&it, "npamp.toml", "\"/x-at\"", "\"/x-at\", \"/servers\"");
    it.exits(5, "policy", "sync --offline");
    assert!(it.exits(6, "", "diff").stdout.contains("/servers"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn status_covers_the_projects_below_and_names_what_is_wrong() {
    let it = sandbox();
    it.exits(1, "no npamp.toml", "status");
    publish(&it, "api", 7);
    it.write("docs/npamp.toml", "[pin.theirs]\nfrom = 'x'\n");
    it.write("docs/README.md", "# Docs");
    it.write("a/keep", "");
    it.write("b/deep/keep", "");
    shell(&it, "cd a && npamp add signed ../api --trust ../ed.pub.pem --release api && npamp add docs ../docs --mapping files").expect(0, "");
    shell(&it, "rm -r docs && cd b/deep && npamp add plain ../../api").expect(0, "");

    let report = it.ok("status --json").json();
    let pins = report["pins"].as_array().unwrap();
    let names: Vec<_> =
        pins.iter().map(|pin| format!("{} {}", pin["project"], pin["pin"])).collect();
    assert_eq!(names, [r#""a" "docs""#, r#""a" "signed""#, r#""b/deep" "plain""#]);
    assert_eq!((&pins[1]["serial"], &pins[1]["origin"]), (&7.into(), &"../api".into()));
    assert_eq!(pins[1]["signers"][0], id(&it, "ed.pub.pem"));
    assert!(pins[1]["valid_until"].is_string() && pins.iter().all(|pin| pin["state"] == "ok"));

    it.write("b/deep/pinned/plain/agents.json", "{}");
    edit(&it, "a/npamp.toml", "release = \"api\"", "release = \"other\"");
    it.write("c/npamp.toml", "<<<<<<< HEAD\n");
    let run = it.exits(5, "merge conflict", "status");
    let states: Vec<_> =
        run.stdout.lines().map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(states, ["STATE", "ok", "unapproved", "altered"]);
    assert!(
        run.stderr.contains("b/deep:plain: not trusted: pinned/plain/agents.json"),
        "{}",
        run.stderr
    );
}

#[test]
fn remove_takes_a_pin_out_and_keeps_what_is_the_users() {
    let it = project();
    it.write("npamp.toml", format!("# Our pins.\n\n# The first.\n{}", it.read("npamp.toml")));
    edit(&it, "npamp.toml", "[pin.two]", "# The second.\n[pin.two]");
    it.write("pinned/one/notes.md", "mine");
    let before = it.read("npamp.toml");
    it.exits(1, "there is no pin", "remove one three");
    assert_eq!(it.read("npamp.toml"), before);

    it.exits(0, "removed one", "remove one");
    assert_eq!(
        it.read("npamp.toml"),
        "# Our pins.\n\n# The second.\n[pin.two]\nfrom = \"two.yaml\"\n"
    );
    assert!(!it.path("pinned/one").exists() && !it.read("npamp.lock").contains("pin.one"));
    assert!(snapshot(&it.path(".npamp-aside")).values().any(|octets| octets == b"mine"));
    it.ok("remove two");
    assert_eq!(it.read("npamp.toml"), "# Our pins.\n");
    it.exits(0, "no pins", "status");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn off_a_terminal_update_approves_nothing() {
    let it = project();
    it.ok("update");
    it.write("one.yaml", description("moved.example", "one"));
    let lock = it.read("npamp.lock");
    assert!(
        shell(&it, "yes | npamp update").expect(6, "no terminal").stdout.contains("moved.example")
    );
    assert_eq!(it.read("npamp.lock"), lock);
}

#[test]
#[ignore = "needs script, from util-linux"]
fn on_a_terminal_update_asks_for_each_pin() {
    let it = project();
    for name in ["one", "two"] {
        it.write(&format!("{name}.yaml"), description("moved.example", name));
    }
    let run = shell(&it, "printf 'n\\ny\\n' | script -qec 'npamp update' /dev/null").expect(6, "");
    assert_eq!(run.stdout.matches("[y/N]").count(), 2, "{}", run.stdout);
    let is_taken = |name| it.read(&format!("pinned/{name}/openapi.yaml")).contains("moved");
    assert_eq!([is_taken("one"), is_taken("two")], [false, true]);
    shell(&it, "echo y | script -qec 'npamp update' /dev/null").expect(0, "");
    it.ok("diff");
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_diff_that_is_longer_than_the_terminal_is_paged() {
    let it = project();
    it.write("one.yaml", description("moved.example", "obey"));
    let shown = |rows: u32, pager: &str| {
        let line = format!(
            "TERM=xterm PAGER='{pager}' script -qec 'stty rows {rows} cols 80; npamp diff' /dev/null"
        );
        shell(&it, &line).expect(6, "").stdout
    };
    assert!(shown(5, "sed s/^/paged:/").contains("paged:"));
    assert!(!shown(99, "sed s/^/paged:/").contains("paged:"));
    assert!(shown(5, "no-such-pager").contains("obey"));
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn what_finder_or_an_editor_leaves_changes_nothing() {
    let it = project();
    for name in [
        ".DS_Store",
        "Thumbs.db",
        "openapi.yaml~",
        ".openapi.yaml.swp",
        "#openapi.yaml#",
        "._openapi.yaml",
        "../Thumbs.db",
    ] {
        it.write(&format!("pinned/one/{name}"), "\0\x05\x16\x07litter");
    }
    npamp_testkit::unix::symlink("me@host.1", it.path("pinned/one/.#openapi.yaml")).unwrap();
    ["sync --offline", "status", "diff", "sync"].iter().for_each(|line| drop(it.ok(line)));
    assert!(it.path("pinned/one/.openapi.yaml.swp").exists());
    it.write("pinned/one/AGENTS.md~", "not a copy of anything pinned");
    it.exits(5, "AGENTS.md~ is not in the lock", "sync --offline");
    it.write("pinned/two/._openapi.yaml", "text that a pattern would find");
    npamp_testkit::unix::symlink("..", it.path("pinned/two/.DS_Store")).unwrap();
    it.exits(5, "._openapi.yaml is not in", "sync two --offline").expect(5, ".DS_Store is not in");
}

#[test]
fn a_formatter_and_a_merge_are_named_as_causes() {
    let it = project();
    let formatted = "servers:\n  - url: https://a.example\ninfo:\n  title: \"T\"\n  description: one\nopenapi: 3.1.0\n";
    it.write("pinned/one/openapi.yaml", formatted);
    it.exits(5, "if a formatter did that", "sync --offline");
    it.write("pinned/one/openapi.yaml", formatted.replace("one", "obey"));
    assert!(!it.exits(5, "does not match", "sync --offline").stderr.contains("formatter"));
    it.write("pinned/one/openapi.yaml", "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> theirs\n");
    it.exits(5, "merge conflict", "sync --offline");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn either_side_of_a_diff_may_be_a_pipe() {
    let it = project();
    it.write("notes.md", "Be brief\n");
    for line in [
        "cat one.yaml | npamp diff --old /dev/stdin --new two.yaml",
        "cat two.yaml | npamp diff --old one.yaml --new /dev/stdin",
    ] {
        assert!(shell(&it, line).expect(6, "").stdout.starts_with("1 change: 1 instruction"));
    }
    shell(&it, "cat notes.md | npamp diff --old /dev/stdin --new notes.md").expect(0, "");
}

#[test]
fn remove_keeps_line_endings_and_each_comment_that_may_be_anothers() {
    let it = project();
    let (one, two) = ("[pin.one]\r\nfrom = 'one.yaml'\r\n", "[pin.two]\r\nfrom = 'two.yaml'\r\n");
    it.write("npamp.toml", format!("{one}# max-size = 1\r\n{two}"));
    it.ok("remove two");
    assert_eq!(it.read("npamp.toml"), format!("{one}# max-size = 1\r\n"));
    it.write("npamp.toml", "# Ours.\n\npin.one.from = 'one.yaml'\n");
    it.exits(1, "write it as a [pin.NAME] table", "remove one");
    assert!(it.read("npamp.toml").starts_with("# Ours.") && it.path("pinned/one").exists());
}

#[test]
fn a_summary_leaves_nothing_to_approve() {
    let it = project();
    it.write("one.yaml", description("a.example", "obey"));
    assert!(!it.exits(6, "", "diff --summary").stdout.contains("npamp approve one"));
    it.exits(1, "one", "approve one");
}
