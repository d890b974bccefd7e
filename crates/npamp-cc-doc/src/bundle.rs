use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{DocumentSet, Error, Role};

/// A main document and its sources, each a set of its own (MAP §5). Clones share the octets.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Bundle {
    /// The main document.
    pub main: Arc<DocumentSet>,
    /// The sources, by id.
    pub sources: BTreeMap<String, Arc<DocumentSet>>,
}

impl Bundle {
    /// The most sources that are loaded or fetched with one document.
    pub const MAX_SOURCES: usize = 256;

    /// A main document without sources.
    pub fn new(main: impl Into<Arc<DocumentSet>>) -> Self {
        Self { main: main.into(), sources: BTreeMap::new() }
    }

    /// The set in `role`, or the only source for `None`. Otherwise NotDelivered.
    pub fn get(&self, role: Option<&Role>) -> Result<&Arc<DocumentSet>, Error> {
        match (role, self.sources.values().next()) {
            (Some(Role::Main), _) => Ok(&self.main),
            (Some(role @ Role::Source(id)), _) => self
                .sources
                .get(id)
                .ok_or_else(|| Error::not_delivered(format!("{role} is not served here"))),
            (None, Some(only)) if self.sources.len() == 1 => Ok(only),
            (None, _) => Err(Error::not_delivered(format!(
                "{} sources are served here; name one",
                self.sources.len()
            ))),
        }
    }

    /// Every set with its role, the main document first.
    pub fn sets(&self) -> impl Iterator<Item = (Role, &Arc<DocumentSet>)> {
        let sources = self.sources.iter().map(|(id, set)| (Role::Source(id.clone()), set));
        [(Role::Main, &self.main)].into_iter().chain(sources)
    }

    /// The octets of every document and proof.
    pub fn size(&self) -> u64 {
        self.sets().map(|(_, set)| set.size()).sum()
    }
}
