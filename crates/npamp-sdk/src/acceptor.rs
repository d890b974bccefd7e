//! Refusing rollbacks and revoked signers, and writing what was accepted.

use std::path::Path;
use std::time::Instant;

use npamp_cc_doc::Proof;
use npamp_crypto::ProofAlg;
use npamp_model::Format;
use npamp_store::{Destination, LockedHistory, revocations_in, write_file};
use npamp_trust::{Assurance, Policy, Revocations, Verdict, Verified};

use crate::{Result, Settings, Warning, task};

/// The one way from a verified document to the disk. Its methods block.
///
/// Of two runs at once the newer release stays: a file is written under the history's lock, and a
/// folder compares releases under its own.
#[derive(Clone)]
pub(crate) struct Acceptor {
    pub(crate) policy: Policy,
    pub(crate) settings: Settings,
    pub(crate) memory: Memory,
    /// The origin and the copy, each of which keeps to one release's name.
    pub(crate) places: Vec<String>,
}

/// What of the folder for state a consumer reads and adds to.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Memory {
    Everything,
    /// The same, but a release that was seen does not refuse raw signatures.
    Releases,
    Revocations,
    Nothing,
}

impl Acceptor {
    pub(crate) fn new(policy: Policy) -> Self {
        Self {
            policy,
            settings: Settings::default(),
            memory: Memory::Everything,
            places: Vec::new(),
        }
    }

    /// Runs `work`, which may write `file`, on a thread that may block.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        file: Option<&Path>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let acceptor = self.clone();
        let work = move || work(&acceptor);
        // A write to a file is never abandoned, or it could land after its failure was reported.
        match file.is_some_and(is_pipe) {
            true => task::blocking_within(self.settings.timeout, work).await,
            false => task::blocking(work).await,
        }
    }

    /// With a policy that knows the revocations seen before, and those in the stored folder `copy`.
    pub(crate) fn informed(mut self, copy: Option<&Path>) -> Result<Self> {
        let mut known = self.policy.revocations_with([]);
        known.learn(&self.remembered()?);
        if let Some(dir) = copy
            && self.heeds_revocations()
        {
            known.learn(&revocations_in(dir)?);
        }
        self.policy = self.policy.knowing(&known);
        Ok(self)
    }

    pub(crate) fn heeds_revocations(&self) -> bool {
        self.memory != Memory::Nothing && !self.policy.keys().is_empty()
    }

    /// Stores revocations, whatever became of the documents that carried them.
    pub(crate) fn remember(&self, seen: &Revocations) {
        let store = || {
            if self.heeds_revocations() && self.remembered()?.learn(seen) {
                self.settings.state()?.history()?.learn(seen)?;
            }
            Ok::<_, crate::Error>(())
        };
        if let Err(error) = store() {
            self.settings.events.warn(Warning::RevocationNotKept(error.to_string()));
        }
    }

    fn remembered(&self) -> Result<Revocations> {
        if !self.heeds_revocations() {
            return Ok(Revocations::default());
        }
        self.settings.revocations()
    }

    /// Accepts one document. If there is a `file`, it gets `octets`: the document, or a view of it.
    pub(crate) fn keep_document(
        &self,
        document: &Verified,
        octets: &[u8],
        file: Option<&Path>,
    ) -> Result<()> {
        let history = self.admit(document)?;
        let Some(file) = file else { return Ok(()) };
        if is_pipe(file) {
            // A pipe can block for ever, and other runs must not wait for it.
            drop(history);
        }
        Ok(write_file(file, octets)?)
    }

    /// Accepts `document`, and gives the folder to store it in. The wait for that folder's lock gets
    /// what is left of the time limit.
    pub(crate) fn destination<'a>(
        &'a self,
        document: &Verified,
        dir: &'a Path,
        mapping: &'a dyn Format,
    ) -> Result<Destination<'a>> {
        let started = Instant::now();
        drop(self.admit(document)?);
        let destination = Destination::new(dir, mapping)
            .with_timeout(self.settings.timeout.saturating_sub(started.elapsed()))
            .with_waiting_limit(self.settings.limits().bundle_size());
        let is_guarded = self.memory == Memory::Everything;
        Ok(if is_guarded { destination.guarded_by(&self.policy) } else { destination })
    }

    fn admit(&self, document: &Verified) -> Result<Option<LockedHistory>> {
        let keeps_serials = matches!(self.memory, Memory::Everything | Memory::Releases);
        if !keeps_serials || document.release().is_none() {
            // Another run may have seen a revocation since the policy was told.
            document.check_not_revoked(&self.remembered()?)?;
            self.check_none_released(document)?;
            return Ok(None);
        }
        let mut history = self.settings.state()?.history()?;
        history.admit_at(&self.places, &self.policy, document)?;
        Ok(Some(history))
    }

    /// Raw signatures add nothing to the history, so a home that cannot be written will do.
    fn check_none_released(&self, document: &Verified) -> Result<()> {
        if self.memory == Memory::Everything
            && *document.assurance() == Assurance::Signature
            && let Ok(home) = self.settings.state()
        {
            home.seen()?.admit(&self.policy, document)?;
        }
        Ok(())
    }

    /// Warns of what came with accepted documents, but was not checked.
    pub(crate) fn warn_of_unchecked<'a>(&self, documents: impl IntoIterator<Item = &'a Verified>) {
        let mut is_signed = false;
        for document in documents {
            let proofs = document.set().proofs();
            let verdicts = document.verdicts().iter().enumerate();
            let unsupported = verdicts.filter(|(_, verdict)| **verdict == Verdict::Unsupported);
            for (index, _) in unsupported.take(WARNINGS_A_DOCUMENT) {
                self.settings
                    .events
                    .warn(Warning::ProofUnsupported { index, alg: proofs[index].alg });
            }
            let is_unchecked = *document.assurance() == Assurance::Digest;
            is_signed |= is_unchecked && proofs.iter().any(is_signature);
            if is_unchecked && proofs.iter().any(|proof| proof.alg == ProofAlg::OMS) {
                self.settings.events.warn(Warning::OmsUnchecked);
            }
        }
        if is_signed {
            self.settings.events.warn(Warning::SignatureUnchecked);
        }
    }

    pub(crate) fn warn_of_dropped(&self, proofs: usize) {
        if proofs > 0 {
            self.settings.events.warn(Warning::ProofsDropped(proofs));
        }
    }
}

/// Whether writing to `path` can block for ever, as with a pipe or a terminal.
pub(crate) fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn is_signature(proof: &Proof) -> bool {
    [ProofAlg::RELEASE, ProofAlg::SIGSTORE].contains(&proof.alg)
        || proof.alg.key_alg(proof.octets.len()).is_some()
}

/// A stranger chooses how many there are. The report has the verdict of each.
const WARNINGS_A_DOCUMENT: usize = 8;
