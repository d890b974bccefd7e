//! Fetching and checking documents.

mod collect;
mod gate;
mod inspect;
mod job;
mod verify;
mod view;
mod watch;

use std::future::ready;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use npamp_cc_doc::Incomplete;
use npamp_disc::Filter;
use npamp_net::{Locator, LocatorError};
use npamp_origin::{EarlierCopy, Origin as _, Subject, Verifier};
use npamp_store::{earlier_files, write_file};
use npamp_trust::Policy;

use self::collect::Collect;
pub(crate) use self::collect::Collected;
use self::gate::Gated;
pub use self::gate::{Candidate, Gate};
use self::inspect::Inspect;
pub use self::job::Wanted;
use self::job::{Job, Mirror};
use self::view::Bundling;
pub(crate) use self::view::bundle;
pub use self::watch::Watch;
use crate::dial::{Call, Caller};
use crate::keeper::{Keeper, Memory, is_pipe};
use crate::origin::{Followed, Reached, Snapshot, place_of, web};
use crate::report::{Checked, Claims, Fetched, Listing, Mirrored, Opaque, Via, View};
use crate::{Error, External, Misuse, Origin, Result, Settings, task};

/// Fetches documents from any [`Origin`], and gives or stores only what meets its policy.
///
/// It remembers the highest serial of each release in the folder for state, and refuses an older one.
/// It remembers each revocation there too.
#[derive(Clone)]
pub struct Consumer {
    keeper: Keeper,
    gate: Option<Gate>,
    as_of: Option<SystemTime>,
}

impl Consumer {
    /// A consumer with the default settings.
    pub fn new(policy: Policy) -> Self {
        Self { keeper: Keeper::new(policy), gate: None, as_of: None }
    }

    /// Replaces the default settings.
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.keeper.settings = settings;
        self
    }

    /// Neither reads nor keeps a history, so it accepts a **rollback** to any unexpired release,
    /// and a revoked key if the origin strips the revocation. Only a watch still remembers what it has seen.
    pub fn without_history(mut self) -> Self {
        self.keeper.memory = Memory::Nothing;
        self
    }

    /// Has a watch ask `gate` before each change to its copy.
    pub fn with_gate(self, gate: Gate) -> Self {
        Self { gate: Some(gate), ..self }
    }

    /// For a caller that knows by their digests which octets it wants. They may be old, and with a
    /// time they are verified as of then.
    pub(crate) fn restoring(mut self, as_of: Option<SystemTime>) -> Self {
        self.keeper.memory = Memory::Revocations;
        Self { as_of, ..self }
    }

    /// For a caller with a record of its own of whether these documents have had a release.
    pub(crate) fn reviewing(mut self) -> Self {
        self.keeper.memory = Memory::Releases;
        self
    }

    /// As [`mirror`](Self::mirror), but into memory. What `earlier` holds is not fetched again.
    pub(crate) async fn collect(&self, from: Origin, earlier: PathBuf) -> Result<Collected> {
        self.run(from, Collect { earlier }).await
    }

    /// Fetches and verifies one document, such as [`Role::Main`](crate::Role::Main).
    pub async fn get(&self, from: impl Into<Origin>, wanted: impl Into<Wanted>) -> Result<Fetched> {
        self.run(from.into(), wanted.into()).await
    }

    /// As [`get`](Self::get), with the verified files that the document refers to resolved into it.
    pub async fn bundle(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
        external: External,
    ) -> Result<View> {
        let mut consumer = self.clone();
        consumer.keeper.settings.external = external;
        consumer.run(from.into(), Bundling { wanted: wanted.into() }).await
    }

    /// Makes `dir` hold the main document, its sources and its tree, once all of them verify.
    ///
    /// If a loader would read anything more, that is [`Error::Uncovered`], unless the settings keep it.
    pub async fn mirror(
        &self,
        from: impl Into<Origin>,
        dir: impl Into<PathBuf>,
    ) -> Result<Mirrored> {
        self.run(from.into(), Mirror { dir: dir.into() }).await
    }

    /// As [`get`](Self::get), now and after each change.
    pub async fn watch(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
    ) -> Result<Watch<Fetched>> {
        self.follow(from.into(), wanted.into()).await
    }

    /// As [`mirror`](Self::mirror), now and after each change.
    pub async fn watch_mirror(
        &self,
        from: impl Into<Origin>,
        dir: impl Into<PathBuf>,
    ) -> Result<Watch<Mirrored>> {
        self.follow(from.into(), Mirror { dir: dir.into() }).await
    }

    /// Verifies a document with all that a loader would read from it. It is offline, and keeps no
    /// state: it applies the revocations seen before, but no serial.
    pub async fn verify(&self, path: impl AsRef<Path>) -> Result<Checked> {
        self.verify_for(path, Duration::ZERO).await
    }

    /// As [`verify`](Self::verify), and fails if a release or a key binding ends within `valid_for`.
    pub async fn verify_for(&self, path: impl AsRef<Path>, valid_for: Duration) -> Result<Checked> {
        let path = path.as_ref().to_owned();
        let keeper = self.keeper.clone();
        task::blocking_within(self.settings().timeout, move || {
            let Keeper { policy, settings, .. } = keeper.informed(None)?;
            verify::verify(&path, &policy, &settings, valid_for)
        })
        .await
    }

    /// What an origin's proofs claim, or those of one release, key binding or revocation file.
    ///
    /// **Nothing is checked against the policy**, and nothing is remembered.
    pub async fn inspect(&self, from: impl Into<Origin>) -> Result<Claims> {
        let settings = self.settings().clone();
        let from = from.into();
        self.check_headers(&from)?;
        match from {
            Origin::Folder(path) => {
                task::blocking_within(settings.timeout, move || inspect::local(&path, &settings))
                    .await
            }
            remote => {
                Self::new(Policy::digest_only()).with_settings(settings).run(remote, Inspect).await
            }
        }
    }

    /// Fetches a document in Class OPAQUE, which has no digest and no proofs. A policy with authors refuses that.
    pub async fn get_opaque(&self, from: &Locator, wanted: impl Into<Wanted>) -> Result<Opaque> {
        if self.keeper.policy.checks_authors() {
            return Err(LocatorError::Opaque.into());
        }
        self.check_headers(&from.into())?;
        let Wanted { role, file } = wanted.into();
        let call = Call::open(from, self.settings(), Caller::Anyone).await?;
        let via = Via::of(call.remote.association());
        let finish = |unverified| {
            let report = Opaque { via, unverified, file };
            task::blocking_within(self.settings().timeout, move || {
                if let Some(file) = &report.file {
                    write_file(file, &report.unverified.octets)?;
                }
                Ok(report)
            })
        };
        call.run(call.remote.pull_opaque(role), finish).await
    }

    /// What a server says that it offers.
    pub async fn list(&self, server: &Locator) -> Result<Listing> {
        let call = Call::open(server, self.settings(), Caller::Anyone).await?;
        let association = call.remote.association();
        let finish =
            |records: Vec<_>| ready(Ok(Listing::new(Via::of(association), &records, server)));
        call.run(association.list(Filter::default()), finish).await
    }

    /// The one path: reach the origin, verify what it gives, check the history, and store.
    async fn run<J: Job>(&self, from: Origin, job: J) -> Result<J::Report> {
        let consumer = self.informed(&from, &job).await?;
        let verifier = consumer.verifier(&job);
        let outcome = consumer.fetch_and_keep(from, job, &verifier).await;
        job::remember(&consumer.keeper, &verifier.recall).await;
        outcome
    }

    /// A header that cannot be sent must not look as if it were.
    fn check_headers(&self, from: &Origin) -> Result<(), Misuse> {
        if self.settings().headers.is_empty() || matches!(from, Origin::Web(_)) {
            return Ok(());
        }
        Err(Misuse::HeaderWithoutUrl)
    }

    async fn informed(&self, from: &Origin, job: &impl Job) -> Result<Self> {
        self.check_headers(from)?;
        let mut keeper = self.keeper.clone();
        keeper.places = vec![from.place()];
        // A folder remembers its own release, and a pipe holds nothing.
        let file = job.copy().filter(|copy| job.earlier_copy().is_none() && !is_pipe(copy));
        keeper.places.extend(file.map(place_of));
        if !keeper.heeds_revocations() {
            return Ok(Self { keeper, ..self.clone() });
        }
        let copy = job.earlier_copy().map(Path::to_owned);
        let keeper = task::blocking(move || keeper.informed(copy.as_deref())).await?;
        Ok(Self { keeper, ..self.clone() })
    }

    async fn fetch_and_keep<J: Job>(
        &self,
        from: Origin,
        job: J,
        verifier: &Verifier,
    ) -> Result<J::Report> {
        let subject = job.subject();
        let keep = |reached: &Reached, verified| {
            job::keep(
                job.clone(),
                self.keeper.clone(),
                reached.via(),
                reached.mapping().clone(),
                verified,
            )
        };
        match from {
            Origin::Server(locator) => {
                let call = Call::open(&locator, self.settings(), Caller::Anyone).await?;
                let reached = Reached::Server(call.remote.clone());
                call.run(subject.fetch(verifier, &reached), |verified| keep(&reached, verified))
                    .await
            }
            Origin::Web(url) => {
                let settings = self.settings();
                let client = web::client(&url, &self.keeper.policy, settings).await?;
                let transfer = async {
                    let reached = Reached::Web(if job.lacks_main() {
                        client.open_for_main(&url).await?
                    } else {
                        client.open(&url).await?
                    });
                    Ok::<_, Error>((subject.fetch(verifier, &reached).await?, reached))
                };
                // A request that runs out of time says more than this does, so it goes first.
                let limited =
                    tokio::time::timeout(settings.timeout.saturating_add(task::GRACE), transfer);
                let outcome = settings.events.during(limited, || client.transferred()).await;
                let (verified, reached) = outcome.map_err(|_| {
                    Error::Carriage(Incomplete::TimedOut(settings.timeout).into())
                })??;
                keep(&reached, verified).await
            }
            Origin::Folder(path) => {
                let Keeper { policy, settings, .. } = self.keeper.clone();
                let read = move || Snapshot::read(&path, &policy, &settings);
                let snapshot = task::blocking_within(self.settings().timeout, read).await?;
                let gaps = snapshot.loaded.uncovered.clone();
                let reached = Reached::Folder(Box::new(snapshot));
                let verified = subject.fetch(verifier, &reached).await?;
                keep(&reached, verified).await.map_err(|error| match error {
                    // The folder's reader knows why a file is not there, and what would bring it in.
                    Error::Uncovered(_) if !gaps.is_empty() => Error::Uncovered(gaps),
                    other => other,
                })
            }
        }
    }

    async fn follow<J: Gated>(&self, from: Origin, job: J) -> Result<Watch<J::Report>> {
        let consumer = self.informed(&from, &job).await?;
        let feed = Followed::new(from, &consumer.keeper.policy, self.settings()).await?;
        let verifier = consumer.verifier(&job);
        let recall = verifier.recall.clone();
        let updates = npamp_origin::watch(feed, job.subject(), verifier);
        Ok(Watch::new(updates, recall, job, consumer.keeper, consumer.gate))
    }

    fn verifier(&self, job: &impl Job) -> Verifier {
        let mut verifier = self.settings().verifier(&self.keeper.policy);
        verifier.as_of = self.as_of;
        let limit = verifier.bundle_size;
        if let Some(dir) = job.earlier_copy().map(Path::to_owned) {
            let known = self.settings().known();
            verifier.earlier_copy =
                Some(EarlierCopy::new(move || earlier_files(&dir, &known, limit)));
        }
        verifier
    }

    fn settings(&self) -> &Settings {
        &self.keeper.settings
    }
}
