//! The `npamp` command.

mod arguments;
mod commands;
mod daemon;
mod failure;
mod gate;
mod group;
mod hints;
mod hook;
mod logging;
mod options;
mod output;
mod passphrase;
mod progress;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::logging::Logging;

/// Publish, serve and verify signed agent capability documents over N-PAMP.
#[derive(Parser)]
#[command(name = "npamp", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: Logging,
}

fn main() -> ExitCode {
    let Cli { command, logging } = arguments::parse();
    logging.start();
    let json = command.wants_json();
    command.run().map_or_else(|failure| failure.report(json), |()| ExitCode::SUCCESS)
}

const EXIT_STATUS: &str = "Exit status: 0 done, 1 local failure, 2 usage, 3 no association, \
    4 carriage failed, 5 delivered but not trusted, 6 changed.";
