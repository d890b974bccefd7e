//! What this machine remembers of a project: the versions that diffs showed, and what it may run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use npamp_model::is_sha256_hex;
use npamp_store::{FileSet, Locked, read_file};
use serde::{Deserialize, Serialize};

use super::lock::Entry;
use super::session::Session;
use super::shortcuts::Shortcuts;
use super::toml_file;
use super::version::Version;
use crate::{PinError, Result, Settings};

/// While one is held, other runs in the project wait. Its methods block.
pub(super) struct State {
    dir: PathBuf,
    /// Once they have been read.
    consents: Mutex<Option<Consents>>,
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
    /// It has no files if the diff showed the approved version, which was in place.
    pub(super) entry: Entry,
}

/// A record, and the name of its folder.
struct Kept {
    digest: String,
    shown: Shown,
}

#[derive(Deserialize, Serialize)]
struct Consents {
    version: i64,
    allowed: BTreeSet<String>,
}

impl State {
    pub(super) fn lock(root: &Path, settings: &Settings) -> Result<Self> {
        let home = settings.state()?;
        let _turn = home.lock_project(root)?;
        Ok(Self { dir: home.project(root), consents: Mutex::default(), _turn })
    }

    pub(super) fn allows(&self, action: &str) -> Result<bool> {
        self.with_consents(|consents| Ok(consents.allowed.contains(action)))
    }

    pub(super) fn allow(&self, action: String) -> Result<()> {
        self.with_consents(|consents| {
            if !consents.allowed.insert(action) {
                return Ok(());
            }
            toml_file::write(&self.dir.join(CONSENTS), &toml_file::to_text(consents))
        })
    }

    pub(super) fn shortcuts(&self, name: &str) -> Shortcuts {
        Shortcuts::read(self.dir.join("shortcuts").join(name))
    }

    /// Keeps `version` as shown against `base`. Only the latest few stay.
    pub(super) fn keep_shown(
        &self,
        name: &str,
        version: &Version,
        offer: Option<Bytes>,
        base: Option<String>,
    ) -> Result<()> {
        let mut files = version.files.clone();
        if let Some(offer) = offer {
            files.insert(OFFER.into(), offer)?;
        }
        let shown = Shown { version: VERSION, order: 0, base, entry: version.entry.clone() };
        self.keep(name, &version.entry.digest(), shown, files)
    }

    /// Notes that a diff showed the approved version, which has this `digest`.
    pub(super) fn keep_unchanged(&self, name: &str, digest: &str) -> Result<()> {
        let is_noted = |last: &Kept| last.digest == digest && last.shown.entry.files.is_empty();
        if self.kept(name)?.last().is_some_and(is_noted) {
            return Ok(());
        }
        let base = Some(digest.into());
        let shown = Shown { version: VERSION, order: 0, base, entry: Entry::default() };
        self.keep(name, digest, shown, FileSet::default())
    }

    fn keep(&self, name: &str, digest: &str, mut shown: Shown, mut files: FileSet) -> Result<()> {
        let mut earlier = self.kept(name)?;
        shown.order = earlier.last().map_or(0, |last| last.shown.order.saturating_add(1));
        files.insert(RECORD.into(), toml_file::to_text(&shown).into())?;
        files.replace(&self.candidates(name).join(digest))?;

        earlier.retain(|kept| kept.digest != digest);
        for old in earlier.iter().rev().skip(MAX_SHOWN - 1) {
            FileSet::remove(&self.candidates(name).join(&old.digest))?;
        }
        Ok(())
    }

    /// The versions of `name` that diffs showed, the earliest first. `approved` is its entry in the lock.
    pub(super) fn shown(&self, name: &str, approved: Option<&Entry>) -> Result<Vec<Shown>> {
        let whole = |Kept { shown, .. }| match approved {
            Some(approved) if shown.entry.files.is_empty() => {
                Shown { entry: approved.clone(), ..shown }
            }
            _ => shown,
        };
        Ok(self.kept(name)?.into_iter().map(whole).collect())
    }

    fn kept(&self, name: &str) -> Result<Vec<Kept>> {
        let mut all = Vec::new();
        for entry in std::fs::read_dir(self.candidates(name)).into_iter().flatten().flatten() {
            let digest = entry.file_name().to_string_lossy().into_owned();
            if is_sha256_hex(&digest)
                && let Some(shown) = toml_file::read_versioned(&entry.path().join(RECORD), VERSION)?
            {
                all.push(Kept { digest, shown });
            }
        }
        all.sort_by_key(|kept| kept.shown.order);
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
    pub(super) fn open(&self, name: &str, shown: Shown, session: &Session) -> Result<Version> {
        let dir = self.candidates(name).join(shown.entry.digest());
        let mut files = FileSet::scan(&dir, u64::MAX)?.files;
        files.retain(|path| path != RECORD && path != OFFER);
        if files == FileSet::default() {
            files = session.inspect(name, &shown.entry)?.held().clone();
        }
        if Entry::digests_of(&files) != shown.entry.files {
            return Err(PinError::NoCandidate(name.into()).into());
        }
        Version::read(shown.entry, files, &session.settings)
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

    /// After a failure they are read again.
    fn with_consents<T>(&self, work: impl FnOnce(&mut Consents) -> Result<T>) -> Result<T> {
        let mut known = self.consents.lock().unwrap_or_else(PoisonError::into_inner);
        let found = match known.take() {
            None => toml_file::read_versioned(&self.dir.join(CONSENTS), VERSION)?,
            found => found,
        };
        let mut consents = found.unwrap_or(Consents { version: VERSION, allowed: BTreeSet::new() });
        let outcome = work(&mut consents)?;
        *known = Some(consents);
        Ok(outcome)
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
