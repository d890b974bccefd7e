//! The project's own checks.

mod cargo;
mod conformance;
mod fuzz;
mod layers;

use clap::{Parser, Subcommand};

/// Without a task, this checks the layers.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct Cli {
    #[command(subcommand)]
    task: Option<Task>,
}

#[derive(Subcommand)]
enum Task {
    /// Fail on a crate that depends on one above it, or on I/O that it must not have
    Layers,
    /// Replay the corpus, and show the passing tests of each conformance clause
    Conformance,
    /// Run the fuzz targets from their seeds
    Fuzz(fuzz::Fuzz),
    /// Run the load tests on loopback
    Stress {
        /// Only those whose name has this text
        only: Option<String>,
    },
    /// Compare npamp with nginx, curl and minisign, and with its primitives, and measure trees, the diff and Python
    Bench {
        /// One table: `daily`, `redocly`, `link`, `loopback`, `guard`, `trees`, `diff`, `review`, `skills` or `python`. Or the rows that have some text: `TEXT` on loopback, `link:TEXT` across the slow link
        only: Option<String>,
    },
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match Cli::parse().task.unwrap_or(Task::Layers) {
        Task::Layers => layers::run(),
        Task::Conformance => conformance::run(),
        Task::Fuzz(task) => task.run(),
        Task::Stress { only } => measure("stress", only),
        Task::Bench { only } => match only.as_deref() {
            None => ["compare", "trees", "diff", "review", "skills", "python"]
                .iter()
                .try_for_each(|name| measure(name, None)),
            Some(program @ ("trees" | "diff" | "review" | "skills" | "python")) => {
                measure(program, None)
            }
            Some(_) => measure("compare", only),
        },
    }
}

/// Runs one of the programs in `benches/` on an optimised `npamp`.
fn measure(program: &str, only: Option<String>) -> anyhow::Result<()> {
    let binaries = cargo::build(&format!(
        "--profile dist --package npamp-cli --package npamp-benches --bins --example {program}"
    ))?;
    let (program, npamp) = (cargo::named(&binaries, program)?, cargo::named(&binaries, "npamp")?);
    let status = std::process::Command::new(program).arg(npamp).args(only).status()?;
    anyhow::ensure!(status.success(), "it ended with {status}");
    Ok(())
}
