use std::sync::Arc;

use npamp_bridge::MessageKind::Request as Ask;
use npamp_cc_doc::*;
use npamp_map_agents_json::AgentsJson;

use crate::support::*;

struct Assigned;

impl Mapping for Assigned {
    fn name(&self) -> &'static str {
        "assigned"
    }

    fn file_name(&self) -> &'static str {
        "assigned.json"
    }

    fn assigned_protocol_id(&self) -> Option<ProtocolId> {
        Some(ProtocolId(2))
    }

    fn restricted_sources(&self) -> &'static [&'static str] {
        &["secret"]
    }
}

#[test]
fn cc_doc_6_1_no_assigned_or_critical_tag_can_be_agreed() {
    for tag in [0, 1, 0x10, 0x13, 0x14, 0x19] {
        assert_eq!(BindingTag::new(tag), Err(AgreementError::AssignedTag(tag)));
    }
    assert_eq!(BindingTag::new(0x9D0C), Err(AgreementError::CriticalTag(0x9D0C)));
    let drawn: Vec<_> = (0..2000).map(|_| Agreement::random(&AgentsJson).unwrap()).collect();
    for Agreement { binding_tag, protocol_id: ProtocolId(id) } in &drawn {
        assert!(
            (0x1C00..=0x1EFF).contains(&binding_tag.tag().0)
                && (0x40..=0x7E).contains(id)
                && id % 2 == 0
        );
    }
    assert!(drawn.iter().any(|other| other.binding_tag != drawn[0].binding_tag
        && other.protocol_id != drawn[0].protocol_id));
}

#[test]
fn map_2_a_protocol_id_is_provisional_unless_one_is_assigned() {
    let doc = |mapping, id| {
        Route::new(mapping, Agreement { binding_tag: tag(), protocol_id: ProtocolId(id) }).is_ok()
    };
    assert_eq!(
        [0, 2, 0x0F, 0x10, 0xFF, 0x100].map(|id| doc(Arc::new(AgentsJson), id)),
        [false, false, false, true, true, false]
    );
    assert_eq!([2, 0x42].map(|id| doc(Arc::new(Assigned), id)), [true, false]);
    let opaque = |id| {
        Route::opaque(Arc::new(AgentsJson), ProtocolId(id)).ok().map(|route| route.protocol_id().0)
    };
    assert_eq!([0x0F, 0x10, 0x7E, 0x7F].map(opaque), [None, Some(0x11), Some(0x7F), None]);
}

#[test]
fn a_restricted_source_is_refused_by_name_and_as_the_only_one() {
    let errors = |method: &str, body: &str| {
        let route = Route::new(
            Arc::new(Assigned),
            Agreement { binding_tag: tag(), protocol_id: ProtocolId(2) },
        );
        let mut peer = Peer::with(|config| config.routes = vec![route.unwrap().serving()]);
        let mut request = message(Ask, 1, &format!("assigned/{method}"), body.as_bytes());
        request.envelope.protocol_id = ProtocolId(2);
        peer.feed(request);
        peer.sent_errors()
    };
    assert!(errors("get", "").is_empty() && errors("source/get", r#"{"id":"open"}"#).is_empty());
    assert_eq!([errors("source/get", r#"{"id":"secret"}"#), errors("source/get", "")], [[5], [5]]);
}

#[test]
fn an_empty_body_selects_a_source_only_when_there_is_one() {
    let mut bundle = Bundle::new(set("main", &[]));
    assert!(bundle.get(None).is_err());
    bundle.sources.insert("a".into(), set("a", &[]));
    assert_eq!(bundle.get(None).unwrap().octets(), "a");
    bundle.sources.insert("b".into(), set("b", &[]));
    assert_eq!(
        (bundle.get(None).unwrap_err().code(), bundle.size()),
        (ErrorCode::NOT_DELIVERED, 6)
    );
    assert_eq!(bundle.get(Some(&Role::Source("b".into()))).unwrap().octets(), "b");
}

#[test]
fn a_doc_id_gives_its_role_back() {
    let mapping: &dyn Mapping = &Assigned;
    for (role, doc_id) in
        [(Role::Main, "assigned.json"), (Role::Source("a/b".into()), "source/a/b")]
    {
        assert_eq!(mapping.doc_id(&role), doc_id);
        assert_eq!(Role::of_doc_id(doc_id.as_bytes()), Ok(role));
    }
    assert!(Role::of_doc_id(b"source/").is_err() && Role::of_doc_id(b"source/\xff").is_err());
}

#[test]
fn json_is_read_past_a_bom_and_within_the_nesting_limit() {
    let parse = parse_json::<serde_json::Value>;
    assert!(parse("\u{feff}{}\r\n".as_bytes()).is_ok());
    assert!(parse(b"{").unwrap_err().contains("not valid JSON"));
    assert!(parse(b"\xff\xfe{\0").unwrap_err().contains("not UTF-8"));
    assert!(
        parse_json::<serde_json::Value>("[".repeat(100_000).as_bytes())
            .unwrap_err()
            .contains("recursion limit")
    );
}
