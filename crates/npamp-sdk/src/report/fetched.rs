//! The reports of `get`, `mirror` and `verify`.

use std::path::PathBuf;

use data_encoding::BASE64;
use npamp_net::bridge::opaque::Payload;
use serde::{Serialize, Serializer};

use super::{Document, Via};

/// One verified document.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// How it arrived.
    pub via: Via,
    /// The document.
    pub document: Document,
    /// Where it was written. Without a file, the JSON report holds the document.
    pub file: Option<PathBuf>,
}

/// A document in Class OPAQUE. Only the association vouches for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Opaque {
    /// How it arrived.
    pub via: Via,
    /// The octets and their media type, with no digest and no proofs.
    pub unverified: Payload,
    /// Where it was written. Without a file, the JSON report holds the document.
    pub file: Option<PathBuf>,
}

/// A folder that now holds a verified document and its sources.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mirrored {
    pub(crate) ok: bool,
    /// How they arrived.
    #[serde(flatten)]
    pub via: Via,
    /// Each of them, the main document first.
    pub documents: Vec<Stored>,
}

/// What `verify` found in a folder.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    pub(crate) ok: bool,
    /// Each document that was asked about. Its `file` is relative to the folder.
    pub documents: Vec<Stored>,
}

/// A verified document, and the file that holds it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stored {
    /// The document.
    #[serde(flatten)]
    pub document: Document,
    /// Its file.
    #[serde(serialize_with = "path_as_text")]
    pub file: PathBuf,
}

impl Fetched {
    /// The document, octet for octet.
    pub fn octets(&self) -> &[u8] {
        self.document.octets()
    }
}

#[derive(Serialize)]
struct Json<'a, T> {
    ok: bool,
    #[serde(flatten)]
    via: &'a Via,
    #[serde(flatten)]
    about: T,
    #[serde(flatten)]
    content: Option<Content<'a>>,
}

#[derive(Serialize)]
enum Content<'a> {
    #[serde(rename = "document")]
    Text(&'a str),
    #[serde(rename = "document_base64")]
    Binary(String),
}

#[derive(Serialize)]
struct OpaqueJson<'a> {
    checked: &'static str,
    media_type: &'a str,
    size: usize,
}

impl<'a, T> Json<'a, T> {
    fn new(via: &'a Via, about: T, octets: &'a [u8], file: &Option<PathBuf>) -> Self {
        let content = file.is_none().then(|| match str::from_utf8(octets) {
            Ok(text) => Content::Text(text),
            Err(_) => Content::Binary(BASE64.encode(octets)),
        });
        Self { ok: true, via, about, content }
    }
}

impl Serialize for Fetched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Json::new(&self.via, &self.document, self.octets(), &self.file).serialize(serializer)
    }
}

impl Serialize for Opaque {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Payload { media_type, octets, .. } = &self.unverified;
        let about = OpaqueJson { checked: "peer", media_type, size: octets.len() };
        Json::new(&self.via, about, octets, &self.file).serialize(serializer)
    }
}

/// serde refuses a path that is not UTF-8.
fn path_as_text<S: Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
