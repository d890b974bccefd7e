//! One side once it is surveyed: its cursors know what refers to them, and whom a change concerns.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use npamp_cc_doc::Role;
use npamp_model::{Class, Classes};
use npamp_value::{Value, pointer};

use crate::budget::{Budget, Result};
use crate::cursor::{Cursor, Owner, OwnerKind, shortened};
use crate::files::{FileId, Files, Identity, Node};
use crate::hidden::Hidden;
use crate::hosts::Hosts;
use crate::link::{Link, Links};
use crate::moves::Origin;
use crate::reading::{Follows, Reading};
use crate::survey::{self, Callable, Operation, OperationId, Survey, Target, User};
use crate::{Change, Side, parts};

pub(crate) struct Version<'s> {
    pub(crate) files: Files<'s>,
    survey: Survey,
    classes: Option<Classes>,
    budget: &'s Budget,
    users: RefCell<HashMap<Vec<Target>, Users>>,
    in_use: OnceCell<HashSet<Target>>,
    inert: Links,
}

/// The tools and operations that reach something through references.
#[derive(Clone, Default)]
struct Users {
    first: Vec<Rc<str>>,
    count: usize,
    /// The search stopped early.
    is_partial: bool,
}

/// What makes two tools or operations, one of each side, versions of each other.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Route<'a> {
    /// That of the root which it belongs to.
    pub(crate) description: Option<&'a Role>,
    name: &'a str,
}

impl Callable {
    pub(crate) fn route<'a>(&'a self, version: &'a Version<'_>) -> Route<'a> {
        let description = match version.files[self.description].identity {
            Identity::Root(role) => Some(role),
            Identity::Path(_) => None,
        };
        Route { description, name: &self.name[..self.route_len] }
    }
}

impl<'s> Version<'s> {
    pub(crate) fn of(side: &'s Side, classes: Option<Classes>, budget: &'s Budget) -> Result<Self> {
        let files = Files::of(side, classes);
        let survey = Survey::of(&files, classes, budget)?;
        Ok(Self {
            files,
            survey,
            classes,
            budget,
            users: RefCell::default(),
            in_use: OnceCell::new(),
            inert: Links::inert(),
        })
    }

    /// The outermost value of a file, if it parses.
    pub(crate) fn root(&self, file: FileId) -> Option<Cursor<'_>> {
        let root = self.files[file].document().ok()?.root();
        let readings = vec![survey::reading_of(&self.files[file], self.classes)];
        Some(self.inform(Cursor::start(file, root, "", readings)))
    }

    /// A value of this side, taken for what `successor` is.
    pub(crate) fn like<'a>(&'a self, successor: &Cursor<'_>, origin: &'a Origin) -> Cursor<'a> {
        let value = self.files.value(origin.node);
        let mut cursor =
            Cursor::start(origin.node.file, value, &origin.pointer, successor.readings.clone());
        cursor.owner = successor.owner.clone();
        cursor.is_owner = successor.is_owner;
        self.inform(cursor)
    }

    pub(crate) fn member<'a>(
        &self,
        map: &'a Cursor<'a>,
        key: &'a str,
        value: Value<'a>,
    ) -> Cursor<'a> {
        self.inform(map.member(key, value))
    }

    pub(crate) fn item<'a>(
        &self,
        list: &'a Cursor<'a>,
        index: usize,
        value: Value<'a>,
    ) -> Cursor<'a> {
        self.inform(list.item(index, value))
    }

    pub(crate) fn children<'a>(&self, parent: &'a Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> {
        parent.children().map(|child| self.inform(child))
    }

    /// Where the value leads, if it is the text of a reference.
    pub(crate) fn links(&self, cursor: &Cursor<'_>) -> Option<&Links> {
        if !cursor.is_reference() {
            return None;
        }
        let links = self.survey.links.get(&cursor.node())?;
        // An example may well show a schema, whose `$ref`s mean nothing in this file.
        let is_data = cursor.readings.iter().all(|reading| reading.follows != Follows::Everyone);
        let is_dangling = links.all().all(|link| *link == Link::Nowhere);
        Some(if is_data && is_dangling { &self.inert } else { links })
    }

    pub(crate) fn operations(&self) -> &BTreeMap<OperationId, Vec<Operation>> {
        &self.survey.operations
    }

    pub(crate) fn callables(&self) -> &[Callable] {
        &self.survey.callables
    }

    pub(crate) fn routes(&self) -> BTreeMap<Route<'_>, &Callable> {
        self.callables().iter().map(|callable| (callable.route(self), callable)).collect()
    }

    pub(crate) fn hosts(&self) -> &Hosts {
        &self.survey.hosts
    }

    pub(crate) fn hidden(&self) -> &Hidden {
        &self.survey.hidden
    }

    pub(crate) fn any_host_is_a_destination(&self) -> bool {
        self.classes.is_some_and(|classes| classes.any_host_is_a_destination)
    }

    /// Whatever a reference leads to.
    pub(crate) fn targets(&self) -> impl Iterator<Item = Target> {
        self.survey.uses.keys().copied()
    }

    /// Without any, its files are read by their names, whatever refers to them.
    pub(crate) fn has_roots(&self) -> bool {
        self.files.ids().next().is_some_and(|first| self.files[first].is_root())
    }

    /// Whether a file has a value at this pointer that no tool or operation refers to.
    pub(crate) fn is_unused(&self, file: FileId, at: &str) -> bool {
        let Ok(document) = self.files[file].document() else { return false };
        let is_in_use =
            |value: Value<'_>| self.is_in_use(Target::Value(Node { file, id: value.id() }));
        let mut value = document.root();
        for token in at.split('/').skip(1) {
            match value.child(&pointer::unescape(token)) {
                Some(child) if !is_in_use(value) => value = child,
                _ => return false,
            }
        }
        !is_in_use(value)
    }

    /// Whether some reference takes it for a part of the format.
    pub(crate) fn is_understood(&self, target: Target) -> bool {
        let uses = self.survey.uses.get(&target);
        uses.is_some_and(|uses| uses.readings.iter().any(Reading::is_understood))
    }

    /// Whether an operation is served at one route, and stands nowhere else.
    pub(crate) fn has_one_route(&self, operation: Node) -> bool {
        self.survey.sole_routes.get(&operation).is_some_and(Option::is_some)
    }

    pub(crate) fn is_in_use(&self, target: Target) -> bool {
        self.in_use.get_or_init(|| self.survey.targets_in_use()).contains(&target)
    }

    /// Whether a file is compared by its values. One that anything takes as text never is.
    pub(crate) fn is_structured(&self, file: FileId) -> bool {
        let is_parsed = self.files[file].is_data() || self.survey.structured.contains(&file);
        is_parsed && !self.survey.uses.contains_key(&Target::Text(file))
    }

    /// The class of a change to a file that is compared as text.
    pub(crate) fn text_class(&self, file: FileId) -> Class {
        if self.classes.is_none() {
            return Class::Other;
        }
        if self.files[file].content.is_some() {
            return parts::highest_class(&self.files[file]);
        }
        // It may be anything, if it is read for its values too.
        if self.survey.structured.contains(&file) {
            return Class::Destination;
        }
        let uses = self.survey.uses.get(&Target::Text(file));
        let readings = uses.into_iter().flat_map(|uses| &uses.readings);
        // The same goes if neither its name nor its reference says that it is only text.
        if readings.clone().any(|reading| reading.is_guess && reading.class != Class::Instruction)
            && self.files[file].is_unnamed_data()
        {
            return Class::Destination;
        }
        readings.fold(Class::Instruction, |class, reading| class.min(reading.class))
    }

    /// An entry for a value, as yet without its old and new.
    pub(crate) fn change_at(&self, cursor: &Cursor<'_>, class: Class) -> Result<Change> {
        let file = &self.files[cursor.file];
        let targets = cursor.ancestry().map(|outer| Target::Value(outer.node()));
        let users = self.users_of(targets)?;
        let label = match &cursor.owner {
            Some(owner) => users.qualify(&owner.name),
            None if file.content.is_some() => file.path.into(),
            None if file.is_root() => {
                users.qualify(&shortened(cursor.section().unwrap_or(file.name())))
            }
            None => users.label_of(file.name()),
        };
        let change = Change::new(file.path, cursor.pointer(), label, class, None, None);
        // A label may be shortened, and this key is the destination.
        let is_path =
            cursor.is_owner && cursor.owner.as_ref().is_some_and(|it| it.kind == OwnerKind::Path);
        let key = cursor.name().filter(|_| is_path && class == Class::Destination);
        Ok(Change { trail: key.map_or_else(|| cursor.trail(), str::to_owned), ..change })
    }

    /// The same for a whole file.
    pub(crate) fn change_of(&self, file: FileId, class: Class) -> Result<Change> {
        if self.is_structured(file)
            && let Some(root) = self.root(file)
        {
            return self.change_at(&root, class);
        }
        let users = self.users_of([Target::Text(file)].into_iter())?;
        let file = &self.files[file];
        // In a plugin, many files have one name.
        let name = if file.content.is_some() { file.path } else { file.name() };
        Ok(Change::new(file.path, "", users.label_of(name), class, None, None))
    }

    /// Adds what the references to a value say about it.
    fn inform<'a>(&self, mut cursor: Cursor<'a>) -> Cursor<'a> {
        let Some(uses) = self.survey.uses.get(&Target::Value(cursor.node())) else { return cursor };
        cursor.is_target = true;
        // An example that quotes some of the description does not say what that is.
        let is_part = self.files[cursor.file].is_root() || self.survey.parts.contains(&cursor.file);
        let is_telling = |reading: &Reading| {
            !reading.is_guess && (reading.follows == Follows::Everyone || !is_part)
        };
        if uses.readings.iter().any(is_telling) {
            cursor.readings.retain(|reading| !reading.is_guess);
        }
        for &reading in &uses.readings {
            cursor.add_reading(reading);
        }
        if let Some(first) = uses.stands_for.first() {
            let names = uses.stands_for.iter().map(|owner| owner.name.clone());
            let first_names = names.take(NAMED_USERS).collect();
            let all = Users { first: first_names, count: uses.stands_for.len(), is_partial: false };
            cursor.owner = Some(Owner { name: all.list().into(), kind: first.kind });
            cursor.is_owner = true;
        }
        cursor
    }

    fn users_of(&self, targets: impl Iterator<Item = Target>) -> Result<Users> {
        // A path or an operation is named by itself.
        let is_shared = |target: &Target| {
            self.survey.uses.get(target).is_some_and(|uses| uses.stands_for.is_empty())
        };
        let targets: Vec<_> = targets.filter(is_shared).collect();
        if let Some(users) = self.users.borrow().get(&targets) {
            return Ok(users.clone());
        }
        let users = self.search_users(&targets)?;
        self.users.borrow_mut().insert(targets, users.clone());
        Ok(users)
    }

    fn search_users(&self, targets: &[Target]) -> Result<Users> {
        let mut users = Users::default();
        let mut queue = VecDeque::from_iter(targets.iter().copied());
        let mut seen = HashSet::new();
        let mut steps = 0;
        while let Some(target) = queue.pop_front() {
            for user in self.survey.uses.get(&target).into_iter().flat_map(|uses| &uses.users) {
                self.budget.spend(1)?;
                steps += 1;
                if steps > MAX_SEARCH_STEPS {
                    return Ok(Users { is_partial: true, ..users });
                }
                match user {
                    _ if !seen.insert(user) => {}
                    User::Through(target) => queue.push_back(*target),
                    User::Named(name) => users.add(name),
                }
            }
        }
        Ok(users)
    }
}

impl Users {
    fn add(&mut self, name: &Rc<str>) {
        self.count += 1;
        if self.first.len() < NAMED_USERS {
            self.first.push(name.clone());
        }
    }

    /// A file with one user goes under that user's name.
    fn label_of(&self, file_name: &str) -> String {
        match &self.first[..] {
            [only] if !self.is_partial => only.to_string(),
            _ => self.qualify(file_name),
        }
    }

    fn qualify(&self, name: &str) -> String {
        if self.first.iter().all(|user| **user == *name) {
            return name.into();
        }
        format!("{name}, used by {}", self.list())
    }

    fn list(&self) -> String {
        let names = self.first.join(", ");
        match self.count - self.first.len() {
            _ if self.is_partial => format!("{names} and more"),
            0 => names,
            rest => format!("{names} and {rest} more"),
        }
    }
}

const NAMED_USERS: usize = 3;
const MAX_SEARCH_STEPS: usize = 1000;
