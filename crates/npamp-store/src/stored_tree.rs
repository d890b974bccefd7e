//! The part of a stored folder that its tree takes up.
//!
//! A tree owns the names at the top of the folder that its paths start with, and each is replaced
//! whole, so that no file of the last tree is left for a reference to reach. A publisher chooses
//! those names, and so must never get one that the operator's own file or folder has.

use std::collections::BTreeSet;
use std::path::Path;

use npamp_cc_doc::Mapping;
use npamp_trust::Listing;

use crate::Error;
use crate::cause::Cause;
use crate::layout::{self, Layout};
use crate::marker::Marker;
use crate::names::entries;
use crate::plan::Plan;
use crate::read::read_if_present;

#[derive(Debug, Default)]
pub(crate) struct StoredTree {
    pub(crate) layout: Layout,
    /// `None` if there is none that can be read.
    listing: Option<Listing>,
    /// The files and folders that it owns, and that are there.
    owned: BTreeSet<String>,
}

impl StoredTree {
    pub(crate) fn read(dir: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        let layout = Marker::read(dir)?.map(|marker| marker.layout).unwrap_or_default();
        let read = |main| {
            read_if_present(&dir.join(layout::listing_name(main)), Listing::MAX_LEN as u64).ok()?
        };
        let json = mapping.file_names().into_iter().find_map(read);
        let listing = json.and_then(|json| Listing::from_json(&json).ok());
        let owned = match (layout, &listing) {
            (Layout::Usual, _) => second_copy(dir)?.into_iter().collect(),
            (Layout::Listed, Some(listing)) => names_of(listing, dir)?,
            (Layout::Listed, None) => BTreeSet::new(),
        };
        Ok(Self { layout, listing, owned })
    }

    /// Whether `path` is, or lies in, something that it owns.
    pub(crate) fn owns(&self, path: &str) -> bool {
        layout::folders_above(path).chain([path]).any(|start| self.owned.contains(start))
    }

    /// Whether the folder's file at `path` is a proof of one of its documents.
    pub(crate) fn has_proof(&self, path: &str) -> bool {
        self.layout == Layout::Listed
            && self.listing.as_ref().is_some_and(|listing| is_proof(listing, path))
    }

    /// The digest that its listing has for the folder's file at `path`.
    pub(crate) fn sha256(&self, path: &str) -> Option<&str> {
        let listed = self.listing.as_ref()?.file(path.strip_prefix(self.layout.tree_prefix())?)?;
        Some(&listed.sha256)
    }

    /// Has `plan`, which replaces the main document, drop this tree and make room for its own.
    pub(crate) fn give_way(
        &self,
        plan: &mut Plan,
        dir: &Path,
        mapping: &dyn Mapping,
    ) -> Result<(), Error> {
        let mut replaced = self.owned.clone();
        if plan.layout == Some(Layout::Listed) {
            let wanted: BTreeSet<_> =
                plan.write.keys().map(|path| layout::top_name(path)).collect();
            for name in wanted.into_iter().filter(|name| dir.join(name).symlink_metadata().is_ok())
            {
                if name == layout::SOURCES || self.may_own(name) {
                    replaced.insert(name.to_owned());
                } else if !layout::is_stored(mapping, name) {
                    return Err(Cause::InTheWay.about(dir.join(name).display()));
                }
            }
        }
        for name in replaced {
            // A file that is written anew never goes missing meanwhile.
            if !plan.write.contains_key(&name) || dir.join(&name).is_dir() {
                plan.drop.insert(name);
            }
        }
        Ok(())
    }

    /// Without its listing, nothing tells. What differs is then set aside, so that a fetch mends the folder.
    fn may_own(&self, name: &str) -> bool {
        let has_lost_listing = self.layout == Layout::Listed && self.listing.is_none();
        has_lost_listing
            || self.owned.iter().any(|owned| owned.to_lowercase() == name.to_lowercase())
    }
}

/// The names in `dir` that a listed path starts with, and those of its documents' own proofs.
fn names_of(listing: &Listing, dir: &Path) -> Result<BTreeSet<String>, Error> {
    let listed: BTreeSet<_> = listing.files().map(|file| layout::top_name(&file.path)).collect();
    let mut names = names_in(dir)?;
    names.retain(|name| listed.contains(&name[..]) || is_proof(listing, name));
    Ok(names)
}

fn is_proof(listing: &Listing, path: &str) -> bool {
    let mut roots = listing.roles().filter_map(|role| listing.root(role));
    roots.any(|root| layout::proof_file(&root.path, path).is_some())
}

/// `npamp/tree`, or `npamp` if that holds nothing else. Through a link, its removal would reach outside.
fn second_copy(dir: &Path) -> Result<Option<String>, Error> {
    let ours = dir.join(layout::OUR_FOLDER);
    if ours.is_symlink() || dir.join(layout::TREE).symlink_metadata().is_err() {
        return Ok(None);
    }
    Ok(Some(if names_in(&ours)?.len() == 1 { layout::OUR_FOLDER } else { layout::TREE }.to_owned()))
}

fn names_in(dir: &Path) -> Result<BTreeSet<String>, Error> {
    let found = entries(dir).map_err(Error::io("list", dir))?.unwrap_or_default();
    Ok(found.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}
