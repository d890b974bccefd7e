//! Comparing two sides file by file.

use std::collections::HashSet;
use std::sync::Arc;

use npamp_cc_doc::Role;
use npamp_model::{Class, Format};
use npamp_value::{Document, pointer};

use crate::budget::{Budget, Exhausted, Result};
use crate::cursor::shortened;
use crate::edits::Editor;
use crate::files::{File, FileId, has_data_extension};
use crate::moves::{Moves, Retarget, Versions};
use crate::overview::Overview;
use crate::parts::{self, content};
use crate::survey::{Operation, OperationId, Target};
use crate::version::Version;
use crate::walk::{Walk, place};
use crate::{Change, Json, Side, asides, layout};

/// Every change from `old` to `new`, ranked by class and then in the order of the documents.
///
/// Octets that differ give at least one entry. Whatever cannot be compared gives one of class
/// [`Class::Unreadable`], and so does a comparison that passes its limit on work.
pub fn compare(mapping: &dyn Format, old: &Side, new: &Side) -> Vec<Change> {
    let name = mapping.file_name();
    let is_text = mapping.classes().is_none() && name.contains('.') && !has_data_extension(name);
    // A root is read as JSON or YAML, and any other file as its name says.
    if (is_text || mapping.takes_folders()) && !(old.roots.is_empty() && new.roots.is_empty()) {
        return compare(mapping, &old.without_roots(), &new.without_roots());
    }
    if old.roots == new.roots && old.files == new.files && old.executables == new.executables {
        return Vec::new();
    }
    let mut changes = new_sources_not_pinned(mapping, old, new);
    let budget = Budget::for_input(old.octet_count() + new.octet_count());
    if let Err(Exhausted) = compare_within(&budget, mapping, old, new, &mut changes) {
        let main = new.roots.get(&Role::Main).map_or(mapping.file_name(), |main| &main.path);
        let label = "not all changes are listed: comparing them passes the limit on work";
        changes.insert(0, Change::new(main, "", label, Class::Unreadable, None, None));
    }
    drop_repeats(&mut changes);
    drop_needless_formats(&mut changes);
    changes.sort_by_key(|change| (change.class, !change.is_leading));
    changes
}

fn compare_within(
    budget: &Budget,
    mapping: &dyn Format,
    old: &Side,
    new: &Side,
    changes: &mut Vec<Change>,
) -> Result {
    let classes = mapping.classes();
    let old = &Version::of(old, classes, budget)?;
    let new = &Version::of(new, classes, budget)?;
    let versions = Versions { old, new, budget };
    let dropped = if classes.is_some() { Class::Removal } else { Class::Other };
    let mut moves = Moves::evident(versions);
    let unspent = budget.clone();
    let mut pass = Pass::run(versions, &moves, dropped);

    // What is learnt here only shortens the list, so a pass that ends early is left out.
    let again = Versions { budget: &unspent, ..versions };
    if pass.outcome.is_ok()
        && new.has_roots()
        && matches!(moves.learn(again, &pass.retargets), Ok(true))
    {
        let second = Pass::run(again, &moves, dropped);
        if second.outcome.is_ok() {
            pass = second;
        }
    }
    changes.append(&mut pass.changes);
    let overview = Arc::new(Overview::of(versions, &moves));
    changes.iter_mut().for_each(|change| change.overview = Some(overview.clone()));
    pass.outcome
}

/// What one comparison of all files found.
struct Pass {
    changes: Vec<Change>,
    retargets: Vec<Retarget>,
    outcome: Result,
}

impl Pass {
    fn run<'a>(versions: Versions<'a>, moves: &'a Moves, dropped: Class) -> Self {
        let Versions { old, new, budget } = versions;
        let walk = Walk::new(versions, moves);
        let mut comparison =
            Comparison { old, new, budget, moves, walk, editor: Editor::default(), dropped };
        let outcome = comparison.run();
        Self {
            retargets: comparison.walk.retargets(),
            changes: comparison.walk.into_changes(),
            outcome,
        }
    }
}

struct Comparison<'a> {
    old: &'a Version<'a>,
    new: &'a Version<'a>,
    budget: &'a Budget,
    moves: &'a Moves,
    walk: Walk<'a>,
    editor: Editor,
    /// The class of a file that is gone.
    dropped: Class,
}

impl Comparison<'_> {
    fn run(&mut self) -> Result {
        let versions = Versions { old: self.old, new: self.new, budget: self.budget };
        for new in self.new.files.ids() {
            let old = self.moves.old_file(versions, new);
            self.mode(old, new)?;
            self.file(old, new)?;
            if let Some(old) =
                old.filter(|&old| self.old.files[old].identity != self.new.files[new].identity)
            {
                self.moved_file(self.old.files[old].path, new)?;
            }
        }
        for old in self.old.files.ids() {
            if self.moves.new_file(versions, old).is_none() {
                self.dropped_file(old)?;
            }
        }
        self.new_hosts()?;
        self.shared_operation_ids()?;
        self.walk.settle()
    }

    fn mode(&mut self, old: Option<FileId>, new: FileId) -> Result {
        let is_executable = self.new.files[new].is_executable;
        if old.is_none_or(|old| self.old.files[old].is_executable == is_executable) {
            return Ok(());
        }
        let mode = |is_executable| {
            Some(Json::string(if is_executable { "executable" } else { "not executable" }))
        };
        let change = self.new.change_of(new, Class::Execution)?.noted("its mode");
        self.walk.push(Change { old: mode(!is_executable), new: mode(is_executable), ..change })
    }

    fn new_hosts(&mut self) -> Result {
        if !self.new.any_host_is_a_destination() {
            return Ok(());
        }
        for (host, named) in self.new.hosts().beyond(self.old.hosts()) {
            let file = named.file.map_or("", |file| self.new.files[file].path);
            let change = Change::new(file, "", file, Class::Destination, None, Some(host));
            self.walk.push(change.noted("a new host"))?;
        }
        Ok(())
    }

    /// Where a file is read for its name, a move may bring all of it into use.
    fn moved_file(&mut self, from: &str, new: FileId) -> Result {
        let class = match self.new.is_structured(new).then(|| self.new.root(new)).flatten() {
            _ if self.new.has_roots() => Class::Other,
            Some(root) => self.walk.highest_class(self.new, &root)?,
            None => self.new.text_class(new),
        };
        let change = self.new.change_of(new, class)?.noted(Change::MOVED);
        let to = self.new.files[new].path;
        self.walk.push(Change {
            old: Some(Json::string(from)),
            new: Some(Json::string(to)),
            ..change
        })
    }

    /// A flow or a link names an operation by its id. Readers take the first that has it, or the last.
    fn shared_operation_ids(&mut self) -> Result {
        for (id, new) in self.new.operations().iter().filter(|(_, all)| all.len() > 1) {
            let description = self.old.files.find(self.new.files[id.description].identity);
            let old_id =
                description.map(|description| OperationId { description, text: id.text.clone() });
            let Some(old) = old_id.and_then(|id| self.old.operations().get(&id)) else { continue };
            let ends = [old.first().zip(new.first()), old.last().zip(new.last())];
            for (old, new) in ends.into_iter().flatten() {
                self.shared_operation_id(old, new)?;
            }
        }
        Ok(())
    }

    fn shared_operation_id(&mut self, old: &Operation, new: &Operation) -> Result {
        let is_same_file =
            self.old.files[old.node.file].identity == self.new.files[new.node.file].identity;
        if is_same_file && old.pointer == new.pointer {
            return Ok(());
        }
        let why =
            "a duplicate operationId now names another operation; readers differ on which counts";
        let operation = Json::of(self.new.files.value(new.node), self.budget)?;
        self.fault(new.node.file, &new.pointer, why, Some(operation))
    }

    fn file(&mut self, old: Option<FileId>, new: FileId) -> Result {
        let old_file = old.map(|old| &self.old.files[old]);
        let new_file = &self.new.files[new];
        let is_unchanged = old_file.is_some_and(|old| old.octets == new_file.octets);
        let is_structured = self.new.is_structured(new);
        let old_root = old.filter(|_| is_structured).and_then(|old| self.old.root(old));
        let new_root = is_structured.then(|| self.new.root(new)).flatten();
        if is_unchanged {
            // Its references may still lead to other files than they did.
            let (Some(old_root), Some(new_root)) = (old_root, new_root) else { return Ok(()) };
            return self.walk.values(&old_root, &new_root);
        }
        if !is_structured {
            return self.text_file(old_file, new);
        }
        let document = match new_file.document() {
            Ok(document) => document,
            Err(reason) => return self.unreadable_file(old_file, new, reason),
        };
        if let Some(Err(reason)) = old_file.map(File::document) {
            self.fault(new, "", &format!("the old one cannot be compared, since {reason}"), None)?;
        }

        let first = self.walk.entry_count();
        let old_document = old_file.and_then(|old| old.document().ok());
        self.ambiguities(old_document, new, document)?;
        self.disputed_breaks(old_file, new)?;
        match (old_root, new_root) {
            (Some(old_root), Some(new_root)) => self.walk.values(&old_root, &new_root)?,
            (None, Some(new_root)) => self.walk.added(&new_root)?,
            (_, None) => {}
        }
        let blank = self.new.change_of(new, Class::Other)?;
        for change in
            asides::compare(old_document, document, &blank, &mut self.editor, self.budget)?
        {
            self.walk.push(change)?;
        }
        if let Some(old_document) = old_document
            && !self.walk.has_entry_since(first)
        {
            for change in layout::compare(old_document, document, &blank, self.budget)? {
                self.walk.push(change)?;
            }
        }
        if self.walk.has_entry_since(first) {
            return Ok(());
        }
        if new_file.has_disputed_break() || old_file.is_some_and(File::has_disputed_break) {
            return self.walk.push(blank.noted(format!("restyled, and it has {DISPUTED_BREAK}")));
        }
        let note = "only white space, quoting or the order of keys";
        self.walk.push(Change { class: Class::Format, ..blank }.noted(note))
    }

    /// What readers would disagree on.
    fn ambiguities(&mut self, old: Option<&Document>, file: FileId, new: &Document) -> Result {
        if self.new.files[file].only_seems_json() {
            self.fault(file, "", "it seems to be JSON, but is valid only as YAML", None)?;
        }
        if let Some(key) = new.disputed_key() {
            self.fault(file, "", DISPUTED_KEY, Some(Json::string(key)))?;
        } else if old.and_then(Document::disputed_key).is_some() {
            self.fault(file, "", &format!("the old one has {DISPUTED_KEY}"), None)?;
        }
        for pointer in new.duplicate_keys() {
            let values = self.repeated_values(new, pointer)?;
            self.fault(file, pointer, "a duplicate key; readers differ on which counts", values)?;
        }
        for pointer in old.map_or(&[][..], Document::duplicate_keys) {
            if !new.duplicate_keys().contains(pointer) {
                self.fault(file, pointer, "a duplicate key in the old one", None)?;
            }
        }
        Ok(())
    }

    /// What follows such a break in a comment or a text may be new members to another reader.
    fn disputed_breaks(&mut self, old: Option<&File<'_>>, new: FileId) -> Result {
        if let Some(line) = self.new.files[new].line_with_disputed_break() {
            return self.fault(new, "", DISPUTED_BREAK, Some(Json::string(line)));
        }
        if old.and_then(File::line_with_disputed_break).is_some() {
            return self.fault(new, "", &format!("the old one has {DISPUTED_BREAK}"), None);
        }
        Ok(())
    }

    fn repeated_values(&self, document: &Document, pointer: &str) -> Result<Option<Json>> {
        let Some((outer, token)) = pointer.rsplit_once('/') else { return Ok(None) };
        let Some(map) = document.root().pointer(outer) else { return Ok(None) };
        let key = pointer::unescape(token);
        let repeated = map.members().filter(|(other, _)| *other == key);
        let values = repeated.map(|(_, value)| Json::of(value, self.budget));
        Ok(Some(Json::list(&values.collect::<Result<Vec<_>>>()?)))
    }

    fn fault(&mut self, file: FileId, pointer: &str, why: &str, new: Option<Json>) -> Result {
        let path = self.new.files[file].path;
        let change = Change::new(path, pointer, why, Class::Unreadable, None, None);
        self.walk.push(Change { new, ..change })
    }

    fn unreadable_file(&mut self, old: Option<&File<'_>>, new: FileId, reason: &str) -> Result {
        let new = &self.new.files[new];
        let change = Change::new(new.path, "", reason, Class::Unreadable, None, None);
        self.walk.push(Change { old: old.map(content), new: Some(content(new)), ..change })
    }

    fn text_file(&mut self, old: Option<&File<'_>>, new: FileId) -> Result {
        let new_file = &self.new.files[new];
        if new_file.content.is_some() {
            let blank = self.new.change_of(new, Class::Other)?;
            return parts::compare(old, new_file, &blank)
                .into_iter()
                .try_for_each(|it| self.walk.push(it));
        }
        let Some(text) = new_file.text() else {
            return self.unreadable_file(old, new, "it is not UTF-8 text");
        };
        if let Some(origin) = self.moves.targets.get(&Target::Text(new))
            && self.old.files.value(origin.node).as_str() == Some(text)
        {
            return self
                .moved_file(&place(self.old.files[origin.node.file].path, &origin.pointer), new);
        }
        let mut change = self.new.change_of(new, self.new.text_class(new))?;
        if old
            .and_then(File::text)
            .is_some_and(|old| as_saved_plainly(old) == as_saved_plainly(text))
        {
            let note = "only line endings or a BOM";
            return self.walk.push(Change { class: Class::Format, ..change }.noted(note));
        }
        change.old = old.map(content);
        change.new = Some(content(new_file));
        self.walk.push(change)
    }

    fn dropped_file(&mut self, old: FileId) -> Result {
        if self.moves.absorbed.contains(&old) {
            let note = "the file is gone, and what it held is compared in its new place";
            return self.walk.push(self.old.change_of(old, Class::Other)?.noted(note));
        }
        let root = self.old.is_structured(old).then(|| self.old.root(old)).flatten();
        // The file of a path item, whose operations are named one by one.
        if let Some(root) = &root
            && root.is_owner
            && root.is_listing()
        {
            return self.walk.removed(root);
        }
        let mut change = self.old.change_of(old, self.dropped)?.noted("the file is gone");
        change.old = Some(match root {
            Some(root) => Json::of(root.value, self.budget)?,
            None => content(&self.old.files[old]),
        });
        self.walk.push(change)
    }
}

/// A source that the main document names is a reference too.
fn new_sources_not_pinned(mapping: &dyn Format, old: &Side, new: &Side) -> Vec<Change> {
    let Some(main) = new.roots.get(&Role::Main) else { return Vec::new() };
    let old_main = old.roots.get(&Role::Main);
    let before = old_main.map(|main| mapping.source_references(&main.octets)).unwrap_or_default();
    let mut changes = Vec::new();
    for (id, reference) in mapping.source_references(&main.octets) {
        let role = Role::Source(id.clone());
        let was_so = before.get(&id) == Some(&reference) && !old.roots.contains_key(&role);
        if new.roots.contains_key(&role) || was_so {
            continue;
        }
        let label = format!("source {}", shortened(&id));
        let change = Change::new(&main.path, "", label, Class::Unreadable, None, Some(&reference));
        changes.push(change.noted("refers to something that is not pinned"));
    }
    changes
}

/// A destination may be reached by several ways, and one file may have several roles.
fn drop_repeats(changes: &mut Vec<Change>) {
    let mut seen = HashSet::new();
    let is_first: Vec<bool> = changes
        .iter()
        .map(|change| {
            let values = [&change.old, &change.new].map(|value| value.as_ref().map(Json::as_json));
            // Entries for a whole file differ in what they say of it.
            let says = change.pointer.is_empty().then_some([&change.label, &change.note]);
            seen.insert((&change.file, &change.pointer, change.class, values, says, change.job))
        })
        .collect();
    let mut is_first = is_first.into_iter();
    changes.retain(|_| is_first.next().unwrap_or(true));
}

/// A file with equal values may still turn out to have a reference that leads elsewhere.
fn drop_needless_formats(changes: &mut Vec<Change>) {
    let ranked = changes.iter().filter(|change| change.class != Class::Format);
    let files: HashSet<String> = ranked.map(|change| change.file.clone()).collect();
    changes.retain(|change| change.class != Class::Format || !files.contains(&change.file));
}

fn as_saved_plainly(text: &str) -> String {
    text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n")
}

const DISPUTED_BREAK: &str = "a character that only YAML 1.1 takes for a line break";
const DISPUTED_KEY: &str = "a `?` that only some readers of YAML take for the start of a key";
