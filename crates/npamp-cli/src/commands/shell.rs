use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::failure::{Failure, Result};
use crate::{Cli, output};

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell that will read it
    shell: Shell,
}

#[derive(Args)]
pub(crate) struct Man {
    /// Write a page for each command into this folder instead
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Completions {
    pub(crate) fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "npamp", &mut script);
        Ok(output::octets(&script)?)
    }
}

impl Man {
    pub(crate) fn run(self) -> Result {
        if let Some(dir) = self.out {
            let written = std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir));
            return written.map_err(|error| {
                Failure::local(format!("cannot write {}: {error}", dir.display()))
            });
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page).map_err(Failure::local)?;
        Ok(output::octets(&page)?)
    }
}
