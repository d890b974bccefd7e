//! Taking out of a plan what its folder has already.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use npamp_model::path;
use npamp_os::access::HAS_MODES;

use super::{Content, Plan};
use crate::Error;
use crate::read::{entries, read_within};

impl Plan {
    /// Leaves the same result to reach, without writing a file whose content and mode are right.
    pub(crate) fn spare(&mut self, dir: &Path) -> Result<(), Error> {
        let above = self.write.keys().flat_map(|path| path::folders_above(path));
        let filled: BTreeSet<String> = above.map(Into::into).collect();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let full = dir.join(&folder);
            let found = entries(&full).map_err(Error::io("list", &full))?.unwrap_or_default();
            // The record of a change cannot name a file whose name is not UTF-8.
            if found.iter().any(|entry| entry.file_name().to_str().is_none()) {
                continue;
            }
            // A folder that would go and come back stays, and loses what does not come back.
            let is_replaced = self.drop.remove(&folder);
            for entry in found {
                let path = path::join(&folder, &entry.file_name().to_string_lossy());
                let kind = entry.file_type().map_err(Error::io("read", &entry.path()))?;
                if kind.is_file() && self.write.contains_key(&path) {
                    if self.is_written(&path, &entry.path()) {
                        self.write.remove(&path);
                    }
                    continue;
                }
                self.drop.extend(is_replaced.then(|| path.clone()));
                folders.extend((kind.is_dir() && filled.contains(&path)).then_some(path));
            }
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.write.is_empty() && self.drop.is_empty()
    }

    fn is_written(&self, path: &str, file: &Path) -> bool {
        let Some(Content::Octets(wanted)) = self.write.get(path) else { return false };
        let Ok(Some(found)) = read_within(file, &AtomicU64::new(wanted.len() as u64)) else {
            return false;
        };
        let mode = self
            .executables
            .as_ref()
            .filter(|_| HAS_MODES)
            .map(|executables| executables.contains(path));
        found.octets == *wanted && mode.is_none_or(|mode| mode == found.is_executable)
    }
}
