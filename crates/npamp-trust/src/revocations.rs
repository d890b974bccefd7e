//! Who signs for whom, which of those signers are known to be revoked, and what that does to a serial.

use std::collections::BTreeMap;
use std::time::SystemTime;

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_model::versioned;
use serde::{Deserialize, Serialize};

use crate::{FormatError, KeyBinding, KeyFailure, Release, Revocation, Signed};

/// A trusted key that vouches for a document, and the key that signed for it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Signer {
    /// The key that the policy trusts.
    pub trusted: PeerHandle,
    /// The key whose signature counted: `trusted` itself, or a working key that it has bound.
    pub key: PeerHandle,
    /// When the binding of `key` ends, if there is one.
    pub binding_expires: Option<SystemTime>,
}

/// A key as it signs for one root, which may be the key itself.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct SignerId {
    /// The key that consumers trust.
    #[serde(with = "handle")]
    pub root: PeerHandle,
    /// The key that signs.
    #[serde(with = "handle")]
    pub key: PeerHandle,
}

impl Signer {
    /// The two keys.
    pub fn id(&self) -> SignerId {
        SignerId::new(self.trusted, self.key)
    }
}

impl SignerId {
    /// `key` under `root`.
    pub fn new(root: PeerHandle, key: PeerHandle) -> Self {
        Self { root, key }
    }
}

mod handle {
    use npamp_crypto::PeerHandle;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        handle: &PeerHandle,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_str(handle)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<PeerHandle, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// Revocations whose signatures have been checked. Each counts only for the root that signed it.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Revocations {
    /// Of several serials for one key, the lowest: a higher one could lock the owner out.
    serials: BTreeMap<SignerId, u64>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    revoked: SignerId,
    serial: u64,
}

#[derive(Deserialize, Serialize)]
struct File {
    revocations: Revocations,
}

impl Revocations {
    /// What these envelopes say for each key that has signed them, whoever that is.
    pub fn signed_in<'a>(envelopes: impl IntoIterator<Item = &'a Signed<Revocation>>) -> Self {
        let mut found = Self::default();
        for envelope in envelopes {
            for root in envelope.claimed_signers().iter().filter(|root| root.holds) {
                let revocation = envelope.unverified();
                found.insert(
                    SignerId::new(root.key.handle(), revocation.key()),
                    revocation.serial(),
                );
            }
        }
        found
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &[u8]) -> Result<Self, FormatError> {
        Ok(versioned::read::<File>(json, VERSION)?.revocations)
    }

    /// The revocations as a file.
    pub fn to_json(&self) -> Vec<u8> {
        versioned::write(&File { revocations: self.clone() }, VERSION)
    }

    /// Each revoked key with its root, and the revocation's serial.
    pub fn iter(&self) -> impl Iterator<Item = (SignerId, u64)> {
        self.serials.iter().map(|(signer, serial)| (*signer, *serial))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.serials.is_empty()
    }

    /// Adds those of `more`, and says whether any was new.
    pub fn learn(&mut self, more: &Self) -> bool {
        let mut is_new = false;
        for (signer, serial) in more.iter() {
            is_new |= self.insert(signer, serial);
        }
        is_new
    }

    /// Those that one of `roots` has signed.
    #[must_use]
    pub fn by(&self, roots: impl IntoIterator<Item = PeerHandle>) -> Self {
        let roots: Vec<_> = roots.into_iter().collect();
        let mut theirs = self.clone();
        theirs.serials.retain(|signer, _| roots.contains(&signer.root));
        theirs
    }

    /// Those that `others` does not have, with any serial.
    #[must_use]
    pub fn besides(&self, others: &Self) -> Self {
        let mut rest = self.clone();
        rest.serials.retain(|signer, _| !others.serials.contains_key(signer));
        rest
    }

    /// The revocation's serial, if the root has revoked the key, or itself and so every key under it.
    pub fn serial_of(&self, signer: SignerId) -> Option<u64> {
        let itself = SignerId::new(signer.root, signer.root);
        [signer, itself].iter().filter_map(|revoked| self.serials.get(revoked)).min().copied()
    }

    /// What `serial` counts as, given who signed it.
    pub fn lower(&self, serial: u64, signers: impl IntoIterator<Item = SignerId>) -> u64 {
        signers.into_iter().filter_map(|signer| self.serial_of(signer)).fold(serial, u64::min)
    }

    /// The lowest serial among the revocations of the keys that have signed `release`, if there are any.
    ///
    /// A thief can leave the key out of the envelope, so `bindings` is searched for it too.
    pub fn cap_of(
        &self,
        release: &Signed<Release>,
        bindings: &[Signed<KeyBinding>],
    ) -> Option<u64> {
        let bound = bindings.iter().map(|binding| binding.unverified().key());
        let keys: Vec<&PublicKey> = release.claimed_keys().chain(bound).collect();
        let has_signed = |handle| {
            keys.iter()
                .find(|key| key.handle() == handle)
                .is_some_and(|key| release.is_signed_by(key))
        };
        let has_signed_through_a_binding = |root| {
            bindings.iter().any(|binding| {
                binding.claimed_key(root).is_some_and(|key| binding.is_signed_by(key))
                    && release.is_signed_by(binding.unverified().key())
            })
        };
        let applies = |signer: &SignerId| {
            has_signed(signer.key)
                || (signer.key == signer.root && has_signed_through_a_binding(signer.root))
        };
        self.iter().filter(|(signer, _)| applies(signer)).map(|(_, serial)| serial).min()
    }

    /// The serial of `release`, lowered if a revoked key has signed it.
    pub fn counted_serial(
        &self,
        release: &Signed<Release>,
        bindings: &[Signed<KeyBinding>],
    ) -> u64 {
        let serial = release.unverified().serial();
        self.cap_of(release, bindings).map_or(serial, |cap| cap.min(serial))
    }

    /// Why `signer` no longer counts, if it is revoked.
    pub fn failure_of(&self, signer: SignerId) -> Option<KeyFailure> {
        if self.serials.contains_key(&SignerId::new(signer.root, signer.root)) {
            return Some(KeyFailure::RevokedItself);
        }
        self.serials.contains_key(&signer).then_some(KeyFailure::Revoked { key: signer.key })
    }

    /// Says whether that changed anything.
    pub(crate) fn insert(&mut self, signer: SignerId, serial: u64) -> bool {
        if self.serials.get(&signer).is_some_and(|known| *known <= serial) {
            return false;
        }
        self.serials.insert(signer, serial);
        true
    }
}

impl From<Vec<Entry>> for Revocations {
    fn from(entries: Vec<Entry>) -> Self {
        let mut revocations = Self::default();
        for Entry { revoked, serial } in entries {
            revocations.insert(revoked, serial);
        }
        revocations
    }
}

impl From<Revocations> for Vec<Entry> {
    fn from(revocations: Revocations) -> Self {
        revocations.iter().map(|(revoked, serial)| Entry { revoked, serial }).collect()
    }
}

const VERSION: u32 = 1;
