//! What the server sends: the host sees only approved definitions.

use std::time::{Duration, Instant};

use super::check::Hearing;
use super::requests::Purpose;
use super::{
    Garbled, Guard, MAX_OPEN, UNREADABLE_ANSWER, UNREADABLE_REQUEST, Verdict, content, failure,
    parse,
};
use crate::framing::Line;
use crate::item::Topic;
use crate::json::Json;
use crate::message::{self, Id, Message, Outcome, Request, Response};
use crate::outline::Trace;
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
        if self.withheld.take_untold() {
            self.announce(Topic::Tools);
        }
    }

    fn server_message(&mut self, json: Json<'_>, now: Instant) -> Verdict {
        let verdict = Message::read(json).and_then(|message| match message {
            Message::Request(request) => self.server_request(json, &request),
            Message::Response(response) => self.server_response(json, response, now),
        });
        verdict.unwrap_or_else(|flaw| {
            self.withhold_from_server(Garbled::new(flaw, json.text().as_bytes()), now);
            Verdict::Drop
        })
    }

    fn server_request(&mut self, json: Json<'_>, request: &Request<'_>) -> Result<Verdict, Flaw> {
        if request.method == protocol::LIST_CHANGED {
            self.offer.forget();
        }
        let Some(id) = &request.id else { return Ok(self.server_notification(json, request)) };
        if self.server_requests.len() >= MAX_OPEN {
            return Err(Flaw::TooManyOpen);
        }
        self.server_requests.insert(id.clone());
        Ok(Verdict::Pass)
    }

    /// Follows subscriptions, and keeps ours from the host.
    fn server_notification(&mut self, json: Json<'_>, notification: &Request<'_>) -> Verdict {
        if let Some(id) = notification.cancelled_id() {
            return self.server_cancellation(&id);
        }
        let Some(id) = notification.subscription_id() else { return Verdict::Pass };
        let is_acknowledgement = notification.method == protocol::ACKNOWLEDGED;
        let is_grant = is_acknowledgement && notification.subscribes_to(Topic::Tools);
        match self.requests.purpose(&id) {
            Some(Purpose::OwnListen) => {
                if is_grant {
                    self.hearing = Hearing::Granted;
                }
                Verdict::Drop
            }
            Some(purpose @ Purpose::Listen(_)) if is_acknowledgement => {
                self.requests.acknowledge(&id);
                if is_grant {
                    // Until now, a change may have gone unannounced.
                    self.offer.doubt();
                    self.requests.subscribe(&id);
                }
                match notification.params {
                    Some(params) if !purpose.topics().all(|it| notification.subscribes_to(it)) => {
                        let filter = granting(purpose, params.get("notifications"));
                        let params = params.with("notifications", Some(&filter));
                        Verdict::Replace(json.with("params", Some(&params)))
                    }
                    _ => Verdict::Pass,
                }
            }
            _ => Verdict::Pass,
        }
    }

    /// The server has no subscriptions, but the greeting promised the host to announce approvals.
    fn serve_subscription(&mut self, id: &Id, purpose: Purpose) -> Result<Verdict, Flaw> {
        self.requests.open(id, purpose)?;
        self.requests.acknowledge(id);
        Ok(Verdict::Replace(protocol::acknowledgement(id, &granting(purpose, None))))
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
            (Purpose::Listen(_), Outcome::Error(error))
                if protocol::error_code(error) == protocol::METHOD_NOT_FOUND
                    && purpose.topics().next().is_some() =>
            {
                return self.serve_subscription(&id, purpose);
            }
            (_, Outcome::Error(_)) => return Ok(Verdict::Pass),
            (_, Outcome::Result(result)) => result,
        };
        Ok(match self.pin_result(&id, purpose, result, now) {
            Ok(None) => Verdict::Pass,
            Ok(Some(result)) => Verdict::Replace(json.with("result", Some(&result))),
            Err(Error::Unapproved) => Verdict::Replace(failure(&id, "the skill is not approved")),
            Err(error) => {
                self.notice(Notice::Answer(error.to_string()));
                Verdict::Replace(failure(&id, UNREADABLE_ANSWER))
            }
        })
    }

    /// Whoever may be waiting for it gets an error, unless a proper answer comes first.
    fn withhold_from_server(&mut self, withheld: Garbled, now: Instant) {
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

/// The server's `filter`, and each topic that the host asked for.
fn granting(purpose: Purpose, filter: Option<Json<'_>>) -> String {
    let start = filter.filter(|filter| filter.is_object()).map_or("{}", Json::text);
    purpose.topics().fold(start.into(), |filter, topic| match Json::parse(&filter) {
        Some(json) => json.with(&topic.filter(), Some("true")),
        None => filter,
    })
}

/// How long a proper answer may follow one that was withheld.
const SECOND_CHANCE: Duration = Duration::from_secs(2);
