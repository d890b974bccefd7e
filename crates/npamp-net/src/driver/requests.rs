//! The requests in progress: ours, and the lookups and stores that the peer's have started.

use std::collections::{HashMap, VecDeque};
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, Abortable, BoxFuture, abortable};
use futures_util::stream::{FuturesUnordered, StreamExt};
use npamp_cc_doc::{Exchange, Received};
use npamp_disc::{Record, RequestId};
use npamp_link::Link;
use tokio::sync::mpsc;

use crate::command::{Command, Reply, Taken};
use crate::service::Answer;

/// Who waits for what. Dropping it tells them that the association ended.
#[derive(Default)]
pub(super) struct Requests {
    exchanges: HashMap<Exchange, Waiter>,
    pub(super) untaken: Untaken,
    listings: HashMap<RequestId, mpsc::Sender<npamp_disc::Event>>,
    announced: Option<mpsc::Sender<Vec<Record>>>,
}

struct Waiter {
    reply: Reply,
    taken: Option<Taken>,
}

impl Requests {
    pub(super) fn start(&mut self, link: &mut Link, command: Command, now: std::time::Instant) {
        let Some(documents) = link.documents() else { return };
        match command {
            Command::Pull { exchange, id, selector, effect, reply, taken } => {
                let started = documents.pull(exchange.clone(), id, &selector, effect);
                self.wait(started, exchange, Waiter { reply, taken });
            }
            Command::Push(exchange, id, set, reply) => {
                let started = documents.push(exchange.clone(), id, set);
                self.wait(started, exchange, Waiter { reply, taken: None });
            }
            Command::PushFile(exchange, id, file, reply) => {
                let started = documents.push_file(exchange.clone(), id, file);
                self.wait(started, exchange, Waiter { reply, taken: None });
            }
            Command::Notify(channel, id, set, reply) => {
                let _ = reply.send(documents.notify(channel, id, set).map(|()| Received::Stored));
            }
            Command::Cancel(exchange) => {
                self.exchanges.remove(&exchange);
                documents.cancel(exchange);
            }
            Command::List { filter, subscribe, events } => {
                let discovery = link.discovery();
                let id =
                    if subscribe { discovery.subscribe(filter) } else { discovery.query(filter) };
                self.listings.insert(id, events);
            }
            Command::Prune => {
                let abandoned = self.listings.extract_if(|_, events| events.is_closed());
                abandoned.for_each(|(id, _)| link.discovery().cancel(id));
            }
            Command::Announce(records) => link.discovery().announce(&records),
            Command::Announced(records) => self.announced = Some(records),
            Command::Close => link.close(now),
        }
    }

    pub(super) fn finish(
        &mut self,
        exchange: &Exchange,
        outcome: Result<Received, npamp_cc_doc::Error>,
    ) {
        let Some(Waiter { reply, taken }) = self.exchanges.remove(exchange) else { return };
        if let (Some(taken), Ok(Received::Set(set))) = (taken, &outcome) {
            self.untaken.add(taken, set.size());
        }
        let _ = reply.send(outcome);
    }

    pub(super) fn on_discovery(&mut self, link: &mut Link, event: npamp_disc::Event) {
        use npamp_disc::Event;
        match event {
            Event::Listed(id, _) | Event::Updated(id, ..) => {
                // A subscriber that falls behind is dropped, not queued for.
                let sent = self.listings.get(&id).map(|events| events.try_send(event));
                if let Some(Err(_)) = sent {
                    self.listings.remove(&id);
                    link.discovery().cancel(id);
                }
            }
            Event::Announced(records) if let Some(announced) = &self.announced => {
                let _ = announced.try_send(records);
            }
            _ => {}
        }
    }

    fn wait(
        &mut self,
        started: Result<(), npamp_cc_doc::Error>,
        exchange: Exchange,
        waiter: Waiter,
    ) {
        match started {
            Ok(()) => drop(self.exchanges.insert(exchange, waiter)),
            Err(error) => drop(waiter.reply.send(Err(error))),
        }
    }
}

/// It looks at its sets only once they seem too many, so some may have been taken long ago.
#[derive(Default)]
pub(super) struct Untaken {
    sets: VecDeque<Set>,
    size: u64,
}

struct Set {
    taken: Taken,
    size: u64,
}

impl Untaken {
    pub(super) fn add(&mut self, taken: Taken, size: u64) {
        let size = size.max(LEAST_SIZE);
        self.sets.push_back(Set { taken, size });
        self.size += size;
    }

    /// Ready while at most `limit` octets wait.
    pub(super) fn poll_room(&mut self, cx: &mut Context<'_>, limit: u64) -> Poll<()> {
        while self.size > limit
            && let Some(oldest) = self.sets.front_mut()
        {
            let _closed = ready!(oldest.taken.poll_unpin(cx));
            self.size -= oldest.size;
            self.sets.pop_front();
        }
        Poll::Ready(())
    }
}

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

/// What a set counts as at least, which keeps the queue short.
const LEAST_SIZE: u64 = 16 << 10;
