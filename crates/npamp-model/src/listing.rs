//! The listing of a tree: each file's path, size and digest.

use std::collections::{BTreeMap, BTreeSet};

use npamp_cc_doc::Role;
use serde::{Deserialize, Serialize};

use crate::path::{PathFault, check_listed_path, check_path, fold_case};
use crate::versioned;

/// Every file that a description's references reach. Its paths are safe to create below a folder.
///
/// Holding one proves nothing: a release vouches for it by its digest.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Listing {
    /// The paths of the main document and the sources, which are among the files.
    roots: BTreeMap<Role, String>,
    files: BTreeMap<String, ListedFile>,
}

/// One file of a [`Listing`].
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ListedFile {
    /// Relative to the publisher's folder, with `/` separators.
    pub path: String,
    /// In octets.
    pub size: u64,
    /// In lowercase hexadecimal.
    pub sha256: String,
    /// Whether it is stored so that it can be run. Only a folder that is taken whole has such files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// For a file of a plain web document, the path that each of its references led to.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
}

/// Why a listing is refused.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum ListingError {
    #[error(transparent)]
    Unreadable(#[from] versioned::Error),
    #[error("it passes the size limit of {} octets", Listing::MAX_LEN)]
    TooLarge,
    #[error("it passes the limit of {} files, or of as many folders", Listing::MAX_FILES)]
    TooManyFiles,
    #[error("it has the path {path:?}, but {fault}")]
    Path { path: String, fault: PathFault },
    #[error("its paths {0:?} and {1:?} would be one name on some file systems")]
    Collision(String, String),
    #[error("the digest of {0:?} is not SHA-256 in lowercase hexadecimal")]
    Digest(String),
    #[error("it does not list {0}")]
    Root(Role),
}

#[derive(Deserialize, Serialize)]
struct Json {
    version: u32,
    main: String,
    #[serde(default)]
    sources: BTreeMap<String, String>,
    files: Vec<ListedFile>,
}

impl ListedFile {
    /// The file at `path`.
    pub fn new(path: String, size: u64, sha256: String) -> Self {
        Self { path, size, sha256, executable: false, links: BTreeMap::new() }
    }
}

impl Listing {
    /// The most files in one.
    pub const MAX_FILES: usize = 20_000;
    /// The most octets in one.
    pub const MAX_LEN: usize = 8 << 20;

    /// Checks the paths. `roots` has the path of the main document and of each source.
    pub fn new(
        roots: BTreeMap<Role, String>,
        files: Vec<ListedFile>,
    ) -> Result<Self, ListingError> {
        if files.len() > Self::MAX_FILES {
            return Err(ListingError::TooManyFiles);
        }
        files.iter().try_for_each(check_file)?;
        check_collisions(&files)?;
        let files: BTreeMap<_, _> =
            files.into_iter().map(|file| (file.path.clone(), file)).collect();
        if !roots.contains_key(&Role::Main) {
            return Err(ListingError::Root(Role::Main));
        }
        if let Some((role, _)) = roots.iter().find(|(_, path)| !files.contains_key(*path)) {
            return Err(ListingError::Root(role.clone()));
        }
        Ok(Self { roots, files })
    }

    /// Parses and checks one.
    pub fn from_json(json: &[u8]) -> Result<Self, ListingError> {
        if json.len() > Self::MAX_LEN {
            return Err(ListingError::TooLarge);
        }
        let Json { version, main, sources, files } = versioned::read(json, VERSION_OF_FOLDERS)?;
        let sources = sources.into_iter().map(|(id, path)| (Role::Source(id), path));
        let listing = Self::new(sources.chain([(Role::Main, main)]).collect(), files)?;
        if version < VERSION_OF_FOLDERS {
            listing.check_has_only_references()?;
        }
        Ok(listing)
    }

    /// Refuses it if it has what only a folder that is taken whole may, such as a hidden file or a mode.
    pub fn check_has_only_references(&self) -> Result<(), ListingError> {
        for ListedFile { path, executable, .. } in self.files() {
            check_path(path).map_err(|fault| refused_path(path, fault))?;
            if *executable {
                return Err(refused_path(path, PathFault::Executable));
            }
        }
        Ok(())
    }

    /// Keeps only the documents, and the files whose paths are `wanted`.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| wanted(path) || self.roots.values().any(|root| root == path));
    }

    /// The paths of the files that can be run.
    pub fn executables(&self) -> BTreeSet<String> {
        self.files().filter(|file| file.executable).map(|file| file.path.clone()).collect()
    }

    /// The listing as a file. The same files always give the same octets, and no line ending.
    pub fn to_json(&self) -> Result<Vec<u8>, ListingError> {
        let mut json = Json {
            version: if self.check_has_only_references().is_ok() {
                VERSION
            } else {
                VERSION_OF_FOLDERS
            },
            main: String::new(),
            sources: BTreeMap::new(),
            files: self.files().cloned().collect(),
        };
        for (role, path) in &self.roots {
            match role {
                Role::Main => json.main = path.clone(),
                Role::Source(id) => drop(json.sources.insert(id.clone(), path.clone())),
            }
        }
        let json = serde_json::to_vec(&json).expect("the keys are strings");
        if json.len() > Self::MAX_LEN {
            return Err(ListingError::TooLarge);
        }
        Ok(json)
    }

    /// Every file, by path.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &ListedFile> {
        self.files.values()
    }

    /// The file at `path`.
    pub fn file(&self, path: &str) -> Option<&ListedFile> {
        self.files.get(path)
    }

    /// The main document's file.
    pub fn main(&self) -> &ListedFile {
        &self.files[&self.roots[&Role::Main]]
    }

    /// The file of the document in `role`.
    pub fn root(&self, role: &Role) -> Option<&ListedFile> {
        self.file(self.roots.get(role)?)
    }

    /// The roles that it gives a file.
    pub fn roles(&self) -> impl Iterator<Item = &Role> {
        self.roots.keys()
    }

    /// The octets that its files take on a disk, where a file counts at each of its paths.
    pub fn size(&self) -> u64 {
        self.files().map(|file| file.size).fold(0, u64::saturating_add)
    }
}

/// Whether `text` is a SHA-256 digest in lowercase hexadecimal.
pub fn is_sha256_hex(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn check_file(file: &ListedFile) -> Result<(), ListingError> {
    check_listed_path(&file.path).map_err(|fault| refused_path(&file.path, fault))?;
    if !is_sha256_hex(&file.sha256) {
        return Err(ListingError::Digest(file.path.clone()));
    }
    Ok(())
}

fn refused_path(path: &str, fault: PathFault) -> ListingError {
    ListingError::Path { path: path[..path.floor_char_boundary(MAX_QUOTED_LEN)].to_owned(), fault }
}

/// No two files, no file and folder, and no two spellings of a folder may differ only in case.
fn check_collisions(files: &[ListedFile]) -> Result<(), ListingError> {
    let collision = |one: &str, other: &str| ListingError::Collision(one.into(), other.into());
    let mut folders = BTreeMap::new();
    for ListedFile { path, .. } in files {
        for folder in path.match_indices('/').map(|(slash, _)| &path[..slash]) {
            let first = *folders.entry(fold_case(folder)).or_insert(folder);
            if first != folder {
                return Err(collision(first, folder));
            }
        }
        if folders.len() > Listing::MAX_FILES {
            return Err(ListingError::TooManyFiles);
        }
    }
    let mut taken = folders;
    for ListedFile { path, .. } in files {
        if let Some(first) = taken.insert(fold_case(path), path) {
            return Err(collision(first, path));
        }
    }
    Ok(())
}

const VERSION: u32 = 1;
const VERSION_OF_FOLDERS: u32 = 2;
const MAX_QUOTED_LEN: usize = 200;
