//! Serving documents, and keeping them in step with where they came from.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use npamp_cc_doc::{Authorizer, Effect, Request, Route};
use npamp_crypto::PeerHandle;
use npamp_model::Format;
use npamp_net::{Config, Folders, Mappings, Provider};
use npamp_store::Loader;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::running::Chores;
use super::{Listening, Running};
use crate::s3::Bucket;
use crate::{Misuse, Proving, Result, Settings, mappings, s3, task};

/// Serves documents over N-PAMP, and reloads them as they change.
#[derive(Clone)]
#[non_exhaustive]
pub struct Service {
    /// A document, its folder, a folder of such folders, or `s3://bucket/prefix`.
    pub path: PathBuf,
    /// The only peers to serve. Where a mapping restricts some sources, anyone gets the others.
    pub allow: Vec<PeerHandle>,
    /// Serves the entries of these mappings as well as those of the settings' one.
    pub more_mappings: Vec<Arc<dyn Format>>,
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
    /// One of each for every mapping, and so never empty.
    routes: Vec<Route>,
    loaders: Vec<Loader>,
}

/// Gives these peers alone a mapping's restricted sources, and all of a mapping that has none.
struct Allowed(Vec<PeerHandle>);

impl Service {
    /// Serves `path` to anyone, on a free port of loopback.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            allow: Vec::new(),
            more_mappings: Vec::new(),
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
        let Prepared { mut config, routes, mut loaders } =
            task::blocking(move || service.prepare()).await?;
        let mut chores = Chores::default();
        if let Some(url) = self.bucket_url() {
            let served = loaders.iter().map(|loader| loader.mapping.clone()).collect();
            let mappings = Mappings::new(served, self.settings.known());
            for (route, loader) in routes.into_iter().zip(loaders) {
                let bucket = self.open_bucket(url, loader, mappings.clone(), &mut chores).await?;
                config = offer(config, route, bucket, &mut chores);
            }
        } else {
            let path = self.path.clone();
            let first = loaders.remove(0);
            let known = self.settings.known();
            let open = move || Ok(Folders::open_several(first, loaders, known, &path)?);
            let folders = task::blocking(open).await?;
            for (route, catalog) in routes.into_iter().zip(folders.catalogs()) {
                config = offer(config, route, catalog, &mut chores);
            }
            chores.tasks.spawn(follow_folders(folders, chores.reload.subscribe()));
        }
        Running::start(config, &self.listening, chores).await
    }

    async fn open_bucket(
        &self,
        url: &str,
        loader: Loader,
        mappings: Mappings,
        chores: &mut Chores,
    ) -> Result<Bucket> {
        let cache_size = self.cache_size / (1 + self.more_mappings.len() as u64);
        let mapping = loader.mapping.name();
        let bucket = s3::open(url, loader, cache_size, mappings)?;
        match s3::refresh(&bucket).await? {
            0 => tracing::warn!(mapping, "{url} has no documents yet"),
            entries => tracing::info!(mapping, entries, "listed {url}"),
        }
        chores.tasks.spawn(follow_bucket(bucket.clone(), self.poll, chores.reload.subscribe()));
        Ok(bucket)
    }

    fn prepare(&self) -> Result<Prepared> {
        let settings = &self.settings;
        self.listening.advertised()?;
        let mut config = self.listening.config(settings)?;
        let mappings = self.mappings()?;
        if mappings.iter().any(|mapping| !mapping.restricted_sources().is_empty()) {
            config.carriage.authorizer = Arc::new(Allowed(self.allow.clone()));
        } else if !self.allow.is_empty() {
            config.session.peers = Some(self.allow.clone());
        }
        let loader = |mapping: &Arc<dyn Format>| {
            let mut loader = settings.loader(mapping.clone());
            // It would serve a catalog as one document, with all else that lies in it.
            loader.takes_any_folder = false;
            self.proving.apply(loader, settings)
        };
        let loaders = mappings.iter().map(loader).collect::<Result<_>>()?;
        Ok(Prepared { config, routes: self.listening.routes(&mappings, settings)?, loaders })
    }

    /// Each once, in their order.
    fn mappings(&self) -> Result<Vec<Arc<dyn Format>>> {
        let mut all = vec![match self.bucket_url() {
            Some(_) => self.settings.mapping.clone().unwrap_or_else(mappings::default),
            None => self.settings.loader_for(&self.path)?.mapping,
        }];
        for mapping in &self.more_mappings {
            if all.iter().all(|earlier| earlier.name() != mapping.name()) {
                all.push(mapping.clone());
            }
        }
        if all.len() > 1 && self.path.is_file() {
            return Err(Misuse::MappingsOfAFile.into());
        }
        Ok(all)
    }

    fn bucket_url(&self) -> Option<&str> {
        self.path.to_str().filter(|path| path.starts_with("s3://"))
    }
}

/// Serves in Class DOC, and in Class OPAQUE too where the protocol id leaves room for it.
fn offer(
    config: Config,
    route: Route,
    provider: impl Provider + Clone,
    chores: &mut Chores,
) -> Config {
    chores.conditions.insert(route.mapping().name(), provider.condition());
    let opaque = Route::opaque(route.mapping().clone(), route.protocol_id());
    let config = config.serve(route, provider.clone());
    if let Ok(opaque) = opaque { config.serve(opaque, provider) } else { config }
}

impl Authorizer for Allowed {
    fn authorize(&self, request: &Request<'_>, effect: Effect) -> Result<(), String> {
        if self.0.contains(&request.peer) {
            return Ok(());
        }
        if !self.0.is_empty() && request.mapping.restricted_sources().is_empty() {
            return Err("this document is only for allowed peers".into());
        }
        ().authorize(request, effect)
    }
}

async fn follow_folders(mut folders: Folders, mut reload: watch::Receiver<()>) {
    let mut pause = Duration::from_millis(100);
    loop {
        let is_asked = timeout(pause, reload.changed()).await.is_ok();
        let refreshed = spawn_blocking(move || (folders.refresh(is_asked), folders)).await;
        (pause, folders) = match refreshed {
            Ok(next) => next,
            // Only a runtime that is shutting down cancels it.
            Err(error) if error.is_cancelled() => return,
            Err(error) => return tracing::error!("nothing is reloaded from now on: {error}"),
        };
    }
}

async fn follow_bucket(bucket: Bucket, poll: Duration, mut reload: watch::Receiver<()>) {
    let mut was_up = true;
    loop {
        let _ = timeout(poll, reload.changed()).await;
        let outcome = s3::refresh(&bucket).await;
        match &outcome {
            Err(error) if was_up => tracing::warn!("only what is cached is served: {error}"),
            Ok(_) if !was_up => tracing::info!("the store answers again"),
            _ => {}
        }
        was_up = outcome.is_ok();
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use futures_util::FutureExt;
    use npamp_map_agents_json::AgentsJson;
    use npamp_store::Loader;
    use tokio::runtime::Runtime;

    use super::*;

    #[test]
    fn a_reload_that_meets_the_runtime_s_end_logs_nothing() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("agents.json"), "{}").unwrap();
        let served = Folders::open(Loader::new(AgentsJson), root.path()).unwrap();
        let (ask, asked) = watch::channel(());
        ask.send_replace(());

        let runtime = Runtime::new().unwrap();
        let ended = runtime.handle().clone();
        drop(runtime);
        let _within = ended.enter();

        let log = root.path().join("log");
        let logger = tracing_subscriber::fmt().with_writer(File::create(&log).unwrap()).finish();
        let outcome = tracing::subscriber::with_default(logger, || {
            follow_folders(served, asked).now_or_never()
        });
        assert_eq!(outcome, Some(()));
        assert_eq!(fs::read_to_string(log).unwrap(), "");
    }
}
