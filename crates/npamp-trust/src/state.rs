//! The version that each file of a consumer's state starts with.

use npamp_cc_doc::parse_json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::FormatError;

#[derive(Deserialize)]
struct Head {
    version: u32,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

pub(crate) fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T, FormatError> {
    // The version comes first, so that a later one is named as such whatever its fields.
    let Head { version } = parse_json(json).map_err(FormatError::Json)?;
    if version != VERSION {
        return Err(FormatError::Type(format!("version {version}")));
    }
    parse_json(json).map_err(FormatError::Json)
}

pub(crate) fn write(content: &impl Serialize) -> Vec<u8> {
    let file = Versioned { version: VERSION, content };
    let mut json = serde_json::to_vec_pretty(&file).expect("the keys are strings");
    json.push(b'\n');
    json
}

const VERSION: u32 = 1;
