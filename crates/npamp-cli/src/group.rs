//! A shell command in a process group of its own, so that whatever it starts ends with it.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// Dropping one whose shell still runs kills the group.
pub(crate) struct Group {
    shell: Child,
    id: Option<Pid>,
}

impl Group {
    pub(crate) fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).process_group(0);
        for variable in npamp_sdk::keys::secret_variables() {
            command.env_remove(variable);
        }
        command
    }

    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        let shell = command.spawn()?;
        let id = shell.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { shell, id })
    }

    /// What a shell that ends by itself leaves running was meant to stay.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.shell.wait().await?;
        self.id = None;
        Ok(status)
    }

    /// Gives the group a moment to end by itself.
    pub(crate) async fn stop(&mut self) {
        self.signal(Signal::TERM);
        let _ = tokio::time::timeout(GRACE, self.shell.wait()).await;
        self.signal(Signal::KILL);
        self.id = None;
    }

    fn signal(&self, signal: Signal) {
        if let Some(id) = self.id {
            let _ = kill_process_group(id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

const GRACE: Duration = Duration::from_secs(1);
