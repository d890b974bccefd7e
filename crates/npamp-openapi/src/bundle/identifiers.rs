//! What `$id`, `$self` and the anchors become once every file shares one document.
//!
//! Each reference in the view is a pointer from its root, so none needs them. They stay only where
//! they can neither capture a reference nor collide.

use npamp_value::Value;
use npamp_value::uri::{self, Parts};
use percent_encoding::percent_decode_str;

use super::Bundler;
use crate::context::{Context, Object, Version};
use crate::graph::{Link, Node};
use crate::reference::Written;
use crate::warnings::quoted;

impl<'a> Bundler<'a> {
    /// Whether a member identifies something in a way that the view cannot keep.
    pub(super) fn drops(&mut self, map: Node, key: &str, text: &'a str, context: Context) -> bool {
        if self.version < Version::V3_1 {
            return false;
        }
        match (context, key) {
            (Context::One(Object::Root), "$self") => self.version >= Version::V3_2,
            (Context::One(Object::Schema), "$id") => {
                !uri::is_absolute(text) || !self.ids.insert(text)
            }
            (Context::One(Object::Schema), "$anchor" | "$dynamicAnchor") => {
                // A schema that was not provided may look for a dynamic one, so that may move.
                let may_stay = self.is_in_root_scope(map)
                    || key == "$dynamicAnchor" && !self.dangling.contains(text);
                !may_stay || !self.anchors.insert(text)
            }
            _ => false,
        }
    }

    /// Fails for a reference whose target depends on the schemas that evaluation has passed through.
    pub(super) fn check_static(
        &self,
        map: Node,
        key: &str,
        member: Value<'a>,
    ) -> Result<(), String> {
        let Some(text) = member.as_str() else { return Ok(()) };
        let is_dynamic = match key {
            "$dynamicRef" => self.has_rival_anchors(map, text),
            "$recursiveRef" => text.starts_with('#') && !self.is_in_root_scope(map),
            _ => false,
        };
        if !is_dynamic {
            return Ok(());
        }
        Err(format!(
            "the {key} {} in {} depends on where each schema begins, which a bundle cannot keep",
            quoted(text),
            quoted(&self.graph[map.file].place)
        ))
    }

    /// With one `$dynamicAnchor` of its name, a `$dynamicRef` is a `$ref` (JSON Schema 2020-12 §8.2.3.2).
    fn has_rival_anchors(&self, map: Node, text: &str) -> bool {
        let link = self.graph.link(map, Written::to(Object::Schema, text));
        let Some(&Link::Value { node, .. }) = link else { return false };
        let name = percent_decode_str(Parts::of(text).fragment).decode_utf8_lossy();
        let anchor = self.graph.value(node).get("$dynamicAnchor").and_then(Value::as_str);
        anchor == Some(&name) && self.dynamic_anchors.get(&*name).is_some_and(|&count| count > 1)
    }

    fn is_in_root_scope(&self, map: Node) -> bool {
        let Some(parsed) = self.graph[map.file].parsed() else { return false };
        let top = parsed.document.root().id();
        map.file == self.root && parsed.scopes.resource(map.id).is_none_or(|id| id == top)
    }
}
