//! What the host sends: a call passes only to a tool that is known to be as approved.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Instant;

use super::check::meta_like;
use super::offer::Standing;
use super::requests::Purpose;
use super::{
    BACKLOG, Guard, UNREADABLE_ANSWER, UNREADABLE_REQUEST, Verdict, Withheld, content, failure,
    parse,
};
use crate::error::excerpt;
use crate::framing::Line;
use crate::json::Json;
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
        if !self.approved.tools.contains_key(&*name) {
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
                let withheld = Withheld::new(flaw, json.text().as_bytes());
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
        if request.method == CALL
            && let Some(reason) = self.refusal(&tool_name(request)?, now)
        {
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

    /// Why a tool may not be called now. A model reads this, and must not be told to approve.
    fn refusal(&mut self, name: &str, now: Instant) -> Option<String> {
        let tool = excerpt(name);
        let pin = self.pin.clone();
        let review = format!("; the user can review it with `npamp diff {pin}`");
        let reason = match self.offer.standing(name, now) {
            _ if !self.approved.tools.contains_key(name) => format!("is not approved{review}"),
            Standing::Same => return None,
            Standing::Different => format!("differs from what was approved{review}"),
            Standing::Absent => "is no longer offered by the server".into(),
            Standing::Unknown => "cannot be checked, as the server did not list its tools".into(),
        };
        self.notice(Notice::CallRefused { tool: tool.clone(), pin });
        Some(format!("npamp: the tool {tool:?} {reason}"))
    }

    fn purpose(&self, request: &Request<'_>) -> Purpose {
        match &*request.method {
            protocol::INITIALIZE | protocol::DISCOVER => Purpose::Greeting,
            protocol::LIST => {
                let cursor = request.params.and_then(|params| params.get("cursor"));
                Purpose::List { is_first_page: cursor.is_none(), epoch: self.offer.epoch() }
            }
            protocol::LISTEN => Purpose::Listen,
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

    fn withhold_host_line(&mut self, withheld: Withheld) {
        let mut replies = Vec::new();
        self.withhold_from_host(&withheld, &mut replies);
        if withheld.traces.is_empty() {
            replies.push(protocol::error(None, PARSE_ERROR, &rejection(&withheld.flaw)));
        }
        replies.iter().for_each(|reply| self.host.send(reply));
    }

    /// Whoever would wait for it gets an error.
    fn withhold_from_host(&mut self, withheld: &Withheld, replies: &mut Vec<String>) {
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
