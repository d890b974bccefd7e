//! Which keys an upload to a bucket has. Nothing here touches one.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_trust::{Listing, Refusal, check_path, is_hidden};

use super::plan::is_free;
use crate::index::{Index, Object};
use crate::{Error, layout, reference_paths};

/// An export that holds a stored folder too, which is all that a program without indexes reads.
///
/// It has every source that it is given, a restricted one too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Upload {
    /// Each document and referenced file, and their listing, by [`Object::path`].
    pub objects: BTreeMap<String, Bytes>,
    /// What names the objects.
    pub index: Index,
    /// The plain copies of documents and proofs, at their paths in a stored folder.
    pub stored: BTreeMap<String, Bytes>,
    /// The further plain copies, where the documents' references lead.
    pub referenced: BTreeMap<String, Bytes>,
    /// The main document's path in `stored`.
    pub main: String,
}

impl Upload {
    /// Lays out `bundle`.
    pub fn new(mapping: &dyn Mapping, bundle: &Bundle) -> Result<Self, Error> {
        let mut documents = bundle.clone();
        documents.tree = None;
        let mut files = Layout {
            objects: BTreeMap::new(),
            stored: crate::Layout::Usual.files(mapping, &documents)?,
            referenced: BTreeMap::new(),
            paths: BTreeMap::new(),
        };
        for (role, set) in bundle.sets() {
            files.add_object(set);
            files.paths.insert(role.clone(), layout::document_path(mapping, &role, set)?);
        }
        let main = files.paths[&Role::Main].clone();
        if bundle.tree.is_some() {
            files.add_tree(bundle, &main)?;
        } else {
            files.add_referenced_sources(mapping, bundle, &main);
        }
        files.replace_refused_paths(bundle);

        let index = Index::new(mapping, bundle, &files.paths);
        if let Err(cause) = Index::from_json(&index.to_json()) {
            return Err(Error::Index { path: Index::PATH.into(), cause });
        }
        let Layout { objects, stored, referenced, .. } = files;
        Ok(Self { objects, index, stored, referenced, main })
    }

    /// The media type of the plain copy at `path`.
    pub fn media_type(path: &str) -> &'static str {
        layout::media_type(path)
    }

    /// The plain copies that `index` and its `listing` name, and that its successor may remove.
    pub fn copies_named_by(index: &Index, listing: Option<&Listing>) -> BTreeSet<String> {
        let documents = index.documents().map(|(_, document)| &document.path);
        let files = listing.into_iter().flat_map(Listing::files).map(|file| &file.path);
        let proofs = index.proof_files.iter().filter(|path| super::is_proof_path(path));
        let others = index.other_copies.iter().filter(|path| check_path(path).is_ok());
        documents.chain(files).chain(proofs).chain(others).cloned().collect()
    }
}

struct Layout {
    objects: BTreeMap<String, Bytes>,
    stored: BTreeMap<String, Bytes>,
    referenced: BTreeMap<String, Bytes>,
    /// The plain copy that the index names for each document.
    paths: BTreeMap<Role, String>,
}

impl Layout {
    fn add_object(&mut self, set: &DocumentSet) {
        let object = Object::new(set.sha256().hex(), set.octets().len() as u64);
        self.objects.insert(object.path(), set.octets().clone());
    }

    fn add_tree(&mut self, bundle: &Bundle, main: &str) -> Result<(), Refusal> {
        let Some(tree) = &bundle.tree else { return Ok(()) };
        let listing = Listing::from_json(tree.listing()).map_err(Refusal::MalformedListing)?;
        self.add_object(&DocumentSet::file(tree.listing().clone()));
        self.stored.insert(layout::listing_name(main), tree.listing().clone());
        for file in listing.files() {
            let found =
                tree.get(&file.sha256).ok_or_else(|| Refusal::MissingFile(file.path.clone()))?;
            self.add_object(found);
            let passes_for_a_source = layout::stored_source(&file.path)
                .is_some_and(|id| bundle.sources.contains_key(&id));
            if !passes_for_a_source
                && !is_hidden(&file.path)
                && !self.stored.contains_key(&file.path)
            {
                self.referenced.insert(file.path.clone(), found.octets().clone());
            }
        }
        for (role, path) in &mut self.paths {
            let Some(root) = listing.root(role) else { continue };
            let is_nested_main = *role == Role::Main && root.path.contains('/');
            if !is_nested_main && self.referenced.contains_key(&root.path) {
                path.clone_from(&root.path);
            }
        }
        Ok(())
    }

    /// Other clients look for a source where the main document says.
    fn add_referenced_sources(&mut self, mapping: &dyn Mapping, bundle: &Bundle, main: &str) {
        for (id, reference) in mapping.source_references(bundle.main.octets()) {
            let Some(set) = bundle.sources.get(&id) else { continue };
            let Ok(paths) = reference_paths(main, &reference) else { continue };
            let Some(path) = paths.first() else { continue };
            if is_free(path, self.stored.keys().chain(self.referenced.keys())) {
                self.referenced.insert(path.clone(), set.octets().clone());
                self.paths.insert(Role::Source(id), path.clone());
            }
        }
    }

    /// An id such as `.a` gives a path that no index may have.
    fn replace_refused_paths(&mut self, bundle: &Bundle) {
        for (role, set) in bundle.sets() {
            if check_path(&self.paths[&role]).is_err() {
                self.referenced.insert(set.sha256().hex(), set.octets().clone());
                self.paths.insert(role, set.sha256().hex());
            }
        }
    }
}
