use std::collections::BTreeMap;
use std::sync::Arc;

use crate::abridgement::abridge;
use crate::{DocumentSet, Error, Role, Selector, Tree};

/// A main document and its sources, each a set of its own (MAP §5). Clones share the octets.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Bundle {
    /// The main document.
    pub main: Arc<DocumentSet>,
    /// The sources, by id.
    pub sources: BTreeMap<String, Arc<DocumentSet>>,
    /// The files that references reach, if there are any and they were asked for.
    pub tree: Option<Arc<Tree>>,
}

impl Bundle {
    /// The most sources that are loaded or fetched with one document.
    pub const MAX_SOURCES: usize = 256;

    /// A main document without sources.
    pub fn new(main: impl Into<Arc<DocumentSet>>) -> Self {
        Self { main: main.into(), sources: BTreeMap::new(), tree: None }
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

    /// The set that answers a pull.
    pub fn select(&self, selector: &Selector) -> Result<Arc<DocumentSet>, Error> {
        if let Some(sha256) = &selector.file {
            let file = self.tree.as_ref().and_then(|tree| tree.get(sha256));
            return file
                .cloned()
                .ok_or_else(|| Error::not_delivered("no such file is served here"));
        }
        match &self.tree {
            Some(tree) if selector.with_listing => Ok(Arc::new(tree.attach_to(&self.main)?)),
            _ => Ok(abridge(self.get(selector.role.as_ref())?, &self.main, selector)),
        }
    }

    /// Every set with its role, the main document first.
    pub fn sets(&self) -> impl Iterator<Item = (Role, &Arc<DocumentSet>)> {
        let sources = self.sources.iter().map(|(id, set)| (Role::Source(id.clone()), set));
        [(Role::Main, &self.main)].into_iter().chain(sources)
    }

    /// The octets of every document and proof, and of the tree.
    pub fn size(&self) -> u64 {
        let tree = self.tree.as_ref().map_or(0, |tree| tree.size());
        self.sets().map(|(_, set)| set.size()).sum::<u64>() + tree
    }
}
