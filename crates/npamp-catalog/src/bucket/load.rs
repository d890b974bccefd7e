//! One load of an entry: from its index, or from its plain copies if it has none.

use std::sync::Arc;

use npamp_cc_doc::Bundle;
use npamp_model::Snapshot;
use npamp_store::export::{Claim, Index};
use npamp_store::{Cause, Error, Loaded, Loader, Trees, layout};

use super::indexed::{self, IndexFile};
use super::objects::{Objects, Prefix};
use super::plain::Plain;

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
) -> Result<Loaded, Error> {
    let load = Load { prefix, loader, objects: prefix.list().await?, previous };
    let loaded = match load.index().await? {
        Some(index) => load.indexed(&index).await?,
        None => load.copies().await?,
    };
    load.check_not_older(&loaded.bundle)?;
    Ok(loaded)
}

impl Load<'_> {
    /// The entry's index, unless it has none or another mapping's.
    async fn index(&self) -> Result<Option<Index>, Error> {
        if !self.objects.contains_key(Index::PATH) {
            return Ok(None);
        }
        IndexFile::read(self.prefix, self.loader).await?.map_or(Ok(None), |file| file.index)
    }

    async fn indexed(&self, index: &Index) -> Result<Loaded, Error> {
        let with_tree = self.loader.trees != Trees::Ignored;
        let held = self.previous.as_deref();
        let bundle = indexed::fetch(self.prefix, self.loader, index, with_tree, held).await?;
        let snapshot = Snapshot::new(&*self.loader.mapping, bundle)?;
        let (loader, place) = (self.loader.clone(), self.prefix.show(Index::PATH));
        self.blocking(move || loader.load_snapshot(&snapshot, &place)?.fresh()).await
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
