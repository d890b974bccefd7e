//! Comparing a text file whose format says what it is, as a whole or part by part.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use npamp_cc_doc::crypto::Digest;
use npamp_model::{Class, Content, Part};
use npamp_value::pointer;

use crate::files::File;
use crate::{Change, Json};

/// Entries like `blank` for two versions whose octets differ. There is at least one.
pub(crate) fn compare(old: Option<&File<'_>>, new: &File<'_>, blank: &Change) -> Vec<Change> {
    let whole =
        |class| Change { class, old: old.map(content), new: Some(content(new)), ..blank.clone() };
    let Some(Content::Parts(split)) = new.content else {
        let change = whole(old.map_or(Class::Format, highest_class).min(highest_class(new)));
        return vec![if old.is_none() && new.is_executable {
            change.noted("new, executable")
        } else {
            change
        }];
    };
    let Some(text) = new.text() else {
        return vec![whole(Class::Unreadable).noted("it is not UTF-8 text")];
    };
    let old_parts = match old.map(|old| (old.content, old.text())) {
        None => Vec::new(),
        Some((Some(Content::Parts(_)), Some(text))) => split(text),
        Some(_) => return vec![whole(highest_class(new))],
    };
    let changes = of_parts(&old_parts, &split(text), blank);
    match old {
        _ if !changes.is_empty() => changes,
        None => vec![whole(Class::Other)],
        Some(_) => vec![Change { class: Class::Format, ..blank.clone() }.noted(RESTYLED)],
    }
}

/// That of the gravest thing in it. Data that is not compared as such may be anything.
pub(crate) fn highest_class(file: &File<'_>) -> Class {
    match file.content {
        Some(Content::Whole(class)) => class,
        Some(Content::Parts(split)) => {
            let parts = split(&lossy(file.octets));
            parts.iter().map(|part| part.class).fold(Class::Instruction, Class::min)
        }
        _ => Class::Execution,
    }
}

/// Its text. One stray octet must not hide a script, so only a file that is mostly not text has none.
pub(crate) fn readable(octets: &[u8]) -> Option<Cow<'_, str>> {
    if let Ok(text) = str::from_utf8(octets) {
        return Some(text.into());
    }
    let text = lossy(octets);
    let stray = text.matches([char::REPLACEMENT_CHARACTER, '\0']).count();
    let is_text = stray * TEXT_PER_STRAY_OCTET <= octets.len();
    (is_text || octets.starts_with(b"#!")).then_some(text)
}

/// The text to look for hosts in. Code has that however much else it is padded with.
pub(crate) fn searchable<'s>(file: &File<'s>) -> Cow<'s, str> {
    match file.content {
        Some(Content::Whole(Class::Execution)) => lossy(file.octets),
        _ => readable(file.octets).unwrap_or_default(),
    }
}

/// A BOM may say that it is UTF-16, as Windows PowerShell writes.
fn lossy(octets: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(octets).0
}

/// Its text, or else its size and digest.
pub(crate) fn content(file: &File<'_>) -> Json {
    let digest = || {
        format!(
            "{} octets with the SHA-256 {}",
            file.octets.len(),
            Digest::sha256(file.octets).hex()
        )
    };
    match readable(file.octets) {
        Some(Cow::Borrowed(text)) => Json::string(text),
        Some(Cow::Owned(text)) => Json::string(&format!("{}, which read as:\n{text}", digest())),
        None => Json::string(&digest()),
    }
}

fn of_parts(old: &[Part], new: &[Part], blank: &Change) -> Vec<Change> {
    let change = |part: &Part, old: Option<&Part>, new: Option<&Part>| {
        let mut at = String::new();
        if !part.name.is_empty() {
            pointer::push(&mut at, &part.name);
        }
        Change {
            pointer: at,
            trail: part.name.clone(),
            class: old.map_or(part.class, |old| old.class.min(part.class)),
            old: old.map(|it| Json::string(&it.text)),
            new: new.map(|it| Json::string(&it.text)),
            is_leading: part.is_leading,
            ..blank.clone()
        }
    };
    let earlier: HashMap<_, _> = old.iter().map(|part| (&part.name, part)).collect();
    let kept: HashSet<_> = new.iter().map(|part| &part.name).collect();
    let mut changes = Vec::new();
    for part in new {
        let before = earlier.get(&part.name).copied();
        if before != Some(part) {
            changes.push(change(part, before, Some(part)));
        }
    }
    let gone = old.iter().filter(|part| !kept.contains(&part.name));
    changes.extend(gone.map(|part| change(part, Some(part), None)));
    changes
}

const RESTYLED: &str = "only line endings, a BOM, or the layout of its front matter";
const TEXT_PER_STRAY_OCTET: usize = 10;
