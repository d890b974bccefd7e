//! JSON with comments, and TOML, each through a library that keeps its layout.

use std::collections::HashSet;
use std::fmt;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike};

use crate::rewrite::Edit;
use crate::{Error, Host};

pub(crate) struct Document {
    tree: Tree,
    has_mark: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml { root: DocumentMut, has_crlf: bool },
}

impl Document {
    pub(crate) fn parse(host: Host, whole: &str) -> Result<Self, Error> {
        let text = whole.strip_prefix(MARK).unwrap_or(whole);
        let at = |offset: usize| {
            Error::Syntax(text[..text.floor_char_boundary(offset)].matches('\n').count() + 1)
        };
        let tree = if host == Host::Codex {
            let root = text
                .parse()
                .map_err(|error: toml_edit::TomlError| at(error.span().map_or(0, |it| it.start)))?;
            Tree::Toml { root, has_crlf: text.contains("\r\n") }
        } else {
            Tree::Json(CstRootNode::parse(text, &JSONC).map_err(|error| at(error.range().start))?)
        };
        Ok(Self { tree, has_mark: text.len() < whole.len() })
    }

    /// Null if the file has none.
    pub(crate) fn servers(&self, host: Host) -> Result<Value, Error> {
        let whole = match &self.tree {
            Tree::Toml { root, .. } => {
                toml_edit::de::from_document(root.clone()).map_err(|_| Error::Shape)?
            }
            Tree::Json(root) => {
                let top = root.object_value();
                let servers = top.as_ref().and_then(|top| top.object_value(host.servers_key()));
                let entries = servers
                    .iter()
                    .flat_map(CstObject::properties)
                    .filter_map(|it| it.object_value());
                if entries.chain(servers.clone()).chain(top).any(|object| repeats_a_key(&object)) {
                    return Err(Error::RepeatedKey);
                }
                root.to_serde_value().unwrap_or_default()
            }
        };
        if !matches!(whole, Value::Null | Value::Object(_)) {
            return Err(Error::Shape);
        }
        Ok(whole[host.servers_key()].clone())
    }

    /// If it fails, nothing has changed.
    pub(crate) fn apply(&mut self, host: Host, name: &str, edits: Vec<Edit>) -> Result<(), Error> {
        let before = self.to_string();
        let outcome = self.edit(host, name, edits).and_then(|()| {
            // No value that an edit drops has such a mark, so one less is a comment less.
            let marks = |text: &str| ["#", "//", "/*"].map(|mark| text.matches(mark).count());
            let mut counts = marks(&before).into_iter().zip(marks(&self.to_string()));
            if counts.all(|(before, after)| before <= after) { Ok(()) } else { Err(Error::Comment) }
        });
        if outcome.is_err() {
            *self = Self::parse(host, &before)?;
        }
        outcome
    }

    fn edit(&mut self, host: Host, name: &str, edits: Vec<Edit>) -> Result<(), Error> {
        let key = host.servers_key();
        let done = match &mut self.tree {
            Tree::Json(root) => {
                let entry =
                    root.object_value().and_then(|top| top.object_value(key)?.object_value(name));
                entry.and_then(|entry| {
                    edits.into_iter().try_for_each(|edit| edit_json(&entry, edit))
                })
            }
            Tree::Toml { root, .. } => {
                let entry =
                    root.get_mut(key).and_then(|all| all.get_mut(name)?.as_table_like_mut());
                entry
                    .and_then(|entry| edits.into_iter().try_for_each(|edit| edit_toml(entry, edit)))
            }
        };
        done.ok_or(Error::Shape)
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.has_mark { MARK } else { "" })?;
        match &self.tree {
            Tree::Json(root) => root.fmt(f),
            Tree::Toml { root, has_crlf: false } => root.fmt(f),
            Tree::Toml { root, .. } => {
                f.write_str(&root.to_string().replace("\r\n", "\n").replace('\n', "\r\n"))
            }
        }
    }
}

fn repeats_a_key(object: &CstObject) -> bool {
    let mut keys = HashSet::new();
    !object.properties().iter().all(|property| keys.insert(property.decoded_name()))
}

/// `None` if a value is of another type than the edit needs.
fn edit_json(entry: &CstObject, edit: Edit) -> Option<()> {
    let remove =
        |object: &CstObject, key: &str| object.get(key).into_iter().for_each(|it| it.remove());
    match edit {
        Edit::Replace { from, to, text } => match entry.get(from) {
            Some(property) if from == to => property.set_value(text.into()),
            Some(property) => {
                remove(entry, to);
                property.replace_with(to, text.into());
            }
            None => _ = entry.append(to, text.into()),
        },
        Edit::Remove(key) => remove(entry, key),
        Edit::Prepend(key, items) if entry.get(key).is_none() => {
            let list = CstInputValue::Array(items.into_iter().map(Into::into).collect());
            entry.insert(entry.get("command")?.property_index() + 1, key, list);
        }
        Edit::Prepend(key, items) => {
            let list = entry.array_value(key)?;
            items
                .into_iter()
                .enumerate()
                .for_each(|(index, item)| _ = list.insert(index, item.into()));
        }
        Edit::DropFirst(_, 0) => {}
        Edit::DropFirst(key, count) => {
            let list = entry.array_value(key)?;
            let padding = || list.child_at_index(1).filter(CstNode::is_whitespace);
            let was_padded = padding().is_some();
            list.elements().into_iter().take(count).for_each(CstNode::remove);
            // The space after the last comma is left behind.
            padding().filter(|_| !was_padded).into_iter().for_each(CstNode::remove);
            if list.elements().is_empty() && !list.children().iter().any(CstNode::is_comment) {
                remove(entry, key);
            }
        }
        Edit::SetIn { table, key, text } => {
            let table = entry.object_value_or_create(table)?;
            if table.get(&key).is_none() {
                table.append(&key, text.into());
            }
        }
        Edit::RemoveIn { table: name, key } => {
            let Some(table) = entry.object_value(name) else { return Some(()) };
            remove(&table, &key);
            if table.properties().is_empty() {
                remove(entry, name);
            }
        }
    }
    Some(())
}

fn edit_toml(entry: &mut dyn TableLike, edit: Edit) -> Option<()> {
    match edit {
        Edit::Replace { from, to, text } => {
            let mut value = toml_edit::Value::from(text);
            if let Some(old) = entry.get(from).and_then(Item::as_value) {
                value.decor_mut().clone_from(old.decor());
            }
            // A comment above a line belongs to its key.
            let above = entry.key(from).map(|key| key.leaf_decor().clone()).unwrap_or_default();
            if from != to {
                entry.remove(from);
            }
            entry.insert(to, value.into());
            *entry.key_mut(to)?.leaf_decor_mut() = above;
        }
        Edit::Remove(key) => _ = entry.remove(key),
        Edit::Prepend(key, items) => {
            let list = entry.entry(key).or_insert(Array::new().into()).as_array_mut()?;
            // The item that was first keeps what stands before it, but for the lack of a space.
            if let Some(first) = list.get_mut(0).filter(|it| prefix(it).is_empty()) {
                first.decor_mut().set_prefix(" ");
            }
            items
                .into_iter()
                .enumerate()
                .for_each(|(index, item)| list.insert_formatted(index, item.into()));
        }
        Edit::DropFirst(_, 0) => {}
        Edit::DropFirst(key, count) => {
            let above = entry.key(key)?.leaf_decor().prefix().and_then(|it| it.as_str());
            let is_commented = above.unwrap_or_default().contains('#')
                || entry.get(key)?.to_string().contains('#');
            let list = entry.get_mut(key)?.as_array_mut()?;
            (0..count.min(list.len())).for_each(|_| _ = list.remove(0));
            match list.get_mut(0) {
                Some(first) if prefix(first) == " " => first.decor_mut().set_prefix(""),
                Some(_) => {}
                None if is_commented => {}
                None => _ = entry.remove(key),
            }
        }
        Edit::SetIn { table, key, text } => {
            let table = entry.entry(table).or_insert(InlineTable::new().into());
            table.as_table_like_mut()?.insert(&key, text.into());
        }
        Edit::RemoveIn { table, key } => {
            _ = entry.get_mut(table)?.as_table_like_mut()?.remove(&key)
        }
    }
    Some(())
}

fn prefix(value: &toml_edit::Value) -> &str {
    value.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

const MARK: &str = "\u{feff}";

/// What VS Code reads. The parser's default takes much that no host does.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
