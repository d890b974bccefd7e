//! The revocations that fetches have come across.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use npamp_cc_doc::DocumentSet;
use npamp_trust::{Policy, Revocations};

/// Collects revocations from every set that is looked at, accepted or not. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Recall(Arc<Mutex<Revocations>>);

impl Recall {
    /// Those seen so far, to store for later runs.
    pub fn revocations(&self) -> Revocations {
        self.lock().clone()
    }

    /// `policy`, knowing these and those that `sets` carry.
    pub fn inform<'a>(
        &self,
        policy: Policy,
        sets: impl IntoIterator<Item = &'a DocumentSet>,
    ) -> Policy {
        let carried = policy.revocations_with(sets);
        let mut all = self.lock();
        all.learn(&carried);
        policy.knowing(&all)
    }

    fn lock(&self) -> MutexGuard<'_, Revocations> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
