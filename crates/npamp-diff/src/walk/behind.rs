//! What lies behind references. An entry for one takes the highest class that is found there.
//!
//! A job compares two targets, or searches one that something new refers to. Each is done once,
//! after the files, and may lead to further jobs, in cycles too. Classes then spread from each job
//! to those that lead to it.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use npamp_model::Class;

use super::retarget::SAME_TARGET;
use super::whole::Followed;
use super::{Entry, Walk};
use crate::Change;
use crate::budget::Result;
use crate::change::{Findings, JobId};
use crate::cursor::Cursor;
use crate::files::Node;
use crate::moves::Retarget;
use crate::reading::Reading;
use crate::survey::Target;
use crate::version::Version;

#[derive(Default)]
pub(super) struct Behind {
    jobs: Vec<Rc<Job>>,
    ids: HashMap<Rc<Job>, JobId>,
    /// The old and new targets that were compared where they stand.
    counterparts: HashSet<(Node, Node)>,
    /// While a job runs, the searches that it leads to.
    searches: Option<Vec<JobId>>,
}

impl Behind {
    pub(super) fn is_in_job(&self) -> bool {
        self.searches.is_some()
    }

    pub(super) fn note_counterparts(&mut self, old: &Cursor<'_>, new: &Cursor<'_>) {
        if old.is_target && new.is_target && !self.is_in_job() {
            self.counterparts.insert((old.node(), new.node()));
        }
    }

    pub(super) fn pair_up(&mut self, old: Node, new: Node) {
        self.counterparts.insert((old, new));
    }

    pub(super) fn are_counterparts(&self, old: Node, new: Node) -> bool {
        self.counterparts.contains(&(old, new))
    }

    /// Makes what a search finds count for the running job.
    pub(super) fn lead_to(&mut self, followed: Followed) {
        let id = self.schedule(Job::Search(followed));
        self.searches.get_or_insert_default().push(id);
    }

    fn schedule(&mut self, job: Job) -> JobId {
        *self.ids.entry(Rc::new(job)).or_insert_with_key(|job| {
            self.jobs.push(job.clone());
            self.jobs.len() - 1
        })
    }

    /// Whether it is for a reference whose target has only moved, as in a list that got a new item.
    fn follows_its_target(&self, entry: &Entry) -> bool {
        let job = entry.change.job.map(|id| &*self.jobs[id]);
        let Some(Job::Compare(Pair {
            old: Some(Target::Value(old)), new: Target::Value(new), ..
        })) = job
        else {
            return false;
        };
        self.are_counterparts(*old, *new)
    }
}

#[derive(Eq, Hash, PartialEq)]
pub(super) enum Job {
    Compare(Pair),
    Search(Followed),
}

#[derive(Eq, Hash, PartialEq)]
pub(super) struct Pair {
    /// Absent if the old reference led to nothing that we could read.
    old: Option<Target>,
    new: Target,
    readings: Vec<Reading>,
}

impl Pair {
    /// Two targets, taken for what the reference at `site` takes them for.
    pub(super) fn at(site: &Cursor<'_>, old: Option<Target>, new: Target) -> Self {
        Self { old, new, readings: site.readings.iter().map(|reading| reading.target()).collect() }
    }
}

/// What one job gave, before the classes have spread.
struct Outcome {
    entries: Vec<Entry>,
    searches: Vec<JobId>,
}

impl Walk<'_> {
    pub(super) fn push_with_job(&mut self, change: Change, job: Job) -> Result {
        let job = Some(self.behind.schedule(job));
        self.push(Change { job, ..change })
    }

    /// The entry is dropped if the targets turn out to be counterparts, or equal.
    pub(super) fn push_if_targets_differ(&mut self, change: Change, pair: Pair) -> Result {
        self.budget.keep(change.text_len())?;
        let job = Some(self.behind.schedule(Job::Compare(pair)));
        self.entries.push(Entry {
            change: Change { job, ..change },
            is_tentative: true,
            departure: None,
        });
        Ok(())
    }

    /// Does every job, and gives each entry that waits for one its class and its findings.
    pub(crate) fn settle(&mut self) -> Result {
        let mut entries = mem::take(&mut self.entries);
        for entry in entries.iter_mut().filter(|entry| self.behind.follows_its_target(entry)) {
            entry.change.job = None;
            entry.change.note = SAME_TARGET.into();
        }
        let outcomes = self.do_jobs();
        self.entries = entries;
        let outcomes = outcomes?;

        let classes = spread_classes(&outcomes);
        let findings: Arc<[Findings]> =
            outcomes.into_iter().map(|outcome| outcome.into_findings(&classes)).collect();
        self.entries.retain_mut(|entry| {
            entry.change.findings = entry.change.job.map(|_| findings.clone());
            entry.settle(&classes)
        });
        Ok(())
    }

    /// Each pair of targets that a job has compared.
    pub(crate) fn retargets(&self) -> Vec<Retarget> {
        let retarget = |job: &Rc<Job>| match &**job {
            Job::Compare(Pair { old, new, readings }) => Some(Retarget {
                old: (*old)?,
                new: *new,
                is_understood: readings.iter().any(Reading::is_understood),
            }),
            Job::Search(_) => None,
        };
        self.behind.jobs.iter().filter_map(retarget).collect()
    }

    fn do_jobs(&mut self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        while let Some(job) = self.behind.jobs.get(outcomes.len()).cloned() {
            self.budget.keep(0)?;
            self.behind.searches = Some(Vec::new());
            match &*job {
                Job::Compare(pair) => self.compare_pair(pair)?,
                Job::Search(followed) => self.search_for_job(followed)?,
            }
            let searches = self.behind.searches.take().unwrap_or_default();
            outcomes.push(Outcome { entries: mem::take(&mut self.entries), searches });
        }
        Ok(outcomes)
    }

    fn compare_pair(&mut self, pair: &Pair) -> Result {
        let old = pair.old.and_then(|old| cursor_at(self.old, old, pair));
        let new = cursor_at(self.new, pair.new, pair);
        if let (Some(old), Some(new)) = (&old, &new) {
            return self.values(old, new);
        }
        let old_text = pair.old.and_then(|old| text_at(self.old, old));
        let new_text = text_at(self.new, pair.new);
        self.budget.spend(old_text.map_or(0, str::len) + new_text.map_or(0, str::len))?;
        if old_text.is_some() && old_text == new_text {
            return Ok(());
        }
        if let Some(old) = old.filter(|old| old.value.is_collection()) {
            self.removed(&old)?;
        }
        let class = match (pair.new, new) {
            (_, Some(new)) if old_text.is_none() || new_text.is_none() => return self.added(&new),
            (_, Some(new)) => new.class(),
            (Target::Text(file), None) if new_text.is_some() => self.new.text_class(file),
            (_, None) => Class::Unreadable,
        };
        self.push(Change::new("", "", "", class, old_text, new_text))
    }
}

impl Outcome {
    fn into_findings(mut self, classes: &[Option<Class>]) -> Findings {
        self.entries.retain_mut(|entry| entry.settle(classes));
        let mut changes: Vec<_> = self.entries.into_iter().map(|entry| entry.change).collect();
        changes.sort_by_key(|change| change.class);
        self.searches.retain(|&search| classes[search].is_some());
        Findings { changes, searches: self.searches }
    }
}

impl Entry {
    /// Takes the class of its job if that is higher, and says whether it stays.
    fn settle(&mut self, classes: &[Option<Class>]) -> bool {
        if let Some(class) = self.change.job.and_then(|job| classes[job]) {
            self.change.class = self.change.class.min(class);
            self.is_tentative = false;
        }
        !self.is_tentative
    }
}

/// For each job, the highest class among its own entries and those of the jobs that it leads to.
fn spread_classes(outcomes: &[Outcome]) -> Vec<Option<Class>> {
    let mut referrers = vec![Vec::new(); outcomes.len()];
    let mut raised = Vec::new();
    for (id, Outcome { entries, searches }) in outcomes.iter().enumerate() {
        let inner_jobs = entries.iter().filter_map(|entry| entry.change.job);
        for inner in inner_jobs.chain(searches.iter().copied()) {
            referrers[inner].push(id);
        }
        let certain = entries.iter().filter(|entry| !entry.is_tentative);
        raised.extend(certain.map(|entry| (id, entry.change.class)));
    }
    let mut classes = vec![None; outcomes.len()];
    while let Some((id, class)) = raised.pop() {
        if classes[id].is_none_or(|known| class < known) {
            classes[id] = Some(class);
            raised.extend(referrers[id].iter().map(|&outer| (outer, class)));
        }
    }
    classes
}

fn cursor_at<'a>(version: &'a Version<'_>, target: Target, pair: &Pair) -> Option<Cursor<'a>> {
    let Target::Value(node) = target else { return None };
    Some(Cursor::start(node.file, version.files.value(node), "", pair.readings.clone()))
}

fn text_at<'a>(version: &'a Version<'_>, target: Target) -> Option<&'a str> {
    match target {
        Target::Value(node) => version.files.value(node).as_str(),
        Target::Text(file) => version.files[file].text(),
    }
}
