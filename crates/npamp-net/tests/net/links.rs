//! Two links on a virtual clock, over a wire that a seed damages.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use npamp_cc_doc::{DocumentSet, Effect, ErrorCode, Event, Exchange, Proof, Received, Selector};
use npamp_crypto::ProofAlg;
use npamp_disc::Filter;
use npamp_link::{Link, LinkEvent};
use npamp_net::{Ending, Role};
use npamp_wire::{Channel, Generation};

use crate::support::*;

struct End {
    link: Link,
    input: BytesMut,
    /// What is on its way here, and when it arrives.
    wire: VecDeque<(Instant, Vec<u8>)>,
    outcomes: Vec<Result<(), ErrorCode>>,
    started: usize,
    ending: Option<Ending>,
}

fn ends(generation: Generation, now: Instant) -> [End; 2] {
    let config = |seed| {
        let mut config = config(seed);
        config.carriage.routes.push(route().serving().receiving());
        (config.carriage.chunk_len, config.session.key_update_frames) = (700, 5);
        npamp_link::Config::of_layers(config.session, config.carriage)
    };
    let links = [
        Link::client(config(1), generation, false, now).unwrap(),
        Link::server(config(2), generation, now),
    ];
    links.map(|link| End {
        link,
        input: BytesMut::new(),
        wire: VecDeque::new(),
        outcomes: Vec::new(),
        started: 0,
        ending: None,
    })
}

impl End {
    /// Once established, it pulls and pushes `set`. Whatever it is given must be exactly that.
    fn react(&mut self, set: &Arc<DocumentSet>, now: Instant) {
        while let Some((_, octets)) = self.wire.pop_front_if(|(due, _)| *due <= now) {
            self.input.extend(octets);
        }
        if self.link.poll_timeout().is_some_and(|due| due <= now) {
            self.link.handle_timeout(now);
        }
        self.link.handle_input(&mut self.input, now);
        while let Some(event) = self.link.poll_event() {
            match event {
                LinkEvent::Established(_) if self.link.poll_timeout().is_some() => {
                    let [pull, push] = [Channel::BRIDGE, Channel::DISCOVERY]
                        .map(|channel| Exchange::random(channel).unwrap());
                    let documents = self.link.documents().unwrap();
                    documents
                        .pull(pull, ID, &Selector::new(None, Role::Main), Effect::ReadOnly)
                        .unwrap();
                    documents.push(push, ID, set.clone()).unwrap();
                    self.started = 2;
                }
                LinkEvent::Documents(Event::Requested(exchange, ..)) => {
                    self.link.documents().unwrap().serve(exchange, Ok(set.clone()))
                }
                LinkEvent::Documents(Event::Pushed(exchange, _, found)) => {
                    assert_eq!(found, **set);
                    self.link.settle(exchange, Ok(()));
                }
                LinkEvent::Documents(Event::Finished(_, outcome)) => {
                    assert!(!matches!(&outcome, Ok(Received::Set(found)) if *found != **set));
                    self.outcomes.push(outcome.map(drop).map_err(|error| error.code()));
                }
                LinkEvent::Ended(ending) => self.ending = Some(ending),
                _ => {}
            }
            self.link.handle_input(&mut self.input, now);
        }
    }

    fn is_done(&self) -> bool {
        self.outcomes.len() == self.started && (self.started > 0 || self.ending.is_some())
    }
}

/// The outcome of each exchange. Seeds that divide by four only split and delay.
fn simulate(seed: u64) -> Vec<Result<(), ErrorCode>> {
    let (mut random, mut now) = (fastrand::Rng::with_seed(seed), Instant::now());
    let document: Vec<_> = (0..random.usize(..9000)).map(|_| random.u8(..)).collect();
    let set = Arc::new(
        set("agents.json", document)
            .with_proofs([Proof::new(ProofAlg::ED25519, vec![1; 64])])
            .unwrap(),
    );
    let mut ends = ends(Generation::ALL[random.usize(..2)], now);

    for _ in 0..10_000 {
        for (from, to) in [(0, 1), (1, 0)] {
            ends[from].react(&set, now);
            while let Some(mut rest) = ends[from].link.poll_transmit(now) {
                while !rest.is_empty() {
                    let mut piece: Vec<_> =
                        rest.drain(..random.usize(1..4000).min(rest.len())).collect();
                    let (at, mut delay) = (random.usize(..piece.len()), random.u64(..20));
                    match if seed.is_multiple_of(4) { 99 } else { random.u8(..100) } {
                        0 => piece[at] ^= 1 << random.u8(..8),
                        1 => piece.truncate(at),
                        2 => piece.extend(piece.clone()),
                        3 => delay = random.u64(..60_000),
                        4 => ends[to].link.handle_loss("cut".into(), now),
                        _ => {}
                    }
                    ends[to].wire.push_back((now + Duration::from_millis(delay), piece));
                }
            }
        }
        ends.iter_mut().for_each(|end| end.react(&set, now));
        if ends.iter().all(End::is_done) {
            return ends.into_iter().flat_map(|end| end.outcomes).collect();
        }
        let due = ends
            .iter()
            .flat_map(|end| [end.wire.front().map(|(due, _)| *due), end.link.poll_timeout()]);
        now = due.flatten().fold(now + Duration::from_millis(500), Instant::min).max(now);
    }
    panic!("seed {seed} never settles");
}

#[test]
fn every_damaged_run_ends_with_the_exact_octets_or_a_named_error() {
    let mut counts = BTreeMap::new();
    for seed in 0..400 {
        let outcomes = simulate(seed);
        assert!(!seed.is_multiple_of(4) || outcomes == [Ok(()); 4], "seed {seed}: {outcomes:?}");
        outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_insert(0) += 1);
    }
    assert_eq!(counts.keys().collect::<Vec<_>>(), [&Ok(()), &Err(ErrorCode::SET_INCOMPLETE)]);
    assert!(counts.values().all(|&count| count > 100), "{counts:?}");
}

fn established(generation: Generation, now: Instant) -> [Link; 2] {
    let [mut client, mut server] = ends(generation, now).map(|end| end.link);
    for _ in 0..2 {
        deliver(&mut client, &mut server, now);
        deliver(&mut server, &mut client, now);
    }
    for link in [&mut client, &mut server] {
        assert!(matches!(link.poll_event(), Some(LinkEvent::Established(_))));
    }
    [client, server]
}

/// Returns what the receiver would not take.
fn deliver(from: &mut Link, to: &mut Link, now: Instant) -> BytesMut {
    let mut input: BytesMut = std::iter::from_fn(|| from.poll_transmit(now)).flatten().collect();
    to.handle_input(&mut input, now);
    input
}

#[test]
fn a_peer_that_never_reads_gets_back_pressure_and_then_the_idle_limit() {
    let mut now = Instant::now();
    let [mut client, mut server] = established(Generation::V2, now);
    for _ in 0..30_000 {
        client.discovery().query(Filter::default());
    }
    let mut input = deliver(&mut client, &mut server, now);
    while let Some(due) = server.poll_timeout().filter(|&due| due < now + Duration::from_secs(1)) {
        now = due;
        server.handle_timeout(now);
        server.handle_input(&mut input, now);
    }
    assert!(!input.is_empty() && !server.wants_input());
    assert!(server.discovery().pending_len() < 300 << 10);
    server.handle_timeout(now + Duration::from_secs(90));
    assert!(matches!(server.poll_event(), Some(LinkEvent::Ended(Ending::Idle(_)))));
}

#[test]
fn a_clients_pings_keep_a_quiet_association_open() {
    let mut now = Instant::now();
    let [mut client, mut server] = established(Generation::V3, now);
    for _ in 0..100 {
        now = client.poll_timeout().min(server.poll_timeout()).unwrap();
        client.handle_timeout(now);
        server.handle_timeout(now);
        deliver(&mut client, &mut server, now);
        deliver(&mut server, &mut client, now);
        assert!(client.poll_event().is_none() && server.poll_event().is_none());
    }
}

#[test]
fn disc_10_queries_and_subscriptions_past_the_rate_wait_their_turn() {
    for subscribe in [false, true] {
        let started = Instant::now();
        let [mut client, mut server] = established(Generation::V3, started);
        for _ in 0..264 {
            if subscribe {
                client.discovery().subscribe(Filter::default());
            } else {
                client.discovery().query(Filter::default());
            }
        }
        let mut input = deliver(&mut client, &mut server, started);
        let mut answered_after = |milliseconds| {
            let now = started + Duration::from_millis(milliseconds);
            while let Some(due) = server.poll_timeout().filter(|&due| due <= now) {
                server.handle_timeout(due);
                server.handle_input(&mut input, due);
            }
            deliver(&mut server, &mut client, now);
            std::iter::from_fn(|| client.poll_event()).count()
        };
        assert_eq!([0, 1000, 2000].map(&mut answered_after), [64, 100, 100]);
    }
}
