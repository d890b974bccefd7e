//! The Discovery records of one end: a protocol record for each route that it answers, and a tool
//! record for each catalog entry.

use std::sync::Arc;

use futures_util::future::select_all;
use npamp_cc_doc::{Effect, Operation, Route};
use npamp_crypto::Digest;
use npamp_disc::{Body, CarriageClass, Directory, Record};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Listing;
use crate::config::Shared;

/// What every association of one end follows.
#[derive(Clone)]
pub(crate) struct Advertised {
    pub(crate) directory: Arc<Directory>,
    pub(crate) draining: bool,
}

/// Keeps the directory in step with the providers, until it is dropped.
pub(crate) struct Advertiser {
    sender: watch::Sender<Advertised>,
    _task: JoinSet<()>,
}

impl Advertiser {
    pub(crate) fn start(shared: Arc<Shared>) -> Self {
        let listed =
            shared.link.carriage.routes.iter().filter(|route| route.binding_tag().is_some());
        let mut listings: Vec<_> = listed
            .filter_map(|route| {
                let (_, provider) =
                    shared.providers.iter().find(|(id, _)| *id == route.protocol_id())?;
                Some((route.clone(), provider.listing()))
            })
            .collect();
        let directory = build(&shared, &mut listings, &Directory::default(), 1);
        let (sender, mut task) =
            (watch::Sender::new(Advertised { directory, draining: false }), JoinSet::new());
        if !listings.is_empty() {
            task.spawn(follow(shared, listings, sender.clone()));
        }
        Self { sender, _task: task }
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Advertised> {
        self.sender.subscribe()
    }

    pub(crate) fn drain(&self) {
        self.sender.send_modify(|advertised| advertised.draining = true);
    }
}

type Listings = Vec<(Route, watch::Receiver<Listing>)>;

async fn follow(shared: Arc<Shared>, mut listings: Listings, sender: watch::Sender<Advertised>) {
    for revision in 2.. {
        let changed = listings.iter_mut().map(|(_, listing)| {
            Box::pin(async {
                // A provider that will never change may drop its sender.
                if listing.changed().await.is_err() {
                    std::future::pending().await
                }
            })
        });
        select_all(changed).await;
        let old = sender.borrow().directory.clone();
        let directory = build(&shared, &mut listings, &old, revision);
        sender.send_modify(|advertised| advertised.directory = directory);
    }
}

/// A record that is the same in `old` keeps its revision.
fn build(
    shared: &Shared,
    listings: &mut Listings,
    old: &Directory,
    revision: u64,
) -> Arc<Directory> {
    let mut directory = Directory::default();
    let mut add = |key: &str, label: Option<String>, body: Body| {
        let mut record =
            Record::new(&Digest::sha256(key.as_bytes()).octets()[..16], revision, body);
        record.label = label;
        let same = old
            .get(&record.id)
            .filter(|old| (&old.body, &old.label) == (&record.body, &record.label));
        record.revision = same.map_or(revision, |old| old.revision);
        directory.insert(record);
    };
    for route in
        shared.link.carriage.routes.iter().filter(|route| route.answered().next().is_some())
    {
        let body = Body::Protocol {
            protocol_id: route.protocol_id().0,
            carriage_class: route
                .binding_tag()
                .map_or(CarriageClass::OPAQUE, |_| CarriageClass::DOC),
            channels: Some(shared.link.session.channels.iter().map(|channel| channel.0).collect()),
            content_types: Some(vec![npamp_bridge::ContentType::JSON.0.into()]),
            methods: Some(
                route.answered().map(|(_, method): (Operation, _)| method.to_owned()).collect(),
            ),
        };
        add(&route.protocol_id().to_string(), Some(route.mapping().name().into()), body);
    }
    for (route, listing) in listings {
        for (entry, summary) in listing.borrow_and_update().iter() {
            let name = tool_name(route, entry.as_deref());
            let body = Body::Tool {
                name: name.clone(),
                protocol_id: route.protocol_id().0,
                effect: Some(Effect::ReadOnly as u64),
                schema_ref: Some(summary.version.clone()),
            };
            add(&format!("{} {name}", route.protocol_id()), summary.description.clone(), body);
        }
    }
    Arc::new(directory)
}

/// A tool record is named like a locator's path.
pub(crate) fn tool_name(route: &Route, entry: Option<&str>) -> String {
    [route.mapping().name()].into_iter().chain(entry).collect::<Vec<_>>().join("/")
}
