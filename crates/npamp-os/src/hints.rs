//! Which entries of a large catalog may have changed, as far as inotify tells.

use std::collections::{BTreeSet, HashMap};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::files::FileId;

type Watch = i32;

/// Which of the entries in one folder may have changed.
pub struct Hints {
    inotify: Option<OwnedFd>,
    root: Option<FileId>,
    root_watch: Option<Watch>,
    /// Links can give several entries one folder.
    entries: HashMap<Watch, Vec<Arc<str>>>,
    watches: HashMap<Arc<str>, Vec<Watch>>,
    /// Entries with a folder that was watched only after it had been read.
    unchecked: BTreeSet<String>,
    limit: usize,
    has_warned: bool,
    has_lost_events: bool,
}

impl Hints {
    /// Watches `root` itself, and no entry yet.
    pub fn new(root: &Path) -> Self {
        let mut hints = Self {
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok(),
            root: id_of(root),
            root_watch: None,
            entries: HashMap::new(),
            watches: HashMap::new(),
            unchecked: BTreeSet::new(),
            limit: share_of_watches(),
            has_warned: false,
            has_lost_events: false,
        };
        hints.root_watch = hints.add(root);
        hints
    }

    /// Whether to start again: events were lost, or the root's path now leads to another folder.
    pub fn is_stale(&self, root: &Path) -> bool {
        self.has_lost_events || id_of(root) != self.root
    }

    /// Whether [`watch`](Self::watch) has yet to be called for `entry`.
    pub fn lacks(&self, entry: &str) -> bool {
        !self.watches.contains_key(entry)
    }

    /// Watches these folders for `entry`, and no others.
    pub fn watch(&mut self, entry: &str, folders: impl Iterator<Item = PathBuf>) {
        let new: BTreeSet<Watch> = folders.filter_map(|folder| self.add(&folder)).collect();
        let entry: Arc<str> = entry.into();
        let old =
            self.watches.insert(entry.clone(), new.iter().copied().collect()).unwrap_or_default();
        for &watch in old.iter().filter(|watch| !new.contains(watch)) {
            self.release(watch, &entry);
        }
        for &watch in new.iter().filter(|watch| !old.contains(watch)) {
            self.entries.entry(watch).or_insert_with(|| Vec::with_capacity(1)).push(entry.clone());
            self.unchecked.insert(entry.to_string());
        }
    }

    /// Stops watching `entry`.
    pub fn forget(&mut self, entry: &str) {
        for watch in self.watches.remove(entry).unwrap_or_default() {
            self.release(watch, entry);
        }
    }

    /// The names that something has happened to or in, since the last call.
    pub fn take(&mut self) -> BTreeSet<String> {
        let mut hinted = std::mem::take(&mut self.unchecked);
        let Some(inotify) = &self.inotify else { return hinted };
        let mut buffer = [MaybeUninit::uninit(); BUFFER_LEN];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        // A program that never stops writing must not keep this from returning.
        for _ in 0..MAX_EVENTS {
            let Ok(event) = events.next() else { return hinted };
            self.has_lost_events |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if Some(event.wd()) == self.root_watch {
                hinted.extend(event.file_name().map(|name| name.to_string_lossy().into_owned()));
            }
            let entries = self.entries.get(&event.wd()).into_iter().flatten();
            hinted.extend(entries.map(ToString::to_string));
        }
        self.has_lost_events = true;
        hinted
    }

    fn add(&mut self, folder: &Path) -> Option<Watch> {
        let outcome = match &self.inotify {
            Some(inotify) if self.entries.len() < self.limit => {
                inotify::add_watch(inotify, folder, CHANGES)
            }
            _ => Err(Errno::NOSPC),
        };
        if outcome == Err(Errno::NOSPC) && !self.has_warned {
            self.has_warned = true;
            tracing::warn!(
                "not every folder can be watched, so a change may take minutes to notice; send SIGHUP after one, or raise fs.inotify.max_user_watches"
            );
        }
        outcome.ok()
    }

    fn release(&mut self, watch: Watch, entry: &str) {
        let Some(entries) = self.entries.get_mut(&watch) else { return };
        entries.retain(|other| **other != *entry);
        if !entries.is_empty() {
            return;
        }
        self.entries.remove(&watch);
        if let Some(inotify) = self.inotify.as_ref().filter(|_| Some(watch) != self.root_watch) {
            // It has gone already if its folder has.
            let _ = inotify::remove_watch(inotify, watch);
        }
    }
}

fn id_of(root: &Path) -> Option<FileId> {
    root.metadata().ok().as_ref().map(FileId::of)
}

/// Three quarters of the user's, so that their other programs still get some.
fn share_of_watches() -> usize {
    let text = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
    text.trim().parse().unwrap_or(LEAST_WATCHES) / 4 * 3
}

const CHANGES: WatchFlags = WatchFlags::ATTRIB
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::ONLYDIR);
/// The kernel's default is never lower.
const LEAST_WATCHES: usize = 8192;
const BUFFER_LEN: usize = 16 << 10;
const MAX_EVENTS: usize = 1 << 16;

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_write_a_rename_and_a_new_name_each_hint_at_their_entry() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();
        let mut hints = Hints::new(root);
        for entry in ["a", "b", "c"] {
            fs::create_dir_all(root.join(entry).join("sources")).unwrap();
            hints.watch(entry, [root.join(entry), root.join(entry).join("sources")].into_iter());
        }
        assert_eq!(hints.take().len(), 3);
        fs::read_dir(root.join("c")).unwrap().count();
        assert!(hints.take().is_empty());

        fs::write(root.join("a/sources/file"), "").unwrap();
        fs::rename(root.join("b"), root.join("d")).unwrap();
        assert_eq!(Vec::from_iter(hints.take()), ["a", "b", "d"]);

        hints.forget("a");
        fs::write(root.join("a/sources/file"), "more").unwrap();
        assert!(hints.take().is_empty() && hints.lacks("a") && !hints.is_stale(root));
        assert!(hints.is_stale(&root.join("c")));
    }
}
