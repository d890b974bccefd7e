//! The client's side of a capture, on any transport.

use std::collections::VecDeque;

use crate::catalog::{self, Catalog};
use crate::error::{excerpt, excerpt_of_octets};
use crate::json::{Json, quote};
use crate::message::{self, Id, Message, Outcome, Request, Response};
use crate::outline::Outline;
use crate::pages::{Pages, check_complete};
use crate::protocol::{self, DISCOVER, INITIALIZE, LEGACY, LIST, MODERN};
use crate::{Error, Flaw, Notice};

/// Send what `poll_send` gives and pass on what comes back, until `poll_catalog` gives the result.
pub(crate) struct Capture {
    max_size: usize,
    received: usize,
    last_id: u64,
    /// The id of `server/discover`, until it is answered, even if that is too late to matter.
    probe: Option<Id>,
    /// Likewise for `initialize`.
    handshake: Option<Id>,
    has_sent_handshake: bool,
    /// Present once the revision is agreed.
    listing: Option<Listing>,
    strays: usize,
    has_spoken: bool,
    outgoing: VecDeque<Outgoing>,
    notices: Vec<Notice>,
    result: Option<Vec<u8>>,
}

/// How a capture starts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    /// With `server/discover`, and then `initialize` if need be.
    Probe,
    /// With `initialize`, for a server that does not survive anything else.
    Handshake,
}

pub(crate) struct Outgoing {
    pub(crate) text: String,
    /// A reply has none.
    pub(crate) method: Option<&'static str>,
    pub(crate) id: Option<Id>,
    /// `initialize` has none.
    pub(crate) revision: Option<&'static str>,
}

struct Listing {
    revision: &'static str,
    declares_tools: bool,
    request: Option<Id>,
    pages: Pages,
    catalog: Catalog,
    /// Whether the server announced a change since this round began.
    has_changed: bool,
    earlier_rounds: usize,
    previous: Option<Catalog>,
}

impl Capture {
    pub(crate) fn new(opening: Opening, max_size: usize) -> Self {
        let mut capture = Self {
            max_size,
            received: 0,
            last_id: 0,
            probe: None,
            handshake: None,
            has_sent_handshake: false,
            listing: None,
            strays: 0,
            has_spoken: false,
            outgoing: VecDeque::new(),
            notices: Vec::new(),
            result: None,
        };
        if opening == Opening::Handshake {
            capture.fall_back();
            return capture;
        }
        let params = protocol::object(&[("_meta", Some(&modern_meta()))]);
        capture.probe = Some(capture.request(DISCOVER, &params, Some(MODERN)));
        capture
    }

    /// Counts what the transport has read, with its framing.
    pub(crate) fn handle_received(&mut self, len: usize) -> Result<(), Error> {
        self.received += len;
        if self.received > self.max_size {
            return Err(Error::TooLarge { limit: self.max_size });
        }
        Ok(())
    }

    /// A line, a body or an event's data.
    pub(crate) fn handle_message(&mut self, octets: &[u8]) -> Result<(), Error> {
        if octets.trim_ascii().is_empty() {
            return self.count_stray();
        }
        let json = match message::parse(octets) {
            Ok(json) => json,
            Err(flaw) => return self.handle_flaw(flaw, octets),
        };
        for json in message::unbatch(json) {
            if self.result.is_some() {
                break;
            }
            match Message::read(json) {
                Ok(Message::Request(request)) => self.handle_request(&request)?,
                Ok(Message::Response(response)) => self.handle_response(response, json)?,
                Err(flaw) => self.handle_flaw(flaw, json.text().as_bytes())?,
            }
        }
        Ok(())
    }

    /// The probe got an HTTP error, whose body may come from a server of either era, or from neither.
    pub(crate) fn handle_refused_probe(&mut self, body: &[u8]) -> Result<(), Error> {
        self.probe = None;
        if let Some(error) = message::parse(body).ok().and_then(|json| json.get("error")) {
            check_revisions(error)?;
        }
        self.fall_back();
        Ok(())
    }

    /// Tries `initialize`, unless that is done or needless. A late answer to the probe still counts.
    pub(crate) fn fall_back(&mut self) {
        if self.has_sent_handshake || self.listing.is_some() {
            return;
        }
        self.has_sent_handshake = true;
        let params = protocol::object(&[
            ("protocolVersion", Some(&quote(LEGACY[0]))),
            ("capabilities", Some("{}")),
            ("clientInfo", Some(CLIENT)),
        ]);
        self.handshake = Some(self.request(INITIALIZE, &params, None));
    }

    pub(crate) fn poll_send(&mut self) -> Option<Outgoing> {
        self.outgoing.pop_front()
    }

    pub(crate) fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// The octets of `tools.json`.
    pub(crate) fn poll_catalog(&mut self) -> Option<Vec<u8>> {
        self.result.take()
    }

    pub(crate) fn is_open(&self, id: &Id) -> bool {
        let listing = self.listing.as_ref().and_then(|listing| listing.request.as_ref());
        [self.probe.as_ref(), self.handshake.as_ref(), listing].contains(&Some(id))
    }

    /// The method whose answer is due.
    pub(crate) fn awaited(&self) -> &'static str {
        match self.listing {
            Some(_) => LIST,
            None if self.handshake.is_some() => INITIALIZE,
            None => DISCOVER,
        }
    }

    pub(crate) fn revision(&self) -> Option<&'static str> {
        self.listing.as_ref().map(|listing| listing.revision)
    }

    /// Whether the server has answered anything.
    pub(crate) fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    /// A log line is passed over, as hosts do. What may have been an answer is not.
    fn handle_flaw(&mut self, flaw: Flaw, octets: &[u8]) -> Result<(), Error> {
        let start = excerpt_of_octets(octets);
        let is_broken_object = flaw != Flaw::NotAMessage && start.starts_with('{');
        if is_broken_object || !Outline::of(octets).finish().is_empty() {
            return Err(Error::Unreadable { flaw, start });
        }
        self.notice(Notice::Noise(start));
        self.count_stray()
    }

    fn handle_request(&mut self, request: &Request<'_>) -> Result<(), Error> {
        self.count_stray()?;
        let Some(id) = &request.id else {
            if let Some(listing) = &mut self.listing {
                listing.has_changed |= request.method == protocol::LIST_CHANGED;
            }
            return Ok(());
        };
        let text = if request.method == protocol::PING {
            protocol::empty_result(id)
        } else {
            self.notice(Notice::Declined(excerpt(&request.method)));
            protocol::error(Some(id), protocol::METHOD_NOT_FOUND, "npamp only lists tools")
        };
        let revision = self.revision();
        self.outgoing.push_back(Outgoing { text, method: None, id: None, revision });
        Ok(())
    }

    fn handle_response(&mut self, response: Response<'_>, json: Json<'_>) -> Result<(), Error> {
        self.has_spoken = true;
        let Response { id, outcome } = response;
        match (id, outcome) {
            (Some(id), _) if self.probe.as_ref() == Some(&id) => self.handle_discovery(outcome),
            (Some(id), _) if self.handshake.as_ref() == Some(&id) => self.handle_handshake(outcome),
            (Some(id), _) if self.is_open(&id) => self.handle_page(outcome),
            // A server may fail to read the probe, and with it the id.
            (_, Outcome::Error(_)) if self.probe.is_some() => self.handle_discovery(outcome),
            (None, Outcome::Error(error)) => Err(Error::refused(self.awaited(), error)),
            _ => Err(Error::Unreadable { flaw: Flaw::NotOpen, start: excerpt(json.text()) }),
        }
    }

    /// "stdio: Backward Compatibility" in revision 2026-07-28.
    fn handle_discovery(&mut self, outcome: Outcome<'_>) -> Result<(), Error> {
        self.probe = None;
        if self.listing.is_some() {
            return Ok(());
        }
        match outcome {
            Outcome::Result(result) => {
                if result.get("supportedVersions").is_some_and(|list| lists(list, MODERN)) {
                    return self.start_listing(MODERN, result);
                }
            }
            Outcome::Error(error) => check_revisions(error)?,
        }
        if self.has_sent_handshake && self.handshake.is_none() {
            return Err(Error::Malformed("both server/discover and initialize are refused"));
        }
        self.fall_back();
        Ok(())
    }

    fn handle_handshake(&mut self, outcome: Outcome<'_>) -> Result<(), Error> {
        self.handshake = None;
        if self.listing.is_some() {
            return Ok(());
        }
        let result = match outcome {
            Outcome::Result(result) => result,
            // A modern server that was slow to start has yet to answer the probe.
            Outcome::Error(error) if self.probe.is_some() && is_unsupported(error) => return Ok(()),
            Outcome::Error(error) => return Err(Error::refused(INITIALIZE, error)),
        };
        let Some(offered) = result.get("protocolVersion").and_then(Json::as_str) else {
            return Err(Error::Malformed("the result of initialize has no protocolVersion"));
        };
        let Some(revision) = LEGACY.into_iter().chain([MODERN]).find(|known| *known == offered)
        else {
            return Err(Error::Revision(excerpt(&offered)));
        };
        self.outgoing.push_back(Outgoing {
            text: protocol::notification(protocol::INITIALIZED),
            method: Some(protocol::INITIALIZED),
            id: None,
            revision: Some(revision),
        });
        self.start_listing(revision, result)
    }

    fn start_listing(&mut self, revision: &'static str, greeting: Json<'_>) -> Result<(), Error> {
        check_complete(greeting)?;
        let instructions = catalog::instructions(greeting)?;
        let tools = greeting.get("capabilities").and_then(|declared| declared.get("tools"));
        self.listing = Some(Listing {
            revision,
            declares_tools: tools.is_some(),
            request: Some(self.request_page(revision, None)),
            pages: Pages::new(self.max_size),
            catalog: Catalog { instructions, ..Catalog::default() },
            has_changed: false,
            earlier_rounds: 0,
            previous: None,
        });
        Ok(())
    }

    fn handle_page(&mut self, outcome: Outcome<'_>) -> Result<(), Error> {
        let Some(mut listing) = self.listing.take() else { return Ok(()) };
        let next = listing.take_page(outcome)?;
        if next.is_some() || listing.start_again(self.max_size)? {
            listing.request = Some(self.request_page(listing.revision, next));
        } else {
            listing.request = None;
            self.result = Some(listing.catalog.to_json(self.max_size)?);
        }
        self.listing = Some(listing);
        Ok(())
    }

    fn request_page(&mut self, revision: &'static str, cursor: Option<Json<'_>>) -> Id {
        let meta = (revision == MODERN).then(modern_meta);
        let members = [("cursor", cursor.map(Json::text)), ("_meta", meta.as_deref())];
        self.request(LIST, &protocol::object(&members), Some(revision))
    }

    fn request(
        &mut self,
        method: &'static str,
        params: &str,
        revision: Option<&'static str>,
    ) -> Id {
        self.last_id += 1;
        let id = Id::number(self.last_id);
        let text = protocol::request(&id, method, params);
        let outgoing = Outgoing { text, method: Some(method), id: Some(id.clone()), revision };
        self.outgoing.push_back(outgoing);
        id
    }

    fn notice(&mut self, notice: Notice) {
        if self.strays < MAX_NOTICES {
            self.notices.push(notice);
        }
    }

    fn count_stray(&mut self) -> Result<(), Error> {
        self.strays += 1;
        if self.strays > MAX_STRAYS {
            return Err(Error::Flood { limit: MAX_STRAYS });
        }
        Ok(())
    }
}

impl Listing {
    /// Gives the next cursor.
    fn take_page<'a>(&mut self, outcome: Outcome<'a>) -> Result<Option<Json<'a>>, Error> {
        let result = match outcome {
            Outcome::Result(result) => result,
            Outcome::Error(error) => {
                let has_none = !self.declares_tools && self.catalog.tools.is_empty();
                if has_none && protocol::error_code(error) == protocol::METHOD_NOT_FOUND {
                    return Ok(None);
                }
                return Err(Error::refused(LIST, error));
            }
        };
        let page = self.pages.turn(result)?;
        self.catalog.extend(page.tools)?;
        Ok(page.next)
    }

    /// A round during which the tools changed counts only if it agrees with the one before.
    fn start_again(&mut self, max_size: usize) -> Result<bool, Error> {
        if !self.has_changed || self.previous.as_ref() == Some(&self.catalog) {
            return Ok(false);
        }
        self.earlier_rounds += 1;
        if self.earlier_rounds == MAX_ROUNDS {
            return Err(Error::Unsettled);
        }
        self.previous = Some(self.catalog.clone());
        self.catalog.tools.clear();
        self.pages = Pages::new(max_size);
        self.has_changed = false;
        Ok(true)
    }
}

fn modern_meta() -> String {
    protocol::object(&[
        (protocol::META_VERSION, Some(&quote(MODERN))),
        (protocol::META_CLIENT, Some(CLIENT)),
        (protocol::META_CAPABILITIES, Some("{}")),
    ])
}

/// Fails if a modern server names its revisions, and `initialize` reaches none of them.
fn check_revisions(error: Json<'_>) -> Result<(), Error> {
    if !is_unsupported(error) {
        return Ok(());
    }
    match error.get("data").and_then(|data| data.get("supported")) {
        Some(list) if !LEGACY.iter().any(|revision| lists(list, revision)) => {
            Err(Error::Revision(excerpt(list.text())))
        }
        _ => Ok(()),
    }
}

fn lists(list: Json<'_>, revision: &str) -> bool {
    list.items().any(|item| item.as_str().as_deref() == Some(revision))
}

fn is_unsupported(error: Json<'_>) -> bool {
    protocol::error_code(error) == protocol::UNSUPPORTED_VERSION
}

const CLIENT: &str = concat!(r#"{"name":"npamp","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
const MAX_STRAYS: usize = 10_000;
const MAX_NOTICES: usize = 5;
const MAX_ROUNDS: usize = 5;
