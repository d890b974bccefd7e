//! Sending what `tracing` is told to the mailbox of the verb that the thread works for.

use std::cell::OnceCell;
use std::sync::{Arc, Once};

use npamp_sdk::wire::Printable;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::mailbox::{Line, Mailbox, Message};

/// Where a verb's lines go.
#[derive(Clone)]
pub(crate) struct Sink {
    mailbox: Arc<Mailbox>,
    lowest_level: u32,
}

struct Forwarder;

impl Sink {
    pub(crate) fn new(mailbox: Arc<Mailbox>, lowest_level: u32) -> Self {
        // Not on import, since the command sets a subscriber of its own.
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            let ours = Targets::new().with_target("npamp", Level::DEBUG);
            let subscriber = tracing_subscriber::registry().with(Forwarder).with(ours);
            let _ = tracing::subscriber::set_global_default(subscriber);
        });
        Self { mailbox, lowest_level }
    }

    /// Takes this thread's lines until it ends.
    pub(crate) fn adopt_thread(&self) {
        SINK.with(|sink| drop(sink.set(self.clone())));
    }

    fn post(&self, event: &Event<'_>) {
        let level = match *event.metadata().level() {
            Level::ERROR => ERROR,
            Level::WARN => Line::WARNING,
            Level::INFO => INFO,
            _ => DEBUG,
        };
        if u32::from(level) < self.lowest_level {
            return;
        }
        let mut text = String::new();
        if DefaultFields::new().format_fields(Writer::new(&mut text), event).is_ok() {
            self.mailbox.post(Message::Log(Line { level, text: Printable(text).to_string() }));
        }
    }
}

impl<S: Subscriber> Layer<S> for Forwarder {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let _ = SINK.try_with(|sink| sink.get().map(|sink| sink.post(event)));
    }
}

thread_local! {
    static SINK: OnceCell<Sink> = const { OnceCell::new() };
}

// The levels of Python's `logging`.
const DEBUG: u8 = 10;
const INFO: u8 = 20;
const ERROR: u8 = 40;
