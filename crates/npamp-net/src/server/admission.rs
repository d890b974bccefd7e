//! How many connections a server holds.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::Metrics;

/// A server's own bounds. Those of one association are in its [`Config`](crate::Config).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ServerLimits {
    /// Connections in all, handshakes included.
    pub connections: u64,
    /// Connections from one IPv4 address or IPv6 /64.
    pub connections_per_address: u64,
    /// How long transfers may go on after a shutdown begins.
    pub drain_time: Duration,
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self {
            connections: 20_000,
            connections_per_address: 4096,
            drain_time: Duration::from_secs(30),
        }
    }
}

pub(super) struct Admission {
    limits: ServerLimits,
    metrics: Arc<Metrics>,
    by_address: Mutex<HashMap<IpAddr, u64>>,
}

/// A place among the connections, until it is dropped.
pub(super) struct Permit(Arc<Admission>, IpAddr);

impl Admission {
    pub(super) fn new(limits: ServerLimits, metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self { limits, metrics, by_address: Mutex::default() })
    }

    pub(super) fn admit(self: &Arc<Self>, address: IpAddr) -> Option<Permit> {
        let network = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut by_address = self.by_address.lock().unwrap_or_else(PoisonError::into_inner);
        let ServerLimits { connections, connections_per_address, .. } = self.limits;
        let (name, limit) = if self.metrics.open.get() >= connections {
            ("connection limit", connections)
        } else if by_address.get(&network).copied().unwrap_or(0) >= connections_per_address {
            ("per-address connection limit", connections_per_address)
        } else {
            *by_address.entry(network).or_default() += 1;
            self.metrics.open.inc();
            return Some(Permit(self.clone(), network));
        };
        self.metrics.over_limit.inc();
        if self.metrics.may_log() {
            tracing::warn!(%address, "refused a connection: the {name} of {limit} is reached");
        }
        None
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Self(admission, network) = self;
        let mut by_address = admission.by_address.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count @ 2..) = by_address.remove(network) {
            by_address.insert(*network, count - 1);
        }
        admission.metrics.open.dec();
    }
}
