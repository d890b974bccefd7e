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
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
    match Cli::parse().task.unwrap_or(Task::Layers) {
        Task::Layers => layers::run(),
        Task::Conformance => conformance::run(),
        Task::Fuzz(task) => task.run(),
    }
}
