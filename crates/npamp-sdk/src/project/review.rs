//! Every way in which an offered version differs from the approved one.

use npamp_diff::{Change, Class, Side};
use npamp_trust::SignerId;

use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::version::Version;
use crate::{Result, Settings, Warning, changes};

/// If the documents or the policy differ, there is at least one change. `baseline` has the approved documents.
pub(super) fn changes(
    name: &str,
    approved: Option<&Entry>,
    baseline: Option<&Version>,
    offered: &Version,
    settings: &Settings,
) -> Result<Vec<Change>> {
    if let Some(approved) = approved.filter(|approved| approved.is_completed_by(&offered.entry)) {
        if offered.entry.has_views() && !approved.has_views() {
            settings.events.warn(Warning::ViewLacking(name.into()));
        }
        return Ok(Vec::new());
    }
    let side = |version: &Version| {
        changes::stored_side(
            &*settings.mapping_named(&version.entry.mapping)?,
            &version.bundle(settings)?,
        )
    };
    let old = baseline.map_or_else(|| Ok(Side::default()), side)?;
    let mapping = settings.mapping_named(&offered.entry.mapping)?;
    let mut found =
        approved.map(|approved| of_terms(name, approved, &offered.entry)).unwrap_or_default();
    found.extend(npamp_diff::compare(&*mapping, &old, &side(offered)?));
    if found.is_empty() {
        let paths = |entry: &Entry| entry.documents().into_keys().collect::<Vec<_>>().join(" ");
        let old = approved.map(paths);
        found.push(Change::new(
            Lock::NAME,
            "",
            "the layout of the files",
            Class::Other,
            old.as_deref(),
            Some(&paths(&offered.entry)),
        ));
    }
    found.iter_mut().for_each(|change| change.pin = Some(name.into()));
    Ok(found)
}

/// That a pin has gone from `npamp.toml`.
pub(super) fn removal(name: &str) -> Change {
    let mut change = Change::new(
        Manifest::NAME,
        format!("/pin/{name}"),
        "the pin",
        Class::Removal,
        Some(name),
        None,
    );
    change.pin = Some(name.into());
    change
}

/// That the approved version's signer is revoked, so that even the same documents need approving again.
pub(super) fn revocation(name: &str, revoked: SignerId, offered: &Entry) -> Change {
    let keys: Vec<_> = offered.signers.iter().map(|signer| signer.key.to_string()).collect();
    let mut change = Change::new(
        Lock::NAME,
        format!("/pin/{name}/signers"),
        "the signer, who is revoked",
        Class::Destination,
        Some(&revoked.key.to_string()),
        Some(&keys.join(" ")),
    );
    change.pin = Some(name.into());
    change
}

/// The policy says whose word is taken, as a security scheme does, so it has that class.
fn of_terms(name: &str, old: &Entry, new: &Entry) -> Vec<Change> {
    let change = |key, label, old: &str, new: &str| {
        Change::new(
            Manifest::NAME,
            format!("/pin/{name}/{key}"),
            label,
            Class::Destination,
            Some(old),
            Some(new),
        )
    };
    let mut found = Vec::new();
    if old.policy != new.policy {
        found.push(change(
            "trust",
            "the trust policy",
            &old.policy.in_words(),
            &new.policy.in_words(),
        ));
    }
    if old.served_at != new.served_at {
        let [old, new] = [old, new].map(|entry| entry.served_at.as_deref().unwrap_or("nowhere"));
        found.push(change("from", "the URL that relative servers start from", old, new));
    }
    if old.mapping != new.mapping {
        found.push(change("mapping", "the mapping", &old.mapping, &new.mapping));
    }
    found
}
