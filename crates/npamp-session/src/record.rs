//! The keys, epochs and sequence numbers of one direction of an established association.

use std::time::Instant;

use npamp_wire::{Channel, Flags, Frame, FrameType, Header};

use crate::protection::{TrafficKey, sealed_len};
use crate::schedule::{Secret, Side};
use crate::suite::EpochBounds;
use crate::{Aead, OpenedFrame};

pub(crate) struct Direction {
    sender: Side,
    aeads: Vec<Aead>,
    pub(crate) root: Secret,
    /// How many ratchet steps `root` has taken.
    pub(crate) generation: u64,
    lanes: Vec<Lane>,
}

/// One channel in its current epoch.
struct Lane {
    channel: Channel,
    epoch: u64,
    started: Instant,
    sequence: u64,
    octets: u64,
    /// One for each selected AEAD.
    keys: Vec<TrafficKey>,
}

impl Direction {
    pub(crate) fn new(sender: Side, aeads: Vec<Aead>, root: Secret) -> Self {
        Self { sender, aeads, root, generation: 0, lanes: Vec::new() }
    }

    pub(crate) fn seal(
        &mut self,
        out: &mut Vec<u8>,
        flags: Flags,
        channel: Channel,
        frame_type: FrameType,
        parts: &[&[u8]],
        now: Instant,
    ) {
        let lane = self.lane(channel, now);
        let len = sealed_len(parts);
        let header = Header::new(flags, frame_type, channel, lane.sequence, len as u32);
        lane.key().seal_under(out, header, parts);
        lane.sequence += 1;
        lane.octets += len as u64;
    }

    /// Opens the channel's next frame. Both transports keep order, so any other sequence number
    /// is a replay or an injection, and a frame that fails changes nothing.
    pub(crate) fn open(&mut self, frame: Frame, now: Instant) -> Option<OpenedFrame> {
        let lane = self.lane(frame.header.channel, now);
        if frame.header.sequence != lane.sequence {
            return None;
        }
        let opened = lane.key().open(frame)?;
        lane.sequence += 1;
        Some(opened)
    }

    pub(crate) fn next_epoch(&mut self, channel: Channel, now: Instant) -> u64 {
        self.lane(channel, now).epoch + 1
    }

    /// Replaces the channel's keys with the next epoch's. Dropping the old ones wipes them.
    pub(crate) fn update(&mut self, channel: Channel, now: Instant) {
        let epoch = self.next_epoch(channel, now);
        *self.lane(channel, now) = self.derive(channel, epoch, now);
    }

    /// Moves to the next root. Every channel starts again at epoch 0.
    pub(crate) fn ratchet(&mut self, root: Secret) {
        self.root = root;
        self.generation += 1;
        self.lanes.clear();
    }

    /// Whether a frame of `len` would leave no room in `bounds` for the KEY_UPDATE after it.
    pub(crate) fn is_spent(
        &mut self,
        channel: Channel,
        len: usize,
        bounds: EpochBounds,
        now: Instant,
    ) -> bool {
        let lane = self.lane(channel, now);
        lane.sequence >= bounds.frames
            || lane.octets + len as u64 > bounds.octets
            || now >= lane.started + bounds.age
    }

    /// The channel whose epoch began first, and when.
    pub(crate) fn oldest(&self) -> Option<(Instant, Channel)> {
        self.lanes.iter().map(|lane| (lane.started, lane.channel)).min()
    }

    fn lane(&mut self, channel: Channel, now: Instant) -> &mut Lane {
        let index =
            self.lanes.iter().position(|lane| lane.channel == channel).unwrap_or_else(|| {
                self.lanes.push(self.derive(channel, 0, now));
                self.lanes.len() - 1
            });
        &mut self.lanes[index]
    }

    fn derive(&self, channel: Channel, epoch: u64, started: Instant) -> Lane {
        let keys =
            self.aeads.iter().map(|&aead| self.root.traffic_key(self.sender, epoch, aead, channel));
        Lane { channel, epoch, started, sequence: 0, octets: 0, keys: keys.collect() }
    }
}

impl Lane {
    /// Per-frame diversification: the AEADs take turns by sequence number.
    fn key(&self) -> &TrafficKey {
        &self.keys[(self.sequence % self.keys.len() as u64) as usize]
    }
}

pub(crate) fn frame(direction: char, header: &Header) {
    let Header { channel, frame_type, payload_len, .. } = *header;
    if channel == Channel::CONTROL || !frame_type.is_channel_specific() {
        let name = || match frame_type.0.checked_sub(0x0100) {
            Some(index @ 0..8) => NAMES[usize::from(index)].to_owned(),
            _ => frame_type.to_string(),
        };
        tracing::trace!(target: "npamp::frames", "{direction} {channel} {} payload={payload_len}", name());
    }
}

const NAMES: [&str; 8] = [
    "CLIENT_HELLO",
    "SERVER_HELLO",
    "SERVER_AUTH",
    "CLIENT_AUTH",
    "MASTER_RATCHET",
    "MASTER_RATCHET_ACK",
    "REKEM",
    "REKEM_ACK",
];
