//! The trusted keys in a stored folder, and the bindings and revocations that they signed.
//!
//! A stranger may have stored any number of others, of any size. Those are passed over.

use std::path::Path;

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_trust::{KeyBinding, Policy, Release, Signed, SignerId, TrustedKey};

use crate::key_text::MAX_KEY_LEN;
use crate::names::{self, Kind};
use crate::proofs::MAX_STATEMENT_LEN;
use crate::read::read_found;
use crate::{Error, layout};

#[derive(Default)]
pub(crate) struct Delegations {
    /// Those of the policy's keys that are known in full, not only by handle.
    pub(crate) roots: Vec<PublicKey>,
    pub(crate) bindings: Vec<Signed<KeyBinding>>,
    grants: Vec<Grant>,
}

/// What one root said. Anyone can wrap it in further envelopes, and one of them is enough.
#[derive(PartialEq)]
struct Grant {
    root: PeerHandle,
    statement: KeyBinding,
}

impl Delegations {
    pub(crate) fn read(dir: &Path, policy: &Policy) -> Result<Self, Error> {
        let names = names::names(dir, Kind::Files).map_err(Error::io("list", dir))?;
        let names = names.unwrap_or_default();
        let mut found = Self::default();
        for trusted in policy.keys() {
            if let TrustedKey::Key(key) = trusted {
                found.add_root(key, policy);
            }
        }
        for name in names.iter().filter(|name| layout::ends_with(name, layout::PUBLIC_KEY)) {
            let Some(pem) = read_unless_large(&dir.join(name), MAX_KEY_LEN)? else { continue };
            let Ok(key) = PublicKey::from_pem(&String::from_utf8_lossy(&pem)) else { continue };
            found.add_root(&key, policy);
        }
        for name in names.iter().filter(|name| layout::ends_with(name, layout::BINDING)) {
            let Some(json) = read_unless_large(&dir.join(name), MAX_STATEMENT_LEN)? else {
                continue;
            };
            let Ok(binding) = Signed::from_json(&json) else { continue };
            found.add_binding(binding, policy);
        }
        Ok(found)
    }

    /// Every key that has signed `release` for a root, whichever keys its envelope names.
    pub(crate) fn signers_of(&self, release: &Signed<Release>) -> Vec<SignerId> {
        let own = self.roots.iter().map(|root| (root.handle(), root));
        let bound = self.grants.iter().map(|grant| (grant.root, grant.statement.key()));
        let signed = own.chain(bound).filter(|(_, key)| release.is_signed_by(key));
        signed.map(|(root, key)| SignerId::new(root, key.handle())).collect()
    }

    fn add_root(&mut self, key: &PublicKey, policy: &Policy) {
        let is_trusted = policy.keys().iter().any(|trusted| trusted.handle() == key.handle());
        if is_trusted && !self.roots.contains(key) {
            self.roots.push(key.clone());
        }
    }

    fn add_binding(&mut self, binding: Signed<KeyBinding>, policy: &Policy) {
        for key in binding.claimed_keys() {
            self.add_root(key, policy);
        }
        let mut adds_a_grant = false;
        for root in &self.roots {
            let grant = Grant { root: root.handle(), statement: binding.unverified().clone() };
            if !self.grants.contains(&grant) && binding.is_signed_by(root) {
                self.grants.push(grant);
                adds_a_grant = true;
            }
        }
        if adds_a_grant {
            self.bindings.push(binding);
        }
    }
}

pub(crate) fn read_unless_large(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Error> {
    match read_found(path, limit) {
        Ok(octets) => Ok(Some(octets)),
        Err(Error::TooLarge { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
