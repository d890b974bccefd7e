//! Which item of an old list is which of a new one.
//!
//! Digests only choose the pairs. Each pair is then compared, so a collision hides nothing.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use npamp_value::{Kind, Value};

use crate::budget::{Budget, Result};

pub(crate) struct Alignment {
    /// For each new item, the position of the old one.
    pub(crate) origins: Vec<Option<usize>>,
    /// For each old item, whether a new one has it as its origin.
    pub(crate) is_kept: Vec<bool>,
    /// The new items that have changed places with one of the same key.
    pub(crate) swapped: Vec<usize>,
}

/// How many items two lists have in common at their start, and after those at their end.
///
/// These need no [`Alignment`], which takes far more memory than a list of small items does.
pub(crate) struct Ends {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Ends {
    pub(crate) fn of(old: Value<'_>, new: Value<'_>, budget: &Budget) -> Result<Self> {
        let start = count_equal(old.items().zip(new.items()), budget)?;
        let rest = old.items().len().min(new.items().len()) - start;
        let end = count_equal(old.items().rev().zip(new.items().rev()).take(rest), budget)?;
        Ok(Self { start, end })
    }

    /// The items of a list that lie between them.
    pub(crate) fn between<'a>(&self, list: Value<'a>, budget: &Budget) -> Result<Vec<Value<'a>>> {
        let len = list.items().len() - self.start - self.end;
        budget.align(len)?;
        Ok(list.items().skip(self.start).take(len).collect())
    }
}

fn count_equal<'a>(
    pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    budget: &Budget,
) -> Result<usize> {
    let mut count = 0;
    for (old, new) in pairs {
        if digest(old, budget)? != digest(new, budget)? {
            break;
        }
        count += 1;
    }
    Ok(count)
}

/// How a list's items are identified.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    pub(crate) members: &'static [&'static str],
    /// Items that differ in it are different things, and never one that was edited.
    pub(crate) is_strict: bool,
}

impl Alignment {
    pub(crate) fn of(
        old: &[Value<'_>],
        new: &[Value<'_>],
        key: Key,
        budget: &Budget,
    ) -> Result<Self> {
        let contents = |items: &[Value<'_>]| -> Result<Vec<_>> {
            items.iter().map(|&item| digest(item, budget).map(Some)).collect()
        };
        let old_contents = contents(old)?;
        let new_contents = contents(new)?;
        let mut alignment = Self {
            origins: vec![None; new.len()],
            is_kept: vec![false; old.len()],
            swapped: Vec::new(),
        };
        let old_keys: Vec<_> = old.iter().map(|&item| key.of(item)).collect();
        let new_keys: Vec<_> = new.iter().map(|&item| key.of(item)).collect();
        alignment.pair_equal(&old_contents, &new_contents);
        alignment.pair_equal(&old_keys, &new_keys);
        alignment.pair_neighbours(|old, new| {
            !key.is_strict || old_keys[old].is_none() || new_keys[new].is_none()
        });
        alignment.find_swapped(&new_keys);
        Ok(alignment)
    }

    pub(crate) fn is_reordered(&self) -> bool {
        !self.origins.iter().flatten().is_sorted()
    }

    fn pair_equal(&mut self, old: &[Option<u64>], new: &[Option<u64>]) {
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::new();
        for (position, digest) in old.iter().enumerate() {
            if let Some(digest) = digest
                && !self.is_kept[position]
            {
                waiting.entry(*digest).or_default().push_back(position);
            }
        }
        for (position, digest) in new.iter().enumerate() {
            if self.origins[position].is_none()
                && let Some(origin) = digest.and_then(|it| waiting.get_mut(&it)?.pop_front())
            {
                self.pair(origin, position);
            }
        }
    }

    /// Takes a new item for an edit of the old one that followed the same neighbour.
    fn pair_neighbours(&mut self, may_pair: impl Fn(usize, usize) -> bool) {
        let mut next = 0;
        for position in 0..self.origins.len() {
            if self.origins[position].is_none()
                && self.is_kept.get(next) == Some(&false)
                && may_pair(next, position)
            {
                self.pair(next, position);
            }
            if let Some(origin) = self.origins[position] {
                next = origin + 1;
            }
        }
    }

    fn find_swapped(&mut self, new_keys: &[Option<u64>]) {
        let mut last_of_key = HashMap::new();
        for (position, key) in new_keys.iter().enumerate() {
            if key.is_some()
                && self.origins[position].is_some()
                && let Some(namesake) = last_of_key.insert(key, position)
                && self.origins[namesake] > self.origins[position]
            {
                self.swapped.extend([namesake, position]);
            }
        }
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.origins[new] = Some(old);
        self.is_kept[old] = true;
    }
}

impl Key {
    fn of(self, item: Value<'_>) -> Option<u64> {
        let text = |member: &&str| item.get(member)?.text();
        let parts: Vec<_> = match self.members {
            [] => vec![["name", "id"].iter().find_map(text)],
            members => members.iter().map(text).collect(),
        };
        parts.iter().any(Option::is_some).then(|| hash(parts))
    }
}

/// A scalar's content. Numbers count as written, since readers differ on `1.0`, `010` and long ones.
pub(crate) fn scalar(value: Value<'_>) -> Option<(Kind, &str)> {
    let text = match value.kind() {
        Kind::Null => "",
        Kind::Bool if value.as_bool()? => "true",
        Kind::Bool => "false",
        _ => value.text()?,
    };
    Some((value.kind(), text))
}

/// It does not depend on the order of keys.
fn digest(value: Value<'_>, budget: &Budget) -> Result<u64> {
    budget.visit(value.text().map_or(0, str::len))?;
    let mut sum = hash((value.kind(), scalar(value)));
    for (position, item) in value.items().enumerate() {
        sum = sum.wrapping_add(hash((position, digest(item, budget)?)));
    }
    for (key, member) in value.members() {
        budget.visit(key.len())?;
        sum = sum.wrapping_add(hash((key, digest(member, budget)?)));
    }
    Ok(sum)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
