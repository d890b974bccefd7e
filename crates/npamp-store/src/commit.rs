//! A change that was committed in place, and may not be carried out yet.
//!
//! `.npamp-commit/record.json` lists what is still to be dropped, and `.npamp-commit/files/` holds
//! what is still to be moved in. Laid over the folder, they give its new content at every moment.

use std::collections::BTreeSet;

use npamp_model::{path, versioned};
use serde::{Deserialize, Serialize};

use crate::error::Cause;

#[derive(Deserialize, Serialize)]
pub(crate) struct Record {
    #[serde(default)]
    pub(crate) drop: BTreeSet<String>,
}

impl Record {
    pub(crate) fn from_json(json: &[u8]) -> Result<Self, Cause> {
        let record: Self = versioned::read(json, VERSION)?;
        let mut parts = record.drop.iter().flat_map(|path| path.split('/'));
        if parts.any(|part| matches!(part, "" | "." | "..")) {
            return Err(Cause::PathLeaves);
        }
        Ok(record)
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        versioned::write(self, VERSION)
    }

    /// Whether the folder's own file at `path` is no longer part of it.
    pub(crate) fn drops(&self, path: &str) -> bool {
        self.drop.contains(path)
            || path::folders_above(path).any(|folder| self.drop.contains(folder))
    }
}

/// Where the new file or folder `path` is until it is moved in.
pub(crate) fn pending(path: &str) -> String {
    format!("{COMMIT}/{FILES}/{path}").trim_end_matches('/').to_owned()
}

pub(crate) const COMMIT: &str = ".npamp-commit";
pub(crate) const RECORD: &str = "record.json";
pub(crate) const FILES: &str = "files";
pub(crate) const MAX_RECORD_LEN: u64 = 64 << 20;
const VERSION: u32 = 1;
