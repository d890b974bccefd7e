//! Turns a parser's events into a [`Document`], and holds it to the limits.
//!
//! Offsets fit 32 bits: the input has at most 2^27 octets, each octet gives at most two nodes, and
//! merges add at most `3 * MAX_MERGED_PER_OCTET` slots for each.

use std::collections::{BTreeSet, HashSet};

use crate::document::{AsideSlot, Node};
use crate::{Document, Error, Format, Id, Kind, pointer};

pub(crate) struct Builder {
    document: Document,
    open: Vec<Open>,
    /// The children so far of every open collection, outermost first.
    children: Vec<u32>,
    expansion: usize,
    merges_left: usize,
    /// The scalars so far, keys included.
    scalar_count: usize,
}

/// A finished value, measured as if its aliases were expanded.
#[derive(Clone, Copy)]
pub(crate) struct Built {
    node: u32,
    weight: usize,
    height: usize,
}

struct Open {
    kind: Kind,
    first_child: usize,
    weight: usize,
    height: usize,
    /// The positions of the members whose key is a merge key, in order.
    merges: Vec<usize>,
}

impl Builder {
    pub(crate) fn new(format: Format, input_len: usize) -> Self {
        // The first node is the root of an empty document.
        let nodes = vec![Node { kind: Kind::Null, start: 0, len: 0 }];
        let document = Document {
            nodes,
            slots: Vec::new(),
            text: String::new(),
            root: Id(0),
            format,
            duplicate_keys: Vec::new(),
            aside_text: String::new(),
            asides: Vec::new(),
            overridden: BTreeSet::new(),
        };
        let merges_left = input_len * Document::MAX_MERGED_PER_OCTET;
        Self {
            document,
            open: Vec::new(),
            children: Vec::new(),
            expansion: 0,
            merges_left,
            scalar_count: 0,
        }
    }

    pub(crate) fn scalar(&mut self, kind: Kind, text: &str) -> Built {
        let node = self.push_node(kind, self.document.text.len(), text.len());
        self.document.text.push_str(text);
        self.scalar_count += 1;
        self.attach(Built { node, weight: VALUE_WEIGHT + text.len(), height: 0 })
    }

    pub(crate) fn alias(&mut self, anchored: Built) -> Result<Built, Error> {
        self.expansion += anchored.weight;
        if self.expansion > Document::MAX_EXPANSION {
            return Err(Error::TooManyAliases);
        }
        if self.open.len() + anchored.height > Document::MAX_DEPTH {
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
        let node = match open.kind {
            Kind::Map => self.close_map(&open)?,
            _ => self.close_list(&open),
        };
        self.children.truncate(open.first_child);
        Ok(self.attach(Built { node, weight: open.weight, height: open.height }))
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

    pub(crate) fn aside(&mut self, sign: &str, text: &str, line: usize) {
        let start = self.document.aside_text.len();
        self.document.aside_text.extend([sign, text]);
        let end = self.document.aside_text.len();
        self.document.asides.push(AsideSlot { start, end, line, place: self.scalar_count });
    }

    pub(crate) fn finish(mut self) -> Document {
        self.document.nodes.shrink_to_fit();
        self.document.slots.shrink_to_fit();
        self.document.text.shrink_to_fit();
        self.document
    }

    fn close_list(&mut self, open: &Open) -> u32 {
        let start = self.document.slots.len();
        self.document.slots.extend(&self.children[open.first_child..]);
        self.push_node(Kind::List, start, self.children.len() - open.first_child)
    }

    fn close_map(&mut self, open: &Open) -> Result<u32, Error> {
        if open.merges.len() > 1 {
            self.report_duplicate(open, self.children[open.first_child + 2 * open.merges[0]]);
        }
        if !open.merges.is_empty() {
            let merged = self.merge(open)?;
            self.children.truncate(open.first_child);
            self.children.extend(merged);
        }
        let pairs = &self.children[open.first_child..];
        let len = pairs.len() / 2;
        let key_node = |position: u32| pairs[2 * position as usize];
        let key = |position: u32| self.document.text_of(key_node(position));
        let mut sorted: Vec<u32> = (0..len as u32).collect();
        sorted.sort_by_key(|&position| key(position));
        let repeated: Vec<u32> = sorted
            .chunk_by(|&a, &b| key(a) == key(b))
            .filter(|equal| equal.len() > 1)
            .map(|equal| key_node(equal[0]))
            .collect();

        let start = self.document.slots.len();
        self.document.slots.extend(pairs);
        self.document.slots.extend(sorted);
        for key in repeated {
            self.report_duplicate(open, key);
        }
        Ok(self.push_node(Kind::Map, start, len))
    }

    /// The map's members with merged ones in place of each merge key. Its own keys win, then the
    /// earliest map's (yaml.org/type/merge.html).
    fn merge(&mut self, open: &Open) -> Result<Vec<u32>, Error> {
        let document = &self.document;
        let written = self.children[open.first_child..].chunks_exact(2).enumerate();
        let is_merge = |position: usize| open.merges.binary_search(&position).is_ok();
        let own = written.clone().filter(|&(position, _)| !is_merge(position));
        let mut keys: HashSet<&str> = own.map(|(_, pair)| document.text_of(pair[0])).collect();

        let mut pairs = Vec::new();
        let mut overridden = BTreeSet::new();
        for (position, pair) in written {
            if !is_merge(position) {
                pairs.extend(pair);
                continue;
            }
            let value = document.value(Id(pair[1]));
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
                let offered = map.member_slots().pairs.chunks_exact(2).rev();
                let (new, known): (Vec<_>, Vec<_>) =
                    offered.partition(|pair| keys.insert(document.text_of(pair[0])));
                pairs.extend(new.into_iter().rev().flatten());
                overridden.extend(known.into_iter().map(|pair| (pair[0], pair[1])));
            }
        }
        self.document.overridden.extend(overridden);
        Ok(pairs)
    }

    /// Notes the pointer to `key` in `map`, which has just left the stack.
    fn report_duplicate(&mut self, map: &Open, key: u32) {
        if self.document.duplicate_keys.len() == Document::MAX_DUPLICATE_KEYS {
            return;
        }
        let mut path = String::new();
        let inner = self.open.iter().chain([map]).skip(1);
        for (outer, inner) in self.open.iter().zip(inner) {
            let siblings = &self.children[outer.first_child..inner.first_child];
            match (outer.kind, siblings.last()) {
                (Kind::Map, Some(&key)) => pointer::push(&mut path, self.document.text_of(key)),
                _ => pointer::push(&mut path, &siblings.len().to_string()),
            }
        }
        pointer::push(&mut path, self.document.text_of(key));
        self.document.duplicate_keys.push(path);
    }

    fn push_node(&mut self, kind: Kind, start: usize, len: usize) -> u32 {
        self.document.nodes.push(Node { kind, start: start as u32, len: len as u32 });
        self.document.nodes.len() as u32 - 1
    }

    fn attach(&mut self, built: Built) -> Built {
        match self.open.last_mut() {
            Some(parent) => {
                parent.weight = parent.weight.saturating_add(built.weight);
                parent.height = parent.height.max(built.height + 1);
                self.children.push(built.node);
            }
            None => self.document.root = Id(built.node),
        }
        built
    }
}

impl Built {
    pub(crate) fn is_collection(self) -> bool {
        self.height > 0
    }
}

const VALUE_WEIGHT: usize = 8;
