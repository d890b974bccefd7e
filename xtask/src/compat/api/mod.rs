//! No public item or feature is gone or changed.
//!
//! This reads rustdoc's JSON itself, because cargo-semver-checks sees one crate at a time: to it,
//! an item that moves to another crate and is re-exported is gone.

mod crates;
mod promises;
mod render;
#[cfg(test)]
mod tests;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::crates::Crates;
use self::promises::Promises;
use super::release::{Release, write_if_changed};
use super::workspace::Workspace;
use crate::cargo::output;

pub(super) fn check(release: &Release, today: &Workspace) -> Result<()> {
    // The JSON, and the paths of the standard library's types, differ between compilers.
    let compiler = output(Command::new("rustdoc").arg("--version"))?;
    let cached = release.dir.join(compiler.split(' ').take(2).collect::<Vec<_>>().join("-"));
    if !cached.exists() {
        document(&release.workspace, &release.dir, today)?;
        fs::rename(release.dir.join("doc"), &cached)?;
    }
    let results = today.target_directory.join("compat/today");
    document(today, &results, today)?;

    let mut faults = lost_features(&release.workspace, today);
    faults
        .extend(compare(&read(&release.workspace, &cached)?, &read(today, &results.join("doc"))?)?);
    ensure!(faults.is_empty(), "\n{}", faults.join("\n"));
    Ok(())
}

/// What `released` promised and `today` does not keep.
fn compare(released: &Crates, today: &Crates) -> Result<Vec<String>> {
    let released_exports = released.exports()?;
    let released_names = released_exports.names(&[]);
    let todays_exports = today.exports()?;
    let todays_names = todays_exports.names(&released_names.values().collect::<Vec<_>>());
    let promised = Promises::of(released, &released_exports, &released_names);
    ensure!(!promised.is_empty(), "rustdoc's JSON has no item that this can read");
    Ok(promised.broken_by(&Promises::of(today, &todays_exports, &todays_names)))
}

fn lost_features(released: &Workspace, today: &Workspace) -> Vec<String> {
    let mut faults = Vec::new();
    for old in released.published() {
        let Some(new) = today.published().find(|new| new.name == old.name) else {
            faults.push(format!("the crate {} is gone", old.name));
            continue;
        };
        for feature in old.features.keys().filter(|name| !new.features.contains_key(*name)) {
            faults.push(format!("the feature {}/{feature} is gone", old.name));
        }
        for feature in old.features.get("default").into_iter().flatten() {
            if !new.features.get("default").is_some_and(|default| default.contains(feature)) {
                faults.push(format!("the feature {}/{feature} is no longer a default", old.name));
            }
        }
    }
    faults
}

/// Writes each library's JSON in `results/doc`.
fn document(workspace: &Workspace, results: &Path, today: &Workspace) -> Result<()> {
    // Only rustdoc gets the variable. Build scripts watch it, and everything would be built again.
    let rustdoc = today.target_directory.join("compat/rustdoc");
    write_if_changed(&rustdoc, "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n")?;
    fs::set_permissions(&rustdoc, fs::Permissions::from_mode(0o755))?;

    let doc = "doc --quiet --no-deps --all-features --lib --workspace";
    let mut command = today.cargo_sharing(&workspace.workspace_root, results, doc);
    for package in workspace.packages.iter().filter(|package| !package.is_published()) {
        command.args(["--exclude", &package.name]);
    }
    command.env("RUSTDOC", rustdoc).env("RUSTDOCFLAGS", JSON);
    output(&mut command).map(drop)
}

fn read(workspace: &Workspace, dir: &Path) -> Result<Crates> {
    let libraries = workspace.published().filter_map(|package| package.library());
    Crates::read(dir, libraries.map(|library| &library.name[..])).context("cannot read the JSON")
}

const JSON: &str = "-Z unstable-options --output-format json --cap-lints allow";
