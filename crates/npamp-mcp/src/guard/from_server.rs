//! What the server sends: the host sees only approved tools and instructions.

use std::time::{Duration, Instant};

use super::check::Hearing;
use super::offer::Sightings;
use super::requests::Purpose;
use super::{
    Guard, MAX_OPEN, UNREADABLE_ANSWER, UNREADABLE_REQUEST, Verdict, Withheld, content, failure,
    parse,
};
use crate::catalog::{self, Tool};
use crate::error::excerpt;
use crate::framing::Line;
use crate::json::{self, Json, quote};
use crate::message::{self, Id, Message, Outcome, Request, Response};
use crate::outline::Trace;
use crate::pages::{Page, check_complete};
use crate::protocol::{self, INVALID_REQUEST};
use crate::{Error, Flaw, Notice};

impl Guard {
    pub(super) fn server_line(&mut self, line: Line, now: Instant) {
        let line = match content(line) {
            Ok(Some(line)) => line,
            Ok(None) => return,
            Err(withheld) => return self.withhold_from_server(withheld, now),
        };
        let json = match parse(&line) {
            Ok(json) => json,
            Err(withheld) => return self.withhold_from_server(withheld, now),
        };
        let verdicts: Vec<Verdict> =
            message::unbatch(json).map(|json| self.server_message(json, now)).collect();
        self.host.forward(&line, json, &verdicts);
    }

    /// The tools that are as approved. Of the approved ones, `seen` learns which those are.
    pub(super) fn sift<'a>(&mut self, tools: Json<'a>, seen: &mut Sightings) -> Vec<&'a str> {
        let mut kept = Vec::new();
        for json in tools.items() {
            let name = json.get("name").and_then(Json::as_str).unwrap_or_default();
            let Some(approved) = self.approved.tools.get(&*name) else {
                self.notice(Notice::NewTool { tool: excerpt(&name), pin: self.pin.clone() });
                continue;
            };
            if Tool::read(json).is_ok_and(|tool| tool.definition == *approved) {
                kept.push(json.text());
                seen.same.insert(name.into());
            } else {
                self.notice(Notice::ChangedTool { tool: excerpt(&name), pin: self.pin.clone() });
                seen.different.insert(name.into());
            }
        }
        kept
    }

    fn server_message(&mut self, json: Json<'_>, now: Instant) -> Verdict {
        let verdict = Message::read(json).and_then(|message| match message {
            Message::Request(request) => self.server_request(&request),
            Message::Response(response) => self.server_response(json, response, now),
        });
        verdict.unwrap_or_else(|flaw| {
            self.withhold_from_server(Withheld::new(flaw, json.text().as_bytes()), now);
            Verdict::Drop
        })
    }

    fn server_request(&mut self, request: &Request<'_>) -> Result<Verdict, Flaw> {
        if request.method == protocol::LIST_CHANGED {
            self.offer.forget();
        }
        let Some(id) = &request.id else { return Ok(self.server_notification(request)) };
        if self.server_requests.len() >= MAX_OPEN {
            return Err(Flaw::TooManyOpen);
        }
        self.server_requests.insert(id.clone());
        Ok(Verdict::Pass)
    }

    /// Follows subscriptions, and keeps ours from the host.
    fn server_notification(&mut self, notification: &Request<'_>) -> Verdict {
        if let Some(id) = notification.cancelled_id() {
            return self.server_cancellation(&id);
        }
        let Some(id) = notification.subscription_id() else { return Verdict::Pass };
        let is_grant = notification.method == protocol::ACKNOWLEDGED && covers_tools(notification);
        match self.requests.purpose(&id) {
            Some(Purpose::OwnListen) => {
                if is_grant {
                    self.hearing = Hearing::Granted;
                }
                return Verdict::Drop;
            }
            Some(Purpose::Listen) if is_grant => {
                // Until now, a change may have gone unannounced.
                self.offer.doubt();
                self.requests.subscribe(&id);
            }
            _ => {}
        }
        Verdict::Pass
    }

    fn server_cancellation(&mut self, id: &Id) -> Verdict {
        if self.requests.purpose(id) == Some(Purpose::OwnListen) {
            self.requests.abandon(id);
            self.end_hearing();
            return Verdict::Drop;
        }
        self.requests.unsubscribe(id);
        self.server_requests.remove(id);
        Verdict::Pass
    }

    fn server_response(
        &mut self,
        json: Json<'_>,
        response: Response<'_>,
        now: Instant,
    ) -> Result<Verdict, Flaw> {
        let id = response.id.ok_or(Flaw::NotOpen)?;
        let Some(purpose) = self.requests.close(&id) else {
            return if self.requests.is_abandoned(&id) {
                Ok(Verdict::Drop)
            } else {
                Err(Flaw::NotOpen)
            };
        };
        let result = match (purpose, response.outcome) {
            (Purpose::OwnList, outcome) => {
                self.continue_check(outcome, now);
                return Ok(Verdict::Drop);
            }
            (Purpose::OwnListen, _) => {
                self.end_hearing();
                return Ok(Verdict::Drop);
            }
            (_, Outcome::Error(_)) => return Ok(Verdict::Pass),
            (_, Outcome::Result(result)) => result,
        };
        Ok(match self.pin_result(&id, purpose, result, now) {
            Ok(None) => Verdict::Pass,
            Ok(Some(result)) => Verdict::Replace(json.with("result", Some(&result))),
            Err(error) => {
                self.notice(Notice::Answer(error.to_string()));
                Verdict::Replace(failure(&id, UNREADABLE_ANSWER))
            }
        })
    }

    /// The result that the host gets, if it is not the server's.
    fn pin_result(
        &mut self,
        id: &Id,
        purpose: Purpose,
        result: Json<'_>,
        now: Instant,
    ) -> Result<Option<String>, Error> {
        self.check_mistakable(id, purpose, result)?;
        match purpose {
            Purpose::Greeting => self.pin_instructions(result),
            Purpose::List { is_first_page, epoch } => {
                self.pin_page(result, is_first_page, epoch, now)
            }
            _ => Ok(None),
        }
    }

    /// With both `1` and `"1"` open, a host may take the answer to one for that to the other.
    fn check_mistakable(&self, id: &Id, purpose: Purpose, result: Json<'_>) -> Result<(), Error> {
        if !self.requests.resembling(id).any(|(_, other)| other.is_pinned()) {
            return Ok(());
        }
        let [tools, instructions] = message::members(result, ["tools", "instructions"])?;
        let has_loose_tools = tools.is_some() && !matches!(purpose, Purpose::List { .. });
        let has_loose_instructions = instructions.is_some() && purpose != Purpose::Greeting;
        if has_loose_tools || has_loose_instructions {
            return Err(Error::Malformed("a result could pass for that of another request"));
        }
        Ok(())
    }

    fn pin_instructions(&mut self, result: Json<'_>) -> Result<Option<String>, Error> {
        check_complete(result)?;
        match catalog::instructions(result) {
            Ok(offered) if offered == self.approved.instructions => return Ok(None),
            Err(Error::Flaw(flaw)) => return Err(flaw.into()),
            Ok(_) | Err(_) => {}
        }
        self.notice(Notice::ChangedInstructions { pin: self.pin.clone() });
        let approved = self.approved.instructions.as_deref().map(quote);
        Ok(Some(result.with("instructions", approved.as_deref())))
    }

    fn pin_page(
        &mut self,
        result: Json<'_>,
        is_first_page: bool,
        epoch: u64,
        now: Instant,
    ) -> Result<Option<String>, Error> {
        if is_first_page {
            self.offer.doubt();
        }
        let page = Page::read(result)?;
        let mut seen = Sightings::default();
        let kept = self.sift(page.tools, &mut seen);
        let is_fresh_start = is_first_page && epoch == self.offer.epoch();
        if is_fresh_start {
            self.offer.start_again();
        }
        if is_fresh_start && page.next.is_none() {
            self.offer.add_whole(seen, now);
        } else {
            self.offer.add_part(seen);
        }
        if kept.len() == page.tools.items().count() {
            return Ok(None);
        }
        Ok(Some(result.with("tools", Some(&json::array(&kept)))))
    }

    /// Whoever may be waiting for it gets an error, unless a proper answer comes first.
    fn withhold_from_server(&mut self, withheld: Withheld, now: Instant) {
        let mut is_accounted_for = !withheld.traces.is_empty();
        for trace in withheld.traces {
            match trace {
                Trace::Response(id) => {
                    let alike: Vec<Id> =
                        self.requests.resembling(&id).map(|(id, _)| id.clone()).collect();
                    is_accounted_for &= !alike.is_empty();
                    alike.iter().for_each(|id| self.requests.limit(id, now + SECOND_CHANCE));
                }
                Trace::Request(id) => {
                    let reply = protocol::error(Some(&id), INVALID_REQUEST, UNREADABLE_REQUEST);
                    self.server.send(&reply);
                }
                // It may have announced a change.
                Trace::Notification => self.offer.doubt(),
            }
        }
        if !is_accounted_for {
            // Most likely it is a log line, which must not fail a long call.
            self.requests.limit_all(now + self.timeout);
        }
        self.notice(Notice::FromServer(withheld.flaw));
    }
}

fn covers_tools(acknowledgement: &Request<'_>) -> bool {
    let filter = acknowledgement.params.and_then(|params| params.get("notifications"));
    let tools = filter.and_then(|filter| filter.get("toolsListChanged"));
    tools.is_some_and(|tools| tools.text() == "true")
}

/// How long a proper answer may follow one that was withheld.
const SECOND_CHANCE: Duration = Duration::from_secs(2);
