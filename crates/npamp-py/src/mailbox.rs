//! What a verb's threads have for Python.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use crate::failure::Failure;
use crate::logs::Line;
use crate::reports::Report;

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

/// A queue with a descriptor that becomes readable on each post.
///
/// It owns both ends of the socket, so a late post can never raise SIGPIPE.
pub(crate) struct Mailbox {
    queue: Mutex<Queue>,
    bell: UnixStream,
    ear: UnixStream,
}

#[derive(Default)]
struct Queue {
    messages: VecDeque<Message>,
    dropped_lines: usize,
}

impl Mailbox {
    pub(crate) fn new() -> io::Result<Self> {
        let (bell, ear) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        ear.set_nonblocking(true)?;
        Ok(Self { queue: Mutex::default(), bell, ear })
    }

    pub(crate) fn descriptor(&self) -> RawFd {
        self.ear.as_raw_fd()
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
        // If the socket is full, it is readable already.
        let _ = (&self.bell).write(&[0]);
    }

    /// The next message. After `None`, the descriptor tells of any further one.
    pub(crate) fn take(&self) -> Option<Message> {
        while (&self.ear).read(&mut [0; 512]).is_ok_and(|len| len > 0) {}
        let mut queue = self.queue();
        match std::mem::take(&mut queue.dropped_lines) {
            0 => queue.messages.pop_front(),
            count => Some(Message::Log(Line::of_dropped(count))),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const MAX_WAITING: usize = 20_000;
