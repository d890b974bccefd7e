//! A place in a file, with the way there.

use std::fmt::Write;
use std::iter;
use std::rc::Rc;

use npamp_model::{Class, Naming, Shape};
use npamp_value::{Id, Value, pointer};

use crate::files::{FileId, Node};
use crate::reading::Reading;

pub(crate) struct Cursor<'a> {
    pub(crate) file: FileId,
    pub(crate) value: Value<'a>,
    /// Never empty.
    pub(crate) readings: Vec<Reading>,
    pub(crate) owner: Option<Owner>,
    /// Whether the owner is this very value.
    pub(crate) is_owner: bool,
    /// Whether a reference leads to it.
    pub(crate) is_target: bool,
    /// The schema that it is in, if that stands alone so that `#` is its own root.
    pub(crate) standalone: Option<Id>,
    step: Step<'a>,
    parent: Option<&'a Cursor<'a>>,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    /// The start of a walk, at this pointer.
    Start(&'a str),
    Member(&'a str),
    /// The key itself, where that is a reference.
    Key(&'a str),
    Item(usize),
}

/// The tool, operation, path or component that a value is part of.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Owner {
    pub(crate) name: Rc<str>,
    pub(crate) kind: OwnerKind,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum OwnerKind {
    Component,
    Path,
    /// A tool or an operation.
    Callable,
}

impl<'a> Cursor<'a> {
    pub(crate) fn start(
        file: FileId,
        value: Value<'a>,
        pointer: &'a str,
        readings: Vec<Reading>,
    ) -> Self {
        Self {
            file,
            value,
            readings,
            owner: None,
            is_owner: false,
            is_target: false,
            standalone: None,
            step: Step::Start(pointer),
            parent: None,
        }
    }

    pub(crate) fn member<'b>(&'b self, key: &'b str, value: Value<'b>) -> Cursor<'b> {
        let readings = self.readings.iter().map(|reading| reading.member(key, value));
        self.child(Step::Member(key), value, readings)
    }

    pub(crate) fn item<'b>(&'b self, index: usize, value: Value<'b>) -> Cursor<'b> {
        self.child(Step::Item(index), value, self.readings.iter().map(|reading| reading.item()))
    }

    /// One of its keys, if they are references.
    pub(crate) fn key<'b>(&'b self, key: Value<'b>) -> Option<Cursor<'b>> {
        let mut readings = self.readings.iter().filter_map(|reading| reading.key()).peekable();
        readings.peek()?;
        Some(self.child(Step::Key(key.text()?), key, readings))
    }

    /// Its members and items, and the keys that are references.
    pub(crate) fn children(&self) -> impl Iterator<Item = Cursor<'_>> {
        let keys = self.value.entries().map_while(|(key, _)| self.key(key));
        let members = self.value.members().map(|(key, value)| self.member(key, value));
        let items = self.value.items().enumerate().map(|(index, item)| self.item(index, item));
        keys.chain(members).chain(items)
    }

    pub(crate) fn add_reading(&mut self, reading: Reading) {
        if !self.readings.contains(&reading) {
            self.readings.push(reading);
        }
    }

    pub(crate) fn node(&self) -> Node {
        Node { file: self.file, id: self.value.id() }
    }

    /// The highest class among its readings.
    pub(crate) fn class(&self) -> Class {
        let classes = self.readings.iter().flat_map(|it| [Some(it.class), it.own_class()]);
        classes.flatten().min().unwrap_or(Class::Other)
    }

    pub(crate) fn is_key(&self) -> bool {
        matches!(self.step, Step::Key(_))
    }

    pub(crate) fn is_reference(&self) -> bool {
        self.readings.iter().any(|reading| reading.is_reference)
    }

    pub(crate) fn shapes(&self) -> impl Iterator<Item = &'static Shape> {
        let own = self.readings.iter().filter(|reading| !reading.is_reference);
        own.map(|reading| reading.shape)
    }

    pub(crate) fn is_listing(&self) -> bool {
        self.value.is_collection() && self.shapes().any(|shape| shape.is_listing)
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.parent.is_some_and(Self::is_listing)
    }

    pub(crate) fn parent(&self) -> Option<&Self> {
        self.parent
    }

    /// The members that identify an item of this list.
    pub(crate) fn item_key(&self) -> &'static [&'static str] {
        self.shapes().map(|shape| shape.key).find(|key| !key.is_empty()).unwrap_or_default()
    }

    /// Itself, then each value that holds it.
    pub(crate) fn ancestry(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |cursor| cursor.parent)
    }

    pub(crate) fn pointer(&self) -> String {
        let mut text = self.parent.map(Self::pointer).unwrap_or_default();
        match self.step {
            Step::Start(start) => text.push_str(start),
            Step::Member(key) | Step::Key(key) => pointer::push(&mut text, key),
            Step::Item(index) => pointer::push(&mut text, &index.to_string()),
        }
        text
    }

    /// The way from its owner, such as `parameters[limit].description`.
    pub(crate) fn trail(&self) -> String {
        let Some(parent) = self.parent.filter(|_| !self.is_owner) else { return String::new() };
        let mut trail = parent.trail();
        _ = match self.step {
            Step::Start(_) => Ok(()),
            Step::Member(key) | Step::Key(key) if trail.is_empty() => write!(trail, "{key}"),
            Step::Member(key) | Step::Key(key) => write!(trail, ".{key}"),
            Step::Item(index) => match name_of(self.value, &[]) {
                Some(name) => write!(trail, "[{}]", shortened(name)),
                None => write!(trail, "[{index}]"),
            },
        };
        trail
    }

    /// Its key, if it is a member.
    pub(crate) fn name(&self) -> Option<&str> {
        match self.step {
            Step::Member(key) => Some(key),
            _ => None,
        }
    }

    /// The octets that were read to tell what it is: those of its key, and of its text.
    pub(crate) fn text_len(&self) -> usize {
        self.name().map_or(0, str::len) + self.value.text().map_or(0, str::len)
    }

    /// The key of the outermost member that holds it.
    pub(crate) fn section(&self) -> Option<&str> {
        self.ancestry().filter_map(Self::name).last()
    }

    fn child<'b>(
        &'b self,
        step: Step<'b>,
        value: Value<'b>,
        readings: impl Iterator<Item = Reading>,
    ) -> Cursor<'b> {
        let mut child = Cursor {
            file: self.file,
            value,
            readings: Vec::new(),
            owner: self.owner.clone(),
            is_owner: false,
            is_target: false,
            standalone: self.standalone,
            step,
            parent: Some(self),
        };
        readings.for_each(|reading| child.add_reading(reading));
        if child.shapes().any(|shape| shape.is_resource) {
            child.standalone = Some(value.id());
        }
        if let Some(owner) = self.owner_of(&child) {
            child.owner = Some(owner);
            child.is_owner = true;
        }
        child
    }

    /// The owner that a child is, if it is one.
    fn owner_of(&self, child: &Cursor<'_>) -> Option<Owner> {
        let outer = self.owner.as_ref();
        if outer.is_some_and(|owner| owner.kind == OwnerKind::Callable) || child.is_reference() {
            return None;
        }
        let key = child.name().unwrap_or_default();
        let owner = |kind, name: String| Some(Owner { name: name.into(), kind });
        if let Some(Naming::Components(prefix)) = self.naming() {
            return owner(OwnerKind::Component, format!("{prefix}{}", shortened(key)));
        }
        match child.naming()? {
            Naming::Path => owner(OwnerKind::Path, shortened(key)),
            Naming::Item(prefix) => {
                let name = name_of(child.value, self.item_key())?;
                owner(OwnerKind::Callable, format!("{prefix}{}", shortened(name)))
            }
            Naming::Operation => {
                let path = outer.map_or("", |path| &path.name);
                let name = format!("{} {path}", shortened(key).to_uppercase());
                owner(OwnerKind::Callable, with_operation_id(name.trim_end(), child.value))
            }
            _ => None,
        }
    }

    pub(crate) fn naming(&self) -> Option<Naming> {
        self.shapes().find_map(|shape| shape.naming)
    }
}

/// What a list's item is called: the first of `key` that it has, else its name or id.
pub(crate) fn name_of<'a>(item: Value<'a>, key: &[&str]) -> Option<&'a str> {
    key.iter().chain(&["name", "id"]).find_map(|member| item.get(member)?.text())
}

pub(crate) fn with_operation_id(name: &str, operation: Value<'_>) -> String {
    match operation.get("operationId").and_then(Value::text) {
        Some(id) => format!("{name} ({})", shortened(id)),
        None => name.into(),
    }
}

/// A name that is repeated in many entries.
pub(crate) fn shortened(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}… (shortened)", &name[..end]),
        None => name.into(),
    }
}

const MAX_NAME_CHARS: usize = 200;
