//! Every document exchange of one association.

mod inbox;
mod outbox;
mod requester;
mod responder;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use npamp_bridge::{
    Correlation, Encoded, Envelope, ErrorCode, Message, MessageKind, ProtocolId, Rejected, Report,
    opaque,
};
use npamp_crypto::PeerHandle;
use npamp_wire::{Channel, FrameType, Generation};

use self::inbox::{Inbox, Open};
use self::outbox::{Outbox, Outgoing};
use crate::{
    CompressionFault, Config, DocumentSet, Emitter, Error, Incomplete, Operation, Route, Selector,
};

/// Producer and consumer at one end of an association. It has no socket and no clock.
///
/// Feed it opened frames with [`handle_frame`](Self::handle_frame), and start exchanges with
/// [`pull`](Self::pull) and [`push`](Self::push). Then drain [`poll_transmit`](Self::poll_transmit)
/// and [`poll_event`](Self::poll_event), and call [`handle_timeout`](Self::handle_timeout) at
/// [`poll_timeout`](Self::poll_timeout). Polling late is harmless. Stop feeding it while its
/// [`backlog`](Self::backlog) is larger than you will hold.
pub struct Endpoint {
    config: Arc<Config>,
    generation: Generation,
    peer: PeerHandle,
    /// The protocols that both HELLOs listed, once there was such an exchange.
    selected: Option<Vec<ProtocolId>>,
    compression: bool,
    has_asked_for_compression: bool,
    inbox: Inbox,
    outbox: Outbox,
    events: VecDeque<Event>,
    /// Our requests that wait for room, and their ids.
    queued: VecDeque<requester::Queued>,
    reserved: BTreeSet<Exchange>,
    /// The peer's requests that are not fully answered.
    unanswered: BTreeMap<Exchange, Envelope>,
    /// The peer's pulls that wait for room, and those being looked up or emitted.
    waiting: VecDeque<(Exchange, Selector)>,
    serving: Vec<Exchange>,
    /// Those of `serving` that asked for compression.
    compressing: Vec<Exchange>,
    /// The latest sets sent, about which a consumer may still report.
    served: VecDeque<Exchange>,
}

impl Endpoint {
    /// The endpoint of an association with `peer`.
    pub fn new(config: Arc<Config>, generation: Generation, peer: PeerHandle) -> Self {
        Self {
            inbox: Inbox::new(config.limits),
            config,
            generation,
            peer,
            selected: None,
            compression: false,
            has_asked_for_compression: false,
            outbox: Outbox::default(),
            events: VecDeque::new(),
            queued: VecDeque::new(),
            reserved: BTreeSet::new(),
            unanswered: BTreeMap::new(),
            waiting: VecDeque::new(),
            serving: Vec::new(),
            compressing: Vec::new(),
            served: VecDeque::new(),
        }
    }

    /// Has pulls ask for compression, and honours the peer's that do.
    ///
    /// The caller must then set COMP on each frame that is [`compressed`](Encoded::compressed), and
    /// give those that have it to [`handle_compressed`](Self::handle_compressed).
    pub fn with_compression(self, compression: bool) -> Self {
        Self { compression, ..self }
    }

    /// Carries only these protocols from now on (HELLO §5).
    pub fn select_protocols(&mut self, protocols: Vec<ProtocolId>) {
        self.selected = Some(protocols);
    }

    /// Takes a Bridge frame from the Bridge or Discovery channel.
    pub fn handle_frame(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        payload: Bytes,
        now: Instant,
    ) {
        let decoded = Message::decode(frame_type, payload, self.generation);
        self.on_decoded(channel, frame_type, decoded, None, now);
    }

    /// As [`handle_frame`](Self::handle_frame), for a frame with COMP. End the association on an error.
    ///
    /// It gives the plaintext, unless it dropped the frame unread.
    pub fn handle_compressed(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        payload: &[u8],
        now: Instant,
    ) -> Result<Option<Bytes>, CompressionFault> {
        let is_part = matches!(
            MessageKind::of(frame_type),
            Some(MessageKind::Response | MessageKind::StreamData | MessageKind::StreamEnd)
        );
        if !is_part || !self.has_asked_for_compression {
            return Err(CompressionFault::Unasked);
        }
        if !self.inbox.awaits_compressed() {
            // It may have been on its way when its pull failed.
            return Ok(None);
        }
        let plain = crate::decompress(payload)?;
        let decoded = Message::decode(frame_type, plain.clone(), self.generation);
        if let Ok(message) = &decoded {
            let exchange = Exchange { channel, correlation: message.envelope.correlation.clone() };
            if self.inbox.get(&exchange).is_some_and(|open| !open.compressed) {
                return Err(CompressionFault::Unasked);
            }
        }
        self.on_decoded(channel, frame_type, decoded, Some(plain.len()), now);
        Ok(Some(plain))
    }

    fn on_decoded(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        decoded: Result<Message, Rejected>,
        buffer_len: Option<usize>,
        now: Instant,
    ) {
        let message = match decoded {
            Ok(message) => message,
            Err(rejected) => return self.on_malformed(channel, frame_type, rejected),
        };
        let exchange = Exchange { channel, correlation: message.envelope.correlation.clone() };
        match message.envelope.kind {
            MessageKind::Request => self.on_request(exchange, message, now),
            MessageKind::Notify => self.on_notify(exchange, message),
            MessageKind::Error => self.on_error(exchange, Report::decode(message.body)),
            _ => match self.inbox.absorb(&exchange, message, buffer_len, now) {
                Ok(None) => {}
                Ok(Some(received)) => self.complete(exchange, received),
                Err(error) => self.fail(exchange, error),
            },
        }
    }

    /// The next frame to send, if its payload fits `credit`.
    pub fn poll_transmit(&mut self, credit: usize, now: Instant) -> Option<(Channel, Encoded)> {
        self.start_queued(now);
        let Outgoing { exchange, frame, ends_set } = self.outbox.pop(credit)?;
        if !self.serving.contains(&exchange) {
            self.inbox.touch(&exchange, now);
        } else if ends_set {
            self.end_answer(&exchange);
            self.remember(exchange.clone());
        }
        Some((exchange.channel, frame))
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front().or_else(|| self.admit_waiting())
    }

    /// When [`handle_timeout`](Self::handle_timeout) is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.inbox.next_deadline().map(|(due, ..)| due)
    }

    /// Fails the sets that are overdue.
    pub fn handle_timeout(&mut self, now: Instant) {
        while let Some((_, exchange, bound)) =
            self.inbox.next_deadline().filter(|(due, ..)| *due <= now)
        {
            self.fail(exchange.clone(), bound.into());
        }
    }

    /// Fails every unfinished exchange, because the association ended.
    pub fn handle_loss(&mut self, cause: &str) {
        let error = Error::from(Incomplete::AssociationLost(cause.to_owned()));
        while let Some(exchange) = self.inbox.any() {
            self.fail(exchange, error.clone());
        }
        self.events.extend(
            self.queued
                .drain(..)
                .map(|queued| Event::Finished(queued.exchange, Err(error.clone()))),
        );
        self.reserved.clear();
        self.waiting.clear();
    }

    /// How many of the peer's requests, and short replies to it, are held.
    pub fn backlog(&self) -> usize {
        self.waiting.len() + self.outbox.reply_count()
    }

    /// Whether frames wait to be sent.
    pub fn wants_transmit(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// Whether no exchange is in progress.
    pub fn is_idle(&self) -> bool {
        self.outbox.is_empty()
            && self.inbox.any().is_none()
            && self.unanswered.is_empty()
            && self.queued.is_empty()
    }

    fn route(&self, protocol_id: ProtocolId) -> Result<Route, Error> {
        let selected =
            self.selected.as_ref().is_none_or(|selected| selected.contains(&protocol_id));
        let route =
            self.config.routes.iter().find(|route| selected && route.protocol_id() == protocol_id);
        route.cloned().ok_or(npamp_bridge::Error::ProtocolUnsupported(protocol_id).into())
    }

    fn is_live(&self, exchange: &Exchange) -> bool {
        self.inbox.get(exchange).is_some()
            || self.unanswered.contains_key(exchange)
            || self.reserved.contains(exchange)
    }

    /// Whether a pull of ours has this id. A pull of the peer's may have it too (BRIDGE §5).
    fn is_pulling(&self, exchange: &Exchange) -> bool {
        if self.reserved.contains(exchange) {
            return self
                .queued
                .iter()
                .any(|queued| queued.exchange == *exchange && queued.is_pull());
        }
        self.inbox.get(exchange).is_some_and(Open::is_pull)
    }

    fn complete(&mut self, exchange: Exchange, received: Received) {
        if matches!(received, Received::Stored) && self.outbox.is_emitting(&exchange) {
            return self.fail(
                exchange,
                Error::not_delivered("the receiver acknowledged a set before it was sent"),
            );
        }
        let Some(open) = self.inbox.close(&exchange) else { return };
        match received {
            Received::Set(set) if !open.ours => {
                let protocol_id = open.request.protocol_id;
                let operation = self
                    .route(protocol_id)
                    .ok()
                    .and_then(|route| route.operation(&open.request.method));
                let event = match operation {
                    Some(Operation::PushFile) => Event::PushedFile,
                    _ => Event::Pushed,
                };
                self.events.push_back(event(exchange.clone(), protocol_id, set));
                self.unanswered.insert(exchange, open.request);
            }
            received => {
                self.report_unsupported(&exchange, &open.request, &received);
                self.events.push_back(Event::Finished(exchange, Ok(received)));
            }
        }
    }

    /// Ends an exchange in which we wait for the peer, and tells both the peer and the caller.
    fn fail(&mut self, exchange: Exchange, error: Error) {
        let Some(open) = self.inbox.close(&exchange) else { return };
        if !open.is_pull() {
            self.outbox.cancel(&exchange);
        }
        if !matches!(error, Error::Remote(_)) {
            self.report(&exchange, &open.request, &error);
        }
        self.events.push_back(match (open.ours, error) {
            (true, error) => Event::Finished(exchange, Err(error)),
            (false, Error::Remote(report)) => Event::Reported(exchange, report),
            (false, error) => Event::Refused(exchange, error),
        });
    }

    /// An error is never answered.
    fn on_error(&mut self, exchange: Exchange, report: Report) {
        let fatal = report.code() != ErrorCode::PROOF_UNSUPPORTED;
        if self.inbox.get(&exchange).is_some() && fatal {
            return self.fail(exchange, Error::Remote(report));
        }
        let served = self
            .served
            .iter()
            .position(|served| *served == exchange)
            .and_then(|at| self.served.remove(at));
        if served.is_some() || self.is_live(&exchange) {
            if fatal {
                self.end_answer(&exchange);
            }
            self.events.push_back(Event::Reported(exchange, report));
        }
    }

    fn on_malformed(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        Rejected { fault, envelope, .. }: Rejected,
    ) {
        let Some(kind) = MessageKind::of(frame_type) else { return };
        let readable =
            envelope.as_ref().is_some_and(|envelope| !envelope.correlation.octets().is_empty());
        // Bridge §4 wants a rejection even when there is no id to echo.
        let envelope = envelope.unwrap_or_else(|| {
            let mut ids = self.config.routes.iter().map(Route::protocol_id);
            let protocol_id = ids.find(|id| id.fits(self.generation)).unwrap_or(ProtocolId(0));
            Envelope::new(protocol_id, kind, Default::default(), "")
        });
        let exchange = Exchange { channel, correlation: envelope.correlation.clone() };
        match kind {
            MessageKind::Notify => self.events.push_back(Event::Refused(exchange, fault.into())),
            MessageKind::Error => {
                self.on_error(
                    exchange,
                    Report::Transport(ErrorCode::ENVELOPE_MALFORMED, fault.to_string()),
                );
            }
            MessageKind::Request => self.refuse(exchange, &envelope, fault.into()),
            _ if readable => self.fail(exchange, fault.into()),
            _ => self.refuse(exchange, &envelope, fault.into()),
        }
    }

    fn refuse(&mut self, exchange: Exchange, request: &Envelope, error: Error) {
        self.send_error(&exchange, request, &error);
        self.events.push_back(Event::Refused(exchange, error));
    }

    /// Tells the producer what went wrong with its set, unless it has a request of that id open:
    /// it would take the error for the reply to that.
    fn report(&mut self, exchange: &Exchange, request: &Envelope, error: &Error) {
        if !self.unanswered.contains_key(exchange) {
            self.send_error(exchange, request, error);
        }
    }

    fn send_error(&mut self, exchange: &Exchange, request: &Envelope, error: &Error) {
        let report = match error {
            // BRIDGE §6 has it passed on verbatim. A larger frame might never get the credit.
            Error::Remote(Report::Foreign(object)) if object.len() <= Emitter::MAX_NOTIFY_LEN => {
                Report::Foreign(object.clone())
            }
            _ => Report::Transport(error.code(), error.to_string()),
        };
        self.send(exchange, &Message::error(request, &report));
    }

    fn send(&mut self, exchange: &Exchange, reply: &Message) {
        // Every reply has an envelope that fits this generation, so none is lost here.
        if let Ok(frame) = reply.encode(self.generation) {
            self.outbox.push_frame(exchange.clone(), frame);
        }
    }
}

/// One request and its replies. Equal ids on two channels are unrelated (CC-DOC §3).
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Exchange {
    /// The channel of every frame.
    pub channel: Channel,
    /// The id; empty for a notification.
    pub correlation: Correlation,
}

impl Exchange {
    /// A fresh exchange with an id of 16 random octets.
    pub fn random(channel: Channel) -> Result<Self, npamp_crypto::Error> {
        Ok(Self { channel, correlation: npamp_crypto::random::<16>()?.into() })
    }
}

/// What an [`Endpoint`](crate::Endpoint) has for its caller.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A pull or push of ours is over.
    Finished(Exchange, Result<Received, Error>),
    /// The peer pulls, and is authorized. Answer with [`serve`](crate::Endpoint::serve).
    Requested(Exchange, ProtocolId, Selector),
    /// The peer pushed a whole set. Answer with [`settle`](crate::Endpoint::settle).
    Pushed(Exchange, ProtocolId, DocumentSet),
    /// The peer pushed a file of a tree. Answer with [`settle`](crate::Endpoint::settle).
    PushedFile(Exchange, ProtocolId, DocumentSet),
    /// We refused a request, push or notification of the peer's.
    Refused(Exchange, Error),
    /// The peer reported an error about a set that we sent, or that it was pushing.
    Reported(Exchange, Report),
}

/// The successful end of an exchange that we began.
#[derive(Debug)]
#[non_exhaustive]
pub enum Received {
    /// A complete set that matches its digest.
    Set(DocumentSet),
    /// A reply in Class OPAQUE.
    Opaque(opaque::Payload),
    /// The receiver stored our push.
    Stored,
}
