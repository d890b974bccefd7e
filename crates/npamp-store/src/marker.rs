//! The file that marks a folder as stored by npamp, and so as one that may be replaced.

use std::path::Path;

use npamp_model::{Format, path};

use crate::error::Cause;
use crate::layout::Layout;
use crate::read::read_if_present;
use crate::{Error, layout};

/// What the file `.npamp` says of a stored folder.
#[derive(Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Marker {
    /// Where its documents are.
    pub layout: Layout,
    /// The name of their mapping.
    pub mapping: String,
}

impl Marker {
    /// That of the folder `dir`, if npamp stored it.
    pub fn read(dir: &Path) -> Result<Option<Self>, Error> {
        let Some(text) = read_if_present(&dir.join(MARKER), MAX_LEN)? else { return Ok(None) };
        Self::parse(&text).map(Some).map_err(|cause| cause.about(dir.display()))
    }

    pub(crate) fn parse(text: &[u8]) -> Result<Self, Cause> {
        let text = String::from_utf8_lossy(text);
        let (layout, mapping) = match text.trim_start_matches('\u{feff}').trim().split_once(' ') {
            Some(("1", mapping)) => (Layout::Usual, mapping),
            Some(("2", mapping)) => (Layout::Listed, mapping),
            _ => return Err(Cause::NewerLayout),
        };
        Ok(Self { layout, mapping: mapping.into() })
    }
}

/// What decides whether a folder may be replaced.
pub(crate) struct Signs {
    marker: Option<Vec<u8>>,
    has_documents: bool,
    holds_working_directory: bool,
}

impl Signs {
    /// Looks at the folder whose canonical path is `dir`.
    pub(crate) fn read(dir: &Path, mapping: &dyn Format) -> Result<Self, Error> {
        // Before the marker, since another run may store both at any moment.
        let has_documents = mapping
            .file_names()
            .into_iter()
            .chain([path::SOURCES, layout::TREE])
            .any(|name| dir.join(name).exists());
        let marker = read_if_present(&dir.join(MARKER), MAX_LEN)?;
        let holds_working_directory =
            std::env::current_dir().is_ok_and(|here| here.starts_with(dir));
        Ok(Self { marker, has_documents, holds_working_directory })
    }

    pub(crate) fn check(&self, mapping: &dyn Format) -> Result<(), Cause> {
        if self.holds_working_directory {
            return Err(Cause::HoldsWorkingDirectory);
        }
        match self.marker.as_deref().map(Marker::parse).transpose()? {
            Some(found) if found.mapping == mapping.name() => Ok(()),
            Some(_) => Err(Cause::OtherMapping),
            None if self.has_documents => Err(Cause::NotStored {
                marker: text(mapping.name(), Layout::Usual).trim_end().into(),
            }),
            None => Ok(()),
        }
    }
}

/// The layout's version, and the mapping.
pub(crate) fn text(mapping: &str, layout: Layout) -> String {
    format!("{} {mapping}\n", layout as u8)
}

pub(crate) const MARKER: &str = ".npamp";
pub(crate) const MAX_LEN: u64 = 256;

#[cfg(test)]
mod tests {
    use npamp_map_agents_json::AgentsJson;

    use super::*;

    #[test]
    fn only_a_folder_without_documents_or_with_our_marker_may_be_replaced() {
        let not_stored = Cause::NotStored { marker: "1 agents-json".into() };
        for (marker, has_documents, expected) in [
            (None, false, Ok(())),
            (None, true, Err(not_stored)),
            (Some("1 agents-json\n"), true, Ok(())),
            (Some(" 1 agents-json\r\n"), true, Ok(())),
            (Some("1 oasf\n"), false, Err(Cause::OtherMapping)),
            (Some("10 agents-json\n"), true, Err(Cause::NewerLayout)),
            (Some(""), false, Err(Cause::NewerLayout)),
        ] {
            let marker = marker.map(Vec::from);
            let mut signs = Signs { marker, has_documents, holds_working_directory: false };
            assert_eq!(signs.check(&AgentsJson), expected);
            signs.holds_working_directory = true;
            assert_eq!(signs.check(&AgentsJson), Err(Cause::HoldsWorkingDirectory));
        }
    }
}
