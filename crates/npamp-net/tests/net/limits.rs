//! Work that a peer asks for and then abandons.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use npamp_cc_doc::{Bundle, Error};
use npamp_net::{Listing, Provider, Role};
use tokio::sync::{mpsc, watch};

use crate::support::*;

/// It has only the bare entry. Any other lookup never ends, and holds a sender until it is dropped.
struct Slow(mpsc::UnboundedSender<watch::Receiver<()>>);

impl Provider for Slow {
    fn bundle<'a>(&'a self, entry: Option<&'a str>) -> BoxFuture<'a, Result<Arc<Bundle>, Error>> {
        let lookup = async move {
            if entry.is_some() {
                let running = watch::Sender::new(());
                self.0.send(running.subscribe()).unwrap();
                std::future::pending::<()>().await;
            }
            Ok(Arc::new(Bundle::new(set("agents.json", "{}"))))
        };
        lookup.boxed()
    }

    fn listing(&self) -> watch::Receiver<Listing> {
        watch::Sender::default().subscribe()
    }
}

#[tokio::test]
async fn a_cancelled_pull_ends_its_lookup() {
    let (sender, mut started) = mpsc::unbounded_channel();
    let remote = client().connect(&serve(Slow(sender)).await).await.unwrap();
    let slow = remote.clone().with_entry(Some("slow".into()));
    for _ in 0..40 {
        let lookup = tokio::select! {
            outcome = slow.pull(Role::Main) => panic!("{outcome:?}"),
            lookup = bounded(started.recv()) => lookup.unwrap(),
        };
        // The answer to a later pull shows that the server has read the cancellation.
        bounded(remote.pull(Role::Main)).await.unwrap();
        assert!(lookup.has_changed().is_err(), "the lookup is still running");
    }
}
