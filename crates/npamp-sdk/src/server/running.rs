use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use npamp_net::{Config, Locator, Server};
use tokio::net::TcpListener;
use tokio::sync::{Notify, SetOnce};
use tokio::task::JoinSet;

use super::{Listening, metrics};
use crate::{Error, Result};

/// A server at work. Dropping it stops it at once, and ends every association.
pub struct Running {
    locator: Locator,
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    reload: Arc<Notify>,
    drain: Arc<Notify>,
    stopped: Arc<SetOnce<()>>,
    _tasks: JoinSet<()>,
}

/// What a server does besides answering.
#[derive(Default)]
pub(super) struct Chores {
    pub(super) tasks: JoinSet<()>,
    pub(super) reload: Arc<Notify>,
}

impl Running {
    pub(super) async fn start(
        config: Config,
        listening: &Listening,
        chores: Chores,
    ) -> Result<Self> {
        let Chores { mut tasks, reload } = chores;
        let server = bind(config, listening).await.map_err(cannot_listen(&listening.address))?;
        let mut metrics_address = None;
        if let Some(address) = &listening.metrics {
            let listener = TcpListener::bind(address).await.map_err(cannot_listen(address))?;
            metrics_address = Some(listener.local_addr().map_err(cannot_listen(address))?);
            tasks.spawn(metrics::serve(listener, server.metrics()));
        }
        let locator = server.locators().remove(0);
        let address = server.local_addr();
        let drain = Arc::new(Notify::new());
        let stopped = Arc::new(SetOnce::new());
        tasks.spawn(serve(server, drain.clone(), stopped.clone()));
        Ok(Self { locator, address, metrics_address, reload, drain, stopped, _tasks: tasks })
    }

    /// What a consumer needs to reach it.
    pub fn locator(&self) -> &Locator {
        &self.locator
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where `/metrics` and `/health` are, if they were asked for.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Has it read every entry again now. It notices changes by itself too.
    pub fn reload(&self) {
        self.reload.notify_one();
    }

    /// Stops accepting, and waits until the transfers in progress have finished or run out of time.
    pub async fn drain(&self) {
        self.drain.notify_one();
        self.stopped.wait().await;
    }
}

async fn bind(config: Config, listening: &Listening) -> io::Result<Server> {
    let server = Server::bind(&listening.address, config).await?.with_limits(listening.limits);
    if listening.quic { server.with_quic() } else { Ok(server) }
}

async fn serve(server: Server, drain: Arc<Notify>, stopped: Arc<SetOnce<()>>) {
    server.run_until(drain.notified()).await;
    let _ = stopped.set(());
}

fn cannot_listen(address: &str) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Listen { address: address.into(), cause }
}
