//! The groups of options that commands share, and what each one builds.

mod documents;
mod identity;
mod listen;
mod target;
mod trust;
pub(crate) mod values;

use std::path::PathBuf;

use npamp_store::Home;

pub(crate) use self::documents::{Documents, MappingOption, Proving};
pub(crate) use self::identity::{Identity, signing_keys};
pub(crate) use self::listen::Listen;
pub(crate) use self::target::Target;
pub(crate) use self::trust::Trust;
use crate::failure::{Failure, Result};

/// `$NPAMP_HOME`, else the platform's data folder.
pub(crate) fn home() -> Result<Home> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let data =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let platform = || variable("XDG_DATA_HOME").or_else(|| Some(std::env::home_dir()?.join(data)));
    let found = variable("NPAMP_HOME").or_else(|| Some(platform()?.join("npamp")));
    found
        .map(Home::new)
        .ok_or_else(|| Failure::local("there is no folder for state").hint("set NPAMP_HOME"))
}

/// A repeated flag's values, or else those in `variable` with colons between.
fn or_variable(values: &[PathBuf], variable: &str) -> Vec<PathBuf> {
    match std::env::var_os(variable) {
        Some(list) if values.is_empty() && !list.is_empty() => {
            std::env::split_paths(&list).collect()
        }
        _ => values.to_vec(),
    }
}
