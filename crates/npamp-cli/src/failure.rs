//! Why a command failed: its exit status, the cause and the next step.

use std::fmt::Display;
use std::io::ErrorKind;
use std::process::ExitCode;

use npamp_cc_doc::{ErrorCode, Incomplete};
use npamp_net::{ConnectError, LocatorError};
use npamp_trust::Refusal;
use serde_json::json;

use crate::{logging, output};

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    status: Status,
    message: String,
    hint: Option<&'static str>,
    /// The code on the wire, and the proofs that did not bind.
    carriage: Option<(ErrorCode, Vec<u8>)>,
}

#[derive(Clone, Copy, Debug)]
enum Status {
    Local = 1,
    Usage = 2,
    NoAssociation = 3,
    Carriage = 4,
    NotTrusted = 5,
}

impl Failure {
    pub(crate) fn local(message: impl Display) -> Self {
        Self::new(Status::Local, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(Status::Usage, message)
    }

    pub(crate) fn not_trusted(message: impl Display) -> Self {
        Self::new(Status::NotTrusted, format!("not trusted: {message}"))
    }

    pub(crate) fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.status, Status::Local)
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn report(self, as_json: bool) -> ExitCode {
        let Self { status, message, hint, carriage } = self;
        tracing::error!("{message}");
        if let Some(hint) = hint {
            tracing::error!(target: logging::HINT, "{hint}");
        }
        if as_json {
            let (code, unbound) = carriage.unzip();
            let name = code.map_or_else(|| format!("{status:?}"), |code| code.to_string());
            let error = json!({ "name": name, "code": code.map(|code| code.0), "message": message, "unbound_proofs": unbound.unwrap_or_default() });
            // The failure itself is already on standard error.
            let _ = output::json(&json!({ "ok": false, "exit": status as u8, "error": error }));
        }
        ExitCode::from(status as u8)
    }

    fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string(), hint: None, carriage: None }
    }
}

impl From<npamp_net::Error> for Failure {
    fn from(error: npamp_net::Error) -> Self {
        use npamp_net::Error;
        match error {
            Error::Locator(error) => error.into(),
            Error::Connect(error) => error.into(),
            Error::Carriage(error) => error.into(),
            Error::Untrusted(refusal) => refusal.into(),
            Error::Discovery(_) => Self::new(Status::Carriage, error),
            _ => Self::local(error),
        }
    }
}

impl From<LocatorError> for Failure {
    fn from(error: LocatorError) -> Self {
        Self::usage(&error).hint(match error {
            LocatorError::NoPeer => "add peer=HANDLE to it, or pass --any-peer",
            LocatorError::Opaque => "remove class=opaque from the locator",
            _ => "use the whole line that `npamp serve` printed, in quotes because it contains &",
        })
    }
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        Self::new(Status::NoAssociation, &error).hint(match error {
            ConnectError::WrongPeer { .. } => "get the locator again from the publisher; if it is the same, another server is answering",
            ConnectError::Refused(_) => "ask its operator to --allow the handle that `npamp id` prints, given the server's --min-profile",
            ConnectError::Generation => "check --generation on both ends; the high and sovereign profiles need 3",
            ConnectError::Handshake(_) => "check that --min-profile, --generation and the algorithm of any --identity suit both ends",
            ConnectError::Tls(_) => "check that this is an npamp server with room for you, and any --tls-ca",
            _ => "check the locator's host and port, and that the server is running",
        })
    }
}

impl From<npamp_cc_doc::Error> for Failure {
    fn from(error: npamp_cc_doc::Error) -> Self {
        use npamp_cc_doc::Error::SetIncomplete;
        let hint = match (error.code(), &error) {
            (
                _,
                SetIncomplete(
                    Incomplete::SetSize(_)
                    | Incomplete::AssociationSize(_)
                    | Incomplete::BundleSize(_),
                ),
            ) => "raise --max-size if you expect this much",
            (_, SetIncomplete(Incomplete::TimedOut(_))) => "try again, or raise --timeout",
            (ErrorCode::SET_INCOMPLETE, _) => {
                "check the other end's log and its --max-size, or try again"
            }
            (ErrorCode::PROTOCOL_UNSUPPORTED, _) => {
                "check the locator's protocol-id against the one that the server prints"
            }
            (ErrorCode::BINDING_MALFORMED, _) => {
                "check the locator's binding-tag and protocol-id against those that the server prints"
            }
            (ErrorCode::METHOD_UNSUPPORTED | ErrorCode::NOT_DELIVERED, _) => {
                "`npamp ls LOCATOR` shows what the server offers, and a main document names its sources"
            }
            (ErrorCode::SAFETY_POLICY, _) => {
                "ask the server's operator what its --allow and --trust require"
            }
            _ => "nothing was written; tell the server's operator",
        };
        let carriage = Some((error.code(), error.unbound_proofs().to_vec()));
        Self {
            carriage,
            ..Self::new(Status::Carriage, format!("{}: {error}", error.code())).hint(hint)
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::not_trusted(&refusal).hint(match refusal {
            Refusal::Expired { .. } => "check this machine's clock, then ask the publisher for a new release",
            Refusal::Rollback { .. } => "fetch from a server that has the newer release, or ask the publisher for a new one",
            Refusal::WrongName { .. } => "check --release and the locator's path",
            Refusal::InvalidProof { .. } => "do not use this document, and tell its publisher",
            Refusal::NoRelease(_) => "ask the publisher to run `npamp publish`",
            _ => "check --trust against the publisher's keys; if they are right, do not use these documents",
        })
    }
}

impl From<npamp_store::Error> for Failure {
    fn from(error: npamp_store::Error) -> Self {
        use npamp_store::Error;
        let hint = match &error {
            Error::Untrusted(refusal) => return refusal.clone().into(),
            Error::Stale(_) => {
                "restore the file, or run `npamp publish` or `npamp sign` again and delete any old signature"
            }
            Error::NoDocument { .. } => {
                "name the document or the folder that holds it, and check --mapping"
            }
            Error::TooLarge { .. } => "a document's limit is --max-size",
            Error::Unstable(_) => "try again once nothing is writing there",
            Error::Key { cause: npamp_crypto::Error::WantedPublic, .. } => {
                "pass the .pub.pem file, and keep the private key to yourself"
            }
            Error::Key { cause: npamp_crypto::Error::WantedPrivate, .. } => {
                "pass the .key.pem file"
            }
            Error::Key { cause: npamp_crypto::Error::ReservedInput(_), .. }
            | Error::Invalid { .. } => return Self::local(error),
            Error::Key { .. } => "`npamp keygen` makes a key pair",
            Error::Io { cause, .. } if cause.kind() == ErrorKind::AlreadyExists => {
                "choose another name; nothing was replaced"
            }
            Error::Io { cause, .. } if cause.kind() == ErrorKind::StorageFull => {
                "free some space; nothing was replaced"
            }
            _ => "check the path and its permissions",
        };
        Self::local(error).hint(hint)
    }
}

impl From<npamp_crypto::Error> for Failure {
    fn from(error: npamp_crypto::Error) -> Self {
        Self::local(error)
    }
}
