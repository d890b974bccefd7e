use std::net::TcpListener;

use npamp_bridge::MessageKind::StreamData;
use npamp_testkit::raw;

use crate::support::*;

#[test]
fn each_mistake_has_its_status_cause_and_next_step() {
    let it = sandbox();
    let server = it.serve("serve api --binding-tag 0x1c01 --protocol-id 0x50");
    let (locator, address) = (&server.locator, server.address().to_string());
    let anonymous = locator.replace(&format!("peer={}&", id(&it, "")), "");
    it.write("broken/agents.json", "{");
    it.write("junk.pem", "junk");
    for (status, message, line) in [
        (2, "a locator looks like", "get ftp://example.com".to_owned()),
        (2, "has no protocol-id", format!("get {}", locator.split('&').next().unwrap())),
        (2, "--any-peer", format!("get {anonymous}")),
        (2, "need a key", format!("get {locator} --release api")),
        (2, "cannot be met", format!("get {locator} {TRUST} --threshold 3")),
        (
            1,
            "this is a private key, but a public key is wanted",
            format!("get {locator} --trust ed.key.pem"),
        ),
        (1, "this is a public key", "serve api --sign ed.pub.pem".into()),
        (1, "junk.pem: this is not a PEM key", "sign api --key junk.pem".into()),
        (2, "is an identity key", "sign api --key home/identity.ed25519.key.pem".into()),
        (1, "cannot create ed.key.pem", "keygen --alg ed25519 --out ed".into()),
        (1, "cannot read absent", "serve absent".into()),
        (1, "has no agents.json", "serve home".into()),
        (1, "passes the size limit", "serve api --max-size 10".into()),
        (1, "not valid JSON", format!("publish broken --name api {KEYS}")),
        (1, "cannot listen on", format!("serve api --listen {address}")),
        (1, "cannot write absent/out", format!("get {locator} -o absent/out")),
        (3, "cannot connect", format!("get {}", locator.replace(&address, "127.0.0.1:1"))),
        (4, "ProtocolUnsupported", format!("get {}", locator.replace("id=0x50", "id=0x60"))),
        (4, "BindingMalformed", format!("get {}", locator.replace("0x1c01", "0x1c02"))),
        (4, "set size limit of 10", format!("get {locator} --max-size 10")),
    ] {
        it.exits(status, "\n  next: ", &line).expect(status, message);
    }
    it.exits(2, "assigned or reserved", "serve api --binding-tag 0x13");
    it.exits(0, "the peer was not checked", &format!("get {anonymous} --any-peer"));
}

#[test]
fn a_timeout_bounds_connecting_and_then_the_set() {
    let it = sandbox();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let locator = format!(
        "npamp://{}/agents-json?binding-tag=0x1c01&protocol-id=0x50",
        silent.local_addr().unwrap()
    );
    it.exits(3, "time limit", &format!("get {locator} --any-peer --timeout 0.2"));

    let stalled =
        raw::serve(|peer, request| peer.send(&raw::Part::main().frame(request, StreamData, b"{")));
    assert_eq!(it.exits(4, "SetIncomplete", &format!("get {stalled} --timeout 2")).stdout, "");
}

#[test]
fn a_malformed_frame_or_a_hang_up_ends_the_set() {
    let it = sandbox();
    let garbage = raw::serve(|peer, _| peer.send_octets(&[0x55; 100]));
    it.exits(4, "fails its checksum", &format!("get {garbage}"));
    let gone = raw::serve(|_, _| Err(std::io::ErrorKind::Other.into()));
    it.exits(4, "SetIncomplete: the association ended", &format!("get {gone}"));
}

#[test]
fn completions_and_the_manual_name_the_commands() {
    let it = sandbox();
    assert!(
        ["completions bash", "completions zsh", "man"]
            .iter()
            .all(|line| it.ok(line).stdout.contains("mirror"))
    );
    it.ok("man --out pages");
    assert!(it.read("pages/npamp-get.1").contains("trust"));
}
