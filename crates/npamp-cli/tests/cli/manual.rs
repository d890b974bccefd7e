//! The commands in the README and the guides, run as they are written.

use std::path::Path;

use crate::support::*;

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)).unwrap()
}

/// Runs the page's `sh` blocks in one shell. Each line of a `text` block must be part of what the
/// block before it printed, in that order. Cargo's lines are left to Cargo, but the demo is run.
#[track_caller]
fn follow(it: &Sandbox, page: &str) -> String {
    let mut script = "exec 2>&1; trap 'kill $! 2>/dev/null || :' EXIT; cargo() { :; }\n".to_owned();
    let mut expected = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => {
                script += &format!("echo {STEP}\n{commands}");
                expected.push("");
            }
            ("text", shown) => *expected.last_mut().unwrap() = shown,
            _ => {}
        }
    }
    let script =
        script.replace("cargo run -p npamp-cli --", "npamp").replace("sleep 1", AWAIT_LOCATOR);
    let run =
        Run::of(it.program("sh", "-ec").arg(script + "echo finished").env("TMPDIR", it.path("")));
    let printed = run.stdout;
    assert!(printed.contains("\nfinished\n"), "{printed}");
    for (expected, step) in expected.iter().zip(printed.split(STEP).skip(1)) {
        let mut rest = step;
        for line in expected.lines() {
            rest = rest.split_once(line).unwrap_or_else(|| panic!("no {line:?} in {step}")).1;
        }
    }
    printed
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_guide_to_skills_works() {
    let it = sandbox();
    assert!(follow(&it, &page("docs/guides/skills.md")).contains("it has changed"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_readmes_commands_work() {
    let it = sandbox();
    it.copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("sample"), "crates/npamp-cli/sample");
    let printed = follow(&it, &page("README.md"));
    assert!(printed.contains("DigestMismatch") && printed.contains("copy/sources/tides.yaml\n"));
    assert!(printed.contains(&it.read("crates/npamp-cli/sample/agents.json")));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_guide_to_pinning_works() {
    follow(&sandbox(), &page("docs/guides/pinning.md"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_guides_to_signing_and_serving_work() {
    let guides = page("docs/guides/signing.md") + &page("docs/guides/serving.md");
    follow(&Sandbox::new(env!("CARGO_BIN_EXE_npamp")), &guides);
}

#[test]
fn every_command_has_a_role() {
    let it = sandbox();
    let help = it.ok("--help").stdout;
    assert!(help.contains("Commands to publish:") && !help.contains("Commands:"), "{help}");
    it.exits(2, "'mirror'", "miror");
}

/// A link to a page or a heading that is not there.
#[test]
fn no_link_in_the_manual_is_broken() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = snapshot(&root.join("docs")).into_keys();
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let others =
        ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "conformance/README.md"];
    for path in pages.chain(others.map(|name| root.join(name))) {
        let text = std::fs::read_to_string(&path).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{path:?}: {link}");
            let has_anchor = || {
                std::fs::read_to_string(&target).unwrap().lines().any(|line| slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{path:?}: {link}");
        }
    }
}

fn slug(line: &str) -> String {
    let Some(heading) = line.strip_prefix('#') else { return String::new() };
    let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    kept.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

const STEP: &str = "--next-step--";
const AWAIT_LOCATOR: &str = "for _ in $(seq 300); do [ -s locator ] || sleep 0.1; done";
