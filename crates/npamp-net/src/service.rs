//! Answering the peer's pulls and pushes.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{DocumentSet, Error, Exchange, ProtocolId, Role, Selector};
use npamp_crypto::PeerHandle;

use crate::config::Shared;

/// The outcome of a job that a request started.
pub(crate) enum Answer {
    Found(Exchange, Result<Arc<DocumentSet>, Error>),
    Stored(Exchange, Result<(), Error>),
}

pub(crate) fn look_up(
    shared: &Shared,
    exchange: Exchange,
    id: ProtocolId,
    selector: Selector,
) -> BoxFuture<'static, Answer> {
    let provider = service(&shared.providers, id);
    let found = async move {
        let bundle = provider?.bundle(selector.entry.as_deref()).await?;
        bundle.get(selector.role.as_ref()).cloned()
    };
    found.map(|found| Answer::Found(exchange, found)).boxed()
}

pub(crate) fn store(
    shared: &Shared,
    exchange: Exchange,
    id: ProtocolId,
    peer: PeerHandle,
    set: DocumentSet,
) -> BoxFuture<'static, Answer> {
    let receiver = service(&shared.receivers, id);
    let stored = tokio::task::spawn_blocking(move || {
        receiver?.store(peer, Role::of_doc_id(set.doc_id())?, set)
    });
    let failed = |_| Err(Error::not_delivered("the receiver failed"));
    stored.map(move |stored| Answer::Stored(exchange, stored.unwrap_or_else(failed))).boxed()
}

fn service<T: Clone>(services: &[(ProtocolId, T)], id: ProtocolId) -> Result<T, Error> {
    let found = services.iter().find(|(found, _)| *found == id);
    found
        .map(|(_, service)| service.clone())
        .ok_or_else(|| Error::not_delivered("nothing answers this protocol"))
}
