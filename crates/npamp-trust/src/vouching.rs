//! Which trusted keys stand behind a signature, directly or through a key binding.

use std::time::SystemTime;

use npamp_crypto::{PeerHandle, PublicKey};

use crate::evidence::Evidence;
use crate::{KeyFailure, TrustedKey};

/// A trusted key, and the keys that may sign for it.
pub(crate) struct Anchor<'a> {
    handle: PeerHandle,
    /// The trusted key itself comes first. None when the set lacks the key of a trusted handle.
    signers: Vec<Signer<'a>>,
}

struct Signer<'a> {
    key: &'a PublicKey,
    /// The index of the binding or key proof relied on, if one is; or why the binding does not hold.
    through: Result<Option<usize>, KeyFailure>,
}

/// The outcome of counting signatures.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) vouched_by: Vec<PeerHandle>,
    pub(crate) failures: Vec<(PeerHandle, KeyFailure)>,
    /// The indices of the proofs that the count rests on.
    pub(crate) proofs: Vec<usize>,
}

impl<'a> Anchor<'a> {
    pub(crate) fn resolve(
        trusted: &'a TrustedKey,
        evidence: &'a Evidence<'_>,
        now: SystemTime,
    ) -> Self {
        let handle = trusted.handle();
        let root = match trusted {
            TrustedKey::Key(key) => Some(key),
            TrustedKey::Handle(handle) => evidence.key(*handle),
        };
        let signers = root.into_iter().flat_map(|root| {
            let bindings =
                evidence.bindings.iter().filter(|(_, binding)| binding.is_signed_by(root));
            let working = bindings.map(|(index, binding)| {
                let binding = binding.unverified();
                Signer {
                    key: binding.key(),
                    through: binding.check_time(now).map(|()| Some(*index)),
                }
            });
            [Signer { key: root, through: Ok(evidence.key_proof(handle)) }]
                .into_iter()
                .chain(working)
        });
        Self { handle, signers: signers.collect() }
    }
}

/// Every key that may sign for an anchor, once each.
pub(crate) fn candidates<'a>(anchors: &[Anchor<'a>]) -> Vec<&'a PublicKey> {
    let mut keys: Vec<_> =
        anchors.iter().flat_map(|anchor| &anchor.signers).map(|signer| signer.key).collect();
    keys.sort_by_key(|key| key.handle());
    keys.dedup();
    keys
}

/// Counts the anchors that have a signer. `signed` has the outcome for each of `keys`.
///
/// One signer counts for one anchor only, or a single stolen key could meet any threshold.
pub(crate) fn tally(
    anchors: &[Anchor<'_>],
    keys: &[&PublicKey],
    signed: &[Result<usize, KeyFailure>],
) -> Tally {
    let slot = |signer: &Signer<'_>| {
        keys.iter().position(|key| *key == signer.key).expect("`candidates` lists every signer")
    };
    let usable = |anchor: &Anchor<'_>| -> Vec<_> {
        let proofs = |signer: &Signer<'_>| {
            Some((
                slot(signer),
                [signed[slot(signer)].clone().ok().map(Some)?, signer.through.clone().ok()?],
            ))
        };
        anchor.signers.iter().filter_map(proofs).collect()
    };
    let usable: Vec<_> = anchors.iter().map(usable).collect();
    let choices: Vec<Vec<usize>> =
        usable.iter().map(|signers| signers.iter().map(|(slot, _)| *slot).collect()).collect();

    let mut owners = vec![None; keys.len()];
    let mut tally = Tally::default();
    for (index, anchor) in anchors.iter().enumerate() {
        if assign(index, &choices, &mut owners, &mut vec![false; keys.len()]) {
            tally.vouched_by.push(anchor.handle);
            tally.proofs.extend(usable[index].iter().flat_map(|(_, proofs)| proofs).flatten());
            continue;
        }
        let lapsed = anchor
            .signers
            .iter()
            .filter(|signer| signed[slot(signer)].is_ok())
            .find_map(|signer| signer.through.clone().err());
        let own = anchor.signers.first().and_then(|root| signed[slot(root)].clone().err());
        let failure = if choices[index].is_empty() {
            lapsed.or(own).unwrap_or(KeyFailure::NotCarried)
        } else {
            KeyFailure::SharedSigner
        };
        tally.failures.push((anchor.handle, failure));
    }
    tally
}

/// Gives `anchor` a signer of its own, moving earlier anchors to others if need be.
fn assign(
    anchor: usize,
    choices: &[Vec<usize>],
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    choices[anchor].iter().any(|&slot| {
        let free = !std::mem::replace(&mut tried[slot], true)
            && owners[slot].is_none_or(|owner| assign(owner, choices, owners, tried));
        if free {
            owners[slot] = Some(anchor);
        }
        free
    })
}
