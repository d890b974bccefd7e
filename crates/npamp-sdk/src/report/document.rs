//! A document that met the policy, and how it arrived.

use std::borrow::Cow;
use std::fmt;
use std::time::SystemTime;

use data_encoding::BASE64;
use npamp_cc_doc::{Proof, Role};
use npamp_crypto::{PeerHandle, ProofAlg};
use npamp_net::{Association, Transport};
use npamp_session::Profile;
use npamp_trust::{Assurance, Signer, Verdict, Verified};
use npamp_wire::{Generation, Printable};
use serde::{Serialize, Serializer};

/// A document that met the policy. It displays as one line that claims no more than was checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// The part that it plays.
    pub role: Role,
    /// The document, its proofs and who vouches for it.
    pub verified: Verified,
    backing: Backing,
    /// Its path in the folder that it was stored in.
    path: Option<String>,
}

/// What stands behind a document when no author was checked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Backing {
    Peer,
    Folder,
    Git,
    Tls,
    /// Plain HTTP on loopback.
    Nothing,
}

impl From<&Via> for Backing {
    fn from(via: &Via) -> Self {
        match via {
            Via::Association(_) => Self::Peer,
            Via::Web { url, .. } if url.starts_with("https:") => Self::Tls,
            Via::Web { .. } => Self::Nothing,
            Via::Folder => Self::Folder,
            Via::Git { .. } => Self::Git,
        }
    }
}

impl Backing {
    fn in_words(self) -> &'static str {
        match self {
            Self::Peer => "peer and digest alone; pass --trust to check a signature",
            Self::Folder => {
                "only that the files agree with each other; pass --trust to check who signed"
            }
            Self::Git => "no signature, so only the repository's host vouches for it",
            Self::Tls => "no signature, so only TLS vouches for it",
            Self::Nothing => {
                "no signature, so only TLS could vouch for it, and this was plain HTTP"
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Peer | Self::Folder => "digest",
            Self::Git => "git",
            Self::Tls => "tls",
            Self::Nothing => "nothing",
        }
    }
}

impl Document {
    pub(crate) fn new(role: Role, verified: Verified, backing: Backing) -> Self {
        Self { role, verified, backing, path: None }
    }

    /// A main document then displays under its file's name, and not its mapping's usual one.
    pub(crate) fn stored_at(self, path: &str) -> Self {
        Self { path: (self.role == Role::Main).then(|| path.into()), ..self }
    }

    /// The document, octet for octet.
    pub fn octets(&self) -> &[u8] {
        self.verified.octets()
    }

    /// Who vouches for it, and for what, in words.
    pub fn checked(&self) -> String {
        let mut signers: Vec<_> = self.verified.signers().iter().map(describe).collect();
        signers.extend(self.verified.identity().map(ToString::to_string));
        signers.extend(self.verified.oms_signer().map(ToString::to_string));
        let signers = signers.join(" and ");
        let until = self.verified.valid_until();
        match self.verified.assurance() {
            Assurance::Release(release) => {
                let until = until.unwrap_or(release.expires());
                let reason =
                    if until < release.expires() { ", when a key binding ends" } else { "" };
                format!(
                    "release {:?} serial {}, valid until {}{reason}, signed by {signers}",
                    release.name(),
                    release.serial(),
                    time(until)
                )
            }
            Assurance::Signature if self.verified.manifest().is_some() => {
                format!(
                    "OMS signature of each file by {signers}, which proves neither their modes nor that they are current"
                )
            }
            Assurance::Signature => {
                let bound = until.map(|until| format!(", bound until {}", time(until)));
                format!(
                    "signature by {signers}{}, which proves neither its name nor that it is current",
                    bound.unwrap_or_default()
                )
            }
            _ => self.backing.in_words().into(),
        }
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = self.verified.set();
        let name = Printable(
            self.path.as_deref().map_or_else(|| String::from_utf8_lossy(set.doc_id()), Cow::from),
        );
        write!(
            f,
            "{name} ({} octets, {}): checked {}",
            set.octets().len(),
            set.digest(),
            self.checked()
        )
    }
}

fn describe(signer: &Signer) -> String {
    if signer.key == signer.trusted {
        return signer.key.to_string();
    }
    format!("{} for {}", signer.key, signer.trusted)
}

pub(super) fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

#[derive(Serialize)]
struct Json<'a> {
    doc_id: Cow<'a, str>,
    source: Option<&'a str>,
    media_type: &'a str,
    size: usize,
    digest: String,
    checked: &'static str,
    vouched_by: Vec<String>,
    signers: Vec<SignerJson>,
    identity: Option<IdentityJson<'a>>,
    valid_until: Option<String>,
    release: Option<ReleaseJson<'a>>,
    proofs: Vec<ProofJson>,
}

#[derive(Serialize)]
struct SignerJson {
    trusted: String,
    key: String,
    binding_expires: Option<String>,
}

#[derive(Serialize)]
struct IdentityJson<'a> {
    name: &'a str,
    issuer: &'a str,
}

#[derive(Serialize)]
struct ReleaseJson<'a> {
    name: &'a str,
    serial: u64,
    expires: String,
}

#[derive(Serialize)]
struct ProofJson {
    index: usize,
    proof_alg: String,
    kind: String,
    size: usize,
    verdict: &'static str,
    /// So that the caller can check what we cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let verified = &self.verified;
        let set = verified.set();
        let proofs = set.proofs().iter().zip(verified.verdicts()).enumerate();
        Json {
            doc_id: String::from_utf8_lossy(set.doc_id()),
            source: match &self.role {
                Role::Main => None,
                Role::Source(id) => Some(id),
            },
            media_type: set.media_type(),
            size: set.octets().len(),
            digest: set.digest().to_string(),
            checked: match verified.assurance() {
                Assurance::Release(_) => "release",
                Assurance::Signature => "signature",
                _ => self.backing.name(),
            },
            vouched_by: verified.vouched_by().iter().map(ToString::to_string).collect(),
            signers: verified.signers().iter().map(SignerJson::new).collect(),
            identity: verified
                .identity()
                .map(|identity| IdentityJson { name: &identity.name, issuer: &identity.issuer }),
            valid_until: verified.valid_until().map(time),
            release: verified.release().map(|release| ReleaseJson {
                name: release.name(),
                serial: release.serial(),
                expires: time(release.expires()),
            }),
            proofs: proofs
                .map(|(index, (proof, verdict))| ProofJson::new(index, proof, *verdict))
                .collect(),
        }
        .serialize(serializer)
    }
}

impl SignerJson {
    fn new(signer: &Signer) -> Self {
        Self {
            trusted: signer.trusted.to_string(),
            key: signer.key.to_string(),
            binding_expires: signer.binding_expires.map(time),
        }
    }
}

impl ProofJson {
    fn new(index: usize, proof: &Proof, verdict: Verdict) -> Self {
        Self {
            index,
            proof_alg: proof.alg.to_string(),
            kind: kind(proof),
            size: proof.octets.len(),
            verdict: match verdict {
                Verdict::Valid => "valid",
                Verdict::Unsupported => "ProofUnsupported",
                _ => "unchecked",
            },
            base64: (verdict == Verdict::Unsupported).then(|| BASE64.encode(&proof.octets)),
        }
    }
}

pub(super) fn kind(proof: &Proof) -> String {
    match proof.alg {
        alg if let Some(key) = alg.key_alg(proof.octets.len()) => key.to_string(),
        ProofAlg::RELEASE => "release".into(),
        ProofAlg::KEY_BINDING => "key-binding".into(),
        ProofAlg::REVOCATION => "revocation".into(),
        ProofAlg::SIGSTORE => "sigstore".into(),
        ProofAlg::RELEASE_SIGSTORE => "release-sigstore".into(),
        ProofAlg::OMS => "oms".into(),
        ProofAlg::PUBLIC_KEY => "public-key".into(),
        ProofAlg::TREE_LISTING => "tree-listing".into(),
        ProofAlg::CONTENT_DIGEST => "content-digest".into(),
        _ => "other".into(),
    }
}

/// How documents arrived.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(tag = "origin", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Via {
    /// Over N-PAMP.
    Association(Peer),
    /// From a web host.
    #[non_exhaustive]
    Web {
        /// The export's folder or the plain document, after redirects and without any query.
        url: String,
        /// Whether the host has an index. Without one there are no proofs.
        indexed: bool,
    },
    /// From a local folder.
    Folder,
    /// From a git repository.
    #[non_exhaustive]
    Git {
        /// The commit's whole id.
        commit: String,
    },
}

/// The other end of an association, and what was negotiated with it.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Peer {
    /// The identity that it proved.
    #[serde(rename = "peer", serialize_with = "as_text")]
    pub handle: PeerHandle,
    /// The generation of N-PAMP.
    #[serde(serialize_with = "as_text")]
    pub generation: Generation,
    /// The security profile.
    #[serde(serialize_with = "as_text")]
    pub profile: Profile,
    /// The transport, which is TCP after a fallback.
    #[serde(serialize_with = "as_text")]
    pub transport: Transport,
}

impl Via {
    /// The URL of a plain web document. An export's host is not its publisher, and may not choose its servers.
    pub(crate) fn plain_url(&self) -> Option<npamp_web::Url> {
        match self {
            Self::Web { url, indexed: false } => url.parse().ok(),
            _ => None,
        }
    }
    pub(crate) fn of(association: &Association) -> Self {
        let negotiated = association.negotiated();
        Self::Association(Peer {
            handle: negotiated.peer.handle(),
            generation: negotiated.generation,
            profile: negotiated.profile,
            transport: association.transport(),
        })
    }
}

pub(super) fn as_text<S: Serializer>(
    value: &impl std::fmt::Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
