//! Accepting associations.

mod admission;

use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_link::Link;
use tokio::net::{TcpListener, TcpSocket, ToSocketAddrs};
use tokio::task::JoinSet;

pub use self::admission::ServerLimits;
use self::admission::{Admission, Permit};
use crate::config::Shared;
use crate::driver::Driver;
use crate::listing::Advertiser;
use crate::service::Visitor;
use crate::transport::{Connection, quic, tcp};
use crate::{Association, Certificate, Config, ConnectError, Ending, Locator, Metrics, Transport};

/// A bound server. Connections wait until it [`run`](Self::run)s.
pub struct Server {
    config: Config,
    address: SocketAddr,
    listener: TcpListener,
    endpoint: Option<quinn::Endpoint>,
    tls: Arc<rustls::ServerConfig>,
    certificate: Certificate,
    limits: ServerLimits,
    metrics: Arc<Metrics>,
    hook: Option<Hook>,
}

type Hook = Box<dyn Fn(Association) + Send + Sync>;

/// What the task of each connection shares.
struct Context {
    shared: Arc<Shared>,
    advertiser: Advertiser,
    metrics: Arc<Metrics>,
    hook: Option<Hook>,
}

impl Server {
    /// Listens on TCP.
    pub async fn bind(address: impl ToSocketAddrs, mut config: Config) -> io::Result<Self> {
        let profile = config.session.min_profile;
        config.generations.retain(|&generation| profile.is_offered_on(generation));
        if config.generations.is_empty() {
            return Err(io::Error::other(npamp_session::Error::NoProfile(profile)));
        }
        let address = tokio::net::lookup_host(address)
            .await?
            .next()
            .ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let certificate = config.tls.presented()?;
        Ok(Self {
            tls: certificate.server_config(&config.generations)?,
            certificate,
            config,
            address: listener.local_addr()?,
            listener,
            endpoint: None,
            limits: ServerLimits::default(),
            metrics: Arc::default(),
            hook: None,
        })
    }

    /// Also listens for QUIC, on the same port number over UDP.
    pub fn with_quic(self) -> io::Result<Self> {
        let endpoint = quic::listen(self.tls.clone(), self.address, self.config.idle_timeout)?;
        Ok(Self { endpoint: Some(endpoint), ..self })
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: ServerLimits) -> Self {
        Self { limits, ..self }
    }

    /// Calls `hook` with each new association, so that this end can pull and push too.
    pub fn on_association(self, hook: impl Fn(Association) + Send + Sync + 'static) -> Self {
        Self { hook: Some(Box::new(hook)), ..self }
    }

    /// The address listened on.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Its TLS certificate, which can be replaced while it runs.
    pub fn certificate(&self) -> Certificate {
        self.certificate.clone()
    }

    /// The counters, which stay live.
    pub fn metrics(&self) -> Arc<Metrics> {
        self.metrics.clone()
    }

    /// A locator for each route in Class DOC. It asks for QUIC if the server listens for it.
    pub fn locators(&self) -> Vec<Locator> {
        let session = &self.config.session;
        let routes =
            self.config.carriage.routes.iter().filter(|route| route.binding_tag().is_some());
        let locator = |route: &npamp_cc_doc::Route| {
            let mut locator = Locator::new(
                self.address.ip().to_string(),
                self.address.port(),
                route.mapping().name(),
            );
            locator.peers =
                session.identities.iter().map(|key| key.public_key().handle()).collect();
            (locator.binding_tag, locator.protocol_id) =
                (route.binding_tag(), Some(route.protocol_id()));
            locator.transport =
                if self.endpoint.is_some() { Transport::Quic } else { Transport::Tcp };
            locator.min_profile = session.min_profile;
            locator
        };
        routes.map(locator).collect()
    }

    /// Serves until the future is dropped, which ends every association.
    pub async fn run(self) {
        self.run_until(pending()).await;
    }

    /// Serves until `shutdown` completes. It then stops accepting, and lets transfers finish.
    pub async fn run_until(self, shutdown: impl Future<Output = ()>) {
        let Self { mut config, listener, endpoint, tls, limits, metrics, hook, .. } = self;
        if hook.is_none() && config.receivers.is_empty() {
            config.session.max_frame_len = config.session.max_frame_len.min(MAX_REQUEST_FRAME);
        }
        let (shared, admission) = (config.share(), Admission::new(limits, metrics.clone()));
        let advertiser = Advertiser::start(shared.clone());
        let context = Arc::new(Context { shared, advertiser, metrics: metrics.clone(), hook });
        let (mut tasks, mut shutdown) = (JoinSet::new(), pin!(shutdown));
        loop {
            let next_quic = async { endpoint.as_ref()?.accept().await };
            tokio::select! {
                () = &mut shutdown => break,
                Some(_) = tasks.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((socket, address)) => if let Some(permit) = admission.admit(address.ip()) {
                        let accepting = tcp::accept(tls.clone(), socket).boxed();
                        tasks.spawn(context.clone().serve(accepting, address, permit));
                    },
                    // Most likely there are no file descriptors left. Some will be freed.
                    Err(error) => {
                        if metrics.may_log() {
                            tracing::warn!("cannot accept a connection: {error}");
                        }
                        tokio::time::sleep(Duration::from_millis(50)).await;
                    }
                },
                Some(incoming) = next_quic => {
                    let address = incoming.remote_address();
                    // Under load, a forged source address must not use up anyone's share.
                    if !incoming.remote_address_validated() && metrics.open.get() >= BUSY {
                        let _ = incoming.retry();
                    } else if let Some(permit) = admission.admit(address.ip()) {
                        tasks.spawn(context.clone().serve(quic::accept(incoming).boxed(), address, permit));
                    }
                }
            }
        }
        drop(listener);
        endpoint.inspect(|endpoint| endpoint.set_server_config(None));
        metrics.start_draining();
        context.advertiser.drain();
        let _ = tokio::time::timeout(limits.drain_time, tasks.join_all()).await;
    }
}

impl Context {
    async fn serve(
        self: Arc<Self>,
        accepting: BoxFuture<'static, Result<Connection, ConnectError>>,
        address: SocketAddr,
        _permit: Permit,
    ) {
        let established = async {
            let connection = accepting.await?;
            let link =
                Link::server(self.shared.link.clone(), connection.generation, Instant::now());
            let driver = Driver::new(
                link,
                connection,
                self.shared.clone(),
                self.advertiser.subscribe(),
                self.metrics.clone(),
            );
            driver.establish().await.map_err(ConnectError::Handshake)
        };
        let established =
            Box::pin(tokio::time::timeout(self.shared.link.session.handshake_timeout, established));
        let (mut driver, negotiated) =
            match established.await.unwrap_or(Err(ConnectError::TimedOut)) {
                Ok(established) => established,
                Err(error) => return self.log_failure(address, &error),
            };
        self.metrics.associations.inc();
        let peer = negotiated.peer.handle();
        tracing::debug!(%address, %peer, generation = %negotiated.generation, profile = %negotiated.profile, "established");
        if self.shared.access_log {
            driver.log_access(Visitor { address, peer });
        }
        if let Some(hook) = &self.hook {
            hook(driver.handle(negotiated, true));
        }
        let ending = driver.run().await;
        let is_ordinary =
            matches!(ending, Ending::Closed | Ending::ClosedByPeer | Ending::Transport(_));
        if is_ordinary {
            tracing::debug!(%address, %peer, "ended: {ending}");
        } else if self.metrics.may_log() {
            tracing::info!(%address, %peer, "ended an association: {ending}");
        }
    }

    fn log_failure(&self, address: SocketAddr, error: &ConnectError) {
        self.metrics.failed_handshakes.inc();
        match error {
            // A balancer's health check looks like this.
            ConnectError::Tls(_) => tracing::debug!(%address, "{error}"),
            _ if !self.metrics.may_log() => {}
            ConnectError::Handshake(Ending::Session(npamp_session::Error::WrongPeer(peer))) => {
                tracing::warn!(%address, %peer, "refused a peer that is not allowed");
            }
            ConnectError::Generation => {
                tracing::info!(%address, "a client offered no generation that is served")
            }
            _ => tracing::info!(%address, "{error}"),
        }
    }
}

const BACKLOG: u32 = 4096;
const BUSY: u64 = 64;
/// A server that takes no documents has no use for a larger frame.
const MAX_REQUEST_FRAME: usize = 128 << 10;
