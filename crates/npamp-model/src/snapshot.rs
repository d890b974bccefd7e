//! One version of a description, as files with names.
//!
//! CC-DOC carries documents by role, and the files of a tree by digest. A snapshot gives each its
//! path. With a tree, that is the path in its listing, so references resolve where they stand.
//! Without one, the main document has its format's usual name, and the sources are in `sources/`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Role};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::path::{self, SOURCES};
use crate::{Format, Listing, ListingError, reference_paths};

/// Files by path, the names of the documents among them, and their proofs. Clones share the octets.
///
/// It has every file that it lists, at a path that is safe below a folder. **Nothing is verified.**
#[derive(Clone, Debug)]
pub struct Snapshot {
    mapping: &'static str,
    usual_name: &'static str,
    bundle: Bundle,
    listing: Option<Arc<Listing>>,
    paths: BTreeMap<Role, String>,
    files: Arc<BTreeMap<String, Arc<DocumentSet>>>,
}

/// Why a bundle is no snapshot.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum SnapshotError {
    #[error("the listing of the referenced files is refused: {0}")]
    Listing(#[from] ListingError),
    #[error("the listing of the referenced files does not have these octets as {0}")]
    NotInListing(Role),
    #[error("the referenced file {0:?} is missing, or is not the one that was listed")]
    MissingFile(String),
    #[error("{0}: its id is too long for a file name, names a device, or climbs with ..")]
    UnfitId(Role),
}

impl Snapshot {
    /// Names the documents and files of `bundle`.
    pub fn new(format: &dyn Format, bundle: Bundle) -> Result<Self, SnapshotError> {
        let mut files = BTreeMap::new();
        let mut listing = None;
        if let Some(tree) = &bundle.tree {
            let listing = listing.insert(Listing::from_json(tree.listing())?);
            if !format.takes_folders() {
                listing.check_has_only_references()?;
            }
            for file in listing.files() {
                let missing = || SnapshotError::MissingFile(file.path.clone());
                files
                    .insert(file.path.clone(), tree.get(&file.sha256).ok_or_else(missing)?.clone());
            }
        }

        let mut paths = BTreeMap::new();
        for (role, set) in bundle.sets() {
            let path = match listing.as_ref().map(|listing| listing.root(&role)) {
                None => usual_path(format, &role, set)?,
                Some(Some(root)) if root.sha256 == set.sha256().hex() => root.path.clone(),
                Some(_) => return Err(SnapshotError::NotInListing(role)),
            };
            files.insert(path.clone(), set.clone());
            paths.insert(role, path);
        }
        Ok(Self {
            mapping: format.name(),
            usual_name: usual_name(format, &bundle.main),
            bundle,
            listing: listing.map(Arc::new),
            paths,
            files: Arc::new(files),
        })
    }

    /// The name of its mapping.
    pub fn mapping(&self) -> &'static str {
        self.mapping
    }

    /// The path of the main document.
    pub fn entry(&self) -> &str {
        &self.paths[&Role::Main]
    }

    /// The name that the main document would have without a tree. Its release is called after that.
    pub fn usual_name(&self) -> &'static str {
        self.usual_name
    }

    /// The path of the document in `role`.
    pub fn path_of(&self, role: &Role) -> Option<&str> {
        self.paths.get(role).map(String::as_str)
    }

    /// The main document and then each source, with its path and its proofs.
    pub fn documents(&self) -> impl Iterator<Item = (Role, &str, &Arc<DocumentSet>)> {
        self.bundle.sets().map(|(role, set)| (role.clone(), &self.paths[&role][..], set))
    }

    /// Every file by path, the documents included.
    pub fn files(&self) -> &BTreeMap<String, Arc<DocumentSet>> {
        &self.files
    }

    /// The listing of its tree, if it has one.
    pub fn listing(&self) -> Option<&Listing> {
        self.listing.as_deref()
    }

    /// The paths of the files that can be run.
    pub fn executables(&self) -> BTreeSet<String> {
        self.listing().map(Listing::executables).unwrap_or_default()
    }

    /// The path of the file that the reference `target` in the file `from` leads to.
    ///
    /// Only a tree has such files.
    pub fn target_of(&self, from: &str, target: &str) -> Option<&str> {
        let listing = self.listing()?;
        let file = match listing.file(from)?.links.get(target) {
            Some(path) => listing.file(path),
            None => reference_paths(from, target).ok()?.iter().find_map(|path| listing.file(path)),
        };
        Some(&file?.path)
    }

    /// Its documents alone, under their usual names.
    pub fn without_tree(&self, format: &dyn Format) -> Result<Self, SnapshotError> {
        let mut bundle = self.bundle.clone();
        bundle.tree = None;
        Self::new(format, bundle)
    }

    /// It as CC-DOC carries it.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }
}

/// The path of a document that has no tree. No id can name a place outside `sources/`.
pub fn usual_path(
    format: &dyn Format,
    role: &Role,
    set: &DocumentSet,
) -> Result<String, SnapshotError> {
    let Role::Source(id) = role else { return Ok(usual_name(format, set).to_owned()) };
    let stem = utf8_percent_encode(id, ESCAPED).to_string();
    let climbs = id.split(['/', '\\']).any(|part| part == "..");
    if climbs || stem.len() > MAX_STEM_LEN || !path::is_storable(&format!("{stem}.json")) {
        return Err(SnapshotError::UnfitId(role.clone()));
    }
    let media_type = set.media_type().to_ascii_lowercase();
    let extension = ["json", "yaml"].into_iter().find(|kind| media_type.contains(kind));
    let name = format!("{stem}.{}", extension.unwrap_or("bin"));
    // It must not pass for the Sigstore bundle of another source.
    if path::ends_with(&name, ".sigstore.json")
        && let Some((start, end)) = stem.rsplit_once('.')
    {
        return Ok(format!("{SOURCES}/{start}%2E{end}.json"));
    }
    Ok(format!("{SOURCES}/{name}"))
}

/// Of the names that a main document may have, the first that suits its media type.
fn usual_name(format: &dyn Format, main: &DocumentSet) -> &'static str {
    let suits = |name: &&str| path::media_type(name) == main.media_type();
    format.file_names().into_iter().find(suits).unwrap_or(format.file_name())
}

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// Leaves room in 255 octets for an extension and a signature's suffix.
const MAX_STEM_LEN: usize = 218;
