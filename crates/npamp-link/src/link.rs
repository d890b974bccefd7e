//! One association's layers, joined without I/O.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use npamp_bridge::{Encoded, MessageKind};
use npamp_cc_doc::{CompressionFault, Endpoint, Exchange, ProtocolId};
use npamp_disc::{Directory, Discovery};
use npamp_session::{OpenedFrame, Session};
use npamp_wire::{Channel, FrameType, Generation};

use crate::event::MAX_BACKLOG;
use crate::hello::{self, HELLO, HELLO_DONE};
use crate::liveness::{Liveness, Pace};
use crate::trace::is_discovery;
use crate::{Config, Ending, LinkEvent, trace};

/// A session with documents and discovery on it, for those who bring their own I/O.
///
/// Call [`handle_input`](Self::handle_input) while it [`wants_input`](Self::wants_input), drain
/// [`poll_event`](Self::poll_event), and call [`poll_transmit`](Self::poll_transmit) each time the
/// last output is written. Call [`handle_timeout`](Self::handle_timeout) at
/// [`poll_timeout`](Self::poll_timeout), and then offer any input that it left.
pub struct Link {
    config: Config,
    generation: Generation,
    session: Session,
    documents: Option<Endpoint>,
    discovery: Discovery,
    pace: Pace,
    liveness: Liveness,
    events: VecDeque<LinkEvent>,
    hello: Hello,
    phase: Phase,
    /// Pushes handed to the caller and not yet settled. Input waits for them.
    storing: usize,
    /// Whether the peer has sent anything since the handshake, and so has accepted us.
    accepted: bool,
    /// Octets, from the input that is being handled.
    decompressed: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Hello {
    /// We answer one.
    Optional,
    /// We send ours first, and are not established without the peer's.
    Required,
    Done,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Open,
    /// It closes once nothing is in progress and the peer has paused.
    Draining,
    /// It closes once the queued frames are out.
    Closing,
    Ended,
}

impl Link {
    /// Starts a handshake. With `hello`, the two ends then list what they carry.
    pub fn client(
        config: Config,
        generation: Generation,
        hello: bool,
        now: Instant,
    ) -> Result<Self, Ending> {
        let session = Session::client(config.session.clone(), generation, now)?;
        let liveness = Liveness::new(config.idle_timeout, true, now);
        let hello = if hello { Hello::Required } else { Hello::Optional };
        Ok(Self { session, liveness, hello, ..Self::server(config, generation, now) })
    }

    /// Waits for a handshake.
    pub fn server(config: Config, generation: Generation, now: Instant) -> Self {
        let mut discovery = Discovery::new(Arc::<Directory>::default());
        let protocols = config.protocols(generation);
        if protocols.len() < config.carriage.routes.len() {
            discovery.select_protocols(protocols.iter().map(|id| id.0).collect());
        }
        Self {
            session: Session::server(config.session.clone(), generation, now),
            liveness: Liveness::new(config.idle_timeout, false, now),
            config,
            generation,
            documents: None,
            discovery,
            pace: Pace::new(now),
            events: VecDeque::new(),
            hello: Hello::Optional,
            phase: Phase::Open,
            storing: 0,
            accepted: false,
            decompressed: 0,
        }
    }

    /// The document exchanges, once the peer is authenticated.
    pub fn documents(&mut self) -> Option<&mut Endpoint> {
        self.documents.as_mut()
    }

    /// The queries and subscriptions.
    pub fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    /// Answers a push, and lets input go on.
    pub fn settle(&mut self, exchange: Exchange, stored: Result<(), npamp_cc_doc::Error>) {
        self.storing = self.storing.saturating_sub(1);
        if let Some(documents) = &mut self.documents {
            documents.settle(exchange, stored);
        }
    }

    /// Whether more input can be taken without queueing more. This is the back-pressure.
    pub fn wants_input(&self) -> bool {
        let congested = self.backlog() >= SOFT_BACKLOG;
        // Credit arrives as input, so an end that waits for some has to keep reading.
        let needs_credit = self.session.credit() < MAX_CHUNK_FRAME;
        self.phase != Phase::Ended
            && self.storing == 0
            && self.pace.paused_until().is_none()
            && self.session.pending_len() < 2 * BATCH_LEN
            && (!congested || needs_credit)
    }

    /// Takes whole frames off `input` while it [`wants_input`](Self::wants_input).
    pub fn handle_input(&mut self, input: &mut BytesMut, now: Instant) {
        self.handle_input_within(input, usize::MAX, now);
    }

    /// As [`handle_input`](Self::handle_input), but it stops once it has decompressed `budget`
    /// octets, and says whether it did. Then drain the events, and offer the rest of the input.
    ///
    /// A few kilobytes can finish every pull that is open, so use this with many at once.
    pub fn handle_input_within(
        &mut self,
        input: &mut BytesMut,
        budget: usize,
        now: Instant,
    ) -> bool {
        let (len, dropped) = (input.len(), self.session.dropped_frames());
        self.pace.advance(now);
        self.decompressed = 0;
        while self.wants_input() && self.decompressed < budget {
            let handled = match self.session.handle_input(input, now) {
                Ok(None) => break,
                Ok(Some(event)) => self.on_event(event, now),
                Err(error) => Err(error.into()),
            };
            match handled {
                Ok(()) if self.backlog() > MAX_BACKLOG => self.end(Ending::Backlog, now),
                Ok(()) => self.collect(),
                Err(ending) => self.end(ending, now),
            }
        }
        if input.len() < len && self.session.dropped_frames() == dropped {
            self.liveness.touch(now);
        }
        self.decompressed >= budget
    }

    /// Ends the association because the transport did.
    pub fn handle_loss(&mut self, cause: String, now: Instant) {
        self.end(Ending::Transport(cause), now);
    }

    /// The next octets to write. Documents are sealed only here, a batch at a time.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        while self.phase != Phase::Ended
            && self.session.pending_len() < BATCH_LEN
            && self.seal_next(now)
        {
            self.liveness.touch(now);
        }
        let waiting = self.discovery.pending_len() > 0
            || self.documents.as_ref().is_some_and(Endpoint::wants_transmit);
        if self.phase == Phase::Closing && !waiting {
            self.session.close(now);
        }
        let output = self.session.poll_transmit();
        self.liveness.blocked = match (&output, waiting) {
            (Some(_), _) => Some(now),
            (None, true) => self.liveness.blocked.or(Some(now)),
            (None, false) => None,
        };
        output
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<LinkEvent> {
        self.collect();
        self.events.pop_front()
    }

    /// When [`handle_timeout`](Self::handle_timeout) is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let documents = self.documents.as_ref().and_then(Endpoint::poll_timeout);
        let deadlines = [
            self.session.poll_timeout(),
            documents,
            self.drained_at(),
            self.pace.paused_until(),
            Some(self.liveness.next_deadline()),
        ];
        deadlines.into_iter().flatten().min().filter(|_| self.phase != Phase::Ended)
    }

    /// Fails what is overdue, and pings.
    pub fn handle_timeout(&mut self, now: Instant) {
        self.pace.advance(now);
        if let Err(error) = self.session.handle_timeout(now) {
            return self.end(error.into(), now);
        }
        if let Some(documents) = &mut self.documents {
            documents.handle_timeout(now);
        }
        if self.liveness.has_expired(now) {
            self.end(Ending::Idle(self.liveness.limit()), now);
        } else if self.drained_at().is_some_and(|due| due <= now) {
            self.close(now);
        } else if self.liveness.take_ping(now) {
            self.session.ping(now);
        }
    }

    /// Sends what is queued, then CLOSE.
    pub fn close(&mut self, now: Instant) {
        match self.phase {
            _ if self.documents.is_none() => self.end(Ending::Closed, now),
            Phase::Open | Phase::Draining => self.phase = Phase::Closing,
            Phase::Closing | Phase::Ended => {}
        }
    }

    /// Closes once no exchange is in progress, and the peer has had a moment to begin another.
    pub fn drain(&mut self) {
        if self.phase == Phase::Open {
            self.phase = Phase::Draining;
        }
    }

    /// Whether `ending` was the peer's first word after the handshake, which is how it refuses us.
    pub fn is_refusal(&self, ending: &Ending) -> bool {
        let by_peer = matches!(
            ending,
            Ending::ClosedByPeer | Ending::Session(npamp_session::Error::Aborted(..))
        );
        by_peer && !self.accepted
    }

    fn on_event(&mut self, event: npamp_session::Event, now: Instant) -> Result<(), Ending> {
        use npamp_session::Event;
        match event {
            Event::Established => {
                let peer = self.session.negotiated().map(|negotiated| negotiated.peer.handle());
                self.documents = peer.map(|peer| {
                    Endpoint::new(self.config.carriage.clone(), self.generation, peer)
                        .with_compression(self.config.compression)
                });
                self.session.accept_compressed();
                if self.hello == Hello::Required { self.send_hello(now)? } else { self.announce() }
            }
            Event::Frame(frame) if frame.compressed => {
                self.accepted = true;
                self.on_compressed(frame, now)
                    .inspect_err(|_| self.session.abort(&npamp_session::Error::Flags, now))?;
            }
            Event::Frame(frame) => self.on_frame(frame, now)?,
            Event::Closed if self.phase == Phase::Closing => return Err(Ending::Closed),
            Event::Closed => return Err(Ending::ClosedByPeer),
            _ => self.accepted = true,
        }
        Ok(())
    }

    fn on_frame(&mut self, frame: OpenedFrame, now: Instant) -> Result<(), Ending> {
        let OpenedFrame { channel, frame_type, payload, .. } = frame;
        self.accepted = true;
        if channel != Channel::CONTROL {
            trace::frame(
                '<',
                (channel, frame_type),
                &[&payload],
                self.generation,
                &self.config.carriage.routes,
            );
        }
        let is_disc = is_discovery(channel, &payload);
        match (channel, frame_type, &mut self.documents) {
            (Channel::CONTROL, HELLO, Some(_)) => {
                let listed = hello::decode(&payload).filter(|_| self.hello != Hello::Done);
                self.select_protocols(&listed.ok_or(Ending::Hello)?);
                match std::mem::replace(&mut self.hello, Hello::Done) {
                    Hello::Required => self.announce(),
                    _ => self.send_hello(now)?,
                }
            }
            (Channel::CONTROL, HELLO_DONE, _) => {}
            _ if is_disc && npamp_disc::Message::type_name(frame_type).is_some() => {
                if npamp_disc::Message::is_request(frame_type) {
                    self.pace.count(now);
                }
                self.discovery.handle_frame(frame_type, &payload);
            }
            (Channel::BRIDGE | Channel::DISCOVERY, _, Some(documents))
                if MessageKind::of(frame_type).is_some() =>
            {
                documents.handle_frame(channel, frame_type, payload, now);
            }
            _ if self.generation.rules().strict => {
                let error = npamp_session::Error::Unexpected(frame_type, channel);
                self.session.abort(&error, now);
                return Err(error.into());
            }
            _ => {}
        }
        Ok(())
    }

    fn on_compressed(&mut self, frame: OpenedFrame, now: Instant) -> Result<(), CompressionFault> {
        let OpenedFrame { channel, frame_type, payload, .. } = frame;
        let (Channel::BRIDGE | Channel::DISCOVERY, Some(documents)) =
            (channel, &mut self.documents)
        else {
            return Err(CompressionFault::Unasked);
        };
        if let Some(plain) = documents.handle_compressed(channel, frame_type, &payload, now)? {
            self.decompressed = self.decompressed.saturating_add(plain.len());
            let routes = &self.config.carriage.routes;
            let plain = || plain;
            trace::compressed(
                '<',
                (channel, frame_type),
                payload.len(),
                plain,
                self.generation,
                routes,
            );
        }
        Ok(())
    }

    /// Carries and advertises only what both ends listed (HELLO §5).
    fn select_protocols(&mut self, listed: &[ProtocolId]) {
        let mut selected = self.config.protocols(self.generation);
        selected.retain(|id| listed.contains(id));
        self.discovery.select_protocols(selected.iter().map(|id| id.0).collect());
        if let Some(documents) = &mut self.documents {
            documents.select_protocols(selected);
        }
    }

    fn send_hello(&mut self, now: Instant) -> Result<(), Ending> {
        let listed = hello::encode(&self.config, self.generation);
        self.session.send(Channel::CONTROL, HELLO, &[&listed], now)?;
        Ok(self.session.send(Channel::CONTROL, HELLO_DONE, &[], now)?)
    }

    fn announce(&mut self) {
        self.events.extend(self.session.negotiated().cloned().map(LinkEvent::Established));
    }

    /// Seals one frame, if one waits and fits the credit.
    fn seal_next(&mut self, now: Instant) -> bool {
        let credit = self.session.credit();
        let sent = if let Some((frame_type, payload)) = self.discovery.poll_transmit(credit) {
            self.send(Channel::DISCOVERY, frame_type, &[&payload], now)
        } else if let Some((channel, frame)) =
            self.documents.as_mut().and_then(|documents| documents.poll_transmit(credit, now))
        {
            self.send_encoded(channel, &frame, now)
        } else {
            return false;
        };
        sent.inspect_err(|error| self.end(error.clone().into(), now)).is_ok()
    }

    fn send_encoded(
        &mut self,
        channel: Channel,
        frame: &Encoded,
        now: Instant,
    ) -> Result<(), npamp_session::Error> {
        let parts = [&frame.head[..], &frame.body];
        if !frame.compressed {
            return self.send(channel, frame.frame_type, &parts, now);
        }
        let routes = &self.config.carriage.routes;
        let plain = || npamp_cc_doc::decompress(&frame.to_payload()).unwrap_or_default();
        let len = frame.payload_len();
        trace::compressed('>', (channel, frame.frame_type), len, plain, self.generation, routes);
        self.session.send_compressed(channel, frame.frame_type, &parts, now)
    }

    fn send(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) -> Result<(), npamp_session::Error> {
        trace::frame(
            '>',
            (channel, frame_type),
            parts,
            self.generation,
            &self.config.carriage.routes,
        );
        self.session.send(channel, frame_type, parts, now)
    }

    fn collect(&mut self) {
        while let Some(event) = self.documents.as_mut().and_then(Endpoint::poll_event) {
            self.storing += usize::from(matches!(
                event,
                npamp_cc_doc::Event::Pushed(..) | npamp_cc_doc::Event::PushedFile(..)
            ));
            self.events.push_back(LinkEvent::Documents(event));
        }
        self.events
            .extend(std::iter::from_fn(|| self.discovery.poll_event()).map(LinkEvent::Discovery));
    }

    /// Finished exchanges are reported before the ending, and the unfinished ones after it.
    fn end(&mut self, ending: Ending, now: Instant) {
        if std::mem::replace(&mut self.phase, Phase::Ended) == Phase::Ended {
            return;
        }
        self.collect();
        self.session.close(now);
        if let Some(documents) = &mut self.documents {
            documents.handle_loss(&ending.to_string());
        }
        self.events.push_back(LinkEvent::Ended(ending));
    }

    fn drained_at(&self) -> Option<Instant> {
        let idle = self.phase == Phase::Draining
            && self.liveness.blocked.is_none()
            && self.documents.as_ref().is_none_or(Endpoint::is_idle);
        idle.then(|| self.liveness.quiet_since() + DRAIN_PAUSE)
    }

    /// Requests and replies held for the peer. A KiB of Discovery replies counts as one.
    fn backlog(&self) -> usize {
        self.documents.as_ref().map_or(0, Endpoint::backlog) + self.discovery.pending_len() / 1024
    }
}

const BATCH_LEN: usize = 128 << 10;
const MAX_CHUNK_FRAME: usize = npamp_cc_doc::Emitter::MAX_NOTIFY_LEN + 2048;
const SOFT_BACKLOG: usize = 256;
const DRAIN_PAUSE: Duration = Duration::from_millis(500);
