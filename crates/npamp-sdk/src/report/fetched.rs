//! The reports of `get`, `mirror`, `verify` and `ls`.

use std::path::PathBuf;

use data_encoding::BASE64;
use npamp_cc_doc::ProtocolId;
use npamp_disc::{Body, Record};
use npamp_net::Locator;
use npamp_net::bridge::opaque::Payload;
use npamp_wire::Channel;
use serde::{Serialize, Serializer};

use super::document::as_text;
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
    /// What became of the files that references reach, if anything says that there are some.
    pub references: Option<References>,
    /// What a loader may read unverified. It is empty unless that was [accepted](crate::External::Keep).
    pub uncovered: Vec<String>,
}

/// What `verify` found in a folder.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    pub(crate) ok: bool,
    /// Each document that was asked about. Its `file` is relative to the folder.
    pub documents: Vec<Stored>,
    /// What became of the files that references reach, if anything says that there are some.
    pub references: Option<References>,
    /// What a loader may read unverified. It is empty unless that was [accepted](crate::External::Keep).
    pub uncovered: Vec<String>,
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
    /// The file to give a loader. That is `file`, but for the copy in an older folder's `npamp/tree/`.
    #[serde(serialize_with = "path_as_text")]
    pub entry: PathBuf,
}

/// What was established of the files that references reach.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct References {
    /// Whether each is as listed, under the same assurance as the main document.
    pub checked: bool,
    /// The files in the tree, with the documents themselves. If they were not checked, none.
    pub files: usize,
}

/// One JSON document made of a verified document and the verified files that it refers to.
///
/// It is a view: no proof covers these octets, and they are never carried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    /// How they arrived.
    pub via: Via,
    /// The document that it starts from.
    pub document: Document,
    /// The view.
    pub json: Vec<u8>,
    /// The references that remain as written, because nothing verified what they name.
    pub external: Vec<String>,
    /// What became of the files that references reach.
    pub references: Option<References>,
    /// Where it was written. Without a file, the JSON report holds the view.
    pub file: Option<PathBuf>,
}

impl References {
    pub(crate) fn of(references: &npamp_trust::References, has_gaps: bool) -> Option<Self> {
        match references {
            npamp_trust::References::Checked(tree) => {
                Some(Self { checked: true, files: tree.listing().files().len() })
            }
            npamp_trust::References::None if !has_gaps => None,
            _ => Some(Self { checked: false, files: 0 }),
        }
    }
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

#[derive(Serialize)]
struct ViewJson<'a> {
    #[serde(flatten)]
    document: &'a Document,
    bundled: bool,
    external: &'a [String],
    references: Option<References>,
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

impl Serialize for View {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let about = ViewJson {
            document: &self.document,
            bundled: true,
            external: &self.external,
            references: self.references,
        };
        Json::new(&self.via, about, &self.json, &self.file).serialize(serializer)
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
pub(super) fn path_as_text<S: Serializer>(
    path: &std::path::Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&npamp_os::files::with_slashes(path))
}

/// What a server says that it offers. Nothing verifies it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Listing {
    ok: bool,
    /// The association.
    #[serde(flatten)]
    pub via: Via,
    /// The protocols that it answers, by id.
    pub protocols: Vec<Protocol>,
    /// The entries of its catalog, by path.
    pub entries: Vec<Entry>,
}

/// A protocol that a server answers.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Protocol {
    /// Its `protocol_id`, in hexadecimal.
    pub protocol_id: String,
    /// A few words for people.
    pub label: Option<String>,
    /// Its carriage class.
    pub class: String,
    /// The channels that carry it.
    pub channels: Vec<String>,
    /// Its methods.
    pub methods: Option<Vec<String>>,
}

/// An entry of a server's catalog.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its name; `None` on a server of one document.
    pub name: Option<String>,
    /// Its locator's path.
    pub path: String,
    /// A few words for people.
    pub label: Option<String>,
    /// Text that changes whenever it does.
    pub version: Option<String>,
    /// Where to fetch it.
    #[serde(serialize_with = "as_text")]
    pub locator: Locator,
}

impl Listing {
    pub(crate) fn new(via: Via, records: &[Record], server: &Locator) -> Self {
        let mut protocols: Vec<_> = records.iter().filter_map(Protocol::of).collect();
        protocols.sort_by(|a, b| a.protocol_id.cmp(&b.protocol_id));
        let mut entries: Vec<_> =
            records.iter().filter_map(|record| Entry::of(record, server)).collect();
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        Self { ok: true, via, protocols, entries }
    }
}

impl Protocol {
    fn of(record: &Record) -> Option<Self> {
        let Body::Protocol { protocol_id, carriage_class, channels, methods, .. } = &record.body
        else {
            return None;
        };
        Some(Self {
            protocol_id: format!("{protocol_id:#04x}"),
            label: record.label.clone(),
            class: carriage_class.to_string(),
            channels: channels.iter().flatten().map(|&id| Channel(id).to_string()).collect(),
            methods: methods.clone(),
        })
    }
}

impl Entry {
    fn of(record: &Record, server: &Locator) -> Option<Self> {
        let Body::Tool { name: path, protocol_id, schema_ref, .. } = &record.body else {
            return None;
        };
        let mut segments = path.splitn(2, '/').map(String::from);
        let mut locator = server.clone();
        locator.mapping = segments.next()?;
        locator.entry = segments.next();
        locator.protocol_id = Some(ProtocolId(*protocol_id));
        Some(Self {
            name: locator.entry.clone(),
            path: format!("/{path}"),
            label: record.label.clone(),
            version: schema_ref.clone(),
            locator,
        })
    }
}
