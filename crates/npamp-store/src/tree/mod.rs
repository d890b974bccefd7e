//! Reading the files that a folder's references reach.

mod crawl;
mod listed;
mod reference;
mod rules;

use npamp_cc_doc::{Findings, Role, Tree};
use npamp_trust::Release;

use self::crawl::Crawled;
use self::listed::Listed;
pub use self::reference::{Unfollowed, reference_paths};
pub use self::rules::Trees;
pub(crate) use self::rules::{Roots, Rules};
use crate::view::View;
use crate::{Error, layout};

/// What was found, as [`Loaded`](crate::Loaded) reports it.
#[derive(Default)]
pub(crate) struct Found {
    /// If anything is stale, this is a tree that no policy accepts.
    pub(crate) tree: Option<Tree>,
    pub(crate) crawled: Option<Findings>,
    pub(crate) has_unlisted_files: bool,
    pub(crate) stale: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn read(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
) -> Result<Found, Error> {
    if rules.trees == Trees::Ignored || rules.mapping.crawl().is_none() {
        return Ok(Found::default());
    }
    if view.is_stored() {
        return read_stored(rules, view, roots);
    }
    match roots.release {
        Some(release) if rules.trees != Trees::Crawled => {
            read_released(rules, view, roots, release)
        }
        _ => Ok(Crawled::read(rules, view, roots, None)?.into()),
    }
}

/// A stranger wrote the documents, so they choose no file: only the listing does.
fn read_stored(rules: Rules<'_>, view: &mut View<'_>, roots: &Roots<'_>) -> Result<Found, Error> {
    let is_released = roots.release.is_some_and(|release| release.tree().is_some());
    let listed = match Listed::read(rules, view, roots, layout::TREE)? {
        Some(listed) if is_released => listed,
        // A program that knows no trees may have replaced the documents since.
        Some(listed) if roots.release.is_none() && listed.has_roots(roots) => listed,
        _ => {
            let has_unlisted_files =
                rules.trees == Trees::Checked && Crawled::has_references(rules, roots);
            return Ok(Found { has_unlisted_files, ..Found::default() });
        }
    };
    check(rules, view, roots, listed)
}

fn read_released(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
    release: &Release,
) -> Result<Found, Error> {
    if release.tree().is_none() {
        let has_unlisted_files =
            rules.trees == Trees::Checked && Crawled::has_references(rules, roots);
        return Ok(Found { has_unlisted_files, ..Found::default() });
    }
    if let Some(listed) = Listed::read(rules, view, roots, "")? {
        return check(rules, view, roots, listed);
    }
    // The same files give the same listing, so its own file is needed only to name a change.
    let mut found = Found::from(Crawled::read(rules, view, roots, None)?);
    let tree = found.tree.get_or_insert_with(|| Tree::new(Default::default()));
    if release.check_tree(tree).is_err() {
        let file = view.show(&layout::listing_name(&roots.files[&Role::Main]));
        found.stale.push(format!("the referenced files do not match the release, and {file}, which lists them, is missing"));
    }
    Ok(found)
}

/// Follows the references if that is asked for. One that reaches an unlisted file spoils the tree.
fn check(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
    listed: Listed,
) -> Result<Found, Error> {
    let Listed { mut tree, listing, mut stale, folder } = listed;
    let mut crawled = None;
    if let Some(listing) = &listing
        && matches!(rules.trees, Trees::Checked | Trees::Crawled)
    {
        let reached =
            Crawled::read(rules, view, roots, Some(crawl::Known { listing, tree: &tree, folder }))?;
        let unlisted: Vec<_> =
            reached.paths().filter(|path| listing.file(path).is_none()).collect();
        for path in unlisted.iter().take(listed::MAX_NAMED) {
            let file = view.show(&layout::join(folder, path));
            stale.push(format!("{file} is referred to, but is not in the listing"));
        }
        if !unlisted.is_empty() {
            tree = Tree::new(Default::default());
        }
        crawled = Some(reached.findings);
    }
    Ok(Found { tree: Some(tree), crawled, stale, ..Found::default() })
}

impl From<Crawled> for Found {
    fn from(Crawled { tree, findings, warnings, .. }: Crawled) -> Self {
        Self { tree, crawled: Some(findings), warnings, ..Self::default() }
    }
}
