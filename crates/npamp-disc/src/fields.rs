//! Typed access to the integer-keyed maps that every payload is made of (DISC §4.1).

use npamp_wire::cbor::Value;

use crate::Error;

/// A Rust type with one CBOR form.
pub(crate) trait Field: Sized {
    fn read(value: &Value) -> Option<Self>;
    fn write(&self) -> Value;
}

macro_rules! field {
    ($($type:ty: $read:expr, $write:expr;)*) => {$(
        impl Field for $type {
            fn read(value: &Value) -> Option<Self> {
                $read(value)
            }
            fn write(&self) -> Value {
                $write(self.clone())
            }
        }
    )*};
}

field! {
    u64: Value::as_uint, Value::Uint;
    u16: Value::as_uint, |n: u16| Value::Uint(n.into());
    bool: Value::as_bool, Value::Bool;
    String: |value: &Value| value.as_text().map(str::to_owned), Value::Text;
    Box<[u8]>: |value: &Value| value.as_bytes().map(Box::from), |octets: Box<[u8]>| Value::Bytes(octets.into());
    Value: |value: &Value| Some(value.clone()), |value| value;
}

impl<T: Field> Field for Vec<T> {
    fn read(value: &Value) -> Option<Self> {
        value.as_list(T::read)
    }

    fn write(&self) -> Value {
        Value::Array(self.iter().map(T::write).collect())
    }
}

/// A map whose unknown keys may be ignored.
pub(crate) struct Fields<'a>(&'a Value);

impl<'a> Fields<'a> {
    pub(crate) fn of(value: &'a Value) -> Result<Self, Error> {
        if value.is_plain_map() { Ok(Self(value)) } else { Err(Error::NotAMap) }
    }

    pub(crate) fn optional<T: Field>(&self, key: u64) -> Result<Option<T>, Error> {
        self.0.get(key).map(|value| T::read(value).ok_or(Error::Field(key))).transpose()
    }

    pub(crate) fn required<T: Field>(&self, key: u64) -> Result<T, Error> {
        self.optional(key)?.ok_or(Error::Field(key))
    }

    /// A byte string of 1 to `max` octets.
    pub(crate) fn id(&self, key: u64, max: usize) -> Result<Box<[u8]>, Error> {
        self.optional::<Box<[u8]>>(key)?
            .filter(|id| (1..=max).contains(&id.len()))
            .ok_or(Error::Field(key))
    }
}

pub(crate) fn put(key: u64, value: &impl Field) -> (u64, Option<Value>) {
    (key, Some(value.write()))
}

pub(crate) fn maybe(key: u64, value: &Option<impl Field>) -> (u64, Option<Value>) {
    (key, value.as_ref().map(Field::write))
}
