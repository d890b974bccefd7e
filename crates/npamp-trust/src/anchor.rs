//! Which keys may sign for a trusted key: itself, and the working keys that it has bound.

use std::collections::BTreeSet;
use std::time::SystemTime;

use npamp_crypto::{PeerHandle, PublicKey};

use crate::checks::{BindingCheck, Checks};
use crate::evidence::{CarriedBinding, Evidence};
use crate::{KeyFailure, Revocations, SignerId, TrustedKey};

/// A trusted key, and the keys that claim to sign for it.
pub(crate) struct Anchor<'a> {
    pub(crate) handle: PeerHandle,
    /// The trusted key itself comes first. Empty when the set lacks the key of a trusted handle.
    pub(crate) candidates: Vec<Candidate<'a>>,
    /// Whether the limit on checks left a binding unchecked, and so uncounted.
    pub(crate) over_limit: bool,
    pub(crate) has_revoked_itself: bool,
}

/// A key whose signature would count for an anchor, unless its authority has lapsed.
pub(crate) struct Candidate<'a> {
    pub(crate) key: &'a PublicKey,
    authority: Authority,
    /// The only releases that it may sign, if its binding has a scope.
    names: Option<&'a BTreeSet<String>>,
}

/// What a signature is over.
#[derive(Clone, Copy)]
pub(crate) enum Over<'a> {
    Release { name: &'a str },
    Document,
}

/// Why a key may sign for an anchor.
#[derive(Clone)]
pub(crate) enum Authority {
    /// It is the trusted key. The set may carry it as a proof of its own.
    Own { key_proof: Option<usize> },
    /// The trusted key signed the binding in this proof, and the binding holds.
    Bound { binding_proof: usize, expires: SystemTime },
    /// It is revoked, or its binding does not hold for this document now.
    Lapsed(KeyFailure),
}

impl<'a> Anchor<'a> {
    pub(crate) fn resolve(
        trusted: &'a TrustedKey,
        evidence: &'a Evidence<'_>,
        revocations: &Revocations,
        now: SystemTime,
        checks: &mut Checks,
    ) -> Self {
        let handle = trusted.handle();
        let has_revoked_itself = revocations.failure_of(SignerId::new(handle, handle)).is_some();
        let mut anchor =
            Self { handle, candidates: Vec::new(), over_limit: false, has_revoked_itself };
        let root = match trusted {
            TrustedKey::Key(key) => Some(key),
            TrustedKey::Handle(_) => evidence.key(handle),
        };
        let Some(root) = root else { return anchor };

        let authority = Authority::Own { key_proof: evidence.key_proof(handle) };
        anchor.candidates.push(Candidate { key: root, authority, names: None });

        // Only the root binds: a working key's bindings are never looked at.
        for binding in bindings_to_try(root, evidence) {
            match checks.signed_binding(&binding.content, root) {
                BindingCheck::Signed => anchor.candidates.push(Candidate::bound_by(binding, now)),
                BindingCheck::NotSigned => {}
                BindingCheck::OverLimit => anchor.over_limit = true,
            }
        }

        for candidate in &mut anchor.candidates {
            if let Some(failure) =
                revocations.failure_of(SignerId::new(handle, candidate.key.handle()))
            {
                candidate.authority = Authority::Lapsed(failure);
            }
        }
        anchor
    }
}

impl<'a> Candidate<'a> {
    /// The working key of a binding that the root has signed.
    fn bound_by(binding: &'a CarriedBinding, now: SystemTime) -> Self {
        let statement = binding.content.unverified();
        let authority = match statement.check_time(now) {
            Ok(()) => {
                Authority::Bound { binding_proof: binding.index, expires: statement.expires() }
            }
            Err(failure) => Authority::Lapsed(failure),
        };
        Self { key: statement.key(), authority, names: statement.names() }
    }

    /// A raw signature has no name, so no scope covers one.
    pub(crate) fn authority(&self, over: Over<'_>) -> Authority {
        let Some(names) = self.names else { return self.authority.clone() };
        let is_in_scope = matches!(over, Over::Release { name } if names.contains(name));
        if is_in_scope || matches!(self.authority, Authority::Lapsed(_)) {
            return self.authority.clone();
        }
        let names = names.iter().cloned().collect();
        Authority::Lapsed(KeyFailure::OutOfScope { key: self.key.handle(), names })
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
