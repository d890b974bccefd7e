//! What this machine learnt in a pin's last fetch, so that the next need not download or parse the same again.
//!
//! Neither shortcut rests on the project's files, which anyone may have edited. Losing the record
//! costs only time, so no failure here is an error.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use npamp_crypto::Digest;
use npamp_store::FileSet;
use npamp_web::{Cache, Tagged};
use serde::{Deserialize, Serialize};

use super::lock::Entry;
use super::toml_file;

pub(super) struct Shortcuts {
    file: PathBuf,
    record: Record,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
struct Record {
    version: i64,
    /// Names the version whose coverage this machine checked, and whose views it made.
    derived: Option<String>,
    /// By the SHA-256 of the URL.
    responses: BTreeMap<String, Response>,
}

#[derive(Deserialize, PartialEq, Serialize)]
struct Response {
    etag: String,
    sha256: String,
}

impl Shortcuts {
    pub(super) fn read(file: PathBuf) -> Self {
        let record = toml_file::read_versioned(&file, VERSION).ok().flatten().unwrap_or_default();
        Self { file, record }
    }

    /// Whether this program has itself made all of `entry` from its documents.
    pub(super) fn has_derived(&self, entry: &Entry) -> bool {
        self.record.derived.is_some() && self.record.derived == name_of(entry)
    }

    /// The responses whose octets are among `held`.
    pub(super) fn cache(&self, held: &FileSet) -> Cache {
        if self.record.responses.is_empty() {
            return Cache::default();
        }
        let by_digest: HashMap<_, _> =
            held.iter().map(|(_, octets)| (Digest::sha256(octets).hex(), octets)).collect();
        let tagged = |(key, Response { etag, sha256 }): (&String, &Response)| {
            let body = (*by_digest.get(sha256)?).clone();
            Some(Tagged { key: key.clone(), etag: etag.clone(), body })
        };
        Cache::of(self.record.responses.iter().filter_map(tagged))
    }

    /// Notes that a fetch through `cache` has made `entry`.
    pub(super) fn update(self, cache: &Cache, entry: &Entry) {
        let is_pinned: HashSet<_> = entry.files.values().collect();
        let response = |Tagged { key, etag, body }| {
            let sha256 = Digest::sha256(&body).hex();
            is_pinned.contains(&sha256).then_some((key, Response { etag, sha256 }))
        };
        let of_content = cache.current().into_iter().filter(Tagged::names_content);
        let responses = of_content.filter_map(response).collect();
        let record = Record { version: VERSION, derived: name_of(entry), responses };
        if record != self.record {
            let text = toml_file::to_text(&record);
            self.file.parent().inspect(|dir| drop(std::fs::create_dir_all(dir)));
            let _ = toml_file::write(&self.file, &text);
        }
    }
}

/// Another version of the program may derive something else.
fn name_of(entry: &Entry) -> Option<String> {
    let described = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), entry.unproven())).ok()?;
    Some(Digest::sha256(&described).hex())
}

const VERSION: i64 = 1;
