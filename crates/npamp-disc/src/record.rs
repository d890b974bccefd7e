use npamp_wire::cbor::Value;

use crate::Error;
use crate::fields::{Fields, maybe, put};

/// One advertisement (DISC §5).
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// 1 to 32 octets that stay the same across revisions.
    pub id: Box<[u8]>,
    /// A record replaces one with the same id and a lower revision.
    pub revision: u64,
    /// An advisory name.
    pub label: Option<String>,
    /// What is advertised.
    pub body: Body,
}

/// The four kinds of record, with the fields of DISC §5.1 to §5.4.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields have the specification's names")]
pub enum Body {
    /// A protocol that the peer carries.
    Protocol {
        protocol_id: u16,
        carriage_class: CarriageClass,
        channels: Option<Vec<u16>>,
        content_types: Option<Vec<u64>>,
        methods: Option<Vec<String>>,
    },
    /// A carriage class that the peer implements for any protocol.
    CarriageClass { carriage_class: CarriageClass, content_types: Option<Vec<u64>> },
    /// Something to invoke. An absent `effect` does not mean `read_only`.
    Tool { name: String, protocol_id: u16, effect: Option<u64>, schema_ref: Option<String> },
    /// An agent that the peer hosts.
    Agent { agent_id: Box<[u8]>, protocols: Vec<u16>, tools: Option<Vec<Box<[u8]>>> },
}

npamp_wire::code_point! {
    /// A carriage class. No registry numbers them yet, so these values are provisional.
    CarriageClass(u64) {
        DOC = 5, "DOC";
        OPAQUE = 6, "OPAQUE";
    }
}

impl Record {
    /// A record without a label.
    pub fn new(id: &[u8], revision: u64, body: Body) -> Self {
        Self { id: id.into(), revision, label: None, body }
    }

    /// The `kind` on the wire.
    pub fn kind(&self) -> u64 {
        match self.body {
            Body::Protocol { .. } => 1,
            Body::CarriageClass { .. } => 2,
            Body::Tool { .. } => 3,
            Body::Agent { .. } => 4,
        }
    }

    pub(crate) fn read(value: &Value) -> Result<Self, Error> {
        let record = Fields::of(value)?;
        let body = record.required(4)?;
        let body = Fields::of(&body)?;
        let body = match record.required(1)? {
            1 => Body::Protocol {
                protocol_id: body.required(0)?,
                carriage_class: CarriageClass(body.required(1)?),
                channels: body.optional(2)?,
                content_types: body.optional(3)?,
                methods: body.optional(4)?,
            },
            2 => Body::CarriageClass {
                carriage_class: CarriageClass(body.required(0)?),
                content_types: body.optional(1)?,
            },
            3 => Body::Tool {
                name: body.required(0)?,
                protocol_id: body.required(1)?,
                effect: body.optional(2)?,
                schema_ref: body.optional(3)?,
            },
            4 => Body::Agent {
                agent_id: body.id(0, 64)?,
                protocols: body
                    .optional(1)?
                    .filter(|protocols: &Vec<_>| !protocols.is_empty())
                    .ok_or(Error::Field(1))?,
                tools: body.optional(2)?,
            },
            kind => return Err(Error::UnknownRecordKind(kind)),
        };
        Ok(Self {
            id: record.id(0, 32)?,
            revision: record.required(2)?,
            label: record.optional(3)?,
            body,
        })
    }

    pub(crate) fn write(&self) -> Value {
        let body = match &self.body {
            Body::Protocol { protocol_id, carriage_class, channels, content_types, methods } => {
                Value::map([
                    put(0, protocol_id),
                    put(1, &carriage_class.0),
                    maybe(2, channels),
                    maybe(3, content_types),
                    maybe(4, methods),
                ])
            }
            Body::CarriageClass { carriage_class, content_types } => {
                Value::map([put(0, &carriage_class.0), maybe(1, content_types)])
            }
            Body::Tool { name, protocol_id, effect, schema_ref } => Value::map([
                put(0, name),
                put(1, protocol_id),
                maybe(2, effect),
                maybe(3, schema_ref),
            ]),
            Body::Agent { agent_id, protocols, tools } => {
                Value::map([put(0, agent_id), put(1, protocols), maybe(2, tools)])
            }
        };
        Value::map([
            put(0, &self.id),
            put(1, &self.kind()),
            put(2, &self.revision),
            maybe(3, &self.label),
            (4, Some(body)),
        ])
    }

    /// What a filter's `name_prefix` is compared with.
    pub(crate) fn name(&self) -> Option<&[u8]> {
        match &self.body {
            Body::Protocol { .. } | Body::CarriageClass { .. } => None,
            Body::Tool { name, .. } => Some(name.as_bytes()),
            Body::Agent { agent_id, .. } => Some(agent_id),
        }
    }

    pub(crate) fn encoded_len(&self) -> usize {
        self.write().encode().len()
    }
}

/// Which records a query or subscription wants: those that meet every field (DISC §6.1).
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Filter {
    /// The kinds.
    pub kinds: Option<Vec<u64>>,
    /// The protocols, for protocol, tool and agent records.
    pub protocol_ids: Option<Vec<u16>>,
    /// How a tool's name or an agent's id begins.
    pub name_prefix: Option<String>,
}

impl Filter {
    /// Whether `record` is wanted.
    pub fn matches(&self, record: &Record) -> bool {
        let protocols = match &record.body {
            Body::Protocol { protocol_id, .. } | Body::Tool { protocol_id, .. } => {
                Some(std::slice::from_ref(protocol_id))
            }
            Body::CarriageClass { .. } => None,
            Body::Agent { protocols, .. } => Some(&protocols[..]),
        };
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&record.kind()))
            && self
                .protocol_ids
                .as_ref()
                .zip(protocols)
                .is_none_or(|(wanted, found)| found.iter().any(|id| wanted.contains(id)))
            && self
                .name_prefix
                .as_ref()
                .zip(record.name())
                .is_none_or(|(prefix, name)| name.starts_with(prefix.as_bytes()))
    }

    /// Long lists are refused: each is searched for every record.
    pub(crate) fn read(fields: &Fields<'_>) -> Result<Self, Error> {
        let filter = Self {
            kinds: fields.optional(2)?,
            protocol_ids: fields.optional(3)?,
            name_prefix: fields.optional(4)?,
        };
        let lens = [
            filter.kinds.as_ref().map(Vec::len),
            filter.protocol_ids.as_ref().map(Vec::len),
            filter.name_prefix.as_ref().map(String::len),
        ];
        (2..)
            .zip(lens)
            .find(|(_, len)| *len > Some(256))
            .map_or(Ok(filter), |(key, _)| Err(Error::Field(key)))
    }
}
