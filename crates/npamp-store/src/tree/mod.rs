//! Reading the files that a folder's references reach.

mod coverage;
mod crawl;
mod listed;
mod reference;
mod rules;
mod top;
pub(crate) mod whole;

use npamp_cc_doc::{Findings, Tree};
use npamp_crypto::Digest;
use npamp_trust::{Listing, Release};

pub use self::coverage::{Coverage, place_of, target_of};
use self::crawl::{Crawled, Known};
use self::listed::Listed;
pub(crate) use self::reference::normalise;
pub use self::reference::{Unfollowed, reference_paths};
pub use self::rules::Trees;
pub(crate) use self::rules::{Roots, Rules, max_tree_size};
pub(crate) use self::top::{Top, height_of, shorten};
use crate::view::View;
use crate::{Error, Layout, layout};

/// What was found, as [`Loaded`](crate::Loaded) reports it.
#[derive(Default)]
pub(crate) struct Found {
    /// If anything is stale, this is a tree that no policy accepts.
    pub(crate) tree: Option<Tree>,
    pub(crate) crawled: Option<Findings>,
    /// Where the tree starts, if it was made just now.
    pub(crate) top: Option<Top>,
    pub(crate) uncovered: Vec<String>,
    pub(crate) referenced: Vec<String>,
    pub(crate) unlisted: Vec<String>,
    pub(crate) stale: Vec<String>,
}

pub(crate) fn read(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
) -> Result<Found, Error> {
    // Anyone may fetch a tree's files, and a restricted source would be among them.
    let has_trees =
        rules.mapping.crawl().is_some() && rules.mapping.restricted_sources().is_empty();
    if rules.trees == Trees::Ignored || !has_trees {
        return Ok(Found::default());
    }
    if view.is_stored() {
        return read_stored(rules, view, roots);
    }
    if rules.trees == Trees::Crawled {
        return Ok(Crawled::read(rules, view, roots, None)?.into());
    }
    match roots.release {
        Some(release) => read_released(rules, view, roots, release),
        None => read_unreleased(rules, view, roots),
    }
}

/// A stranger wrote the documents, so they choose no file: only the listing does.
fn read_stored(rules: Rules<'_>, view: &mut View<'_>, roots: &Roots<'_>) -> Result<Found, Error> {
    let is_released = roots.release.is_some_and(|release| release.tree().is_some());
    match Listed::read(rules, view, roots)? {
        Some(listed) if is_released || roots.entry.layout == Some(Layout::Listed) => {
            check(rules, view, roots, listed)
        }
        // A program that knows no trees may have replaced the documents since.
        Some(listed) if roots.release.is_none() && listed.has_roots(roots) => {
            check(rules, view, roots, listed)
        }
        // Or removing the listing would hide any change to the tree.
        None if is_released && view.has_folder(layout::TREE) => {
            let stale = vec![format!(
                "{}, which lists the files in {}, is missing",
                show_listing(view, roots),
                view.show(layout::TREE)
            )];
            Ok(Found { tree: Some(spoiled()), stale, ..Found::default() })
        }
        _ if rules.trees.follows_references() => {
            let uncovered = Coverage::of_references(rules.mapping, roots.bundle)?.gaps;
            Ok(Found { uncovered, ..Found::default() })
        }
        _ => Ok(Found::default()),
    }
}

/// Nothing promises a tree here, so the documents are loaded even if theirs cannot be.
fn read_unreleased(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
) -> Result<Found, Error> {
    match Crawled::read(rules, view, roots, None) {
        Err(error @ (Error::Listing { .. } | Error::TooLarge { .. })) => {
            let uncovered = vec![format!("the referenced files are left out: {error}")];
            Ok(Found { uncovered, ..Found::default() })
        }
        outcome => Ok(outcome?.into()),
    }
}

fn read_released(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
    release: &Release,
) -> Result<Found, Error> {
    if release.tree().is_none() && !rules.trees.follows_references() {
        return Ok(Found::default());
    }
    if release.tree().is_none() {
        return Ok(Found { tree: None, ..read_unreleased(rules, view, roots)? });
    }
    if let Some(listed) = Listed::read(rules, view, roots)? {
        return check(rules, view, roots, listed);
    }
    // The same files give the same listing, so its own file is needed only to name a change.
    let mut found = Found::from(Crawled::read(rules, view, roots, None)?);
    let tree = found.tree.get_or_insert_with(spoiled);
    if release.check_tree(tree).is_err() {
        let file = show_listing(view, roots);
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
    let Listed { mut tree, listing, mut stale } = listed;
    let Some(listing) = listing.filter(|_| rules.trees.follows_references()) else {
        return Ok(Found { tree: Some(tree), stale, ..Found::default() });
    };
    let known = Known { listing: &listing, tree: &tree };
    let reached = Crawled::read(rules, view, roots, Some(known))?;
    // A publisher was warned of a withheld file. In a stored tree, someone has added it.
    let added = reached.withheld().filter(|_| view.is_stored());
    let unlisted = reached.paths().chain(added).filter(|path| listing.file(path).is_none());
    for path in unlisted.take(listed::MAX_NAMED) {
        let file = view.show(&roots.entry.top.locate(path));
        stale.push(format!("{file} is referred to, but is not in the listing"));
        tree = spoiled();
    }
    let unlisted = unlisted_files(rules, view, roots, &listing)?;
    let mut found = Found { tree: Some(tree), stale, unlisted, ..reached.into() };
    if roots.entry.layout == Some(Layout::Usual) {
        found.uncovered.extend(shadows(rules, view, roots, &listing)?);
    }
    Ok(found)
}

/// What a reader would take for a part of the release, though nothing refers to it: any file in a
/// whole folder, and in a stored tree one with the main document's usual name.
fn unlisted_files(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
    listing: &Listing,
) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    if roots.entry.is_whole {
        let walk = whole::Walk::of(view, &roots.entry.anchor)?;
        found.extend(walk.files.into_iter().chain(walk.left_out));
    } else if roots.entry.layout == Some(Layout::Listed) {
        for usual in rules.mapping.file_names() {
            found.extend(view.find(usual)?);
        }
    }
    let is_listed = |path: &String| {
        roots.entry.top.path_in_tree(path).is_some_and(|path| listing.file(&path).is_some())
    };
    Ok(found
        .iter()
        .filter(|path| !is_listed(path))
        .take(listed::MAX_NAMED)
        .map(|path| view.show(path))
        .collect())
}

/// A loader that is given a stored main document, and not its copy in the tree, looks beside that.
fn shadows(
    rules: Rules<'_>,
    view: &mut View<'_>,
    roots: &Roots<'_>,
    listing: &Listing,
) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    for file in listing.files().filter(|file| !roots.files.values().any(|own| *own == file.path)) {
        if found.len() == listed::MAX_NAMED || !view.has(&file.path)? {
            continue;
        }
        let octets = view.read_anywhere(&file.path, rules.max_size);
        if !octets.is_ok_and(|octets| Digest::sha256(&octets).hex() == file.sha256) {
            found.push(format!(
                "{} lies where a reference leads, and is not the listed file",
                view.show(&file.path)
            ));
        }
    }
    Ok(found)
}

/// A tree that no policy accepts: its empty listing is no release's, and does not parse.
fn spoiled() -> Tree {
    Tree::new(Default::default())
}

fn show_listing(view: &View<'_>, roots: &Roots<'_>) -> String {
    view.show(&layout::listing_name(&roots.entry.anchor))
}

impl From<Crawled> for Found {
    fn from(Crawled { tree, top, findings, uncovered, referenced, .. }: Crawled) -> Self {
        Self { tree, top, crawled: Some(findings), uncovered, referenced, ..Self::default() }
    }
}
