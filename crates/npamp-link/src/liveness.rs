//! A link's clocks: when a peer counts as gone, and the rate at which its Discovery requests are read (DISC §10).
//!
//! A request past the rate waits and is not refused: DISC has no code for it, and each page of a long
//! listing is a query.

use std::time::{Duration, Instant};

pub(crate) struct Liveness {
    limit: Duration,
    /// A client keeps the association alive; a server only waits.
    pings: bool,
    /// When the peer last sent octets, or took some of a transfer.
    active: Instant,
    pinged: Instant,
    /// Since when output has waited for the peer to read or to grant credit.
    pub(crate) blocked: Option<Instant>,
}

impl Liveness {
    pub(crate) fn new(limit: Duration, pings: bool, now: Instant) -> Self {
        Self { limit: limit.min(A_YEAR), pings, active: now, pinged: now, blocked: None }
    }

    pub(crate) fn touch(&mut self, now: Instant) {
        self.active = now;
    }

    pub(crate) fn quiet_since(&self) -> Instant {
        self.active
    }

    pub(crate) fn limit(&self) -> Duration {
        self.limit
    }

    pub(crate) fn next_deadline(&self) -> Instant {
        self.next_ping().map_or(self.expiry(), |ping| ping.min(self.expiry()))
    }

    pub(crate) fn has_expired(&self, now: Instant) -> bool {
        now >= self.expiry()
    }

    /// Whether to ping now.
    pub(crate) fn take_ping(&mut self, now: Instant) -> bool {
        let due = self.next_ping().is_some_and(|due| now >= due);
        if due {
            self.pinged = now;
        }
        due
    }

    fn expiry(&self) -> Instant {
        self.blocked.map_or(self.active, |since| since.min(self.active)) + self.limit
    }

    /// Receiving does not put it off: a server cannot see that its output is being read.
    fn next_ping(&self) -> Option<Instant> {
        self.pings.then(|| self.pinged + self.limit / 3)
    }
}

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

const A_YEAR: Duration = Duration::from_hours(365 * 24);
const BURST: u32 = 64;
const INTERVAL: Duration = Duration::from_millis(10);
