//! The file that marks a folder as stored by npamp, and so as one that may be replaced.

use std::path::Path;

use npamp_model::{Format, path};

use crate::error::Cause;
use crate::layout::Layout;
use crate::read::read_if_present;
use crate::{Error, Files, layout};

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

    /// As [`read`](Self::read), for the top of `files`, which has these `names`.
    pub fn among(files: &mut dyn Files, names: &[String]) -> Result<Option<Self>, Error> {
        if !names.iter().any(|name| name == MARKER) {
            return Ok(None);
        }
        let text = files.read(MARKER, MAX_LEN)?;
        Self::parse(&text).map(Some).map_err(|cause| cause.about(files.show("")))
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

/// Refuses to replace the folder whose canonical path is `dir`, and which messages call `shown`,
/// unless it has no documents or npamp stored it for `format`.
pub(crate) fn check_replaceable(
    dir: &Path,
    shown: &Path,
    format: &dyn Format,
) -> Result<(), Error> {
    // Before the marker, since another run may store both at any moment.
    let mut names = format.file_names().into_iter().chain([path::SOURCES, layout::TREE]);
    let has_documents = names.any(|name| dir.join(name).exists());
    let cause = match Marker::read(dir)? {
        _ if std::env::current_dir().is_ok_and(|here| here.starts_with(dir)) => {
            Cause::HoldsWorkingDirectory
        }
        Some(found) if found.mapping != format.name() => Cause::OtherMapping,
        None if has_documents => {
            Cause::NotStored { marker: text(format.name(), Layout::Usual).trim_end().into() }
        }
        _ => return Ok(()),
    };
    Err(cause.about(shown.display()))
}

/// The layout's version, and the mapping.
pub(crate) fn text(mapping: &str, layout: Layout) -> String {
    format!("{} {mapping}\n", layout as u8)
}

/// The file that shows that npamp stored a folder.
pub const MARKER: &str = ".npamp";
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
            let dir = tempfile::tempdir().unwrap();
            let files =
                [marker.map(|text| (MARKER, text)), has_documents.then_some(("agents.json", ""))];
            for (name, text) in files.into_iter().flatten() {
                std::fs::write(dir.path().join(name), text).unwrap();
            }
            let found = check_replaceable(dir.path(), dir.path(), &AgentsJson);
            assert_eq!(
                found.map_err(|error| error.to_string()),
                expected.map_err(|cause| cause.about(dir.path().display()).to_string())
            );
        }
    }
}
