//! A server's process, and all that it starts.

use std::ffi::OsString;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use npamp_os::process::{Group, is_stopped_for_terminal};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::{Config, Error};

/// Dropping it kills the server's process group.
pub(super) struct Process {
    pub(super) child: Child,
    group: Group,
}

/// What to start.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub(super) argv: &'a [String],
    pub(super) dir: Option<&'a Path>,
    /// All of its variables, if it does not inherit ours.
    pub(super) environment: Option<&'a [(OsString, OsString)]>,
}

pub(super) struct Started {
    pub(super) process: Process,
    pub(super) input: ChildStdin,
    pub(super) output: ChildStdout,
}

impl Process {
    pub(super) fn start(
        Program { argv, dir, environment }: Program<'_>,
        config: &Config,
        log: Stdio,
    ) -> Result<Started, Error> {
        let (program, arguments) = argv.split_first().ok_or(Error::NoCommand)?;
        let failed = |cause| Error::Start { program: program.clone(), cause };
        let group = Group::new().map_err(failed)?;
        // Which folder a relative path starts from is otherwise up to the platform.
        let named = match dir {
            Some(dir) if program.contains(std::path::is_separator) => {
                std::path::absolute(dir.join(program)).map_err(failed)?
            }
            _ => program.into(),
        };
        let mut command = Command::new(npamp_os::process::program(&named));
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        if let Some(environment) = environment {
            command.env_clear().envs(environment.iter().cloned());
        }
        for variable in &config.withheld_variables {
            command.env_remove(variable);
        }
        command.args(arguments).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut child = group.spawn_async(&mut command).map_err(failed)?;
        let input = child.stdin.take().expect("it is piped");
        let output = child.stdout.take().expect("it is piped");
        Ok(Started { process: Self { child, group }, input, output })
    }

    /// Until it has exited. Its group is in the background, so one that uses the terminal would hang.
    pub(super) async fn wait(&mut self) -> Result<(), Error> {
        loop {
            if self.child.id().is_some_and(is_stopped_for_terminal) {
                self.kill_group();
                return Err(Error::Terminal);
            }
            if timeout(LOOK_AGAIN, self.child.wait()).await.is_ok() {
                return Ok(());
            }
        }
    }

    pub(super) fn kill_group(&self) {
        self.group.kill();
    }

    /// Waits up to `patience` for the server to end by itself, and gives its status if it did.
    /// Either way, nothing of its group is left.
    pub(super) async fn end(&mut self, patience: Duration) -> Option<ExitStatus> {
        let ended = timeout(patience, self.child.wait()).await;
        self.group.terminate();
        let _ = timeout(GRACE, self.child.wait()).await;
        self.kill_group();
        // It may have left the group.
        let _ = timeout(GRACE, self.child.kill()).await;
        ended.ok()?.ok()
    }
}

/// Between closing the input, SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Group::GRACE;
const LOOK_AGAIN: Duration = Duration::from_millis(200);
