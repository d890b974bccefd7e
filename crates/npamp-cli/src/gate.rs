//! The command that `watch --gate` runs before each switch.

use std::io::{Seek, Write};
use std::time::Duration;

use npamp_sdk::{Candidate, Gate};

use crate::group::Group;
use crate::output;

/// An update goes ahead only if `script` exits with 0 within `limit`.
pub(crate) fn of_script(script: String, limit: Duration) -> Gate {
    Gate::new(move |candidate| run(script.clone(), candidate, limit))
}

async fn run(script: String, candidate: Candidate, limit: Duration) -> bool {
    let mut group = match start(&script, &candidate) {
        Ok(group) => group,
        Err(error) => {
            tracing::warn!("--gate did not start: {error}");
            return false;
        }
    };
    match tokio::time::timeout(limit, group.wait()).await {
        Ok(Ok(status)) if status.success() => return true,
        Ok(Ok(status)) => tracing::warn!("--gate ended with {status}"),
        Ok(Err(error)) => tracing::warn!("--gate was lost: {error}"),
        Err(_) => tracing::warn!("--gate passed --timeout, and is stopped"),
    }
    false
}

/// Its input is a file, so that it need not read all of it.
fn start(script: &str, candidate: &Candidate) -> std::io::Result<Group> {
    let mut input = tempfile::tempfile()?;
    input.write_all(output::to_json(&candidate.changes)?.as_bytes())?;
    input.rewind()?;
    Group::start(Group::shell(script).env("NPAMP_CANDIDATE", &candidate.path).stdin(input))
}
