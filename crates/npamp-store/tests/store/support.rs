use std::fs;

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use npamp_cc_doc::{Bundle, DocumentSet, Proof, Role};
use npamp_crypto::{DigestAlg, KeyAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_store::{Destination, Error, Loaded, Loader};
pub(crate) use npamp_testkit::unix::{access, symlink};
use npamp_testkit::unix::{chown, set_mode};
use npamp_trust::{KeyBinding, Release};

pub(crate) fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed(KeyAlg::Ed25519, &[seed; 32]).unwrap()
}

pub(crate) fn write(root: &Path, path: &str, octets: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), octets).unwrap();
}

pub(crate) fn load(path: &Path) -> Loaded {
    Loader::new(AgentsJson).load_path(path).unwrap()
}

/// An agents.json whose sources are the words `ID=PATH`.
pub(crate) fn manifest(sources: &str) -> String {
    let source = |word: &str| {
        let (id, path) = word.split_once('=').unwrap_or((word, ""));
        format!(r#"{{"id": "{id}", "path": "{path}"}}"#)
    };
    let sources: Vec<_> = sources.split_whitespace().map(source).collect();
    format!(r#"{{"sources": [{}]}}"#, sources.join(", "))
}

pub(crate) fn set(text: &str) -> DocumentSet {
    let octets = text.to_owned().into();
    DocumentSet::new("id", "application/yaml", octets, DigestAlg::SHA256, &Registry::default())
        .unwrap()
}

/// Documents without proofs, whose sources are the words of `ids` and all hold `text`.
pub(crate) fn bundle(ids: &str, text: &str) -> Bundle {
    let mut bundle = Bundle::new(set(&manifest(ids)));
    bundle.sources.extend(ids.split_whitespace().map(|id| (id.to_owned(), set(text).into())));
    bundle
}

/// A moment in 1970, so that whatever expires then has expired.
pub(crate) fn day(number: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(number * 86_400)
}

pub(crate) fn binding(
    root: &SigningKey,
    working: &SigningKey,
    days: std::ops::Range<u64>,
) -> Proof {
    let mut binding =
        KeyBinding::draft(working.public_key(), day(days.start)..day(days.end), None).unwrap();
    binding.sign(root).unwrap();
    binding.to_proof()
}

/// The names in `dir`, hidden ones included.
pub(crate) fn names(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Gives `path` this mode and, if the tests run as root, another owner and group.
pub(crate) fn give_away(path: &Path, mode: u32) -> [u32; 3] {
    let _ = chown(path, Some(1234), Some(5678));
    set_mode(path, mode);
    access(path)
}

pub(crate) fn with_proofs(mut bundle: Bundle, proofs: &[Proof]) -> Bundle {
    for set in bundle.sources.values_mut().chain([&mut bundle.main]) {
        *set = DocumentSet::clone(set).with_proofs(proofs.to_vec()).unwrap().into();
    }
    bundle
}

/// `bundle` as a release that expired on day 100.
pub(crate) fn released(bundle: Bundle, name: &str, serial: u64, signers: &[u8]) -> Bundle {
    let mut release = Release::draft(&AgentsJson, &bundle, name, serial, day(100)).unwrap();
    signers.iter().for_each(|seed| release.sign(&key(*seed)).unwrap());
    with_proofs(bundle, &[release.to_proof()])
}

/// Stores the documents that the words of `ids` name, where `main` is the main one.
pub(crate) fn push(destination: Destination<'_>, bundle: &Bundle, ids: &str) -> Result<(), Error> {
    for id in ids.split_whitespace() {
        let role = if id == "main" { Role::Main } else { Role::Source(id.into()) };
        destination.store(&role, bundle.get(Some(&role)).unwrap(), None)?;
    }
    Ok(())
}

/// The serial of the release in `dir`, whose documents must be exactly those that it lists.
pub(crate) fn serial(dir: &Path) -> u64 {
    load(dir).fresh().unwrap().release.unwrap().unverified().serial()
}
