//! What proofs say of themselves.

use std::collections::BTreeSet;
use std::time::SystemTime;

use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_store::Loaded;
use npamp_trust::{FormatError, KeyBinding, Release, Revocation, Signed, Statement};
use serde::Serialize;

/// What a main document's proofs claim. **Anyone can make such claims**, and its text is not yet printable.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Claims {
    /// The main document, unless only one statement was read.
    pub document: Option<DocumentClaim>,
    /// Its release.
    pub release: Option<ReleaseClaim>,
    /// The algorithm of each raw signature over the document.
    pub signatures: Vec<String>,
    /// The handles of the keys that came with those.
    pub keys: Vec<String>,
    /// Whether there is a Sigstore bundle over the document.
    pub sigstore: bool,
    /// The key bindings.
    pub bindings: Vec<BindingClaim>,
    /// The revocations.
    pub revocations: Vec<RevocationClaim>,
    /// What cannot be read, and each file that does not match a proof.
    pub problems: Vec<String>,
}

/// A document, as it was found or as a release lists it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DocumentClaim {
    /// The main document's name, or `source/<id>`.
    pub doc_id: String,
    /// Its SHA-256 in hexadecimal.
    pub sha256: String,
}

/// A release.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReleaseClaim {
    /// The name that consumers ask for.
    pub name: String,
    /// Its serial.
    pub serial: u64,
    /// When it ends, in RFC 3339.
    pub expires: String,
    /// Whether that has passed.
    pub expired: bool,
    /// What it lists, the main document first.
    pub documents: Vec<DocumentClaim>,
    /// The SHA-256 of the listing of the files that references reach.
    pub tree: Option<String>,
    /// The keys that its signatures name.
    pub signers: Vec<SignerClaim>,
    /// Whether there is a Sigstore bundle over its file.
    pub sigstore: bool,
}

/// One signature of a statement.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SignerClaim {
    /// The handle of the key that it names.
    pub key: String,
    /// That key's algorithm.
    pub alg: String,
    /// Whether it is that key's signature, which does not make the key trusted.
    pub holds: bool,
}

/// A key binding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BindingClaim {
    /// The working key's handle.
    pub key: String,
    /// The roots that its signatures name.
    pub signers: Vec<SignerClaim>,
    /// The only releases that the key may sign, or `None` for anything.
    pub names: Option<BTreeSet<String>>,
    /// When it starts, in RFC 3339.
    pub not_before: String,
    /// When it ends, in RFC 3339.
    pub expires: String,
    /// Whether that has passed.
    pub expired: bool,
}

/// A revocation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RevocationClaim {
    /// The revoked key's handle.
    pub key: String,
    /// The roots that its signatures name.
    pub signers: Vec<SignerClaim>,
    /// What a higher serial by that key counts as.
    pub serial: u64,
}

impl Claims {
    pub(crate) fn of_folder(loaded: &Loaded) -> Self {
        Self {
            // A set carries only its own signers' bindings.
            bindings: loaded.bindings.iter().map(BindingClaim::new).collect(),
            problems: loaded.stale(),
            ..Self::of_document(&loaded.bundle.main)
        }
    }

    pub(crate) fn of_document(main: &DocumentSet) -> Self {
        let doc_id = String::from_utf8_lossy(main.doc_id()).into_owned();
        let sha256 = main.sha256().hex();
        let mut claims = Self::of_proofs(main.proofs());
        if let Ok(Some(release)) = Release::carried_by(main)
            && let Err(refusal) = release.unverified().check_document(&Role::Main, &sha256)
        {
            claims.problems.push(refusal.to_string());
        }
        Self { document: Some(DocumentClaim { doc_id, sha256 }), ..claims }
    }

    pub(crate) fn of_proofs(proofs: &[Proof]) -> Self {
        let has = |alg| proofs.iter().any(|proof| proof.alg == alg);
        let mut claims = Self { sigstore: has(ProofAlg::SIGSTORE), ..Self::default() };
        for proof in proofs {
            if let Err(error) = claims.add(proof) {
                let kind = super::document::kind(proof);
                claims.problems.push(format!("a {kind} cannot be read: {error}"));
            }
        }
        if let Some(release) = &mut claims.release {
            release.sigstore = has(ProofAlg::RELEASE_SIGSTORE);
        }
        claims
    }

    fn add(&mut self, proof: &Proof) -> Result<(), FormatError> {
        let octets = &proof.octets;
        match proof.alg {
            ProofAlg::RELEASE if self.release.is_some() => return Err(FormatError::Several),
            ProofAlg::RELEASE => {
                self.release = Some(ReleaseClaim::new(&Signed::from_json(octets)?))
            }
            ProofAlg::KEY_BINDING => {
                self.bindings.push(BindingClaim::new(&Signed::from_json(octets)?))
            }
            ProofAlg::REVOCATION => {
                self.revocations.push(RevocationClaim::new(&Signed::from_json(octets)?))
            }
            ProofAlg::PUBLIC_KEY => {
                self.keys.push(PublicKey::from_der(octets)?.handle().to_string())
            }
            alg => self.signatures.extend(alg.key_alg(octets.len()).map(|alg| alg.to_string())),
        }
        Ok(())
    }
}

impl ReleaseClaim {
    fn new(envelope: &Signed<Release>) -> Self {
        let release = envelope.unverified();
        let document = |(role, sha256): (&Role, &str)| DocumentClaim {
            doc_id: match role {
                Role::Main => release.format().into(),
                Role::Source(id) => format!("source/{id}"),
            },
            sha256: sha256.into(),
        };
        Self {
            name: release.name().into(),
            serial: release.serial(),
            expires: time(release.expires()),
            expired: release.expires() <= SystemTime::now(),
            documents: release.documents().map(document).collect(),
            tree: release.tree().map(Into::into),
            signers: signers(envelope),
            sigstore: false,
        }
    }
}

impl BindingClaim {
    fn new(envelope: &Signed<KeyBinding>) -> Self {
        let binding = envelope.unverified();
        Self {
            key: binding.key().handle().to_string(),
            signers: signers(envelope),
            names: binding.names().cloned(),
            not_before: time(binding.not_before()),
            expires: time(binding.expires()),
            expired: binding.expires() <= SystemTime::now(),
        }
    }
}

impl RevocationClaim {
    fn new(envelope: &Signed<Revocation>) -> Self {
        let revocation = envelope.unverified();
        Self {
            key: revocation.key().to_string(),
            signers: signers(envelope),
            serial: revocation.serial(),
        }
    }
}

fn signers(envelope: &Signed<impl Statement>) -> Vec<SignerClaim> {
    let claimed = envelope.claimed_signers().into_iter();
    claimed
        .map(|signer| SignerClaim {
            key: signer.key.handle().to_string(),
            alg: signer.key.alg().to_string(),
            holds: signer.holds,
        })
        .collect()
}

fn time(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}
