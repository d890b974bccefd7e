//! The passphrase of an encrypted key: from its variable, or else from the terminal.

use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use npamp_sdk::keys::{PASSPHRASE_VARIABLE, Passphrase};
use npamp_sdk::wire::Printable;

use crate::failure::{Failure, Result};

/// The passphrase of the key that the user called `name`.
pub(crate) fn of_key(name: &Path) -> Result<Passphrase> {
    if let Some(value) = std::env::var_os(PASSPHRASE_VARIABLE) {
        return from_variable(value);
    }
    let name = Printable(name.display());
    if !stderr().is_terminal() {
        return Err(unavailable(&format!("the key {name} is encrypted")));
    }
    ask(&format!("Passphrase for {name}: "))
}

/// The passphrase for a new key. A typing mistake would lose the key, so it is asked for twice.
pub(crate) fn for_new_key() -> Result<Passphrase> {
    if let Some(value) = std::env::var_os(PASSPHRASE_VARIABLE) {
        return from_variable(value);
    }
    if !stderr().is_terminal() {
        return Err(unavailable("--encrypt needs a passphrase"));
    }
    let passphrase = ask("New passphrase: ")?;
    if ask("The same again: ")? != passphrase {
        return Err(Failure::local("the two passphrases differ, so no key was made"));
    }
    Ok(passphrase)
}

/// Whether a prompt is open. Ending the process then would leave the terminal without echo.
pub(crate) fn is_being_asked() -> bool {
    IS_BEING_ASKED.load(Ordering::Relaxed)
}

fn from_variable(value: OsString) -> Result<Passphrase> {
    if value.is_empty() {
        return Err(Failure::local(format!("{PASSPHRASE_VARIABLE} is set, but empty"))
            .with_hint("give it the passphrase, or unset it to be asked"));
    }
    // These come from the file that it was saved in, and nobody could type them at the prompt.
    if value.to_string_lossy().contains(['\r', '\n', '\u{feff}']) {
        return Err(Failure::local(format!("{PASSPHRASE_VARIABLE} has a line ending or a BOM"))
            .with_hint("save the passphrase without it"));
    }
    Ok(Passphrase::new(value.into_encoded_bytes())?)
}

fn ask(prompt: &str) -> Result<Passphrase> {
    IS_BEING_ASKED.store(true, Ordering::Relaxed);
    let typed = rpassword::prompt_password(prompt);
    IS_BEING_ASKED.store(false, Ordering::Relaxed);
    match typed {
        Ok(typed) => Ok(Passphrase::new(typed)?),
        Err(cause) => {
            Err(Failure::local(format!("the terminal gave no passphrase: {cause}")).with_hint(HINT))
        }
    }
}

fn unavailable(need: &str) -> Failure {
    Failure::local(format!("{need}, and there is no terminal to ask on")).with_hint(HINT)
}

static IS_BEING_ASKED: AtomicBool = AtomicBool::new(false);
const HINT: &str = "put the passphrase in NPAMP_PASSPHRASE";
