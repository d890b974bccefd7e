use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Error, Operation, Role};

/// The document that a pull asks for. Its strings are keys in a table, never paths.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Selector {
    /// The entry of a catalog; `None` for a server of one document.
    pub entry: Option<String>,
    /// The document within the entry; `None` for its only source.
    pub role: Option<Role>,
    /// The SHA-256, in hexadecimal, of a file of the entry's tree. With one, there is no `role`.
    pub file: Option<String>,
    /// Whether the main document should come with the listing of its tree.
    pub with_listing: bool,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
struct Body {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    tree: bool,
}

impl Selector {
    /// The document in `role`, of `entry`.
    pub fn new(entry: Option<String>, role: Role) -> Self {
        Self { entry, role: Some(role), file: None, with_listing: false }
    }

    /// The file of `entry`'s tree that has this SHA-256, in hexadecimal.
    pub fn file(entry: Option<String>, sha256: String) -> Self {
        Self { entry, role: None, file: Some(sha256), with_listing: false }
    }

    pub(crate) fn encode(&self) -> Result<(Operation, Bytes), Error> {
        let mut body = Body { name: self.entry.clone(), ..Body::default() };
        let operation = match (&self.file, &self.role) {
            (Some(sha256), _) => {
                body.sha256 = Some(sha256.clone());
                Operation::GetFile
            }
            (None, Some(Role::Main)) => {
                body.tree = self.with_listing;
                Operation::Get
            }
            (None, Some(Role::Source(id))) => {
                body.id = Some(id.clone());
                Operation::GetSource
            }
            (None, None) => Operation::GetSource,
        };
        let body = if body == Body::default() {
            Vec::new()
        } else {
            serde_json::to_vec(&body).expect("strings serialize")
        };
        check_len(&body)?;
        Ok((operation, body.into()))
    }

    /// `own_form` reads a body that is in a form of the mapping's own.
    pub(crate) fn decode(
        operation: Operation,
        body: &[u8],
        own_form: impl FnOnce() -> Option<Self>,
    ) -> Result<Self, Error> {
        check_len(body)?;
        if let Some(selector) = own_form() {
            return Ok(selector);
        }
        let Body { name, id, sha256, tree } = match body {
            [] => Body::default(),
            _ => serde_json::from_slice(body).map_err(|_| {
                Error::not_delivered(
                    r#"the request's body must be empty, or JSON such as {"id":"…"}"#,
                )
            })?,
        };
        match (operation, sha256) {
            (Operation::Get, _) => Ok(Self { with_listing: tree, ..Self::new(name, Role::Main) }),
            (Operation::GetFile, Some(sha256)) => Ok(Self::file(name, sha256)),
            (Operation::GetFile, None) => Err(Error::not_delivered("the request has no sha256")),
            _ => Ok(Self {
                entry: name,
                role: id.map(Role::Source),
                file: None,
                with_listing: false,
            }),
        }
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
