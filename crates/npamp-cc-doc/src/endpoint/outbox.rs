//! Frames waiting to be sent. Sets take turns by the frame, so a large one starves no other.

use std::collections::VecDeque;
use std::iter::Peekable;

use npamp_bridge::{Encoded, MessageKind};

use super::Exchange;
use crate::Emitter;

#[derive(Default)]
pub(super) struct Outbox {
    /// Requests, errors and acknowledgements, which go first.
    frames: VecDeque<(Exchange, Encoded)>,
    sets: VecDeque<(Exchange, Box<Peekable<Emitter>>)>,
    /// How many of `frames` are our own requests.
    requests: usize,
}

/// A frame whose turn has come.
pub(super) struct Outgoing {
    pub(super) exchange: Exchange,
    pub(super) frame: Encoded,
    pub(super) ends_set: bool,
}

impl Outbox {
    pub(super) fn push_frame(&mut self, exchange: Exchange, frame: Encoded) {
        self.requests += usize::from(is_request(&frame));
        self.frames.push_back((exchange, frame));
    }

    pub(super) fn push_set(&mut self, exchange: Exchange, emitter: Emitter) {
        self.sets.push_back((exchange, Box::new(emitter.peekable())));
    }

    /// Stops a set, and tells whether it had frames left.
    pub(super) fn cancel(&mut self, exchange: &Exchange) -> bool {
        let position = self.sets.iter().position(|(found, _)| found == exchange);
        position.and_then(|position| self.sets.remove(position)).is_some()
    }

    pub(super) fn is_emitting(&self, exchange: &Exchange) -> bool {
        self.sets.iter().any(|(found, _)| found == exchange)
    }

    /// The frames that the peer's own have caused. Reading less would not make our requests fewer.
    pub(super) fn reply_count(&self) -> usize {
        self.frames.len() - self.requests
    }

    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty() && self.sets.is_empty()
    }

    /// The next frame, if it fits `credit`.
    pub(super) fn pop(&mut self, credit: usize) -> Option<Outgoing> {
        if !self.frames.is_empty() {
            let (exchange, frame) =
                self.frames.pop_front_if(|(_, frame)| frame.payload_len() <= credit)?;
            self.requests -= usize::from(is_request(&frame));
            return Some(Outgoing { exchange, frame, ends_set: false });
        }
        let frame = self.sets.front_mut()?.1.next_if(|frame| frame.payload_len() <= credit)?;
        let (exchange, mut emitter) = self.sets.pop_front()?;
        let ends_set = emitter.peek().is_none();
        if !ends_set {
            self.sets.push_back((exchange.clone(), emitter));
        }
        Some(Outgoing { exchange, frame, ends_set })
    }
}

fn is_request(frame: &Encoded) -> bool {
    frame.frame_type == MessageKind::Request.frame_type()
}
