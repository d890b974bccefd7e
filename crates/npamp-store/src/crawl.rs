//! Following references from file to file in a folder.
//!
//! Against a listing, a file's place is its path there. Otherwise it is its path from the folder, which
//! may start with `..`, and the listing's paths follow once it is known how far up the references go.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use npamp_cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_model::path::{PathFault, check_listed_path, check_path};
use npamp_model::{
    Coverage, Crawl, Findings, Format, Lead, ListedFile, Listing, ListingError, Reference,
    ReferenceKind, Unfollowed, checked_paths, destination, usual_path,
};
use npamp_trust::Release;

use crate::entry::Entry;
use crate::error::Cause;
use crate::loaded::{Finding, Notes};
use crate::secret::{holds_private_key, quotes_private_key};
use crate::view::{Top, View, height_of, outside_volume, shorten};
use crate::whole::{Walk, is_environment};
use crate::{Error, Loader};

/// The documents from which references start.
pub(crate) struct Roots<'a> {
    pub(crate) loader: &'a Loader,
    pub(crate) bundle: &'a Bundle,
    pub(crate) files: &'a BTreeMap<Role, String>,
    pub(crate) release: Option<&'a Release>,
    pub(crate) entry: &'a Entry,
}

/// The files that references reach.
#[derive(Default)]
pub(crate) struct Found {
    /// `None` if no reference names a file of the folder.
    pub(crate) tree: Option<Tree>,
    /// Where the tree starts, if it was made just now.
    pub(crate) top: Option<Top>,
    pub(crate) crawled: Findings,
    /// The places that a listing must have.
    pub(crate) reached: Vec<String>,
}

/// A listing whose files have been read already.
#[derive(Clone, Copy)]
pub(crate) struct Known<'a> {
    pub(crate) listing: &'a Listing,
    pub(crate) tree: &'a Tree,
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
    loader: &'a Loader,
    view: &'a mut View<'view>,
    known: Option<Known<'a>>,
    /// Where the places start.
    top: &'a Top,
    /// How far above the folder the references that reach a file have gone.
    height: usize,
    files: BTreeMap<String, DocumentSet>,
    size: u64,
    /// The sources that were named from outside the folder, so that their neighbours are not in it.
    outsiders: BTreeSet<String>,
    names_a_file: bool,
    /// The files that references reach but that may not be read, each with the reason.
    withheld: BTreeMap<String, String>,
    /// How many more absent files may be looked for in another letter case, which lists their folder.
    searches: usize,
}

/// Follows the references of `roots`. Unless their files are `known`, it makes the tree.
pub(crate) fn crawl(
    roots: &Roots<'_>,
    view: &mut View<'_>,
    known: Option<Known<'_>>,
    notes: &mut Notes,
) -> Result<Found, Error> {
    let Roots { loader, entry, .. } = *roots;
    let Some(mut crawl) = loader.mapping.crawl() else { return Ok(Found::default()) };
    let top = if known.is_some() { &entry.top } else { &Top::Here };
    let folder = PathBuf::from(view.show(""));
    let main = view.show(&entry.path);
    let refused = |cause| Error::Listing { path: main.clone(), cause };
    let mut crawler = Crawler {
        loader,
        view,
        known,
        top,
        height: 0,
        files: BTreeMap::new(),
        size: 0,
        outsiders: BTreeSet::new(),
        names_a_file: loader.mapping.takes_folders(),
        withheld: BTreeMap::new(),
        searches: Coverage::MAX_NAMED,
    };
    let places = crawler.start(roots, &mut *crawl)?;
    let show = |place: &str| {
        let file = folder.join(top.locate(place));
        npamp_os::files::with_slashes(file.strip_prefix(".").unwrap_or(&file))
    };
    let mut coverage =
        Coverage::follow(crawl, show, |reference| match crawler.follow(reference)? {
            _ if crawler.files.len() > Listing::MAX_FILES => {
                Err(refused(ListingError::TooManyFiles))
            }
            lead => Ok(lead),
        })?;

    let mut found = Found { crawled: coverage.findings, ..Found::default() };
    if known.is_some() {
        // A publisher was warned of a withheld file. In a stored tree, someone has added it.
        let added = crawler.withheld.into_keys().filter(|_| crawler.view.is_stored());
        found.reached = crawler.files.into_keys().chain(added).collect();
    } else if crawler.names_a_file || crawler.height > 0 {
        if entry.is_whole {
            notes.add_all(Finding::LeftOut, crawler.add_the_rest(entry)?);
        }
        if entry.is_whole && crawler.files.len() > 1 {
            coverage.followed.push(format!("the files beside {main} are not covered: only a release's listing can vouch for them"));
        }
        let Crawler { view, height, files, .. } = crawler;
        if loader.mapping.takes_folders() {
            check_no_secret(view, &files)?;
        }
        let inner = view.path_from_above(height).filter(|inner| !inner.is_empty());
        let top = found.top.insert(inner.map_or(Top::Here, Top::Above));
        found.tree = Some(build(&*loader.mapping, view, top, places, &files).map_err(refused)?);
    }
    notes.add_all(Finding::Uncovered, coverage.gaps);
    notes.add_all(Finding::Referenced, coverage.followed);
    Ok(found)
}

impl Crawler<'_, '_> {
    /// Gives each root its place in the tree.
    fn start(
        &mut self,
        roots: &Roots<'_>,
        crawl: &mut dyn Crawl,
    ) -> Result<BTreeMap<Role, String>, Error> {
        let mut places = BTreeMap::new();
        for (role, set) in roots.bundle.sets() {
            let own = self.inside(&roots.files[&role]);
            let listed = self.known.and_then(|known| known.listing.root(&role));
            let place = match listed.map(|root| root.path.clone()).or(own.clone()) {
                Some(place) => place,
                None => usual_path(&*self.loader.mapping, &role, set)?,
            };
            if own.is_none() {
                self.outsiders.insert(place.clone());
            }
            self.height = self.height.max(height_of(&place));
            crawl.start(&role, &place, set.octets().clone());
            self.files.insert(place.clone(), set.without_proofs());
            places.insert(role, place);
        }
        // The way to a source may go up and come back too.
        for (id, reference) in self.loader.mapping.source_references(roots.bundle.main.octets()) {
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
            relative = npamp_os::files::with_slashes(Path::new(path).strip_prefix(folder).ok()?);
        }
        let check =
            if self.loader.mapping.takes_folders() { check_listed_path } else { check_path };
        let is_usable = self.view.reaches(height_of(&relative))
            && check(relative.trim_start_matches("../")).is_ok();
        is_usable.then_some(relative)
    }

    /// Adds each file of the folder that no reference has reached, and gives the paths that it leaves out.
    fn add_the_rest(&mut self, entry: &Entry) -> Result<Vec<String>, Error> {
        let walk = Walk::of(self.view, &entry.anchor, Some(&entry.path))?;
        for path in &walk.files {
            let is_in = check_listed_path(path).is_ok()
                && (self.files.contains_key(path) || self.add(path)?);
            if !is_in {
                let why = check_listed_path(path)
                    .err()
                    .map(|fault| fault.to_string())
                    .or(self.withheld.remove(path));
                let why = why.unwrap_or("it is a link to a folder".into());
                let is_own = self.view.is_work_tree();
                let cause = if is_own { Cause::Withheld(why) } else { Cause::NotCarried(why) };
                return Err(cause.about(self.view.show(path)));
            }
        }
        for path in self.files.keys().filter(|path| height_of(path) == 0) {
            if !self.view.resolve(path).is_some_and(|target| walk.has(outside_volume(&target))) {
                return Err(Cause::ReachesIgnored.about(self.view.show(path)));
            }
        }
        Ok(walk.left_out)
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

    fn follow(&mut self, reference: &Reference) -> Result<Lead, Error> {
        let is_required = reference.kind == ReferenceKind::Required;
        let Reference { from, target, .. } = reference;
        let paths = match checked_paths(from, target, |path| self.place_at(from, &path)) {
            Ok(paths) => paths,
            Err(why) if is_required || self.is_read_by_mistake(reference) => {
                return Ok(Lead::Gap(why.to_string()));
            }
            Err(_) => return Ok(Lead::Nowhere),
        };
        // Loaders differ on which is meant, so each that is there is covered.
        let mut place = None;
        for path in &paths {
            if self.files.contains_key(path) || self.add(path)? {
                place = place.or(Some(path.clone()));
            }
        }
        self.names_a_file |= is_required || place.is_some();
        if let Some(place) = place {
            self.height = self.height.max(height_of(&destination(from, target)));
            let octets = self.files[&place].octets().clone();
            return Ok(Lead::File(place, octets));
        }
        match self.withheld.get(&paths[0]) {
            Some(why) => Ok(Lead::Gap(why.clone())),
            None if is_required => self.why_absent(&paths[0]).map(Lead::Gap),
            None => Ok(Lead::Nowhere),
        }
    }

    /// Takes in the file at `path`, if there is one that may be read.
    fn add(&mut self, path: &str) -> Result<bool, Error> {
        let Some(file) = self.read(path)? else { return Ok(false) };
        self.size += file.octets().len() as u64;
        let limit = self.loader.max_tree_size();
        if self.size > limit {
            return Err(Error::TooLarge {
                path: format!("the tree, with {},", self.view.show(path)),
                limit,
            });
        }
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
        let octets = self.view.read_anywhere(&stored, self.loader.max_size)?;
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

    fn why_absent(&mut self, path: &str) -> Result<String, Error> {
        self.searches = self.searches.saturating_sub(1);
        if self.searches > 0
            && let Some(other) = self.view.find(&self.stored(path))?
        {
            return Ok(format!(
                "there is no such file, though {other} differs only in letter case"
            ));
        }
        Ok("there is no such file".into())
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
    format: &dyn Format,
    view: &View<'_>,
    top: &Top,
    roots: BTreeMap<Role, String>,
    files: &BTreeMap<String, DocumentSet>,
) -> Result<Tree, ListingError> {
    let path_of = |place: &str| top.path_in_tree(place).unwrap_or_default();
    let listed = |(place, file): (&String, &DocumentSet)| {
        let mut listed =
            ListedFile::new(path_of(place), file.octets().len() as u64, file.sha256().hex());
        listed.executable = format.takes_folders() && view.is_executable(place);
        listed
    };
    let roots = roots.into_iter().map(|(role, place)| (role, path_of(&place)));
    let listing = Listing::new(roots.collect(), files.iter().map(listed).collect())?;
    if !format.takes_folders() {
        listing.check_has_only_references()?;
    }
    let mut tree = Tree::new(listing.to_json()?.into());
    files.values().for_each(|file| tree.insert(file));
    Ok(tree)
}
