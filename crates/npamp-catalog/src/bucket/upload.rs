//! An upload: the objects, then the index by a conditional write, then the plain copies.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, Role};
use npamp_store::export::{Claim, Index, Object, Upload, with_revocations};
use npamp_store::{Error, Loader, layout};
use object_store::{PutMode, UpdateVersion};

use super::copies::{Copies, Writes, has_md5_tag};
use super::indexed::{self, IndexFile};
use super::load;
use super::objects::{Headers, Objects, Prefix, in_parallel, is_fault, unless_changed};

/// How to upload.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct UploadOptions {
    /// Then removes the objects of earlier uploads, which another upload in progress or a cached
    /// index may still need.
    pub prune: bool,
    /// Replaces another export, and keys that no upload wrote. It never replaces a later release.
    pub force: bool,
    /// Uploads the sources that are only for allowed peers too. The bucket must not be public.
    pub with_restricted: bool,
}

/// What an upload did.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Uploaded {
    /// How many objects the index reaches.
    pub objects: usize,
    /// How many of those were not there yet.
    pub new_objects: usize,
    /// How many objects of earlier uploads were removed.
    pub pruned: usize,
}

pub(super) struct Uploader<'a> {
    prefix: &'a Prefix,
    loader: &'a Loader,
    options: UploadOptions,
    bundle: Bundle,
    upload: Upload,
    json: Bytes,
    claim: Option<Claim>,
    /// The plain copies of every upload that was seen here. Those that the last one lacks go.
    known_copies: BTreeSet<String>,
    /// The ids of the sources of every upload that was seen here.
    known_sources: BTreeSet<String>,
    /// Whether the prefix had no index, so that its plain copies may lack their headers.
    is_adopting: bool,
    new_objects: BTreeSet<String>,
    faults: u32,
}

/// The prefix at one moment. The index is read after the listing, so it is never the older.
struct Survey {
    objects: Objects,
    index: Option<IndexFile>,
    /// The release that is there: that of the index, or without one that of the plain copies.
    claim: Option<Claim>,
}

enum Round {
    Done,
    /// Another writer came between.
    Again,
}

impl<'a> Uploader<'a> {
    pub(super) fn new(
        prefix: &'a Prefix,
        loader: &'a Loader,
        bundle: &Bundle,
        options: UploadOptions,
    ) -> Result<Self, Error> {
        let mut bundle = bundle.clone();
        if !options.with_restricted {
            bundle.sources.retain(|id, _| !loader.mapping.restricted_sources().contains(&&id[..]));
        }
        let upload = Upload::new(&*loader.mapping, &bundle)?;
        Ok(Self {
            prefix,
            loader,
            options,
            json: upload.index.to_json().into(),
            claim: Claim::of(bundle.main.proofs()),
            known_copies: BTreeSet::new(),
            known_sources: bundle.sources.keys().cloned().collect(),
            bundle,
            is_adopting: false,
            new_objects: BTreeSet::new(),
            faults: 0,
            upload,
        })
    }

    pub(super) async fn run(mut self) -> Result<Uploaded, Error> {
        let mut uploaded = Uploaded { objects: self.upload.objects.len(), ..Uploaded::default() };
        match self.commit().await {
            Ok(()) => {}
            Err(lost @ Error::Superseded { .. }) => {
                // An earlier run may have been cut short among the plain copies.
                if let Err(error) = self.settle().await {
                    tracing::debug!("the plain copies were not checked: {error}");
                }
                return Err(lost);
            }
            Err(Error::NoConditionalWrites { cause: None, .. }) if self.is_adopting => {
                self.write_without_index().await?;
                return Ok(Uploaded::default());
            }
            Err(error) => return Err(error),
        }
        self.settle().await.map_err(|cause| Error::CopiesBehind(Box::new(cause)))?;
        uploaded.new_objects = self.new_objects.len();
        if self.options.prune {
            uploaded.pruned = self.prune().await?;
        }
        Ok(uploaded)
    }

    /// Makes the index ours. Nothing that a reader sees changes before that.
    async fn commit(&mut self) -> Result<(), Error> {
        for round in 0..MAX_ROUNDS {
            let outcome = self.try_commit().await;
            if self.is_done(outcome, round).await? {
                return Ok(());
            }
        }
        Err(Error::Unstable(self.prefix.show(Index::PATH)))
    }

    /// Makes the plain copies those of the index, whoever has written it by now.
    async fn settle(&mut self) -> Result<(), Error> {
        self.faults = 0;
        for round in 0..MAX_ROUNDS {
            let outcome = self.try_settle().await;
            if self.is_done(outcome, round).await? {
                return Ok(());
            }
        }
        Err(Error::Unstable(self.prefix.show("")))
    }

    /// Pauses before another round. The library repeats no conditional write that may have arrived.
    async fn is_done(&mut self, outcome: Result<Round, Error>, round: u32) -> Result<bool, Error> {
        match outcome {
            Ok(Round::Done) => return Ok(true),
            Ok(Round::Again) => {}
            Err(error) if may_pass(&error) && self.faults < MAX_FAULTS => {
                tracing::debug!("trying again: {error}");
                self.faults += 1;
            }
            Err(error) => return Err(error),
        }
        if round > 0 {
            // The runtime of a library's user may have no timer.
            let _ = tokio::task::spawn_blocking(move || std::thread::sleep(PAUSE * round)).await;
        }
        Ok(false)
    }

    async fn try_commit(&mut self) -> Result<Round, Error> {
        let Survey { objects, index, claim } = self.survey().await?;
        self.is_adopting |= index.is_none();
        let held = index.as_ref().and_then(|file| Index::from_json(&file.json).ok());
        if let Some(held) = &held {
            self.check_mapping(held)?;
            self.take_over_revocations(held)?;
        }
        let path = self.prefix.show("");
        match claim.as_ref().map(|held| held.check_successor(self.claim.as_ref(), &path)) {
            Some(Err(Error::OtherRelease { .. })) if self.options.force => {}
            outcome => outcome.unwrap_or(Ok(()))?,
        }
        if let Some(replaced) = index.as_ref().and_then(IndexFile::usable) {
            self.note_copies_of(replaced).await?;
        }
        let released = claim.iter().flat_map(|claim| claim.release().source_ids());
        self.known_sources.extend(released.map(str::to_owned));
        if !self.options.force {
            let has_upload = index.is_some() || claim.is_some();
            self.copies(&objects, Writes::Changed).check_ours(&self.upload, has_upload).await?;
        }

        let tags_are_md5 = self.probe(&objects).await?;
        self.write_objects(&objects, tags_are_md5).await?;
        if index.as_ref().is_some_and(|file| file.json == self.json) {
            return Ok(Round::Done);
        }
        let mode = unless_changed(index.as_ref().map(|file| &file.meta));
        let headers = Some(Headers::changing("application/json"));
        let written = self.prefix.write(Index::PATH, self.json.clone(), mode, headers).await?;
        Ok(if written.is_some() { Round::Done } else { Round::Again })
    }

    /// Whoever writes a plain copy looks at the index afterwards, so the last writer's are right.
    async fn try_settle(&mut self) -> Result<Round, Error> {
        let Survey { objects, index: file, .. } = self.survey().await?;
        let Some(file) = file else { return Ok(Round::Done) };
        let Some(index) = file.usable() else { return Ok(Round::Done) };
        // Then no upload wrote that index.
        if !objects.contains_key(&probe_path()) {
            return Ok(Round::Done);
        }

        let winner;
        let upload = if file.json == self.json {
            &self.upload
        } else {
            let bundle =
                indexed::fetch(self.prefix, self.loader, index, true, Some(&self.bundle)).await?;
            winner = Upload::new(&*self.loader.mapping, &bundle)?;
            &winner
        };
        self.known_copies.extend(upload.referenced.keys().cloned());
        self.known_sources
            .extend(upload.stored.keys().filter_map(|path| layout::owning_source(path)));
        let writes = if self.is_adopting { Writes::All } else { Writes::Changed };
        let was_alone = self.copies(&objects, writes).write(upload).await?;
        self.is_adopting = false;
        if !was_alone {
            return Ok(Round::Again);
        }
        let now = self.prefix.read(Index::PATH, Index::MAX_LEN as u64).await?;
        let is_current = now.is_none_or(|now| now.octets == file.json);
        Ok(if is_current { Round::Done } else { Round::Again })
    }

    /// Listing comes first, so an uploader that may not list has changed nothing.
    async fn survey(&self) -> Result<Survey, Error> {
        let objects = self.prefix.list().await?;
        let index = IndexFile::read(self.prefix, self.loader).await?;
        let claim = match index.as_ref().and_then(IndexFile::usable) {
            Some(index) => Claim::of(index.main().proofs()),
            None => load::claim(self.prefix, &objects, &self.loader.mapping.file_names()).await?,
        };
        Ok(Survey { objects, index, claim })
    }

    fn copies<'b>(&'b self, objects: &'b Objects, writes: Writes) -> Copies<'b> {
        Copies {
            prefix: self.prefix,
            mapping: &*self.loader.mapping,
            objects,
            known: &self.known_copies,
            known_sources: &self.known_sources,
            writes,
        }
    }

    fn check_mapping(&self, held: &Index) -> Result<(), Error> {
        if held.mapping() == self.loader.mapping.name() || self.options.force {
            return Ok(());
        }
        Err(Error::OtherMapping { path: self.prefix.show(""), mapping: held.mapping().to_owned() })
    }

    fn take_over_revocations(&mut self, held: &Index) -> Result<(), Error> {
        let whole = with_revocations(&self.bundle, held.main().proofs(), &self.prefix.show(""))?;
        if whole.main.proofs().len() > self.bundle.main.proofs().len() {
            self.upload = Upload::new(&*self.loader.mapping, &whole)?;
            self.json = self.upload.index.to_json().into();
            self.claim = Claim::of(whole.main.proofs());
            self.bundle = whole;
        }
        Ok(())
    }

    async fn note_copies_of(&mut self, index: &Index) -> Result<(), Error> {
        let listing = match indexed::listing(self.prefix, index).await {
            Ok(listed) => listed.map(|listed| listed.listing),
            Err(error) if is_fault(&error) => return Err(error),
            // A damaged upload can be replaced.
            Err(_) => None,
        };
        self.known_copies.extend(Upload::copies_named_by(index, listing.as_ref()));
        for (role, _) in index.documents() {
            if let Role::Source(id) = role {
                self.known_sources.insert(id.clone());
            }
        }
        Ok(())
    }

    /// Some stores accept a condition and ignore it. This sends two that cannot hold, for the
    /// empty object, which no write can spoil. It says whether the store's ETags are MD5 digests.
    async fn probe(&self, listed: &Objects) -> Result<bool, Error> {
        let path = probe_path();
        let write = |mode| self.prefix.write(&path, Bytes::new(), mode, None);
        let e_tag = match listed.get(&path) {
            Some(meta) => meta.e_tag.clone(),
            None => write(PutMode::Overwrite).await?.and_then(|written| written.e_tag),
        };
        let no_such_tag = UpdateVersion { e_tag: Some(NO_SUCH_TAG.into()), version: None };
        for mode in [PutMode::Update(no_such_tag), PutMode::Create] {
            let cause = match write(mode).await {
                Ok(None) => continue,
                Ok(Some(_)) => "it ignored a condition".to_owned(),
                Err(Error::Io { cause, .. }) => cause.to_string(),
                Err(error) => return Err(error),
            };
            return Err(Error::NoConditionalWrites {
                path: self.prefix.show(""),
                cause: Some(cause),
            });
        }
        Ok(has_md5_tag(e_tag.as_deref(), &[]))
    }

    async fn write_objects(&mut self, listed: &Objects, tags_are_md5: bool) -> Result<(), Error> {
        let mut writes = Vec::new();
        for (path, octets) in &self.upload.objects {
            let is_there = listed.get(path).is_some_and(|meta| {
                meta.size == octets.len() as u64
                    && (!tags_are_md5 || has_md5_tag(meta.e_tag.as_deref(), octets))
            });
            if !is_there {
                self.new_objects.insert(path.clone());
                let headers = Some(Headers::IMMUTABLE);
                writes.push(self.prefix.write(path, octets.clone(), PutMode::Overwrite, headers));
            }
        }
        in_parallel(writes).await.map(drop)
    }

    /// For a store whose client has no conditional writes, such as a local folder's.
    async fn write_without_index(&self) -> Result<(), Error> {
        tracing::warn!(
            "{} has no conditional writes, so it gets no index, and the upload is not atomic",
            self.prefix.store
        );
        let objects = self.prefix.list().await?;
        self.copies(&objects, Writes::Bare).write(&self.upload).await.map(drop)
    }

    /// Removes the objects that our index does not reach, unless it has been replaced.
    async fn prune(&self) -> Result<usize, Error> {
        let Survey { objects, index, .. } = self.survey().await?;
        if index.is_none_or(|file| file.json != self.json) {
            return Ok(0);
        }
        let probe = probe_path();
        let is_unused = |path: &String| {
            Object::is_path(path) && *path != probe && !self.upload.objects.contains_key(path)
        };
        let unused = objects.into_iter().filter(|(path, _)| is_unused(path));
        let unused: Vec<_> = unused.map(|(_, meta)| meta.location).collect();
        let count = unused.len();
        self.prefix.delete(unused).await?;
        Ok(count)
    }
}

/// Whether another try may help. A probe that failed may have met a fault too.
fn may_pass(error: &Error) -> bool {
    is_fault(error) || matches!(error, Error::NoConditionalWrites { cause: Some(_), .. })
}

fn probe_path() -> String {
    Object::new(npamp_crypto::Digest::sha256(&[]).hex(), 0).path()
}

const NO_SUCH_TAG: &str = "\"00000000000000000000000000000000\"";
/// Each round that is lost, another writer has won.
const MAX_ROUNDS: u32 = 20;
const MAX_FAULTS: u32 = 2;
const PAUSE: Duration = Duration::from_millis(50);
