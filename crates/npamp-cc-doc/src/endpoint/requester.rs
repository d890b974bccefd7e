//! The exchanges that this end begins.

use std::sync::Arc;
use std::time::Instant;

use npamp_bridge::{
    Effect, Encoded, Envelope, EnvelopeFault, Message, MessageKind, ProtocolId, opaque,
};
use npamp_crypto::ProofAlg;
use npamp_wire::Channel;

use super::inbox::{Awaited, Open};
use super::{Endpoint, Event, Exchange, Received};
use crate::selector::Asked;
use crate::{
    Assembly, Delivery, DocumentSet, Emitter, Error, Incomplete, Operation, Route, Selector,
};

pub(super) struct Queued {
    pub(super) exchange: Exchange,
    request: Envelope,
    frame: Encoded,
    awaited: Awaited,
    compressed: bool,
    pushed: Option<Emitter>,
}

impl Queued {
    pub(super) fn is_pull(&self) -> bool {
        self.pushed.is_none()
    }
}

impl Endpoint {
    /// Asks for a document. `effect` labels the request: `ReadOnly`, unless the producer's
    /// deployment changes state to answer it. The outcome is an [`Event::Finished`].
    pub fn pull(
        &mut self,
        exchange: Exchange,
        protocol_id: ProtocolId,
        selector: &Selector,
        effect: Effect,
    ) -> Result<(), Error> {
        let route = self.route(protocol_id)?;
        let Asked { operation, body, compressed } = selector.encode(self.compression)?;
        let request = self.request(&exchange, &route, operation)?;
        let frame =
            Message::new(request.clone(), body).with_effect(effect).encode(self.generation)?;
        let awaited = match route.binding_tag() {
            Some(tag) => Awaited::Set(Box::new(Assembly::new(tag, self.config.registry.clone()))),
            None => Awaited::Opaque(opaque::Reassembly::default()),
        };
        self.enqueue(Queued { exchange, request, frame, awaited, compressed, pushed: None });
        Ok(())
    }

    /// Sends a set for the peer to store. The outcome is an [`Event::Finished`].
    pub fn push(
        &mut self,
        exchange: Exchange,
        protocol_id: ProtocolId,
        set: Arc<DocumentSet>,
    ) -> Result<(), Error> {
        self.push_as(Operation::Push, exchange, protocol_id, set)
    }

    /// As [`push`](Self::push), for a file of a tree. Push its main document after it.
    pub fn push_file(
        &mut self,
        exchange: Exchange,
        protocol_id: ProtocolId,
        file: Arc<DocumentSet>,
    ) -> Result<(), Error> {
        self.push_as(Operation::PushFile, exchange, protocol_id, file)
    }

    fn push_as(
        &mut self,
        operation: Operation,
        exchange: Exchange,
        protocol_id: ProtocolId,
        set: Arc<DocumentSet>,
    ) -> Result<(), Error> {
        let route = self.route(protocol_id)?;
        let request = self.request(&exchange, &route, operation)?;
        let message =
            Message::new(request.clone(), Default::default()).with_effect(Effect::IdempotentWrite);
        let pushed = Some(self.emitter(set, &route, request.clone(), Delivery::Push)?);
        let (frame, awaited) = (message.encode(self.generation)?, Awaited::Acknowledgement);
        self.enqueue(Queued { exchange, request, frame, awaited, compressed: false, pushed });
        Ok(())
    }

    /// Sends a small set without proofs in one frame. Nothing confirms it.
    pub fn notify(
        &mut self,
        channel: Channel,
        protocol_id: ProtocolId,
        set: Arc<DocumentSet>,
    ) -> Result<(), Error> {
        let route = self.route(protocol_id)?;
        let exchange = Exchange { channel, correlation: Default::default() };
        let envelope = Envelope::new(
            protocol_id,
            MessageKind::Notify,
            Default::default(),
            &method(&route, Operation::Push)?,
        );
        let emitter = self.emitter(set, &route, envelope, Delivery::Notify)?;
        self.outbox.push_set(exchange, emitter);
        Ok(())
    }

    /// Gives up on a pull or push of ours, and tells the peer to stop.
    pub fn cancel(&mut self, exchange: Exchange) {
        if self.reserved.remove(&exchange) {
            self.queued.retain(|queued| queued.exchange != exchange);
            self.events.push_back(Event::Finished(exchange, Err(Incomplete::Cancelled.into())));
        } else {
            self.fail(exchange, Incomplete::Cancelled.into());
        }
    }

    fn enqueue(&mut self, queued: Queued) {
        self.reserved.insert(queued.exchange.clone());
        self.queued.push_back(queued);
    }

    pub(super) fn emitter(
        &self,
        set: Arc<DocumentSet>,
        route: &Route,
        request: Envelope,
        delivery: Delivery,
    ) -> Result<Emitter, Error> {
        Emitter::new(
            set,
            route.binding_tag(),
            request,
            delivery,
            self.config.chunk_len,
            self.generation,
        )
    }

    pub(super) fn start_queued(&mut self, now: Instant) {
        self.inbox.take_turns(now);
        while let Some(next) = self.queued.front() {
            let has_room = self.inbox.has_room(true);
            let may_go_ahead = next.is_pull() && self.inbox.ahead_count() < self.config.pulls_ahead;
            let Some(queued) = self.queued.pop_front_if(|_| has_room || may_go_ahead) else {
                return;
            };
            let Queued { exchange, request, frame, awaited, compressed, pushed } = queued;
            self.reserved.remove(&exchange);
            self.outbox.push_frame(exchange.clone(), frame);
            let mut open = Open::new(request, true, awaited, now);
            open.compressed = compressed;
            self.has_asked_for_compression |= compressed;
            if let Some(emitter) = pushed {
                self.outbox.push_set(exchange.clone(), emitter);
            }
            if has_room {
                self.inbox.open(exchange, open);
            } else {
                self.inbox.open_ahead(exchange, open);
            }
        }
    }

    /// Tells the producer once which proofs we cannot check. The set stands (CC-DOC §8).
    pub(super) fn report_unsupported(
        &mut self,
        exchange: &Exchange,
        request: &Envelope,
        received: &Received,
    ) {
        let Received::Set(set) = received else { return };
        let for_carriage = [ProofAlg::HELD_PROOF, ProofAlg::EARLY_PART, ProofAlg::EARLY_SOURCES];
        let unknown = set.proofs().iter().filter(|proof| {
            !for_carriage.contains(&proof.alg)
                && self.config.registry.proof_scheme(proof.alg, &proof.octets).is_none()
        });
        let mut algs: Vec<_> = unknown.map(|proof| proof.alg).collect();
        algs.sort();
        algs.dedup();
        if !algs.is_empty() {
            self.report(exchange, request, &Error::ProofUnsupported(algs));
        }
    }

    fn request(
        &self,
        exchange: &Exchange,
        route: &Route,
        operation: Operation,
    ) -> Result<Envelope, Error> {
        if exchange.correlation.octets().is_empty() {
            return Err(EnvelopeFault::Correlation.into());
        }
        if self.is_live(exchange) {
            return Err(EnvelopeFault::CorrelationInUse.into());
        }
        Ok(Envelope::new(
            route.protocol_id(),
            MessageKind::Request,
            exchange.correlation.clone(),
            &method(route, operation)?,
        ))
    }
}

fn method(route: &Route, operation: Operation) -> Result<String, Error> {
    let mapping = route.mapping();
    let carried = operation != Operation::Push || route.binding_tag().is_some();
    mapping.method(operation).filter(|_| carried).ok_or_else(|| {
        npamp_bridge::Error::MethodUnsupported(
            operation.conventional_method(mapping.name()).unwrap_or_default(),
        )
        .into()
    })
}
