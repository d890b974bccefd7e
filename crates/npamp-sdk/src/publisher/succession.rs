//! The serial and the expiry of a folder's next release.
//!
//! Whoever can write to the folder can plant a release there, so nothing of it is taken over blindly.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_store::Loaded;
use npamp_trust::{Release, Revocations};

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
    /// Uploads the sources that are only for allowed peers too. That bucket must not be public.
    pub uploads_restricted: bool,
    /// Makes every warning a failure, before anything is signed.
    pub strict: bool,
}

impl From<&str> for Draft {
    fn from(name: &str) -> Self {
        Self {
            name: name.into(),
            serial: None,
            expires: None,
            upload: None,
            uploads_restricted: false,
            strict: false,
        }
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

/// The terms of the next release.
pub(super) struct Terms {
    pub(super) serial: u64,
    pub(super) expires: SystemTime,
}

impl Terms {
    /// What follows the release in `folder`. `trusted` has the keys that `signers` sign for.
    pub(super) fn decide(
        draft: &Draft,
        signers: &[&PublicKey],
        trusted: Vec<PeerHandle>,
        folder: &Loaded,
    ) -> Result<Self> {
        let now = SystemTime::now();
        let expires = draft.expires.unwrap_or(now + DEFAULT_LIFE);
        if expires <= now {
            return Err(Unpublishable::Expired(expires).into());
        }
        let revocations = Revocations::signed_in(&folder.revocations);
        let last = folder.release.as_ref();
        let last_serial = last.map(|last| revocations.counted_serial(last, &folder.bindings));
        // A consumer may hold this serial, to which it lowered a thief's.
        let revoked = revocations.by(trusted).iter().map(|(_, serial)| serial).max();
        if let Some(serial) = draft.serial {
            check_chosen(serial, last_serial, revoked)?;
            return Ok(Self { serial, expires });
        }

        let highest = last_serial.max(revoked).unwrap_or(0);
        if highest >= MAX_INHERITED_SERIAL {
            return Err(Unpublishable::HugeSerial(highest).into());
        }
        // A binding shows nothing here, since a stranger's root can bind our key too.
        let is_ours = last_serial == Some(highest)
            && last.is_some_and(|last| signers.iter().any(|key| last.is_signed_by(key)));
        let clock = clock_serial(now);
        if highest > clock + CLOCK_SLACK && !is_ours {
            return Err(Unpublishable::ForeignSerial(highest).into());
        }
        Ok(Self { serial: clock.max(highest + 1), expires })
    }
}

fn check_chosen(serial: u64, last: Option<u64>, revoked: Option<u64>) -> Result<()> {
    if let Some(last) = last.filter(|last| serial <= *last) {
        return Err(Misuse::Serial { last }.into());
    }
    if let Some(revoked) = revoked.filter(|revoked| serial < *revoked) {
        return Err(Unpublishable::BelowRevocation(revoked).into());
    }
    Ok(())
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
