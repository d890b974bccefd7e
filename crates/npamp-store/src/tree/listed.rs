//! Reading the files of a listing, and naming each that is not as listed.

use std::collections::BTreeSet;

use npamp_cc_doc::{DocumentSet, Tree};
use npamp_crypto::Digest;
use npamp_trust::{ListedFile, Listing, check_path, explain_resave, is_hidden};

use super::rules::{Roots, Rules, max_tree_size};
use crate::index::Object;
use crate::signatures::because;
use crate::view::View;
use crate::{Error, Layout, layout};

pub(super) struct Listed {
    /// It lacks each file that is not as listed.
    pub(super) tree: Tree,
    /// `None` if it cannot be read, or is not the release's.
    pub(super) listing: Option<Listing>,
    pub(super) stale: Vec<String>,
}

impl Listed {
    /// `None` if the main document has no listing beside it.
    pub(super) fn read(
        rules: Rules<'_>,
        view: &mut View<'_>,
        roots: &Roots<'_>,
    ) -> Result<Option<Self>, Error> {
        let Some(name) = view.find(&layout::listing_name(&roots.entry.anchor))? else {
            return Ok(None);
        };
        let tree = Tree::new(view.read(&name, Listing::MAX_LEN as u64)?);
        let mut listed = Self { tree, listing: None, stale: Vec::new() };
        match listed.parse(roots) {
            Ok(listing) if listing.size() > max_tree_size(rules.max_size) => {
                return Err(Error::TooLarge {
                    path: view.show(&name),
                    limit: max_tree_size(rules.max_size),
                });
            }
            Ok(listing) => {
                listed.read_files(rules, view, roots, &listing)?;
                listed.listing = Some(listing);
            }
            Err(cause) => listed.stale.push(format!("{} {cause}", view.show(&name))),
        }
        Ok(Some(listed))
    }

    /// Whether it lists these very documents.
    pub(super) fn has_roots(&self, roots: &Roots<'_>) -> bool {
        let Some(listing) = &self.listing else { return false };
        roots.bundle.sets().all(|(role, set)| {
            listing.root(&role).is_some_and(|root| root.sha256 == set.sha256().hex())
        })
    }

    fn parse(&self, roots: &Roots<'_>) -> Result<Listing, String> {
        if let Some(release) = roots.release
            && release.check_tree(&self.tree).is_err()
        {
            let is_released = |old: &[u8]| release.tree() == Some(&Digest::sha256(old).hex());
            return Err(format!(
                "does not match the release{}",
                because(explain_resave(self.tree.listing(), is_released))
            ));
        }
        Listing::from_json(self.tree.listing()).map_err(|cause| format!("is refused: {cause}"))
    }

    fn read_files(
        &mut self,
        rules: Rules<'_>,
        view: &mut View<'_>,
        roots: &Roots<'_>,
        listing: &Listing,
    ) -> Result<(), Error> {
        let in_hand = self.take_roots(view, roots, listing)?;
        let mut spoiled = Vec::new();
        for file in listing.files().filter(|file| !in_hand.contains(&file.path)) {
            let mut path = roots.entry.top.locate(&file.path);
            // An export has no plain copy of a hidden file, which a web server might obey.
            if is_hidden(&file.path) && !roots.entry.is_whole && !view.has(&path)? {
                path = Object::new(file.sha256.clone(), file.size).path();
            }
            let Some(fault) = self.read_file(rules, view, &path, file)? else { continue };
            spoiled.push(&file.sha256);
            if spoiled.len() <= MAX_NAMED {
                self.stale.push(format!("{} {fault}", view.show(&path)));
            }
        }
        if spoiled.len() > MAX_NAMED {
            self.stale.push(format!("and so for {} more files", spoiled.len() - MAX_NAMED));
        }
        // Another path may have the same digest, and must not stand in for this one.
        spoiled.into_iter().for_each(|sha256| self.tree.remove(sha256));
        Ok(())
    }

    /// Only an older stored folder has a second copy of the documents. This adds them, and gives the
    /// paths that need not be read.
    fn take_roots(
        &mut self,
        view: &mut View<'_>,
        roots: &Roots<'_>,
        listing: &Listing,
    ) -> Result<BTreeSet<String>, Error> {
        let mut in_hand = BTreeSet::new();
        if roots.entry.layout == Some(Layout::Usual) {
            return Ok(in_hand);
        }
        for (role, set) in roots.bundle.sets() {
            let Some(ListedFile { path, sha256, .. }) = listing.root(&role) else { continue };
            // Without a release, nothing else would name an edit of it.
            if roots.release.is_none() && *sha256 != set.sha256().hex() {
                continue;
            }
            let own = &roots.files[&role];
            let listed = roots.entry.top.locate(path);
            let is_named_from_elsewhere = check_path(own.trim_start_matches("../")).is_err();
            // Another file at its listed path is what references to it would reach.
            if *own == listed || is_named_from_elsewhere || !view.has(&listed)? {
                self.tree.insert(set);
                in_hand.insert(path.clone());
            }
        }
        Ok(in_hand)
    }

    /// Adds the file to the tree, or says what is wrong with it.
    fn read_file(
        &mut self,
        rules: Rules<'_>,
        view: &mut View<'_>,
        path: &str,
        file: &ListedFile,
    ) -> Result<Option<String>, Error> {
        if !view.has(path)? {
            return Ok(Some("is listed, but missing".into()));
        }
        let found = DocumentSet::file(view.read(path, rules.max_size)?);
        if found.sha256().hex() != file.sha256 {
            let cause =
                explain_resave(found.octets(), |old| Digest::sha256(old).hex() == file.sha256);
            return Ok(Some(format!("does not match the listing{}", because(cause))));
        }
        self.tree.insert(&found);
        Ok(None)
    }
}

/// A checkout that rewrote line endings changes every file.
pub(super) const MAX_NAMED: usize = 20;
