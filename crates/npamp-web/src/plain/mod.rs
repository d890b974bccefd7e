//! A document that has no index. Only TLS vouches for it, and for what it refers to.

mod paths;
mod walk;

use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Role, parse_json};
use npamp_crypto::{DigestAlg, Registry};
use npamp_http::shown;
use npamp_model::{Format, format_of};
use tokio::sync::OnceCell;
use url::Url;

use self::walk::{Fetcher, Walk};
use crate::address::{Reach, last_name};
use crate::early::Early;
use crate::http::{Ask, Fetched, Http};
use crate::{Config, Error};

pub(crate) struct Plain {
    pub(crate) mapping: Arc<dyn Format>,
    pub(crate) main: Arc<DocumentSet>,
    /// What the main document's references are relative to.
    pub(crate) url: Url,
    given: Url,
    fetcher: Fetcher,
    whole: OnceCell<Bundle>,
}

impl Plain {
    pub(crate) async fn fetch(
        http: Arc<Http>,
        config: Arc<Config>,
        given: &Url,
        early: Option<Early>,
    ) -> Result<Self, Error> {
        let ask = Ask { reach: &Reach::Anywhere, limit: config.max_size, is_mutable: true };
        let response = match early {
            Some(early) if early.url == *given => early.finish().await,
            _ => None,
        };
        let fetched = document(match response {
            Some(response) => response?,
            None => http.get(given, ask).await?,
        })?;
        let lone = config.lone.as_ref().filter(|lone| lone.octets == fetched.body);
        let known =
            lone.and_then(|lone| config.mappings.iter().find(|it| it.name() == lone.mapping));
        let mapping =
            known.cloned().map_or_else(|| checked_format(&config, given, &fetched), Ok)?;
        let main = set(&*mapping, &Role::Main, fetched.body)?;
        let whole = OnceCell::new_with(known.map(|_| Bundle::new(main.clone())));
        let reach = Reach::of(
            [given, &fetched.base, &fetched.url].into_iter().chain(&config.allowed_origins),
        );
        let fetcher = Fetcher { http, config, reach };
        Ok(Self { mapping, main, url: fetched.base, given: given.clone(), fetcher, whole })
    }

    /// The main document, its sources and every file that references reach. They are fetched once.
    pub(crate) async fn whole(&self) -> Result<&Bundle, Error> {
        self.whole.get_or_try_init(|| self.fetch_whole()).await
    }

    /// One source, if the main document says where it is.
    pub(crate) async fn source(&self, id: &str) -> Result<Option<Arc<DocumentSet>>, Error> {
        if let Some(whole) = self.whole.get() {
            return Ok(whole.sources.get(id).cloned());
        }
        let references = self.mapping.source_references(self.main.octets());
        let Some(reference) = references.get(id) else { return Ok(None) };
        let fetched = self.fetcher.get(&walk::resolve(&self.url, reference)?).await?;
        self.source_set(id, fetched).map(Some)
    }

    /// Refuses an error's text in the place of a source whose format has a version.
    fn source_set(&self, id: &str, fetched: Fetched) -> Result<Arc<DocumentSet>, Error> {
        let Fetched { base, body, .. } = document(fetched)?;
        let role = Role::Source(id.into());
        if let Some(mut crawl) = self.mapping.crawl() {
            crawl.start(&role, id, body.clone());
            if crawl.finish().outlines.get(&role).is_some_and(|outline| outline.version.is_none()) {
                let reason = "a source must declare the version of its format".into();
                return Err(Error::NotADocument {
                    url: shown(&base),
                    mapping: self.mapping.name(),
                    reason,
                });
            }
        }
        set(&*self.mapping, &role, body)
    }

    async fn fetch_whole(&self) -> Result<Bundle, Error> {
        let mut references = self.mapping.source_references(self.main.octets());
        references.remove("");
        if references.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(npamp_cc_doc::Error::not_delivered(reason).into());
        }
        let main = Fetched {
            url: self.url.clone(),
            base: self.url.clone(),
            body: self.main.octets().clone(),
        };
        let mut walk = Walk::new(&self.fetcher, &self.given, main);
        let mut bundle = Bundle::new(self.main.clone());
        for (id, fetched) in walk.fetch_sources(references).await? {
            let source = self.source_set(&id, fetched)?;
            bundle.sources.insert(id, source);
        }
        if let Some(crawl) = self.mapping.crawl() {
            bundle.tree = walk.follow(crawl, self.mapping.takes_folders()).await?.map(Arc::new);
        }
        Ok(bundle)
    }
}

/// An error text with a status of success must not replace a good copy.
fn checked_format(
    config: &Config,
    given: &Url,
    fetched: &Fetched,
) -> Result<Arc<dyn Format>, Error> {
    let Some(mapping) = format_of(&config.mappings, &last_name(given), &fetched.body) else {
        return Err(Error::Mapping { url: shown(given), found: String::new() });
    };
    let name = last_name(given).to_ascii_lowercase();
    let is_named = config.mappings.len() == 1 || mapping.file_names().contains(&&name[..]);
    let checked = if is_named {
        mapping.check_format(&fetched.body)
    } else {
        npamp_model::review_alone(&*mapping, &fetched.body).map(drop)
    };
    let url = shown(&fetched.base);
    checked.map_err(|reason| Error::NotADocument { url, mapping: mapping.name(), reason })?;
    Ok(mapping)
}

fn document(fetched: Fetched) -> Result<Fetched, Error> {
    if fetched.is_markup() {
        return Err(Error::Page { url: shown(&fetched.url) });
    }
    Ok(fetched)
}

/// Hosts declare all sorts of types for JSON and YAML, so the content decides.
fn set(mapping: &dyn Format, role: &Role, octets: Bytes) -> Result<Arc<DocumentSet>, Error> {
    let is_json = parse_json::<serde::de::IgnoredAny>(&octets).is_ok();
    let media_type = if is_json { "application/json" } else { "application/yaml" };
    let set = DocumentSet::new(
        &mapping.doc_id(role),
        media_type,
        octets,
        DigestAlg::SHA256,
        &Registry::default(),
    );
    Ok(Arc::new(set?))
}
