//! A warm `get` from Python, against the same call from Rust: `cargo xtask bench python`.

#[expect(dead_code, reason = "this needs only the plain table")]
#[path = "../compare/table.rs"]
mod table;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use npamp_sdk::{Consumer, Origin, Requirement, Role, Settings};
use npamp_testkit::process::{milliseconds, sandbox};
use npamp_testkit::sandbox::{Daemon, KEYS, Sandbox};

use self::table::{Probe, Row};

/// What both sides fetch.
struct Fetch<'a> {
    locator: String,
    release: &'a str,
    source: Option<&'a str>,
    /// The calls in one measurement.
    count: u32,
}

fn main() {
    let sandbox = sandbox();
    let interpreter = install(&sandbox);
    for name in ["resend", "slack"] {
        sandbox.copy(format!("data/{name}"), &format!("released/{name}"));
        sandbox.ok(&format!("publish released/{name} --name {name} {KEYS}"));
    }
    let server = sandbox.serve("serve released");
    let small =
        Fetch { locator: server.entry("resend"), release: "resend", source: None, count: 25 };
    let large =
        Fetch { locator: server.entry("slack"), release: "slack", source: Some("slack"), count: 4 };

    let row = |work, module, fetch| Row {
        work,
        against: "Rust",
        target: 1.2,
        probes: [python(&sandbox, &interpreter, module, fetch), rust(&sandbox, fetch)],
    };
    let rows = vec![
        row("Python, `get` of 43 KB", "blocking", &small),
        row("Python, `aio.get` of 43 KB", "aio", &small),
        row("Python, `get` of 3.4 MB", "blocking", &large),
    ];
    print!("{}", table::markdown(&table::measure(rows, ROUNDS)));
}

/// Installs the package as a user would, and gives its interpreter.
fn install(sandbox: &Sandbox) -> PathBuf {
    let venv = sandbox.path("venv");
    let package = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/npamp-py");
    let run = |command: &mut Command| assert!(command.status().unwrap().success(), "{command:?}");
    run(Command::new("python3").args(["-m", "venv"]).arg(&venv));
    run(Command::new(venv.join("bin/pip")).args(["install", "--quiet", package]));
    venv.join("bin/python")
}

fn python<'a>(sandbox: &Sandbox, interpreter: &Path, module: &str, fetch: &Fetch<'_>) -> Probe<'a> {
    let Fetch { locator, release, source, count } = fetch;
    let line = format!("{module} {count} {locator} {release} {}", source.unwrap_or_default());
    let mut command = sandbox.program(interpreter, "-u -c");
    command.arg(include_str!("timer.py")).args(line.split_whitespace());
    let mut timer = Daemon::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let mut answers = BufReader::new(timer.child.stdout.take().unwrap()).lines();
    Box::new(move || {
        writeln!(timer.child.stdin.as_mut().unwrap()).unwrap();
        let answer = answers.next().unwrap_or_else(|| panic!("{}", timer.log()));
        answer.unwrap().parse().unwrap()
    })
}

/// Like the Python verb, each call reads the two keys and makes an association.
fn rust<'a>(sandbox: &'a Sandbox, fetch: &'a Fetch<'_>) -> Probe<'a> {
    let mut requirement = Requirement::default();
    requirement.keys = vec![sandbox.path("ed.pub.pem"), sandbox.path("ml.pub.pem")];
    requirement.release = Some(fetch.release.into());
    let get = move || {
        let consumer = Consumer::new(requirement.policy().unwrap());
        let consumer = consumer.with_settings(Settings::at_home(sandbox.path("home"))).blocking();
        let role = fetch.source.map_or(Role::Main, |id| Role::Source(id.into()));
        consumer.get(fetch.locator.parse::<Origin>().unwrap(), role).unwrap();
    };
    Box::new(move || {
        let started = Instant::now();
        (0..fetch.count).for_each(|_| get());
        milliseconds(started.elapsed()) / f64::from(fetch.count)
    })
}

const ROUNDS: usize = 41;
