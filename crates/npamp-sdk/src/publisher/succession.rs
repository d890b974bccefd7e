//! Whether a publisher joins the folder's release or starts the next, and with which serial.
//!
//! Whoever can write to the folder can plant a release there, so nothing of it is taken over blindly.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use npamp_crypto::PublicKey;
use npamp_trust::{KeyBinding, Release, Revocations, Signed};

use crate::{Misuse, Result, Unpublishable};

/// The release that a publisher asks for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// The name that consumers require.
    pub name: String,
    /// Above the last one. By default the Unix time, so that it rises in a fresh checkout too.
    pub serial: Option<u64>,
    /// When it stops verifying. By default in 90 days.
    pub expires: Option<SystemTime>,
    /// An `s3://bucket/prefix` to copy the documents and proofs to. It needs the `s3` feature.
    pub upload: Option<String>,
    /// Makes every warning a failure, before anything is signed.
    pub strict: bool,
}

impl From<&str> for Draft {
    fn from(name: &str) -> Self {
        Self { name: name.into(), serial: None, expires: None, upload: None, strict: false }
    }
}

impl Draft {
    /// Sets the serial.
    pub fn with_serial(self, serial: u64) -> Self {
        Self { serial: Some(serial), ..self }
    }

    /// Sets the expiry.
    pub fn with_expiry(self, expires: SystemTime) -> Self {
        Self { expires: Some(expires), ..self }
    }
}

/// What the decision rests on.
pub(super) struct Succession<'a> {
    pub(super) draft: &'a Draft,
    pub(super) signers: &'a [&'a PublicKey],
    pub(super) last: Option<&'a Signed<Release>>,
    /// Whether `last` lists exactly the folder's documents. A signer vouches only for those it has.
    pub(super) last_is_current: bool,
    pub(super) bindings: &'a [Signed<KeyBinding>],
    pub(super) revocations: &'a Revocations,
    pub(super) now: SystemTime,
}

#[derive(Debug)]
pub(super) enum Step<'a> {
    Join(&'a Signed<Release>),
    Start { serial: u64, expires: SystemTime },
}

impl<'a> Succession<'a> {
    pub(super) fn decide(&self) -> Result<Step<'a>> {
        let Some(last) = self.last.filter(|last| self.may_join(last)) else {
            let expires = self.draft.expires.unwrap_or(self.now + DEFAULT_LIFE);
            return Ok(Step::Start { serial: self.next_serial()?, expires });
        };
        check_inheritable(last.unverified(), self.now)?;
        Ok(Step::Join(last))
    }

    /// The last serial, if it is joined or counted on from although a stranger may have chosen it.
    pub(super) fn foreign_serial(&self) -> Option<u64> {
        let last = self.last?;
        let serial = self.revocations.counted_serial(last, self.bindings);
        let is_ours = last.claimed_keys().any(|key| self.is_ours(key) && last.is_signed_by(key));
        let is_ahead = serial > self.clock() + CLOCK_SLACK;
        (self.draft.serial.is_none() && is_ahead && !is_ours).then_some(serial)
    }

    /// The names that `key` is confined to, if the draft's is not among them.
    pub(super) fn missed_scope(&self, key: &PublicKey) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for binding in
            self.bindings.iter().map(Signed::unverified).filter(|binding| binding.key() == key)
        {
            names.extend(binding.names()?.iter().cloned());
        }
        (!names.is_empty() && !names.contains(&self.draft.name)).then_some(names)
    }

    /// The highest serial that a consumer may hold because of a revocation by one of our roots.
    pub(super) fn revoked_serial(&self) -> Option<u64> {
        let roots = self.signers.iter().flat_map(|key| self.roots(key)).map(PublicKey::handle);
        self.revocations.by(roots).iter().map(|(_, serial)| serial).max()
    }

    fn may_join(&self, last: &Signed<Release>) -> bool {
        let release = last.unverified();
        let asks_for_another = self.draft.serial.is_some()
            || self.draft.expires.is_some()
            || self.draft.name != release.name();
        if asks_for_another || !self.last_is_current || release.expires() <= self.now {
            return false;
        }
        let is_revoked = self.revocations.cap_of(last, self.bindings).is_some();
        if is_revoked || self.signers.is_empty() {
            return false;
        }
        let earlier: Vec<_> = last.claimed_keys().collect();
        if earlier.is_empty() || !earlier.iter().all(|key| last.is_signed_by(key)) {
            return false;
        }
        // The same key again is a renewal, and another key of the same root a rotation.
        !self.signers.iter().any(|key| last.is_signed_by(key))
            && !earlier.iter().any(|key| self.is_ours(key))
    }

    fn next_serial(&self) -> Result<u64> {
        let last = self.last.map(|last| self.revocations.counted_serial(last, self.bindings));
        if let Some(chosen) = self.draft.serial {
            return match last {
                Some(last) if chosen <= last => Err(Misuse::Serial { last }.into()),
                _ => Ok(chosen),
            };
        }
        let highest = last.max(self.revoked_serial()).unwrap_or(0);
        if highest >= MAX_INHERITED_SERIAL {
            return Err(Unpublishable::HugeSerial(highest).into());
        }
        Ok(self.clock().max(highest + 1))
    }

    /// Whether `key` signs for a root that one of our keys signs for too.
    fn is_ours(&self, key: &PublicKey) -> bool {
        let theirs = self.roots(key);
        self.signers.iter().flat_map(|ours| self.roots(ours)).any(|root| theirs.contains(&root))
    }

    /// The key itself, and each root that has bound it, at any time.
    fn roots<'k>(&'k self, key: &'k PublicKey) -> Vec<&'k PublicKey> {
        let mut roots = vec![key];
        for binding in self.bindings.iter().filter(|binding| binding.unverified().key() == key) {
            roots.extend(binding.claimed_keys().filter(|root| binding.is_signed_by(root)));
        }
        roots
    }

    fn clock(&self) -> u64 {
        clock_serial(self.now)
    }
}

/// Refuses to add a signature to a release that could lock consumers out.
pub(super) fn check_inheritable(release: &Release, now: SystemTime) -> Result<(), Unpublishable> {
    if release.serial() > MAX_INHERITED_SERIAL {
        return Err(Unpublishable::HugeSerial(release.serial()));
    }
    if release.expires() > now + MAX_INHERITED_LIFE {
        return Err(Unpublishable::DistantExpiry(release.expires()));
    }
    Ok(())
}

/// The serial that a release gets by default.
pub(super) fn clock_serial(now: SystemTime) -> u64 {
    now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

const DEFAULT_LIFE: Duration = Duration::from_hours(90 * 24);
/// The highest integer that every JSON reader holds exactly. Above it there is little room to rise.
pub(super) const MAX_INHERITED_SERIAL: u64 = 1 << 53;
const MAX_INHERITED_LIFE: Duration = Duration::from_hours(3653 * 24);
/// Releases in quick succession run a little ahead of the clock.
const CLOCK_SLACK: u64 = 24 * 60 * 60;
