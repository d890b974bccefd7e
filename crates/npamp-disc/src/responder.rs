//! Answers to the peer's queries and subscriptions.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Bound;
use std::sync::Arc;

use crate::{Directory, Error, Filter, Message, Record};

pub(crate) struct Responder {
    directory: Arc<Directory>,
    subscriptions: BTreeMap<Box<[u8]>, Filter>,
}

impl Responder {
    pub(crate) fn new(directory: Arc<Directory>) -> Self {
        Self { directory, subscriptions: BTreeMap::new() }
    }

    /// A cursor names the last id sent, so paging keeps no state and survives changes.
    pub(crate) fn query(
        &self,
        corr: Box<[u8]>,
        filter: &Filter,
        cursor: Option<&[u8]>,
    ) -> Result<Message, Error> {
        let start = match cursor {
            Some(cursor) => {
                Bound::Excluded(cursor.strip_prefix(CURSOR_PREFIX).ok_or(Error::StaleCursor)?)
            }
            None => Bound::Unbounded,
        };
        let rest = self
            .directory
            .0
            .range::<[u8], _>((start, Bound::Unbounded))
            .map(|(_, record)| &**record);
        let mut rest = rest.filter(|record| filter.matches(record)).peekable();
        let records = page(&mut rest);
        let cursor =
            rest.peek().and(records.last()).map(|last| [CURSOR_PREFIX, &last.id].concat().into());
        Ok(Message::Result { corr, records, cursor })
    }

    pub(crate) fn subscribe(&mut self, corr: Box<[u8]>, filter: Filter) -> Result<Message, Error> {
        if self.subscriptions.contains_key(&corr) {
            return Err(Error::Field(1));
        }
        if self.subscriptions.len() == MAX_SUBSCRIPTIONS {
            return Err(Error::SubscriptionRefused(MAX_SUBSCRIPTIONS));
        }
        let snapshot = self.query(corr.clone(), &filter, None);
        self.subscriptions.insert(corr, filter);
        snapshot
    }

    pub(crate) fn unsubscribe(&mut self, corr: &[u8]) {
        self.subscriptions.remove(corr);
    }

    /// Adopts `new`, and returns the updates that subscribers are owed.
    pub(crate) fn replace(&mut self, new: Arc<Directory>) -> Vec<Message> {
        let old = std::mem::replace(&mut self.directory, new);
        let mut updates = Vec::new();
        for (corr, filter) in &self.subscriptions {
            let revision = |directory: &Directory, id| {
                directory
                    .get(id)
                    .filter(|record| filter.matches(record))
                    .map(|record| record.revision)
            };
            let [before, after] = [&old, &self.directory].map(|directory| {
                directory.0.values().map(|record| &**record).filter(|record| filter.matches(record))
            });
            let mut added = after
                .filter(|record| revision(&old, &record.id) < Some(record.revision))
                .peekable();
            while added.peek().is_some() {
                updates.push(Message::Update {
                    corr: corr.clone(),
                    added: page(&mut added),
                    withdrawn: Vec::new(),
                });
            }
            let gone: Vec<_> = before
                .filter(|record| revision(&self.directory, &record.id).is_none())
                .map(|record| record.id.clone())
                .collect();
            updates.extend(gone.chunks(1024).map(|ids| Message::Update {
                corr: corr.clone(),
                added: Vec::new(),
                withdrawn: ids.to_vec(),
            }));
        }
        updates
    }
}

/// Takes records until they fill a page.
pub(crate) fn page<'a>(records: &mut Peekable<impl Iterator<Item = &'a Record>>) -> Vec<Record> {
    let (mut page, mut len) = (Vec::new(), 0);
    while let Some(record) = records.next_if(|_| len < PAGE_LEN) {
        len += record.encoded_len();
        page.push(record.clone());
    }
    page
}

const CURSOR_PREFIX: &[u8] = b"after:";
const MAX_SUBSCRIPTIONS: usize = 16;
const PAGE_LEN: usize = 32 << 10;
