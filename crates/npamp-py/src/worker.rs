//! The thread of one verb.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::Notify;

use crate::failure::{Failure, Result};
use crate::logs::Sink;
use crate::mailbox::{Mailbox, Message};
use crate::reports::{Expiring, Plain, Report};

/// A verb whose arguments have been read.
pub(crate) struct Work(Box<dyn FnOnce(Link) -> Task + Send>);

type Task = Pin<Box<dyn Future<Output = Result<()>>>>;

/// What a worker and its caller share.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) mailbox: Arc<Mailbox>,
    /// The caller wants a watch's next update.
    pub(crate) asked: Arc<Notify>,
    pub(crate) cancelled: Arc<Notify>,
}

impl Work {
    /// A verb with one report.
    pub(crate) fn once<R: Report + 'static>(
        verb: impl Future<Output = Result<R>> + Send + 'static,
    ) -> Self {
        Self(Box::new(|link| {
            Box::pin(async move {
                link.mailbox.post(Message::Report(Box::new(verb.await?)));
                Ok(())
            })
        }))
    }

    /// A watch, which starts when it is first asked, and looks for one update each time.
    pub(crate) fn watch<T: Expiring + Into<Plain> + Send + 'static>(
        start: impl Future<Output = Result<npamp_sdk::Watch<T>>> + Send + 'static,
    ) -> Self {
        Self(Box::new(|link| {
            Box::pin(async move {
                link.asked.notified().await;
                let mut watch = start.await?;
                while let Some(update) = watch.next().await {
                    let update = update?;
                    let valid_until = update.valid_until();
                    let report = Box::<Plain>::new(update.into());
                    link.mailbox.post(Message::Update { report, valid_until });
                    link.asked.notified().await;
                }
                Ok(())
            })
        }))
    }

    /// Whatever happens on the new thread, its last message is [`Message::End`].
    pub(crate) fn spawn(self, link: Link, sink: Sink) -> Result<()> {
        let work = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.run(&link, sink)));
            if let Err(failure) = outcome.unwrap_or_else(|panic| Err(Failure::of_panic(&*panic))) {
                link.mailbox.post(Message::Failure(failure));
            }
            link.mailbox.post(Message::End);
        };
        let thread = std::thread::Builder::new().name("npamp".into()).stack_size(STACK_SIZE);
        thread.spawn(work).map(drop).map_err(Failure::local)
    }

    fn run(self, link: &Link, sink: Sink) -> Result<()> {
        sink.adopt_thread();
        let runtime = Builder::new_current_thread()
            .enable_all()
            .on_thread_start(move || sink.adopt_thread())
            .build()
            .map_err(Failure::local)?;
        let task = (self.0)(link.clone());
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                () = link.cancelled.notified() => Ok(()),
                outcome = task => outcome,
            }
        });
        // A name lookup or a pipe that hangs must not hold up the end.
        runtime.shutdown_background();
        outcome
    }
}

/// Reads files that the caller named. One may be a pipe, which must not outlast `limit`.
pub(crate) async fn within<T: Send + 'static>(
    limit: Duration,
    read: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::time::timeout(limit, blocking(read)).await;
    outcome.map_err(|_| npamp_sdk::Error::Blocked(limit))?
}

/// Runs `work` where it may block. It runs to its end even if the verb is cancelled.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::local)?
}

/// That of the main thread, on which the command runs the same verbs.
const STACK_SIZE: usize = 8 << 20;
