//! What one of our queries or subscriptions has learned.

use std::collections::BTreeMap;

use crate::{Error, Filter, Record};

pub(crate) struct Listing {
    pub(crate) filter: Filter,
    pub(crate) subscribed: bool,
    /// The pages asked for after the first.
    pub(crate) pages: u64,
    pub(crate) complete: bool,
    pub(crate) held: Held,
}

/// Records at their highest revision (DISC §8), within a size limit.
pub(crate) struct Held {
    records: BTreeMap<Box<[u8]>, Record>,
    len: usize,
    limit: usize,
}

impl Held {
    pub(crate) fn new(limit: usize) -> Self {
        Self { records: BTreeMap::new(), len: 0, limit }
    }

    /// Keeps the records that are new or newer, and returns those.
    pub(crate) fn merge(&mut self, records: Vec<Record>) -> Result<Vec<Record>, Error> {
        let mut fresh = Vec::new();
        for record in records {
            if self.records.get(&record.id).is_none_or(|held| held.revision < record.revision) {
                self.remove(&record.id);
                if self.len + cost(&record) > self.limit {
                    return Err(Error::TooLarge(self.limit));
                }
                self.len += cost(&record);
                self.records.insert(record.id.clone(), record.clone());
                fresh.push(record);
            }
        }
        Ok(fresh)
    }

    pub(crate) fn remove(&mut self, id: &[u8]) -> Option<Record> {
        self.records.remove(id).inspect(|record| self.len -= cost(record))
    }

    pub(crate) fn to_vec(&self) -> Vec<Record> {
        self.records.values().cloned().collect()
    }
}

fn cost(record: &Record) -> usize {
    size_of::<Record>() + record.encoded_len()
}
