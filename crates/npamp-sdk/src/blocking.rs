//! The same verbs for a program without a runtime. Each type's `blocking` method gives its twin.
//!
//! They work on a thread of their own, so they may be called from any thread, even a runtime's.

use std::path::{Path, PathBuf};

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_net::Locator;
use npamp_trust::Policy;
use tokio::runtime::Builder;

use crate::report::{
    Approved, Bound, Changes, Checked, Claims, Exported, Fetched, Listing, Mirrored, Opaque,
    Published, Revoked, Synced, View,
};
use crate::{
    Commands, Delivery, Draft, Earlier, Error, External, Grant, Origin, Pin, Pinned, Proving,
    Result, Wanted,
};

/// The twin of [`crate::Consumer`], which describes each verb.
#[derive(Clone)]
pub struct Consumer(crate::Consumer);

/// The twin of [`crate::Publisher`], which describes each verb.
#[derive(Clone)]
pub struct Publisher(crate::Publisher);

/// The twin of [`crate::Service`].
#[derive(Clone)]
pub struct Service(crate::Service);

/// The twin of [`crate::Inbox`].
#[derive(Clone)]
pub struct Inbox(crate::Inbox);

/// The twin of [`crate::Project`], which describes each verb.
#[derive(Clone)]
pub struct Project(crate::Project);

/// The twin of [`crate::Watch`], as an iterator.
pub struct Watch<T> {
    watch: crate::Watch<T>,
    runtime: Runtime,
}

/// The twin of [`crate::Running`]. It serves from threads of its own, until it is dropped.
pub struct Running {
    running: crate::Running,
    runtime: Runtime,
}

macro_rules! twins {
    ($($name:ident),*) => {$(
        impl crate::$name {
            /// The same verbs, for a program without a runtime.
            pub fn blocking(self) -> $name {
                $name(self)
            }
        }
    )*};
}

twins!(Consumer, Publisher, Service, Inbox, Project);

impl Consumer {
    /// See [`crate::Consumer::get`].
    pub fn get(&self, from: impl Into<Origin>, wanted: impl Into<Wanted>) -> Result<Fetched> {
        once(self.0.get(from.into(), wanted.into()))
    }

    /// See [`crate::Consumer::bundle`].
    pub fn bundle(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
        external: External,
    ) -> Result<View> {
        once(self.0.bundle(from.into(), wanted.into(), external))
    }

    /// See [`crate::Consumer::mirror`].
    pub fn mirror(&self, from: impl Into<Origin>, dir: impl Into<PathBuf>) -> Result<Mirrored> {
        once(self.0.mirror(from.into(), dir.into()))
    }

    /// See [`crate::Consumer::watch`].
    pub fn watch(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
    ) -> Result<Watch<Fetched>> {
        Watch::start(self.0.watch(from.into(), wanted.into()))
    }

    /// See [`crate::Consumer::watch_mirror`].
    pub fn watch_mirror(
        &self,
        from: impl Into<Origin>,
        dir: impl Into<PathBuf>,
    ) -> Result<Watch<Mirrored>> {
        Watch::start(self.0.watch_mirror(from.into(), dir.into()))
    }

    /// See [`crate::Consumer::verify`].
    pub fn verify(&self, path: impl AsRef<Path>) -> Result<Checked> {
        once(self.0.verify(path.as_ref()))
    }

    /// See [`crate::Consumer::verify_for`].
    pub fn verify_for(
        &self,
        path: impl AsRef<Path>,
        valid_for: std::time::Duration,
    ) -> Result<Checked> {
        once(self.0.verify_for(path.as_ref(), valid_for))
    }

    /// See [`crate::Consumer::inspect`].
    pub fn inspect(&self, from: impl Into<Origin>) -> Result<Claims> {
        once(self.0.inspect(from.into()))
    }

    /// See [`crate::Consumer::get_opaque`].
    pub fn get_opaque(&self, from: &Locator, wanted: impl Into<Wanted>) -> Result<Opaque> {
        once(self.0.get_opaque(from, wanted.into()))
    }

    /// See [`crate::Consumer::list`].
    pub fn list(&self, server: &Locator) -> Result<Listing> {
        once(self.0.list(server))
    }
}

impl Publisher {
    /// See [`crate::Publisher::publish`].
    pub fn publish(&self, path: impl AsRef<Path>, draft: impl Into<Draft>) -> Result<Published> {
        once(self.0.publish(path.as_ref(), draft.into()))
    }

    /// See [`crate::Publisher::countersign`].
    pub fn countersign(&self, path: impl AsRef<Path>, policy: Policy) -> Result<Published> {
        once(self.0.countersign(path.as_ref(), policy))
    }

    /// See [`crate::Publisher::revoke`].
    pub fn revoke(
        &self,
        dir: impl AsRef<Path>,
        key: PeerHandle,
        serial: Option<u64>,
    ) -> Result<Vec<Revoked>> {
        once(self.0.revoke(dir.as_ref(), key, serial))
    }

    /// See [`crate::Publisher::sign`].
    pub fn sign(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        once(self.0.sign(path.as_ref()))
    }

    /// See [`crate::Publisher::bind`].
    pub fn bind(
        &self,
        dir: impl AsRef<Path>,
        working: PublicKey,
        grant: impl Into<Grant>,
    ) -> Result<Vec<Bound>> {
        once(self.0.bind(dir.as_ref(), working, grant.into()))
    }

    /// See [`crate::Publisher::export`].
    pub fn export(
        &self,
        path: impl AsRef<Path>,
        out: impl Into<PathBuf>,
        earlier: Earlier,
    ) -> Result<Exported> {
        once(self.0.export(path.as_ref(), out.into(), earlier))
    }

    /// See [`crate::Publisher::push`].
    pub fn push(
        &self,
        path: impl AsRef<Path>,
        to: &Locator,
        proving: Proving,
        delivery: Delivery,
    ) -> Result<()> {
        once(self.0.push(path.as_ref(), to, proving, delivery))
    }
}

impl Project {
    /// See [`crate::Project::add`].
    pub fn add(&self, name: &str, pin: impl Into<Pin>) -> Result<Approved> {
        once(self.0.add(name, pin.into()))
    }

    /// See [`crate::Project::sync`].
    pub fn sync(&self, commands: Commands) -> Result<Vec<Synced>> {
        once(self.0.sync(commands))
    }

    /// See [`crate::Project::check`].
    pub fn check(&self) -> Result<Vec<Synced>> {
        once(self.0.check())
    }

    /// See [`crate::Project::diff`].
    pub fn diff(&self, names: &[String], commands: Commands) -> Result<Changes> {
        once(self.0.diff(names, commands))
    }

    /// See [`crate::Project::approve`].
    pub fn approve(&self, choices: &[String]) -> Result<Vec<Approved>> {
        once(self.0.approve(choices))
    }

    /// See [`crate::Project::load`].
    pub fn load(&self, name: &str) -> Result<Pinned> {
        once(self.0.load(name))
    }
}

impl Service {
    /// See [`crate::Service::start`].
    pub fn start(&self) -> Result<Running> {
        Running::start(self.0.start())
    }
}

impl Inbox {
    /// See [`crate::Inbox::start`].
    pub fn start(&self) -> Result<Running> {
        Running::start(self.0.start())
    }
}

impl<T: Send> Watch<T> {
    fn start(watch: impl Future<Output = Result<crate::Watch<T>>> + Send) -> Result<Self> {
        // A worker keeps the association alive between two calls.
        let runtime = Runtime::new(Builder::new_multi_thread().worker_threads(1))?;
        Ok(Self { watch: runtime.run(watch)??, runtime })
    }
}

impl<T: Send + 'static> Iterator for Watch<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.runtime.run(self.watch.next()).unwrap_or_else(|error| Some(Err(error)))
    }
}

impl Running {
    fn start(running: impl Future<Output = Result<crate::Running>> + Send) -> Result<Self> {
        let runtime = Runtime::new(&mut Builder::new_multi_thread())?;
        Ok(Self { running: runtime.run(running)??, runtime })
    }

    /// See [`crate::Running::drain`].
    pub fn drain(&self) -> Result<()> {
        self.runtime.run(self.running.drain())
    }
}

/// For the locator, the addresses and reloading, none of which waits.
impl std::ops::Deref for Running {
    type Target = crate::Running;

    fn deref(&self) -> &crate::Running {
        &self.running
    }
}

/// The twin of [`crate::mcp`].
pub mod mcp {
    use crate::mcp::Server;
    use crate::{Result, Settings};

    /// See [`crate::mcp::capture`].
    pub fn capture(server: &Server, settings: &Settings) -> Result<bytes::Bytes> {
        super::once(crate::mcp::capture(server, settings))
    }
}

fn once<T: Send>(verb: impl Future<Output = Result<T>> + Send) -> Result<T> {
    Runtime::new(&mut Builder::new_current_thread())?.run(verb)?
}

/// Present until it is dropped.
struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    fn new(builder: &mut Builder) -> Result<Self> {
        Ok(Self(Some(builder.enable_all().build().map_err(Error::System)?)))
    }

    /// tokio panics if one of its own threads blocks on a future, so a fresh thread does.
    fn run<T: Send>(&self, future: impl Future<Output = T> + Send) -> Result<T> {
        let runtime = self.0.as_ref().expect("only `drop` takes it");
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().spawn_scoped(scope, || runtime.block_on(future));
            Ok(thread
                .map_err(Error::System)?
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

impl Drop for Runtime {
    /// A name lookup or a pipe that hangs must not hold up the caller.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
