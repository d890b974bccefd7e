use npamp_wire::FrameType;
use npamp_wire::cbor::Value;

use crate::fields::{Fields, maybe, put};
use crate::{Error, ErrorCode, Filter, Record};

/// The payload of a Discovery frame, with the fields of DISC §6, §7 and §9.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields have the specification's names")]
pub enum Message {
    /// DISCO_QUERY.
    Query { corr: Box<[u8]>, filter: Filter, tolerant: bool, cursor: Option<Box<[u8]>> },
    /// DISCO_RESULT. It is complete when it has no cursor.
    Result { corr: Box<[u8]>, records: Vec<Record>, cursor: Option<Box<[u8]>> },
    /// DISCO_ERROR. It has no `corr` when the request's could not be read.
    Error { corr: Option<Box<[u8]>>, code: ErrorCode, reason: Option<String> },
    /// DISCO_ANNOUNCE.
    Announce { records: Vec<Record> },
    /// DISCO_SUBSCRIBE.
    Subscribe { corr: Box<[u8]>, filter: Filter },
    /// DISCO_UPDATE.
    Update { corr: Box<[u8]>, added: Vec<Record>, withdrawn: Vec<Box<[u8]>> },
    /// DISCO_UNSUBSCRIBE.
    Unsubscribe { corr: Box<[u8]> },
}

impl Message {
    /// The name of a Discovery frame type, if it is one.
    pub fn type_name(frame_type: FrameType) -> Option<&'static str> {
        let names = [
            "DISCO_QUERY",
            "DISCO_RESULT",
            "DISCO_ERROR",
            "DISCO_ANNOUNCE",
            "DISCO_SUBSCRIBE",
            "DISCO_UPDATE",
            "DISCO_UNSUBSCRIBE",
        ];
        names.get(usize::from(frame_type.0.checked_sub(QUERY)?)).copied()
    }

    /// Whether a frame of this type has the receiver search its records.
    pub fn is_request(frame_type: FrameType) -> bool {
        matches!(frame_type.0, QUERY | SUBSCRIBE)
    }

    /// Parses a payload. A result's records of unknown kinds are skipped, as our queries are
    /// tolerant (§6.3); anywhere else they are an error.
    pub fn decode(frame_type: FrameType, payload: &[u8]) -> Result<Self, Error> {
        let value = Value::decode(payload)?;
        let fields = Fields::of(&value)?;
        if fields.required::<u64>(0)? != u64::from(frame_type.0) {
            return Err(Error::KindMismatch);
        }
        let corr = || fields.id(1, 64);
        let records = |values: Vec<Value>| -> Result<Vec<_>, Error> {
            let skipped = |record: &Result<_, _>| {
                frame_type.0 == RESULT && matches!(record, Err(Error::UnknownRecordKind(_)))
            };
            values.iter().map(Record::read).filter(|record| !skipped(record)).collect()
        };
        Ok(match frame_type.0 {
            QUERY => Self::Query {
                corr: corr()?,
                filter: Filter::read(&fields)?,
                tolerant: fields.optional(5)?.unwrap_or(false),
                cursor: fields.optional(6)?,
            },
            RESULT => Self::Result {
                corr: corr()?,
                records: records(fields.required(2)?)?,
                cursor: if fields.required(3)? { None } else { Some(fields.required(4)?) },
            },
            ERROR => Self::Error {
                corr: corr().ok(),
                code: ErrorCode(fields.required(2)?),
                reason: fields.optional(3)?,
            },
            ANNOUNCE if value.get(1).is_some() => return Err(Error::Field(1)),
            ANNOUNCE => Self::Announce { records: records(fields.required(2)?)? },
            SUBSCRIBE => Self::Subscribe { corr: corr()?, filter: Filter::read(&fields)? },
            UPDATE => {
                let added = records(fields.optional(2)?.unwrap_or_default())?;
                let withdrawn: Vec<_> = fields.optional(3)?.unwrap_or_default();
                if added.is_empty() && withdrawn.is_empty() {
                    return Err(Error::Field(2));
                }
                Self::Update { corr: corr()?, added, withdrawn }
            }
            UNSUBSCRIBE => Self::Unsubscribe { corr: corr()? },
            _ => return Err(Error::KindMismatch),
        })
    }

    /// The frame's type and payload.
    pub fn encode(&self) -> (FrameType, Vec<u8>) {
        let list = |records: &[Record]| {
            (2, Some(Value::Array(records.iter().map(Record::write).collect())))
        };
        let filtered = |corr, filter: &Filter| {
            vec![
                put(1, corr),
                maybe(2, &filter.kinds),
                maybe(3, &filter.protocol_ids),
                maybe(4, &filter.name_prefix),
            ]
        };
        let (kind, fields) = match self {
            Self::Query { corr, filter, tolerant, cursor } => (
                QUERY,
                [
                    filtered(corr, filter),
                    vec![maybe(5, &tolerant.then_some(true)), maybe(6, cursor)],
                ]
                .concat(),
            ),
            Self::Result { corr, records, cursor } => (
                RESULT,
                vec![put(1, corr), list(records), put(3, &cursor.is_none()), maybe(4, cursor)],
            ),
            Self::Error { corr, code, reason } => {
                (ERROR, vec![maybe(1, corr), put(2, &code.0), maybe(3, reason)])
            }
            Self::Announce { records } => (ANNOUNCE, vec![list(records)]),
            Self::Subscribe { corr, filter } => (SUBSCRIBE, filtered(corr, filter)),
            Self::Update { corr, added, withdrawn } => {
                (UPDATE, vec![put(1, corr), list(added), put(3, withdrawn)])
            }
            Self::Unsubscribe { corr } => (UNSUBSCRIBE, vec![put(1, corr)]),
        };
        (FrameType(kind), Value::map(fields.into_iter().chain([put(0, &kind)])).encode())
    }

    /// The `corr` of a payload that is otherwise invalid.
    pub(crate) fn salvage_corr(payload: &[u8]) -> Option<Box<[u8]>> {
        Value::decode(payload)
            .ok()?
            .get(1)?
            .as_bytes()
            .filter(|corr| (1..=64).contains(&corr.len()))
            .map(Box::from)
    }
}

pub(crate) const QUERY: u16 = 0x0100;
pub(crate) const RESULT: u16 = 0x0101;
pub(crate) const ERROR: u16 = 0x0102;
const ANNOUNCE: u16 = 0x0103;
pub(crate) const SUBSCRIBE: u16 = 0x0104;
pub(crate) const UPDATE: u16 = 0x0105;
const UNSUBSCRIBE: u16 = 0x0106;
