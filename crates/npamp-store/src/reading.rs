//! One load: the main document, then each source that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Location, Mapping, Proof, Role, Source};
use npamp_trust::Signed;

use crate::cause::Cause;
use crate::entry::Entry;
use crate::locate::Candidate;
use crate::proofs::{Findings, Proofs};
use crate::secret::is_private_key;
use crate::signatures::Document;
use crate::view::View;
use crate::{Error, Files, Folder, Layout, Loaded, Loader, Trees, layout, locate, tree};

impl Loader {
    /// Loads a main document, or the folder that holds one.
    pub fn load_path(&self, path: &Path) -> Result<Loaded, Error> {
        let (folder, main) = Folder::holding(path)?;
        let load = || self.load(&mut Folder::new(folder.root()), main.as_deref());
        match load() {
            // A write is usually over at once.
            Err(Error::Unstable(_)) => load(),
            outcome => outcome,
        }
    }

    /// Loads the file `main` at the top of `files`, or the one with a file name of the mapping's.
    pub fn load(&self, files: &mut dyn Files, main: Option<&str>) -> Result<Loaded, Error> {
        let named = self.source_files.values().map(String::as_str).chain(main).collect();
        let mut view = View::new(files, named);
        let outcome = read(self, &mut view, main);
        // A change explains any other failure, so it is reported first.
        view.check_unchanged()?;
        outcome
    }
}

/// Reads the main document, which the caller may name, its sources, their proofs and their tree.
fn read(loader: &Loader, view: &mut View<'_>, name: Option<&str>) -> Result<Loaded, Error> {
    let mut entry = Entry::find(loader, view, name)?;
    if let Some(within) = loader.within.as_ref().filter(|_| entry.layout.is_none()) {
        view.reach_to(within)?;
    }
    let mut findings = Findings::default();
    let proofs = Proofs::read(view, &entry.anchor, &mut findings)?;
    if entry.layout.is_none() && loader.trees != Trees::Crawled {
        entry.follow_listing(view, proofs.release())?;
    }
    let main = entry.path.clone();
    let mut reading = Reading {
        loader,
        view,
        entry,
        proofs,
        findings,
        files: BTreeMap::new(),
        missing: Vec::new(),
        rivals: Vec::new(),
    };
    let mut bundle = Bundle::new(reading.read_set(&Role::Main, &main)?);
    let sources = reading.sources_named_by(&bundle.main)?;
    let located = reading.locate(sources)?;
    for source in &located {
        if let Some(set) = reading.read_source(source, &located)? {
            bundle.sources.insert(source.id.clone(), set.into());
        }
    }
    reading.finish(bundle)
}

struct Reading<'a, 'view> {
    loader: &'a Loader,
    view: &'a mut View<'view>,
    entry: Entry,
    proofs: Proofs,
    findings: Findings,
    /// The file of each document read so far.
    files: BTreeMap<Role, String>,
    /// The ids of the sources that should be there, and are not.
    missing: Vec<String>,
    rivals: Vec<Rival>,
}

/// A source for which a file was found.
struct Located {
    id: String,
    file: Candidate,
    /// The other files that could be it.
    others: Vec<Candidate>,
    /// The path that the main document gives for it, unless the caller has named another.
    named: Option<String>,
}

/// A file that could be taken for a source, and differs from the one that was.
struct Rival {
    role: Role,
    path: String,
}

impl Reading<'_, '_> {
    /// The sources to look for.
    fn sources_named_by(&mut self, main: &DocumentSet) -> Result<Vec<Source>, Error> {
        let shown = self.view.show(&self.entry.path);
        let sources = match self.loader.mapping.sources(main.octets()) {
            Ok(sources) => sources,
            Err(reason) => {
                if self.loader.mapping.may_name_sources(main.octets()) {
                    self.note_gap(format!("its sources are unknown, since {reason}"));
                } else {
                    self.findings
                        .warnings
                        .push(format!("{shown} names no sources, since {reason}"));
                }
                Vec::new()
            }
        };
        if sources.len() > Bundle::MAX_SOURCES {
            return Err(Cause::TooManySources.about(shown));
        }
        let ids: BTreeSet<&String> = sources.iter().map(|source| &source.id).collect();
        if let Some(id) = self.loader.source_files.keys().find(|id| !ids.contains(id)) {
            return Err(Cause::NoSuchSource(crate::error::shown(id)).about(shown));
        }
        Ok(sources)
    }

    /// Finds each source's file, before any is read, since two may want the same one.
    fn locate(&mut self, sources: Vec<Source>) -> Result<Vec<Located>, Error> {
        let mut located: Vec<Located> = Vec::new();
        for source in sources {
            let role = Role::Source(source.id.clone());
            let is_too_long = self.loader.mapping.doc_id(&role).len() > MAX_DOC_ID_LEN;
            let is_repeated = located.iter().any(|earlier| earlier.id == source.id);
            if source.id.is_empty() || is_too_long || is_repeated {
                self.note_gap(format!("{role} is skipped: its id is empty, too long or repeated"));
                continue;
            }
            let mut candidates = match self.loader.source_files.get(&source.id) {
                Some(named) => vec![Candidate::certain(named.clone())],
                None => self.candidates(&source)?,
            };
            if candidates.is_empty() {
                self.note_absent(&source, &role);
                continue;
            }
            let file = candidates.remove(0);
            let named = match source.locations.first() {
                _ if self.loader.source_files.contains_key(&source.id) => None,
                _ if self.entry.path.contains('/') => None,
                Some(Location::Path(path)) => Some(path.trim_start_matches("./").to_owned()),
                _ => None,
            };
            located.push(Located { id: source.id, file, others: candidates, named });
        }
        Ok(located)
    }

    fn candidates(&mut self, source: &Source) -> Result<Vec<Candidate>, Error> {
        match self.entry.sources.get(&source.id) {
            Some(listed) if self.view.has(listed)? => Ok(vec![Candidate::certain(listed.clone())]),
            _ if self.entry.layout == Some(Layout::Listed) => Ok(Vec::new()),
            _ => locate::candidates(self.view, source, &self.entry.path),
        }
    }

    fn read_source(
        &mut self,
        source: &Located,
        all: &[Located],
    ) -> Result<Option<DocumentSet>, Error> {
        let role = Role::Source(source.id.clone());
        let path = &source.file.path;
        if let Some(other) = all.iter().find(|other| source.file.yields_to(&other.file, self.view))
        {
            let octets = self.view.read(path, self.loader.max_size)?;
            let is_released = self.proofs.lists(&role, &octets);
            let outcome =
                if is_released { "is kept only as the release lists it" } else { "is left out" };
            let remark = format!(
                "{role} {outcome}: {path} has its name, but could as well be source {:?}; put each in sources/, named by its id",
                other.id
            );
            if !is_released {
                self.note_gap(remark);
                self.missing.push(source.id.clone());
                return Ok(None);
            }
            self.findings.warnings.push(format!("{}: {remark}", self.view.show(&self.entry.path)));
        }
        let set = self.read_set(&role, path)?;
        self.note_rivals(&role, &set, &source.others);
        self.note_named_file(source, &set);
        Ok(Some(set))
    }

    fn note_absent(&mut self, source: &Source, role: &Role) {
        if source.optional {
            return;
        }
        let looked_for = match source.locations.first() {
            Some(Location::Path(name) | Location::Guess { name, .. }) => {
                format!(" as {name:.200?}")
            }
            _ => String::new(),
        };
        let height = match source.locations.first() {
            Some(Location::Path(path)) if self.entry.layout.is_none() => tree::height_of(path),
            _ => 0,
        };
        let within = match height {
            _ if self.view.reaches(height) => String::new(),
            _ => format!(", or pass --within {}", self.view.show_above(height)),
        };
        self.note_gap(format!(
    "{role} was not found inside the folder{looked_for}; put it there, or in sources/, named by its id{within}"
));
        self.missing.push(source.id.clone());
    }

    /// A loader reads the path that the main document gives, even where no source may be taken from.
    fn note_named_file(&mut self, source: &Located, chosen: &DocumentSet) {
        let Some(path) = &source.named else { return };
        let is_seen = source.others.iter().chain([&source.file]).any(|other| other.path == *path);
        if is_seen || !self.loader.trees.follows_references() {
            return;
        }
        let differs = match self.view.read_anywhere(path, self.loader.max_size) {
            Ok(octets) => octets != *chosen.octets(),
            Err(error) => matches!(error, Error::TooLarge { .. }),
        };
        if differs {
            self.rivals.push(Rival { role: Role::Source(source.id.clone()), path: path.clone() });
        }
    }

    fn note_rivals(&mut self, role: &Role, chosen: &DocumentSet, others: &[Candidate]) {
        for Candidate { path, .. } in others {
            let other = self.view.read(path, self.loader.max_size);
            let is_same = other.is_ok_and(|octets| octets == *chosen.octets());
            if !is_same {
                self.rivals.push(Rival { role: role.clone(), path: path.clone() });
            }
        }
    }

    fn read_set(&mut self, role: &Role, path: &str) -> Result<DocumentSet, Error> {
        let loader = self.loader;
        let octets = self.view.read(path, loader.max_size)?;
        if is_private_key(&octets) {
            return Err(Error::PrivateKey { path: self.view.show(path) });
        }
        let media_type = match role {
            Role::Main => main_media_type(&*loader.mapping, path),
            Role::Source(_) => layout::media_type(path),
        };
        let doc_id = loader.mapping.doc_id(role);
        let shown = self.view.show(path);
        let invalid = |error| Cause::Set(error).about(&shown);
        let set = DocumentSet::new(&doc_id, media_type, octets, loader.digest, &loader.registry)
            .map_err(invalid)?;

        let document = Document { role, path, set: &set };
        let mut proofs = self.proofs.gather(loader, self.view, &document, &mut self.findings)?;
        if let Some(alg) = loader.content_digest
            && let Some(digest) = loader.registry.digest(alg, set.octets())
        {
            proofs.push(Proof::content_digest(&digest));
        }
        if *role == Role::Main {
            proofs.extend_from_slice(&loader.proofs);
        }
        self.files.insert(role.clone(), path.to_owned());
        set.with_proofs(proofs).map_err(invalid)
    }

    fn finish(self, mut bundle: Bundle) -> Result<Loaded, Error> {
        let rivals = self.describe_rivals();
        let Findings {
            mut stale,
            stale_signatures,
            damaged_revocations,
            mut uncovered,
            mut warnings,
        } = self.findings;
        warnings.extend_from_slice(&rivals);
        // A signature made here would vouch for a file that the publisher may not mean.
        if !self.loader.signers.is_empty() {
            stale.extend_from_slice(&rivals);
        }

        let bindings = self.proofs.bindings().collect();
        let revocations = self.proofs.revocations().collect();
        let release = self.proofs.into_release();
        // A stale file has been named already, which says more than this would.
        if stale.is_empty()
            && let Some(release) = &release
            && let Err(refusal) = release.unverified().check_bundle(&*self.loader.mapping, &bundle)
        {
            stale.push(format!("{}: {refusal}", self.view.show(&self.entry.path)));
        }
        let rules = tree::Rules {
            trees: self.loader.trees,
            mapping: &*self.loader.mapping,
            max_size: self.loader.max_size,
        };
        let roots = tree::Roots {
            bundle: &bundle,
            files: &self.files,
            entry: &self.entry,
            release: release.as_ref().map(Signed::unverified),
        };
        let found = tree::read(rules, self.view, &roots)?;
        bundle.tree = found.tree.map(Arc::new);
        stale.extend(found.stale);
        uncovered.extend(found.uncovered);
        Ok(Loaded {
            layout: self.entry.layout,
            anchor: self.entry.anchor,
            top: found.top.unwrap_or(self.entry.top),
            crawled: found.crawled,
            referenced: found.referenced,
            unlisted: found.unlisted,
            uncovered,
            proof_files: self.view.take_proof_files(),
            bundle,
            files: self.files,
            release,
            bindings,
            revocations,
            stale_signatures,
            damaged_revocations,
            warnings,
            stale,
            rivals,
            missing: self.missing,
        })
    }

    fn describe_rivals(&self) -> Vec<String> {
        let mut described = Vec::new();
        for Rival { role, path } in &self.rivals {
            let is_another_document = self.files.values().any(|chosen| chosen == path);
            if is_another_document {
                continue;
            }
            let chosen = self.view.show(&self.files[role]);
            let other = self.view.show(path);
            described.push(format!(
                "{role} is {chosen}, but {other} could be taken for it, and differs"
            ));
        }
        described
    }

    /// Notes something that the main document names, and that the bundle will lack.
    fn note_gap(&mut self, gap: String) {
        self.findings.uncovered.push(format!("{}: {gap}", self.view.show(&self.entry.path)));
    }
}

/// That of the file, if the mapping allows it.
fn main_media_type(mapping: &dyn Mapping, path: &str) -> &'static str {
    let mut allowed = mapping.file_names().into_iter().map(layout::media_type);
    allowed
        .find(|allowed| *allowed == layout::media_type(path))
        .unwrap_or(layout::media_type(mapping.file_name()))
}

const MAX_DOC_ID_LEN: usize = 255;
