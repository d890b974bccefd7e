//! The files of a folder that is taken whole.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use npamp_trust::{Listing, ListingError, is_hidden, is_housekeeping};

use crate::cause::Cause;
use crate::index::Index;
use crate::view::View;
use crate::wanted::Wanted;
use crate::{Error, layout};

/// Every file but git's and npamp's own, and those that a `.gitignore` in the folder names.
///
/// In a stored folder a stranger wrote the `.gitignore`, and it hides nothing.
pub(crate) fn files(view: &mut View<'_>) -> Result<Vec<String>, Error> {
    let mut walk = Walk { files: Vec::new(), folder_count: 0, ignores: Vec::new() };
    walk.folder(view, "")?;
    walk.files.sort();
    Ok(walk.files)
}

/// The file that a reader would start with.
pub(crate) fn main_among(files: &[String]) -> Option<&String> {
    let rank = |path: &&String| {
        let usual = USUAL_MAINS.iter().position(|usual| path.eq_ignore_ascii_case(usual));
        (usual.unwrap_or(USUAL_MAINS.len()), is_hidden(path), path.matches('/').count())
    };
    files.iter().min_by_key(rank)
}

/// Whether the file at `path` is `.env` or one like it, and no template for that.
pub(crate) fn is_environment(path: &str) -> bool {
    let name = layout::split(path).1.to_ascii_lowercase();
    let is_template = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    name.ends_with(".env") || name.starts_with(".env.") && !is_template
}

struct Walk {
    files: Vec<String>,
    folder_count: usize,
    /// Those of the folders that lead to the current one, the outermost first.
    ignores: Vec<Gitignore>,
}

impl Walk {
    fn folder(&mut self, view: &mut View<'_>, dir: &str) -> Result<(), Error> {
        let names = view.select(dir, Wanted::Any)?;
        self.ignores.push(read_ignore(view, dir)?);
        for name in
            names.iter().filter(|name| !is_housekeeping(name) && !layout::is_written_beside(name))
        {
            let path = layout::join(dir, name);
            if !self.is_ignored(&path, false) {
                self.files.push(path);
            }
        }
        self.folder_count += 1;
        if self.files.len().max(self.folder_count) > Listing::MAX_FILES {
            return Err(Error::Listing { path: view.show(""), cause: ListingError::TooManyFiles });
        }
        for name in view.folders(dir)?.iter().filter(|name| !is_housekeeping(name)) {
            let path = layout::join(dir, name);
            let is_ours =
                path == layout::OUR_FOLDER && (view.is_stored() || view.has(Index::PATH)?);
            if is_ours || self.is_ignored(&path, true) {
                continue;
            }
            if view.resolve(&path).as_ref() != Some(&path) {
                return Err(Cause::LinkedFolder.about(view.show(&path)));
            }
            self.folder(view, &path)?;
        }
        self.ignores.pop();
        Ok(())
    }

    /// The innermost file that says anything of `path` decides.
    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let mut verdicts =
            self.ignores.iter().rev().map(|ignore| ignore.matched(format!("/{path}"), is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// A pattern that cannot be read may have been meant to keep something private.
fn read_ignore(view: &mut View<'_>, dir: &str) -> Result<Gitignore, Error> {
    let path = layout::join(dir, ".gitignore");
    if view.is_stored() || !view.has(&path)? {
        return Ok(Gitignore::empty());
    }
    let octets = view.read_anywhere(&path, MAX_IGNORE_LEN)?;
    let unreadable = |reason: String| Cause::Pattern(reason).about(view.show(&path));
    let text = str::from_utf8(&octets).map_err(|_| unreadable("it is not UTF-8 text".into()))?;
    let mut builder = GitignoreBuilder::new(format!("/{dir}"));
    for line in text.trim_start_matches('\u{feff}').lines() {
        builder.add_line(None, line).map_err(|error| unreadable(error.to_string()))?;
    }
    builder.build().map_err(|error| unreadable(error.to_string()))
}

const USUAL_MAINS: [&str; 4] = ["SKILL.md", "AGENTS.md", "llms.txt", "README.md"];
const MAX_IGNORE_LEN: u64 = 1 << 20;
