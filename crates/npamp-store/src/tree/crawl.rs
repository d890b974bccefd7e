//! Following references from file to file in a folder.
//!
//! Against a listing, a file's place is its path there. Otherwise it is its path from the folder, which
//! may start with `..`, and the listing's paths follow once it is known how far up the references go.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use npamp_cc_doc::{Crawl, DocumentSet, Findings, Reference, ReferenceKind, Role, Tree};
use npamp_trust::{ListedFile, Listing, ListingError, PathFault, check_listed_path, check_path};

use super::coverage::{self, Remarks, not_covered};
use super::reference::{Unfollowed, checked_paths, destination};
use super::rules::{Roots, Rules, max_tree_size};
use super::top::{Top, height_of, shorten};
use super::whole::{Walk, is_environment};
use crate::cause::Cause;
use crate::secret::{holds_private_key, quotes_private_key};
use crate::view::{View, outside_volume};
use crate::{Error, layout};

/// The files that references reach now.
#[derive(Default)]
pub(super) struct Crawled {
    /// `None` if no reference names a file of the folder.
    pub(super) tree: Option<Tree>,
    pub(super) top: Option<Top>,
    pub(super) findings: Findings,
    /// What a loader would read, and is not among the files.
    pub(super) uncovered: Vec<String>,
    /// The references that reach a file, each said as a gap, which it is unless a listing counts.
    pub(super) referenced: Vec<String>,
    files: BTreeMap<String, DocumentSet>,
    withheld: BTreeSet<String>,
}

/// A listing whose files have been read already.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    pub(super) listing: &'a Listing,
    pub(super) tree: &'a Tree,
}

/// Why a reference is not followed.
#[derive(Debug, thiserror::Error)]
enum Skipped {
    #[error(transparent)]
    Never(#[from] Unfollowed),
    #[error("{}; to take it in, pass --within {}", PathFault::Leaves, .0)]
    OutOfReach(String),
}

struct Crawler<'a, 'view> {
    rules: Rules<'a>,
    view: &'a mut View<'view>,
    known: Option<Known<'a>>,
    /// Where the places start.
    top: &'a Top,
    /// How far above the folder the references that reach a file have gone.
    height: usize,
    crawl: Box<dyn Crawl>,
    files: BTreeMap<String, DocumentSet>,
    size: u64,
    /// The sources that were named from outside the folder, so that their neighbours are not in it.
    outsiders: BTreeSet<String>,
    names_a_file: bool,
    /// The files that references reach but that may not be read, each with the reason.
    withheld: BTreeMap<String, String>,
    uncovered: Remarks,
    referenced: Remarks,
}

impl Crawled {
    pub(super) fn read(
        rules: Rules<'_>,
        view: &mut View<'_>,
        roots: &Roots<'_>,
        known: Option<Known<'_>>,
    ) -> Result<Self, Error> {
        let Some(crawl) = rules.mapping.crawl() else { return Ok(Self::default()) };
        let mut crawler = Crawler {
            rules,
            view,
            known,
            top: if known.is_some() { &roots.entry.top } else { &Top::Here },
            height: 0,
            crawl,
            files: BTreeMap::new(),
            size: 0,
            outsiders: BTreeSet::new(),
            names_a_file: rules.mapping.carries_any_file(),
            withheld: BTreeMap::new(),
            uncovered: Remarks::default(),
            referenced: Remarks::default(),
        };
        let places = crawler.start(roots)?;
        let main = crawler.view.show(&roots.files[&Role::Main]);
        let refused = |cause| Error::Listing { path: main.clone(), cause };
        while let Some(reference) = crawler.crawl.poll_reference() {
            let place = crawler.follow(&reference)?;
            crawler.crawl.resolve(&reference, place.as_deref());
            if crawler.files.len() > Listing::MAX_FILES {
                return Err(refused(ListingError::TooManyFiles));
            }
        }
        if roots.entry.is_whole && known.is_none() {
            crawler.add_the_rest(&roots.entry.anchor, &main)?;
        }

        let Crawler {
            crawl,
            view,
            top,
            height,
            files,
            names_a_file,
            withheld,
            uncovered,
            referenced,
            ..
        } = crawler;
        let findings = crawl.finish();
        let mut uncovered = uncovered.into_vec();
        uncovered.extend(coverage::unreadable(&findings, |place| view.show(&top.locate(place))));
        let mut tree = None;
        let mut top = None;
        if (names_a_file || height > 0) && known.is_none() {
            if rules.mapping.carries_any_file() {
                check_no_secret(view, &files)?;
            }
            let inner = view.path_from_above(height).filter(|inner| !inner.is_empty());
            let top = top.insert(inner.map_or(Top::Here, Top::Above));
            tree = Some(build(rules, top, places, &files).map_err(refused)?);
        }
        let withheld = withheld.into_keys().collect();
        Ok(Self {
            tree,
            top,
            findings,
            uncovered,
            referenced: referenced.into_vec(),
            files,
            withheld,
        })
    }

    /// The files that were read.
    pub(super) fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// The files that are there for another program to read, and were not read.
    pub(super) fn withheld(&self) -> impl Iterator<Item = &String> {
        self.withheld.iter()
    }
}

impl Crawler<'_, '_> {
    /// Gives each root its place in the tree.
    fn start(&mut self, roots: &Roots<'_>) -> Result<BTreeMap<Role, String>, Error> {
        let mut places = BTreeMap::new();
        for (role, set) in roots.bundle.sets() {
            let own = self.inside(&roots.files[&role]);
            let listed = self.known.and_then(|known| known.listing.root(&role));
            let place = match listed.map(|root| root.path.clone()).or(own.clone()) {
                Some(place) => place,
                None => layout::document_path(self.rules.mapping, &role, set)?,
            };
            if own.is_none() {
                self.outsiders.insert(place.clone());
            }
            self.height = self.height.max(height_of(&place));
            self.crawl.start(&role, &place, set.octets().clone());
            self.files.insert(place.clone(), set.without_proofs());
            places.insert(role, place);
        }
        // The way to a source may go up and come back too.
        for (id, reference) in self.rules.mapping.source_references(roots.bundle.main.octets()) {
            let passed = destination("", &reference);
            if places.get(&Role::Source(id)) == Some(&shorten(self.view, &passed)) {
                self.height = self.height.max(height_of(&passed));
            }
        }
        Ok(places)
    }

    /// `path` relative to the folder, if a listing can have it. The caller may have named it in full.
    fn inside(&self, path: &str) -> Option<String> {
        let mut relative = path.to_owned();
        if Path::new(path).is_absolute() {
            let folder = std::path::absolute(self.view.show("")).ok()?;
            relative = Path::new(path).strip_prefix(folder).ok()?.to_str()?.to_owned();
        }
        let check =
            if self.rules.mapping.carries_any_file() { check_listed_path } else { check_path };
        let is_usable = self.view.reaches(height_of(&relative))
            && check(relative.trim_start_matches("../")).is_ok();
        is_usable.then_some(relative)
    }

    /// Adds each file of the folder that no reference has reached.
    fn add_the_rest(&mut self, anchor: &str, main: &str) -> Result<(), Error> {
        let walk = Walk::of(self.view, anchor)?;
        for path in &walk.files {
            let is_in = check_listed_path(path).is_ok()
                && (self.files.contains_key(path) || self.add(path)?);
            if !is_in {
                let why = check_listed_path(path)
                    .err()
                    .map(|fault| fault.to_string())
                    .or(self.withheld.remove(path));
                return Err(Cause::Withheld(why.unwrap_or("it is a link to a folder".into()))
                    .about(self.view.show(path)));
            }
        }
        for path in self.files.keys().filter(|path| height_of(path) == 0) {
            if !self.view.resolve(path).is_some_and(|target| walk.has(outside_volume(&target))) {
                return Err(Cause::ReachesIgnored.about(self.view.show(path)));
            }
        }
        if self.files.len() > 1 {
            let remark =
                || format!("the files beside {main} are not covered: {}", coverage::NO_LISTING);
            self.referenced.add(&Reference::new(main, "."), remark);
        }
        Ok(())
    }

    /// The place for `path`, at which a reference has arrived, if it may be read.
    fn place_at(&self, from: &str, path: &str) -> Result<String, Skipped> {
        if self.outsiders.contains(from) || self.known.is_some() {
            let inside = if self.outsiders.contains(from) {
                Err(PathFault::Leaves)
            } else {
                check_path(path)
            };
            return Ok(inside.map(|()| path.to_owned()).map_err(Unfollowed::Path)?);
        }
        let place = shorten(self.view, path);
        check_path(place.trim_start_matches("../")).map_err(Unfollowed::Path)?;
        match height_of(&place) {
            height if self.view.reaches(height) => Ok(place),
            height if self.view.path_from_above(height).is_some() => {
                Err(Skipped::OutOfReach(self.view.show_above(height)))
            }
            _ => Err(Unfollowed::Path(PathFault::Leaves).into()),
        }
    }

    /// The place that a reference leads to, once the crawl has its octets.
    fn follow(&mut self, reference: &Reference) -> Result<Option<String>, Error> {
        let is_required = reference.kind == ReferenceKind::Required;
        let Reference { from, target, .. } = reference;
        let paths = match checked_paths(from, target, |path| self.place_at(from, &path)) {
            Ok(paths) => paths,
            Err(why) => {
                if is_required || self.is_read_by_mistake(reference) {
                    self.skip(reference, &why.to_string());
                }
                return Ok(None);
            }
        };
        // Loaders differ on which is meant, so each that is there is covered.
        let mut place = None;
        for path in &paths {
            if self.files.contains_key(path) || self.add(path)? {
                place = place.or(Some(path.clone()));
            }
        }
        self.names_a_file |= is_required || place.is_some();
        if place.is_some() {
            self.height = self.height.max(height_of(&destination(from, target)));
            let from = self.view.show(&self.stored(&reference.from));
            self.referenced
                .add(reference, || not_covered(&from, &reference.target, coverage::NO_LISTING));
        } else if is_required || self.withheld.contains_key(&paths[0]) {
            let why = self.why_unread(reference, &paths[0])?;
            self.skip(reference, &why);
        }
        Ok(place)
    }

    /// Gives the crawl the file at `path`, if there is one that may be read.
    fn add(&mut self, path: &str) -> Result<bool, Error> {
        let Some(file) = self.read(path)? else { return Ok(false) };
        self.size += file.octets().len() as u64;
        let limit = max_tree_size(self.rules.max_size);
        if self.size > limit {
            return Err(Error::TooLarge {
                path: format!("the tree, with {},", self.view.show(path)),
                limit,
            });
        }
        self.crawl.provide(path, file.octets().clone());
        self.files.insert(path.to_owned(), file);
        Ok(true)
    }

    fn read(&mut self, path: &str) -> Result<Option<DocumentSet>, Error> {
        let listed = self.known.and_then(|known| known.tree.get(&known.listing.file(path)?.sha256));
        if let Some(file) = listed {
            return Ok(Some(DocumentSet::clone(file)));
        }
        let stored = self.stored(path);
        if self.withheld.contains_key(path) || !self.view.has(&stored)? {
            return Ok(None);
        }
        if let Err(fault) = self.check_link(&stored) {
            self.withheld.insert(path.to_owned(), format!("it is a link, and {fault}"));
            return Ok(None);
        }
        let octets = self.view.read_anywhere(&stored, self.rules.max_size)?;
        if holds_private_key(&octets) {
            self.withheld.insert(path.to_owned(), "it holds a private key".into());
            return Ok(None);
        }
        Ok(Some(DocumentSet::file(octets)))
    }

    /// Where the folder has the tree's `path`.
    fn stored(&self, path: &str) -> String {
        self.top.locate(path)
    }

    /// A link may lead only where a reference may.
    fn check_link(&self, path: &str) -> Result<(), PathFault> {
        let target = self.view.resolve(path).ok_or(PathFault::Leaves)?;
        if target == path {
            return Ok(());
        }
        check_path(outside_volume(&target))
    }

    /// Whether a bundler, or a reader that ignores `$id`, would find a file that no tree can hold.
    fn is_read_by_mistake(&self, reference: &Reference) -> bool {
        let path = self.stored(&destination(&reference.from, &reference.target));
        let is_meant = reference.kind == ReferenceKind::Alternative || self.view.contains(&path);
        is_meant && Path::new(&self.view.show(&path)).is_file()
    }

    fn why_unread(&mut self, reference: &Reference, path: &str) -> Result<String, Error> {
        if let Some(why) = self.withheld.get(path) {
            return Ok(why.clone());
        }
        // Each search lists a folder, so it is made only for a remark that will be shown.
        if self.uncovered.has_room_for(reference)
            && let Some(other) = self.view.find(&self.stored(path))?
        {
            return Ok(format!(
                "there is no such file, though {other} differs only in letter case"
            ));
        }
        Ok("there is no such file".into())
    }

    fn skip(&mut self, reference: &Reference, why: &str) {
        let from = self.view.show(&self.stored(&reference.from));
        self.uncovered.add(reference, || not_covered(&from, &reference.target, why));
    }
}

/// Nothing but their place chose these files.
fn check_no_secret(view: &View<'_>, files: &BTreeMap<String, DocumentSet>) -> Result<(), Error> {
    for (path, file) in files {
        let why = match path {
            _ if is_environment(path) => "it may hold secrets",
            _ if quotes_private_key(file.octets()) => "it holds a private key",
            _ => continue,
        };
        return Err(Cause::Withheld(why.into()).about(view.show(path)));
    }
    Ok(())
}

fn build(
    rules: Rules<'_>,
    top: &Top,
    roots: BTreeMap<Role, String>,
    files: &BTreeMap<String, DocumentSet>,
) -> Result<Tree, ListingError> {
    let path_of = |place: &str| top.path_in_tree(place).unwrap_or_default();
    let listed = |(place, file): (&String, &DocumentSet)| {
        ListedFile::new(path_of(place), file.octets().len() as u64, file.sha256().hex())
    };
    let roots = roots.into_iter().map(|(role, place)| (role, path_of(&place)));
    let listing = Listing::new(roots.collect(), files.iter().map(listed).collect())?;
    if !rules.mapping.carries_any_file() {
        listing.check_nothing_hidden()?;
    }
    let mut tree = Tree::new(listing.to_json()?.into());
    files.values().for_each(|file| tree.insert(file));
    Ok(tree)
}
