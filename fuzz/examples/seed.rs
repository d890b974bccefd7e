//! Writes each target's seeds into `fuzz/corpus`, and prints its name.

use std::fs;
use std::path::Path;

fn main() -> std::io::Result<()> {
    for target in npamp_fuzz::TARGETS {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target.name);
        fs::create_dir_all(&corpus)?;
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), seed)?;
        }
        println!("{}", target.name);
    }
    Ok(())
}
