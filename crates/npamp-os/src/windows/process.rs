//! Running a child process so that all that it starts ends with it.

use std::io;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use win32job::{ExtendedLimitInfo, Job};

/// A job object, whose members are killed when its handle closes, however this process ends.
///
/// A member joins just after it has started, so a process that it starts in that moment stays outside.
#[derive(Debug)]
pub struct Group(Mutex<Option<Job>>);

impl Group {
    /// How long a process is given between being asked to end and being killed.
    pub const GRACE: Duration = Duration::from_secs(1);

    /// One with no member yet.
    pub fn new() -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        Ok(Self(Mutex::new(Some(job))))
    }

    /// Starts `command` as a member.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut child = command.spawn()?;
        match self.enrol(child.as_raw_handle()) {
            Err(error) if child.try_wait()?.is_none() => child.kill().and(Err(error)),
            _ => Ok(child),
        }
    }

    /// As [`spawn`](Self::spawn), for a child that is awaited.
    #[cfg(feature = "tokio")]
    pub fn spawn_async(
        &self,
        command: &mut tokio::process::Command,
    ) -> io::Result<tokio::process::Child> {
        let mut child = command.spawn()?;
        match child.raw_handle().map(|handle| self.enrol(handle)) {
            Some(Err(error)) if child.try_wait()?.is_none() => child.start_kill().and(Err(error)),
            _ => Ok(child),
        }
    }

    /// It does nothing, since Windows has no way to ask a console program alone to end.
    pub fn terminate(&self) {}

    /// Ends every member.
    pub fn kill(&self) {
        self.job().take();
    }

    /// Lets the members run on once this is dropped.
    pub fn disband(&mut self) {
        if let Some(job) = &*self.job() {
            let _ = job.set_extended_limit_info(&ExtendedLimitInfo::new());
        }
    }

    fn enrol(&self, process: RawHandle) -> io::Result<()> {
        let job = self.job();
        Ok(job.as_ref().ok_or(io::ErrorKind::NotFound)?.assign_process(process as isize)?)
    }

    fn job(&self) -> MutexGuard<'_, Option<Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The command that runs `script` in the system's shell.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    // With `/s`, it takes off the outer quotes and leaves the rest as it is.
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{script}\""));
    // Otherwise a file in the working directory would stand in for any program.
    command.env("NoDefaultCurrentDirectoryInExePath", "1");
    command
}

/// What to start for the program that a user calls `name`, such as `npx.cmd` for `npx`.
pub fn program(name: &Path) -> PathBuf {
    which::which(name).unwrap_or_else(|_| name.into())
}

/// Never, since any process may use the console.
pub fn is_stopped_for_terminal(_id: u32) -> bool {
    false
}

/// The number that a shell would give for `status`.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

/// It does nothing here.
pub fn lower_thread_priority() {}
