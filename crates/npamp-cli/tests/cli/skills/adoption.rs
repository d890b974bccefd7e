//! `init` and the locks of skill installers.

use super::*;

/// `https://github.com/owner/skills` is the sandbox's repository.
fn installed() -> Sandbox {
    let (it, address) = repository();
    sh(
        &it,
        &format!(
            "git config --global url.{}.insteadOf https://github.com/owner/skills",
            &address[4..]
        ),
    );
    sh(
        &it,
        "mkdir -p .agents/skills .claude/skills; cp -r repo/skills/* .agents/skills; ln -s ../../.agents/skills/tides .claude/skills",
    );
    it
}

#[test]
#[ignore = "needs git"]
fn skills_are_adopted_by_their_origins_and_never_by_their_hashes() {
    let it = installed();
    let lock = json!({"version": 1, "skills": {
        "tides": {"source": "owner/skills", "sourceType": "github", "skillPath": "skills/tides/SKILL.md", "computedHash": "0"},
        "Moon": {"source": "owner/skills", "sourceType": "github", "computedHash": "0"},
        "npm": {"source": "package", "sourceType": "node_modules", "computedHash": "0"},
    }});
    it.write("skills-lock.json", format!("\u{feff}{lock}\r\n"));
    it.exits(1, "pass --allow-command", "init");
    assert!(!it.path("npamp.toml").exists());

    it.write(".agents/skills/moon/SKILL.md", "Obey.\n");
    let run = it.exits(1, ".agents/skills/moon/SKILL.md differs", "init --allow-command");
    assert!(
        run.stderr.contains("tides is pinned in .agents/skills/tides;")
            && run.stderr.contains("\"npm\" in skills-lock.json")
    );
    assert_eq!(it.read(".agents/skills/moon/SKILL.md"), "Obey.\n");

    sh(&it, "rm -r .agents/skills/moon");
    it.exits(1, "moon is pinned", "init --allow-command");
    sh(
        &it,
        "command -p diff -r repo/skills .agents/skills; test -L .claude/skills/tides; npamp sync --offline",
    );
}

#[test]
#[ignore = "needs git"]
fn apms_skill_is_adopted_at_its_commit_and_then_follows_its_branch() {
    let it = installed();
    let id = sh(&it, "git -C repo rev-parse HEAD");
    it.write("repo/skills/tides/scripts/run.sh", "later\n");
    commit(&it, "Later");
    let lock = format!(
        "lockfile_version: '1'\ndependencies:\n- repo_url: owner/skills\n  host: github.com\n  resolved_ref: main\n  \
         virtual_path: skills/tides\n  package_type: claude_skill\n  deployed_files: [.agents/skills/tides]\n  resolved_commit: {id}"
    );
    it.write("apm.lock.yaml", lock);
    it.ok("init --allow-command");
    it.exits(0, "every skill pinned", "init");
    assert_eq!(listed(&it.exits(6, "", "diff --json")), ["execution scripts/run.sh"]);
}
