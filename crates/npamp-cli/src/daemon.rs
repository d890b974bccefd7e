//! Runtimes and signals.

use std::net::IpAddr;
use std::time::Duration;

use npamp_os::signals::Requests;
use npamp_sdk::Running;
use npamp_sdk::net::Tls;
use tokio::runtime::Builder;

use crate::failure::{Failure, Result};
use crate::{output, passphrase};

/// Runs a client on this thread, which starts fastest.
pub(crate) fn run_client(command: impl Future<Output = Result>) -> Result {
    // Pins are written side by side, and macOS starts with 256.
    allow_open_files(4096);
    run(Builder::new_current_thread(), command)
}

/// Runs a server on every core, with as many file descriptors as it may have.
pub(crate) fn run_server(command: impl Future<Output = Result>) -> Result {
    allow_open_files(u64::MAX);
    run(Builder::new_multi_thread(), command)
}

fn allow_open_files(count: u64) {
    if let Err(error) = rlimit::increase_nofile_limit(count) {
        tracing::debug!("the limit on open files stays: {error}");
    }
}

fn run(mut builder: Builder, command: impl Future<Output = Result>) -> Result {
    let runtime = builder.enable_all().build().map_err(Failure::local)?;
    let outcome = runtime.block_on(command);
    // A name lookup that hangs must not outlast --timeout.
    runtime.shutdown_background();
    outcome
}

/// Starts a server and prints its locators. SIGHUP reloads, SIGTERM drains, and a second one stops.
pub(crate) async fn serve(
    start: impl Future<Output = npamp_sdk::Result<Running>>,
    read_certificate: Option<impl Fn() -> Result<Tls> + Clone + Send + 'static>,
) -> Result {
    let mut hangup = Requests::to_reload().map_err(Failure::local)?;
    let server = start.await?;
    if let Some(address) = server.metrics_address() {
        tracing::info!("metrics are at http://{address}/metrics");
    }
    if server.locator().host.parse().is_ok_and(|host: IpAddr| host.is_unspecified()) {
        tracing::info!(
            "for other machines, put this one's name in the locator, with --advertise HOST:PORT"
        );
    } else if server.locator().address() != server.address().to_string() {
        tracing::info!("listening on {}", server.address());
    }
    let mut stop = Requests::to_stop().map_err(Failure::local)?;
    // In one write, since a reader may leave after the first line.
    let lines: String = server.locators().iter().map(|locator| format!("{locator}\n")).collect();
    output::octets(lines.as_bytes())?;
    loop {
        tokio::select! {
            () = hangup.next() => server.reload(),
            () = stop.next() => break,
        }
        if let Some(read) = read_certificate.clone() {
            server.reload_certificate(within(CERTIFICATE_TIME, read).await);
        }
    }
    tracing::info!("draining");
    tokio::select! {
        () = server.drain() => {}
        () = stop.next() => {}
    }
    Ok(())
}

/// Reads files that the user named. One may be a pipe, which must not outlast --timeout.
pub(crate) async fn within<T: Send + 'static>(
    limit: Duration,
    read: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let mut reading = tokio::task::spawn_blocking(read);
    loop {
        match tokio::time::timeout(limit, &mut reading).await {
            Ok(outcome) => return outcome.map_err(Failure::local)?,
            Err(_) if passphrase::is_being_asked() => {}
            Err(_) => return Err(npamp_sdk::Error::Blocked(limit).into()),
        }
    }
}

/// A pipe that gave the first certificate may never give another.
const CERTIFICATE_TIME: Duration = Duration::from_secs(5);
