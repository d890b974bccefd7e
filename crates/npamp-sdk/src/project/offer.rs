//! Getting what a pin's origin offers now.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_store::{Layout, stripped_revocations};

use super::lock::Entry;
use super::pin::{Declared, PinOrigin};
use super::version::Version;
use super::{forms, places};
use crate::acceptor::Memory;
use crate::capture::capture;
use crate::coverage::Covered;
use crate::report::{Document, Via};
use crate::task::{self, Waiter};
use crate::{
    Consumer, Error, External, Format, Origin, PinError, Result, Settings, Warning, views,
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
        let mut offer = match origin {
            PinOrigin::Mcp(server) => self.capture(&server, &settings),
            PinOrigin::Documents(origin) => self.collect(origin, settings),
        }?;
        offer.version.entry.origin = Some(self.pin.origin_in_words());
        Ok(offer)
    }

    fn capture(&self, server: &npamp_mcp::Server, settings: &Settings) -> Result<Offer> {
        let catalog = self.waiter.wait_for(capture(server, settings))?;
        Ok(Offer { version: forms::version_of(catalog, None)?, main: None, data: Vec::new() })
    }

    fn collect(&self, origin: Origin, settings: Settings) -> Result<Offer> {
        let terms = self.pin.terms(self.root).map_err(PinError::invalid(self.name))?;
        let policy = terms.policy(self.root)?;
        let external = settings.external;
        let consumer = Consumer::new(policy.clone()).with_settings(settings);
        let consumer = match self.purpose {
            Purpose::Adding => consumer,
            Purpose::Review => consumer.remembering(Memory::Releases, None),
            Purpose::Restoring(as_of) => consumer.remembering(Memory::Revocations, as_of),
        };
        let dir = self
            .root
            .join(places::own_folder(self.name, self.approved.map_or(&terms, |it| &it.policy)));
        let (arrival, Covered { snapshot, coverage }) =
            self.waiter.wait_for(consumer.collect(origin.clone(), &dir))?;

        let mut entry = Entry::vouching_for(&arrival.verified, terms);
        if let Via::Git { commit } = &arrival.via {
            entry.commit = Some(commit.clone());
        }
        // A redirect may lead through a token, so the URL that counts is the one that the pin names.
        if let (Origin::Web(url), Some(_)) = (&origin, arrival.via.plain_url())
            && coverage.findings.outlines.values().any(|outline| outline.is_relative)
        {
            entry.served_at = Some(npamp_web::shown(url));
        }
        let laid_out = |layout| {
            let bundle = snapshot.bundle().clone();
            let mut version = Version::new(arrival.format.clone(), bundle, layout, entry.clone())?;
            // The folder's revocations stay with it, whatever the origin sends.
            version.add_files(stripped_revocations(&dir, &policy, &snapshot.bundle().main)?)?;
            version.add_files(views::of(
                &*arrival.format,
                &snapshot,
                version.layout(),
                &coverage,
                external,
            )?)?;
            Ok::<_, Error>(version)
        };
        // A pin keeps the layout of version 1 for as long as its documents are the same.
        let older = self.approved.filter(|approved| approved.has_second_copy());
        let is_restoring = matches!(self.purpose, Purpose::Restoring(_));
        let mut version = laid_out(older.map(|_| Layout::Usual))?;
        if older.is_some_and(|older| !is_restoring && !older.is_completed_by(&version.entry)) {
            version = laid_out(None)?;
        }
        self.check_no_echo(&version)?;

        let main =
            Document::new(Role::Main, arrival.verified.main().clone(), (&arrival.via).into());
        Ok(Offer { version, main: Some(main.stored_at(snapshot.entry())), data: coverage.data })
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
