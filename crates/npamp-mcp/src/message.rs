//! Reading one JSON-RPC message, if it can be read in only one way.

use std::borrow::Cow;
use std::fmt;

use crate::Flaw;
use crate::error::excerpt;
use crate::item::Topic;
use crate::json::{Json, quote};
use crate::protocol::{
    CALL, CANCELLED, DISCOVER, GET_PROMPT, GET_SKILL, INITIALIZE, LIST, LIST_CHANGED,
    META_SUBSCRIPTION, PROMPTS, SKILLS, TEMPLATES,
};

pub(crate) enum Message<'a> {
    Request(Request<'a>),
    Response(Response<'a>),
}

/// Without an id, it is a notification.
pub(crate) struct Request<'a> {
    pub(crate) id: Option<Id>,
    pub(crate) method: Cow<'a, str>,
    pub(crate) params: Option<Json<'a>>,
}

pub(crate) struct Response<'a> {
    /// An error has none if the peer could not read the request.
    pub(crate) id: Option<Id>,
    pub(crate) outcome: Outcome<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Outcome<'a> {
    Result(Json<'a>),
    Error(Json<'a>),
}

/// The JSON in a line or body: a message, or a batch of them.
pub(crate) fn parse(octets: &[u8]) -> Result<Json<'_>, Flaw> {
    let text = str::from_utf8(without_mark(octets)).map_err(|_| Flaw::NotUtf8)?;
    Json::parse(text).ok_or(Flaw::NotJson)
}

/// A whole file, which repeats no key.
pub(crate) fn parse_unambiguous(octets: &[u8]) -> Result<Json<'_>, Flaw> {
    let json = parse(octets)?;
    json.duplicate_key().map_or(Ok(json), |key| Err(Flaw::DuplicateKey(excerpt(&key))))
}

/// Without the byte order mark that some platforms start a stream with, and some readers refuse.
pub(crate) fn without_mark(octets: &[u8]) -> &[u8] {
    octets.strip_prefix("\u{feff}".as_bytes()).unwrap_or(octets)
}

/// The messages of a batch, or else the value itself.
pub(crate) fn unbatch(json: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    json.items().chain((!json.is_array()).then_some(json))
}

impl<'a> Message<'a> {
    pub(crate) fn read(json: Json<'a>) -> Result<Self, Flaw> {
        if let Some(key) = json.duplicate_key() {
            return Err(Flaw::DuplicateKey(excerpt(&key)));
        }
        let [id, method, params, result, error] =
            members(json, ["id", "method", "params", "result", "error"])?;
        let Some(method) = method else {
            return Response::read(id, result, error).map(Self::Response);
        };
        if result.is_some() || error.is_some() {
            return Err(Flaw::RequestAndResponse);
        }
        Request::read(id, method, params).map(Self::Request)
    }
}

impl<'a> Request<'a> {
    /// The request that this cancels, if it is such a notification.
    pub(crate) fn cancelled_id(&self) -> Option<Id> {
        if self.id.is_some() || self.method != CANCELLED {
            return None;
        }
        Id::read(self.params?.get("requestId")?)
    }

    /// Whether a subscription, or its acknowledgement, has this topic.
    pub(crate) fn subscribes_to(&self, topic: Topic) -> bool {
        let flag = self.params.and_then(|params| params.get("notifications")?.get(&topic.filter()));
        flag.is_some_and(|flag| flag.text() == "true")
    }

    /// The subscription on which this is delivered.
    pub(crate) fn subscription_id(&self) -> Option<Id> {
        Id::read(self.params?.get("_meta")?.get(META_SUBSCRIPTION)?)
    }

    fn read(
        id: Option<Json<'a>>,
        method: Json<'a>,
        params: Option<Json<'a>>,
    ) -> Result<Self, Flaw> {
        let method = method.as_str().ok_or(Flaw::NotAMessage)?;
        check_spelling(&method, &ACTED_ON)?;
        Ok(Self { id: read_id(id)?, method, params })
    }
}

impl<'a> Response<'a> {
    fn read(
        id: Option<Json<'a>>,
        result: Option<Json<'a>>,
        error: Option<Json<'a>>,
    ) -> Result<Self, Flaw> {
        // Some libraries write the unused one of the two as null.
        let outcome = match error.and_then(Json::unless_null) {
            Some(_) if result.and_then(Json::unless_null).is_some() => {
                return Err(Flaw::ResultAndError);
            }
            Some(error) => Outcome::Error(error),
            None => Outcome::Result(result.ok_or(Flaw::NotAMessage)?),
        };
        Ok(Self { id: read_id(id)?, outcome })
    }
}

/// An object's members of these names, unless another of its keys could be taken for one of them.
pub(crate) fn members<'a, const N: usize>(
    object: Json<'a>,
    names: [&str; N],
) -> Result<[Option<Json<'a>>; N], Flaw> {
    let mut values = [None; N];
    for member in object.members() {
        if let Some(position) = names.iter().position(|name| *name == member.key) {
            values[position] = Some(member.value);
            continue;
        }
        // Once JavaScript has copied the object, what this holds can pass for its own members.
        if member.key == "__proto__" {
            return Err(Flaw::Lookalike(member.key.into()));
        }
        check_spelling(&member.key, &names)?;
    }
    Ok(values)
}

fn read_id(id: Option<Json<'_>>) -> Result<Option<Id>, Flaw> {
    id.and_then(Json::unless_null).map(|id| Id::read(id).ok_or(Flaw::Id)).transpose()
}

/// Refuses a name that only a lax reader takes for a known one. Go and .NET ignore letter case,
/// in which `ſ` is `s`; C stops at a NUL; others trim, or drop what they cannot decode.
fn check_spelling(name: &str, known: &[&str]) -> Result<(), Flaw> {
    if known.contains(&name) {
        return Ok(());
    }
    let is_kept = |&letter: &char| {
        !letter.is_whitespace() && !letter.is_control() && letter != char::REPLACEMENT_CHARACTER
    };
    let longest = known.iter().map(|known| known.len()).max().unwrap_or_default();
    let letters = name.chars().take_while(|&letter| letter != '\0').filter(is_kept);
    // Java's case-blind comparison takes `İ` for `i`.
    let folded = letters.flat_map(char::to_uppercase).filter_map(|c| c.to_lowercase().next());
    let folded: String = folded.take(longest + 1).collect();
    if known.iter().any(|known| known.eq_ignore_ascii_case(&folded)) {
        return Err(Flaw::Lookalike(excerpt(name)));
    }
    Ok(())
}

/// Two are equal only in type and value. Those that a peer may confuse sort next to each other.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct Id {
    /// What is left once a peer has made a number of it, if it can.
    likeness: String,
    /// As JSON: a number as it was written, a string with the fewest escapes.
    text: String,
}

impl Id {
    pub(crate) const MAX_LEN: usize = 1024;

    pub(crate) fn read(value: Json<'_>) -> Option<Self> {
        if value.text().len() > Self::MAX_LEN {
            return None;
        }
        if value.is_number() {
            return Some(Self { likeness: likeness(value.text()), text: value.text().into() });
        }
        let content = value.as_str()?;
        // It may stand for any half of a surrogate pair.
        if content.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        Some(Self::string(&content))
    }

    pub(crate) fn string(content: &str) -> Self {
        Self { likeness: likeness(content), text: quote(content) }
    }

    /// Whether a lax peer takes one for the other, as with `1`, `1.0` and `"1"`.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        self.likeness == other.likeness
    }

    /// A bound that sorts before all that resemble this.
    pub(crate) fn first_resembling(&self) -> Self {
        Self { likeness: self.likeness.clone(), text: String::new() }
    }

    pub(crate) fn number(number: u64) -> Self {
        let text = number.to_string();
        Self { likeness: likeness(&text), text }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn likeness(content: &str) -> String {
    match content.trim().parse::<f64>() {
        // Adding zero drops the sign of -0.
        Ok(number) => format!("{:e}", number + 0.0),
        Err(_) => content.into(),
    }
}

const ACTED_ON: [&str; 10] = [
    INITIALIZE,
    DISCOVER,
    LIST,
    CALL,
    LIST_CHANGED,
    PROMPTS,
    TEMPLATES,
    SKILLS,
    GET_PROMPT,
    GET_SKILL,
];
