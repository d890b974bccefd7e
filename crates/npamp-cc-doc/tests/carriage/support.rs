use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use npamp_bridge::{Encoded, Envelope, Message, MessageKind, Report};
use npamp_cc_doc::*;
use npamp_crypto::{DigestAlg, KeyAlg, ProofAlg, Registry, SigningKey};
use npamp_map_agents_json::AgentsJson;
use npamp_wire::{Channel, Generation, Tlv};

pub(crate) const ID: ProtocolId = ProtocolId(0x42);
pub(crate) const V3: Generation = Generation::V3;
pub(crate) const GET: &str = "agents-json/get";
pub(crate) const PUSH: &str = "agents-json/push";

pub(crate) fn tag() -> BindingTag {
    BindingTag::new(0x1D0C).unwrap()
}

pub(crate) fn key(alg: KeyAlg) -> SigningKey {
    SigningKey::from_seed(alg, &[7; 32]).unwrap()
}

pub(crate) fn route() -> Route {
    Route::new(Arc::new(AgentsJson), Agreement { binding_tag: tag(), protocol_id: ID }).unwrap()
}

pub(crate) fn set(octets: impl Into<Bytes>, proofs: &[&[u8]]) -> Arc<DocumentSet> {
    let set = DocumentSet::new(
        "agents.json",
        "application/json",
        octets.into(),
        DigestAlg::SHA256,
        &Registry::default(),
    );
    let proofs = proofs.iter().map(|proof| Proof::new(ProofAlg::ED25519, proof.to_vec()));
    Arc::new(set.unwrap().with_proofs(proofs).unwrap())
}

pub(crate) fn exchange(n: u8) -> Exchange {
    Exchange { channel: Channel::BRIDGE, correlation: [n; 16].into() }
}

pub(crate) fn message(kind: MessageKind, n: u8, method: &str, body: &[u8]) -> Message {
    let correlation =
        if kind == MessageKind::Notify { Default::default() } else { exchange(n).correlation };
    Message::new(Envelope::new(ID, kind, correlation, method), body.to_vec().into())
}

/// The binding of one of the parts of `set`.
pub(crate) fn binding(set: &DocumentSet, part: Part) -> Binding {
    let digest = set.digest();
    let mut binding =
        Binding::decode(&Bytes::from_static(b"\x01\x01x\x01x\0\0\0\0\0\0\0")).unwrap();
    (binding.part, binding.proof_count) = (part, set.proofs().len() as u8);
    (binding.doc_id, binding.media_type) = (set.doc_id().to_vec().into(), set.media_type().into());
    (binding.digest_alg, binding.digest) = (digest.alg(), digest.octets().to_vec().into());
    binding
}

pub(crate) fn part(kind: MessageKind, n: u8, binding: &Binding, chunk: &[u8]) -> Message {
    let mut body = Vec::new();
    Tlv::put(&mut body, tag().tag(), &binding.encode().unwrap()).unwrap();
    message(kind, n, GET, &[&body, chunk].concat())
}

pub(crate) fn assemble(
    parts: impl IntoIterator<Item = Message>,
) -> Result<Option<DocumentSet>, Error> {
    let mut assembly = Assembly::new(tag(), Registry::default());
    parts.into_iter().find_map(|part| assembly.push(part).transpose()).transpose()
}

pub(crate) fn decode(frame: &Encoded) -> Message {
    Message::decode(frame.frame_type, frame.to_payload(), V3).unwrap()
}

/// An endpoint that serves and receives, and its clock.
pub(crate) struct Peer {
    pub(crate) end: Endpoint,
    pub(crate) now: Instant,
}

impl Peer {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    pub(crate) fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        Self::on(V3, adjust)
    }

    pub(crate) fn on(generation: Generation, adjust: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config::default();
        config.routes.push(route().serving().receiving());
        adjust(&mut config);
        let peer = key(KeyAlg::Ed25519).public_key().handle();
        Self { end: Endpoint::new(Arc::new(config), generation, peer), now: Instant::now() }
    }

    /// Sends a request, and discards it.
    pub(crate) fn pulling(mut self, n: u8) -> Self {
        self.pull(n);
        assert_eq!(self.sent().len(), 1);
        self
    }

    pub(crate) fn pull(&mut self, n: u8) {
        self.end.pull(exchange(n), ID, &Selector::new(None, Role::Main), Effect::ReadOnly).unwrap();
    }

    pub(crate) fn feed(&mut self, message: Message) {
        let frame = message.encode(V3).unwrap();
        self.end.handle_frame(Channel::BRIDGE, frame.frame_type, frame.to_payload(), self.now);
    }

    pub(crate) fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.end.handle_timeout(self.now);
    }

    pub(crate) fn sent(&mut self) -> Vec<Message> {
        std::iter::from_fn(|| self.end.poll_transmit(usize::MAX, self.now))
            .map(|(_, frame)| decode(&frame))
            .collect()
    }

    /// The codes of what was sent, all of which must be errors.
    pub(crate) fn sent_errors(&mut self) -> Vec<u8> {
        let code = |message: Message| {
            assert_eq!(message.envelope.kind, MessageKind::Error);
            Report::decode(message.body).code().0
        };
        self.sent().into_iter().map(code).collect()
    }

    pub(crate) fn send_to(&mut self, other: &mut Self) {
        self.sent().into_iter().for_each(|message| other.feed(message));
    }

    pub(crate) fn events(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.end.poll_event()).collect()
    }

    /// Answers every pull with `set`, and returns how many there were.
    pub(crate) fn serve(&mut self, set: &Arc<DocumentSet>) -> usize {
        let events = self.events();
        for event in &events {
            let Event::Requested(exchange, ID, _) = event else { panic!("{event:?}") };
            self.end.serve(exchange.clone(), Ok(set.clone()));
        }
        events.len()
    }

    /// The one event, which must be a failure or a refusal.
    #[track_caller]
    pub(crate) fn failure(&mut self) -> Error {
        match &self.events()[..] {
            [Event::Finished(_, Err(error)) | Event::Refused(_, error)] => error.clone(),
            events => panic!("{events:?}"),
        }
    }

    /// The one event, which must be a whole set.
    #[track_caller]
    pub(crate) fn received(&mut self) -> Arc<DocumentSet> {
        match &self.events()[..] {
            [Event::Finished(_, Ok(Received::Set(set))) | Event::Pushed(_, ID, set)] => {
                Arc::new(set.clone())
            }
            events => panic!("{events:?}"),
        }
    }
}
