//! What the clients of one run share: connections, and each host's bound on clients at work.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use url::{Origin, Url};

use crate::Config;

/// Clients that share this read the system's roots once, and take turns at a host. Use it on one runtime.
#[derive(Default)]
pub struct Connections {
    /// By the CAs that they trust.
    pools: Mutex<HashMap<Vec<Vec<u8>>, Arc<npamp_http::Client>>>,
    places: Mutex<HashMap<Origin, Arc<Places>>>,
}

/// Requests or clients in progress. Each needs a connection of its own until the host shows HTTP/2.
pub(crate) struct Places {
    free: Semaphore,
    is_multiplexed: AtomicBool,
}

impl Connections {
    pub(crate) fn pool(&self, config: &Config) -> Arc<npamp_http::Client> {
        let Config { authorities, timeout, .. } = config;
        let new = || npamp_http::Client::new(authorities.clone(), *timeout, Some(STALL)).into();
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        pools.entry(authorities.clone()).or_insert_with(new).clone()
    }

    pub(crate) fn places(&self, site: &Url) -> Arc<Places> {
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        places.entry(site.origin()).or_default().clone()
    }
}

impl Default for Places {
    fn default() -> Self {
        Self { free: Semaphore::new(CONNECTIONS), is_multiplexed: AtomicBool::new(false) }
    }
}

impl Places {
    pub(crate) async fn take(&self) -> Option<SemaphorePermit<'_>> {
        self.free.acquire().await.ok()
    }

    pub(crate) fn multiplex(&self) {
        if !self.is_multiplexed.swap(true, Relaxed) {
            self.free.add_permits(STREAMS - CONNECTIONS);
        }
    }
}

const STALL: Duration = Duration::from_secs(30);
const CONNECTIONS: usize = 6;
const STREAMS: usize = 128;
