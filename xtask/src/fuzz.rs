//! Seeding and running the fuzz targets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;
use npamp_fuzz::{TARGETS, Target};

use crate::cargo::{build, cargo, named, output};

#[derive(Args)]
pub(crate) struct Fuzz {
    /// The targets [default: all]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)))]
    targets: Vec<String>,
    /// How long each one runs
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Only build them and run each input of their corpora once, which needs no cargo-fuzz
    #[arg(long)]
    replay: bool,
}

impl Fuzz {
    pub(crate) fn run(self) -> Result<()> {
        let binaries = if self.replay {
            build("--package npamp-fuzz --features libfuzzer --bins")?
        } else {
            Vec::new()
        };
        let chosen = |target: &&Target| {
            self.targets.is_empty() || self.targets.iter().any(|name| name == target.name)
        };
        for target in TARGETS.iter().filter(chosen) {
            let inputs = seed(target)?;
            if self.replay {
                let replayed =
                    Command::new(named(&binaries, target.name)?).args(&inputs).output()?;
                ensure!(replayed.status.success(), "{}", String::from_utf8_lossy(&replayed.stderr));
                println!("{}: replayed {} inputs", target.name, inputs.len());
            } else {
                let (name, seconds) = (target.name, self.seconds);
                output(&mut cargo(&format!(
                    "fuzz run --sanitizer none --features libfuzzer {name} -- -max_total_time={seconds} -timeout=10 -verbosity=0 -print_final_stats=1"
                )))
                .context("a finding is in fuzz/artifacts; or `cargo install cargo-fuzz` is needed")?;
                println!("{name}: nothing found in {seconds} s");
            }
        }
        Ok(())
    }
}

/// Adds the seeds to the target's corpus, and lists all of it.
fn seed(target: &Target) -> Result<Vec<PathBuf>> {
    let corpus = Path::new("fuzz/corpus").join(target.name);
    fs::create_dir_all(&corpus)?;
    for (index, seed) in (target.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed)?;
    }
    fs::read_dir(corpus)?.map(|entry| Ok(entry?.path())).collect()
}
