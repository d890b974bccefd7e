//! A document's text past any BOM, and the grammar to read it by.

use crate::yaml::Asides;
use crate::{Document, Error, json, yaml};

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
