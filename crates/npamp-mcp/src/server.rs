//! Where a server is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use npamp_http::reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use npamp_http::{has_credentials, is_loopback, shown};
use url::Url;

use crate::environment::is_variable_name;
use crate::{Error, Variable};

/// An MCP server.
#[derive(Clone, Eq, PartialEq)]
#[non_exhaustive]
pub enum Server {
    /// A program that speaks on its standard input and output.
    #[non_exhaustive]
    Command {
        /// The program and its arguments.
        argv: Vec<String>,
        /// Its working folder, if not ours.
        dir: Option<PathBuf>,
        /// What it gets of the environment, besides what any program needs to run.
        variables: Vec<Variable>,
    },
    /// An endpoint of Streamable HTTP.
    #[non_exhaustive]
    Url {
        /// `https`, or `http` on loopback.
        url: Url,
        /// Sent with each request.
        headers: Vec<Header>,
    },
}

/// An HTTP header whose value is in an environment variable, written `Name=VARIABLE`, or
/// `Name=Bearer {VARIABLE}` if the variable has only the end of it.
///
/// The variable is read for each request, so this never holds a secret.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Header {
    name: String,
    /// An authentication scheme, or empty.
    scheme: String,
    variable: String,
}

impl Server {
    /// A program, which gets only the variables that any program needs to run. A relative path to it starts from `dir`.
    pub fn command(argv: Vec<String>, dir: Option<PathBuf>) -> Self {
        Self::command_with(argv, dir, Vec::new())
    }

    /// As [`command`](Self::command), with these variables too.
    pub fn command_with(argv: Vec<String>, dir: Option<PathBuf>, variables: Vec<Variable>) -> Self {
        Self::Command { argv, dir, variables }
    }

    /// An endpoint of Streamable HTTP.
    pub fn url(url: Url, headers: Vec<Header>) -> Self {
        Self::Url { url, headers }
    }
}

/// Arguments and a query may be secret.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { argv, dir, .. } => f
                .debug_struct("Command")
                .field("program", &argv.first())
                .field("dir", dir)
                .finish_non_exhaustive(),
            Self::Url { url, headers } => {
                f.debug_struct("Url").field("url", &shown(url)).field("headers", headers).finish()
            }
        }
    }
}

impl Header {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the variable that has its value.
    pub fn variable(&self) -> &str {
        &self.variable
    }

    /// Reads the value of each from the environment. An unset or empty variable is an error.
    pub fn read_all(headers: &[Self]) -> Result<HeaderMap, Error> {
        let mut all = HeaderMap::new();
        for header in headers {
            let name = HeaderName::from_str(&header.name).map_err(|_| Error::HeaderSyntax)?;
            all.append(name, header.value()?);
        }
        Ok(all)
    }

    fn value(&self) -> Result<HeaderValue, Error> {
        let unusable = || Error::HeaderValue(self.name.clone());
        let value = std::env::var_os(&self.variable).ok_or_else(unusable)?;
        let value = value.as_encoded_bytes().trim_ascii();
        if value.is_empty() {
            return Err(unusable());
        }
        let value = [self.scheme.as_bytes(), value].join(&b' ');
        let mut value =
            HeaderValue::from_bytes(value.trim_ascii_start()).map_err(|_| unusable())?;
        value.set_sensitive(true);
        Ok(value)
    }
}

impl FromStr for Header {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, variable) = text.split_once('=').ok_or(Error::HeaderSyntax)?;
        let known = HeaderName::from_str(name).map_err(|_| Error::HeaderSyntax)?;
        let braced = variable.strip_suffix('}').and_then(|start| start.split_once(" {"));
        let (scheme, variable) = braced.unwrap_or(("", variable));
        if !is_variable_name(variable) || !scheme.chars().all(|it| it.is_ascii_alphabetic()) {
            return Err(Error::HeaderSyntax);
        }
        if RESERVED.contains(&known.as_str()) {
            return Err(Error::HeaderReserved(name.into()));
        }
        Ok(Self { name: name.into(), scheme: scheme.into(), variable: variable.into() })
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, scheme, variable } = self;
        if scheme.is_empty() {
            return write!(f, "{name}={variable}");
        }
        write!(f, "{name}={scheme} {{{variable}}}")
    }
}

/// Refuses a URL that nothing would vouch for, or that holds a password.
pub(crate) fn check(url: &Url) -> Result<(), Error> {
    let is_protected = url.scheme() == "https" || url.scheme() == "http" && is_loopback(url);
    if has_credentials(url) || !is_protected {
        return Err(Error::Url { url: shown(url) });
    }
    Ok(())
}

const RESERVED: [&str; 10] = [
    "accept",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];
