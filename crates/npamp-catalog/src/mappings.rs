//! Which mappings a server has, and telling the operator of entries that none of them serves.

use std::sync::Arc;

use npamp_model::Format;
use npamp_store::layout;
use npamp_wire::Printable;

/// The mappings that are served from one place, and those that could be.
#[derive(Clone, Default)]
pub struct Mappings {
    served: Vec<Arc<dyn Format>>,
    others: Vec<Arc<dyn Format>>,
}

/// What shows a folder's mapping.
#[derive(Clone, Copy)]
pub(crate) struct Signs<'a> {
    /// The files at its top.
    pub(crate) files: &'a [String],
    /// The mapping that its index names.
    pub(crate) indexed: Option<&'a str>,
}

/// Why a folder that looks like an entry is not served.
#[derive(Clone, Eq, PartialEq)]
pub(crate) enum Skipped {
    OtherMapping(&'static str),
    UnknownMapping(String),
    /// The name of a published document, which is no mapping's usual one.
    OtherName(String),
    #[cfg(feature = "object-store")]
    UnusableIndex,
}

impl Mappings {
    /// An entry of one of `known` that is not among `served` is skipped with a warning.
    pub fn new(served: Vec<Arc<dyn Format>>, mut known: Vec<Arc<dyn Format>>) -> Self {
        known.retain(|known| served.iter().all(|served| served.name() != known.name()));
        Self { served, others: known }
    }

    #[cfg(feature = "object-store")]
    pub(crate) fn is_first(&self, mapping: &dyn Format) -> bool {
        self.served.first().is_some_and(|first| first.name() == mapping.name())
    }

    pub(crate) fn serve(&self, signs: Signs<'_>) -> bool {
        self.served.iter().any(|mapping| signs.fit(&**mapping))
    }

    /// `None` if the folder is served, or is no entry at all.
    pub(crate) fn skipped(&self, signs: Signs<'_>) -> Option<Skipped> {
        if self.serve(signs) {
            return None;
        }
        // The index comes first: a source may have the name of another mapping's main document.
        if let Some(indexed) = signs.indexed {
            return Some(match self.others.iter().find(|other| other.name() == indexed) {
                Some(other) => Skipped::OtherMapping(other.name()),
                None => Skipped::UnknownMapping(indexed.to_owned()),
            });
        }
        if let Some(other) = self.others.iter().find(|other| signs.fit(&***other)) {
            return Some(Skipped::OtherMapping(other.name()));
        }
        let mut released = signs.files.iter().filter_map(|file| layout::released_by(file));
        let main = released.find(|main| signs.files.iter().any(|file| file == main))?;
        Some(Skipped::OtherName(main.to_owned()))
    }
}

impl Signs<'_> {
    pub(crate) fn fit(self, mapping: &dyn Format) -> bool {
        self.indexed == Some(mapping.name()) || layout::shows(mapping, self.files)
    }
}

impl Skipped {
    pub(crate) fn warn(&self, entry: Option<&str>) {
        let reason = match self {
            Self::OtherMapping(name) => {
                format!("it is {name}; to serve that too, repeat --mapping for each")
            }
            Self::UnknownMapping(name) => format!("its index names the unknown mapping {name}"),
            Self::OtherName(main) => {
                format!("its main document is called {main}; serve an export of it instead")
            }
            #[cfg(feature = "object-store")]
            Self::UnusableIndex => "its index is damaged, or of a later version".to_owned(),
        };
        let entry = entry.map(Printable).map(tracing::field::display);
        tracing::warn!(entry, "skipped: {}", Printable(reason));
    }
}
