//! What stops the work, and what is amiss but does not.

use std::io;
use std::time::Duration;

use npamp_wire::Printable;

use crate::json::Json;
use crate::protocol;

/// Why there is no catalog. No message has a header's value, a URL's query or a command's arguments.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("the MCP server's command is empty")]
    NoCommand,
    #[error("{url} is neither https nor http on loopback, or has a user name")]
    Url { url: String },
    #[error("a header is given as NAME=VARIABLE, where the environment variable holds its value")]
    HeaderSyntax,
    #[error(
        "a variable must be NAME or NAME=VALUE, with a name of letters, digits and underscores"
    )]
    VariableSyntax,
    #[error("the variable {0} is not set, and the server is to get it")]
    VariableUnset(String),
    #[error("the header {0} belongs to the protocol, and cannot be given")]
    HeaderReserved(String),
    // What stands for the variable may be the secret itself, so it is not shown.
    #[error("the variable for the header {0} is unset or empty, or holds a control character")]
    HeaderValue(String),
    #[error("cannot set up HTTPS: {}", Printable(.0))]
    Setup(String),
    #[error("the tool catalog cannot be used: {0}")]
    Catalog(Box<Error>),
    #[error("the pin {pin:?} has the mapping {mapping:?}, so it is no MCP server's catalog")]
    Mapping { pin: String, mapping: String },
    #[error("the MCP server stopped talking, but did not exit")]
    Silent,
    #[error("cannot start {}: {cause}", Printable(.program))]
    Start { program: String, cause: io::Error },
    #[error("cannot connect to {url}: {}", Printable(.cause))]
    Connect { url: String, cause: String },
    #[error("{url} broke off: {}", Printable(.cause))]
    Transfer { url: String, cause: String },
    #[error("{url} answers {method} with HTTP status {status}")]
    Status { url: String, method: String, status: u16 },
    #[error("{url} answers with HTTP status {status}, and wants a login")]
    Login { url: String, status: u16 },
    #[error("the login failed: {}", Printable(.0))]
    Authorization(String),
    #[error("the authorization server does not let npamp register itself")]
    Unregistered,
    #[error("the login cannot be kept or read: {}", Printable(.0))]
    Logins(String),
    #[error("{url} has only the retired HTTP+SSE transport, which npamp does not speak")]
    RetiredTransport { url: String },
    #[error("the tool has an x-mcp-header that the specification forbids, so it cannot be called")]
    ParameterHeader,
    #[error("the MCP server asks something on the terminal, which it cannot use under npamp")]
    Terminal,
    #[error(
        "the server has started a new session, so its tools must be checked again; repeat the call"
    )]
    Restarted,
    #[error("a result has no array of {0}")]
    NoArray(&'static str),
    #[error("a definition is not approved")]
    Unapproved,
    #[error("the MCP server ended before it answered {method} ({}){}", .status, last_words(.stderr))]
    Ended { method: &'static str, status: String, stderr: String, has_spoken: bool },
    #[error("the MCP server had not answered {method} after {limit:?}, the time limit{}", last_words(.stderr))]
    Timeout { method: &'static str, limit: Duration, stderr: String },
    #[error("the MCP server's response has no answer to {method}")]
    Unanswered { method: String },
    #[error("the MCP server refuses {method}: {} (code {code})", Printable(.message))]
    Refused { method: &'static str, code: i64, message: String },
    #[error("the MCP server speaks only revisions that npamp does not: {}", Printable(.0))]
    Revision(String),
    #[error("the MCP server sent {flaw}: {}", Printable(.start))]
    Unreadable { flaw: Flaw, start: String },
    #[error("found {0}")]
    Flaw(#[from] Flaw),
    #[error("the protocol is broken: {0}")]
    Malformed(&'static str),
    #[error("a definition cannot be pinned: {0}")]
    Value(npamp_value::Error),
    #[error("the tool {0:?} is listed twice")]
    RepeatedTool(String),
    #[error("the MCP server repeats the cursor {0:?}, so its list would never end")]
    RepeatedCursor(String),
    #[error("a list of the MCP server's passes the limit of {limit} pages")]
    TooManyPages { limit: usize },
    #[error("the MCP server's lists keep changing while they are read")]
    Unsettled,
    #[error("the MCP server floods its output: over {limit} lines or messages answer nothing")]
    Flood { limit: usize },
    #[error("what the MCP server sends passes the size limit of {limit} octets")]
    TooLarge { limit: usize },
}

/// Why a line is not a message that can be read in only one way.
#[derive(Clone, Debug, Eq, Hash, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Flaw {
    #[error("text that is not UTF-8")]
    NotUtf8,
    #[error("text that is not JSON")]
    NotJson,
    #[error("JSON that is no JSON-RPC message")]
    NotAMessage,
    #[error("a line over the size limit")]
    TooLong,
    #[error("a line with a carriage return inside, where some readers end a line")]
    CarriageReturn,
    #[error("JSON with the duplicate key {0:?}")]
    DuplicateKey(String),
    #[error("a message with the name {0:?}, which some readers take for one of the protocol's")]
    Lookalike(String),
    #[error("a message that is both a request and a response")]
    RequestAndResponse,
    #[error("a response with both a result and an error")]
    ResultAndError,
    #[error("a message whose id is not a number or a string of at most 1 KiB")]
    Id,
    #[error("a call that names no tool or prompt")]
    NoToolName,
    #[error("a response whose id is not that of an open request")]
    NotOpen,
    #[error("a request with the id of one that is still open")]
    IdInUse,
    #[error("a request beyond the limit on open ones")]
    TooManyOpen,
}

impl Error {
    /// Whether a failure over HTTP says nothing of the server's revision.
    pub(crate) fn concerns_every_request(&self) -> bool {
        match self {
            Self::Status { status, .. } => matches!(status, 300..=399 | 407 | 429 | 502..=504),
            // A gateway may turn away a method that it does not know as it would a stranger.
            Self::Login { .. } | Self::Unanswered { .. } => false,
            _ => true,
        }
    }
    pub(crate) fn refused(method: &'static str, error: Json<'_>) -> Self {
        let message = error.get("message").and_then(Json::as_str).unwrap_or_default();
        Self::Refused { method, code: protocol::error_code(error), message: excerpt(&message) }
    }
}

/// As much of a peer's text as a message can hold.
pub(crate) fn excerpt(text: &str) -> String {
    let end = text.floor_char_boundary(MAX_EXCERPT_LEN);
    let mark = if end < text.len() { "…" } else { "" };
    format!("{}{mark}", &text[..end])
}

pub(crate) fn excerpt_of_octets(octets: &[u8]) -> String {
    let start = &octets[..octets.len().min(2 * MAX_EXCERPT_LEN)];
    excerpt(String::from_utf8_lossy(start).trim())
}

fn last_words(stderr: &str) -> String {
    if stderr.is_empty() {
        return String::new();
    }
    format!("; its standard error ends with: {}", Printable(stderr))
}

/// Something amiss that does not stop the work.
#[derive(Clone, Debug, Eq, Hash, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Notice {
    #[error("the MCP server prints what is no message on its standard output, where a log does not belong: {}", Printable(.0))]
    Noise(String),
    #[error("the MCP server sent the request {0:?}, which was declined")]
    Declined(String),
    #[error("that list is taken as empty: {}", Printable(.0))]
    Unlisted(String),
    #[error("{item} is not approved, and is withheld; {}", review(.pin))]
    New { item: String, pin: String },
    #[error("{item} differs from what was approved, and is withheld; {}", review(.pin))]
    Changed { item: String, pin: String },
    #[error("a definition is withheld, and cannot be approved: {}", Printable(.0))]
    Unpinnable(String),
    #[error("a use of {item} was refused; {}", review(.pin))]
    Refused { item: String, pin: String },
    #[error("what was withheld cannot be kept for review: {}", Printable(.0))]
    Unkept(String),
    #[error("{}", Printable(.0))]
    Remote(String),
    #[error("calls are refused, because the server's tools could not be listed: {}", Printable(.0))]
    Unchecked(String),
    #[error("the host got an error in place of the server's answer: {}", Printable(.0))]
    Answer(String),
    #[error("the server sent {0}; it was withheld")]
    FromServer(Flaw),
    #[error("the host sent {0}; it was withheld")]
    FromHost(Flaw),
    #[error("everything is withheld until the pin can be loaded again: {}", Printable(.0))]
    Unloadable(String),
    #[error("more is withheld, which is not reported")]
    TooMany,
}

fn review(pin: &str) -> String {
    let pin = Printable(pin);
    format!("run `npamp diff {pin}`, and if you agree, `npamp approve {pin}`")
}

const MAX_EXCERPT_LEN: usize = 200;
