//! The rate at which a peer's Discovery requests are read (DISC §10).
//!
//! One past the rate waits and is not refused: DISC has no code for it, and each page of a long
//! listing is a query.

use std::time::{Duration, Instant};

pub(crate) struct Pace {
    /// When the requests so far would have ended, one to an interval.
    caught_up: Instant,
    paused_until: Option<Instant>,
}

impl Pace {
    pub(crate) fn new(now: Instant) -> Self {
        Self { caught_up: now, paused_until: None }
    }

    /// Counts a request, and pauses if the next would be early.
    pub(crate) fn count(&mut self, now: Instant) {
        self.caught_up = self.caught_up.max(now) + INTERVAL;
        let wait = (self.caught_up - now).saturating_sub(INTERVAL * (BURST - 1));
        if !wait.is_zero() {
            self.paused_until = Some(now + wait);
        }
    }

    /// Ends a pause that is over.
    pub(crate) fn advance(&mut self, now: Instant) {
        self.paused_until.take_if(|until| *until <= now);
    }

    pub(crate) fn paused_until(&self) -> Option<Instant> {
        self.paused_until
    }
}

const BURST: u32 = 64;
const INTERVAL: Duration = Duration::from_millis(10);
