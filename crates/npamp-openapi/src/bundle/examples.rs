//! Putting an example's `externalValue` into the view, where a field can say the same.

use npamp_value::uri::Parts;
use npamp_value::{Document, Format, Value};

use super::{Bundler, Position};
use crate::context::Version;
use crate::graph::{Link, Node};
use crate::output::Content;
use crate::reference::Written;

/// A member that takes the place of `externalValue`.
pub(super) struct Inlined<'a> {
    pub(super) key: &'static str,
    pub(super) content: Content<'a>,
}

impl<'a> Bundler<'a> {
    /// Before OpenAPI 3.2 there is only `value`, whose meaning depends on the media type.
    pub(super) fn inlined_example(
        &self,
        example: Node,
        written: Written<'_>,
        at: Position,
    ) -> Option<Inlined<'a>> {
        let graph = self.graph;
        let &Link::Leaf(file) = graph.link(example, written)? else { return None };
        let text = graph[file].text()?;
        // Another member, or a sibling that is merged in, may give a value already.
        let is_alone = ["value", "serializedValue", "$ref"]
            .iter()
            .all(|key| graph.value(example).get(key).is_none());
        if !is_alone || at.is_merged || !Parts::of(written.text).fragment.is_empty() {
            return None;
        }
        if self.version >= Version::V3_2 {
            return Some(Inlined { key: "serializedValue", content: Content::Text(text.into()) });
        }

        let above: Vec<&str> = self.output.keys_above(at.slot).take(4).collect();
        let [_, "examples", media_type, "content"] = above[..] else { return None };
        let media_type = media_type.split(';').next()?.trim().to_ascii_lowercase();
        let content = match media_type.rsplit(['/', '+']).next()? {
            "json" => as_json(text, Document::MAX_DEPTH.saturating_sub(at.depth + 1))?,
            "xml" => Content::Text(text.into()),
            _ if media_type.starts_with("text/") => Content::Text(text.into()),
            _ => return None,
        };
        Some(Inlined { key: "value", content })
    }
}

fn as_json(text: &str, levels: usize) -> Option<Content<'_>> {
    let document = Document::parse(text.as_bytes()).ok()?;
    let is_unambiguous = document.format() == Format::Json && document.duplicate_keys().is_empty();
    (is_unambiguous && is_inert(document.root(), levels)).then(|| Content::Bare(text.trim().into()))
}

/// Whether it fits within `levels`, and has no `$ref` that a loader of the view would follow.
fn is_inert(value: Value<'_>, levels: usize) -> bool {
    let mut children = value.members().map(|(_, member)| member).chain(value.items());
    !value.is_collection()
        || levels > 0
            && value.get("$ref").is_none()
            && children.all(|child| is_inert(child, levels - 1))
}
