//! One load of an entry: from its index, or from its plain copies if it has none.

use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Proof};
use npamp_crypto::ProofAlg;
use npamp_model::Snapshot;
use npamp_store::export::{Claim, Index};
use npamp_store::{Cause, Error, Files, Loaded, Loader, Trees, layout};
use tokio::runtime::Handle;

use super::indexed::{self, IndexFile};
use super::objects::{Objects, Prefix, in_parallel};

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

/// A listing whose objects are read on request, from a thread that may block.
pub(super) struct Plain {
    prefix: Prefix,
    objects: Objects,
    runtime: Handle,
}

impl Plain {
    pub(super) fn new(prefix: Prefix, objects: Objects) -> Self {
        Self { prefix, objects, runtime: Handle::current() }
    }
}

impl Files for Plain {
    fn list(&mut self, dir: &str) -> Result<Vec<String>, Error> {
        let start = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        let paths = self.objects.range(start.clone()..).map(|(path, _)| path);
        let below = paths.map_while(|path| path.strip_prefix(&start));
        Ok(below.filter(|name| !name.contains('/')).map(String::from).collect())
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Bytes, Error> {
        let found = self.runtime.block_on(self.prefix.read(path, limit))?;
        Ok(found.ok_or_else(|| Error::Unstable(self.show(path)))?.octets)
    }

    fn show(&self, path: &str) -> String {
        self.prefix.show(path)
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        let is_same = self.runtime.block_on(self.prefix.list())? == self.objects;
        if is_same { Ok(()) } else { Err(Error::Unstable(self.show(""))) }
    }
}

/// The release of the plain copies, whose main document has one of the names `mains`.
pub(super) async fn claim(
    prefix: &Prefix,
    objects: &Objects,
    mains: &[&str],
) -> Result<Option<Claim>, Error> {
    let releases: Vec<String> = mains.iter().map(|main| layout::release_name(main)).collect();
    let mut reads = Vec::new();
    for (path, meta) in objects {
        let Some(alg) = layout::statement_kind(path) else { continue };
        let is_another_release = alg == ProofAlg::RELEASE
            && !releases.iter().any(|release| release.eq_ignore_ascii_case(path));
        if path.contains('/') || is_another_release || meta.size > MAX_STATEMENT_LEN {
            continue;
        }
        reads.push(async move {
            let found = prefix.read(path, MAX_STATEMENT_LEN).await?;
            Ok(found.map(|found| Proof::new(alg, found.octets)))
        });
    }
    reads.truncate(MAX_STATEMENTS);
    let proofs: Vec<Proof> = in_parallel(reads).await?.into_iter().flatten().collect();
    Ok(Claim::of(&proofs))
}

const MAX_STATEMENT_LEN: u64 = 1 << 20;
/// A document has at most as many proofs.
const MAX_STATEMENTS: usize = 255;
