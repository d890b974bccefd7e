//! Getting what a pin's origin offers now.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_crypto::Digest;
use npamp_store::{FileSet, Layout, layout, stripped_revocations};
use npamp_web::Lone;
use tokio::sync::Semaphore;

use super::lock::{Entry, is_view};
use super::pin::{Declared, PinOrigin};
use super::version::Version;
use super::{forms, places};
use crate::acceptor::Memory;
use crate::capture::capture;
use crate::report::{Document, Via};
use crate::task::{self, Waiter};
use crate::{
    Consumer, Error, External, Format, Origin, PinError, Result, Settings, Warning, coverage,
};

pub(super) struct Offer {
    pub(super) version: Version,
    pub(super) main: Option<Document>,
    /// The references inside examples that lead to nothing pinned.
    pub(super) data: Vec<String>,
}

/// What a fetch is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// A version that is approved unseen, which must be current and no rollback.
    Adding,
    /// The same, to be shown first. The lock, and not the history, says whether raw signatures will do.
    Review,
    /// Octets that the lock names, which may be old. With a time, they are verified as of then.
    Restoring(Option<SystemTime>),
}

/// One pin's fetch. What it [needs](super::consent::Needs) has been allowed.
pub(super) struct Request<'a> {
    pub(super) root: &'a Path,
    pub(super) name: &'a str,
    pub(super) pin: &'a Declared,
    pub(super) approved: Option<&'a Entry>,
    /// The same, if this machine has made it from its documents. A lock's word for that is not taken.
    pub(super) derived: Option<&'a Entry>,
    /// What its places hold now.
    pub(super) held: &'a FileSet,
    pub(super) purpose: Purpose,
    /// The commit to read in place of the one that the pin's reference names now.
    pub(super) commit: Option<&'a str>,
    pub(super) waiter: &'a Waiter,
}

impl Request<'_> {
    /// It blocks.
    pub(super) fn fetch(&self, base: Settings) -> Result<Offer> {
        let mut origin = self.pin.origin(self.root).map_err(PinError::invalid(self.name))?;
        if let (PinOrigin::Documents(Origin::Git(address)), Some(commit)) =
            (&mut origin, self.commit)
        {
            *address = address.with_reference(commit)?;
        }
        let (pin, name, root) = (self.pin.clone(), self.name.to_owned(), self.root.to_owned());
        // A file of CAs may be a pipe.
        let read = task::blocking_within(base.timeout, move || pin.settings(&name, &root, &base));
        let mut settings = self.waiter.wait_for(read)?;
        if let Purpose::Restoring(_) = self.purpose {
            // The lock says which octets are wanted, whatever they refer to.
            settings.external = External::Keep;
        }
        // What has a format must not pass for a file of none, as a host's error text would.
        if let Some(approved) = self.approved
            && !matches!(origin, PinOrigin::Documents(Origin::Server(_)))
        {
            settings.mappings.retain(|it| !it.takes_folders() || it.name() == approved.mapping);
            settings.events = settings.events.without(Warning::PartlyInCatalog);
            // A skill stays one, whatever other document it gains.
            let is_skill = |it: &&Arc<dyn Format>| !it.entry_files().is_empty();
            settings.mapping =
                settings.mapping.take().or(settings.mappings.iter().find(is_skill).cloned());
        }
        settings.lone = self.lone();
        let mut offer = match origin {
            PinOrigin::Mcp(server) => self.capture(&server, &settings),
            PinOrigin::Documents(origin) => self.collect(origin, settings),
        }?;
        offer.version.entry.origin = Some(self.pin.origin_in_words());
        Ok(offer)
    }

    fn capture(&self, server: &npamp_mcp::Server, settings: &Settings) -> Result<Offer> {
        let catalog = match server {
            npamp_mcp::Server::Command { .. } => {
                self.waiter.wait_for(capture_in_turn(server, settings))
            }
            _ => self.waiter.wait_for(capture(server, settings)),
        }?;
        Ok(Offer { version: forms::version_of(catalog, None)?, main: None, data: Vec::new() })
    }

    fn collect(&self, origin: Origin, settings: Settings) -> Result<Offer> {
        let terms = self.pin.terms(self.root).map_err(PinError::invalid(self.name))?;
        let policy = terms.policy(self.root)?;
        let consumer = Consumer::new(policy.clone()).with_settings(settings.clone());
        let consumer = match self.purpose {
            Purpose::Adding => consumer,
            Purpose::Review => consumer.remembering(Memory::Releases, None),
            Purpose::Restoring(as_of) => consumer.remembering(Memory::Revocations, as_of),
        };
        let dir = self
            .root
            .join(places::own_folder(self.name, self.approved.map_or(&terms, |it| &it.policy)));
        let collected =
            self.waiter.wait_for(consumer.collect(origin.clone(), &dir, self.held.clone()))?;
        let arrival = &collected.arrival;
        let mut entry = Entry::vouching_for(&arrival.verified, terms);
        if let Via::Git { commit } = &arrival.via {
            entry.commit = Some(commit.clone());
        }
        let bundle = arrival.verified.vouched_bundle();
        // The folder's revocations stay with it, whatever the origin sends.
        let revocations = stripped_revocations(&dir, &policy, &bundle.main)?;
        let laid_out = |layout| {
            let format = arrival.format.clone();
            let mut version = Version::new(format, bundle.clone(), layout, entry.clone())?;
            version.add_files(revocations.clone())?;
            Ok::<_, Error>(version)
        };
        coverage::check_is_whole(&arrival.verified)?;
        // A pin keeps the layout of version 1 for as long as its documents are the same.
        let older = self.approved.filter(|approved| approved.has_second_copy());
        let mut version = laid_out(older.map(|_| Layout::Usual))?;
        let mut data = Vec::new();
        if !self.complete_as_approved(&mut version)? {
            let coverage = coverage::of_snapshot(arrival, &version.snapshot, &settings)?;
            version.add_views(&coverage, settings.external)?;
            let is_restoring = matches!(self.purpose, Purpose::Restoring(_));
            // A redirect may lead through a token, so the URL that counts is the one that the pin names.
            if let (Origin::Web(url), Some(_)) = (&origin, arrival.via.plain_url())
                && coverage.findings.outlines.values().any(|outline| outline.is_relative)
            {
                version.entry.served_at = Some(npamp_web::shown(url));
            }
            if older.is_some_and(|older| !is_restoring && !older.is_completed_by(&version.entry)) {
                let served_at = version.entry.served_at;
                version = laid_out(None)?;
                version.add_views(&coverage, settings.external)?;
                version.entry.served_at = served_at;
            }
            data = coverage.data;
        }
        collected.accept()?;
        self.check_no_echo(&version)?;

        let main =
            Document::new(Role::Main, arrival.verified.main().clone(), (&arrival.via).into());
        Ok(Offer { main: Some(main.stored_at(version.snapshot.entry())), version, data })
    }

    /// What is approved, if a look at the same documents could find nothing new.
    fn settled(&self) -> Option<&Entry> {
        // Accepted gaps are named each time.
        self.derived.filter(|approved| {
            !approved.policy.keep_external && approved.origin == Some(self.pin.origin_in_words())
        })
    }

    /// The approved document, if it is the only one.
    fn lone(&self) -> Option<Lone> {
        let approved = self.settled()?;
        let mut files = approved.files.iter().filter(|(path, _)| *path != layout::MARKER);
        let (Some((path, sha256)), None) = (files.next(), files.next()) else { return None };
        Some(Lone { mapping: approved.mapping.clone(), octets: self.held_as(path, sha256)? })
    }

    fn held_as(&self, path: &str, sha256: &str) -> Option<Bytes> {
        self.held.get(path).filter(|octets| Digest::sha256(octets).hex() == sha256).cloned()
    }

    /// If `version` has the approved documents, gives it what was made of them then, so that none is parsed.
    fn complete_as_approved(&self, version: &mut Version) -> Result<bool> {
        let Some(approved) = self.settled() else { return Ok(false) };
        let is_same = approved.policy == version.entry.policy
            && approved.mapping == version.entry.mapping
            && approved.originals().eq(version.entry.originals());
        if !is_same {
            return Ok(false);
        }
        let mut views = BTreeMap::new();
        for (path, sha256) in approved.files.iter().filter(|(path, _)| is_view(path)) {
            let Some(view) = self.held_as(path, sha256) else { return Ok(false) };
            views.insert(path.clone(), view);
        }
        version.add_files(views)?;
        version.entry.served_at = approved.served_at.clone();
        Ok(true)
    }

    /// An origin may put the credential that it was given into what it sends, or into a file's name.
    fn check_no_echo(&self, version: &Version) -> Result<()> {
        for secret in self.pin.secrets() {
            let mut files = version.files.iter();
            if files.any(|(path, octets)| secret.is_in(path.as_bytes()) || secret.is_in(octets)) {
                return Err(Error::Echo(secret.variable));
            }
        }
        Ok(())
    }
}

/// A few servers start at once. One that fails in company is tried again alone, since two may want one port or file.
async fn capture_in_turn(server: &npamp_mcp::Server, settings: &Settings) -> Result<Bytes> {
    static TURNS: Semaphore = Semaphore::const_new(COMMANDS_AT_ONCE as usize);
    static STARTED: AtomicUsize = AtomicUsize::new(0);

    let turn = TURNS.acquire().await;
    let number = STARTED.fetch_add(1, Ordering::SeqCst) + 1;
    let is_first = TURNS.available_permits() + 1 == COMMANDS_AT_ONCE as usize;
    let outcome = capture(server, settings).await;
    let was_alone = is_first && STARTED.load(Ordering::SeqCst) == number;
    drop(turn);
    if outcome.is_ok() || was_alone {
        return outcome;
    }
    let _all_turns = TURNS.acquire_many(COMMANDS_AT_ONCE).await;
    capture(server, settings).await
}

const COMMANDS_AT_ONCE: u32 = 4;
