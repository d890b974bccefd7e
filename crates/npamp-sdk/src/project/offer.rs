//! Getting what a pin's origin offers now.

use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::{DigestAlg, Registry};
use npamp_store::stripped_revocations;
use npamp_trust::Policy;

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
            let mut offer =
                task::blocking(move || verified(collected, terms, external, &policy, &dir)).await?;
            offer.version.entry.served_at = named.filter(|_| is_relative);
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
        version: Version::unsigned(&mapping, &Bundle::new(set))?,
        main: None,
        data: Vec::new(),
    })
}

/// The revocations in the pin's folder, `dir`, stay with it whatever the origin sends.
fn verified(
    collected: Collected,
    terms: Terms,
    external: External,
    policy: &Policy,
    dir: &Path,
) -> Result<Offer> {
    let Collected { via, mapping, all, coverage } = collected;
    let mut version = Version::verified(&*mapping, &all, terms)?;
    let revocations = stripped_revocations(dir, policy, &all.main().vouched_set())?;
    let views = views::of(&*mapping, &all.vouched_bundle(), &coverage, external)?;
    for (path, octets) in revocations.into_iter().chain(views) {
        version.add_file(path, octets)?;
    }
    let main = Document::new(Role::Main, all.main().clone(), (&via).into());
    Ok(Offer { version, main: Some(main), data: coverage.data })
}
