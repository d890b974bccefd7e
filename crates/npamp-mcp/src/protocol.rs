//! The protocol's names and codes, and the messages that we write.

use crate::json::{Json, quote};
use crate::message::Id;

/// The revision that has `server/discover`, and carries its version in each request.
pub(crate) const MODERN: &str = "2026-07-28";
/// The revisions that have `initialize`, newest first.
pub(crate) const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const DISCOVER: &str = "server/discover";
pub(crate) const LIST: &str = "tools/list";
pub(crate) const PROMPTS: &str = "prompts/list";
pub(crate) const TEMPLATES: &str = "resources/templates/list";
pub(crate) const SKILLS: &str = "skills/list";
pub(crate) const GET_PROMPT: &str = "prompts/get";
pub(crate) const GET_SKILL: &str = "skills/get";
pub(crate) const ROOTS: &str = "roots/list";
pub(crate) const CALL: &str = "tools/call";
pub(crate) const LIST_CHANGED: &str = "notifications/tools/list_changed";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const PING: &str = "ping";

pub(crate) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
pub(crate) const SKILLS_EXTENSION: &str = "io.modelcontextprotocol/skills";
pub(crate) const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;

/// `params` is a JSON text.
pub(crate) fn request(id: &Id, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

pub(crate) fn notification(method: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}"}}"#)
}

pub(crate) fn subscribed_notification(method: &str, subscription: &Id) -> String {
    let meta = format!(r#"{{"{META_SUBSCRIPTION}":{subscription}}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{{"_meta":{meta}}}}}"#)
}

pub(crate) fn error_code(error: Json<'_>) -> i64 {
    error.get("code").and_then(|code| code.text().parse().ok()).unwrap_or_default()
}

/// `result` is a JSON text.
pub(crate) fn result(id: &Id, result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

/// `filter` is a JSON text.
pub(crate) fn acknowledgement(subscription: &Id, filter: &str) -> String {
    let meta = format!(r#"{{"{META_SUBSCRIPTION}":{subscription}}}"#);
    let params = format!(r#"{{"_meta":{meta},"notifications":{filter}}}"#);
    format!(r#"{{"jsonrpc":"2.0","method":"{ACKNOWLEDGED}","params":{params}}}"#)
}

pub(crate) fn error(id: Option<&Id>, code: i64, message: &str) -> String {
    let id = id.map_or_else(|| "null".into(), Id::to_string);
    let message = quote(message);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{message}}}}}"#)
}

/// An object of those members that have a value, which is a JSON text.
pub(crate) fn object(members: &[(&str, Option<&str>)]) -> String {
    let present = members.iter().filter_map(|&(key, value)| Some(format!("\"{key}\":{}", value?)));
    format!("{{{}}}", present.collect::<Vec<_>>().join(","))
}
