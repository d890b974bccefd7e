use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use npamp_cc_doc::{Authorizer, Effect, Request, Route};
use npamp_crypto::PeerHandle;
use npamp_net::{Config, Folders, Provider};
use npamp_store::Loader;
use tokio::signal::unix::{Signal, SignalKind};

use crate::daemon;
use crate::failure::{Failure, Result};
use crate::options::{Documents, Listen, Proving};

#[derive(Args)]
pub(crate) struct Serve {
    /// A document, its folder, a folder of such folders, or s3://bucket/prefix
    #[arg(env = "NPAMP_PATH")]
    path: PathBuf,
    /// Serve only this peer; for A2A, anyone gets the card, and only these the extended card
    #[arg(long, env = "NPAMP_ALLOW", value_name = "HANDLE", value_delimiter = ',')]
    allow: Vec<PeerHandle>,
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    proving: Proving,
    #[command(flatten)]
    listen: Listen,
    #[cfg(feature = "s3")]
    #[command(flatten)]
    storage: crate::s3::Storage,
}

/// Gives a mapping's restricted sources to these peers only.
struct Allowed(Vec<PeerHandle>);

impl Serve {
    pub(crate) async fn run(self) -> Result {
        let loader = self.documents.loader();
        let mut config = self.listen.config(loader.max_size)?;
        let loader = self.proving.apply(loader, &config.session.identities)?;
        if !loader.mapping.restricted_sources().is_empty() {
            config.carriage.authorizer = Arc::new(Allowed(self.allow.clone()));
        } else if !self.allow.is_empty() {
            config.session.peers = Some(self.allow.clone());
        }
        let agreement = self.listen.agreement(&*loader.mapping)?;
        let route = Route::new(loader.mapping.clone(), agreement).map_err(Failure::usage)?;
        let hangup = daemon::listen(SignalKind::hangup())?;
        let config = match self.path.to_str().filter(|path| path.starts_with("s3://")) {
            #[cfg(feature = "s3")]
            Some(url) => offer(config, route, self.storage.open(url, loader, hangup).await?),
            #[cfg(not(feature = "s3"))]
            Some(_) => {
                return Err(Failure::usage("this build has no object storage")
                    .hint("install it with `--features s3`"));
            }
            None => offer(config, route, self.open(loader, hangup)?),
        };
        self.listen.run(config).await
    }

    fn open(&self, loader: Loader, mut hangup: Signal) -> Result<npamp_net::Catalog> {
        let mut folders = Folders::open(loader, &self.path)?;
        let catalog = folders.catalog();
        let (reload, signalled) = std::sync::mpsc::sync_channel(1);
        tokio::spawn(async move {
            while hangup.recv().await.is_some() {
                let _ = reload.try_send(());
            }
        });
        let reloading = std::thread::Builder::new().spawn(move || {
            let mut pause = Duration::from_millis(100);
            loop {
                pause = match signalled.recv_timeout(pause) {
                    Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => return,
                    signal => folders.refresh(signal.is_ok()),
                };
            }
        });
        reloading.map(|_| catalog).map_err(Failure::local)
    }
}

/// Serves in Class DOC, and in Class OPAQUE too where the protocol id leaves room for it.
fn offer(config: Config, route: Route, provider: impl Provider + Clone) -> Config {
    let opaque = Route::opaque(route.mapping().clone(), route.protocol_id());
    let config = config.serve(route, provider.clone());
    if let Ok(opaque) = opaque { config.serve(opaque, provider) } else { config }
}

impl Authorizer for Allowed {
    fn authorize(&self, request: &Request<'_>, effect: Effect) -> std::result::Result<(), String> {
        if self.0.contains(&request.peer) { Ok(()) } else { ().authorize(request, effect) }
    }
}
