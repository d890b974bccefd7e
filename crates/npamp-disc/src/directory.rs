//! The records that one end advertises.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use crate::{Filter, Record};

/// The records that a peer advertises. A clone shares them.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    records: BTreeMap<Arc<[u8]>, Arc<Record>>,
    /// So that whoever follows one name does not pay for the others.
    names: BTreeSet<Named>,
}

/// Those without a name sort first.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
struct Named {
    name: Option<Arc<[u8]>>,
    id: Arc<[u8]>,
}

impl Directory {
    /// Adds a record, or replaces the one with its id. Subscribers hear of a higher revision.
    pub fn insert(&mut self, record: Record) {
        self.remove(&record.id);
        let named = Named::of(&record);
        self.records.insert(named.id.clone(), Arc::new(record));
        self.names.insert(named);
    }

    /// Withdraws a record.
    pub fn remove(&mut self, id: &[u8]) {
        if let Some(record) = self.records.remove(id) {
            self.names.remove(&Named::of(&record));
        }
    }

    /// The record with this id.
    pub fn get(&self, id: &[u8]) -> Option<&Record> {
        self.records.get(id).map(|record| &**record)
    }

    /// From `start` on, in the order of their ids: every record that `filter` wants, and perhaps others.
    pub(crate) fn candidates<'a>(
        &'a self,
        filter: &Filter,
        start: Bound<&[u8]>,
    ) -> Box<dyn Iterator<Item = &'a Record> + 'a> {
        let rest = (start, Bound::Unbounded);
        let Some(ids) =
            filter.name_prefix.as_ref().and_then(|prefix| self.few_ids(prefix.as_bytes()))
        else {
            return Box::new(self.records.range::<[u8], _>(rest).map(|(_, record)| &**record));
        };
        let found: Vec<_> = ids.range::<[u8], _>(rest).filter_map(|id| self.get(id)).collect();
        Box::new(found.into_iter())
    }

    /// The ids that `prefix` lets through, unless sorting them for each page would cost more than a scan.
    fn few_ids(&self, prefix: &[u8]) -> Option<BTreeSet<&[u8]>> {
        let unnamed = self.names.iter().take_while(|named| named.name.is_none());
        let first = Named { name: Some(prefix.into()), id: Arc::default() };
        let has_prefix =
            |named: &&Named| named.name.as_ref().is_some_and(|name| name.starts_with(prefix));
        let found = unnamed.chain(self.names.range(first..).take_while(has_prefix));
        let ids: Vec<_> = found.map(|named| &*named.id).take(FEW + 1).collect();
        (ids.len() <= FEW).then(|| ids.into_iter().collect())
    }
}

impl Named {
    fn of(record: &Record) -> Self {
        Self { name: record.name().map(Arc::from), id: record.id[..].into() }
    }
}

const FEW: usize = 2048;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Body, CarriageClass};

    fn tool(id: u32, name: String) -> Record {
        let body = Body::Tool { name, protocol_id: 1, effect: None, schema_ref: None };
        Record::new(&id.reverse_bits().to_be_bytes(), 1, body)
    }

    #[test]
    fn a_prefix_looks_at_its_own_records_and_finds_what_a_scan_does() {
        let mut directory = Directory::default();
        (0..5000).for_each(|n| directory.insert(tool(n, format!("m/{n}"))));
        let class = Body::CarriageClass { carriage_class: CarriageClass::DOC, content_types: None };
        directory.insert(Record::new(b"class", 1, class));
        directory.insert(tool(420, "renamed".into()));
        directory.remove(&tool(421, String::new()).id);

        for (prefix, looked_at) in
            [("m/42", 110), ("m/4999", 2), ("renamed", 2), ("z", 1), ("m/", 5000)]
        {
            let filter = Filter { name_prefix: Some(prefix.into()), ..Filter::default() };
            assert_eq!(directory.candidates(&filter, Bound::Unbounded).count(), looked_at);
            for start in [Bound::Unbounded, Bound::Excluded(&b"class"[..])] {
                let wanted = |by: &Filter| -> Vec<_> {
                    directory
                        .candidates(by, start)
                        .filter(|record| filter.matches(record))
                        .collect()
                };
                assert_eq!(wanted(&filter), wanted(&Filter::default()));
            }
        }
    }
}
