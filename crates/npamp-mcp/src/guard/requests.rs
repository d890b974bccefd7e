//! The requests that the server has yet to answer. Ours share the table, so no id can mean two things.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

use super::MAX_OPEN;
use crate::Flaw;
use crate::item::{List, Topic};
use crate::message::Id;

#[derive(Default)]
pub(super) struct Requests {
    open: BTreeMap<Id, Open>,
    deadlines: BTreeSet<(Instant, Id)>,
    /// Those without a deadline, but for subscriptions, which are meant to last.
    unlimited: BTreeSet<Id>,
    /// The host's subscriptions that have been acknowledged.
    acknowledged: BTreeSet<Id>,
    /// Those on which the server has agreed to announce changes of its tools.
    subscriptions: BTreeSet<Id>,
    /// The latest that were cancelled or given up, whose answers are no surprise.
    abandoned: VecDeque<Id>,
}

struct Open {
    purpose: Purpose,
    deadline: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// `initialize` or `server/discover`.
    Greeting,
    List(Listed),
    Skill,
    /// Which of [`Topic::ALL`] the host asks for.
    Listen([bool; 3]),
    Other,
    OwnList,
    OwnListen,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Listed {
    pub(super) list: &'static List,
    pub(super) is_first_page: bool,
    /// The offer's, when the request was sent.
    pub(super) epoch: u64,
}

impl Purpose {
    pub(super) fn list(self) -> Option<&'static List> {
        if let Self::List(listed) = self { Some(listed.list) } else { None }
    }

    /// Those that a subscription of the host's asks for.
    pub(super) fn topics(self) -> impl Iterator<Item = Topic> {
        let asked = if let Self::Listen(asked) = self { asked } else { [false; 3] };
        Topic::ALL.into_iter().zip(asked).filter_map(|(topic, is_asked)| is_asked.then_some(topic))
    }

    pub(super) fn is_ours(self) -> bool {
        matches!(self, Self::OwnList | Self::OwnListen)
    }

    pub(super) fn is_pinned(self) -> bool {
        matches!(self, Self::Greeting | Self::List(_) | Self::Skill)
    }

    fn is_lasting(self) -> bool {
        matches!(self, Self::Listen(_) | Self::OwnListen)
    }
}

impl Requests {
    pub(super) fn open(&mut self, id: &Id, purpose: Purpose) -> Result<(), Flaw> {
        if self.open.contains_key(id) {
            return Err(Flaw::IdInUse);
        }
        if self.open.len() >= MAX_OPEN {
            return Err(Flaw::TooManyOpen);
        }
        self.open.insert(id.clone(), Open { purpose, deadline: None });
        if !purpose.is_lasting() {
            self.unlimited.insert(id.clone());
        }
        Ok(())
    }

    pub(super) fn purpose(&self, id: &Id) -> Option<Purpose> {
        self.open.get(id).map(|open| open.purpose)
    }

    pub(super) fn close(&mut self, id: &Id) -> Option<Purpose> {
        let Open { purpose, deadline } = self.open.remove(id)?;
        if let Some(deadline) = deadline {
            self.deadlines.remove(&(deadline, id.clone()));
        }
        self.unlimited.remove(id);
        self.unsubscribe(id);
        Some(purpose)
    }

    pub(super) fn close_all(&mut self) -> impl Iterator<Item = (Id, Purpose)> {
        std::mem::take(self).open.into_iter().map(|(id, open)| (id, open.purpose))
    }

    pub(super) fn abandon(&mut self, id: &Id) -> Option<Purpose> {
        let purpose = self.close(id)?;
        self.abandoned.push_front(id.clone());
        self.abandoned.truncate(MAX_ABANDONED);
        Some(purpose)
    }

    pub(super) fn is_abandoned(&self, id: &Id) -> bool {
        self.abandoned.contains(id)
    }

    /// The open requests whose id a lax peer takes for this one, itself included.
    pub(super) fn resembling(&self, id: &Id) -> impl Iterator<Item = (&Id, Purpose)> {
        let from_first = self.open.range(id.first_resembling()..);
        let alike = from_first.take_while(move |(other, _)| other.resembles(id));
        alike.map(|(id, open)| (id, open.purpose))
    }

    /// Has a request answered by `deadline` at the latest.
    pub(super) fn limit(&mut self, id: &Id, deadline: Instant) {
        let Some(open) = self.open.get_mut(id) else { return };
        if open.deadline.is_some_and(|earlier| earlier <= deadline) {
            return;
        }
        if let Some(later) = open.deadline.replace(deadline) {
            self.deadlines.remove(&(later, id.clone()));
        }
        self.deadlines.insert((deadline, id.clone()));
        self.unlimited.remove(id);
    }

    pub(super) fn limit_all(&mut self, deadline: Instant) {
        for id in std::mem::take(&mut self.unlimited) {
            self.limit(&id, deadline);
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.first().map(|&(deadline, _)| deadline)
    }

    /// Abandons one overdue request.
    pub(super) fn expire(&mut self, now: Instant) -> Option<(Id, Purpose)> {
        if self.next_deadline()? > now {
            return None;
        }
        let (_, id) = self.deadlines.pop_first()?;
        let purpose = self.abandon(&id)?;
        Some((id, purpose))
    }

    pub(super) fn is_any_awaited(&self) -> bool {
        !self.unlimited.is_empty() || !self.deadlines.is_empty()
    }

    pub(super) fn subscribe(&mut self, id: &Id) {
        self.subscriptions.insert(id.clone());
    }

    pub(super) fn acknowledge(&mut self, id: &Id) {
        self.acknowledged.insert(id.clone());
    }

    /// The host's subscriptions on which it expects to hear of `topic`.
    pub(super) fn listening_for(&self, topic: Topic) -> impl Iterator<Item = &Id> {
        let asks = move |purpose: Purpose| purpose.topics().any(|asked| asked == topic);
        self.acknowledged.iter().filter(move |id| self.purpose(id).is_some_and(asks))
    }

    pub(super) fn unsubscribe(&mut self, id: &Id) {
        self.acknowledged.remove(id);
        self.subscriptions.remove(id);
    }

    pub(super) fn subscriptions(&self) -> &BTreeSet<Id> {
        &self.subscriptions
    }
}

const MAX_ABANDONED: usize = 256;
