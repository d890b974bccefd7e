//! What a verb's threads have for Python.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use crate::failure::Failure;
use crate::reports::Report;
use npamp_os::Bell;
use pyo3::IntoPyObject;

pub(crate) enum Message {
    Log(Line),
    Report(Box<dyn Report>),
    /// A watch's report. After an interrupted wait, it may lie here until it has expired.
    Update {
        report: Box<dyn Report>,
        valid_until: Option<SystemTime>,
    },
    Failure(Failure),
    /// The last one.
    End,
}

/// One record for `logging`.
#[derive(IntoPyObject)]
pub(crate) struct Line {
    pub(crate) level: u8,
    pub(crate) text: String,
}

impl Line {
    /// The level of that name in Python's `logging`.
    pub(crate) const WARNING: u8 = 30;

    pub(crate) fn warning(text: String) -> Self {
        Self { level: Self::WARNING, text }
    }
}

/// A queue with a bell that rings on each post.
pub(crate) struct Mailbox {
    queue: Mutex<Queue>,
    pub(crate) bell: Bell,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Message>,
    dropped_lines: usize,
}

impl Mailbox {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self { queue: Mutex::default(), bell: Bell::new()? })
    }

    pub(crate) fn post(&self, message: Message) {
        let mut queue = self.queue();
        // Nobody empties the queue of a watch between two updates.
        if matches!(message, Message::Log(_)) && queue.messages.len() >= MAX_WAITING {
            queue.dropped_lines += 1;
            return;
        }
        queue.messages.push_back(message);
        drop(queue);
        self.bell.ring();
    }

    /// The next message. After `None`, the descriptor tells of any further one.
    pub(crate) fn take(&self) -> Option<Message> {
        self.bell.silence();
        let mut queue = self.queue();
        match std::mem::take(&mut queue.dropped_lines) {
            0 => queue.messages.pop_front(),
            count => Some(Message::Log(Line::warning(format!(
                "{count} messages were dropped, as nothing read them"
            )))),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const MAX_WAITING: usize = 20_000;
