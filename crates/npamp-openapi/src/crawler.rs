//! The exchange with the caller, and the order of the work.
//!
//! Whatever has a known context is walked at once. Work whose outcome depends on what else is known
//! waits until nothing is owed, and is then done in one round, so the order of the answers cannot
//! change it. An example stays an example whichever file arrives first. Data comes last of all,
//! so that what a description needs is never asked for as mere data.

mod follow;
mod land;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::{fmt, mem};

use bytes::Bytes;
use npamp_cc_doc::Role;
use npamp_model::{Bundled, Crawl, Findings, Reference, ReferenceKind, Unreadable};
use npamp_value::uri::Parts;

use self::follow::{Edge, Held};
use self::land::Landing;
use crate::context::{self, Context, Object, Version};
use crate::graph::{FileId, Graph, Node};
use crate::warnings::{Warnings, quoted};
use crate::{bundle, outline};

/// The [`Crawl`] of OpenAPI descriptions.
#[derive(Default)]
pub struct Crawler {
    root_kind: RootKind,
    roots: BTreeMap<Role, FileId>,
    /// Of the roots. A file that declares no version is read by it.
    newest_version: Option<Version>,
    graph: Graph,
    /// The map that declares each absolute URI, by `$id` or `$self`.
    declared: HashMap<String, Node>,

    answers: HashMap<Question, Answer>,
    unasked: VecDeque<Question>,
    /// The number of answers that are [`Answer::Owed`].
    unanswered: usize,
    /// The places that are owed, with the edges that lead into each.
    awaited: HashMap<FileId, Vec<Landing>>,
    ready: Vec<Landing>,

    // What waits for each round, in the order of the rounds.
    recognised: Vec<Node>,
    held: Vec<Held>,
    requirements: Vec<Node>,
    unknown: Vec<Node>,
    merging: Vec<FileId>,
    undeclared: BTreeMap<String, Vec<Held>>,
    literals: Vec<Node>,

    warnings: Warnings,
    /// The reason for each unreadable place.
    unreadable: BTreeMap<String, String>,
}

/// What the roots of a crawl are.
#[derive(Clone, Copy, Default, PartialEq)]
enum RootKind {
    #[default]
    Descriptions,
    SourcesOnly,
    AnyFile,
}

#[derive(Clone, Eq, Hash, PartialEq)]
struct Question {
    from: FileId,
    target: String,
    kind: ReferenceKind,
}

impl Question {
    fn new(from: FileId, target: &str, kind: ReferenceKind) -> Self {
        Self { from, target: target.into(), kind }
    }
}

enum Answer {
    /// With the edges that wait for it.
    Owed(Vec<Edge>),
    NotFollowed,
    LeadsTo(FileId),
}

impl Crawler {
    /// A crawl in which every root is a description.
    pub fn new() -> Self {
        Self::default()
    }

    /// A crawl in which only the sources are, since the main document has another format.
    pub fn of_sources() -> Self {
        Self { root_kind: RootKind::SourcesOnly, ..Self::default() }
    }

    /// A crawl from any file. One that is JSON or YAML is read as a JSON Schema, and text has no references.
    pub fn of_any_file() -> Self {
        Self { root_kind: RootKind::AnyFile, ..Self::default() }
    }

    /// Works until there is a question to ask, or nothing more can be done.
    fn advance(&mut self) {
        loop {
            while let Some(landing) = self.ready.pop() {
                self.land(landing);
            }
            if self.is_owed() {
                return;
            }
            let Some(round) = self.next_round() else { return };
            round(self);
        }
    }

    /// Whether its name says so, or says nothing while it parses.
    fn may_be_data(&mut self, file: FileId) -> bool {
        if self.graph[file].is_named_as_text() {
            return false;
        }
        self.graph[file].is_data()
            || self.parse(file).map_or_else(
                |unparsed| unparsed.may_hide_reference,
                |parsed| parsed.document.root().is_collection(),
            )
    }

    fn is_owed(&self) -> bool {
        self.unanswered > 0 || !self.awaited.is_empty()
    }

    fn next_round(&self) -> Option<fn(&mut Self)> {
        Some(match self {
            _ if !self.recognised.is_empty() => Self::walk_recognised,
            _ if !self.held.is_empty() => Self::release_held,
            _ if !self.requirements.is_empty() => Self::walk_requirements,
            _ if !self.unknown.is_empty() => Self::walk_unknown,
            _ if !self.merging.is_empty() => Self::walk_overridden,
            _ if !self.undeclared.is_empty() => Self::ask_for_undeclared,
            _ if !self.literals.is_empty() => Self::walk_literals,
            _ => return None,
        })
    }

    /// Sends an edge on to the file that a question names, once that is known.
    fn dispatch(&mut self, edge: Edge, question: Question) {
        let is_required = question.kind == ReferenceKind::Required;
        let file = match self.answers.get_mut(&question) {
            _ if question.target.is_empty() => question.from,
            Some(&mut Answer::LeadsTo(file)) => file,
            Some(Answer::NotFollowed) => return self.hold_unfollowed(edge, &question),
            Some(Answer::Owed(edges)) => return edges.push(edge),
            None => {
                self.unasked.push_back(question.clone());
                self.answers.insert(question, Answer::Owed(vec![edge]));
                self.unanswered += 1;
                return;
            }
        };
        self.ready.push(Landing { edge, file, resource: None, is_required });
    }

    fn queue_landing(&mut self, edge: Edge, resource: Node) {
        let Node { file, id } = resource;
        self.ready.push(Landing { edge, file, resource: Some(id), is_required: true });
    }

    fn answer(&mut self, question: &Question, given: Answer) {
        let Some(answer) = self.answers.get_mut(question) else { return };
        let Answer::Owed(edges) = answer else { return };
        let edges = mem::take(edges);
        *answer = given;
        self.unanswered -= 1;
        for edge in edges {
            self.dispatch(edge, question.clone());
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
        let file = self.graph.find_or_add(place);
        let is_skipped = match self.root_kind {
            RootKind::Descriptions => false,
            RootKind::SourcesOnly => *role == Role::Main,
            RootKind::AnyFile => !self.may_be_data(file),
        };
        if is_skipped {
            return;
        }
        self.graph[file].is_root = true;
        self.roots.insert(role.clone(), file);
        match self.parse(file) {
            Ok(parsed) => {
                let root = Node { file, id: parsed.document.root().id() };
                self.newest_version = self.newest_version.max(Some(parsed.version));
                self.take_as_part(file, &parsed);
                let is_schema = self.root_kind == RootKind::AnyFile
                    && context::version(parsed.document.root()).is_none();
                self.enter(
                    &parsed,
                    root,
                    Context::One(if is_schema { Object::Schema } else { Object::Root }),
                );
            }
            Err(unparsed) => self.fail(file, unparsed.reason),
        }
    }

    fn poll_reference(&mut self) -> Option<Reference> {
        self.advance();
        let Question { from, target, kind } = self.unasked.pop_front()?;
        Some(Reference::new(&self.graph[from].place, target).of_kind(kind))
    }

    fn resolve(&mut self, reference: &Reference, place: Option<&str>) {
        let Some(from) = self.graph.find(&reference.from) else { return };
        let answer = place
            .map_or(Answer::NotFollowed, |place| Answer::LeadsTo(self.graph.find_or_add(place)));
        self.answer(&Question::new(from, &reference.target, reference.kind), answer);
    }

    fn provide(&mut self, place: &str, octets: Bytes) {
        let file = self.graph.find_or_add(place);
        self.graph[file].octets.get_or_insert(octets);
        self.ready.extend(self.awaited.remove(&file).unwrap_or_default());
    }

    fn served_at(&mut self, place: &str, url: &str) {
        let file = self.graph.find_or_add(place);
        self.graph[file].served_at.get_or_insert_with(|| url.into());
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
            if !self.is_owed() {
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
        let bundled = bundle::of(&self.graph, file)?;
        drop(self);
        list_all_external(bundled)
    }
}

/// Crawls the view itself, so that it lists whatever it requires. A value may become a reference only
/// in its new place, as the text that `$ref: {$ref: url.txt}` brings in does.
fn list_all_external(bundled: Bundled) -> Result<Bundled, String> {
    let json = Bytes::from(bundled.json);
    let listed: BTreeSet<&str> = bundled.external.iter().map(|text| Parts::of(text).file).collect();
    let mut external = BTreeSet::from_iter(bundled.external.iter().cloned());
    let mut crawl = Crawler::new();
    crawl.start(&Role::Main, "", json.clone());
    while let Some(reference) = crawl.poll_reference() {
        crawl.resolve(&reference, None);
        if reference.kind == ReferenceKind::Required && !listed.contains(&*reference.target) {
            external.insert(reference.target);
        }
    }
    if let Some((_, reason)) = crawl.unreadable.pop_first() {
        return Err(format!("the bundle could not be read, since {reason}"));
    }
    drop(crawl);
    Ok(Bundled::new(json.into(), external.into_iter().collect()))
}

impl fmt::Debug for Crawler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Crawler").field("files", &self.graph.files().len()).finish_non_exhaustive()
    }
}
