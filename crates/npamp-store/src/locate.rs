//! Finding a source's file.

use npamp_cc_doc::{Location, Source};
use npamp_model::path;
use npamp_model::path::normalise;

use crate::top::{height_of, shorten};
use crate::view::View;
use crate::wanted::Wanted;
use crate::{Error, layout};

/// A file that could be a source.
pub(crate) struct Candidate {
    pub(crate) path: String,
    /// What the document refers to, if the file only has the same name.
    pub(crate) guessed_from: Option<String>,
}

impl Candidate {
    pub(crate) fn certain(path: String) -> Self {
        Self { path, guessed_from: None }
    }

    /// Whether this is a guess at the file that `other` is for something else.
    pub(crate) fn yields_to(&self, other: &Self, view: &View<'_>) -> bool {
        if self.guessed_from.is_none() || self.guessed_from == other.guessed_from {
            return false;
        }
        self.path == other.path || view.is_same_file(&self.path, &other.path)
    }
}

/// Every file that could be the source: those in `sources/`, then those that the mapping names.
pub(crate) fn candidates(
    view: &mut View<'_>,
    source: &Source,
    main: &str,
) -> Result<Vec<Candidate>, Error> {
    let stored = view.select(path::SOURCES, Wanted::Source(source.id.clone()))?;
    let mut found: Vec<Candidate> =
        stored.iter().map(|name| Candidate::certain(path::join(path::SOURCES, name))).collect();
    if view.is_stored() {
        // A fetched document must not choose among the operator's files.
        return Ok(found);
    }
    for location in &source.locations {
        let candidate = match location {
            Location::Path(path) => at(view, path)?.map(Candidate::certain),
            Location::Guess { name, reference } => at(view, name)?
                .map(|path| Candidate { path, guessed_from: Some(reference.clone()) }),
            // This is no rival to a file that is named.
            Location::Fallback(path) if found.is_empty() => at(view, path)?.map(Candidate::certain),
            _ => None,
        };
        let Some(candidate) = candidate else { continue };
        let path = &candidate.path;
        if path == main || found.iter().any(|known| known.path == *path) {
            continue;
        }
        // The document chose this path, so it must not reach a key or leave by a link.
        if layout::is_document(path) && view.contains(path) {
            found.push(candidate);
        }
    }
    Ok(found)
}

fn at(view: &mut View<'_>, path: &str) -> Result<Option<String>, Error> {
    let path = shorten(view, &normalise("", path));
    let is_plain = path.trim_start_matches("../").split('/').all(is_plain_name);
    if !is_plain || path.len() > MAX_PATH_LEN || !view.reaches(height_of(&path)) {
        return Ok(None);
    }
    view.find(&path)
}

fn is_plain_name(name: &str) -> bool {
    (1..=MAX_NAME_LEN).contains(&name.len()) && !name.starts_with('.') && !name.contains('\0')
}

const MAX_NAME_LEN: usize = 255;
const MAX_PATH_LEN: usize = 1024;
