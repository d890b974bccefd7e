//! Running a child process so that all that it starts ends with it.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// A process group, which is killed when this is dropped.
///
/// Its leader is a shell that waits on a pipe from us, and kills the group when that closes. So the
/// group ends however we do, SIGKILL included, and a library needs no signal handler. The leader is
/// not reaped before the last signal, so its number cannot be reused.
#[derive(Debug)]
pub struct Group {
    leader: Child,
    is_disbanded: bool,
}

impl Group {
    /// How long a process is given between being asked to end and being killed.
    pub const GRACE: Duration = Duration::from_secs(1);

    /// One with no member yet.
    pub fn new() -> io::Result<Self> {
        let mut leader = shell("trap '' HUP INT TERM TTIN TTOU; read -r _; kill -s KILL 0");
        leader.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { leader: leader.process_group(0).spawn()?, is_disbanded: false })
    }

    /// Starts `command` as a member.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        self.enrol(command).spawn()
    }

    /// As [`spawn`](Self::spawn), for a child that is awaited.
    #[cfg(feature = "tokio")]
    pub fn spawn_async(
        &self,
        command: &mut tokio::process::Command,
    ) -> io::Result<tokio::process::Child> {
        self.enrol(command.as_std_mut());
        command.spawn()
    }

    fn enrol<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.process_group(Pid::from_child(&self.leader).as_raw_nonzero().get())
    }

    /// Asks every member to end.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Ends every member.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Lets the members run on once this is dropped.
    pub fn disband(&mut self) {
        self.is_disbanded = true;
        let _ = self.leader.kill();
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_disbanded {
            self.kill();
        }
        let _ = self.leader.wait();
    }
}

/// The command that runs `script` in the system's shell.
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// What to start for the program that a user calls `name`.
pub fn program(name: &Path) -> PathBuf {
    name.into()
}

/// Whether the child `id` has been stopped for reading or setting a terminal from the background.
pub fn is_stopped_for_terminal(id: u32) -> bool {
    let Some(pid) = id.try_into().ok().and_then(Pid::from_raw) else { return false };
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let signal =
        waitid(WaitId::Pid(pid), options).ok().flatten().and_then(|it| it.stopping_signal());
    [Signal::TTIN, Signal::TTOU].iter().any(|known| Some(known.as_raw()) == signal)
}

/// The number that a shell would give for `status`.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// Has this thread give way to all others. Only Linux has a priority for each thread.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(19);
}
