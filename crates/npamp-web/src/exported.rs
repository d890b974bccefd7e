//! A site that `npamp export` wrote. Every file must have its digest, so no cache can mix releases.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Incomplete, Role, Tree};
use npamp_crypto::Digest;
use npamp_http::shown;
use npamp_model::{Format, ListedFile};
use npamp_origin::{AtOnce, Head, Held};
use npamp_store::export::{Index, Object};
use npamp_store::layout;
use npamp_trust::explain_resave;
use url::Url;

use crate::address::{Reach, beside, last_name};
use crate::early::Early;
use crate::http::{Ask, Fetched, Http, is_absence};
use crate::{Config, Error};

pub(crate) struct Exported {
    http: Arc<Http>,
    pub(crate) mapping: Arc<dyn Format>,
    pub(crate) folder: Url,
    pub(crate) index: Index,
    pub(crate) index_json: Bytes,
    reach: Reach,
    max_size: u64,
    early: Mutex<Option<Early>>,
}

/// An index that is for the URL that the user gave.
pub(crate) struct Found {
    pub(crate) index: Index,
    pub(crate) json: Bytes,
    pub(crate) folder: Url,
}

impl Exported {
    pub(crate) fn new(
        http: Arc<Http>,
        config: &Config,
        given: &Url,
        found: Found,
        early: Option<Early>,
    ) -> Result<Self, Error> {
        let Found { index, json, folder } = found;
        let Some(mapping) =
            config.mappings.iter().find(|mapping| mapping.name() == index.mapping())
        else {
            return Err(Error::Mapping {
                url: shown(given),
                found: index.mapping().chars().take(64).collect(),
            });
        };
        let reach = Reach::of([given, &folder].into_iter().chain(&config.allowed_origins));
        let early = early.filter(|early| last_name(&early.url) == index.main().path);
        Ok(Self {
            early: Mutex::new(early),
            http,
            mapping: mapping.clone(),
            folder,
            index,
            index_json: json,
            reach,
            max_size: config.max_size,
        })
    }

    /// The set in `role`, if the index has it.
    pub(crate) async fn document(
        &self,
        role: &Role,
        held: &Held,
    ) -> Result<Option<Arc<DocumentSet>>, Error> {
        let Some(indexed) = self.index.document(role) else { return Ok(None) };
        self.check_size(indexed.set_size())?;
        let reach = if *role == Role::Main { &Reach::Anywhere } else { &self.reach };
        let early = || self.early.lock().ok()?.take();
        if *role == Role::Main
            && let Some(early) = early()
            && held.get(&indexed.object.sha256).await.is_none()
            // Whatever went wrong with it, the object is still to be had.
            && let Some(Ok(copy)) = early.finish().await
        {
            let set = indexed.to_set(&self.mapping.doc_id(role), copy.body)?;
            if is_object(&set, &indexed.object) {
                return Ok(Some(Arc::new(set)));
            }
        }
        let octets = self.held_or_fetched(&indexed.object, &indexed.path, reach, held).await?;
        Ok(Some(Arc::new(indexed.to_set(&self.mapping.doc_id(role), octets)?)))
    }

    pub(crate) async fn root(&self, held: &Held) -> Result<Head, Error> {
        let listing = async {
            let Some(object) = self.index.tree() else { return Ok(None) };
            let name = layout::listing_name(&self.index.main().path);
            Ok(Some(Tree::new(self.held_or_fetched(object, &name, &self.reach, held).await?)))
        };
        let (main, tree) = tokio::try_join!(self.document(&Role::Main, held), listing)?;
        let main = main
            .ok_or_else(|| npamp_cc_doc::Error::not_delivered("the index has no main document"))?;
        Ok(Head { main, tree })
    }

    pub(crate) async fn file(&self, file: &ListedFile) -> Result<DocumentSet, Error> {
        self.check_size(file.size)?;
        self.fetch(&Object::new(file.sha256.clone(), file.size), &file.path, &self.reach).await
    }

    /// Every source at once, if the index says that together they are no larger than two may be.
    pub(crate) fn at_once(&self) -> AtOnce {
        let mut at_once = AtOnce::default();
        if self.index.size() <= self.max_size.saturating_mul(2) {
            at_once.sources = Bundle::MAX_SOURCES;
        }
        at_once
    }

    fn check_size(&self, size: u64) -> Result<(), npamp_cc_doc::Error> {
        if size > self.max_size {
            return Err(Incomplete::SetSize(self.max_size).into());
        }
        Ok(())
    }

    async fn held_or_fetched(
        &self,
        object: &Object,
        name: &str,
        reach: &Reach,
        held: &Held,
    ) -> Result<Bytes, Error> {
        match held.get(&object.sha256).await {
            Some(found) => Ok(found.octets().clone()),
            None => Ok(self.fetch(object, name, reach).await?.octets().clone()),
        }
    }

    /// The object; or while it is absent, the plain copy `name` if that has the same digest.
    async fn fetch(
        &self,
        object: &Object,
        name: &str,
        reach: &Reach,
    ) -> Result<DocumentSet, Error> {
        let url = beside(&self.folder, &object.path());
        if let Some(fetched) = self.get(&url, object, name, reach).await? {
            let file = DocumentSet::file(fetched.body.clone());
            if is_object(&file, object) {
                return Ok(file);
            }
            if let Some(mismatch) = mismatch(&fetched, object) {
                return Err(Error::Digest { url: shown(&url), name: name.into(), cause: mismatch });
            }
        }
        // Whatever is wrong with the copy, the absent object is the cause.
        if let Ok(Some(copy)) = self.get(&beside(&self.folder, name), object, name, reach).await {
            let file = DocumentSet::file(copy.body);
            if is_object(&file, object) {
                return Ok(file);
            }
        }
        Err(Error::Absent { url: shown(&url), name: name.into() })
    }

    async fn get(
        &self,
        url: &Url,
        object: &Object,
        name: &str,
        reach: &Reach,
    ) -> Result<Option<Fetched>, Error> {
        // The room to spare lets us tell rewritten line endings, or a catch-all page, from other damage.
        let limit = object.size.saturating_add(object.size / 2).saturating_add(PAGE_LEN);
        match self.http.get(url, Ask { reach, limit, is_mutable: false }).await {
            Err(Error::Status { status, .. }) if is_absence(status) => Ok(None),
            Err(Error::TooLarge { .. }) => {
                let cause = format!("it is far past its size of {} octets", object.size);
                Err(Error::Digest { url: shown(url), name: name.into(), cause })
            }
            outcome => outcome.map(Some),
        }
    }
}

fn is_object(file: &DocumentSet, object: &Object) -> bool {
    file.octets().len() as u64 == object.size && file.sha256().hex() == object.sha256
}

/// How `fetched` differs from the object, unless it is a catch-all page in its place.
fn mismatch(fetched: &Fetched, object: &Object) -> Option<String> {
    let was_exported = |old: &[u8]| Digest::sha256(old).hex() == object.sha256;
    if let Some(change) = explain_resave(&fetched.body, was_exported) {
        return Some(format!("since it was exported, {change}"));
    }
    if fetched.is_markup() {
        return None;
    }
    let len = fetched.body.len() as u64;
    if len < object.size {
        return Some(format!(
            "it has {len} of {} octets, so its upload may not be finished",
            object.size
        ));
    }
    Some("it was altered".into())
}

const PAGE_LEN: u64 = 1 << 20;
