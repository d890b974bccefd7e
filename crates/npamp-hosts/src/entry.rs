//! What one server's entry says, with or without the guard in front.

use std::path::Path;

use serde_json::Value;

use crate::Host;

/// A server in a host's file. It may hold secrets, and so has no `Debug`.
#[derive(Clone, Eq, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Its key.
    pub name: String,
    /// The guard, if one stands in front of it.
    pub guarded: Option<Guarded>,
    /// Whether the host passes it over.
    pub is_off: bool,
    /// The server's command and arguments, or its URL. A word is `None` if only the host can expand it.
    pub words: Vec<Option<String>>,
    /// The server itself.
    pub launch: Result<Launch, Unfit>,
}

/// What a guard was told.
#[derive(Clone, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Guarded {
    /// The pin's name.
    pub pin: String,
    /// Its `--project`, as it is written.
    pub project: Option<String>,
    pub(crate) url: Option<String>,
    pub(crate) headers: Vec<Header>,
    /// How many of `args` are the guard's.
    pub(crate) own_args: usize,
}

/// How a server is started in the project's folder, or reached.
#[derive(Clone, Eq, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Launch {
    Command { argv: Vec<String>, variables: Vec<Variable> },
    Url { url: String, headers: Vec<Header> },
}

/// A variable that a host gives a server.
#[derive(Clone, Eq, PartialEq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its value, unless the host takes that from elsewhere.
    pub value: Option<String>,
}

/// A header whose value is in a variable. It displays as `--header` takes it.
#[derive(Clone, Eq, PartialEq)]
pub struct Header {
    pub(crate) name: String,
    /// Such as `Bearer`.
    pub(crate) scheme: Option<String>,
    pub(crate) variable: String,
}

/// Why no pin can say what an entry does.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Unfit {
    #[error("it has no command or URL, or one that is not text")]
    Shape,
    #[error("its command or URL has a variable that only the host expands")]
    Expansion,
    #[error("it has {0}, which a pin cannot follow")]
    Key(&'static str),
    #[error("its transport is not stdio or Streamable HTTP; the retired HTTP+SSE is not spoken")]
    Transport,
    #[error(
        "its header {0:?} is not a plain name with a variable of the environment for its value"
    )]
    Header(String),
}

impl Entry {
    pub(crate) fn read(host: Host, name: &str, server: &Value) -> Self {
        let is_off = match host {
            Host::Codex => server["enabled"] == false,
            Host::Other => server["disabled"] == true,
            _ => false,
        };
        let words = words(server);
        // With a URL beside it, the host may never start the command.
        let guarded =
            words.as_deref().filter(|_| url_key(server).is_none()).and_then(Guarded::read);
        let own = match (&guarded, &words) {
            (Some(Guarded { url: Some(url), .. }), _) => vec![&url[..]],
            (Some(guarded), Some(words)) => words[guarded.own_args + 1..].to_vec(),
            (None, Some(words)) => words.clone(),
            (_, None) => Vec::from_iter(url_key(server).and_then(|key| server[key].as_str())),
        };
        let literal = own.iter().map(|word| host.literal(word)).collect();
        let launch = check_keys(host, server).and_then(|()| match (&guarded, &words) {
            (Some(Guarded { url: Some(url), headers, .. }), _) => Ok(Launch::Url {
                url: host.literal(url).ok_or(Unfit::Expansion)?,
                headers: headers.clone(),
            }),
            (_, Some(_)) if url_key(server).is_none() => command(host, server, &own),
            _ => remote(host, server),
        });
        Self { name: name.into(), guarded, is_off, words: literal, launch }
    }
}

impl Guarded {
    fn read(words: &[&str]) -> Option<Self> {
        let is_program =
            |word: &str, name| Path::new(word).file_stem().is_some_and(|it| it == name);
        let is_start =
            |three: &[&str]| is_program(three[0], "npamp") && three[1..] == ["mcp", "guard"];
        let start = words.windows(3).position(is_start)?;
        if start > 0 && !LAUNCHERS.into_iter().any(|launcher| is_program(words[0], launcher)) {
            return None;
        }
        let mut rest = words[start + 3..].iter().copied();
        let mut guarded = Self::default();
        while let Some(word) = rest.next().filter(|word| *word != "--") {
            if !word.starts_with("--") {
                guarded.pin = word.into();
                continue;
            }
            match word.split_once('=').or_else(|| Some((word, rest.next()?)))? {
                ("--project", dir) => guarded.project = Some(dir.into()),
                ("--url", url) => guarded.url = Some(url.into()),
                ("--header", header) => guarded.headers.push(Header::parse(header)?),
                _ => {}
            }
        }
        guarded.own_args = words.len() - 1 - rest.len();
        (!guarded.pin.is_empty() && guarded.url.is_some() == (rest.len() == 0)).then_some(guarded)
    }
}

impl Header {
    fn parse(text: &str) -> Option<Self> {
        let (name, value) = text.split_once('=')?;
        let braced = value.strip_suffix('}').and_then(|start| start.split_once(" {"));
        let variable = braced.map_or(value, |(_, variable)| variable).into();
        Some(Self { name: name.into(), scheme: braced.map(|(scheme, _)| scheme.into()), variable })
    }

    fn of(host: Host, name: &str, value: &Value) -> Option<Self> {
        let value = value.as_str()?;
        let (scheme, reference) =
            value.split_once(' ').map_or((None, value), |(a, b)| (Some(a), b));
        let variable = host.variable(reference)?;
        let is_scheme =
            scheme.is_none_or(|it| it.chars().all(|letter| letter.is_ascii_alphabetic()));
        is_scheme.then(|| Self { name: name.into(), scheme: scheme.map(Into::into), variable })
    }
}

impl std::fmt::Display for Header {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, scheme, variable } = self;
        match scheme {
            Some(scheme) => write!(f, "{name}={scheme} {{{variable}}}"),
            None => write!(f, "{name}={variable}"),
        }
    }
}

pub(crate) fn url_key(server: &Value) -> Option<&'static str> {
    ["httpUrl", "url"].into_iter().find(|key| !server[key].is_null())
}

/// The command and its arguments.
pub(crate) fn words(server: &Value) -> Option<Vec<&str>> {
    let args = if server["args"].is_null() { &[] } else { &server["args"].as_array()?[..] };
    [&server["command"]].into_iter().chain(args).map(Value::as_str).collect()
}

fn check_keys(host: Host, server: &Value) -> Result<(), Unfit> {
    let is_set = |key: &&str| match &server[key] {
        Value::Null | Value::Bool(false) => false,
        Value::Object(members) => !members.is_empty(),
        _ => true,
    };
    if let Some(key) = UNFIT_KEYS.into_iter().find(is_set) {
        return Err(Unfit::Key(key));
    }
    let dir = server["cwd"].as_str().and_then(|dir| host.literal(dir));
    if !server["cwd"].is_null() && !matches!(dir.as_deref(), Some("." | "./")) {
        return Err(Unfit::Key("cwd"));
    }
    match server["type"].as_str() {
        None | Some("stdio" | "http" | "streamable-http") => Ok(()),
        Some(_) => Err(Unfit::Transport),
    }
}

fn command(host: Host, server: &Value, words: &[&str]) -> Result<Launch, Unfit> {
    let argv = words.iter().map(|word| host.literal(word).ok_or(Unfit::Expansion));
    let given = members(&server["env"]).map(|(name, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        Variable { name: name.clone(), value: host.literal(&text) }
    });
    let forwarded = server["env_vars"].as_array().into_iter().flatten();
    let forwarded = forwarded.filter_map(|it| it.as_str().or(it["name"].as_str()));
    let forwarded = forwarded
        .filter(|name| *name != HOME)
        .map(|name| Variable { name: name.into(), value: None });
    Ok(Launch::Command {
        argv: argv.collect::<Result<_, _>>()?,
        variables: given.chain(forwarded).collect(),
    })
}

fn remote(host: Host, server: &Value) -> Result<Launch, Unfit> {
    let url = url_key(server).and_then(|key| server[key].as_str()).ok_or(Unfit::Shape)?;
    let rivals = ["command", "args", "url"].into_iter().filter(|key| Some(*key) != url_key(server));
    if let Some(key) = rivals.into_iter().find(|key| server.get(key).is_some()) {
        return Err(Unfit::Key(key));
    }
    let mut headers = Vec::new();
    if let Some(variable) = server["bearer_token_env_var"].as_str() {
        headers.push(Header {
            name: "Authorization".into(),
            scheme: Some("Bearer".into()),
            variable: variable.into(),
        });
    }
    for (name, variable) in members(&server["env_http_headers"]) {
        let variable = variable.as_str().ok_or_else(|| Unfit::Header(name.clone()))?.into();
        headers.push(Header { name: name.clone(), scheme: None, variable });
    }
    for (name, value) in members(&server["headers"]) {
        headers.push(Header::of(host, name, value).ok_or_else(|| Unfit::Header(name.clone()))?);
    }
    // Each must read back from the guard's arguments.
    let is_word =
        |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    if let Some(odd) = headers.iter().find(|it| !is_word(&it.name) || !is_word(&it.variable)) {
        return Err(Unfit::Header(odd.name.clone()));
    }
    Ok(Launch::Url { url: host.literal(url).ok_or(Unfit::Expansion)?, headers })
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Codex gives a server only the variables that its entry names, and the guard needs this one.
pub(crate) const HOME: &str = "NPAMP_HOME";

/// Programs that may start the guard.
const LAUNCHERS: [&str; 4] = ["env", "pipx", "uv", "uvx"];

/// Each has the host do something for the server that the guard would not, or confines the guard too.
const UNFIT_KEYS: [&str; 9] = [
    "auth",
    "authProviderType",
    "envFile",
    "headersHelper",
    "http_headers",
    "oauth",
    "oauth_resource",
    "sandboxEnabled",
    "scopes",
];
