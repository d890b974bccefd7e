use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use npamp_cc_doc::ErrorCode;
use prometheus::core::Collector;
use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

/// A server's counters.
#[derive(Debug)]
pub struct Metrics {
    pub(crate) open: IntGauge,
    pub(crate) associations: IntCounter,
    pub(crate) failed_handshakes: IntCounter,
    pub(crate) over_limit: IntCounter,
    pub(crate) served: IntCounter,
    pub(crate) stored: IntCounter,
    pub(crate) sent: IntCounter,
    pub(crate) received: IntCounter,
    errors: IntCounterVec,
    registry: Registry,
    draining: AtomicBool,
    /// When the current second of logging began, and its lines so far.
    logged: Mutex<Option<(Instant, u32)>>,
}

// The registry's locks hide this from the compiler, but a panic can only lose a count.
impl UnwindSafe for Metrics {}
impl RefUnwindSafe for Metrics {}

impl Default for Metrics {
    fn default() -> Self {
        let registry = Registry::new();
        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let errors = Opts::new("npamp_errors_total", "Requests refused, by the error's name.");
        Self {
            open: register(&registry, IntGauge::new("npamp_connections", "Open connections.")),
            associations: counter("npamp_associations_total", "Completed handshakes."),
            failed_handshakes: counter(
                "npamp_handshakes_failed_total",
                "Handshakes that failed or timed out.",
            ),
            over_limit: counter("npamp_connections_refused_total", "Connections over a limit."),
            served: counter("npamp_sets_served_total", "Pulls answered with a set."),
            stored: counter("npamp_sets_stored_total", "Pushes stored."),
            sent: counter("npamp_sent_bytes_total", "Octets of frames sent."),
            received: counter("npamp_received_bytes_total", "Octets of frames received."),
            errors: register(&registry, IntCounterVec::new(errors, &["code"])),
            registry,
            draining: AtomicBool::new(false),
            logged: Mutex::default(),
        }
    }
}

impl Metrics {
    /// Whether the server has stopped accepting, and is finishing its transfers.
    pub fn is_draining(&self) -> bool {
        self.draining.load(Relaxed)
    }

    /// The counters in Prometheus's text format.
    pub fn to_prometheus(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    pub(crate) fn start_draining(&self) {
        self.draining.store(true, Relaxed);
    }

    pub(crate) fn connections(&self) -> u64 {
        self.open.get().unsigned_abs()
    }

    pub(crate) fn count_error(&self, code: ErrorCode) {
        self.errors.with_label_values(&[code.to_string()]).inc();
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

fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> M {
    let metric = metric.expect("its name and labels are constants");
    registry.register(Box::new(metric.clone())).expect("no name is used twice");
    metric
}

const LINES_A_SECOND: u32 = 20;
