use std::sync::Arc;

use bytes::Bytes;
use npamp_bridge::MessageKind::{Response, StreamData, StreamEnd};
use npamp_bridge::{Message, MessageKind};
use npamp_cc_doc::*;
use npamp_crypto::{DigestAlg, KeyAlg, ProofAlg, Registry};
use npamp_testkit::unhex;
use npamp_wire::Generation;

use crate::support::*;

const PROOF: Part = Part::Proof(0, ProofAlg::ED25519);

fn emit(set: &Arc<DocumentSet>, delivery: Delivery, chunk_len: usize) -> Vec<Message> {
    let request = message(MessageKind::Request, 1, GET, b"").envelope;
    Emitter::new(set.clone(), Some(tag()), request, delivery, chunk_len, V3)
        .unwrap()
        .map(|frame| decode(&frame))
        .collect()
}

#[test]
fn cc_doc_6_2_each_field_of_a_binding_is_checked() {
    use BindingFault::*;
    for (value, fault) in [
        ("03 01 78 01 78 0012 00 00 00 0000", PartKind(3)),
        ("00 01 78 01 78 0012 00 00 00 0000", PartKind(0)),
        ("01 00 01 78 0012 00 00 00 0000", DocId),
        ("01 01 78 00 0012 00 00 00 0000", MediaType),
        ("01 01 78 01 ff 0012 00 00 00 0000", MediaType),
        ("01 01 78 01 78 0012 00 00 00 0807", ProofAlg),
        ("02 01 78 00 0012 00 02 02 0807", ProofIndex),
        ("02 01 78 00 0012 00 00 00 0807", ProofIndex),
        ("01 ff 78 01 78 0012 00 00 00 0000", Length),
        ("01 01 78 01 78 0012 00 00 00 00", Length),
        ("01 01 78 01 78 0012 00 00 00 0000 00", Length),
    ] {
        assert_eq!(Binding::decode(&unhex(value).into()), Err(fault), "{value}");
    }
    let ignored_index = Binding::decode(&unhex("01 01 78 01 78 0012 00 00 09 0000").into());
    assert_eq!(ignored_index.unwrap().part, Part::Document);
}

#[test]
fn cc_doc_6_1_unknown_tlvs_may_precede_the_binding_and_nothing_follows_it() {
    let content = unhex("1d0c 0001 00 0013 0002 0000");
    let set = set(content.clone(), &[]);
    let behind = |tlvs: Vec<u8>| {
        let mut part = part(Response, 1, &binding(&set, Part::Document), &content);
        part.body = [&tlvs, &part.body[..]].concat().into();
        assemble([part])
    };
    assert_eq!(behind(unhex("7000 0001 ff").repeat(61)).unwrap().unwrap(), *set);
    assert_eq!(behind(unhex("7000 0001 ff").repeat(62)), Err(BindingFault::Absent.into()));
    assert_eq!(behind(unhex("f000 0001 ff")), Err(BindingFault::CriticalTlv.into()));
    assert_eq!(behind(unhex("1d0c ffff")), Err(BindingFault::Length.into()));
}

#[test]
fn cc_doc_6_3_parts_that_disagree_fail_the_set_in_either_order() {
    let set = set("{}", &[b"proof"]);
    let disagrees = Error::from(BindingFault::Disagrees(vec![0]));
    let edits: [(fn(&mut Binding), _); 4] = [
        (|binding| binding.doc_id = "other".into(), Error::ProofUnbound(vec![0])),
        (|binding| binding.digest = vec![0; 32].into(), disagrees.clone()),
        (|binding| binding.digest_alg = DigestAlg::SHA3_256, disagrees.clone()),
        (|binding| binding.proof_count = 2, disagrees),
    ];
    for (edit, error) in edits {
        let mut edited = binding(&set, PROOF);
        edit(&mut edited);
        let parts = [
            part(Response, 1, &edited, b"proof"),
            part(Response, 1, &binding(&set, Part::Document), b"{}"),
        ];
        assert_eq!(error.unbound_proofs(), [0]);
        assert_eq!(assemble(parts.clone()), Err(error.clone()));
        assert_eq!(assemble(parts.into_iter().rev()), Err(error));
    }
}

#[test]
fn cc_doc_6_4_a_digest_must_be_known_and_of_its_length() {
    let mut edited = binding(&set("{}", &[]), Part::Document);
    edited.digest_alg = DigestAlg(0x99);
    assert_eq!(
        assemble([part(Response, 1, &edited, b"{}")]),
        Err(BindingFault::DigestAlg(DigestAlg(0x99)).into())
    );
    edited.digest_alg = DigestAlg::SHA512;
    assert_eq!(assemble([part(Response, 1, &edited, b"{}")]), Err(BindingFault::DigestLen.into()));
}

#[test]
fn cc_doc_7_3_a_part_arrives_once_and_keeps_its_labels() {
    let set = set("{}", &[b"a", b"b"]);
    let (document, proof) = (binding(&set, Part::Document), binding(&set, PROOF));
    let edited = |from: &Binding, edit: fn(&mut Binding)| {
        let mut binding = from.clone();
        edit(&mut binding);
        binding
    };
    let fault = |first, one: &Binding, second, other: &Binding| match assemble([
        part(first, 1, one, b"{"),
        part(second, 1, other, b"}"),
    ]) {
        Err(Error::BindingMalformed(fault)) => fault,
        outcome => panic!("{outcome:?}"),
    };
    for binding in [&document, &proof] {
        for (first, second) in [
            (Response, Response),
            (Response, StreamData),
            (StreamData, Response),
            (StreamEnd, StreamData),
        ] {
            assert_eq!(fault(first, binding, second, binding), BindingFault::Repeated);
        }
    }
    let streamed = |one, other| fault(StreamData, one, StreamData, &other);
    assert_eq!(
        streamed(&document, edited(&document, |it| it.media_type = "a/b".into())),
        BindingFault::MediaType
    );
    assert_eq!(
        streamed(&document, edited(&document, |it| it.doc_id = "b".into())),
        BindingFault::SecondDocument
    );
    assert_eq!(
        streamed(&proof, edited(&proof, |it| it.part = Part::Proof(0, ProofAlg(1)))),
        BindingFault::ProofAlg
    );

    let changed = edited(&document, |it| it.proof_count = 1);
    let parts = [
        part(Response, 1, &proof, b"a"),
        part(StreamData, 1, &document, b"{"),
        part(StreamData, 1, &changed, b"}"),
    ];
    assert_eq!(assemble(parts), Err(BindingFault::Disagrees(vec![]).into()));
}

#[test]
fn cc_doc_7_4_nothing_is_judged_before_every_stream_has_ended() {
    let set = set("{}", &[b"ab"]);
    let (document, proof) = (binding(&set, Part::Document), binding(&set, PROOF));
    assert_eq!(
        assemble([part(Response, 1, &proof, b"ab"), part(StreamData, 1, &document, b"{}")]),
        Ok(None)
    );
    let mut parts = vec![part(Response, 1, &document, b"{}"), part(StreamData, 1, &proof, b"a")];
    assert_eq!(assemble(parts.clone()), Ok(None));
    parts.push(part(StreamEnd, 1, &proof, b"b"));
    assert_eq!(assemble(parts).unwrap().unwrap(), *set);
}

#[test]
fn cc_doc_7_1_a_set_is_streamed_only_when_a_part_passes_a_chunk() {
    let kinds = |document: &'static str, proof: &[u8], delivery| -> Vec<_> {
        let set = set(document, &[proof]);
        let frames = emit(&set, delivery, 4);
        assert_eq!(assemble(frames.clone()).unwrap().unwrap(), *set);
        frames.iter().map(|frame| frame.envelope.kind).collect()
    };
    assert_eq!(kinds("1234", b"1234", Delivery::Reply), [Response, Response]);
    assert_eq!(kinds("", b"", Delivery::Reply), [Response, Response]);
    assert_eq!(kinds("12345", b"1", Delivery::Reply), [StreamData, StreamData, StreamEnd]);
    assert_eq!(kinds("1", b"12345", Delivery::Reply), [StreamData, StreamData, StreamEnd]);
    assert_eq!(kinds("", b"1", Delivery::Push), [StreamData, StreamEnd]);
}

#[test]
fn cc_doc_6_4_six_digests_bind_255_mixed_proofs() {
    let registry = Registry::default();
    for name in ["sha256", "sha384", "sha512", "sha3-256", "sha3-384", "sha3-512"] {
        let set = DocumentSet::new(
            "d",
            "a/b",
            "{}".into(),
            registry.digest_named(name).unwrap(),
            &registry,
        )
        .unwrap();
        let set = set
            .with_proofs((0..255).map(|index| Proof::new(ProofAlg(index), vec![0; index.into()])))
            .unwrap();
        assert_eq!(set.sha256(), npamp_crypto::Digest::sha256(b"{}"));
        assert_eq!(set.clone().with_proofs([set.proofs()[7].clone()]).unwrap(), set);
        assert_eq!(
            set.clone().with_proofs([Proof::new(ProofAlg(999), "")]),
            Err(BindingFault::TooManyProofs.into())
        );
        assert_eq!(
            assemble(emit(&Arc::new(set.clone()), Delivery::Reply, 100)).unwrap().unwrap(),
            set
        );
    }
}

#[test]
fn cc_doc_6_4_ml_dsa_takes_the_generations_code_point() {
    let signature = Proof::signature(&key(KeyAlg::MlDsa87), b"{}").unwrap();
    let set = Arc::new(DocumentSet::clone(&set("{}", &[])).with_proofs([signature]).unwrap());
    for (generation, alg) in [(Generation::V2, 0x0905), (V3, 0x0906)] {
        let request = message(MessageKind::Request, 1, GET, b"").envelope;
        let frame =
            Emitter::new(set.clone(), Some(tag()), request, Delivery::Reply, 9999, generation)
                .unwrap()
                .next()
                .unwrap();
        let mut body =
            Message::decode(frame.frame_type, frame.to_payload(), generation).unwrap().body;
        assert_eq!(Binding::take(&mut body, tag()).unwrap().part, Part::Proof(0, ProofAlg(alg)));
    }
}

#[test]
fn a_set_that_no_binding_could_describe_is_refused() {
    let new = |id: &str, media_type: &str| {
        DocumentSet::new(id, media_type, Bytes::new(), DigestAlg::SHA256, &Registry::default())
    };
    let (longest, longer) = ("x".repeat(255), "x".repeat(256));
    let set = Arc::new(new(&longest, &longest).unwrap());
    assert_eq!(assemble(emit(&set, Delivery::Reply, 1)).unwrap().unwrap(), *set);
    for bad in ["", &longer] {
        assert_eq!(new(bad, "a/b"), Err(BindingFault::DocId.into()));
        assert_eq!(new("d", bad), Err(BindingFault::MediaType.into()));
    }
}

#[test]
fn cc_doc_6_3_a_stray_proof_is_listed_whenever_it_arrives() {
    let set = set("{}", &[b"a", b"b"]);
    let mut stray = binding(&set, PROOF);
    stray.doc_id = "other".into();
    let (bound, document) =
        (binding(&set, Part::Proof(1, ProofAlg::ED25519)), binding(&set, Part::Document));
    let unbound = |order: [&Binding; 3]| {
        assemble(order.map(|binding| part(Response, 1, binding, b"{}"))).unwrap_err()
    };
    assert_eq!(unbound([&stray, &bound, &document]), Error::ProofUnbound(vec![0, 1]));
    assert_eq!(unbound([&bound, &document, &stray]), Error::ProofUnbound(vec![0]));
}

/// SHA3-256 under the name of SHA-256.
struct Impostor;

impl npamp_crypto::DigestAlgorithm for Impostor {
    fn name(&self) -> &'static str {
        "sha256"
    }

    fn output_len(&self) -> u8 {
        32
    }

    fn hasher(&self) -> Box<dyn npamp_crypto::Hasher> {
        Registry::default().digest_algorithm(DigestAlg::SHA3_256).unwrap().hasher()
    }
}

#[test]
fn sha256_is_not_taken_from_a_registered_hasher_of_that_name() {
    let registry = Registry::default().with_digest(DigestAlg::SHA256, Arc::new(Impostor));
    let made = DocumentSet::new("d", "a/b", "{}".into(), DigestAlg::SHA256, &registry).unwrap();
    let frame = part(Response, 1, &binding(&made, Part::Document), b"{}");
    let assembled = Assembly::new(tag(), registry).push(frame).unwrap().unwrap();

    let real = npamp_crypto::Digest::sha256(b"{}");
    for set in [&made, &assembled] {
        assert_ne!(*set.digest(), real);
        assert_eq!(set.sha256(), real);
    }
}
