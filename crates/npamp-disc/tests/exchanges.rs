//! Two peers in memory, and payloads written out from the tables of NPAMP-DISC.

use std::sync::Arc;

use npamp_disc::{
    Body, CarriageClass, Directory, Discovery, Error, ErrorCode, Event, Filter, Message, Record,
};
use npamp_testkit::unhex;
use npamp_wire::FrameType;

fn tool(name: &str, revision: u64) -> Record {
    Record::new(
        name.as_bytes(),
        revision,
        Body::Tool { name: name.into(), protocol_id: 0x41, effect: None, schema_ref: None },
    )
}

fn directory(records: impl IntoIterator<Item = Record>) -> Arc<Directory> {
    let mut directory = Directory::default();
    records.into_iter().for_each(|record| directory.insert(record));
    Arc::new(directory)
}

/// Runs until both are quiet, and returns the client's events and how many frames it received.
fn settle(client: &mut Discovery, server: &mut Discovery) -> (Vec<Event>, usize) {
    let mut received = 0;
    while client.pending_len() + server.pending_len() > 0 {
        while let Some((frame_type, payload)) = client.poll_transmit(usize::MAX) {
            server.handle_frame(frame_type, &payload);
        }
        while let Some((frame_type, payload)) = server.poll_transmit(usize::MAX) {
            client.handle_frame(frame_type, &payload);
            received += 1;
        }
    }
    (std::iter::from_fn(|| client.poll_event()).collect(), received)
}

fn prefix(text: &str) -> Filter {
    let mut filter = Filter::default();
    filter.name_prefix = Some(text.into());
    filter
}

#[test]
fn a_protocol_record_has_the_layout_of_the_tables() {
    let body = Body::Protocol {
        protocol_id: 0x41,
        carriage_class: CarriageClass::DOC,
        channels: Some(vec![13]),
        content_types: None,
        methods: None,
    };
    let mut server = Discovery::new(directory([Record::new(b"p", 7, body), tool("t", 1)]));
    server.handle_frame(FrameType(0x0100), &unhex("a4 00190100 0141aa 028101 1863f6"));
    let record = "a4 004170 0101 0207 04 a3 001841 0105 02810d";
    assert_eq!(
        server.poll_transmit(99),
        Some((FrameType(0x0101), unhex(&format!("a4 00190101 0141aa 0281{record} 03f5"))))
    );
}

#[test]
fn filters_are_conjunctive_and_results_come_in_pages() {
    let records: Vec<_> = (0..3000).map(|n| tool(&format!("api-{n:04}"), 1)).collect();
    let agent = Record::new(
        b"z",
        1,
        Body::Agent { agent_id: b"api-0001".as_slice().into(), protocols: vec![2], tools: None },
    );
    let (mut client, mut server) = (
        Discovery::new(Arc::default()),
        Discovery::new(directory(records.iter().cloned().chain([agent.clone()]))),
    );
    let id = client.query(Filter::default());
    let (events, pages) = settle(&mut client, &mut server);
    assert_eq!(
        events,
        [Event::Listed(id, Ok([&records[..], std::slice::from_ref(&agent)].concat()))]
    );
    assert!(pages > 2);

    let mut filter = prefix("api-000");
    filter.protocol_ids = Some(vec![2]);
    let id = client.query(filter);
    assert_eq!(settle(&mut client, &mut server).0, [Event::Listed(id, Ok(vec![agent]))]);
}

#[test]
fn a_subscription_hears_of_changes_in_its_filter_until_it_is_cancelled() {
    let (mut client, mut server) =
        (Discovery::new(Arc::default()), Discovery::new(directory([tool("a1", 1), tool("a2", 1)])));
    let id = client.subscribe(prefix("a"));
    assert_eq!(
        settle(&mut client, &mut server).0,
        [Event::Listed(id, Ok(vec![tool("a1", 1), tool("a2", 1)]))]
    );
    server.set_directory(directory([tool("a1", 2), tool("b", 1)]));
    let expected = [
        Event::Updated(id, vec![tool("a1", 2)], vec![]),
        Event::Updated(id, vec![], vec![tool("a2", 1)]),
    ];
    assert_eq!(settle(&mut client, &mut server).0, expected);
    client.cancel(id);
    settle(&mut client, &mut server);
    server.set_directory(Arc::default());
    assert_eq!(server.pending_len(), 0);

    let last = (0..17).map(|_| client.subscribe(Filter::default())).last().unwrap();
    let refused = settle(&mut client, &mut server).0.pop().unwrap();
    assert!(
        matches!(refused, Event::Listed(id, Err(Error::Remote(ErrorCode::SUBSCRIPTION_REFUSED, _))) if id == last)
    );
}

#[test]
fn an_announcement_is_not_answered_and_only_a_higher_revision_counts() {
    let (mut client, mut server) = (Discovery::new(Arc::default()), Discovery::new(Arc::default()));
    [2, 2, 1, 3].iter().for_each(|&revision| server.announce(&[tool("a", revision)]));
    assert_eq!(
        settle(&mut client, &mut server),
        ([2, 3].map(|revision| Event::Announced(vec![tool("a", revision)])).to_vec(), 4)
    );
    client.handle_frame(FrameType(0x0103), b"junk");
    assert_eq!(client.pending_len(), 0);
}

#[test]
fn a_bad_request_gets_its_code() {
    let cases = [
        ("a2 0141aa 00190100", ErrorCode::MALFORMED_PAYLOAD),
        ("a3 00190100 0141aa 2000", ErrorCode::MALFORMED_PAYLOAD),
        ("a2 00190100 0140", ErrorCode::MALFORMED_PAYLOAD),
        ("a3 00190100 0141aa 0400", ErrorCode::MALFORMED_PAYLOAD),
        ("a2 00190104 0141aa", ErrorCode::KIND_MISMATCH),
        ("a3 00190100 0141aa 064100", ErrorCode::STALE_CURSOR),
    ];
    for (payload, expected) in cases {
        let mut server = Discovery::new(Arc::default());
        server.handle_frame(FrameType(0x0100), &unhex(payload));
        let (frame_type, reply) = server.poll_transmit(usize::MAX).unwrap();
        assert!(
            matches!(Message::decode(frame_type, &reply), Ok(Message::Error { code, .. }) if code == expected),
            "{payload}"
        );
    }
    let unknown = "0281 a4 004170 0109 0201 04a0";
    assert_eq!(
        Message::decode(FrameType(0x0103), &unhex(&format!("a2 00190103 {unknown}"))),
        Err(Error::UnknownRecordKind(9))
    );
    let result =
        Message::decode(FrameType(0x0101), &unhex(&format!("a4 00190101 0141aa {unknown} 03f5")));
    assert!(matches!(result, Ok(Message::Result { records, .. }) if records.is_empty()));
}

#[test]
fn a_listing_whose_pages_never_end_fails() {
    let mut client = Discovery::new(Arc::default());
    client.query(Filter::default());
    let mut pages = 0;
    while let Some((frame_type, query)) = client.poll_transmit(usize::MAX) {
        let Ok(Message::Query { corr, .. }) = Message::decode(frame_type, &query) else { break };
        let empty = Message::Result { corr, records: Vec::new(), cursor: Some([1].into()) };
        let (frame_type, result) = empty.encode();
        client.handle_frame(frame_type, &result);
        pages += 1;
        assert!(pages <= 16_384);
    }
    let Some(Event::Listed(_, Err(error))) = client.poll_event() else { panic!("no error") };
    assert_eq!(error.to_string(), "the listing passes the limit of 16384 pages");
}

#[test]
fn disc_5_1_a_protocol_that_is_not_selected_is_withdrawn_and_not_announced() {
    let mut directory = Directory::default();
    directory.insert(tool("a", 1));
    let mut server = Discovery::new(Arc::new(directory));
    let (frame_type, subscribe) =
        Message::Subscribe { corr: [1].into(), filter: Filter::default() }.encode();
    server.handle_frame(frame_type, &subscribe);
    server.poll_transmit(usize::MAX).unwrap();

    server.select_protocols(vec![0x7777]);
    server.announce(&[tool("b", 1)]);
    let withdrawn = vec![tool("a", 1).id];
    let update = Message::Update { corr: [1].into(), added: Vec::new(), withdrawn };
    assert_eq!(server.poll_transmit(usize::MAX), Some(update.encode()));
    assert_eq!(server.pending_len(), 0);
}
