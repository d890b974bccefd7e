use std::time::SystemTime;

use npamp_cc_doc::Role;
use npamp_trust::{Verified, VerifiedBundle};

use crate::{Origin, Verifier};

/// What is fetched: the document in one [`Role`], or the [`Whole`] bundle.
pub trait Subject: Send + Sync + 'static {
    /// What a fetch gives.
    type Verified: Clone + Send + Sync + 'static;

    /// Fetches and verifies it.
    fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> impl Future<Output = Result<Self::Verified, O::Error>> + Send;

    /// The document whose release stands for the whole fetch.
    fn lead(verified: &Self::Verified) -> &Verified;

    /// When the first release or key binding that it rests on ends.
    fn valid_until(verified: &Self::Verified) -> Option<SystemTime>;

    /// Whether two fetches have the same documents and proofs.
    fn is_same(old: &Self::Verified, new: &Self::Verified) -> bool;
}

/// The main document together with its sources.
#[derive(Clone, Copy, Debug)]
pub struct Whole;

impl Subject for Role {
    type Verified = Verified;

    async fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> Result<Verified, O::Error> {
        verifier.fetch(origin, self.clone()).await
    }

    fn lead(verified: &Verified) -> &Verified {
        verified
    }

    fn valid_until(verified: &Verified) -> Option<SystemTime> {
        verified.valid_until()
    }

    fn is_same(old: &Verified, new: &Verified) -> bool {
        old.set() == new.set()
    }
}

impl Subject for Whole {
    type Verified = VerifiedBundle;

    async fn fetch<O: Origin>(
        &self,
        verifier: &Verifier,
        origin: &O,
    ) -> Result<VerifiedBundle, O::Error> {
        verifier.fetch_all(origin).await
    }

    fn lead(verified: &VerifiedBundle) -> &Verified {
        verified.main()
    }

    fn valid_until(verified: &VerifiedBundle) -> Option<SystemTime> {
        verified.valid_until()
    }

    fn is_same(old: &VerifiedBundle, new: &VerifiedBundle) -> bool {
        old.bundle() == new.bundle()
    }
}
