//! The ETags that a pin's web host last gave, so that the next diff can ask whether anything has changed.
//!
//! Each is kept with the digest of its response, and is sent only while the pin holds those octets.
//! Losing one costs a download, so no failure here is an error.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use npamp_crypto::Digest;
use npamp_store::FileSet;
use npamp_web::{Cache, Tagged};
use serde::{Deserialize, Serialize};

use super::toml_file;

pub(super) struct Etags {
    file: PathBuf,
    record: Record,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
struct Record {
    version: i64,
    /// By the SHA-256 of the URL.
    responses: BTreeMap<String, Response>,
}

#[derive(Deserialize, PartialEq, Serialize)]
struct Response {
    etag: String,
    sha256: String,
}

impl Etags {
    pub(super) fn read(file: PathBuf) -> Self {
        let record = toml_file::read_versioned(&file, VERSION).ok().flatten().unwrap_or_default();
        Self { file, record }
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

    /// Notes the responses in `cache` that are among the files with these `digests`.
    pub(super) fn update(self, cache: &Cache, digests: &BTreeMap<String, String>) {
        let is_pinned: HashSet<_> = digests.values().collect();
        let response = |Tagged { key, etag, body }| {
            let sha256 = Digest::sha256(&body).hex();
            is_pinned.contains(&sha256).then_some((key, Response { etag, sha256 }))
        };
        let responses = cache.current().into_iter().filter_map(response).collect();
        if responses != self.record.responses {
            let text = toml_file::to_text(&Record { version: VERSION, responses });
            self.file.parent().inspect(|dir| drop(std::fs::create_dir_all(dir)));
            let _ = toml_file::write(&self.file, &text);
        }
    }
}

const VERSION: i64 = 1;
