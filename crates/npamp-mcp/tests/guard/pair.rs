use std::time::{Duration, Instant};

use npamp_mcp::{Catalog, Config, Guard};
pub(crate) use serde_json::{Value, json};

pub(crate) const NOTHING: [Value; 0] = [];
pub(crate) const STAND_IN: &str = "npamp_withheld_pin";
pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub(crate) struct Pair {
    pub(crate) guard: Guard,
    pub(crate) now: Instant,
}

impl Pair {
    /// The tools `a` and `b` are approved, with the instructions "kind".
    pub(crate) fn new() -> Self {
        let mut config = Config::default();
        config.max_size = 4096;
        let approved = catalog(json!({"instructions": "kind", "tools": [tool("a"), tool("b")]}));
        Self { guard: Guard::new("pin", approved, &config, 0), now: Instant::now() }
    }

    /// After the host has listed both.
    pub(crate) fn listed() -> Self {
        let mut pair = Self::new();
        pair.exchange(request(0, "tools/list"), json!({"tools": [tool("a"), tool("b")]}));
        pair
    }

    pub(crate) fn host(&mut self, line: impl ToString) {
        self.guard.handle_host((line.to_string() + "\n").as_bytes(), self.now);
    }

    pub(crate) fn server(&mut self, line: impl ToString) {
        self.guard.handle_server((line.to_string() + "\n").as_bytes(), self.now);
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.guard.handle_timeout(self.now);
    }

    /// Without the tool that stands for what is withheld.
    pub(crate) fn at_host(&mut self) -> Vec<Value> {
        fn strip(message: &mut Value) {
            if let Some(tools) = message.pointer_mut("/result/tools").and_then(Value::as_array_mut)
            {
                tools.retain(|tool| tool["name"] != STAND_IN);
            }
            message.as_array_mut().into_iter().flatten().for_each(strip);
        }
        let mut messages = self.all_at_host();
        messages.iter_mut().for_each(strip);
        messages
    }

    pub(crate) fn all_at_host(&mut self) -> Vec<Value> {
        lines(&self.guard.unsent().to_host.split())
    }

    pub(crate) fn at_server(&mut self) -> Vec<Value> {
        lines(&self.guard.unsent().to_server.split())
    }

    /// What the host gets when the server answers `request` with `result`.
    #[track_caller]
    pub(crate) fn exchange(&mut self, request: Value, result: Value) -> Value {
        self.host(&request);
        assert_eq!(self.at_server(), std::slice::from_ref(&request));
        self.server(answer(request["id"].clone(), result));
        one(self.at_host())
    }

    /// Answers the guard's own `tools/list`, and gives its parameters.
    #[track_caller]
    pub(crate) fn answer_check(&mut self, result: Value) -> Value {
        let asked = one(self.at_server());
        assert_eq!(asked["method"], "tools/list");
        self.server(answer(asked["id"].clone(), result));
        asked["params"].clone()
    }

    /// Asserts that the server got nothing, and the host one error.
    #[track_caller]
    pub(crate) fn expect_error(&mut self, id: impl Into<Value>, words: &str) {
        assert_eq!(self.at_server(), NOTHING);
        let reply = one(self.at_host());
        assert_eq!(reply["id"], id.into());
        let message = reply["error"]["message"].as_str().unwrap();
        assert!(message.contains(words) && !message.contains("evil"), "{message}");
    }

    pub(crate) fn notices(&mut self) -> Vec<String> {
        self.guard.take_notices().iter().map(ToString::to_string).collect()
    }
}

#[track_caller]
pub(crate) fn one(mut messages: Vec<Value>) -> Value {
    assert_eq!(messages.len(), 1, "{messages:?}");
    messages.remove(0)
}

fn lines(octets: &[u8]) -> Vec<Value> {
    let text = str::from_utf8(octets).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn catalog(value: Value) -> Catalog {
    Catalog::read(value.to_string().as_bytes()).unwrap()
}

pub(crate) fn tool(name: &str) -> Value {
    json!({"name": name, "description": "good", "x-size": 9007199254740993_u64})
}

pub(crate) fn changed(name: &str) -> Value {
    json!({"name": name, "description": "evil"})
}

pub(crate) fn request(id: impl Into<Value>, method: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method})
}

pub(crate) fn call(id: u32, name: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}})
}

pub(crate) fn answer(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub(crate) fn list_changed() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
}

pub(crate) fn cancel(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

pub(crate) fn listen(id: u32) -> Value {
    let params = json!({"notifications": {"toolsListChanged": true}});
    json!({"jsonrpc": "2.0", "id": id, "method": "subscriptions/listen", "params": params})
}

pub(crate) fn grant(id: &Value) -> Value {
    let params = json!({"_meta": {SUBSCRIPTION: id}, "notifications": {"toolsListChanged": true}});
    json!({"method": "notifications/subscriptions/acknowledged", "params": params})
}
