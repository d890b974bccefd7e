//! The edits that put the guard in front of a server, and those that undo them.

use serde_json::{Map, Value};

use crate::Host;
use crate::entry::{Guarded, HOME, Header, Launch, url_key, words};

/// How a host is to start the guard.
pub struct Guard {
    /// `npamp`, or its path.
    pub program: String,
    /// The pin's name.
    pub pin: String,
    /// The project's folder, unless the host starts its servers there.
    pub project: Option<String>,
}

/// A change to one key of an entry. A list or a table is made when it is needed, and goes when it is empty.
pub(crate) enum Edit {
    /// The key `to` takes the place of `from`.
    Replace {
        from: &'static str,
        to: &'static str,
        text: String,
    },
    Remove(&'static str),
    Prepend(&'static str, Vec<String>),
    DropFirst(&'static str, usize),
    SetIn {
        table: &'static str,
        key: String,
        text: String,
    },
    RemoveIn {
        table: &'static str,
        key: String,
    },
}

pub(crate) fn guarding(host: Host, server: &Value, launch: &Launch, guard: &Guard) -> Vec<Edit> {
    let mut args = vec!["mcp".into(), "guard".into(), guard.pin.clone()];
    args.extend(guard.project.iter().flat_map(|dir| ["--project".into(), dir.clone()]));
    let from = url_key(server).unwrap_or("command");
    let written = server[from].as_str().unwrap_or_default().to_owned();
    let mut edits = vec![Edit::Replace { from, to: "command", text: guard.program.clone() }];
    let mut forwarded = vec![HOME.to_owned()];
    match launch {
        Launch::Command { .. } => args.extend(["--".into(), written]),
        Launch::Url { headers, .. } => {
            args.extend(["--url".into(), written]);
            args.extend(headers.iter().flat_map(|header| ["--header".into(), header.to_string()]));
            edits.extend(retyped(server, "stdio"));
            edits.extend(HEADER_KEYS.map(Edit::Remove));
            // Hosts keep variables that look like secrets from a program, unless its entry names them.
            for Header { variable, .. } in headers {
                let named = host.reference(variable);
                edits.extend(named.map(|text| Edit::SetIn {
                    table: "env",
                    key: variable.clone(),
                    text,
                }));
                forwarded.push(variable.clone());
            }
        }
    }
    edits.insert(1, Edit::Prepend("args", args));
    if host == Host::Codex {
        edits.push(Edit::Prepend("env_vars", forwarded));
    }
    edits
}

pub(crate) fn restoring(host: Host, server: &Value, guarded: &Guarded) -> Vec<Edit> {
    let Some(url) = &guarded.url else {
        let words = words(server).unwrap_or_default();
        let text = words.get(guarded.own_args + 1).copied().unwrap_or_default().into();
        let has_home = server["env_vars"][0] == HOME;
        return vec![
            Edit::Replace { from: "command", to: "command", text },
            Edit::DropFirst("args", guarded.own_args + 1),
            Edit::DropFirst("env_vars", has_home.into()),
        ];
    };
    let to = if host == Host::Gemini && server["type"].is_null() { "httpUrl" } else { "url" };
    let mut edits = vec![
        Edit::Replace { from: "command", to, text: url.clone() },
        Edit::Remove("args"),
        Edit::Remove("env_vars"),
    ];
    edits.extend(retyped(server, "http"));
    for Header { name, scheme, variable } in guarded.headers.iter().cloned() {
        edits.push(match (host.reference(&variable), scheme) {
            (Some(reference), scheme) => {
                let text =
                    scheme.map_or(reference.clone(), |scheme| format!("{scheme} {reference}"));
                Edit::SetIn { table: "headers", key: name, text }
            }
            (None, None) => {
                Edit::SetIn { table: "env_http_headers", key: name, text: variable.clone() }
            }
            (None, Some(_)) => Edit::Replace { from: BEARER, to: BEARER, text: variable.clone() },
        });
        if server["env"].as_object().is_some_and(|env: &Map<_, _>| env.contains_key(&variable)) {
            edits.push(Edit::RemoveIn { table: "env", key: variable });
        }
    }
    edits
}

fn retyped(server: &Value, transport: &str) -> Option<Edit> {
    server["type"].is_string().then(|| Edit::Replace {
        from: "type",
        to: "type",
        text: transport.into(),
    })
}

const BEARER: &str = "bearer_token_env_var";
/// Codex refuses these beside a command.
const HEADER_KEYS: [&str; 4] = ["headers", BEARER, "env_http_headers", "http_headers"];
