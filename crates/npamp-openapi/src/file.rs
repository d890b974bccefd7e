//! One file of a crawl, and how it is read.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use npamp_value::uri::Uri;
use npamp_value::{Document, Error, Id, IdSet};

use crate::context::{Context, Version};
use crate::scopes::Scopes;

/// What is known of one place.
#[derive(Default)]
pub(crate) struct File {
    pub(crate) place: String,
    pub(crate) octets: Option<Bytes>,
    /// The URL that it was served at, if the caller said so.
    pub(crate) served_at: Option<String>,
    pub(crate) is_root: bool,
    /// Whether it is a part of a description, and not only named in data.
    pub(crate) is_part: bool,
    /// The outcome of parsing, once that was tried.
    pub(crate) parsed: Option<Result<Arc<Parsed>, Unparsed>>,
    /// The maps in which a reference was found outside data.
    pub(crate) referring: IdSet,
    /// The values that were walked in each context, at one bit for a value.
    visits: BTreeMap<Context, IdSet>,
}

impl File {
    pub(crate) fn new(place: &str) -> Self {
        Self { place: place.into(), ..Self::default() }
    }

    /// Whether it must be JSON or YAML. A place may be a URL with a query.
    pub(crate) fn is_data(&self) -> bool {
        let path = self.place.split('?').next().unwrap_or_default();
        self.is_root || has_data_extension(&self.place) || has_data_extension(path)
    }

    /// Whether its name says that it is something else, such as Markdown or a script.
    pub(crate) fn is_named_as_text(&self) -> bool {
        let name = Uri::of(&self.place).path.rsplit('/').next().unwrap_or_default();
        !self.is_data() && name.contains('.')
    }

    pub(crate) fn parsed(&self) -> Option<&Parsed> {
        self.parsed.as_ref()?.as_deref().ok()
    }

    pub(crate) fn document(&self) -> Option<&Document> {
        Some(&self.parsed()?.document)
    }

    /// Its content as a string, for a leaf.
    pub(crate) fn text(&self) -> Option<&str> {
        Some(str::from_utf8(self.octets.as_ref()?).ok()?.trim_start_matches('\u{feff}'))
    }

    /// Notes a visit, and says whether it is the first in this context.
    pub(crate) fn visit(&mut self, id: Id, context: Context) -> bool {
        self.visits.entry(context).or_default().insert(id)
    }

    /// The contexts in which a value was walked, in a fixed order.
    pub(crate) fn contexts_of(&self, id: Id) -> impl Iterator<Item = Context> {
        self.visits.iter().filter(move |(_, ids)| ids.contains(id)).map(|(&context, _)| context)
    }
}

pub(crate) struct Parsed {
    pub(crate) document: Document,
    pub(crate) version: Version,
    pub(crate) scopes: Scopes,
}

#[derive(Clone)]
pub(crate) struct Unparsed {
    pub(crate) reason: String,
    /// Whether a more lenient reader could parse it, and find a `$ref`.
    pub(crate) may_hide_reference: bool,
}

impl Parsed {
    /// A file that declares no version has the `inherited` one.
    pub(crate) fn new(octets: &[u8], inherited: Version) -> Result<Self, Unparsed> {
        let document = Document::parse(octets).map_err(|error| {
            let breaks_grammar = matches!(error, Error::Json(_) | Error::Yaml(_));
            let may_hide_reference = !breaks_grammar && spells_reference(octets);
            Unparsed { reason: error.to_string(), may_hide_reference }
        })?;
        let version = Version::of(document.root()).unwrap_or(inherited);
        let scopes = Scopes::of(document.root(), version, octets.len())
            .map_err(|reason| Unparsed { reason, may_hide_reference: true })?;
        Ok(Self { document, version, scopes })
    }
}

pub(crate) fn has_data_extension(name: &str) -> bool {
    let Some((_, extension)) = name.rsplit_once('.') else { return false };
    ["json", "yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Whether it has `$ref`, or an escape for one of those characters. Without their zeros, UTF-16 and
/// UTF-32 spell these as ASCII does.
fn spells_reference(octets: &[u8]) -> bool {
    let narrow: Vec<u8> = octets.iter().copied().filter(|&octet| octet != 0).collect();
    let text = String::from_utf8_lossy(&narrow);
    let is_escaped = |octet: u8| {
        ["\\x", "\\u00", "\\U000000"].iter().any(|sign| text.contains(&format!("{sign}{octet:x}")))
    };
    text.contains("$ref") || "$ref".bytes().any(is_escaped)
}
