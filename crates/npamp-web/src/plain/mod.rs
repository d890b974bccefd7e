//! A document that has no index. Only TLS vouches for it, and for what it refers to.

mod paths;
mod walk;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use npamp_cc_doc::{Bundle, DocumentSet, Mapping, Role, parse_json};
use npamp_crypto::{DigestAlg, Registry};
use tokio::sync::OnceCell;
use url::Url;

use self::walk::{Fetcher, Walk};
use crate::address::{Reach, last_name, shown};
use crate::early::Early;
use crate::fetched::Fetched;
use crate::http::{Ask, Http};
use crate::{Config, Error};

pub(crate) struct Plain {
    pub(crate) mapping: Arc<dyn Mapping>,
    pub(crate) main: Arc<DocumentSet>,
    /// Where the main document was, after redirects.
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
        let Some(mapping) = fitting(&config.mappings, &last_name(given), &fetched.body) else {
            return Err(Error::Mapping { url: shown(given), found: String::new() });
        };
        // An error text with a status of success must not replace a good copy.
        if let Err(reason) = mapping.review(&fetched.body, &[]) {
            let url = shown(&fetched.url);
            return Err(Error::NotADocument { url, mapping: mapping.name(), reason });
        }
        let main = set(&*mapping, &Role::Main, fetched.body)?;
        let reach = Reach::of([given, &fetched.url].into_iter().chain(&config.allowed_origins));
        let fetcher = Fetcher { http, config, reach };
        Ok(Self {
            mapping,
            main,
            url: fetched.url,
            given: given.clone(),
            fetcher,
            whole: OnceCell::new(),
        })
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
        let fetched = document(self.fetcher.get(&walk::resolve(&self.url, reference)?).await?)?;
        set(&*self.mapping, &Role::Source(id.into()), fetched.body).map(Some)
    }

    async fn fetch_whole(&self) -> Result<Bundle, Error> {
        let mut references = self.mapping.source_references(self.main.octets());
        references.remove("");
        if references.len() > Bundle::MAX_SOURCES {
            let reason =
                format!("the document passes the limit of {} sources", Bundle::MAX_SOURCES);
            return Err(npamp_cc_doc::Error::not_delivered(reason).into());
        }
        let main = Fetched { url: self.url.clone(), body: self.main.octets().clone() };
        let mut walk = Walk::new(&self.fetcher, &self.given, main);
        let mut bundle = Bundle::new(self.main.clone());
        for (id, fetched) in walk.fetch_sources(references).await? {
            let source = set(&*self.mapping, &Role::Source(id.clone()), document(fetched)?.body)?;
            bundle.sources.insert(id, source);
        }
        if let Some(crawl) = self.mapping.crawl() {
            bundle.tree = walk.follow(crawl).await?.map(Arc::new);
        }
        Ok(bundle)
    }
}

fn document(fetched: Fetched) -> Result<Fetched, Error> {
    if fetched.is_markup() {
        return Err(Error::Page { url: shown(&fetched.url) });
    }
    Ok(fetched)
}

/// The mapping whose main document has this name, or else one that knows the content or the extension.
fn fitting(mappings: &[Arc<dyn Mapping>], name: &str, content: &[u8]) -> Option<Arc<dyn Mapping>> {
    if let [only] = mappings {
        return Some(only.clone());
    }
    let name = name.to_ascii_lowercase();
    let extension = Path::new(&name).extension();
    let with_main = |fits: &dyn Fn(&str) -> bool| {
        mappings.iter().find(|mapping| mapping.file_names().into_iter().any(fits))
    };
    with_main(&|main| main == name)
        .or_else(|| mappings.iter().find(|mapping| mapping.recognises(content)))
        .or_else(|| with_main(&|main| Path::new(main).extension() == extension))
        .or(mappings.first())
        .cloned()
}

/// Hosts declare all sorts of types for JSON and YAML, so the content decides.
fn set(mapping: &dyn Mapping, role: &Role, octets: Bytes) -> Result<Arc<DocumentSet>, Error> {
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
