use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use npamp_net::{Certificate, Condition, Config, Locator, Server, Tls};
use tokio::net::TcpListener;
use tokio::sync::{Notify, SetOnce, watch};
use tokio::task::JoinSet;

use super::Listening;
use super::metrics::{self, Measures};
use crate::{Error, Result};

/// A server at work. Dropping it stops it at once, and ends every association.
pub struct Running {
    /// Never empty.
    locators: Vec<Locator>,
    certificate: Certificate,
    measures: Arc<Measures>,
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    reload: watch::Sender<()>,
    drain: Arc<Notify>,
    stopped: Arc<SetOnce<()>>,
    _tasks: JoinSet<()>,
}

/// What a server does besides answering.
#[derive(Default)]
pub(super) struct Chores {
    pub(super) tasks: JoinSet<()>,
    pub(super) reload: watch::Sender<()>,
    /// By mapping.
    pub(super) conditions: BTreeMap<&'static str, Condition>,
}

impl Running {
    pub(super) async fn start(
        config: Config,
        listening: &Listening,
        chores: Chores,
    ) -> Result<Self> {
        let Chores { mut tasks, reload, conditions } = chores;
        let advertised = listening.advertised()?;
        let server = bind(config, listening).await.map_err(cannot_listen(&listening.address))?;
        let measures = Arc::new(Measures {
            connections: server.metrics(),
            conditions,
            failed_certificates: AtomicU64::new(0),
        });
        let mut metrics_address = None;
        if let Some(address) = &listening.metrics {
            let listener = TcpListener::bind(address).await.map_err(cannot_listen(address))?;
            metrics_address = Some(listener.local_addr().map_err(cannot_listen(address))?);
            tasks.spawn(metrics::serve(listener, measures.clone()));
        }
        let mut locators = server.locators();
        if let Some(Locator { host, port, .. }) = advertised {
            for locator in &mut locators {
                locator.host = host.clone();
                locator.port = port;
            }
        }
        let certificate = server.certificate();
        let address = server.local_addr();
        let drain = Arc::new(Notify::new());
        let stopped = Arc::new(SetOnce::new());
        tasks.spawn(serve(server, drain.clone(), stopped.clone()));
        Ok(Self {
            locators,
            certificate,
            measures,
            address,
            metrics_address,
            reload,
            drain,
            stopped,
            _tasks: tasks,
        })
    }

    /// What a consumer needs to reach it.
    pub fn locator(&self) -> &Locator {
        &self.locators[0]
    }

    /// As [`locator`](Self::locator), for each mapping that it serves.
    pub fn locators(&self) -> &[Locator] {
        &self.locators
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where `/metrics` and `/health` are, if they were asked for.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Has it look at every entry now, and load those that changed or failed. It notices changes by itself too.
    pub fn reload(&self) {
        self.reload.send_replace(());
    }

    /// Presents a renewed TLS certificate to later connections. If reading it failed, that is logged
    /// and counted, and the present one stays.
    pub fn reload_certificate(&self, read: Result<Tls, impl Display>) {
        match read {
            Ok(tls) => {
                self.certificate.replace(&tls);
                tracing::info!("read the TLS certificate again");
            }
            Err(error) => {
                self.measures.failed_certificates.fetch_add(1, Ordering::Relaxed);
                tracing::warn!("the previous TLS certificate stays in service: {error}");
            }
        }
    }

    /// Stops accepting, and waits until the transfers in progress have finished or run out of time.
    pub async fn drain(&self) {
        self.drain.notify_one();
        self.stopped.wait().await;
    }
}

async fn bind(config: Config, listening: &Listening) -> io::Result<Server> {
    let mut attempts = if listening.address.ends_with(":0") { FREE_PORT_ATTEMPTS } else { 1 };
    loop {
        let server =
            Server::bind(&listening.address, config.clone()).await?.with_limits(listening.limits);
        if !listening.quic {
            return Ok(server);
        }
        attempts -= 1;
        match server.with_quic() {
            // A port that is free for TCP may be taken for UDP.
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && attempts > 0 => {}
            outcome => return outcome,
        }
    }
}

async fn serve(server: Server, drain: Arc<Notify>, stopped: Arc<SetOnce<()>>) {
    server.run_until(drain.notified()).await;
    let _ = stopped.set(());
}

fn cannot_listen(address: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Listen { address: address.into(), cause }
}

const FREE_PORT_ATTEMPTS: u32 = 16;
