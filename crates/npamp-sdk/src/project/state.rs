//! What this machine remembers of a project: the versions that diffs showed, and what it may run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use npamp_model::is_sha256_hex;
use npamp_store::{FileSet, Locked, read_file};
use serde::{Deserialize, Serialize};

use super::lock::Entry;
use super::toml_file;
use super::version::Version;
use crate::{PinError, Result, Settings};

/// While one is held, other runs in the project wait. Its methods block.
pub(super) struct State {
    dir: PathBuf,
    _turn: Locked,
}

/// A version that a diff showed.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Shown {
    version: i64,
    /// A later diff has a higher one.
    pub(super) order: u32,
    /// The digest of the approved version that it was compared with, if there was one.
    pub(super) base: Option<String>,
    pub(super) entry: Entry,
}

#[derive(Deserialize, Serialize)]
struct Consents {
    version: i64,
    allowed: BTreeSet<String>,
}

impl State {
    pub(super) fn lock(root: &Path, settings: &Settings) -> Result<Self> {
        let home = settings.state()?;
        Ok(Self { _turn: home.lock_project(root)?, dir: home.project(root) })
    }

    pub(super) fn allows(&self, action: &str) -> Result<bool> {
        Ok(self.consents()?.allowed.contains(action))
    }

    pub(super) fn allow(&self, action: String) -> Result<()> {
        let mut consents = self.consents()?;
        consents.allowed.insert(action);
        toml_file::write(&self.dir.join(CONSENTS), &toml_file::to_text(&consents))
    }

    /// Keeps `version` as shown against `base`. Only the latest few stay.
    pub(super) fn keep_shown(
        &self,
        name: &str,
        version: &Version,
        offer: Option<Bytes>,
        base: Option<String>,
    ) -> Result<()> {
        let mut earlier = self.shown(name)?;
        let order = earlier.last().map_or(0, |last| last.order.saturating_add(1));
        let digest = version.entry.digest();
        let shown = Shown { version: VERSION, order, base, entry: version.entry.clone() };
        let mut files = version.files.clone();
        files.insert(RECORD.into(), toml_file::to_text(&shown).into())?;
        if let Some(offer) = offer {
            files.insert(OFFER.into(), offer)?;
        }
        files.replace(&self.candidates(name).join(&digest))?;

        earlier.retain(|shown| shown.entry.digest() != digest);
        for old in earlier.iter().rev().skip(MAX_SHOWN - 1) {
            FileSet::remove(&self.candidates(name).join(old.entry.digest()))?;
        }
        Ok(())
    }

    /// The versions of `name` that diffs showed, the earliest first.
    pub(super) fn shown(&self, name: &str) -> Result<Vec<Shown>> {
        let mut all = Vec::new();
        for entry in std::fs::read_dir(self.candidates(name)).into_iter().flatten().flatten() {
            if is_sha256_hex(&entry.file_name().to_string_lossy()) {
                all.extend(toml_file::read_versioned::<Shown>(
                    &entry.path().join(RECORD),
                    VERSION,
                )?);
            }
        }
        all.sort_by_key(|shown| shown.order);
        Ok(all)
    }

    /// What an MCP server offered, of which a shown version was made.
    pub(super) fn offer(&self, name: &str, shown: &Version) -> Result<Bytes> {
        let path = self.candidates(name).join(shown.entry.digest()).join(OFFER);
        read_file(&path, u64::MAX)
            .map(Into::into)
            .map_err(|_| PinError::NoCandidate(name.into()).into())
    }

    /// A shown version's files, which are hashed again.
    pub(super) fn open(&self, name: &str, shown: Shown, settings: &Settings) -> Result<Version> {
        let dir = self.candidates(name).join(shown.entry.digest());
        let mut files = FileSet::scan(&dir, u64::MAX)?.files;
        files.retain(|path| path != RECORD && path != OFFER);
        if Entry::digests_of(&files) != shown.entry.files {
            return Err(PinError::NoCandidate(name.into()).into());
        }
        Version::read(shown.entry, files, settings)
    }

    pub(super) fn forget_shown(&self, name: &str) -> Result<()> {
        Ok(FileSet::remove(&self.candidates(name))?)
    }

    /// Keeps approved files until they are installed, so that `sync` can finish for a killed run.
    pub(super) fn begin_install(&self, name: &str, files: &FileSet) -> Result<()> {
        Ok(files.replace(&self.installing(name))?)
    }

    pub(super) fn unfinished_install(&self, name: &str) -> Result<FileSet> {
        Ok(FileSet::scan(&self.installing(name), u64::MAX)?.files)
    }

    pub(super) fn end_install(&self, name: &str) -> Result<()> {
        Ok(FileSet::remove(&self.installing(name))?)
    }

    fn consents(&self) -> Result<Consents> {
        let found = toml_file::read_versioned(&self.dir.join(CONSENTS), VERSION)?;
        Ok(found.unwrap_or(Consents { version: VERSION, allowed: BTreeSet::new() }))
    }

    fn candidates(&self, name: &str) -> PathBuf {
        self.dir.join("candidates").join(name)
    }

    fn installing(&self, name: &str) -> PathBuf {
        self.dir.join("installing").join(name)
    }
}

const VERSION: i64 = 1;
const CONSENTS: &str = "allowed.toml";
const RECORD: &str = "candidate.toml";
const OFFER: &str = "candidate.offer";
const MAX_SHOWN: usize = 16;
