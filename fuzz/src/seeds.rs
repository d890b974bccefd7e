//! Valid inputs for each target, made by the production encoders.

use std::time::{Instant, UNIX_EPOCH};

use bytes::BytesMut;
use npamp_bridge::{Effect, Encoded, Message, Report};
use npamp_cc_doc::{Binding, Delivery, Emitter, ErrorCode, Proof, Role};
use npamp_disc::{Body, CarriageClass, Directory, Discovery, Filter, Record};
use npamp_model::{ListedFile, Listing};
use npamp_session::Session;
use npamp_store::export::Index;
use npamp_trust::KeyBinding;
use npamp_wire::{Frame, FrameType, Generation};

pub(crate) use crate::carriage::rest_seeds as rest;
pub(crate) use crate::compression::seeds as compressed;
use crate::fixtures::{self, DOCUMENT, KEYS, RELEASE};
pub(crate) use crate::mcp::seeds as guard;
pub(crate) use crate::mcp_files::{
    catalog_seeds as catalog, host_seeds as hosts, route_seeds as route,
};
pub(crate) use crate::skills::{address_seeds as address, oms_seeds as oms, skill_seeds as skill};

type Seeds = Vec<Vec<u8>>;

pub(crate) fn frame() -> Seeds {
    flights(1).into()
}

pub(crate) fn tlv() -> Seeds {
    flights(1).iter().map(|flight| first_payload(flight)).collect()
}

pub(crate) fn cbor() -> Seeds {
    discovery_frames().into_iter().map(|(_, payload)| payload).collect()
}

pub(crate) fn envelope() -> Seeds {
    let frames = Generation::ALL.iter().flat_map(|&generation| bridge_frames(generation));
    frames.map(|frame| typed(frame.frame_type, &frame.to_payload())).collect()
}

pub(crate) fn binding() -> Seeds {
    let value = |frame: Encoded| {
        let mut body =
            Message::decode(frame.frame_type, frame.to_payload(), Generation::V3).ok()?.body;
        Binding::take(&mut body, fixtures::tag()).ok()?.encode().ok()
    };
    bridge_frames(Generation::V3).into_iter().filter_map(value).collect()
}

/// A pull and its response, then a push and its stream. An enum's variant is a fraction of a `u32`.
pub(crate) fn assembler() -> Seeds {
    let variant = |index: u32, of: u32| (u32::MAX / of * index + 100).to_le_bytes();
    let part =
        |kind: u8, chunk| [&variant(4, 5)[..], &[0, 0, kind, 0, 0, 0], &variant(chunk, 4)].concat();
    let begin = |step| [&variant(step, 5)[..], &[0, 0]].concat();
    vec![[begin(0), part(1, 0)].concat(), [begin(2), part(4, 1), part(5, 2)].concat()]
}

pub(crate) fn handshake_client() -> Seeds {
    handshake(1)
}

pub(crate) fn handshake_server() -> Seeds {
    [handshake(0), vec![vec![9, 0]]].concat()
}

pub(crate) fn association() -> Seeds {
    let frame = |channel: u8, frame_type: FrameType, payload: &[u8]| {
        [&[channel, frame_type.0 as u8][..], &(payload.len() as u16).to_be_bytes(), payload]
            .concat()
    };
    let script = |selector| {
        let bridge = bridge_frames(fixtures::mode(selector).0)
            .into_iter()
            .map(|found| frame(1, found.frame_type, &found.to_payload()));
        let discovery = discovery_frames()
            .into_iter()
            .map(|(frame_type, payload)| frame(2, frame_type, &payload));
        let hello = frame(0, FrameType(0x0110), b"\xa2\x00\x01\x01\x81\x18\x42");
        let ratchet = frame(0, FrameType(0x0104), b"\x00\x19\x00\x08\0\0\0\0\0\0\0\x01");
        [vec![selector], hello]
            .into_iter()
            .chain(bridge)
            .chain(discovery)
            .chain([ratchet])
            .flatten()
            .collect()
    };
    vec![script(0), script(1)]
}

pub(crate) fn disc() -> Seeds {
    discovery_frames().iter().map(|(frame_type, payload)| typed(*frame_type, payload)).collect()
}

pub(crate) fn locator() -> Seeds {
    let peer = KEYS[0].public_key().handle();
    vec![
        format!(
            "npamp://example.com:7443/agents-json?peer={peer}&binding-tag=0x1d0c&protocol-id=0x42"
        )
        .into(),
        "npamp://[::1]:1/oasf/a%20b?transport=quic&hello=1&class=opaque&min-profile=high".into(),
    ]
}

pub(crate) fn sigstore() -> Seeds {
    let mut seeds = crate::keyless::samples();
    seeds.push(br#"{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","verificationMaterial":{"certificate":{"rawBytes":"MAA="},"tlogEntries":[]},"messageSignature":{"signature":"MAA="}}"#.into());
    seeds
}

pub(crate) fn key() -> Seeds {
    let forms = |key: &npamp_crypto::SigningKey| {
        let public = key.public_key();
        [
            key.to_pem().unwrap().as_bytes().to_vec(),
            public.to_pem().into(),
            public.to_der(),
            public.handle().to_string().into(),
        ]
    };
    KEYS.iter().flat_map(forms).chain(crate::encrypted::samples()).collect()
}

pub(crate) fn release() -> Seeds {
    let mut binding =
        KeyBinding::draft(KEYS[0].public_key(), UNIX_EPOCH..RELEASE.unverified().expires(), None)
            .unwrap();
    binding.sign(&KEYS[0]).unwrap();
    let envelope: serde_json::Value = serde_json::from_slice(&RELEASE.to_json()).unwrap();
    let statement =
        data_encoding::BASE64.decode(envelope["payload"].as_str().unwrap().as_bytes()).unwrap();
    let history = br#"{"version":1,"serials":{"key":{"agents.json":{"n":1}}}}"#.to_vec();
    [(0, RELEASE.to_json()), (0, binding.to_json()), (0, history), (1, statement)]
        .map(|(selector, octets)| [vec![selector], octets].concat())
        .into()
}

pub(crate) fn statements() -> Seeds {
    crate::statements::samples()
}

pub(crate) fn documents() -> Seeds {
    vec![
        br#"{"sources":[{"id":"a","path":"https://x/a%20b.yaml?q"}],"flows":[{"id":"f","actions":[{"sourceId":"a","operationId":"o"}]}]}"#.into(),
        b"a: &a {operationId: o, $ref: 'b.yaml#/c'}\nb: [*a, *a]\nc:\n  <<: *a\n  d: |\n    text\n".into(),
    ]
}

pub(crate) fn value() -> Seeds {
    vec![
        "{\"a\":[1,-2.5e3,true,null,\"\\u00e9\\n\"],\"b\":{\"a\":{},\"a\":18446744073709551616}}"
            .into(),
        "a: &a {b: 0x1f, 200: .5}\nc:\n  <<: [*a]\n  d: !!str |\n    text\n? e\n: - *a\n".into(),
    ]
}

pub(crate) fn diff() -> Seeds {
    let edited = |old: &[u8], from: &str, to: &str| {
        let new = String::from_utf8_lossy(old).replace(from, to);
        [old, b"\x01", new.as_bytes()].concat()
    };
    let tools = br##"{"instructions":"a b c","tools":[{"name":"a","description":"one two\nthree"},
        {"name":"b","inputSchema":{"$ref":"#/$defs/a","$defs":{"a":{"enum":[1,2]},"b":{}}}}]}"##;
    let yaml = b"# a\nservers: [&s {url: a}, {<<: *s, url: b}]\npaths: {/a: {get: {summary: a}}}";
    let mut seeds =
        vec![edited(tools, "/a", "/b"), edited(tools, "two", "2"), edited(yaml, " a", " c")];
    for files in tree() {
        seeds.extend([edited(&files, "1.yaml", "2.json"), edited(&files, "text", "more text")]);
    }
    seeds
}

pub(crate) fn tree() -> Seeds {
    vec![concat!("openapi: 3.1.0\n", "info: {description: {$ref: 3.md}}\n", "paths: {/a: {$ref: '1.yaml#/a', summary: s}, /b: {$ref: '1.yaml#/a'}}\n", "components: {schemas: {S: {$ref: 2.json}}}\n", "x-a: {$ref: '#/components/schemas/S/not'}\n\0", "a: {get: {operationId: o, parameters: [{schema: {$ref: '2.json#n'}, example: {$ref: x}}]}}\n\0", "{\"$id\":\"s\",\"not\":{\"$anchor\":\"n\",\"$ref\":\"#\"},\"discriminator\":{\"mapping\":{\"a\":\"2.json\"}}}\0", "text").into(),
concat!("swagger: '2.0'\n", "parameters: {p: {$ref: '1.yaml#/0'}}\n", "definitions: {$ref: 2.json}\n\0", "- &p {enum: {$ref: '#/1'}}\n", "- [*p]\n\0", "{\"A\":{\"properties\":{\"$ref\":\"0.yaml#/definitions\"}}}").into(),
]
}

pub(crate) fn index() -> Seeds {
    let sha256 = "0a".repeat(32);
    let index = |proof: &[u8]| {
        let json = serde_json::json!({
            "version": 1,
            "mapping": "agents-json",
            "documents": [
                {"role": "main", "path": "agents.json", "mediaType": "application/json", "sha256": sha256, "size": 2, "proofs": [0]},
                {"role": "source", "id": "a", "path": "a/{b} c.yaml", "mediaType": "application/yaml", "sha256": sha256, "size": 9, "proofs": []},
            ],
            "tree": {"sha256": sha256, "size": 300},
            "proofs": [{"proofAlg": RELEASE.to_proof().alg.0, "base64": data_encoding::BASE64.encode(proof)}],
            "proofFiles": ["agents.json.release.json"],
        });
        Index::from_json(json.to_string().as_bytes()).unwrap().to_json()
    };
    vec![index(b"{}"), index(&RELEASE.to_json())]
}

pub(crate) fn listing() -> Seeds {
    let file = |path: &str| ListedFile::new(path.into(), 2, "0a".repeat(32));
    let mut files = ["a.json", "b/a", "b/c", "b.a/\u{130}.yaml", "c/npamp/{id} x.yaml"].map(file);
    files[1].links.insert("https://h/c".into(), "b/c".into());
    let roots = [(Role::Main, "a.json".into()), (Role::Source("s".into()), "b/a".into())];
    vec![Listing::new(roots.into(), files.into()).unwrap().to_json().unwrap()]
}

fn handshake(flight: usize) -> Seeds {
    (0..4)
        .flat_map(|mode| {
            [vec![mode, 0], [vec![mode | 4], first_payload(&flights(mode)[flight])].concat()]
        })
        .collect()
}

/// The client's first flight, and the server's.
fn flights(selector: u8) -> [Vec<u8>; 2] {
    let ((generation, config), now) = (fixtures::mode(selector), Instant::now());
    let hello = Session::client(config.clone(), generation, now).unwrap().poll_transmit().unwrap();
    let mut server = Session::server(config, generation, now);
    server.handle_input(&mut BytesMut::from(&hello[..]), now).unwrap();
    [hello, server.poll_transmit().unwrap()]
}

fn first_payload(flight: &[u8]) -> Vec<u8> {
    Frame::split(&mut BytesMut::from(flight), usize::MAX).unwrap().unwrap().payload.into()
}

/// A pull, an error, and a push with its stream.
fn bridge_frames(generation: Generation) -> Vec<Encoded> {
    let (pull, push) =
        (fixtures::request(1, "agents-json/source/get"), fixtures::request(2, "agents-json/push"));
    let messages = [
        Message::new(pull.clone(), r#"{"name":"a","id":"b"}"#.into()),
        Message::error(&pull, &Report::Transport(ErrorCode::SET_INCOMPLETE, "late".into())),
        Message::new(push.clone(), Default::default()).with_effect(Effect::IdempotentWrite),
    ];
    let set = fixtures::set([Proof::signature(&KEYS[0], DOCUMENT).unwrap()]);
    let stream =
        Emitter::new(set, Some(fixtures::tag()), push, Delivery::Push, 40, generation).unwrap();
    messages.iter().map(|message| message.encode(generation).unwrap()).chain(stream).collect()
}

/// A subscription, a query and an announcement, their answers, and an update.
fn discovery_frames() -> Vec<(FrameType, Vec<u8>)> {
    let bodies = [
        Body::Tool {
            name: "t".into(),
            protocol_id: 1,
            effect: Some(0),
            schema_ref: Some("v".into()),
        },
        Body::Protocol {
            protocol_id: 1,
            carriage_class: CarriageClass::DOC,
            channels: Some(vec![13]),
            content_types: None,
            methods: Some(vec!["m".into()]),
        },
    ];
    let records: Vec<_> =
        bodies.into_iter().zip(1..).map(|(body, id)| Record::new(&[id], 1, body)).collect();
    let mut directory = Directory::default();
    records.iter().for_each(|record| directory.insert(record.clone()));
    let (mut client, mut server) =
        (Discovery::new(Default::default()), Discovery::new(directory.into()));
    let mut filter = Filter::default();
    client.subscribe(filter.clone());
    (filter.kinds, filter.name_prefix) = (Some(vec![3]), Some("t".into()));
    client.query(filter);
    client.announce(&records);

    let mut frames: Vec<_> = std::iter::from_fn(|| client.poll_transmit(usize::MAX)).collect();
    frames.iter().for_each(|(frame_type, payload)| server.handle_frame(*frame_type, payload));
    server.set_directory(Default::default());
    frames.extend(std::iter::from_fn(|| server.poll_transmit(usize::MAX)));
    frames
}

fn typed(frame_type: FrameType, payload: &[u8]) -> Vec<u8> {
    [&[frame_type.0 as u8], payload].concat()
}
