//! YAML, as far as it has JSON's data model.

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle, Tag};

use crate::builder::{Builder, Built, MERGE_KEY};
use crate::{Document, Error, Format, Kind, number};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asides {
    Keep,
    Drop,
}

pub(crate) fn read(text: &str, asides: Asides) -> Result<Document, Error> {
    let mut reader = Reader {
        builder: Builder::new(Format::Yaml, text.len()),
        anchors: Vec::new(),
        open: Vec::new(),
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
    /// By their ids, which the parser counts up.
    anchors: Vec<Option<Built>>,
    open: Vec<Collection>,
    has_document: bool,
    line: usize,
}

#[derive(Clone, Copy)]
struct Collection {
    anchor_id: usize,
    style: StructureStyle,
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
            Event::SequenceStart { anchor_id, style, tag, .. } => {
                self.open(Kind::List, Collection { anchor_id, style }, tag.as_deref())?;
            }
            Event::MappingStart { anchor_id, style, tag, .. } => {
                self.open(Kind::Map, Collection { anchor_id, style }, tag.as_deref())?;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let built = self.builder.close()?;
                let anchor_id = self.open.pop().map_or(NO_ANCHOR, |closed| closed.anchor_id);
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
        let is_plain = matches!(style, ScalarStyle::Plain { .. });
        // PyYAML tells the type from the text after a lone `!` too, even if that is quoted.
        let is_unquoted = name.as_deref().map_or(is_plain, |name| name == "!");
        let is_merge = text == MERGE_KEY && (is_unquoted || name.as_deref() == Some("!!merge"));
        if is_merge && self.builder.expects_key() {
            self.builder.mark_merge();
            return Ok(self.builder.unquoted_scalar(Kind::String, text));
        }
        let kind = match (name.as_deref(), plain_kind(text)) {
            (None, kind) if is_plain => kind,
            (None | Some("!" | "!!str" | "!!binary" | "!!timestamp"), _) => Kind::String,
            (Some("!!null"), kind @ Kind::Null)
            | (Some("!!bool"), kind @ Kind::Bool)
            | (Some("!!int" | "!!float"), kind @ Kind::Number) => kind,
            _ => return Err(self.unsupported("a tag")),
        };
        let built = match is_unquoted {
            true => self.builder.unquoted_scalar(kind, text),
            false => self.builder.scalar(kind, text),
        };
        let is_in_flow = self.open.last().is_some_and(|open| open.style == StructureStyle::Flow);
        if is_plain && is_in_flow && text.starts_with('?') {
            self.builder.note_disputed_key(built);
        }
        Ok(built)
    }

    fn alias(&mut self, anchor_id: usize) -> Result<(), Error> {
        // The parser refuses an unknown anchor, so one that we lack is still open.
        let Some(&Some(anchored)) = self.anchors.get(anchor_id) else {
            return Err(self.unsupported("a value that contains itself"));
        };
        if anchored.is_collection() && self.builder.expects_key() {
            return Err(self.unsupported(COLLECTION_AS_KEY));
        }
        if self.builder.expects_key() && self.builder.is_merge_key(anchored) {
            self.builder.mark_merge();
        }
        self.builder.alias(anchored).map(drop)
    }

    fn open(&mut self, kind: Kind, collection: Collection, tag: Option<&Tag>) -> Result<(), Error> {
        if self.builder.expects_key() {
            return Err(self.unsupported(COLLECTION_AS_KEY));
        }
        let own_tag = if kind == Kind::Map { "!!map" } else { "!!seq" };
        if tag.map(tag_name).is_some_and(|name| name != own_tag && name != "!") {
            return Err(self.unsupported("a tag"));
        }
        self.open.push(collection);
        self.builder.open(kind)
    }

    fn anchor(&mut self, anchor_id: usize, built: Built) {
        if anchor_id == NO_ANCHOR {
            return;
        }
        if anchor_id >= self.anchors.len() {
            self.anchors.resize(anchor_id + 1, None);
        }
        self.anchors[anchor_id] = Some(built);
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
