//! The files about MCP servers: a catalog, and a host's configuration.

use std::path::Path;

use npamp_hosts::{Config, Guard, Host};
use npamp_mcp::Catalog;

/// Two catalogs, a line each. What an approval writes reads back, and leaves nothing more to approve.
pub fn catalog(input: &[u8]) {
    let mut catalogs = input.split(|&octet| octet == b'\n').map(Catalog::read);
    let (Some(Ok(approved)), Some(Ok(offered))) = (catalogs.next(), catalogs.next()) else {
        return;
    };
    let next = approved.joined(&offered);
    assert_eq!(next.joined(&offered), next);
    assert_eq!(next.narrowed_to(&offered), offered);
    let is_shown = approved.stages(&next).windows(2).any(|pair| pair[0] != pair[1]);
    assert_eq!(is_shown, next != approved);
    // A definition may be too deep for its place in the file.
    if let Ok(json) = next.to_json(usize::MAX) {
        assert_eq!(Catalog::read(&json).unwrap(), next);
    }
}

/// With the guard in front and after its removal, the file parses, and the server is the same.
pub fn hosts(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    for host in Host::PROJECT_FILES.map(|path| Host::of(Path::new(path))) {
        let Ok(config) = Config::parse(host, text) else { continue };
        for entry in config.entries().into_iter().take(4) {
            let mut config = Config::parse(host, text).unwrap();
            let guard = Guard { program: "npamp".into(), pin: "pin".into(), project: None };
            if config.guard(&entry, &guard).is_err() {
                continue;
            }
            let mut config = Config::parse(host, &config.to_string()).unwrap();
            let guarded = config.entries().into_iter().find(|it| it.name == entry.name).unwrap();
            assert!(guarded.guarded.is_some() && guarded.launch == entry.launch);
            if config.restore(&guarded).is_ok() {
                assert!(
                    Config::parse(host, &config.to_string()).unwrap().entries().contains(&entry)
                );
            }
        }
    }
}

pub(crate) fn catalog_seeds() -> Vec<Vec<u8>> {
    vec![CATALOGS.into()]
}

pub(crate) fn host_seeds() -> Vec<Vec<u8>> {
    vec![JSON.into(), TOML.into()]
}

pub(crate) fn route_seeds() -> Vec<Vec<u8>> {
    vec![EXCHANGES.into()]
}

const CATALOGS: &str = r#"{"title":"t","tools":[{"name":"a","inputSchema":{"enum":[1,2]}},{"name":"b"}]}
{"tools":[{"name":"a"}],"skills":[{"uri":"s"}],"otherForms":{"title":["u"],"tools":[{"name":"a","x":1}]}}"#;
const JSON: &str = r#"{"mcpServers": { // Ours.
  "a": {"command": "a", "args": ["b",], "env": {"K": "${K}"}},
  "b": {"type": "http", "url": "https://a.example", "headers": {"A": "Bearer ${T}"}}}}"#;
const TOML: &str = r#"[mcp_servers]
a = { command = "a", args = ["b"], env_vars = ["K"] }
[mcp_servers.b] # Ours.
url = "https://a.example"
bearer_token_env_var = "T"
env_http_headers.A = "B"
"#;
const EXCHANGES: &str = r#"{"id":1,"method":"initialize"}
{"id":1,"result":{"protocolVersion":"2025-11-25"}}
{"id":2,"method":"tools/list"}
{"id":2,"result":{"tools":[{"name":"a","inputSchema":{"properties":{"b":{"type":"string","x-mcp-header":"B"}}}}]}}
{"id":3,"method":"tools/call","params":{"name":"a","arguments":{"b":"c"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}
Basic realm="a", Bearer scope="a b", resource_metadata="https://a.example/m"
"#;
