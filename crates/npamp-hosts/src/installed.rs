//! The locks of skill installers. They say where each skill came from. Their hashes prove nothing, and are not read.

use std::collections::BTreeSet;

use npamp_value::{Document, Value};

use crate::Error;

/// A skill that an installer has put into a project.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Installed {
    /// The name of its folder.
    pub name: String,
    /// `None` unless it is one skill, copied from a git repository.
    pub origin: Option<InstalledFrom>,
    /// The folders of the project that may hold it, the installer's first choice first.
    pub folders: Vec<String>,
}

/// A folder of a git repository. Nothing here has been checked.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct InstalledFrom {
    /// The repository.
    pub url: String,
    /// The branch or tag.
    pub reference: Option<String>,
    /// The commit that was installed, if the lock has it.
    pub commit: Option<String>,
    /// The folder, if the lock has it.
    pub path: Option<String>,
}

impl Installed {
    /// The files that [`read`](Self::read) takes, from a project's top.
    pub const LOCKS: [&str; 2] = ["skills-lock.json", "apm.lock.yaml"];

    /// The skills of either kind of lock.
    pub fn read(octets: &[u8]) -> Result<Vec<Self>, Error> {
        let document = Document::parse(octets).map_err(|_| Error::Lock)?;
        let root = document.root();
        let version = |key| root.get(key)?.text();
        match (version("version"), version("lockfile_version")) {
            _ if !document.duplicate_keys().is_empty() => Err(Error::Lock),
            (Some("1"), None) => {
                Ok(root.get("skills").ok_or(Error::Lock)?.members().map(of_skills).collect())
            }
            (None, Some("1" | "2")) => Ok(items(root, "dependencies").map(of_apm).collect()),
            _ => Err(Error::Lock),
        }
    }
}

fn of_skills((name, skill): (&str, Value<'_>)) -> Installed {
    let text = |key| text(skill, key);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
    let words: Vec<_> = name.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
    let name = words.join("-").trim_matches(['.', '-']).to_ascii_lowercase();
    let source = text("sourceUrl").or(text("source"));
    let url = match text("sourceType") {
        Some("github") => source.map(|source| url_of(source, GITHUB)),
        Some("git" | "gitlab") => {
            source.filter(|source| source.contains(':')).map(|source| url_of(source, ""))
        }
        _ => None,
    };
    let folder_of = |file: &str| file.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    let origin = url.map(|url| InstalledFrom {
        url,
        reference: text("ref").map(Into::into),
        commit: None,
        path: text("skillPath").map(folder_of),
    });
    Installed {
        folders: SKILL_FOLDERS.map(|folder| format!("{folder}/{name}")).into(),
        name,
        origin,
    }
}

/// apm rewrites whatever is not a skill as it deploys it, so only a skill can match its origin.
fn of_apm(package: Value<'_>) -> Installed {
    let text = |key| text(package, key);
    let skill_folder = |file: Value<'_>| {
        let (start, rest) = file.as_str()?.split_once("/skills/")?;
        Some((rest.split('/').next()?.to_owned(), start.to_owned()))
    };
    let deployed: BTreeSet<_> = items(package, "deployed_files").filter_map(skill_folder).collect();
    let repository = text("repo_url").unwrap_or_default();
    let own_name =
        text("virtual_path").unwrap_or(repository).rsplit('/').next().unwrap_or_default();
    let name = deployed.first().map_or(own_name, |(name, _)| name).to_owned();
    let is_skill = matches!(text("package_type"), Some("claude_skill" | "hybrid"));
    let is_from_git =
        text("source").is_none() && text("registry_prefix").is_none() && !repository.is_empty();
    let port = text("port").map(|port| format!(":{port}")).unwrap_or_default();
    let host = format!("{}{port}", text("host").unwrap_or(GITHUB));
    let origin = (is_skill && is_from_git).then(|| InstalledFrom {
        url: url_of(repository.strip_prefix(&format!("{host}/")).unwrap_or(repository), &host),
        reference: text("resolved_ref").map(Into::into),
        commit: text("resolved_commit").map(Into::into),
        path: Some(text("virtual_path").unwrap_or_default().into()),
    });
    let starts = deployed
        .iter()
        .map(|(_, start)| format!("{start}/skills"))
        .chain(SKILL_FOLDERS.map(Into::into));
    Installed { folders: starts.map(|start| format!("{start}/{name}")).collect(), name, origin }
}

/// `source` is a URL, an address as scp has it, or a path on `host`.
fn url_of(source: &str, host: &str) -> String {
    match source.split_once(':') {
        None => format!("https://{host}/{source}"),
        Some((_, rest)) if rest.starts_with("//") => source.into(),
        Some((login, path)) => format!("ssh://{login}/{path}"),
    }
}

fn text<'a>(map: Value<'a>, key: &str) -> Option<&'a str> {
    let value = map.get(key).filter(|value| value.kind() != npamp_value::Kind::Null)?;
    value.text().filter(|text| !text.is_empty())
}

fn items<'a>(map: Value<'a>, key: &str) -> impl Iterator<Item = Value<'a>> {
    map.get(key).into_iter().flat_map(Value::items)
}

const GITHUB: &str = "github.com";
const SKILL_FOLDERS: [&str; 7] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".github/skills",
    ".windsurf/skills",
];
