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
use crate::{Consumer, PinError, Result, Settings, task};

pub(super) struct Offer {
    pub(super) version: Version,
    pub(super) main: Option<Document>,
}

/// What a fetch is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// A version to approve, which must be current and no rollback.
    Approval,
    /// Octets that the lock names, which may be old. With a time, they are verified as of then.
    Restoring(Option<SystemTime>),
}

/// The caller has seen to it that the pin's [`action`](Declared::action) is allowed.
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
    let settings = task::blocking_within(base.timeout, read_settings).await?;
    match way {
        Way::Mcp(server) => captured(&server, &settings).await,
        Way::From(origin) => {
            let policy = terms.policy(root)?;
            let mut consumer = Consumer::new(policy.clone()).with_settings(settings);
            if let Purpose::Restoring(as_of) = purpose {
                consumer = consumer.restoring(as_of);
            }
            let dir = pinned::dir(root, name);
            let collected = consumer.collect(origin, dir.clone()).await?;
            task::blocking(move || verified(collected, terms, &policy, &dir)).await
        }
    }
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
    Ok(Offer { version: Version::unsigned(&mapping, &Bundle::new(set))?, main: None })
}

/// The revocations in the pin's folder, `dir`, stay with it whatever the origin sends.
fn verified(collected: Collected, terms: Terms, policy: &Policy, dir: &Path) -> Result<Offer> {
    let Collected { via, mapping, all } = collected;
    let mut version = Version::verified(&*mapping, &all, terms)?;
    for (name, json) in stripped_revocations(dir, policy, &all.main().vouched_set())? {
        version.add_proof(name, json)?;
    }
    Ok(Offer { version, main: Some(Document::new(Role::Main, all.main().clone(), (&via).into())) })
}
