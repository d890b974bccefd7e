//! What to fetch, and what becomes of it once it has verified.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use npamp_cc_doc::{Mapping, Role};
use npamp_origin::{Subject, Whole};
use npamp_store::layout;
use npamp_trust::{Verified, VerifiedBundle};

use crate::keeper::Keeper;
use crate::report::{Document, Fetched, Mirrored, Stored, Via};
use crate::{Result, Warning, notice, task};

/// One document, and where to write it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wanted {
    /// Which document.
    pub role: Role,
    /// A file to replace in one step, once the document has verified.
    pub file: Option<PathBuf>,
}

impl Wanted {
    /// The document in `role`, written to `file`.
    pub fn in_file(role: Role, file: impl Into<PathBuf>) -> Self {
        Self { role, file: Some(file.into()) }
    }
}

impl From<Role> for Wanted {
    fn from(role: Role) -> Self {
        Self { role, file: None }
    }
}

/// The whole bundle, in a folder.
#[derive(Clone)]
pub(super) struct Mirror {
    pub(super) dir: PathBuf,
}

pub(super) trait Job: Clone + Send + Sync + 'static {
    type Subject: Subject;
    type Report: Send + 'static;

    fn subject(&self) -> Self::Subject;

    /// The file or folder that it writes.
    fn copy(&self) -> Option<&Path>;

    /// It blocks.
    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &dyn Mapping,
        verified: VerifiedBy<Self>,
    ) -> Result<Self::Report>;
}

pub(super) type VerifiedBy<J> = <<J as Job>::Subject as Subject>::Verified;

pub(super) async fn keep<J: Job>(
    job: J,
    keeper: Keeper,
    via: Via,
    mapping: Arc<dyn Mapping>,
    verified: VerifiedBy<J>,
) -> Result<J::Report> {
    task::blocking_within(keeper.settings.timeout, move || {
        job.keep(&keeper, via, &*mapping, verified)
    })
    .await
}

impl Job for Wanted {
    type Subject = Role;
    type Report = Fetched;

    fn subject(&self) -> Role {
        self.role.clone()
    }

    fn copy(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        _: &dyn Mapping,
        verified: Verified,
    ) -> Result<Fetched> {
        keeper.keep_document(&verified, self.copy())?;
        notice::unchecked_proofs([&verified], &keeper.settings.events);
        let document = document(&via, self.role.clone(), verified);
        Ok(Fetched { via, document, file: self.file.clone() })
    }
}

impl Job for Mirror {
    type Subject = Whole;
    type Report = Mirrored;

    fn subject(&self) -> Whole {
        Whole
    }

    fn copy(&self) -> Option<&Path> {
        Some(&self.dir)
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &dyn Mapping,
        all: VerifiedBundle,
    ) -> Result<Mirrored> {
        keeper.keep_bundle(&all, &self.dir, mapping)?;
        let events = &keeper.settings.events;
        notice::unchecked_proofs(all.documents().map(|(_, verified)| verified), events);
        for source in mapping.sources(all.main().octets()).unwrap_or_default() {
            if !source.optional && !all.bundle().sources.contains_key(&source.id) {
                events.warn(Warning::SourceAbsent(source.id));
            }
        }
        let mut documents = Vec::new();
        for (role, verified) in all.documents() {
            let file = self.dir.join(layout::document_path(mapping, role, verified.set())?);
            documents
                .push(Stored { document: document(&via, role.clone(), verified.clone()), file });
        }
        Ok(Mirrored { ok: true, via, documents })
    }
}

fn document(via: &Via, role: Role, verified: Verified) -> Document {
    match via {
        Via::Association(_) => Document::from_peer(role, verified),
        Via::Folder => Document::from_folder(role, verified),
    }
}
