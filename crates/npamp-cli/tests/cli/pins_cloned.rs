//! A cloned project is untrusted input, and a run may be killed.

use std::fs;

use npamp_testkit::unix::symlink;

use crate::support::*;

fn pinned() -> Sandbox {
    let it = sandbox();
    it.ok("add api api");
    it
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn no_command_runs_and_no_variable_is_sent_without_consent_on_this_machine() {
    let it = sandbox();
    let declare = |marker| {
        it.write("npamp.toml", format!("[pin.tools]\nmcp = ['sh', '-c', 'touch {marker}']\n"))
    };
    declare("first");
    it.exits(1, r#"would run ["sh", "-c", "touch first"]"#, "diff");
    assert!(!it.path("first").exists());
    Run::of(&mut it.command("diff --allow-command"));
    fs::remove_file(it.path("first")).expect("it ran");
    Run::of(&mut it.command("diff"));
    fs::remove_file(it.path("first")).expect("it is remembered");

    it.write("clone/npamp.toml", it.read("npamp.toml"));
    Run::of(it.command("diff").current_dir(it.path("clone"))).expect(1, "--allow-command");
    declare("second");
    it.exits(1, "--allow-command", "diff");
    it.write(
        "npamp.lock",
        format!(
            "version = 1\n[pin.tools]\nmapping = 'mcp-tools'\nfiles = {{ 'tools.json' = '{}' }}\n",
            "0".repeat(64)
        ),
    );
    it.exits(1, "--allow-command", "sync");
    assert!(!it.path("second").exists() && !it.path("clone/first").exists());

    it.write(
        "npamp.toml",
        "[pin.tools]\nmcp-url = 'http://127.0.0.1:1/'\nheader = ['X=AWS_SECRET_ACCESS_KEY']\n",
    );
    it.exits(1, "would send the variables", "diff");
}

#[test]
fn every_command_that_one_consent_would_run_is_shown() {
    let it = sandbox();
    it.write("npamp.toml", "[pin.a]\nmcp = ['true']\n[pin.b]\nmcp = ['touch', 'unseen']\n");
    it.exits(1, r#"pin a would run ["true"], and pin b would run ["touch", "unseen"]"#, "diff");
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn no_name_path_or_link_reaches_outside_pinned() {
    let it = pinned();
    let [manifest, lock] = ["npamp.toml", "npamp.lock"].map(|file| it.read(file));
    for name in ["../api", "a/b", ".git", "a@b"] {
        it.exits(2, "cannot name a pin", &format!("add {name} api"));
        for (file, text) in [("npamp.toml", &manifest), ("npamp.lock", &lock)] {
            it.write(file, text.replace("[pin.api", &format!("[pin.{name:?}")));
            it.exits(1, "cannot name a pin", "sync");
            it.write(file, text);
        }
    }
    for path in ["../../out", "/tmp/out", ".git/hooks/x", "sources/.."] {
        it.write("npamp.lock", lock.replace("sources/a.yaml", path));
        it.exits(1, "is not inside the pin's folder", "sync");
    }
    it.write("npamp.lock", &lock);

    it.write("outside/api/keep", "mine");
    let outside = snapshot(&it.path("outside"));
    write_api(&it, "api", 2);
    it.exits(6, "", "diff");
    for (link, target) in
        [("pinned/api", "outside/api"), ("pinned", "outside"), ("npamp.lock", "outside/api/keep")]
    {
        fs::rename(it.path(link), it.path("aside")).unwrap();
        symlink(it.path(target), it.path(link)).unwrap();
        for line in ["sync", "sync --offline", "approve api"] {
            it.exits(1, "is a link", line);
        }
        fs::remove_file(it.path(link)).unwrap();
        fs::rename(it.path("aside"), it.path(link)).unwrap();
        assert!(
            snapshot(&it.path("outside")) == outside && it.read("npamp.lock") == lock,
            "{link}"
        );
    }
}

#[test]
fn a_file_that_cannot_be_understood_is_named_with_its_cause() {
    let it = pinned();
    let lock = it.read("npamp.lock");
    for (text, message) in [
        (
            format!("<<<<<<< ours\n{lock}=======\n{lock}>>>>>>> theirs\n"),
            "npamp.lock has a merge conflict",
        ),
        (lock.replace("version = 2", "version = 3"), "needs a newer npamp"),
        (String::new(), "it has no version"),
    ] {
        it.write("npamp.lock", text);
        it.exits(1, message, "sync --offline");
    }
    it.write("npamp.lock", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    it.ok("sync --offline");
    for (more, message) in [
        ("turst = []", "unknown field `turst`"),
        ("trust = ['ed.pub.pem']", "must be a key's handle"),
        ("release = 'api'", "need a key"),
        ("mcp = ['true']", "exactly one of"),
        ("= 1", "line 3"),
        ("[pin.API]\nfrom = 'api'", "two pins are named"),
    ] {
        it.write("npamp.toml", format!("[pin.api]\nfrom = 'api'\n{more}\n"));
        it.exits(1, message, "diff");
    }
}

#[test]
#[ignore = "needs git"]
fn a_checkout_that_rewrites_line_endings_leaves_the_pins_alone() {
    let it = pinned();
    let script = "git init -q . && git add npamp.* pinned api && git -c user.name=n -c user.email=n@example.com commit -qm pins
        git -c core.autocrlf=true clone -q . clone && cd clone && npamp sync --offline";
    Run::of(it.program("sh", "-ec").arg(script)).expect(0, "api matches the lock");
    assert_eq!(it.read("clone/api/a.yaml"), "a: 1\r\n");
}

#[test]
#[ignore = "needs strace"]
fn sync_repairs_whatever_a_killed_add_or_approve_leaves() {
    for is_add in [true, false] {
        let mut kills = 0;
        for call in ["rename,renameat,renameat2", "fsync"] {
            for nth in 1.. {
                let it = sandbox();
                it.ok("add other api");
                let line = if is_add { "add api api" } else { "approve other" };
                write_api(&it, "api", 2);
                it.exits(6, "", "diff");
                let traced = format!(
                    "-f -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={nth} npamp {line}"
                );
                if Run::of(&mut it.program("strace", &traced)).status == Some(0) {
                    break;
                }
                kills += 1;
                fs::remove_dir_all(it.path("api")).unwrap();
                it.ok("sync");
                it.ok("sync --offline");
                assert!([manifest(1), manifest(2)].contains(&it.read("pinned/other/agents.json")));
                assert!(fs::read_dir(it.path("pinned")).unwrap().count() <= 3, "{call} {nth}");
            }
        }
        assert!(kills > 10);
    }
}
