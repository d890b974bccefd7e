//! Every way in which an offered version differs from the approved one.

use npamp_diff::{Change, Class, Side};
use npamp_trust::SignerId;

use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::session::Session;
use super::state::State;
use super::version::Version;
use crate::report::{Changes, Document, Offered};
use crate::{Result, Settings, Warning};

/// Some pins as they are offered, against what is approved.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) offered: Vec<Compared>,
    /// Those that have gone from `npamp.toml`.
    pub(super) removed: Vec<String>,
}

/// An offered version, and how it differs from the approved one.
pub(super) struct Compared {
    offered: Offered,
    changes: Vec<Change>,
    version: Version,
    /// The digest of the approved version that it was compared with.
    base: Option<String>,
}

impl Comparison {
    pub(super) fn take_report(&mut self) -> Changes {
        let mut report = Changes::new(self.removed.iter().map(|name| removal(name)).collect());
        for compared in &mut self.offered {
            report.candidates.push(compared.offered.clone());
            report.changes.append(&mut compared.changes);
        }
        report.changes.sort_by_key(|change| change.class);
        report
    }

    /// Lets each offered version be approved.
    pub(super) fn keep(self, state: &State) -> Result<()> {
        let keep = |it: Compared| state.keep_shown(&it.offered.pin, &it.version, it.base);
        self.offered.into_iter().try_for_each(keep)
    }
}

impl Compared {
    /// Fails unless `version` may follow what is approved.
    pub(super) fn new(
        session: &Session,
        name: &str,
        version: Version,
        main: Option<Document>,
    ) -> Result<Self> {
        let approved = session.lock.pins.get(name);
        let mut baseline = None;
        if let Some(approved) = approved {
            session.check_successor(name, approved, &version.entry)?;
            baseline = session.inspect(name, approved)?.baseline(&version, &session.settings);
            if baseline.is_none() {
                session.settings.events.warn(Warning::BaselineLost(name.into()));
            }
        }
        let mut changes = changes(name, approved, baseline.as_ref(), &version, &session.settings);
        let revoked = session.revoked_signer(name)?;
        changes.extend(revoked.map(|signer| revocation(name, signer, &version.entry)));
        changes.iter_mut().for_each(|change| change.pin = Some(name.into()));

        let digest = version.entry.digest();
        let offered = Offered { pin: name.into(), digest, changes: changes.len(), main };
        Ok(Self { offered, changes, version, base: approved.map(Entry::digest) })
    }
}

/// If the documents or the policy differ, there is at least one change. `baseline` has the approved documents.
fn changes(
    name: &str,
    approved: Option<&Entry>,
    baseline: Option<&Version>,
    offered: &Version,
    settings: &Settings,
) -> Vec<Change> {
    if let Some(approved) = approved.filter(|approved| approved.is_completed_by(&offered.entry)) {
        if offered.entry.has_views() && !approved.has_views() {
            settings.events.warn(Warning::ViewLacking(name.into()));
        }
        return Vec::new();
    }
    let old = baseline.map(|baseline| Side::from(&baseline.snapshot)).unwrap_or_default();
    let mut found =
        approved.map(|approved| of_terms(name, approved, &offered.entry)).unwrap_or_default();
    found.extend(npamp_diff::compare(&*offered.format, &old, &Side::from(&offered.snapshot)));
    if found.is_empty() {
        let paths = |entry: &Entry| entry.documents().into_keys().collect::<Vec<_>>().join(" ");
        let (old, new) = (approved.map(paths), paths(&offered.entry));
        let label = "the layout of the files";
        found.push(Change::new(Lock::NAME, "", label, Class::Other, old.as_deref(), Some(&new)));
    }
    found
}

/// That a pin has gone from `npamp.toml`.
fn removal(name: &str) -> Change {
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
fn revocation(name: &str, revoked: SignerId, offered: &Entry) -> Change {
    let keys: Vec<_> = offered.signers.iter().map(|signer| signer.key.to_string()).collect();
    Change::new(
        Lock::NAME,
        format!("/pin/{name}/signers"),
        "the signer, who is revoked",
        Class::Destination,
        Some(&revoked.key.to_string()),
        Some(&keys.join(" ")),
    )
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
