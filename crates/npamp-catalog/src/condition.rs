//! What an operator measures of the documents in service.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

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
