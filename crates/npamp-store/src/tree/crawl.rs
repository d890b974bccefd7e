//! Following references from file to file in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use npamp_cc_doc::{Crawl, DocumentSet, Findings, Reference, ReferenceKind, Role, Tree};
use npamp_trust::{ListedFile, Listing, ListingError, PathFault, check_path};

use super::coverage::{self, Remarks, not_covered};
use super::reference::{destination, reference_paths};
use super::rules::{Roots, Rules, max_tree_size};
use crate::secret::holds_private_key;
use crate::view::{View, outside_volume};
use crate::{Error, layout};

/// The files that references reach now.
#[derive(Default)]
pub(super) struct Crawled {
    /// `None` if no reference names a file of the folder.
    pub(super) tree: Option<Tree>,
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
    /// The folder in which its paths start.
    pub(super) folder: &'a str,
}

struct Crawler<'a, 'view> {
    rules: Rules<'a>,
    view: &'a mut View<'view>,
    known: Option<Known<'a>>,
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
            crawl,
            files: BTreeMap::new(),
            size: 0,
            outsiders: BTreeSet::new(),
            names_a_file: false,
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
        let Crawler { crawl, view, files, names_a_file, withheld, uncovered, referenced, .. } =
            crawler;
        let findings = crawl.finish();
        let folder = known.map_or("", |known| known.folder);
        let mut uncovered = uncovered.into_vec();
        uncovered.extend(coverage::unreadable(&findings, |place| {
            view.show(&layout::join(folder, place))
        }));
        let tree = if names_a_file && known.is_none() {
            Some(build(places, &files).map_err(refused)?)
        } else {
            None
        };
        let withheld = withheld.into_keys().collect();
        Ok(Self { tree, findings, uncovered, referenced: referenced.into_vec(), files, withheld })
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
            self.crawl.start(&role, &place, set.octets().clone());
            self.files.insert(place.clone(), set.without_proofs());
            places.insert(role, place);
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
        check_path(&relative).is_ok().then_some(relative)
    }

    /// The place that a reference leads to, once the crawl has its octets.
    fn follow(&mut self, reference: &Reference) -> Result<Option<String>, Error> {
        let is_required = reference.kind == ReferenceKind::Required;
        let paths = match reference_paths(&reference.from, &reference.target) {
            Ok(_) if self.outsiders.contains(&reference.from) => Err(PathFault::Leaves.into()),
            outcome => outcome,
        };
        let paths = match paths {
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
        layout::join(self.known.map_or("", |known| known.folder), path)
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

fn build(
    roots: BTreeMap<Role, String>,
    files: &BTreeMap<String, DocumentSet>,
) -> Result<Tree, ListingError> {
    let listed = |(path, file): (&String, &DocumentSet)| {
        ListedFile::new(path.clone(), file.octets().len() as u64, file.sha256().hex())
    };
    let listing = Listing::new(roots, files.iter().map(listed).collect())?;
    let mut tree = Tree::new(listing.to_json()?.into());
    files.values().for_each(|file| tree.insert(file));
    Ok(tree)
}
