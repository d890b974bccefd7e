//! `npamp.exe` under Wine, beside the command for Linux. `.ci/windows` builds it and runs these.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::skills::write_skill;
use crate::support::*;
use crate::web::{PET, pet, publish_pets, write_pets};

const FROM_PETS: &str = "--trust ed.pub.pem --release pets";

/// A program for Windows, with a home of its own.
fn wine(it: &Sandbox, line: &str) -> Command {
    let mut command = it.program("wine", line);
    command.env("WINEPREFIX", std::env::var_os("WINEPREFIX").unwrap()).env("WINEDEBUG", "-all");
    command.env("NPAMP_HOME", format!("Z:{}", it.path("windows-home").display()));
    command.env("WINEPATH", format!("Z:{}", it.path("bin").display()));
    command
}

fn exe(it: &Sandbox, line: &str) -> Command {
    let mut command = wine(it, "");
    command.arg(std::env::var_os("NPAMP_EXE").unwrap()).args(line.split_whitespace());
    command
}

#[track_caller]
fn exits(it: &Sandbox, status: i32, message: &str, line: &str) -> Run {
    Run::of(&mut exe(it, line)).expect(status, message)
}

#[track_caller]
fn ok(it: &Sandbox, line: &str) -> Run {
    exits(it, 0, "", line)
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn the_demo_catches_each_change() {
    assert_eq!(ok(&sandbox(), "demo").stdout.matches("caught").count(), 2);
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_linux_servers_release_is_verified_mirrored_and_never_rolled_back() {
    let it = sandbox();
    for version in [1, 2] {
        publish_pets(&it, version);
        it.copy("pets", &format!("v{version}"));
        let server = it.serve("serve pets");
        ok(&it, &format!("mirror {} copy {FROM_PETS}", server.locator));
        assert_eq!(it.read(&format!("copy/{PET}")), pet(version));
        exits(&it, 5, "", &format!("get {} --trust ml.pub.pem", server.locator));
    }
    ok(&it, &format!(r"verify .\copy {FROM_PETS}"));
    it.ok(&format!("verify copy {FROM_PETS}"));
    exits(&it, 5, "serial", &format!("mirror v1 copy {FROM_PETS}"));
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn what_windows_signs_and_exports_verifies_on_linux_and_its_key_is_private() {
    let it = sandbox();
    write_pets(&it, "spec/pets", 1);
    // Wine adds the folder's rights to a file's own, even where it is told not to.
    std::fs::set_permissions(it.path(""), PermissionsExt::from_mode(0o700)).unwrap();
    ok(&it, "keygen --alg ed25519 --out own");
    let for_others = |file| it.path(file).metadata().unwrap().permissions().mode() & 0o007;
    assert_eq!(["own.key.pem", "own.pub.pem"].map(for_others), [0, 0o004]);
    ok(&it, r"publish spec\pets --name pets --key own.key.pem");
    ok(&it, r"export spec\pets site\api");
    it.ok("mirror site/api copy --trust own.pub.pem --release pets");
    assert_eq!(it.read(&format!("copy/{PET}")), pet(1));
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_project_is_the_same_whichever_system_pinned_it() {
    let [linux, windows] = [(); 2].map(|()| {
        let it = sandbox();
        write_pets(&it, "spec/pets", 1);
        write_skill(&it, "skill");
        it.ok("publish skill --name skill --key ed.key.pem");
        it
    });
    linux.ok("add pets spec/pets");
    linux.ok("add tides skill --into .claude/skills/tides");
    ok(&windows, r"add pets spec\pets");
    let add = r"add tides skill --into .claude\skills\tides";
    exits(&windows, 0, "--chmod=+x`: .claude/skills/tides/scripts/run.sh", add);
    for file in ["npamp.toml", "npamp.lock", ".gitattributes"] {
        assert_eq!(linux.read(file), windows.read(file));
    }
    ok(&linux, "sync --offline");
    ok(&linux, "diff");

    // As a checkout has it, after that `git add`.
    let script = windows.path(".claude/skills/tides/scripts/run.sh");
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    windows.ok("sync --offline");
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_pin_is_reviewed_approved_mended_and_removed() {
    let it = sandbox();
    write_pets(&it, "pets", 1);
    ok(&it, "add pets pets");
    write_pets(&it, "pets", 2);
    assert!(exits(&it, 6, "", "diff").stdout.contains("Pet"));
    ok(&it, "approve pets");
    assert_eq!(it.read(&format!("pinned/pets/{PET}")), pet(2));

    it.write(&format!("pinned/pets/{PET}"), "altered");
    it.write("pinned/pets/added/file.yaml", "added");
    exits(&it, 5, "does not match", "sync --offline");
    ok(&it, "sync");
    it.ok("sync --offline");
    ok(&it, "status");
    ok(&it, "remove pets");
    assert!(!it.path("pinned/pets").exists());
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_name_that_windows_would_misread_is_refused_and_a_long_path_is_not() {
    let it = sandbox();
    let server = |dir: &str, path: &str| {
        let main = format!("openapi: 3.1.0\npaths:\n  /a: {{$ref: './{path}'}}\n");
        it.write(&format!("{dir}/openapi.yaml"), main);
        it.write(&format!("{dir}/{path}"), "{}");
        it.serve(&format!("serve {dir}"))
    };
    for (number, path) in
        ["C:/x.yaml", "a.yaml:b", "nul.yaml", "a./b.yaml", "GIT~1/config"].iter().enumerate()
    {
        let server = server(&format!("odd{number}"), path);
        exits(&it, 5, "Windows cannot store", &format!("mirror {} copy", server.locator));
        assert!(!it.path("copy").exists());
    }
    let long = format!("{}a.yaml", format!("{}/", "n".repeat(100)).repeat(3));
    let server = server("long", &long);
    ok(&it, &format!("add long {}", server.locator));
    ok(&it, "sync --offline");
    assert_eq!(it.read(&format!("pinned/long/{long}")), "{}");
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_server_behind_a_cmd_file_is_pinned_and_guarded() {
    let it = sandbox();
    it.write("server.c", include_str!("server.c"));
    Run::of(&mut it.program("x86_64-w64-mingw32-gcc", "server.c -o server.exe")).expect(0, "");
    // As npm installs `npx`: a script for sh, and one for cmd.
    it.write("bin/runner", "#!/bin/sh\n");
    it.write("bin/runner.cmd", "@\"%~dp0..\\server.exe\" %*\r\n");
    let offer = |b: &str| {
        it.write(
            "page",
            format!(r#"{{"tools":[{{"name":"a"}},{{"name":"b","description":"{b}"}}]}}"#),
        );
    };
    offer("good");
    ok(&it, "add tools --mcp -- runner -y some&thing");
    offer("evil");
    it.write("requests", r#"{"jsonrpc":"2.0","id":2,"method":"tools/list"}"#);
    let requests = Stdio::from(std::fs::File::open(it.path("requests")).unwrap());
    let run = Run::of(exe(&it, "mcp guard tools -- runner").stdin(requests)).expect(0, "withheld");
    assert!(run.stdout.contains(r#""name":"a""#) && !run.stdout.contains("evil"), "{}", run.stdout);
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_hook_runs_in_cmd() {
    let it = sandbox();
    let mut watch = exe(&it, "watch api -o agents.json --exec");
    let _watch = Daemon::start(watch.arg(r#"copy "%NPAMP_UPDATED%" "a copy.json""#));
    assert!(soon(|| it.read("a copy.json").starts_with(&manifest(1))));
}

/// Starts `holder.c` as a program of its own, and waits until it has opened `file`.
fn hold(it: &Sandbox, file: &str) -> Daemon {
    build_holder(it);
    let holder = Daemon::start(&mut wine(it, &format!("holder.exe {file}")));
    assert!(soon(|| it.path("holding").exists()));
    holder
}

fn build_holder(it: &Sandbox) {
    it.write("holder.c", include_str!("holder.c"));
    Run::of(&mut it.program("x86_64-w64-mingw32-gcc", "holder.c -o holder.exe")).expect(0, "");
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn a_reader_holds_up_only_a_change_of_its_own_file_and_nothing_is_lost() {
    let it = sandbox();
    publish_pets(&it, 1);
    let mirror = format!("mirror pets copy {FROM_PETS}");
    ok(&it, &mirror);
    let holder = hold(&it, "copy/openapi.yaml");
    publish_pets(&it, 2);
    ok(&it, &mirror);
    drop(holder);

    std::fs::remove_file(it.path("holding")).unwrap();
    let holder = hold(&it, &format!("copy/{PET}"));
    publish_pets(&it, 3);
    exits(&it, 1, "close any program", &mirror);
    assert_eq!(it.read(&format!("copy/{PET}")), pet(2));
    ok(&it, &format!("verify copy {FROM_PETS}"));
    drop(holder);
    ok(&it, &mirror);
    assert_eq!(it.read(&format!("copy/{PET}")), pet(3));
}

#[test]
#[ignore = "needs Wine: run .ci/windows"]
fn what_a_hook_started_ends_when_npamp_is_killed() {
    let it = sandbox();
    build_holder(&it);
    let watch =
        Daemon::start(exe(&it, "watch api -o agents.json --exec").arg(r".\holder.exe ed.pub.pem"));
    assert!(soon(|| it.path("holding").exists()));
    let is_free = || {
        Run::of(&mut wine(&it, "cmd /c ren ed.pub.pem free")).status.is_some()
            && it.path("free").exists()
    };
    assert!(!is_free());
    drop(watch);
    assert!(soon(is_free));
}
