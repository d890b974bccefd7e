//! The names of a folder's files.
//!
//! A stored folder holds each file once. With a tree, that is at its publisher's path, so references
//! resolve where they stand. Without one, the main document has its mapping's usual name and the
//! sources are in `sources/`. The release, the listing and the keys are always at the top, the first
//! two under that usual name, and a document's own proofs lie beside it.

use std::collections::BTreeMap;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Proof};
use npamp_crypto::{Digest, KeyAlg, ProofAlg, PublicKey};
use npamp_model::path::{
    OMS_SIGNATURE, SOURCES, check_listed_path, ends_with, folders_above, split,
};
use npamp_model::{Format, Snapshot};
use percent_encoding::percent_decode_str;

pub use crate::marker::MARKER;

/// Where a stored folder has its documents. The number is the version in its marker.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Layout {
    /// Under their usual names. An older folder may have a tree too, as a second copy in `npamp/tree/`.
    #[default]
    Usual = 1,
    /// At the paths of the tree's listing.
    Listed = 2,
}

impl Layout {
    /// The one in which `snapshot` is stored.
    pub fn of(snapshot: &Snapshot) -> Self {
        if snapshot.listing().is_some() { Self::Listed } else { Self::Usual }
    }

    /// The folder in which a listing's paths start, with its last `/` unless it is the top.
    pub fn tree_prefix(self) -> &'static str {
        match self {
            Self::Usual => "npamp/tree/",
            Self::Listed => "",
        }
    }

    /// Where the folder has the file at `path` of `snapshot`.
    pub fn locate(self, snapshot: &Snapshot, path: &str) -> String {
        let prefix = if snapshot.listing().is_some() { self.tree_prefix() } else { "" };
        format!("{prefix}{path}")
    }
}

/// Every file of a stored snapshot, by path.
pub(crate) fn files(snapshot: &Snapshot) -> BTreeMap<String, Bytes> {
    let main = snapshot.usual_name();
    let mut files = BTreeMap::new();
    for (_, document, set) in snapshot.documents() {
        for (path, octets) in set_files(main, document, set) {
            files.entry(path).or_insert(octets);
        }
    }
    files
        .extend(snapshot.bundle().tree.iter().map(|it| (listing_name(main), it.listing().clone())));
    files.extend(snapshot.files().iter().map(|(path, file)| (path.clone(), file.octets().clone())));
    files
}

/// Whether a folder with `names` at its top has a main document of `mapping`, or a listing that names one.
pub fn shows(mapping: &dyn Format, names: &[String]) -> bool {
    let is_there = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
    let has_main = |main: &str| !mapping.takes_folders() && is_there(main);
    mapping.file_names().into_iter().any(|main| has_main(main) || is_there(&listing_name(main)))
}

/// The release beside the main document `file`.
pub fn release_name(file: &str) -> String {
    format!("{file}{RELEASE}")
}

/// The main document that `file` would be the release of.
pub fn released_by(file: &str) -> Option<&str> {
    file.strip_suffix(RELEASE)
}

/// The listing of the tree of the main document `file`.
pub fn listing_name(file: &str) -> String {
    format!("{file}{LISTING}")
}

/// The raw signature of `file` by `key`.
pub fn signature_name(file: &str, key: &PublicKey) -> String {
    format!("{file}.{}.{}.sig", key.alg(), key.handle().key_id())
}

/// A signer's public key.
pub fn key_name(key: &PublicKey) -> String {
    format!("{}.{}{PUBLIC_KEY}", key.alg(), key.handle().key_id())
}

/// A key binding, which `stem` tells from the others.
pub fn binding_name(stem: &str) -> String {
    format!("{stem}{BINDING}")
}

/// A revocation, which `stem` tells from the others.
pub fn revocation_name(stem: &str) -> String {
    format!("{stem}{REVOCATION}")
}

/// The Sigstore bundle beside `file`, which is a document or a release.
pub fn sigstore_name(file: &str) -> String {
    format!("{file}{SIGSTORE}")
}

/// Whether `path` is one that [`Layout::Usual`] could give for this mapping.
pub fn is_stored(mapping: &dyn Format, path: &str) -> bool {
    match split(path) {
        (SOURCES, _) => true,
        ("", name) => {
            is_shared(name)
                || name == OMS_SIGNATURE
                || mapping.file_names().iter().any(|main| belongs_to(main, name))
        }
        _ => folders_above(path).any(|folder| folder == TREE),
    }
}

/// Whether the stored file at `path` is a proof or a key, and so says nothing that an agent reads.
pub fn is_proof(path: &str) -> bool {
    let (dir, name) = split(path);
    !is_document(name) && check_listed_path(path).is_err()
        || dir.is_empty() && (name.ends_with(RELEASE) || is_statement(name))
}

/// Whether the stored file at `path` is there for npamp alone: the marker, the listing, or a proof in our formats.
pub fn is_record(path: &str) -> bool {
    let is_listing = !path.contains('/') && path.ends_with(LISTING);
    path == MARKER || is_listing || is_proof(path) && path != OMS_SIGNATURE
}

/// The kind of proof in the file `name`, if that is a release, a key binding or a revocation.
pub fn statement_kind(name: &str) -> Option<ProofAlg> {
    match name {
        _ if ends_with(name, RELEASE) => Some(ProofAlg::RELEASE),
        _ if ends_with(name, BINDING) => Some(ProofAlg::KEY_BINDING),
        _ if ends_with(name, REVOCATION) => Some(ProofAlg::REVOCATION),
        _ => None,
    }
}

/// Whether `name` is that of a key binding or a revocation, in any letter case.
pub(crate) fn is_statement(name: &str) -> bool {
    ends_with(name, BINDING) || ends_with(name, REVOCATION)
}

fn statement_stem(name: &str) -> Option<&str> {
    name.strip_suffix(BINDING).or_else(|| name.strip_suffix(REVOCATION))
}

/// Whether `name` is that of a stored key, key binding or revocation, which any document may need.
pub(crate) fn is_shared(name: &str) -> bool {
    if let Some(stem) = statement_stem(name) {
        return is_id(stem);
    }
    let Some(stem) = name.strip_suffix(PUBLIC_KEY) else { return false };
    let Some((alg, id)) = stem.split_once('.') else { return false };
    alg.parse::<KeyAlg>().is_ok() && is_id(id)
}

/// Whether `name` is one that `npamp bind` or `revoke` gives: the ids of the working key and of the root.
pub(crate) fn is_bound_here(name: &str) -> bool {
    let Some(stem) = statement_stem(name) else { return false };
    let Some((working, root)) = stem.split_once('.') else { return false };
    is_id(working) && is_id(root)
}

fn is_id(text: &str) -> bool {
    text.len() == ID_LEN && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The files of the set at `document`, and of its proofs, by path. Its release is named after `main`.
pub(crate) fn set_files(main: &str, document: &str, set: &DocumentSet) -> BTreeMap<String, Bytes> {
    let mut files = BTreeMap::from([(document.to_owned(), set.octets().clone())]);
    for (index, proof) in set.proofs().iter().enumerate() {
        if proof.alg == ProofAlg::PUBLIC_KEY
            && let Ok(key) = PublicKey::from_der(&proof.octets)
        {
            files.insert(key_name(&key), key.to_pem().into());
            continue;
        }
        let path = proof_path(main, document, index, proof);
        // Of several Sigstore bundles, a policy can only have relied on the first.
        if !is_sigstore(&path) || !files.contains_key(&path) {
            files.insert(path, proof.octets.clone());
        }
    }
    files
}

/// The stem of a stored key binding or revocation.
pub(crate) fn statement_id(json: &[u8]) -> String {
    Digest::sha256(json).hex()[..ID_LEN].to_owned()
}

fn proof_path(main: &str, document: &str, index: usize, proof: &Proof) -> String {
    let id = || statement_id(&proof.octets);
    match proof.alg {
        ProofAlg::RELEASE => return release_name(main),
        ProofAlg::KEY_BINDING => return binding_name(&id()),
        ProofAlg::REVOCATION => return revocation_name(&id()),
        ProofAlg::SIGSTORE => return sigstore_name(document),
        ProofAlg::OMS if folders_above(document).next() != Some(SOURCES) => {
            return OMS_SIGNATURE.into();
        }
        ProofAlg::RELEASE_SIGSTORE => return sigstore_name(&release_name(main)),
        _ => {}
    }
    let len = proof.octets.len();
    match proof.alg.key_alg(len) {
        Some(alg) if alg.signature_len() == len => format!("{document}.{alg}.{index:03}.sig"),
        _ => format!("{document}.{}.{index:03}.proof", proof.alg),
    }
}

/// What a file beside a document is to it.
pub(crate) enum ProofFile {
    Signature {
        alg: KeyAlg,
        /// The rest of its name in lowercase, which may be a key's id.
        label: String,
    },
    Other(ProofAlg),
}

/// Reads `DOCUMENT.<alg>[.<anything>].sig`, `DOCUMENT.0xNNNN[.<anything>].proof` and `DOCUMENT.sigstore.json`.
pub(crate) fn proof_file(document: &str, name: &str) -> Option<ProofFile> {
    let (start, rest) = name.split_at_checked(document.len())?;
    if !start.eq_ignore_ascii_case(document) {
        return None;
    }
    if rest.eq_ignore_ascii_case(SIGSTORE) {
        return Some(ProofFile::Other(ProofAlg::SIGSTORE));
    }
    let rest = rest.strip_prefix('.')?.to_ascii_lowercase();
    let (middle, extension) = rest.rsplit_once('.')?;
    let (alg, label) = middle.split_once('.').unwrap_or((middle, ""));
    match extension {
        "sig" => Some(ProofFile::Signature { alg: alg.parse().ok()?, label: label.to_owned() }),
        "proof" => {
            let code = u16::from_str_radix(alg.strip_prefix("0x")?, 16).ok()?;
            Some(ProofFile::Other(ProofAlg(code)))
        }
        _ => None,
    }
}

/// Whether `name` is `document`, its release, its listing or one of its proofs.
pub(crate) fn belongs_to(document: &str, name: &str) -> bool {
    name == document
        || name == release_name(document)
        || name == sigstore_name(&release_name(document))
        || name == listing_name(document)
        || proof_file(document, name).is_some()
}

/// The id of the source that a file in `sources/` holds.
pub(crate) fn source_id(name: &str) -> Option<String> {
    if !is_document(name) {
        return None;
    }
    let (stem, _extension) = name.rsplit_once('.')?;
    let id = percent_decode_str(stem).decode_utf8().ok()?;
    Some(id.into_owned())
}

/// The id of the source that the file at `path` holds.
pub(crate) fn stored_source(path: &str) -> Option<String> {
    let (SOURCES, name) = split(path) else { return None };
    source_id(name)
}

/// The id of the source that the file at `path` holds, or is a proof of.
pub fn owning_source(path: &str) -> Option<String> {
    let (SOURCES, name) = split(path) else { return None };
    let mut starts = name.match_indices('.').map(|(dot, _)| &name[..dot]);
    let proven = starts.rfind(|start| proof_file(start, name).is_some());
    source_id(proven.unwrap_or(name))
}

/// Whether a file could be a document. A key or a proof never is.
pub(crate) fn is_document(name: &str) -> bool {
    ![".sig", ".proof", ".pem", ".key", SIGSTORE].iter().any(|suffix| ends_with(name, suffix))
}

/// Whether `name` is that of a file that npamp writes beside documents: a proof, a listing or a public key.
pub(crate) fn is_written_beside(name: &str) -> bool {
    let suffixes = [".sig", ".proof", PUBLIC_KEY, BINDING, REVOCATION, SIGSTORE, RELEASE, LISTING];
    suffixes.iter().any(|suffix| ends_with(name, suffix))
}

/// Whether `path` ends as a stored document or proof does.
pub(crate) fn has_our_extension(path: &str) -> bool {
    [".json", ".yaml", ".yml", ".bin", ".sig", ".proof"].iter().any(|ours| path.ends_with(ours))
}

fn is_sigstore(name: &str) -> bool {
    name.ends_with(SIGSTORE)
}

pub(crate) const PUBLIC_KEY: &str = ".pub.pem";
pub(crate) const BINDING: &str = ".binding.json";
pub(crate) const REVOCATION: &str = ".revocation.json";
pub(crate) const SIGSTORE: &str = ".sigstore.json";
/// The hexadecimal digits that tell one stored key or statement from another.
const ID_LEN: usize = 16;
pub(crate) const RELEASE: &str = ".release.json";
pub(crate) const LISTING: &str = ".tree.json";
pub(crate) const OUR_FOLDER: &str = "npamp";
pub(crate) const TREE: &str = "npamp/tree";
/// Where a pin has the views of its documents.
pub const VIEW: &str = "npamp/view";
