//! A project's files as one run sees them. Everything here blocks.

use std::path::{Path, PathBuf};

use npamp_cc_doc::Mapping;
use npamp_git::{Address, Ignored, Repository};
use npamp_store::{read_file, revocations_in};
use npamp_trust::{Revocations, SignerId};

use super::inspection::Inspection;
use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::pin::Declared;
use super::pinned::{self, Pinned};
use super::version::Version;
use super::{places, toml_file};
use crate::mappings::McpTools;
use crate::report::Failed;
use crate::{PinError, Result, Settings, Warning};

pub(super) struct Session {
    pub(super) root: PathBuf,
    pub(super) settings: Settings,
    pub(super) manifest: Manifest,
    pub(super) lock: Lock,
    /// What the two files held just before they were parsed.
    texts: [Option<Vec<u8>>; 2],
}

impl Session {
    pub(super) fn read(root: PathBuf, settings: Settings) -> Result<Self> {
        let texts = texts(&root);
        Ok(Self {
            manifest: Manifest::read(&root)?,
            lock: Lock::read(&root)?,
            texts,
            root,
            settings,
        })
    }

    /// The project as it is now, if its files have changed since they were read.
    pub(super) fn newer(&self) -> Result<Option<Self>> {
        let has_changed = texts(&self.root) != self.texts;
        has_changed.then(|| Self::read(self.root.clone(), self.settings.clone())).transpose()
    }

    /// Every name that either file has, in order.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.manifest.pins.keys().chain(self.lock.pins.keys()).cloned().collect();
        names.sort();
        names.dedup();
        names
    }

    pub(super) fn declared(&self, name: &str) -> Result<&Declared, PinError> {
        self.manifest.pins.get(name).ok_or_else(|| PinError::unknown(name))
    }

    /// What was approved of `name`, if `npamp.toml` still asks for that.
    pub(super) fn approved(&self, name: &str) -> Result<&Entry, PinError> {
        let entry = self.lock.pins.get(name);
        let Some(pin) = self.manifest.pins.get(name) else {
            return entry.ok_or_else(|| PinError::unknown(name));
        };
        let entry = entry.ok_or_else(|| PinError::NotApproved(name.into()))?;
        let has_its_mapping =
            pin.mapping().is_none_or(|mapping| mapping.eq_ignore_ascii_case(&entry.mapping));
        if !has_its_mapping || pin.terms(&self.root).ok().as_ref() != Some(&entry.policy) {
            return Err(PinError::PolicyEdited(name.into()));
        }
        if !pin.deny.is_empty() && entry.mapping != McpTools.name() {
            return Err(PinError::invalid(name)("only an MCP server's catalog takes deny".into()));
        }
        Ok(entry)
    }

    /// As [`approved`](Self::approved), unless its signer has been revoked. It warns of what else is amiss.
    pub(super) fn usable(&self, name: &str) -> Result<&Entry> {
        let entry = self.approved(name)?;
        self.check_not_revoked(name)?;
        self.warn_of(name, entry);
        Ok(entry)
    }

    /// Fails unless the pin's places hold what was approved.
    pub(super) fn check(&self, name: &str) -> Result<Inspection<'_>> {
        let inspection = self.inspect(name, self.usable(name)?)?;
        if inspection.faults.is_empty() {
            Ok(inspection)
        } else {
            Err(pinned::mismatch(inspection.faults).into())
        }
    }

    /// The folder with the marker and the proofs of what is approved.
    pub(super) fn own_folder(&self, name: &str) -> PathBuf {
        let terms = self.lock.pins.get(name).map(|entry| entry.policy.clone());
        self.root.join(places::own_folder(name, &terms.unwrap_or_default()))
    }

    /// Where `version` has its files, and the one to give a loader.
    pub(super) fn locate(&self, name: &str, version: &Version) -> (PathBuf, PathBuf) {
        let first = &places::of(&self.root, name, &version.entry)[0];
        (first.dir(), self.root.join(first.locate(&version.entry_file())))
    }

    /// The folders of repositories that pins take whole.
    pub(super) fn git_folders(&self) -> Vec<Address> {
        let is_whole = |name: &String| {
            let mapping =
                self.lock.pins.get(name).map(|entry| self.settings.mapping_named(&entry.mapping));
            mapping.is_some_and(|it| it.is_ok_and(|it| it.takes_folders()))
        };
        let whole = self.manifest.pins.iter().filter(|(name, _)| is_whole(name));
        let at_commits = whole
            .filter_map(|(name, pin)| Some((pin.address()?, self.lock.pins[name].commit.as_ref())));
        let both = |(address, commit): (Address, Option<&String>)| {
            commit
                .and_then(|commit| address.with_reference(commit).ok())
                .into_iter()
                .chain([address])
        };
        at_commits.flat_map(both).collect()
    }

    /// Says so if git would leave part of a pin out of a commit. Outside a repository there is nothing to say.
    pub(super) fn warn_if_ignored(&self, name: &str) {
        let Some(entry) = self.lock.pins.get(name) else { return };
        let places = places::of(&self.root, name, entry);
        let files = places.iter().flat_map(|place| {
            entry.files.keys().filter(|path| place.takes(path)).map(|path| place.locate(path))
        });
        let records = [Manifest::NAME, Lock::NAME].map(String::from);
        let ignored = Repository::at(&self.root).ignored(records.into_iter().chain(files));
        if let Ok([Ignored { path, rule, .. }, more @ ..]) = ignored.as_deref() {
            self.settings.events.warn(Warning::GitIgnores {
                path: path.clone(),
                more: more.len(),
                rule: rule.clone(),
            });
        }
    }

    /// Git for Windows commits a new file as not executable, which would break the pin on other systems.
    pub(super) fn warn_of_modes(&self, name: &str) {
        let Some(entry) = self.lock.pins.get(name).filter(|_| !npamp_os::access::HAS_MODES) else {
            return;
        };
        let mut paths = Vec::new();
        for place in places::of(&self.root, name, entry) {
            let own = entry.executable.iter().filter(|path| place.takes(path));
            paths.extend(own.map(|path| place.locate(path)));
        }
        if !paths.is_empty() {
            self.settings.events.warn(Warning::ModesUnmarked(paths));
        }
    }

    /// A signer of the approved version that has been revoked since.
    pub(super) fn revoked_signer(&self, name: &str) -> Result<Option<SignerId>> {
        let Some(entry) = self.lock.pins.get(name) else { return Ok(None) };
        Ok(entry.revoked_signer(&self.revocations(name, entry)?))
    }

    pub(super) fn check_not_revoked(&self, name: &str) -> Result<()> {
        match self.revoked_signer(name)? {
            Some(signer) => Err(PinError::Revoked { name: name.into(), signer }.into()),
            None => Ok(()),
        }
    }

    pub(super) fn check_successor(&self, name: &str, approved: &Entry, next: &Entry) -> Result<()> {
        Ok(approved.check_successor(next, &self.revocations(name, approved)?)?)
    }

    /// Those that this machine has seen, and those in the pin's folder, which reach every clone.
    pub(super) fn revocations(&self, name: &str, entry: &Entry) -> Result<Revocations> {
        if entry.signers.is_empty() {
            return Ok(Revocations::default());
        }
        let mut known = self.settings.revocations()?;
        known.learn(&revocations_in(&self.own_folder(name))?);
        Ok(known)
    }

    /// The pins that were asked for, or all, each once and in order.
    pub(super) fn select(&self, mut asked: Vec<String>) -> Result<Vec<String>> {
        if asked.is_empty() {
            asked = self.names();
        }
        asked.sort();
        asked.dedup();
        for name in asked.iter().filter(|name| !self.lock.pins.contains_key(*name)) {
            self.declared(name)?;
        }
        Ok(asked)
    }

    /// A new pin's folder is replaced whole, so it must hold nothing of the user's.
    pub(super) fn check_is_free(&self, name: &str) -> Result<()> {
        self.manifest.check_is_free(name)?;
        let dir = self.own_folder(name);
        if self.lock.pins.contains_key(name) || !dir.exists() || pinned::is_ours(&dir) {
            return Ok(());
        }
        let reason =
            format!("{}/{name} exists, and npamp did not write it; move it away", pinned::FOLDER);
        Err(PinError::Invalid { name: name.into(), reason }.into())
    }

    /// What is in `pinned/` and belongs to no pin of either file.
    fn strays(&self) -> Result<Vec<String>> {
        pinned::strays(&self.root, |name| match self.lock.pins.get(name) {
            Some(entry) => entry.policy.into.is_empty(),
            None => self.manifest.pins.contains_key(name),
        })
    }

    pub(super) fn stray_failures(&self) -> Result<Vec<Failed>> {
        let failed = |name| {
            let fault = format!("{}/{name} is not in the lock", pinned::FOLDER);
            Failed { pin: name, error: pinned::mismatch(vec![fault]).into() }
        };
        Ok(self.strays()?.into_iter().map(failed).collect())
    }

    /// Removes the folders of pins that the project no longer has. Anything else there is the user's to remove.
    pub(super) fn remove_strays(&self) -> Result<()> {
        for name in self.strays()? {
            if pinned::is_ours(&self.root.join(pinned::FOLDER).join(&name)) {
                pinned::remove(&self.root, &name, None, &[], &self.settings)?;
            }
        }
        Ok(())
    }

    pub(super) fn inspect<'a>(&self, name: &str, entry: &'a Entry) -> Result<Inspection<'a>> {
        Inspection::read(&self.root, name, entry, &self.settings_of(name))
    }

    /// `None` if nothing of it is approved.
    pub(super) fn inspect_approved(&self, name: &str) -> Result<Option<Inspection<'_>>> {
        self.lock.pins.get(name).map(|entry| self.inspect(name, entry)).transpose()
    }

    /// The most that is read of a pin's folder.
    pub(super) fn room(&self, name: &str) -> u64 {
        pinned::room(&self.settings_of(name))
    }

    pub(super) fn settings_of(&self, name: &str) -> Settings {
        let mut settings = self.settings.clone();
        if let Some(pin) = self.manifest.pins.get(name) {
            settings.max_size = pin.max_size(&self.settings);
        }
        settings
    }

    pub(super) fn load(&self, name: &str) -> Result<Pinned> {
        self.declared(name)?;
        let entry = self.usable(name)?;
        let version = self.inspect(name, entry)?.into_version(&self.settings)?;
        let (dir, file) = self.locate(name, &version);
        Ok(Pinned { digest: entry.digest(), entry: file, dir, version })
    }

    pub(super) fn warn_of(&self, name: &str, entry: &Entry) {
        if !self.manifest.pins.contains_key(name) {
            self.settings.events.warn(Warning::PinUndeclared(name.into()));
        }
        if let Some(at) = entry.expired_at() {
            self.settings.events.warn(Warning::PinExpired { name: name.into(), at });
        }
    }
}

/// Parsing says why one cannot be read.
fn texts(root: &Path) -> [Option<Vec<u8>>; 2] {
    let read = |file: PathBuf| {
        let is_regular = file.symlink_metadata().ok()?.is_file();
        is_regular.then(|| read_file(&file, toml_file::MAX_LEN).ok())?
    };
    [Manifest::NAME, Lock::NAME].map(|name| read(root.join(name)))
}
