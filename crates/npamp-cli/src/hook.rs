//! The command that `watch --exec` runs. It holds up an update only briefly, and ends with the watcher.

use std::future::pending;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use crate::script::Script;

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

const HEAD_START: Duration = Duration::from_secs(3);
