//! What a server that is started for a capture gets of the environment.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A variable for a server, written `NAME` for the one of our own environment, or `NAME=VALUE`.
#[derive(Clone, Eq, PartialEq)]
pub struct Variable {
    name: String,
    value: Option<String>,
}

impl Variable {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value, unless that comes from our own environment.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }
}

impl FromStr for Variable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, value) = match text.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (text, None),
        };
        if !is_variable_name(name) || text.contains('\0') {
            return Err(Error::VariableSyntax);
        }
        Ok(Self { name: name.into(), value })
    }
}

/// A value may be secret.
impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variable").field("name", &self.name).finish_non_exhaustive()
    }
}

/// What any program needs to run, and `named`.
pub(crate) fn with(named: &[Variable]) -> Result<Vec<(OsString, OsString)>, Error> {
    let mut variables: Vec<_> =
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_needed)).collect();
    for Variable { name, value } in named {
        let value = value.clone().map(OsString::from).or_else(|| std::env::var_os(name));
        variables.push((name.into(), value.ok_or_else(|| Error::VariableUnset(name.clone()))?));
    }
    Ok(variables)
}

pub(crate) fn is_variable_name(name: &str) -> bool {
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    starts_well && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn is_needed(name: &str) -> bool {
    let is_proxy = PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name));
    let is_locale = name.strip_prefix("LC_").is_some_and(|rest| LOCALE_CATEGORIES.contains(&rest));
    // There, a name has no letter case.
    let mut on_windows = NEEDED.iter().chain(NEEDED_ON_WINDOWS).filter(|_| cfg!(windows));
    is_proxy
        || is_locale
        || NEEDED.contains(&name)
        || on_windows.any(|it| it.eq_ignore_ascii_case(name))
}

const NEEDED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "LANG",
    "LANGUAGE",
    "TZ",
    "TMPDIR",
    "TMP",
    "TEMP",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
];
const NEEDED_ON_WINDOWS: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];
const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
/// Those of POSIX. People pass other values as `LC_*` too, since ssh forwards them.
const LOCALE_CATEGORIES: &[&str] =
    &["ALL", "COLLATE", "CTYPE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"];
