//! Requests for the extended card, as A2A clients write them.

use std::sync::Arc;
use std::time::Instant;

use npamp_map_a2a_card::A2aCard;
use npamp_map_a2a_card::cc_doc::bridge::{Envelope, Message, MessageKind};
use npamp_map_a2a_card::cc_doc::crypto::{KeyAlg, SigningKey};
use npamp_map_a2a_card::cc_doc::wire::{Channel, Generation};
use npamp_map_a2a_card::cc_doc::*;

const METHODS: [&str; 2] = ["agent/getAuthenticatedExtendedCard", "GetExtendedAgentCard"];

struct Anyone;

impl Authorizer for Anyone {
    fn authorize(&self, _: &Request<'_>, _: Effect) -> Result<(), String> {
        Ok(())
    }
}

fn ask(authorizer: impl Authorizer, method: &str, body: &str) -> Result<Selector, ErrorCode> {
    let agreement = Agreement::random(&A2aCard).unwrap();
    let mut config = Config::default();
    config.routes.push(Route::new(Arc::new(A2aCard), agreement).unwrap().serving());
    config.authorizer = Arc::new(authorizer);
    let peer = SigningKey::from_seed(KeyAlg::Ed25519, &[7; 32]).unwrap().public_key().handle();
    let mut endpoint = Endpoint::new(Arc::new(config), Generation::V3, peer);

    let envelope = Envelope::new(ProtocolId(2), MessageKind::Request, [1; 16].into(), method);
    let frame = Message::new(envelope, body.to_owned().into()).encode(Generation::V3).unwrap();
    endpoint.handle_frame(Channel::BRIDGE, frame.frame_type, frame.to_payload(), Instant::now());
    match endpoint.poll_event() {
        Some(Event::Requested(_, _, selector)) => Ok(selector),
        Some(Event::Refused(_, error)) => Err(error.code()),
        event => panic!("{event:?}"),
    }
}

fn extended(entry: Option<&str>) -> Selector {
    Selector::new(entry.map(str::to_owned), Role::Source(A2aCard::EXTENDED.into()))
}

#[test]
fn a2a_7_the_extended_card_is_asked_for_by_either_name_with_its_json_rpc_body() {
    for method in METHODS {
        for members in [r#""id":6"#, r#""id":"req-1","params":{}"#, r#""id":null,"params":[]"#] {
            let body = format!(r#"{{"jsonrpc":"2.0",{members},"method":"{method}"}}"#);
            assert_eq!(ask(Anyone, method, &body), Ok(extended(None)), "{body}");
            assert_eq!(ask((), method, &body), Err(ErrorCode::SAFETY_POLICY), "{body}");
        }
        assert_eq!(ask(Anyone, method, r#"{"name":"a","id":"extended"}"#), Ok(extended(Some("a"))));
        assert_eq!(ask(Anyone, method, "").unwrap().role, None);
        assert_eq!(ask((), method, ""), Err(ErrorCode::SAFETY_POLICY));
    }
}

#[test]
fn a_json_rpc_body_may_name_an_entry_and_must_be_this_call() {
    let named = r#"{"jsonrpc":"2.0","id":1,"method":"GetExtendedAgentCard","name":"a"}"#;
    assert_eq!(ask(Anyone, METHODS[1], named), Ok(extended(Some("a"))));
    for body in [r#"{"jsonrpc":"2.0","id":1,"method":"GetTask"}"#, &format!("{named:1025}")] {
        assert_eq!(ask(Anyone, METHODS[1], body), Err(ErrorCode::NOT_DELIVERED));
    }
}
