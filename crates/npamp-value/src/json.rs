//! JSON. serde_json checks the grammar and decodes escapes. We only cut the checked text into
//! tokens, because its visitors round a number to 64 bits, and the feature that would keep the text
//! changes serde_json for every other crate in a program.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::builder::Builder;
use crate::encoding::decode;
use crate::{Document, Error, Format, Kind};

/// The types of some members of a JSON document's outermost object. It builds no tree.
pub fn member_kinds<const N: usize>(
    octets: &[u8],
    keys: [&str; N],
) -> Result<[Option<Kind>; N], Error> {
    let mut tokens = validate(decode(octets)?)?;
    let mut kinds = [None; N];
    if tokens.next() != Some(Token::Open(Kind::Map)) {
        return Ok(kinds);
    }
    while let Some(Token::Scalar(_, key)) = tokens.next() {
        let kind = tokens.skip_value();
        let key = unquote(key)?;
        if let Some(position) = keys.iter().position(|wanted| *wanted == key) {
            kinds[position] = kind;
        }
    }
    Ok(kinds)
}

pub(crate) fn validate(text: &str) -> Result<Tokens<'_>, Error> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| Error::Json(error.to_string()))?;
    Ok(Tokens { rest: text })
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
pub(crate) struct Tokens<'a> {
    rest: &'a str,
}

#[derive(PartialEq)]
pub(crate) enum Token<'a> {
    Open(Kind),
    Close,
    Scalar(Kind, &'a str),
}

impl Tokens<'_> {
    fn skip_value(&mut self) -> Option<Kind> {
        let kind = match self.next()? {
            Token::Scalar(kind, _) => return Some(kind),
            Token::Open(kind) => kind,
            Token::Close => return None,
        };
        let mut depth = 1_usize;
        while depth > 0 {
            match self.next()? {
                Token::Open(_) => depth += 1,
                Token::Close => depth -= 1,
                Token::Scalar(..) => {}
            }
        }
        Some(kind)
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let is_gap = |octet: u8| octet.is_ascii_whitespace() || matches!(octet, b',' | b':');
        let text = &self.rest[self.rest.bytes().position(|octet| !is_gap(octet))?..];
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
