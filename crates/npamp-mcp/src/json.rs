//! JSON as slices of the text that a peer sent, so that what is passed on stays as it was.
//!
//! serde_json checks the grammar and decodes escapes. No tree is built: a tool's result may be
//! deeper than a tree allows, or hold half of a surrogate pair, and must still pass.

use std::borrow::Cow;
use std::fmt;

use npamp_value::{Kind, Token, Tokens};
use serde::Deserializer as _;
use serde::de::Visitor;

/// One valid value, without white space around it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Json<'a>(Tokens<'a>);

pub(crate) struct Member<'a> {
    pub(crate) key: Cow<'a, str>,
    pub(crate) value: Json<'a>,
    raw_key: &'a str,
}

impl<'a> Json<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        Tokens::of(text.trim_matches([' ', '\t', '\r', '\n'])).ok().map(Self)
    }

    pub(crate) fn text(self) -> &'a str {
        self.0.rest()
    }

    pub(crate) fn is_object(self) -> bool {
        self.text().starts_with('{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.text().starts_with('[')
    }

    pub(crate) fn is_number(self) -> bool {
        self.text().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    /// A string's content. Half of a surrogate pair becomes replacement characters.
    pub(crate) fn as_str(self) -> Option<Cow<'a, str>> {
        self.text().starts_with('"').then(|| unquote(self.text()))
    }

    /// An array's items. Any other value has none.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        self.values_inside(Kind::List)
    }

    /// An object's members. Any other value has none.
    pub(crate) fn members(self) -> impl Iterator<Item = Member<'a>> {
        let mut values = self.values_inside(Kind::Map);
        std::iter::from_fn(move || {
            let raw_key = values.next()?.text();
            Some(Member { key: unquote(raw_key), value: values.next()?, raw_key })
        })
    }

    /// The member with this key, unless it is null.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.members().find(|member| member.key == key)?.value.unless_null()
    }

    pub(crate) fn unless_null(self) -> Option<Self> {
        (self.text() != "null").then_some(self)
    }

    /// This object with one member set to the JSON text `value`, or removed.
    pub(crate) fn with(self, key: &str, value: Option<&str>) -> String {
        let others = self.members().filter(|member| member.key != key);
        let mut members: Vec<String> =
            others.map(|member| format!("{}:{}", member.raw_key, member.value)).collect();
        members.extend(value.map(|value| format!("{}:{value}", quote(key))));
        format!("{{{}}}", members.join(","))
    }

    /// A key that some object repeats, at any depth and however it is escaped.
    pub(crate) fn duplicate_key(self) -> Option<Cow<'a, str>> {
        let mut tokens = self.0;
        // The keys of every open object, and where those of each open object or array begin.
        let mut keys: Vec<Cow<'a, str>> = Vec::new();
        let mut starts: Vec<usize> = Vec::new();
        while let Some(token) = tokens.next() {
            if let Token::Open(_) = token {
                starts.push(keys.len());
            } else if token == Token::Close {
                let start = starts.pop()?;
                let own = &mut keys[start..];
                own.sort_unstable();
                if let Some(pair) = own.windows(2).find(|pair| pair[0] == pair[1]) {
                    return Some(pair[0].clone());
                }
                keys.truncate(start);
            } else if let Token::Scalar(_, key) = token
                && tokens.rest().trim_ascii_start().starts_with(':')
            {
                keys.push(unquote(key));
            }
        }
        None
    }

    fn values_inside(self, kind: Kind) -> impl Iterator<Item = Self> {
        let mut tokens = self.0;
        let is_of_kind = tokens.next() == Some(Token::Open(kind));
        std::iter::from_fn(move || is_of_kind.then(|| tokens.next_value().map(Self))?)
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An array of these JSON texts.
pub(crate) fn array<T: std::borrow::Borrow<str>>(items: &[T]) -> String {
    format!("[{}]", items.join(","))
}

fn unquote(quoted: &str) -> Cow<'_, str> {
    if !quoted.contains('\\') {
        return quoted[1..quoted.len() - 1].into();
    }
    // Only as octets does serde_json decode half of a surrogate pair.
    let decoded = serde_json::Deserializer::from_str(quoted).deserialize_bytes(Lossy);
    decoded.unwrap_or_else(|_| char::REPLACEMENT_CHARACTER.into()).into()
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, octets: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(octets).into_owned())
    }
}
