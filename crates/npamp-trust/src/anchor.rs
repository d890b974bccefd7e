//! Which keys may sign for a trusted key: itself, and the working keys that it has bound.

use std::time::SystemTime;

use npamp_crypto::{PeerHandle, PublicKey};

use crate::checks::{BindingCheck, Checks};
use crate::evidence::{CarriedBinding, Evidence};
use crate::{KeyFailure, TrustedKey};

/// A trusted key, and the keys that claim to sign for it.
pub(crate) struct Anchor<'a> {
    pub(crate) handle: PeerHandle,
    /// The trusted key itself comes first. Empty when the set lacks the key of a trusted handle.
    pub(crate) candidates: Vec<Candidate<'a>>,
    /// Whether the limit on checks left a binding unchecked, and so uncounted.
    pub(crate) over_limit: bool,
}

/// A key whose signature would count for an anchor, unless its authority has lapsed.
pub(crate) struct Candidate<'a> {
    pub(crate) key: &'a PublicKey,
    pub(crate) authority: Authority,
}

/// Why a key may sign for an anchor.
pub(crate) enum Authority {
    /// It is the trusted key. The set may carry it as a proof of its own.
    Own { key_proof: Option<usize> },
    /// The trusted key signed the binding in this proof, and the binding holds.
    Bound { binding_proof: usize, expires: SystemTime },
    /// The trusted key signed a binding, but it does not hold for this document now.
    Lapsed(KeyFailure),
}

impl<'a> Anchor<'a> {
    pub(crate) fn resolve(
        trusted: &'a TrustedKey,
        evidence: &'a Evidence<'_>,
        now: SystemTime,
        checks: &mut Checks,
    ) -> Self {
        let handle = trusted.handle();
        let mut anchor = Self { handle, candidates: Vec::new(), over_limit: false };
        let root = match trusted {
            TrustedKey::Key(key) => Some(key),
            TrustedKey::Handle(_) => evidence.key(handle),
        };
        let Some(root) = root else { return anchor };

        let authority = Authority::Own { key_proof: evidence.key_proof(handle) };
        anchor.candidates.push(Candidate { key: root, authority });

        // Only the root binds: a working key's bindings are never looked at.
        for binding in bindings_to_try(root, evidence) {
            match checks.signed_binding(&binding.content, root) {
                BindingCheck::Signed => anchor.candidates.push(Candidate::bound_by(binding, now)),
                BindingCheck::NotSigned => {}
                BindingCheck::OverLimit => anchor.over_limit = true,
            }
        }
        anchor
    }
}

impl<'a> Candidate<'a> {
    /// The working key of a binding that the root has signed. Every condition on it is checked here.
    fn bound_by(binding: &'a CarriedBinding, now: SystemTime) -> Self {
        let statement = binding.content.unverified();
        let authority = match statement.check_time(now) {
            Ok(()) => {
                Authority::Bound { binding_proof: binding.index, expires: statement.expires() }
            }
            Err(failure) => Authority::Lapsed(failure),
        };
        Self { key: statement.key(), authority }
    }
}

/// The bindings whose working key may have signed something, first those that claim to be `root`'s.
///
/// Whether the working key did sign is checked only once the root has vouched for it. Before that
/// a stranger chooses the key, and each try can cost a pass over the document.
fn bindings_to_try<'a>(root: &PublicKey, evidence: &'a Evidence<'_>) -> Vec<&'a CarriedBinding> {
    let mut bindings = Vec::new();
    for binding in &evidence.bindings {
        let working = binding.content.unverified().key();
        if evidence.has_release_signature_like(working) || evidence.has_raw_signature_like(working)
        {
            bindings.push(binding);
        }
    }
    bindings.sort_by_key(|binding| !binding.content.claims(root));
    bindings
}

/// The key of every candidate, once each.
pub(crate) fn candidate_keys<'a>(anchors: &[Anchor<'a>]) -> Vec<&'a PublicKey> {
    let candidates = anchors.iter().flat_map(|anchor| &anchor.candidates);
    let mut keys: Vec<_> = candidates.map(|candidate| candidate.key).collect();
    keys.sort_by_key(|key| key.handle());
    keys.dedup();
    keys
}
