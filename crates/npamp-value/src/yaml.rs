//! YAML, as far as it has JSON's data model.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use crate::builder::{Builder, Built};
use crate::{Document, Error, Format, Kind, number};

pub(crate) fn read(text: &str) -> Result<Document, Error> {
    let mut reader = Reader {
        builder: Builder::new(Format::Yaml, text.len()),
        anchors: HashMap::new(),
        open_anchors: Vec::new(),
        has_document: false,
        line: 1,
    };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(syntax_error)?;
        reader.line = span.start.line();
        reader.handle(event)?;
    }
    Ok(reader.builder.finish())
}

struct Reader {
    builder: Builder,
    anchors: HashMap<usize, Built>,
    /// The anchor of each open collection.
    open_anchors: Vec<usize>,
    has_document: bool,
    line: usize,
}

impl Reader {
    fn handle(&mut self, event: Event<'_>) -> Result<(), Error> {
        match event {
            Event::DocumentStart { .. } if self.has_document => {
                return Err(self.unsupported("a second document"));
            }
            Event::DocumentStart { .. } => self.has_document = true,
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let built = self.scalar(&value, style, tag.as_deref())?;
                self.anchor(anchor_id, built);
            }
            Event::Alias { anchor_id, .. } => self.alias(anchor_id)?,
            Event::SequenceStart { anchor_id, tag, .. } => {
                self.open(Kind::List, anchor_id, tag.as_deref())?;
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                self.open(Kind::Map, anchor_id, tag.as_deref())?;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let built = self.builder.close()?;
                let anchor_id = self.open_anchors.pop().unwrap_or(NO_ANCHOR);
                self.anchor(anchor_id, built);
            }
            _ => {}
        }
        Ok(())
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
    ) -> Result<Built, Error> {
        let name = tag.map(tag_name);
        let is_plain = matches!(style, ScalarStyle::Plain { .. }) && name.is_none();
        let is_merge = text == "<<" && (is_plain || name.as_deref() == Some("!!merge"));
        if is_merge && self.builder.expects_key() {
            self.builder.mark_merge();
            return Ok(self.builder.scalar(Kind::String, text));
        }
        let kind = match (name.as_deref(), plain_kind(text)) {
            (None, kind) if is_plain => kind,
            (None | Some("!" | "!!str" | "!!binary" | "!!timestamp"), _) => Kind::String,
            (Some("!!null"), kind @ Kind::Null)
            | (Some("!!bool"), kind @ Kind::Bool)
            | (Some("!!int" | "!!float"), kind @ Kind::Number) => kind,
            _ => return Err(self.unsupported("a tag")),
        };
        Ok(self.builder.scalar(kind, text))
    }

    fn alias(&mut self, anchor_id: usize) -> Result<(), Error> {
        // The parser refuses an unknown anchor, so one that we lack is still open.
        let Some(&anchored) = self.anchors.get(&anchor_id) else {
            return Err(self.unsupported("a value that contains itself"));
        };
        if anchored.is_collection() && self.builder.expects_key() {
            return Err(self.unsupported(COLLECTION_AS_KEY));
        }
        self.builder.alias(anchored).map(drop)
    }

    fn open(&mut self, kind: Kind, anchor_id: usize, tag: Option<&Tag>) -> Result<(), Error> {
        if self.builder.expects_key() {
            return Err(self.unsupported(COLLECTION_AS_KEY));
        }
        let own_tag = if kind == Kind::Map { "!!map" } else { "!!seq" };
        if tag.map(tag_name).is_some_and(|name| name != own_tag && name != "!") {
            return Err(self.unsupported("a tag"));
        }
        self.open_anchors.push(anchor_id);
        self.builder.open(kind)
    }

    fn anchor(&mut self, anchor_id: usize, built: Built) {
        if anchor_id != NO_ANCHOR {
            self.anchors.insert(anchor_id, built);
        }
    }

    fn unsupported(&self, what: &'static str) -> Error {
        Error::NotJsonData { what, line: self.line }
    }
}

/// The type of an unquoted scalar (YAML 1.2.2 §10.3.2).
fn plain_kind(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Kind::Bool,
        _ if number::is_number(text) => Kind::Number,
        _ => Kind::String,
    }
}

/// A tag in its usual short form, however it was written.
fn tag_name(tag: &Tag) -> String {
    match tag.suffix_in_namespace("tag:yaml.org,2002:") {
        Some(suffix) => format!("!!{suffix}"),
        None => format!("{}{}", tag.handle(), tag.suffix()),
    }
}

fn syntax_error(error: ScanError) -> Error {
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return Error::TooDeep;
    }
    // The message may quote the document.
    let info = error.info().replace(char::is_control, "\u{fffd}");
    let at = error.marker();
    Error::Yaml(format!("{info} at line {} column {}", at.line(), at.col() + 1))
}

const NO_ANCHOR: usize = 0;
const COLLECTION_AS_KEY: &str = "a list or map as a key";
