//! JSON files of our own, each of which has a `version`.

use npamp_cc_doc::parse_json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Why such a file cannot be read.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("{0}")]
    Json(String),
    #[error("its version {0} needs a newer npamp")]
    Version(u32),
}

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Head {
    version: u32,
}

/// Reads a file of any version from 1 to `latest`. A later one is named as such, whatever its members.
pub fn read<T: DeserializeOwned>(json: &[u8], latest: u32) -> Result<T, Error> {
    let Head { version } = parse_json(json).map_err(Error::Json)?;
    if !(1..=latest).contains(&version) {
        return Err(Error::Version(version));
    }
    parse_json(json).map_err(Error::Json)
}

/// The file with the members of `content`, whose keys must be strings, after its version.
pub fn write(content: &impl Serialize, version: u32) -> Vec<u8> {
    let json = serde_json::to_string_pretty(&Versioned { version, content });
    (json.expect("the keys are strings") + "\n").into()
}
