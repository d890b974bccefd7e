//! Which entries a listing has, and a version for each.

use std::collections::BTreeMap;

use npamp_crypto::Digest;
use npamp_store::export::Index;
use npamp_store::{Error, Loader, layout};

use super::indexed::IndexFile;
use super::objects::{Objects, Prefix, in_parallel, is_fault};
use crate::mappings::{Mappings, Signs, Skipped};

/// By entry, a hash of its objects' names, tags and times.
pub(super) type Versions = BTreeMap<Option<String>, String>;

/// It remembers the indexes that it had to read, so each is read once.
pub(super) struct Lister {
    mappings: Mappings,
    verdicts: BTreeMap<Option<String>, Verdict>,
    /// The entries that have been warned of.
    skipped: BTreeMap<Option<String>, Skipped>,
    has_warned_of_hidden: bool,
}

struct Verdict {
    version: String,
    /// `None` if the index cannot be used.
    mapping: Option<String>,
}

type Folders = BTreeMap<Option<String>, Folder>;

#[derive(Default)]
struct Folder {
    /// Those at its top.
    files: Vec<String>,
    has_index: bool,
    stamps: String,
}

impl Lister {
    pub(super) fn new(mappings: Mappings) -> Self {
        Self {
            mappings,
            verdicts: BTreeMap::new(),
            skipped: BTreeMap::new(),
            has_warned_of_hidden: false,
        }
    }

    /// An entry is a folder with a main document, or with an index of the loader's mapping.
    pub(super) async fn list(
        &mut self,
        prefix: &Prefix,
        loader: &Loader,
    ) -> Result<Versions, Error> {
        let mut folders = folders(&prefix.list().await?);
        self.read_indexes(&folders, prefix, loader).await?;

        let is_own = |signs: Signs<'_>| signs.fit(&*loader.mapping);
        let root = folders.get(&None).map(|root| self.signs(&None, root));
        // Then the prefix is one entry, and its folders are its tree's.
        let is_lone = root.is_some_and(|signs| is_own(signs) || self.mappings.serve(signs));
        let hidden: Folders = folders.extract_if(.., |name, _| is_lone && name.is_some()).collect();
        // Each mapping has a lister, and one warning is enough.
        if self.mappings.is_first(&*loader.mapping) {
            self.warn_of_hidden(&hidden, prefix);
            self.warn_of_skipped(&folders);
        }
        let own = folders.into_iter().filter(|(name, folder)| is_own(self.signs(name, folder)));
        Ok(own.map(|(name, folder)| (name, folder.version())).collect())
    }

    /// Reads those that have changed, of the folders that have no main document.
    async fn read_indexes(
        &mut self,
        folders: &Folders,
        prefix: &Prefix,
        loader: &Loader,
    ) -> Result<(), Error> {
        let is_only_indexed = |folder: &Folder| {
            folder.has_index && !Signs { files: &folder.files, indexed: None }.fit(&*loader.mapping)
        };
        self.verdicts.retain(|name, _| folders.get(name).is_some_and(is_only_indexed));
        let only_indexed = folders.iter().filter(|(_, folder)| is_only_indexed(folder));
        let versions = only_indexed.map(|(name, folder)| (name.clone(), folder.version()));
        let mut changed: Versions = versions.collect();
        changed.retain(|name, version| {
            self.verdicts.get(name).is_none_or(|verdict| verdict.version != *version)
        });
        let reads = changed.into_iter().map(|(name, version)| async move {
            let mapping = match IndexFile::read(&prefix.folder(name.as_deref())?, loader).await {
                Ok(Some(file)) => file.mapping,
                // It was deleted after the listing.
                Ok(None) => return Ok(None),
                // One unreadable folder must not stop the others. Its last verdict stands.
                Err(error) if is_fault(&error) => return Ok(None),
                Err(_) => None,
            };
            Ok(Some((name, Verdict { version, mapping })))
        });
        self.verdicts.extend(in_parallel(reads.collect()).await?.into_iter().flatten());
        Ok(())
    }

    fn signs<'a>(&'a self, name: &Option<String>, folder: &'a Folder) -> Signs<'a> {
        let indexed = self.verdicts.get(name).and_then(|verdict| verdict.mapping.as_deref());
        Signs { files: &folder.files, indexed }
    }

    fn warn_of_skipped(&mut self, folders: &Folders) {
        let mut skipped = BTreeMap::new();
        for (name, folder) in folders {
            let Some(reason) = self.why_skipped(name, folder) else { continue };
            if self.skipped.get(name) != Some(&reason) {
                reason.warn(name.as_deref());
            }
            skipped.insert(name.clone(), reason);
        }
        self.skipped = skipped;
    }

    fn why_skipped(&self, name: &Option<String>, folder: &Folder) -> Option<Skipped> {
        let signs = self.signs(name, folder);
        let is_unusable = self.verdicts.get(name).is_some_and(|verdict| verdict.mapping.is_none());
        if is_unusable && !self.mappings.serve(signs) {
            return Some(Skipped::UnusableIndex);
        }
        self.mappings.skipped(signs)
    }

    /// An upload that leaves out its entry's name takes a whole catalog out of service.
    fn warn_of_hidden(&mut self, hidden: &Folders, prefix: &Prefix) {
        let entries = hidden.values().filter(|folder| folder.is_published()).count();
        if entries > 0 && !self.has_warned_of_hidden {
            tracing::warn!(
                entries,
                "{} has a document of its own, so the entries below it are not served; \
                 delete its own documents and its npamp/index.json",
                prefix.show("")
            );
        }
        self.has_warned_of_hidden = entries > 0;
    }
}

impl Folder {
    fn is_published(&self) -> bool {
        self.has_index || self.files.iter().any(|file| layout::released_by(file).is_some())
    }

    fn version(&self) -> String {
        Digest::sha256(self.stamps.as_bytes()).hex()[..32].to_owned()
    }
}

fn folders(objects: &Objects) -> Folders {
    let may_be_single =
        objects.contains_key(Index::PATH) || objects.keys().any(|path| !path.contains('/'));
    let mut folders = Folders::new();
    for (path, meta) in objects {
        let stamp = |folder: &mut Folder, file: &str| {
            if !file.contains('/') {
                folder.files.push(file.to_owned());
            }
            folder.has_index |= file == Index::PATH;
            folder.stamps +=
                &format!("{file:?} {:?} {} {}\n", meta.e_tag, meta.size, meta.last_modified);
        };
        if let Some((name, file)) = path.split_once('/') {
            stamp(folders.entry(Some(name.to_owned())).or_default(), file);
        }
        if may_be_single {
            stamp(folders.entry(None).or_default(), path);
        }
    }
    folders
}
