//! The signatures and outside proofs that lie beside one document.

use bytes::Bytes;
use data_encoding::BASE64_NOPAD;
use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{KeyAlg, PublicKey};
use npamp_model::path;
use npamp_trust::explain_resave;

use crate::Error;
use crate::layout::{self, ProofFile};
use crate::view::View;
use crate::wanted::Wanted;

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
