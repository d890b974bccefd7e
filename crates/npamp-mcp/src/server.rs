//! Where a server is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use reqwest::header::HeaderName;
use url::{Host, Url};

use crate::Error;
use crate::error::excerpt;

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

/// An HTTP header whose value is in an environment variable, written `Name=VARIABLE`.
///
/// The variable is read for each request, so this never holds a secret.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Header {
    pub(crate) name: String,
    pub(crate) variable: String,
}

impl Server {
    /// A program, which inherits the environment. A relative path to it starts from `dir`.
    pub fn command(argv: Vec<String>, dir: Option<PathBuf>) -> Self {
        Self::Command { argv, dir }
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
            Self::Command { argv, dir } => f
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

impl FromStr for Header {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, variable) = text.split_once('=').ok_or(Error::HeaderSyntax)?;
        let known = HeaderName::from_str(name).map_err(|_| Error::HeaderSyntax)?;
        let starts_well = variable.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(Error::HeaderSyntax);
        }
        if RESERVED.contains(&known.as_str()) {
            return Err(Error::HeaderReserved(name.into()));
        }
        Ok(Self { name: name.into(), variable: variable.into() })
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.variable)
    }
}

/// Refuses a URL that nothing would vouch for, or that holds a password.
pub(crate) fn check(url: &Url) -> Result<(), Error> {
    let has_credentials = !url.username().is_empty() || url.password().is_some();
    let is_protected = url.scheme() == "https" || url.scheme() == "http" && is_loopback(url);
    if has_credentials || !is_protected {
        return Err(Error::Url { url: shown(url) });
    }
    Ok(())
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `url` without the parts that may be secret.
pub(crate) fn shown(url: &Url) -> String {
    let mut url = url.clone();
    url.set_query(None);
    url.set_fragment(None);
    let _ = url.set_password(None);
    let _ = url.set_username("");
    excerpt(url.as_str())
}

const RESERVED: [&str; 8] = [
    "accept",
    "content-length",
    "content-type",
    "host",
    "mcp-method",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];
