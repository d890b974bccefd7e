//! The client's side of a capture, on any transport.

use std::collections::VecDeque;

use crate::error::{excerpt, excerpt_of_octets};
use crate::item::Topic;
use crate::json::{Json, quote};
use crate::listing::{Listing, Next};
use crate::message::{self, Id, Message, Outcome, Request, Response};
use crate::outline::{Outline, Trace};
use crate::protocol::{self, DISCOVER, INITIALIZE, LEGACY, MODERN};
use crate::{Catalog, Error, Flaw, Notice};

/// A capture in one revision.
///
/// Send what `poll_send` gives and pass on what comes back, until `progress` says that it is done.
pub(crate) struct Capture {
    max_size: usize,
    received: usize,
    last_id: u64,
    /// The id of `server/discover`, until it is answered, even if that is too late to matter.
    probe: Option<Id>,
    /// Likewise for `initialize`.
    handshake: Option<Id>,
    has_sent_handshake: bool,
    has_repeated_probe: bool,
    /// That the probe lacked a credential. It is the better reason, if the handshake fails too.
    unauthorized: Option<Error>,
    /// Present once the revision is agreed.
    agreed: Option<Agreed>,
    strays: usize,
    has_spoken: bool,
    outgoing: VecDeque<String>,
    notices: Vec<Notice>,
}

/// How a capture starts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opening {
    /// With `server/discover`, and then `initialize` if need be.
    Probe,
    /// With `initialize`, for the earlier era, or for a server that does not survive anything else.
    Handshake,
}

pub(crate) enum Progress<'a> {
    Waiting,
    /// It counts once the server has announced no change for a moment.
    Settling(&'a Catalog),
    Done(&'a Catalog),
}

struct Agreed {
    revision: &'static str,
    listing: Listing,
    /// Absent once all is listed.
    request: Option<Id>,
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
            has_repeated_probe: false,
            unauthorized: None,
            agreed: None,
            strays: 0,
            has_spoken: false,
            outgoing: VecDeque::new(),
            notices: Vec::new(),
        };
        match opening {
            Opening::Probe => capture.send_probe(),
            Opening::Handshake => capture.fall_back(),
        }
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
            match Message::read(json) {
                Ok(Message::Request(request)) => self.handle_request(&request)?,
                Ok(Message::Response(response)) => self.handle_response(response, json)?,
                Err(flaw) => self.handle_flaw(flaw, json.text().as_bytes())?,
            }
        }
        Ok(())
    }

    /// The transport gave up on a request. `body` may come from a server of either era, or from neither.
    pub(crate) fn handle_failure(
        &mut self,
        id: &Id,
        cause: Error,
        body: &[u8],
    ) -> Result<(), Error> {
        let error = message::parse(body).ok().and_then(|json| json.get("error"));
        let is_probe = self.probe.as_ref() == Some(id);
        match (&cause, error) {
            _ if cause.concerns_every_request() => Err(cause),
            (Error::Login { .. } | Error::Status { status: 401, .. }, _) if is_probe => {
                self.unauthorized = Some(cause);
                self.probe = None;
                self.fall_back();
                Ok(())
            }
            (_, Some(error)) if is_probe => self.handle_discovery(Outcome::Error(error)),
            (_, None) if is_probe => {
                self.probe = None;
                self.fall_back();
                Ok(())
            }
            // Revision 2026-07-28 gives an unknown method the status 404, and a gateway may forbid one.
            (Error::Status { status: 400 | 403 | 404, .. }, Some(error))
                if self.agreed.is_some() =>
            {
                self.handle_page(Outcome::Error(error))
            }
            _ => Err(self.unauthorized.take().unwrap_or(cause)),
        }
    }

    /// Tries `initialize`, unless that is done or needless. A late answer to the probe still counts.
    pub(crate) fn fall_back(&mut self) {
        if self.has_sent_handshake || self.agreed.is_some() {
            return;
        }
        self.has_sent_handshake = true;
        let params = protocol::object(&[
            ("protocolVersion", Some(&quote(LEGACY[0]))),
            ("capabilities", Some(&capabilities(Some(TASKS)))),
            ("clientInfo", Some(CLIENT)),
        ]);
        self.handshake = Some(self.request(INITIALIZE, &params));
    }

    pub(crate) fn poll_send(&mut self) -> Option<String> {
        self.outgoing.pop_front()
    }

    pub(crate) fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// In revision 2026-07-28 a server announces nothing unasked, so there is nothing to wait for.
    pub(crate) fn progress(&self) -> Progress<'_> {
        match &self.agreed {
            Some(Agreed { revision, listing, request: None }) => {
                let is_final = *revision == MODERN || !listing.may_change;
                if is_final {
                    Progress::Done(listing.catalog())
                } else {
                    Progress::Settling(listing.catalog())
                }
            }
            _ => Progress::Waiting,
        }
    }

    /// The method whose answer is due.
    pub(crate) fn awaited(&self) -> &'static str {
        match &self.agreed {
            Some(agreed) => agreed.listing.method(),
            None if self.handshake.is_some() => INITIALIZE,
            None => DISCOVER,
        }
    }

    pub(crate) fn revision(&self) -> Option<&'static str> {
        self.agreed.as_ref().map(|agreed| agreed.revision)
    }

    /// Whether the server has answered anything.
    pub(crate) fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    /// A log line is passed over, as hosts do. What may have been an answer is not.
    fn handle_flaw(&mut self, flaw: Flaw, octets: &[u8]) -> Result<(), Error> {
        let start = excerpt_of_octets(octets);
        let answers = |trace: &Trace| match trace {
            Trace::Response(id) => self.open().any(|open| open.resembles(id)),
            _ => false,
        };
        // The first is a line of a message that was written over several.
        if start.starts_with(r#""jsonrpc""#) || Outline::of(octets).finish().iter().any(answers) {
            return Err(Error::Unreadable { flaw, start });
        }
        self.notice(Notice::Noise(start));
        self.count_stray()
    }

    fn open(&self) -> impl Iterator<Item = &Id> {
        let page = self.agreed.as_ref().and_then(|agreed| agreed.request.as_ref());
        self.probe.iter().chain(&self.handshake).chain(page)
    }

    fn handle_request(&mut self, request: &Request<'_>) -> Result<(), Error> {
        self.count_stray()?;
        let Some(id) = &request.id else {
            let is_change = Topic::ALL.iter().any(|topic| topic.notification() == request.method);
            return if is_change { self.handle_change() } else { Ok(()) };
        };
        let reply = match &*request.method {
            protocol::PING => protocol::result(id, "{}"),
            protocol::ROOTS => protocol::result(id, r#"{"roots":[]}"#),
            method => {
                self.notice(Notice::Declined(excerpt(method)));
                protocol::error(Some(id), protocol::METHOD_NOT_FOUND, "npamp only lists")
            }
        };
        self.outgoing.push_back(reply);
        Ok(())
    }

    fn handle_change(&mut self) -> Result<(), Error> {
        let Some(Agreed { listing, request, .. }) = &mut self.agreed else { return Ok(()) };
        if request.is_some() {
            listing.has_changed = true;
            return Ok(());
        }
        listing.start_again()?;
        self.request_page(None);
        Ok(())
    }

    fn handle_response(&mut self, response: Response<'_>, json: Json<'_>) -> Result<(), Error> {
        let Response { id, outcome } = response;
        // A line of a log may have a member `error` too.
        if let (None, Outcome::Error(error)) = (&id, outcome)
            && error.get("code").is_none()
        {
            return self.handle_flaw(Flaw::NotAMessage, json.text().as_bytes());
        }
        self.has_spoken = true;
        match (id, outcome) {
            (Some(id), _) if self.probe.as_ref() == Some(&id) => self.handle_discovery(outcome),
            (Some(id), _) if self.handshake.as_ref() == Some(&id) => self.handle_handshake(outcome),
            (Some(id), _) if self.open().any(|open| *open == id) => self.handle_page(outcome),
            // A server may fail to read the probe, and with it the id.
            (_, Outcome::Error(_)) if self.probe.is_some() => self.handle_discovery(outcome),
            (None, Outcome::Error(error)) => Err(Error::refused(self.awaited(), error)),
            _ => Err(Error::Unreadable { flaw: Flaw::NotOpen, start: excerpt(json.text()) }),
        }
    }

    /// "stdio: Backward Compatibility" in revision 2026-07-28.
    fn handle_discovery(&mut self, outcome: Outcome<'_>) -> Result<(), Error> {
        self.probe = None;
        if self.agreed.is_some() {
            return Ok(());
        }
        match outcome {
            Outcome::Result(result) => {
                if result.get("supportedVersions").is_some_and(|list| lists(list, MODERN)) {
                    return self.start_listing(MODERN, result);
                }
            }
            Outcome::Error(error) if !self.has_repeated_probe && names_our_revision(error) => {
                self.has_repeated_probe = true;
                self.send_probe();
                return Ok(());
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
        if self.agreed.is_some() {
            return Ok(());
        }
        let result = match outcome {
            Outcome::Result(result) => result,
            // A modern server that was slow to start has yet to answer the probe.
            Outcome::Error(error) if self.probe.is_some() && is_unsupported(error) => return Ok(()),
            Outcome::Error(error) => {
                return Err(self
                    .unauthorized
                    .take()
                    .unwrap_or_else(|| Error::refused(INITIALIZE, error)));
            }
        };
        self.unauthorized = None;
        let Some(offered) = result.get("protocolVersion").and_then(Json::as_str) else {
            return Err(Error::Malformed("the result of initialize has no protocolVersion"));
        };
        let Some(revision) = LEGACY.into_iter().chain([MODERN]).find(|known| *known == offered)
        else {
            return Err(Error::Revision(excerpt(&offered)));
        };
        self.outgoing.push_back(protocol::notification(protocol::INITIALIZED));
        self.start_listing(revision, result)
    }

    fn start_listing(&mut self, revision: &'static str, greeting: Json<'_>) -> Result<(), Error> {
        let listing = Listing::new(greeting, self.max_size)?;
        self.agreed = Some(Agreed { revision, listing, request: None });
        self.request_page(None);
        Ok(())
    }

    fn handle_page(&mut self, outcome: Outcome<'_>) -> Result<(), Error> {
        let Some(agreed) = &mut self.agreed else { return Ok(()) };
        match agreed.listing.take_page(outcome, &mut self.notices)? {
            Next::Page(cursor) => self.request_page(cursor),
            Next::Done => agreed.request = None,
        }
        Ok(())
    }

    fn request_page(&mut self, cursor: Option<Json<'_>>) {
        let Some(mut agreed) = self.agreed.take() else { return };
        let meta = (agreed.revision == MODERN).then(modern_meta);
        let members = [("cursor", cursor.map(Json::text)), ("_meta", meta.as_deref())];
        agreed.request = Some(self.request(agreed.listing.method(), &protocol::object(&members)));
        self.agreed = Some(agreed);
    }

    fn send_probe(&mut self) {
        let params = protocol::object(&[("_meta", Some(&modern_meta()))]);
        self.probe = Some(self.request(DISCOVER, &params));
    }

    fn request(&mut self, method: &str, params: &str) -> Id {
        self.last_id += 1;
        let id = Id::number(self.last_id);
        self.outgoing.push_back(protocol::request(&id, method, params));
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

/// All that hosts declare, since servers offer more to a host that can do more.
fn capabilities(tasks: Option<&str>) -> String {
    let apps = r#""io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}"#;
    protocol::object(&[
        ("roots", Some(r#"{"listChanged":true}"#)),
        ("sampling", Some(r#"{"context":{},"tools":{}}"#)),
        ("elicitation", Some(r#"{"form":{},"url":{}}"#)),
        ("tasks", tasks),
        ("extensions", Some(&format!(r#"{{{apps},"{}":{{}}}}"#, protocol::SKILLS_EXTENSION))),
    ])
}

fn modern_meta() -> String {
    protocol::object(&[
        (protocol::META_VERSION, Some(&quote(MODERN))),
        (protocol::META_CLIENT, Some(CLIENT)),
        (protocol::META_CAPABILITIES, Some(&capabilities(None))),
    ])
}

/// Fails if a modern server names its revisions, and `initialize` reaches none of them.
fn check_revisions(error: Json<'_>) -> Result<(), Error> {
    match supported(error) {
        Some(list) if !LEGACY.iter().any(|revision| lists(list, revision)) => {
            Err(Error::Revision(excerpt(list.text())))
        }
        _ => Ok(()),
    }
}

fn names_our_revision(error: Json<'_>) -> bool {
    supported(error).is_some_and(|list| lists(list, MODERN))
}

/// The revisions that a refusal of ours names.
fn supported(error: Json<'_>) -> Option<Json<'_>> {
    error.get("data")?.get("supported").filter(|_| is_unsupported(error))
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
/// A capability of revision 2025-11-25 alone.
const TASKS: &str = r#"{"list":{},"cancel":{},"requests":{"sampling":{"createMessage":{}},"elicitation":{"create":{}}}}"#;
