//! A folder that receives documents: each change is planned, then applied, under its lock.

use std::path::{Path, PathBuf};
use std::time::Duration;

use npamp_cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_model::{Format, Snapshot};
use npamp_os::files::{Readers, real_path};
use npamp_trust::Policy;
use npamp_wire::Printable;

use crate::contents::Contents;
use crate::error::shown;
use crate::lock::{DEFAULT_TIMEOUT, LOCK, PassingLock};
use crate::marker::{self, MARKER};
use crate::plan::{Content, Plan, Push, check_source_count};
use crate::switch::Switch;
use crate::write::create_folders;
use crate::{Error, Layout, aside, guard, layout, stripped_revocations};

/// A folder that receives documents, in the layout that a [`Loader`](crate::Loader) reads.
///
/// A crash leaves the old documents or the new. Other files are kept; those in `sources/` or
/// in a folder of the tree go to `.npamp-aside/`. What is replaced keeps its mode and owner.
///
/// The folder is exchanged for its successor in one step. Where that cannot be done, as on NFS or at
/// a mount point, its files are replaced one by one: a loader still sees no mix, but others may.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    dir: &'a Path,
    mapping: &'a dyn Format,
    policy: Option<&'a Policy>,
    timeout: Duration,
    waiting_limit: u64,
}

impl<'a> Destination<'a> {
    /// The folder `dir`, which is created on the first write.
    pub fn new(dir: &'a Path, mapping: &'a dyn Format) -> Self {
        Self {
            dir,
            mapping,
            policy: None,
            timeout: DEFAULT_TIMEOUT,
            waiting_limit: DEFAULT_WAITING_LIMIT,
        }
    }

    /// Gives up with [`Error::TimedOut`] after waiting this long for another writer.
    /// The default is ten minutes.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Lets this many octets wait for one main document. The default is 512 MiB.
    #[must_use]
    pub fn with_waiting_limit(self, waiting_limit: u64) -> Self {
        Self { waiting_limit, ..self }
    }

    /// Refuses a release with a lower serial than the folder's own of that name, as
    /// [`Refusal::Rollback`](npamp_trust::Refusal::Rollback).
    ///
    /// The folder's release counts if its signatures meet `policy`, even once it or its key bindings
    /// have expired. If `policy` has no keys, it counts if a signer of the new release signed it too.
    /// Its serial is lowered by any revocation of its signer that `policy`, the folder or the new documents have.
    /// The folder keeps the revocations by `policy`'s keys, even if the new documents lack them.
    /// A release that counts also refuses documents without one, and one of another name unless
    /// `policy` requires that name. Nothing else is verified.
    #[must_use]
    pub fn guarded_by(self, policy: &'a Policy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// Makes the folder hold `bundle` and no other document.
    pub fn replace(&self, bundle: &Bundle) -> Result<(), Error> {
        check_source_count(bundle.sources.len())?;
        let snapshot = Snapshot::new(self.mapping, bundle.clone())?;
        let layout = Layout::of(&snapshot);
        let files = layout::files(&snapshot);
        let executables = self.mapping.takes_folders().then(|| snapshot.executables());
        self.change(&bundle.main, |_, held| {
            Ok(Plan { executables, ..Plan::replace(held, &files, layout) })
        })
    }

    /// Replaces one document and its proofs, and drops the sources that its release does not list.
    ///
    /// A source that would change the folder's release, or its lack of one, waits in a hidden
    /// subfolder until its main document comes, so send that last. It is refused with
    /// [`Error::MissingSource`] unless each source of its release is waiting or already in place.
    /// A main document may come with its whole `tree`.
    pub fn store(&self, role: &Role, set: &DocumentSet, tree: Option<&Tree>) -> Result<(), Error> {
        let push = Push::new(self.mapping, role, set, tree)?;
        self.change(set, |dir, held| {
            if push.compares_sources() {
                held.hash_sources(dir, push.release_file());
            }
            push.plan(held, self.waiting_limit)
        })
    }

    /// Creates the folder, and checks that it may be replaced.
    ///
    /// It refuses one with documents that were not stored this way, such as a publisher's.
    pub fn prepare(&self) -> Result<(), Error> {
        self.open().map(drop)
    }

    /// The canonical path of the folder, if it may be replaced.
    fn open(&self) -> Result<PathBuf, Error> {
        create_folders(self.dir, Readers::Anyone).map_err(Error::io("create", self.dir))?;
        let dir = real_path(self.dir).map_err(Error::io("read", self.dir))?;
        marker::check_replaceable(&dir, self.dir, self.mapping)?;
        Ok(dir)
    }

    /// Checks `offered`, plans and applies, all under one lock.
    fn change(
        &self,
        offered: &DocumentSet,
        decide: impl FnOnce(&Path, &mut Contents) -> Result<Plan, Error>,
    ) -> Result<(), Error> {
        let dir = self.open()?;
        let _turn = PassingLock::take(dir.join(LOCK), self.timeout)?;
        // Whoever went first may have stored another mapping's documents.
        marker::check_replaceable(&dir, self.dir, self.mapping)?;
        let switch = Switch::new(&dir, self.mapping);
        switch.recover()?;

        let mut held = Contents::read(&dir, self.mapping)?;
        if let Some(policy) = self.policy
            && let Some(release) = &held.current.release
        {
            guard::check(&dir, release, offered, policy)?;
        }
        let mut plan = decide(&dir, &mut held)?;
        if plan.layout.is_some() {
            plan.displace(&held.tree, &dir, self.mapping)?;
        }
        if let Some(policy) = self.policy
            && !plan.is_unseen()
        {
            for (name, json) in stripped_revocations(&dir, policy, offered)? {
                plan.write(name, Content::Octets(json));
            }
        }
        self.keep_strangers(&dir, &held, &plan)?;
        let marker = marker::text(self.mapping.name(), plan.layout.unwrap_or(held.tree.layout));
        plan.write(MARKER.to_owned(), Content::Octets(marker.into()));
        plan.spare(&dir)?;
        if plan.is_empty() { Ok(()) } else { switch.apply(&plan) }
    }

    fn keep_strangers(&self, dir: &Path, held: &Contents, plan: &Plan) -> Result<(), Error> {
        let strangers = aside::strangers(dir, self.mapping, held, plan)?;
        let Some(first) = strangers.first() else { return Ok(()) };
        let room = aside::set_aside(dir, &strangers, dir)?;
        tracing::warn!(
            "the files that npamp did not store so, such as {}, are moved to {}",
            Printable(first),
            Printable(shown(room.display()))
        );
        Ok(())
    }
}

/// The most that a consumer fetches for one document and its sources, by default.
const DEFAULT_WAITING_LIMIT: u64 = 512 << 20;
