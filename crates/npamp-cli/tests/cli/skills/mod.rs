//! Skills and plugins, git as an origin, `--into`, and OMS signatures.

mod adoption;
mod carriage;
mod changes;
mod git;
mod into;
mod oms;

use npamp_crypto::Digest;
use serde_json::json;

use crate::support::*;

const SKILL: &str = "---\nname: tides\ndescription: Finds tides.\n---\nRun scripts/run.sh.\n";
const SCRIPT: &str = "#!/bin/sh\necho high tide\n";

pub(crate) fn write_skill(it: &Sandbox, dir: &str) {
    it.write(&format!("{dir}/SKILL.md"), SKILL);
    it.write(&format!("{dir}/scripts/run.sh"), SCRIPT);
    sh(it, &format!("chmod +x {dir}/scripts/run.sh"));
}

/// What an OMS signature of the files of [`write_skill`] says.
pub(crate) fn statement(it: &Sandbox, dir: &str, ignored: &[&str]) -> String {
    let digests = ["SKILL.md", "scripts/run.sh"]
        .map(|name| (name, Digest::sha256(it.read(&format!("{dir}/{name}")).as_bytes())));
    let root = Digest::sha256(
        &digests.iter().flat_map(|(_, it)| it.octets().to_vec()).collect::<Vec<_>>(),
    );
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "tides", "digest": {"sha256": root.hex()}}],
        "predicateType": "https://model_signing/signature/v1.0",
        "predicate": {
            "serialization": {"method": "files", "hash_type": "sha256", "allow_symlinks": false, "ignore_paths": ignored},
            "resources": digests.map(|(name, it)| json!({"name": name, "algorithm": "sha256", "digest": it.hex()})),
        },
    });
    statement.to_string()
}

/// Runs a script, which must succeed, and gives what it printed.
#[track_caller]
fn sh(it: &Sandbox, script: &str) -> String {
    Run::of(it.program("sh", "-ec").arg(script)).expect(0, "").stdout
}

/// A repository `repo` with the skills `skills/tides` and `skills/moon`, and its address.
fn repository() -> (Sandbox, String) {
    let it = sandbox();
    it.write(
        ".gitconfig",
        "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
    );
    write_skill(&it, "repo/skills/tides");
    it.write("repo/skills/moon/SKILL.md", SKILL.replace("tides", "moon"));
    sh(&it, "git init -q repo");
    commit(&it, "Start");
    let address = format!("git+file://{}", it.path("repo").display());
    (it, address)
}

/// Gives the commit's id.
fn commit(it: &Sandbox, subject: &str) -> String {
    sh(
        it,
        &format!("cd repo; git add --all --force; git commit -qm '{subject}'; git rev-parse HEAD"),
    )
    .trim()
    .into()
}

/// Each change as its class, its file and its pointer.
fn listed(run: &Run) -> Vec<String> {
    let line = |it: &serde_json::Value| {
        format!("{} {}{}", it["class"], it["file"], it["pointer"]).replace('"', "")
    };
    run.json()["changes"].as_array().unwrap().iter().map(line).collect()
}

/// Asserts that `add` fails so, and starts no project.
#[track_caller]
fn refuses(it: &Sandbox, status: i32, message: &str, origin: &str) -> Run {
    let run = it.exits(status, message, &format!("add refused {origin}"));
    assert!(
        ["npamp.toml", "npamp.lock", "pinned"].iter().all(|name| !it.path(name).exists()),
        "{origin}"
    );
    run
}
