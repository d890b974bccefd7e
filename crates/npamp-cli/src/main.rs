//! The `npamp` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    npamp::run(std::env::args_os().collect()).into()
}
