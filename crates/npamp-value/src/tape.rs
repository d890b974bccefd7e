//! How a document's values lie in memory: one record after another, each after those that it holds.
//!
//! The tape is a `String`, so a scalar's text is borrowed with no second check of its UTF-8. All
//! else in it is therefore written in ASCII, at seven bits to the octet.
//!
//! | Record | After its head |
//! |---|---|
//! | Scalar | Its length, if the head has no room for it, then its text |
//! | List | Its length, then a slot for each item |
//! | Map | Its length, its number of distinct keys, a slot for each key and value, then its index |
//!
//! A slot is the distance back to a record. Those of one collection are as wide as the farthest
//! needs, so `[0,0,…]` takes three times its size, and small collections take less.

use crate::{Id, Kind};

#[derive(Clone, Debug, Default)]
pub(crate) struct Tape(String);

impl Tape {
    pub(crate) fn push_scalar(&mut self, kind: Kind, text: &str, is_unquoted: bool) -> Id {
        let id = self.push_head(kind, is_unquoted, text.len().min(LONG));
        if text.len() >= LONG {
            push_number(&mut self.0, text.len());
        }
        self.0.push_str(text);
        id
    }

    pub(crate) fn push_list(&mut self, items: &[Id]) -> Id {
        let width = self.slot_width(items);
        let id = self.push_head(Kind::List, false, width);
        push_number(&mut self.0, items.len());
        self.push_slots(id, items, width);
        id
    }

    /// `pairs` has each key and its value in turn, and `index` the position of each distinct key's
    /// last member, by key. A map with merged members names the map `as_written`.
    pub(crate) fn push_map(&mut self, pairs: &[Id], index: &[u32], as_written: Option<Id>) -> Id {
        let width = self.slot_width(pairs);
        let id = self.push_head(Kind::Map, as_written.is_some(), width);
        if let Some(written) = as_written {
            push_number(&mut self.0, id.offset() - written.offset());
        }
        let len = pairs.len() / 2;
        push_number(&mut self.0, len);
        push_number(&mut self.0, index.len());
        self.push_slots(id, pairs, width);
        let position_width = width_of(len);
        for &position in index {
            self.push_digits(position as usize, position_width);
        }
        id
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub(crate) fn kind(&self, id: Id) -> Kind {
        self.head(id).kind
    }

    pub(crate) fn is_unquoted(&self, id: Id) -> bool {
        let head = self.head(id);
        head.is_marked && !matches!(head.kind, Kind::List | Kind::Map)
    }

    /// A scalar's text.
    pub(crate) fn text(&self, id: Id) -> &str {
        let mut at = id.offset() + 1;
        let len = match self.head(id).size {
            LONG => read_number(&self.0, &mut at),
            short => short,
        };
        &self.0[at..at + len]
    }

    /// A list's items. Any other value has none.
    pub(crate) fn items(&self, id: Id) -> Slots<'_> {
        let head = self.head(id);
        if head.kind != Kind::List {
            return Slots::default();
        }
        let mut at = id.offset() + 1;
        let len = read_number(&self.0, &mut at);
        Slots { holder: id.0, distances: self.column(at, len, head.size) }
    }

    /// A map's members. Any other value has none.
    pub(crate) fn members(&self, id: Id) -> Members<'_> {
        let head = self.head(id);
        if head.kind != Kind::Map {
            return Members::default();
        }
        let mut at = id.offset() + 1;
        if head.is_marked {
            read_number(&self.0, &mut at);
        }
        let len = read_number(&self.0, &mut at);
        let distinct = read_number(&self.0, &mut at);
        let pairs = Slots { holder: id.0, distances: self.column(at, 2 * len, head.size) };
        Members { pairs, index: self.column(at + 2 * len * head.size, distinct, width_of(len)) }
    }

    /// For a map with merged members, the one that has its merge keys in their place.
    pub(crate) fn as_written(&self, id: Id) -> Option<Id> {
        let head = self.head(id);
        if head.kind != Kind::Map || !head.is_marked {
            return None;
        }
        let distance = read_number(&self.0, &mut (id.offset() + 1));
        Some(Id(id.0 - distance as u32))
    }

    fn push_head(&mut self, kind: Kind, is_marked: bool, size: usize) -> Id {
        let id = Id(self.0.len() as u32);
        let mark = if is_marked { MARK } else { 0 };
        self.0.push(ascii((kind as usize) << KIND_SHIFT | mark | size));
        id
    }

    fn head(&self, id: Id) -> Head {
        let octet = usize::from(self.0.as_bytes()[id.offset()]);
        Head { kind: KINDS[octet >> KIND_SHIFT], is_marked: octet & MARK != 0, size: octet & LONG }
    }

    fn slot_width(&self, children: &[Id]) -> usize {
        width_of(children.iter().min().map_or(0, |farthest| self.0.len() - farthest.offset()))
    }

    fn push_slots(&mut self, holder: Id, children: &[Id], width: usize) {
        for child in children {
            self.push_digits(holder.offset() - child.offset(), width);
        }
    }

    fn push_digits(&mut self, number: usize, width: usize) {
        for place in (0..width).rev() {
            self.0.push(ascii(number >> (place * DIGIT_BITS)));
        }
    }

    fn column(&self, start: usize, len: usize, width: usize) -> Column<'_> {
        Column { digits: &self.0.as_bytes()[start..], len, width }
    }
}

/// The first octet of a record.
struct Head {
    kind: Kind,
    /// A scalar is unquoted YAML, or a map has merged members.
    is_marked: bool,
    /// A scalar's length up to `LONG`, or the width of a collection's slots.
    size: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Members<'a> {
    pairs: Slots<'a>,
    /// The position of each distinct key's last member, by key.
    pub(crate) index: Column<'a>,
}

impl Members<'_> {
    pub(crate) fn len(self) -> usize {
        self.pairs.len() / 2
    }

    pub(crate) fn key(self, position: usize) -> Id {
        self.pairs.get(2 * position)
    }

    pub(crate) fn value(self, position: usize) -> Id {
        self.pairs.get(2 * position + 1)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Slots<'a> {
    holder: u32,
    distances: Column<'a>,
}

impl Slots<'_> {
    pub(crate) fn len(self) -> usize {
        self.distances.len
    }

    pub(crate) fn get(self, position: usize) -> Id {
        Id(self.holder - self.distances.get(position) as u32)
    }
}

/// Numbers of one width.
#[derive(Clone, Copy, Default)]
pub(crate) struct Column<'a> {
    digits: &'a [u8],
    pub(crate) len: usize,
    width: usize,
}

impl Column<'_> {
    pub(crate) fn get(self, position: usize) -> usize {
        let digits = &self.digits[position * self.width..][..self.width];
        digits.iter().fold(0, |number, &digit| number << DIGIT_BITS | usize::from(digit))
    }
}

/// Appends a number in as few octets as it needs. Each has six of its bits, the lowest first.
pub(crate) fn push_number(out: &mut String, mut number: usize) {
    while number >= MORE {
        out.push(ascii(number | MORE));
        number /= MORE;
    }
    out.push(ascii(number));
}

/// Reads what [`push_number`] wrote at `at`, and moves past it.
pub(crate) fn read_number(text: &str, at: &mut usize) -> usize {
    let mut number = 0;
    let mut shift = 0;
    loop {
        let octet = usize::from(text.as_bytes()[*at]);
        *at += 1;
        number |= (octet % MORE) << shift;
        if octet < MORE {
            return number;
        }
        shift += MORE.ilog2();
    }
}

fn width_of(number: usize) -> usize {
    number.checked_ilog2().map_or(0, |bit| bit as usize / DIGIT_BITS + 1)
}

/// The lowest seven bits.
fn ascii(bits: usize) -> char {
    char::from(bits as u8 & 0x7f)
}

/// In the order of their discriminants.
const KINDS: [Kind; 6] =
    [Kind::Null, Kind::Bool, Kind::Number, Kind::String, Kind::List, Kind::Map];
const KIND_SHIFT: usize = 4;
const MARK: usize = 0b1000;
/// The largest size that a head holds. For a scalar it says that the length follows.
const LONG: usize = 0b111;
const DIGIT_BITS: usize = 7;
/// The bit that says that a number goes on.
const MORE: usize = 0x40;

#[cfg(test)]
mod tests {
    use crate::Document;

    #[test]
    fn the_densest_inputs_take_a_small_multiple_of_their_size() {
        let json =
            ["[0,]", "[[],]", "[{},]", r#"["",]"#, r#"{"":0,}"#, r#"[{"":0},]"#, "[[[[0]]],]"];
        let yaml = ["[a,]", "{a,}", "{? ,}", "[a:,]", "[? ,]", "[{a},]"];
        for (shapes, factor) in [(&json[..], 3), (&yaml[..], 6)] {
            for shape in shapes {
                let (open, rest) = shape.split_at(1);
                let (item, close) = rest.split_at(rest.len() - 1);
                let text = format!("{open}{}{close}", item.repeat(20_000).trim_end_matches(','));
                let size = Document::parse(text.as_bytes()).unwrap().tape.0.capacity();
                assert!(size <= factor * text.len(), "{shape} takes {size} for {}", text.len());
            }
        }
    }
}
