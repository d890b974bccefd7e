//! A server's process, and all that it starts.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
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

/// A process group whose leader is a shell that waits on a pipe from us, and kills the group when
/// that closes. So the group ends however we do, SIGKILL included, and a library needs no signal
/// handler. The leader is not reaped before the last signal, so its number cannot be reused.
struct Group {
    id: Pid,
    _leader: Child,
}

impl Process {
    pub(super) fn start(
        Program { argv, dir, environment }: Program<'_>,
        config: &Config,
        log: Stdio,
    ) -> Result<Started, Error> {
        let (program, arguments) = argv.split_first().ok_or(Error::NoCommand)?;
        let group = Group::new().map_err(|cause| Error::Start { program: SHELL.into(), cause })?;
        let failed = |cause| Error::Start { program: program.clone(), cause };
        // Which folder a relative path starts from is otherwise up to the platform.
        let mut command = match dir {
            Some(dir) if program.contains('/') => {
                Command::new(std::path::absolute(dir.join(program)).map_err(failed)?)
            }
            _ => Command::new(program),
        };
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        if let Some(environment) = environment {
            command.env_clear().envs(environment.iter().cloned());
        }
        for variable in &config.withheld_variables {
            command.env_remove(variable);
        }
        command.args(arguments).process_group(group.id.as_raw_nonzero().get()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut child = command.spawn().map_err(failed)?;
        let input = child.stdin.take().expect("it is piped");
        let output = child.stdout.take().expect("it is piped");
        Ok(Started { process: Self { child, group }, input, output })
    }

    pub(super) fn kill_group(&self) {
        self.group.signal(Signal::KILL);
    }

    /// Waits up to `patience` for the server to end by itself, and gives its status if it did.
    /// Either way, nothing of its group is left.
    pub(super) async fn end(&mut self, patience: Duration) -> Option<ExitStatus> {
        let ended = timeout(patience, self.child.wait()).await;
        self.group.signal(Signal::TERM);
        let _ = timeout(GRACE, self.child.wait()).await;
        self.kill_group();
        // It may have left the group.
        let _ = timeout(GRACE, self.child.kill()).await;
        ended.ok()?.ok()
    }
}

impl Group {
    fn new() -> io::Result<Self> {
        let mut command = Command::new(SHELL);
        command.args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let leader = command.process_group(0).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { id: id.ok_or(io::ErrorKind::NotFound)?, _leader: leader })
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

const SHELL: &str = "/bin/sh";
/// Between closing the input, SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(1);
