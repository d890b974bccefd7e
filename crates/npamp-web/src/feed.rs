use std::time::Duration;

use bytes::Bytes;
use npamp_origin::Feed;
use url::Url;

use crate::{Client, Error, Site};

/// A site as a [`Feed`]. It asks at an interval, with the ETags of the last time.
pub struct Poller {
    client: Client,
    url: Url,
    interval: Duration,
    /// How long to wait before the next request.
    pause: Duration,
    /// The index as it was sent. Parsed, a small one can stand for a great deal to compare.
    last: Option<Bytes>,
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
            tokio::time::sleep_until(self.client.http.paused_until()).await;
            self.pause = self.interval;
            self.client.http.start_round();
            let site = self.client.open(&self.url).await?;
            // Only a plain document can change while all that we have seen of it stays the same.
            let index = site.index_json();
            let is_unchanged = index.is_some() && index == self.last.as_ref();
            if retry.is_some() || !is_unchanged {
                self.last = index.cloned();
                return Ok(site);
            }
        }
    }
}
