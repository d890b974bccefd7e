//! The text of a YAML file that is in no value.

use std::iter;

use crate::Id;
use crate::tape::{push_number, read_number};

/// A YAML comment, directive, anchor or tag: text of the file that is in no value.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Aside<'a> {
    /// Its text, from its `#`, `%`, `&` or `!`.
    pub text: &'a str,
    /// Its line, from 1.
    pub line: usize,
    /// How many keys and scalars come before it. White space and quoting do not change that.
    pub place: usize,
    /// The last key or scalar before it.
    pub previous: Option<Id>,
    /// The first key or scalar after it.
    pub next: Option<Id>,
}

/// The asides of one document, in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct AsideList {
    /// For each: its line, the length of its text, and its text.
    records: String,
    gaps: Vec<Gap>,
    /// The scalars so far, keys included.
    scalar_count: u32,
    last_scalar: Option<Id>,
}

/// The asides between two scalars.
#[derive(Clone, Copy, Debug)]
struct Gap {
    place: u32,
    len: u32,
    previous: Id,
    next: Id,
}

impl AsideList {
    pub(crate) fn push(&mut self, sign: &str, text: &str, line: usize) {
        push_number(&mut self.records, line);
        push_number(&mut self.records, sign.len() + text.len());
        self.records.extend([sign, text]);
        if let Some(gap) = self.open_gap() {
            gap.len += 1;
            return;
        }
        let previous = self.last_scalar.unwrap_or(NO_SCALAR);
        self.gaps.push(Gap { place: self.scalar_count, len: 1, previous, next: NO_SCALAR });
    }

    pub(crate) fn pass_scalar(&mut self, scalar: Id) {
        if let Some(gap) = self.open_gap() {
            gap.next = scalar;
        }
        self.scalar_count += 1;
        self.last_scalar = Some(scalar);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Aside<'_>> {
        let gaps = self.gaps.iter().flat_map(|gap| iter::repeat_n(gap, gap.len as usize));
        let known = |scalar| (scalar != NO_SCALAR).then_some(scalar);
        let mut at = 0;
        gaps.map(move |gap| {
            let line = read_number(&self.records, &mut at);
            let len = read_number(&self.records, &mut at);
            let text = &self.records[at..at + len];
            at += len;
            let place = gap.place as usize;
            Aside { text, line, place, previous: known(gap.previous), next: known(gap.next) }
        })
    }

    fn open_gap(&mut self) -> Option<&mut Gap> {
        self.gaps.last_mut().filter(|gap| gap.place == self.scalar_count)
    }
}

/// No value lies so far into a tape. An `Option` would make a gap half as large again.
const NO_SCALAR: Id = Id(u32::MAX);
