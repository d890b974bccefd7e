use npamp_cc_doc::ProtocolId;
use npamp_disc::{Body, Record};
use npamp_net::Locator;
use npamp_wire::Channel;
use serde::Serialize;

use super::Via;
use super::document::as_text;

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
