//! A JSON document under construction, whose pointers are spelled out only when it is written.

use std::borrow::Cow;

use npamp_value::{Kind, Value, pointer};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::warnings::quoted;

pub(crate) struct Output<'a> {
    slots: Vec<Entry<'a>>,
    /// The octets that it may still take.
    budget: usize,
}

/// A place for one value.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct Slot(usize);

struct Entry<'a> {
    parent: Option<Slot>,
    /// Its key, or its position in a list.
    key: Cow<'a, str>,
    content: Content<'a>,
}

pub(crate) enum Content<'a> {
    /// JSON as it is written, such as a number.
    Bare(Cow<'a, str>),
    Text(Cow<'a, str>),
    /// The fragment that names a slot.
    PointerTo(Slot),
    List(Vec<Slot>),
    Map(Vec<Slot>),
}

impl<'a> Content<'a> {
    /// A number that JSON cannot spell becomes a string.
    pub(crate) fn of_scalar(value: Value<'a>) -> Self {
        let bare = match (value.kind(), value.as_bool()) {
            (Kind::Null, _) => Some("null".into()),
            (_, Some(true)) => Some("true".into()),
            (_, Some(false)) => Some("false".into()),
            _ => value.as_json_number(),
        };
        bare.map_or_else(|| Self::Text(value.text().unwrap_or_default().into()), Self::Bare)
    }
}

impl<'a> Output<'a> {
    pub(crate) const ROOT: Slot = Slot(0);

    /// It may take a fixed allowance, and a multiple of what it is made from.
    pub(crate) fn new(input_len: usize) -> Self {
        let root = Entry { parent: None, key: "".into(), content: Content::Map(Vec::new()) };
        Self {
            slots: vec![root],
            budget: input_len.saturating_mul(GROWTH).saturating_add(ALLOWANCE),
        }
    }

    /// Adds a member to a map, or an item to a list. It starts as an empty map.
    pub(crate) fn add(&mut self, parent: Slot, key: Cow<'a, str>) -> Result<Slot, String> {
        self.charge(size_of::<Entry<'_>>() + key.len())?;
        let slot = Slot(self.slots.len());
        self.slots.push(Entry { parent: Some(parent), key, content: Content::Map(Vec::new()) });
        if let Content::List(children) | Content::Map(children) = &mut self.slots[parent.0].content
        {
            children.push(slot);
        }
        Ok(slot)
    }

    pub(crate) fn set(&mut self, slot: Slot, content: Content<'a>) -> Result<(), String> {
        if let Content::Bare(text) | Content::Text(text) = &content {
            self.charge(text.len())?;
        }
        self.slots[slot.0].content = content;
        Ok(())
    }

    /// Gives a member another key, which its map must not have yet.
    pub(crate) fn rename(&mut self, member: Slot, key: String) -> Result<(), String> {
        let map = self.slots[member.0].parent.unwrap_or(Self::ROOT);
        self.charge(key.len() + self.members(map).unwrap_or_default().len())?;
        if self.member(map, &key).is_some_and(|other| other != member) {
            return Err(format!("two members of one object would both be {}", quoted(&key)));
        }
        self.slots[member.0].key = key.into();
        Ok(())
    }

    /// Takes the member with this key out of a map.
    pub(crate) fn remove(&mut self, map: Slot, key: &str) {
        let Some(members) = self.members(map) else { return };
        let kept = members.iter().copied().filter(|&member| self.key(member) != key);
        self.slots[map.0].content = Content::Map(kept.collect());
    }

    pub(crate) fn members(&self, map: Slot) -> Option<&[Slot]> {
        match &self.slots[map.0].content {
            Content::Map(members) => Some(members),
            _ => None,
        }
    }

    pub(crate) fn member(&self, map: Slot, key: &str) -> Option<Slot> {
        self.members(map)?.iter().copied().find(|&member| self.key(member) == key)
    }

    /// Whether it is a map that stands for itself, so that a member may be added.
    pub(crate) fn is_plain_map(&self, slot: Slot) -> bool {
        self.members(slot).is_some() && self.member(slot, "$ref").is_none()
    }

    pub(crate) fn items(&self, list: Slot) -> Option<&[Slot]> {
        match &self.slots[list.0].content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub(crate) fn pointee(&self, slot: Slot) -> Option<Slot> {
        match self.slots[slot.0].content {
            Content::PointerTo(target) => Some(target),
            _ => None,
        }
    }

    /// A string's content, or any other scalar as it is written.
    pub(crate) fn scalar(&self, slot: Slot) -> Option<&str> {
        match &self.slots[slot.0].content {
            Content::Text(text) | Content::Bare(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text(&self, slot: Slot) -> Option<&str> {
        match &self.slots[slot.0].content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn key(&self, slot: Slot) -> &str {
        &self.slots[slot.0].key
    }

    /// The keys from a slot up to the root.
    pub(crate) fn keys_above(&self, slot: Slot) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(slot), |slot| self.slots[slot.0].parent)
            .filter(|&slot| slot != Self::ROOT)
            .map(|slot| self.key(slot))
    }

    /// Fails if it could not be charged this much.
    pub(crate) fn check(&self, octets: usize) -> Result<(), String> {
        if octets > self.budget { Err(too_large()) } else { Ok(()) }
    }

    pub(crate) fn charge(&mut self, octets: usize) -> Result<(), String> {
        self.budget = self.budget.checked_sub(octets).ok_or_else(too_large)?;
        Ok(())
    }

    pub(crate) fn into_json(self) -> Result<Vec<u8>, String> {
        let mut json = Vec::new();
        let mut budget = self.budget;
        self.write(Self::ROOT, &mut json, &mut budget)?;
        json.push(b'\n');
        Ok(json)
    }

    fn write(&self, slot: Slot, json: &mut Vec<u8>, budget: &mut usize) -> Result<(), String> {
        let content = &self.slots[slot.0].content;
        match content {
            Content::Bare(text) => json.extend(text.as_bytes()),
            Content::Text(text) => write_string(text, json),
            Content::PointerTo(target) => {
                let fragment = self.fragment(*target);
                *budget = budget.checked_sub(fragment.len()).ok_or_else(too_large)?;
                write_string(&fragment, json);
            }
            Content::List(children) | Content::Map(children) => {
                let is_map = matches!(content, Content::Map(_));
                json.push(if is_map { b'{' } else { b'[' });
                for (position, &child) in children.iter().enumerate() {
                    if position > 0 {
                        json.push(b',');
                    }
                    if is_map {
                        write_string(self.key(child), json);
                        json.push(b':');
                    }
                    self.write(child, json, budget)?;
                }
                json.push(if is_map { b'}' } else { b']' });
            }
        }
        Ok(())
    }

    fn fragment(&self, slot: Slot) -> String {
        let keys: Vec<&str> = self.keys_above(slot).collect();
        let mut path = String::new();
        keys.into_iter().rev().for_each(|key| pointer::push(&mut path, key));
        format!("#{}", utf8_percent_encode(&path, NOT_IN_FRAGMENT))
    }
}

fn write_string(text: &str, json: &mut Vec<u8>) {
    serde_json::to_writer(json, text).expect("a string can be written to memory");
}

fn too_large() -> String {
    format!(
        "the bundle passes the limit of {} MiB and {GROWTH} times the size of its files",
        ALLOWANCE >> 20
    )
}

const ALLOWANCE: usize = 64 << 20;
const GROWTH: usize = 16;

/// RFC 3986 §3.5.
const NOT_IN_FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
