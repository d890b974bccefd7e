#![doc = include_str!("../README.md")]

mod entry;
mod host;
mod installed;
mod rewrite;
mod syntax;

use std::fmt;

use serde_json::{Map, Value};

pub use self::entry::{Entry, Guarded, Header, Launch, Unfit, Variable};
pub use self::host::Host;
pub use self::installed::{Installed, InstalledFrom};
pub use self::rewrite::Guard;
use self::syntax::Document;

/// One host's file.
pub struct Config {
    host: Host,
    document: Document,
}

/// Why a file cannot be read or edited. No message quotes the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("it does not parse, at line {0}")]
    Syntax(usize),
    #[error("it repeats a key among its servers, and hosts differ on which counts")]
    RepeatedKey,
    #[error("a comment in the entry would be lost; move it above the entry")]
    Comment,
    #[error("its servers, or their arguments, are not of the usual type")]
    Shape,
    #[error("the entry has changed meanwhile")]
    Changed,
    #[error("it does not parse, or is of a version that npamp does not know")]
    Lock,
}

impl Config {
    /// Reads a file of `host`.
    pub fn parse(host: Host, text: &str) -> Result<Self, Error> {
        let config = Self { host, document: Document::parse(host, text)? };
        config.servers().map(|_| config)
    }

    /// Its servers. What is no table among them, such as a note, is none.
    pub fn entries(&self) -> Vec<Entry> {
        let servers = self.servers().unwrap_or_default();
        let tables = servers.iter().filter(|(_, server)| server.is_object());
        tables.map(|(name, server)| Entry::read(self.host, name, server)).collect()
    }

    /// Puts `guard` in front of a server, if its entry is still as it was read.
    pub fn guard(&mut self, entry: &Entry, guard: &Guard) -> Result<(), Error> {
        let (server, launch) = self.current(entry)?;
        let launch = launch.filter(|_| entry.guarded.is_none()).ok_or(Error::Changed)?;
        self.document.apply(
            self.host,
            &entry.name,
            rewrite::guarding(self.host, &server, &launch, guard),
        )
    }

    /// Takes the guard away from a server, if its entry is still as it was read.
    pub fn restore(&mut self, entry: &Entry) -> Result<(), Error> {
        let (server, _) = self.current(entry)?;
        let guarded = entry.guarded.as_ref().ok_or(Error::Changed)?;
        self.document.apply(self.host, &entry.name, rewrite::restoring(self.host, &server, guarded))
    }

    fn current(&self, entry: &Entry) -> Result<(Value, Option<Launch>), Error> {
        let server = self.servers()?.remove(&entry.name).ok_or(Error::Changed)?;
        let now = Some(Entry::read(self.host, &entry.name, &server)).filter(|now| now == entry);
        Ok((server, now.ok_or(Error::Changed)?.launch.ok()))
    }

    fn servers(&self) -> Result<Map<String, Value>, Error> {
        match self.document.servers(self.host)? {
            Value::Null => Ok(Map::new()),
            Value::Object(servers) => Ok(servers),
            _ => Err(Error::Shape),
        }
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document.fmt(f)
    }
}
