//! Whether the files that references reach are vouched for.

use std::collections::HashSet;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{DocumentSet, Role, Tree};
use npamp_model::{ListedFile, Listing};

use crate::{Assurance, Refusal, Release, Verified, oms};

/// What a policy established of the files that references reach.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum References {
    /// Nothing says that there are any.
    None,
    /// There are some, but their listing was absent or did not count. None of them may be used.
    NotChecked,
    /// Every listed file is here, under the same assurance as the main document.
    Checked(VerifiedTree),
}

/// A tree whose listing counts, and that has every listed file. Clones share it.
#[derive(Clone, Debug)]
pub struct VerifiedTree {
    listing: Arc<Listing>,
    tree: Arc<Tree>,
}

impl Verified {
    /// The listing of `tree`, if it counts for this main document. Fetch no file before asking.
    ///
    /// Under a policy with keys, only a release or an OMS signature that met the policy vouches for a listing.
    /// What only the second vouches for lacks the files that it ignores.
    pub fn listing_of(&self, tree: &Tree) -> Result<Option<Listing>, Refusal> {
        if *self.assurance() == Assurance::Signature && self.manifest().is_none() {
            return Ok(None);
        }
        if let Some(release) = self.governing_release()? {
            if release.tree().is_none() {
                return Ok(None);
            }
            release.check_tree(tree)?;
        }
        let mut listing = Listing::from_json(tree.listing()).map_err(Refusal::MalformedListing)?;
        check_root(&listing, &Role::Main, self.set())?;
        if let Some(manifest) = self.manifest() {
            oms::check_listing(manifest, &listing)?;
            listing.retain(|path| self.release().is_some() || !manifest.ignores(path));
        }
        Ok(Some(listing))
    }

    /// Checks the tree that came with this main document, if one did.
    pub fn verify_tree(&self, tree: Option<&Arc<Tree>>) -> Result<References, Refusal> {
        let Some(tree) = tree else {
            // A lone document has no tree, and an OMS signature may list more.
            if self.manifest().is_some() {
                return Ok(References::NotChecked);
            }
            let carried = Release::carried_by(self.set()).map_err(Refusal::MalformedRelease)?;
            let has_tree = carried.is_some_and(|signed| signed.unverified().tree().is_some());
            return Ok(if has_tree { References::NotChecked } else { References::None });
        };
        let Some(listing) = self.listing_of(tree)? else { return Ok(References::NotChecked) };
        if let Some(release) = self.governing_release()? {
            check_sources(&listing, &release)?;
        }
        let json = match self.manifest().filter(|_| self.release().is_none()) {
            Some(_) => listing.to_json().map_err(Refusal::MalformedListing)?.into(),
            None => tree.listing().clone(),
        };
        let tree = listed_part(tree, &listing, json)?;
        Ok(References::Checked(VerifiedTree { listing: Arc::new(listing), tree }))
    }

    /// The release that met the policy; or if the policy has no keys, any that the set carries.
    fn governing_release(&self) -> Result<Option<Release>, Refusal> {
        if *self.assurance() != Assurance::Digest {
            return Ok(self.release().cloned());
        }
        let carried = Release::carried_by(self.set()).map_err(Refusal::MalformedRelease)?;
        Ok(carried.map(|signed| signed.unverified().clone()))
    }
}

impl References {
    /// The tree, if it was checked.
    pub fn tree(&self) -> Option<&VerifiedTree> {
        match self {
            Self::Checked(tree) => Some(tree),
            Self::None | Self::NotChecked => None,
        }
    }
}

impl VerifiedTree {
    /// Its files' paths, sizes and digests.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// The octets of a listed file.
    pub fn octets(&self, file: &ListedFile) -> Option<&Bytes> {
        let listed = self.listing.file(&file.path)?;
        Some(self.tree.get(&listed.sha256)?.octets())
    }

    /// The tree, to store or serve on. It has no file that is not listed.
    pub fn tree(&self) -> &Arc<Tree> {
        &self.tree
    }
}

/// A listing has the release's sources, and no other. They may not be at hand, as in a push.
fn check_sources(listing: &Listing, release: &Release) -> Result<(), Refusal> {
    let released = release.source_ids().map(|id| Role::Source(id.to_owned()));
    for role in released.chain(listing.roles().cloned()) {
        let root = listing.root(&role).ok_or_else(|| Refusal::NotInListing(role.clone()))?;
        release.check_document(&role, &root.sha256)?;
    }
    Ok(())
}

/// `tree` without what its sender added, if it has every file of `listing`, whose octets are `json`.
fn listed_part(tree: &Arc<Tree>, listing: &Listing, json: Bytes) -> Result<Arc<Tree>, Refusal> {
    let mut listed = HashSet::new();
    for file in listing.files() {
        let found = tree.get(&file.sha256);
        if found.is_none_or(|found| found.octets().len() as u64 != file.size) {
            return Err(Refusal::MissingFile(file.path.clone()));
        }
        listed.insert(&file.sha256);
    }
    if tree.files().len() == listed.len() && *tree.listing() == json {
        return Ok(tree.clone());
    }
    let mut part = Tree::new(json);
    listed.into_iter().filter_map(|sha256| tree.get(sha256)).for_each(|file| part.insert(file));
    Ok(Arc::new(part))
}

/// The tree's copy of a document must be that document.
pub(crate) fn check_root(listing: &Listing, role: &Role, set: &DocumentSet) -> Result<(), Refusal> {
    if listing.root(role).is_some_and(|root| root.sha256 == set.sha256().hex()) {
        return Ok(());
    }
    Err(Refusal::NotInListing(role.clone()))
}
