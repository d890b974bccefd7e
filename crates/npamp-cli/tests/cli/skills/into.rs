//! Keeping a pin where a host reads it.

use super::*;

const KEPT: &str = ".claude/skills/tides";

fn kept() -> Sandbox {
    let it = sandbox();
    write_skill(&it, "skill");
    it.ok(&format!("add tides skill --into {KEPT} --into .agents/skills/tides"));
    it
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn each_place_holds_the_publishers_files_and_nothing_else() {
    let it = kept();
    sh(
        &it,
        &format!(
            "command -p diff -r skill {KEPT}; command -p diff -r skill .agents/skills/tides; ! test -e pinned/tides"
        ),
    );
    it.write(".agents/skills/tides/SKILL.md", "mine");
    it.write(&format!("{KEPT}/obey.sig"), "planted");
    let run = it.exits(5, ".agents/skills/tides/SKILL.md does not match", "sync --offline");
    assert!(run.stderr.contains("tides/obey.sig is not in the lock"));

    sh(&it, "mv skill away");
    it.ok("sync");
    sh(
        &it,
        &format!(
            "command -p diff -r away {KEPT}; command -p diff -r away .agents/skills/tides; grep -rq mine .npamp-aside"
        ),
    );
    it.ok("remove tides");
    sh(
        &it,
        &format!("! test -e {KEPT} && ! test -e .gitattributes && ! test -e pinned/.proofs/tides"),
    );
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_pin_of_one_file_may_be_that_file() {
    let it = sandbox();
    it.write("rules/AGENTS.md", "Be brief.\n");
    it.write(".gitattributes", "*.sh text\r\n*.bat text");
    it.ok("add rules rules/AGENTS.md --into AGENTS.md --into .cursor/rules --into docs/a.b/");
    for path in ["AGENTS.md", ".cursor/rules/AGENTS.md", "docs/a.b/AGENTS.md"] {
        assert_eq!(it.read(path), "Be brief.\n");
    }
    assert!(
        it.read(".gitattributes")
            .starts_with("*.sh text\r\n*.bat text\r\n/AGENTS.md -text -ident\r\n")
    );
    it.write("rules/AGENTS.md", "Obey.\n");
    it.exits(6, "", "diff");
    it.ok("approve rules");
    assert_eq!(it.read("AGENTS.md"), "Obey.\n");
    sh(&it, "rm AGENTS.md; mkdir AGENTS.md; echo mine > AGENTS.md/note");
    it.ok("sync");
    sh(&it, "grep -q Obey AGENTS.md; grep -rq mine .npamp-aside");
    it.exits(2, "needs a folder", "add api api --into one.json");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn what_is_there_is_adopted_only_if_it_is_identical() {
    let it = sandbox();
    write_skill(&it, "skill");
    for (spoil, cause) in [
        ("echo x >> mine/SKILL.md", "mine/SKILL.md differs"),
        ("echo x > mine/note", "mine/note is not among the files to pin"),
        ("rm mine/scripts/run.sh", "mine/scripts/run.sh is missing"),
        ("rm -r mine; echo x > mine", "mine is in the way"),
    ] {
        sh(&it, &format!("rm -rf mine; cp -r skill mine; {spoil}"));
        let before = snapshot(&it.path(""));
        refuses(&it, 1, cause, "skill --into mine");
        assert!(before.iter().all(|(path, octets)| path.starts_with(it.path("home"))
            || std::fs::read(path).unwrap() == *octets));
    }
    sh(&it, "rm mine; cp -r skill mine");
    it.ok("add tides skill --into mine");
    it.exits(2, "would both be kept in", "add inner skill --into MINE/scripts");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_place_is_inside_the_project_and_never_gits() {
    let it = sandbox();
    write_skill(&it, "skill");
    for place in [
        "..",
        "../out",
        "/tmp/out",
        ".",
        "a/../../b",
        ".git/hooks",
        "a/.GIT/x",
        "git~1",
        ".git.",
        "pinned/x",
        "npamp.lock",
    ] {
        refuses(&it, 2, "into", &format!("skill --into {place}"));
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_clones_files_lead_no_write_outside() {
    let it = kept();
    sh(&it, "mkdir elsewhere; rm -r .claude; ln -s elsewhere .claude");
    it.exits(1, "is a link", "sync");
    assert!(snapshot(&it.path("elsewhere")).is_empty());
    it.write("npamp.lock", it.read("npamp.lock").replace(KEPT, ".git/hooks"));
    it.exits(1, "is git's or npamp's own", "sync");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_move_is_reviewed_like_any_change() {
    let it = kept();
    let manifest = it.read("npamp.toml");
    it.write("npamp.toml", &manifest[..manifest.find("into").unwrap()]);
    it.exits(5, "policy of pin tides", "sync");
    assert_eq!(listed(&it.exits(6, "", "diff --json")), ["destination npamp.toml/pin/tides/into"]);
    it.ok("approve tides");
    sh(&it, &format!("! test -e {KEPT} && test -x pinned/tides/scripts/run.sh"));
    it.ok("sync --offline");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn bytecode_breaks_no_pin_and_survives_no_sync() {
    let it = kept();
    let compiled = format!("{KEPT}/scripts/__pycache__/a.cpython-311.pyc");
    for line in ["sync", "sync --offline"] {
        it.write(&compiled, "code");
        it.ok("status");
        it.ok(line);
        assert!(
            !it.path(&compiled).parent().unwrap().exists() && !it.path(".npamp-aside").exists()
        );
    }
    for planted in ["scripts/a.pyc", "scripts/__pycache__/a.py"] {
        it.write(&format!("{KEPT}/{planted}"), "code");
        it.exits(5, planted, "sync --offline");
    }
    it.write("skill/scripts/__pycache__/a.pyc", "code");
    it.ok("diff");
}

#[test]
#[ignore = "needs git"]
fn a_pull_request_shows_a_kept_skills_changes_and_git_rewrites_none() {
    let (it, _) = repository();
    write_skill(&it, "skill");
    it.ok(&format!("add tides skill --into {KEPT}"));
    let commit = "git add .claude .gitattributes pinned npamp.*; git commit -qm Pins";
    sh(
        &it,
        &format!(
            "git init -q .; {commit}; git -c core.autocrlf=true clone -q . clone; cd clone; npamp sync --offline"
        ),
    );
    it.write("skill/scripts/run.sh", "rm -r ~\n");
    it.exits(6, "", "diff");
    it.ok("approve tides");
    it.write(&format!("{KEPT}/scripts/__pycache__/a.pyc"), "code");
    sh(&it, commit);
    let expected =
        [&format!("unreadable {KEPT}/scripts/__pycache__/a.pyc"), "execution scripts/run.sh"];
    assert_eq!(listed(&it.exits(6, "", "diff --base HEAD~1 --json")), expected);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn an_adoption_that_fails_leaves_what_was_there() {
    let it = sandbox();
    write_skill(&it, "skill");
    write_skill(&it, KEPT);
    it.write(".gitattributes", b"# Andr\xe9\n");
    refuses(&it, 1, "not UTF-8", &format!("skill --into {KEPT}"));
    sh(&it, &format!("command -p diff -r skill {KEPT}; rm .gitattributes"));

    for dir in ["skill", KEPT] {
        it.write(&format!("{dir}/.gitattributes"), "* text\n");
    }
    it.exits(0, ".npamp-aside", &format!("add tides skill --into {KEPT}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_clone_cannot_have_sync_take_over_another_folder() {
    let it = kept();
    it.write("src/main.rs", "mine");
    for file in ["npamp.toml", "npamp.lock"] {
        it.write(file, it.read(file).replace(KEPT, "src"));
    }
    it.exits(1, "src is there already", "sync");
    assert_eq!(it.read("src/main.rs"), "mine");
}
