//! The whole `npamp` command, with a format of its own: a `runbook.toml`.

use std::process::ExitCode;
use std::sync::Arc;

struct Runbook;

impl npamp_cc_doc::Mapping for Runbook {
    fn name(&self) -> &'static str {
        "runbook"
    }

    fn file_name(&self) -> &'static str {
        "runbook.toml"
    }
}

fn main() -> ExitCode {
    npamp::run_with(std::env::args_os().collect(), vec![Arc::new(Runbook)]).into()
}
