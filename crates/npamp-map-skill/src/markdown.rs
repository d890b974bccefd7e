//! Splitting Markdown into the keys of its front matter, the commands that a host runs from it, and its text.

use std::collections::HashMap;

use npamp_model::{Class, Part};
use npamp_value::{Document, Kind, Value};

/// The parts of a `SKILL.md`, a command or an agent's definition. Neither a BOM nor CRLF changes them.
///
/// Hosts accept front matter that is not YAML, so that is split by lines, and nothing is refused.
pub fn parts(text: &str) -> Vec<Part> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut parts = Parts::default();
    // A file with lone CRs has front matter to some hosts, so it is ranked as having it.
    let with_lf = text.replace('\r', "\n");
    let (front, body) = split(&text).or_else(|| split(&with_lf)).unwrap_or(("", &text));
    match Document::parse_with_asides(front.as_bytes()) {
        Ok(document) if is_read_alike(&document, front) => parts.add_members(&document),
        _ => parts.add_lines(front),
    }
    commands(&text).for_each(|command| parts.add(COMMANDS, Class::Execution, command));
    if !body.is_empty() {
        parts.add("", Class::Instruction, body);
    }
    parts.all
}

#[derive(Default)]
struct Parts {
    all: Vec<Part>,
    positions: HashMap<String, usize>,
}

impl Parts {
    fn add_members(&mut self, front: &Document) {
        for (key, value) in front.root().members() {
            self.add_key(key, &in_words(value));
        }
        front.asides().for_each(|aside| self.add(COMMENTS, Class::Instruction, aside.text));
    }

    /// Whatever comes under no plain key may be one to some host.
    fn add_lines(&mut self, front: &str) {
        let mut key = None;
        for line in front.split('\n').filter(|line| !line.trim_ascii().is_empty()) {
            let is_continued = line.starts_with([' ', '\t', '-']);
            let member = line.split_once(':').filter(|(key, _)| !is_continued && is_plain_key(key));
            if !is_continued {
                key = member.map(|(key, _)| key);
            }
            let is_grant =
                GRANTS.iter().any(|grant| line.trim_start().starts_with(&format!("{grant}:")));
            let text = member.map_or(line, |(_, value)| value.trim_ascii());
            match key {
                Some(key) if member.is_some() || !is_grant && !text.contains(ODD_BREAKS) => {
                    self.add_key(key, text)
                }
                _ => self.add(NOT_YAML, Class::Execution, line),
            }
            if member.is_some() && text.contains(ODD_BREAKS) {
                self.add(NOT_YAML, Class::Execution, line);
            }
        }
    }

    fn add_key(&mut self, key: &str, text: &str) {
        let folded = key.to_ascii_lowercase().replace(['-', '_'], "");
        let is_among =
            |keys: &[&str]| keys.iter().any(|it| it.replace('-', "").eq_ignore_ascii_case(&folded));
        let class = match key {
            _ if is_among(&GRANTS) => Class::Execution,
            _ if is_among(&ALWAYS_LOADED) || is_among(&PROSE) => Class::Instruction,
            _ if is_among(&LABELS) => Class::Other,
            _ => Class::Capability,
        };
        // Our own parts have names that no plain key has.
        let name = if is_plain_key(key) { key.into() } else { format!("{key:?}") };
        self.add(&name, class, text);
        self.all[self.positions[&name]].is_leading = is_among(&ALWAYS_LOADED);
    }

    /// Hosts differ on which of two keys counts, so a part holds each.
    fn add(&mut self, name: &str, class: Class, text: &str) {
        let Some(&position) = self.positions.get(name) else {
            self.positions.insert(name.into(), self.all.len());
            return self.all.push(Part::new(name, class, text));
        };
        self.all[position].text.extend(["\n", text]);
    }
}

/// The front matter, and what follows it. Hosts pass over empty lines before it, and spaces after a fence.
fn split(text: &str) -> Option<(&str, &str)> {
    let (fence, rest) = text.trim_ascii_start().split_once('\n')?;
    if !["---", "---yaml"].contains(&fence.trim_ascii_end()) {
        return None;
    }
    let mut len = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim_ascii_end() == "---" {
            return Some((&rest[..len], &rest[len + line.len()..]));
        }
        len += line.len();
    }
    Some((rest, ""))
}

/// Whether it is a map that every reader of YAML splits into the same keys, and no larger than it is written.
fn is_read_alike(document: &Document, front: &str) -> bool {
    let has_alias = document.asides().any(|aside| aside.text.starts_with('&'));
    let is_disputed = document.disputed_key().is_some() || front.contains(ODD_BREAKS);
    document.root().kind() == Kind::Map
        && !has_alias
        && !is_disputed
        && document.overridden_members().next().is_none()
}

fn in_words(value: Value<'_>) -> String {
    value.text().map_or_else(|| format!("{value:?}"), Into::into)
}

/// Claude Code runs ``!`command` ``, and a fenced block that opens with ```` ```! ````, before a model sees the text.
fn commands(text: &str) -> impl Iterator<Item = &str> {
    // A stray opening must not swallow the command that follows it, so each one is tried.
    let between = |open: &'static str, close: &'static str| {
        text.match_indices(open)
            .filter_map(move |(at, _)| Some(text[at + open.len()..].split_once(close)?.0))
    };
    between("!`", "`")
        .chain(between("```!", "```"))
        .map(str::trim_ascii)
        .filter(|it| !it.is_empty())
}

fn is_plain_key(key: &str) -> bool {
    !key.is_empty()
        && key.bytes().all(|octet| octet.is_ascii_alphanumeric() || b"-_".contains(&octet))
}

/// The keys that let something run, or run unasked.
const GRANTS: [&str; 10] = [
    "allowed-tools",
    "disallowed-tools",
    "tools",
    "hooks",
    "mcpServers",
    "lspServers",
    "permissionMode",
    "shell",
    "command",
    "command-tool",
];
/// What a host puts into every conversation.
const ALWAYS_LOADED: [&str; 3] = ["name", "description", "when-to-use"];
const PROSE: [&str; 4] = ["argument-hint", "compatibility", "initialPrompt", "metadata"];
const LABELS: [&str; 4] = ["author", "color", "license", "version"];
/// Some readers end a line at these.
const ODD_BREAKS: [char; 4] = ['\r', '\u{85}', '\u{2028}', '\u{2029}'];
const COMMANDS: &str = "commands that a host runs";
const COMMENTS: &str = "comments in the front matter";
const NOT_YAML: &str = "front matter that hosts may read differently";
