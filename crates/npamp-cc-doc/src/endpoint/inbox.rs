//! The exchanges in which we wait for the peer, and their bounds.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use npamp_bridge::{Envelope, EnvelopeFault, Message, MessageKind, opaque};

use super::{Exchange, Received};
use crate::{Assembly, Error, Incomplete, Limits};

pub(super) struct Inbox {
    limits: Limits,
    open: BTreeMap<Exchange, Open>,
    /// Pulls that were sent ahead of their turn. They hold no octets, and are not timed.
    ahead: BTreeMap<Exchange, Open>,
    /// Their order. It may still name some that have left.
    turns: VecDeque<Exchange>,
}

pub(super) struct Open {
    pub(super) request: Envelope,
    /// Whether we sent the request.
    pub(super) ours: bool,
    /// Whether our request asked for compression.
    pub(super) compressed: bool,
    awaited: Awaited,
    size: u64,
    started: Instant,
    progressed: Instant,
}

pub(super) enum Awaited {
    Set(Box<Assembly>),
    Opaque(opaque::Reassembly),
    Acknowledgement,
}

impl Open {
    pub(super) fn new(request: Envelope, ours: bool, awaited: Awaited, now: Instant) -> Self {
        Self { request, ours, compressed: false, awaited, size: 0, started: now, progressed: now }
    }

    /// Whether we asked for a document. Otherwise one end or the other is pushing.
    pub(super) fn is_pull(&self) -> bool {
        self.ours && !matches!(self.awaited, Awaited::Acknowledgement)
    }
}

impl Inbox {
    pub(super) fn new(limits: Limits) -> Self {
        Self { limits, open: BTreeMap::new(), ahead: BTreeMap::new(), turns: VecDeque::new() }
    }

    pub(super) fn get(&self, exchange: &Exchange) -> Option<&Open> {
        self.open.get(exchange).or_else(|| self.ahead.get(exchange))
    }

    pub(super) fn any(&self) -> Option<Exchange> {
        self.open.keys().chain(self.ahead.keys()).next().cloned()
    }

    pub(super) fn has_room(&self, ours: bool) -> bool {
        self.open.values().filter(|open| open.ours == ours).count() < self.limits.open_sets
    }

    pub(super) fn open(&mut self, exchange: Exchange, open: Open) {
        self.open.insert(exchange, open);
    }

    pub(super) fn open_ahead(&mut self, exchange: Exchange, pull: Open) {
        self.turns.push_back(exchange.clone());
        self.ahead.insert(exchange, pull);
    }

    pub(super) fn ahead_count(&self) -> usize {
        self.ahead.len()
    }

    /// Gives any room to the pulls that were sent ahead.
    pub(super) fn take_turns(&mut self, now: Instant) {
        while !self.turns.is_empty() && self.has_room(true) {
            let Some(exchange) = self.turns.pop_front() else { return };
            self.start(&exchange, now);
        }
    }

    /// Starts the time limits of a pull that was sent ahead.
    fn start(&mut self, exchange: &Exchange, now: Instant) {
        if let Some(pull) = self.ahead.remove(exchange) {
            self.open.insert(exchange.clone(), Open { started: now, progressed: now, ..pull });
        }
    }

    /// Whether any pull that asked for compression is unfinished.
    pub(super) fn awaits_compressed(&self) -> bool {
        self.open.values().chain(self.ahead.values()).any(|open| open.compressed)
    }

    /// Drops whatever was assembled, so that no document surfaces without its proofs (§7.5).
    pub(super) fn close(&mut self, exchange: &Exchange) -> Option<Open> {
        self.open.remove(exchange).or_else(|| self.ahead.remove(exchange))
    }

    /// Notes that a push of ours got a frame further.
    pub(super) fn touch(&mut self, exchange: &Exchange, now: Instant) {
        if let Some(open) = self.open.get_mut(exchange) {
            open.progressed = now;
        }
    }

    pub(super) fn absorb(
        &mut self,
        exchange: &Exchange,
        message: Message,
        buffer_len: Option<usize>,
        now: Instant,
    ) -> Result<Option<Received>, Error> {
        self.start(exchange, now);
        let Some(open) = self.open.get_mut(exchange) else { return Ok(None) };
        if message.envelope.protocol_id != open.request.protocol_id {
            return Err(EnvelopeFault::ProtocolId.into());
        }
        let (received, size) = match &mut open.awaited {
            Awaited::Set(assembly) => {
                (assembly.push_from(message, buffer_len)?.map(Received::Set), assembly.size())
            }
            Awaited::Opaque(reply) => {
                let size = open.size + message.body.len() as u64;
                (reply.push(message)?.map(Received::Opaque), size)
            }
            Awaited::Acknowledgement if message.envelope.kind == MessageKind::Response => {
                (Some(Received::Stored), 0)
            }
            Awaited::Acknowledgement => return Err(EnvelopeFault::Kind.into()),
        };
        if size > open.size {
            (open.size, open.progressed) = (size, now);
            if open.is_pull() {
                // The producer's sets take turns, and on a slow link one round can outlast the limit.
                let pulls = self.open.values_mut().filter(|open| open.is_pull());
                pulls.for_each(|pull| pull.progressed = now);
            }
        }
        if size > self.limits.set_size {
            return Err(Incomplete::SetSize(self.limits.set_size).into());
        }
        if self.open.values().map(|open| open.size).sum::<u64>() > self.limits.association_size {
            return Err(Incomplete::AssociationSize(self.limits.association_size).into());
        }
        Ok(received)
    }

    /// The exchange that is due first, when, and the bound that it would pass.
    pub(super) fn next_deadline(&self) -> Option<(Instant, &Exchange, Incomplete)> {
        let Limits { stall, set_time, .. } = self.limits;
        let deadlines = self.open.iter().flat_map(|(exchange, open)| {
            [
                (open.started, set_time, Incomplete::TimedOut(set_time)),
                (open.progressed, stall, Incomplete::Stalled(stall)),
            ]
            .into_iter()
            .filter_map(move |(since, limit, bound)| {
                Some((since.checked_add(limit)?, exchange, bound))
            })
        });
        deadlines.min_by_key(|(due, ..)| *due)
    }
}
