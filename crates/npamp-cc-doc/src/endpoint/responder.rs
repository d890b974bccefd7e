//! The exchanges that the peer begins.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use npamp_bridge::{ContentType, Effect, EnvelopeFault, Message, MessageKind};
use npamp_wire::{MAX_TLVS, Tlv};

use super::inbox::{Awaited, Open};
use super::{Endpoint, Event, Exchange};
use crate::{
    Assembly, BindingFault, BindingTag, Delivery, DocumentSet, Error, Incomplete, Operation,
    Request, Route, Selector,
};

impl Endpoint {
    /// Answers an [`Event::Requested`] with a set, or with why there is none.
    pub fn serve(&mut self, exchange: Exchange, answer: Result<Arc<DocumentSet>, Error>) {
        if !self.awaits_answer(&exchange) {
            return;
        }
        let Some(request) = self.unanswered.get(&exchange).cloned() else { return };
        let emit = |set| {
            self.emitter(set, &self.route(request.protocol_id)?, request.clone(), Delivery::Reply)
        };
        match answer.and_then(emit) {
            Ok(emitter) if self.compressing.contains(&exchange) => {
                self.outbox.push_set(exchange, emitter.compressed());
            }
            Ok(emitter) => self.outbox.push_set(exchange, emitter),
            Err(error) => {
                self.end_answer(&exchange);
                self.refuse(exchange, &request, error);
            }
        }
    }

    /// Whether an [`Event::Requested`] still wants its answer.
    ///
    /// Ask after each [`Event::Reported`], and end the lookup if not. The peer has cancelled that
    /// pull, which no longer counts towards [`Limits::open_sets`](crate::Limits::open_sets).
    pub fn awaits_answer(&self, exchange: &Exchange) -> bool {
        self.serving.contains(exchange) && !self.outbox.is_emitting(exchange)
    }

    /// Answers an [`Event::Pushed`] once the set is stored, or with why it was not.
    pub fn settle(&mut self, exchange: Exchange, stored: Result<(), Error>) {
        // A notification has no request, and gets no reply.
        match (self.unanswered.remove(&exchange), stored) {
            (Some(request), Ok(())) => self
                .send(&exchange, &Message::new(request.reply(MessageKind::Response), Bytes::new())),
            (Some(request), Err(error)) => self.refuse(exchange, &request, error),
            (None, Err(error)) => self.events.push_back(Event::Refused(exchange, error)),
            (None, Ok(())) => {}
        }
    }

    pub(super) fn on_request(&mut self, exchange: Exchange, mut message: Message, now: Instant) {
        if let Err(error) = self.accept_request(&exchange, &mut message, now) {
            self.refuse(exchange, &message.envelope, error);
        }
    }

    fn accept_request(
        &mut self,
        exchange: &Exchange,
        message: &mut Message,
        now: Instant,
    ) -> Result<(), Error> {
        let is_live = self.is_live(exchange);
        if self.unanswered.contains_key(exchange) || (is_live && !self.is_pulling(exchange)) {
            return Err(EnvelopeFault::CorrelationInUse.into());
        }
        let route = self.route(message.envelope.protocol_id)?;
        message.read_late_label(route.binding_tag().map(BindingTag::tag))?;
        let request = &message.envelope;
        let body = request_body(message.body.clone(), route.binding_tag())?;
        let operation = route
            .operation(&request.method)
            .ok_or_else(|| npamp_bridge::Error::MethodUnsupported(request.method.clone()))?;
        if request.content_type != ContentType::JSON {
            return Err(EnvelopeFault::NotJson.into());
        }
        if let (Operation::Push | Operation::PushFile, Some(tag)) = (operation, route.binding_tag())
        {
            // No frame names its direction, so the stream would pass for the reply to our pull.
            if is_live {
                return Err(EnvelopeFault::CorrelationInUse.into());
            }
            let effect = Effect::of_mutation(message.safety.as_ref());
            if effect == Effect::Destructive {
                return Err(Error::safety_policy(
                    "the push counts as destructive; label it idempotent_write",
                ));
            }
            self.authorize(&route, None, message, |_| effect)?;
            if !self.inbox.has_room(false) {
                return Err(Incomplete::OpenSets(self.config.limits.open_sets).into());
            }
            let awaited = Awaited::Set(Box::new(Assembly::new(tag, self.config.registry.clone())));
            self.inbox.open(exchange.clone(), Open::new(request.clone(), false, awaited, now));
        } else {
            let own_form = || route.mapping().selector(operation, &body);
            let mut selector = Selector::decode(operation, &body, own_form)?;
            selector.compressed &= self.compression;
            self.authorize(&route, Some(&selector), message, |pull| {
                match self.config.authorizer.is_mutating(pull) {
                    true => Effect::of_mutation(pull.label),
                    false => Effect::ReadOnly,
                }
            })?;
            self.unanswered.insert(exchange.clone(), request.clone());
            self.waiting.push_back((exchange.clone(), selector));
        }
        Ok(())
    }

    pub(super) fn on_notify(&mut self, exchange: Exchange, message: Message) {
        let protocol_id = message.envelope.protocol_id;
        self.events.push_back(match self.accept_notify(message) {
            Ok(set) => Event::Pushed(exchange, protocol_id, set),
            Err(error) => Event::Refused(exchange, error),
        });
    }

    fn accept_notify(&self, mut message: Message) -> Result<DocumentSet, Error> {
        let route = self.route(message.envelope.protocol_id)?;
        let receives = route.answered().any(|(operation, _)| operation == Operation::Push);
        let tag = route.binding_tag().filter(|_| receives);
        let tag = tag.ok_or_else(|| {
            npamp_bridge::Error::MethodUnsupported(message.envelope.method.clone())
        })?;
        message.read_late_label(Some(tag.tag()))?;
        // Its label is the document's, `read_only`, so only one that admits to more is believed.
        let declared = message.safety.as_ref().map_or(Effect::ReadOnly, |label| label.effect);
        self.authorize(&route, None, &message, |_| declared.max(Effect::IdempotentWrite))?;
        let set = Assembly::new(tag, self.config.registry.clone())
            .push(message)?
            .ok_or(Incomplete::Notification)?;
        let limit = self.config.limits.set_size;
        if set.size() > limit { Err(Incomplete::SetSize(limit).into()) } else { Ok(set) }
    }

    fn authorize(
        &self,
        route: &Route,
        selector: Option<&Selector>,
        message: &Message,
        effect: impl FnOnce(&Request<'_>) -> Effect,
    ) -> Result<(), Error> {
        let request = Request {
            peer: self.peer,
            mapping: &**route.mapping(),
            selector,
            label: message.safety.as_ref(),
        };
        self.config.authorizer.authorize(&request, effect(&request)).map_err(Error::safety_policy)
    }

    /// Starts on the next waiting pull, if there is room.
    pub(super) fn admit_waiting(&mut self) -> Option<Event> {
        let (exchange, selector) =
            self.waiting.pop_front_if(|_| self.serving.len() < self.config.limits.open_sets)?;
        let protocol_id = self.unanswered.get(&exchange)?.protocol_id;
        self.serving.push(exchange.clone());
        if selector.compressed {
            self.compressing.push(exchange.clone());
        }
        Some(Event::Requested(exchange, protocol_id, selector))
    }

    pub(super) fn end_answer(&mut self, exchange: &Exchange) {
        self.unanswered.remove(exchange);
        self.outbox.cancel(exchange);
        self.compressing.retain(|compressing| compressing != exchange);
        match self.serving.iter().position(|serving| serving == exchange) {
            Some(position) => drop(self.serving.swap_remove(position)),
            None => self.waiting.retain(|(waiting, _)| waiting != exchange),
        }
    }

    pub(super) fn remember(&mut self, exchange: Exchange) {
        if self.served.len() >= self.config.limits.open_sets {
            self.served.pop_front();
        }
        self.served.push_back(exchange);
    }
}

/// A request's foreign message, past any unknown TLVs. It must have no binding (CC-DOC §7.1).
fn request_body(mut body: Bytes, tag: Option<BindingTag>) -> Result<Bytes, Error> {
    for _ in 0..MAX_TLVS {
        // JSON is short here, so it never parses as a TLV: its octets would be a length of thousands.
        match Tlv::take(&mut body) {
            Ok(tlv) if Some(tlv.tag) == tag.map(BindingTag::tag) => {
                return Err(BindingFault::OnRequest.into());
            }
            Ok(_) => {}
            Err(npamp_wire::Error::CriticalTlv(_)) => return Err(EnvelopeFault::CriticalTlv.into()),
            Err(_) => break,
        }
    }
    Ok(body)
}
