//! Refusing rollbacks, and writing what was accepted.

use std::path::Path;

use npamp_cc_doc::{Mapping, Role};
use npamp_store::{Destination, LockedHistory, write_file};
use npamp_trust::{Policy, Verified, VerifiedBundle};

use crate::{Result, Settings, Warning};

/// The one way from a verified document to the disk. Its methods block.
///
/// The history stays locked during a write, so that of two runs at once the newer release stays.
#[derive(Clone)]
pub(crate) struct Keeper {
    pub(crate) policy: Policy,
    pub(crate) settings: Settings,
    pub(crate) has_history: bool,
}

impl Keeper {
    pub(crate) fn new(policy: Policy) -> Self {
        Self { policy, settings: Settings::default(), has_history: true }
    }

    /// Accepts one document, and writes it if there is a `file`.
    pub(crate) fn keep_document(&self, document: &Verified, file: Option<&Path>) -> Result<()> {
        let history = self.admit(document)?;
        let Some(file) = file else { return Ok(()) };
        if file.metadata().is_ok_and(|found| !found.is_file()) {
            // A pipe can block for ever, and other runs must not wait for it.
            drop(history);
        }
        Ok(write_file(file, document.octets())?)
    }

    /// Makes `dir` hold these documents and no other.
    pub(crate) fn keep_bundle(
        &self,
        all: &VerifiedBundle,
        dir: &Path,
        mapping: &dyn Mapping,
    ) -> Result<()> {
        let _history = self.admit(all.main())?;
        self.destination(dir, mapping).replace(&all.vouched_bundle())?;
        self.warn_of_dropped(all.documents().map(|(_, document)| document.dropped_proofs()).sum());
        Ok(())
    }

    /// Adds one document to `dir`.
    pub(crate) fn keep_part(
        &self,
        role: &Role,
        document: &Verified,
        dir: &Path,
        mapping: &dyn Mapping,
    ) -> Result<()> {
        let _history = self.admit(document)?;
        self.destination(dir, mapping).store(role, &document.vouched_set())?;
        self.warn_of_dropped(document.dropped_proofs());
        Ok(())
    }

    fn destination<'a>(&'a self, dir: &'a Path, mapping: &'a dyn Mapping) -> Destination<'a> {
        let destination = Destination::new(dir, mapping)
            .with_timeout(self.settings.timeout)
            .with_waiting_limit(self.settings.verifier(&self.policy).bundle_size);
        if self.has_history { destination.guarded_by(&self.policy) } else { destination }
    }

    fn admit(&self, document: &Verified) -> Result<Option<LockedHistory>> {
        if !self.has_history || document.release().is_none() {
            return Ok(None);
        }
        let mut history = self.settings.state()?.history()?;
        history.admit(&self.policy, document)?;
        Ok(Some(history))
    }

    fn warn_of_dropped(&self, proofs: usize) {
        if proofs > 0 {
            self.settings.events.warn(Warning::ProofsDropped(proofs));
        }
    }
}
