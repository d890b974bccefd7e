//! Turns a parser's events into a [`Document`], and holds it to the limits.
//!
//! Offsets fit 32 bits: the input has at most 2^27 octets, each takes at most 14 of the tape, and
//! merges add at most 15 for each.

use std::collections::{BTreeSet, HashSet};

use crate::asides::AsideList;
use crate::tape::Tape;
use crate::{Document, Error, Format, Id, Kind, pointer};

pub(crate) struct Builder {
    document: Document,
    open: Vec<Open>,
    /// The children so far of every open collection, outermost first.
    children: Vec<Id>,
    expansion: usize,
    merges_left: usize,
    /// The octets that the pointers to repeated keys may still take.
    pointers_left: usize,
}

/// A finished value, measured as if its aliases were expanded.
#[derive(Clone, Copy)]
pub(crate) struct Built {
    id: Id,
    weight: u32,
    height: u8,
}

struct Open {
    kind: Kind,
    first_child: usize,
    weight: u32,
    height: u8,
    /// The positions of the members whose key is a merge key, in order.
    merges: Vec<usize>,
}

impl Builder {
    pub(crate) fn new(format: Format, input_len: usize) -> Self {
        let mut tape = Tape::default();
        // That of an empty document.
        let root = tape.push_scalar(Kind::Null, "", false);
        let document = Document {
            tape,
            root,
            format,
            duplicate_keys: Vec::new(),
            asides: AsideList::default(),
            overridden: BTreeSet::new(),
            disputed_key: None,
        };
        Self {
            document,
            open: Vec::new(),
            children: Vec::new(),
            expansion: 0,
            merges_left: input_len * Document::MAX_MERGED_PER_OCTET,
            pointers_left: input_len,
        }
    }

    pub(crate) fn scalar(&mut self, kind: Kind, text: &str) -> Built {
        self.push_scalar(kind, text, false)
    }

    /// A scalar of YAML whose type a reader tells from its text.
    pub(crate) fn unquoted_scalar(&mut self, kind: Kind, text: &str) -> Built {
        self.push_scalar(kind, text, true)
    }

    pub(crate) fn alias(&mut self, anchored: Built) -> Result<Built, Error> {
        self.expansion += anchored.weight as usize;
        if self.expansion > Document::MAX_EXPANSION {
            return Err(Error::TooManyAliases);
        }
        if self.open.len() + usize::from(anchored.height) > Document::MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        Ok(self.attach(anchored))
    }

    pub(crate) fn open(&mut self, kind: Kind) -> Result<(), Error> {
        if self.open.len() == Document::MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let first_child = self.children.len();
        self.open.push(Open { kind, first_child, weight: VALUE_WEIGHT, height: 1, merges: vec![] });
        Ok(())
    }

    pub(crate) fn close(&mut self) -> Result<Built, Error> {
        let open = self.open.pop().expect("a parser closes only what it opened");
        let id = match open.kind {
            Kind::Map => self.close_map(&open)?,
            _ => self.document.tape.push_list(&self.children[open.first_child..]),
        };
        self.children.truncate(open.first_child);
        Ok(self.attach(Built { id, weight: open.weight, height: open.height }))
    }

    pub(crate) fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| {
            open.kind == Kind::Map && (self.children.len() - open.first_child).is_multiple_of(2)
        })
    }

    /// Makes the key that comes next a merge key.
    pub(crate) fn mark_merge(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.merges.push((self.children.len() - open.first_child) / 2);
        }
    }

    /// Whether an alias of this value is a merge key, where it stands as a key.
    pub(crate) fn is_merge_key(&self, anchored: Built) -> bool {
        let value = self.document.value(anchored.id);
        value.as_str() == Some(MERGE_KEY) && value.is_disputed()
    }

    pub(crate) fn note_disputed_key(&mut self, scalar: Built) {
        self.document.disputed_key.get_or_insert(scalar.id);
    }

    pub(crate) fn aside(&mut self, sign: &str, text: &str, line: usize) {
        self.document.asides.push(sign, text, line);
    }

    pub(crate) fn finish(mut self) -> Document {
        self.document.tape.shrink_to_fit();
        self.document
    }

    fn push_scalar(&mut self, kind: Kind, text: &str, is_unquoted: bool) -> Built {
        let id = self.document.tape.push_scalar(kind, text, is_unquoted);
        self.document.asides.pass_scalar(id);
        self.attach(Built { id, weight: VALUE_WEIGHT + text.len() as u32, height: 0 })
    }

    fn close_map(&mut self, open: &Open) -> Result<Id, Error> {
        if open.merges.len() > 1 {
            self.report_duplicate(open, self.children[open.first_child + 2 * open.merges[0]]);
        }
        let mut as_written = None;
        if !open.merges.is_empty() {
            let pairs = &self.children[open.first_child..];
            let index = Index::of(&self.document.tape, pairs);
            as_written = Some(self.document.tape.push_map(pairs, &index.positions, None));
            let merged = self.merge(open)?;
            self.children.truncate(open.first_child);
            self.children.extend(merged);
        }
        let pairs = &self.children[open.first_child..];
        let index = Index::of(&self.document.tape, pairs);
        let id = self.document.tape.push_map(pairs, &index.positions, as_written);
        for key in index.repeated_keys {
            self.report_duplicate(open, key);
        }
        Ok(id)
    }

    /// The map's members with merged ones in place of each merge key. Its own keys win, then the
    /// earliest map's (yaml.org/type/merge.html).
    fn merge(&mut self, open: &Open) -> Result<Vec<Id>, Error> {
        let document = &self.document;
        let written = self.children[open.first_child..].chunks_exact(2).enumerate();
        let is_merge = |position: usize| open.merges.binary_search(&position).is_ok();
        let own = written.clone().filter(|&(position, _)| !is_merge(position));
        let mut keys: HashSet<&str> = own.map(|(_, pair)| document.tape.text(pair[0])).collect();

        let mut pairs = Vec::new();
        let mut overridden = BTreeSet::new();
        for (position, pair) in written {
            if !is_merge(position) {
                pairs.extend(pair);
                continue;
            }
            let value = document.value(pair[1]);
            let maps = match value.kind() {
                Kind::List => value.items().collect(),
                _ => vec![value],
            };
            for map in maps {
                if map.kind() != Kind::Map {
                    return Err(Error::Yaml("a merge key (<<) takes only maps".into()));
                }
                let left = self.merges_left.checked_sub(map.members().len());
                self.merges_left = left.ok_or(Error::TooManyMerges)?;
                // From the end, since the last of a repeated key counts.
                let first = pairs.len();
                for (key, value) in map.entries().rev() {
                    if keys.insert(key.own_text()) {
                        pairs.extend([value.id(), key.id()]);
                    } else {
                        overridden.insert((key.id(), value.id()));
                    }
                }
                pairs[first..].reverse();
            }
        }
        self.document.overridden.extend(overridden);
        Ok(pairs)
    }

    /// Notes the pointer to `key` in `map`, which has just left the stack.
    fn report_duplicate(&mut self, map: &Open, key: Id) {
        let is_full = self.document.duplicate_keys.len() == Document::MAX_DUPLICATE_KEYS;
        if is_full || self.pointers_left == 0 {
            return;
        }
        let mut path = String::new();
        let inner = self.open.iter().chain([map]).skip(1);
        for (outer, inner) in self.open.iter().zip(inner) {
            let siblings = &self.children[outer.first_child..inner.first_child];
            match (outer.kind, siblings.last()) {
                (Kind::Map, Some(&key)) => pointer::push(&mut path, self.document.tape.text(key)),
                _ => pointer::push(&mut path, &siblings.len().to_string()),
            }
        }
        pointer::push(&mut path, self.document.tape.text(key));
        self.pointers_left = self.pointers_left.saturating_sub(path.len());
        self.document.duplicate_keys.push(path);
    }

    fn attach(&mut self, built: Built) -> Built {
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight = parent.weight.saturating_add(built.weight);
                parent.height = parent.height.max(built.height + 1);
                self.children.push(built.id);
            }
            None => self.document.root = built.id,
        }
        built
    }
}

impl Built {
    pub(crate) fn is_collection(self) -> bool {
        self.height > 0
    }
}

/// A map's keys in order.
struct Index {
    /// That of each distinct key's last member.
    positions: Vec<u32>,
    /// As many as can be reported.
    repeated_keys: Vec<Id>,
}

impl Index {
    fn of(tape: &Tape, pairs: &[Id]) -> Self {
        let key = |position: u32| pairs[2 * position as usize];
        let text = |position: u32| tape.text(key(position));
        let mut positions: Vec<u32> = (0..(pairs.len() / 2) as u32).collect();
        // In place, with the last of equal keys first.
        positions.sort_unstable_by(|&a, &b| text(a).cmp(text(b)).then(b.cmp(&a)));
        let mut repeated_keys = Vec::new();
        positions.dedup_by(|&mut earlier, &mut last| {
            let is_repeated = text(earlier) == text(last);
            let has_room = repeated_keys.len() < Document::MAX_DUPLICATE_KEYS;
            if is_repeated && has_room && repeated_keys.last() != Some(&key(last)) {
                repeated_keys.push(key(last));
            }
            is_repeated
        });
        positions.shrink_to_fit();
        Self { positions, repeated_keys }
    }
}

pub(crate) const MERGE_KEY: &str = "<<";
const VALUE_WEIGHT: u32 = 8;
