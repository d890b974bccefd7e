use std::sync::Arc;

use bytes::Bytes;
use npamp_value::{Document, IdSet};

use crate::scopes::Scopes;

/// What is known of one place.
pub(crate) struct File {
    pub(crate) place: String,
    pub(crate) octets: Option<Bytes>,
    pub(crate) is_root: bool,
    /// The outcome of parsing, once that was tried.
    pub(crate) parsed: Option<Result<Arc<Parsed>, String>>,
    /// The values that were walked in any context.
    pub(crate) walked: IdSet,
}

impl File {
    pub(crate) fn new(place: &str) -> Self {
        Self {
            place: place.into(),
            octets: None,
            is_root: false,
            parsed: None,
            walked: IdSet::default(),
        }
    }

    /// Whether it must be JSON or YAML. A place may be a URL with a query.
    pub(crate) fn is_data(&self) -> bool {
        let path = self.place.split('?').next().unwrap_or_default();
        self.is_root || has_data_extension(&self.place) || has_data_extension(path)
    }

    pub(crate) fn document(&self) -> Option<&Document> {
        Some(&self.parsed.as_ref()?.as_ref().ok()?.document)
    }

    /// Its content as a string, for a leaf.
    pub(crate) fn text(&self) -> Option<&str> {
        Some(str::from_utf8(self.octets.as_ref()?).ok()?.trim_start_matches('\u{feff}'))
    }
}

pub(crate) struct Parsed {
    pub(crate) document: Document,
    pub(crate) scopes: Scopes,
}

impl Parsed {
    pub(crate) fn new(octets: &[u8]) -> Result<Self, String> {
        let document = Document::parse(octets).map_err(|error| error.to_string())?;
        let scopes = Scopes::of(document.root());
        Ok(Self { document, scopes })
    }
}

pub(crate) fn has_data_extension(name: &str) -> bool {
    let Some((_, extension)) = name.rsplit_once('.') else { return false };
    ["json", "yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
