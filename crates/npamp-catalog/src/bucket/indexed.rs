//! Reading an entry through its index, and the objects that it names.

use std::collections::BTreeMap;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_model::{Listing, versioned};
use npamp_store::export::{Index, IndexError, Object};
use npamp_store::{Error, Loader};
use npamp_trust::Refusal;
use object_store::ObjectMeta;

use super::objects::{Prefix, in_parallel};

/// What lies at an index's path.
pub(super) struct IndexFile {
    pub(super) meta: ObjectMeta,
    pub(super) json: Bytes,
    /// The mapping that it names, unless it is damaged.
    pub(super) mapping: Option<String>,
    /// An error if it is damaged, and `None` if it is another mapping's.
    pub(super) index: Result<Option<Index>, Error>,
}

/// Objects in hand, by digest.
type Files = BTreeMap<String, DocumentSet>;

impl IndexFile {
    /// An index of an unknown version is an error: nothing around it can be understood.
    pub(super) async fn read(prefix: &Prefix, loader: &Loader) -> Result<Option<Self>, Error> {
        let Some(found) = prefix.read(Index::PATH, Index::MAX_LEN as u64).await? else {
            return Ok(None);
        };
        let refused = |cause| Error::Index { path: prefix.show(Index::PATH), cause };
        let parsed = Index::from_json(&found.octets);
        let mapping = parsed.as_ref().ok().map(|index| index.mapping().to_owned());
        let index = match parsed {
            Ok(index) if index.mapping() == loader.mapping.name() => Ok(Some(index)),
            Ok(_) => Ok(None),
            Err(cause @ IndexError::Unreadable(versioned::Error::Version(_))) => {
                return Err(refused(cause));
            }
            Err(cause) => Err(refused(cause)),
        };
        Ok(Some(Self { meta: found.meta, json: found.octets, mapping, index }))
    }

    pub(super) fn usable(&self) -> Option<&Index> {
        self.index.as_ref().ok()?.as_ref()
    }
}

/// The documents of `index`, with their tree if that is wanted. What `held` has is not fetched.
pub(super) async fn fetch(
    prefix: &Prefix,
    loader: &Loader,
    index: &Index,
    with_tree: bool,
    held: Option<&Bundle>,
) -> Result<Bundle, Error> {
    let mut wanted: Vec<Object> = index.documents().map(|(_, it)| it.object.clone()).collect();
    let listed = if with_tree { listing(prefix, index).await? } else { None };
    if let Some(Listed { listing, .. }) = &listed {
        if listing.size() > loader.max_tree_size() {
            let path = prefix.show(Index::PATH);
            return Err(Error::TooLarge { path, limit: loader.max_tree_size() });
        }
        wanted.extend(listing.files().map(|file| Object::new(file.sha256.clone(), file.size)));
    }
    if let Some(large) = wanted.iter().find(|object| object.size > loader.max_size) {
        return Err(Error::TooLarge { path: prefix.show(&large.path()), limit: loader.max_size });
    }

    let mut files = held.map(files_of).unwrap_or_default();
    wanted.retain(|object| !files.contains_key(&object.sha256));
    wanted.sort_by(|a, b| a.sha256.cmp(&b.sha256));
    wanted.dedup();
    let reads = wanted.iter().map(|object| read(prefix, object)).collect();
    files.extend(in_parallel(reads).await?.into_iter().map(|file| (file.sha256().hex(), file)));

    let set = |role: &Role, indexed: &npamp_store::export::Indexed| {
        let octets = files[&indexed.object.sha256].octets().clone();
        indexed
            .to_set(&loader.mapping.doc_id(role), octets)
            .map_err(|error| npamp_store::Cause::Set(error).about(prefix.show(Index::PATH)))
    };
    let mut bundle = Bundle::new(set(&Role::Main, index.main())?);
    for (role, indexed) in index.documents() {
        if let Role::Source(id) = role {
            bundle.sources.insert(id.clone(), set(role, indexed)?.into());
        }
    }
    if let Some(Listed { json, listing }) = listed {
        let mut tree = Tree::new(json);
        listing.files().for_each(|file| tree.insert(&files[&file.sha256]));
        bundle.tree = Some(tree.into());
    }
    Ok(bundle)
}

pub(super) struct Listed {
    json: Bytes,
    pub(super) listing: Listing,
}

/// The listing of the tree of `index`, if it has one.
pub(super) async fn listing(prefix: &Prefix, index: &Index) -> Result<Option<Listed>, Error> {
    let Some(object) = index.tree() else { return Ok(None) };
    let json = read(prefix, object).await?.octets().clone();
    let listing = Listing::from_json(&json).map_err(Refusal::MalformedListing)?;
    Ok(Some(Listed { json, listing }))
}

async fn read(prefix: &Prefix, object: &Object) -> Result<DocumentSet, Error> {
    let path = object.path();
    let stale = |fault| Error::Stale(vec![format!("{} {fault}", prefix.show(&path))]);
    let found = match prefix.read(&path, object.size).await {
        Err(Error::TooLarge { .. }) => return Err(stale("does not match its digest")),
        found => found?.ok_or_else(|| stale("is in the index, but missing"))?,
    };
    let file = DocumentSet::file(found.octets);
    if file.sha256().hex() != object.sha256 {
        return Err(stale("does not match its digest"));
    }
    Ok(file)
}

fn files_of(bundle: &Bundle) -> Files {
    let documents = bundle.sets().map(|(_, set)| set);
    let referenced = bundle.tree.iter().flat_map(|tree| tree.files());
    documents.chain(referenced).map(|set| (set.sha256().hex(), set.without_proofs())).collect()
}
