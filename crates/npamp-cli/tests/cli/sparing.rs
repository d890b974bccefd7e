//! What crosses the wire, in octets and in round trips.

use npamp_bridge::MessageKind::{Request, StreamData};
use npamp_testkit::raw::{self, Part, Raw, zstd_frame};
use npamp_testkit::relay::{Path, Relay};
use npamp_testkit::sandbox::{KEYS, SIGN, TRUST};
use npamp_wire::Generation;

use crate::support::sandbox;

/// Hexadecimal that shrinks to no less than half.
fn description(name: &str) -> String {
    let digest = |n| npamp_crypto::Digest::sha256(format!("{name}{n}").as_bytes()).hex();
    format!(r#"{{"openapi":"3.1.0","x":"{}"}}"#, (0..4000).map(digest).collect::<String>())
}

#[test]
fn a_document_comes_compressed_in_the_third_round_trip_after_tcps_own() {
    let sandbox = sandbox();
    let document = description("main");
    sandbox.write("one/agents.json", &document);
    let server = sandbox.serve("serve one");
    let relay = Relay::start(server.address(), Path::FREE);
    assert_eq!(sandbox.ok(&format!("get {}", relay.instead(&server.locator))).stdout, document);

    let flights = relay.take_flights().into_iter().filter(|flight| flight.from_server);
    let lens: Vec<_> = flights.map(|flight| flight.len).collect();
    assert!((document.len() / 2..document.len() * 2 / 3).contains(&lens[2]), "{lens:?}");
}

#[test]
fn a_second_mirror_fetches_only_what_changed_here_or_there() {
    let sandbox = sandbox();
    let publish = |version: u8| {
        let sources = r#"[{"id":"a","path":"a.json"},{"id":"b","path":"b.json"}]"#;
        sandbox.write("two/agents.json", format!(r#"{{"sources":{sources},"v":{version}}}"#));
        sandbox.ok(&format!("publish two --name two {KEYS}"));
    };
    // How many of the sources cross.
    let mirror = |policy: &str| {
        let server = sandbox.serve(&format!("serve two {SIGN}"));
        let relay = Relay::start(server.address(), Path::FREE);
        sandbox.ok(&format!("mirror {} copy {policy}", relay.instead(&server.locator)));
        for id in ["a", "b"] {
            let copy = sandbox.read(&format!("copy/sources/{id}.json"));
            assert!(copy == sandbox.read(&format!("two/{id}.json")));
        }
        relay.take_len() / 128_000
    };
    let names = || {
        let entries = std::fs::read_dir(sandbox.path("copy/sources")).unwrap();
        entries.map(|entry| entry.unwrap().file_name()).collect::<std::collections::BTreeSet<_>>()
    };
    sandbox.write("two/a.json", description("a"));
    sandbox.write("two/b.json", description("b"));
    publish(1);
    assert_eq!(mirror(TRUST), 2);
    let first = names();

    publish(2);
    assert_eq!(mirror(TRUST), 0);
    assert!(sandbox.read("copy/agents.json").contains(r#""v":2"#));
    assert!(first.len() > 2 && names() == first, "a skipped source keeps its own signatures");

    sandbox.write("copy/sources/a.json", description("edited"));
    assert_eq!(mirror(TRUST), 1);

    sandbox.write("two/b.json", description("new"));
    publish(3);
    assert_eq!(mirror(TRUST), 1);
    assert_eq!(mirror(""), 2, "a release that nobody checked spares nothing");
}

#[test]
fn a_bomb_and_an_oversized_window_are_refused() {
    let sandbox = sandbox();
    for (blocks, window_log, message) in
        [(8192, 20, "decompressed size limit"), (1, 31, "window limit"), (32, 20, "set size limit")]
    {
        let locator = raw::serve(move |peer, request| {
            let head = Part::main().frame(request, StreamData, b"").encode(Generation::V2).unwrap();
            let frame = zstd_frame(&head.to_payload(), blocks, window_log);
            (0..40).try_for_each(|_| peer.send_compressed(StreamData, &frame))
        });
        sandbox.exits(4, message, &format!("get {locator} -o out"));
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_server_ends_an_association_that_sends_it_comp() {
    let sandbox = sandbox();
    sandbox.write("one/agents.json", "{}");
    let server = sandbox.serve_raw("serve one");
    for kind in [Request, StreamData] {
        let mut client = Raw::connect(server.address()).unwrap().establish().unwrap();
        client.send_compressed(kind, &zstd_frame(b"", 1, 20)).unwrap();
        assert!(client.receive().is_err());
    }
    server.await_log("a compressed frame that was not asked for");
}
