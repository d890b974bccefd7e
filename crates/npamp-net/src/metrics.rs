use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use npamp_cc_doc::ErrorCode;
use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

/// A server's counters.
#[derive(Debug, Default)]
pub struct Metrics {
    pub(crate) open: Count,
    pub(crate) associations: Count,
    pub(crate) failed_handshakes: Count,
    pub(crate) over_limit: Count,
    pub(crate) served: Count,
    pub(crate) stored: Count,
    pub(crate) sent: Count,
    pub(crate) received: Count,
    errors: Mutex<BTreeMap<ErrorCode, u64>>,
    draining: AtomicBool,
    /// When the current second of logging began, and its lines so far.
    logged: Mutex<Option<(Instant, u32)>>,
}

/// Every client connection has counters too, and registering them would cost it a tenth of a millisecond.
#[derive(Debug, Default)]
pub(crate) struct Count(AtomicU64);

impl Metrics {
    /// Whether the server has stopped accepting, and is finishing its transfers.
    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    /// The counters in Prometheus's text format.
    pub fn to_prometheus(&self) -> String {
        let text = self
            .registry()
            .and_then(|registry| TextEncoder::new().encode_to_string(&registry.gather()));
        text.expect("the names are constants, and each is used once")
    }

    fn registry(&self) -> prometheus::Result<Registry> {
        let registry = Registry::new_custom(Some("npamp".into()), None)?;
        let open = IntGauge::new("connections", "Open connections.")?;
        open.set(self.open.get().cast_signed());
        registry.register(Box::new(open))?;
        for (name, help, count) in [
            ("associations_total", "Completed handshakes.", &self.associations),
            (
                "handshakes_failed_total",
                "Handshakes that failed or timed out.",
                &self.failed_handshakes,
            ),
            ("connections_refused_total", "Connections over a limit.", &self.over_limit),
            ("sets_served_total", "Pulls answered with a set.", &self.served),
            ("sets_stored_total", "Pushes stored.", &self.stored),
            ("sent_bytes_total", "Octets of frames sent.", &self.sent),
            ("received_bytes_total", "Octets of frames received.", &self.received),
        ] {
            let counter = IntCounter::new(name, help)?;
            counter.inc_by(count.get());
            registry.register(Box::new(counter))?;
        }
        let errors = IntCounterVec::new(
            Opts::new("errors_total", "Requests refused, by the error's name."),
            &["code"],
        )?;
        for (code, count) in self.errors.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            errors.with_label_values(&[code.to_string()]).inc_by(*count);
        }
        registry.register(Box::new(errors))?;
        Ok(registry)
    }

    pub(crate) fn start_draining(&self) {
        self.draining.store(true, Relaxed);
    }

    pub(crate) fn count_error(&self, code: ErrorCode) {
        *self.errors.lock().unwrap_or_else(PoisonError::into_inner).entry(code).or_default() += 1;
    }

    /// Strangers choose how often things fail, so they must not choose how fast the log grows.
    pub(crate) fn may_log(&self) -> bool {
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        logged.take_if(|(since, _)| since.elapsed() >= Duration::from_secs(1));
        let (_, lines) = logged.get_or_insert_with(|| (Instant::now(), 0));
        *lines = lines.saturating_add(1);
        *lines <= LINES_A_SECOND
    }
}

impl Count {
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn inc(&self) {
        self.inc_by(1);
    }

    pub(crate) fn inc_by(&self, more: u64) {
        self.0.fetch_add(more, Relaxed);
    }

    pub(crate) fn dec(&self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

const LINES_A_SECOND: u32 = 20;
