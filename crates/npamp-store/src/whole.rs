//! The files of a folder that is taken whole.
//!
//! A walk sorts each name into one of three: a file of the folder, something left out (by git's
//! ignore files, or as another tool's), and npamp's own proofs and state. Only the last goes
//! unmentioned, so it is told by exact names and places. In a stored folder a stranger wrote the
//! ignore files, and they hide nothing.

use bytes::Bytes;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use npamp_model::path::{OMS_SIGNATURE, is_bytecode, is_hidden, is_housekeeping};
use npamp_model::{Listing, ListingError, path};
use npamp_trust::{KeyBinding, Signed};

use crate::error::Cause;
use crate::files::Wanted;
use crate::index::Index;
use crate::proofs::MAX_STATEMENT_LEN;
use crate::view::View;
use crate::{Error, layout};

#[derive(Default)]
pub(crate) struct Walk {
    /// Sorted. A link to a folder is among them, and is not entered.
    pub(crate) files: Vec<String>,
    /// The files and folders that a reader would find there, and that no release has.
    pub(crate) left_out: Vec<String>,
    /// The main document, once that is known.
    main: Option<String>,
    folder_count: usize,
    /// The folder's path in its git repository.
    in_repository: String,
    /// Those that apply where the walk is, the outermost first.
    ignores: Vec<Gitignore>,
}

impl Walk {
    /// Of the folder whose release is named after `anchor`.
    pub(crate) fn of(view: &mut View<'_>, anchor: &str, main: Option<&str>) -> Result<Self, Error> {
        let mut walk = Self { main: main.map(Into::into), ..Self::default() };
        if view.is_work_tree() {
            walk.read_repository(view)?;
        }
        walk.folder(view, "", anchor)?;
        walk.files.sort();
        Ok(walk)
    }

    /// The file that a reader would start with, which is one of `entries` if it has any.
    pub(crate) fn main(&self, entries: &[&str]) -> Option<&String> {
        let rank = |path: &&String| {
            let usual =
                entries.iter().chain(&USUAL_MAINS).position(|it| path.eq_ignore_ascii_case(it));
            let is_inner_entry = entries.contains(&path::split(path).1);
            (
                usual.unwrap_or(usize::MAX),
                !is_inner_entry,
                is_hidden(path),
                path.matches('/').count(),
            )
        };
        self.files.iter().min_by_key(rank)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }

    /// Takes the ignore files of the repository that holds the folder, from its top down.
    fn read_repository(&mut self, view: &mut View<'_>) -> Result<(), Error> {
        let Some(height) = view.height_of_repository() else { return Ok(()) };
        self.in_repository = view.path_from_above(height).unwrap_or_default();
        let up = |height| "../".repeat(height);
        self.ignores.push(read_ignore(view, &format!("{}.git/info/exclude", up(height)), "")?);
        let dirs = [""].into_iter().chain(path::folders_above(&self.in_repository));
        for (dir, height) in dirs.zip((1..=height).rev()) {
            self.ignores.push(read_ignore(view, &format!("{}.gitignore", up(height)), dir)?);
        }
        Ok(())
    }

    fn folder(&mut self, view: &mut View<'_>, dir: &str, anchor: &str) -> Result<(), Error> {
        let names = view.select(dir, Wanted::Any)?;
        let base = path::join(&self.in_repository, dir);
        self.ignores.push(read_ignore(view, &path::join(dir, ".gitignore"), &base)?);
        for name in &names {
            let path = path::join(dir, name);
            let is_of_main = |main: &String| *main != path && is_proof_of(view, main, &path);
            if self.main.as_ref().is_some_and(is_of_main)
                || is_ours(view, &path, anchor) && !only_seems_a_binding(view, &path)
            {
                continue;
            }
            // Nothing checks the proofs of another file, so they may hold any text.
            let is_beside_sibling = |(dot, _)| {
                let stem = &name[..dot];
                names.binary_search_by(|it| it.as_str().cmp(stem)).is_ok()
                    && is_proof_of(view, stem, name)
            };
            let is_left_out = is_housekeeping(name)
                || name.match_indices('.').any(is_beside_sibling)
                || PROJECT_FILES.contains(&&path[..])
                || self.is_ignored(&path, false);
            if is_left_out { &mut self.left_out } else { &mut self.files }.push(path);
        }
        self.folder_count += 1;
        if self.files.len().max(self.folder_count) > Listing::MAX_FILES {
            return Err(Error::Listing { path: view.show(""), cause: ListingError::TooManyFiles });
        }
        for name in view.folders(dir)? {
            let path = path::join(dir, &name);
            let is_own = path != OMS_SIGNATURE && is_ours(view, &path, anchor);
            if is_own || path == layout::OUR_FOLDER && view.has(Index::PATH)? {
                continue;
            }
            let is_ignored =
                self.is_ignored(&path, true) || !view.is_stored() && is_bytecode(&path);
            if is_housekeeping(&name) || is_ignored || is_output(view, &path)? {
                self.left_out.push(path);
            } else if view.resolve(&path).as_ref() != Some(&path) {
                self.files.push(path);
            } else {
                self.folder(view, &path, anchor)?;
            }
        }
        self.ignores.pop();
        Ok(())
    }

    /// The innermost file that says anything of `path` decides.
    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let path = format!("/{}", path::join(&self.in_repository, path));
        let mut verdicts = self.ignores.iter().rev().map(|ignore| ignore.matched(&path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// Whether `path` is or lies in `.env` or one like it, and is no template for that.
pub(crate) fn is_environment(path: &str) -> bool {
    path.to_ascii_lowercase().split('/').any(|name| {
        let is_template =
            [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
        let is_variant = [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
        name.ends_with(".env") || [".envrc", ".netrc"].contains(&name) || is_variant && !is_template
    })
}

fn is_ours(view: &View<'_>, path: &str, anchor: &str) -> bool {
    if OWN_NAMES.contains(&path) || crate::contents::is_waiting_room(path) {
        return true;
    }
    let is_shared = match view.is_stored() {
        true => layout::is_shared(path) || layout::is_bound_here(path) || path == layout::VIEW,
        false => !path.contains('/') && Wanted::KeyOrStatement.matches(path),
    };
    is_shared || path != anchor && layout::belongs_to(anchor, path)
}

/// Whether the publisher's own file has a name that is reserved for key bindings.
fn only_seems_a_binding(view: &mut View<'_>, path: &str) -> bool {
    let is_none = |json: Bytes| Signed::<KeyBinding>::from_json(&json).is_err();
    path::ends_with(path, layout::BINDING)
        && !layout::is_shared(path)
        && !layout::is_bound_here(path)
        && view.read(path, MAX_STATEMENT_LEN).is_ok_and(is_none)
}

/// In a publisher's folder, a file may have been published on its own too.
fn is_proof_of(view: &View<'_>, document: &str, name: &str) -> bool {
    layout::proof_file(document, name).is_some()
        || !view.is_stored() && layout::belongs_to(document, name)
}

/// Whether the folder `dir` is an export, or the pins of a project that is this folder.
fn is_output(view: &mut View<'_>, dir: &str) -> Result<bool, Error> {
    Ok(view.has(&path::join(dir, Index::PATH))? || dir == "pinned" && view.has(PROJECT_FILES[0])?)
}

/// The patterns in the file `path`, which start in `base`. One that cannot be read may have been
/// meant to keep something private.
fn read_ignore(view: &mut View<'_>, path: &str, base: &str) -> Result<Gitignore, Error> {
    if !view.is_work_tree() || !view.has(path)? {
        return Ok(Gitignore::empty());
    }
    let octets = view.read_anywhere(path, MAX_IGNORE_LEN)?;
    let unreadable = |reason: String| Cause::Pattern(reason).about(view.show(path));
    let text = str::from_utf8(&octets).map_err(|_| unreadable("it is not UTF-8 text".into()))?;
    let mut builder = GitignoreBuilder::new(format!("/{base}"));
    for line in text.trim_start_matches('\u{feff}').lines() {
        // To git a brace is a letter like any other, and to this library it starts a choice.
        let line =
            line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
        builder.add_line(None, &line).map_err(|error| unreadable(error.to_string()))?;
    }
    builder.build().map_err(|error| unreadable(error.to_string()))
}

/// At the top of the folder.
const OWN_NAMES: [&str; 8] = [
    OMS_SIGNATURE,
    ".git",
    ".gitattributes",
    ".npamp",
    ".npamp-lock",
    ".npamp-aside",
    ".npamp-commit",
    ".npamp-switching",
];
const PROJECT_FILES: [&str; 2] = ["npamp.toml", "npamp.lock"];
const USUAL_MAINS: [&str; 4] = ["SKILL.md", "AGENTS.md", "llms.txt", "README.md"];
const MAX_IGNORE_LEN: u64 = 1 << 20;
