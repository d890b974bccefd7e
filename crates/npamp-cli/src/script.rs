//! The commands that a watch runs: a gate before each change, and a hook after it.

use std::future::pending;
use std::io;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use npamp_os::process::Group;
use npamp_sdk::{Candidate, Gate};
use tokio::process::Child;
use tokio::time::{Instant, sleep_until, timeout};

use crate::output;

/// One run at a time. Updates during a run share one more run after it.
pub(crate) struct Hook {
    script: Option<String>,
    updated: PathBuf,
    /// How long a run may keep the next one waiting.
    limit: Duration,
    run: Option<Run>,
    is_due: bool,
}

struct Run {
    script: Script,
    started: Instant,
}

impl Hook {
    pub(crate) fn new(script: Option<&str>, updated: &Path, limit: Duration) -> Self {
        Self {
            script: script.map(Into::into),
            updated: updated.into(),
            limit,
            run: None,
            is_due: false,
        }
    }

    /// Asks for a run, and gives it a moment in which the copy does not change under it.
    pub(crate) async fn trigger(&mut self) {
        self.is_due = true;
        let _ = timeout(HEAD_START, self.finish()).await;
    }

    /// Goes on with the runs that are left, and then waits for ever. Dropping the future loses nothing.
    pub(crate) async fn drive(&mut self) -> std::convert::Infallible {
        self.finish().await;
        pending().await
    }

    async fn finish(&mut self) {
        loop {
            if self.run.is_none() && std::mem::take(&mut self.is_due) {
                self.start();
            }
            let Some(run) = &mut self.run else { return };
            tokio::select! {
                ended = run.script.wait() => match ended {
                    Ok(status) if status.success() => {}
                    Ok(status) => tracing::warn!("--exec ended with {status}"),
                    Err(error) => tracing::warn!("--exec was lost: {error}"),
                },
                () = sleep_until(run.started + self.limit), if self.is_due => {
                    tracing::warn!("--exec passed --timeout with an update waiting, and is stopped");
                    run.script.stop().await;
                }
            }
            self.run = None;
        }
    }

    /// Ends the run in progress, if there is one.
    pub(crate) async fn stop(self) {
        if let Some(mut run) = self.run {
            run.script.stop().await;
        }
    }

    fn start(&mut self) {
        let Some(script) = &self.script else { return };
        match Script::start(script, |command| command.env("NPAMP_UPDATED", &self.updated)) {
            Ok(script) => self.run = Some(Run { script, started: Instant::now() }),
            Err(error) => tracing::warn!("--exec did not start: {error}"),
        }
    }
}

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

/// Dropping one whose shell still runs kills it.
pub(crate) struct Script {
    shell: Child,
    group: Group,
}

impl Script {
    /// Starts `script` with what `prepare` adds, and without the variables that hold secrets.
    pub(crate) fn start(
        script: &str,
        prepare: impl FnOnce(&mut Command) -> &mut Command,
    ) -> io::Result<Self> {
        let group = Group::new()?;
        let mut command = npamp_sdk::keys::shell_without_secrets(script);
        prepare(&mut command);
        Ok(Self { shell: group.spawn_async(&mut command.into())?, group })
    }

    /// What a shell that ends by itself leaves running was meant to stay.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.shell.wait().await?;
        self.group.disband();
        Ok(status)
    }

    /// Gives it a moment to end by itself.
    pub(crate) async fn stop(&mut self) {
        self.group.terminate();
        let _ = tokio::time::timeout(Group::GRACE, self.shell.wait()).await;
        self.group.kill();
    }
}

const HEAD_START: Duration = Duration::from_secs(3);
