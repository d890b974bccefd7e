use npamp_bridge::{Effect, SafetyLabel};
use npamp_crypto::PeerHandle;

use crate::{Mapping, Selector};

/// A deployment's say in who may pull or push (CC-DOC §9).
///
/// A request that changes state, and is unlabelled or labelled `read_only`, reaches
/// [`authorize`](Self::authorize) as `Destructive`. A notification is no request: it counts as an
/// `IdempotentWrite`, unless its label says worse. `()` implements the defaults.
pub trait Authorizer: Send + Sync + 'static {
    /// Whether answering this pull changes state, say by signing a fresh document.
    fn is_mutating(&self, _request: &Request<'_>) -> bool {
        false
    }

    /// Allows the request, or gives the reason that the peer gets with SafetyPolicy.
    ///
    /// The default allows every peer anything but a destructive request or a restricted source.
    fn authorize(&self, request: &Request<'_>, effect: Effect) -> Result<(), String> {
        if effect == Effect::Destructive {
            Err("the request counts as destructive; label what it does".into())
        } else if request.is_restricted() {
            Err("this document is only for allowed peers".into())
        } else {
            Ok(())
        }
    }
}

impl Authorizer for () {}

/// A pull or push that waits for a decision.
#[non_exhaustive]
pub struct Request<'a> {
    /// The identity that the association proved.
    pub peer: PeerHandle,
    /// The document format.
    pub mapping: &'a dyn Mapping,
    /// What a pull asks for; `None` on a push.
    pub selector: Option<&'a Selector>,
    /// The label, as it arrived.
    pub label: Option<&'a SafetyLabel>,
}

impl Request<'_> {
    /// Whether the pull may yield one of the mapping's restricted sources.
    pub fn is_restricted(&self) -> bool {
        let restricted = self.mapping.restricted_sources();
        self.selector.is_some_and(|selector| match &selector.role {
            Some(crate::Role::Main) => false,
            Some(crate::Role::Source(id)) => restricted.contains(&id.as_str()),
            None => !restricted.is_empty(),
        })
    }
}
