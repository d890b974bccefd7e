//! The released code that uses the libraries, compiled against today's.
//!
//! Each released package gets a new manifest that names its old files. A published library is left
//! out, and today's takes its place. The rest stays: tests, examples, benchmarks, the command, the
//! fuzz targets, the testkit, and the examples in the documentation.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::release::{Release, write_if_changed};
use super::workspace::{Dependency, Package, Workspace};
use crate::cargo::output;

pub(super) fn check(release: &Release, today: &Workspace) -> Result<()> {
    let root = release.dir.join("users");
    let mut examples = 0;
    for package in release.workspace.packages.iter().filter(|package| package.name != "xtask") {
        let dir = root.join("packages").join(&package.name);
        write_if_changed(&dir.join("Cargo.toml"), &manifest(package, release, today)?)?;
        for page in pages(package, &release.workspace)? {
            examples += write_examples(&page, &dir.join("examples"), &package.name)?;
        }
    }
    ensure!(examples > 0, "no example was found in the documentation");

    // Today's profiles and versions, so that the dependencies need no second build.
    let ours = fs::read_to_string("Cargo.toml")?;
    let profiles = ours.find("[profile").map_or("", |start| &ours[start..]);
    let workspace =
        format!("[workspace]\nresolver = \"3\"\nmembers = [\"packages/*\"]\n{profiles}");
    write_if_changed(&root.join("Cargo.toml"), &workspace)?;
    fs::copy("Cargo.lock", root.join("Cargo.lock"))?;

    let check = "check --quiet --workspace --all-targets --all-features --keep-going";
    output(&mut today.cargo_sharing(&root, &release.dir, check))
        .context("released code no longer compiles; the errors are above")?;
    Ok(())
}

fn manifest(package: &Package, release: &Release, today: &Workspace) -> Result<String> {
    let is_replaced = package.is_published() && package.library().is_some();
    let prefix = if is_replaced { "users-of-" } else { "" };
    let mut lines = vec![
        format!("package.name = \"{prefix}{}\"", package.name),
        format!("package.version = \"0.0.0+{}\"", release.name),
        format!("package.edition = {:?}", package.edition),
        "lints.rust.warnings = \"allow\"".to_owned(),
    ];
    for (feature, enables) in &package.features {
        lines.push(format!("features.{feature} = {enables:?}"));
    }
    if is_replaced {
        let path = todays_dir(&package.name, today)?;
        let features: Vec<_> = package.features.keys().collect();
        let name = &package.name;
        lines.push(format!("dependencies.{name} = {{ path = {path:?}, features = {features:?} }}"));
    }
    for dependency in &package.dependencies {
        lines.push(dependency_line(dependency, release, today)?);
    }

    let mut tables = Vec::new();
    for target in &package.targets {
        let header = match &target.kind[0][..] {
            "lib" if is_replaced => continue,
            "lib" => "[lib]".to_owned(),
            "proc-macro" => "[lib]\nproc-macro = true".to_owned(),
            "custom-build" => {
                lines.push(format!("package.build = {:?}", target.src_path));
                continue;
            }
            kind => format!("[[{kind}]]"),
        };
        tables.push(format!("{header}\nname = {:?}\npath = {:?}", target.name, target.src_path));
    }
    Ok([lines, tables].concat().join("\n"))
}

fn dependency_line(
    dependency: &Dependency,
    release: &Release,
    today: &Workspace,
) -> Result<String> {
    let Dependency { name, req, kind, optional, uses_default_features, features, path } =
        dependency;
    let origin = if release.workspace.published().any(|package| package.name == *name) {
        format!("path = {:?}", todays_dir(name, today)?)
    } else if path.is_some() {
        format!("path = \"../{name}\"")
    } else {
        format!("version = {req:?}")
    };
    let kind = kind.as_ref().map_or(String::new(), |kind| format!("{kind}-"));
    Ok(format!(
        "{kind}dependencies.{name} = {{ {origin}, optional = {optional}, \
         default-features = {uses_default_features}, features = {features:?} }}"
    ))
}

fn todays_dir<'a>(name: &str, today: &'a Workspace) -> Result<&'a Path> {
    let package = today.published().find(|package| package.name == name);
    package.map(Package::dir).with_context(|| format!("the crate {name} is gone"))
}

/// The files whose examples are this package's doctests. The testkit runs the manual's.
fn pages(package: &Package, released: &Workspace) -> Result<Vec<PathBuf>> {
    if package.name == "npamp-testkit" {
        return files(&released.workspace_root.join("docs"), "md");
    }
    if !package.is_published() {
        return Ok(Vec::new());
    }
    Ok([files(package.dir(), "md")?, files(&package.dir().join("src"), "rs")?].concat())
}

fn files(dir: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path, extension)?);
        } else if path.extension().is_some_and(|found| found == extension) {
            found.push(path);
        }
    }
    Ok(found)
}

/// Writes a program for each example in `page`, and returns how many there are.
fn write_examples(page: &Path, dir: &Path, package: &str) -> Result<usize> {
    let programs = programs(&fs::read_to_string(page)?);
    let folder = page.parent().and_then(Path::file_name).unwrap_or_default().display();
    let stem = page.file_stem().unwrap_or_default().display();
    for (index, program) in programs.iter().enumerate() {
        write_if_changed(&dir.join(format!("{package}-{folder}-{stem}-{index}.rs")), program)?;
    }
    Ok(programs.len())
}

/// The Rust code blocks of Markdown or of doc comments, completed as rustdoc would.
fn programs(page: &str) -> Vec<String> {
    let mut text = String::new();
    for line in page.lines() {
        let line = line.trim_start().trim_start_matches("///").trim_start_matches("//!").trim();
        text += line.strip_prefix("# ").unwrap_or(line);
        text.push('\n');
    }
    let mut programs = Vec::new();
    for block in text.split("\n```").skip(1).step_by(2) {
        let (language, code) = block.split_once('\n').unwrap_or_default();
        if !["", "rust", "no_run", "rust,no_run"].contains(&language) {
            continue;
        }
        if code.contains("fn main(") {
            programs.push(code.to_owned());
        } else {
            programs.push(format!("fn main() {{ let _ = || {{\n{code}\n}}; }}"));
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_rust_blocks_become_programs() {
        let page =
            "A\n```sh\nls\n```\n```rust,no_run\nfn main() {}\n```\n/// ```\n/// # f()\n/// ```";
        assert_eq!(super::programs(page), ["fn main() {}", "fn main() { let _ = || {\nf()\n}; }"]);
    }
}
