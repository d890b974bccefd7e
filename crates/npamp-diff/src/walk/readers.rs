//! Values that are the same to us, but not to every reader.

use std::collections::HashMap;

use npamp_model::{Class, Shape};
use npamp_value::{Kind, Value};

use super::Walk;
use crate::budget::Result;
use crate::cursor::Cursor;
use crate::{Change, Json};

impl Walk<'_> {
    /// Two scalars with the same text, such as `"no"` and `no`.
    pub(super) fn quoting(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let note = match (old.value.is_disputed(), new.value.is_disputed()) {
            (false, true) => "now another value to some readers of YAML",
            (true, false) => "was another value to some readers of YAML",
            _ => return Ok(()),
        };
        let change = self.change(old, new, old.class().min(new.class()))?;
        self.push(change.noted(note))
    }

    /// Two keys with the same text, such as `"on"` and `on`, and the member of the new one.
    pub(super) fn key_quoting(
        &mut self,
        old: Value<'_>,
        new: Value<'_>,
        member: &Cursor<'_>,
    ) -> Result {
        if old.kind() == new.kind() && old.is_disputed() == new.is_disputed() {
            return Ok(());
        }
        // A status code is the same again as soon as a reader turns it into JSON.
        let is_renamed = is_irregular_key(old) || is_irregular_key(new);
        let class = if is_renamed { self.highest_class(self.new, member)? } else { Class::Other };
        let mut change = self.new.change_at(member, class)?;
        change.old = Some(Json::of(old, self.budget)?);
        change.new = Some(Json::of(new, self.budget)?);
        self.push(change.noted("its key has another type to some readers of YAML"))
    }

    /// Two members with the same key. A reader without merge keys does not see a merged one.
    pub(super) fn merging(&mut self, key: &str, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let is_merged_now = is_merged(new, key);
        if is_merged(old, key) == is_merged_now {
            return Ok(());
        }
        let class = self.highest_class(self.old, old)?.min(self.highest_class(self.new, new)?);
        let change = self.new.change_at(new, class)?;
        if is_merged_now {
            let old = Some(Json::of(old.value, self.budget)?);
            let note = "now under a merge key, so gone for readers without them";
            return self.push(Change { old, ..change }.noted(note));
        }
        let new = Some(Json::of(new.value, self.budget)?);
        let note = "no longer under a merge key, so new for readers without them";
        self.push(Change { new, ..change }.noted(note))
    }

    /// Keys that are one key to some reader, such as `yes` and `true`. Their order says which counts.
    pub(super) fn rival_keys(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) -> Result {
        let is_in_same_order = keys(old.value).eq(keys(new.value));
        if is_in_same_order {
            return Ok(());
        }
        let rivalry = Rivalry {
            contest: new.shapes().find_map(|shape| shape.contest),
            is_loosely_spelled: new.shapes().any(|shape| shape.is_loosely_spelled),
            has_irregular_key: new.value.entries().any(|(key, _)| is_irregular_key(key)),
        };
        if rivalry.contest.is_none() && !rivalry.is_loosely_spelled && !rivalry.has_irregular_key {
            return Ok(());
        }
        let old_positions: HashMap<_, _> = keys(old.value).zip(0_usize..).collect();
        let mut last_of_group = HashMap::new();
        for (key, _) in new.value.entries() {
            let name = key.text().unwrap_or_default();
            let (Some(group), Some(position)) = (rivalry.group(key), old_positions.get(name))
            else {
                continue;
            };
            if let Some(rival) = last_of_group.insert(group, name)
                && old_positions.get(rival) > Some(position)
            {
                self.swapped_members(new, [rival, name])?;
            }
        }
        Ok(())
    }

    fn swapped_members(&mut self, map: &Cursor<'_>, keys: [&str; 2]) -> Result {
        for key in keys {
            if let Some(value) = map.value.get(key) {
                self.swapped(&self.new.member(map, key, value))?;
            }
        }
        Ok(())
    }

    /// A member or an item that has changed places with one that a reader may take for it.
    pub(super) fn swapped(&mut self, new: &Cursor<'_>) -> Result {
        let mut change = self.new.change_at(new, self.highest_class(self.new, new)?)?;
        change.new = Some(Json::of(new.value, self.budget)?);
        self.push(change.noted("changed places with a rival; readers differ on which counts"))
    }
}

/// Why the keys of one map may be rivals.
struct Rivalry {
    contest: Option<fn(&str) -> String>,
    is_loosely_spelled: bool,
    has_irregular_key: bool,
}

#[derive(Eq, Hash, PartialEq)]
enum Group {
    /// All keys that have a type. In Python even `1`, `1.0` and `yes` are one key.
    Typed,
    Spelling(String),
}

impl Rivalry {
    fn group(&self, key: Value<'_>) -> Option<Group> {
        let text = key.text()?;
        if let Some(contest) = self.contest.filter(|_| !is_irregular_key(key)) {
            return Some(Group::Spelling(contest(text)));
        }
        // JavaScript turns each key into a string again.
        let spells_a_type =
            matches!(text, "true" | "false" | "null") || text.parse::<f64>().is_ok();
        if self.has_irregular_key && (spells_a_type || is_irregular_key(key)) {
            return Some(Group::Typed);
        }
        self.is_loosely_spelled.then(|| Group::Spelling(Shape::folded(text)))
    }
}

/// Whether some reader takes it for anything but this text, or a whole number with this spelling.
fn is_irregular_key(key: Value<'_>) -> bool {
    let is_integer = || key.text().is_some_and(|it| it.bytes().all(|it| it.is_ascii_digit()));
    match key.kind() {
        Kind::String => key.is_disputed(),
        Kind::Number => key.is_disputed() || !is_integer(),
        _ => true,
    }
}

fn is_merged(member: &Cursor<'_>, key: &str) -> bool {
    member.parent().is_some_and(|map| {
        let written = map.value.as_written();
        written.id() != map.value.id() && written.get(key).is_none()
    })
}

fn keys(map: Value<'_>) -> impl Iterator<Item = &str> {
    map.members().map(|(key, _)| key)
}
