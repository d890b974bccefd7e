use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Error, Mapping, Operation, Role};

/// The document that a pull asks for. Its strings are keys in a table, never paths.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Selector {
    /// The entry of a catalog; `None` for a server of one document.
    pub entry: Option<String>,
    /// The document within the entry; `None` for its only source.
    pub role: Option<Role>,
}

#[derive(Default, Deserialize, Serialize)]
struct Body {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
}

impl Selector {
    /// The document in `role`, of `entry`.
    pub fn new(entry: Option<String>, role: Role) -> Self {
        Self { entry, role: Some(role) }
    }

    pub(crate) fn encode(&self) -> Result<(Operation, Bytes), Error> {
        let (operation, id) = match &self.role {
            Some(Role::Main) => (Operation::Get, None),
            Some(Role::Source(id)) => (Operation::GetSource, Some(id.clone())),
            None => (Operation::GetSource, None),
        };
        let body = match (self.entry.clone(), id) {
            (None, None) => Vec::new(),
            (name, id) => serde_json::to_vec(&Body { name, id }).expect("strings serialize"),
        };
        check_len(&body)?;
        Ok((operation, body.into()))
    }

    pub(crate) fn decode(
        mapping: &dyn Mapping,
        operation: Operation,
        body: &[u8],
    ) -> Result<Self, Error> {
        check_len(body)?;
        if let Some(selector) = mapping.selector(operation, body) {
            return Ok(selector);
        }
        let Body { name, id } = match body {
            [] => Body::default(),
            _ => serde_json::from_slice(body).map_err(|_| {
                Error::not_delivered(
                    r#"the request's body must be empty, or JSON such as {"id":"…"}"#,
                )
            })?,
        };
        Ok(Self {
            entry: name,
            role: if operation == Operation::Get { Some(Role::Main) } else { id.map(Role::Source) },
        })
    }
}

fn check_len(body: &[u8]) -> Result<(), Error> {
    match body.len() {
        ..=MAX_BODY_LEN => Ok(()),
        _ => Err(Error::not_delivered(format!(
            "the request passes the body size limit of {MAX_BODY_LEN} octets"
        ))),
    }
}

const MAX_BODY_LEN: usize = 1024;
