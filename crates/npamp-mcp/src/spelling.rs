//! One spelling for each JSON value: sorted keys, the fewest escapes, and numbers as they were written.

use npamp_value::{Document, Format, Kind, Value};

use crate::Error;
use crate::json::quote;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Compact,
    /// One value on each line, so that git shows a change well.
    Pretty,
    /// Compact, and the `required` and `enum` of a tool's schemas are sorted too.
    Compared,
}

/// What a value is to a tool, which says whether its lists are sets.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Schema,
    /// A map whose keys are names, and no keywords.
    Named,
    Set,
    Data,
}

/// By the reader that a diff uses, so that whatever is captured can be compared.
pub(crate) fn parse(json: &str) -> Result<Document, Error> {
    let document = Document::parse(json.as_bytes()).map_err(Error::Value)?;
    debug_assert_eq!(document.format(), Format::Json);
    Ok(document)
}

pub(crate) fn write(value: Value<'_>, style: Style, limit: usize) -> Result<String, Error> {
    let mut writer = Writer { text: String::new(), style, limit };
    let place = if style == Style::Compared { Place::Top } else { Place::Data };
    writer.value(value, place, 0)?;
    writer.line(0)?;
    Ok(writer.text)
}

impl Place {
    /// An item of a list has no key.
    fn of_child(self, key: Option<&str>) -> Self {
        match (self, key) {
            (Self::Top, Some("inputSchema" | "outputSchema")) | (Self::Named, _) => Self::Schema,
            (Self::Top | Self::Set | Self::Data, _) => Self::Data,
            (Self::Schema, Some("required" | "enum")) => Self::Set,
            (Self::Schema, Some("const" | "default" | "example" | "examples")) => Self::Data,
            (Self::Schema, Some("properties" | "patternProperties" | "$defs" | "definitions")) => {
                Self::Named
            }
            (Self::Schema, _) => Self::Schema,
        }
    }
}

struct Writer {
    text: String,
    style: Style,
    limit: usize,
}

impl Writer {
    /// [`Document::MAX_DEPTH`] bounds the recursion.
    fn value(&mut self, value: Value<'_>, place: Place, depth: usize) -> Result<(), Error> {
        match value.kind() {
            Kind::Map => {
                let mut members: Vec<_> =
                    value.members().map(|(key, value)| (Some(key), value)).collect();
                members.sort_by_key(|&(key, _)| key);
                self.collection(['{', '}'], &members, place, depth)?;
            }
            Kind::List if place == Place::Set => {
                let items = value.items().map(|item| write(item, Style::Compact, self.limit));
                let mut items = items.collect::<Result<Vec<_>, _>>()?;
                items.sort();
                self.text += &crate::json::array(&items);
            }
            Kind::List => {
                let items: Vec<_> = value.items().map(|item| (None, item)).collect();
                self.collection(['[', ']'], &items, place, depth)?;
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
        place: Place,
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
                self.text += if self.style == Style::Pretty { ": " } else { ":" };
            }
            self.value(child, place.of_child(key), depth + 1)?;
        }
        if !children.is_empty() {
            self.line(depth)?;
        }
        self.text.push(close);
        Ok(())
    }

    fn line(&mut self, depth: usize) -> Result<(), Error> {
        if self.style == Style::Pretty {
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(' ', depth));
        }
        if self.text.len() > self.limit {
            return Err(Error::TooLarge { limit: self.limit });
        }
        Ok(())
    }
}
