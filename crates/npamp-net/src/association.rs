use std::sync::Arc;

use npamp_cc_doc::{Exchange, Incomplete, Received};
use npamp_disc::{Filter, Record};
use npamp_session::Negotiated;
use npamp_wire::Channel;
use tokio::sync::{mpsc, oneshot};

use crate::command::{Command, End, Reply, Status};
use crate::config::Shared;
use crate::{ConnectError, Ending, Error, Transport};

/// One end of an established association. Clones share it, and their requests run side by side.
#[derive(Clone)]
pub struct Association {
    commands: mpsc::UnboundedSender<Command>,
    status: Arc<Status>,
    pub(crate) shared: Arc<Shared>,
}

/// The changes to a peer's records. Dropping it unsubscribes.
pub struct Subscription {
    events: mpsc::Receiver<npamp_disc::Event>,
    association: Association,
}

impl Association {
    pub(crate) fn new(
        commands: mpsc::UnboundedSender<Command>,
        status: Arc<Status>,
        shared: Arc<Shared>,
    ) -> Self {
        Self { commands, status, shared }
    }

    /// The peer's identity, the generation and the profile.
    pub fn negotiated(&self) -> &Negotiated {
        &self.status.negotiated
    }

    /// The transport in use, which is TCP after a fallback.
    pub fn transport(&self) -> Transport {
        self.status.transport
    }

    /// The octets sent and received so far: on this association for a client, and in all for a server.
    pub fn transferred(&self) -> u64 {
        self.status.metrics.sent.get() + self.status.metrics.received.get()
    }

    /// The peer's Discovery records, from every page.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Record>, Error> {
        Ok(self.listing(filter, false)?.next().await?.0)
    }

    /// Follows the peer's Discovery records. The first change has all of them.
    pub fn subscribe(&self, filter: Filter) -> Result<Subscription, Error> {
        self.listing(filter, true)
    }

    /// Publishes records unasked. Nothing confirms it.
    pub fn announce(&self, records: Vec<Record>) -> Result<(), Error> {
        self.check_channel(Channel::DISCOVERY)?;
        self.send(Command::Announce(records));
        Ok(())
    }

    /// What the peer announces from now on. Announcements are advisory: unread ones are dropped.
    pub fn announcements(&self) -> mpsc::Receiver<Vec<Record>> {
        let (sender, records) = mpsc::channel(16);
        self.send(Command::Announced(sender));
        records
    }

    /// Starts to send what is queued, then CLOSE. The future waits for the end, and fails if the
    /// peer refused the association or was lost first.
    pub fn close(&self) -> impl Future<Output = Result<(), Error>> + use<'_> {
        self.send(Command::Close);
        async {
            self.status.hung_up.wait().await;
            match self.status.end.get() {
                Some(End::Ended(Ending::Closed | Ending::ClosedByPeer)) => Ok(()),
                _ => Err(self.lost()),
            }
        }
    }

    /// Runs one exchange. Dropping the future tells the peer to stop.
    pub(crate) async fn exchange(
        &self,
        channel: Channel,
        command: impl FnOnce(Exchange, Reply) -> Command,
    ) -> Result<Received, Error> {
        struct Cancel<'a>(&'a Association, Option<Exchange>);
        impl Drop for Cancel<'_> {
            fn drop(&mut self) {
                self.1
                    .take()
                    .into_iter()
                    .for_each(|exchange| self.0.send(Command::Cancel(exchange)));
            }
        }
        self.check_channel(channel)?;
        let (exchange, (reply, outcome)) = (Exchange::random(channel)?, oneshot::channel());
        let mut cancel = Cancel(self, Some(exchange.clone()));
        self.send(command(exchange, reply));
        let outcome = outcome.await;
        cancel.1 = None;
        Ok(outcome.map_err(|_| self.lost())??)
    }

    fn listing(&self, filter: Filter, subscribe: bool) -> Result<Subscription, Error> {
        self.check_channel(Channel::DISCOVERY)?;
        let (sender, events) = mpsc::channel(MAX_UNREAD_UPDATES);
        self.send(Command::List { filter, subscribe, events: sender });
        Ok(Subscription { events, association: self.clone() })
    }

    fn check_channel(&self, channel: Channel) -> Result<(), npamp_cc_doc::Error> {
        match self.shared.link.session.channels.contains(&channel) {
            true => Ok(()),
            false => Err(npamp_cc_doc::Error::not_delivered(format!(
                "the {channel} channel is not configured"
            ))),
        }
    }

    /// A command for an ended association is dropped, and with it whoever waits for its reply.
    fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    fn lost(&self) -> Error {
        let cause = match self.status.end.get() {
            Some(End::Refused(ending)) => return ConnectError::Refused(ending.clone()).into(),
            Some(End::Ended(ending)) => ending.to_string(),
            None => "it was abandoned here".into(),
        };
        npamp_cc_doc::Error::from(Incomplete::AssociationLost(cause)).into()
    }
}

impl Subscription {
    /// The records that were added or changed, then those withdrawn.
    ///
    /// It fails when the association ends, or after too many changes were left unread.
    pub async fn next(&mut self) -> Result<(Vec<Record>, Vec<Record>), Error> {
        match self.events.recv().await {
            Some(npamp_disc::Event::Listed(_, records)) => Ok((records?, Vec::new())),
            Some(npamp_disc::Event::Updated(_, added, withdrawn)) => Ok((added, withdrawn)),
            _ => Err(self.association.lost()),
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.events.close();
        self.association.send(Command::Prune);
    }
}

const MAX_UNREAD_UPDATES: usize = 128;
