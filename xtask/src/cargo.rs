//! Running Cargo and other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Cargo with these arguments, which have spaces between.
pub(crate) fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments.split_whitespace());
    // Build scripts watch the variables that `cargo run` set for us, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{:?} ended with {}", command.get_program(), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds binaries, and returns their paths.
pub(crate) fn build(arguments: &str) -> Result<Vec<String>> {
    let messages = output(
        cargo("build --message-format json-render-diagnostics").args(arguments.split_whitespace()),
    )?;
    let path = |line| {
        Some(
            serde_json::from_str::<serde_json::Value>(line).ok()?["executable"]
                .as_str()?
                .to_owned(),
        )
    };
    Ok(messages.lines().filter_map(path).collect())
}

/// The one of `binaries` with this name.
pub(crate) fn named<'a>(binaries: &'a [String], name: &str) -> Result<&'a String> {
    let found = binaries.iter().find(|path| std::path::Path::new(path).ends_with(name));
    found.with_context(|| format!("Cargo built no {name}"))
}
