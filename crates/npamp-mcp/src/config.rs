//! The bounds on a server, and the secrets that nothing may repeat.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use url::Url;

use crate::{Error, Notice};

/// The bounds on a server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The most octets in one message, in all pages of a listing, and in a catalog.
    pub max_size: usize,
    /// The longest that a capture may take, or a guard may wait for an answer that it may have withheld.
    pub timeout: Duration,
    /// CA certificates in DER, to trust in place of the system's.
    pub authorities: Vec<Vec<u8>>,
    /// Environment variables that a program does not inherit.
    pub withheld_variables: Vec<String>,
    /// What errors, notices and logs must not repeat, though the server does.
    pub secrets: Secrets,
    /// Where the tokens of remote servers are kept. Without it, there is no login.
    pub logins: Option<Arc<dyn Logins>>,
}

impl Config {
    /// Keeps a deadline within what an `Instant` can hold.
    pub(crate) const LONGEST: Duration = Duration::from_hours(366 * 24);
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_size: 128 << 20,
            timeout: Duration::from_mins(10),
            authorities: Vec::new(),
            withheld_variables: Vec::new(),
            secrets: Secrets::default(),
            logins: None,
        }
    }
}

/// One record for each server's URL, which only its owner may read. The methods block.
pub trait Logins: fmt::Debug + Send + Sync {
    /// The record, if there is one.
    fn read(&self, server: &Url) -> io::Result<Option<Vec<u8>>>;

    /// Replaces the record, whole or not at all.
    fn write(&self, server: &Url, record: &[u8]) -> io::Result<()>;

    /// Makes other processes wait until the handle is dropped.
    fn lock(&self, server: &Url) -> io::Result<Box<dyn Send>>;
}

/// Values that a server was given, and that it may repeat.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// `text` without them. An excerpt may end in the start of one, which goes too.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, HIDDEN);
            let Some(cut) = text.strip_suffix('…') else { continue };
            let mut starts =
                secret.char_indices().skip(1).map(|(end, _)| &secret[..end]).collect::<Vec<_>>();
            starts.reverse();
            if let Some(before) = starts.into_iter().find_map(|start| cut.strip_suffix(start)) {
                text = format!("{before}…");
            }
        }
        text
    }

    pub(crate) fn hide_in_error(&self, mut error: Error) -> Error {
        if let Error::Refused { message: text, .. }
        | Error::Unreadable { start: text, .. }
        | Error::Revision(text)
        | Error::RepeatedTool(text)
        | Error::RepeatedCursor(text) = &mut error
        {
            *text = self.hide(text);
        }
        error
    }

    pub(crate) fn hide_in_notice(&self, mut notice: Notice) -> Notice {
        if let Notice::Noise(text)
        | Notice::Declined(text)
        | Notice::Unlisted(text)
        | Notice::Unchecked(text)
        | Notice::New { item: text, .. }
        | Notice::Changed { item: text, .. } = &mut notice
        {
            *text = self.hide(text);
        }
        notice
    }
}

impl FromIterator<String> for Secrets {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        Self(values.into_iter().filter(|value| !value.is_empty()).collect())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

pub(crate) const HIDDEN: &str = "<hidden>";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_whole_and_where_an_excerpt_cuts_it() {
        let secrets = Secrets::from_iter(["hunter22".to_owned()]);
        assert_eq!(secrets.hide("no hunter22, hunter22"), "no <hidden>, <hidden>");
        assert_eq!(secrets.hide("bad token hunte…"), "bad token …");
    }
}
