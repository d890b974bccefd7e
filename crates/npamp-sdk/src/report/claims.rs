//! What proofs say of themselves.

use std::collections::BTreeSet;
use std::time::SystemTime;

use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_store::Loaded;
use npamp_trust::{FormatError, KeyBinding, Release, Revocation, Signed, Statement};
use serde::Serialize;

use super::document::time;

/// What a main document's proofs claim. **Anyone can make such claims**, so it is only to be shown or serialised.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Claims {
    /// The main document, unless only one statement was read.
    document: Option<DocumentClaim>,
    release: Option<ReleaseClaim>,
    /// The algorithm of each raw signature over the document.
    signatures: Vec<String>,
    /// The handles of the keys that came with those.
    keys: Vec<String>,
    /// Whether there is a Sigstore bundle over the document.
    sigstore: bool,
    bindings: Vec<BindingClaim>,
    revocations: Vec<RevocationClaim>,
    /// What cannot be read, and each file that does not match a proof.
    problems: Vec<String>,
}

/// A document, as it was found or as a release lists it.
#[derive(Clone, Debug, Serialize)]
struct DocumentClaim {
    /// The main document's name, or `source/<id>`.
    doc_id: String,
    sha256: String,
}

#[derive(Clone, Debug, Serialize)]
struct ReleaseClaim {
    name: String,
    serial: u64,
    expires: String,
    expired: bool,
    /// What it lists, the main document first.
    documents: Vec<DocumentClaim>,
    /// The SHA-256 of the listing of the files that references reach.
    tree: Option<String>,
    /// The keys that its signatures name.
    signers: Vec<SignerClaim>,
    /// Whether there is a Sigstore bundle over its file.
    sigstore: bool,
}

/// One signature of a statement.
#[derive(Clone, Debug, Serialize)]
struct SignerClaim {
    /// The handle of the key that it names.
    key: String,
    alg: String,
    /// Whether it is that key's signature, which does not make the key trusted.
    holds: bool,
}

#[derive(Clone, Debug, Serialize)]
struct BindingClaim {
    /// The working key's handle.
    key: String,
    /// The roots that its signatures name.
    signers: Vec<SignerClaim>,
    /// The only releases that the key may sign, or `None` for anything.
    names: Option<BTreeSet<String>>,
    not_before: String,
    expires: String,
    expired: bool,
}

#[derive(Clone, Debug, Serialize)]
struct RevocationClaim {
    /// The revoked key's handle.
    key: String,
    /// The roots that its signatures name.
    signers: Vec<SignerClaim>,
    /// What a higher serial by that key counts as.
    serial: u64,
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

impl Claims {
    /// For people. No line is printable yet.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(found) = &self.document {
            lines.push(format!("document {}", document(found)));
            lines.extend(self.signatures.iter().map(|alg| format!("  has a raw {alg} signature")));
            lines.extend(self.keys.iter().map(|key| format!("  carries the key {key}")));
            lines.extend(self.sigstore.then(|| SIGSTORE.into()));
            lines.extend(self.release.is_none().then(|| "no release".into()));
        }
        lines.extend(self.release.iter().flat_map(release));
        lines.extend(self.bindings.iter().flat_map(binding));
        for revocation in &self.revocations {
            lines.push(format!(
                "revocation of {}, with serial {}",
                revocation.key, revocation.serial
            ));
            lines.extend(revocation.signers.iter().map(signer));
        }
        lines.extend(self.problems.iter().map(|problem| format!("problem: {problem}")));
        lines
    }
}

fn release(claim: &ReleaseClaim) -> Vec<String> {
    let until = until(&claim.expires, claim.expired);
    let mut lines = vec![format!("release {:?} serial {}, {until}", claim.name, claim.serial)];
    lines.extend(claim.documents.iter().map(|listed| format!("  lists {}", document(listed))));
    lines.extend(claim.tree.iter().map(|tree| format!("  lists a tree, sha256:{tree}")));
    lines.extend(claim.signers.iter().map(signer));
    lines.extend(claim.signers.is_empty().then(|| "  names no key".into()));
    lines.extend(claim.sigstore.then(|| SIGSTORE.into()));
    lines
}

fn binding(claim: &BindingClaim) -> Vec<String> {
    let until = until(&claim.expires, claim.expired);
    let mut lines = vec![format!("binding of {}, from {}, {until}", claim.key, claim.not_before)];
    lines.extend(
        claim.names.iter().flatten().map(|name| format!("  only for releases named {name:?}")),
    );
    lines.extend(claim.signers.iter().map(signer));
    lines
}

fn signer(SignerClaim { key, alg, holds }: &SignerClaim) -> String {
    if *holds {
        return format!("  signed by {key} ({alg})");
    }
    format!("  NOT signed by {key} ({alg}), though it says so")
}

fn document(DocumentClaim { doc_id, sha256 }: &DocumentClaim) -> String {
    format!("{doc_id}, sha256:{sha256}")
}

fn until(expires: &str, has_passed: bool) -> String {
    format!("{} {expires}", if has_passed { "EXPIRED at" } else { "until" })
}

const SIGSTORE: &str = "  has a Sigstore bundle";
