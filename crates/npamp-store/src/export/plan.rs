//! Which files an export has, and which keys an upload to a bucket. Nothing here touches one.
//!
//! Both have every file as an object, and an index. They differ in their plain copies: an export
//! keeps the publisher's names, and an upload is a stored folder too, for programs without indexes.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role};
use npamp_crypto::{ProofAlg, PublicKey};
use npamp_model::path::{self, check_path, is_hidden};
use npamp_model::{Format, Listing, Snapshot, reference_paths, usual_path};

use crate::index::{Index, Object};
use crate::{Error, Loaded, Loader, layout};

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

/// The keys of an upload. It has every source that it is given, a restricted one too.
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

impl Plan {
    /// `bundle` is that of `loaded`, with any further revocations.
    pub(super) fn new(loader: &Loader, loaded: &Loaded, mut bundle: Bundle) -> Result<Self, Error> {
        let format = &*loader.mapping;
        let restricted = format.restricted_sources();
        let withheld = bundle.sources.extract_if(.., |id, _| restricted.contains(&&id[..]));
        let withheld = withheld.map(|(id, _)| id).collect();
        let snapshot = Snapshot::new(format, bundle)?;
        let has_tree = snapshot.listing().is_some();

        let mut paths = BTreeMap::new();
        for (role, path, set) in snapshot.documents() {
            let own = if has_tree { path } else { &loaded.files[&role] };
            let is_usable =
                check_path(own).is_ok() && (role != Role::Main || has_tree || !own.contains('/'));
            let path = if is_usable { own.into() } else { usual_path(format, &role, set)? };
            paths.insert(role, path);
        }
        let main = &paths[&Role::Main];
        let mut plan = Self {
            objects: objects(&snapshot),
            documents: tree_copies(&snapshot),
            proofs: BTreeMap::new(),
            index: Index::new(format, snapshot.bundle(), &paths),
            withheld,
        };
        if let Some(tree) = &snapshot.bundle().tree {
            plan.proofs.insert(layout::listing_name(main), tree.listing().clone());
        }
        for (role, _, set) in snapshot.documents() {
            plan.add_copy(loaded, &role, set, &paths[&role]);
            // Where the caller had to name a source, a loader finds it only in `sources/`.
            if let Role::Source(id) = &role
                && (loader.source_files.contains_key(id)
                    || loaded.layout.is_some()
                    || layout::stored_source(&loaded.files[&role]).is_some())
            {
                plan.add_copy(loaded, &role, set, &usual_path(format, &role, set)?);
            }
            plan.add_shared_proofs(loaded, set, main);
        }
        if loaded.layout.is_some() {
            for (role, path, set) in named_sources(format, &snapshot) {
                if is_free(&path, plan.documents.keys()) {
                    plan.add_copy(loaded, &role, set, &path);
                }
            }
        }

        plan.index.proof_files = plan.proofs.keys().cloned().collect();
        let is_named = |path: &String| {
            paths.values().any(|named| named == path)
                || has_tree && snapshot.files().contains_key(path)
        };
        plan.index.other_copies =
            plan.documents.keys().filter(|path| !is_named(path)).cloned().collect();
        Ok(plan)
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
            let file = match proof.alg {
                ProofAlg::PUBLIC_KEY if let Ok(key) = PublicKey::from_der(&proof.octets) => {
                    self.proofs.insert(layout::key_name(&key), key.to_pem().into());
                    continue;
                }
                ProofAlg::RELEASE => layout::release_name(main),
                ProofAlg::OMS => path::OMS_SIGNATURE.into(),
                ProofAlg::RELEASE_SIGSTORE => layout::sigstore_name(&layout::release_name(main)),
                ProofAlg::KEY_BINDING | ProofAlg::REVOCATION => {
                    match loaded.proof_files.iter().find(|(_, octets)| **octets == proof.octets) {
                        Some((file, _)) => file.clone(),
                        // Only a revocation that was taken over from the site has no file in the folder.
                        None => layout::revocation_name(&layout::statement_id(&proof.octets)),
                    }
                }
                _ => continue,
            };
            self.proofs.insert(file, proof.octets.clone());
        }
    }
}

impl Upload {
    /// Lays out `bundle`.
    pub fn new(format: &dyn Format, bundle: &Bundle) -> Result<Self, Error> {
        let snapshot = Snapshot::new(format, bundle.clone())?;
        let usual = snapshot.without_tree(format)?;
        let main = usual.entry().to_owned();
        let mut stored = layout::files(&usual);
        stored.extend(
            bundle.tree.iter().map(|it| (layout::listing_name(&main), it.listing().clone())),
        );

        let mut referenced = tree_copies(&snapshot);
        referenced.retain(|path, _| {
            let id = layout::stored_source(path);
            !stored.contains_key(path) && !id.is_some_and(|id| bundle.sources.contains_key(&id))
        });
        // The plain copy that the index names for each document.
        let mut paths = BTreeMap::new();
        for ((role, own, _), (_, usual, _)) in snapshot.documents().zip(usual.documents()) {
            let is_nested_main = role == Role::Main && own.contains('/');
            let path = if referenced.contains_key(own) && !is_nested_main { own } else { usual };
            paths.insert(role, path.to_owned());
        }
        for (role, path, set) in named_sources(format, &snapshot) {
            if is_free(&path, stored.keys().chain(referenced.keys())) {
                referenced.insert(path.clone(), set.octets().clone());
                paths.insert(role, path);
            }
        }
        // An id such as `.a` gives a path that no index may have.
        for (role, set) in bundle.sets() {
            if check_path(&paths[&role]).is_err() {
                referenced.insert(set.sha256().hex(), set.octets().clone());
                paths.insert(role, set.sha256().hex());
            }
        }

        let index = Index::new(format, bundle, &paths);
        if let Err(cause) = Index::from_json(&index.to_json()) {
            return Err(Error::Index { path: Index::PATH.into(), cause });
        }
        Ok(Self { objects: objects(&snapshot), index, stored, referenced, main })
    }

    /// The plain copies that `index` and its `listing` name, and that its successor may remove.
    pub fn copies_named_by(index: &Index, listing: Option<&Listing>) -> BTreeSet<String> {
        let documents = index.documents().map(|(_, document)| &document.path);
        let files = listing.into_iter().flat_map(Listing::files).map(|file| &file.path);
        let proofs = index.proof_files.iter().filter(|path| is_proof_path(path));
        let others = index.other_copies.iter().filter(|path| check_path(path).is_ok());
        documents.chain(files).chain(proofs).chain(others).cloned().collect()
    }
}

fn objects(snapshot: &Snapshot) -> BTreeMap<String, Bytes> {
    let listing = snapshot.bundle().tree.as_ref().map(|it| DocumentSet::file(it.listing().clone()));
    let files = snapshot.files().values().map(|file| &**file).chain(&listing);
    files.map(|file| (Object::of(file).path(), file.octets().clone())).collect()
}

/// The files of a tree, but the hidden ones: a web server might obey one, such as `.htaccess`.
fn tree_copies(snapshot: &Snapshot) -> BTreeMap<String, Bytes> {
    let files = snapshot.files().iter().filter(|(path, _)| !is_hidden(path));
    let copies = files.map(|(path, file)| (path.clone(), file.octets().clone()));
    if snapshot.listing().is_some() { copies.collect() } else { BTreeMap::new() }
}

/// Without a tree, each source with the path at which the main document sends other clients for it.
fn named_sources<'a>(
    format: &dyn Format,
    snapshot: &'a Snapshot,
) -> Vec<(Role, String, &'a DocumentSet)> {
    if snapshot.listing().is_some() {
        return Vec::new();
    }
    let Bundle { main, sources, .. } = snapshot.bundle();
    let locate = |(id, reference): (String, String)| {
        let path = reference_paths(snapshot.entry(), &reference).ok()?.into_iter().next()?;
        let set = &**sources.get(&id)?;
        Some((Role::Source(id), path, set))
    };
    format.source_references(main.octets()).into_iter().filter_map(locate).collect()
}

/// Whether a stranger's `path` is safe, and neither is, holds nor lies below a file that is `taken`.
fn is_free<'a>(path: &str, taken: impl Iterator<Item = &'a String>) -> bool {
    let folded = |path: &str| format!("{}/", path.to_lowercase());
    let wanted = folded(path);
    let overlaps = |taken: String| taken.starts_with(&wanted) || wanted.starts_with(&taken);
    let taken = taken.map(|taken| folded(taken));
    check_path(path).is_ok() && !taken.chain([folded(path::SOURCES)]).any(overlaps)
}

/// Whoever wrote the last index must not get any other file removed.
pub(super) fn is_proof_path(path: &str) -> bool {
    let is_inside = path.split('/').all(|name| !name.is_empty() && !name.starts_with('.'));
    is_inside && layout::is_written_beside(path)
}
