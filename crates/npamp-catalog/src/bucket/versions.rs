//! Which entries a listing has, and a version for each.

use std::collections::BTreeMap;

use npamp_crypto::Digest;
use npamp_store::export::Index;
use npamp_store::{Error, Loader};

use super::indexed::IndexFile;
use super::objects::{Objects, Prefix, in_parallel, is_fault};

/// By entry, a hash of its objects' names, tags and times.
pub(super) type Versions = BTreeMap<Option<String>, String>;

/// It remembers the indexes that it had to read, so each is read once.
#[derive(Default)]
pub(super) struct Lister {
    verdicts: BTreeMap<Option<String>, Verdict>,
}

struct Verdict {
    version: String,
    is_entry: bool,
}

#[derive(Default)]
struct Folder {
    has_main: bool,
    has_index: bool,
    stamps: String,
}

impl Lister {
    /// An entry is a folder with a main document, or with an index of the loader's mapping.
    pub(super) async fn list(
        &mut self,
        prefix: &Prefix,
        loader: &Loader,
    ) -> Result<Versions, Error> {
        let mut versions = Versions::new();
        let mut only_indexed = Versions::new();
        for (name, folder) in folders(&prefix.list().await?, &loader.mapping.file_names()) {
            let version = Digest::sha256(folder.stamps.as_bytes()).hex()[..32].to_owned();
            if folder.has_main {
                versions.insert(name, version);
            } else if folder.has_index {
                only_indexed.insert(name, version);
            }
        }

        self.verdicts.retain(|name, _| only_indexed.contains_key(name));
        only_indexed.retain(|name, version| {
            self.verdicts.get(name).is_none_or(|verdict| verdict.version != *version)
        });
        let reads = only_indexed.into_iter().map(|(name, version)| async move {
            let is_entry = match IndexFile::read(&prefix.folder(name.as_deref())?, loader).await {
                Ok(file) => file.is_some_and(|file| file.usable().is_some()),
                // One unreadable folder must not stop the others. Its last verdict stands.
                Err(error) if is_fault(&error) => return Ok(None),
                Err(_) => false,
            };
            Ok(Some((name, Verdict { version, is_entry })))
        });
        self.verdicts.extend(in_parallel(reads.collect()).await?.into_iter().flatten());

        let entries = self.verdicts.iter().filter(|(_, verdict)| verdict.is_entry);
        versions.extend(entries.map(|(name, verdict)| (name.clone(), verdict.version.clone())));
        if versions.contains_key(&None) {
            // The prefix is one entry, and its folders are its tree's.
            versions.retain(|name, _| name.is_none());
        }
        Ok(versions)
    }
}

fn folders(objects: &Objects, mains: &[&str]) -> BTreeMap<Option<String>, Folder> {
    let is_main = |file: &str| mains.iter().any(|main| file.eq_ignore_ascii_case(main));
    let is_single = objects.keys().any(|path| is_main(path));
    let may_be_single = is_single || objects.contains_key(Index::PATH);
    let mut folders = BTreeMap::<_, Folder>::new();
    for (path, meta) in objects {
        let stamp = |folder: &mut Folder, file: &str| {
            folder.has_main |= is_main(file);
            folder.has_index |= file == Index::PATH;
            folder.stamps +=
                &format!("{file:?} {:?} {} {}\n", meta.e_tag, meta.size, meta.last_modified);
        };
        if !is_single && let Some((name, file)) = path.split_once('/') {
            stamp(folders.entry(Some(name.to_owned())).or_default(), file);
        }
        if may_be_single {
            stamp(folders.entry(None).or_default(), path);
        }
    }
    folders
}
