use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use npamp_wire::{Channel, Flags, Frame, FrameType, Generation, HEADER_LEN, MAX_FRAME_LEN};

use crate::established::Established;
use crate::handshake::auth::Authenticating;
use crate::handshake::client::Offered;
use crate::handshake::server;
use crate::kem::{Kem, KemSecret};
use crate::protection::{TAG_LEN, sealed_len};
use crate::{Config, Error, Event, Negotiated};

/// One end of an association.
///
/// Drive it in a loop:
/// 1. Append received octets to a buffer, and call [`handle_input`](Self::handle_input) until it
///    returns `None`.
/// 2. [`send`](Self::send) frames that fit the [`credit`](Self::credit).
/// 3. Write what [`poll_transmit`](Self::poll_transmit) returns, after an error too.
/// 4. Call [`handle_timeout`](Self::handle_timeout) at [`poll_timeout`](Self::poll_timeout).
///
/// An error from either `handle_` method ends the association and wipes its keys.
pub struct Session {
    pub(crate) config: Arc<Config>,
    generation: Generation,
    handshake_deadline: Instant,
    pub(crate) state: State,
    pub(crate) output: Vec<u8>,
}

pub(crate) enum State {
    Listening,
    Offered(Box<Offered>),
    Authenticating(Box<Authenticating>),
    Established(Box<Established>),
    Closed,
}

impl Session {
    /// Starts a handshake. CLIENT_HELLO is then ready to transmit.
    pub fn client(
        config: Arc<Config>,
        generation: Generation,
        now: Instant,
    ) -> Result<Self, Error> {
        let keys = KemSecret::generate(config.min_profile.parameters().kem)?;
        let mut session = Self::server(config, generation, now);
        session.state =
            State::Offered(Offered::start(&session.config, generation, keys, &mut session.output)?);
        Ok(session)
    }

    /// Waits for a client's handshake.
    pub fn server(config: Arc<Config>, generation: Generation, now: Instant) -> Self {
        let handshake_deadline = now + config.handshake_timeout.min(A_YEAR);
        Self { config, generation, handshake_deadline, state: State::Listening, output: Vec::new() }
    }

    /// Takes whole frames off `input` until one gives an event.
    pub fn handle_input(
        &mut self,
        input: &mut BytesMut,
        now: Instant,
    ) -> Result<Option<Event>, Error> {
        self.next_event(input, now).inspect_err(|error| self.abort(error, now))
    }

    /// Seals the concatenation of `parts` as one frame of a channel-specific type.
    pub fn send(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) -> Result<(), Error> {
        self.send_under(Flags::ENC, channel, frame_type, parts, now)
    }

    /// As [`send`](Self::send), with COMP. The caller has compressed `parts` for a peer that asked.
    pub fn send_compressed(
        &mut self,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) -> Result<(), Error> {
        self.send_under(Flags::ENC.with(Flags::COMP), channel, frame_type, parts, now)
    }

    /// Passes on frames with COMP from now on, if they are for the layer above. That layer must
    /// refuse those that it did not ask for. It does nothing before the association is established.
    pub fn accept_compressed(&mut self) {
        if let State::Established(open) = &mut self.state {
            open.accepts_compressed = true;
        }
    }

    fn send_under(
        &mut self,
        flags: Flags,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) -> Result<(), Error> {
        let room = if channel == Channel::CONTROL { MAX_PLAINTEXT } else { self.credit() };
        let allowed = self.config.uses(channel)
            && frame_type.is_channel_specific()
            && sealed_len(parts) <= room + TAG_LEN;
        match &mut self.state {
            State::Established(open) if allowed && room > 0 && open.close_deadline.is_none() => {
                open.send_under(&mut self.output, flags, channel, frame_type, parts, now);
                Ok(())
            }
            _ => Err(Error::CannotSend),
        }
    }

    /// The most plaintext that the next frame may carry. It grows as the peer grants credit.
    pub fn credit(&self) -> usize {
        match &self.state {
            State::Established(open) if open.close_deadline.is_none() => {
                open.flow.credit().saturating_sub(TAG_LEN as u64).min(MAX_PLAINTEXT as u64) as usize
            }
            _ => 0,
        }
    }

    /// Sends PING. The peer's answer is [`Event::Pong`].
    pub fn ping(&mut self, now: Instant) {
        if let State::Established(open) = &mut self.state {
            open.send(&mut self.output, Channel::CONTROL, FrameType::PING, &[], now);
        }
    }

    /// Sends CLOSE, after which nothing is sent. The acknowledgement is [`Event::Closed`].
    pub fn close(&mut self, now: Instant) {
        match &mut self.state {
            State::Established(open) => open.close(&mut self.output, now),
            _ => self.state = State::Closed,
        }
    }

    /// Ends the association because of `error`, telling the peer if there is a key to do it with.
    pub fn abort(&mut self, error: &Error, now: Instant) {
        let state = std::mem::replace(&mut self.state, State::Closed);
        let (Some(body), out) = (error.to_body(), &mut self.output) else { return };
        match (state, self.generation.rules().error_frames) {
            (State::Established(mut open), true) => {
                open.send(out, Channel::CONTROL, FrameType::ERROR, &[&body], now)
            }
            (State::Established(mut open), false) => open.close(out, now),
            (State::Authenticating(mut state), true) => state.seal(out, FrameType::ERROR, &[&body]),
            _ => {}
        }
    }

    /// Takes the octets that wait to be written.
    pub fn poll_transmit(&mut self) -> Option<Vec<u8>> {
        (!self.output.is_empty()).then(|| std::mem::take(&mut self.output))
    }

    /// How many octets wait to be written.
    pub fn pending_len(&self) -> usize {
        self.output.len()
    }

    /// When [`handle_timeout`](Self::handle_timeout) is due.
    pub fn poll_timeout(&self) -> Option<Instant> {
        match &self.state {
            State::Established(open) => open.poll_timeout(),
            State::Closed => None,
            _ => Some(self.handshake_deadline),
        }
    }

    /// Ends an overdue handshake or close, and updates keys that have reached their age.
    pub fn handle_timeout(&mut self, now: Instant) -> Result<(), Error> {
        let result = match &mut self.state {
            State::Established(open) => open.handle_timeout(&mut self.output, now),
            State::Closed => Ok(()),
            _ if now >= self.handshake_deadline => Err(Error::HandshakeTimeout),
            _ => Ok(()),
        };
        result.inspect_err(|error| self.abort(error, now))
    }

    /// The peer and the algorithms, while the association is established.
    pub fn negotiated(&self) -> Option<&Negotiated> {
        if let State::Established(open) = &self.state { Some(&open.negotiated) } else { None }
    }

    /// How many frames were dropped as forged, replayed or on an unused channel.
    pub fn dropped_frames(&self) -> u64 {
        if let State::Established(open) = &self.state { open.dropped } else { 0 }
    }

    fn next_event(&mut self, input: &mut BytesMut, now: Instant) -> Result<Option<Event>, Error> {
        loop {
            let limit = match self.negotiated() {
                Some(_) => self.config.max_frame_len.min(MAX_FRAME_LEN),
                None => MAX_HANDSHAKE_FRAME,
            };
            let Some(frame) = Frame::split(input, limit)? else { return Ok(None) };
            crate::record::frame('<', &frame.header);
            if let Some(event) = self.handle_frame(frame, now)? {
                return Ok(Some(event));
            }
        }
    }

    fn handle_frame(&mut self, frame: Frame, now: Instant) -> Result<Option<Event>, Error> {
        let (config, out) = (&*self.config, &mut self.output);
        match &mut self.state {
            State::Listening => {
                let state =
                    server::on_client_hello(config, self.generation, frame, Kem::encapsulate, out)?;
                self.state = State::Authenticating(state);
            }
            State::Offered(state) => {
                self.state = State::Authenticating(state.on_server_hello(config, frame)?)
            }
            State::Authenticating(state) => {
                let open = state.on_auth(config, frame, out)?;
                let peer = open.negotiated.peer.handle();
                // A server refuses under the new keys, the only ones that the client still has.
                self.state = State::Established(open);
                return if config.accepts(peer) {
                    Ok(Some(Event::Established))
                } else {
                    Err(Error::WrongPeer(peer))
                };
            }
            State::Established(open) => {
                let event = open.handle(config, frame, out, now)?;
                if event == Some(Event::Closed) {
                    self.state = State::Closed;
                }
                return Ok(event);
            }
            State::Closed => {}
        }
        Ok(None)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("negotiated", &self.negotiated()).finish_non_exhaustive()
    }
}

/// As good as no limit, and unlike `Duration::MAX` it can be added to a time.
const A_YEAR: Duration = Duration::from_hours(365 * 24);
const MAX_HANDSHAKE_FRAME: usize = 16 << 10;
const MAX_PLAINTEXT: usize = MAX_FRAME_LEN - HEADER_LEN - TAG_LEN;
