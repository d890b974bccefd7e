//! What the references of one side say: where each leads, what it takes its target for, and on
//! whose behalf.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use npamp_cc_doc::{Classes, Naming, Role};

use crate::budget::{Budget, Result};
use crate::cursor::{Cursor, Owner, OwnerKind, with_operation_id};
use crate::files::{File, FileId, Files, Identity, Node};
use crate::link::{Landing, Link, Linker};
use crate::reading::Reading;

#[derive(Default)]
pub(crate) struct Survey {
    /// By the text of the reference.
    pub(crate) links: HashMap<Node, Link>,
    pub(crate) uses: HashMap<Target, Uses>,
    /// The files that a reference takes for JSON or YAML.
    pub(crate) structured: HashSet<FileId>,
}

#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Target {
    Value(Node),
    Text(FileId),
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
        };
        // Roots come first, so that what they reach is known by the time that the rest is guessed.
        for file in files.ids().filter(|&file| files[file].is_data()) {
            let Ok(document) = files[file].document() else { continue };
            let readings = vec![reading_of(&files[file], classes)];
            let start = Cursor::start(file, document.root(), "", readings);
            surveyor.walk(&start, None)?;
            surveyor.drain()?;
        }
        Ok(surveyor.survey)
    }
}

/// What a whole file is, if no reference says.
pub(crate) fn reading_of(file: &File<'_>, classes: Option<Classes>) -> Reading {
    Reading::of_file(classes.map(|classes| match file.identity {
        Identity::Root(Role::Main) => classes.main,
        Identity::Root(Role::Source(_)) => classes.sources,
        Identity::Path(_) => classes.unreached,
    }))
}

struct Surveyor<'a> {
    survey: Survey,
    files: &'a Files<'a>,
    budget: &'a Budget,
    linker: Linker<'a>,
    visits: VecDeque<Visit>,
    scheduled: HashSet<(Node, Reading, Option<Owner>)>,
    known_users: HashSet<(Target, User)>,
}

struct Visit {
    landing: Landing,
    reading: Reading,
    owner: Option<Owner>,
}

impl Surveyor<'_> {
    fn drain(&mut self) -> Result {
        while let Some(Visit { landing, reading, owner }) = self.visits.pop_front() {
            let Landing { node, pointer, resource } = landing;
            let value = self.files.value(node);
            let mut start = Cursor::start(node.file, value, &pointer, vec![reading]);
            start.resource = Some(self.files.value(Node { id: resource, ..node }));
            start.is_owner = owner.is_some();
            start.owner = owner;
            self.walk(&start, Some(Target::Value(node)))?;
        }
        Ok(())
    }

    /// Recursion ends within the depth limit of a document, since references are only queued.
    fn walk(&mut self, cursor: &Cursor<'_>, within: Option<Target>) -> Result {
        self.budget.visit(0)?;
        if cursor.is_reference() {
            return self.follow(cursor, within);
        }
        let is_mere_guess = within.is_none() && cursor.readings.iter().all(|it| it.is_guess);
        if is_mere_guess && self.survey.uses.contains_key(&Target::Value(cursor.node())) {
            return Ok(());
        }
        cursor.children().try_for_each(|child| self.walk(&child, within))
    }

    fn follow(&mut self, site: &Cursor<'_>, within: Option<Target>) -> Result {
        let link = match self.survey.links.get(&site.node()) {
            Some(link) => link.clone(),
            None => self.linker.follow(site)?,
        };
        self.survey.links.insert(site.node(), link.clone());
        let target = match &link {
            Link::Value(landing) => Target::Value(landing.node),
            Link::Text(file) => Target::Text(*file),
            Link::Unparsed(_) | Link::Nowhere | Link::NotPinned => return Ok(()),
        };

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
        self.survey.structured.insert(landing.node.file);
        let owner = owner_of_target(site, self.files.value(landing.node));
        if self.scheduled.insert((landing.node, reading, owner.clone())) {
            self.budget.keep(0)?;
            uses.stands_for.extend(owner.clone());
            self.visits.push_back(Visit { landing, reading, owner });
        }
        Ok(())
    }
}

/// The path or operation that a reference stands in for.
fn owner_of_target(site: &Cursor<'_>, target: npamp_value::Value<'_>) -> Option<Owner> {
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
