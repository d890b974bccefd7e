//! The publisher's reports.

use std::path::PathBuf;
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_crypto::{Digest, PeerHandle};
use npamp_trust::Release;
use serde::{Serialize, Serializer};

use super::document::time;

/// A release that was signed and written. It serialises to `publish --json`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Published {
    /// The release's file.
    pub file: PathBuf,
    /// Its name, serial and expiry.
    pub release: Release,
    /// When consumers start to refuse it: its expiry, or the end of a signer's binding if that is sooner.
    pub valid_until: SystemTime,
    /// The keys for consumers to trust: each signer's root by the folder's bindings, or else the signer.
    pub trust: Vec<PeerHandle>,
    /// Whether `trust` has several roots of one key, of which consumers must choose one.
    pub(crate) has_several_roots: bool,
    /// What a loader may read unverified. It is empty unless that was [accepted](crate::External::Keep).
    pub uncovered: Vec<String>,
    /// Those who had signed it already, if it was countersigned.
    pub joined: Vec<PeerHandle>,
    /// Every key that has signed it.
    pub signers: Vec<PeerHandle>,
    /// Whether no key has signed it.
    pub is_keyless: bool,
    /// The documents that it lists, the main one first.
    pub subjects: Vec<Subject>,
    /// How many files its tree has, with those documents; 0 if they refer to no file.
    pub tree_files: usize,
    /// The last release's Sigstore bundle, which was removed since it covers another file.
    pub removed_bundle: Option<PathBuf>,
}

#[derive(Serialize)]
struct PublishedJson<'a> {
    ok: bool,
    file: String,
    name: &'a str,
    serial: u64,
    expires: String,
    valid_until: String,
    trust: Vec<String>,
    add: String,
    documents: Vec<SubjectJson<'a>>,
    tree_files: usize,
    uncovered: &'a [String],
}

#[derive(Serialize)]
struct SubjectJson<'a> {
    source: Option<&'a str>,
    file: &'a str,
    sha256: String,
}

impl Published {
    /// The command by which a consumer pins it, with `URL` in the place of its origin.
    pub fn add_command(&self) -> String {
        let name = self.release.name();
        let mut words = vec![format!("npamp add {} URL", crate::project::name_like(name))];
        if self.has_several_roots {
            words.push("--trust ROOT".into());
        } else {
            words.extend(self.trust.iter().map(|key| format!("--trust {key}")));
        }
        if self.is_keyless {
            words.push("--trust-identity ID --trust-issuer ISSUER".into());
        }
        // A name that starts with `-` must not be taken for a flag.
        let separator = if name.starts_with('-') { '=' } else { ' ' };
        words.push(format!("--release{separator}{}", shell_word(name)));
        if !self.uncovered.is_empty() {
            words.push("--keep-external".into());
        }
        words.join(" ")
    }
}

impl Serialize for Published {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let documents = self.subjects.iter().map(|Subject { role, file, digest }| SubjectJson {
            source: if let Role::Source(id) = role { Some(id) } else { None },
            file,
            sha256: digest.hex(),
        });
        PublishedJson {
            ok: true,
            file: npamp_os::files::with_slashes(&self.file),
            name: self.release.name(),
            serial: self.release.serial(),
            expires: time(self.release.expires()),
            valid_until: time(self.valid_until),
            trust: self.trust.iter().map(ToString::to_string).collect(),
            add: self.add_command(),
            documents: documents.collect(),
            tree_files: self.tree_files,
            uncovered: &self.uncovered,
        }
        .serialize(serializer)
    }
}

fn shell_word(text: &str) -> String {
    if text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./@:".contains(letter)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A document of a release.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subject {
    /// The part that it plays.
    pub role: Role,
    /// Its file, relative to the folder.
    pub file: String,
    /// Its SHA-256 digest.
    pub digest: Digest,
}

/// A key binding that was signed and written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bound {
    /// The binding's file.
    pub file: PathBuf,
    /// The key that consumers trust.
    pub root: PeerHandle,
    /// The key that signs for it.
    pub working: PeerHandle,
    /// When it stops doing so.
    pub expires: SystemTime,
}

/// A revocation that was signed and written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Revoked {
    /// The revocation's file.
    pub file: PathBuf,
    /// The key that consumers trust.
    pub root: PeerHandle,
    /// The key that no longer signs for it.
    pub key: PeerHandle,
    /// What a higher serial by that key counts as.
    pub serial: u64,
}

/// A folder that was written for a web host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The index's file, which is best uploaded last.
    pub index: PathBuf,
    /// The release that it offers, if the folder has one. Nothing checked who signed it.
    pub release: Option<Release>,
    /// How many objects the index reaches.
    pub objects: usize,
    /// How many of those were not there yet.
    pub new_objects: usize,
    /// How many objects of earlier exports were removed.
    pub pruned: usize,
}
