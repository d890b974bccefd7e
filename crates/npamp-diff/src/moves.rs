//! What has moved, so that it is compared with what it was, and not shown as gone and new.
//!
//! An operation is known by its id, and a file by its octets. Anything else is known by a reference
//! that led to one place and now leads to another, which only a first comparison finds out.
//!
//! A move only chooses two values to compare, so a wrong one hides no difference between them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use npamp_value::{IdSet, Value, pointer};

use crate::budget::{Budget, Result};
use crate::files::{FileId, Node};
use crate::survey::{OperationId, Reach, Target};
use crate::version::Version;

#[derive(Default)]
pub(crate) struct Moves {
    /// By the new file, the old one.
    files: HashMap<FileId, FileId>,
    /// The same, the other way round.
    left_files: HashMap<FileId, FileId>,
    /// By the new value.
    pub(crate) operations: HashMap<Node, MovedOperation>,
    /// By the new value or text file.
    pub(crate) targets: HashMap<Target, Origin>,
    /// The new values that have one of `targets` inside them.
    pub(crate) holders: HashSet<Node>,
    /// The old files that are gone, and each of whose targets is compared with what took its place.
    pub(crate) absorbed: HashSet<FileId>,
}

/// Where a value was.
pub(crate) struct Origin {
    pub(crate) node: Node,
    pub(crate) pointer: String,
    /// Whether a reference to it now stands there.
    pub(crate) was_inline: bool,
}

pub(crate) struct MovedOperation {
    pub(crate) origin: Origin,
    pub(crate) old_name: Rc<str>,
    pub(crate) new_name: Rc<str>,
}

/// The two targets of a reference that leads elsewhere.
#[derive(Clone, Copy)]
pub(crate) struct Retarget {
    pub(crate) old: Target,
    pub(crate) new: Target,
    /// Whether the format says what the reference takes them for.
    pub(crate) is_understood: bool,
}

/// Both sides of a comparison.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'a> {
    pub(crate) old: &'a Version<'a>,
    pub(crate) new: &'a Version<'a>,
    pub(crate) budget: &'a Budget,
}

impl Moves {
    /// Those that need no comparison to find.
    pub(crate) fn evident(versions: Versions<'_>) -> Self {
        let mut moves = Self::default();
        moves.find_operations(versions);
        moves.find_files_by(versions, |version, file| version.files[file].octets);
        // Without a main document, no reference says what became of a file.
        if !versions.new.has_roots() {
            moves.find_files_by(versions, |version, file| version.files[file].name().as_bytes());
        }
        moves
    }

    /// Adds those that `retargets` show, and says whether there are any.
    pub(crate) fn learn(&mut self, versions: Versions<'_>, retargets: &[Retarget]) -> Result<bool> {
        let known_files = self.files.len();
        let Versions { old, new, budget } = versions;
        let old_spots = Spot::of_each(old, retargets.iter().map(|it| it.old), budget)?;
        let new_spots = Spot::of_each(new, retargets.iter().map(|it| it.new), budget)?;
        let spots =
            |retarget: &Retarget| old_spots.get(&retarget.old).zip(new_spots.get(&retarget.new));

        for retarget in retargets {
            if spots(retarget).is_some_and(|(from, to)| from.pointer == to.pointer) {
                self.pair_files(versions, retarget.old.file(), retarget.new.file());
            }
        }
        for retarget in retargets {
            let Some((from, to)) = spots(retarget) else { continue };
            // What comes into use is shown whole, since nobody had a reason to read it before.
            if (from.is_in_use || !to.is_in_use)
                && (retarget.is_understood || !new.is_understood(retarget.new))
&& self.is_fresh(versions, retarget.new, to)
                && let Some(origin) = self.vacated(versions, retarget.old, from)
                // A component with another name is another, since a discriminator selects by name.
                && (origin.was_inline || self.old_file(versions, retarget.new.file()) != Some(origin.node.file))
            {
                self.targets.entry(retarget.new).or_insert(origin);
                self.holders.extend(&to.holders);
            }
        }
        self.find_absorbed(versions, &old_spots);
        Ok(self.files.len() > known_files || !self.targets.is_empty() || !self.absorbed.is_empty())
    }

    /// The earlier version of a new file.
    pub(crate) fn old_file(&self, versions: Versions<'_>, new: FileId) -> Option<FileId> {
        let in_place = versions.old.files.find(versions.new.files[new].identity);
        in_place.or(self.files.get(&new).copied())
    }

    /// The later version of an old file.
    pub(crate) fn new_file(&self, versions: Versions<'_>, old: FileId) -> Option<FileId> {
        let in_place = versions.new.files.find(versions.old.files[old].identity);
        in_place.or(self.left_files.get(&old).copied())
    }

    /// Whether anything has moved into this new file.
    pub(crate) fn has_arrivals(&self, versions: Versions<'_>, file: FileId) -> bool {
        let Ok(document) = versions.new.files[file].document() else { return false };
        let root = Node { file, id: document.root().id() };
        self.holders.contains(&root) || self.targets.contains_key(&Target::Value(root))
    }

    /// An operation has moved if its id and its route are its own on both sides, and neither side has the other's route.
    fn find_operations(&mut self, Versions { old, new, .. }: Versions<'_>) {
        let (old_routes, new_routes) = (old.routes(), new.routes());
        for (id, arrived) in new.operations() {
            let identity = new.files[id.description].identity;
            let old_id = |description| OperationId { description, text: id.text.clone() };
            let left = old.files.find(identity).and_then(|it| old.operations().get(&old_id(it)));
            let (Some([left]), [arrived]) = (left.map(Vec::as_slice), &arrived[..]) else {
                continue;
            };
            if !old.has_one_route(left.node) || !new.has_one_route(arrived.node) {
                continue;
            }
            if new_routes.contains_key(&left.callable.route(old))
                || old_routes.contains_key(&arrived.callable.route(new))
            {
                continue;
            }
            let origin =
                Origin { node: left.node, pointer: left.pointer.clone(), was_inline: false };
            let old_name = left.callable.name.clone();
            let new_name = arrived.callable.name.clone();
            self.operations.insert(arrived.node, MovedOperation { origin, old_name, new_name });
        }
    }

    /// Pairs the files that are gone with the new ones that have the same `mark`.
    fn find_files_by<'a>(
        &mut self,
        versions: Versions<'a>,
        mark: impl Fn(&'a Version<'a>, FileId) -> &'a [u8],
    ) {
        let Versions { old, new, .. } = versions;
        let mut gone: HashMap<&[u8], Vec<FileId>> = HashMap::new();
        for file in old.files.ids().rev().filter(|&file| self.new_file(versions, file).is_none()) {
            gone.entry(mark(old, file)).or_default().push(file);
        }
        for file in new.files.ids() {
            if self.old_file(versions, file).is_none()
                && let Some(earlier) = gone.get_mut(mark(new, file)).and_then(Vec::pop)
            {
                self.pair_files(versions, earlier, file);
            }
        }
    }

    fn pair_files(&mut self, versions: Versions<'_>, old: FileId, new: FileId) {
        let is_free =
            self.new_file(versions, old).is_none() && self.old_file(versions, new).is_none();
        let is_read_alike = versions.old.is_structured(old) == versions.new.is_structured(new);
        let is_root = versions.old.files[old].is_root() || versions.new.files[new].is_root();
        if is_free && is_read_alike && !is_root {
            self.files.insert(new, old);
            self.left_files.insert(old, new);
        }
    }

    /// Whether the old side had nothing at the place of a new target.
    fn is_fresh(&self, versions: Versions<'_>, target: Target, spot: &Spot) -> bool {
        let Some(file) = self.old_file(versions, target.file()) else { return true };
        let document = versions.old.files[file].document();
        document.is_ok_and(|document| document.root().pointer(&spot.pointer).is_none())
    }

    /// The place of an old target, if it is not there any more.
    fn vacated(&self, versions: Versions<'_>, target: Target, spot: &Spot) -> Option<Origin> {
        let Target::Value(node) = target else { return None };
        let successor = match self.new_file(versions, node.file) {
            Some(file) => versions.new.files[file].document().ok()?.root().pointer(&spot.pointer),
            None => None,
        };
        let is_reference = |value: Value<'_>| value.get("$ref").is_some();
        let was_inline =
            successor.is_some_and(is_reference) && !is_reference(versions.old.files.value(node));
        (was_inline || successor.is_none()).then(|| Origin {
            node,
            pointer: spot.pointer.clone(),
            was_inline,
        })
    }

    fn find_absorbed(&mut self, versions: Versions<'_>, compared: &HashMap<Target, Spot>) {
        let is_gone = |file: &FileId| self.new_file(versions, *file).is_none();
        let mut absorbed: HashSet<_> =
            compared.keys().map(|it| it.file()).filter(is_gone).collect();
        for target in versions.old.targets().filter(|target| !compared.contains_key(target)) {
            absorbed.remove(&target.file());
        }
        absorbed.retain(|&file| !versions.old.files[file].is_root());
        self.absorbed = absorbed;
    }
}

/// Where a target stands in its file.
struct Spot {
    pointer: String,
    holders: Vec<Node>,
    /// Whether it is part of a tool or an operation, or of what one refers to.
    is_in_use: bool,
}

impl Spot {
    fn of_each(
        version: &Version<'_>,
        targets: impl Iterator<Item = Target>,
        budget: &Budget,
    ) -> Result<HashMap<Target, Self>> {
        let wanted: HashSet<_> = targets.collect();
        let live = version.callables().iter().filter(|it| it.reach != Reach::Components);
        let callables = live.map(|callable| callable.node).collect();
        let mut search =
            Search { version, budget, wanted: &wanted, callables, found: HashMap::new() };
        for file in wanted.iter().map(|target| target.file()).collect::<HashSet<_>>() {
            let is_in_use = version.is_in_use(Target::Text(file));
            let mut spot = Self { pointer: String::new(), holders: Vec::new(), is_in_use };
            if wanted.contains(&Target::Text(file)) {
                search.found.insert(Target::Text(file), spot);
            } else if let Ok(document) = version.files[file].document() {
                search.visit(file, document.root(), &mut spot, &mut IdSet::default())?;
            }
        }
        Ok(search.found)
    }
}

struct Search<'a> {
    version: &'a Version<'a>,
    budget: &'a Budget,
    wanted: &'a HashSet<Target>,
    callables: HashSet<Node>,
    found: HashMap<Target, Spot>,
}

impl Search<'_> {
    /// `way` is the place of `value`. Recursion ends within the depth limit of a document.
    fn visit(
        &mut self,
        file: FileId,
        value: Value<'_>,
        way: &mut Spot,
        seen: &mut IdSet,
    ) -> Result {
        if !seen.insert(value.id()) {
            return Ok(());
        }
        let node = Node { file, id: value.id() };
        let was_in_use = way.is_in_use;
        let is_callable =
            |value: Value<'_>| self.callables.contains(&Node { file, id: value.id() });
        let is_path = || value.members().any(|(_, member)| is_callable(member));
        way.is_in_use = was_in_use
            || is_callable(value)
            || is_path()
            || self.version.is_in_use(Target::Value(node));
        if self.wanted.contains(&Target::Value(node)) {
            self.budget.keep(way.pointer.len() + size_of_val(&way.holders[..]))?;
            let spot = Spot { pointer: way.pointer.clone(), holders: way.holders.clone(), ..*way };
            self.found.insert(Target::Value(node), spot);
        }

        way.holders.push(node);
        let len = way.pointer.len();
        let items = value.items().enumerate().map(|(index, item)| (index.to_string().into(), item));
        let members = value.members().map(|(key, member)| (std::borrow::Cow::from(key), member));
        for (token, child) in members.chain(items) {
            self.budget.visit(token.len())?;
            pointer::push(&mut way.pointer, &token);
            self.visit(file, child, way, seen)?;
            way.pointer.truncate(len);
        }
        way.holders.pop();
        way.is_in_use = was_in_use;
        Ok(())
    }
}
