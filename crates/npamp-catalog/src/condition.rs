//! What an operator measures of the documents in service, and is told when they stop verifying.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use npamp_store::Loaded;
use npamp_wire::Printable;

/// When a provider's entries stop verifying, and how often a load has failed. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Condition(Arc<Mutex<Inner>>);

#[derive(Debug, Default)]
struct Inner {
    expiries: BTreeMap<Option<String>, SystemTime>,
    failed_loads: u64,
}

impl Condition {
    /// How many listings failed, and how many versions of an entry were refused or unreadable.
    pub fn failed_loads(&self) -> u64 {
        self.lock().failed_loads
    }

    /// Of the entries with a release, the `limit` whose release or key binding ends first.
    pub fn first_expiries(&self, limit: usize) -> BTreeMap<Option<String>, SystemTime> {
        let inner = self.lock();
        let mut all: Vec<_> = inner.expiries.iter().collect();
        if all.len() > limit {
            all.select_nth_unstable_by_key(limit, |(entry, at)| (*at, *entry));
            all.truncate(limit);
        }
        all.into_iter().map(|(entry, at)| (entry.clone(), *at)).collect()
    }

    pub(crate) fn set_expiry(&self, entry: &Option<String>, at: Option<SystemTime>) {
        let expiries = &mut self.lock().expiries;
        match at {
            Some(at) => expiries.insert(entry.clone(), at),
            None => expiries.remove(entry),
        };
    }

    pub(crate) fn count_failure(&self) {
        self.lock().failed_loads += 1;
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The moments at which a snapshot's proofs run out, until each has been announced.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expiry {
    release: Option<SystemTime>,
    binding: Option<SystemTime>,
}

impl Expiry {
    pub(crate) fn of(loaded: &Loaded) -> Self {
        let Some(release) = &loaded.release else { return Self::default() };
        let bound_until = |signer| {
            let bindings = loaded.bindings.iter().map(|binding| binding.unverified());
            bindings
                .filter(|binding| binding.key() == signer)
                .map(|binding| binding.expires())
                .max()
        };
        Self {
            release: Some(release.unverified().expires()),
            binding: release.claimed_keys().filter_map(bound_until).min(),
        }
    }

    /// The first of them. Ask before any is announced.
    pub(crate) fn first(&self) -> Option<SystemTime> {
        self.release.into_iter().chain(self.binding).min()
    }

    /// Warns once of each moment that has passed.
    pub(crate) fn announce(&mut self, entry: Option<&str>, now: SystemTime) {
        let entry = entry.map(Printable).map(tracing::field::display);
        if self.release.take_if(|at| *at <= now).is_some() {
            tracing::warn!(entry, "the release has expired, so consumers refuse it; publish again");
        }
        if self.binding.take_if(|at| *at <= now).is_some() {
            tracing::warn!(
                entry,
                "a signer's key binding has expired, so those who trust its root refuse the release; bind again"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn only_the_first_expiries_are_given() {
        let condition = Condition::default();
        for (entry, seconds) in [("a", 3), ("b", 1), ("c", 4), ("d", 2), ("gone", 0)] {
            condition
                .set_expiry(&Some(entry.into()), Some(UNIX_EPOCH + Duration::from_secs(seconds)));
        }
        condition.set_expiry(&Some("gone".into()), None);
        let first: Vec<_> = condition.first_expiries(2).into_keys().flatten().collect();
        assert_eq!(first, ["b", "d"]);
    }
}
