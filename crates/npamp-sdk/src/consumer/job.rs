//! What to fetch, and what becomes of it once it has verified.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use npamp_cc_doc::{Mapping, Role};
use npamp_origin::{Recall, Subject, Whole};
use npamp_store::{Layout, mapping_of, read_file};
use npamp_trust::{Assurance, Verified, VerifiedBundle};

use crate::keeper::{Keeper, is_pipe};
use crate::report::{Document, Fetched, Mirrored, References, Stored, Via};
use crate::{Error, Misuse, Result, Settings, Warning, coverage, notice, task};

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

    /// The folder whose files need not be fetched again.
    fn earlier_copy(&self) -> Option<&Path> {
        None
    }

    /// Whether it certainly has to fetch the main document.
    fn lacks_main(&self) -> bool {
        self.earlier_copy().is_none_or(|dir| !dir.exists())
    }

    /// It blocks.
    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &Arc<dyn Mapping>,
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
    let limit = keeper.settings.timeout;
    let may_hang = job.copy().is_some_and(is_pipe);
    let keep = move || job.keep(&keeper, via, &mapping, verified);
    // A write to a file is never abandoned, or it could land after its failure was reported.
    if may_hang { task::blocking_within(limit, keep).await } else { task::blocking(keep).await }
}

/// Stores the revocations that a fetch has come across.
pub(super) async fn remember(keeper: &Keeper, recall: &Recall) {
    let seen = recall.revocations();
    if seen.is_empty() {
        return;
    }
    let keeper = keeper.clone();
    // The keeper warns of its own failure.
    drop(tokio::task::spawn_blocking(move || keeper.remember(&seen)).await);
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

    fn lacks_main(&self) -> bool {
        self.role == Role::Main
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &Arc<dyn Mapping>,
        verified: Verified,
    ) -> Result<Fetched> {
        // A host's error text may be printed, but must not replace a good copy.
        if self.role == Role::Main
            && let Some(copy) = self.copy().filter(|copy| copy.is_file())
            && (via.plain_url().is_some()
                || via == Via::Folder
                    && mapping.carries_any_file()
                    && verified.set().proofs().is_empty())
        {
            let format = format_of_copy(mapping, copy, &keeper.settings);
            format.check_format(verified.octets()).map_err(|reason| match via.plain_url() {
                Some(url) => npamp_web::Error::NotADocument {
                    url: url.into(),
                    mapping: format.name(),
                    reason,
                }
                .into(),
                None => Error::from(Misuse::NotLikeCopy {
                    copy: copy.into(),
                    mapping: format.name(),
                    reason,
                }),
            })?;
        }
        keeper.keep_document(&verified, verified.octets(), self.copy())?;
        notice::unchecked_proofs([&verified], &keeper.settings.events);
        let document = Document::new(self.role.clone(), verified, (&via).into());
        Ok(Fetched { via, document, file: self.file.clone() })
    }
}

/// The format that a successor of the file `copy` must have. Text of no known format shows none.
fn format_of_copy(
    offered: &Arc<dyn Mapping>,
    copy: &Path,
    settings: &Settings,
) -> Arc<dyn Mapping> {
    let of_copy = || mapping_of(&settings.mappings, "", &read_file(copy, settings.max_size).ok()?);
    let is_guess = offered.carries_any_file() && settings.mapping.is_none();
    is_guess.then(of_copy).flatten().unwrap_or_else(|| offered.clone())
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

    fn earlier_copy(&self) -> Option<&Path> {
        Some(&self.dir)
    }

    fn keep(
        &self,
        keeper: &Keeper,
        via: Via,
        mapping: &Arc<dyn Mapping>,
        all: VerifiedBundle,
    ) -> Result<Mirrored> {
        let mapping = &**mapping;
        let coverage = coverage::of_fetched(mapping, &all, &keeper.settings)?;
        // The web is as good as an unsigned copy of it, but not as good as a signed one.
        if coverage.leads_out && *all.main().assurance() != Assurance::Digest {
            coverage::accept(&[Warning::LeadsOut.to_string()], &keeper.settings)?;
        }
        keeper.keep_bundle(&all, &self.dir, mapping)?;
        let events = &keeper.settings.events;
        notice::unchecked_proofs(all.documents().map(|(_, verified)| verified), events);
        if coverage.leads_out {
            events.warn(Warning::LeadsOut);
        }
        let mut documents = Vec::new();
        let listing = all.references().tree().map(|tree| tree.listing());
        for (role, verified) in all.documents() {
            let path = Layout::Listed.entry(mapping, listing, role, verified.set())?;
            let file = self.dir.join(&path);
            let document =
                Document::new(role.clone(), verified.clone(), (&via).into()).stored_at(path);
            documents.push(Stored { document, entry: file.clone(), file });
        }
        let references = References::of(all.references(), !coverage.gaps.is_empty());
        Ok(Mirrored { ok: true, via, documents, references, uncovered: coverage.gaps })
    }
}
