//! One client-opened bidirectional QUIC stream.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use quinn::congestion::CubicConfig;
use quinn::crypto::rustls::{HandshakeData, QuicClientConfig, QuicServerConfig};
use quinn::{Endpoint, EndpointConfig, Incoming, RecvStream, SendStream, TransportConfig};
use quinn_proto::RandomConnectionIdGenerator;

use super::{Connection, Transport};
use crate::ConnectError;

/// Tries every address at once, since an unreachable one gives no answer at all.
pub(super) async fn dial(
    tls: rustls::ClientConfig,
    addresses: &[SocketAddr],
    host: &str,
    idle: Duration,
) -> Result<Connection, ConnectError> {
    let mut config =
        quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).map_err(failed)?));
    config.transport_config(transport(idle, 0));
    let attempt = async |address: &SocketAddr| {
        let any: IpAddr = if address.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let endpoint = Endpoint::client((any, 0).into()).map_err(failed)?;
        endpoint.connect_with(config.clone(), *address, host).map_err(failed)?.await.map_err(failed)
    };
    let attempts: Vec<_> =
        addresses.iter().take(4).map(|address| Box::pin(attempt(address))).collect();
    if attempts.is_empty() {
        return Err(failed("the host has no address"));
    }
    let (connection, _) = select_ok(attempts).await?;
    join(&connection, connection.open_bi().await.map_err(failed)?)
}

pub(crate) fn listen(
    tls: Arc<rustls::ServerConfig>,
    address: SocketAddr,
    idle: Duration,
) -> io::Result<Endpoint> {
    let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = quinn::ServerConfig::with_crypto(Arc::new(tls));
    // draft-02 allows a new path only after N-PAMP's own challenge, which we never send.
    config.transport_config(transport(idle, 1)).migration(false);
    let mut endpoint = EndpointConfig::default();
    // The default ids hold 24 random bits, and a Retry's id is not checked against those in use:
    // among thousands of connections, a newcomer's packets would go to someone else's.
    endpoint.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(8)));
    Endpoint::new(endpoint, Some(config), UdpSocket::bind(address)?, Arc::new(quinn::TokioRuntime))
}

pub(crate) async fn accept(incoming: Incoming) -> Result<Connection, ConnectError> {
    let connection = incoming.await.map_err(failed)?;
    join(&connection, connection.accept_bi().await.map_err(failed)?)
}

fn join(
    connection: &quinn::Connection,
    (send, receive): (SendStream, RecvStream),
) -> Result<Connection, ConnectError> {
    let handshake =
        connection.handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
    let alpn = handshake.and_then(|handshake| handshake.protocol);
    Connection::new(tokio::io::join(receive, send), Transport::Quic, alpn.as_deref())
}

fn transport(idle: Duration, peer_streams: u8) -> Arc<TransportConfig> {
    let mut congestion = CubicConfig::default();
    congestion.initial_window(INITIAL_WINDOW);
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(peer_streams.into())
        .max_concurrent_uni_streams(0u8.into())
        .datagram_receive_buffer_size(None)
        .max_idle_timeout(idle.try_into().ok())
        // The default waits a whole second before it resends the first datagram.
        .initial_rtt(Duration::from_millis(50))
        .congestion_controller_factory(Arc::new(congestion))
        // What a client that never reads can make a server hold.
        .send_window(1 << 20);
    Arc::new(config)
}

fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> ConnectError {
    ConnectError::Tls(io::Error::other(error))
}

/// RFC 9002 §7.2 recommends ten datagrams, which a release with an ML-DSA-87 signature nearly fills.
/// With 32, a usual document goes in the same round trip. They are paced, and until the client's
/// address is proved a server still sends at most three times what it got.
const INITIAL_WINDOW: u64 = 32 * 1200;
