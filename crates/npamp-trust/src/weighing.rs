//! Decides whether one set's evidence meets a policy that has keys.

use npamp_cc_doc::Role;

use crate::anchor::{Anchor, candidate_keys};
use crate::assurance::Finding;
use crate::checks::Checks;
use crate::evidence::{CarriedRelease, Evidence};
use crate::signatures::Signatures;
use crate::vouching::Tally;
use crate::{Assurance, Context, FormatError, Refusal, Release, TrustedKey};

/// What a policy asks of a document's authors.
#[derive(Clone, Copy)]
pub(crate) struct Requirement<'a> {
    pub(crate) keys: &'a [TrustedKey],
    /// How many of the keys must vouch; at least one.
    pub(crate) needed: usize,
    /// The name of the release that they must have signed, if raw signatures will not do.
    pub(crate) release: Option<&'a str>,
}

/// One set, in the role that it was asked for, against one requirement.
pub(crate) struct Weighing<'a> {
    requirement: Requirement<'a>,
    evidence: &'a Evidence<'a>,
    role: &'a Role,
    context: &'a Context<'a>,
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
    Inapplicable(Refusal),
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
    pub(crate) fn new(
        requirement: Requirement<'a>,
        evidence: &'a Evidence<'a>,
        role: &'a Role,
        context: &'a Context<'a>,
        checks: &mut Checks,
    ) -> Self {
        let resolve = |key| Anchor::resolve(key, evidence, context.now, checks);
        let anchors = requirement.keys.iter().map(resolve).collect();
        Self { requirement, evidence, role, context, anchors }
    }

    /// Tries the release first, which costs no second pass over the document.
    pub(crate) fn weigh(&self, checks: &mut Checks) -> Result<Finding, Refusal> {
        let needed = self.requirement.needed;
        let mut from_release = Signatures::default();
        let release_refusal = match self.weigh_release(checks) {
            ReleaseOutcome::Met { release, tally } => {
                return Ok(Finding { assurance: Assurance::Release(release.clone()), tally });
            }
            ReleaseOutcome::Absent => None,
            ReleaseOutcome::Unreadable(error) => Some(Refusal::MalformedRelease(error)),
            ReleaseOutcome::Inapplicable(refusal) => Some(refusal),
            ReleaseOutcome::Undersigned { tally, signatures } => {
                from_release = signatures;
                Some(tally.shortfall("the release", needed))
            }
            ReleaseOutcome::UndersignedAndInapplicable(tally) => {
                Some(tally.shortfall("the release", needed))
            }
        };

        // Raw signatures never stand in for a release that is required.
        if let Some(name) = self.requirement.release {
            return Err(release_refusal.unwrap_or_else(|| Refusal::NoRelease(name.into())));
        }

        match self.weigh_signatures(from_release) {
            SignaturesOutcome::Met(tally) => Ok(Finding { assurance: Assurance::Signature, tally }),
            // A publisher who made a release meant it to be checked, so its fault is the one to tell.
            SignaturesOutcome::TooFew(tally) => {
                Err(release_refusal.unwrap_or_else(|| tally.shortfall("the document", needed)))
            }
        }
    }

    fn weigh_release(&self, checks: &mut Checks) -> ReleaseOutcome<'a> {
        let carried = match &self.evidence.release {
            CarriedRelease::Absent => return ReleaseOutcome::Absent,
            CarriedRelease::Unreadable(error) => return ReleaseOutcome::Unreadable(error.clone()),
            CarriedRelease::Readable(carried) => carried,
        };
        let release = carried.content.unverified();
        let signatures = Signatures::over_release(carried, &candidate_keys(&self.anchors), checks);
        let tally = Tally::count(&self.anchors, &signatures);
        let applies = self.check_applies(release);

        if tally.found() < self.requirement.needed {
            return match applies {
                Ok(()) => ReleaseOutcome::Undersigned { tally, signatures },
                Err(_) => ReleaseOutcome::UndersignedAndInapplicable(tally),
            };
        }
        match applies {
            Ok(()) => ReleaseOutcome::Met { release, tally },
            Err(refusal) => ReleaseOutcome::Inapplicable(refusal),
        }
    }

    /// Counts raw signatures, together with those on a release that applies to the document.
    fn weigh_signatures(&self, from_release: Signatures) -> SignaturesOutcome {
        let mut signatures =
            Signatures::over_document(self.evidence, &candidate_keys(&self.anchors));
        signatures.supplement(from_release);

        let tally = Tally::count(&self.anchors, &signatures);
        if tally.found() < self.requirement.needed {
            return SignaturesOutcome::TooFew(tally);
        }
        SignaturesOutcome::Met(tally)
    }

    /// Checks all of a release but its signatures: its name, that it lists the document, and its time.
    fn check_applies(&self, release: &Release) -> Result<(), Refusal> {
        if let Some(expected) = self.requirement.release
            && expected != release.name()
        {
            return Err(Refusal::WrongName {
                expected: expected.into(),
                found: release.name().into(),
            });
        }
        release.check_set(self.context.mapping, self.role, self.evidence.set)?;
        release.check_time(self.context.now)
    }
}
