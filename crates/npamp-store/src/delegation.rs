//! The trusted keys in a stored folder, and the bindings and revocations that they signed.
//!
//! A stranger may have stored any number of others, of any size. Those are passed over.

use std::path::Path;

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_trust::{KeyBinding, Policy, Revocations, Signed, TrustedKey};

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

/// The revocations in the folder `dir`, each under whichever key has signed it.
pub fn revocations_in(dir: &Path) -> Result<Revocations, Error> {
    let names = names::names(dir, Kind::Files).map_err(Error::io("list", dir))?;
    let mut found = Revocations::default();
    for name in names.iter().flatten().filter(|name| layout::ends_with(name, layout::REVOCATION)) {
        let json = match read_unless_large(&dir.join(name), MAX_STATEMENT_LEN) {
            // Another run has just replaced the folder.
            Err(Error::Io { cause, .. }) if names::is_absent(&cause) => continue,
            outcome => outcome?,
        };
        // One that is damaged is replaced by the next fetch, which it must not prevent.
        if let Some(Ok(envelope)) = json.map(|json| Signed::from_json(&json)) {
            found.learn(&Revocations::signed_in([&envelope]));
        }
    }
    Ok(found)
}

pub(crate) fn read_unless_large(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Error> {
    match read_found(path, limit) {
        Ok(octets) => Ok(Some(octets)),
        Err(Error::TooLarge { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
