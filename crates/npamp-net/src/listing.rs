//! The Discovery records of one end: a protocol record for each route that it answers, and a tool
//! record for each catalog entry.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::select_all;
use npamp_cc_doc::{Effect, Operation, Route};
use npamp_crypto::Digest;
use npamp_disc::{Body, CarriageClass, Directory, Record};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::config::Shared;
use crate::{Listing, Summary};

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
        let followed = listed.filter_map(|route| {
            let (_, provider) =
                shared.providers.iter().find(|(id, _)| *id == route.protocol_id())?;
            Some(Followed {
                route: route.clone(),
                listing: provider.listing(),
                advertised: Listing::new(),
            })
        });
        let mut followed: Vec<_> = followed.collect();
        let mut directory = protocols(&shared);
        followed.iter_mut().for_each(|followed| followed.catch_up(&mut directory, FIRST_REVISION));

        let sender =
            watch::Sender::new(Advertised { directory: Arc::new(directory), draining: false });
        let mut task = JoinSet::new();
        if !followed.is_empty() {
            task.spawn(follow(followed, sender.clone()));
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

/// One provider's entries.
struct Followed {
    route: Route,
    listing: watch::Receiver<Listing>,
    /// The listing as the directory has it.
    advertised: Listing,
}

async fn follow(mut followed: Vec<Followed>, sender: watch::Sender<Advertised>) {
    for revision in FIRST_REVISION + 1.. {
        let changed = followed.iter_mut().map(|followed| {
            Box::pin(async {
                // A provider that will never change may drop its sender.
                if followed.listing.changed().await.is_err() {
                    std::future::pending().await
                }
            })
        });
        select_all(changed).await;
        let old = sender.borrow().directory.clone();
        let mut directory = Directory::clone(&old);
        followed.iter_mut().for_each(|followed| followed.catch_up(&mut directory, revision));
        sender.send_modify(|advertised| advertised.directory = Arc::new(directory));
    }
}

impl Followed {
    /// Gives the entries that changed this revision, and leaves the others' records alone.
    fn catch_up(&mut self, directory: &mut Directory, revision: u64) {
        let differences = differences(&self.advertised, &self.listing.borrow_and_update());
        let protocol_id = self.route.protocol_id();
        for (entry, summary) in differences {
            let name = tool_name(&self.route, entry.as_deref());
            let id = record_id(&format!("{protocol_id} {name}"));
            let Some(summary) = summary else {
                directory.remove(&id);
                self.advertised.remove(&entry);
                continue;
            };
            let body = Body::Tool {
                name,
                protocol_id: protocol_id.0,
                effect: Some(Effect::ReadOnly as u64),
                schema_ref: Some(summary.version.clone()),
            };
            let mut record = Record::new(&id, revision, body);
            record.label = summary.description.clone();
            directory.insert(record);
            self.advertised.insert(entry, summary);
        }
    }
}

/// Each entry that is new or differs, and with `None` each that has gone.
fn differences(old: &Listing, new: &Listing) -> BTreeMap<Option<String>, Option<Summary>> {
    let mut found = BTreeMap::new();
    let mut old = old.iter().peekable();
    for (entry, summary) in new {
        while let Some((gone, _)) = old.next_if(|(earlier, _)| *earlier < entry) {
            found.insert(gone.clone(), None);
        }
        if old.next_if(|(same, _)| *same == entry).is_none_or(|(_, was)| was != summary) {
            found.insert(entry.clone(), Some(summary.clone()));
        }
    }
    found.extend(old.map(|(gone, _)| (gone.clone(), None)));
    found
}

fn protocols(shared: &Shared) -> Directory {
    let mut directory = Directory::default();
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
        let mut record =
            Record::new(&record_id(&route.protocol_id().to_string()), FIRST_REVISION, body);
        record.label = Some(route.mapping().name().into());
        directory.insert(record);
    }
    directory
}

fn record_id(key: &str) -> Vec<u8> {
    Digest::sha256(key.as_bytes()).octets()[..16].to_vec()
}

/// A tool record is named like a locator's path.
pub(crate) fn tool_name(route: &Route, entry: Option<&str>) -> String {
    [route.mapping().name()].into_iter().chain(entry).collect::<Vec<_>>().join("/")
}

const FIRST_REVISION: u64 = 1;
