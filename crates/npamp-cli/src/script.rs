//! A user's shell command, which ends with all that it started.

use std::io;
use std::process::{Command, ExitStatus};

use npamp_os::process::Group;
use tokio::process::Child;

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
        prepare(group.enrol(&mut command));
        Ok(Self { shell: tokio::process::Command::from(command).spawn()?, group })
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
