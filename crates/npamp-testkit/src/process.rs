//! Measuring processes, on Linux.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::sandbox::{Daemon, Sandbox};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A sandbox for the binary that the first argument names, with keys and the public `data`.
pub fn sandbox() -> Sandbox {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let sandbox = Sandbox::new(std::env::args_os().nth(1).expect("the path of npamp")).with_keys();
    sandbox.copy(crate::data("agents-json"), "data");
    sandbox
}

/// The resident memory of a process now, in MiB.
pub fn resident(daemon: &Daemon) -> f64 {
    status(daemon, "VmRSS:").unwrap()
}

/// The most resident memory that a process has had, in MiB.
pub fn peak(daemon: &Daemon) -> f64 {
    status(daemon, "VmHWM:").unwrap()
}

fn status(daemon: &Daemon, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.child.id())).ok()?;
    Some(status.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// The CPU time of a process's threads so far, in milliseconds.
pub fn cpu(daemon: &Daemon) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", daemon.child.id())).unwrap();
    let nanoseconds = |line: String| line.split(' ').next()?.parse::<f64>().ok();
    threads
        .filter_map(|thread| {
            nanoseconds(fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?)
        })
        .sum::<f64>()
        / 1e6
}

/// The CPU time of the child processes that have been waited for, in milliseconds.
pub fn cpu_of_ended_children() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    // proc(5): `cutime` and `cstime`, which follow the name in hundredths of a second.
    let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(13).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().unwrap() * 10.0).sum()
}

/// Runs a command that must end with `exit` and say `message`. It returns the milliseconds taken
/// and the peak MiB, which is sampled each millisecond.
pub fn observe(command: &mut Command, exit: i32, message: &str) -> (f64, f64) {
    let started = Instant::now();
    let (mut running, mut most) = (Daemon::start(command.stdout(Stdio::null())), 0.0);
    loop {
        if let Some(ended) = running.child.try_wait().unwrap() {
            assert!(
                ended.code() == Some(exit) && running.log().contains(message),
                "{ended}: {}",
                running.log()
            );
            return (milliseconds(started.elapsed()), most);
        }
        most = status(&running, "VmHWM:").unwrap_or(most);
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A duration in milliseconds.
pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}
