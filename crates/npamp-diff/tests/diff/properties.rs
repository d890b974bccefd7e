//! Seeded properties, with serde_json as the judge of equal values.

use npamp_model::Format;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use proptest::prelude::*;

use crate::support::*;

const MAPPINGS: [&dyn Format; 6] =
    [&Plain, &OpenApi, &AgentsJson, &McpTools, &npamp_map_a2a_card::A2aCard, &npamp_map_oasf::Oasf];

/// Few keys and few scalars, so that shapes apply, references land and values nearly agree.
fn value() -> impl Strategy<Value = Value> {
    let keys = "tools name id paths get servers description $ref properties definitions skills a";
    let keys: Vec<_> = keys.split(' ').collect();
    let scalars = json!([null, true, 1, 1.0, "1", "", "a", "a b", "#", "#/a", "b.yaml", "c.md"]);
    let scalars = select(scalars.as_array().unwrap().clone());
    let inner = scalars.prop_recursive(4, 24, 4, {
        let keys = keys.clone();
        move |inner| {
            let list = prop::collection::vec(inner.clone(), 0..4).prop_map(Value::Array);
            prop_oneof![list, map(keys.clone(), inner)]
        }
    });
    map(keys, inner)
}

fn map(
    keys: Vec<&'static str>,
    inner: impl Strategy<Value = Value>,
) -> impl Strategy<Value = Value> {
    prop::collection::vec((select(keys), inner), 0..4).prop_map(Value::from_iter)
}

/// The same value in another hand: YAML's flow style, with the keys the other way round.
fn restyled(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[ {} ]", items.iter().map(restyled).collect::<Vec<_>>().join(",\r\n  "))
        }
        Value::Object(members) => {
            let member = |(key, value)| format!("{key}: {}", restyled(value));
            format!("{{ {} }}", members.iter().rev().map(member).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => format!("'{text}'"),
        _ => value.to_string(),
    }
}

/// Replaces, reverses or shortens one part.
fn alter(value: &mut Value, way: &[Index], other: &Value) {
    let Some((step, rest)) = way.split_first() else {
        match value {
            Value::Array(items) if items.len() > 1 => items.reverse(),
            Value::Array(items) if items.len() == 1 => items.push(items[0].clone()),
            Value::Number(number) => *value = if number.is_f64() { json!(1) } else { json!(1.0) },
            _ => *value = other.clone(),
        }
        return;
    };
    let mut children: Vec<_> = match &mut *value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    match children.len() {
        0 => alter(value, &[], other),
        len => alter(children.swap_remove(step.index(len)), rest, other),
    }
}

/// A tool's members, of so few kinds that the same edit is made in several tools.
fn members() -> impl Strategy<Value = Value> {
    map(vec!["title", "hint", "mode"], select(vec![json!("a"), json!("b")]))
}

/// Each change that a text shows, as `TOOL KEY CLASS OLD>NEW`, sorted.
fn read_back(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for group in text.split("\n\n").skip(1) {
        let lines: Vec<_> = group.lines().collect();
        let label = lines[0].split("  ").next().unwrap();
        for entry in lines[1..].chunk_by(|_, next| next.starts_with("    ")) {
            let after = |sign| entry.iter().filter_map(move |line| line.trim().strip_prefix(sign));
            let (old, new) = (String::from_iter(after("- ")), String::from_iter(after("+ ")));
            let heading: Vec<_> = entry[0].split_whitespace().collect();
            let mut places: Vec<_> = after("… at ").map(|it| it.replace(':', "")).collect();
            if places.is_empty() {
                places.push(format!("{label} {}", heading[1]));
            }
            assert!(places.iter().all(|place| place.ends_with(heading[1])), "{text}");
            found.extend(places.iter().map(|place| format!("{place} {} {old}>{new}", heading[0])));
        }
    }
    found.sort();
    found
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_change_of_octets_gives_an_entry(
        main in value(),
        other in value(),
        path in select(&["main", "b.yaml", "c.md"][..]),
        at: Index,
        cut in 0..3_usize,
        inserted in prop::collection::vec(select(&b" \n\r\t#&*'\"0.,:-a\xff"[..]), 0..3),
    ) {
        let old = Tree::new(format!("{main:#}"))
            .with("b.yaml", format!("# note\n{}", restyled(&other)))
            .with("c.md", "Some\r\ntext\n");
        let mut octets = old.files[path].clone();
        let start = at.index(octets.len());
        octets.splice(start..octets.len().min(start + cut), inserted);
        let new = old.with(path, &octets);
        for mapping in MAPPINGS {
            for changes in [old.to(mapping, &new), new.to(mapping, &old)] {
                let is_named = changes.iter().any(|change| change.file == path);
                prop_assert_eq!(is_named, octets != old.files[path]);
                prop_assert!(changes.is_sorted_by_key(|change| change.class));
                if path == "main" && classes(&changes) == [Format] {
                    let reread = serde_json::from_slice::<Value>(&octets);
                    prop_assert!(reread.is_err() || reread.unwrap() == main);
                }
            }
        }
    }

    #[test]
    fn format_is_given_exactly_when_the_values_are_equal(
        old in value(),
        way in prop::collection::vec(any::<Index>(), 0..5),
        other in value(),
        is_altered in prop::bool::weighted(0.8),
    ) {
        let mut new = old.clone();
        if is_altered {
            alter(&mut new, &way, &other);
        }
        for mapping in MAPPINGS {
            let classes = classes(&diff(mapping, &old.to_string(), &restyled(&new)));
            if old == new {
                prop_assert_eq!(classes, [Format]);
            } else {
                prop_assert!(!classes.is_empty() && !classes.contains(&Format), "{classes:?}");
            }
        }
    }

    /// The text is read back as a reviewer would read it: each entry's edit, in each of its places.
    #[test]
    fn the_folded_entries_account_for_exactly_the_changes_in_the_json(
        tools in prop::collection::vec((members(), members()), 0..14),
    ) {
        let catalog = |side: fn(&(Value, Value)) -> &Value| {
            let tool = |(number, pair)| {
                let mut tool = Value::clone(side(pair));
                tool["name"] = json!(format!("t{number}"));
                tool
            };
            json!({"tools": Vec::from_iter(tools.iter().enumerate().map(tool))}).to_string()
        };
        let changes = diff(&McpTools, &catalog(|it| &it.0), &catalog(|it| &it.1));
        let listed: Vec<Value> = serde_json::from_value(json!(changes)).unwrap();
        let in_words = |change: &Value| {
            let text = |member: &str| change[member].as_str().unwrap_or_default();
            let key = text("pointer").rsplit('/').next().unwrap();
            format!("{} {key} {} {}>{}", text("label"), text("class"), text("old"), text("new"))
        };
        let mut expected: Vec<_> = listed.iter().map(in_words).collect();
        expected.sort();
        prop_assert_eq!(read_back(&to_text(&changes, Colour::Never)), expected);

        let markdown = to_markdown(&changes);
        let count = |start: &str| markdown.lines().filter(|line| line.starts_with(start)).count();
        prop_assert_eq!(count("@@ ") - count("#### `The same in") + count("… at "), listed.len());
        let html = Report::new(&changes).html();
        let counts = html.split("data-changes=\"").skip(1).map(|it| it.split('"').next().unwrap());
        prop_assert_eq!(counts.map(|it| it.parse::<usize>().unwrap()).sum::<usize>(), listed.len());
    }

    #[test]
    fn every_new_word_is_shown(
        old in prop::collection::vec("[a-c]{1,5}[ \n]", 0..120),
        places in prop::collection::vec(any::<Index>(), 1..4),
    ) {
        let mut new = old.clone();
        for (number, place) in places.iter().enumerate() {
            new.insert(place.index(new.len() + 1), format!("NEW{number} "));
        }
        let change = Change::new("f", "", "l", Other, Some(&old.concat()), Some(&new.concat()));
        let text = to_text(&[change], Colour::Never);
        for number in 0..places.len() {
            let (before, _) = text.split_once(&format!("NEW{number}")).unwrap();
            let line = before.rsplit('\n').next().unwrap();
            prop_assert!(line.starts_with("    +") || line.rfind("{+") > line.rfind("+}"), "{text}");
        }
    }
}
