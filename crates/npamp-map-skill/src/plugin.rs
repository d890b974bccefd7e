//! The JSON files of plugins: marketplaces, and the servers that a plugin starts.

use npamp_model::{Member, path};
use npamp_value::{Document, Value};

use crate::floating_package;

/// The plugins of a `marketplace.json`, less those from a source that is no git repository.
pub(crate) fn of_marketplace(octets: &[u8]) -> Vec<Member> {
    let Ok(document) = Document::parse(octets) else { return Vec::new() };
    let plugins = document.root().get("plugins");
    plugins.iter().flat_map(|plugins| plugins.items()).filter_map(member).collect()
}

/// A remark on each server in the file at `path` whose command takes whatever version is the latest.
pub(crate) fn floating_servers(path: &str, octets: &[u8]) -> Vec<String> {
    let Ok(document) = Document::parse(octets) else { return Vec::new() };
    let root = document.root();
    let maps = [root.get("mcpServers"), root.get("lspServers"), Some(root)];
    let remark = |(name, server): (&str, Value<'_>)| {
        let arguments =
            server.get("args").into_iter().flat_map(Value::items).filter_map(Value::text);
        let argv: Vec<_> = [server.get("command")?.text()?].into_iter().chain(arguments).collect();
        Some(format!("the server {name:.100?} in {path} runs {:.200?}", floating_package(&argv)?))
    };
    maps.into_iter().flatten().flat_map(Value::members).filter_map(remark).collect()
}

/// Whether `root` has servers by name, with no `mcpServers` around them.
pub(crate) fn is_map_of_servers(root: Value<'_>) -> bool {
    let is_remote = |server: Value<'_>| {
        let transport = server.get("type").and_then(Value::as_str).unwrap_or_default();
        server.get("url").is_some()
            && (server.get("headers").is_some() || ["http", "sse", "ws"].contains(&transport))
    };
    root.members().any(|(_, server)| server.get("command").is_some() || is_remote(server))
}

fn member(plugin: Value<'_>) -> Option<Member> {
    let source = plugin.get("source")?;
    if let Some(relative) = source.as_str() {
        let is_partly_outside =
            ["hooks", "mcpServers", "lspServers"].iter().any(|key| plugin.get(key).is_some());
        return Some(Member::Local { path: path::normalise("", relative), is_partly_outside });
    }
    let text = |key| source.get(key)?.as_str();
    let repository = text("url").or(text("repo"))?;
    let host = if repository.contains(':') { "" } else { "https://github.com/" };
    let reference = text("ref").map(|it| format!("@{it}")).unwrap_or_default();
    let folder = text("path").map(|it| format!("#subdirectory={it}")).unwrap_or_default();
    Some(Member::Remote(format!("git+{host}{repository}{reference}{folder}")))
}
