use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use npamp_cc_doc::ErrorCode;

/// A server's counters.
#[derive(Debug, Default)]
pub struct Metrics {
    pub(crate) open: AtomicU64,
    pub(crate) associations: AtomicU64,
    pub(crate) failed_handshakes: AtomicU64,
    pub(crate) over_limit: AtomicU64,
    pub(crate) served: AtomicU64,
    pub(crate) stored: AtomicU64,
    pub(crate) sent: AtomicU64,
    pub(crate) received: AtomicU64,
    pub(crate) draining: AtomicBool,
    errors: Mutex<BTreeMap<ErrorCode, u64>>,
    /// When the current second of logging began, and its lines so far.
    logged: Mutex<Option<(Instant, u32)>>,
}

impl Metrics {
    /// Whether the server has stopped accepting, and is finishing its transfers.
    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    /// The counters in Prometheus's text format.
    pub fn to_prometheus(&self) -> String {
        let head = |name: &str, help: &str| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            format!("# HELP npamp_{name} {help}\n# TYPE npamp_{name} {kind}\n")
        };
        let plain = [
            ("connections", "Open connections.", &self.open),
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
        ];
        let plain = plain.map(|(name, help, value)| {
            format!("{}npamp_{name} {}\n", head(name, help), value.load(Relaxed))
        });
        let mut text =
            plain.concat() + &head("errors_total", "Requests refused, by the error's name.");
        let errors = self.errors.lock().unwrap_or_else(PoisonError::into_inner);
        text.extend(
            errors
                .iter()
                .map(|(code, count)| format!("npamp_errors_total{{code=\"{code}\"}} {count}\n")),
        );
        text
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

const LINES_A_SECOND: u32 = 20;
