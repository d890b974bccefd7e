//! Each layer alone.

use std::sync::Arc;
use std::time::Instant;

use bytes::BytesMut;
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use npamp_benches::{LARGE, SMALL, signed, signers};
use npamp_bridge::{Envelope, Message, MessageKind, ProtocolId};
use npamp_cc_doc::{Assembly, BindingTag, Delivery, Emitter};
use npamp_crypto::Registry;
use npamp_session::{Config, Profile, Session};
use npamp_wire::Generation::{V2, V3};
use npamp_wire::{Channel, Flags, Frame, FrameType, Generation, Header, MAX_FRAME_LEN};

fn frame(criterion: &mut Criterion) {
    let header = Header::new(Flags::ENC, FrameType(0x0101), Channel::BRIDGE, 1, 0);
    criterion.bench_function("frame/encode and split", |bencher| {
        bencher.iter(|| {
            Frame::split(&mut BytesMut::from(&header.encode()[..]), MAX_FRAME_LEN).unwrap().unwrap()
        });
    });
}

fn establish(generation: Generation, profile: Profile) -> impl Fn() -> [Session; 2] {
    let mut config = Config::new(signers()[0].clone());
    (config.identities, config.min_profile) = (signers().into(), profile);
    let (config, now) = (Arc::new(config), Instant::now());
    move || {
        let mut ends = [
            Session::client(config.clone(), generation, now).unwrap(),
            Session::server(config.clone(), generation, now),
        ];
        for from in [0, 1, 0] {
            let mut flight = BytesMut::from(&ends[from].poll_transmit().unwrap()[..]);
            ends[1 - from].handle_input(&mut flight, now).unwrap();
        }
        ends
    }
}

fn handshake(criterion: &mut Criterion) {
    for &profile in Profile::ALL {
        let establish = establish(V3, profile);
        criterion
            .bench_function(&format!("handshake/{profile}"), |bencher| bencher.iter(&establish));
    }
}

/// On `n-pamp/2`, so that credit never runs out.
fn protection(criterion: &mut Criterion) {
    let (chunk, now) = (vec![0; 64 << 10], Instant::now());
    let seal = |session: &mut Session| {
        session.send(Channel::BRIDGE, FrameType(0x0104), &[&chunk], now).unwrap();
        session.poll_transmit().unwrap()
    };
    let mut group = criterion.benchmark_group("protection");
    group.throughput(Throughput::Bytes(chunk.len() as u64));
    let [mut client, mut server] = establish(V2, Profile::Standard)();
    group.bench_function("open", |bencher| {
        let open = |mut sealed: BytesMut| server.handle_input(&mut sealed, now).unwrap().unwrap();
        bencher.iter_batched(
            || BytesMut::from(&seal(&mut client)[..]),
            open,
            BatchSize::PerIteration,
        );
    });
    group.bench_function("seal", |bencher| bencher.iter(|| seal(&mut client)));
}

fn assemble(criterion: &mut Criterion) {
    let (tag, registry) = (BindingTag::random().unwrap(), Registry::default());
    let mut group = criterion.benchmark_group("assemble");
    for len in [SMALL, LARGE] {
        let request = Envelope::new(ProtocolId(0x42), MessageKind::Request, [1; 16].into(), "get");
        let emitter =
            Emitter::new(signed(len), Some(tag), request, Delivery::Reply, 64 << 10, V3).unwrap();
        let frames: Vec<_> = emitter.map(|frame| (frame.frame_type, frame.to_payload())).collect();
        group.throughput(Throughput::Bytes(len as u64)).bench_function(
            len.to_string(),
            |bencher| {
                bencher.iter(|| {
                    let mut assembly = Assembly::new(tag, registry.clone());
                    let push = |(frame_type, payload)| {
                        assembly.push(Message::decode(frame_type, payload, V3).unwrap()).unwrap()
                    };
                    frames.iter().cloned().find_map(push).unwrap()
                });
            },
        );
    }
}

fn signatures(criterion: &mut Criterion) {
    let document = vec![b'x'; SMALL];
    for key in signers() {
        let (alg, signature) = (key.alg(), key.sign_document(&document).unwrap());
        criterion.bench_function(&format!("sign/{alg}"), |bencher| {
            bencher.iter(|| key.sign_document(&document).unwrap())
        });
        criterion.bench_function(&format!("verify/{alg}"), |bencher| {
            bencher.iter(|| assert!(key.public_key().verify(&document, &signature)))
        });
    }
}

criterion_group!(layers, frame, handshake, protection, assemble, signatures);
criterion_main!(layers);
