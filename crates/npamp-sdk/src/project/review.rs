//! Every way in which an offered version differs from the approved one.

use bytes::Bytes;
use npamp_diff::{Change, Class, Side};
use npamp_os::threads;
use npamp_trust::SignerId;

use super::errand::PINS_AT_ONCE;
use super::inspection::Inspection;
use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::session::Session;
use super::state::State;
use super::terms::Terms;
use super::version::Version;
use super::{forms, pinned, places};
use crate::report::{Changes, Failed, Offered, Outcome};
use crate::{Result, Warning};

/// Some pins as they are offered, against what is approved.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) offered: Vec<Compared>,
    /// Those that have gone from `npamp.toml`.
    pub(super) removed: Vec<String>,
    pub(super) failures: Vec<Failed>,
}

/// An offered version, and how it differs from the approved one.
pub(super) struct Compared {
    pub(super) offered: Offered,
    /// What an MCP server offered, of which `version` was made.
    pub(super) offer: Option<Bytes>,
    changes: Vec<Change>,
    candidate: Candidate,
    /// The digest of the approved version that it was compared with.
    base: Option<String>,
}

/// What an approval would take.
enum Candidate {
    /// It differs only in what is ignored. That was not shown, so it cannot be approved.
    None,
    /// What is approved and in place already.
    Approved,
    Other(Box<Version>),
}

impl Comparison {
    pub(super) fn take_report(&mut self) -> Outcome<Changes> {
        let mut changes: Vec<_> = self.removed.iter().map(|name| removal(name)).collect();
        self.offered.iter_mut().for_each(|compared| changes.append(&mut compared.changes));
        let mut report = Changes::new(changes);
        report.candidates = self.offered.iter().map(|compared| compared.offered.clone()).collect();
        Outcome::new(report, std::mem::take(&mut self.failures))
    }

    /// Lets each offered version be approved.
    pub(super) fn keep(self, state: &State) -> Result<()> {
        let keep = |Compared { offered, offer, candidate, base, .. }: &Compared| match candidate {
            Candidate::None => Ok(()),
            Candidate::Approved => state.keep_unchanged(&offered.pin, &offered.digest),
            Candidate::Other(version) => {
                state.keep_shown(&offered.pin, version, offer.clone(), base.clone())
            }
        };
        threads::map(&self.offered, PINS_AT_ONCE, keep).into_iter().collect()
    }
}

impl Compared {
    /// Fails unless `version` may follow what is approved. `found` is what the pin's places hold.
    pub(super) fn new(
        session: &Session,
        name: &str,
        version: Version,
        found: Option<&Inspection<'_>>,
    ) -> Result<Self> {
        let approved = session.lock.pins.get(name);
        let is_captured = session.declared(name)?.is_captured();
        let is_same = approved.is_some_and(|approved| approved.is_completed_by(&version.entry));
        let mut baseline = None;
        if let Some(approved) = approved {
            session.check_successor(name, approved, &version.entry)?;
            if !is_same {
                let files = found.map(Inspection::files).unwrap_or_default();
                baseline = pinned::baseline(approved, &files, &version, &session.settings);
            }
            if is_same && version.entry.has_views() && !approved.has_views() {
                session.settings.events.warn(Warning::ViewLacking(name.into()));
            }
            if !is_same && baseline.is_none() {
                session.settings.events.warn(Warning::BaselineLost(name.into()));
            }
        }
        let is_by_item = is_captured
            && baseline.as_ref().is_none_or(|it| it.entry.mapping == version.entry.mapping);
        let mut changes = if is_same {
            Vec::new()
        } else if is_by_item {
            changes_by(name, approved, &version, || forms::changes(baseline.as_ref(), &version))?
        } else {
            changes(name, approved, baseline.as_ref(), &version)?
        };
        let revoked = session.revoked_signer(name)?;
        changes.extend(revoked.map(|signer| revocation(name, signer, &version.entry)));
        changes.iter_mut().for_each(|change| change.pin = Some(name.into()));

        let base = approved.map(Entry::digest);
        let is_ignored = approved.is_some_and(|approved| are_ignored(&changes, approved, &version));
        if is_ignored {
            changes.clear();
        }
        let is_as_base = is_ignored
            || approved.is_some_and(|it| is_same && it.has_views() == version.entry.has_views());
        let digest = base.clone().filter(|_| is_as_base).unwrap_or_else(|| version.entry.digest());
        let is_stale =
            |approved: &Entry| Entry { values: None, ..approved.clone() } != version.entry;
        let is_renewal = changes.is_empty() && !is_ignored && approved.is_some_and(is_stale);
        let offered = Offered {
            pin: name.into(),
            digest,
            changes: changes.len(),
            is_renewal,
            commits: None,
            main: None,
        };
        let is_in_place = is_same
            && !is_captured
            && changes.is_empty()
            && !is_renewal
            && found.is_some_and(|found| found.has_exactly(&version.entry));
        let candidate = match (is_ignored, is_in_place) {
            (true, _) => Candidate::None,
            (_, true) => Candidate::Approved,
            _ => Candidate::Other(Box::new(version)),
        };
        Ok(Self { offered, offer: None, changes, candidate, base })
    }
}

/// Whether there are changes, and all of them are of ignored values. An expired release has to be renewed all the same.
fn are_ignored(changes: &[Change], approved: &Entry, offered: &Version) -> bool {
    let is_ignored = |change: &Change| {
        change.file == offered.snapshot.entry()
            && change.class != Class::Unreadable
            && approved.policy.ignores(&change.pointer)
    };
    !changes.is_empty() && changes.iter().all(is_ignored) && approved.expired_at().is_none()
}

/// `baseline` has the approved documents.
pub(super) fn changes(
    name: &str,
    approved: Option<&Entry>,
    baseline: Option<&Version>,
    offered: &Version,
) -> Result<Vec<Change>> {
    changes_by(name, approved, offered, || {
        let old = baseline.map(|baseline| Side::from(&baseline.snapshot)).unwrap_or_default();
        Ok(npamp_diff::compare(&*offered.format, &old, &Side::from(&offered.snapshot)))
    })
}

/// If the documents or the policy differ, there is at least one change.
fn changes_by(
    name: &str,
    approved: Option<&Entry>,
    offered: &Version,
    of_documents: impl FnOnce() -> Result<Vec<Change>>,
) -> Result<Vec<Change>> {
    if approved.is_some_and(|approved| approved.is_completed_by(&offered.entry)) {
        return Ok(Vec::new());
    }
    let mut found =
        approved.map(|approved| of_terms(name, approved, &offered.entry)).unwrap_or_default();
    found.extend(of_documents()?);
    if found.is_empty() {
        let paths = |entry: &Entry| entry.documents().into_keys().collect::<Vec<_>>().join(" ");
        let (old, new) = (approved.map(paths), paths(&offered.entry));
        let label = "the layout of the files";
        found.push(Change::new(Lock::NAME, "", label, Class::Other, old.as_deref(), Some(&new)));
    }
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
    let [old_places, new_places] = [old, new].map(|entry| match &entry.policy.into[..] {
        [] => places::own_folder(name, &entry.policy),
        places => places.join(" and "),
    });
    if old_places != new_places {
        found.push(change("into", "where it is kept", &old_places, &new_places));
    }
    if old.policy != (Terms { into: old.policy.into.clone(), ..new.policy.clone() }) {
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
