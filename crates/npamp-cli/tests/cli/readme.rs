use std::path::Path;

use crate::support::*;

/// Cargo's lines are left to Cargo, but the demo's arguments are run.
#[test]
fn the_readmes_commands_work() {
    let (it, package) = (sandbox(), Path::new(env!("CARGO_MANIFEST_DIR")));
    it.copy(package.join("sample"), "crates/npamp-cli/sample");
    let readme = std::fs::read_to_string(package.join("../../README.md")).unwrap();
    let script: String =
        readme.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    let first_task = readme.split("```sh\n").nth(2).unwrap().split("```").next().unwrap();
    assert!(first_task.contains("npamp mirror") && !first_task.contains("npamp serve"));
    let script =
        script.replace("cargo run -p npamp-cli --", "npamp").replace("sleep 1", AWAIT_LOCATOR);
    let script = format!("trap 'kill $! 2>/dev/null || :' EXIT; cargo() {{ :; }}\n{script}");

    let shown = Run::of(it.program("sh", "-ec").arg(script).env("TMPDIR", it.path("")))
        .expect(0, "checked release")
        .stdout;
    assert!(
        shown.contains("DigestMismatch")
            && shown.contains(&it.read("crates/npamp-cli/sample/agents.json"))
    );
    assert!(shown.ends_with("tides\tcopy/sources/tides.yaml\n"));
}

const AWAIT_LOCATOR: &str = "for _ in $(seq 300); do [ -s locator ] || sleep 0.1; done";
