//! YAML, as far as it has JSON's data model.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use crate::builder::{Builder, Built};
use crate::{Document, Error, Format, Kind, number};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asides {
    Keep,
    Drop,
}

pub(crate) fn read(text: &str, asides: Asides) -> Result<Document, Error> {
    let mut reader = Reader {
        builder: Builder::new(Format::Yaml, text.len()),
        anchors: HashMap::new(),
        open_anchors: Vec::new(),
        has_document: false,
        line: 1,
    };
    let keeps_asides = asides == Asides::Keep;
    if keeps_asides {
        reader.keep_directives(text);
    }
    let options = granit_parser::options! {
        emit_comments: keeps_asides,
        emit_anchor_events: keeps_asides,
        max_buffered_comment_events: MAX_COMMENTS_IN_A_ROW,
    };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(syntax_error)?;
        reader.line = span.start.line();
        if keeps_asides {
            reader.keep_aside(&event);
        }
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
    /// The parser has no event for a directive that it does not know. All come before the content.
    fn keep_directives(&mut self, text: &str) {
        for (line, number) in text.lines().zip(1..) {
            for part in line.split('\r') {
                let part = part.trim_start_matches([' ', '\t', '\u{feff}']);
                match part.chars().next() {
                    Some('%') => self.builder.aside("", part, number),
                    None | Some('#') => {}
                    _ if part.starts_with("...") => {}
                    _ => return,
                }
            }
        }
    }

    fn keep_aside(&mut self, event: &Event<'_>) {
        match event {
            Event::Comment { value, .. } => self.builder.aside("#", value, self.line),
            Event::Anchor { name, .. } => self.builder.aside("&", name, self.line),
            Event::Scalar { tag: Some(tag), .. }
            | Event::SequenceStart { tag: Some(tag), .. }
            | Event::MappingStart { tag: Some(tag), .. } => {
                self.builder.aside("", &tag_name(tag), self.line);
            }
            _ => {}
        }
    }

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

/// Where the parser has to look past them to know what follows.
const MAX_COMMENTS_IN_A_ROW: usize = 100_000;
const NO_ANCHOR: usize = 0;
const COLLECTION_AS_KEY: &str = "a list or map as a key";
