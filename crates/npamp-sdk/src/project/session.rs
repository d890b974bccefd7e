//! A project's files as one run sees them. Everything here blocks.

use std::collections::BTreeMap;
use std::path::PathBuf;

use npamp_diff::Change;
use npamp_store::{FileSet, Locked, revocations_in};
use npamp_trust::{Revocations, SignerId};

use super::choice::{self, Now};
use super::loaded::Pinned;
use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::name::check_name;
use super::pin::Declared;
use super::pinned::{self, Inspection};
use super::review;
use super::state::State;
use super::version::Version;
use crate::report::Approved;
use crate::{PinError, Result, Settings, Warning, views};

pub(super) struct Session {
    pub(super) root: PathBuf,
    pub(super) settings: Settings,
    pub(super) manifest: Manifest,
    pub(super) lock: Lock,
}

impl Session {
    pub(super) fn read(root: PathBuf, settings: Settings) -> Result<Self> {
        Ok(Self { manifest: Manifest::read(&root)?, lock: Lock::read(&root)?, root, settings })
    }

    /// Reads both files again. An editor, git or another user may have changed them during a fetch.
    pub(super) fn refresh(&mut self) -> Result<()> {
        *self = Self::read(self.root.clone(), self.settings.clone())?;
        Ok(())
    }

    /// As [`refresh`](Self::refresh), and makes runs with another home wait until the handle is dropped.
    pub(super) fn lock_and_refresh(&mut self) -> Result<Locked> {
        let locked = Locked::folder(&self.root, self.settings.timeout)?;
        self.refresh()?;
        Ok(locked)
    }

    /// Every name that either file has, in order.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.manifest.pins.keys().chain(self.lock.pins.keys()).cloned().collect();
        names.sort();
        names.dedup();
        names
    }

    pub(super) fn declared(&self, name: &str) -> Result<&Declared, PinError> {
        self.manifest
            .pins
            .get(name)
            .ok_or_else(|| PinError::Unknown(name.chars().take(80).collect()))
    }

    /// What was approved of `name`, if `npamp.toml` still asks for that.
    pub(super) fn approved(&self, name: &str) -> Result<&Entry, PinError> {
        let entry = self.lock.pins.get(name);
        let Some(pin) = self.manifest.pins.get(name) else {
            return entry.ok_or_else(|| PinError::Unknown(name.chars().take(80).collect()));
        };
        let entry = entry.ok_or_else(|| PinError::NotApproved(name.into()))?;
        let has_its_mapping =
            pin.mapping().is_none_or(|mapping| mapping.eq_ignore_ascii_case(&entry.mapping));
        if !has_its_mapping || pin.terms(&self.root).ok().as_ref() != Some(&entry.policy) {
            return Err(PinError::PolicyEdited(name.into()));
        }
        Ok(entry)
    }

    /// Each pin's entry, if all of them have one and no policy has been edited.
    pub(super) fn all_approved(&self) -> Result<BTreeMap<String, Entry>> {
        let mut entries = BTreeMap::new();
        for name in self.names() {
            let entry = self.approved(&name)?;
            self.check_not_revoked(&name)?;
            self.warn_of(&name, entry);
            entries.insert(name, entry.clone());
        }
        Ok(entries)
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
    fn revocations(&self, name: &str, entry: &Entry) -> Result<Revocations> {
        if entry.signers.is_empty() {
            return Ok(Revocations::default());
        }
        let mut known = self.settings.revocations()?;
        known.learn(&revocations_in(&pinned::dir(&self.root, name))?);
        Ok(known)
    }

    /// Of the pins that were asked for, or of all: those in `npamp.toml`, and those only in the lock.
    pub(super) fn sort_out(&self, mut asked: Vec<String>) -> Result<(Vec<String>, Vec<String>)> {
        if asked.is_empty() {
            asked = self.names();
        }
        asked.sort();
        asked.dedup();
        for name in asked.iter().filter(|name| !self.lock.pins.contains_key(*name)) {
            self.declared(name)?;
        }
        Ok(asked.into_iter().partition(|name| self.manifest.pins.contains_key(name)))
    }

    /// A new pin's folder is replaced whole, so it must hold nothing of the user's.
    pub(super) fn check_is_free(&self, name: &str) -> Result<()> {
        self.manifest.check_is_free(name)?;
        let dir = pinned::dir(&self.root, name);
        if self.lock.pins.contains_key(name) || !dir.exists() || pinned::is_ours(&dir) {
            return Ok(());
        }
        let reason =
            format!("{}/{name} exists, and npamp did not write it; move it away", pinned::FOLDER);
        Err(PinError::Invalid { name: name.into(), reason }.into())
    }

    pub(super) fn stray_faults(&self) -> Result<Vec<String>> {
        let strays = pinned::strays(&self.root, |name| self.lock.pins.contains_key(name))?;
        Ok(strays
            .iter()
            .map(|name| format!("{}/{name} is not in the lock", pinned::FOLDER))
            .collect())
    }

    /// Removes the folders of pins that the lock no longer has. Anything else there is the user's to remove.
    pub(super) fn remove_strays(&self) -> Result<()> {
        for name in pinned::strays(&self.root, |name| self.lock.pins.contains_key(name))? {
            let dir = pinned::dir(&self.root, &name);
            if pinned::is_ours(&dir) {
                pinned::remove(&self.root, &name, None, &self.settings)?;
            }
        }
        let faults = self.stray_faults()?;
        if faults.is_empty() { Ok(()) } else { Err(pinned::mismatch(faults).into()) }
    }

    pub(super) fn inspect<'a>(&self, name: &str, entry: &'a Entry) -> Result<Inspection<'a>> {
        let mut settings = self.settings.clone();
        if let Some(pin) = self.manifest.pins.get(name) {
            settings.max_size = pin.max_size(&self.settings);
        }
        Inspection::read(&self.root, name, entry, &settings)
    }

    pub(super) fn load(&self, name: &str) -> Result<Pinned> {
        self.declared(name)?;
        let entry = self.approved(name)?;
        self.check_not_revoked(name)?;
        let version = self.inspect(name, entry)?.into_version()?;
        self.warn_of(name, entry);
        let mapping = self.settings.mapping_named(&entry.mapping)?;
        let bundle = version.bundle(&self.settings)?;
        let dir = pinned::dir(&self.root, name);
        Ok(Pinned {
            digest: entry.digest(),
            entry: dir.join(views::entry(&*mapping, &bundle, entry.layout(&bundle), |path| {
                entry.files.contains_key(path)
            })?),
            served_at: entry.served_at.as_ref().and_then(|url| url.parse().ok()),
            mapping,
            dir,
            bundle,
        })
    }

    pub(super) fn warn_of(&self, name: &str, entry: &Entry) {
        if !self.manifest.pins.contains_key(name) {
            self.settings.events.warn(Warning::PinUndeclared(name.into()));
        }
        if let Some(at) = entry.expired_at() {
            self.settings.events.warn(Warning::PinExpired { name: name.into(), at });
        }
    }

    /// How `offered` differs from what is approved, if it may follow that.
    pub(super) fn changes(&self, name: &str, offered: &Version) -> Result<Vec<Change>> {
        let entry = self.lock.pins.get(name);
        let mut baseline = None;
        if let Some(entry) = entry {
            self.check_successor(name, entry, &offered.entry)?;
            baseline = self.inspect(name, entry)?.baseline(offered);
            // An edited lock may give them a mapping that cannot read them.
            baseline = baseline.filter(|baseline| baseline.bundle(&self.settings).is_ok());
            if baseline.is_none() {
                self.settings.events.warn(Warning::BaselineLost(name.into()));
            }
        }
        let mut changes = review::changes(name, entry, baseline.as_ref(), offered, &self.settings)?;
        let revoked = self.revoked_signer(name)?;
        changes.extend(revoked.map(|signer| review::revocation(name, signer, &offered.entry)));
        Ok(changes)
    }

    /// The version that `NAME` or `NAME@DIGEST` means; or `None` for a pin that has gone from `npamp.toml`.
    pub(super) fn choose(
        &self,
        state: &State,
        name: &str,
        digest: Option<&str>,
    ) -> Result<Option<Version>> {
        check_name(name)?;
        let approved = self.lock.pins.get(name);
        if approved.is_some() && digest.is_none() && !self.manifest.pins.contains_key(name) {
            return Ok(None);
        }
        let pin = self.declared(name)?;
        let policy = pin
            .terms(&self.root)
            .map_err(|reason| PinError::Invalid { name: name.into(), reason })?;
        let base = approved.map(Entry::digest);
        let now = Now { name, approved: base.as_deref(), policy: &policy };
        let shown = choice::choose(&now, state.shown(name)?, digest)?;
        if let Some(approved) = approved {
            self.check_successor(name, approved, &shown.entry)?;
        }
        if let Some(signer) = shown.entry.revoked_signer(&self.revocations(name, &shown.entry)?) {
            return Err(PinError::Revoked { name: name.into(), signer }.into());
        }
        state.open(name, shown).map(Some)
    }

    /// Approves a new pin. If that fails, the project has none of it.
    pub(super) fn add(
        &mut self,
        state: &State,
        name: &str,
        pin: Declared,
        version: Version,
    ) -> Result<Approved> {
        self.check_is_free(name)?;
        let earlier = self.lock.pins.get(name).cloned();
        if let Some(earlier) = &earlier {
            self.check_successor(name, earlier, &version.entry)?;
        }
        let manifest = self.root.join(Manifest::NAME);
        let is_new_project = manifest.symlink_metadata().is_err();
        if is_new_project {
            self.manifest.write()?;
        }
        // The table comes last, so that after a kill the name is still free.
        let outcome = self.manifest.add(name, pin).and_then(|()| {
            let approved = self.install(state, name, version)?;
            self.manifest.write().map(|()| approved)
        });
        if outcome.is_err() && earlier.is_none() && self.lock.pins.contains_key(name) {
            // The first failure is the one to tell.
            let _ = self.remove(state, name);
        }
        if outcome.is_err() && is_new_project {
            let _ = FileSet::remove(&manifest);
        }
        outcome
    }

    /// The lock is written before the folder, so whenever this is killed, `sync` can do the rest.
    pub(super) fn install(
        &mut self,
        state: &State,
        name: &str,
        version: Version,
    ) -> Result<Approved> {
        let dir = pinned::dir(&self.root, name);
        pinned::require_no_link(&self.root)?;
        if dir.is_symlink() {
            return Err(PinError::Link(dir).into());
        }
        let entry = dir.join(version.entry_file(&self.settings)?);
        let digest = version.entry.digest();
        let had_lock = self.root.join(Lock::NAME).exists();
        state.begin_install(name, &version.files)?;
        let earlier = self.lock.pins.insert(name.into(), version.entry);
        let installed = self.lock.write(&self.root).and_then(|()| {
            pinned::install(&self.root, name, &version.files, earlier.as_ref(), &self.settings)
        });
        if let Err(error) = installed {
            // The first failure is the one to tell.
            let _ =
                self.restore_lock(name, earlier, had_lock).and_then(|()| state.end_install(name));
            return Err(error);
        }
        pinned::write_attributes(&self.root)?;
        state.end_install(name)?;
        state.forget_shown(name)?;
        Ok(Approved { pin: name.into(), dir, entry: Some(entry), digest: Some(digest), main: None })
    }

    pub(super) fn remove(&mut self, state: &State, name: &str) -> Result<Approved> {
        pinned::require_no_link(&self.root)?;
        let earlier = self.lock.pins.remove(name);
        self.lock.write(&self.root)?;
        pinned::remove(&self.root, name, earlier.as_ref(), &self.settings)?;
        state.forget_shown(name)?;
        let dir = pinned::dir(&self.root, name);
        Ok(Approved { pin: name.into(), dir, entry: None, digest: None, main: None })
    }

    fn restore_lock(&mut self, name: &str, earlier: Option<Entry>, had_lock: bool) -> Result<()> {
        self.lock.pins.remove(name);
        self.lock.pins.extend(earlier.map(|entry| (name.into(), entry)));
        if had_lock {
            self.lock.write(&self.root)
        } else {
            Ok(FileSet::remove(&self.root.join(Lock::NAME))?)
        }
    }
}
