//! Reading the files that a folder's references reach.
//!
//! A listing chooses them where there is one that counts: in a folder that npamp stored, since a
//! stranger wrote its documents, and under a release that has a tree. Anywhere else the references
//! do. A load that checks a listing also follows the references, to see that none leaves it.

use std::collections::BTreeSet;

use npamp_cc_doc::{DocumentSet, Tree};
use npamp_crypto::Digest;
use npamp_model::path::{check_path, is_hidden};
use npamp_model::{Coverage, ListedFile, Listing, Snapshot};
use npamp_trust::explain_resave;

pub(crate) use crate::crawl::Roots;
use crate::crawl::{self, Found, Known};
use crate::index::{Index, Object};
use crate::loaded::{Finding, Notes};
use crate::proofs::because;
use crate::view::View;
use crate::whole::Walk;
use crate::{Error, Layout, Trees, layout};

/// The files of a listing.
struct Listed {
    /// It lacks each file that is not as listed.
    tree: Tree,
    /// `None` if it cannot be read, or is not the release's.
    listing: Option<Listing>,
    stale: Vec<String>,
}

impl Roots<'_> {
    pub(crate) fn read_tree(&self, view: &mut View<'_>, notes: &mut Notes) -> Result<Found, Error> {
        let (format, trees) = (&self.loader.mapping, self.loader.trees);
        // Anyone may fetch a tree's files, and a restricted source would be among them.
        if trees == Trees::Ignored || !format.has_trees() || !format.restricted_sources().is_empty()
        {
            return Ok(Found::default());
        }
        if view.is_stored() {
            return self.read_stored(view, notes);
        }
        match self.release {
            _ if trees == Trees::Crawled => crawl::crawl(self, view, None, notes),
            // An export has more files than the folder that it was made of.
            None if format.takes_folders()
                && !self.entry.is_whole
                && view.has(Index::PATH)?
                && let Some(listed) = self.read_listed(view)? =>
            {
                self.check(view, listed, notes)
            }
            None => self.read_unreleased(view, notes),
            Some(release) if release.tree().is_some() => self.read_released(view, notes),
            Some(_) if trees == Trees::Checked => {
                Ok(Found { tree: None, ..self.read_unreleased(view, notes)? })
            }
            Some(_) => Ok(Found::default()),
        }
    }

    fn read_stored(&self, view: &mut View<'_>, notes: &mut Notes) -> Result<Found, Error> {
        let is_released = self.release.is_some_and(|release| release.tree().is_some());
        match self.read_listed(view)? {
            Some(listed) if is_released || self.entry.layout == Some(Layout::Listed) => {
                return self.check(view, listed, notes);
            }
            // A program that knows no trees may have replaced the documents since.
            Some(listed) if self.release.is_none() && self.are_roots_of(&listed) => {
                return self.check(view, listed, notes);
            }
            // Or removing the listing would hide any change to the tree.
            None if is_released && view.has_folder(layout::TREE) => {
                let (listing, tree) = (self.show_listing(view), view.show(layout::TREE));
                let lost = format!("{listing}, which lists the files in {tree}, is missing");
                notes.add(Finding::LostTree, lost);
            }
            _ if self.loader.trees.follows_references() => {
                let format = &*self.loader.mapping;
                let coverage =
                    Coverage::of_references(format, &Snapshot::new(format, self.bundle.clone())?);
                notes.add_all(Finding::Uncovered, coverage.gaps);
                return Ok(Found { crawled: coverage.findings, ..Found::default() });
            }
            _ => {}
        }
        Ok(Found::default())
    }

    /// Nothing promises a tree here, so the documents are loaded even if theirs cannot be.
    fn read_unreleased(&self, view: &mut View<'_>, notes: &mut Notes) -> Result<Found, Error> {
        match crawl::crawl(self, view, None, notes) {
            Err(error @ (Error::Listing { .. } | Error::TooLarge { .. }))
                if !self.entry.is_whole =>
            {
                notes
                    .add(Finding::Uncovered, format!("the referenced files are left out: {error}"));
                Ok(Found::default())
            }
            outcome => outcome,
        }
    }

    fn read_released(&self, view: &mut View<'_>, notes: &mut Notes) -> Result<Found, Error> {
        if let Some(listed) = self.read_listed(view)? {
            return self.check(view, listed, notes);
        }
        // The same files give the same listing, so its own file is needed only to name a change.
        let mut found = crawl::crawl(self, view, None, notes)?;
        found.tree.take_if(|tree| self.release.is_some_and(|it| it.check_tree(tree).is_err()));
        if found.tree.is_none() {
            let file = self.show_listing(view);
            notes.add(Finding::LostTree, format!("the referenced files do not match the release, and {file}, which lists them, is missing"));
        }
        Ok(found)
    }

    /// Follows the references if that is asked for. If one reaches an unlisted file, there is no tree.
    fn check(
        &self,
        view: &mut View<'_>,
        listed: Listed,
        notes: &mut Notes,
    ) -> Result<Found, Error> {
        let Listed { tree, listing, stale } = listed;
        notes.add_all(Finding::Stale, stale);
        let Some(listing) = listing.filter(|_| self.loader.trees.follows_references()) else {
            return Ok(Found { tree: Some(tree), ..Found::default() });
        };
        let found =
            crawl::crawl(self, view, Some(Known { listing: &listing, tree: &tree }), notes)?;
        let unlisted = found.reached.iter().filter(|path| listing.file(path).is_none());
        let describe = |path: &String| {
            let file = view.show(&self.entry.top.locate(path));
            format!("{file} is referred to, but is not in the listing")
        };
        let unlisted: Vec<_> = unlisted.take(Coverage::MAX_NAMED).map(describe).collect();
        let tree = unlisted.is_empty().then_some(tree);
        notes.add_all(Finding::LostTree, unlisted);
        notes.add_all(Finding::Unlisted, self.unlisted_files(view, &listing)?);
        if self.entry.is_whole {
            notes.add_all(Finding::Uncovered, self.other_modes(view, &listing));
        }
        if self.entry.layout == Some(Layout::Usual) {
            notes.add_all(Finding::Uncovered, self.shadows(view, &listing)?);
        }
        Ok(Found { tree, ..found })
    }

    /// What a reader would take for a part of the release, though nothing refers to it: any file in a
    /// whole folder, and in a stored tree one with the main document's usual name.
    fn unlisted_files(&self, view: &mut View<'_>, listing: &Listing) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        if self.entry.is_whole {
            let walk = Walk::of(view, &self.entry.anchor, Some(&self.entry.path))?;
            found.extend(walk.files.into_iter().chain(walk.left_out));
        } else if self.entry.layout == Some(Layout::Listed) {
            for usual in self.loader.mapping.file_names() {
                found.extend(view.find(usual)?);
            }
        }
        found.retain(|path| {
            self.entry.top.path_in_tree(path).is_none_or(|it| listing.file(&it).is_none())
        });
        Ok(found.iter().take(Coverage::MAX_NAMED).map(|path| view.show(path)).collect())
    }

    fn other_modes(&self, view: &View<'_>, listing: &Listing) -> Vec<String> {
        let describe = |file: &ListedFile| {
            let path = self.entry.top.locate(&file.path);
            let mode = if file.executable {
                "is not executable, and was"
            } else {
                "is executable, and was not"
            };
            (view.is_executable(&path) != file.executable)
                .then(|| format!("{} {mode} listed so", view.show(&path)))
        };
        listing
            .files()
            .filter(|_| npamp_os::access::HAS_MODES)
            .filter_map(describe)
            .take(Coverage::MAX_NAMED)
            .collect()
    }

    /// A loader that is given a stored main document, and not its copy in the tree, looks beside that.
    fn shadows(&self, view: &mut View<'_>, listing: &Listing) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        for file in listing.files().filter(|file| !self.files.values().any(|own| *own == file.path))
        {
            if found.len() == Coverage::MAX_NAMED || !view.has(&file.path)? {
                continue;
            }
            let octets = view.read_anywhere(&file.path, self.loader.max_size);
            if !octets.is_ok_and(|octets| Digest::sha256(&octets).hex() == file.sha256) {
                let shown = view.show(&file.path);
                found.push(format!(
                    "{shown} lies where a reference leads, and is not the listed file"
                ));
            }
        }
        Ok(found)
    }

    /// `None` if the main document has no listing beside it.
    fn read_listed(&self, view: &mut View<'_>) -> Result<Option<Listed>, Error> {
        let Some(name) = view.find(&layout::listing_name(&self.entry.anchor))? else {
            return Ok(None);
        };
        let mut tree = Tree::new(view.read(&name, Listing::MAX_LEN as u64)?);
        let listing = match self.parse(&tree) {
            Ok(listing) => listing,
            Err(cause) => {
                let stale = vec![format!("{} {cause}", view.show(&name))];
                return Ok(Some(Listed { tree, listing: None, stale }));
            }
        };
        let limit = self.loader.max_tree_size();
        if listing.size() > limit {
            return Err(Error::TooLarge { path: view.show(&name), limit });
        }
        let stale = self.read_files(view, &listing, &mut tree)?;
        Ok(Some(Listed { tree, listing: Some(listing), stale }))
    }

    fn parse(&self, tree: &Tree) -> Result<Listing, String> {
        if let Some(release) = self.release.filter(|release| release.check_tree(tree).is_err()) {
            let is_released = |old: &[u8]| release.tree() == Some(&Digest::sha256(old).hex());
            let cause = because(explain_resave(tree.listing(), is_released));
            return Err(format!("does not match the release{cause}"));
        }
        Listing::from_json(tree.listing()).map_err(|cause| format!("is refused: {cause}"))
    }

    /// Adds the listed files to `tree`, and names those that are not as listed.
    fn read_files(
        &self,
        view: &mut View<'_>,
        listing: &Listing,
        tree: &mut Tree,
    ) -> Result<Vec<String>, Error> {
        let in_hand = self.add_documents(view, listing, tree)?;
        let mut stale = Vec::new();
        let mut spoiled = Vec::new();
        for file in listing.files().filter(|file| !in_hand.contains(&file.path)) {
            let mut path = self.entry.top.locate(&file.path);
            // An export has no plain copy of a hidden file, which a web server might obey.
            if is_hidden(&file.path) && !self.entry.is_whole && !view.has(&path)? {
                path = Object::new(file.sha256.clone(), file.size).path();
            }
            let fault = if view.has(&path)? {
                let found = DocumentSet::file(view.read(&path, self.loader.max_size)?);
                if found.sha256().hex() == file.sha256 {
                    tree.insert(&found);
                    continue;
                }
                let was_listed = |old: &[u8]| Digest::sha256(old).hex() == file.sha256;
                let cause = because(explain_resave(found.octets(), was_listed));
                format!("does not match the listing{cause}")
            } else {
                "is listed, but missing".into()
            };
            spoiled.push(&file.sha256);
            // A checkout that rewrote line endings changes every file.
            if spoiled.len() <= Coverage::MAX_NAMED {
                stale.push(format!("{} {fault}", view.show(&path)));
            }
        }
        if spoiled.len() > stale.len() {
            stale.push(format!("and so for {} more files", spoiled.len() - stale.len()));
        }
        // Another path may have the same digest, and must not stand in for this one.
        spoiled.into_iter().for_each(|sha256| tree.remove(sha256));
        Ok(stale)
    }

    /// Only an older stored folder has a second copy of the documents. This adds them, and gives the
    /// paths that need not be read.
    fn add_documents(
        &self,
        view: &mut View<'_>,
        listing: &Listing,
        tree: &mut Tree,
    ) -> Result<BTreeSet<String>, Error> {
        let mut in_hand = BTreeSet::new();
        if self.entry.layout == Some(Layout::Usual) {
            return Ok(in_hand);
        }
        for (role, set) in self.bundle.sets() {
            let Some(ListedFile { path, sha256, .. }) = listing.root(&role) else { continue };
            // Without a release, nothing else would name an edit of it.
            if self.release.is_none() && *sha256 != set.sha256().hex() {
                continue;
            }
            let own = &self.files[&role];
            let listed = self.entry.top.locate(path);
            let is_named_from_elsewhere = check_path(own.trim_start_matches("../")).is_err();
            // Another file at its listed path is what references to it would reach.
            if *own == listed || is_named_from_elsewhere || !view.has(&listed)? {
                tree.insert(set);
                in_hand.insert(path.clone());
            }
        }
        Ok(in_hand)
    }

    fn are_roots_of(&self, listed: &Listed) -> bool {
        let Some(listing) = &listed.listing else { return false };
        self.bundle.sets().all(|(role, set)| {
            listing.root(&role).is_some_and(|root| root.sha256 == set.sha256().hex())
        })
    }

    fn show_listing(&self, view: &View<'_>) -> String {
        view.show(&layout::listing_name(&self.entry.anchor))
    }
}
