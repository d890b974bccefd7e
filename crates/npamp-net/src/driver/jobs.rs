//! The lookups and stores that the peer's requests have started.

use std::collections::HashMap;
use std::task::{Context, Poll};

use futures_util::future::{AbortHandle, Abortable, BoxFuture, abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use npamp_cc_doc::Exchange;

use crate::service::Answer;

type Job = BoxFuture<'static, Answer>;

#[derive(Default)]
pub(super) struct Jobs {
    running: FuturesUnordered<Abortable<Job>>,
    lookups: HashMap<Exchange, AbortHandle>,
}

impl Jobs {
    /// Any earlier lookup under this id ends, so that its answer cannot pass for this one's.
    pub(super) fn look_up(&mut self, exchange: Exchange, lookup: Job) {
        self.cancel(&exchange);
        let (lookup, handle) = abortable(lookup);
        self.running.push(lookup);
        self.lookups.insert(exchange, handle);
    }

    /// A store always runs to its end.
    pub(super) fn store(&mut self, store: Job) {
        let (store, _) = abortable(store);
        self.running.push(store);
    }

    pub(super) fn cancel(&mut self, exchange: &Exchange) {
        if let Some(lookup) = self.lookups.remove(exchange) {
            lookup.abort();
        }
    }

    /// The next answer that is ready.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Option<Answer> {
        while let Poll::Ready(Some(ended)) = self.running.poll_next_unpin(cx) {
            let Ok(answer) = ended else { continue };
            if let Answer::Found(exchange, _) = &answer {
                self.lookups.remove(exchange);
            }
            return Some(answer);
        }
        None
    }
}
