//! Streamable HTTP, as two queues of messages.
//!
//! Each request has a task, which posts it and reads its answer. Notifications and replies are
//! posted one by one, so that the server gets them before what follows, and only a reply passes the handshake.
//! A session has one
//! more stream, for what the server says unasked. A session that has expired is started anew.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use npamp_http::reqwest::header::{HeaderMap, HeaderValue};
use npamp_http::reqwest::{Method, Response, StatusCode};
use npamp_http::shown;
use sse_core::{SseDecoder, SseEvent};
use tokio::sync::{Notify, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::endpoint::{Endpoint, failure, is_event_stream, read_body};
use crate::item::Topic;
use crate::message::{self, Id};
use crate::routing::{Post, Role, Routing};
use crate::{Error, protocol};

pub(super) struct Remote {
    pub(super) to_server: mpsc::Sender<Vec<u8>>,
    pub(super) from_server: mpsc::Receiver<Heard>,
    pub(super) link: Link,
}

/// Dropping it ends every request.
pub(super) struct Link {
    session: Arc<Session>,
    pub(super) tasks: JoinSet<()>,
}

pub(super) enum Heard {
    Message(Vec<u8>),
    /// A message was not delivered, or a request will get no answer.
    Failure {
        id: Option<Id>,
        cause: Error,
        body: Vec<u8>,
    },
}

struct Session {
    endpoint: Endpoint,
    heard: mpsc::Sender<Heard>,
    state: Mutex<State>,
    /// Held while a session is started anew.
    renewal: tokio::sync::Mutex<()>,
    has_started: Notify,
}

#[derive(Default)]
struct State {
    routing: Routing,
    /// What a server of a revision before 2026-07-28 may assign.
    id: Option<HeaderValue>,
    handshake: Option<Post>,
}

struct Failure {
    cause: Error,
    body: Vec<u8>,
}

/// A stream of events, over any number of responses.
struct Events {
    decoder: SseDecoder,
    delay: Duration,
}

impl Remote {
    pub(super) fn start(endpoint: Endpoint) -> Self {
        let (to_server, messages) = mpsc::channel(QUEUE);
        let (heard, from_server) = mpsc::channel(QUEUE);
        let session = Arc::new(Session {
            endpoint,
            heard,
            state: Mutex::default(),
            renewal: tokio::sync::Mutex::default(),
            has_started: Notify::new(),
        });
        let mut tasks = JoinSet::new();
        tasks.spawn(session.clone().dispatch(messages));
        tasks.spawn(session.clone().listen());
        Self { to_server, from_server, link: Link { session, tasks } }
    }
}

impl Link {
    /// Ending the session is a courtesy, which the server may decline.
    pub(super) async fn end(&mut self) {
        self.tasks.abort_all();
        let headers = self.session.headers();
        if self.session.state().id.take().is_some() {
            let _ =
                timeout(BRIEF, self.session.endpoint.send(Method::DELETE, &headers, &Bytes::new()))
                    .await;
        }
    }
}

impl Session {
    async fn dispatch(self: Arc<Self>, mut lines: mpsc::Receiver<Vec<u8>>) {
        let mut requests = JoinSet::new();
        let mut handshakes = JoinSet::new();
        let mut open: HashMap<Id, AbortHandle> = HashMap::new();
        while let Some(line) = lines.recv().await {
            while let Some(done) = requests.try_join_next_with_id() {
                let Ok((task, id)) = done else { continue };
                // The host may have used the id again.
                if open.get(&id).is_some_and(|known| known.id() == task) {
                    open.remove(&id);
                }
            }
            for json in message::parse(&line).into_iter().flat_map(message::unbatch) {
                let mut post = self.state().routing.post(json);
                if post.role != Role::Reply && handshakes.join_next().await.is_some() {
                    // It has settled the revision.
                    post = self.state().routing.post(json);
                }
                match post.role.clone() {
                    Role::Handshake(_) | Role::Renewal(_) => {
                        let session = self.clone();
                        handshakes.spawn(async move { session.deliver(post).await });
                    }
                    Role::Request(id) => {
                        let (session, key) = (self.clone(), id.clone());
                        let task = requests.spawn(async move {
                            session.deliver(post).await;
                            id
                        });
                        open.insert(key, task);
                    }
                    Role::Cancellation(id) => {
                        open.remove(&id).inspect(|task| task.abort());
                        if self.state().routing.has_handshake() {
                            self.deliver(post).await;
                        }
                    }
                    Role::Initialized => {
                        self.deliver(post).await;
                        self.has_started.notify_one();
                    }
                    Role::Notification | Role::Reply => self.deliver(post).await,
                }
            }
        }
        handshakes.join_next().await;
        while requests.join_next().await.is_some() {}
    }

    async fn deliver(&self, post: Post) {
        let outcome = match post.role {
            Role::Request(_) => self.exchange(&post).await,
            _ => timeout(DELIVERY_TIME, self.exchange(&post))
                .await
                .unwrap_or_else(|_| Err(unanswered(&post).into())),
        };
        if let Err(Failure { cause, body }) = outcome {
            let body = self.without_token(body);
            let _ = self.heard.send(Heard::Failure { id: post.id().cloned(), cause, body }).await;
        }
    }

    async fn exchange(&self, post: &Post) -> Result<(), Failure> {
        self.state().routing.check(post)?;
        let is_handshake = matches!(post.role, Role::Handshake(_));
        let session = self.state().id.clone().filter(|_| !is_handshake);
        let mut response = self.post(post, session.as_ref()).await?;
        // The server has forgotten the session, and so has not acted on the message.
        if let (StatusCode::NOT_FOUND, Some(expired), Some(_)) =
            (response.status(), &session, post.id())
        {
            let renewal = timeout(DELIVERY_TIME, self.renew(expired)).await;
            let renewed = renewal.map_err(|_| unanswered(post))??;
            // The guard cleared a call against the tools of the old session.
            if post.method == protocol::CALL {
                return Err(Error::Restarted.into());
            }
            response = self.post(post, renewed.as_ref()).await?;
        }
        if !response.status().is_success() {
            return Err(self.refusal(post, response).await);
        }
        if is_handshake {
            let mut state = self.state();
            state.id = response.headers().get(SESSION).cloned();
            state.handshake =
                post.id().map(|id| Post { role: Role::Renewal(id.clone()), ..post.clone() });
        }
        self.read_answer(response, post).await
    }

    async fn read_answer(&self, response: Response, post: &Post) -> Result<(), Failure> {
        if post.id().is_none() {
            return Ok(());
        }
        if is_event_stream(&response) {
            return Ok(self.follow(Ok(Some(response)), Some(post)).await?);
        }
        let body = read_body(response, self.endpoint.web.max_size).await?;
        if self.hear(body, Some(post)).await { Ok(()) } else { Err(unanswered(post).into()) }
    }

    async fn post(&self, post: &Post, session: Option<&HeaderValue>) -> Result<Response, Error> {
        let mut headers = post.headers.clone();
        if let Some(session) = session {
            headers.insert(SESSION, session.clone());
        }
        self.endpoint.send(Method::POST, &headers, &post.body).await
    }

    async fn refusal(&self, post: &Post, response: Response) -> Failure {
        let (url, status) = (shown(&self.endpoint.url), response.status().as_u16());
        let body = read_body(response, self.endpoint.web.max_size).await.unwrap_or_default();
        let may_be_retired =
            matches!(post.role, Role::Handshake(_)) && matches!(status, 400 | 404 | 405);
        if may_be_retired && timeout(BRIEF, self.has_retired_transport()).await == Ok(Some(true)) {
            return Error::RetiredTransport { url }.into();
        }
        Failure { cause: Error::Status { url, method: post.method.clone(), status }, body }
    }

    /// The transport of 2024-11-05 opens with a GET, whose first event says where to post.
    async fn has_retired_transport(&self) -> Option<bool> {
        let mut stream = self.open_stream(None).await.ok()??;
        let mut decoder = SseDecoder::new();
        loop {
            let mut chunk = stream.chunk().await.ok()??;
            while let Some(event) = decoder.next(&mut chunk) {
                if let SseEvent::Message(event) = event.ok()? {
                    return Some(event.event == "endpoint");
                }
            }
        }
    }

    /// Repeats the host's handshake, unless another request has done so. It gives the session now in force.
    async fn renew(&self, expired: &HeaderValue) -> Result<Option<HeaderValue>, Failure> {
        let _turn = self.renewal.lock().await;
        let (current, handshake) = {
            let state = self.state();
            (state.id.clone(), state.handshake.clone())
        };
        let Some(handshake) = handshake.filter(|_| current.as_ref() == Some(expired)) else {
            return Ok(current);
        };
        let response = self.post(&handshake, None).await?;
        if !response.status().is_success() {
            return Err(self.refusal(&handshake, response).await);
        }
        let renewed = response.headers().get(SESSION).cloned();
        self.read_answer(response, &handshake).await?;
        let initialized = protocol::notification(protocol::INITIALIZED);
        let initialized =
            self.state().routing.post(message::parse(initialized.as_bytes()).map_err(Error::from)?);
        let response = self.post(&initialized, renewed.as_ref()).await?;
        if !response.status().is_success() {
            return Err(self.refusal(&initialized, response).await);
        }
        self.state().id.clone_from(&renewed);
        self.has_started.notify_one();
        // It may be a new version of the server.
        self.hear(protocol::notification(&Topic::Tools.notification()).into(), None).await;
        Ok(renewed)
    }

    /// A server need not offer this stream, so its failures are no news.
    async fn listen(self: Arc<Self>) {
        self.has_started.notified().await;
        loop {
            let follow = async {
                let _ = self.follow(self.open_stream(None).await, None).await;
                std::future::pending().await
            };
            tokio::select! {
                () = follow => {}
                () = self.has_started.notified() => {}
            }
        }
    }

    /// Reads events until `post` is answered, and resumes a stream that ends before that.
    async fn follow(
        &self,
        mut opened: Result<Option<Response>, Error>,
        post: Option<&Post>,
    ) -> Result<(), Error> {
        let limit = NonZeroUsize::new(self.endpoint.web.max_size).unwrap_or(NonZeroUsize::MIN);
        let mut events = Events { decoder: SseDecoder::with_limit(limit), delay: FIRST_DELAY };
        let mut vain_tries = 0;
        loop {
            let before = events.decoder.last_event_id().cloned();
            let broken = match opened {
                Ok(Some(stream)) => match self.read_events(stream, &mut events, post).await {
                    Ok(true) => return Ok(()),
                    Ok(false) => None,
                    Err(error @ Error::Transfer { .. }) => Some(error),
                    Err(error) => return Err(error),
                },
                Ok(None) => return post.map_or(Ok(()), |post| Err(unanswered(post))),
                Err(error) => Some(error),
            };
            let last = events.decoder.last_event_id().cloned();
            // A server may end a stream at will, and be polled.
            let is_in_vain = last == before && broken.is_some();
            vain_tries = if is_in_vain { vain_tries + 1 } else { 0 };
            if let Some(post) = post.filter(|_| last.is_none() || vain_tries > MAX_VAIN_TRIES) {
                return Err(broken.unwrap_or_else(|| unanswered(post)));
            }
            sleep((events.delay * (1 << vain_tries.min(MAX_VAIN_TRIES))).min(LONGEST_DELAY)).await;
            events.decoder.reconnect();
            opened = self.open_stream(last.as_deref()).await;
        }
    }

    /// Says whether `post` was answered before the stream ended.
    async fn read_events(
        &self,
        mut stream: Response,
        events: &mut Events,
        post: Option<&Post>,
    ) -> Result<bool, Error> {
        let url = &self.endpoint.url;
        while let Some(mut chunk) = stream.chunk().await.map_err(|error| failure(url, error))? {
            while let Some(event) = events.decoder.next(&mut chunk) {
                match event.map_err(|_| Error::TooLarge { limit: self.endpoint.web.max_size })? {
                    SseEvent::Retry(millis) => {
                        events.delay = Duration::from_millis(millis.into()).max(SHORTEST_DELAY);
                    }
                    // Hosts read no other type.
                    SseEvent::Message(event) if event.event != "message" => {}
                    SseEvent::Message(event) => {
                        if self.hear(event.data.into(), post).await {
                            // The connection serves again only if the stream is read to its end.
                            tokio::spawn(timeout(BRIEF, read_body(stream, super::CHUNK)));
                            return Ok(true);
                        }
                    }
                }
            }
        }
        Ok(false)
    }

    /// `None` if the server has no stream to give.
    async fn open_stream(&self, last_event: Option<&str>) -> Result<Option<Response>, Error> {
        let mut headers = self.headers();
        if let Some(last) = last_event.and_then(|last| HeaderValue::from_str(last).ok()) {
            headers.insert("last-event-id", last);
        }
        let response = self.endpoint.send(Method::GET, &headers, &Bytes::new()).await?;
        if let status @ (408 | 429 | 500 | 502..=504) = response.status().as_u16() {
            let (url, method) = (shown(&self.endpoint.url), "the request for a stream".into());
            return Err(Error::Status { url, method, status });
        }
        Ok(Some(response).filter(is_event_stream))
    }

    /// Passes a message on, and says whether it answers `post`.
    async fn hear(&self, octets: Vec<u8>, post: Option<&Post>) -> bool {
        if octets.trim_ascii().is_empty() {
            return false;
        }
        let is_answer = post.is_some_and(|post| self.state().routing.learn(post, &octets));
        if is_answer && post.is_some_and(|post| matches!(post.role, Role::Renewal(_))) {
            return message::parse(&octets).is_ok_and(|answer| answer.get("result").is_some());
        }
        let _ = self.heard.send(Heard::Message(self.without_token(octets))).await;
        is_answer
    }

    fn without_token(&self, octets: Vec<u8>) -> Vec<u8> {
        match &self.endpoint.tokens {
            Some(tokens) => tokens.hide_in(octets),
            None => octets,
        }
    }

    fn headers(&self) -> HeaderMap {
        let state = self.state();
        let mut headers = state.routing.headers();
        if let Some(session) = &state.id {
            headers.insert(SESSION, session.clone());
        }
        headers
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Error> for Failure {
    fn from(cause: Error) -> Self {
        Self { cause, body: Vec::new() }
    }
}

fn unanswered(post: &Post) -> Error {
    Error::Unanswered { method: post.method.clone() }
}

const SESSION: &str = "mcp-session-id";
/// The messages that may wait in each direction.
const QUEUE: usize = 4;
/// For a message that those after it wait for.
const DELIVERY_TIME: Duration = Duration::from_mins(1);
/// For what we can do without.
const BRIEF: Duration = Duration::from_secs(1);
const FIRST_DELAY: Duration = Duration::from_secs(1);
const SHORTEST_DELAY: Duration = Duration::from_millis(50);
const LONGEST_DELAY: Duration = Duration::from_mins(1);
const MAX_VAIN_TRIES: u32 = 4;
