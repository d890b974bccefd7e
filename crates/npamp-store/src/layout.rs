//! The names of a folder's files.

use std::collections::BTreeMap;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_crypto::{Digest, KeyAlg, ProofAlg, PublicKey};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Error;

/// The release beside the main document `file`.
pub fn release_name(file: &str) -> String {
    format!("{file}{RELEASE}")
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

/// Where a received document is stored. No id can name a place outside `sources/`.
pub fn document_path(
    mapping: &dyn Mapping,
    role: &Role,
    set: &DocumentSet,
) -> Result<String, Error> {
    let Role::Source(id) = role else { return Ok(mapping.file_name().to_owned()) };
    let stem = utf8_percent_encode(id, ESCAPED).to_string();
    if id.split(['/', '\\']).any(|part| part == "..") || stem.len() > MAX_STEM_LEN {
        return Err(Error::invalid(role, "its id is too long for a file name, or climbs with .."));
    }
    let media_type = set.media_type().to_ascii_lowercase();
    let extension = ["json", "yaml"].into_iter().find(|kind| media_type.contains(kind));
    Ok(format!("{SOURCES}/{stem}.{}", extension.unwrap_or("bin")))
}

/// Every file of a stored bundle, by path.
pub fn bundle_files(
    mapping: &dyn Mapping,
    bundle: &Bundle,
) -> Result<BTreeMap<String, Bytes>, Error> {
    let mut files = BTreeMap::new();
    for (role, set) in bundle.sets() {
        for (path, octets) in set_files(mapping, &role, set)? {
            files.entry(path).or_insert(octets);
        }
    }
    Ok(files)
}

/// Whether `path` is one that [`bundle_files`] could give for this mapping.
pub fn is_stored(mapping: &dyn Mapping, path: &str) -> bool {
    let (dir, name) = split(path);
    let has_id =
        |stem: &str| stem.len() == 16 && stem.bytes().all(|digit| digit.is_ascii_hexdigit());
    let key = name.strip_suffix(PUBLIC_KEY).and_then(|stem| stem.split_once('.'));
    let shared = name.strip_suffix(BINDING).is_some_and(has_id)
        || key.is_some_and(|(alg, id)| alg.parse::<KeyAlg>().is_ok() && has_id(id));
    dir == SOURCES || (dir.is_empty() && (shared || belongs_to(mapping.file_name(), name)))
}

pub(crate) fn set_files(
    mapping: &dyn Mapping,
    role: &Role,
    set: &DocumentSet,
) -> Result<BTreeMap<String, Bytes>, Error> {
    let path = document_path(mapping, role, set)?;
    let mut files = BTreeMap::from([(path.clone(), set.octets().clone())]);
    for (index, proof) in set.proofs().iter().enumerate() {
        let (mut octets, len) = (proof.octets.clone(), proof.octets.len());
        let signature = proof.alg.key_alg(len).filter(|alg| alg.signature_len() == len);
        let name = match proof.alg {
            ProofAlg::RELEASE => release_name(mapping.file_name()),
            ProofAlg::KEY_BINDING => binding_name(&Digest::sha256(&octets).hex()[..16]),
            ProofAlg::PUBLIC_KEY if let Ok(key) = PublicKey::from_der(&octets) => {
                octets = key.to_pem().into();
                key_name(&key)
            }
            _ if let Some(alg) = signature => format!("{path}.{alg}.{index:03}.sig"),
            alg => format!("{path}.{alg}.{index:03}.proof"),
        };
        files.insert(name, octets);
    }
    Ok(files)
}

/// What a file beside a document is to it.
pub(crate) enum ProofFile {
    /// With the rest of its name in lowercase, which may be a key's id.
    Signature(KeyAlg, String),
    Other(ProofAlg),
}

/// Reads `DOCUMENT.<alg>[.<anything>].sig` and `DOCUMENT.0xNNNN[.<anything>].proof`.
pub(crate) fn proof_file(document: &str, name: &str) -> Option<ProofFile> {
    let (start, rest) = name.split_at_checked(document.len())?;
    let rest = start.eq_ignore_ascii_case(document).then(|| rest.to_ascii_lowercase())?;
    let (middle, extension) = rest.strip_prefix('.')?.rsplit_once('.')?;
    let (alg, label) = middle.split_once('.').unwrap_or((middle, ""));
    match extension {
        "sig" => Some(ProofFile::Signature(alg.parse().ok()?, label.to_owned())),
        "proof" => {
            Some(ProofFile::Other(ProofAlg(u16::from_str_radix(alg.strip_prefix("0x")?, 16).ok()?)))
        }
        _ => None,
    }
}

/// Whether `name` is `document`, its release or one of its proofs.
pub(crate) fn belongs_to(document: &str, name: &str) -> bool {
    name == document || name == release_name(document) || proof_file(document, name).is_some()
}

/// The id of the source that a file in `sources/` holds.
pub(crate) fn source_id(name: &str) -> Option<String> {
    let (stem, _) = name.rsplit_once('.').filter(|_| is_document(name))?;
    Some(percent_decode_str(stem).decode_utf8().ok()?.into_owned())
}

/// Whether a file could be a document. A key or a proof never is.
pub(crate) fn is_document(name: &str) -> bool {
    ![".sig", ".proof", ".pem", ".key"].iter().any(|suffix| ends_with(name, suffix))
}

pub(crate) fn media_type(path: &str) -> &'static str {
    match path {
        _ if ends_with(path, ".json") => "application/json",
        _ if ends_with(path, ".yaml") || ends_with(path, ".yml") => "application/yaml",
        _ => "application/octet-stream",
    }
}

pub(crate) fn ends_with(name: &str, suffix: &str) -> bool {
    name.to_ascii_lowercase().ends_with(suffix)
}

/// The folder and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/')
        .map_or(("", path), |(dir, name)| (if dir.is_empty() { "/" } else { dir }, name))
}

pub(crate) fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

pub(crate) const SOURCES: &str = "sources";
pub(crate) const PUBLIC_KEY: &str = ".pub.pem";
pub(crate) const BINDING: &str = ".binding.json";
const RELEASE: &str = ".release.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// Leaves room in 255 octets for an extension and a signature's suffix.
const MAX_STEM_LEN: usize = 218;
