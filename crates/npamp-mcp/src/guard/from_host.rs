//! What the host sends: a call passes only to a tool that is known to be as approved.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Instant;

use super::check::meta_like;
use super::offer::Standing;
use super::requests::{Listed, Purpose};
use super::{
    BACKLOG, Garbled, Guard, UNREADABLE_ANSWER, UNREADABLE_REQUEST, Verdict, content, failure,
    parse,
};
use crate::framing::Line;
use crate::item::{Item, Kind, LISTS, Topic};
use crate::json::{Json, quote};
use crate::message::{self, Id, Message, Request, Response};
use crate::outline::Trace;
use crate::protocol::{self, CALL, INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR};
use crate::{Flaw, Notice};

/// A call that waits for our listing, and what came after it, which keeps its order.
#[derive(Default)]
pub(super) struct Held {
    lines: Vec<Vec<u8>>,
    size: usize,
    /// The requests among them that have not been cancelled.
    ids: BTreeSet<Id>,
    cancelled: BTreeSet<Id>,
}

/// A message, as it was written and as it is understood.
struct Reading<'a> {
    json: Json<'a>,
    message: Result<Message<'a>, Flaw>,
}

impl Guard {
    pub(super) fn host_line(&mut self, line: Line, now: Instant) {
        let line = match content(line) {
            Ok(Some(line)) => line,
            Ok(None) => return,
            Err(withheld) => return self.withhold_host_line(withheld),
        };
        let json = match parse(&line) {
            Ok(json) => json,
            Err(withheld) => return self.withhold_host_line(withheld),
        };
        let readings = read(json);
        if self.check.is_some() && !readings.iter().all(Reading::may_overtake) {
            return self.held.push(&line, &readings);
        }
        let mut requests = readings.iter().filter_map(Reading::request);
        if let Some(call) = requests.find(|request| self.needs_check(request, now)) {
            self.held.push(&line, &readings);
            return self.start_check(meta_like(call.params), now);
        }
        self.admit(&line, json, readings, now);
    }

    /// Our listing has ended, well or not.
    pub(super) fn release(&mut self, now: Instant) {
        for line in std::mem::take(&mut self.held.lines) {
            if let Ok(json) = parse(&line) {
                self.admit(&line, json, read(json), now);
            }
        }
        self.held = Held::default();
    }

    fn needs_check(&self, request: &Request<'_>, now: Instant) -> bool {
        if request.method != CALL {
            return false;
        }
        let Ok(name) = tool_name(request) else { return false };
        if !self.approved.allows(&Item::new(Kind::Tool, &name)) {
            return false;
        }
        match self.offer.standing(&name, now) {
            Standing::Unknown => true,
            Standing::Different => false,
            Standing::Same | Standing::Absent => {
                self.is_deaf() && meta_like(request.params).is_some()
            }
        }
    }

    fn admit(&mut self, line: &[u8], json: Json<'_>, readings: Vec<Reading<'_>>, now: Instant) {
        let mut replies = Vec::new();
        let mut verdicts = Vec::new();
        for Reading { json, message } in readings {
            let verdict = message.and_then(|message| match message {
                Message::Request(request) => self.host_request(&request, &mut replies, now),
                Message::Response(response) => self.host_response(&response),
            });
            verdicts.push(verdict.unwrap_or_else(|flaw| {
                let withheld = Garbled::new(flaw, json.text().as_bytes());
                self.withhold_from_host(&withheld, &mut replies);
                Verdict::Drop
            }));
        }
        self.server.forward(line, json, &verdicts);
        self.host.send_like(json, &replies);
    }

    fn host_request(
        &mut self,
        request: &Request<'_>,
        replies: &mut Vec<String>,
        now: Instant,
    ) -> Result<Verdict, Flaw> {
        if request.id.as_ref().is_some_and(|id| self.held.cancelled.remove(id)) {
            return Ok(Verdict::Drop);
        }
        // A server may run a call that has no id, too.
        let refusal = match &*request.method {
            CALL if tool_name(request)? == self.stand_in_name() => {
                let content =
                    format!(r#"[{{"type":"text","text":{}}}]"#, quote(&self.stand_in_text()));
                let result = format!(r#"{{"resultType":"complete","content":{content}}}"#);
                replies.extend(request.id.as_ref().map(|id| protocol::result(id, &result)));
                return Ok(Verdict::Drop);
            }
            CALL => self.refusal(&Item::new(Kind::Tool, &tool_name(request)?), now),
            protocol::GET_PROMPT => {
                self.refusal(&Item::new(Kind::Prompt, &tool_name(request)?), now)
            }
            _ => None,
        };
        if let Some(reason) = refusal {
            let reply = |id| protocol::error(Some(id), INVALID_PARAMS, &reason);
            replies.extend(request.id.as_ref().map(reply));
            return Ok(Verdict::Drop);
        }
        match &request.id {
            Some(id) => self.requests.open(id, self.purpose(request))?,
            None if request.method == protocol::INITIALIZED => self.is_initialized = true,
            None => return Ok(self.host_cancellation(request)),
        }
        Ok(Verdict::Pass)
    }

    /// Why a tool or a prompt may not be used now. A model reads this, and must not be told to approve.
    fn refusal(&mut self, item: &Item, now: Instant) -> Option<String> {
        if self.approved.denies(item) {
            return Some(format!("npamp: {} is denied by the project", item.in_words()));
        }
        let pin = self.pin.clone();
        let review = format!("; the user can review it with `npamp diff {pin}`");
        let differs = format!("differs from what was approved{review}");
        let reason = match self.offer.standing(&item.name, now) {
            _ if !self.approved.allows(item) => format!("is not approved{review}"),
            _ if item.kind == Kind::Prompt && self.withheld.has(item) => differs,
            // What a prompt gives is data, so it needs no listing of ours.
            _ if item.kind == Kind::Prompt => return None,
            Standing::Same => return None,
            Standing::Different => differs,
            Standing::Absent => "is no longer offered by the server".into(),
            Standing::Unknown => "cannot be checked, as the server did not list its tools".into(),
        };
        self.notice(Notice::Refused { item: item.in_words(), pin });
        Some(format!("npamp: {} {reason}", item.in_words()))
    }

    fn purpose(&self, request: &Request<'_>) -> Purpose {
        if let Some(list) = LISTS.into_iter().find(|list| list.method == request.method) {
            let is_first_page = request.params.and_then(|params| params.get("cursor")).is_none();
            return Purpose::List(Listed { list, is_first_page, epoch: self.offer.epoch() });
        }
        match &*request.method {
            protocol::INITIALIZE | protocol::DISCOVER => Purpose::Greeting,
            protocol::GET_SKILL => Purpose::Skill,
            protocol::LISTEN => Purpose::Listen(Topic::ALL.map(|it| request.subscribes_to(it))),
            _ => Purpose::Other,
        }
    }

    fn host_cancellation(&mut self, notification: &Request<'_>) -> Verdict {
        let Some(id) = notification.cancelled_id() else { return Verdict::Pass };
        match self.requests.purpose(&id) {
            Some(purpose) if purpose.is_ours() => return Verdict::Drop,
            Some(_) => _ = self.requests.abandon(&id),
            None if self.held.ids.remove(&id) => {
                self.held.cancelled.insert(id);
                return Verdict::Drop;
            }
            None => {}
        }
        Verdict::Pass
    }

    fn host_response(&mut self, response: &Response<'_>) -> Result<Verdict, Flaw> {
        match &response.id {
            Some(id) if self.server_requests.remove(id) => Ok(Verdict::Pass),
            _ => Err(Flaw::NotOpen),
        }
    }

    fn withhold_host_line(&mut self, withheld: Garbled) {
        let mut replies = Vec::new();
        self.withhold_from_host(&withheld, &mut replies);
        if withheld.traces.is_empty() {
            replies.push(protocol::error(None, PARSE_ERROR, &rejection(&withheld.flaw)));
        }
        replies.iter().for_each(|reply| self.host.send(reply));
    }

    /// Whoever would wait for it gets an error.
    fn withhold_from_host(&mut self, withheld: &Garbled, replies: &mut Vec<String>) {
        for trace in &withheld.traces {
            match trace {
                Trace::Request(id) => {
                    let reason = rejection(&withheld.flaw);
                    replies.push(protocol::error(Some(id), INVALID_REQUEST, &reason));
                }
                Trace::Response(id) if self.server_requests.remove(id) => {
                    self.server.send(&failure(id, UNREADABLE_ANSWER));
                }
                Trace::Response(_) | Trace::Notification => {}
            }
        }
        self.notice(Notice::FromHost(withheld.flaw.clone()));
    }
}

impl Held {
    pub(super) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The first line does not count: however long it is, the host's replies must still be read.
    pub(super) fn has_room(&self) -> bool {
        self.size - self.lines.first().map_or(0, Vec::len) < BACKLOG
    }

    /// Gives up every line, for the ids that the host waits on.
    pub(super) fn take_ids(&mut self) -> BTreeSet<Id> {
        std::mem::take(self).ids
    }

    fn push(&mut self, line: &[u8], readings: &[Reading<'_>]) {
        self.lines.push(line.into());
        self.size += line.len();
        let requests = readings.iter().filter_map(Reading::request);
        self.ids.extend(requests.filter_map(|request| request.id.clone()));
    }
}

impl<'a> Reading<'a> {
    fn request(&self) -> Option<&Request<'a>> {
        match &self.message {
            Ok(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    /// The server may list only once it has a reply, or once a long call is cancelled.
    fn may_overtake(&self) -> bool {
        self.request().is_none_or(|request| request.cancelled_id().is_some())
    }
}

fn read(json: Json<'_>) -> Vec<Reading<'_>> {
    message::unbatch(json).map(|json| Reading { json, message: Message::read(json) }).collect()
}

fn tool_name<'a>(call: &Request<'a>) -> Result<Cow<'a, str>, Flaw> {
    let [name] = message::members(call.params.ok_or(Flaw::NoToolName)?, ["name"])?;
    name.and_then(Json::as_str).ok_or(Flaw::NoToolName)
}

fn rejection(flaw: &Flaw) -> String {
    format!("{UNREADABLE_REQUEST}: it is {flaw}")
}
