//! The same verbs for a program without a runtime. Each type's `blocking` method gives its twin.
//!
//! They work on a thread of their own, so they may be called from any thread, even a runtime's.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use npamp_crypto::{PeerHandle, PublicKey};
use npamp_net::Locator;
use npamp_trust::Policy;
use tokio::runtime::Builder;

use crate::report::{
    Approved, Bound, Changes, Checked, Claims, Exported, Fetched, Listing, Mirrored, Opaque,
    Outcome, Published, Revoked, Synced, Updated, View,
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

/// Each verb runs its async twin to the end. An argument may be converted first, since only its
/// result can go to another thread.
macro_rules! verbs {
    ($owner:ident, $run:path; $(
        fn $verb:ident($($argument:ident: $kind:ty $(=> $convert:ident)?),*) -> $report:ty;
    )*) => {
        impl $owner {$(
            #[doc = concat!("See [`crate::", stringify!($owner), "::", stringify!($verb), "`].")]
            pub fn $verb(&self, $($argument: $kind),*) -> Result<$report> {
                $run(self.0.$verb($($argument$(.$convert())?),*))
            }
        )*}
    };
}

verbs! { Consumer, once;
    fn get(from: impl Into<Origin> => into, wanted: impl Into<Wanted> => into) -> Fetched;
    fn bundle(from: impl Into<Origin> => into, wanted: impl Into<Wanted> => into, external: External) -> View;
    fn mirror(from: impl Into<Origin> => into, dir: impl Into<PathBuf> => into) -> Mirrored;
    fn verify(path: impl AsRef<Path> => as_ref) -> Checked;
    fn verify_for(path: impl AsRef<Path> => as_ref, valid_for: Duration) -> Checked;
    fn inspect(from: impl Into<Origin> => into) -> Claims;
    fn get_opaque(from: &Locator, wanted: impl Into<Wanted> => into) -> Opaque;
    fn list(server: &Locator) -> Listing;
}

verbs! { Consumer, Watch::start;
    fn watch(from: impl Into<Origin> => into, wanted: impl Into<Wanted> => into) -> Watch<Fetched>;
    fn watch_mirror(from: impl Into<Origin> => into, dir: impl Into<PathBuf> => into) -> Watch<Mirrored>;
}

verbs! { Publisher, once;
    fn publish(path: impl AsRef<Path> => as_ref, draft: impl Into<Draft> => into) -> Published;
    fn countersign(path: impl AsRef<Path> => as_ref, policy: Policy) -> Published;
    fn revoke(dir: impl AsRef<Path> => as_ref, key: PeerHandle, serial: Option<u64>) -> Vec<Revoked>;
    fn sign(path: impl AsRef<Path> => as_ref) -> Vec<PathBuf>;
    fn bind(dir: impl AsRef<Path> => as_ref, working: PublicKey, grant: impl Into<Grant> => into) -> Vec<Bound>;
    fn export(path: impl AsRef<Path> => as_ref, out: impl Into<PathBuf> => into, earlier: Earlier) -> Exported;
    fn push(path: impl AsRef<Path> => as_ref, to: &Locator, proving: Proving, delivery: Delivery) -> ();
}

verbs! { Project, once;
    fn add(name: &str, pin: impl Into<Pin> => into) -> Approved;
    fn sync(commands: Commands) -> Vec<Synced>;
    fn check() -> Vec<Synced>;
    fn sync_pins(names: &[String], commands: Commands) -> Outcome<Vec<Synced>>;
    fn check_pins(names: &[String]) -> Outcome<Vec<Synced>>;
    fn diff_base(revision: &str, names: &[String]) -> Outcome<Changes>;
    fn update(names: &[String], commands: Commands, ask: impl FnMut(&str, &Changes) -> io::Result<bool> + Send) -> Outcome<Updated>;
    fn remove(names: &[String]) -> Vec<Approved>;
    fn diff(names: &[String], commands: Commands) -> Changes;
    fn pending(names: &[String]) -> Changes;
    fn approve(choices: &[String]) -> Vec<Approved>;
    fn approve_part(choices: &[String], part: &crate::Part) -> Vec<Approved>;
    fn plan(more: &[PathBuf]) -> crate::Plan;
    fn init(plan: crate::Plan, program: &Path) -> Outcome<Vec<crate::report::Guarded>>;
fn load(name: &str) -> Pinned;
}

verbs! { Service, Running::start; fn start() -> Running; }

verbs! { Inbox, Running::start; fn start() -> Running; }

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
