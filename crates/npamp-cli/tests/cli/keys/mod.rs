//! Where keys come from.

mod encrypted;
mod signer;
mod sources;

use crate::support::*;

const PASSPHRASE: &str = "correct hörse";

/// Runs `npamp` with these variables.
fn with(it: &Sandbox, variables: &[(&str, &str)], line: &str) -> Run {
    Run::of(it.command(line).envs(variables.iter().copied()))
}

/// Runs `npamp` with the right passphrase.
fn unlocked(it: &Sandbox, line: &str) -> Run {
    with(it, &[("NPAMP_PASSPHRASE", PASSPHRASE)], line)
}
