//! Seeding and running the fuzz targets.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::cargo::{build, cargo, named, output};

#[derive(Args)]
pub(crate) struct Fuzz {
    /// The targets [default: all]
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
        let binaries = build("--workspace --features npamp-fuzz/libfuzzer --bins --example seed")?;
        let all = output(&mut Command::new(named(&binaries, "seed")?))?;
        let chosen = if self.targets.is_empty() {
            all.lines().map(String::from).collect()
        } else {
            self.targets
        };
        for name in chosen {
            ensure!(all.lines().any(|known| known == name), "the targets are:\n{all}");
            if self.replay {
                replay(named(&binaries, &name)?, &name)?;
                continue;
            }
            let limits = format!(
                "-max_total_time={} -timeout=10 -verbosity=0 -print_final_stats=1",
                self.seconds
            );
            let mut fuzzer = cargo(&format!(
                "fuzz run --sanitizer none --features libfuzzer {name} -- {limits}"
            ));
            output(&mut fuzzer).context(
                "a finding is in fuzz/artifacts; or `cargo install --locked cargo-fuzz` is needed",
            )?;
            println!("{name}: nothing found in {} s", self.seconds);
        }
        Ok(())
    }
}

fn replay(binary: &str, name: &str) -> Result<()> {
    let inputs = std::fs::read_dir(format!("fuzz/corpus/{name}"))?.map(|entry| Ok(entry?.path()));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let replayed = Command::new(binary).args(&inputs).output()?;
    ensure!(replayed.status.success(), "{}", String::from_utf8_lossy(&replayed.stderr));
    println!("{name}: replayed {} inputs", inputs.len());
    Ok(())
}
