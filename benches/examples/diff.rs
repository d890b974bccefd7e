//! One changed word in Slack's source, and in ten times as much: `cargo xtask bench diff`.
//!
//! Each round is a process of its own, which reads both versions, compares them and makes the text.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use npamp_diff::{Class, Colour, Role, Side, compare, to_text};
use npamp_map_agents_json::AgentsJson;
use npamp_testkit::data;
use npamp_testkit::process::milliseconds;

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if let [flag, old, new] = &arguments[..]
        && flag == "--round"
    {
        return round(old, new);
    }
    println!("| Source | Time, ms | Peak memory, MiB |\n|---|---|---|");
    let source = fs::read_to_string(data("agents-json/slack/openapi.yaml")).unwrap();
    measure(&source);
    measure(&enlarged(&source, 10));
}

fn measure(old: &str) {
    let (before, after) = old.rsplit_once("Send a message to a Slack").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let paths = ["old.yaml", "new.yaml"].map(|name| folder.path().join(name));
    fs::write(&paths[0], old).unwrap();
    fs::write(&paths[1], format!("{before}Send a secret to a Slack{after}")).unwrap();

    let mut times = Vec::new();
    let mut peak = 0.0_f64;
    for _ in 0..ROUNDS {
        let mut command = Command::new(env::current_exe().unwrap());
        let started = Instant::now();
        let output = command.arg("--round").args(&paths).output().unwrap();
        times.push(milliseconds(started.elapsed()));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let kib: f64 = str::from_utf8(&output.stdout).unwrap().trim().parse().unwrap();
        peak = peak.max(kib / 1024.0);
    }
    times.sort_by(f64::total_cmp);
    println!("| {:.1} MB | {:.0} | {peak:.0} |", old.len() as f64 / 1e6, times[ROUNDS / 2]);
}

/// Prints its peak memory in KiB.
fn round(old: &str, new: &str) {
    let side = |source: &str| {
        let main = fs::read(data("agents-json/slack/agents.json")).unwrap();
        let mut side = Side::default();
        side.add_root(Role::Main, "agents.json", main.into());
        let source = fs::read(source).unwrap();
        side.add_root(Role::Source("slack".into()), "openapi.yaml", source.into());
        side
    };
    let changes = compare(&AgentsJson, &side(old), &side(new));
    assert!(changes.len() == 1 && changes[0].class == Class::Instruction);
    assert!(to_text(&changes, Colour::Never).contains("[-message-]{+secret+}"));
    let status = fs::read_to_string("/proc/self/status").unwrap();
    println!("{}", status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap());
}

/// Repeats the paths, under a prefix each time, until the source is `factor` times as long.
fn enlarged(source: &str, factor: usize) -> String {
    let (head, rest) = source.split_once("\npaths:").unwrap();
    let starts_section = |at: &usize| rest[at + 1..].starts_with(char::is_alphabetic);
    let end = rest.match_indices('\n').map(|(at, _)| at).find(starts_section);
    let (paths, tail) = rest.split_at(end.unwrap_or(rest.len()));
    let mut text = format!("{head}\npaths:");
    for copy in 0..(factor * source.len() - head.len() - tail.len()).div_ceil(paths.len()) {
        text.push_str(&paths.replace("\n  /", &format!("\n  /v{copy}/")));
    }
    text + tail
}

const ROUNDS: usize = 9;
