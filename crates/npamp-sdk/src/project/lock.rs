//! `npamp.lock`, which says exactly what was approved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use npamp_crypto::Digest;
use npamp_model::is_sha256_hex;
use npamp_os::threads;
use npamp_store::{FileSet, Layout, layout};
use npamp_trust::{
    Refusal, Revocations, Signer, SignerId, Standing, VerifiedBundle, check_successor, parse_time,
};
use serde::{Deserialize, Serialize};

use super::manifest::check_name;
use super::terms::Terms;
use super::{places, toml_file};
use crate::Result;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lock {
    version: i64,
    #[serde(default, rename = "pin", skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) pins: BTreeMap<String, Entry>,
}

/// One approved version of a pin.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Entry {
    pub(super) mapping: String,
    /// Where it was fetched from.
    pub(super) origin: Option<String>,
    /// The commit that it was read from, if its origin is a git repository.
    pub(super) commit: Option<String>,
    /// The keys whose signatures counted.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) signers: BTreeSet<SignerId>,
    /// When the first release or key binding that it rests on ends.
    pub(super) valid_until: Option<String>,
    /// The URL of a plain web document whose servers are relative to it.
    pub(super) served_at: Option<String>,
    /// What its JSON and YAML documents say, by which a formatter's work is told from an edit.
    pub(super) values: Option<String>,
    /// The paths of the files that can be run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) executable: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Terms::is_empty")]
    pub(super) policy: Terms,
    /// The release, if one met the policy.
    pub(super) release: Option<Released>,
    /// Each file's SHA-256, by its path in the pin's folder.
    pub(super) files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Released {
    pub(super) name: String,
    #[serde(with = "serial")]
    pub(super) serial: u64,
}

impl Lock {
    pub(super) const NAME: &str = "npamp.lock";

    /// An absent file has no pins.
    pub(super) fn read(root: &Path) -> Result<Self> {
        let path = root.join(Self::NAME);
        Self::of(&path, toml_file::read(&path)?)
    }

    /// `path` is how messages name it.
    pub(super) fn of(path: &Path, document: Option<toml_edit::DocumentMut>) -> Result<Self> {
        let Some(lock) = toml_file::versioned::<Self>(path, document, VERSION)? else {
            return Ok(Self { version: VERSION, pins: BTreeMap::new() });
        };
        for (name, entry) in &lock.pins {
            check_name(name).map_err(|error| toml_file::malformed(path, &error.to_string()))?;
            entry
                .check()
                .map_err(|reason| toml_file::malformed(path, &format!("pin {name}: {reason}")))?;
        }
        places::check_apart(lock.pins.iter())
            .map_err(|reason| toml_file::malformed(path, &reason))?;
        Ok(lock)
    }

    pub(super) fn write(&mut self, root: &Path) -> Result<()> {
        self.version = VERSION;
        toml_file::write(&root.join(Self::NAME), &format!("{HEADER}{}", toml_file::to_text(self)))
    }
}

impl Entry {
    /// What `policy` established of `all`. It has no mapping and no files yet.
    pub(super) fn vouching_for(all: &VerifiedBundle, policy: Terms) -> Self {
        let signers = all.documents().flat_map(|(_, document)| document.signers());
        let release = all.main().release();
        Self {
            signers: signers.map(Signer::id).collect(),
            valid_until: all
                .valid_until()
                .map(|it| humantime::format_rfc3339_seconds(it).to_string()),
            release: release.map(|it| Released { name: it.name().into(), serial: it.serial() }),
            policy,
            ..Self::default()
        }
    }

    pub(super) fn digests_of(files: &FileSet) -> BTreeMap<String, String> {
        let files: Vec<_> = files.iter().collect();
        let hashed = |&(path, octets): &(&str, &Bytes)| (path.into(), Digest::sha256(octets).hex());
        threads::map(&files, threads::for_files(files.len()), hashed).into_iter().collect()
    }

    /// What [`values`](Self::values) would be for these files.
    pub(super) fn values_of(&self, files: &FileSet) -> Option<String> {
        let of_file = |path: &String| npamp_diff::digest_of_values(path, files.get(path)?);
        let digests = String::from_iter(self.documents().keys().filter_map(of_file));
        (!digests.is_empty()).then(|| Digest::sha256(digests.as_bytes()).hex())
    }

    /// Names the documents and the policy. A renewal of the same documents keeps it.
    pub(super) fn digest(&self) -> String {
        Digest::sha256(toml_file::to_text(&self.unproven()).as_bytes()).hex()
    }

    /// The same without what a renewal changes.
    pub(super) fn unproven(&self) -> Self {
        Self {
            signers: BTreeSet::new(),
            valid_until: None,
            origin: None,
            commit: None,
            values: None,
            release: None,
            files: self.documents(),
            ..self.without_files()
        }
    }

    pub(super) fn without_files(&self) -> Self {
        Self { files: BTreeMap::new(), ..self.clone() }
    }

    /// Whether `offered` is the same, but for the views that a lock may lack.
    pub(super) fn is_completed_by(&self, offered: &Self) -> bool {
        let mut bare = offered.unproven();
        if !self.has_views() {
            bare.files.retain(|path, _| !is_view(path));
        }
        bare == self.unproven()
    }

    /// Whether its tree is a second copy, as in version 1. It stays so until its documents change.
    pub(super) fn has_second_copy(&self) -> bool {
        self.files.keys().any(|path| path.starts_with(Layout::Usual.tree_prefix()))
    }

    pub(super) fn has_views(&self) -> bool {
        self.files.keys().any(|path| is_view(path))
    }

    /// The files but the proofs.
    pub(super) fn documents(&self) -> BTreeMap<String, String> {
        let mut documents = self.files.clone();
        documents.retain(|path, _| !layout::is_proof(path));
        documents
    }

    /// The files but the proofs and the views, each with its digest.
    pub(super) fn originals(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter(|(path, _)| !layout::is_proof(path) && !is_view(path))
    }

    /// When it stopped verifying, if it has.
    pub(super) fn expired_at(&self) -> Option<SystemTime> {
        let until = parse_time(self.valid_until.as_ref()?).ok()?;
        (until <= SystemTime::now()).then_some(until)
    }

    /// One of its signers that has been revoked.
    pub(super) fn revoked_signer(&self, revocations: &Revocations) -> Option<SignerId> {
        self.signers.iter().copied().find(|signer| revocations.serial_of(*signer).is_some())
    }

    /// Refuses a successor that is older, or that has dropped the release and with it the serial.
    ///
    /// Another publisher's serials, or another name's, are not comparable. Getting there takes an
    /// edit of the policy, which a diff shows.
    pub(super) fn check_successor(
        &self,
        next: &Self,
        revocations: &Revocations,
    ) -> Result<(), Refusal> {
        let Some(approved) = &self.release else { return Ok(()) };
        if !self.policy.shares_an_author(&next.policy) {
            return Ok(());
        }
        let serial = revocations.lower(approved.serial, self.signers.iter().copied());
        let offered =
            next.release.as_ref().map(|it| Standing { name: &it.name, serial: it.serial });
        check_successor(
            Standing { name: &approved.name, serial },
            offered,
            next.policy.release.as_deref(),
        )
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.files.is_empty() {
            return Err("it has no files".into());
        }
        if self.commit.as_ref().is_some_and(|commit| !npamp_git::is_id(commit)) {
            return Err("its commit is not a whole id".into());
        }
        if let Some(path) = self.executable.iter().find(|path| !self.files.contains_key(*path)) {
            return Err(format!("the executable {path:.200?} is not among its files"));
        }
        self.policy.into.iter().try_for_each(|path| places::check(path))?;
        for (path, sha256) in &self.files {
            if !FileSet::allows(path) {
                return Err(format!("the path {path:.200?} is not inside the pin's folder"));
            }
            if !is_sha256_hex(sha256) {
                return Err(format!(
                    "the digest of {path:.200?} is not SHA-256 in lowercase hexadecimal"
                ));
            }
        }
        Ok(())
    }
}

pub(super) fn is_view(path: &str) -> bool {
    path.starts_with(layout::VIEW)
}

/// TOML's integers are signed, so a serial above 2^63 is a string.
mod serial {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Number(u64),
        Text(String),
    }

    pub(super) fn serialize<S: Serializer>(serial: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        match i64::try_from(*serial) {
            Ok(number) => serializer.serialize_i64(number),
            Err(_) => serializer.collect_str(serial),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        match Written::deserialize(deserializer)? {
            Written::Number(number) => Ok(number),
            Written::Text(text) => text.parse().map_err(D::Error::custom),
        }
    }
}

const VERSION: i64 = 2;
const HEADER: &str =
    "# Written by `npamp add` and `npamp approve`. Commit it, and do not edit it.\n";
