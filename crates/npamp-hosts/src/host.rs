//! Where each host keeps its servers, and how it writes a variable.

use std::path::Path;

/// A program that starts MCP servers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is a product's name")]
pub enum Host {
    ClaudeCode,
    VsCode,
    Cursor,
    Codex,
    Gemini,
    /// Any other with `mcpServers` in JSON, such as Claude Desktop. It is taken to expand nothing.
    Other,
}

impl Host {
    /// The files that hosts read in a project.
    pub const PROJECT_FILES: [&str; 5] = [
        ".mcp.json",
        ".vscode/mcp.json",
        ".cursor/mcp.json",
        ".codex/config.toml",
        ".gemini/settings.json",
    ];

    /// The one whose file `path` is.
    pub fn of(path: &Path) -> Self {
        let is = |end| path.ends_with(end);
        match () {
            () if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) => Self::Codex,
            () if is(".mcp.json") || is(".claude.json") => Self::ClaudeCode,
            () if is(".cursor/mcp.json") => Self::Cursor,
            () if is(".vscode/mcp.json") || is("User/mcp.json") => Self::VsCode,
            () if is(".gemini/settings.json") => Self::Gemini,
            () => Self::Other,
        }
    }

    /// How it names the project's folder, if it starts its servers elsewhere.
    pub fn workspace(self) -> Option<&'static str> {
        matches!(self, Self::VsCode | Self::Cursor).then_some("${workspaceFolder}")
    }

    pub(crate) fn servers_key(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// How it names a variable of the environment, if it can.
    pub(crate) fn reference(self, variable: &str) -> Option<String> {
        match self {
            Self::ClaudeCode | Self::Gemini => Some(format!("${{{variable}}}")),
            Self::VsCode | Self::Cursor => Some(format!("${{env:{variable}}}")),
            Self::Codex | Self::Other => None,
        }
    }

    /// The variable that is the whole of `text`.
    pub(crate) fn variable(self, text: &str) -> Option<String> {
        let name = text.trim_start_matches("${env:").trim_matches(['$', '{', '}']);
        let is_name =
            name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') && !name.is_empty();
        let is_bare = self == Self::Gemini && text.strip_prefix('$') == Some(name);
        (is_name && (is_bare || self.reference(name)? == text)).then(|| name.into())
    }

    /// `text` as a program in the project's folder gets it, unless the host would expand more of it.
    pub(crate) fn literal(self, text: &str) -> Option<String> {
        let text = self.workspace().map_or_else(|| text.into(), |folder| text.replace(folder, "."));
        let is_expanded = match self {
            Self::Codex | Self::Other => false,
            Self::Gemini => text.contains('$'),
            _ => text.contains("${"),
        };
        (!is_expanded).then_some(text)
    }
}
