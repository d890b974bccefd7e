//! A released commit, taken from git and built under `target/compat`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::workspace::Workspace;
use crate::cargo::output;

pub(super) struct Release<'a> {
    /// The short form of its commit.
    pub(super) name: &'a str,
    /// Holds everything that is made from it.
    pub(super) dir: PathBuf,
    pub(super) workspace: Workspace,
    today: &'a Workspace,
}

impl<'a> Release<'a> {
    pub(super) fn check_out(commit: &'a str, today: &'a Workspace) -> Result<Self> {
        let name = &commit[..7];
        let dir = today.target_directory.join("compat").join(name);
        let source = dir.join("source");
        if !source.exists() {
            let partial = dir.join("partial");
            extract(commit, &partial)?;
            mark_version(&partial.join("Cargo.toml"), name)?;
            fs::rename(partial, &source)?;
        }
        Ok(Self { name, dir, workspace: Workspace::at(&source)?, today })
    }

    /// Builds its `npamp`, with `examples/bucket` beside it.
    pub(super) fn binary(&self) -> Result<PathBuf> {
        let source = &self.workspace.workspace_root;
        let example = fs::read_to_string("compat/examples/bucket.rs")?;
        write_if_changed(&source.join("crates/npamp-cli/examples/bucket.rs"), &example)?;
        // With the whole workspace, dependencies get the features that `cargo test` gave them.
        let build = "build --quiet --workspace --bin npamp --example bucket";
        output(&mut self.today.cargo_sharing(source, &self.dir, build))?;
        Ok(self.dir.join("debug/npamp"))
    }
}

/// Leaves an equal file alone, so that Cargo finds nothing to do.
pub(super) fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    fs::create_dir_all(path.parent().expect("a file is in a folder"))?;
    Ok(fs::write(path, text)?)
}

fn extract(commit: &str, to: &Path) -> Result<()> {
    let found = Command::new("git").args(["cat-file", "-e", commit]).output();
    ensure!(
        found.is_ok_and(|found| found.status.success()),
        "git does not have the released commit {commit}; this needs a clone with its history, \
         which `git fetch --unshallow` gives a shallow one"
    );
    fs::create_dir_all(to)?;
    let archive = to.with_extension("tar");
    output(Command::new("git").args(["archive", commit, "--output"]).arg(&archive))?;
    output(Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(to))?;
    Ok(fs::remove_file(archive)?)
}

/// Makes the version `0.1.0+NAME`, so that Cargo never takes a released crate for today's.
fn mark_version(manifest: &Path, name: &str) -> Result<()> {
    let text = fs::read_to_string(manifest)?;
    let version = text.lines().find(|line| line.starts_with("version = \""));
    let version = version.context("the released workspace has no version")?;
    let marked = format!("\n{}+{name}\"", version.trim_end_matches('"'));
    Ok(fs::write(manifest, text.replacen(&format!("\n{version}"), &marked, 1))?)
}
