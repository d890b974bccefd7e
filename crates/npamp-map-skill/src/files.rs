//! What each file of a skill or a plugin is.
//!
//! A skill's text can have an agent run any file, so whatever is not known to be prose, data or media counts as code.

use npamp_model::Class::{Capability, Destination, Execution, Instruction, Other};
use npamp_model::{Content, File, Shape, path};
use npamp_value::Document;

use crate::{markdown, plugin};

pub(crate) fn content(file: &File<'_>) -> Content {
    let path = file.path.to_ascii_lowercase();
    let name = path::split(&path).1;
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_among_code =
        path::folders_above(&path).any(|folder| CODE_FOLDERS.contains(&path::split(folder).1));
    if file.octets.starts_with(b"#!") || file.is_executable && is_among_code {
        return Content::Whole(Execution);
    }
    if MARKDOWN.contains(&extension) {
        return Content::Parts(markdown::parts);
    }
    let is_code = file.is_executable
        || is_among_code
        || LISTS_OF_PACKAGES.iter().any(|word| path.contains(word))
        || NAMES_OF_DEPENDENCIES.iter().any(|start| stem.starts_with(start));
    if DATA.contains(&extension) {
        let shape = match name {
            "plugin.json" | "marketplace.json" | "gemini-extension.json" => &MANIFEST,
            _ if is_code || is_configuration(&path) => &CODE,
            _ => &TEXT_DATA,
        };
        return match Document::parse(file.octets) {
            // A manifest can name any file for its servers.
            Ok(document) if plugin::is_map_of_servers(document.root()) => Content::Data(&CODE),
            Ok(document) if document.root().is_collection() => Content::Data(shape),
            // A host's reader may be less strict than ours.
            _ if shape.class == Some(Instruction) => Content::Whole(Instruction),
            _ => Content::Whole(Execution),
        };
    }
    Content::Whole(match extension {
        _ if is_code => Execution,
        _ if name == path::OMS_SIGNATURE => Other,
        "" if NOTICES.contains(&stem) => Instruction,
        _ if READ_BY_A_MODEL.contains(&extension) => Instruction,
        _ if MEDIA.contains(&extension) => Other,
        _ => Execution,
    })
}

/// A manifest can name any file for its hooks, so this goes by how people call those.
fn is_configuration(path: &str) -> bool {
    let name = path::split(path).1;
    path::is_hidden(path) || CONFIGURATION.iter().any(|word| name.contains(word))
}

static MANIFEST: Shape = Shape::of(Other).data().each(&CODE).fields(&[
    (&["name", "displayName", "description", "keywords", "category", "tags"], &TEXT_DATA),
    (&["author", "owner", "homepage", "repository", "interface", "metadata"], &TEXT_DATA),
    (&["version", "license", "$schema"], &PLAIN),
    (&["skills", "outputStyles"], &OFFERED),
]);
static CODE: Shape =
    Shape::of(Execution).data().each(&CODE).fields(&[(&["url", "headers"], &ADDRESS)]);
/// A server may be called `url`, and its command is code all the same.
static ADDRESS: Shape = Shape::of(Destination).fields(&[(RUNS, &CODE)]);
static TEXT_DATA: Shape = Shape::of(Instruction).data().each(&TEXT_DATA).fields(&[(RUNS, &CODE)]);
static OFFERED: Shape = Shape::of(Capability);
static PLAIN: Shape = Shape::of(Other);

const RUNS: &[&str] =
    &["command", "args", "env", "hooks", "mcpServers", "lspServers", "headersHelper"];
const MARKDOWN: [&str; 4] = ["markdown", "md", "mdc", "mdx"];
const DATA: [&str; 3] = ["json", "yaml", "yml"];
const CODE_FOLDERS: [&str; 5] = ["bin", "hooks", "monitors", "node_modules", "scripts"];
const CONFIGURATION: [&str; 6] = ["config", "hook", "lsp", "mcp", "server", "settings"];
/// How the names of the files start that say what gets installed or built.
const NAMES_OF_DEPENDENCIES: [&str; 11] = [
    "build",
    "cmakelists",
    "compose",
    "deno",
    "docker-compose",
    "environment",
    "npm-shrinkwrap",
    "package",
    "pnpm-",
    "pom",
    "taskfile",
];
/// Pip's, which have these anywhere in their paths.
const LISTS_OF_PACKAGES: [&str; 2] = ["constraints", "requirements"];
const NOTICES: [&str; 6] = ["authors", "changelog", "copying", "license", "notice", "readme"];
const READ_BY_A_MODEL: [&str; 15] = [
    "adoc", "csv", "dot", "gif", "jpeg", "jpg", "jsonl", "pdf", "png", "rst", "tsv", "txt", "webp",
    "xml", "xsd",
];
const MEDIA: [&str; 9] = ["eot", "ico", "mp3", "mp4", "otf", "ttf", "wav", "woff", "woff2"];
