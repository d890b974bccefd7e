//! With no flag set, nothing is uncovered, lost or leaked, and trust only tightens.

mod covering;
mod keeping;
mod leaking;
mod publishing;
mod trusting;
mod web;

pub(super) use crate::support::*;
pub(super) use crate::web::{Host, Reply};

const POLICY: &str = "--trust ed.pub.pem --release api";
const PUBLISH: &str = "--name api --key ed.key.pem";

/// A description whose one path is at `target`.
fn referring_to(target: &str) -> String {
    format!(
        "openapi: 3.1.0\nservers: [{{url: 'https://a.example'}}]\npaths:\n  /tide: {{$ref: '{target}'}}\n"
    )
}

/// A sandbox whose folder `spec` has a description in two files.
fn in_two_files() -> Sandbox {
    let it = sandbox();
    it.write("spec/openapi.yaml", referring_to("tide.yaml"));
    it.write("spec/tide.yaml", "get: {description: The next tide.}\n");
    it
}

/// Whether any file below `dir` has `text` in it.
fn holds(it: &Sandbox, dir: &str, text: &str) -> bool {
    snapshot(&it.path(dir)).values().any(|octets| String::from_utf8_lossy(octets).contains(text))
}

/// Runs `npamp` as on another machine.
fn elsewhere(it: &Sandbox, line: &str) -> Run {
    Run::of(it.command(line).env("NPAMP_HOME", it.path("elsewhere")))
}
