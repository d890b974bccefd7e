//! What a verb says while it works.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use humantime::format_rfc3339_seconds;
use npamp_crypto::{KeyAlg, PeerHandle, ProofAlg};
use npamp_trust::SignerId;
use npamp_wire::Printable;

use crate::report::Document;

/// Progress, or something that the user should hear.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The octets moved so far. It comes ten times a second, once a transfer has taken 300 ms.
    Transferred(u64),
    /// The transfer is over, well or not.
    TransferEnded,
    /// A project's verb has come to a pin.
    PinStarted {
        /// Its name.
        name: String,
        /// Its number, from 1.
        number: usize,
        /// How many there are.
        count: usize,
    },
    /// That verb is through its pins, well or not.
    PinsEnded,
    /// git may ask on the terminal now, so nothing else should draw there.
    MayAsk,
    /// A receiver confirmed that it stored a file.
    Pushed {
        /// Its path in the publisher's folder.
        file: String,
        /// How many proofs went with it.
        proofs: usize,
    },
    /// An inbox stored a document.
    Received {
        /// Who pushed it.
        peer: PeerHandle,
        /// What was checked.
        document: Box<Document>,
    },
    /// The verb goes on.
    Warning(Warning),
}

/// Something amiss that does not stop a verb.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Warning {
    /// What reading or reviewing a folder found.
    #[error("{}", Printable(.0))]
    Folder(String),
    #[error("the peer was not checked; it is {0}")]
    PeerUnchecked(PeerHandle),
    #[error(
        "the documents are signed, but no signature was checked; pass --trust with the publisher's key"
    )]
    SignatureUnchecked,
    #[error(
        "the folder has an OMS signature, which was not checked; pass --trust-cert with the publisher's root certificate"
    )]
    OmsUnchecked,
    #[error(
        "its marketplace declares hooks or servers for this plugin, and they are not in its folder; pin the marketplace.json too"
    )]
    PartlyInCatalog,
    #[error(
        "a plain URL gives only this file of its folder; for scripts and references, name its git repository or an export"
    )]
    LoneFile,
    #[error("pin {name}: {}, which has no exact version, so no pin covers the code that it starts", Printable(.what))]
    Floats { name: String, what: String },
    #[error("ProofUnsupported: proof {index} has proof_alg {alg}, which cannot be checked here")]
    ProofUnsupported { index: usize, alg: ProofAlg },
    #[error("{0} proofs that no trusted key stands behind were not stored")]
    ProofsDropped(usize),
    /// A gap that was accepted.
    #[error("a loader may read what nothing verified: {}", Printable(.0))]
    Uncovered(String),
    #[error("{}, inside an example or a default; that is data, and is not pinned", Printable(.0))]
    DataReference(String),
    #[error(
        "a loader follows some references of this copy back to the web; `npamp add` and `npamp get --bundle` resolve them"
    )]
    LeadsOut,
    #[error(
        "references were not checked: no release that met the policy came with a listing of the files that they reach"
    )]
    ReferencesNotChecked,
    #[error("the files in {} that are not as approved, such as {}, are moved to {}", Printable(.dir), Printable(.first), Printable(npamp_os::files::with_slashes(.to)))]
    SetAside { dir: String, first: String, to: PathBuf },
    #[error(
        "the receiver takes no referenced files, so it has only the main document and the sources"
    )]
    TreeNotTaken,
    #[error(
        "a notification carries no referenced files, so only the main document and the sources are sent"
    )]
    TreeNotNotified,
    #[error(
        "source {0:?} is only for allowed peers, so it was not exported; the release verifies without it"
    )]
    Withheld(String),
    #[error("source {0:?} is only for allowed peers, so the bucket must not be public")]
    RestrictedUpload(String),
    #[error("the folder has no release, so no consumer can require one; run `npamp publish` first")]
    NoRelease,
    #[error("the approved release of pin {name} expired at {}", format_rfc3339_seconds(*.at))]
    PinExpired { name: String, at: SystemTime },
    #[error("pin {0} is in npamp.lock but not in npamp.toml; `npamp approve {0}` removes it")]
    PinUndeclared(String),
    #[error(
        "neither pinned/{0} nor its origin has the approved documents, so all of it is shown as new"
    )]
    BaselineLost(String),
    #[error(
        "a loader would leave pin {0}; `npamp approve {0}` adds a view of the same documents to read instead"
    )]
    ViewLacking(String),
    #[error(
        "git lacks some of the files that pin {0} had at the base, so all of it is shown as new"
    )]
    BaseLost(String),
    /// Its error, with its name.
    #[error("{0}")]
    PinFailed(String),
    #[error(
        "git ignores {}{}, by {}, so a clone would lack it; change that rule, or use `git add --force`",
        Printable(.path), if *.more > 0 { format!(" and {more} more") } else { String::new() }, Printable(.rule)
    )]
    GitIgnores { path: String, more: usize, rule: String },
    #[error("the gate refused an update; {} stays as it is", copy_name(.copy))]
    GateRefused { copy: Option<PathBuf> },
    #[error(
        "several roots have bound {0}; delete each *.binding.json that is not yours, or tell consumers which root to trust"
    )]
    SeveralRoots(PeerHandle),
    #[error(
        "the last release was named {0:?}, and its consumers refuse another name until they require it"
    )]
    Renamed(String),
    #[error("{0} signed the last release, but has not signed this one")]
    SignerDropped(PeerHandle),
    #[error(
        "the release's Sigstore bundle does not cover the added signature, and is removed; keys sign first"
    )]
    BundleRemoved,
    #[error("the folder's release is signed by the revoked key; publish again with another")]
    ReleaseRevoked,
    #[error(
        "the folder's release has a lower serial than the revocation, so consumers who accepted a thief's refuse it; publish again"
    )]
    ReleaseBeforeRevocation,
    #[error(
        "the root revokes itself, so a consumer who sees this will never accept it, or a key under it, again"
    )]
    RevokedRoot,
    #[error("a revocation was seen, but later runs will not know of it: {0}")]
    RevocationNotKept(String),
    #[error("pin {name} was signed by {}, which {} has revoked", .signer.key, .signer.root)]
    PinRevoked { name: String, signer: SignerId },
    #[error(
        "the root is {root} but the working key is {working}: consumers get the weaker of the two"
    )]
    WeakerBinding { root: KeyAlg, working: KeyAlg },
    #[error("{}; {} stays as it is, and this keeps trying", Printable(.cause), copy_name(.copy))]
    Retrying { cause: String, copy: Option<PathBuf> },
    #[error("{} expired at {}, and nothing newer is offered; do not rely on it", copy_name(.copy), format_rfc3339_seconds(*.at))]
    CopyExpired { at: SystemTime, copy: Option<PathBuf> },
    #[error(transparent)]
    Mcp(npamp_mcp::Notice),
    /// A pin's `deny` has a name that may be misspelt.
    #[error("pin {name} denies {item:?}, and its server has no item of that name")]
    #[non_exhaustive]
    IdleDenial {
        /// The pin's name.
        name: String,
        /// As `deny` has it.
        item: String,
    },
    /// What a guard withheld was kept without a secret, so a diff cannot offer it.
    #[error(
        "the guard withheld {item:.200?} of pin {name}, which repeats the value of {variable}; if that is no secret, add {variable}=VALUE to the pin's env"
    )]
    #[non_exhaustive]
    Repeats {
        /// The pin's name.
        name: String,
        /// Such as `tool:search`.
        item: String,
        /// The variable's name.
        variable: String,
    },
    /// A server differs from the catalog that its author published.
    #[error(
        "the guard withheld {item:.200?} and {more} more, which the published catalog of pin {name} lacks; run the version of the server that it describes, or ask its author for a new one"
    )]
    #[non_exhaustive]
    Unpublished {
        /// The pin's name.
        name: String,
        /// The latest.
        item: String,
        /// How many others there are.
        more: usize,
    },
    /// The executable files of a pin that was approved where files have no modes.
    #[error("this system cannot mark files as executable, so give these to `git add --chmod=+x`: {}", Printable(.0.join(" ")))]
    ModesUnmarked(Vec<String>),
    /// A host's file may still have the guard of a pin that was removed.
    #[error("take any guard of the pin out by hand: {0}")]
    Unrestored(String),
}

/// Where events go. By default each is [logged](Event::log). Clones share the handler.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(&Event) + Send + Sync>);

impl Event {
    /// Writes it through `tracing`, unless it is mere progress.
    pub fn log(&self) {
        match self {
            Self::Transferred(_)
            | Self::TransferEnded
            | Self::PinStarted { .. }
            | Self::PinsEnded
            | Self::MayAsk => {}
            Self::Pushed { file, proofs } => {
                tracing::info!("the receiver stored {}, with {proofs} proofs", Printable(file));
            }
            Self::Received { peer, document } => tracing::info!(%peer, "stored {document}"),
            Self::Warning(warning) => tracing::warn!("{warning}"),
        }
    }
}

impl Events {
    /// Calls `handler` with each event, from any thread. It should return quickly.
    pub fn new(handler: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(handler))
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.0)(&event);
    }

    /// Awaits `transfer`, and meanwhile reports the octets that it has moved.
    pub(crate) async fn during<T>(
        &self,
        transfer: impl Future<Output = T>,
        transferred: impl Fn() -> u64,
    ) -> T {
        let report = async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            loop {
                self.emit(Event::Transferred(transferred()));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let outcome = tokio::select! {
            outcome = transfer => outcome,
            never = report => never,
        };
        self.emit(Event::TransferEnded);
        outcome
    }

    /// The same, but silent on one warning.
    pub(crate) fn without(self, known: Warning) -> Self {
        Self::new(move |event| match event {
            Event::Warning(warning) if *warning == known => {}
            _ => (self.0)(event),
        })
    }

    pub(crate) fn warn(&self, warning: Warning) {
        self.emit(Event::Warning(warning));
    }

    pub(crate) fn warn_of_folder(&self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(Warning::Folder(warning.clone())));
    }
}

impl Default for Events {
    fn default() -> Self {
        Self::new(Event::log)
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Events")
    }
}

fn copy_name(copy: &Option<PathBuf>) -> String {
    match copy {
        Some(path) => Printable(npamp_os::files::with_slashes(path)).to_string(),
        None => "the last document".into(),
    }
}
