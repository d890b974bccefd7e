//! Answers to the peer's queries and subscriptions.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Bound;
use std::sync::Arc;

use crate::{Directory, Error, Filter, Message, Record};

pub(crate) struct Responder {
    offer: Offer,
    subscriptions: BTreeMap<Box<[u8]>, Filter>,
}

/// The part of a shared directory that one association can carry.
#[derive(Clone)]
struct Offer {
    directory: Arc<Directory>,
    carried: Filter,
}

impl Offer {
    /// The records from `start` on that `filter` wants.
    fn records<'a>(
        &'a self,
        filter: &'a Filter,
        start: Bound<&[u8]>,
    ) -> impl Iterator<Item = &'a Record> + use<'a> {
        self.directory.candidates(filter, start).filter(|record| self.shows(filter, record))
    }

    fn revision(&self, filter: &Filter, id: &[u8]) -> Option<u64> {
        let record = self.directory.get(id)?;
        self.shows(filter, record).then_some(record.revision)
    }

    fn shows(&self, filter: &Filter, record: &Record) -> bool {
        filter.matches(record) && self.carried.matches(record)
    }
}

impl Responder {
    pub(crate) fn new(directory: Arc<Directory>) -> Self {
        let offer = Offer { directory, carried: Filter::default() };
        Self { offer, subscriptions: BTreeMap::new() }
    }

    pub(crate) fn carried(&self) -> &Filter {
        &self.offer.carried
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
        let mut rest = self.offer.records(filter, start).peekable();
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

    /// Adopts `directory`, and returns the updates that subscribers are owed.
    pub(crate) fn replace(&mut self, directory: Arc<Directory>) -> Vec<Message> {
        let old = self.offer.clone();
        self.offer.directory = directory;
        self.updates_since(&old)
    }

    /// Shows only these protocols, and returns the updates that subscribers are owed.
    pub(crate) fn select(&mut self, protocol_ids: Vec<u16>) -> Vec<Message> {
        let old = self.offer.clone();
        self.offer.carried.protocol_ids = Some(protocol_ids);
        self.updates_since(&old)
    }

    fn updates_since(&self, old: &Offer) -> Vec<Message> {
        let mut updates = Vec::new();
        for (corr, filter) in &self.subscriptions {
            let before = old.records(filter, Bound::Unbounded);
            let after = self.offer.records(filter, Bound::Unbounded);
            let mut added = after
                .filter(|record| old.revision(filter, &record.id) < Some(record.revision))
                .peekable();
            while added.peek().is_some() {
                updates.push(Message::Update {
                    corr: corr.clone(),
                    added: page(&mut added),
                    withdrawn: Vec::new(),
                });
            }
            let gone: Vec<_> = before
                .filter(|record| self.offer.revision(filter, &record.id).is_none())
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
