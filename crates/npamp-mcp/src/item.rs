//! What a server defines for a model to read, and the forms that such an item takes.

use std::fmt;

use npamp_value::Value;

use crate::error::excerpt;
use crate::json::Json;
use crate::spelling::{self, Style};
use crate::{Error, protocol};

/// One thing that is approved or withheld by itself, such as a tool.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Item {
    pub(crate) kind: Kind,
    pub(crate) name: String,
}

/// An item in one form.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Definition {
    pub(crate) item: Item,
    pub(crate) form: Form,
}

/// Two are equal if they differ only in spelling, or in the order of a set.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    /// In [`Style::Compact`].
    pub(crate) text: String,
    /// In [`Style::Compared`].
    compared: String,
}

/// In the order of `tools.json`.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    Description,
    Instructions,
    Prompt,
    Template,
    Skill,
    Title,
    Tool,
}

/// How the items of a kind are listed.
#[derive(Debug, Eq, PartialEq)]
pub(crate) struct List {
    pub(crate) kind: Kind,
    pub(crate) method: &'static str,
    /// The member that names an item.
    key: &'static str,
    /// The capability whose notification announces a change.
    pub(crate) topic: Topic,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Topic {
    Tools,
    Prompts,
    Resources,
}

pub(crate) const TOOLS: &List =
    &List { kind: Kind::Tool, method: protocol::LIST, key: "name", topic: Topic::Tools };

pub(crate) const LISTS: [&List; 4] = [
    TOOLS,
    &List { kind: Kind::Prompt, method: protocol::PROMPTS, key: "name", topic: Topic::Prompts },
    &List {
        kind: Kind::Template,
        method: protocol::TEMPLATES,
        key: "uriTemplate",
        topic: Topic::Resources,
    },
    &List { kind: Kind::Skill, method: protocol::SKILLS, key: "uri", topic: Topic::Resources },
];

impl Kind {
    pub(crate) const ALL: [Self; 7] = [
        Self::Description,
        Self::Instructions,
        Self::Prompt,
        Self::Template,
        Self::Skill,
        Self::Title,
        Self::Tool,
    ];

    /// Its name in `tools.json`, and in the server's result.
    pub(crate) fn member(self) -> &'static str {
        match self {
            Self::Description => "description",
            Self::Instructions => "instructions",
            Self::Prompt => "prompts",
            Self::Template => "resourceTemplates",
            Self::Skill => "skills",
            Self::Title => "title",
            Self::Tool => "tools",
        }
    }

    /// Without one, a server has a single text of this kind.
    pub(crate) fn list(self) -> Option<&'static List> {
        LISTS.into_iter().find(|list| list.kind == self)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Description | Self::Instructions | Self::Title => "server",
            Self::Prompt => "prompt",
            Self::Template => "template",
            Self::Skill => "skill",
            Self::Tool => "tool",
        }
    }
}

impl List {
    pub(crate) fn is_declared(&self, capabilities: Option<Json<'_>>) -> bool {
        let declared = || match self.kind {
            Kind::Skill => capabilities?.get("extensions")?.get(protocol::SKILLS_EXTENSION),
            _ => capabilities?.get(self.topic.capability()),
        };
        declared().is_some()
    }
}

impl Topic {
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources => "resources",
        }
    }

    pub(crate) fn notification(self) -> String {
        format!("notifications/{}/list_changed", self.capability())
    }

    /// Its name in a subscription.
    pub(crate) fn filter(self) -> String {
        format!("{}ListChanged", self.capability())
    }
}

impl Item {
    pub(crate) fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }

    pub(crate) fn single(kind: Kind) -> Self {
        Self::new(kind, kind.member())
    }

    /// Whether `text` is its name, alone or after its kind, as in `prompt:greet`.
    pub fn is_named(&self, text: &str) -> bool {
        let after_kind =
            text.strip_prefix(self.kind.word()).and_then(|rest| rest.strip_prefix(':'));
        text == self.name || after_kind == Some(&self.name)
    }

    /// As [`is_named`](Self::is_named), in any letter case.
    pub(crate) fn is_denied_by(&self, text: &str) -> bool {
        Self::new(self.kind, &self.name.to_lowercase()).is_named(&text.to_lowercase())
    }

    /// As a message names it.
    pub(crate) fn in_words(&self) -> String {
        match self.kind.list() {
            Some(_) => format!("the {} {:?}", self.kind.word(), excerpt(&self.name)),
            None => format!("the text of the server's {}", self.name),
        }
    }
}

/// It has a peer's text.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind.word(), self.name)
    }
}

impl Definition {
    /// The reverse of [`member`](Self::member) and [`json`](Self::json).
    pub fn parse(member: &str, json: &str) -> Result<Self, Error> {
        let kind = Kind::ALL.into_iter().find(|kind| kind.member() == member);
        let kind = kind.ok_or(Error::Malformed("a definition is of no known kind"))?;
        Self::read(kind, crate::message::parse_unambiguous(json.as_bytes())?)
    }

    /// What it defines.
    pub fn item(&self) -> &Item {
        &self.item
    }

    /// The member of `tools.json` that it belongs in.
    pub fn member(&self) -> &'static str {
        self.item.kind.member()
    }

    /// The definition itself.
    pub fn json(&self) -> &str {
        &self.form.text
    }

    /// The message has been checked for duplicate keys.
    pub(crate) fn read(kind: Kind, json: Json<'_>) -> Result<Self, Error> {
        let document = spelling::parse(json.text())?;
        let root = document.root();
        let item = match kind.list() {
            Some(list) => {
                let name = root.get(list.key).and_then(Value::as_str);
                Item::new(kind, name.ok_or(Error::Malformed("a listed item has no name"))?)
            }
            None if root.as_str().is_some() => Item::single(kind),
            None => {
                return Err(Error::Malformed(
                    "instructions, a title or a description are not a string",
                ));
            }
        };
        let text = spelling::write(root, Style::Compact, usize::MAX)?;
        let compared = spelling::write(root, Style::Compared, usize::MAX)?;
        Ok(Self { item, form: Form { text, compared } })
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.compared == other.compared
    }
}

impl Eq for Form {}

impl std::hash::Hash for Form {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.compared.hash(state);
    }
}
