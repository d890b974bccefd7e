//! JSON as slices of the text that a peer sent, so that what is passed on stays as it was.
//!
//! serde_json checks the grammar and decodes escapes. No tree is built: a tool's result may be
//! deeper than a tree allows, or hold half of a surrogate pair, and must still pass.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, Visitor};

/// One valid value, without white space around it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Json<'a>(&'a str);

pub(crate) struct Member<'a> {
    pub(crate) key: Cow<'a, str>,
    pub(crate) value: Json<'a>,
    raw_key: &'a str,
}

impl<'a> Json<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        Some(Self(text.trim_ascii()))
    }

    pub(crate) fn text(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub(crate) fn is_number(self) -> bool {
        self.0.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    /// A string's content. Half of a surrogate pair becomes replacement characters.
    pub(crate) fn as_str(self) -> Option<Cow<'a, str>> {
        self.0.starts_with('"').then(|| unquote(self.0))
    }

    /// An array's items. Any other value has none.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let mut tokens = self.inside('[');
        std::iter::from_fn(move || tokens.next_value())
    }

    /// An object's members. Any other value has none.
    pub(crate) fn members(self) -> impl Iterator<Item = Member<'a>> {
        let mut tokens = self.inside('{');
        std::iter::from_fn(move || {
            let raw_key = tokens.next_value()?.0;
            Some(Member { key: unquote(raw_key), value: tokens.next_value()?, raw_key })
        })
    }

    /// The member with this key, unless it is null.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.members().find(|member| member.key == key)?.value.unless_null()
    }

    pub(crate) fn unless_null(self) -> Option<Self> {
        (self.0 != "null").then_some(self)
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
        let mut tokens = Tokens(self.0);
        // The keys of every open object, and where each object's own begin.
        let mut keys: Vec<Cow<'a, str>> = Vec::new();
        let mut starts: Vec<usize> = Vec::new();
        while let Some(token) = tokens.next() {
            if token == "{" {
                starts.push(keys.len());
            } else if token == "}" {
                let start = starts.pop()?;
                let own = &mut keys[start..];
                own.sort_unstable();
                if let Some(pair) = own.windows(2).find(|pair| pair[0] == pair[1]) {
                    return Some(pair[0].clone());
                }
                keys.truncate(start);
            } else if tokens.0.trim_ascii_start().starts_with(':') {
                keys.push(unquote(token));
            }
        }
        None
    }

    fn inside(self, bracket: char) -> Tokens<'a> {
        Tokens(self.0.strip_prefix(bracket).unwrap_or_default())
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An array of these JSON texts.
pub(crate) fn array<T: std::borrow::Borrow<str>>(items: &[T]) -> String {
    format!("[{}]", items.join(","))
}

/// What is left of a valid JSON text. Its tokens are brackets and scalars.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    /// The next whole value, unless its container ends first.
    fn next_value(&mut self) -> Option<Json<'a>> {
        self.skip_gap();
        let start = self.0;
        let mut depth = 0_usize;
        loop {
            match self.next()? {
                "{" | "[" => depth += 1,
                "}" | "]" => depth = depth.checked_sub(1)?,
                _ => {}
            }
            if depth == 0 {
                return Some(Json(&start[..start.len() - self.0.len()]));
            }
        }
    }

    fn skip_gap(&mut self) {
        while self.0.as_bytes().first().is_some_and(|&octet| is_gap(octet)) {
            self.0 = &self.0[1..];
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        self.skip_gap();
        let octets = self.0.as_bytes();
        let ends_scalar = |&octet: &u8| is_gap(octet) || matches!(octet, b'}' | b']');
        let len = match octets.first()? {
            b'{' | b'[' | b'}' | b']' => 1,
            b'"' => quoted_len(self.0),
            _ => octets.iter().position(ends_scalar).unwrap_or(octets.len()),
        };
        let (token, rest) = self.0.split_at(len);
        self.0 = rest;
        Some(token)
    }
}

fn is_gap(octet: u8) -> bool {
    matches!(octet, b' ' | b'\t' | b'\r' | b'\n' | b',' | b':')
}

/// The length of the string that `text` starts with. Validation has seen its closing quote.
fn quoted_len(text: &str) -> usize {
    let is_escaped = |at: usize| {
        let backslashes = text[..at].bytes().rev().take_while(|&octet| octet == b'\\').count();
        !backslashes.is_multiple_of(2)
    };
    let mut quotes = text.match_indices('"').skip(1);
    quotes.find(|&(at, _)| !is_escaped(at)).map_or(text.len(), |(at, _)| at + 1)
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
