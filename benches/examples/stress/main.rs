//! Bounded load tests of the `npamp` command on loopback: `cargo xtask stress`.

mod consumer;
mod junk;
mod requests;
mod server;
mod service;

use std::process::ExitCode;

use npamp_testkit::process::sandbox;
use npamp_testkit::sandbox::Sandbox;

/// Whether a bound held, and the figures.
type Finding = (bool, String);
type Scenario = fn(&Sandbox) -> Finding;

const SCENARIOS: [(&str, Scenario); 19] = [
    ("crowd", server::crowd),
    ("fetches", server::fetches),
    ("descriptors", server::descriptors),
    ("cancelled", requests::cancelled),
    ("queries", requests::queries),
    ("wide-id", requests::wide_id),
    ("junk-sources", junk::sources),
    ("junk-proofs", junk::proofs),
    ("junk-bindings", junk::bindings),
    ("hostile", consumer::hostile),
    ("bombs", consumer::bombs),
    ("bundle", consumer::bundle),
    ("size", consumer::size),
    ("chunks", consumer::chunks),
    ("catalog", service::catalog),
    ("large", service::large),
    ("watchers", service::watchers),
    ("churn", service::churn),
    // Last: its 10,000 QUIC clients reserve so much address space that a later fork can fail.
    ("idle", server::idle),
];

fn main() -> ExitCode {
    let only = std::env::args().nth(2).unwrap_or_default();
    let mut status = ExitCode::SUCCESS;
    for (name, scenario) in SCENARIOS.iter().filter(|(name, _)| name.contains(&only)) {
        let (held, figures) = scenario(&sandbox());
        println!("{} {name}: {figures}", if held { "ok  " } else { "FAIL" });
        status = if held { status } else { ExitCode::FAILURE };
    }
    status
}

/// Compares the milliseconds and MiB of a tiny job, a real one, and one ten times that.
fn linear([(_, base), (time, memory), (more_time, more_memory)]: [(f64, f64); 3]) -> Finding {
    // Half as much again allows for caches and noise. A quadratic cost would be a hundredfold.
    let held = more_time <= 15.0 * time && more_memory - base <= 15.0 * (memory - base).max(0.1);
    (
        held,
        format!(
            "{time:.0} ms and {memory:.1} MiB, then {more_time:.0} ms and {more_memory:.1} MiB at ten times the size; {base:.1} MiB is fixed"
        ),
    )
}
