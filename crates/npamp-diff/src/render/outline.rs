//! A whole value as indented lines, in the manner of YAML.

use npamp_value::{Document, Kind, Value};

use super::line::{Script, escaped};

pub(super) fn lines(value: Value<'_>, script: Script) -> Vec<String> {
    let mut outline = Outline { lines: Vec::new(), script };
    outline.value(value, String::new(), 0);
    outline.lines
}

struct Outline {
    lines: Vec<String>,
    script: Script,
}

impl Outline {
    /// `lead` is the start of the first line, and `indent` the width before each other one.
    fn value(&mut self, value: Value<'_>, mut lead: String, indent: usize) {
        if let Some(text) = self.on_one_line(value) {
            return self.lines.push(lead + &text);
        }
        let mut lead = || std::mem::replace(&mut lead, " ".repeat(indent));
        for line in value.as_str().into_iter().flat_map(|text| text.split_terminator('\n')) {
            self.lines.push(lead() + &escaped(line, self.script));
        }
        for item in value.items() {
            self.value(item, lead() + "- ", indent + 2);
        }
        for (key, member) in value.members() {
            let lead = format!("{}{}:", lead(), escaped(key, self.script));
            if let Some(text) = self.on_one_line(member) {
                self.lines.push(format!("{lead} {text}"));
                continue;
            }
            self.lines.push(if member.is_collection() { lead } else { lead + " |" });
            self.value(member, " ".repeat(indent + 2), indent + 2);
        }
    }

    fn on_one_line(&self, value: Value<'_>) -> Option<String> {
        match value.kind() {
            Kind::Map => (value.members().len() == 0).then(|| "{}".into()),
            Kind::List => {
                let words = value.items().map(|item| item.text().filter(|text| is_word(text)));
                let width: Option<usize> = words.map(|word| Some(word?.len() + 2)).sum();
                if width? > MAX_INLINE_WIDTH {
                    return None;
                }
                let items: Vec<_> = value.items().filter_map(|it| self.on_one_line(it)).collect();
                Some(format!("[{}]", items.join(", ")))
            }
            Kind::String => {
                let text = value.as_str()?;
                if text.trim_end_matches('\n').contains('\n') {
                    return None;
                }
                let shown = escaped(text, self.script);
                Some(if needs_quotes(text) { format!("\"{shown}\"") } else { shown })
            }
            _ => value.text().map(str::to_owned),
        }
    }
}

fn is_word(text: &str) -> bool {
    !text.contains([',', ' ', '\n'])
}

/// Whether a string would pass for a value of another type, or its ends would not show.
fn needs_quotes(text: &str) -> bool {
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    text.is_empty() || text.trim() != text || is_json()
}

/// Parses an entry's value again. One that is too deep or too long for that is shown as JSON.
pub(super) fn parsed(json: &str) -> Option<Document> {
    Document::parse(json.as_bytes()).ok()
}

const MAX_INLINE_WIDTH: usize = 400;
