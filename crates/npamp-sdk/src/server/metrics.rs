//! `/metrics` and `/health` over plain HTTP.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use npamp_net::Metrics;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

pub(super) async fn serve(listener: TcpListener, metrics: Arc<Metrics>) {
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

fn answer(path: &str, metrics: &Metrics) -> Response<String> {
    let (status, body) = match path {
        "/metrics" => (StatusCode::OK, metrics.to_prometheus()),
        "/health" | "/healthz" if metrics.is_draining() => {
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
