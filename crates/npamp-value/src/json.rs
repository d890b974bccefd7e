//! JSON. serde_json checks the grammar and decodes escapes. We only cut the checked text into
//! tokens, because its visitors round a number to 64 bits, and the feature that would keep the text
//! changes serde_json for every other crate in a program.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::builder::Builder;
use crate::parse::decode;
use crate::{Document, Error, Format, Kind};

/// The types of some members of a JSON document's outermost object. It builds no tree.
pub fn member_kinds<const N: usize>(
    octets: &[u8],
    keys: [&str; N],
) -> Result<[Option<Kind>; N], Error> {
    let mut tokens = Tokens::of(decode(octets)?)?;
    let mut kinds = [None; N];
    if tokens.next() != Some(Token::Open(Kind::Map)) {
        return Ok(kinds);
    }
    while let Some(Token::Scalar(_, key)) = tokens.next() {
        let kind = match tokens.next_value().and_then(|mut value| value.next()) {
            Some(Token::Open(kind) | Token::Scalar(kind, _)) => Some(kind),
            _ => None,
        };
        let key = unquote(key)?;
        if let Some(position) = keys.iter().position(|wanted| *wanted == key) {
            kinds[position] = kind;
        }
    }
    Ok(kinds)
}

pub(crate) fn read(tokens: Tokens<'_>) -> Result<Document, Error> {
    let mut builder = Builder::new(Format::Json, tokens.rest.len());
    for token in tokens {
        match token {
            Token::Open(kind) => builder.open(kind)?,
            Token::Close => _ = builder.close()?,
            Token::Scalar(Kind::String, text) => _ = builder.scalar(Kind::String, &unquote(text)?),
            Token::Scalar(kind, text) => _ = builder.scalar(kind, text),
        }
    }
    Ok(builder.finish())
}

/// What is left of a valid JSON text.
#[derive(Clone, Copy, Debug)]
pub struct Tokens<'a> {
    rest: &'a str,
}

/// A bracket or a scalar. A key is a string.
#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// The start of a map or a list.
    Open(Kind),
    /// The end of one.
    Close,
    /// With its text as it is written.
    Scalar(Kind, &'a str),
}

impl<'a> Tokens<'a> {
    /// Checks the grammar of `text`, which may be of any depth.
    pub fn of(text: &'a str) -> Result<Self, Error> {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| Error::Json(error.to_string()))?;
        Ok(Self { rest: text })
    }

    /// The text that is left.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// The next whole value, without white space around it, unless its container ends first.
    pub fn next_value(&mut self) -> Option<Self> {
        let start = self.after_gap()?;
        let mut depth = 0_usize;
        loop {
            match self.next()? {
                Token::Open(_) => depth += 1,
                Token::Close => depth = depth.checked_sub(1)?,
                Token::Scalar(..) => {}
            }
            if depth == 0 {
                return Some(Self { rest: &start[..start.len() - self.rest.len()] });
            }
        }
    }

    fn after_gap(&self) -> Option<&'a str> {
        Some(&self.rest[self.rest.bytes().position(|octet| !is_gap(octet))?..])
    }
}

fn is_gap(octet: u8) -> bool {
    octet.is_ascii_whitespace() || matches!(octet, b',' | b':')
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let text = self.after_gap()?;
        let len = match text.as_bytes()[0] {
            b'{' | b'[' | b'}' | b']' => 1,
            b'"' => quoted_len(text.as_bytes()),
            _ => {
                text.bytes().take_while(|&octet| !is_gap(octet) && !b"]}".contains(&octet)).count()
            }
        };
        let (token, rest) = text.split_at(len);
        self.rest = rest;
        Some(match token.as_bytes()[0] {
            b'{' => Token::Open(Kind::Map),
            b'[' => Token::Open(Kind::List),
            b'}' | b']' => Token::Close,
            b'"' => Token::Scalar(Kind::String, token),
            b't' | b'f' => Token::Scalar(Kind::Bool, token),
            b'n' => Token::Scalar(Kind::Null, token),
            _ => Token::Scalar(Kind::Number, token),
        })
    }
}

/// The length of the string that `text` starts with. Validation has seen its closing quote.
fn quoted_len(text: &[u8]) -> usize {
    let mut at = 1;
    while text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn unquote(quoted: &str) -> Result<Cow<'_, str>, Error> {
    if !quoted.contains('\\') {
        return Ok(quoted[1..quoted.len() - 1].into());
    }
    // Validation has checked each escape, but not that surrogates come in pairs.
    let unpaired = |_| Error::Json("a string has half of a surrogate pair".into());
    serde_json::from_str::<String>(quoted).map(Cow::Owned).map_err(unpaired)
}
