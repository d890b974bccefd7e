//! The scripts of `action.yml`, with real git repositories and a `gh` that only takes notes.

use std::process::Command;

use crate::support::*;
use crate::web::{Host, PET, pet, write_pets};

const GH: &str = r#"#!/bin/sh
echo "$*" >>"$RUNNER_TEMP/calls"
case "$1 $2" in
'api --paginate' | 'pr list') cat "$RUNNER_TEMP/existing" ;;
*) ! [ -e "$RUNNER_TEMP/read-only" ] ;;
esac
"#;

/// A job, whose checkout has one pin and has been pushed to `remote`.
struct Job {
    it: Sandbox,
    _host: Host,
}

impl Job {
    fn new() -> Self {
        let it = sandbox();
        write_pets(&it, "site", 1);
        let host = Host::http(it.path("site"));
        it.write("bin/gh", GH);
        npamp_testkit::unix::set_mode(&it.path("bin/gh"), 0o755);
        it.write("existing", "[]");
        it.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
        it.write("checkout/README.md", "An agent.\n");
        let url = host.url("/openapi.yaml");
        let job = Self { it, _host: host };
        job.shell(&format!(
            "git init -q -b main && git init -q --bare ../remote && git remote add origin ../remote
             npamp add pets {url} && git add . && git commit -qm one && git push -q origin main"
        ));
        job
    }

    fn command(&self, script: &str) -> Command {
        let mut command = self.it.program("bash", "-ec");
        command
            .arg(format!("PATH=$HOME/bin:$PATH; {script}"))
            .current_dir(self.it.path("checkout"));
        command
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        Run::of(&mut self.command(script)).expect(0, "").stdout
    }

    fn run(&self, task: &str, event: &str) -> Run {
        self.run_after(":", task, event)
    }

    fn run_after(&self, preparation: &str, task: &str, event: &str) -> Run {
        self.it.write("calls", "");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../action/pins.sh");
        let mut command = self.command(&format!("{preparation}; bash '{script}'"));
        command
            .env("RUNNER_TEMP", self.it.path(""))
            .env("GITHUB_STEP_SUMMARY", self.it.path("summary"));
        Run::of(command.envs([
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_REF_NAME", "main"),
            ("GITHUB_REPOSITORY", "o/r"),
            ("TASK", task),
            ("PROJECT", "."),
            ("ALLOW_COMMAND", "true"),
            ("PULL_REQUEST", if event.starts_with("pull_request") { "7" } else { "" }),
            ("BASE", self.shell("git rev-parse origin/main").trim()),
        ]))
    }

    fn last_call(&self) -> String {
        self.it.read("calls").lines().last().unwrap_or_default().into()
    }
}

#[test]
#[ignore = "needs git, bash and jq"]
fn a_pull_request_gets_one_comment_and_fails_only_for_a_pin_that_is_wrong() {
    let job = Job::new();
    job.run("check", "pull_request").expect(0, "");
    assert!(job.last_call().starts_with("api --paginate"));

    write_pets(&job.it, "site", 2);
    job.shell("npamp diff || npamp approve pets");
    job.run("check", "pull_request").expect(0, "");
    assert!(job.last_call().starts_with("api --silent repos/o/r/issues/7/comments"));
    let body = job.it.read("npamp-review.md");
    assert!(body.contains("instruction") && job.it.read("summary").ends_with(&body), "{body}");

    let by = |id, kind| serde_json::json!({"id": id, "user": {"type": kind}, "body": body});
    job.it.write("existing", format!("[{}][{}]", by(1, "User"), by(2, "Bot")));
    job.run("check", "pull_request").expect(0, "");
    assert!(job.last_call().contains("PATCH repos/o/r/issues/comments/2"));

    job.it.write("read-only", "");
    assert!(job.run("check", "pull_request").expect(0, "").stdout.contains("::warning::"));
    job.it.write(&format!("checkout/pinned/pets/{PET}"), "altered");
    job.run("check", "pull_request").expect(5, "does not match");
    job.run("check", "push").expect(5, "does not match");
}

#[test]
#[ignore = "needs git, bash and jq"]
fn no_command_of_a_pull_request_is_run() {
    let job = Job::new();
    job.shell(r#"printf '[pin.x]\nmcp = ["touch", "ran"]\n' >>npamp.toml"#);
    for event in ["pull_request", "pull_request_target"] {
        for task in ["check", "update"] {
            assert_ne!(job.run(task, event).status, Some(0), "{task} on {event}");
        }
    }
    assert!(!job.it.path("checkout/ran").exists());
    job.run("update", "schedule");
    assert!(job.it.path("checkout/ran").exists());
}

#[test]
#[ignore = "needs git, bash and jq"]
fn a_project_that_poses_as_a_repository_runs_nothing() {
    let job = Job::new();
    let config = "[remote \"origin\"]\nurl = .\nuploadpack = \"touch ~/ran; false\"\n";
    job.it.write("checkout/agent/config", config);
    job.it.write("checkout/agent/HEAD", "ref: refs/heads/main\n");
    job.shell("mkdir agent/objects agent/refs");
    job.run_after("cd agent", "check", "pull_request");
    assert!(!job.it.path("ran").exists());
}

#[test]
#[ignore = "needs git, bash and jq"]
fn a_server_that_is_not_guarded_fails_the_check() {
    let job = Job::new();
    job.it.write("checkout/.mcp.json", r#"{"mcpServers": {"time": {"command": "server"}}}"#);
    job.run("check", "pull_request").expect(5, "");
}

#[test]
#[ignore = "needs git, bash and jq"]
fn an_update_becomes_a_pull_request_with_nothing_else_in_it() {
    let job = Job::new();
    job.run("update", "schedule").expect(0, "");
    assert_eq!(job.last_call(), "");

    write_pets(&job.it, "site", 2);
    job.it.write("checkout/token", "secret");
    assert!(job.run("update", "schedule").expect(1, "").stdout.contains("uncommitted"));
    job.shell("rm token");
    job.run("update", "schedule").expect(0, "");
    assert!(job.last_call().starts_with("pr create --base main --head npamp/update-"));
    let pushed = format!("git show $(git branch -r --list '*/npamp/*'):pinned/pets/{PET}");
    assert_eq!(job.shell(&pushed), pet(2));

    let open = r#"[{"number":1,"isCrossRepository":true},{"number":2,"isCrossRepository":false}]"#;
    job.it.write("existing", open);
    let branches = job.shell("git ls-remote origin");
    let later = "export GIT_COMMITTER_DATE=2040-01-01T00:00:00Z";
    job.run_after(later, "update", "workflow_dispatch").expect(0, "");
    assert_eq!(job.shell("git ls-remote origin"), branches);
    assert!(job.last_call().starts_with("pr edit 2"));
}
