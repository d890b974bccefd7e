use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Operation, RestWanted, Role, compression};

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
    /// Whether it should come with its sources and files too. See [`Rest`](crate::Rest).
    pub rest: Option<RestWanted>,
    /// The SHA-256, in hexadecimal, of a source that the requester has. See [`Known`](crate::Known).
    pub held_document: Option<String>,
    /// Likewise a digest of the main document's proofs.
    pub held_proofs: Option<String>,
    /// Whether the answer may be compressed. An [`Endpoint`](crate::Endpoint) sets this itself.
    pub compressed: bool,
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
    // These four only spare octets, so a value of another form is ignored like an unknown member.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    accept: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    held: Value,
    #[serde(default, rename = "heldProofs", skip_serializing_if = "Value::is_null")]
    held_proofs: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    rest: Value,
}

/// A selector as a request.
pub(crate) struct Asked {
    pub(crate) operation: Operation,
    pub(crate) body: Bytes,
    /// Whether the body had room to ask for compression, and does.
    pub(crate) compressed: bool,
}

impl Selector {
    /// The document in `role`, of `entry`.
    pub fn new(entry: Option<String>, role: Role) -> Self {
        Self::of_role(entry, Some(role))
    }

    /// The file of `entry`'s tree that has this SHA-256, in hexadecimal.
    pub fn file(entry: Option<String>, sha256: String) -> Self {
        Self { file: Some(sha256), ..Self::of_role(entry, None) }
    }

    fn of_role(entry: Option<String>, role: Option<Role>) -> Self {
        Self {
            entry,
            role,
            file: None,
            with_listing: false,
            rest: None,
            held_document: None,
            held_proofs: None,
            compressed: false,
        }
    }

    pub(crate) fn encode(&self, compressed: bool) -> Result<Asked, Error> {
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
        let bare = body.to_json();
        check_len(&bare)?;
        if compressed && compression::IS_AVAILABLE {
            body.accept = [compression::NAME].as_slice().into();
        }
        body.held = self.held_document.clone().into();
        body.held_proofs = self.held_proofs.clone().into();
        body.rest = serde_json::to_value(&self.rest).unwrap_or_default();
        if check_len(&body.to_json()).is_err() {
            body.rest = Value::Null;
        }
        let sparing = body.to_json();
        if check_len(&sparing).is_err() {
            return Ok(Asked { operation, body: bare.into(), compressed: false });
        }
        Ok(Asked { operation, body: sparing.into(), compressed })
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
        let Body { name, id, sha256, tree, accept, held, held_proofs, rest } = match body {
            [] => Body::default(),
            _ => serde_json::from_slice(body).map_err(|_| {
                Error::not_delivered(
                    r#"the request's body must be empty, or JSON such as {"id":"…"}"#,
                )
            })?,
        };
        let selector = match (operation, sha256) {
            (Operation::Get, _) => Self {
                with_listing: tree,
                rest: serde_json::from_value(rest).ok(),
                ..Self::new(name, Role::Main)
            },
            (Operation::GetFile, Some(sha256)) => Self::file(name, sha256),
            (Operation::GetFile, None) => {
                return Err(Error::not_delivered("the request has no sha256"));
            }
            _ => Self {
                held_document: held.as_str().map(str::to_owned),
                held_proofs: held_proofs.as_str().map(str::to_owned),
                ..Self::of_role(name, id.map(Role::Source))
            },
        };
        let compressed =
            accept.as_array().into_iter().flatten().any(|name| name == compression::NAME);
        Ok(Self { compressed, ..selector })
    }
}

impl Body {
    fn to_json(&self) -> Vec<u8> {
        if *self == Self::default() {
            return Vec::new();
        }
        serde_json::to_vec(self).expect("strings serialize")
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
