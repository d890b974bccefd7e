//! The whole `npamp` command, with a format of its own: a `runbook.toml`.

use std::process::ExitCode;
use std::sync::Arc;

use npamp::sdk::{Format, Mapping};

struct Runbook;

impl Mapping for Runbook {
    fn name(&self) -> &'static str {
        "runbook"
    }

    fn file_name(&self) -> &'static str {
        "runbook.toml"
    }
}

impl Format for Runbook {}

fn main() -> ExitCode {
    npamp::run_with(std::env::args_os().collect(), vec![Arc::new(Runbook)]).into()
}
