//! Comparing two versions, and showing the changes.

use npamp_diff::{Change, Class, Colour, Role, Side, compare, to_markdown, to_text};
use npamp_map_agents_json::AgentsJson;
use npamp_map_mcp_tools::McpTools;
use npamp_map_openapi::OpenApi;
use npamp_model::Format;
use npamp_value::{Document, Kind, Value};

/// Two sides with the octet 1 between them. Each has the files of `NAMES`, with a NUL between them.
///
/// Each file that differs has an entry, `format` means equal values to any reader, and no form has a
/// control character.
pub fn diff(input: &[u8]) {
    let mut sides = input.splitn(2, |&octet| octet == 1).map(files);
    let old = sides.next().unwrap_or_default();
    let new = sides.next().unwrap_or_default();
    for mapping in [&OpenApi as &dyn Format, &McpTools, &AgentsJson] {
        let changes = compare(mapping, &side(&old), &side(&new));
        assert_eq!(changes.is_empty(), old == new);
        assert!(changes.is_sorted_by_key(|change| change.class));
        check_forms(&changes);
        if changes.first().is_some_and(|first| first.label.starts_with("not all changes")) {
            continue;
        }
        for (position, name) in NAMES.into_iter().enumerate() {
            check_file(name, old.get(position).copied(), new.get(position).copied(), &changes);
        }
    }
}

fn files(side: &[u8]) -> Vec<&[u8]> {
    side.splitn(NAMES.len(), |&octet| octet == 0).collect()
}

fn side(files: &[&[u8]]) -> Side {
    let mut side = Side::default();
    for (name, octets) in NAMES.into_iter().zip(files) {
        match name {
            "0.yaml" => side.add_root(Role::Main, name, octets.to_vec().into()),
            _ => side.add_file(name, octets.to_vec().into()),
        }
    }
    side.set_resolver(|_, reference| Some(reference.into()));
    side
}

fn check_file(name: &str, old: Option<&[u8]>, new: Option<&[u8]>, changes: &[Change]) {
    let mut own = changes.iter().filter(|change| change.file == name).peekable();
    assert!(old == new || own.peek().is_some(), "{name} differs, and has no entry");
    if !own.any(|change| change.class == Class::Format) {
        return;
    }
    let old = old.unwrap();
    let new = new.unwrap();
    assert_ne!(old, new);
    let plainly = |text| String::from_utf8_lossy(text).replace(['\u{feff}', '\r'], "");
    if name.ends_with(".md") && plainly(old) == plainly(new) {
        return;
    }
    assert_equal(Document::parse(old).unwrap().root(), Document::parse(new).unwrap().root());
}

fn assert_equal(old: Value<'_>, new: Value<'_>) {
    let [old, new] = [old, new].map(Value::as_written);
    assert_eq!((old.kind(), old.is_disputed()), (new.kind(), new.is_disputed()));
    assert_eq!(old.items().len(), new.items().len());
    assert_eq!(old.members().len(), new.members().len());
    match old.kind() {
        Kind::Null => {}
        Kind::Bool => assert_eq!(old.as_bool(), new.as_bool()),
        _ => assert_eq!(old.text(), new.text()),
    }
    old.items().zip(new.items()).for_each(|(old, new)| assert_equal(old, new));
    for (old_key, old_value) in old.entries() {
        let (key, value) = new.entry(old_key.text().unwrap()).unwrap();
        assert_equal(old_key, key);
        assert_equal(old_value, value);
    }
}

fn check_forms(changes: &[Change]) {
    let json = serde_json::to_string(changes).unwrap();
    serde_json::from_str::<serde::de::IgnoredAny>(&json).unwrap();
    let markdown = to_markdown(changes);
    for form in [&to_text(changes, Colour::Never), &markdown] {
        assert!(!form.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')));
    }
    let fences: Vec<_> = markdown.lines().filter(|line| line.contains("```")).collect();
    assert!(
        fences.chunks(2).all(|pair| matches!(pair, ["```diff" | "```text", "```"])),
        "{markdown}"
    );
}

const NAMES: [&str; 4] = ["0.yaml", "1.yaml", "2.json", "3.md"];
