//! The exchange with the caller, and the order of the work.
//!
//! Whatever has a known context is walked first. The rest (extensions, and the parts of a file that
//! no pointer reaches) waits until nothing is owed, and is then walked in one round that skips
//! what is known by then. So an example stays an example whichever file arrives first.

mod follow;
mod walk;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::{fmt, mem};

use bytes::Bytes;
use npamp_cc_doc::{Bundled, Crawl, Findings, Reference, Role, Unreadable};

use self::follow::Edge;
use crate::context::{Context, Object};
use crate::graph::{FileId, Graph, Node};
use crate::warnings::{Warnings, quoted};
use crate::{bundle, outline};

/// The [`Crawl`] of OpenAPI descriptions.
#[derive(Default)]
pub struct Crawler {
    skips_main: bool,
    roots: BTreeMap<Role, FileId>,
    graph: Graph,

    answers: HashMap<Question, Answer>,
    unasked: VecDeque<Question>,
    /// The number of answers that are [`Answer::Owed`].
    unanswered: usize,
    /// The places that are owed, with the edges that lead into each.
    awaited: HashMap<FileId, Vec<Edge>>,

    ready: Vec<Work>,
    deferred: Vec<Node>,
    /// The visits in a known context.
    visited: HashSet<(Node, Context)>,

    warnings: Warnings,
    /// The reason for each unreadable place.
    unreadable: BTreeMap<String, String>,
}

#[derive(Clone, Eq, Hash, PartialEq)]
struct Question {
    from: FileId,
    target: String,
}

enum Answer {
    /// With the edges that wait for it.
    Owed(Vec<Edge>),
    NotFollowed,
    LeadsTo(FileId),
}

enum Work {
    Visit(Node, Context),
    Land(Edge, FileId),
}

impl Crawler {
    /// A crawl in which every root is a description.
    pub fn new() -> Self {
        Self::default()
    }

    /// A crawl in which only the sources are, since the main document has another format.
    pub fn of_sources() -> Self {
        Self { skips_main: true, ..Self::default() }
    }

    /// Works until there is a question to ask, or nothing more can be done.
    fn advance(&mut self) {
        loop {
            while let Some(work) = self.ready.pop() {
                match work {
                    Work::Visit(node, context) => self.visit(node, context),
                    Work::Land(edge, file) => self.land(edge, file),
                }
            }
            let is_owed = self.unanswered > 0 || !self.awaited.is_empty();
            if is_owed || self.deferred.is_empty() {
                return;
            }
            for node in mem::take(&mut self.deferred) {
                self.visit(node, Context::Unknown);
            }
        }
    }

    fn schedule(&mut self, node: Node, context: Context) {
        match context {
            Context::LITERAL => {}
            Context::Unknown => self.deferred.push(node),
            _ => self.ready.push(Work::Visit(node, context)),
        }
    }

    /// Sends an edge on to the file that `target` names in `from`, once that is known.
    fn dispatch(&mut self, edge: Edge, from: FileId, target: &str) {
        if target.is_empty() {
            return self.ready.push(Work::Land(edge, from));
        }
        let question = Question { from, target: target.into() };
        match self.answers.get_mut(&question) {
            Some(Answer::NotFollowed) => {}
            Some(&mut Answer::LeadsTo(file)) => self.ready.push(Work::Land(edge, file)),
            Some(Answer::Owed(edges)) => edges.push(edge),
            None => {
                self.unasked.push_back(question.clone());
                self.answers.insert(question, Answer::Owed(vec![edge]));
                self.unanswered += 1;
            }
        }
    }

    fn warn(&mut self, file: FileId, what: fmt::Arguments<'_>) {
        self.warnings.push(format!("{} {what}", quoted(&self.graph[file].place)));
    }

    fn fail(&mut self, file: FileId, reason: String) {
        self.unreadable.entry(self.graph[file].place.clone()).or_insert(reason);
    }
}

impl Crawl for Crawler {
    fn start(&mut self, role: &Role, place: &str, octets: Bytes) {
        self.provide(place, octets);
        if self.skips_main && *role == Role::Main {
            return;
        }
        let file = self.graph.find_or_add(place);
        self.graph[file].is_root = true;
        self.roots.insert(role.clone(), file);
        match self.parse(file) {
            Ok(parsed) => {
                let root = Node { file, id: parsed.document.root().id() };
                self.schedule(root, Context::One(Object::Root));
            }
            Err(reason) => self.fail(file, reason),
        }
    }

    fn poll_reference(&mut self) -> Option<Reference> {
        self.advance();
        let Question { from, target } = self.unasked.pop_front()?;
        Some(Reference::new(&self.graph[from].place, target))
    }

    fn resolve(&mut self, reference: &Reference, place: Option<&str>) {
        let Some(from) = self.graph.find(&reference.from) else { return };
        let question = Question { from, target: reference.target.clone() };
        let Some(answer) = self.answers.get_mut(&question) else { return };
        let Answer::Owed(edges) = answer else { return };
        let edges = mem::take(edges);
        self.unanswered -= 1;
        let Some(place) = place else {
            *answer = Answer::NotFollowed;
            return;
        };
        let file = self.graph.find_or_add(place);
        *answer = Answer::LeadsTo(file);
        self.ready.extend(edges.into_iter().map(|edge| Work::Land(edge, file)));
    }

    fn provide(&mut self, place: &str, octets: Bytes) {
        let file = self.graph.find_or_add(place);
        self.graph[file].octets.get_or_insert(octets);
        let edges = self.awaited.remove(&file).unwrap_or_default();
        self.ready.extend(edges.into_iter().map(|edge| Work::Land(edge, file)));
    }

    fn finish(mut self: Box<Self>) -> Findings {
        self.advance();
        for file in mem::take(&mut self.awaited).into_keys() {
            self.fail(file, "its content was not obtained".into());
        }
        for (question, answer) in mem::take(&mut self.answers) {
            if let Answer::Owed(_) = answer {
                self.fail(question.from, "not all of its references were resolved".into());
            }
        }

        let mut findings = Findings::default();
        for (role, &file) in &self.roots {
            if let Some(root) = self.graph.root(file) {
                let outline = outline::of(&self.graph, root, &mut self.warnings);
                findings.outlines.insert(role.clone(), outline);
            }
        }
        let unreadable = self.unreadable.into_iter();
        findings.unreadable = unreadable.map(|(place, why)| Unreadable::new(place, why)).collect();
        findings.warnings = self.warnings.into_vec();
        findings
    }

    fn bundle(mut self: Box<Self>, root: &str) -> Result<Bundled, String> {
        // What is owed will not come. Every reference must still be found, to be listed.
        loop {
            self.advance();
            if self.deferred.is_empty() {
                break;
            }
            self.awaited.clear();
            self.unanswered = 0;
        }
        let file = self.graph.find(root).filter(|&file| self.graph[file].is_root);
        let file = file.ok_or_else(|| format!("{} is no OpenAPI description", quoted(root)))?;
        if let Some((place, reason)) = self.unreadable.first_key_value() {
            return Err(format!("{} cannot be read, since {reason}", quoted(place)));
        }
        bundle::of(&self.graph, file)
    }
}

impl fmt::Debug for Crawler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Crawler").field("files", &self.graph.files().len()).finish_non_exhaustive()
    }
}
