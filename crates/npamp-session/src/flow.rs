//! Connection-level flow control on `n-pamp/3`. Counts are sealed payload octets off Control.

use crate::Error;

pub(crate) struct Flow {
    sent: u64,
    send_limit: u64,
    received: u64,
    /// The part of `received` that is key updates. The draft both counts and exempts them, so
    /// they earn credit here but never count as a violation.
    exempt: u64,
    receive_limit: u64,
    window: u64,
}

impl Flow {
    pub(crate) fn new(initial_window: Option<u64>) -> Self {
        let window = initial_window.unwrap_or(u64::MAX);
        Self { sent: 0, send_limit: window, received: 0, exempt: 0, receive_limit: window, window }
    }

    /// What data may still take, leaving room for key updates and their acknowledgements.
    pub(crate) fn credit(&self) -> u64 {
        self.send_limit.saturating_sub(self.sent + RESERVE)
    }

    pub(crate) fn on_sent(&mut self, len: usize) {
        self.sent += len as u64;
    }

    pub(crate) fn on_update(&mut self, limit: u64) {
        self.send_limit = self.send_limit.max(limit);
    }

    /// Counts a frame, and returns a new limit to grant once half the window is used.
    pub(crate) fn on_received(
        &mut self,
        len: usize,
        is_key_update: bool,
    ) -> Result<Option<u64>, Error> {
        self.received += len as u64;
        self.exempt += if is_key_update { len as u64 } else { 0 };
        if self.received - self.exempt > self.receive_limit {
            return Err(Error::FlowControl);
        }
        if self.receive_limit.saturating_sub(self.received) > self.window / 2 {
            return Ok(None);
        }
        self.window = WINDOW;
        self.receive_limit = self.received + WINDOW;
        Ok(Some(self.receive_limit))
    }
}

const RESERVE: u64 = 1024;
/// Half of it holds the largest frame. Credit costs no memory: frames are handled as they arrive.
const WINDOW: u64 = 2 * npamp_wire::MAX_FRAME_LEN as u64;
