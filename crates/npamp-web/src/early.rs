//! The main document's plain copy, asked for together with the index to spare a round trip.

use std::sync::Arc;

use tokio::task::JoinSet;
use url::Url;

use crate::address::{self, Reach};
use crate::http::{Ask, Fetched, Http};
use crate::{Config, Error};

/// A request in progress, for a file that nothing vouches for yet. Dropping it ends the request.
pub(crate) struct Early {
    pub(crate) url: Url,
    request: JoinSet<Result<Fetched, Error>>,
}

impl Early {
    /// Asks for the document that `given` names; or in a folder, for the first mapping's usual one.
    pub(crate) fn start(http: &Arc<Http>, config: &Config, given: &Url) -> Option<Self> {
        let likelier = address::candidates(given).likelier;
        let url = match likelier.main {
            Some(_) => given.clone(),
            None => {
                let name = *config.mappings.first()?.file_names().first()?;
                address::beside(&address::folder_of_index(&likelier.index), name)
            }
        };
        let (http, limit, asked) = (http.clone(), config.max_size, url.clone());
        let mut request = JoinSet::new();
        request.spawn(async move {
            http.get(&asked, Ask { reach: &Reach::Anywhere, limit, is_mutable: true }).await
        });
        Some(Self { url, request })
    }

    /// The response, unless its task was lost.
    pub(crate) async fn finish(mut self) -> Option<Result<Fetched, Error>> {
        self.request.join_next().await?.ok()
    }
}
