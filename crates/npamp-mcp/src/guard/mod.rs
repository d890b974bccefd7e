//! Holding a server to an approved catalog, message by message.

mod check;
mod from_host;
mod from_server;
mod offer;
mod requests;
mod sift;
mod withheld;

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use bytes::BytesMut;

use self::check::{Check, Hearing};
use self::from_host::Held;
use self::offer::Offer;
use self::requests::{Purpose, Requests};
use self::withheld::Withheld;
use crate::framing::{Line, Lines};
use crate::item::{Definition, Topic};
use crate::json::{self, Json};
use crate::message::Id;
use crate::outline::{Outline, Trace};
use crate::protocol::{self, INTERNAL_ERROR};
use crate::{Catalog, Config, Flaw, Notice, message};

/// What stands between a host and a server on stdio. It has no I/O and no clock.
///
/// Pass on what each side writes, in pieces of any size, while `wants_host` and `wants_server` say
/// so. Call `handle_timeout` at `poll_timeout`. After any call, keep `take_withheld`, show
/// `take_notices`, and write out `unsent`.
pub struct Guard {
    pin: String,
    approved: Catalog,
    max_size: usize,
    timeout: Duration,
    host: Side,
    server: Side,
    /// What the server owes, to the host or to us.
    requests: Requests,
    /// What the host owes the server.
    server_requests: BTreeSet<Id>,
    offer: Offer,
    withheld: Withheld,
    /// Our own listing, for which `held` waits.
    check: Option<Check>,
    held: Held,
    hearing: Hearing,
    /// Whether the host has finished the handshake of a revision before 2026-07-28.
    is_initialized: bool,
    id_prefix: String,
    last_id: u64,
    notices: Vec<Notice>,
    noticed: HashSet<Notice>,
}

/// A guard's output.
pub struct Unsent<'a> {
    /// Lines for the host.
    pub to_host: &'a mut BytesMut,
    /// Lines for the server.
    pub to_server: &'a mut BytesMut,
}

struct Side {
    from: Lines,
    to: BytesMut,
}

/// What becomes of one message.
enum Verdict {
    Pass,
    Replace(String),
    Drop,
}

/// A line that is not passed on, because it could be read in two ways or in none.
struct Garbled {
    flaw: Flaw,
    traces: Vec<Trace>,
}

impl Guard {
    /// `pin` names the catalog in messages. `nonce` sets our requests' ids apart from another guard's.
    pub fn new(pin: &str, approved: Catalog, config: &Config, nonce: u32) -> Self {
        let side = || Side { from: Lines::new(config.max_size), to: BytesMut::new() };
        Self {
            pin: pin.into(),
            approved,
            max_size: config.max_size,
            timeout: config.timeout.min(Config::LONGEST),
            host: side(),
            server: side(),
            requests: Requests::default(),
            server_requests: BTreeSet::new(),
            offer: Offer::default(),
            withheld: Withheld::default(),
            check: None,
            held: Held::default(),
            hearing: Hearing::Unasked,
            is_initialized: false,
            id_prefix: format!("npamp-guard-{nonce}"),
            last_id: 0,
            notices: Vec::new(),
            noticed: HashSet::new(),
        }
    }

    /// Octets that the host wrote.
    pub fn handle_host(&mut self, octets: &[u8], now: Instant) {
        for line in self.host.from.push(octets) {
            self.host_line(line, now);
        }
    }

    /// Octets that the server wrote.
    pub fn handle_server(&mut self, octets: &[u8], now: Instant) {
        for line in self.server.from.push(octets) {
            self.server_line(line, now);
        }
    }

    /// The host will write no more. Its last line needs no line feed.
    pub fn handle_host_end(&mut self, now: Instant) {
        let line = self.host.from.take();
        self.host_line(line, now);
    }

    /// The server will write no more. Whatever the host still waits for gets an error.
    pub fn handle_server_end(&mut self, now: Instant) {
        let line = self.server.from.take();
        self.server_line(line, now);
        self.check = None;
        let open = self.requests.close_all().filter(|(_, purpose)| !purpose.is_ours());
        let waiting: Vec<Id> = open.map(|(id, _)| id).chain(self.held.take_ids()).collect();
        for id in waiting {
            self.host.send(&failure(&id, "the server ended before it answered"));
        }
    }

    /// Puts another catalog in force, and tells the host to list again.
    pub fn handle_approval(&mut self, approved: Catalog) {
        if approved == self.approved {
            return;
        }
        let differing = self.approved.differing(&approved);
        let changed = differing.into_iter().filter_map(|item| Some(item.kind.list()?.topic));
        // The tools have one that stands for whatever was withheld.
        let topics: BTreeSet<Topic> = changed.chain([Topic::Tools]).collect();
        self.approved = approved;
        self.offer.forget();
        self.withheld.forget();
        self.noticed.clear();
        topics.into_iter().for_each(|topic| self.announce(topic));
    }

    /// Gives up on answers that are overdue.
    pub fn handle_timeout(&mut self, now: Instant) {
        while let Some((id, purpose)) = self.requests.expire(now) {
            match purpose {
                Purpose::OwnList => self.fail_check("it gave no readable answer in time", now),
                Purpose::OwnListen => self.end_hearing(),
                _ => self.host.send(&failure(&id, UNREADABLE_ANSWER)),
            }
        }
    }

    /// When `handle_timeout` next has work.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.requests.next_deadline()
    }

    /// What is yet to be written. The caller removes what it has written.
    pub fn unsent(&mut self) -> Unsent<'_> {
        Unsent { to_host: &mut self.host.to, to_server: &mut self.server.to }
    }

    /// What the operator should hear. Each thing is said once for an approved catalog.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// What the host did not get, for the operator to review. Each is given once for an approved catalog.
    pub fn take_withheld(&mut self) -> Vec<Definition> {
        self.withheld.take()
    }

    /// Whether there is room for more from the host.
    pub fn wants_host(&self) -> bool {
        self.has_room(&self.host, &self.server) && self.held.has_room()
    }

    /// Whether there is room for more from the server.
    pub fn wants_server(&self) -> bool {
        self.has_room(&self.server, &self.host)
    }

    /// Whether some of the host's messages have yet to go to the server.
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Whether the host waits for an answer, other than to a subscription.
    pub fn is_awaited(&self) -> bool {
        self.is_holding() || self.requests.is_any_awaited()
    }

    /// A side that does not read stops the other, as a pipe would. It stops itself only once our
    /// own replies pile up, beyond all that the other can have queued: else the two could deadlock.
    fn has_room(&self, writer: &Side, reader: &Side) -> bool {
        let ceiling = self.max_size.saturating_add(BACKLOG).saturating_mul(3);
        reader.to.len() < BACKLOG && writer.to.len() < ceiling
    }

    fn announce(&mut self, topic: Topic) {
        let method = topic.notification();
        if self.is_initialized {
            self.host.send(&protocol::notification(&method));
        }
        for id in self.requests.listening_for(topic) {
            self.host.send(&protocol::subscribed_notification(&method, id));
        }
    }

    fn notice(&mut self, notice: Notice) {
        let notice = if self.noticed.len() < MAX_NOTICES { notice } else { Notice::TooMany };
        if self.noticed.insert(notice.clone()) {
            self.notices.push(notice);
        }
    }
}

impl Side {
    fn send(&mut self, line: &str) {
        self.to.extend_from_slice(line.as_bytes());
        self.to.extend_from_slice(b"\n");
    }

    /// Sends what is left of a line, given the verdict on each of its messages.
    fn forward(&mut self, line: &[u8], json: Json<'_>, verdicts: &[Verdict]) {
        if verdicts.iter().all(|verdict| matches!(verdict, Verdict::Pass)) {
            self.to.extend_from_slice(message::without_mark(line));
            self.to.extend_from_slice(b"\n");
            return;
        }
        let kept =
            message::unbatch(json).zip(verdicts).filter_map(|(json, verdict)| match verdict {
                Verdict::Pass => Some(json.text()),
                Verdict::Replace(text) => Some(text.as_str()),
                Verdict::Drop => None,
            });
        self.send_like(json, &kept.collect::<Vec<_>>());
    }

    /// Sends messages as a batch, if `model` is one.
    fn send_like<T: std::borrow::Borrow<str>>(&mut self, model: Json<'_>, messages: &[T]) {
        if model.is_array() && !messages.is_empty() {
            return self.send(&json::array(messages));
        }
        for message in messages {
            self.send(message.borrow());
        }
    }
}

impl Garbled {
    fn new(flaw: Flaw, octets: &[u8]) -> Self {
        Self { flaw, traces: Outline::of(octets).finish() }
    }
}

/// A line's octets. A blank line has none.
fn content(line: Line) -> Result<Option<Vec<u8>>, Garbled> {
    match line {
        Line::Whole(octets) => Ok((!octets.trim_ascii().is_empty()).then_some(octets)),
        Line::TooLong(outline) => Err(Garbled { flaw: Flaw::TooLong, traces: outline.finish() }),
    }
}

/// Of the characters at which some reader ends a line, only CR can stand between tokens, where it
/// could frame a nested message. U+0085, U+2028 and U+2029 can stand only inside strings, and a piece
/// that starts there has its quotes inside out: it cannot have a key such as `id`.
fn parse(line: &[u8]) -> Result<Json<'_>, Garbled> {
    if line.trim_ascii_end().contains(&b'\r') {
        return Err(Garbled::new(Flaw::CarriageReturn, line));
    }
    message::parse(line).map_err(|flaw| Garbled::new(flaw, line))
}

/// A model may read `reason`, so it never holds the server's text.
fn failure(id: &Id, reason: &str) -> String {
    protocol::error(Some(id), INTERNAL_ERROR, &format!("npamp: {reason}"))
}

const UNREADABLE_ANSWER: &str = "the answer was withheld, since it cannot be read in only one way";
const UNREADABLE_REQUEST: &str = "npamp: the request was withheld";
/// The octets that may wait for one side before the other is no longer read.
const BACKLOG: usize = 256 << 10;
/// Few enough to fit a pipe that the host never reads.
const MAX_NOTICES: usize = 100;
/// Each side's.
const MAX_OPEN: usize = 16_384;
