//! Where a pin's files lie in its project. Everything here blocks.
//!
//! That is `pinned/NAME`, or else each path of `into`, which gets only what the publisher made. The marker,
//! the listing and npamp's own proofs then lie in `pinned/.proofs/NAME`. The paths come from a
//! clone's files, so each is checked, and no link on the way to one is followed.

use std::path::{Component, Path, PathBuf};

use npamp_model::path::{self, folders_above, is_housekeeping};
use npamp_store::{FileSet, Scan, layout, read_file};

use super::lock::{Entry, Lock};
use super::manifest::Manifest;
use super::pin::canonical;
use super::pinned::FOLDER;
use super::terms::Terms;
use super::toml_file;
use crate::mappings::Skill;
use crate::{Mapping, PinError, Result};

#[derive(Clone, PartialEq)]
pub(super) struct Place {
    root: PathBuf,
    /// From there.
    pub(super) path: String,
    holds: Holds,
}

#[derive(Clone, PartialEq)]
enum Holds {
    All,
    Records,
    Content,
    /// It is itself the pin's one file, which has this path in the lock.
    One(String),
}

/// Each place of a pin. The first has the file to give an agent.
pub(super) fn of(root: &Path, name: &str, entry: &Entry) -> Vec<Place> {
    let place = |path: &str, holds| Place {
        root: root.into(),
        path: path.trim_end_matches('/').into(),
        holds,
    };
    let own = own_folder(name, &entry.policy);
    if entry.policy.into.is_empty() {
        return vec![place(&own, Holds::All)];
    }
    let content: Vec<_> = entry.files.keys().filter(|path| !layout::is_record(path)).collect();
    let holds = |path: &str| match content[..] {
        [only] if entry.mapping != Skill.name() && may_be_file(path, only) => {
            Holds::One(only.clone())
        }
        _ => Holds::Content,
    };
    let kept_in = entry.policy.into.iter().map(|path| place(path, holds(path)));
    kept_in.chain([place(&own, Holds::Records)]).collect()
}

/// The folder that has a pin's marker and proofs, from the project's top.
pub(super) fn own_folder(name: &str, terms: &Terms) -> String {
    if terms.into.is_empty() {
        format!("{FOLDER}/{name}")
    } else {
        format!("{FOLDER}/{PROOFS}/{name}")
    }
}

impl Place {
    /// Whether the pin's file at `path` belongs here.
    pub(super) fn takes(&self, path: &str) -> bool {
        match &self.holds {
            Holds::All => true,
            Holds::Records => layout::is_record(path),
            Holds::Content => !layout::is_record(path),
            Holds::One(only) => only == path,
        }
    }

    /// Whether `into` names it.
    pub(super) fn is_named(&self) -> bool {
        matches!(self.holds, Holds::Content | Holds::One(_))
    }

    /// Where it has the pin's file at `path`, from the project's top. The path `""` is the place itself.
    pub(super) fn locate(&self, path: &str) -> String {
        if path.is_empty() || self.is_file() {
            self.path.clone()
        } else {
            path::join(&self.path, path)
        }
    }

    /// The folder that its files lie in.
    pub(super) fn dir(&self) -> PathBuf {
        self.root.join(if self.is_file() { path::split(&self.path).0 } else { &self.path })
    }

    /// What is there, by the paths that the lock would have. A file that belongs elsewhere is among the others.
    pub(super) fn scan(&self, room: u64) -> Result<Scan> {
        self.require_no_link()?;
        let whole = self.root.join(&self.path);
        let mut scan = match &self.holds {
            Holds::One(only) => FileSet::scan_one(&whole, only, room)?,
            _ => FileSet::scan(&whole, room)?,
        };
        if !self.is_file() && whole.exists() && !whole.is_dir() {
            scan.others.push(String::new());
        }
        scan.others.extend(
            scan.files.iter().filter(|(path, _)| !self.takes(path)).map(|(path, _)| path.into()),
        );
        scan.files.retain(|path| self.takes(path));
        Ok(scan)
    }

    /// Makes it hold its share of `files`, and nothing else.
    pub(super) fn write(&self, files: &FileSet) -> Result<()> {
        self.require_no_link()?;
        let whole = self.root.join(&self.path);
        if let Holds::One(only) = &self.holds {
            return Ok(files.replace_one(only, &whole)?);
        }
        let mut share = files.clone();
        share.retain(|path| self.takes(path));
        Ok(share.replace(&whole)?)
    }

    /// A link that is the place itself is removed, and not followed.
    pub(super) fn remove(&self) -> Result<()> {
        Self { path: path::split(&self.path).0.into(), ..self.clone() }.require_no_link()?;
        Ok(FileSet::remove(&self.root.join(&self.path))?)
    }

    pub(super) fn exists(&self) -> bool {
        self.root.join(&self.path).exists()
    }

    pub(super) fn is_link(&self) -> bool {
        self.root.join(&self.path).is_symlink()
    }

    pub(super) fn require_no_link(&self) -> Result<(), PinError> {
        let steps =
            folders_above(&self.path).chain([&self.path[..]]).filter(|step| !step.is_empty());
        steps
            .map(|step| self.root.join(step))
            .find(|it| it.is_symlink())
            .map_or(Ok(()), |link| Err(PinError::Link(link)))
    }

    /// Whether its name says that it is a file like `main`, though it has to be a folder.
    pub(super) fn is_misnamed(&self, main: &str) -> bool {
        let extension = |path| Path::new(path).extension().map(|it| it.to_ascii_lowercase());
        self.holds == Holds::Content
            && extension(main).is_some_and(|own| Some(own) == extension(&self.path))
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self.holds, Holds::One(_))
    }

    /// The line of a `.gitattributes` that keeps git from rewriting it.
    fn attributes(&self) -> String {
        let pattern = format!("/{}{}", self.path, if self.is_file() { "" } else { "/**" });
        let quote = if pattern.contains(' ') { "\"" } else { "" };
        format!("{quote}{pattern}{quote} -text -ident")
    }
}

/// `path` as `npamp.toml` has it: from the project's top, past any link, and with a final `/` if it must be a folder.
pub(super) fn declared(path: &Path, root: &Path) -> Result<String> {
    let whole = std::path::absolute(path).map_err(crate::Error::System)?;
    let there = whole.ancestors().find(|start| start.exists()).unwrap_or(&whole);
    let real = canonical(there)?.join(whole.strip_prefix(there).unwrap_or(Path::new("")));
    let inside = real.strip_prefix(root).unwrap_or(&real);
    let name = |part: Component<'_>| part.as_os_str().to_string_lossy().into_owned();
    let written = inside.components().map(name).collect::<Vec<_>>().join("/").replace("//", "/");
    let is_folder = real.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let could_be_file = path::split(&written).1.contains('.');
    Ok(if is_folder && could_be_file { written + "/" } else { written })
}

/// Why a pin cannot be kept at `path`, if it cannot.
pub(super) fn check(path: &str) -> Result<(), String> {
    let trimmed = path.strip_suffix('/').unwrap_or(path);
    let names = || trimmed.split('/');
    let top = path::top_name(trimmed).to_lowercase();
    // Brackets would make a pattern of it for git, and Windows has a short name for `.git`. macOS passes over some invisible characters.
    let is_odd = |name: &str| {
        path::why_not_on_windows(name).is_some()
            || name.contains(|c: char| "[]\\~".contains(c) || c.escape_debug().len() > 2)
    };
    let reason = if names().any(|name| matches!(name, "" | "." | "..")) {
        "is not a place inside the project"
    } else if names().any(is_housekeeping)
        || [FOLDER, Manifest::NAME, Lock::NAME].contains(&&top[..])
    {
        "is git's or npamp's own"
    } else if names().any(is_odd) {
        "has a name that not every system can store"
    } else {
        return Ok(());
    };
    Err(format!("into {path:.200?} {reason}"))
}

/// Why these pins cannot all be kept where they say, if one place is or lies in another.
pub(super) fn check_apart<'a>(
    pins: impl Iterator<Item = (&'a String, &'a Entry)>,
) -> Result<(), String> {
    let folded = |path: &String| format!("{}/", path.trim_end_matches('/').to_lowercase());
    let mut places: Vec<_> = pins
        .flat_map(|(name, entry)| entry.policy.into.iter().map(move |it| (folded(it), name)))
        .collect();
    places.sort();
    match places.array_windows().find(|[outer, inner]| inner.0.starts_with(&outer.0)) {
        Some([(path, one), (_, other)]) => {
            Err(format!("{one} and {other} would both be kept in {path:.200?}"))
        }
        None => Ok(()),
    }
}

/// Keeps git from rewriting line endings in the places `now`, and takes out the lines of those `before`.
pub(super) fn write_attributes(root: &Path, before: &[Place], now: &[Place]) -> Result<()> {
    let lines = |places: &[Place]| {
        Vec::from_iter(places.iter().filter(|it| it.is_named()).map(Place::attributes))
    };
    let (before, mut wanted) = (lines(before), lines(now));
    if before.is_empty() && wanted.is_empty() {
        return Ok(());
    }
    let file = root.join(ATTRIBUTES);
    let old = if file.is_file() { read_file(&file, toml_file::MAX_LEN)? } else { Vec::new() };
    let old =
        String::from_utf8(old).map_err(|_| toml_file::malformed(&file, "it is not UTF-8 text"))?;
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let is_among = |lines: &[String], line: &str| lines.iter().any(|it| it == line.trim_end());
    let mut new: String = old
        .split_inclusive('\n')
        .filter(|line| !is_among(&before, line) || is_among(&wanted, line))
        .collect();
    wanted.retain(|line| old.lines().all(|present| present != line));
    if !wanted.is_empty() && !new.is_empty() && !new.ends_with('\n') {
        new += line_end;
    }
    new.extend(wanted.iter().flat_map(|line| [line, line_end]));
    match new {
        _ if new == old => Ok(()),
        _ if new.is_empty() => Ok(FileSet::remove(&file)?),
        _ => toml_file::write(&file, &new),
    }
}

fn may_be_file(path: &str, only: &str) -> bool {
    let name = path::split(path).1;
    name.contains('.') || name == only
}

pub(super) const ATTRIBUTES: &str = ".gitattributes";
const PROOFS: &str = ".proofs";
