//! The names that a load looks for in a folder.

use std::collections::BTreeSet;

use npamp_model::path;

use crate::layout;

/// The names in one folder that would have made a difference to a load.
#[derive(Debug, Default)]
pub struct NameFilter {
    /// In lowercase. A tree may look for thousands.
    names: BTreeSet<String>,
    others: BTreeSet<Wanted>,
}

impl NameFilter {
    /// Whether a file of this name matters.
    pub fn matches(&self, name: &str) -> bool {
        self.names.contains(&name.to_ascii_lowercase())
            || self.others.iter().any(|wanted| wanted.matches(name))
    }

    pub(crate) fn add(&mut self, wanted: Wanted) {
        match wanted {
            Wanted::Named(name) => self.names.insert(name.to_ascii_lowercase()),
            other => self.others.insert(other),
        };
    }
}

#[derive(Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Wanted {
    /// Every file.
    Any,
    /// This name, in any letter case.
    Named(String),
    /// A proof of the document with this name.
    ProofOf(String),
    /// A public key, a key binding or a revocation.
    KeyOrStatement,
    /// The file of the source with this id.
    Source(String),
}

impl Wanted {
    pub(crate) fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Named(wanted) => name.eq_ignore_ascii_case(wanted),
            Self::ProofOf(document) => layout::proof_file(document, name).is_some(),
            Self::KeyOrStatement => {
                path::ends_with(name, layout::PUBLIC_KEY) || layout::is_statement(name)
            }
            Self::Source(id) => layout::source_id(name).as_ref() == Some(id),
        }
    }
}
