use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use npamp_map_agents_json::AgentsJson;
use npamp_net::*;
use npamp_session::Profile;
use npamp_store::Loader;
use npamp_wire::Generation::{self, V2, V3};
use tokio::net::UdpSocket;

use crate::support::*;

const MODES: [(Generation, Profile); 4] = [
    (V2, Profile::Standard),
    (V3, Profile::Standard),
    (V3, Profile::High),
    (V3, Profile::Sovereign),
];

#[npamp_testkit::needs_data]
#[tokio::test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
async fn slacks_source_arrives_over_every_generation_profile_and_transport() {
    let folder = npamp_testkit::data("agents-json/slack");
    let mut loader = Loader::new(AgentsJson);
    loader.signers = keys(9).into();
    let catalog = Catalog::single(loader.load_path(&folder).unwrap().bundle);
    let policy = Policy::signed_by(keys(9).map(|key| key.public_key().clone()));
    let expected = std::fs::read(folder.join("openapi.yaml")).unwrap();
    for (generation, profile) in MODES {
        let mut served = config(1).serve(route(), catalog.clone());
        (served.generations, served.session.min_profile) = (vec![generation], profile);
        let mut locator = start(bind(served).await);
        for transport in [Transport::Tcp, Transport::Quic] {
            locator.transport = transport;
            let remote = client().connect(&locator).await.unwrap();
            let (association, found) =
                (remote.association(), remote.fetch(Role::Source("slack".into()), &policy).await);
            let negotiated = association.negotiated();
            assert_eq!(
                (negotiated.generation, negotiated.profile, association.transport()),
                (generation, profile, transport)
            );
            assert!(*found.unwrap().octets() == expected);
            association.close().await.unwrap();
        }
    }
}

/// Each end pulls `len` octets from the other at once.
async fn both_ways(len: usize, transport: Transport, adjust: impl Fn(&mut Config)) {
    let [up, down] = [1, 2].map(|seed| {
        (0..251).map(|octet| octet ^ seed).collect::<Vec<u8>>().repeat(len / 251 + 1)[..len]
            .to_vec()
    });
    let [mut served, mut dialing] = [(1, &down), (2, &up)]
        .map(|(seed, octets)| config(seed).serve(route(), single(octets.clone())));
    adjust(&mut served);
    adjust(&mut dialing);
    let (sender, mut accepted) = tokio::sync::mpsc::unbounded_channel();
    let mut locator =
        start(bind(served).await.on_association(move |association| drop(sender.send(association))));
    locator.transport = transport;
    let to_server = Client::new(dialing, AgentsJson).connect(&locator).await.unwrap();
    let to_client = accepted.recv().await.unwrap().remote("agents-json").unwrap();
    let (pulled, pushed) =
        bounded(async { tokio::join!(to_server.pull(Role::Main), to_client.pull(Role::Main)) })
            .await;
    assert!(*pulled.unwrap().octets() == down && *pushed.unwrap().octets() == up);
}

#[tokio::test(flavor = "multi_thread")]
async fn sixty_four_mebibytes_go_both_ways_at_once() {
    for transport in [Transport::Tcp, Transport::Quic] {
        both_ways(64 << 20, transport, |_| {}).await;
    }
}

#[tokio::test]
async fn a_key_update_every_few_frames_loses_nothing_in_either_direction() {
    for (generation, profile) in MODES {
        both_ways(1_500_000, Transport::Tcp, |config| {
            (config.generations, config.session.min_profile) = (vec![generation], profile);
            (config.session.key_update_frames, config.carriage.chunk_len) = (3, 4096);
        })
        .await;
    }
}

/// Drops one datagram in twenty, and delays one in ten past its successors.
async fn relay(server: SocketAddr, dropped: Arc<AtomicU32>) -> u16 {
    let socket = Arc::new(UdpSocket::bind("127.0.0.1:0").await.unwrap());
    let port = socket.local_addr().unwrap().port();
    tokio::spawn(async move {
        let (mut random, mut client, mut buffer) =
            (fastrand::Rng::with_seed(1), server, vec![0; 65_536]);
        while let Ok((len, from)) = socket.recv_from(&mut buffer).await {
            client = if from == server { client } else { from };
            let (to, datagram, socket) = (
                if from == server { client } else { server },
                buffer[..len].to_vec(),
                socket.clone(),
            );
            match random.u8(..20) {
                0 => drop(dropped.fetch_add(1, Ordering::Relaxed)),
                1 | 2 => drop(tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_millis(2)).await;
                    socket.send_to(&datagram, to).await
                })),
                _ => drop(socket.send_to(&datagram, to).await),
            }
        }
    });
    port
}

#[tokio::test]
#[cfg_attr(windows, ignore = "Wine cannot run QUIC")]
async fn quic_completes_through_loss_and_reordering() {
    let (mut document, dropped) = (vec![0; 1_000_000], Arc::new(AtomicU32::new(0)));
    fastrand::Rng::with_seed(1).fill(&mut document);
    let mut locator = serve(single(document.clone())).await;
    locator.port = relay(locator.address().parse().unwrap(), dropped.clone()).await;
    locator.transport = Transport::Quic;
    let fetched = bounded(client().fetch(&locator, &Policy::digest_only())).await.unwrap();
    assert!(*fetched.octets() == document && dropped.load(Ordering::Relaxed) > 20);
}
