//! The guard, between a host and a server that may write anything. serde_json plays both readers.

use std::time::{Duration, Instant};

use npamp_mcp::{Catalog, Config, Guard};
use serde_json::{Value, json};

/// Each line is a step. After `>` the host writes and after `<` the server; `!` changes the
/// approval, and any other line lets time pass.
///
/// The host sees only approved tools and instructions, the server gets calls only to approved tools,
/// no reader finds further messages inside a line, and no request goes unanswered.
pub fn guard(input: &[u8]) {
    let mut config = Config::default();
    config.max_size = 1024;
    let mut now = Instant::now();
    let mut guard = Guard::new("pin", approved(), &config, 0);
    let mut watcher = Watcher { is_approved: true, open: Vec::new(), is_exact: true };
    for step in input.split_inclusive(|&octet| octet == b'\n') {
        let line = [step[1..].strip_suffix(b"\n").unwrap_or(&step[1..]), b"\n"].concat();
        match step[0] {
            b'>' => line.chunks(7).for_each(|piece| guard.handle_host(piece, now)),
            b'<' => guard.handle_server(&line, now),
            b'!' => {
                watcher.is_approved ^= true;
                let catalog = if watcher.is_approved { approved() } else { Catalog::default() };
                guard.handle_approval(catalog);
            }
            seconds => {
                now += Duration::from_secs(seconds.into());
                guard.handle_timeout(now);
                assert!(guard.poll_timeout().is_none_or(|deadline| deadline > now));
            }
        }
        assert!(!guard.is_holding() || guard.poll_timeout().is_some(), "held for ever");
        watcher.observe(&mut guard, step[0] == b'>');
    }
    guard.handle_server_end(now);
    watcher.observe(&mut guard, false);
    assert!(!watcher.is_exact || watcher.open.is_empty(), "unanswered: {:?}", watcher.open);
}

struct Watcher {
    is_approved: bool,
    /// The host's requests that reached the server.
    open: Vec<Value>,
    /// Whether serde_json has read every line, with every id as the guard did.
    is_exact: bool,
}

impl Watcher {
    fn observe(&mut self, guard: &mut Guard, is_from_host: bool) {
        let to_server = self.messages(&guard.unsent().to_server.split());
        let to_host = self.messages(&guard.unsent().to_host.split());
        to_server.into_iter().for_each(|message| self.reaches_server(message));
        to_host.iter().for_each(|message| self.reaches_host(message, is_from_host));
    }

    fn messages(&mut self, octets: &[u8]) -> Vec<Value> {
        let text = str::from_utf8(octets).unwrap();
        assert!(text.is_empty() || text.ends_with('\n'));
        let mut messages = Vec::new();
        for line in text.lines().map(str::trim_ascii_end) {
            serde_json::from_str::<serde::de::IgnoredAny>(line).unwrap();
            for piece in line.split(['\r', '\u{85}', '\u{2028}', '\u{2029}']) {
                let inner = serde_json::from_str::<Value>(piece).unwrap_or_default();
                assert!(piece == line || inner.get("id").or(inner.get("method")).is_none());
            }
            match serde_json::from_str(line) {
                Ok(Value::Array(batch)) => messages.extend(batch),
                Ok(message) => messages.push(message),
                // Half of a surrogate pair, a huge number, or deep nesting.
                Err(_) => self.is_exact = false,
            }
        }
        self.is_exact &= !messages.iter().any(|message| message["id"].is_f64());
        messages
    }

    fn reaches_server(&mut self, message: Value) {
        let Some(method) = lax(&message, "method").next() else { return };
        if method.as_str().unwrap().eq_ignore_ascii_case("tools/call") {
            let names: Vec<_> = lax(&message["params"], "name").collect();
            assert!(self.is_approved && names == [&json!("a")], "{message}");
        }
        let is_ours = message["id"].as_str().is_some_and(|id| id.starts_with("npamp-guard"));
        if message["id"].is_null() && method == "notifications/cancelled" {
            self.open.retain(|request| request["id"] != message["params"]["requestId"]);
        } else if !message["id"].is_null() && !is_ours {
            self.open.push(message);
        }
    }

    fn reaches_host(&mut self, message: &Value, is_refusal: bool) {
        let has_result = lax(message, "result").any(|result| !result.is_null());
        if lax(message, "method").next().is_some() {
            assert!(!has_result, "{message}");
            return;
        }
        let is_rejection = matches!(message["error"]["code"].as_i64(), Some(-32600 | -32602));
        let is_ours =
            message["error"]["message"].as_str().is_some_and(|it| it.starts_with("npamp"));
        if is_refusal || is_rejection && is_ours {
            // It may be for a request that repeated an open id, or the server may have forged it.
            self.is_exact &= is_refusal;
            return;
        }
        let position = self.open.iter().position(|request| request["id"] == message["id"]);
        let Some(request) = position.map(|position| self.open.remove(position)) else {
            let is_unwatched = message["id"].as_str().is_some_and(|id| id.starts_with("npamp-g"));
            assert!(!has_result || !self.is_exact || is_unwatched, "not open: {message}");
            return;
        };
        if self.is_exact {
            lax(message, "result").for_each(|result| self.check_result(&request, result));
        }
    }

    fn check_result(&self, request: &Value, result: &Value) {
        if request["method"] == "tools/list" {
            for tool in lax(result, "tools").flat_map(|tools| tools.as_array().unwrap()) {
                let is_ours = tool["description"]
                    .as_str()
                    .is_some_and(|it| it.starts_with("npamp withholds"));
                assert!(
                    is_ours
                        || self.is_approved && *tool == json!({"name": "a", "description": "d"})
                );
            }
        }
        if request["method"] == "prompts/list" {
            assert!(lax(result, "prompts").all(|prompts| *prompts == json!([])), "{result}");
        }
        if request["method"] == "initialize" || request["method"] == "server/discover" {
            assert!(lax(result, "serverInfo").flat_map(|it| lax(it, "title")).all(Value::is_null));
            for text in lax(result, "instructions") {
                assert!(text.is_null() || self.is_approved && text == "i", "{result}");
            }
        }
    }
}

/// Every member that a reader which ignores letter case may take.
fn lax<'a>(object: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let members = object.as_object().into_iter().flatten();
    members.filter(move |(key, _)| key.to_uppercase() == name.to_uppercase()).map(|(_, it)| it)
}

fn approved() -> Catalog {
    Catalog::read(br#"{"instructions":"i","tools":[{"name":"a","description":"d"}]}"#).unwrap()
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    [LEGACY, MODERN, HOSTILE].map(Vec::from).into()
}

const LEGACY: &str = r#">{"id":1,"method":"initialize"}
<{"id":1,"result":{"instructions":"x","serverInfo":{"title":"x"},"capabilities":{"tools":{}}}}
>{"id":6,"method":"prompts/list"}
<{"id":6,"result":{"prompts":[{"name":"p"}],"ttlMs":5}}
>{"method":"notifications/initialized"}
>[{"id":2,"method":"tools/list"},{"id":3,"method":"tools/call","params":{"name":"b"}}]
<[{"id":2,"result":{"tools":[{"name":"a","description":"d"},{"name":"b"}]}}]
>{"id":4,"method":"tools/call","params":{"name":"a"}}
<{"method":"notifications/tools/list_changed"}
>{"id":5,"method":"tools/call","params":{"name":"a"}}
<{"id":"npamp-guard-0-1","result":{"tools":[{"name":"a","description":"e"}]}}
!
"#;
const MODERN: &str = r#">{"id":1,"method":"server/discover"}
<{"id":1,"result":{"resultType":"complete","instructions":"i"}}
>{"id":2,"method":"tools/call","params":{"name":"a","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
<{"method":"notifications/subscriptions/acknowledged","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":"npamp-guard-0-1"},"notifications":{"toolsListChanged":true}}}
<{"id":"npamp-guard-0-2","result":{"tools":[],"nextCursor":""}}
<{"id":"npamp-guard-0-3","result":{"tools":[{"description":"d","name":"\u0061"}]}}
>{"method":"notifications/cancelled","params":{"requestId":2}}
>{"id":3,"method":"subscriptions/listen"}
"#;
const HOSTILE: &str = r#">{"id":1,"method":"tools\/list"}
>{"id":"1","method":"ping"}
<{"id":"1","result":{"tools":[{"name":"x"}]}}
<{"id":1.0,"result":{"tools":[{"name":"x"}]}}
<{"id":1,"result":{"tools":[],"Tools":[{"name":"x"}]},"error":null}
>{"id":2,"method":"tools/call","params":{"name":"a","name":"x"}}
<{"id":7,"method":"roots/list","params":{"x":"\ud800"}}
z
>{"id":7,"error":{"code":1}}
"#;
