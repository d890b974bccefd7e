use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use npamp_cc_doc::{Agreement, Bundle, ErrorCode, Mapping, Route};
use npamp_disc::{Body, Filter, Record};
use npamp_map_agents_json::AgentsJson;
use npamp_net::*;
use npamp_wire::Channel;

use crate::support::*;

#[tokio::test]
async fn many_requests_share_each_of_many_associations() {
    let catalog = Catalog::default();
    (0..600).for_each(|n| {
        catalog.insert(Some(n.to_string()), Ok(Bundle::new(set("agents.json", n.to_string()))))
    });
    let locator = serve(catalog).await;
    let association = async |_| {
        let remote = client().connect(&locator).await.unwrap();
        assert_eq!(remote.association().list(Filter::default()).await.unwrap().len(), 601);
        let pull = async |n: u32| {
            let remote = remote
                .clone()
                .with_entry(Some(n.to_string()))
                .with_channel([Channel::BRIDGE, Channel::DISCOVERY][n as usize % 2]);
            assert_eq!(*remote.pull(Role::Main).await.unwrap().octets(), n.to_string());
        };
        join_all((0..600).map(pull)).await;
    };
    bounded(join_all((0..5).map(association))).await;
}

#[tokio::test]
async fn one_server_carries_all_three_mappings() {
    let mappings: [Arc<dyn Mapping>; 3] = [
        Arc::new(AgentsJson),
        Arc::new(npamp_map_a2a_card::A2aCard),
        Arc::new(npamp_map_oasf::Oasf),
    ];
    let mut served = config(1);
    for (mapping, id) in mappings.iter().zip([0x40, 0x02, 0x50]) {
        let agreement = Agreement {
            protocol_id: npamp_cc_doc::ProtocolId(id),
            ..Agreement::random(&**mapping).unwrap()
        };
        served =
            served.serve(Route::new(mapping.clone(), agreement).unwrap(), single(mapping.name()));
    }
    let server = bind(served).await;
    let locators = server.locators();
    start(server);
    for (mapping, locator) in mappings.into_iter().zip(locators) {
        let found = Client::shared(config(2), mapping.clone())
            .fetch(&locator, &Policy::digest_only())
            .await;
        assert_eq!(found.unwrap().octets(), mapping.name());
    }
}

#[tokio::test]
async fn map_7_only_configured_channels_are_used() {
    let bridge_only = |mut config: Config| {
        config.session.channels = vec![Channel::BRIDGE];
        config
    };
    let code =
        |outcome| if let Err(Error::Carriage(error)) = outcome { Some(error.code()) } else { None };
    let locator = start(bind(bridge_only(config(1).serve(route(), single("{}")))).await);
    let mut impatient = config(2);
    impatient.carriage.limits.set_time = std::time::Duration::from_secs(1);
    for (config, expected) in
        [(impatient, ErrorCode::SET_INCOMPLETE), (bridge_only(config(2)), ErrorCode::NOT_DELIVERED)]
    {
        let remote = Client::new(config, AgentsJson).connect(&locator).await.unwrap();
        assert_eq!(
            code(remote.clone().with_channel(Channel::DISCOVERY).pull(Role::Main).await),
            Some(expected)
        );
        assert_eq!(remote.pull(Role::Main).await.unwrap().octets(), "{}");
    }
}

#[tokio::test]
async fn a_server_pushes_and_announces_to_its_client() {
    let (sender, mut accepted) = tokio::sync::mpsc::unbounded_channel();
    let server = bind(config(1).serve(route(), Catalog::default())).await;
    let locator = start(server.on_association(move |association| drop(sender.send(association))));
    let (sender, stored) = std::sync::mpsc::channel();
    let receiver = move |peer, role, set| {
        sender.send((peer, role, set)).map_err(|_| npamp_cc_doc::Error::not_delivered("gone"))
    };
    let remote = Client::new(config(2).receive(route(), receiver), AgentsJson)
        .connect(&locator)
        .await
        .unwrap();
    let mut announcements = remote.association().announcements();

    let (association, pushed) = (accepted.recv().await.unwrap(), set("source/a", "[]"));
    association.remote("agents-json").unwrap().push(Arc::new(pushed.clone())).await.unwrap();
    assert_eq!(stored.try_recv(), Ok((locator.peers[0], Role::Source("a".into()), pushed)));
    let records = vec![Record::new(
        b"id",
        1,
        Body::Tool { name: "t".into(), protocol_id: 1, effect: None, schema_ref: None },
    )];
    association.announce(records.clone()).unwrap();
    assert_eq!(bounded(announcements.recv()).await, Some(records));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_watcher_holds_a_mixed_release_while_they_change() {
    const LAST: u64 = 40;
    let catalog = Catalog::single(released(1));
    let locator = serve(catalog.clone()).await;
    let watch = |_| {
        let mut updates = client().watch_all(locator.clone(), policy());
        tokio::spawn(async move {
            let mut held = 0;
            while held < LAST {
                let Ok(all) = updates.next().await.unwrap() else { continue };
                let serial = all.main().release().unwrap().serial();
                assert!(serial > held && *all.bundle() == released(serial));
                held = serial;
            }
        })
    };
    let watchers: Vec<_> = (0..8).map(watch).collect();
    for serial in 2..=LAST {
        tokio::time::sleep(std::time::Duration::from_millis(serial % 20)).await;
        catalog.insert(None, Ok(released(serial)));
    }
    bounded(join_all(watchers)).await.into_iter().for_each(Result::unwrap);
}

/// The protocol ids of the protocol and tool records that a server lists.
async fn listed(client: &Client, locator: &Locator) -> Vec<u16> {
    let remote = client.connect(locator).await.unwrap();
    let records = bounded(remote.association().list(Filter::default())).await.unwrap();
    let id = |record: &Record| match record.body {
        Body::Protocol { protocol_id, .. } | Body::Tool { protocol_id, .. } => protocol_id,
        _ => panic!("{record:?}"),
    };
    let mut ids: Vec<_> = records.iter().map(id).collect();
    ids.sort();
    ids
}

#[tokio::test]
async fn disc_5_1_what_hello_left_out_is_not_listed() {
    let opaque = Route::opaque(Arc::new(AgentsJson), ID).unwrap();
    let served = config(1).serve(route(), single("{}")).serve(opaque, single("{}"));
    let mut locator = start(bind(served).await);
    assert_eq!(listed(&client(), &locator).await, [0x42, 0x42, 0x43]);
    locator.hello = true;
    assert_eq!(listed(&client(), &locator).await, [0x42, 0x42]);
    locator.opaque = true;
    assert_eq!(listed(&client(), &locator).await, [0x43]);
}

struct Wide;

impl Mapping for Wide {
    fn name(&self) -> &'static str {
        "wide"
    }

    fn file_name(&self) -> &'static str {
        "wide.json"
    }

    fn assigned_protocol_id(&self) -> Option<npamp_cc_doc::ProtocolId> {
        Some(npamp_cc_doc::ProtocolId(0x100))
    }
}

#[tokio::test]
async fn disc_5_1_an_id_that_the_generation_cannot_carry_is_not_listed() {
    let wide = Route::new(Arc::new(Wide), Agreement::random(&Wide).unwrap()).unwrap();
    let served = config(1).serve(route(), single("{}")).serve(wide, single("{}"));
    let locator = start(bind(served).await);
    assert_eq!(listed(&client(), &locator).await, [0x42, 0x42, 0x100, 0x100]);
    let mut second = config(2);
    second.generations = vec![npamp_wire::Generation::V2];
    assert_eq!(listed(&Client::new(second, AgentsJson), &locator).await, [0x42, 0x42]);
}

#[tokio::test]
async fn the_longest_time_limits_are_no_limits() {
    let unlimited = |seed| {
        let mut config = config(seed);
        config.session.handshake_timeout = std::time::Duration::MAX;
        config.idle_timeout = std::time::Duration::MAX;
        config.carriage.limits.stall = std::time::Duration::MAX;
        config.carriage.limits.set_time = std::time::Duration::MAX;
        config
    };
    let mut locator = start(bind(unlimited(1).serve(route(), single("{}"))).await);
    for transport in [Transport::Tcp, Transport::Quic] {
        locator.transport = transport;
        let client = Client::new(unlimited(2), AgentsJson);
        bounded(client.fetch(&locator, &Policy::digest_only())).await.unwrap();
    }
}
