//! Getting what a pin's origin offers now.

use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::{DigestAlg, Registry};
use npamp_store::stripped_revocations;
use npamp_trust::Policy;

use super::pin::{Declared, Way};
use super::terms::Terms;
use super::version::Version;
use super::{pinned, view};
use crate::capture::capture;
use crate::consumer::Collected;
use crate::report::Document;
use crate::{Consumer, External, PinError, Result, Settings, task};

pub(super) struct Offer {
    pub(super) version: Version,
    pub(super) main: Option<Document>,
    /// The references inside examples that lead to nothing pinned.
    pub(super) data: Vec<String>,
}

/// What a fetch is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// A version to approve, which must be current and no rollback.
    Approval,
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
    let offer = match way {
        Way::Mcp(server) => captured(&server, &settings).await?,
        Way::From(origin) => {
            let policy = terms.policy(root)?;
            let external = settings.external;
            let mut consumer = Consumer::new(policy.clone()).with_settings(settings);
            if let Purpose::Restoring(as_of) = purpose {
                consumer = consumer.restoring(as_of);
            }
            let dir = pinned::dir(root, name);
            let collected = consumer.collect(origin, dir.clone()).await?;
            task::blocking(move || verified(collected, terms, external, &policy, &dir)).await?
        }
    };
    check_no_echo(name, pin, &offer.version)?;
    Ok(offer)
}

/// An origin may put the credential that it was given into what it sends.
fn check_no_echo(name: &str, pin: &Declared, version: &Version) -> Result<(), PinError> {
    for secret in pin.secrets() {
        if let Some((file, _)) = version.files.iter().find(|(_, octets)| secret.is_in(octets)) {
            return Err(PinError::Echo {
                name: name.into(),
                variable: secret.variable,
                file: file.into(),
            });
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
    let is_relative = coverage.findings.outlines.values().any(|outline| outline.is_relative);
    version.entry.served_at = via.plain_url().filter(|_| is_relative).map(String::from);
    let views = view::of(&*mapping, &all.vouched_bundle(), &coverage, external)?;
    for (path, octets) in revocations.into_iter().chain(views) {
        version.add_file(path, octets)?;
    }
    let main = Document::new(Role::Main, all.main().clone(), (&via).into());
    Ok(Offer { version, main: Some(main), data: coverage.data })
}
