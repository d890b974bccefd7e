//! A document's text past any BOM, and the grammar to read it by.

use crate::yaml::Asides;
use crate::{Document, json, yaml};

impl Document {
    /// Reads JSON, or else YAML, past any BOM.
    pub fn parse(octets: &[u8]) -> Result<Self, Error> {
        parse(octets, Asides::Drop)
    }

    /// The same, and keeps the [`asides`](Self::asides).
    pub fn parse_with_asides(octets: &[u8]) -> Result<Self, Error> {
        parse(octets, Asides::Keep)
    }
}

fn parse(octets: &[u8], asides: Asides) -> Result<Document, Error> {
    let text = decode(octets)?;
    let not_json = match json::Tokens::of(text) {
        Ok(valid) => return json::read(valid),
        Err(error) => error,
    };
    match yaml::read(text, asides) {
        Err(Error::Yaml(_)) if text.trim_start().starts_with(['{', '[']) => Err(not_json),
        outcome => outcome,
    }
}

/// The text of a document, past any BOM.
pub(crate) fn decode(octets: &[u8]) -> Result<&str, Error> {
    if octets.len() > Document::MAX_LEN {
        return Err(Error::TooLong);
    }
    let text = str::from_utf8(octets).map_err(Error::NotUtf8)?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Why a document could not be read. Each message is a clause about "it".
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It has another encoding.
    #[error("it is not UTF-8 text: {0}")]
    NotUtf8(std::str::Utf8Error),
    /// It breaks JSON's grammar.
    #[error("it is not valid JSON: {0}")]
    Json(String),
    /// It breaks YAML's grammar.
    #[error("it is not valid YAML: {0}")]
    Yaml(String),
    /// It uses a part of YAML that JSON has no counterpart for.
    #[error("it has {what} at line {line}, which JSON cannot express")]
    NotJsonData {
        /// The construct.
        what: &'static str,
        /// Its line, from 1.
        line: usize,
    },
    /// It is longer than [`Document::MAX_LEN`].
    #[error("it passes the limit of {} MiB", Document::MAX_LEN >> 20)]
    TooLong,
    /// It is deeper than [`Document::MAX_DEPTH`].
    #[error("it passes the limit of {} levels of nesting", Document::MAX_DEPTH)]
    TooDeep,
    /// Its aliases stand for more than [`Document::MAX_EXPANSION`].
    #[error("its aliases pass the limit of {} MiB when expanded", Document::MAX_EXPANSION >> 20)]
    TooManyAliases,
    /// Its merge keys pass [`Document::MAX_MERGED_PER_OCTET`].
    #[error(
        "its merge keys pass the limit of {} member for each octet of the file",
        Document::MAX_MERGED_PER_OCTET
    )]
    TooManyMerges,
}
