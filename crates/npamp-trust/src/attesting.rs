//! An author who is known by a name, and whether one set's Sigstore bundles show that one.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::RefUnwindSafe;

use npamp_cc_doc::Proof;
use npamp_crypto::ProofAlg;

use crate::checks::Checks;
use crate::evidence::{Carried, CarriedRelease, Claim};
use crate::verified::Finding;
use crate::{Assurance, Refusal, oms};

/// An account at an OpenID Connect issuer, as a Sigstore certificate names it.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Identity {
    /// The certificate's subject, such as a workflow's URL or an email address.
    pub name: String,
    /// The issuer's URL.
    pub issuer: String,
}

/// An identity that a policy trusts, together with the means to check its Sigstore bundles.
pub trait TrustedIdentity: fmt::Debug + Send + Sync + RefUnwindSafe {
    /// Who must have signed.
    fn identity(&self) -> &Identity;

    /// Checks that `bundle` shows exactly that identity to have signed exactly `artifact`, or says why not.
    fn verify(&self, artifact: &[u8], bundle: &[u8]) -> Result<(), String>;
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {:?}", self.name, self.issuer)
    }
}

/// One set against one identity.
pub(crate) struct Attesting<'a> {
    pub(crate) trusted: &'a dyn TrustedIdentity,
    pub(crate) claim: Claim<'a>,
}

impl Attesting<'_> {
    /// As with keys, the release is tried first, and its fault is the one to tell.
    pub(crate) fn weigh(&self, checks: &mut Checks) -> Result<Finding, Refusal> {
        let release_refusal = match self.weigh_release(checks) {
            Ok(Some(finding)) => return Ok(finding),
            Ok(None) => None,
            Err(refusal) => Some(refusal),
        };
        if let Some(name) = self.claim.release {
            return Err(release_refusal.unwrap_or_else(|| Refusal::NoRelease(name.into())));
        }
        let has_oms = oms::is_carried(self.claim);
        let has_own_bundle = has_oms || self.bundles(ProofAlg::SIGSTORE).next().is_some();
        match release_refusal {
            // The identity signed that release, and a bundle over the document never expires.
            Some(expired @ Refusal::Expired { .. }) => Err(expired),
            Some(refusal) if !has_own_bundle => Err(refusal),
            _ if has_oms => self.weigh_oms(),
            _ => self.weigh_document(),
        }
    }

    fn weigh_oms(&self) -> Result<Finding, Refusal> {
        let finding = oms::weigh(self.claim, |bundle, file| {
            bundle.verify_keyless(|artifact| self.trusted.verify(artifact, file))
        })?;
        Ok(Finding { identity: Some(self.trusted.identity().clone()), ..finding })
    }

    /// `None` if the set has no release.
    fn weigh_release(&self, checks: &mut Checks) -> Result<Option<Finding>, Refusal> {
        let evidence = self.claim.evidence;
        let carried = match &evidence.release {
            CarriedRelease::Absent => return Ok(None),
            CarriedRelease::Unreadable(error) => {
                return Err(Refusal::MalformedRelease(error.clone()));
            }
            CarriedRelease::Readable(carried) => carried,
        };
        let what = "the release";
        let bundle = self.only_bundle(ProofAlg::RELEASE_SIGSTORE, what)?;
        let file = &evidence.set.proofs()[carried.index].octets;
        let verdict = checks.attested_release(self.trusted, file, &bundle.content.octets);
        verdict.map_err(|reason| self.refusal(what, reason))?;

        let release = carried.content.unverified();
        self.claim.check_applies(release)?;
        let proofs = BTreeSet::from([carried.index, bundle.index]);
        Ok(Some(self.finding(Assurance::Release(release.clone()), proofs)))
    }

    fn weigh_document(&self) -> Result<Finding, Refusal> {
        let what = "the document";
        let bundle = self.only_bundle(ProofAlg::SIGSTORE, what)?;
        let verdict = self.trusted.verify(self.claim.evidence.set.octets(), &bundle.content.octets);
        verdict.map_err(|reason| self.refusal(what, reason))?;
        Ok(self.finding(Assurance::Signature, BTreeSet::from([bundle.index])))
    }

    /// A folder has room for one, and each would cost a pass over the document.
    fn only_bundle(&self, alg: ProofAlg, what: &'static str) -> Result<Carried<&Proof>, Refusal> {
        let mut bundles = self.bundles(alg);
        let Some(bundle) = bundles.next() else {
            return Err(self.refusal(what, "it has no Sigstore bundle".into()));
        };
        if bundles.any(|other| other.content != bundle.content) {
            return Err(self.refusal(what, "it has several Sigstore bundles".into()));
        }
        Ok(bundle)
    }

    fn bundles(&self, alg: ProofAlg) -> impl Iterator<Item = Carried<&Proof>> {
        let proofs = self.claim.evidence.set.proofs().iter().enumerate();
        proofs
            .filter(move |(_, proof)| proof.alg == alg)
            .map(|(index, content)| Carried { index, content })
    }

    fn finding(&self, assurance: Assurance, proofs: BTreeSet<usize>) -> Finding {
        let mut finding = Finding::digest_only();
        finding.heeds_release = assurance != Assurance::Signature;
        finding.assurance = assurance;
        finding.identity = Some(self.trusted.identity().clone());
        finding.rely_on(proofs);
        finding
    }

    fn refusal(&self, what: &'static str, reason: String) -> Refusal {
        Refusal::Unattested { what, identity: self.trusted.identity().clone(), reason }
    }
}
