use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_model::Snapshot;

/// One version of a description: its main document, its sources and the files that they refer to.
///
/// Against an empty one, everything is new.
#[derive(Clone, Default)]
pub struct Side {
    pub(crate) roots: BTreeMap<Role, Root>,
    pub(crate) files: BTreeMap<String, Bytes>,
    pub(crate) executables: BTreeSet<String>,
    resolver: Option<Arc<Resolver>>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Root {
    pub(crate) path: String,
    pub(crate) octets: Bytes,
}

type Resolver = dyn Fn(&str, &str) -> Option<String> + Send + Sync;

impl Side {
    /// Sets the main document or a source. It is compared with the other side's of the same role.
    pub fn add_root(&mut self, role: Role, path: &str, octets: Bytes) {
        self.roots.insert(role, Root { path: path.into(), octets });
    }

    /// Sets any other file. It is compared with the other side's of the same path.
    pub fn add_file(&mut self, path: &str, octets: Bytes) {
        self.files.insert(path.into(), octets);
    }

    /// Says where references lead. Without it, none leads out of its own file.
    ///
    /// `resolve` gets the path of the referring file and the reference as written, without its
    /// fragment. It gives a path of this side, or `None` for something that is not pinned.
    pub fn set_resolver(
        &mut self,
        resolve: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static,
    ) {
        self.resolver = Some(Arc::new(resolve));
    }

    /// The same files, each to be compared by its path and read by its name.
    pub(crate) fn without_roots(&self) -> Self {
        let mut side = self.clone();
        let roots = std::mem::take(&mut side.roots).into_values();
        side.files.extend(roots.map(|root| (root.path, root.octets)));
        side
    }

    pub(crate) fn resolve(&self, from: &str, reference: &str) -> Option<String> {
        self.resolver.as_ref()?(from, reference)
    }

    pub(crate) fn octet_count(&self) -> usize {
        let roots = self.roots.values().map(|root| &root.octets);
        roots.chain(self.files.values()).map(Bytes::len).sum()
    }
}

impl From<&Snapshot> for Side {
    fn from(snapshot: &Snapshot) -> Self {
        let mut side = Self::default();
        for (path, file) in snapshot.files() {
            side.add_file(path, file.octets().clone());
        }
        for (role, path, set) in snapshot.documents() {
            side.files.remove(path);
            side.add_root(role, path, set.octets().clone());
        }
        side.executables = snapshot.executables();
        let snapshot = snapshot.clone();
        side.set_resolver(move |from, target| snapshot.target_of(from, target).map(Into::into));
        side
    }
}

impl fmt::Debug for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Side")
            .field("roots", &self.roots.keys())
            .field("files", &self.files.len())
            .finish_non_exhaustive()
    }
}
