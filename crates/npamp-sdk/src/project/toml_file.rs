//! Reading and writing a project's TOML files, which may have come from anyone's clone.

use std::io::ErrorKind;
use std::path::Path;

use npamp_store::{read_file, write_file};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml_edit::DocumentMut;

use crate::{PinError, Result};

/// The file with its comments, or `None` if there is none.
pub(super) fn read(path: &Path) -> Result<Option<DocumentMut>> {
    require_no_link(path)?;
    let octets = match read_file(path, MAX_LEN) {
        Err(npamp_store::Error::Io { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
            return Ok(None);
        }
        octets => octets?,
    };
    parse(path, &octets).map(Some)
}

/// `path` is how messages name it.
pub(super) fn parse(path: &Path, octets: &[u8]) -> Result<DocumentMut> {
    let text = str::from_utf8(octets).map_err(|_| malformed(path, "it is not UTF-8 text"))?;
    let text = text.trim_start_matches('\u{feff}');
    match text.parse() {
        Ok(document) => Ok(document),
        Err(_) if has_conflict(octets) => Err(PinError::Conflict(path.into()).into()),
        Err(error) => Err(malformed(path, &locate(text, &error)).into()),
    }
}

pub(super) fn has_conflict(octets: &[u8]) -> bool {
    octets.split(|octet| *octet == b'\n').any(|line| line.starts_with(b"<<<<<<<"))
}

/// A file of our own, which must be of `version` or an earlier one.
pub(super) fn read_versioned<T: DeserializeOwned>(path: &Path, version: i64) -> Result<Option<T>> {
    versioned(path, read(path)?, version)
}

pub(super) fn versioned<T: DeserializeOwned>(
    path: &Path,
    document: Option<DocumentMut>,
    version: i64,
) -> Result<Option<T>> {
    let Some(document) = document else { return Ok(None) };
    match document.get("version").and_then(|found| found.as_integer()) {
        Some(found) if (1..=version).contains(&found) => interpret(path, document).map(Some),
        Some(found) => Err(PinError::Version { file: path.into(), version: found }.into()),
        None => Err(malformed(path, "it has no version").into()),
    }
}

pub(super) fn interpret<T: DeserializeOwned>(path: &Path, document: DocumentMut) -> Result<T> {
    let described = |error: toml_edit::de::Error| {
        error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    toml_edit::de::from_document(document)
        .map_err(|error| malformed(path, &described(error)).into())
}

pub(super) fn to_text(value: &impl Serialize) -> String {
    toml_edit::ser::to_string_pretty(value)
        .expect("it has only strings, small integers and tables of them")
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    require_no_link(path)?;
    Ok(write_file(path, text.as_bytes())?)
}

/// Writes a file that people edit, with the line endings that it has.
pub(super) fn rewrite(path: &Path, document: &DocumentMut) -> Result<()> {
    let text = document.to_string();
    let has_crlf = |octets: &[u8]| octets.windows(2).any(|pair| pair == b"\r\n");
    if read_file(path, MAX_LEN).is_ok_and(|octets| has_crlf(&octets)) {
        return write(path, &text.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    write(path, &text)
}

fn require_no_link(path: &Path) -> Result<(), PinError> {
    if path.is_symlink() { Err(PinError::Link(path.into())) } else { Ok(()) }
}

fn locate(text: &str, error: &toml_edit::TomlError) -> String {
    let start = error.span().map_or(0, |span| text.floor_char_boundary(span.start));
    format!("line {}: {}", text[..start].matches('\n').count() + 1, error.message().trim())
}

pub(super) fn malformed(path: &Path, reason: &str) -> PinError {
    PinError::Malformed { file: path.into(), reason: reason.into() }
}

pub(super) const MAX_LEN: u64 = 64 << 20;
