use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use npamp_wire::FrameType;

use crate::message::{ERROR, QUERY, RESULT, SUBSCRIBE, UPDATE};
use crate::requester::{Held, Listing};
use crate::responder::{Responder, page};
use crate::{Directory, Error, Filter, Message, Record};

/// Both roles of discovery on one association. Nothing it learns outlives it (DISC §8).
///
/// After each call, drain [`poll_transmit`](Self::poll_transmit) onto the Discovery channel, and
/// [`poll_event`](Self::poll_event). It has no timers: [`cancel`](Self::cancel) what is late. To
/// bound the peer's queries (DISC §10), pace the frames that are [requests](Message::is_request),
/// and stop feeding it while its [`pending_len`](Self::pending_len) is large.
pub struct Discovery {
    responder: Responder,
    listings: BTreeMap<RequestId, Listing>,
    announced: Held,
    last_id: u64,
    outbox: VecDeque<(FrameType, Vec<u8>)>,
    pending_len: usize,
    events: VecDeque<Event>,
}

/// One of our queries or subscriptions.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct RequestId(u64);

/// What the peer told us.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Every page of a query's result or a subscription's snapshot, or the error that ended it.
    Listed(RequestId, Result<Vec<Record>, Error>),
    /// Records that a subscription gained or that changed, then those that it lost.
    Updated(RequestId, Vec<Record>, Vec<Record>),
    /// Records that the peer announced unasked.
    Announced(Vec<Record>),
}

impl Discovery {
    /// Advertises `directory`, which should hold only what this end can carry.
    pub fn new(directory: Arc<Directory>) -> Self {
        Self {
            responder: Responder::new(directory),
            listings: BTreeMap::new(),
            announced: Held::new(MAX_ANNOUNCED_LEN),
            last_id: 0,
            outbox: VecDeque::new(),
            pending_len: 0,
            events: VecDeque::new(),
        }
    }

    /// Advertises another directory, and tells subscribers what changed.
    pub fn set_directory(&mut self, directory: Arc<Directory>) {
        self.responder.replace(directory).iter().for_each(|update| self.send(update));
    }

    /// Advertises no protocol but these from now on, since the association carries no other
    /// (DISC §5.1). Subscribers hear of what is withdrawn.
    pub fn select_protocols(&mut self, protocol_ids: Vec<u16>) {
        self.responder.select(protocol_ids).iter().for_each(|update| self.send(update));
    }

    /// Asks for the peer's records, following its pages.
    pub fn query(&mut self, filter: Filter) -> RequestId {
        let id = self.begin(filter.clone(), false);
        self.send(&Message::Query { corr: corr(id, 0), filter, tolerant: true, cursor: None });
        id
    }

    /// Asks for the peer's records, and for each later change to them.
    pub fn subscribe(&mut self, filter: Filter) -> RequestId {
        let id = self.begin(filter.clone(), true);
        self.send(&Message::Subscribe { corr: corr(id, 0), filter });
        id
    }

    /// Ends a subscription, or forgets a query.
    pub fn cancel(&mut self, id: RequestId) {
        if self.listings.remove(&id).is_some_and(|listing| listing.subscribed) {
            self.send(&Message::Unsubscribe { corr: corr(id, 0) });
        }
    }

    /// Publishes records unasked. Nothing confirms it.
    pub fn announce(&mut self, records: &[Record]) {
        let carried = self.responder.carried().clone();
        let mut records = records.iter().filter(|record| carried.matches(record)).peekable();
        while records.peek().is_some() {
            self.send(&Message::Announce { records: page(&mut records) });
        }
    }

    /// Takes a frame from the Discovery channel.
    pub fn handle_frame(&mut self, frame_type: FrameType, payload: &[u8]) {
        let Err(error) =
            Message::decode(frame_type, payload).and_then(|message| self.handle(message))
        else {
            return;
        };
        let corr = Message::salvage_corr(payload);
        match frame_type.0 {
            QUERY | SUBSCRIBE => self.send(&Message::Error {
                corr,
                code: error.code(),
                reason: Some(error.to_string()),
            }),
            RESULT | ERROR | UPDATE => {
                if let Some((id, _)) = corr.and_then(|corr| self.listing(&corr)) {
                    self.cancel(id);
                    self.events.push_back(Event::Listed(id, Err(error)));
                }
            }
            // An announcement or an unsubscription is never answered.
            _ => {}
        }
    }

    /// The next frame to send, if its payload fits `credit`.
    pub fn poll_transmit(&mut self, credit: usize) -> Option<(FrameType, Vec<u8>)> {
        self.outbox
            .pop_front_if(|(_, payload)| payload.len() <= credit)
            .inspect(|(_, payload)| self.pending_len -= payload.len())
    }

    /// How many octets wait to be sent.
    pub fn pending_len(&self) -> usize {
        self.pending_len
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn handle(&mut self, message: Message) -> Result<(), Error> {
        match message {
            Message::Query { corr, filter, cursor, .. } => {
                self.send(&self.responder.query(corr, &filter, cursor.as_deref())?)
            }
            Message::Subscribe { corr, filter } => {
                let snapshot = self.responder.subscribe(corr, filter)?;
                self.send(&snapshot);
            }
            Message::Unsubscribe { corr } => self.responder.unsubscribe(&corr),
            Message::Result { corr, records, cursor } => self.on_result(&corr, records, cursor)?,
            Message::Update { corr, added, withdrawn } => {
                let Some((id, listing)) =
                    self.listing(&corr).filter(|(_, listing)| listing.subscribed)
                else {
                    return Ok(());
                };
                let added = listing.held.merge(added)?;
                let withdrawn: Vec<_> =
                    withdrawn.iter().filter_map(|id| listing.held.remove(id)).collect();
                if listing.complete && added.len() + withdrawn.len() > 0 {
                    self.events.push_back(Event::Updated(id, added, withdrawn));
                }
            }
            Message::Announce { records } => {
                // Announcements are advisory, so a full memory of them is simply started again.
                let fresh = self.announced.merge(records.clone()).unwrap_or_else(|_| {
                    self.announced = Held::new(MAX_ANNOUNCED_LEN);
                    records
                });
                self.events.extend((!fresh.is_empty()).then_some(Event::Announced(fresh)));
            }
            Message::Error { code, reason, .. } => {
                return Err(Error::Remote(code, reason.unwrap_or_default()));
            }
        }
        Ok(())
    }

    fn on_result(
        &mut self,
        reply_corr: &[u8],
        records: Vec<Record>,
        cursor: Option<Box<[u8]>>,
    ) -> Result<(), Error> {
        let Some((id, listing)) = self.listing(reply_corr).filter(|(_, listing)| !listing.complete)
        else {
            return Ok(());
        };
        listing.held.merge(records)?;
        if cursor.is_some() {
            if listing.pages + 1 == MAX_PAGES {
                return Err(Error::TooManyPages(MAX_PAGES));
            }
            listing.pages += 1;
            let next = Message::Query {
                corr: corr(id, listing.pages),
                filter: listing.filter.clone(),
                tolerant: true,
                cursor,
            };
            self.send(&next);
            return Ok(());
        }
        listing.complete = true;
        let (records, subscribed) = (listing.held.to_vec(), listing.subscribed);
        self.events.push_back(Event::Listed(id, Ok(records)));
        if !subscribed {
            self.cancel(id);
        }
        Ok(())
    }

    fn begin(&mut self, filter: Filter, subscribed: bool) -> RequestId {
        self.last_id += 1;
        let listing = Listing {
            filter,
            subscribed,
            pages: 0,
            complete: false,
            held: Held::new(MAX_LISTING_LEN),
        };
        self.listings.insert(RequestId(self.last_id), listing);
        RequestId(self.last_id)
    }

    /// The request whose first or latest page has this `corr`.
    fn listing(&mut self, reply_corr: &[u8]) -> Option<(RequestId, &mut Listing)> {
        let id = RequestId(u64::from_be_bytes(*reply_corr.first_chunk()?));
        let listing = self.listings.get_mut(&id)?;
        [0, listing.pages]
            .iter()
            .any(|&page| *corr(id, page) == *reply_corr)
            .then_some((id, listing))
    }

    fn send(&mut self, message: &Message) {
        let frame = message.encode();
        self.pending_len += frame.1.len();
        self.outbox.push_back(frame);
    }
}

fn corr(id: RequestId, page: u64) -> Box<[u8]> {
    [id.0.to_be_bytes(), page.to_be_bytes()].concat().into()
}

const MAX_LISTING_LEN: usize = 64 << 20;
/// Pages that add nothing would never reach the size limit.
const MAX_PAGES: u64 = 16_384;
const MAX_ANNOUNCED_LEN: usize = 32 << 10;
