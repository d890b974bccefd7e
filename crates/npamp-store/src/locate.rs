//! Finding a document's file.

use std::collections::BTreeMap;
use std::rc::Rc;

use bytes::Bytes;
use npamp_cc_doc::{Location, Source};

use crate::{Error, Files, layout};

/// A tree whose folders are each listed once.
pub(crate) struct Tree<'a> {
    pub(crate) files: &'a mut dyn Files,
    listings: BTreeMap<String, Rc<[String]>>,
    /// The documents that the caller chose. They and their proofs may be anywhere.
    named: Vec<&'a str>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(files: &'a mut dyn Files, named: Vec<&'a str>) -> Self {
        Self { files, listings: BTreeMap::new(), named }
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

    /// Reads a file. Unless the caller named it, a link must not make it one from elsewhere.
    pub(crate) fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let is_named = self.named.iter().any(|named| layout::belongs_to(named, path));
        let octets = self.files.read(path, limit)?;
        if is_named || self.files.contains(path) {
            return Ok(octets);
        }
        Err(Error::invalid(
            self.files.show(path),
            "it is a link that leaves the folder; copy the file in",
        ))
    }

    /// Every file that could be the source: those in `sources/`, then those that the mapping names.
    pub(crate) fn find_source(
        &mut self,
        source: &Source,
        main: &str,
    ) -> Result<Vec<String>, Error> {
        let stored = self.list(layout::SOURCES)?;
        let has_id = |name: &&String| layout::source_id(name).as_ref() == Some(&source.id);
        let mut paths: Vec<_> =
            stored.iter().filter(has_id).map(|name| layout::join(layout::SOURCES, name)).collect();
        for location in &source.locations {
            let found = match location {
                Location::Path(path) if let Some(path) = inside(path) => self.find(&path)?,
                // A guess is no rival to a file that is named.
                Location::Only { containing, extension } if paths.is_empty() => {
                    self.only(containing, extension, main)?
                }
                _ => None,
            };
            // The document chose this path, so it must not reach a key or leave by a link.
            let allowed = |path: &String| layout::is_document(path) && self.files.contains(path);
            paths
                .extend(found.filter(|path| path != main && !paths.contains(path)).filter(allowed));
        }
        Ok(paths)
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
