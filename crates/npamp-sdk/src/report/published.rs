//! The publisher's reports.

use std::path::PathBuf;
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_crypto::{Digest, PeerHandle};
use npamp_trust::Release;

/// A release that was signed and written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Published {
    /// The release's file.
    pub file: PathBuf,
    /// Its name, serial and expiry.
    pub release: Release,
    /// Those who had signed it already. With any, the keys only joined them.
    pub joined: Vec<PeerHandle>,
    /// Whether no key has signed it.
    pub is_keyless: bool,
    /// The documents that it lists, the main one first.
    pub subjects: Vec<Subject>,
    /// How many files its tree has, with those documents; 0 if they refer to no file.
    pub tree_files: usize,
    /// The last release's Sigstore bundle, which was removed since it covers another file.
    pub removed_bundle: Option<PathBuf>,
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
