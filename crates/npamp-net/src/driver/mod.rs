//! The task that moves octets, time and requests through a [`Link`]. It decides nothing.

mod requests;
mod socket;

use std::future::poll_fn;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use npamp_cc_doc::Event;
use npamp_crypto::PeerHandle;
use npamp_link::{Link, LinkEvent};
use npamp_session::Negotiated;
use tokio::sync::{mpsc, watch};
use tokio::time::Sleep;

use self::requests::{Jobs, Requests};
use self::socket::Socket;
use crate::association::Association;
use crate::command::{Command, End, Status};
use crate::config::Shared;
use crate::listing::Advertised;
use crate::service::{self, Answer, PushedFiles, Visitor};
use crate::transport::Connection;
use crate::{Ending, Metrics, Transport};

pub(crate) struct Driver {
    link: Link,
    socket: Socket,
    transport: Transport,
    shared: Arc<Shared>,
    timer: Pin<Box<Sleep>>,
    jobs: Jobs,
    pushed_files: PushedFiles,
    requests: Requests,
    /// Present once there is a handle.
    handle: Option<(mpsc::UnboundedReceiver<Command>, Arc<Status>)>,
    /// A server's association outlives its handles.
    keep_open: Option<mpsc::UnboundedSender<Command>>,
    peer: Option<PeerHandle>,
    /// Present if pulls are logged.
    visitor: Option<Visitor>,
    advertised: watch::Receiver<Advertised>,
    metrics: Arc<Metrics>,
}

/// Why [`Driver::poll`] returned.
enum Stop {
    Established(Negotiated),
    Ended(Ending),
}

impl Driver {
    pub(crate) fn new(
        link: Link,
        connection: Connection,
        shared: Arc<Shared>,
        advertised: watch::Receiver<Advertised>,
        metrics: Arc<Metrics>,
    ) -> Box<Self> {
        let first = link.poll_timeout().unwrap_or_else(Instant::now);
        Box::new(Self {
            link,
            socket: Socket::new(connection.stream),
            transport: connection.transport,
            shared,
            timer: Box::pin(tokio::time::sleep_until(first.into())),
            jobs: Jobs::default(),
            pushed_files: PushedFiles::default(),
            requests: Requests::default(),
            handle: None,
            keep_open: None,
            peer: None,
            visitor: None,
            advertised,
            metrics,
        })
    }

    /// Runs the handshake. A client's last flight is left unsent, to go out with its first request.
    pub(crate) async fn establish(mut self: Box<Self>) -> Result<(Box<Self>, Negotiated), Ending> {
        // A query can arrive with the handshake's last frame.
        self.adopt();
        match poll_fn(|cx| self.poll(cx)).await {
            Stop::Established(negotiated) => {
                self.peer = Some(negotiated.peer.handle());
                Ok((self, negotiated))
            }
            Stop::Ended(ending) => {
                // Only a peer that proved a key has anything to be told.
                if let Some(last) = self.link.poll_transmit(Instant::now()) {
                    self.socket.finish(Some(last), true).await;
                }
                Err(ending)
            }
        }
    }

    /// A handle for this end's own requests. A client closes once every clone is dropped.
    pub(crate) fn handle(&mut self, negotiated: Negotiated, keep_open: bool) -> Association {
        let (sender, commands) = mpsc::unbounded_channel();
        let status = Arc::new(Status::new(negotiated, self.transport, self.metrics.clone()));
        self.keep_open = keep_open.then(|| sender.clone());
        self.handle = Some((commands, status.clone()));
        Association::new(sender, status, self.shared.clone())
    }

    pub(crate) fn log_access(&mut self, visitor: Visitor) {
        self.visitor = Some(visitor);
    }

    /// Runs an established association to its end.
    pub(crate) async fn run(mut self: Box<Self>) -> Ending {
        let mut advertised = self.advertised.clone();
        let ending = loop {
            tokio::select! {
                biased;
                Ok(()) = advertised.changed() => self.adopt(),
                stop = poll_fn(|cx| self.poll(cx)) => if let Stop::Ended(ending) = stop { break ending },
            }
        };
        let Self { mut link, socket, requests, handle, .. } = *self;
        let status = handle.as_ref().map(|(_, status)| status.clone());
        if let Some(status) = &status {
            let end = if link.is_refusal(&ending) { End::Refused } else { End::Ended };
            let _ = status.end.set(end(ending.clone()));
        }
        drop((requests, handle));
        Box::pin(socket.finish(link.poll_transmit(Instant::now()), ending != Ending::Closed)).await;
        if let Some(status) = status {
            let _ = status.hung_up.set(());
        }
        ending
    }

    fn adopt(&mut self) {
        let advertised = self.advertised.borrow_and_update().clone();
        self.link.discovery().set_directory(advertised.directory);
        if advertised.draining {
            self.link.drain();
        }
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Stop> {
        for _ in 0..TURNS {
            match self.turn(cx, Instant::now()) {
                Break(stop) => return Poll::Ready(stop),
                Continue(true) => {}
                Continue(false) => return Poll::Pending,
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// One pass over every source. It tells whether any made progress.
    fn turn(&mut self, cx: &mut Context<'_>, now: Instant) -> ControlFlow<Stop, bool> {
        // A peer that never stops sending must not put off the deadlines.
        let mut progress = self.tick(cx, now) | self.take_commands(cx, now) | self.read(cx, now);
        while let Some(event) = self.link.poll_event() {
            self.on_event(event)?;
            progress = true;
        }
        while let Some(answer) = self.jobs.poll(cx) {
            self.on_answer(answer);
            progress = true;
        }
        progress |= self.write(cx, now);
        Continue(progress || self.tick(cx, now))
    }

    fn take_commands(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        let Some((commands, _)) = &mut self.handle else { return false };
        let mut progress = false;
        while let Poll::Ready(command) = commands.poll_recv(cx) {
            let Some(command) = command else {
                self.link.close(now);
                break;
            };
            self.requests.start(&mut self.link, command, now);
            progress = true;
        }
        progress
    }

    fn read(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        let limit = self.shared.link.carriage.limits.set_size;
        if self.requests.untaken.poll_room(cx, limit).is_pending() {
            return false;
        }
        // Frames that back-pressure or the budget held come first.
        if self.link.handle_input_within(&mut self.socket.input, DECOMPRESSED_PER_TURN, now) {
            return true;
        }
        if !self.link.wants_input() {
            return false;
        }
        match self.socket.poll_read(cx) {
            Poll::Pending => return false,
            Poll::Ready(Ok(len @ 1..)) => {
                self.metrics.received.inc_by(len as u64);
                self.link.handle_input_within(&mut self.socket.input, DECOMPRESSED_PER_TURN, now);
            }
            Poll::Ready(Err(error)) if error.kind() != std::io::ErrorKind::UnexpectedEof => {
                self.link.handle_loss(error.to_string(), now);
            }
            Poll::Ready(_) => self.link.handle_loss("the peer hung up".into(), now),
        }
        true
    }

    fn write(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        if self.socket.poll_flush(cx).is_pending() {
            return false;
        }
        let Some(output) = self.link.poll_transmit(now) else { return false };
        self.metrics.sent.inc_by(output.len() as u64);
        self.socket.queue(output);
        let _ = self.socket.poll_flush(cx);
        true
    }

    /// A deadline that only moves later leaves the timer alone, which is the usual case.
    fn tick(&mut self, cx: &mut Context<'_>, now: Instant) -> bool {
        let Some(due) = self.link.poll_timeout() else { return true };
        if due <= now {
            self.link.handle_timeout(now);
            return true;
        }
        if self.timer.is_elapsed() || due < self.timer.deadline().into_std() {
            self.timer.as_mut().reset(due.into());
        }
        self.timer.as_mut().poll(cx).is_ready()
    }

    fn on_event(&mut self, event: LinkEvent) -> ControlFlow<Stop> {
        match (event, self.peer) {
            (LinkEvent::Established(negotiated), _) => return Break(Stop::Established(negotiated)),
            (LinkEvent::Ended(ending), _) => return Break(Stop::Ended(ending)),
            (LinkEvent::Discovery(event), _) => self.requests.on_discovery(&mut self.link, event),
            (LinkEvent::Documents(event), peer) => self.on_documents(event, peer),
            _ => {}
        }
        Continue(())
    }

    fn on_documents(&mut self, event: Event, peer: Option<PeerHandle>) {
        let shown = peer.map(tracing::field::display);
        match event {
            Event::Finished(exchange, outcome) => self.requests.finish(&exchange, outcome),
            Event::Requested(exchange, id, selector) => {
                tracing::debug!(peer = shown, entry = ?selector.entry, role = ?selector.role, "pull");
                let lookup = service::look_up(
                    &self.shared,
                    exchange.clone(),
                    id,
                    selector,
                    peer,
                    self.visitor,
                );
                self.jobs.look_up(exchange, lookup);
            }
            Event::Pushed(exchange, id, set) => match peer {
                Some(peer) => self.jobs.store(service::store(
                    &self.shared,
                    exchange,
                    id,
                    peer,
                    set,
                    &mut self.pushed_files,
                )),
                None => self
                    .link
                    .settle(exchange, Err(npamp_cc_doc::Error::not_delivered("HELLO comes first"))),
            },
            Event::PushedFile(exchange, _, file) => {
                self.link.settle(exchange, self.pushed_files.add(&self.shared, file));
            }
            Event::Refused(_, error) => {
                self.metrics.count_error(error.code());
                if self.metrics.may_log() {
                    tracing::info!(peer = shown, code = %error.code(), "refused a request: {error}");
                }
            }
            Event::Reported(exchange, report) => {
                if !self
                    .link
                    .documents()
                    .is_some_and(|documents| documents.awaits_answer(&exchange))
                {
                    self.jobs.cancel(&exchange);
                }
                if self.metrics.may_log() {
                    tracing::info!(peer = shown, code = %report.code(), "the peer reports: {report}");
                }
            }
            _ => {}
        }
    }

    fn on_answer(&mut self, answer: Answer) {
        match answer {
            Answer::Found(exchange, found) if let Some(documents) = self.link.documents() => {
                self.metrics.served.inc_by(found.is_ok().into());
                documents.serve(exchange, found);
            }
            Answer::Found(..) => {}
            Answer::Stored(exchange, stored) => {
                self.metrics.stored.inc_by(stored.is_ok().into());
                self.link.settle(exchange, stored);
            }
        }
    }
}

/// Passes before other tasks get a turn.
const TURNS: usize = 32;
const DECOMPRESSED_PER_TURN: usize = 4 << 20;
