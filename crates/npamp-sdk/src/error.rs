use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use humantime::format_rfc3339_seconds;
use npamp_cc_doc::{AgreementError, ErrorCode};
use npamp_crypto::{KeyAlg, PeerHandle};
use npamp_model::SnapshotError;
use npamp_net::{ConnectError, LocatorError};
use npamp_session::Profile;
use npamp_store::{Finding, Loaded};
use npamp_trust::{FormatError, Refusal, SignerId};
use npamp_wire::Printable;

use crate::report::Failure;
use crate::{PinError, Warning};

/// Why a verb failed. Whatever it would have replaced stays as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller asked for something that cannot be.
    #[error(transparent)]
    Misuse(#[from] Misuse),
    /// The locator is malformed, or does not suit the verb.
    #[error(transparent)]
    Locator(#[from] LocatorError),
    /// There is no association.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// A set was not carried. The message starts with the error's name.
    #[error("{code}: {0}", code = .0.code())]
    Carriage(#[from] npamp_cc_doc::Error),
    /// A query or subscription failed.
    #[error("{code}: {0}", code = .0.code())]
    Discovery(#[from] npamp_disc::Error),
    /// A web host gave nothing, or nothing that may be used.
    #[error(transparent)]
    Web(npamp_web::Error),
    /// A bundled view would still refer to files that nothing vouches for.
    #[error("not trusted: the view would still refer to {}, which nothing verified", list_references(.0))]
    External(Vec<String>),
    /// A loader would read sources or referenced files that nothing vouches for.
    #[error("not trusted: {}", Printable(.0.join("; ")))]
    Uncovered(Vec<String>),
    /// Nothing in a folder proves anything of this file.
    #[error("not trusted: {} has no release and no signature that could be checked", Printable(.0))]
    Unproven(String),
    /// The documents verify now, but not for as long as was asked.
    #[error("not trusted for long enough: consumers refuse these documents from {}", format_rfc3339_seconds(*.0))]
    Expiring(SystemTime),
    /// An origin put a secret that it was given into what it sent.
    #[error("the origin repeats the value of {0} in its documents, so they are not written")]
    Echo(String),
    /// A document cannot be made into one view.
    #[error("the document cannot be bundled: {}", Printable(.0))]
    Unbundlable(String),
    /// The documents do not meet the policy, or are older than some seen before.
    #[error("not trusted: {0}")]
    NotTrusted(#[from] Refusal),
    /// A folder's files are not those that were signed.
    #[error("not trusted: {}{}", .refusal.as_ref().map(|refusal| format!("{refusal}; ")).unwrap_or_default(), Printable(.causes.join("; ")))]
    Altered {
        /// What the policy made of them, if it has keys.
        refusal: Option<Box<Refusal>>,
        /// Each file that changed, and how if that is known.
        causes: Vec<String>,
    },
    /// A folder has further files that could be taken for its sources.
    #[error("not trusted: {}", Printable(.0.join("; ")))]
    Ambiguous(Vec<String>),
    /// A project or one of its pins cannot be used as it is.
    #[error(transparent)]
    Pin(#[from] PinError),
    /// git gave no answer.
    #[error("{}", Printable(.0))]
    Git(#[from] npamp_git::Error),
    /// Nothing was signed.
    #[error(transparent)]
    Unpublishable(#[from] Unpublishable),
    /// A local file or folder cannot be used.
    #[error(transparent)]
    Store(npamp_store::Error),
    /// A bucket cannot be used.
    #[error("{}", Printable(.0))]
    Bucket(Box<dyn std::error::Error + Send + Sync>),
    /// A local key or the system's generator failed.
    #[error(transparent)]
    Crypto(#[from] npamp_crypto::Error),
    /// A server cannot listen.
    #[error("cannot listen on {}: {cause}", Printable(.address))]
    Listen {
        /// As it was given.
        address: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// Neither the settings nor the platform name a folder for state.
    #[error("there is no folder for state")]
    NoHome,
    /// A local file, such as a pipe, kept the verb waiting past its time limit.
    #[error("a local file was still not ready after {0:?}, the time limit")]
    Blocked(Duration),
    /// The system gave no thread or runtime.
    #[error(transparent)]
    System(io::Error),
    /// An MCP server gave no catalog, or cannot be held to one.
    #[error(transparent)]
    Mcp(#[from] npamp_mcp::Error),
}

/// A caller's mistake.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Misuse {
    #[error("a release's name and a threshold need a key")]
    NoTrustedKey,
    #[error(transparent)]
    Policy(Refusal),
    #[error("a trusted key is given by a handle, but {0}")]
    Handle(npamp_crypto::Error),
    #[error("there is no mapping {name:?}; use one of {}", .known.join(", "))]
    UnknownMapping { name: String, known: Vec<&'static str> },
    #[error("{} has documents of several mappings: {}", Printable(.folder.display()), .fitting.join(", "))]
    SeveralMappings { folder: PathBuf, fitting: Vec<&'static str> },
    /// It has the origin of each.
    #[error("the folder is no skill or plugin itself, but has {}: {}", .0.len(), list_references(.0))]
    WhichFolder(Vec<String>),
    #[error("{what} cannot be trusted for OMS signatures: {cause}")]
    OmsSigner { what: String, cause: npamp_trust::npamp_oms::Error },
    #[error(
        "an OMS signature has one signer, so a policy takes one ECDSA key, or else root certificates"
    )]
    SeveralOmsSigners,
    #[error("the {profile} profile needs an {needed} identity, but the one given is {found}")]
    IdentityAlg { profile: Profile, needed: KeyAlg, found: KeyAlg },
    #[error("the {0} profile needs generation 3")]
    Generation(Profile),
    #[error(transparent)]
    Agreement(#[from] AgreementError),
    #[error("{0} is an identity key, which must not sign documents")]
    IdentityKey(PeerHandle),
    #[error("there is no key to sign with")]
    NoSigningKey,
    #[error("the serial must be above the last one, {last}")]
    Serial { last: u64 },
    #[error(transparent)]
    Statement(FormatError),
    #[error("a push has no catalog entry and no Class OPAQUE")]
    PushTarget,
    #[error("{} has proofs or more than 500 KiB, which a notification cannot carry", Printable(.0))]
    Notification(String),
    #[error("an inbox needs at least one peer that may push")]
    NoPusher,
    #[error("{0:?} is not of the form s3://bucket/prefix")]
    BucketUrl(String),
    #[error("{name} {fault}")]
    BucketVariable { name: String, fault: &'static str },
    #[error("{} is not a document: {}", Printable(.file.display()), Printable(.reason))]
    NotADocument { file: PathBuf, reason: String },
    #[error("{} is of the mapping {mapping}, and what would replace it is not: {}", Printable(.copy.display()), Printable(.reason))]
    NotLikeCopy { copy: PathBuf, mapping: &'static str, reason: String },
    #[error("the origin is no URL, and no file or folder has its name; {0}")]
    NoOrigin(LocatorError),
    #[error("the URL cannot be read: {0}")]
    UrlSyntax(String),
    #[error(transparent)]
    Url(npamp_web::Error),
    #[error("{}", if .0.is_empty() { "the pin has no sources".into() } else { format!("name one of the pin's sources: {}", list_references(.0)) })]
    WhichSource(Vec<String>),
    #[error("an export goes to a local folder or to s3://bucket/prefix, not to another URL")]
    ExportToUrl,
    #[error("the tree starts at {}, so an export in place goes there", Printable(.0.display()))]
    ExportBelowTop(PathBuf),
    #[error("this build has no object storage")]
    NoObjectStorage,
    #[error("each outside signer needs one public key")]
    UnpairedSigner,
    #[error("this build cannot verify Sigstore bundles")]
    NoSigstore,
    #[error("a Sigstore policy needs both an identity and its issuer")]
    HalfAnIdentity,
    #[error("{0}")]
    Sigstore(String),
    #[error("a countersignature needs a trusted key or identity to check the release with")]
    NobodyToCountersign,
    #[error("a revocation's serial must be below 2^53, since the next release has to pass it")]
    RevocationSerial,
    #[error("the address to advertise must be HOST:PORT, not {0:?}")]
    Advertise(String),
    #[error("only a URL takes a header")]
    HeaderWithoutUrl,
    #[error("one file has one mapping")]
    MappingsOfAFile,
}

/// Why a folder was not signed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Unpublishable {
    #[error("{}: {}", Printable(.file.display()), Printable(.reason))]
    Review { file: PathBuf, reason: String },
    #[error("{}: {cause}", Printable(.file.display()))]
    DamagedRelease { file: PathBuf, cause: FormatError },
    #[error(
        "the folder's release has the serial {0}, and npamp neither signs nor counts on from one near or above 2^53"
    )]
    HugeSerial(u64),
    #[error(
        "the folder has the serial {0}, which is ahead of the clock, and none of these keys signed it"
    )]
    ForeignSerial(u64),
    #[error(
        "the serial must pass {0}, that of a revocation, or consumers who saw the revoked key's release refuse it"
    )]
    BelowRevocation(u64),
    #[error("it expires at {}, which has passed", format_rfc3339_seconds(*.0))]
    Expired(SystemTime),
    #[error("consumers would refuse it: {0}")]
    Refused(Refusal),
    #[error("consumers would refuse the folder for its release: {0}")]
    Outdated(Refusal),
    #[error("{}", Printable(.0.join("; ")))]
    Uncovered(Vec<String>),
    #[error("{}", Printable(.0.join("; ")))]
    Ambiguous(Vec<String>),
    #[error("nothing in this folder shows that {key} signs for {root}")]
    NotBound { key: PeerHandle, root: PeerHandle },
    #[error("the folder's release is valid until {}, and npamp countersigns none that lasts over ten years", format_rfc3339_seconds(*.0))]
    DistantExpiry(SystemTime),
    #[error("{}: {cause}", Printable(.file.display()))]
    Signing { file: PathBuf, cause: FormatError },
    #[error("{} has revoked {}", .0.root, .0.key)]
    Revoked(SignerId),
    #[error("{}", Printable(.0.join("; ")))]
    DamagedRevocation(Vec<String>),
    #[error("the path {path:?} cannot be stored everywhere: {reason}")]
    Unportable { path: String, reason: String },
    #[error("the folder has no release to countersign")]
    NoRelease,
    #[error(
        "the release lists a source or a tree that is not here, and a signer vouches only for what it has"
    )]
    Incomplete,
    #[error("warnings count as failures, and there {}", if .0.len() == 1 { "was one".into() } else { format!("were {}", .0.len()) })]
    Strict(Vec<Warning>),
}

impl Error {
    /// Fails if there are `causes`, each of which names a file that is not as it was signed.
    pub(crate) fn if_altered(causes: Vec<String>) -> Result<(), Self> {
        if causes.is_empty() { Ok(()) } else { Err(Self::Altered { refusal: None, causes }) }
    }

    /// Fails if the folder must have a tree, and has none that a policy could be shown.
    pub(crate) fn if_tree_is_lost(folder: &Loaded) -> Result<(), Self> {
        let is_lost = folder.needs_tree() && folder.bundle.tree.is_none();
        if is_lost { Self::if_altered(folder.stale()) } else { Ok(()) }
    }

    /// Fails if the folder has a further file that could be taken for a source.
    pub(crate) fn if_ambiguous(folder: &Loaded) -> Result<(), Self> {
        let files = folder.found(&[Finding::Ambiguous]);
        if files.is_empty() { Ok(()) } else { Err(Self::Ambiguous(files)) }
    }

    /// The error's class.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Misuse(_) | Self::Locator(_) => ErrorKind::Usage,
            Self::Web(error) => web_kind(error),
            Self::Mcp(error) => kind_of_mcp(error),
            Self::Pin(error) => pin_kind(error),
            Self::Git(error) => git_kind(error),
            Self::Connect(_) => ErrorKind::NoAssociation,
            Self::Carriage(_) | Self::Discovery(_) => ErrorKind::Carriage,
            Self::NotTrusted(_)
            | Self::Altered { .. }
            | Self::Ambiguous(_)
            | Self::External(_)
            | Self::Uncovered(_)
            | Self::Unproven(_)
            | Self::Expiring(_) => ErrorKind::NotTrusted,
            Self::Unpublishable(_)
            | Self::Unbundlable(_)
            | Self::Echo(_)
            | Self::Store(_)
            | Self::Bucket(_)
            | Self::Crypto(_)
            | Self::Listen { .. }
            | Self::NoHome
            | Self::Blocked(_)
            | Self::System(_) => ErrorKind::Local,
        }
    }
}

fn pin_kind(error: &PinError) -> ErrorKind {
    match error {
        PinError::Name(_)
        | PinError::Invalid { .. }
        | PinError::WhichItem { .. }
        | PinError::TakenWhole(_) => ErrorKind::Usage,
        PinError::NotApproved(_)
        | PinError::PolicyEdited(_)
        | PinError::Revoked { .. }
        | PinError::Mismatch { .. } => ErrorKind::NotTrusted,
        PinError::Gone { .. } => ErrorKind::Changed,
        _ => ErrorKind::Local,
    }
}

fn git_kind(error: &npamp_git::Error) -> ErrorKind {
    use npamp_git::Error;
    match error {
        Error::Address(_) => ErrorKind::Usage,
        Error::Unreachable { .. } | Error::Denied { .. } => ErrorKind::NoAssociation,
        Error::TimedOut(_)
        | Error::TooLarge(_)
        | Error::TooManyNames
        | Error::NotOffered
        | Error::UnknownReference { .. }
        | Error::CommitGone(_)
        | Error::NoSuchPath(_)
        | Error::FileTooLarge { .. } => ErrorKind::Carriage,
        Error::Link(_) | Error::Submodule(_) | Error::LfsPointer(_) | Error::Names(_) => {
            ErrorKind::NotTrusted
        }
        _ => ErrorKind::Local,
    }
}

fn web_kind(error: &npamp_web::Error) -> ErrorKind {
    use npamp_web::Error;
    match error {
        Error::Setup(_) => ErrorKind::Local,
        Error::Connect { .. } => ErrorKind::NoAssociation,
        Error::NoIndex { .. }
        | Error::ForeignOrigin { .. }
        | Error::PrivateAddress { .. }
        | Error::Untrusted(_) => ErrorKind::NotTrusted,
        _ => ErrorKind::Carriage,
    }
}

fn list_references(references: &[String]) -> String {
    const NAMED: usize = 5;
    let mut named: Vec<_> =
        references.iter().take(NAMED).map(|reference| format!("{reference:.200?}")).collect();
    if references.len() > NAMED {
        named.push(format!("and {} more", references.len() - NAMED));
    }
    named.join(", ")
}

impl From<npamp_web::Error> for Error {
    fn from(error: npamp_web::Error) -> Self {
        match error {
            npamp_web::Error::Carriage(error) => error.into(),
            npamp_web::Error::Untrusted(refusal) => refusal.into(),
            other => Self::Web(other),
        }
    }
}

impl From<npamp_net::Error> for Error {
    fn from(error: npamp_net::Error) -> Self {
        match error {
            npamp_net::Error::Locator(error) => error.into(),
            npamp_net::Error::Connect(error) => error.into(),
            npamp_net::Error::Carriage(error) => error.into(),
            npamp_net::Error::Discovery(error) => error.into(),
            npamp_net::Error::Untrusted(refusal) => refusal.into(),
            npamp_net::Error::Local(error) => error.into(),
            other => Self::System(io::Error::other(other)),
        }
    }
}

impl From<npamp_store::Error> for Error {
    fn from(error: npamp_store::Error) -> Self {
        match error {
            npamp_store::Error::Untrusted(refusal) => Self::NotTrusted(refusal),
            npamp_store::Error::LostListing { .. } | npamp_store::Error::LostDocument { .. } => {
                Self::Altered { refusal: None, causes: vec![error.to_string()] }
            }
            other => Self::Store(other),
        }
    }
}

impl From<SnapshotError> for Error {
    fn from(error: SnapshotError) -> Self {
        npamp_store::Error::from(error).into()
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let failure = Self::new(error.kind(), error.to_string());
        match error {
            Error::Carriage(cause) => failure.with_code(cause.code(), cause.unbound_proofs()),
            Error::Web(npamp_web::Error::Digest { .. }) => {
                failure.with_code(ErrorCode::DIGEST_MISMATCH, &[])
            }
            _ => failure,
        }
    }
}

fn kind_of_mcp(error: &npamp_mcp::Error) -> ErrorKind {
    use npamp_mcp::Error;

    match error {
        Error::NoCommand
        | Error::Mapping { .. }
        | Error::Url { .. }
        | Error::HeaderSyntax
        | Error::VariableSyntax
        | Error::HeaderReserved(_) => ErrorKind::Usage,
        Error::VariableUnset(_)
        | Error::HeaderValue(_)
        | Error::Setup(_)
        | Error::Logins(_)
        | Error::Terminal => ErrorKind::Local,
        Error::Start { .. } | Error::Connect { .. } | Error::Ended { has_spoken: false, .. } => {
            ErrorKind::NoAssociation
        }
        Error::Catalog(_) => ErrorKind::NotTrusted,
        _ => ErrorKind::Carriage,
    }
}

/// The classes of [`Error`](crate::Error). Each has the number of the command's exit status.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, key or port of this machine.
    Local = 1,
    /// The caller's mistake.
    Usage = 2,
    /// The origin was not reached, or is not the one named.
    NoAssociation = 3,
    /// The origin was reached, but delivered nothing whole.
    Carriage = 4,
    /// Delivered, but not trusted.
    NotTrusted = 5,
    /// An origin has other octets than those that were approved.
    Changed = 6,
}
