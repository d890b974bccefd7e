//! Listing the tools ourselves, when a call comes and the host's listings do not settle it.

use std::time::{Duration, Instant};

use super::Guard;
use super::offer::Sightings;
use super::requests::Purpose;
use crate::error::excerpt;
use crate::item::TOOLS;
use crate::json::Json;
use crate::message::{Id, Outcome};
use crate::pages::Pages;
use crate::protocol::{self, LIST, LISTEN, META_CAPABILITIES, META_CLIENT, META_VERSION};
use crate::{Error, Notice};

pub(super) struct Check {
    /// The `_meta` that revision 2026-07-28 wants in each request.
    meta: Option<String>,
    deadline: Instant,
    rounds: usize,
    round: Round,
}

struct Round {
    epoch: u64,
    pages: Pages,
    seen: Sightings,
}

/// Our own subscription. From revision 2026-07-28, a server announces changes only to one who asks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hearing {
    Unasked,
    Asked,
    Granted,
    Refused,
}

/// The host's revision, name and capabilities, so that we are offered what it would be.
pub(super) fn meta_like(params: Option<Json<'_>>) -> Option<String> {
    let meta = params?.get("_meta")?;
    meta.get(META_VERSION)?;
    let keys = [META_VERSION, META_CLIENT, META_CAPABILITIES];
    Some(protocol::object(&keys.map(|key| (key, meta.get(key).map(Json::text)))))
}

impl Guard {
    /// Whether nobody has asked a server of revision 2026-07-28 to announce changes.
    pub(super) fn is_deaf(&self) -> bool {
        self.hearing == Hearing::Unasked && self.requests.subscriptions().is_empty()
    }

    pub(super) fn start_check(&mut self, meta: Option<String>, now: Instant) {
        // A server that works on one request at a time lists only after those before.
        let is_busy = self.requests.is_any_awaited();
        let limit = if is_busy { self.timeout } else { self.timeout.min(CHECK_TIME) };
        if meta.is_some() && self.is_deaf() {
            let filter = r#"{"toolsListChanged":true}"#;
            let params = [("notifications", Some(filter)), ("_meta", meta.as_deref())];
            if self.ask(LISTEN, &protocol::object(&params), Purpose::OwnListen).is_ok() {
                self.hearing = Hearing::Asked;
            }
        }
        let check = Check { meta, deadline: now + limit, rounds: 1, round: self.new_round() };
        self.request_page(check, None, now);
    }

    pub(super) fn continue_check(&mut self, outcome: Outcome<'_>, now: Instant) {
        let Some(mut check) = self.check.take() else { return };
        let page = match check.round.pages.turn(outcome) {
            Ok(page) => page,
            Err(error) => return self.fail_check(&error.to_string(), now),
        };
        if let Some(page) = page {
            self.sift(TOOLS, page.items, &mut check.round.seen);
            if page.next.is_some() {
                return self.request_page(check, page.next, now);
            }
        }
        if check.round.epoch == self.offer.epoch() {
            self.offer.add_whole(check.round.seen, now);
            return self.release(now);
        }
        if check.rounds == MAX_ROUNDS {
            return self.fail_check(&Error::Unsettled.to_string(), now);
        }
        check.rounds += 1;
        check.round = self.new_round();
        self.request_page(check, None, now);
    }

    /// The calls that waited are refused, and the next one tries again.
    pub(super) fn fail_check(&mut self, cause: &str, now: Instant) {
        self.check = None;
        self.offer.doubt();
        self.notice(Notice::Unchecked(excerpt(cause)));
        self.release(now);
    }

    /// A subscription that was granted is asked for again at the next call.
    pub(super) fn end_hearing(&mut self) {
        let was_granted = self.hearing == Hearing::Granted;
        self.hearing = if was_granted { Hearing::Unasked } else { Hearing::Refused };
    }

    fn new_round(&self) -> Round {
        let pages = Pages::new(TOOLS, self.max_size);
        Round { epoch: self.offer.epoch(), pages, seen: Sightings::default() }
    }

    fn request_page(&mut self, check: Check, cursor: Option<Json<'_>>, now: Instant) {
        let params = [("cursor", cursor.map(Json::text)), ("_meta", check.meta.as_deref())];
        match self.ask(LIST, &protocol::object(&params), Purpose::OwnList) {
            Ok(id) => {
                self.requests.limit(&id, check.deadline);
                self.check = Some(check);
            }
            Err(error) => self.fail_check(&error.to_string(), now),
        }
    }

    fn ask(&mut self, method: &str, params: &str, purpose: Purpose) -> Result<Id, Error> {
        self.last_id += 1;
        let id = Id::string(&format!("{}-{}", self.id_prefix, self.last_id));
        self.requests.open(&id, purpose)?;
        self.server.send(&protocol::request(&id, method, params));
        Ok(id)
    }
}

const CHECK_TIME: Duration = Duration::from_secs(30);
const MAX_ROUNDS: usize = 5;
