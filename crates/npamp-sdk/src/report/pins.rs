//! The reports of a project's verbs.

use std::cmp::Reverse;
use std::fmt;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::fetched::path_as_text;
use super::{Changes, Document, Failure};
use crate::{Error, Events, Result, Warning};

/// What came of a verb that goes on after a pin has failed.
#[derive(Debug)]
#[must_use = "some pins may have failed"]
#[non_exhaustive]
pub struct Outcome<T> {
    /// What came of the other pins.
    pub done: T,
    /// The one with the highest exit status comes first.
    pub failures: Vec<Failed>,
}

/// A pin that failed. It displays as its error, with its name if that lacks it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failed {
    /// Its name.
    pub pin: String,
    /// Why.
    pub error: Error,
}

/// A pin that was added, approved or removed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approved {
    /// The pin's name.
    pub pin: String,
    /// Its folder, or the first of those that it is kept in.
    pub dir: PathBuf,
    /// The file to give a loader, from which its sources and references resolve; `None` if it was removed.
    pub entry: Option<PathBuf>,
    /// Names its documents and policy exactly; `None` if it was removed.
    pub digest: Option<String>,
    /// Its main document, if it was fetched just now from anything but an MCP server.
    pub main: Option<Document>,
    /// If it was added just now, all of it as changes from nothing. See [`Changes::inventory`].
    pub taken: Option<Changes>,
}

/// What `update` was told of each pin that had changed.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Updated {
    /// Those that were approved, and those that were only renewed.
    pub approved: Vec<Approved>,
    /// The names of the others.
    pub declined: Vec<String>,
}

/// A pin whose folder matches the lock.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// The pin's name.
    pub pin: String,
    /// What was wrong with its folder, and has been mended.
    pub mended: Vec<String>,
}

/// Every pin of some projects, as this machine has it. It serialises to `status --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether no pin is wrong, and there are no `faults`.
    pub ok: bool,
    /// By project, and then by name.
    pub pins: Vec<PinStatus>,
    /// What is wrong with a project itself, such as a lock that cannot be read or a server that is not guarded.
    pub faults: Vec<String>,
}

/// One pin. What it says of signers is the lock's word, and is not verified again.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PinStatus {
    /// Its project's folder, from the folder that was asked about.
    #[serde(serialize_with = "path_as_text")]
    pub project: PathBuf,
    /// Its name.
    pub pin: String,
    /// Where it comes from, without any query.
    pub origin: Option<String>,
    /// Names its approved documents and policy exactly.
    pub digest: Option<String>,
    /// The commit that it was approved from.
    pub commit: Option<String>,
    /// The places that it is kept in, unless that is `pinned/NAME`.
    pub into: Vec<String>,
    /// The name of its release.
    pub release: Option<String>,
    /// That release's serial.
    pub serial: Option<u64>,
    /// The handles of the trusted keys that stand behind it, and any Sigstore identity.
    pub signers: Vec<String>,
    /// When its release or a key binding ends, in RFC 3339.
    pub valid_until: Option<String>,
    /// Whether an agent may read it.
    pub state: PinState,
    /// Why not, if it may not.
    pub fault: Option<String>,
    /// What a guard of this machine has withheld of it lately, the latest first.
    pub withheld: Vec<Withheld>,
}

/// A definition that an MCP server gave, and that its host did not get.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Withheld {
    /// Such as `tool:search`. It is the server's text.
    pub item: String,
    /// When, in RFC 3339.
    pub at: String,
}

/// A server that `init` has put behind the guard, or a skill that it has adopted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Guarded {
    /// Its pin's name.
    pub pin: String,
    /// The hosts' files that were edited for it.
    pub files: Vec<String>,
    /// The folders that the skill is kept in. A server has none.
    pub kept_in: Vec<String>,
}

/// The first three let an agent read the pin.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum PinState {
    /// Its folder matches the lock.
    Ok,
    /// So it does, but its release has expired.
    Expired,
    /// So it does, but `npamp.toml` no longer has it.
    Undeclared,
    /// Nothing of it has been approved under the policy that `npamp.toml` has.
    Unapproved,
    /// Its signer has been revoked.
    Revoked,
    /// Its folder does not match the lock, or cannot be read.
    Altered,
}

impl<T> Outcome<T> {
    pub(crate) fn new(done: T, mut failures: Vec<Failed>) -> Self {
        failures.sort_by_key(|failed| Reverse(failed.error.kind() as u8));
        Self { done, failures }
    }

    /// Fails as the first failure does. Its error may not name its pin, so each is a warning too.
    pub(crate) fn whole(self, events: &Events) -> Result<T> {
        for (position, failed) in self.failures.iter().enumerate() {
            if position > 0 || !matches!(failed.error, Error::Pin(_)) {
                events.warn(Warning::PinFailed(failed.to_string()));
            }
        }
        self.failures.into_iter().next().map_or(Ok(self.done), |first| Err(first.error))
    }

    /// The members of `done`, those of the first failure, and a list of all failures.
    pub(super) fn json_with<D: Serialize>(&self, done: D) -> impl Serialize + use<'_, T, D> {
        let failure = |failed: &Failed| Failure::from(&failed.error);
        let failures =
            self.failures.iter().map(|it| FailedJson { pin: &it.pin, failure: failure(it) });
        OutcomeJson {
            first: self.failures.first().map(failure),
            failures: failures.collect(),
            done,
        }
    }
}

impl<T> From<T> for Outcome<T> {
    fn from(done: T) -> Self {
        Self::new(done, Vec::new())
    }
}

/// As `sync --json` prints it.
impl Serialize for Outcome<Vec<Synced>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            ok: bool,
            pins: &'a [Synced],
        }
        self.json_with(Json { ok: self.failures.is_empty(), pins: &self.done })
            .serialize(serializer)
    }
}

#[derive(Serialize)]
struct OutcomeJson<'a, D> {
    #[serde(flatten)]
    first: Option<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<FailedJson<'a>>,
    #[serde(flatten)]
    done: D,
}

#[derive(Serialize)]
struct FailedJson<'a> {
    pin: &'a str,
    #[serde(flatten)]
    failure: Failure,
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.error {
            Error::Pin(error) => error.fmt(f),
            error => write!(f, "pin {}: {error}", self.pin),
        }
    }
}

impl fmt::Display for PinState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Expired => "expired",
            Self::Undeclared => "undeclared",
            Self::Unapproved => "unapproved",
            Self::Revoked => "revoked",
            Self::Altered => "altered",
        })
    }
}

impl Serialize for PinState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
