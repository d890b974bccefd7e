//! Finding a document's file.

use std::collections::BTreeMap;
use std::rc::Rc;

use npamp_cc_doc::{Location, Source};

use crate::{Error, Files, layout};

/// A tree whose folders are each listed once.
pub(crate) struct Tree<'a> {
    pub(crate) files: &'a mut dyn Files,
    listings: BTreeMap<String, Rc<[String]>>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(files: &'a mut dyn Files) -> Self {
        Self { files, listings: BTreeMap::new() }
    }

    pub(crate) fn list(&mut self, dir: &str) -> Result<Rc<[String]>, Error> {
        if !self.listings.contains_key(dir) {
            self.listings.insert(dir.to_owned(), self.files.list(dir)?.into());
        }
        Ok(self.listings[dir].clone())
    }

    /// The file at `path`, or else one whose name differs only in letter case.
    pub(crate) fn find(&mut self, path: &str) -> Result<Option<String>, Error> {
        let (dir, wanted) = layout::split(path);
        let names = self.list(dir)?;
        let exact = names.iter().find(|name| *name == wanted);
        let found = exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(wanted)));
        Ok(found.map(|name| layout::join(dir, name)))
    }

    /// Looks in `sources/`, then in the places that the mapping gives.
    pub(crate) fn find_source(
        &mut self,
        source: &Source,
        main: &str,
    ) -> Result<Option<String>, Error> {
        let stored = self.list(layout::SOURCES)?;
        let has_id = |name: &&String| layout::source_id(name).as_ref() == Some(&source.id);
        if let Some(name) = stored.iter().find(has_id) {
            return Ok(Some(layout::join(layout::SOURCES, name)));
        }
        for location in &source.locations {
            let found = match location {
                Location::Path(path) if let Some(path) = inside(path) => self.find(&path)?,
                Location::Only { containing, extension } => {
                    self.only(containing, extension, main)?
                }
                _ => None,
            };
            // The document chose this path, so it must not reach a key or leave by a link.
            let allowed = |path: &String| layout::is_document(path) && self.files.contains(path);
            if let Some(path) = found.filter(|path| path != main).filter(allowed) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    fn only(
        &mut self,
        containing: &str,
        extension: &str,
        main: &str,
    ) -> Result<Option<String>, Error> {
        let (names, suffix) = (self.list("")?, format!(".{}", extension.to_ascii_lowercase()));
        let mut found = names.iter().filter(|name| {
            name.to_ascii_lowercase().contains(&containing.to_ascii_lowercase())
                && layout::ends_with(name, &suffix)
                && !name.starts_with('.')
                && !layout::belongs_to(main, name)
        });
        Ok(found.next().filter(|_| found.next().is_none()).cloned())
    }
}

/// `path` without its `.` and `..` parts, unless it leaves the folder or names something hidden.
fn inside(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "." => {}
            ".." => drop(parts.pop()?),
            _ if part.is_empty() || part.starts_with('.') || part.contains('\0') => return None,
            _ if part.len() > 255 => return None,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/")).filter(|path| path.len() <= 1024)
}
