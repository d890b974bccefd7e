//! An established association: key updates, the master ratchet, flow control and closing.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use npamp_wire::{Channel, Flags, Frame, FrameType, Tag, Tlv};

use crate::flow::Flow;
use crate::kem::Kem;
use crate::protection::{TAG_LEN, sealed_len};
use crate::record::Direction;
use crate::schedule::{Secret, Side, Transcript};
use crate::suite::EpochBounds;
use crate::tlvs::{encode_tlvs, exact_tlvs};
use crate::{Config, Error, Event, Negotiated, OpenedFrame};

pub(crate) struct Established {
    pub(crate) negotiated: Negotiated,
    pub(crate) sending: Direction,
    pub(crate) receiving: Direction,
    pub(crate) flow: Flow,
    bounds: EpochBounds,
    /// The channel and epoch of each key update that is not yet acknowledged.
    updates: VecDeque<(Channel, u64)>,
    /// Set once CLOSE is sent, after which nothing else is.
    pub(crate) close_deadline: Option<Instant>,
    pub(crate) dropped: u64,
    pub(crate) accepts_compressed: bool,
}

impl Established {
    pub(crate) fn new(
        config: &Config,
        side: Side,
        negotiated: Negotiated,
        master: Secret,
    ) -> Box<Self> {
        // Half of each bound, so that the update itself comes well before it.
        let limit = negotiated.profile.parameters().epoch;
        let frames = config.key_update_frames.clamp(1, limit.frames / 2);
        Box::new(Self {
            sending: Direction::new(side, negotiated.aeads.clone(), master.clone()),
            receiving: Direction::new(side.other(), negotiated.aeads.clone(), master),
            flow: Flow::new(negotiated.generation.rules().initial_window),
            bounds: EpochBounds { age: limit.age / 2, frames, octets: limit.octets / 2 },
            updates: VecDeque::new(),
            close_deadline: None,
            dropped: 0,
            accepts_compressed: false,
            negotiated,
        })
    }

    pub(crate) fn send(
        &mut self,
        out: &mut Vec<u8>,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) {
        self.send_under(out, Flags::ENC, channel, frame_type, parts, now);
    }

    pub(crate) fn send_under(
        &mut self,
        out: &mut Vec<u8>,
        flags: Flags,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) {
        if self.sending.is_spent(channel, sealed_len(parts), self.bounds, now) {
            self.update_key(out, channel, now);
        }
        self.seal_under(out, flags, channel, frame_type, parts, now);
    }

    pub(crate) fn close(&mut self, out: &mut Vec<u8>, now: Instant) {
        self.seal(out, Channel::CONTROL, FrameType::CLOSE, &[], now);
        self.close_deadline.get_or_insert(now + CLOSE_TIMEOUT);
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.close_deadline.or_else(|| Some(self.sending.oldest()?.0 + self.bounds.age))
    }

    pub(crate) fn handle_timeout(&mut self, out: &mut Vec<u8>, now: Instant) -> Result<(), Error> {
        while self.poll_timeout().is_some_and(|due| due <= now) {
            match (self.close_deadline, self.sending.oldest()) {
                (None, Some((_, channel))) => self.update_key(out, channel, now),
                _ => return Err(Error::CloseIncomplete),
            }
        }
        Ok(())
    }

    pub(crate) fn handle(
        &mut self,
        config: &Config,
        frame: Frame,
        out: &mut Vec<u8>,
        now: Instant,
    ) -> Result<Option<Event>, Error> {
        let (flags, rules) = (frame.header.flags, self.negotiated.generation.rules());
        // What is not authentic must not be able to end the association.
        let opened =
            config.uses(frame.header.channel).then(|| self.receiving.open(frame, now)).flatten();
        let Some(frame) = opened else {
            self.dropped += 1;
            return Ok(None);
        };
        let OpenedFrame { channel, frame_type, payload, .. } = frame.clone();
        let control = channel == Channel::CONTROL;
        let mut refused = rules.refused_flags;
        if self.accepts_compressed && !control && frame_type.is_channel_specific() {
            refused = refused.without(Flags::COMP);
        }
        if flags.intersects(refused) {
            return Err(Error::Flags);
        }
        if !control {
            let is_key_update =
                matches!(frame_type, FrameType::KEY_UPDATE | FrameType::KEY_UPDATE_ACK);
            if let Some(limit) = self.flow.on_received(payload.len() + TAG_LEN, is_key_update)? {
                self.send(
                    out,
                    Channel::CONTROL,
                    FrameType::FLOW_UPDATE,
                    &[&limit.to_be_bytes()],
                    now,
                );
            }
        }
        let unexpected = Error::Unexpected(frame_type, channel);
        let closes = !rules.strict || (control && payload.is_empty());
        match frame_type {
            FrameType::PING => self.answer(out, channel, FrameType::PONG, &payload, now),
            FrameType::PONG => return Ok(Some(Event::Pong)),
            FrameType::PATH_CHALLENGE => {
                self.answer(out, channel, FrameType::PATH_RESPONSE, &payload, now)
            }
            FrameType::CLOSE if closes => {
                self.seal(out, Channel::CONTROL, FrameType::CLOSE_ACK, &[], now);
                return Ok(Some(Event::Closed));
            }
            FrameType::CLOSE_ACK if closes && self.close_deadline.is_some() => {
                return Ok(Some(Event::Closed));
            }
            FrameType::ERROR => return Err(Error::from_body(&payload)),
            FrameType::KEY_UPDATE => self.on_key_update(out, channel, payload, now)?,
            FrameType::KEY_UPDATE_ACK => {
                if !self.on_key_update_ack(channel, payload)? && rules.strict {
                    return Err(unexpected);
                }
            }
            FrameType::FLOW_UPDATE if control && rules.initial_window.is_some() => {
                self.flow
                    .on_update(u64::from_be_bytes(payload[..].try_into().map_err(|_| unexpected)?));
            }
            MASTER_RATCHET if control => self.on_ratchet(out, payload, now)?,
            REKEM if control => self.on_rekem(out, payload, now)?,
            // A repeated handshake frame, or the acknowledgement of a step that we never take.
            FrameType(0x0100..=0x0107) if control => return Err(unexpected),
            _ if frame_type.is_channel_specific() => return Ok(Some(Event::Frame(frame))),
            _ if rules.strict => return Err(unexpected),
            _ => self.dropped += 1,
        }
        Ok(None)
    }

    /// Echoes a probe, unless the peer has left us no credit for it.
    fn answer(
        &mut self,
        out: &mut Vec<u8>,
        channel: Channel,
        frame_type: FrameType,
        payload: &[u8],
        now: Instant,
    ) {
        let payload = &payload[..payload.len().min(MAX_ECHO)];
        if channel == Channel::CONTROL || self.flow.credit() >= sealed_len(&[payload]) as u64 {
            self.send(out, channel, frame_type, &[payload], now);
        }
    }

    fn seal(
        &mut self,
        out: &mut Vec<u8>,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) {
        self.seal_under(out, Flags::ENC, channel, frame_type, parts, now);
    }

    fn seal_under(
        &mut self,
        out: &mut Vec<u8>,
        flags: Flags,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) {
        if self.close_deadline.is_some() {
            return;
        }
        self.sending.seal(out, flags, channel, frame_type, parts, now);
        if channel != Channel::CONTROL {
            self.flow.on_sent(sealed_len(parts));
        }
    }

    pub(crate) fn update_key(&mut self, out: &mut Vec<u8>, channel: Channel, now: Instant) {
        let epoch = self.sending.next_epoch(channel, now);
        let marker = encode_tlvs(&[(Tag::KEY_UPDATE_MARKER, &epoch.to_be_bytes())]);
        self.seal(out, channel, FrameType::KEY_UPDATE, &[&marker], now);
        self.sending.update(channel, now);
        self.updates.push_back((channel, epoch));
    }

    fn on_key_update(
        &mut self,
        out: &mut Vec<u8>,
        channel: Channel,
        payload: Bytes,
        now: Instant,
    ) -> Result<(), Error> {
        if marker(payload.clone())? != self.receiving.next_epoch(channel, now) {
            return Err(Error::KeyUpdate);
        }
        self.receiving.update(channel, now);
        // An acknowledgement starts an update only far past the usual point. Otherwise two peers
        // that update after every frame would answer each other for ever.
        let late = EpochBounds {
            frames: self.negotiated.profile.parameters().epoch.frames / 2,
            ..self.bounds
        };
        if self.sending.is_spent(channel, payload.len(), late, now) {
            self.update_key(out, channel, now);
        }
        self.seal(out, channel, FrameType::KEY_UPDATE_ACK, &[&payload], now);
        Ok(())
    }

    /// Whether the acknowledgement was due.
    fn on_key_update_ack(&mut self, channel: Channel, payload: Bytes) -> Result<bool, Error> {
        let acknowledged = (channel, marker(payload)?);
        let position = self.updates.iter().position(|update| *update == acknowledged);
        Ok(position.and_then(|position| self.updates.remove(position)).is_some())
    }

    fn on_ratchet(&mut self, out: &mut Vec<u8>, payload: Bytes, now: Instant) -> Result<(), Error> {
        let [announced] = exact_tlvs(payload.clone(), [Tag::RATCHET_GENERATION])?;
        let next = next_generation(&self.receiving, &announced)?;
        self.receiving.ratchet(self.receiving.root.ratchet(next));
        self.send(out, Channel::CONTROL, MASTER_RATCHET_ACK, &[&payload], now);
        Ok(())
    }

    fn on_rekem(&mut self, out: &mut Vec<u8>, payload: Bytes, now: Instant) -> Result<(), Error> {
        let [share, announced] =
            exact_tlvs(payload.clone(), [Tag::KEM_SHARE, Tag::RATCHET_GENERATION])?;
        next_generation(&self.sending, &announced)?;
        // Handshake binding §9.2 and §9.3 fix this KEM at every profile.
        let fresh = Kem::X25519MlKem768.encapsulate(&share)?;
        let ack = encode_tlvs(&[
            (Tag::KEM_CIPHERTEXT, &fresh.ciphertext),
            (Tag::RATCHET_GENERATION, &announced),
        ]);
        let mut exchange = Transcript::default();
        exchange.add_frame(REKEM, &payload);
        exchange.add_frame(REKEM_ACK, &ack);
        self.send(out, Channel::CONTROL, REKEM_ACK, &[&ack], now);
        self.sending.ratchet(self.sending.root.rekem(&fresh.secret, &exchange));
        Ok(())
    }
}

fn marker(payload: Bytes) -> Result<u64, Error> {
    match Tlv::decode_all(payload).as_deref() {
        Ok([Tlv { tag: Tag::KEY_UPDATE_MARKER, value }]) => {
            value[..].try_into().ok().map(u64::from_be_bytes)
        }
        _ => None,
    }
    .ok_or(Error::KeyUpdate)
}

fn next_generation(direction: &Direction, announced: &[u8]) -> Result<u64, Error> {
    let next = direction.generation + 1;
    if announced == next.to_be_bytes() {
        Ok(next)
    } else {
        Err(Error::Field(Tag::RATCHET_GENERATION))
    }
}

pub(crate) const MASTER_RATCHET: FrameType = FrameType(0x0104);
pub(crate) const MASTER_RATCHET_ACK: FrameType = FrameType(0x0105);
pub(crate) const REKEM: FrameType = FrameType(0x0106);
pub(crate) const REKEM_ACK: FrameType = FrameType(0x0107);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_ECHO: usize = 1024;
