//! Fetching and checking documents.

mod copy;
mod verify;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use npamp_cc_doc::{DocumentSet, Proof, Role};
use npamp_crypto::Registry;
use npamp_disc::Filter;
use npamp_model::Bundled;
use npamp_net::{Locator, LocatorError};
use npamp_origin::{EarlierCopy, Subject, Verifier, Whole};
use npamp_store::{FileSet, Trees, earlier_files, layout, read_file, write_file};
use npamp_trust::{Policy, VerifiedBundle};

pub use self::copy::Wanted;
use self::copy::{Kept, Mirror};
pub use self::watch::{Candidate, Gate, Watch};
use crate::acceptor::{Acceptor, Memory, is_pipe};
use crate::coverage;
use crate::dial::{Call, Caller};
use crate::origin::{Arrival, place_of};
use crate::report::{
    Checked, Claims, Document, Fetched, Listing, Mirrored, Opaque, References, Via, View,
};
use crate::{External, Misuse, Origin, Result, Settings, task, views};

/// Fetches documents from any [`Origin`], and gives or stores only what meets its policy.
///
/// It remembers the highest serial of each release in the folder for state, and refuses an older one.
/// It remembers each revocation there too.
#[derive(Clone)]
pub struct Consumer {
    acceptor: Acceptor,
    gate: Option<Gate>,
    as_of: Option<SystemTime>,
}

/// One fetch or watch, with all that was remembered before it.
#[derive(Clone)]
struct Run {
    acceptor: Acceptor,
    verifier: Verifier,
}

/// Documents that have met the policy, and that no history has seen yet.
pub(crate) struct Collected {
    pub(crate) arrival: Arrival<VerifiedBundle>,
    acceptor: Acceptor,
}

impl Collected {
    /// Refuses a rollback, and else remembers the release. It blocks.
    pub(crate) fn accept(&self) -> Result<()> {
        let all = &self.arrival.verified;
        self.acceptor.keep_document(all.main(), &[], None)?;
        self.acceptor.warn_of_unchecked(all.documents().map(|(_, verified)| verified));
        Ok(())
    }
}

impl Consumer {
    /// A consumer with the default settings.
    pub fn new(policy: Policy) -> Self {
        Self { acceptor: Acceptor::new(policy), gate: None, as_of: None }
    }

    /// Replaces the default settings.
    pub fn with_settings(mut self, settings: Settings) -> Self {
        self.acceptor.settings = settings;
        self
    }

    /// Neither reads nor keeps a history, so it accepts a **rollback** to any unexpired release,
    /// and a revoked key if the origin strips the revocation. Only a watch still remembers what it has seen.
    pub fn without_history(mut self) -> Self {
        self.acceptor.memory = Memory::Nothing;
        self
    }

    /// Has a watch ask `gate` before each change to its copy.
    pub fn with_gate(self, gate: Gate) -> Self {
        Self { gate: Some(gate), ..self }
    }

    /// For a caller with a record of its own. With a time, documents are verified as of then.
    pub(crate) fn remembering(mut self, memory: Memory, as_of: Option<SystemTime>) -> Self {
        self.acceptor.memory = memory;
        Self { as_of, ..self }
    }

    /// As [`mirror`](Self::mirror), but into memory, and with no look at references. Nothing that is
    /// `held` is fetched again, and the revocations in the stored folder `dir` apply.
    pub(crate) async fn collect(
        &self,
        from: Origin,
        dir: &Path,
        held: FileSet,
    ) -> Result<Collected> {
        let mut run = self.prepare(&from, None, Some(dir)).await?;
        // Unsigned documents are mostly plain ones, which no index spares.
        let lacks_main = held == FileSet::default() || !self.acceptor.policy.checks_authors();
        let files = move || held.iter().map(|(_, it)| DocumentSet::file(it.clone())).collect();
        run.verifier.earlier_copy = Some(EarlierCopy(Arc::new(files)));
        Ok(Collected { arrival: run.fetch(from, Whole, lacks_main).await?, acceptor: run.acceptor })
    }

    /// Fetches and verifies one document, such as [`Role::Main`](crate::Role::Main).
    pub async fn get(&self, from: impl Into<Origin>, wanted: impl Into<Wanted>) -> Result<Fetched> {
        let (from, wanted) = (from.into(), wanted.into());
        let file = wanted.file.clone();
        let run = self.prepare(&from, file.as_deref(), None).await?;
        let arrival = run.fetch(from, wanted.role.clone(), wanted.role == Role::Main).await?;
        run.acceptor.run(file.as_deref(), move |acceptor| wanted.keep(acceptor, arrival)).await
    }

    /// As [`get`](Self::get), with the verified files that the document refers to resolved into it.
    pub async fn bundle(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
        external: External,
    ) -> Result<View> {
        let (from, wanted) = (from.into(), wanted.into());
        let file = wanted.file.clone();
        let mut run = self.prepare(&from, file.as_deref(), None).await?;
        run.acceptor.settings.external = external;
        let arrival = run.fetch(from, Whole, true).await?;
        run.acceptor
            .run(file.as_deref(), move |acceptor| keep_view(acceptor, arrival, wanted))
            .await
    }

    /// Makes `dir` hold the main document, its sources and its tree, once all of them verify.
    ///
    /// If a loader would read anything more, that is [`Error::Uncovered`](crate::Error::Uncovered), unless the settings keep it.
    pub async fn mirror(
        &self,
        from: impl Into<Origin>,
        dir: impl Into<PathBuf>,
    ) -> Result<Mirrored> {
        let (from, dir) = (from.into(), dir.into());
        let run = self.prepare(&from, None, Some(&dir)).await?;
        let arrival = run.fetch(from, Whole, !dir.exists()).await?;
        run.acceptor.run(None, move |acceptor| Mirror(dir).keep(acceptor, arrival)).await
    }

    /// As [`get`](Self::get), now and after each change.
    pub async fn watch(
        &self,
        from: impl Into<Origin>,
        wanted: impl Into<Wanted>,
    ) -> Result<Watch<Fetched>> {
        let (from, wanted) = (from.into(), wanted.into());
        let run = self.prepare(&from, wanted.path(), None).await?;
        Watch::start(from, wanted, run, self.gate.clone()).await
    }

    /// As [`mirror`](Self::mirror), now and after each change.
    pub async fn watch_mirror(
        &self,
        from: impl Into<Origin>,
        dir: impl Into<PathBuf>,
    ) -> Result<Watch<Mirrored>> {
        let (from, dir) = (from.into(), dir.into());
        let run = self.prepare(&from, None, Some(&dir)).await?;
        Watch::start(from, Mirror(dir), run, self.gate.clone()).await
    }

    /// Verifies a document with all that a loader would read from it. It is offline, and keeps no
    /// state: it applies the revocations seen before, but no serial.
    pub async fn verify(&self, path: impl AsRef<Path>) -> Result<Checked> {
        self.verify_for(path, Duration::ZERO).await
    }

    /// As [`verify`](Self::verify), and fails if a release or a key binding ends within `valid_for`.
    pub async fn verify_for(&self, path: impl AsRef<Path>, valid_for: Duration) -> Result<Checked> {
        let path = path.as_ref().to_owned();
        let acceptor = self.acceptor.clone();
        task::blocking_within(self.settings().timeout, move || {
            verify::verify(&path, &acceptor.informed(None)?, valid_for)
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
        if let Origin::Folder(path) = from {
            return task::blocking_within(settings.timeout, move || claims_at(&path, &settings))
                .await;
        }
        let verifier =
            Verifier::within(Policy::digest_only(), Registry::default(), &settings.limits());
        let arrival = from.fetch(&Role::Main, &verifier, &settings, true).await?;
        Ok(Claims::of_document(arrival.verified.set()))
    }

    /// Fetches a document in Class OPAQUE, which has no digest and no proofs. A policy with authors refuses that.
    pub async fn get_opaque(&self, from: &Locator, wanted: impl Into<Wanted>) -> Result<Opaque> {
        if self.acceptor.policy.checks_authors() {
            return Err(LocatorError::Opaque.into());
        }
        self.check_headers(&from.into())?;
        let Wanted { role, file } = wanted.into();
        let call = Call::open(from, self.settings(), Caller::Anyone).await?;
        let via = Via::of(call.remote.association());
        let report =
            Opaque { via, unverified: call.run(call.remote.pull_opaque(role)).await?, file };
        task::blocking_within(self.settings().timeout, move || {
            if let Some(file) = &report.file {
                write_file(file, &report.unverified.octets)?;
            }
            Ok(report)
        })
        .await
    }

    /// What a server says that it offers.
    pub async fn list(&self, server: &Locator) -> Result<Listing> {
        let call = Call::open(server, self.settings(), Caller::Anyone).await?;
        let association = call.remote.association();
        let records = call.run(association.list(Filter::default())).await?;
        Ok(Listing::new(Via::of(association), &records, server))
    }

    /// A header that cannot be sent must not look as if it were.
    fn check_headers(&self, from: &Origin) -> Result<(), Misuse> {
        if self.settings().headers.is_empty() || matches!(from, Origin::Web(_)) {
            return Ok(());
        }
        Err(Misuse::HeaderWithoutUrl)
    }

    /// For a copy in `file`, or in the folder `dir`, whose files need not be fetched again.
    async fn prepare(&self, from: &Origin, file: Option<&Path>, dir: Option<&Path>) -> Result<Run> {
        self.check_headers(from)?;
        let mut acceptor = self.acceptor.clone();
        // A folder remembers its own release, and a pipe holds nothing.
        acceptor.places = vec![from.place()];
        acceptor.places.extend(file.filter(|file| !is_pipe(file)).map(place_of));
        let dir = dir.map(Path::to_owned);
        if acceptor.heeds_revocations() {
            let dir = dir.clone();
            acceptor = task::blocking(move || acceptor.informed(dir.as_deref())).await?;
        }

        let limits = self.settings().limits();
        let mut verifier = Verifier::within(acceptor.policy.clone(), Registry::default(), &limits);
        verifier.as_of = self.as_of;
        let known = self.settings().known();
        verifier.earlier_copy = dir.map(|dir| {
            EarlierCopy(Arc::new(move || earlier_files(&dir, &known, limits.bundle_size())))
        });
        Ok(Run { acceptor, verifier })
    }

    fn settings(&self) -> &Settings {
        &self.acceptor.settings
    }
}

impl Run {
    async fn fetch<S: Subject>(
        &self,
        from: Origin,
        subject: S,
        lacks_main: bool,
    ) -> Result<Arrival<S::Verified>> {
        let outcome =
            from.fetch(&subject, &self.verifier, &self.acceptor.settings, lacks_main).await;
        self.remember_revocations().await;
        outcome
    }

    /// Stores those that its fetches have come across, whatever became of the documents.
    async fn remember_revocations(&self) {
        let seen = self.verifier.revocations();
        if !seen.is_empty() {
            let acceptor = self.acceptor.clone();
            // The acceptor warns of its own failure.
            drop(tokio::task::spawn_blocking(move || acceptor.remember(&seen)).await);
        }
    }
}

fn keep_view(
    acceptor: &Acceptor,
    arrival: Arrival<VerifiedBundle>,
    wanted: Wanted,
) -> Result<View> {
    let Wanted { role, file } = wanted;
    let all = &arrival.verified;
    let Some((_, verified)) = all.documents().find(|(found, _)| **found == role) else {
        return Err(
            npamp_cc_doc::Error::not_delivered(format!("{role} is not offered here")).into()
        );
    };
    coverage::check_is_whole(all)?;
    let (snapshot, served_at) = (arrival.snapshot()?, arrival.via.plain_url());
    let external = acceptor.settings.external;
    let Bundled { json, external, .. } =
        views::bundle(&*arrival.format, &snapshot, &role, served_at.as_ref(), external)?;
    let references = References::of(all.references(), !external.is_empty());
    acceptor.keep_document(verified, &json, file.as_deref())?;
    acceptor.warn_of_unchecked([verified]);
    let document = Document::new(role, verified.clone(), (&arrival.via).into());
    Ok(View { via: arrival.via, document, json, external, references, file })
}

/// A folder is shown even if its files do not match their proofs, since that is when one looks.
fn claims_at(path: &Path, settings: &Settings) -> Result<Claims> {
    if let Some(alg) = layout::statement_kind(&path.to_string_lossy()) {
        return Ok(Claims::of_proofs(&[Proof::new(alg, read_file(path, settings.max_size)?)]));
    }
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    Ok(Claims::of_folder(&loader.load_path(path)?))
}
