//! `add` of one skill from a repository of 5,000 files, beside a shallow clone: `cargo xtask bench skills`.

use std::fs;
use std::process::Command;
use std::time::Instant;

use npamp_benches::hexadecimal;
use npamp_testkit::process::{milliseconds, sandbox};
use npamp_testkit::sandbox::Run;

fn main() {
    let it = sandbox();
    let text = hexadecimal(SKILLS * FILES * FILE_LEN);
    for (number, content) in text.chunks(FILE_LEN).enumerate() {
        let name = match number % FILES {
            0 => "SKILL.md".into(),
            file => format!("scripts/{file}.sh"),
        };
        it.write(&format!("repo/skills/{}/{name}", number / FILES), content);
    }
    let commit = "-c user.name=bench -c user.email=bench@example.com commit -qm Skills";
    for line in ["init -q", "add --all", commit, "gc -q"] {
        Run::of(&mut it.program("git", &format!("-C repo {line}"))).expect(0, "");
    }

    let url = format!("file://{}", it.path("repo").display());
    let [mut ours, mut theirs] = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for made in ["home", "project", "clone"] {
            let _ = fs::remove_dir_all(it.path(made));
        }
        fs::create_dir(it.path("project")).unwrap();
        // Neither waits for the disk to take what the other wrote.
        Run::of(&mut it.program("sync", "")).expect(0, "");
        ours.push(time(
            it.command(&format!("add one git+{url}#subdirectory=skills/7"))
                .current_dir(it.path("project")),
        ));
        theirs.push(time(&mut it.program("git", &format!("clone -q --depth 1 {url} clone"))));
    }
    let [ours, theirs] = [ours, theirs].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("| `npamp add`, ms | `git clone --depth 1`, ms | Ratio |\n|---|---|---|");
    println!("| {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs);
}

fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    Run::of(command).expect(0, "");
    milliseconds(started.elapsed())
}

const SKILLS: usize = 500;
const FILES: usize = 10;
const FILE_LEN: usize = 2000;
const ROUNDS: usize = 11;
