//! One version of a pin: its entry for the lock, its files, and the snapshot that they hold.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use npamp_cc_doc::Bundle;
use npamp_crypto::{Digest, ProofAlg, Registry};
use npamp_model::{Coverage, Format, Snapshot};
use npamp_store::{FileSet, Layout, stripped_revocations};
use npamp_trust::Context;

use super::lock::Entry;
use crate::{Error, External, Result, Settings, views};

/// Its files have the digests that its entry gives.
#[derive(Clone)]
pub(super) struct Version {
    pub(super) entry: Entry,
    pub(super) files: FileSet,
    pub(super) format: Arc<dyn Format>,
    pub(super) snapshot: Snapshot,
}

impl Version {
    /// Lays `bundle` out. The rest of `entry` says what vouches for it.
    ///
    /// Proofs that no policy checked are left out: they would change without the documents changing.
    pub(super) fn new(
        format: Arc<dyn Format>,
        mut bundle: Bundle,
        layout: Option<Layout>,
        entry: Entry,
    ) -> Result<Self> {
        if !entry.policy.checks_authors() {
            for set in bundle.sources.values_mut().chain([&mut bundle.main]) {
                *set = Arc::new(set.without_proofs());
            }
        }
        if format.takes_folders() && bundle.tree.is_some() {
            // An agent may read any file there, and a proof of another kind may hold any text.
            let kept = bundle.main.proofs().iter().filter(|it| FOR_FOLDERS.contains(&it.alg));
            bundle.main = Arc::new(bundle.main.without_proofs().with_proofs(kept.cloned())?);
        }
        let snapshot = Snapshot::new(&*format, bundle)?;
        let files = match layout {
            Some(Layout::Usual) => FileSet::with_second_copy(&*format, &snapshot)?,
            _ => FileSet::of(&snapshot)?,
        };
        let entry = Entry {
            mapping: format.name().into(),
            executable: snapshot.executables(),
            files: Entry::digests_of(&files),
            ..entry
        };
        Ok(Self { entry, files, format, snapshot })
    }

    /// Reads the documents from the very `files` whose digests were checked against `entry`.
    pub(super) fn read(entry: Entry, mut files: FileSet, settings: &Settings) -> Result<Self> {
        let format = settings.mapping_named(&entry.mapping)?;
        files.set_executables(entry.executable.clone());
        let mut loader = settings.loader(format.clone());
        loader.source_files.clear();
        // They are in memory already.
        loader.max_size = u64::MAX;
        let loaded = loader.load(&mut files, None)?;
        Error::if_tree_is_lost(&loaded)?;
        Ok(Self { snapshot: Snapshot::new(&*format, loaded.bundle)?, entry, files, format })
    }

    pub(super) fn add_files(&mut self, files: BTreeMap<String, Bytes>) -> Result<()> {
        for (path, octets) in files {
            self.entry.files.insert(path.clone(), Digest::sha256(&octets).hex());
            self.files.insert(path, octets)?;
        }
        Ok(())
    }

    pub(super) fn add_views(&mut self, coverage: &Coverage, external: External) -> Result<()> {
        self.add_files(views::of(&*self.format, &self.snapshot, self.layout(), coverage, external)?)
    }

    /// What a fetch of its documents and proofs would have written into `dir`, while they were valid.
    ///
    /// It fails unless they meet its own policy.
    pub(super) fn rebuilt(&self, root: &Path, dir: &Path, settings: &Settings) -> Result<Self> {
        let Self { entry, format, snapshot, .. } = self;
        let policy = entry.policy.policy(root)?.knowing(&settings.revocations()?);
        let mut bundle = snapshot.bundle().clone();
        let mut vouched = Entry { policy: entry.policy.clone(), ..Entry::default() };
        if entry.policy.checks_authors() {
            let at =
                entry.expired_at().map_or(SystemTime::now(), |end| end - Duration::from_secs(1));
            let registry = Registry::default();
            let all = policy.verify_bundle(bundle, &Context::new(&**format, &registry, at))?;
            bundle = all.vouched_bundle();
            vouched = Entry::vouching_for(&all, vouched.policy);
        }
        let revocations = stripped_revocations(dir, &policy, &bundle.main)?;
        let mut own = Self::new(format.clone(), bundle, Some(self.layout()), vouched)?;
        own.add_files(revocations)?;
        own.add_views(&Coverage::of(&**format, snapshot), External::Keep)?;
        Ok(own)
    }

    pub(super) fn main(&self) -> &Bytes {
        self.snapshot.bundle().main.octets()
    }

    pub(super) fn layout(&self) -> Layout {
        if self.entry.has_second_copy() { Layout::Usual } else { Layout::of(&self.snapshot) }
    }

    /// The path of the file to give a loader.
    pub(super) fn entry_file(&self) -> String {
        let view = views::main_view(&*self.format);
        if self.files.get(&view).is_some() {
            return view;
        }
        self.layout().locate(&self.snapshot, self.snapshot.entry())
    }
}

/// The proofs that can vouch for a whole folder.
const FOR_FOLDERS: [ProofAlg; 6] = [
    ProofAlg::RELEASE,
    ProofAlg::RELEASE_SIGSTORE,
    ProofAlg::KEY_BINDING,
    ProofAlg::REVOCATION,
    ProofAlg::PUBLIC_KEY,
    ProofAlg::OMS,
];
