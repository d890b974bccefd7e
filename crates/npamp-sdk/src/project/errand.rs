//! One pin's trip to its origin, of which several go side by side. Everything here blocks.
//!
//! An editor, git or another user may change the project's files during a fetch, so they are read
//! again after each one.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use npamp_git::History;
use npamp_os::threads;
use npamp_store::FileSet;

use super::consent::{self, Commands};
use super::forms::{self, Joined};
use super::inspection::{Inspection, is_as_approved};
use super::lock::{Entry, is_view};
use super::offer::{Offer, Purpose, Request};
use super::pin::{Declared, Pin, PinSource};
use super::review::Compared;
use super::session::Session;
use super::state::State;
use super::{pinned, places};
use crate::origin::git;
use crate::report::Commits;
use crate::task::Waiter;
use crate::{Error, ErrorKind, Event, Origin, PinError, Result, Warning};

#[derive(Clone, Copy)]
pub(super) struct Errand<'a> {
    pub(super) session: &'a Session,
    pub(super) state: &'a State,
    pub(super) waiter: &'a Waiter,
    pub(super) name: &'a str,
    pub(super) commands: Commands,
}

/// A pin that the project does not have yet, and what its origin offers.
pub(super) struct NewPin {
    pub(super) pin: Declared,
    pub(super) offer: Offer,
}

/// What came of mending a pin's folder from the files at hand.
enum Mending {
    /// What was wrong with it.
    Done(Vec<String>),
    /// The path of an approved file that is nowhere at hand.
    Lacks(String),
}

impl Errand<'_> {
    /// Does `work` for each of `items`, under its own name. One's failure does not stop the others.
    pub(super) fn for_each<T: Sync, R: Send>(
        self,
        items: &[T],
        name_of: impl Fn(&T) -> &str + Sync,
        work: impl Fn(Errand<'_>, &T) -> Result<R> + Sync,
    ) -> Result<Vec<Result<R>>> {
        let events = &self.session.settings.events;
        let started = AtomicUsize::new(0);
        let outcomes = threads::map(items, PINS_AT_ONCE, |item| {
            self.waiter.check_is_waiting()?;
            let (name, number) = (name_of(item), started.fetch_add(1, Ordering::Relaxed) + 1);
            events.emit(Event::PinStarted { name: name.into(), number, count: items.len() });
            work(Errand { name, ..self }, item)
        });
        events.emit(Event::PinsEnded);
        self.waiter.check_is_waiting().map(|()| outcomes)
    }

    /// A pin from git is read at `commit`, if there is one.
    pub(super) fn fetch_new(self, mut pin: Pin, commit: Option<&str>) -> Result<NewPin> {
        let Self { session, name, .. } = self;
        session.check_is_free(name)?;
        if let PinSource::From(Origin::Git(address)) = &mut pin.source {
            *address =
                self.waiter.wait_for(git::settle(address.clone(), session.settings.clone()))?;
        }
        let keep_query = pin.keep_query;
        let pin = Declared::new(pin, &session.root)?;
        pin.check(&session.root).map_err(PinError::invalid(name))?;
        pin.check_no_secret(name, keep_query)?;
        let offer = self.fetch(&pin, Purpose::Adding, commit, &FileSet::default())?;
        Ok(NewPin { pin, offer })
    }

    /// Compares what is offered with what is approved. `None` if the pin has gone from `npamp.toml`.
    pub(super) fn review(self) -> Result<Option<Compared>> {
        let name = self.name;
        let Some(pin) = self.session.manifest.pins.get(name) else { return Ok(None) };
        let (mut found, nothing) = (self.session.inspect_approved(name)?, FileSet::default());
        let held = found.as_ref().map_or(&nothing, Inspection::held);
        let offer = self.fetch(pin, Purpose::Review, None, held);
        let newer = self.session.newer()?;
        let session = newer.as_ref().unwrap_or(self.session);
        // The fetch may have brought a revocation, even if it then failed.
        if let Some(signer) = session.revoked_signer(name)? {
            session.settings.events.warn(Warning::PinRevoked { name: name.into(), signer });
        }
        let Offer { version, main, .. } = offer?;
        let found_now = newer.as_ref().map(|newer| newer.inspect_approved(name)).transpose()?;
        let found = found_now.unwrap_or_else(|| found.take());
        if pin.is_captured() {
            let Joined { version, offer } = forms::join(session, name, version)?;
            let mut compared = Compared::new(session, name, version, found.as_ref())?;
            compared.offer = Some(offer);
            return Ok(Some(compared));
        }
        forms::warn_of_unpublished(session, name, &version)?;
        let commit = version.entry.commit.clone();
        let mut compared = Compared::new(session, name, version, found.as_ref())?;
        compared.offered.main = main;
        compared.offered.commits =
            commit.and_then(|to| Errand { session, ..self }.commits(pin, to));
        Ok(Some(compared))
    }

    /// Makes the pin's folder match the lock, from what is here if that is enough. It gives what was wrong.
    pub(super) fn sync(self) -> Result<Vec<String>> {
        let Self { session, name, .. } = self;
        let entry = session.usable(name)?;
        let found = session.inspect(name, entry)?;
        if let Mending::Done(mended) = self.mend(entry, &found, None)? {
            return Ok(mended);
        }
        let pin = session.declared(name)?;
        let as_of = |at, commit| self.fetch(pin, Purpose::Restoring(at), commit, found.held());
        let fetch = |commit| match (as_of(None, commit), entry.expired_at()) {
            (Err(error), Some(expiry)) if error.kind() == ErrorKind::NotTrusted => {
                as_of(Some(expiry - Duration::from_secs(1)), commit)
            }
            (offer, _) => offer,
        };
        // History that was rewritten may still have the same files.
        let (offer, lost) = match fetch(entry.commit.as_deref()) {
            Err(Error::Git(npamp_git::Error::CommitGone(commit))) => {
                (fetch(None), Some(format!("commit {commit}")))
            }
            offer => (offer, None),
        };
        let gone = |file| PinError::Gone { name: name.into(), file };
        let offer =
            offer.map_err(|error| lost.clone().map_or(error, |commit| gone(commit).into()))?;
        let newer = session.newer()?;
        let session = newer.as_ref().unwrap_or(session);
        session.check_not_revoked(name)?;
        if session.lock.pins.get(name) != Some(entry) {
            return Err(PinError::Overtaken(name.into()).into());
        }
        let mut files = offer.version.files;
        files.retain(|path| !is_view(path) || entry.has_views());
        match self.mend(entry, &session.inspect(name, entry)?, Some(files))? {
            Mending::Done(mended) => Ok(mended),
            Mending::Lacks(file) => Err(gone(lost.unwrap_or(file)).into()),
        }
    }

    /// The one place where a pin's origin is reached, and so where consent is checked.
    fn fetch(
        self,
        pin: &Declared,
        purpose: Purpose,
        commit: Option<&str>,
        held: &FileSet,
    ) -> Result<Offer> {
        let Self { session, state, waiter, name, commands } = self;
        let mut settings = session.settings.clone();
        settings.is_public_only = !consent::obtain(name, pin, commands, session, state)?.is_private;
        let shortcuts = state.shortcuts(name);
        let cache = Arc::new(shortcuts.cache(held));
        settings.web_cache = Some(cache.clone());
        let approved = session.lock.pins.get(name).filter(|_| !matches!(purpose, Purpose::Adding));
        let derived = approved.filter(|approved| shortcuts.has_derived(approved));
        let root = &session.root;
        let request = Request { root, name, pin, approved, derived, held, purpose, commit, waiter };
        let offer = request.fetch(settings)?;
        // A restoration accepts any gap, so it shows nothing about coverage.
        if !matches!(purpose, Purpose::Restoring(_)) {
            shortcuts.update(&cache, &offer.version.entry);
        }
        Ok(offer)
    }

    /// `None` unless another commit is approved.
    fn commits(self, pin: &Declared, to: String) -> Option<Commits> {
        let approved = self.session.lock.pins.get(self.name)?;
        let from = approved.commit.clone().filter(|from| *from != to)?;
        let settings = self.session.settings_of(self.name);
        let history = git::history(pin.address()?, [from.clone(), to.clone()], settings);
        Some(match self.waiter.wait_for(history) {
            Ok(History { descends, commits, .. }) => {
                Commits { from, to, descends, between: commits, failure: None }
            }
            Err(error) => {
                let failure = Some(error.to_string());
                Commits { from, to, descends: false, between: Vec::new(), failure }
            }
        })
    }

    /// Mends a pin's folder out of what was `found` there and what is `offered`, or else what a killed install left.
    fn mend(
        self,
        entry: &Entry,
        found: &Inspection<'_>,
        offered: Option<FileSet>,
    ) -> Result<Mending> {
        // Pins have folders in common, such as the one for what is set aside.
        static WRITING: Mutex<()> = Mutex::new(());
        let _turn = WRITING.lock();
        let (Session { root, settings, .. }, name) = (self.session, self.name);
        if !found.faults.is_empty() {
            let unfinished = self.state.unfinished_install(name)?;
            if unfinished == FileSet::default() {
                found.check_is_own(name)?;
            }
            let more = offered.unwrap_or(unfinished);
            let is_renewal =
                || is_as_approved(root, entry, &more, &Entry::digests_of(&more), settings);
            let files = match pinned::restore(entry, &found.files(), &more) {
                Ok(files) => files,
                Err(_) if is_renewal() => more,
                Err(file) => return Ok(Mending::Lacks(file)),
            };
            pinned::install(root, name, (entry, &files), Some(entry), settings)?;
        }
        found.remove_bytecode()?;
        self.state.end_install(name)?;
        for place in places::of(root, name, entry) {
            FileSet::recover(&root.join(&place.path))?;
        }
        pinned::write_attributes(root)?;
        Ok(Mending::Done(found.faults.clone()))
    }
}

pub(super) const PINS_AT_ONCE: usize = 32;
