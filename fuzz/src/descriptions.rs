//! Reading JSON and YAML, and crawling and bundling OpenAPI.

use std::collections::{BTreeSet, VecDeque};

use npamp_cc_doc::Role;
use npamp_model::{Crawl, Reference, ReferenceKind};
use npamp_openapi::Crawler;
use npamp_value::{Document, Format, Kind, Value, member_kinds};

/// JSON or YAML. JSON reads as serde_json reads it, and every member is found by its key.
pub fn value(input: &[u8]) {
    let theirs = serde_json::from_slice::<serde_json::Value>(input);
    let kinds = member_kinds(input, ["a"]);
    let document = match Document::parse(input) {
        Ok(document) => document,
        Err(error) => {
            assert!(theirs.is_err() && !error.to_string().contains(char::is_control), "{error:?}");
            return;
        }
    };
    check_value(document.root(), 0, &mut BTreeSet::new());
    if let Ok(theirs) = theirs {
        assert_eq!(document.format(), Format::Json);
        assert_eq!(kinds, Ok([document.root().get("a").map(Value::kind)]));
        assert_same(document.root(), &theirs);
    }
}

/// Files named `0.yaml`, `1.yaml`, `2.json` and `3.md`, with a NUL between them. The first is the root.
///
/// The order of the answers changes nothing, and a bundle requires no file that it does not list.
pub fn tree(input: &[u8]) {
    let files: Vec<&[u8]> = input.split(|&octet| octet == 0).collect();
    let first = crawl(&files, VecDeque::pop_front);
    let second = crawl(&files, VecDeque::pop_back);
    assert_eq!(first.asked, second.asked);
    let findings = first.crawl.finish();
    assert_eq!(findings, second.crawl.finish());
    assert!(!findings.warnings.concat().contains(char::is_control));

    let bundle = |pick| crawl(&files, pick).crawl.bundle(NAMES[0]);
    let bundled = bundle(VecDeque::pop_front);
    assert_eq!(bundled, bundle(VecDeque::pop_back));
    let Ok(bundled) = bundled else { return };
    assert!(findings.unreadable.is_empty());
    serde_json::from_slice::<serde::de::IgnoredAny>(&bundled.json).unwrap();
    let again = crawl(&[&bundled.json], VecDeque::pop_front);
    for reference in again.asked.iter().filter(|asked| asked.kind == ReferenceKind::Required) {
        let names_it = |text: &String| text.split('#').next() == Some(&reference.target);
        assert!(bundled.external.iter().any(names_it), "{reference:?}");
    }
    assert!(!again.crawl.finish().warnings.concat().contains("repeats the key"));
}

struct Crawled {
    crawl: Box<Crawler>,
    asked: BTreeSet<Reference>,
}

fn crawl(files: &[&[u8]], pick: fn(&mut VecDeque<Reference>) -> Option<Reference>) -> Crawled {
    let mut crawl = Box::new(Crawler::new());
    crawl.start(&Role::Main, NAMES[0], files[0].to_vec().into());
    let mut open = VecDeque::new();
    let mut asked = BTreeSet::new();
    loop {
        open.extend(std::iter::from_fn(|| crawl.poll_reference()));
        let Some(reference) = pick(&mut open) else { return Crawled { crawl, asked } };
        let found = NAMES.into_iter().zip(files).find(|(name, _)| *name == reference.target);
        crawl.resolve(&reference, found.map(|(name, _)| name));
        if let Some((name, octets)) = found {
            crawl.provide(name, octets.to_vec().into());
        }
        assert!(asked.insert(reference));
    }
}

fn check_value(value: Value<'_>, depth: usize, seen: &mut BTreeSet<npamp_value::Id>) {
    assert!(depth <= Document::MAX_DEPTH);
    if !seen.insert(value.id()) {
        return;
    }
    if let Some(number) = value.as_json_number() {
        serde_json::from_str::<serde::de::IgnoredAny>(&number).unwrap();
    }
    for (key, member) in value.unique_members() {
        assert_eq!(value.get(key).map(Value::id), Some(member.id()));
    }
    for child in value.members().map(|(_, member)| member).chain(value.items()) {
        check_value(child, depth + 1, seen);
    }
}

fn assert_same(ours: Value<'_>, theirs: &serde_json::Value) {
    match theirs {
        serde_json::Value::Null => assert_eq!(ours.kind(), Kind::Null),
        serde_json::Value::Bool(truth) => assert_eq!(ours.as_bool(), Some(*truth)),
        serde_json::Value::String(text) => assert_eq!(ours.as_str(), Some(text.as_str())),
        serde_json::Value::Number(number) => {
            assert_eq!(
                &ours.as_json_number().unwrap().parse::<serde_json::Number>().unwrap(),
                number
            );
        }
        serde_json::Value::Array(items) => {
            assert_eq!((ours.kind(), ours.items().len()), (Kind::List, items.len()));
            ours.items().zip(items).for_each(|(ours, theirs)| assert_same(ours, theirs));
        }
        serde_json::Value::Object(members) => {
            assert_eq!((ours.kind(), ours.unique_members().count()), (Kind::Map, members.len()));
            ours.unique_members().for_each(|(key, ours)| assert_same(ours, &members[key]));
        }
    }
}

const NAMES: [&str; 4] = ["0.yaml", "1.yaml", "2.json", "3.md"];
