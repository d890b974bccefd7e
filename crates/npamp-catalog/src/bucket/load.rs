//! One load of an entry: from its index or its plain copies, whichever is whole and the newer.

use std::sync::Arc;

use npamp_cc_doc::Bundle;
use npamp_store::export::{Claim, Index, Object};
use npamp_store::{Cause, Error, FileSet, Loaded, Loader, Trees, layout};

use super::indexed::{self, IndexFile};
use super::objects::{Objects, Prefix, is_fault};
use super::plain::Plain;

/// A whole release.
pub(super) struct Snapshot {
    pub(super) loaded: Loaded,
    /// Why one that may be newer was passed over.
    pub(super) passed_over: Option<Error>,
}

struct Load<'a> {
    prefix: &'a Prefix,
    loader: &'a Loader,
    objects: Objects,
    previous: Option<Arc<Bundle>>,
}

/// Loads the entry at `prefix`, unless it is older than `previous`.
pub(super) async fn load(
    prefix: &Prefix,
    loader: &Loader,
    previous: Option<Arc<Bundle>>,
) -> Result<Snapshot, Error> {
    let load = Load { prefix, loader, objects: prefix.list().await?, previous };
    let snapshot = load.choose().await?;
    load.check_not_older(&snapshot.loaded.bundle)?;
    Ok(snapshot)
}

impl Load<'_> {
    async fn choose(&self) -> Result<Snapshot, Error> {
        let file = if self.objects.contains_key(Index::PATH) {
            IndexFile::read(self.prefix, self.loader).await?
        } else {
            None
        };
        let index = match file.map_or(Ok(None), |file| file.index) {
            Ok(Some(index)) => index,
            Ok(None) => return Ok(self.copies().await?.into()),
            Err(damage) => return or_else(Err(damage), self.copies()).await,
        };
        let mains = self.loader.mapping.file_names();
        let copied = super::plain::claim(self.prefix, &self.objects, &mains).await?;
        match (Claim::of(index.main().proofs()), copied) {
            (Some(indexed), Some(copied)) if indexed.yields_to(&copied) => {
                or_else(self.copies().await, self.indexed(&index)).await
            }
            (Some(_), _) => or_else(self.indexed(&index).await, self.copies()).await,
            (None, Some(_)) => or_else(self.copies().await, self.indexed(&index)).await,
            (None, None) => self.choose_without_releases(&index).await,
        }
    }

    /// An upload with an index stores its objects first, so any other document came without one.
    async fn choose_without_releases(&self, index: &Index) -> Result<Snapshot, Error> {
        let is_object = |sha256| self.objects.contains_key(&Object::new(sha256, 0).path());
        match self.copies().await {
            Ok(copies) if !copies.bundle.sets().all(|(_, set)| is_object(set.sha256().hex())) => {
                Ok(copies.into())
            }
            Err(error) if is_fault(&error) => Err(error),
            _ => Ok(self.indexed(index).await?.into()),
        }
    }

    async fn indexed(&self, index: &Index) -> Result<Loaded, Error> {
        let with_tree = self.loader.trees != Trees::Ignored;
        let held = self.previous.as_deref();
        let bundle = indexed::fetch(self.prefix, self.loader, index, with_tree, held).await?;
        let mut loader = self.loader.clone();
        loader.source_files.clear();
        // The loader checks the proofs against the documents, and adds the server's own.
        self.blocking(move || {
            loader.load(&mut FileSet::of_bundle(&*loader.mapping, &bundle)?, None)?.fresh()
        })
        .await
    }

    async fn copies(&self) -> Result<Loaded, Error> {
        let mut loader = self.loader.clone();
        let mut files = Plain::new(self.prefix.clone(), self.objects.clone());
        // An uploader that knows no trees leaves the referenced files out, and their listing too.
        let has_listing = |main: &&str| self.objects.contains_key(&layout::listing_name(main));
        if !loader.mapping.file_names().iter().any(has_listing) {
            loader.trees = Trees::Ignored;
        }
        let previous = self.previous.clone();
        self.blocking(move || {
            let mut loaded = loader.load(&mut files, None)?;
            // Or it leaves the listing of an earlier release.
            if let (Some(release), Some(tree)) = (&loaded.release, &loaded.bundle.tree)
                && release.unverified().check_tree(tree).is_err()
            {
                loader.trees = Trees::Ignored;
                loaded = loader.load(&mut files, None)?;
            }
            match previous {
                Some(previous) => loaded.replacing(&previous),
                None => loaded.fresh(),
            }
        })
        .await
    }

    fn check_not_older(&self, bundle: &Bundle) -> Result<(), Error> {
        let Some(previous) = &self.previous else { return Ok(()) };
        match (Claim::of(bundle.main.proofs()), Claim::of(previous.main.proofs())) {
            (Some(found), Some(served)) if found.is_behind(&served) => {
                let [found, served] = [found, served].map(|claim| claim.release().serial());
                Err(Cause::BehindService { found, served }.about(self.prefix.show("")))
            }
            _ => Ok(()),
        }
    }

    async fn blocking(
        &self,
        work: impl FnOnce() -> Result<Loaded, Error> + Send + 'static,
    ) -> Result<Loaded, Error> {
        let outcome = tokio::task::spawn_blocking(work).await;
        outcome.map_err(|error| self.prefix.failed("read", "")(error.into()))?
    }
}

/// `first`, or if that is not whole, `second`. A fault of the store is no reason to go back.
async fn or_else(
    first: Result<Loaded, Error>,
    second: impl Future<Output = Result<Loaded, Error>>,
) -> Result<Snapshot, Error> {
    let error = match first {
        Ok(loaded) => return Ok(loaded.into()),
        Err(error) if is_fault(&error) => return Err(error),
        Err(error) => error,
    };
    match second.await {
        Ok(loaded) => Ok(Snapshot { loaded, passed_over: Some(error) }),
        Err(_) => Err(error),
    }
}

impl From<Loaded> for Snapshot {
    fn from(loaded: Loaded) -> Self {
        Self { loaded, passed_over: None }
    }
}
