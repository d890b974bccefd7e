use std::time::Duration;

use npamp_origin::Feed;
use npamp_store::export::Index;
use url::Url;

use crate::{Client, Error, Site};

/// A site as a [`Feed`]. It asks at an interval, with the ETags of the last time.
pub struct Poller {
    client: Client,
    url: Url,
    interval: Duration,
    /// How long to wait before the next request.
    pause: Duration,
    last: Option<Index>,
}

impl Poller {
    /// Asks for `url` now, and then after each `interval`.
    pub fn new(client: Client, url: Url, interval: Duration) -> Self {
        Self { client, url, interval, pause: Duration::ZERO, last: None }
    }
}

impl Feed for Poller {
    type Origin = Site;

    /// After a failure it asks no sooner than usual, since a web host is somebody else's.
    async fn next(&mut self, retry: Option<Duration>) -> Result<Site, Error> {
        loop {
            tokio::time::sleep(self.pause).await;
            self.pause = self.interval;
            self.client.http.start_round();
            let site = self.client.open(&self.url).await.inspect_err(|error| {
                if let Error::RetryLater { wait, .. } = error {
                    self.pause = self.interval.max(LONGEST_PAUSE.min(*wait));
                }
            })?;
            // Only a plain document can change while all that we have seen of it stays the same.
            let is_unchanged = site.index().is_some() && site.index() == self.last.as_ref();
            if retry.is_some() || !is_unchanged {
                self.last = site.index().cloned();
                return Ok(site);
            }
        }
    }
}

const LONGEST_PAUSE: Duration = Duration::from_hours(24);
