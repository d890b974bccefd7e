//! The verbs that may change a project, while other runs of this machine wait. Everything here blocks.
//!
//! An editor, git or another user may change the project's files meanwhile, so they are read again
//! under the folder's own lock before anything is approved.

use std::collections::BTreeMap;
use std::path::Path;

use npamp_diff::Side;
use npamp_mcp::Server;

use npamp_store::{FileSet, Locked};

use super::choice::{self, Now};
use super::consent::{self, Commands};
use super::errand::{Errand, NewPin};
use super::forms::{self, Joined, Part};
use super::hosts::{self, Plan};
use super::lock::{Entry, Lock};
use super::manifest::{Manifest, check_name};
use super::offer::Offer;
use super::pin::{Declared, Pin, PinOrigin};
use super::pinned;
use super::places::{self, Place};
use super::review::{Compared, Comparison};
use super::session::Session;
use super::state::State;
use super::version::Version;
use crate::report::{Approved, Changes, Failed, Guarded, Outcome, Synced};
use crate::task::Waiter;
use crate::{PinError, Result, Settings, Url, Warning};

pub(super) struct Editor {
    pub(super) session: Session,
    pub(super) state: State,
    pub(super) waiter: Waiter,
}

impl Editor {
    pub(super) fn add(&mut self, name: &str, pin: Pin) -> Result<Approved> {
        let new = Errand { name, ..self.errand(Commands::Allow) }.fetch_new(pin, None)?;
        self.add_fetched(name, new)
    }

    fn add_fetched(&mut self, name: &str, new: NewPin) -> Result<Approved> {
        let NewPin { pin, offer: Offer { version, main, data } } = new;
        let taken =
            npamp_diff::compare(&*version.format, &Side::default(), &Side::from(&version.snapshot));
        let floating =
            pin.floating_package().map(|package| format!("its server runs {package:.200?}"));
        let _writing = self.lock_and_refresh()?;
        let approved = self.add_approved(name, pin, version)?;
        data.into_iter()
            .for_each(|it| self.session.settings.events.warn(Warning::DataReference(it)));
        self.warn_of_floating(name, floating);
        Ok(Approved { main, taken: Some(Changes::new(taken)), ..approved })
    }

    pub(super) fn sync(
        &mut self,
        names: Vec<String>,
        commands: Commands,
    ) -> Result<Outcome<Vec<Synced>>> {
        let mut failures = Vec::new();
        if names.is_empty() {
            self.session.remove_strays()?;
            failures = self.session.stray_failures()?;
        }
        let mut synced = Vec::new();
        let names = self.session.select(names)?;
        let outcomes = self.errand(commands).for_each(&names, String::as_str, |it, _| it.sync())?;
        for (pin, outcome) in names.into_iter().zip(outcomes) {
            match outcome {
                Ok(mended) => synced.push(Synced { pin, mended }),
                Err(error) => failures.push(Failed { pin, error }),
            }
        }
        Ok(Outcome::new(synced, failures))
    }

    /// Fetches these pins, or all, and compares each with what is approved.
    pub(super) fn review(&mut self, names: Vec<String>, commands: Commands) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        let names = self.session.select(names)?;
        let outcomes =
            self.errand(commands).for_each(&names, String::as_str, |it, _| it.review())?;
        for (pin, outcome) in names.into_iter().zip(outcomes) {
            match outcome {
                Ok(Some(compared)) => comparison.offered.push(compared),
                Ok(None) => comparison.removed.push(pin),
                Err(error) => comparison.failures.push(Failed { pin, error }),
            }
        }
        Ok(comparison)
    }

    /// Takes these pins out of `npamp.toml` first, so that after a kill `approve` or this can do the rest.
    pub(super) fn remove_all(&mut self, names: Vec<String>) -> Result<Vec<Approved>> {
        let _writing = self.lock_and_refresh()?;
        pinned::require_no_link(&self.session.root)?;
        // With no names, a selection has all.
        let names = if names.is_empty() { names } else { self.session.select(names)? };
        names.iter().try_for_each(|name| self.session.manifest.remove(name))?;
        hosts::restore(&self.session, &names)?;
        self.session.manifest.write()?;
        names.iter().map(|name| self.remove(name)).collect()
    }

    /// Pins each server of `plan`, and only then puts the guard in front of it.
    pub(super) fn init(&mut self, plan: Plan, program: &Path) -> Result<Outcome<Vec<Guarded>>> {
        let Plan { servers, skills, mut failures, .. } = plan;
        let errand = self.errand(Commands::Allow);
        let captured = errand.for_each(
            &servers,
            |server| &server.name,
            |errand, server| {
                server.new_pin.clone().map(|pin| errand.fetch_new(pin, None)).transpose()
            },
        )?;
        let fetched = errand.for_each(
            &skills,
            |skill| &skill.name,
            |errand, skill| {
                let fetch = |pin| errand.fetch_new(pin, skill.commit.as_deref());
                fetch(skill.pin.clone())
                    .or_else(|error| fetch(skill.narrowed(&error).ok_or(error)?))
            },
        )?;

        let mut guarded = Vec::new();
        for (server, new) in servers.iter().zip(captured) {
            let pin = server.name.clone();
            let added = new.and_then(|new| new.map(|new| self.add_fetched(&pin, new)).transpose());
            match added.and_then(|_| server.guard(&self.session, program)) {
                Ok(files) => guarded.push(Guarded { pin, files, kept_in: Vec::new() }),
                Err(error) => failures.push(Failed { pin, error }),
            }
        }
        for (skill, new) in skills.into_iter().zip(fetched) {
            let (pin, kept_in) = (skill.name, skill.declared.into);
            match new.and_then(|new| self.add_fetched(&pin, new)) {
                Ok(_) => guarded.push(Guarded { pin, files: Vec::new(), kept_in }),
                Err(error) => failures.push(Failed { pin, error }),
            }
        }
        Ok(Outcome::new(guarded, failures))
    }

    /// The URL of a pin's MCP server, and the settings to reach it with.
    pub(super) fn remote(&self, name: &str, commands: Commands) -> Result<(Url, Settings)> {
        let Self { session, state, .. } = self;
        let pin = session.declared(name)?;
        let Ok(PinOrigin::Mcp(Server::Url { url, .. })) = pin.origin(&session.root) else {
            return Err(PinError::invalid(name)("it has no mcp-url to log in to".into()).into());
        };
        consent::obtain(name, pin, commands, session, state)?;
        Ok((url, pin.settings(name, &session.root, &session.settings)?))
    }

    pub(super) fn pending(&self, choices: &[String], part: &Part) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        for (name, digest) in choices.iter().map(|choice| choice::split(choice)) {
            let Some(version) = self.choose(name, digest)? else {
                comparison.removed.push(name.into());
                continue;
            };
            let shown = version.entry.digest();
            let version = self.narrow(name, version, part)?;
            let found = self.session.inspect_approved(name)?;
            let mut compared = Compared::new(&self.session, name, version, found.as_ref())?;
            compared.offered.digest = shown;
            comparison.offered.push(compared);
        }
        Ok(comparison)
    }

    pub(super) fn approve(&mut self, choices: &[String], part: &Part) -> Result<Vec<Approved>> {
        let _writing = self.lock_and_refresh()?;
        let mut chosen = BTreeMap::new();
        for (name, digest) in choices.iter().map(|choice| choice::split(choice)) {
            let version =
                self.choose(name, digest)?.map(|it| self.narrow(name, it, part)).transpose()?;
            if chosen.insert(name, version).is_some() {
                return Err(PinError::invalid(name)("it is named twice".into()).into());
            }
        }
        let mut approved = Vec::new();
        for (name, version) in chosen {
            approved.push(match version {
                Some(version) => {
                    self.session.warn_of(name, &version.entry);
                    self.install(name, version)?
                }
                None => {
                    hosts::restore(&self.session, &[name.into()])?;
                    self.remove(name)?
                }
            });
        }
        Ok(approved)
    }

    /// It has no name yet.
    fn errand(&self, commands: Commands) -> Errand<'_> {
        let Self { session, state, waiter } = self;
        Errand { session, state, waiter, name: "", commands }
    }

    fn warn_of_floating(&self, name: &str, remarks: impl IntoIterator<Item = String>) {
        for what in remarks {
            self.session.settings.events.warn(Warning::Floats { name: name.into(), what });
        }
    }

    fn narrow(&self, name: &str, version: Version, part: &Part) -> Result<Version> {
        if *part == Part::default() {
            return Ok(version);
        }
        if !self.session.declared(name)?.is_captured() {
            return Err(PinError::TakenWhole(name.into()).into());
        }
        let offer = self.state.offer(name, &version)?;
        forms::narrow(&self.session, name, Joined { version, offer }, part)
    }

    fn refresh(&mut self) -> Result<()> {
        self.session = Session::read(self.session.root.clone(), self.session.settings.clone())?;
        Ok(())
    }

    /// Runs with another home wait too, until the handle is dropped.
    fn lock_and_refresh(&mut self) -> Result<Locked> {
        let locked = Locked::folder(&self.session.root, self.session.settings.timeout)?;
        self.waiter.check_is_waiting()?;
        self.refresh()?;
        Ok(locked)
    }

    /// The version that `NAME` or `NAME@DIGEST` means; or `None` for a pin that has gone from `npamp.toml`.
    fn choose(&self, name: &str, digest: Option<&str>) -> Result<Option<Version>> {
        check_name(name)?;
        let approved = self.session.lock.pins.get(name);
        if approved.is_some() && digest.is_none() && !self.session.manifest.pins.contains_key(name)
        {
            return Ok(None);
        }
        let pin = self.session.declared(name)?;
        let policy = pin.terms(&self.session.root).map_err(PinError::invalid(name))?;
        let base = approved.map(Entry::digest);
        let now = Now { name, approved: base.as_deref(), policy: &policy };
        let shown = choice::choose(&now, self.state.shown(name, approved)?, digest)?;
        if let Some(approved) = approved {
            self.session.check_successor(name, approved, &shown.entry)?;
        }
        if let Some(signer) =
            shown.entry.revoked_signer(&self.session.revocations(name, &shown.entry)?)
        {
            return Err(PinError::Revoked { name: name.into(), signer }.into());
        }
        self.state.open(name, shown, &self.session).map(Some)
    }

    /// Approves a new pin. If that fails, the project has none of it.
    fn add_approved(&mut self, name: &str, pin: Declared, version: Version) -> Result<Approved> {
        self.session.check_is_free(name)?;
        let earlier = self.session.lock.pins.get(name).cloned();
        if let Some(earlier) = &earlier {
            self.session.check_successor(name, earlier, &version.entry)?;
        }
        let manifest = self.session.root.join(Manifest::NAME);
        let is_new_project = manifest.symlink_metadata().is_err();
        if is_new_project {
            self.session.manifest.write()?;
        }
        let mut adopted = places::of(&self.session.root, name, &version.entry);
        adopted.retain(|place| place.is_named() && place.exists());
        // The table comes last, so that after a kill the name is still free.
        let outcome = self.session.manifest.add(name, pin).and_then(|()| {
            let approved = self.install(name, version)?;
            self.session.manifest.write().map(|()| approved)
        });
        if outcome.is_err() && earlier.is_none() && self.session.lock.pins.contains_key(name) {
            // The first failure is the one to tell.
            let _ = self.remove_but(name, &adopted);
        }
        if outcome.is_err() && is_new_project {
            let _ = FileSet::remove(&manifest);
        }
        outcome
    }

    /// The lock is written before the folder, so whenever this is killed, `sync` can do the rest.
    fn install(&mut self, name: &str, mut version: Version) -> Result<Approved> {
        let places_of = |entry: &Entry| places::of(&self.session.root, name, entry);
        let (before, now) = (
            self.session.lock.pins.get(name).map(places_of).unwrap_or_default(),
            places_of(&version.entry),
        );
        self.check_places(name, &version, &before, &now)?;
        let (dir, entry) = self.session.locate(name, &version);
        let digest = version.entry.digest();
        version.entry.values = version.entry.values_of(&version.files);
        let had_lock = self.session.root.join(Lock::NAME).exists();
        places::write_attributes(&self.session.root, &[], &now)?;
        self.state.begin_install(name, &version.files)?;
        let earlier = self.session.lock.pins.insert(name.into(), version.entry.clone());
        let installed = self.session.lock.write(&self.session.root).and_then(|()| {
            pinned::install(
                &self.session.root,
                name,
                (&version.entry, &version.files),
                earlier.as_ref(),
                &self.session.settings,
            )
        });
        if let Err(error) = installed {
            // The first failure is the one to tell.
            let _ = self
                .restore_lock(name, earlier, had_lock)
                .and_then(|()| self.state.end_install(name))
                .and_then(|()| places::write_attributes(&self.session.root, &now, &before));
            return Err(error);
        }
        pinned::write_attributes(&self.session.root)?;
        places::write_attributes(&self.session.root, &before, &now)?;
        self.state.end_install(name)?;
        self.state.forget_shown(name)?;
        forms::settle_withheld(&self.session, name, Some(&version))?;
        self.session.warn_if_ignored(name);
        self.session.warn_of_modes(name);
        self.warn_of_floating(name, version.format.beyond_pin(&version.snapshot));
        Ok(Approved {
            pin: name.into(),
            dir,
            entry: Some(entry),
            digest: Some(digest),
            main: None,
            taken: None,
        })
    }

    /// Refuses a version that cannot be kept where it says.
    fn check_places(
        &self,
        name: &str,
        version: &Version,
        before: &[Place],
        now: &[Place],
    ) -> Result<()> {
        let others = self.session.lock.pins.iter().filter(|(other, _)| *other != name);
        places::check_apart(others.chain([(&name.into(), &version.entry)]))
            .map_err(PinError::invalid(name))?;
        for place in now {
            place.require_no_link()?;
            if place.is_misnamed(version.snapshot.entry()) {
                let reason = format!("it needs a folder, and into {:?} names a file", place.path);
                return Err(PinError::invalid(name)(reason).into());
            }
            if place.is_named() && before.iter().all(|earlier| earlier.path != place.path) {
                pinned::check_adoptable(name, place, version, &self.session.settings_of(name))?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, name: &str) -> Result<Approved> {
        self.remove_but(name, &[])
    }

    fn remove_but(&mut self, name: &str, spared: &[Place]) -> Result<Approved> {
        pinned::require_no_link(&self.session.root)?;
        let earlier = self.session.lock.pins.remove(name);
        let dir =
            places::of(&self.session.root, name, &earlier.clone().unwrap_or_default())[0].dir();
        self.session.lock.write(&self.session.root)?;
        pinned::remove(&self.session.root, name, earlier.as_ref(), spared, &self.session.settings)?;
        self.state.forget_shown(name)?;
        forms::settle_withheld(&self.session, name, None)?;
        Ok(Approved { pin: name.into(), dir, entry: None, digest: None, main: None, taken: None })
    }

    fn restore_lock(&mut self, name: &str, earlier: Option<Entry>, had_lock: bool) -> Result<()> {
        self.session.lock.pins.remove(name);
        self.session.lock.pins.extend(earlier.map(|entry| (name.into(), entry)));
        if had_lock {
            self.session.lock.write(&self.session.root)
        } else {
            Ok(FileSet::remove(&self.session.root.join(Lock::NAME))?)
        }
    }
}
