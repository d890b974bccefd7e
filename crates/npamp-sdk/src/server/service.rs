use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{Authorizer, Effect, Request, Route};
use npamp_crypto::PeerHandle;
use npamp_net::{Config, Folders, Provider};
use npamp_store::Loader;

use super::running::Chores;
use super::{Listening, Running, reload};
use crate::{Proving, Result, Settings, mappings, s3, task};

/// Serves documents over N-PAMP, and reloads them as they change.
#[derive(Clone)]
#[non_exhaustive]
pub struct Service {
    /// A document, its folder, a folder of such folders, or `s3://bucket/prefix`.
    pub path: PathBuf,
    /// The only peers to serve. Where a mapping restricts some sources, anyone gets the others.
    pub allow: Vec<PeerHandle>,
    /// The proofs to add to those in the folder.
    pub proving: Proving,
    /// How to accept associations.
    pub listening: Listening,
    /// For a bucket, the most octets of documents to keep in memory.
    pub cache_size: u64,
    /// For a bucket, how often to list it.
    pub poll: Duration,
    /// The mapping, identity, limits and state.
    pub settings: Settings,
}

/// What a service has read from the disk before it listens.
struct Prepared {
    config: Config,
    route: Route,
    loader: Loader,
}

/// Gives a mapping's restricted sources to these peers only.
struct Allowed(Vec<PeerHandle>);

impl Service {
    /// Serves `path` to anyone, on a free port of loopback.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            allow: Vec::new(),
            proving: Proving::default(),
            listening: Listening::default(),
            cache_size: 256 << 20,
            poll: Duration::from_secs(2),
            settings: Settings::default(),
        }
    }

    /// Replaces the default settings.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Loads the documents, and listens. A lone document with a stale proof is an error.
    pub async fn start(&self) -> Result<Running> {
        let service = self.clone();
        let Prepared { config, route, loader } = task::blocking(move || service.prepare()).await?;
        let mut chores = Chores::default();
        let config = if let Some(url) = self.bucket_url() {
            let bucket = s3::open(url, loader, self.cache_size)?;
            match s3::refresh(&bucket).await? {
                0 => tracing::warn!("{url} has no documents yet"),
                entries => tracing::info!(entries, "listed {url}"),
            }
            chores.tasks.spawn(reload::bucket(bucket.clone(), self.poll, chores.reload.clone()));
            offer(config, route, bucket)
        } else {
            let path = self.path.clone();
            let folders = task::blocking(move || Ok(Folders::open(loader, &path)?)).await?;
            let catalog = folders.catalog();
            chores.tasks.spawn(reload::folders(folders, chores.reload.clone()));
            offer(config, route, catalog)
        };
        Running::start(config, &self.listening, chores).await
    }

    fn prepare(&self) -> Result<Prepared> {
        let settings = &self.settings;
        let mut config = self.listening.config(settings)?;
        let loader = match self.bucket_url() {
            Some(_) => settings.loader(settings.mapping.clone().unwrap_or_else(mappings::default)),
            None => settings.loader_for(&self.path)?,
        };
        let loader = self.proving.apply(loader, settings)?;
        if !loader.mapping.restricted_sources().is_empty() {
            config.carriage.authorizer = Arc::new(Allowed(self.allow.clone()));
        } else if !self.allow.is_empty() {
            config.session.peers = Some(self.allow.clone());
        }
        let route = self.listening.route(loader.mapping.clone(), settings)?;
        Ok(Prepared { config, route, loader })
    }

    fn bucket_url(&self) -> Option<&str> {
        self.path.to_str().filter(|path| path.starts_with("s3://"))
    }
}

/// Serves in Class DOC, and in Class OPAQUE too where the protocol id leaves room for it.
fn offer(config: Config, route: Route, provider: impl Provider + Clone) -> Config {
    let opaque = Route::opaque(route.mapping().clone(), route.protocol_id());
    let config = config.serve(route, provider.clone());
    if let Ok(opaque) = opaque { config.serve(opaque, provider) } else { config }
}

impl Authorizer for Allowed {
    fn authorize(&self, request: &Request<'_>, effect: Effect) -> Result<(), String> {
        if self.0.contains(&request.peer) { Ok(()) } else { ().authorize(request, effect) }
    }
}
