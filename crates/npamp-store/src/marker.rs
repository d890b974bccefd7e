//! The file that marks a folder as stored by npamp, and so as one that may be replaced.

use std::path::Path;

use npamp_cc_doc::Mapping;

use crate::cause::Cause;
use crate::read::read_if_present;
use crate::{Error, layout};

/// What decides whether a folder may be replaced.
pub(crate) struct Signs {
    marker: Option<Vec<u8>>,
    has_documents: bool,
    holds_working_directory: bool,
}

impl Signs {
    /// Looks at the folder whose canonical path is `dir`.
    pub(crate) fn read(dir: &Path, mapping: &dyn Mapping) -> Result<Self, Error> {
        // Before the marker, since another run may store both at any moment.
        let has_documents = mapping
            .file_names()
            .into_iter()
            .chain([layout::SOURCES, layout::TREE])
            .any(|name| dir.join(name).exists());
        let marker = read_if_present(&dir.join(MARKER), MAX_LEN)?;
        let holds_working_directory =
            std::env::current_dir().is_ok_and(|here| here.starts_with(dir));
        Ok(Self { marker, has_documents, holds_working_directory })
    }

    pub(crate) fn check(&self, mapping: &dyn Mapping) -> Result<(), Cause> {
        if self.holds_working_directory {
            return Err(Cause::HoldsWorkingDirectory);
        }
        let ours = text(mapping).trim_end().to_owned();
        match self.marker.as_deref().map(<[u8]>::trim_ascii) {
            Some(found) if found == ours.as_bytes() => Ok(()),
            Some(found) if found.starts_with(VERSION.as_bytes()) => Err(Cause::OtherMapping),
            Some(_) => Err(Cause::NewerLayout),
            None if self.has_documents => Err(Cause::NotStored { marker: ours }),
            None => Ok(()),
        }
    }
}

/// The layout's version, and the mapping.
pub(crate) fn text(mapping: &dyn Mapping) -> String {
    format!("{VERSION}{}\n", mapping.name())
}

pub(crate) const MARKER: &str = ".npamp";
/// With the space that ends it.
const VERSION: &str = "1 ";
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
