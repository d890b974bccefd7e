//! Reviewing and approving an MCP server's pin, item by item. Everything here blocks.
//!
//! A diff joins a fresh capture and what the guard withheld to the approved catalog, and keeps the
//! result as its candidate. It keeps the offer beside that, for an approval that replaces.

use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping};
use npamp_crypto::{DigestAlg, Registry};
use npamp_diff::{Change, Class, Side};
use npamp_mcp::{Catalog, Item};

use super::lock::Entry;
use super::session::Session;
use super::version::Version;
use super::withheld::Log;
use crate::mappings::McpTools;
use crate::{PinError, Result, Warning};

/// How much of what a diff showed of an MCP server an approval takes. By default it adds all.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// Just these items, each as `NAME` or as `tool:NAME`, `prompt:NAME`, `template:URI` or `skill:URI`.
    pub only: Vec<String>,
    /// Drops the forms that were approved before, and that the diff did not find.
    pub replace: bool,
}

/// What approving all of an offer gives.
pub(super) struct Joined {
    pub(super) version: Version,
    /// The capture with what was withheld, as a `tools.json`.
    pub(super) offer: Bytes,
}

/// The version whose only document is this `tools.json`.
pub(super) fn version_of(catalog: Bytes, origin: Option<String>) -> Result<Version> {
    let (alg, registry) = (DigestAlg::SHA256, Registry::default());
    let set = DocumentSet::new(McpTools.file_name(), "application/json", catalog, alg, &registry)?;
    Version::new(Arc::new(McpTools), Bundle::new(set), None, Entry { origin, ..Entry::default() })
}

/// The pin's approved catalog, with what it denies.
pub(super) fn load(session: &Session, name: &str) -> Result<Catalog> {
    let pinned = session.load(name)?;
    if pinned.mapping() != McpTools.name() {
        return Err(npamp_mcp::Error::Mapping {
            pin: name.into(),
            mapping: pinned.mapping().into(),
        }
        .into());
    }
    Ok(Catalog::read(pinned.main())?.denying(&session.declared(name)?.deny))
}

pub(super) fn join(session: &Session, name: &str, captured: Version) -> Result<Joined> {
    let mut offer = Catalog::read(captured.main())?;
    for sighting in Log::of(&session.root, name, &session.settings)?.read() {
        match sighting.repeats {
            None => offer.add_other(sighting.definition),
            Some(variable) => {
                let item = sighting.definition.item().to_string();
                session.settings.events.warn(Warning::Repeats {
                    name: name.into(),
                    item,
                    variable,
                });
            }
        }
    }
    // The forms of another command or URL say nothing of this one.
    let is_same_server = |approved: &Version| {
        approved.entry.origin.is_none() || approved.entry.origin == captured.entry.origin
    };
    let approved = approved_version(session, name, &captured).filter(is_same_server);
    let earlier = approved.as_ref().map(|it| Catalog::read(it.main())).transpose()?;
    let earlier = earlier.unwrap_or_default().denying(&session.declared(name)?.deny);
    let next = earlier.joined(&offer);
    let offer = offer.denying(&session.declared(name)?.deny);
    for item in next.idle_denials().filter(|item| offer.idle_denials().any(|idle| idle == *item)) {
        session.settings.events.warn(Warning::IdleDenial { name: name.into(), item: item.into() });
    }

    let octets = match approved.filter(|_| next == earlier) {
        Some(approved) => approved.main().clone(),
        None => to_json(session, name, &next)?,
    };
    Ok(Joined {
        version: version_of(octets, captured.entry.origin)?,
        offer: to_json(session, name, &offer)?,
    })
}

/// What `part` takes of a candidate. It has no form that the approved version or the candidate lacks.
pub(super) fn narrow(
    session: &Session,
    name: &str,
    joined: Joined,
    part: &Part,
) -> Result<Version> {
    let mut next = Catalog::read(joined.version.main())?;
    let mut origin = joined.version.entry.origin.clone();
    if part.replace {
        next = next.narrowed_to(&Catalog::read(&joined.offer)?);
    }
    if !part.only.is_empty() {
        let approved = approved_version(session, name, &joined.version);
        let earlier =
            approved.as_ref().map(|it| Catalog::read(it.main())).transpose()?.unwrap_or_default();
        let differing = earlier.differing(&next);
        let mut narrowed = earlier.clone();
        for text in &part.only {
            narrowed.take_from(&next, sole_item(name, text, &differing)?);
        }
        next = narrowed;
        // The other items are still those of the earlier command.
        origin = approved.and_then(|approved| approved.entry.origin).or(origin);
    }
    version_of(to_json(session, name, &next)?, origin)
}

/// Each new form against a known one of its item, each item that is gone, and each that loses forms.
pub(super) fn changes(baseline: Option<&Version>, offered: &Version) -> Result<Vec<Change>> {
    let old = baseline.map(|it| Catalog::read(it.main())).transpose()?.unwrap_or_default();
    let new = Catalog::read(offered.main())?;
    let stage = |catalog: &Catalog| version_of(catalog.to_json(usize::MAX)?.into(), None);
    let stages = old.stages(&new).iter().map(stage).collect::<Result<Vec<_>>>()?;
    let mut changes = Vec::new();
    for (number, pair) in stages.windows(2).enumerate() {
        let [before, after] = [&pair[0], &pair[1]].map(|it| Side::from(&it.snapshot));
        let mut found = npamp_diff::compare(&McpTools, &before, &after);
        found
            .iter_mut()
            .filter(|_| number > 0)
            .for_each(|change| change.label += ", in another form");
        changes.append(&mut found);
    }
    for item in old.losing_forms(&new).map(Item::to_string) {
        let label = format!("{item}, in forms that were approved before");
        changes.push(Change::new(
            McpTools.file_name(),
            "/otherForms",
            label,
            Class::Removal,
            Some(&item),
            None,
        ));
    }
    Ok(changes)
}

/// A published catalog is taken whole, so its diff cannot offer what the guard withheld.
pub(super) fn warn_of_unpublished(session: &Session, name: &str, offered: &Version) -> Result<()> {
    if offered.entry.mapping != McpTools.name() {
        return Ok(());
    }
    let published = Catalog::read(offered.main()).unwrap_or_default();
    let mut withheld = Log::of(&session.root, name, &session.settings)?.read();
    withheld.retain(|it| !published.approves(&it.definition));
    if let [first, more @ ..] = &withheld[..] {
        let item = first.definition.item().to_string();
        session.settings.events.warn(Warning::Unpublished {
            name: name.into(),
            item,
            more: more.len(),
        });
    }
    Ok(())
}

/// Takes out of the log what `approved` now lets through; with none, everything.
pub(super) fn settle_withheld(
    session: &Session,
    name: &str,
    approved: Option<&Version>,
) -> Result<()> {
    let log = Log::of(&session.root, name, &session.settings)?;
    let approved = approved.filter(|it| it.entry.mapping == McpTools.name());
    let catalog = approved.and_then(|it| Catalog::read(it.main()).ok());
    log.retain(|definition| catalog.as_ref().is_some_and(|it| !it.approves(definition)))
}

fn approved_version(session: &Session, name: &str, offered: &Version) -> Option<Version> {
    let entry = session.lock.pins.get(name).filter(|entry| entry.mapping == McpTools.name())?;
    let inspection = session.inspect(name, entry).ok()?;
    super::pinned::baseline(entry, &inspection.files(), offered, &session.settings)
}

fn sole_item<'a>(name: &str, text: &str, differing: &[&'a Item]) -> Result<&'a Item, PinError> {
    let named: Vec<_> = differing.iter().copied().filter(|item| item.is_named(text)).collect();
    if let [item] = named[..] {
        return Ok(item);
    }
    let choices = if named.is_empty() { differing } else { &named };
    let choices =
        choices.iter().take(MAX_NAMED).map(|item| format!("{:.100}", item.to_string())).collect();
    Err(PinError::WhichItem { name: name.into(), item: text.into(), choices })
}

fn to_json(session: &Session, name: &str, catalog: &Catalog) -> Result<Bytes> {
    let limit = session.declared(name)?.max_size(&session.settings);
    Ok(catalog.to_json(limit.try_into().unwrap_or(usize::MAX))?.into())
}

const MAX_NAMED: usize = 20;
