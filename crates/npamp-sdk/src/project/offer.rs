//! Getting what a pin's origin offers now.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::{DigestAlg, Registry};
use npamp_store::{Layout, stripped_revocations};
use npamp_trust::Policy;

use super::lock::Entry;
use super::pin::{Declared, Way};
use super::pinned;
use super::terms::Terms;
use super::version::Version;
use crate::capture::capture;
use crate::consumer::Collected;
use crate::report::Document;
use crate::{Consumer, Error, External, Origin, PinError, Result, Settings, task, views};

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

/// The caller has seen to it that what the pin [needs](super::consent::Needs) is allowed.
pub(super) async fn fetch(
    root: &Path,
    name: &str,
    pin: &Declared,
    approved: Option<Entry>,
    base: &Settings,
    purpose: Purpose,
) -> Result<Offer> {
    let invalid = |reason| PinError::Invalid { name: name.into(), reason };
    let way = pin.way(root).map_err(invalid)?;
    let terms = pin.terms(root).map_err(invalid)?;
    let read_settings = {
        let (pin, name, root, base) = (pin.clone(), name.to_owned(), root.to_owned(), base.clone());
        move || pin.settings(&name, &root, &base)
    };
    let mut settings = task::blocking_within(base.timeout, read_settings).await?;
    if let Purpose::Restoring(_) = purpose {
        // The lock says which octets are wanted, whatever they refer to.
        settings.external = External::Keep;
    }
    let approved = approved.filter(|_| !matches!(purpose, Purpose::Adding));
    // What has a format must not pass for a file of none, as a host's error text would.
    if let Some(approved) = &approved
        && !matches!(way, Way::From(Origin::Server(_)))
    {
        settings
            .mappings
            .retain(|mapping| !mapping.carries_any_file() || mapping.name() == approved.mapping);
    }
    match way {
        Way::Mcp(server) => captured(&server, &settings).await,
        Way::From(origin) => {
            let policy = terms.policy(root)?;
            let external = settings.external;
            let consumer = Consumer::new(policy.clone()).with_settings(settings);
            let consumer = match purpose {
                Purpose::Adding => consumer,
                Purpose::Review => consumer.reviewing(),
                Purpose::Restoring(as_of) => consumer.restoring(as_of),
            };
            let dir = pinned::dir(root, name);
            // A redirect may lead through a token, so the URL that counts is the one that the pin names.
            let named =
                if let Origin::Web(url) = &origin { Some(npamp_web::shown(url)) } else { None };
            let collected = consumer.collect(origin, dir.clone()).await?;
            let outlines = &collected.coverage.findings.outlines;
            let is_relative =
                collected.via.plain_url().is_some() && outlines.values().any(|it| it.is_relative);
            let offered = Offered {
                collected,
                terms,
                external,
                policy,
                dir,
                served_at: named.filter(|_| is_relative),
            };
            let offer =
                task::blocking(move || offered.following(approved.as_ref(), purpose)).await?;
            check_no_echo(pin, &offer.version)?;
            Ok(offer)
        }
    }
}

/// An origin may put the credential that it was given into what it sends, or into a file's name.
fn check_no_echo(pin: &Declared, version: &Version) -> Result<()> {
    for secret in pin.secrets() {
        if version
            .files
            .iter()
            .any(|(path, octets)| secret.is_in(path.as_bytes()) || secret.is_in(octets))
        {
            return Err(Error::Echo(secret.variable));
        }
    }
    Ok(())
}

async fn captured(server: &npamp_mcp::Server, settings: &Settings) -> Result<Offer> {
    let mapping = crate::mappings::McpTools;
    let catalog = capture(server, settings).await?;
    let doc_id = npamp_cc_doc::Mapping::file_name(&mapping);
    let set = DocumentSet::new(
        doc_id,
        "application/json",
        catalog,
        DigestAlg::SHA256,
        &Registry::default(),
    )?;
    Ok(Offer {
        version: Version::unsigned(&mapping, &Bundle::new(set), Layout::Usual)?,
        main: None,
        data: Vec::new(),
    })
}

/// Verified documents, with what else goes into a version of them.
struct Offered {
    collected: Collected,
    terms: Terms,
    external: External,
    policy: Policy,
    /// The pin's folder. Its revocations stay with it whatever the origin sends.
    dir: PathBuf,
    served_at: Option<String>,
}

impl Offered {
    /// In the layout of the `approved` version for as long as the documents are the same.
    fn following(self, approved: Option<&Entry>, purpose: Purpose) -> Result<Offer> {
        let Collected { via, mapping, all, coverage } = &self.collected;
        let mut version = self.version(Layout::of(&all.vouched_bundle()))?;
        if let Some(approved) = approved.filter(|approved| approved.has_second_copy()) {
            let older = self.version(Layout::Usual)?;
            if matches!(purpose, Purpose::Restoring(_)) || approved.is_completed_by(&older.entry) {
                version = older;
            }
        }
        let listing = all.references().tree().map(|tree| tree.listing());
        let path = Layout::Listed.entry(&**mapping, listing, &Role::Main, all.main().set())?;
        let main = Document::new(Role::Main, all.main().clone(), via.into()).stored_at(path);
        Ok(Offer { version, main: Some(main), data: coverage.data.clone() })
    }

    fn version(&self, layout: Layout) -> Result<Version> {
        let Collected { mapping, all, coverage, .. } = &self.collected;
        let mut version = Version::verified(&**mapping, all, self.terms.clone(), layout)?;
        version.entry.served_at = self.served_at.clone();
        let revocations = stripped_revocations(&self.dir, &self.policy, &all.main().vouched_set())?;
        let views = views::of(&**mapping, &all.vouched_bundle(), layout, coverage, self.external)?;
        for (path, octets) in revocations.into_iter().chain(views) {
            version.add_file(path, octets)?;
        }
        Ok(version)
    }
}
