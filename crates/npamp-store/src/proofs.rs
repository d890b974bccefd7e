//! A folder's proofs, and which of them go with each document.
//!
//! The release, keys, key bindings and revocations are shared. Signatures and outside proofs lie
//! beside one document.

use bytes::Bytes;
use data_encoding::BASE64_NOPAD;
use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{Digest, KeyAlg, ProofAlg, PublicKey};
use npamp_model::path::{self, OMS_SIGNATURE};
use npamp_trust::{KeyBinding, Release, Revocation, Signed, explain_resave};

use crate::files::Wanted;
use crate::keys::MAX_KEY_LEN;
use crate::layout::ProofFile;
use crate::loaded::{Finding, Notes};
use crate::view::View;
use crate::{Error, Loader, layout};

/// The proofs that a folder's documents share.
#[derive(Default)]
pub(crate) struct Proofs {
    /// It is carried even if it cannot be read, so that a consumer sees why.
    release_file: Option<Bytes>,
    release: Option<Signed<Release>>,
    release_bundle: Option<Bytes>,
    keys: Vec<PublicKey>,
    bindings: Vec<Binding>,
    /// As with the release, one that cannot be read is carried too.
    revocations: Vec<Bytes>,
}

struct Binding {
    working_key: PublicKey,
    json: Bytes,
}

impl Proofs {
    pub(crate) fn read(view: &mut View<'_>, main: &str, notes: &mut Notes) -> Result<Self, Error> {
        let mut proofs = Self::default();
        if let Some(path) = view.find(&layout::release_name(main))? {
            let json = view.read(&path, MAX_STATEMENT_LEN)?;
            proofs.add_release(json, &view.show(&path), notes);
            if let Some(path) = view.find(&layout::sigstore_name(&path))? {
                proofs.release_bundle = Some(view.read(&path, MAX_STATEMENT_LEN)?);
            }
        }
        for name in view.select("", Wanted::KeyOrStatement)? {
            let is_key = path::ends_with(&name, layout::PUBLIC_KEY);
            if path::ends_with(&name, layout::REVOCATION) {
                // Whoever put it here, it can only stop a key.
                let json = view.read(&name, MAX_STATEMENT_LEN)?;
                proofs.add_revocation(json, &view.show(&name), view.is_stored(), notes);
            } else if view.is_stored() && !layout::is_shared(&name) && !layout::is_bound_here(&name)
            {
                // A key may lie here to be trusted, but a binding only to be served.
                if !is_key {
                    let file = view.show(&name);
                    notes.add(
                        Finding::Warning,
                        format!("{file} is ignored: npamp stored this folder, but not this file"),
                    );
                }
            } else if is_key {
                // Only a public key comes of it, so a link may lead anywhere.
                let pem = view.read_anywhere(&name, MAX_KEY_LEN)?;
                proofs.add_key(&pem, &view.show(&name), notes);
            } else {
                let json = view.read(&name, MAX_STATEMENT_LEN)?;
                proofs.add_binding(json, &view.show(&name), notes);
            }
        }
        Ok(proofs)
    }

    /// The statements that came with a main document.
    pub(crate) fn carried_by(main: &DocumentSet, shown: &str, notes: &mut Notes) -> Self {
        let mut proofs = Self::default();
        for Proof { alg, octets, .. } in main.proofs().iter().cloned() {
            match alg {
                ProofAlg::RELEASE => proofs.add_release(octets, shown, notes),
                ProofAlg::KEY_BINDING => proofs.add_binding(octets, shown, notes),
                ProofAlg::REVOCATION => proofs.add_revocation(octets, shown, true, notes),
                _ => {}
            }
        }
        proofs
    }

    /// The proofs of one document, with those keys and bindings that its signers need.
    pub(crate) fn gather(
        &self,
        loader: &Loader,
        view: &mut View<'_>,
        document: &Document<'_>,
        notes: &mut Notes,
    ) -> Result<Vec<Proof>, Error> {
        let shown = view.show(document.path);
        let mut signers: Vec<&PublicKey> =
            loader.signers.iter().map(|key| key.public_key()).collect();
        let known = self.known_keys(&signers);
        let beside = Beside::read(view, document, &known, loader.max_size)?;
        notes.add_all(Finding::StaleSignature, beside.stale);
        notes.add_all(Finding::Stale, self.release_mismatch(document, &shown));
        signers.extend(beside.signers);

        let mut proofs = beside.proofs;
        let may_have_one = loader.mapping.takes_folders() || view.is_stored();
        if *document.role == Role::Main && may_have_one && view.has(OMS_SIGNATURE)? {
            proofs.push(Proof::new(ProofAlg::OMS, view.read(OMS_SIGNATURE, MAX_OMS_LEN)?));
        }
        proofs.extend(loader.signatures(document.set, &shown)?);
        proofs.extend(self.shared_proofs(&signers));
        Ok(proofs)
    }

    /// Whether the folder has a release that lists these octets in `role`.
    pub(crate) fn lists(&self, role: &Role, octets: &[u8]) -> bool {
        let Some(release) = &self.release else { return false };
        release.unverified().check_document(role, &Digest::sha256(octets).hex()).is_ok()
    }

    pub(crate) fn bindings(&self) -> impl Iterator<Item = Signed<KeyBinding>> {
        self.bindings.iter().filter_map(|binding| Signed::from_json(&binding.json).ok())
    }

    pub(crate) fn revocations(&self) -> impl Iterator<Item = Signed<Revocation>> {
        self.revocations.iter().filter_map(|json| Signed::from_json(json).ok())
    }

    pub(crate) fn release(&self) -> Option<&Release> {
        self.release.as_ref().map(Signed::unverified)
    }

    pub(crate) fn into_release(self) -> Option<Signed<Release>> {
        self.release
    }

    fn add_release(&mut self, json: Bytes, file: &str, notes: &mut Notes) {
        self.release_file = Some(json.clone());
        let release = match Signed::<Release>::from_json(&json) {
            Ok(release) => release,
            Err(error) => return notes.add(Finding::Stale, format!("{file}: {error}")),
        };
        for key in release.claimed_keys() {
            if !release.is_signed_by(key) {
                let signer = key.handle();
                notes.add(
                    Finding::Stale,
                    format!("{file} does not match its signature by {signer}"),
                );
            }
        }
        self.release = Some(release);
    }

    fn add_key(&mut self, pem: &[u8], file: &str, notes: &mut Notes) {
        match PublicKey::from_pem(&String::from_utf8_lossy(pem)) {
            Ok(key) => self.keys.push(key),
            Err(error) => notes.add(Finding::Warning, format!("{file} is ignored: {error}")),
        }
    }

    fn add_binding(&mut self, json: Bytes, file: &str, notes: &mut Notes) {
        match Signed::<KeyBinding>::from_json(&json) {
            Ok(binding) => {
                let working_key = binding.unverified().key().clone();
                self.bindings.push(Binding { working_key, json });
            }
            Err(error) => notes.add(Finding::Warning, format!("{file} is ignored: {error}")),
        }
    }

    /// A stored folder may hold a stranger's, whose signature nobody checked.
    fn add_revocation(&mut self, json: Bytes, file: &str, is_stored: bool, notes: &mut Notes) {
        let damage = match Signed::<Revocation>::from_json(&json) {
            Ok(_) if is_stored => None,
            Ok(revocation) if is_self_consistent(&revocation) => None,
            Ok(_) => Some(format!("{file} is a revocation that does not match its signature")),
            Err(error) => Some(format!("{file} is a revocation that cannot be read: {error}")),
        };
        notes.add_all(Finding::DamagedRevocation, damage);
        self.revocations.push(json);
    }

    /// Every key that a raw signature could be checked with.
    fn known_keys<'a>(&'a self, signers: &[&'a PublicKey]) -> Vec<&'a PublicKey> {
        let mut known: Vec<&PublicKey> = self.keys.iter().collect();
        known.extend(signers);
        known.extend(self.release_signers());
        known.extend(self.bindings.iter().map(|binding| &binding.working_key));
        known
    }

    fn release_signers(&self) -> Vec<&PublicKey> {
        self.release.iter().flat_map(Signed::claimed_keys).collect()
    }

    /// The release, every revocation, and the bindings and keys of a document that `signers` signed.
    fn shared_proofs(&self, signers: &[&PublicKey]) -> Vec<Proof> {
        let release_signers = self.release_signers();
        let mut proofs = Vec::new();
        if let Some(json) = &self.release_file {
            proofs.push(Proof::new(ProofAlg::RELEASE, json.clone()));
        }
        if let Some(json) = &self.release_bundle {
            proofs.push(Proof::new(ProofAlg::RELEASE_SIGSTORE, json.clone()));
        }
        for json in &self.revocations {
            proofs.push(Proof::new(ProofAlg::REVOCATION, json.clone()));
        }
        for Binding { working_key, json } in &self.bindings {
            if signers.contains(&working_key) || release_signers.contains(&working_key) {
                proofs.push(Proof::new(ProofAlg::KEY_BINDING, json.clone()));
            }
        }
        for key in signers {
            // A release has its signers' keys inside.
            if !release_signers.contains(key) {
                proofs.push(Proof::public_key(key));
            }
        }
        proofs
    }

    /// Why the release does not cover `document`, if there is one and it does not.
    fn release_mismatch(&self, document: &Document<'_>, shown: &str) -> Option<String> {
        let release = self.release.as_ref()?.unverified();
        let check = |digest: Digest| release.check_document(document.role, &digest.hex());
        let refusal = check(document.set.sha256()).err()?;
        let cause = explain_resave(document.set.octets(), |old| check(Digest::sha256(old)).is_ok());
        Some(format!("{shown} does not match the release ({refusal}){}", because(cause)))
    }
}

fn is_self_consistent(revocation: &Signed<Revocation>) -> bool {
    let roots = revocation.claimed_signers();
    !roots.is_empty() && roots.iter().all(|root| root.holds)
}

/// A document whose proofs are being gathered.
pub(crate) struct Document<'a> {
    pub(crate) role: &'a Role,
    pub(crate) path: &'a str,
    pub(crate) set: &'a DocumentSet,
}

/// What the files beside a document hold.
#[derive(Default)]
pub(crate) struct Beside<'key> {
    pub(crate) proofs: Vec<Proof>,
    /// The known keys that made one of the signatures, or may have.
    pub(crate) signers: Vec<&'key PublicKey>,
    pub(crate) stale: Vec<String>,
}

struct SignatureFile {
    alg: KeyAlg,
    /// It may be the id of the key that signed.
    label: String,
    octets: Bytes,
    shown: String,
}

impl<'key> Beside<'key> {
    /// Reads the proof files, which with the document may have `limit` octets.
    pub(crate) fn read(
        view: &mut View<'_>,
        document: &Document<'_>,
        known: &[&'key PublicKey],
        limit: u64,
    ) -> Result<Self, Error> {
        let (dir, document_name) = path::split(document.path);
        let document_shown = view.show(document.path);
        let mut beside = Self::default();
        let mut room = limit.saturating_sub(document.set.size());
        for name in view.select(dir, Wanted::ProofOf(document_name.to_owned()))? {
            let Some(kind) = layout::proof_file(document_name, &name) else { continue };
            let path = path::join(dir, &name);
            let octets = view.read(&path, room)?;
            room = room.saturating_sub(octets.len() as u64);
            match kind {
                ProofFile::Other(alg) => beside.proofs.push(Proof::new(alg, octets)),
                ProofFile::Signature { alg, label } => {
                    let file = SignatureFile { alg, label, octets, shown: view.show(&path) };
                    beside.add_signature(&file, document.set.octets(), &document_shown, known);
                }
            }
        }
        Ok(beside)
    }

    fn add_signature(
        &mut self,
        file: &SignatureFile,
        document: &[u8],
        document_shown: &str,
        known: &[&'key PublicKey],
    ) {
        let SignatureFile { alg, shown, .. } = file;
        let Some(signature) = file.decode() else {
            let len = alg.signature_len();
            self.stale.push(format!(
                "{shown} is not an {alg} signature, which has {len} octets, raw or in base64"
            ));
            return;
        };
        self.proofs.push(Proof::new(alg.proof_alg(), signature.clone()));

        let of_alg: Vec<&PublicKey> =
            known.iter().copied().filter(|key| key.alg() == *alg).collect();
        let Some(&key) = of_alg.iter().find(|key| key.handle().key_id() == file.label) else {
            // Trying every key on every signature could take very long.
            self.signers.extend(of_alg);
            return;
        };
        if key.verify(document, &signature) {
            self.signers.push(key);
            return;
        }
        let cause = explain_resave(document, |old| key.verify(old, &signature));
        self.stale.push(format!("{document_shown} does not match {shown}{}", because(cause)));
    }
}

impl SignatureFile {
    /// A file of exactly the right length is raw, whatever its last octet.
    fn decode(&self) -> Option<Bytes> {
        let len = self.alg.signature_len();
        if self.octets.len() == len {
            return Some(self.octets.clone());
        }
        let text = str::from_utf8(&self.octets).ok()?.trim_start_matches('\u{feff}');
        let base64: String = text.split_whitespace().collect();
        let raw = BASE64_NOPAD.decode(base64.trim_end_matches('=').as_bytes()).ok()?;
        if raw.len() != len {
            return None;
        }
        Some(raw.into())
    }
}

/// The end of a message about a stale proof.
pub(crate) fn because(cause: Option<String>) -> String {
    match cause {
        Some(cause) => format!(": since it was signed, {cause}"),
        None => String::new(),
    }
}

pub(crate) const MAX_STATEMENT_LEN: u64 = 1 << 20;
/// It lists every file.
const MAX_OMS_LEN: u64 = 16 << 20;
