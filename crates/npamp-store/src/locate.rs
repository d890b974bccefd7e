//! Finding a source's file.

use npamp_cc_doc::{Location, Source};

use crate::tree::Tree;
use crate::wanted::Wanted;
use crate::{Error, layout};

/// Every file that could be the source: those in `sources/`, then those that the mapping names.
pub(crate) fn candidates(
    tree: &mut Tree<'_>,
    source: &Source,
    main: &str,
) -> Result<Vec<String>, Error> {
    let stored = tree.select(layout::SOURCES, Wanted::Source(source.id.clone()))?;
    let mut paths: Vec<_> = stored.iter().map(|name| layout::join(layout::SOURCES, name)).collect();
    if tree.is_stored() {
        // A fetched document must not choose among the operator's files.
        return Ok(paths);
    }
    for location in &source.locations {
        let found = match location {
            Location::Path(path) => at(tree, path)?,
            // A guess is no rival to a file that is named.
            Location::Only { containing, extension } if paths.is_empty() => {
                only(tree, containing, extension, main)?
            }
            _ => None,
        };
        let Some(path) = found else { continue };
        if path == main || paths.contains(&path) {
            continue;
        }
        // The document chose this path, so it must not reach a key or leave by a link.
        if layout::is_document(&path) && tree.contains(&path) {
            paths.push(path);
        }
    }
    Ok(paths)
}

fn at(tree: &mut Tree<'_>, path: &str) -> Result<Option<String>, Error> {
    let Some(path) = inside(path) else { return Ok(None) };
    tree.find(&path)
}

/// The file at the top whose name has both parts, unless there are several.
fn only(
    tree: &mut Tree<'_>,
    containing: &str,
    extension: &str,
    main: &str,
) -> Result<Option<String>, Error> {
    let wanted = Wanted::Like {
        containing: containing.to_ascii_lowercase(),
        suffix: format!(".{}", extension.to_ascii_lowercase()),
    };
    let mut names = tree.select("", wanted)?;
    names.retain(|name| !layout::belongs_to(main, name));
    if names.len() > 1 {
        return Ok(None);
    }
    Ok(names.pop())
}

/// `path` without its `.` and `..` parts, unless it leaves the folder or names something hidden.
fn inside(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "." => {}
            ".." => {
                parts.pop()?;
            }
            _ if is_plain_name(part) => parts.push(part),
            _ => return None,
        }
    }
    let path = parts.join("/");
    if path.len() > MAX_PATH_LEN {
        return None;
    }
    Some(path)
}

fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_LEN).contains(&name.len()) && !name.starts_with('.') && !name.contains('\0')
}

const MAX_NAME_LEN: usize = 255;
const MAX_PATH_LEN: usize = 1024;
