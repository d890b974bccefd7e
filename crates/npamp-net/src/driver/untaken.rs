//! Back-pressure from sets that have arrived, but that nobody has taken and counted yet.

use std::collections::VecDeque;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;

use crate::command::Taken;

/// It looks at its sets only once they seem too many, so some may have been taken long ago.
#[derive(Default)]
pub(super) struct Untaken {
    sets: VecDeque<Set>,
    size: u64,
}

struct Set {
    taken: Taken,
    size: u64,
}

impl Untaken {
    pub(super) fn add(&mut self, taken: Taken, size: u64) {
        let size = size.max(LEAST_SIZE);
        self.sets.push_back(Set { taken, size });
        self.size += size;
    }

    /// Ready while at most `limit` octets wait.
    pub(super) fn poll_room(&mut self, cx: &mut Context<'_>, limit: u64) -> Poll<()> {
        while self.size > limit
            && let Some(oldest) = self.sets.front_mut()
        {
            let _closed = ready!(oldest.taken.poll_unpin(cx));
            self.size -= oldest.size;
            self.sets.pop_front();
        }
        Poll::Ready(())
    }
}

/// What a set counts as at least, which keeps the queue short.
const LEAST_SIZE: u64 = 16 << 10;
