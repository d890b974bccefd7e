//! `/metrics` and `/health` over plain HTTP.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use npamp_net::{Condition, Metrics};
use prometheus::{GaugeVec, IntCounter, IntCounterVec, Opts, Registry, TextEncoder};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// All that a server measures.
pub(super) struct Measures {
    pub(super) connections: Arc<Metrics>,
    /// By mapping.
    pub(super) conditions: BTreeMap<&'static str, Condition>,
    pub(super) failed_certificates: AtomicU64,
}

pub(super) async fn serve(listener: TcpListener, metrics: Arc<Measures>) {
    let places = Arc::new(Semaphore::new(64));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let metrics = metrics.clone();
        let service = service_fn(move |request| {
            ready(Ok::<_, Infallible>(answer(request.uri().path(), &metrics)))
        });
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service);
        tokio::spawn(async move {
            let _ = tokio::time::timeout(Duration::from_secs(5), connection).await;
            drop(place);
        });
    }
}

fn answer(path: &str, metrics: &Measures) -> Response<String> {
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, metrics.to_prometheus()),
        "/health" | "/healthz" if metrics.connections.is_draining() => {
            (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into())
        }
        "/health" | "/healthz" => (StatusCode::OK, "ok\n".into()),
        _ => (StatusCode::NOT_FOUND, "try /metrics or /health\n".into()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        header::HeaderValue::from_static("text/plain; version=0.0.4"),
    );
    response
}

impl Measures {
    fn to_prometheus(&self) -> String {
        let own = self
            .registry()
            .and_then(|registry| TextEncoder::new().encode_to_string(&registry.gather()));
        self.connections.to_prometheus()
            + &own.expect("the names are constants, and each is used once")
    }

    fn registry(&self) -> prometheus::Result<Registry> {
        let expiry = GaugeVec::new(
            Opts::new(
                "entry_expiry_seconds",
                "Until an entry's release or key binding ends, for those that end first.",
            ),
            &["mapping", "entry"],
        )?;
        let failed = IntCounterVec::new(
            Opts::new(
                "reloads_failed_total",
                "Versions of an entry that were refused, or could not be read.",
            ),
            &["mapping"],
        )?;
        for (mapping, condition) in &self.conditions {
            failed.with_label_values(&[mapping]).inc_by(condition.failed_loads());
            for (entry, at) in condition.first_expiries(MAX_ENTRIES) {
                let labels = [mapping, entry.as_deref().unwrap_or_default()];
                expiry.with_label_values(&labels).set(seconds_until(at));
            }
        }
        let certificates = IntCounter::new(
            "certificate_reloads_failed_total",
            "TLS certificates that could not be used.",
        )?;
        certificates.inc_by(self.failed_certificates.load(Ordering::Relaxed));

        let registry = Registry::new_custom(Some("npamp".into()), None)?;
        registry.register(Box::new(expiry))?;
        registry.register(Box::new(failed))?;
        registry.register(Box::new(certificates))?;
        Ok(registry)
    }
}

/// It is negative once `at` has passed.
fn seconds_until(at: SystemTime) -> f64 {
    match at.duration_since(SystemTime::now()) {
        Ok(left) => left.as_secs_f64().floor(),
        Err(passed) => -passed.duration().as_secs_f64().ceil(),
    }
}

/// Of each mapping. Every label is a series for the scraper to keep.
const MAX_ENTRIES: usize = 1000;
