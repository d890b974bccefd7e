//! A workspace, as `cargo metadata` describes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::cargo::{cargo, output};

#[derive(Deserialize)]
pub(super) struct Workspace {
    pub(super) workspace_root: PathBuf,
    pub(super) target_directory: PathBuf,
    build_directory: PathBuf,
    pub(super) packages: Vec<Package>,
}

#[derive(Deserialize)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) edition: String,
    pub(super) features: BTreeMap<String, Vec<String>>,
    pub(super) dependencies: Vec<Dependency>,
    pub(super) targets: Vec<Target>,
    manifest_path: PathBuf,
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct Dependency {
    pub(super) name: String,
    pub(super) req: String,
    pub(super) kind: Option<String>,
    pub(super) optional: bool,
    pub(super) uses_default_features: bool,
    pub(super) features: Vec<String>,
    pub(super) path: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub(super) name: String,
    pub(super) kind: [String; 1],
    pub(super) src_path: PathBuf,
}

impl Workspace {
    pub(super) fn at(root: &Path) -> Result<Self> {
        let json = output(cargo("metadata --format-version 1 --no-deps").current_dir(root))?;
        Ok(serde_json::from_str(&json)?)
    }

    pub(super) fn published(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.is_published())
    }

    /// Cargo for the workspace at `root`, which reuses the dependencies that this one has built,
    /// and puts its results in `results`.
    ///
    /// Cargo tells packages apart by name, version and path within their workspace. So no package
    /// that is built there may have all three in common with a different one here.
    pub(super) fn cargo_sharing(&self, root: &Path, results: &Path, arguments: &str) -> Command {
        let mut command = cargo(arguments);
        command.current_dir(root);
        command.env("CARGO_BUILD_BUILD_DIR", &self.build_directory);
        command.env("CARGO_TARGET_DIR", results);
        command
    }
}

impl Package {
    pub(super) fn is_published(&self) -> bool {
        self.publish.is_none()
    }

    pub(super) fn library(&self) -> Option<&Target> {
        self.targets.iter().find(|target| target.kind == ["lib"])
    }

    pub(super) fn dir(&self) -> &Path {
        self.manifest_path.parent().expect("a manifest is in a folder")
    }
}
