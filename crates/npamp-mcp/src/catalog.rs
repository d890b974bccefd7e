//! A server's instructions and tools, each in one spelling.

use std::collections::BTreeMap;

use npamp_value::{Document, Format, Kind, Value};

use crate::error::excerpt;
use crate::json::{Json, quote};
use crate::{Error, Flaw, message};

/// What `tools.json` holds. The default has no instructions and no tools.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Catalog {
    pub(crate) instructions: Option<String>,
    /// Each definition as [`Tool::read`] spells it, by name.
    pub(crate) tools: BTreeMap<String, String>,
}

pub(crate) struct Tool {
    pub(crate) name: String,
    /// With sorted keys, the fewest escapes and no white space. Numbers stay as they were written.
    pub(crate) definition: String,
}

impl Catalog {
    /// Reads the octets of `tools.json`.
    pub fn read(octets: &[u8]) -> Result<Self, Error> {
        Self::read_json(octets).map_err(|cause| Error::Catalog(Box::new(cause)))
    }

    fn read_json(octets: &[u8]) -> Result<Self, Error> {
        let json = message::parse(octets)?;
        if let Some(key) = json.duplicate_key() {
            return Err(Flaw::DuplicateKey(excerpt(&key)).into());
        }
        let Some(tools) = json.get("tools").filter(|tools| tools.is_array()) else {
            return Err(Error::Malformed("there is no array of tools"));
        };
        let mut catalog = Self { instructions: instructions(json)?, tools: BTreeMap::new() };
        catalog.extend(tools)?;
        Ok(catalog)
    }

    pub(crate) fn extend(&mut self, tools: Json<'_>) -> Result<(), Error> {
        for tool in tools.items() {
            let Tool { name, definition } = Tool::read(tool)?;
            if self.tools.contains_key(&name) {
                return Err(Error::RepeatedTool(excerpt(&name)));
            }
            self.tools.insert(name, definition);
        }
        Ok(())
    }

    /// The octets of `tools.json`: one value on each line, so that git shows a change well.
    pub(crate) fn to_json(&self, limit: usize) -> Result<Vec<u8>, Error> {
        let instructions = self.instructions.as_deref().map(quote);
        let tools =
            crate::json::array(&self.tools.values().map(String::as_str).collect::<Vec<_>>());
        let members = [("instructions", instructions.as_deref()), ("tools", Some(&tools))];
        let document = parse(&crate::protocol::object(&members))?;
        let mut writer = Writer { text: String::new(), is_pretty: true, limit };
        writer.value(document.root(), 0)?;
        writer.line(0)?;
        Ok(writer.text.into_bytes())
    }
}

impl Tool {
    /// The message has been checked for duplicate keys.
    pub(crate) fn read(json: Json<'_>) -> Result<Self, Error> {
        let document = parse(json.text())?;
        let Some(name) = document.root().get("name").and_then(Value::as_str) else {
            return Err(Error::Malformed("a tool has no name"));
        };
        let mut writer = Writer { text: String::new(), is_pretty: false, limit: usize::MAX };
        writer.value(document.root(), 0)?;
        Ok(Self { name: name.into(), definition: writer.text })
    }
}

/// The instructions in a catalog, or in a result of `initialize` or `server/discover`.
pub(crate) fn instructions(object: Json<'_>) -> Result<Option<String>, Error> {
    let [instructions] = message::members(object, ["instructions"])?;
    let Some(instructions) = instructions.and_then(Json::unless_null) else { return Ok(None) };
    match parse(instructions.text())?.root().as_str() {
        Some(text) => Ok(Some(text.into())),
        None => Err(Error::Malformed("the instructions are not a string")),
    }
}

/// By the reader that a diff uses, so that whatever is captured can be compared.
fn parse(json: &str) -> Result<Document, Error> {
    let document = Document::parse(json.as_bytes()).map_err(Error::Value)?;
    debug_assert_eq!(document.format(), Format::Json);
    Ok(document)
}

struct Writer {
    text: String,
    is_pretty: bool,
    limit: usize,
}

impl Writer {
    /// [`Document::MAX_DEPTH`] bounds the recursion.
    fn value(&mut self, value: Value<'_>, depth: usize) -> Result<(), Error> {
        match value.kind() {
            Kind::Map => {
                let mut members: Vec<_> =
                    value.members().map(|(key, value)| (Some(key), value)).collect();
                members.sort_by_key(|&(key, _)| key);
                self.collection(['{', '}'], &members, depth)?;
            }
            Kind::List => {
                let items: Vec<_> = value.items().map(|item| (None, item)).collect();
                self.collection(['[', ']'], &items, depth)?;
            }
            Kind::String => self.text += &quote(value.text().unwrap_or_default()),
            Kind::Null => self.text += "null",
            Kind::Bool | Kind::Number => self.text += value.text().unwrap_or_default(),
        }
        Ok(())
    }

    fn collection(
        &mut self,
        [open, close]: [char; 2],
        children: &[(Option<&str>, Value<'_>)],
        depth: usize,
    ) -> Result<(), Error> {
        self.text.push(open);
        for (position, &(key, child)) in children.iter().enumerate() {
            if position > 0 {
                self.text.push(',');
            }
            self.line(depth + 1)?;
            if let Some(key) = key {
                self.text += &quote(key);
                self.text += if self.is_pretty { ": " } else { ":" };
            }
            self.value(child, depth + 1)?;
        }
        if !children.is_empty() {
            self.line(depth)?;
        }
        self.text.push(close);
        Ok(())
    }

    fn line(&mut self, depth: usize) -> Result<(), Error> {
        if self.is_pretty {
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(' ', depth));
        }
        if self.text.len() > self.limit {
            return Err(Error::TooLarge { limit: self.limit });
        }
        Ok(())
    }
}
