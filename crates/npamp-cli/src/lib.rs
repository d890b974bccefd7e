//! The `npamp` command, for whatever launches it or adds formats to it.
//!
//! An application takes `npamp-sdk` instead.

mod arguments;
mod commands;
mod daemon;
mod failure;
mod hints;
mod logging;
mod options;
mod output;
mod passphrase;
#[cfg(test)]
mod reference;
mod script;
mod terminal;

use std::ffi::OsString;
use std::sync::Arc;

use clap::Parser;
use npamp_sdk::Format;

use crate::commands::Command;
pub use crate::hints::next_step;
use crate::logging::Logging;
pub use npamp_sdk as sdk;

/// Pin, sign, serve and verify the documents that tell an agent what it can do.
#[derive(Parser)]
#[command(name = "npamp", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: Logging,
}

/// Runs the command and gives its exit status. The first argument is the program's name.
///
/// It takes over the process's logging and signals, and may end the process, so call it once.
pub fn run(arguments: Vec<OsString>) -> u8 {
    run_with(arguments, Vec::new())
}

/// As [`run`], with these formats beside the built-in ones.
pub fn run_with(arguments: Vec<OsString>, mappings: Vec<Arc<dyn Format>>) -> u8 {
    options::register(mappings);
    let Cli { command, logging } = arguments::parse(arguments);
    match command {
        Command::Demo(_) => logging.quietened().start(),
        _ => logging.start(),
    }
    let json = command.wants_json();
    command.run().map_or_else(|failure| failure.report(json), |()| 0)
}

const EXIT_STATUS: &str = "Exit status: 0 done, 1 local failure, 2 usage, 3 origin not reached, \
    4 not delivered whole, 5 delivered but not trusted, 6 changed.";
