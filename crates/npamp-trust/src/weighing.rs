//! Decides whether one set's evidence meets a policy that has keys.

use crate::anchor::{Anchor, Over, candidate_keys};
use crate::checks::Checks;
use crate::evidence::{CarriedRelease, Claim};
use crate::signatures::Signatures;
use crate::verified::Finding;
use crate::vouching::Tally;
use crate::{Assurance, FormatError, Refusal, Release, Revocations, TrustedKey};

/// What a policy asks of the trusted keys.
#[derive(Clone, Copy)]
pub(crate) struct Requirement<'a> {
    pub(crate) keys: &'a [TrustedKey],
    /// How many of the keys must vouch; at least one.
    pub(crate) needed: usize,
    pub(crate) revocations: &'a Revocations,
}

/// One set against one requirement.
pub(crate) struct Weighing<'a> {
    requirement: Requirement<'a>,
    claim: Claim<'a>,
    anchors: Vec<Anchor<'a>>,
}

enum ReleaseOutcome<'a> {
    /// Enough trusted keys signed it, and it applies to this document now.
    Met {
        release: &'a Release,
        tally: Tally,
    },
    Absent,
    Unreadable(FormatError),
    /// Enough trusted keys signed it, but it has expired, or is of another name or document.
    Inapplicable {
        tally: Tally,
        refusal: Refusal,
    },
    /// It applies, but too few signed it. Their signatures may still count beside raw ones.
    Undersigned {
        tally: Tally,
        signatures: Signatures,
    },
    /// Too few signed it, and it does not apply either.
    UndersignedAndInapplicable(Tally),
}

enum SignaturesOutcome {
    Met(Tally),
    TooFew(Tally),
}

impl<'a> Weighing<'a> {
    pub(crate) fn new(requirement: Requirement<'a>, claim: Claim<'a>, checks: &mut Checks) -> Self {
        let resolve = |key| {
            Anchor::resolve(key, claim.evidence, requirement.revocations, claim.context.now, checks)
        };
        let anchors = requirement.keys.iter().map(resolve).collect();
        Self { requirement, claim, anchors }
    }

    /// Tries the release first, which costs no second pass over the document.
    pub(crate) fn weigh(&self, checks: &mut Checks) -> Result<Finding, Refusal> {
        let needed = self.requirement.needed;
        let outcome = self.weigh_release(checks);
        let release_refusal = match outcome {
            ReleaseOutcome::Met { release, tally } => {
                return Ok(Finding {
                    assurance: Assurance::Release(release.clone()),
                    heeds_release: true,
                    needed_proofs: tally.relied_on.clone(),
                    tally,
                    ..Finding::digest_only()
                });
            }
            ReleaseOutcome::Absent => None,
            ReleaseOutcome::Unreadable(ref error) => Some(Refusal::MalformedRelease(error.clone())),
            ReleaseOutcome::Inapplicable { ref refusal, .. } => Some(refusal.clone()),
            ReleaseOutcome::Undersigned { ref tally, .. }
            | ReleaseOutcome::UndersignedAndInapplicable(ref tally) => {
                Some(tally.shortfall("the release", needed))
            }
        };

        // Raw signatures never stand in for a release that is required.
        if let Some(name) = self.claim.release {
            return Err(release_refusal.unwrap_or_else(|| Refusal::NoRelease(name.into())));
        }

        // Nor for one that has expired: they have no date, and would keep its documents alive for ever.
        if outcome.endorsement().is_some() {
            self.claim.check_not_expired()?;
        }
        match self.weigh_signatures(&outcome) {
            SignaturesOutcome::Met(tally) => Ok(self.met_by_signatures(tally, &outcome)),
            // A publisher who made a release meant it to be checked, so its fault is the one to tell.
            SignaturesOutcome::TooFew(tally) => {
                Err(release_refusal.unwrap_or_else(|| tally.shortfall("the document", needed)))
            }
        }
    }

    fn weigh_release(&self, checks: &mut Checks) -> ReleaseOutcome<'a> {
        let carried = match &self.claim.evidence.release {
            CarriedRelease::Absent => return ReleaseOutcome::Absent,
            CarriedRelease::Unreadable(error) => return ReleaseOutcome::Unreadable(error.clone()),
            CarriedRelease::Readable(carried) => carried,
        };
        let release = carried.content.unverified();
        let signatures = Signatures::over_release(carried, &candidate_keys(&self.anchors), checks);
        let tally =
            Tally::count(&self.anchors, &signatures, Over::Release { name: release.name() });
        let applies = self.claim.check_applies(release);

        if tally.found() < self.requirement.needed {
            return match applies {
                Ok(()) => ReleaseOutcome::Undersigned { tally, signatures },
                Err(_) => ReleaseOutcome::UndersignedAndInapplicable(tally),
            };
        }
        match applies {
            Ok(()) => ReleaseOutcome::Met { release, tally },
            Err(refusal) => ReleaseOutcome::Inapplicable { tally, refusal },
        }
    }

    /// Counts raw signatures, together with those on a release that applies to the document.
    fn weigh_signatures(&self, release: &ReleaseOutcome<'_>) -> SignaturesOutcome {
        let mut signatures =
            Signatures::over_document(self.claim.evidence, &candidate_keys(&self.anchors));
        if let ReleaseOutcome::Undersigned { signatures: on_release, .. } = release {
            signatures.supplement(on_release);
        }

        let tally = Tally::count(&self.anchors, &signatures, Over::Document);
        if tally.found() < self.requirement.needed {
            return SignaturesOutcome::TooFew(tally);
        }
        SignaturesOutcome::Met(tally)
    }

    /// The release, if any, did not meet the policy. It is kept only if a trusted key vouches for
    /// it and it lists this document, since anyone can attach a genuine release of something else.
    fn met_by_signatures(&self, tally: Tally, release: &ReleaseOutcome<'_>) -> Finding {
        let endorsement = release.endorsement();
        let mut needed_proofs = tally.relied_on.clone();
        if let Some(endorsement) = endorsement
            && self.claim.is_listed()
        {
            needed_proofs.extend(&endorsement.relied_on);
        }
        Finding {
            assurance: Assurance::Signature,
            tally,
            heeds_release: endorsement.is_some(),
            needed_proofs,
            ..Finding::digest_only()
        }
    }
}

impl ReleaseOutcome<'_> {
    /// The count of the release's signers, if at least one trusted key vouches for it.
    fn endorsement(&self) -> Option<&Tally> {
        let tally = match self {
            Self::Absent | Self::Unreadable(_) => return None,
            Self::Met { tally, .. }
            | Self::Inapplicable { tally, .. }
            | Self::Undersigned { tally, .. }
            | Self::UndersignedAndInapplicable(tally) => tally,
        };
        if tally.found() == 0 {
            return None;
        }
        Some(tally)
    }
}
