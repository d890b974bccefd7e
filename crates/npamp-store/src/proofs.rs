//! The proofs that lie beside documents.

use bytes::Bytes;
use data_encoding::BASE64_NOPAD;
use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::{Digest, KeyAlg, ProofAlg, PublicKey, SigningKey};
use npamp_trust::{KeyBinding, Release, Signed, explain_resave};

use crate::Error;
use crate::keys::MAX_KEY_LEN;
use crate::layout::{self, ProofFile};
use crate::locate::Tree;

/// The release, keys and key bindings of one folder, and what was found wrong with its proofs.
#[derive(Default)]
pub(crate) struct Proofs {
    release_file: Option<Bytes>,
    pub(crate) release: Option<Signed<Release>>,
    keys: Vec<PublicKey>,
    /// Each with its working key.
    bindings: Vec<(PublicKey, Bytes)>,
    pub(crate) stale: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Proofs {
    pub(crate) fn read(tree: &mut Tree<'_>, main: &str) -> Result<Self, Error> {
        let mut proofs = Self::default();
        if let Some(path) = tree.find(&layout::release_name(main))? {
            let json = tree.read(&path, MAX_STATEMENT_LEN)?;
            match Signed::from_json(&json) {
                Ok(release) => {
                    let forged = release.claimed_keys().filter(|key| !release.is_signed_by(key));
                    let file = tree.files.show(&path);
                    proofs.stale.extend(forged.map(|key| {
                        format!("{file} does not match its signature by {}", key.handle())
                    }));
                    proofs.release = Some(release);
                }
                Err(error) => proofs.stale.push(format!("{}: {error}", tree.files.show(&path))),
            }
            proofs.release_file = Some(json);
        }
        for name in tree.list("")?.iter() {
            let outcome = if layout::ends_with(name, layout::PUBLIC_KEY) {
                // Only a public key comes of it, so a link may lead anywhere.
                let pem = tree.files.read(name, MAX_KEY_LEN)?;
                let key = PublicKey::from_pem(&String::from_utf8_lossy(&pem));
                key.map(|key| proofs.keys.push(key)).map_err(|error| error.to_string())
            } else if layout::ends_with(name, layout::BINDING) {
                let json = tree.read(name, MAX_STATEMENT_LEN)?;
                let binding =
                    Signed::<KeyBinding>::from_json(&json).map_err(|error| error.to_string());
                binding
                    .map(|binding| proofs.bindings.push((binding.unverified().key().clone(), json)))
            } else {
                continue;
            };
            if let Err(error) = outcome {
                proofs.warnings.push(format!("{} is ignored: {error}", tree.files.show(name)));
            }
        }
        Ok(proofs)
    }

    /// The proofs of the document at `path`, with those keys and bindings that its signers need.
    pub(crate) fn gather(
        &mut self,
        tree: &mut Tree<'_>,
        (role, path, set): (&Role, &str, &DocumentSet),
        signers: &[SigningKey],
        limit: u64,
    ) -> Result<Vec<Proof>, Error> {
        let (dir, document) = layout::split(path);
        let claimed: Vec<_> = self.release.iter().flat_map(Signed::claimed_keys).cloned().collect();
        let mut used: Vec<_> = signers.iter().map(|key| key.public_key().clone()).collect();
        let bound = self.bindings.iter().map(|(key, _)| key);
        let known: Vec<_> =
            self.keys.iter().chain(&used).chain(&claimed).chain(bound).cloned().collect();

        let (mut proofs, mut room) = (Vec::new(), limit.saturating_sub(set.size()));
        for name in tree.list(dir)?.iter() {
            let Some(kind) = layout::proof_file(document, name) else { continue };
            let file = layout::join(dir, name);
            let octets = tree.read(&file, room)?;
            room -= octets.len() as u64;
            let (alg, label) = match kind {
                ProofFile::Signature(alg, label) => (alg, label),
                ProofFile::Other(alg) => {
                    proofs.push(Proof::new(alg, octets));
                    continue;
                }
            };
            let Some(signature) = signature(alg, octets) else {
                let (file, len) = (tree.files.show(&file), alg.signature_len());
                self.stale.push(format!(
                    "{file} is not an {alg} signature, which has {len} octets, raw or in base64"
                ));
                continue;
            };
            let of_alg = known.iter().filter(|key| key.alg() == alg);
            match of_alg.clone().find(|key| key.handle().key_id() == label) {
                Some(key) if !key.verify(set.octets(), &signature) => {
                    let cause = explain_resave(set.octets(), |old| key.verify(old, &signature));
                    let [path, file] = [path, &file].map(|path| tree.files.show(path));
                    self.stale.push(format!("{path} does not match {file}{}", because(cause)));
                }
                Some(key) => used.push(key.clone()),
                // Trying every key on every signature could take very long.
                None => used.extend(of_alg.cloned()),
            }
            proofs.push(Proof::new(alg.proof_alg(), signature));
        }
        self.check_release(role, &tree.files.show(path), set);

        for key in signers {
            let signed = Proof::signature(key, set.octets());
            proofs.push(signed.map_err(|cause| Error::Key { path: tree.files.show(path), cause })?);
        }
        proofs.extend(self.release_file.clone().map(|json| Proof::new(ProofAlg::RELEASE, json)));
        let bindings =
            self.bindings.iter().filter(|(key, _)| used.contains(key) || claimed.contains(key));
        proofs.extend(bindings.map(|(_, json)| Proof::new(ProofAlg::KEY_BINDING, json.clone())));
        // A release has its signers' keys inside.
        proofs.extend(used.iter().filter(|key| !claimed.contains(key)).map(Proof::public_key));
        Ok(proofs)
    }

    fn check_release(&mut self, role: &Role, shown: &str, set: &DocumentSet) {
        let Some(release) = self.release.as_ref().map(Signed::unverified) else { return };
        if let Err(refusal) = release.check_document(role, &set.sha256().hex()) {
            let listed =
                |old: &[u8]| release.check_document(role, &Digest::sha256(old).hex()).is_ok();
            let cause = because(explain_resave(set.octets(), listed));
            self.stale.push(format!("{shown} does not match the release ({refusal}){cause}"));
        }
    }
}

/// A file of exactly the right length is raw, whatever its last octet.
fn signature(alg: KeyAlg, file: Bytes) -> Option<Bytes> {
    if file.len() == alg.signature_len() {
        return Some(file);
    }
    let text: String =
        str::from_utf8(&file).ok()?.trim_start_matches('\u{feff}').split_whitespace().collect();
    let raw = BASE64_NOPAD.decode(text.trim_end_matches('=').as_bytes()).ok()?;
    (raw.len() == alg.signature_len()).then(|| raw.into())
}

fn because(cause: Option<String>) -> String {
    cause.map(|cause| format!(": since it was signed, {cause}")).unwrap_or_default()
}

const MAX_STATEMENT_LEN: u64 = 1 << 20;
