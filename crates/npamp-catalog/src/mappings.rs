//! Which mappings a server has, and telling the operator of entries of any other.

use std::sync::Arc;

use npamp_cc_doc::Mapping;
use npamp_wire::Printable;

/// The mappings that are served from one place, and those that could be.
#[derive(Clone, Default)]
pub struct Mappings {
    served: Vec<Arc<dyn Mapping>>,
    others: Vec<Arc<dyn Mapping>>,
}

/// What shows a folder's mapping.
#[derive(Clone, Copy)]
pub(crate) struct Signs<'a> {
    /// The files at its top.
    pub(crate) files: &'a [String],
    /// The mapping that its index names.
    pub(crate) indexed: Option<&'a str>,
}

impl Mappings {
    /// An entry of one of `known` that is not among `served` is skipped with a warning.
    pub fn new(served: Vec<Arc<dyn Mapping>>, mut known: Vec<Arc<dyn Mapping>>) -> Self {
        known.retain(|known| served.iter().all(|served| served.name() != known.name()));
        Self { served, others: known }
    }

    #[cfg(feature = "object-store")]
    pub(crate) fn is_first(&self, mapping: &dyn Mapping) -> bool {
        self.served.first().is_some_and(|first| first.name() == mapping.name())
    }

    pub(crate) fn serve(&self, signs: Signs<'_>) -> bool {
        self.served.iter().any(|mapping| signs.fit(&**mapping))
    }

    /// The mapping of a folder that is an entry, but of none that is served.
    pub(crate) fn skipped(&self, signs: Signs<'_>) -> Option<&'static str> {
        if self.serve(signs) {
            return None;
        }
        // A source may have the name of another mapping's main document.
        let indexed = self.others.iter().find(|other| signs.indexed == Some(other.name()));
        let fitting = indexed.or_else(|| self.others.iter().find(|other| signs.fit(&***other)));
        fitting.map(|mapping| mapping.name())
    }
}

impl Signs<'_> {
    pub(crate) fn fit(self, mapping: &dyn Mapping) -> bool {
        let is_there = |main: &str| self.files.iter().any(|file| file.eq_ignore_ascii_case(main));
        self.indexed == Some(mapping.name()) || mapping.file_names().into_iter().any(is_there)
    }
}

pub(crate) fn warn_of_skipped(entry: Option<&str>, mapping: &str) {
    let entry = entry.map(Printable).map(tracing::field::display);
    tracing::warn!(entry, "skipped: it is {mapping}; to serve that too, repeat --mapping for each");
}
