//! One load: the main document, each source that it names, and then their tree.
//!
//! A source is looked for in `sources/`, and then wherever its format says. In a folder that npamp
//! stored, only the first counts. What is amiss is noted and the load goes on, so that each caller
//! decides what it can do without.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Location, Proof, Role, Source};
use npamp_model::path::normalise;
use npamp_model::{Findings, Format, Snapshot, path};

use crate::entry::Entry;
use crate::error::Cause;
use crate::files::Wanted;
use crate::loaded::{Finding, Notes};
use crate::proofs::{Document, Proofs};
use crate::secret::is_private_key;
use crate::view::{Top, View, height_of, shorten};
use crate::{Error, Files, Folder, Layout, Loaded, Loader, Trees, layout, tree};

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

    /// Checks the proofs of a snapshot that came from elsewhere, and adds this loader's own.
    ///
    /// `place` is how messages name it.
    pub fn load_snapshot(&self, snapshot: &Snapshot, place: &str) -> Result<Loaded, Error> {
        let mut notes = Notes::default();
        let proofs = Proofs::carried_by(&snapshot.bundle().main, place, &mut notes);
        let mut bundle = snapshot.bundle().clone();
        let sources = bundle.sources.iter_mut().map(|(id, set)| (Role::Source(id.clone()), set));
        for (role, set) in sources.chain([(Role::Main, &mut bundle.main)]) {
            let bare = self.set(&role, set.media_type(), set.octets().clone(), place)?;
            let keys = self.signers.iter().map(|key| Proof::public_key(key.public_key()));
            let all = [set.proofs(), &self.signatures(set, place)?, &Vec::from_iter(keys)].concat();
            *set = self.prove(&role, bare, all, place)?.into();
        }
        if let Some(release) = proofs.release() {
            let tree = bundle.tree.as_ref().map_or(Ok(()), |tree| release.check_tree(tree));
            let refusal = release.check_bundle(&*self.mapping, &bundle).and(tree).err();
            notes.add_all(Finding::Stale, refusal.map(|refusal| format!("{place}: {refusal}")));
        }
        Ok(Loaded {
            bundle,
            files: snapshot.documents().map(|(role, path, _)| (role, path.into())).collect(),
            bindings: proofs.bindings().collect(),
            revocations: proofs.revocations().collect(),
            release: proofs.into_release(),
            crawled: Findings::default(),
            layout: Some(Layout::of(snapshot)),
            anchor: snapshot.usual_name().into(),
            top: Top::Here,
            notes,
            proof_files: BTreeMap::new(),
        })
    }
}

/// Reads the main document, which the caller may name, its sources, their proofs and their tree.
fn read(loader: &Loader, view: &mut View<'_>, name: Option<&str>) -> Result<Loaded, Error> {
    let mut entry = Entry::find(loader, view, name)?;
    if let Some(within) = loader.within.as_ref().filter(|_| entry.layout.is_none()) {
        view.reach_to(within)?;
    }
    let mut notes = Notes::default();
    let proofs = Proofs::read(view, &entry.anchor, &mut notes)?;
    if entry.layout.is_none() && loader.trees != Trees::Crawled {
        entry.follow_listing(view, proofs.release())?;
    }
    let main = entry.path.clone();
    let mut load =
        Load { loader, view, entry, proofs, notes, files: BTreeMap::new(), lookalikes: Vec::new() };
    let mut bundle = Bundle::new(load.read_set(&Role::Main, &main)?);
    let sources = load.sources_named_by(&bundle.main)?;
    let located = load.locate(sources)?;
    for source in &located {
        if let Some(set) = load.read_source(source, &located)? {
            bundle.sources.insert(source.id.clone(), set.into());
        }
    }
    load.finish(bundle)
}

struct Load<'a, 'view> {
    loader: &'a Loader,
    view: &'a mut View<'view>,
    entry: Entry,
    proofs: Proofs,
    notes: Notes,
    /// The file of each document read so far.
    files: BTreeMap<Role, String>,
    lookalikes: Vec<Lookalike>,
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
struct Lookalike {
    role: Role,
    path: String,
}

impl Load<'_, '_> {
    /// The sources to look for.
    fn sources_named_by(&mut self, main: &DocumentSet) -> Result<Vec<Source>, Error> {
        let shown = self.view.show(&self.entry.path);
        let sources = match self.loader.mapping.sources(main.octets()) {
            Ok(sources) => sources,
            Err(reason) => {
                if self.loader.mapping.may_name_sources(main.octets()) {
                    self.note_gap(format!("its sources are unknown, since {reason}"));
                } else {
                    self.notes
                        .add(Finding::Warning, format!("{shown} names no sources, since {reason}"));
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
            _ => candidates(self.view, source, &self.entry.path),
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
                self.notes.missing.push(source.id.clone());
                return Ok(None);
            }
            self.notes
                .add(Finding::Warning, format!("{}: {remark}", self.view.show(&self.entry.path)));
        }
        let set = self.read_set(&role, path)?;
        self.note_lookalikes(&role, &set, &source.others);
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
            Some(Location::Path(path)) if self.entry.layout.is_none() => height_of(path),
            _ => 0,
        };
        let within = match height {
            _ if self.view.reaches(height) => String::new(),
            _ => format!(", or pass --within {}", self.view.show_above(height)),
        };
        self.note_gap(format!(
    "{role} was not found inside the folder{looked_for}; put it there, or in sources/, named by its id{within}"
));
        self.notes.missing.push(source.id.clone());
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
            self.lookalikes
                .push(Lookalike { role: Role::Source(source.id.clone()), path: path.clone() });
        }
    }

    fn note_lookalikes(&mut self, role: &Role, chosen: &DocumentSet, others: &[Candidate]) {
        for Candidate { path, .. } in others {
            let other = self.view.read(path, self.loader.max_size);
            let is_same = other.is_ok_and(|octets| octets == *chosen.octets());
            if !is_same {
                self.lookalikes.push(Lookalike { role: role.clone(), path: path.clone() });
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
            Role::Source(_) => path::media_type(path),
        };
        let shown = self.view.show(path);
        let set = loader.set(role, media_type, octets, &shown)?;
        let document = Document { role, path, set: &set };
        let proofs = self.proofs.gather(loader, self.view, &document, &mut self.notes)?;
        self.files.insert(role.clone(), path.to_owned());
        loader.prove(role, set, proofs, &shown)
    }

    fn finish(mut self, mut bundle: Bundle) -> Result<Loaded, Error> {
        let ambiguous = self.describe_lookalikes();
        // A signature made here would vouch for a file that the publisher may not mean.
        if !self.loader.signers.is_empty() {
            self.notes.add_all(Finding::Stale, ambiguous.clone());
        }
        self.notes.add_all(Finding::Ambiguous, ambiguous);

        let Self { loader, view, entry, proofs, mut notes, files, .. } = self;
        let release = proofs.release();
        // A stale file has been named already, which says more than this would.
        if notes.stale().is_empty()
            && let Some(Err(refusal)) = release.map(|it| it.check_bundle(&*loader.mapping, &bundle))
        {
            notes.add(Finding::Stale, format!("{}: {refusal}", view.show(&entry.path)));
        }
        let roots = tree::Roots { loader, bundle: &bundle, files: &files, entry: &entry, release };
        let found = roots.read_tree(view, &mut notes)?;
        bundle.tree = found.tree.map(Arc::new);
        Ok(Loaded {
            bundle,
            files,
            bindings: proofs.bindings().collect(),
            revocations: proofs.revocations().collect(),
            release: proofs.into_release(),
            crawled: found.crawled,
            layout: entry.layout,
            anchor: entry.anchor,
            top: found.top.unwrap_or(entry.top),
            notes,
            proof_files: view.take_proof_files(),
        })
    }

    fn describe_lookalikes(&self) -> Vec<String> {
        let mut described = Vec::new();
        for Lookalike { role, path } in &self.lookalikes {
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
        self.notes.add(Finding::Uncovered, format!("{}: {gap}", self.view.show(&self.entry.path)));
    }
}

/// That of the file, if the mapping allows it.
fn main_media_type(mapping: &dyn Format, path: &str) -> &'static str {
    let mut allowed = mapping.file_names().into_iter().map(path::media_type);
    allowed
        .find(|allowed| *allowed == path::media_type(path))
        .unwrap_or(path::media_type(mapping.file_name()))
}

/// A file that could be a source.
pub(crate) struct Candidate {
    pub(crate) path: String,
    /// What the document refers to, if the file only has the same name.
    pub(crate) guessed_from: Option<String>,
}

impl Candidate {
    pub(crate) fn certain(path: String) -> Self {
        Self { path, guessed_from: None }
    }

    /// Whether this is a guess at the file that `other` is for something else.
    pub(crate) fn yields_to(&self, other: &Self, view: &View<'_>) -> bool {
        if self.guessed_from.is_none() || self.guessed_from == other.guessed_from {
            return false;
        }
        self.path == other.path || view.is_same_file(&self.path, &other.path)
    }
}

/// Every file that could be the source: those in `sources/`, then those that the mapping names.
pub(crate) fn candidates(
    view: &mut View<'_>,
    source: &Source,
    main: &str,
) -> Result<Vec<Candidate>, Error> {
    let stored = view.select(path::SOURCES, Wanted::Source(source.id.clone()))?;
    let mut found: Vec<Candidate> =
        stored.iter().map(|name| Candidate::certain(path::join(path::SOURCES, name))).collect();
    if view.is_stored() {
        // A fetched document must not choose among the operator's files.
        return Ok(found);
    }
    for location in &source.locations {
        let candidate = match location {
            Location::Path(path) => at(view, path)?.map(Candidate::certain),
            Location::Guess { name, reference } => at(view, name)?
                .map(|path| Candidate { path, guessed_from: Some(reference.clone()) }),
            // This is no rival to a file that is named.
            Location::Fallback(path) if found.is_empty() => at(view, path)?.map(Candidate::certain),
            _ => None,
        };
        let Some(candidate) = candidate else { continue };
        let path = &candidate.path;
        if path == main || found.iter().any(|known| known.path == *path) {
            continue;
        }
        // The document chose this path, so it must not reach a key or leave by a link.
        if layout::is_document(path) && view.contains(path) {
            found.push(candidate);
        }
    }
    Ok(found)
}

fn at(view: &mut View<'_>, path: &str) -> Result<Option<String>, Error> {
    let path = shorten(view, &normalise("", path));
    let is_plain = path.trim_start_matches("../").split('/').all(is_plain_name);
    if !is_plain || path.len() > MAX_PATH_LEN || !view.reaches(height_of(&path)) {
        return Ok(None);
    }
    view.find(&path)
}

fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_LEN).contains(&name.len()) && !name.starts_with('.') && !name.contains('\0')
}

const MAX_DOC_ID_LEN: usize = 255;
const MAX_NAME_LEN: usize = 255;
const MAX_PATH_LEN: usize = 1024;
