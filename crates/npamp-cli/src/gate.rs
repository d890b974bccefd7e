//! The command that `watch --gate` runs before each switch.

use std::io::{Seek, Write};
use std::time::Duration;

use npamp_sdk::{Candidate, Gate};

use crate::output;
use crate::script::Script;

/// An update goes ahead only if `script` exits with 0 within `limit`.
pub(crate) fn of_script(script: String, limit: Duration) -> Gate {
    Gate::new(move |candidate| run(script.clone(), candidate, limit))
}

async fn run(script: String, candidate: Candidate, limit: Duration) -> bool {
    let mut running = match start(&script, &candidate) {
        Ok(running) => running,
        Err(error) => {
            tracing::warn!("--gate did not start: {error}");
            return false;
        }
    };
    match tokio::time::timeout(limit, running.wait()).await {
        Ok(Ok(status)) if status.success() => return true,
        Ok(Ok(status)) => tracing::warn!("--gate ended with {status}"),
        Ok(Err(error)) => tracing::warn!("--gate was lost: {error}"),
        Err(_) => tracing::warn!("--gate passed --timeout, and is stopped"),
    }
    false
}

/// Its input is a file, so that it need not read all of it.
fn start(script: &str, candidate: &Candidate) -> std::io::Result<Script> {
    let mut input = tempfile::tempfile()?;
    input.write_all(output::to_json(&candidate.changes)?.as_bytes())?;
    input.rewind()?;
    Script::start(script, |command| command.env("NPAMP_CANDIDATE", &candidate.path).stdin(input))
}
