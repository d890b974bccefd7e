//! What Streamable HTTP needs to know of a message: its part in the session, and the headers that mirror it.

use std::collections::{HashMap, HashSet};

use data_encoding::BASE64;
use npamp_http::reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::Error;
use crate::error::excerpt;
use crate::json::Json;
use crate::message::{self, Id, Message, Outcome, Request};
use crate::protocol::{self, CALL, INITIALIZE, LIST};

/// What the server's answers have settled.
#[derive(Default)]
pub(crate) struct Routing {
    /// That of a session. In revision 2026-07-28, each request has its own.
    revision: Option<HeaderValue>,
    /// Of the tools that have any. `None` for a tool whose annotations are forbidden.
    parameters: HashMap<String, Option<Vec<Parameter>>>,
}

/// One message for the server.
#[derive(Clone)]
pub(crate) struct Post {
    pub(crate) role: Role,
    /// Fit for a message.
    pub(crate) method: String,
    pub(crate) body: bytes::Bytes,
    pub(crate) headers: HeaderMap,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    /// `initialize`, which starts a session.
    Handshake(Id),
    Initialized,
    Request(Id),
    Cancellation(Id),
    Notification,
    Reply,
    /// A handshake that we repeat, whose answer the host has had.
    Renewal(Id),
}

/// An argument that a header repeats, by `x-mcp-header`.
struct Parameter {
    path: Vec<String>,
    header: HeaderName,
}

impl Post {
    pub(crate) fn id(&self) -> Option<&Id> {
        if let Role::Handshake(id) | Role::Renewal(id) | Role::Request(id) = &self.role {
            Some(id)
        } else {
            None
        }
    }
}

impl Routing {
    /// Whether there has been a handshake. Without one, a request is cancelled by closing its stream.
    pub(crate) fn has_handshake(&self) -> bool {
        self.revision.is_some()
    }

    /// The headers of a request that has no message.
    pub(crate) fn headers(&self) -> HeaderMap {
        self.revision.iter().map(|revision| (VERSION, revision.clone())).collect()
    }

    pub(crate) fn post(&self, json: Json<'_>) -> Post {
        let body = bytes::Bytes::copy_from_slice(json.text().as_bytes());
        let mut post =
            Post { role: Role::Reply, method: "a reply".into(), body, headers: self.headers() };
        let Ok(Message::Request(request)) = Message::read(json) else { return post };
        post.method = excerpt(&request.method).escape_debug().to_string();
        post.role = match (&request.id, request.cancelled_id()) {
            (Some(id), _) if request.method == INITIALIZE => Role::Handshake(id.clone()),
            (Some(id), _) => Role::Request(id.clone()),
            (None, Some(id)) => Role::Cancellation(id),
            (None, None) if request.method == protocol::INITIALIZED => Role::Initialized,
            (None, None) => Role::Notification,
        };
        if matches!(post.role, Role::Handshake(_)) {
            post.headers.clear();
        }
        post.headers.insert(METHOD, header_value(&request.method));
        let own =
            request.params.and_then(|it| it.get("_meta")?.get(protocol::META_VERSION)?.as_str());
        if let Some(revision) = own {
            post.headers.insert(VERSION, header_value(&revision));
            self.mirror(&request, &mut post.headers);
        }
        post
    }

    /// The specification has a client reject a tool whose annotations could not be sent.
    pub(crate) fn check(&self, post: &Post) -> Result<(), Error> {
        let name = post.headers.get(NAME).filter(|_| post.method == CALL);
        let is_named = |tool: &String| name == Some(&header_value(tool));
        let is_rejected =
            self.parameters.iter().any(|(tool, found)| found.is_none() && is_named(tool));
        if is_rejected { Err(Error::ParameterHeader) } else { Ok(()) }
    }

    /// Says whether `octets` has the answer to `post`.
    pub(crate) fn learn(&mut self, post: &Post, octets: &[u8]) -> bool {
        let Ok(json) = message::parse(octets) else { return false };
        let is_answer = |json: &Json<'_>| {
            json.get("method").is_none() && json.get("id").and_then(Id::read).as_ref() == post.id()
        };
        let Some(answer) = message::unbatch(json).find(is_answer) else { return false };
        if post.method != INITIALIZE && post.method != LIST {
            return true;
        }
        let Ok(Message::Response(response)) = Message::read(answer) else { return true };
        let Outcome::Result(result) = response.outcome else { return true };
        if post.method == INITIALIZE {
            let revision = result.get("protocolVersion").and_then(Json::as_str);
            self.revision = revision.map(|revision| header_value(&revision));
        }
        result
            .get("tools")
            .into_iter()
            .flat_map(Json::items)
            .for_each(|tool| self.learn_tool(tool));
        true
    }

    fn learn_tool(&mut self, tool: Json<'_>) {
        let Some(name) = tool.get("name").and_then(Json::as_str) else { return };
        self.parameters.remove(&*name);
        let schema = tool.get("inputSchema").filter(|schema| schema.text().contains(ANNOTATION));
        if let Some(schema) = schema.filter(|_| self.parameters.len() < MAX_TOOLS) {
            self.parameters.insert(name.into(), parameters(schema));
        }
    }

    fn mirror(&self, request: &Request<'_>, headers: &mut HeaderMap) {
        let key = match &*request.method {
            CALL | protocol::GET_PROMPT => "name",
            "resources/read" => "uri",
            "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
            _ => return,
        };
        let Some(name) = request.params.and_then(|params| params.get(key)?.as_str()) else {
            return;
        };
        headers.insert(NAME, header_value(&name));

        let arguments = request.params.and_then(|params| params.get("arguments"));
        let parameters = self.parameters.get(&*name).filter(|_| request.method == CALL);
        for Parameter { path, header } in parameters.into_iter().flatten().flatten() {
            let value = arguments.and_then(|all| path.iter().try_fold(all, |it, key| it.get(key)));
            if let Some(value) = value.filter(|value| !value.is_object() && !value.is_array()) {
                headers
                    .insert(header, header_value(&value.as_str().unwrap_or(value.text().into())));
            }
        }
    }
}

/// Those that `properties` alone lead to, or `None` if one is forbidden.
fn parameters(schema: Json<'_>) -> Option<Vec<Parameter>> {
    let mut found = Vec::new();
    let mut headers = HashSet::new();
    let mut pending = vec![(Vec::new(), schema)];
    while let Some((path, schema)) = pending.pop() {
        for property in schema.get("properties").into_iter().flat_map(Json::members) {
            if path.len() < MAX_DEPTH && property.value.text().contains(ANNOTATION) {
                pending.push(([&path[..], &[property.key.into_owned()]].concat(), property.value));
            }
        }
        let Some(token) = schema.get(ANNOTATION) else { continue };
        let token = token.as_str().filter(|token| !token.is_empty() && !path.is_empty())?;
        let header = HeaderName::try_from(format!("mcp-param-{token}")).ok()?;
        let is_scalar = matches!(&*schema.get("type")?.as_str()?, "string" | "integer" | "boolean");
        if !is_scalar || !headers.insert(header.clone()) || found.len() == MAX_PARAMETERS {
            return None;
        }
        found.push(Parameter { path, header });
    }
    Some(found)
}

/// What would not survive as a header goes in Base64, as does what looks as if it did.
fn header_value(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|octet| octet == b' ' || octet.is_ascii_graphic())
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let spelled = if is_plain {
        text.into()
    } else {
        format!("=?base64?{}?=", BASE64.encode(text.as_bytes()))
    };
    HeaderValue::try_from(spelled).expect("it is printable ASCII")
}

const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const ANNOTATION: &str = "x-mcp-header";
const MAX_TOOLS: usize = 10_000;
const MAX_PARAMETERS: usize = 100;
const MAX_DEPTH: usize = 32;

/// For a fuzzer: each line is a request, and the next is what the server says to it, as a body and as a challenge.
#[cfg(feature = "fuzzing")]
pub fn route(input: &[u8]) {
    let mut routing = Routing::default();
    let mut lines = input.split(|&octet| octet == b'\n');
    while let (Some(request), Some(answer)) = (lines.next(), lines.next()) {
        let _ = crate::oauth::Record::read(answer);
        crate::oauth::Challenge::among(str::from_utf8(answer).into_iter());
        let Ok(json) = message::parse(request) else { continue };
        let post = routing.post(json);
        assert!(
            post.headers
                .iter()
                .all(|(name, value)| name.as_str().starts_with("mcp-") && value.to_str().is_ok())
        );
        let _ = routing.check(&post);
        routing.learn(&post, answer);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(routing: &Routing, method: &str, params: &str) -> Post {
        let meta = format!(r#""_meta":{{"{}":"{}"}}"#, protocol::META_VERSION, protocol::MODERN);
        let text = format!(r#"{{"id":1,"method":"{method}","params":{{{params}{meta}}}}}"#);
        routing.post(Json::parse(&text).unwrap())
    }

    #[test]
    fn headers_repeat_the_name_and_the_annotated_arguments() {
        let mut routing = Routing::default();
        let tool = |name, kind| {
            let zone = format!(r#"{{"zone":{{"type":"{kind}","x-mcp-header":"Zone"}}}}"#);
            format!(
                r#"{{"name":"{name}","inputSchema":{{"properties":{{"at":{{"properties":{zone}}}}}}}}}"#
            )
        };
        let listed = format!(
            r#"{{"id":1,"result":{{"tools":[{},{}]}}}}"#,
            tool("a", "string"),
            tool("b", "number")
        );
        assert!(routing.learn(&post(&routing, LIST, ""), listed.as_bytes()));

        let call = post(&routing, CALL, r#""name":"a","arguments":{"at":{"zone":"a\r\nb"}},"#);
        assert_eq!([&call.headers[METHOD], &call.headers[NAME]], [CALL, "a"]);
        assert_eq!(call.headers["mcp-param-zone"], "=?base64?YQ0KYg==?=");
        assert!(routing.check(&call).is_ok());
        assert!(routing.check(&post(&routing, CALL, r#""name":"b","#)).is_err());
    }
}
