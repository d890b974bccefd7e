//! `npamp mcp`, against servers in `sh`, on loopback, and on the official SDKs.

mod approval;
mod capture;
mod guard;
mod http;
mod init;
mod official;

use crate::support::*;

const TOOL: &str = r#"{"name":"a","description":"good"}"#;

const LIST: &str = r#"{"id":2,"method":"tools/list"}"#;

/// A sandbox with `server.sh`, which offers [`TOOL`].
fn with_server() -> Sandbox {
    let it = Sandbox::new(env!("CARGO_BIN_EXE_npamp"));
    it.write("server.sh", include_str!("server.sh"));
    offer(&it, TOOL);
    it
}

fn offer(it: &Sandbox, tools: &str) {
    it.write("page", format!(r#"{{"tools":[{tools}]}}"#));
}

/// What a host gets for these requests, from the guard that `command` starts.
fn ask(it: &Sandbox, command: &mut std::process::Command, requests: &[&str]) -> Run {
    it.write("requests", requests.join("\n"));
    Run::of(command.stdin(std::fs::File::open(it.path("requests")).unwrap()))
}

/// A hook that starts a process which ignores SIGTERM, and records it.
const START_HELPER: &str = "(trap '' TERM; exec sleep 100) & echo $! >helper";

/// Whether the process that [`START_HELPER`] recorded ends.
fn helper_ends(it: &Sandbox) -> bool {
    soon(|| has_ended(it, "helper"))
}
