//! One version of a pin: its entry for the lock, and its files.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Mapping};
use npamp_crypto::Digest;
use npamp_store::{FileSet, Layout};
use npamp_trust::{Signer, VerifiedBundle};

use super::lock::{Entry, Released};
use super::terms::Terms;
use crate::{Result, Settings, views};

/// Its files have the digests that its entry gives.
#[derive(Clone)]
pub(super) struct Version {
    pub(super) entry: Entry,
    pub(super) files: FileSet,
}

impl Version {
    /// Proofs that no policy checked are left out: they would change without the documents changing.
    pub(super) fn unsigned(mapping: &dyn Mapping, bundle: &Bundle, layout: Layout) -> Result<Self> {
        let mut bare = bundle.clone();
        for set in bare.sources.values_mut().chain([&mut bare.main]) {
            *set = Arc::new(set.without_proofs());
        }
        Self::new(mapping, &bare, layout)
    }

    pub(super) fn verified(
        mapping: &dyn Mapping,
        all: &VerifiedBundle,
        policy: Terms,
        layout: Layout,
    ) -> Result<Self> {
        if !policy.checks_authors() {
            let mut version = Self::unsigned(mapping, &all.vouched_bundle(), layout)?;
            version.entry.policy = policy;
            return Ok(version);
        }
        let mut version = Self::new(mapping, &all.vouched_bundle(), layout)?;
        let signers = all.documents().flat_map(|(_, document)| document.signers());
        version.entry.signers = signers.map(Signer::id).collect();
        version.entry.valid_until =
            all.valid_until().map(|until| humantime::format_rfc3339_seconds(until).to_string());
        version.entry.release = all
            .main()
            .release()
            .map(|release| Released { name: release.name().into(), serial: release.serial() });
        version.entry.policy = policy;
        Ok(version)
    }

    pub(super) fn add_file(&mut self, path: String, octets: Bytes) -> Result<()> {
        self.entry.files.insert(path.clone(), Digest::sha256(&octets).hex());
        Ok(self.files.insert(path, octets)?)
    }

    fn new(mapping: &dyn Mapping, bundle: &Bundle, layout: Layout) -> Result<Self> {
        let files = FileSet::laid_out(mapping, bundle, layout)?;
        let entry = Entry {
            mapping: mapping.name().into(),
            signers: BTreeSet::new(),
            valid_until: None,
            served_at: None,
            policy: Terms::default(),
            release: None,
            files: Entry::digests_of(&files),
        };
        Ok(Self { entry, files })
    }

    /// The path of the file to give a loader.
    pub(super) fn entry_file(&self, settings: &Settings) -> Result<String> {
        let mapping = settings.mapping_named(&self.entry.mapping)?;
        let bundle = self.bundle(settings)?;
        views::entry(&*mapping, &bundle, self.entry.layout(&bundle), |path| {
            self.files.get(path).is_some()
        })
    }

    /// Its documents, read from the very octets whose digests were checked.
    pub(super) fn bundle(&self, settings: &Settings) -> Result<Bundle> {
        let mut loader = settings.loader(settings.mapping_named(&self.entry.mapping)?);
        loader.source_files.clear();
        // They are in memory already.
        loader.max_size = u64::MAX;
        Ok(loader.load(&mut self.files.clone(), None)?.bundle)
    }
}
