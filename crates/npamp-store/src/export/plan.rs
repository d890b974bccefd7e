//! Which files an export has. Nothing here touches one.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role};
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_trust::{Listing, Refusal, check_path, is_hidden};

use crate::index::{Index, Object};
use crate::{Error, Loaded, Loader, layout, listing_of, reference_paths};

pub(super) struct Plan {
    pub(super) objects: BTreeMap<String, Bytes>,
    /// The plain copies of documents, and of the files that references reach.
    pub(super) documents: BTreeMap<String, Bytes>,
    /// The plain copies of proofs, keys and the listing.
    pub(super) proofs: BTreeMap<String, Bytes>,
    pub(super) index: Index,
    /// The ids of the restricted sources, which are left out.
    pub(super) withheld: Vec<String>,
}

impl Plan {
    /// `bundle` is that of `loaded`, with any further revocations.
    pub(super) fn new(loader: &Loader, loaded: &Loaded, mut bundle: Bundle) -> Result<Self, Error> {
        let mapping = &*loader.mapping;
        let is_restricted =
            |id: &String, _: &mut Arc<DocumentSet>| mapping.restricted_sources().contains(&&id[..]);
        let withheld = bundle.sources.extract_if(.., is_restricted).map(|(id, _)| id).collect();
        let listing = listing_of(&bundle)?;

        let mut paths = BTreeMap::new();
        for (role, set) in bundle.sets() {
            let listed = listing.as_ref().and_then(|listing| listing.root(&role));
            let own = listed.map_or(&loaded.files[&role], |root| &root.path);
            let is_usable = check_path(own).is_ok()
                && (role != Role::Main || listed.is_some() || !own.contains('/'));
            let path =
                if is_usable { own.clone() } else { layout::document_path(mapping, &role, set)? };
            paths.insert(role, path);
        }
        let index = Index::new(mapping, &bundle, &paths);
        let mut plan = Self {
            objects: BTreeMap::new(),
            documents: BTreeMap::new(),
            proofs: BTreeMap::new(),
            index,
            withheld,
        };
        if let Some(listing) = &listing {
            plan.add_tree(&bundle, listing, &paths[&Role::Main])?;
        }
        for (role, set) in bundle.sets() {
            plan.add_object(set);
            plan.add_copy(loaded, &role, set, &paths[&role]);
            // Where the caller had to name a source, a loader finds it only in `sources/`.
            if let Role::Source(id) = &role
                && (loader.source_files.contains_key(id)
                    || loaded.layout.is_some()
                    || layout::stored_source(&loaded.files[&role]).is_some())
            {
                plan.add_copy(loaded, &role, set, &layout::document_path(mapping, &role, set)?);
            }
            plan.add_shared_proofs(loaded, set, &paths[&Role::Main]);
        }
        if loaded.layout.is_some() && listing.is_none() {
            plan.add_referenced_copies(mapping, loaded, &bundle);
        }
        plan.index.proof_files = plan.proofs.keys().cloned().collect();
        let is_named = |path: &String| {
            paths.values().any(|named| named == path)
                || listing.as_ref().is_some_and(|listing| listing.file(path).is_some())
        };
        plan.index.other_copies =
            plan.documents.keys().filter(|path| !is_named(path)).cloned().collect();
        Ok(plan)
    }

    fn add_tree(&mut self, bundle: &Bundle, listing: &Listing, main: &str) -> Result<(), Refusal> {
        let Some(tree) = &bundle.tree else { return Ok(()) };
        for file in listing.files() {
            let found =
                tree.get(&file.sha256).ok_or_else(|| Refusal::MissingFile(file.path.clone()))?;
            self.add_object(found);
            // A web server might obey one, such as `.htaccess`.
            if !is_hidden(&file.path) {
                self.documents.insert(file.path.clone(), found.octets().clone());
            }
        }
        self.add_object(&DocumentSet::file(tree.listing().clone()));
        self.proofs.insert(layout::listing_name(main), tree.listing().clone());
        Ok(())
    }

    /// A stored folder has its sources in `sources/`, but other clients look where the main document says.
    fn add_referenced_copies(&mut self, mapping: &dyn Mapping, loaded: &Loaded, bundle: &Bundle) {
        let main = &loaded.files[&Role::Main];
        for (id, reference) in mapping.source_references(bundle.main.octets()) {
            let Some(set) = bundle.sources.get(&id) else { continue };
            let Ok(paths) = reference_paths(main, &reference) else { continue };
            let Some(path) = paths.first() else { continue };
            if is_free(path, self.documents.keys()) {
                self.add_copy(loaded, &Role::Source(id), set, path);
            }
        }
    }

    fn add_object(&mut self, set: &DocumentSet) {
        let object = Object::new(set.sha256().hex(), set.octets().len() as u64);
        self.objects.insert(object.path(), set.octets().clone());
    }

    /// A document at `path`, with the proofs that lay beside it.
    fn add_copy(&mut self, loaded: &Loaded, role: &Role, set: &DocumentSet, path: &str) {
        self.documents.insert(path.to_owned(), set.octets().clone());
        let original = &loaded.files[role];
        for (file, octets) in &loaded.proof_files {
            if layout::proof_file(original, file).is_some() {
                self.proofs.insert(format!("{path}{}", &file[original.len()..]), octets.clone());
            }
        }
    }

    /// The release, and only those keys and statements that the set carries.
    fn add_shared_proofs(&mut self, loaded: &Loaded, set: &DocumentSet, main: &str) {
        for proof in set.proofs() {
            match proof.alg {
                ProofAlg::RELEASE => {
                    drop(self.proofs.insert(layout::release_name(main), proof.octets.clone()))
                }
                ProofAlg::PUBLIC_KEY if let Ok(key) = PublicKey::from_der(&proof.octets) => {
                    self.proofs.insert(layout::key_name(&key), key.to_pem().into());
                }
                ProofAlg::RELEASE_SIGSTORE => {
                    let file = layout::sigstore_name(&layout::release_name(main));
                    self.proofs.insert(file, proof.octets.clone());
                }
                ProofAlg::KEY_BINDING | ProofAlg::REVOCATION => {
                    let own =
                        loaded.proof_files.iter().find(|(_, octets)| **octets == proof.octets);
                    // Only a revocation that was taken over from the site has no file in the folder.
                    let taken_over =
                        || layout::revocation_name(&layout::statement_id(&proof.octets));
                    let file = own.map_or_else(taken_over, |(file, _)| file.clone());
                    self.proofs.insert(file, proof.octets.clone());
                }
                _ => {}
            }
        }
    }
}

/// Whether a stranger's `path` is safe, and neither is, holds nor lies below a file that is `taken`.
pub(super) fn is_free<'a>(path: &str, taken: impl Iterator<Item = &'a String>) -> bool {
    let folded = |path: &str| format!("{}/", path.to_lowercase());
    let wanted = folded(path);
    let overlaps = |taken: String| taken.starts_with(&wanted) || wanted.starts_with(&taken);
    let taken = taken.map(|taken| folded(taken));
    check_path(path).is_ok() && !taken.chain([folded(layout::SOURCES)]).any(overlaps)
}
