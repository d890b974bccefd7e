//! What the specifications require, as a user of the command sees it.

use npamp_bridge::MessageKind::Response;
use npamp_bridge::{
    ContentType, Effect, Envelope, ErrorCode, Message, MessageKind, ProtocolId, Report,
};
use npamp_crypto::Digest;
use npamp_testkit::raw::{self, Part, Raw};

use crate::support::*;

#[test]
fn cc_doc_6_3_get_names_a_proof_of_another_digest_as_unbound() {
    let locator = raw::serve(|peer, request| {
        peer.send(&Part::main().proof(0, 2).frame(request, Response, b"proof"))?;
        let stray = Part::of("agents.json", Digest::sha256(b"[]")).proof(1, 2);
        peer.send(&stray.frame(request, Response, b"proof"))
    });
    let run = sandbox().exits(4, "ProofUnbound: proofs [0, 1]", &format!("get {locator} --json"));
    let error = &run.json()["error"];
    assert_eq!(error["code"], 16);
    assert_eq!(error["unbound_proofs"], serde_json::json!([0, 1]));
}

#[test]
fn map_2_receive_stores_a_push_only_if_it_is_declared_as_json() {
    let it = sandbox();
    let server =
        it.serve_raw(&format!("receive in --allow {}", raw::identity().public_key().handle()));
    let mut peer = Raw::connect(server.address()).unwrap().establish().unwrap();
    let mut push = |id, content_type| {
        let request = Envelope::new(
            ProtocolId(0x42),
            MessageKind::Request,
            [id; 16].into(),
            "agents-json/push",
        );
        peer.send(&Message::new(request.clone(), "".into()).with_effect(Effect::IdempotentWrite))
            .unwrap();
        let mut document = Part::main().frame(&request, MessageKind::StreamEnd, b"{}");
        document.envelope.content_type = content_type;
        peer.send(&document).unwrap();
        peer.receive().unwrap()
    };
    assert_eq!(
        Report::decode(push(1, ContentType::CBOR).body).code(),
        ErrorCode::ENVELOPE_MALFORMED
    );
    assert!(!it.path("in/agents.json").exists());
    assert_eq!(push(2, ContentType::JSON).envelope.kind, Response);
    assert_eq!(it.read("in/agents.json"), "{}");
}

#[test]
fn map_8_a_document_is_served_and_fetched_without_its_well_known_path() {
    let it = sandbox();
    it.write("anywhere/draft.json", manifest(1));
    let server = it.serve_raw("serve anywhere/draft.json");
    assert!(!server.locator.contains("well-known"));
    assert_eq!(it.ok(&format!("get {}", server.locator)).stdout, manifest(1));
}

#[test]
fn map_2_an_id_outside_the_provisional_ranges_is_named_wherever_it_is_given() {
    let it = sandbox();
    let server = it.serve_raw("serve api");
    for id in ["0x00", "0x0f", "0x100", "0xffff"] {
        it.exits(2, id, &format!("serve api --generation 2 --protocol-id {id}"));
        let locator = server.locator.replace("protocol-id=0x42", &format!("protocol-id={id}"));
        it.exits(2, id, &format!("get {locator} --generation 2"));
        it.exits(2, id, &format!("get {locator}&class=opaque --generation 2"));
    }

    let stored =
        r#"{"version":1,"agreements":{"agents-json":{"bindingTag":7436,"protocolId":256}}}"#;
    it.write("home/agreements.json", stored);
    it.exits(2, "0x100", "serve api --generation 2");
}
