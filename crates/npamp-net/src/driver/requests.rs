//! Our own requests: from a handle's command to its reply.

use std::collections::HashMap;

use npamp_cc_doc::{Exchange, Received};
use npamp_disc::{Record, RequestId};
use tokio::sync::mpsc;

use crate::Link;
use crate::command::{Command, Reply};

/// Who waits for what. Dropping it tells them that the association ended.
#[derive(Default)]
pub(super) struct Requests {
    exchanges: HashMap<Exchange, Reply>,
    listings: HashMap<RequestId, mpsc::Sender<npamp_disc::Event>>,
    announced: Option<mpsc::Sender<Vec<Record>>>,
}

impl Requests {
    pub(super) fn start(&mut self, link: &mut Link, command: Command, now: std::time::Instant) {
        let Some(documents) = link.documents() else { return };
        match command {
            Command::Pull(exchange, id, selector, effect, reply) => {
                self.wait(documents.pull(exchange.clone(), id, &selector, effect), exchange, reply);
            }
            Command::Push(exchange, id, set, reply) => {
                self.wait(documents.push(exchange.clone(), id, set), exchange, reply);
            }
            Command::PushFile(exchange, id, file, reply) => {
                self.wait(documents.push_file(exchange.clone(), id, file), exchange, reply);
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
        if let Some(reply) = self.exchanges.remove(exchange) {
            let _ = reply.send(outcome);
        }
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

    fn wait(&mut self, started: Result<(), npamp_cc_doc::Error>, exchange: Exchange, reply: Reply) {
        match started {
            Ok(()) => drop(self.exchanges.insert(exchange, reply)),
            Err(error) => drop(reply.send(Err(error))),
        }
    }
}
