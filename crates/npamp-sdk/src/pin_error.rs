use std::collections::BTreeMap;
use std::path::PathBuf;

use npamp_trust::SignerId;
use npamp_wire::Printable;

/// Why a project, or one of its pins, cannot be used.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum PinError {
    #[error("there is no npamp.toml in {} or above it", Printable(.0.display()))]
    NoProject(PathBuf),
    #[error("{}: {}", Printable(.file.display()), Printable(.reason))]
    Malformed { file: PathBuf, reason: String },
    #[error("{} has a merge conflict", Printable(.0.display()))]
    Conflict(PathBuf),
    #[error("{} is of version {version}, which needs a newer npamp", Printable(.file.display()))]
    Version { file: PathBuf, version: i64 },
    #[error("{} is a link, and npamp writes through none in a project", Printable(.0.display()))]
    Link(PathBuf),
    #[error(
        "{0:?} cannot name a pin: use up to 64 letters, digits, '-', '_' and '.', and start with a letter or digit"
    )]
    Name(String),
    #[error("pin {name}: {}", Printable(.reason))]
    Invalid { name: String, reason: String },
    #[error(
        "pin {name}: {item:?} does not name exactly one of the items that changed: {choices:?}"
    )]
    WhichItem { name: String, item: String, choices: Vec<String> },
    #[error("pin {0} is not captured from an MCP server, so it is approved whole")]
    TakenWhole(String),
    #[error("pin {name}: {} is there already, and is not what the origin has: {}", Printable(.place), Printable(.difference))]
    Occupied { name: String, place: String, difference: String },
    #[error("no host's file in {} has an MCP server, and no installer's lock has a skill", Printable(.0.display()))]
    NoServers(PathBuf),
    #[error("{} is left as it is: {}", Printable(.place), Printable(.reason))]
    Untouched { place: String, reason: String },
    #[error("there is a pin {0} already")]
    Exists(String),
    #[error("there is no pin {0:?}")]
    Unknown(String),
    #[error("this project has no npamp.toml at {0:?}")]
    NotAtBase(String),
    #[error("pin {0} is in npamp.toml, but nothing of it has been approved")]
    NotApproved(String),
    #[error("the policy of pin {0} in npamp.toml is not the one that was approved")]
    PolicyEdited(String),
    #[error("not trusted: {}", Printable(.faults.join("; ")))]
    Mismatch { faults: Vec<String> },
    #[error("not trusted: pin {name} was signed by {}, which {} has revoked", .signer.key, .signer.root)]
    Revoked { name: String, signer: SignerId },
    #[error("the origin of pin {name} no longer has the approved {}", Printable(.file))]
    Gone { name: String, file: String },
    #[error("{}, which has not been allowed for this project on this machine", in_words(.actions))]
    Consent {
        /// What each pin would do, by its name.
        actions: BTreeMap<String, String>,
    },
    #[error("pin {name}: {} seems to hold a secret, and npamp.toml is meant for git", Printable(.carrier))]
    Secret { name: String, carrier: String },
    #[error("pin {0}: its URL has a query, which may be a token, and npamp.toml is meant for git")]
    Query(String),
    #[error("pin {0} was changed in npamp.lock while it was being fetched")]
    Overtaken(String),
    #[error("no diff on this machine has shown {0} against what is approved now")]
    NoCandidate(String),
    #[error("diffs have shown several versions of {name}: {}", .digests.iter().map(|digest| format!("{name}@{digest}")).collect::<Vec<_>>().join(", "))]
    SeveralCandidates { name: String, digests: Vec<String> },
}

impl PinError {
    pub(crate) fn unknown(name: &str) -> Self {
        Self::Unknown(name.chars().take(80).collect())
    }
    pub(crate) fn invalid(name: &str) -> impl Fn(String) -> Self {
        move |reason| Self::Invalid { name: name.into(), reason }
    }
}

fn in_words(actions: &BTreeMap<String, String>) -> String {
    let each =
        actions.iter().map(|(name, action)| format!("pin {name} would {}", Printable(action)));
    each.collect::<Vec<_>>().join(", and ")
}
