//! Deterministic CBOR (RFC 8949 §4.2.1) without tags or floats, as sealed bodies require.

use minicbor::data::{Int, Type};
use minicbor::encode::{self, Write};
use minicbor::{Decoder, Encode, Encoder};

use crate::Error;
pub use crate::limits::{MAX_DEPTH, MAX_LEN};

/// A CBOR data item.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A non-negative integer.
    Uint(u64),
    /// The integer `-1 - n`.
    Negative(u64),
    /// A byte string.
    Bytes(Vec<u8>),
    /// A text string.
    Text(String),
    /// An array.
    Array(Vec<Value>),
    /// A map. Encoding sorts the keys and keeps the first of equal ones.
    Map(Vec<(Value, Value)>),
    /// `true` or `false`.
    Bool(bool),
    /// `null`.
    Null,
}

impl Value {
    /// A map with integer keys, leaving out the fields that are `None`.
    pub fn map(fields: impl IntoIterator<Item = (u64, Option<Self>)>) -> Self {
        let present = fields.into_iter().filter_map(|(key, value)| Some((Self::Uint(key), value?)));
        Self::Map(present.collect())
    }

    /// Parses exactly one item, which must be in its deterministic encoding.
    pub fn decode(octets: &[u8]) -> Result<Self, Error> {
        if octets.len() > MAX_LEN {
            return Err(Error::CborTooLarge);
        }
        let value = read(&mut Decoder::new(octets), MAX_DEPTH)?;
        // The decoder takes any encoding; only the deterministic one comes back the same.
        if value.encode() == octets { Ok(value) } else { Err(Error::Cbor) }
    }

    /// The deterministic encoding.
    pub fn encode(&self) -> Vec<u8> {
        minicbor::to_vec(Item(self)).expect("writing to a Vec cannot fail")
    }

    /// The value under an integer key, if this is a map that has it.
    pub fn get(&self, key: u64) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields.iter().find(|(found, _)| *found == Self::Uint(key)).map(|(_, value)| value)
    }

    /// Whether this is a map without a negative key, which marks a field that must be understood.
    pub fn is_plain_map(&self) -> bool {
        matches!(self, Self::Map(fields) if !fields.iter().any(|(key, _)| matches!(key, Self::Negative(_))))
    }

    /// The value of a non-negative integer that fits `T`.
    pub fn as_uint<T: TryFrom<u64>>(&self) -> Option<T> {
        if let Self::Uint(n) = self { T::try_from(*n).ok() } else { None }
    }

    /// The octets of a byte string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(octets) = self { Some(octets) } else { None }
    }

    /// The text of a text string.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The value of a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// An array's items, if `item` accepts every one.
    pub fn as_list<T>(&self, item: impl FnMut(&Self) -> Option<T>) -> Option<Vec<T>> {
        if let Self::Array(items) = self { items.iter().map(item).collect() } else { None }
    }
}

fn read(decoder: &mut Decoder<'_>, depth: usize) -> Result<Value, Error> {
    let bad = |_| Error::Cbor;
    let inner = depth.checked_sub(1).ok_or(Error::CborTooDeep);
    // Items are pushed as they are read, so a declared count allocates nothing.
    Ok(match decoder.datatype().map_err(bad)? {
        Type::Bytes => Value::Bytes(decoder.bytes().map_err(bad)?.to_vec()),
        Type::String => Value::Text(decoder.str().map_err(bad)?.to_owned()),
        Type::Bool => Value::Bool(decoder.bool().map_err(bad)?),
        Type::Null => decoder.null().map(|()| Value::Null).map_err(bad)?,
        Type::Array => {
            let (inner, len) = (inner?, decoder.array().map_err(bad)?.ok_or(Error::Cbor)?);
            Value::Array((0..len).map(|_| read(decoder, inner)).collect::<Result<_, _>>()?)
        }
        Type::Map => {
            let (inner, len) = (inner?, decoder.map().map_err(bad)?.ok_or(Error::Cbor)?);
            let field = |_| Ok((read(decoder, inner)?, read(decoder, inner)?));
            Value::Map((0..len).map(field).collect::<Result<_, Error>>()?)
        }
        _ => match i128::from(decoder.int().map_err(bad)?) {
            n @ 0.. => Value::Uint(n as u64),
            n => Value::Negative((-1 - n) as u64),
        },
    })
}

/// Keeps the CBOR library's traits out of the public API.
struct Item<'a>(&'a Value);

impl Encode<()> for Item<'_> {
    fn encode<W: Write>(
        &self,
        out: &mut Encoder<W>,
        _: &mut (),
    ) -> Result<(), encode::Error<W::Error>> {
        match self.0 {
            Value::Uint(n) => out.u64(*n),
            Value::Negative(n) => {
                out.int(Int::try_from(-1 - i128::from(*n)).expect("in CBOR's range"))
            }
            Value::Bytes(octets) => out.bytes(octets),
            Value::Text(text) => out.str(text),
            Value::Bool(value) => out.bool(*value),
            Value::Null => out.null(),
            Value::Array(items) => items
                .iter()
                .try_fold(out.array(items.len() as u64)?, |out, item| out.encode(Item(item))),
            Value::Map(fields) => {
                let mut sorted: Vec<_> =
                    fields.iter().map(|(key, value)| (key.encode(), value)).collect();
                sorted.sort_by(|a, b| a.0.cmp(&b.0));
                sorted.dedup_by(|a, b| a.0 == b.0);
                sorted.iter().try_fold(out.map(sorted.len() as u64)?, |out, (key, value)| {
                    out.writer_mut().write_all(key).map_err(encode::Error::write)?;
                    out.encode(Item(value))
                })
            }
        }?
        .ok()
    }
}

#[cfg(test)]
mod tests {
    use npamp_testkit::unhex;

    use super::*;

    #[test]
    fn keys_are_sorted_by_their_encoding() {
        let map = Value::Map(vec![
            (Value::Negative(0), Value::Null),
            (Value::Uint(100), Value::Bool(true)),
        ]);
        assert_eq!(map.encode(), unhex("a2 1864 f5 20 f6"));
        assert!(!Value::decode(&map.encode()).unwrap().is_plain_map());
        assert_eq!(Value::decode(&unhex("3b ffffffffffffffff")), Ok(Value::Negative(u64::MAX)));
    }

    #[test]
    fn every_other_encoding_is_refused() {
        let cases = [
            "1800",
            "9fff",
            "a2 0100 0000",
            "a2 0000 0000",
            "0000",
            "c000",
            "f93c00",
            "9b ffffffffffffffff",
            "",
        ];
        for case in cases {
            assert_eq!(Value::decode(&unhex(case)), Err(Error::Cbor), "{case}");
        }
    }

    #[test]
    fn limits_are_exact() {
        let nested = |depth| [vec![0x81; depth], vec![0]].concat();
        assert!(Value::decode(&nested(8)).is_ok());
        assert_eq!(Value::decode(&nested(9)), Err(Error::CborTooDeep));
        assert_eq!(Value::decode(&vec![0; MAX_LEN + 1]), Err(Error::CborTooLarge));
    }
}
