//! What was released still compiles, runs and opens.

mod api;
mod release;
mod users;
mod workspace;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use self::release::Release;
use self::workspace::Workspace;
use crate::cargo::{build, named};

/// Every released commit.
const RELEASES: &[&str] = &["89cd4a16cae4b9cbeafce8e6d31260ad7ba6ced7"];

#[derive(Args)]
pub(crate) struct Compat {
    /// The checks [default: all]
    checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Check {
    /// No public item or feature is gone or changed
    Api,
    /// The released tests and examples compile against today's crates
    Users,
    /// The two binaries work together, and on each other's files
    Binaries,
}

impl Compat {
    pub(crate) fn run(self) -> Result<()> {
        let checks = if self.checks.is_empty() { Check::value_variants() } else { &self.checks };
        let today = Workspace::at(&std::env::current_dir()?)?;
        let mut failures = Vec::new();
        for commit in RELEASES {
            let release = Release::check_out(commit, &today)?;
            for check in checks {
                let started = Instant::now();
                let outcome = match check {
                    Check::Api => api::check(&release, &today),
                    Check::Users => users::check(&release, &today),
                    Check::Binaries => check_binaries(&release),
                };
                let label = format!("{} {check:?}", release.name);
                match outcome {
                    Ok(()) => println!("ok   {label}, in {:.0?}", started.elapsed()),
                    Err(error) => failures.push(format!("FAIL {label}: {error:#}")),
                }
            }
        }
        ensure!(failures.is_empty(), "a release is not kept\n{}", failures.join("\n"));
        Ok(())
    }
}

/// Runs the tests in `compat/`.
fn check_binaries(release: &Release) -> Result<()> {
    let released = release.binary()?;
    let built = build("--workspace --bin npamp --example bucket --test released")?;
    let today = named(&built, "npamp")?;
    let is_tests = |path: &&String| path.contains("/deps/released-");
    let tests = built.iter().find(is_tests).context("Cargo built no tests")?;
    let status =
        Command::new(tests).env("COMPAT_RELEASED", released).env("COMPAT_TODAY", today).status()?;
    ensure!(status.success(), "the tests above failed");
    Ok(())
}
