//! For whom a key signs, and until when, by the key bindings of a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_store::Loaded;
use npamp_trust::{KeyBinding, KeyFailure, Refusal, Release, Revocations, Signed, SignerId};

/// What consumers would trust a folder's signatures by.
#[derive(Default)]
pub(crate) struct Tenure {
    /// Each root with the end of its longest binding, or a key that nothing binds with `None`.
    trusted: BTreeMap<PeerHandle, Option<SystemTime>>,
    /// A key that several roots have bound. It signs for only one of them in any policy.
    pub(crate) shared: Option<PeerHandle>,
}

impl Tenure {
    /// That of `keys`, for a release named `release` or else for raw signatures.
    ///
    /// It fails as consumers would for a key that has bindings here, of which none counts now.
    pub(crate) fn of<'a>(
        keys: impl IntoIterator<Item = &'a PublicKey>,
        release: Option<&str>,
        folder: &Loaded,
    ) -> Result<Self, Refusal> {
        let revocations = Revocations::signed_in(&folder.revocations);
        let mut tenure = Self::default();
        for key in keys {
            let mut lapse = None;
            let mut roots = BTreeSet::new();
            for binding in folder.bindings.iter().filter(|it| it.unverified().key() == key) {
                for root in binding.claimed_signers().iter().filter(|root| root.holds) {
                    let root = root.key.handle();
                    match check(binding.unverified(), root, release, &revocations) {
                        Ok(()) => {
                            let end = tenure.trusted.entry(root).or_default();
                            *end = (*end).max(Some(binding.unverified().expires()));
                            roots.insert(root);
                        }
                        Err(failure) => lapse = Some(Refusal::Revoked { root, failure }),
                    }
                }
            }
            if roots.len() > 1 {
                tenure.shared = Some(key.handle());
            }
            match lapse {
                _ if !roots.is_empty() => {}
                Some(refusal) => return Err(refusal),
                None => drop(tenure.trusted.insert(key.handle(), None)),
            }
        }
        Ok(tenure)
    }

    /// That of the keys which `release` names as its signers.
    pub(crate) fn of_release(release: &Signed<Release>, folder: &Loaded) -> Result<Self, Refusal> {
        Self::of(release.claimed_keys(), Some(release.unverified().name()), folder)
    }

    /// The keys for consumers to trust.
    pub(crate) fn trusted(&self) -> Vec<PeerHandle> {
        self.trusted.keys().copied().collect()
    }

    /// When consumers start to refuse a release that expires at `expires`.
    pub(crate) fn until(&self, expires: SystemTime) -> SystemTime {
        self.end().map_or(expires, |end| end.min(expires))
    }

    /// When the first root's last binding ends.
    pub(crate) fn end(&self) -> Option<SystemTime> {
        self.trusted.values().flatten().copied().min()
    }
}

fn check(
    binding: &KeyBinding,
    root: PeerHandle,
    release: Option<&str>,
    revocations: &Revocations,
) -> Result<(), KeyFailure> {
    let key = binding.key().handle();
    if let Some(failure) = revocations.failure_of(SignerId::new(root, key)) {
        return Err(failure);
    }
    if let Some(names) = binding.names()
        && !release.is_some_and(|name| names.contains(name))
    {
        return Err(KeyFailure::OutOfScope { key, names: names.iter().cloned().collect() });
    }
    binding.check_time(SystemTime::now())
}
