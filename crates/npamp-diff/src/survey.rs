//! What the references of one side say: where each leads, what it takes its target for, and on
//! whose behalf.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use npamp_cc_doc::Role;
use npamp_model::{Class, Classes, Content, Naming};
use npamp_value::Value;

use crate::budget::{Budget, Result};
use crate::cursor::{Cursor, Owner, OwnerKind, shortened, with_operation_id};
use crate::files::{File, FileId, Files, Identity, Node};
use crate::hidden::Hidden;
use crate::hosts::{Hosts, Mention};
use crate::link::{Landing, Link, Linker, Links};
use crate::parts;
use crate::reading::{Follows, Reading};

#[derive(Default)]
pub(crate) struct Survey {
    /// By the text of the reference.
    pub(crate) links: HashMap<Node, Rc<Links>>,
    pub(crate) uses: HashMap<Target, Uses>,
    /// The files that a reference takes for JSON or YAML.
    pub(crate) structured: HashSet<FileId>,
    /// The files that a reference outside data leads into.
    pub(crate) parts: HashSet<FileId>,
    /// The operations that have each id, in order.
    pub(crate) operations: BTreeMap<OperationId, Vec<Operation>>,
    /// Each operation's name, unless it has several or is not served.
    pub(crate) sole_routes: HashMap<Node, Option<Rc<str>>>,
    pub(crate) callables: Vec<Callable>,
    pub(crate) hosts: Hosts,
    pub(crate) hidden: Hidden,
}

/// A tool or an operation.
#[derive(Clone)]
pub(crate) struct Callable {
    pub(crate) node: Node,
    pub(crate) name: Rc<str>,
    /// How much of the name there is before an operation's id.
    pub(crate) route_len: usize,
    pub(crate) description: FileId,
    pub(crate) reach: Reach,
}

/// The part of a description from which a value is reached, through any references.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Reach {
    Top,
    /// As far as the operations that its own servers serve.
    Paths,
    /// What nothing reads unless it is referred to.
    Components,
    Other,
}

impl Reach {
    fn of_child(self, parent: &Cursor<'_>, child: &Cursor<'_>) -> Self {
        let is_in_operation = parent.naming() == Some(Naming::Operation);
        match (self, child.name()) {
            (Self::Top, Some("paths")) => Self::Paths,
            (Self::Top, Some("components")) => Self::Components,
            (Self::Top, _) => Self::Other,
            (Self::Paths, Some("$ref")) => Self::Paths,
            (Self::Paths, _) if is_in_operation || child.class() == Class::Destination => {
                Self::Other
            }
            _ => self,
        }
    }
}

#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct OperationId {
    /// The file that the description starts in.
    pub(crate) description: FileId,
    pub(crate) text: String,
}

pub(crate) struct Operation {
    pub(crate) node: Node,
    pub(crate) pointer: String,
    pub(crate) callable: Callable,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Target {
    Value(Node),
    Text(FileId),
}

impl Target {
    pub(crate) fn file(self) -> FileId {
        match self {
            Self::Value(node) => node.file,
            Self::Text(file) => file,
        }
    }
    pub(crate) fn of(link: &Link) -> Option<Self> {
        match link {
            Link::Value(landing) => Some(Self::Value(landing.node())),
            Link::Text(file) => Some(Self::Text(*file)),
            Link::Unparsed(_) | Link::Nowhere | Link::NotPinned | Link::Inert => None,
        }
    }
}

/// The references to one target.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) readings: Vec<Reading>,
    /// The paths or operations that it is the whole of.
    pub(crate) stands_for: Vec<Owner>,
    pub(crate) users: Vec<User>,
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum User {
    Named(Rc<str>),
    /// Whoever uses this.
    Through(Target),
}

impl Survey {
    pub(crate) fn of(files: &Files<'_>, classes: Option<Classes>, budget: &Budget) -> Result<Self> {
        let mut surveyor = Surveyor {
            survey: Self::default(),
            files,
            budget,
            linker: Linker::new(files, budget),
            visits: VecDeque::new(),
            scheduled: HashSet::new(),
            known_users: HashSet::new(),
            description: None,
            known_operations: HashSet::new(),
        };
        // Roots come first, so that what they reach is known by the time that the rest is guessed.
        for file in files.ids().filter(|&file| files[file].is_data()) {
            let Ok(document) = files[file].document() else { continue };
            let readings = vec![reading_of(&files[file], classes)];
            let start = Cursor::start(file, document.root(), "", readings);
            surveyor.description = Some(file);
            surveyor.walk(&start, None, Reach::Top)?;
            surveyor.drain()?;
        }
        surveyor.scan_texts(classes.is_some_and(|it| it.any_host_is_a_destination))?;
        Ok(surveyor.survey)
    }

    /// The targets that a tool or an operation reaches, through any number of references.
    pub(crate) fn targets_in_use(&self) -> HashSet<Target> {
        let mut onward: HashMap<Target, Vec<Target>> = HashMap::new();
        let mut queue = Vec::new();
        for (&target, uses) in &self.uses {
            for user in &uses.users {
                match user {
                    User::Named(_) => queue.push(target),
                    User::Through(outer) => onward.entry(*outer).or_default().push(target),
                }
            }
        }
        let mut in_use = HashSet::new();
        while let Some(target) = queue.pop() {
            in_use.insert(target);
            queue.extend(onward.remove(&target).unwrap_or_default());
        }
        in_use
    }
}

/// What a whole file is, if no reference says.
pub(crate) fn reading_of(file: &File<'_>, classes: Option<Classes>) -> Reading {
    let has_member = |key: &&str| file.document().is_ok_and(|it| it.root().get(key).is_some());
    Reading::of_file(classes.map(|classes| match file.identity {
        _ if let Some(Content::Data(shape)) = file.content => shape,
        Identity::Root(Role::Main) => classes.main,
        Identity::Root(Role::Source(_)) => classes.sources,
        Identity::Path(_) => match classes.unreached.document {
            Some((keys, shape)) if keys.iter().any(has_member) => shape,
            _ => classes.unreached,
        },
    }))
}

struct Surveyor<'a> {
    survey: Survey,
    files: &'a Files<'a>,
    budget: &'a Budget,
    linker: Linker<'a>,
    visits: VecDeque<Visit>,
    scheduled: HashSet<(Node, Reading, Option<Owner>, Reach)>,
    known_users: HashSet<(Target, User)>,
    /// The file that the present walks started from.
    description: Option<FileId>,
    known_operations: HashSet<Node>,
}

struct Visit {
    landing: Landing,
    reading: Reading,
    owner: Option<Owner>,
    reach: Reach,
}

impl Surveyor<'_> {
    fn drain(&mut self) -> Result {
        while let Some(Visit { landing, reading, owner, reach }) = self.visits.pop_front() {
            let node = landing.node();
            let value = self.files.value(node);
            let mut start = Cursor::start(node.file, value, &landing.place.pointer, vec![reading]);
            start.standalone = landing.standalone;
            start.is_owner = owner.is_some();
            start.owner = owner;
            self.walk(&start, Some(Target::Value(node)), reach)?;
        }
        Ok(())
    }

    /// Recursion ends within the depth limit of a document, since references are only queued.
    fn walk(&mut self, cursor: &Cursor<'_>, within: Option<Target>, reach: Reach) -> Result {
        self.budget.visit(cursor.text_len())?;
        self.note_hosts(cursor)?;
        for text in [cursor.name(), cursor.value.as_str()].into_iter().flatten() {
            self.survey.hidden.scan_markdown(self.files[cursor.file].path, text, self.budget)?;
        }
        if cursor.is_reference() {
            return self.follow(cursor, within, reach);
        }
        let is_mere_guess = within.is_none() && cursor.readings.iter().all(|it| it.is_guess);
        if is_mere_guess && self.is_walked_as_part(cursor.node()) {
            return Ok(());
        }
        self.note_callable(cursor, reach)?;
        cursor
            .children()
            .try_for_each(|child| self.walk(&child, within, reach.of_child(cursor, &child)))
    }

    fn is_walked_as_part(&self, node: Node) -> bool {
        let uses = self.survey.uses.get(&Target::Value(node));
        uses.is_some_and(|uses| uses.readings.iter().any(|it| it.follows == Follows::Everyone))
    }

    /// A key is scanned too, since that of a callback is its URL.
    fn note_hosts(&mut self, cursor: &Cursor<'_>) -> Result {
        let is_destination = cursor.is_reference() || cursor.class() == Class::Destination;
        let mention = if is_destination { Mention::Destination } else { Mention::Text };
        let hosts = &mut self.survey.hosts;
        hosts.file = Some(cursor.file);
        // That of a scope is a mere name, which may be spelled as a URL.
        let of_key = if cursor.value.is_collection() { mention } else { Mention::Text };
        hosts.scan(cursor.name().unwrap_or_default(), of_key, self.budget)?;
        let Some(text) = cursor.value.as_str() else { return Ok(()) };
        if is_destination && let Some(key) = cursor.ancestry().find_map(Cursor::name) {
            hosts.scan_bare(key, text, self.budget)?;
        }
        hosts.scan(text, mention, self.budget)
    }

    /// What is in no value: comments, and the files that are not parsed.
    fn scan_texts(&mut self, takes_bare_hosts: bool) -> Result {
        let Survey { hosts, hidden, structured, .. } = &mut self.survey;
        for id in self.files.ids() {
            let file = &self.files[id];
            hosts.file = Some(id);
            let text = parts::searchable(file);
            if takes_bare_hosts {
                hosts.scan_names(&text, self.budget)?;
            }
            let is_parsed = file.is_data() || structured.contains(&id);
            let Some(Ok(document)) = is_parsed.then(|| file.document()) else {
                hosts.scan(&text, Mention::Text, self.budget)?;
                hidden.scan_file(file.path, &text, self.budget)?;
                continue;
            };
            for aside in document.asides() {
                hosts.scan(aside.text, Mention::Text, self.budget)?;
                hidden.scan_markdown(file.path, aside.text, self.budget)?;
            }
        }
        Ok(())
    }

    fn note_callable(&mut self, cursor: &Cursor<'_>, reach: Reach) -> Result {
        let owner =
            cursor.owner.as_ref().filter(|it| cursor.is_owner && it.kind == OwnerKind::Callable);
        let is_operation = cursor.naming() == Some(Naming::Operation);
        let Some(description) = self.description.filter(|_| owner.is_some() || is_operation) else {
            return Ok(());
        };
        let id = cursor.value.get("operationId").and_then(Value::text).filter(|_| is_operation);
        let name = cursor.owner.as_ref().map(|owner| owner.name.clone()).unwrap_or_default();
        let route = id.and_then(|id| name.strip_suffix(&format!(" ({})", shortened(id))));
        let route_len = route.unwrap_or(&name).len();
        let callable = Callable { node: cursor.node(), name, route_len, description, reach };
        if id.is_some() {
            let route = (reach == Reach::Paths).then(|| callable.name.clone());
            let known = self.survey.sole_routes.entry(cursor.node()).or_insert(route.clone());
            known.take_if(|known| Some(&*known) != route.as_ref());
        }
        // What a reference stands for is noted under the same name.
        if owner.is_some() && cursor.value.get("$ref").is_none() {
            self.budget.spend(size_of::<Callable>() + callable.name.len())?;
            self.survey.callables.push(callable.clone());
        }
        let Some(text) = id.filter(|_| self.known_operations.insert(cursor.node())) else {
            return Ok(());
        };
        let pointer = cursor.pointer();
        self.budget.keep(text.len() + pointer.len())?;
        let id = OperationId { description, text: text.into() };
        let operation = Operation { node: cursor.node(), pointer, callable };
        self.survey.operations.entry(id).or_default().push(operation);
        Ok(())
    }

    fn follow(&mut self, site: &Cursor<'_>, within: Option<Target>, reach: Reach) -> Result {
        let links = match self.survey.links.get(&site.node()) {
            Some(links) => links.clone(),
            None => self.linker.follow(site)?.into(),
        };
        self.survey.links.insert(site.node(), links.clone());
        links.all().try_for_each(|link| self.note_use(site, link, within, reach))
    }

    fn note_use(
        &mut self,
        site: &Cursor<'_>,
        link: &Link,
        within: Option<Target>,
        reach: Reach,
    ) -> Result {
        self.budget.spend(1)?;
        let Some(target) = Target::of(link) else { return Ok(()) };
        // Each walk of a survey has one reading.
        let reading = site.readings[0].target();
        let uses = self.survey.uses.entry(target).or_default();
        if !uses.readings.contains(&reading) {
            uses.readings.push(reading);
        }
        let user = match &site.owner {
            Some(Owner { name, kind: OwnerKind::Path | OwnerKind::Callable }) => {
                Some(User::Named(name.clone()))
            }
            _ => within.map(User::Through),
        };
        if let Some(user) = user
            && self.known_users.insert((target, user.clone()))
        {
            self.budget.keep(0)?;
            uses.users.push(user);
        }

        let Link::Value(landing) = link else { return Ok(()) };
        self.survey.structured.insert(landing.file);
        if reading.follows == Follows::Everyone {
            self.survey.parts.insert(landing.file);
        }
        let owner = owner_of_target(site, self.files.value(landing.node()));
        // Only a path or an operation passes its reach on, so a schema is still walked once.
        let reach = if owner.is_some() { reach } else { Reach::Other };
        if self.scheduled.insert((landing.node(), reading, owner.clone(), reach)) {
            self.budget.keep(0)?;
            uses.stands_for.extend(owner.clone());
            self.visits.push_back(Visit { landing: landing.clone(), reading, owner, reach });
        }
        Ok(())
    }
}

/// The path or operation that a reference stands in for.
fn owner_of_target(site: &Cursor<'_>, target: Value<'_>) -> Option<Owner> {
    let holder = site.parent().filter(|holder| holder.is_owner)?;
    let owner = holder.owner.clone()?;
    match holder.naming()? {
        Naming::Path => Some(owner),
        // A name that has its id already must not grow, or a cycle would never end.
        Naming::Operation if owner.name.ends_with(')') => Some(owner),
        Naming::Operation => {
            Some(Owner { name: with_operation_id(&owner.name, target).into(), ..owner })
        }
        _ => None,
    }
}
