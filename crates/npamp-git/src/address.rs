//! Naming a file or a folder of a remote repository, as pip and uv do.
//!
//! An address may come from a cloned project. So it is parsed into parts that git can take for nothing else.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::Error;

/// `git+URL[@REF][#subdirectory=PATH]`, over https, ssh or file. It holds no password.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Address {
    url: Url,
    reference: Option<String>,
    path: String,
    /// A page's URL does not show where a branch's name ends and the path starts.
    is_page: bool,
}

impl Address {
    /// Whether `text` is meant as one, though it may be malformed. The URL of a page on GitHub is.
    pub fn is_meant(text: &str) -> bool {
        after_prefix(text).is_some_and(|rest| rest.contains("://")) || page(text).is_some()
    }

    /// The repository.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// A branch, a tag or a commit. Without one, the default branch is meant.
    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// The path from the top of the repository, which is `""`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The same, at another path.
    pub fn with_path(&self, path: &str) -> Result<Self, Error> {
        Ok(Self { path: checked_path(path)?, is_page: false, ..self.clone() })
    }

    /// The same, at another branch, tag or commit.
    pub fn with_reference(&self, reference: &str) -> Result<Self, Error> {
        Ok(Self { reference: Some(checked_reference(reference)?), is_page: false, ..self.clone() })
    }

    /// What a page's URL means if the branch's name has one more `/`.
    pub fn other_reading(&self) -> Option<Self> {
        let (name, path) = self.path.split_once('/').unwrap_or((&self.path, ""));
        let reference = self.reference.as_ref().filter(|_| self.is_page && !name.is_empty())?;
        let reference = Some(checked_reference(&format!("{reference}/{name}")).ok()?);
        Some(Self { reference, path: path.into(), ..self.clone() })
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Some(page) = page(text) {
            return page;
        }
        let rest = after_prefix(text).ok_or(Error::Address("it must start with git+"))?;
        let mut url = Url::parse(rest).map_err(|_| {
            Error::Address(
                "it has no URL; over ssh, write git+ssh://git@HOST/OWNER/REPO, with no colon",
            )
        })?;
        let path = match url.fragment() {
            None => "",
            Some(fragment) => fragment
                .strip_prefix(SUBDIRECTORY)
                .filter(|path| !path.contains('&'))
                .ok_or(Error::Address("only subdirectory=PATH may follow the #"))?,
        };
        let path = checked_path(&decoded(path)?)?;
        url.set_fragment(None);
        let whole = url.path().to_owned();
        let reference = match whole.rsplit_once('@') {
            Some((repository, reference)) => {
                url.set_path(repository);
                Some(checked_reference(&decoded(reference)?)?)
            }
            None => None,
        };
        check_url(&url)?;
        Ok(Self { url, reference, path, is_page: false })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'&').add(b'?');
        const IN_REFERENCE: &AsciiSet = &ESCAPED.add(b'@');
        write!(f, "git+{}", self.url)?;
        match &self.reference {
            Some(reference) => write!(f, "@{}", utf8_percent_encode(reference, IN_REFERENCE))?,
            // Or the end of the repository's name would be read as one.
            None if self.url.path().contains('@') => f.write_str("@HEAD")?,
            None => {}
        }
        if self.path.is_empty() {
            return Ok(());
        }
        write!(f, "#{SUBDIRECTORY}{}", utf8_percent_encode(&self.path, ESCAPED))
    }
}

fn after_prefix(text: &str) -> Option<&str> {
    let (prefix, rest) = text.trim().split_at_checked("git+".len())?;
    prefix.eq_ignore_ascii_case("git+").then_some(rest)
}

/// `https://github.com/OWNER/REPO`, with or without `/tree/REF/PATH` or `/blob/REF/PATH`.
fn page(text: &str) -> Option<Result<Address, Error>> {
    let mut url =
        Url::parse(text).ok().filter(|url| url.origin().ascii_serialization() == GITHUB)?;
    let whole = url.path().trim_end_matches('/').to_owned();
    let (repository, rest) = match whole.splitn(6, '/').collect::<Vec<_>>()[..] {
        ["", owner, name] => (format!("/{owner}/{name}"), None),
        ["", owner, name, "tree" | "blob", reference, ref path @ ..] => {
            (format!("/{owner}/{name}"), Some((reference, path.concat())))
        }
        _ => return None,
    };
    url.set_path(&repository);
    url.set_query(None);
    url.set_fragment(None);
    let checked = || {
        check_url(&url)?;
        let (reference, path) = match rest {
            Some((reference, path)) => {
                (Some(checked_reference(&decoded(reference)?)?), checked_path(&decoded(&path)?)?)
            }
            None => (None, String::new()),
        };
        Ok(Address { url, reference, path, is_page: true })
    };
    Some(checked())
}

fn check_url(url: &Url) -> Result<(), Error> {
    // ssh takes a word that starts with a hyphen for an option, and may give either word to a shell.
    let is_plain = |word: &str| {
        !word.starts_with('-')
            && word.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._[]:".contains(&it))
    };
    let host = url.host_str().unwrap_or_default();
    let reason = match url.scheme() {
        "https" | "ssh" | "file"
            if url.password().is_some() || url.username().len() > MAX_USER_LEN =>
        {
            "it seems to hold a password or a token; leave that to git's credential helper"
        }
        "https" | "ssh" | "file" if url.query().is_some() => "it may have no query",
        "https" | "ssh" | "file" if decoded(url.path())?.contains(char::is_control) => {
            "its path has a control character"
        }
        "file" if host.is_empty() => return Ok(()),
        "file" => "a local repository is git+file:///PATH, with its whole path",
        "https" | "ssh" if !host.is_empty() && is_plain(host) && is_plain(url.username()) => {
            return Ok(());
        }
        "https" | "ssh" => "its host or its user is not a plain name",
        _ => "it must be over https, ssh or file",
    };
    Err(Error::Address(reason))
}

/// By `git check-ref-format`, and nothing that a refspec or an option starts with.
pub(crate) fn checked_reference(reference: &str) -> Result<String, Error> {
    let is_special = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
    let is_name = |name: &str| !name.is_empty() && !name.starts_with('.');
    let is_plain = !reference.starts_with(['-', '+']) && !reference.contains(is_special);
    if is_plain
        && reference.split('/').all(is_name)
        && !reference.contains("..")
        && !reference.contains("@{")
    {
        return Ok(reference.into());
    }
    Err(Error::Address("what follows the @ is not the name of a branch, a tag or a commit"))
}

fn checked_path(path: &str) -> Result<String, Error> {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.contains(&"..") || path.contains(char::is_control) {
        return Err(Error::Address("its subdirectory climbs with .., or has a control character"));
    }
    Ok(names.join("/"))
}

fn decoded(text: &str) -> Result<String, Error> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| Error::Address("it has an escape that is not UTF-8"))?.into())
}

const SUBDIRECTORY: &str = "subdirectory=";
const GITHUB: &str = "https://github.com";
/// The tokens of GitHub and GitLab are longer.
const MAX_USER_LEN: usize = 25;
