//! The two kinds of copy that a consumer keeps: one document in a file, or all of them in a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use npamp_cc_doc::Role;
use npamp_diff::Side;
use npamp_model::{Format, Snapshot, format_of};
use npamp_origin::{Subject, Whole};
use npamp_store::{FileSet, read_file, write_file};
use npamp_trust::{Assurance, Verified, VerifiedBundle};

use crate::acceptor::Acceptor;
use crate::coverage;
use crate::origin::Arrival;
use crate::report::{Document, Fetched, Mirrored, References, Stored, Via};
use crate::{Misuse, Result, Settings, Warning, changes};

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

/// A whole snapshot, in this folder.
#[derive(Clone)]
pub(super) struct Mirror(pub(super) PathBuf);

/// A copy that a fetch or a watch keeps. Its methods block, but for the first two.
pub(super) trait Kept: Clone + Send + Sync + 'static {
    type Subject: Subject;
    type Report: Send + 'static;

    fn subject(&self) -> Self::Subject;

    fn path(&self) -> Option<&Path>;

    fn keep(&self, acceptor: &Acceptor, arrival: ArrivalOf<Self>) -> Result<Self::Report>;

    /// What it holds now, and what it would. A copy that cannot be read counts as empty, so that all is shown.
    fn sides(&self, arrival: &ArrivalOf<Self>, settings: &Settings) -> Result<[Side; 2]>;

    /// Writes what it would hold to `path` instead.
    fn write_to(path: &Path, arrival: &ArrivalOf<Self>) -> Result<()>;
}

pub(super) type VerifiedOf<K> = <<K as Kept>::Subject as Subject>::Verified;
pub(super) type ArrivalOf<K> = Arrival<VerifiedOf<K>>;

impl Kept for Wanted {
    type Subject = Role;
    type Report = Fetched;

    fn subject(&self) -> Role {
        self.role.clone()
    }

    fn path(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    fn keep(&self, acceptor: &Acceptor, arrival: Arrival<Verified>) -> Result<Fetched> {
        if let Some(copy) = self.path().filter(|copy| self.role == Role::Main && copy.is_file()) {
            check_is_like(copy, &arrival, &acceptor.settings)?;
        }
        let Arrival { verified, via, .. } = arrival;
        acceptor.keep_document(&verified, verified.octets(), self.path())?;
        acceptor.warn_of_unchecked([&verified]);
        let document = Document::new(self.role.clone(), verified, (&via).into());
        Ok(Fetched { via, document, file: self.file.clone() })
    }

    fn sides(&self, arrival: &Arrival<Verified>, settings: &Settings) -> Result<[Side; 2]> {
        let file = self.path().filter(|file| file.is_file());
        let old = file.and_then(|file| read_file(file, settings.max_size).ok());
        Ok([old.map(Into::into), Some(arrival.verified.octets().clone())].map(|octets| {
            let mut side = Side::default();
            if let Some(octets) = octets {
                side.add_root(self.role.clone(), &arrival.format.doc_id(&self.role), octets);
            }
            side
        }))
    }

    fn write_to(path: &Path, arrival: &Arrival<Verified>) -> Result<()> {
        Ok(write_file(path, arrival.verified.octets())?)
    }
}

/// A host's error text may be printed, but must not replace a good copy.
fn check_is_like(copy: &Path, arrival: &Arrival<Verified>, settings: &Settings) -> Result<()> {
    let Arrival { verified, via, format, .. } = arrival;
    let url = via.plain_url();
    let is_loose_file =
        *via == Via::Folder && format.carries_any_file() && verified.set().proofs().is_empty();
    if url.is_none() && !is_loose_file {
        return Ok(());
    }
    // Text of no known format shows none, so the copy says which its successor must have.
    let of_copy = || format_of(&settings.mappings, "", &read_file(copy, settings.max_size).ok()?);
    let is_guess = format.carries_any_file() && settings.mapping.is_none();
    let format: Arc<dyn Format> =
        is_guess.then(of_copy).flatten().unwrap_or_else(|| format.clone());
    let Err(reason) = format.check_format(verified.octets()) else { return Ok(()) };
    let mapping = format.name();
    Err(match url {
        Some(url) => npamp_web::Error::NotADocument { url: url.into(), mapping, reason }.into(),
        None => Misuse::NotLikeCopy { copy: copy.into(), mapping, reason }.into(),
    })
}

impl Kept for Mirror {
    type Subject = Whole;
    type Report = Mirrored;

    fn subject(&self) -> Whole {
        Whole
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.0)
    }

    fn keep(&self, acceptor: &Acceptor, arrival: Arrival<VerifiedBundle>) -> Result<Mirrored> {
        let settings = &acceptor.settings;
        coverage::check_is_whole(&arrival.verified)?;
        let snapshot = arrival.snapshot()?;
        let coverage = coverage::of_snapshot(&arrival, &snapshot, settings)?;
        let Arrival { verified: all, via, format, .. } = arrival;
        // The web is as good as an unsigned copy of it, but not as good as a signed one.
        if coverage.leads_out && *all.main().assurance() != Assurance::Digest {
            coverage::accept(&[Warning::LeadsOut.to_string()], settings)?;
        }
        acceptor.destination(all.main(), &self.0, &*format)?.replace(snapshot.bundle())?;
        acceptor.warn_of_dropped(all.dropped_proofs());
        acceptor.warn_of_unchecked(all.documents().map(|(_, verified)| verified));
        if coverage.leads_out {
            settings.events.warn(Warning::LeadsOut);
        }

        let mut documents = Vec::new();
        for ((role, path, _), (_, verified)) in snapshot.documents().zip(all.documents()) {
            let document = Document::new(role, verified.clone(), (&via).into()).stored_at(path);
            documents.push(Stored { document, entry: self.0.join(path), file: self.0.join(path) });
        }
        let references = References::of(all.references(), !coverage.gaps.is_empty());
        Ok(Mirrored { ok: true, via, documents, references, uncovered: coverage.gaps })
    }

    fn sides(&self, arrival: &Arrival<VerifiedBundle>, settings: &Settings) -> Result<[Side; 2]> {
        let old = changes::side_at(&self.0, &arrival.format, settings).unwrap_or_default();
        Ok([old, Side::from(&arrival.snapshot()?)])
    }

    fn write_to(path: &Path, arrival: &Arrival<VerifiedBundle>) -> Result<()> {
        Ok(FileSet::of(&arrival.snapshot()?)?.replace(path)?)
    }
}

impl Arrival<VerifiedBundle> {
    /// With only the proofs and the tree that may be stored.
    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot::new(&*self.format, self.verified.vouched_bundle())?)
    }
}
