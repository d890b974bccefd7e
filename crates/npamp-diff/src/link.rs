//! Where one reference leads. The rules are those of the crawl that found the files.
//!
//! Some readers resolve by `$id`, and some take the text as written. Several schemas may also claim
//! one name. So a reference may lead to more than one place, and each counts.

use std::collections::HashMap;
use std::rc::Rc;

use npamp_value::{Id, Kind, Value, pointer, uri};
use percent_encoding::percent_decode_str;

use crate::budget::{Budget, Result};
use crate::cursor::Cursor;
use crate::files::{FileId, Files, Node, has_data_extension};
use crate::scopes::{Place, Scopes};

/// Every place that some reader takes a reference to.
pub(crate) struct Links {
    /// For a reader that knows `$id`: one for each claimant of the name, in order. Never empty.
    by_id: Vec<Link>,
    /// For a reader that does not, where that differs.
    as_written: Option<Link>,
}

impl Links {
    fn one(link: Link) -> Self {
        Self { by_id: vec![link], as_written: None }
    }

    pub(crate) fn inert() -> Self {
        Self::one(Link::Inert)
    }

    /// The last claimant, which the crawl takes.
    pub(crate) fn main(&self) -> &Link {
        self.by_id.last().unwrap_or(&Link::Nowhere)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Link> {
        self.by_id.iter().chain(&self.as_written)
    }

    pub(crate) fn fault(&self) -> Option<&'static str> {
        self.all().find_map(Link::fault)
    }

    /// What each of the other readers finds here and in `new`, unless it is the main link in both.
    pub(crate) fn others_beside<'a>(&'a self, new: &'a Self) -> Vec<(&'a Link, &'a Link)> {
        let claimant = |links: &'a Self, rank| links.by_id.get(rank).unwrap_or(links.main());
        let earlier_ranks = 0..self.by_id.len().max(new.by_id.len()) - 1;
        let mut pairs: Vec<_> =
            earlier_ranks.map(|rank| (claimant(self, rank), claimant(new, rank))).collect();
        if self.as_written.is_some() || new.as_written.is_some() {
            let as_written = |links: &'a Self| links.as_written.as_ref().unwrap_or(links.main());
            pairs.push((as_written(self), as_written(new)));
        }
        pairs
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Link {
    Value(Landing),
    /// A file that is taken as text.
    Text(FileId),
    /// A file that is pinned, but does not parse.
    Unparsed(FileId),
    /// Its fragment names nothing in a file that is pinned.
    Nowhere,
    NotPinned,
    /// It is only text after all, such as the name of a security scheme.
    Inert,
}

impl Link {
    /// Why we cannot vouch for what it leads to.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Value(_) | Self::Text(_) | Self::Inert => None,
            Self::Unparsed(_) => Some("refers to a file that does not parse"),
            Self::Nowhere => Some("refers to a place that does not exist"),
            Self::NotPinned => Some("refers to something that is not pinned"),
        }
    }
}

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Landing {
    pub(crate) file: FileId,
    pub(crate) place: Place,
    /// The schema that stands alone, if it was found in one.
    pub(crate) standalone: Option<Id>,
}

impl Landing {
    pub(crate) fn node(&self) -> Node {
        Node { file: self.file, id: self.place.id }
    }
}

pub(crate) struct Linker<'a> {
    files: &'a Files<'a>,
    budget: &'a Budget,
    /// By their roots.
    scopes: HashMap<Node, Rc<Scopes>>,
    /// The schemas of all files whose `$id` no reader can fetch, such as a URN.
    named: Option<HashMap<String, Vec<Landing>>>,
}

/// A reference on its way.
#[derive(Clone, Copy)]
struct Edge<'t> {
    text: &'t str,
    /// The map that holds it.
    holder: Node,
    standalone: Option<Id>,
    knows_ids: bool,
    may_be_text: bool,
    /// The other references that its pointer has passed through.
    hops: usize,
}

impl<'t> Edge<'t> {
    fn path(&self) -> &'t str {
        self.text.split('#').next().unwrap_or_default()
    }

    fn fragment(&self) -> &'t str {
        self.text.split_once('#').map_or("", |(_, fragment)| fragment)
    }
}

impl<'a> Linker<'a> {
    pub(crate) fn new(files: &'a Files<'a>, budget: &'a Budget) -> Self {
        Self { files, budget, scopes: HashMap::new(), named: None }
    }

    /// Follows the reference whose text is at `site`.
    pub(crate) fn follow(&mut self, site: &Cursor<'_>) -> Result<Links> {
        let text = site.value.text().unwrap_or_default();
        let holder = site.parent().unwrap_or(site);
        if site.is_key() && self.is_declared_name(holder, text)? {
            return Ok(Links::inert());
        }
        self.scan_standalone(site)?;
        let edge = Edge {
            text,
            holder: holder.node(),
            standalone: site.standalone,
            knows_ids: true,
            may_be_text: site.readings.iter().any(|reading| reading.may_be_text()),
            hops: 0,
        };
        let by_id = self.route(edge)?;
        let is_mere_name = site.is_key() && !looks_like_uri(text);
        if is_mere_name && by_id == [Link::NotPinned] {
            return Ok(Links::inert());
        }
        let as_written = self.route_as_written(edge)?.filter(|link| !by_id.contains(link));
        Ok(Links { by_id, as_written })
    }

    /// Where a reader that ignores `$id` gets to, if it gets anywhere.
    fn route_as_written(&mut self, edge: Edge<'_>) -> Result<Option<Link>> {
        // A schema that refers to itself would else make the whole description a schema.
        if edge.text == "#" || uri::is_only_a_name(edge.text) {
            return Ok(None);
        }
        Ok(self.route(Edge { knows_ids: false, ..edge })?.pop().filter(|link| match link {
            Link::NotPinned => uri::is_remote(edge.path()),
            _ => link.fault().is_none(),
        }))
    }

    /// Whether a key names something that its own file or a root declares.
    fn is_declared_name(&self, map: &Cursor<'_>, key: &str) -> Result<bool> {
        let roots = self.files.ids().take_while(|&file| self.files[file].is_root());
        for file in [map.file].into_iter().chain(roots) {
            self.budget.visit(key.len())?;
            let Ok(document) = self.files[file].document() else { continue };
            let mut lists = map.shapes().flat_map(|shape| shape.key_names);
            if lists
                .any(|list| document.root().pointer(list).is_some_and(|it| it.get(key).is_some()))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// It gives at least one link.
    fn route(&mut self, edge: Edge<'_>) -> Result<Vec<Link>> {
        self.budget.visit(edge.text.len())?;
        let path = edge.path();
        if path.is_empty() {
            return self.within_file(edge);
        }
        if !edge.knows_ids {
            return self.enter_file(edge, path);
        }
        let file = edge.holder.file;
        let scopes = self.scopes_of(file, edge.standalone)?;
        let base = scopes.resource(edge.holder.id).map_or("", |resource| &resource.base);
        self.budget.spend(base.len())?;
        let target = uri::join(base, path);
        let landing =
            |place: &Place| Landing { file, place: place.clone(), standalone: edge.standalone };
        let mut claimants: Vec<_> = scopes.declared(&target).iter().map(landing).collect();
        if claimants.is_empty() && uri::is_only_a_name(&target) {
            claimants = self.named()?.get(&target).cloned().unwrap_or_default();
        }
        if claimants.is_empty() {
            let is_moved = target != uri::join("", path);
            return self.enter_file(edge, if is_moved { &target } else { path });
        }
        let mut links = Vec::new();
        for claimant in claimants {
            self.budget.keep(0)?;
            links.extend(self.look_up(edge, claimant)?);
        }
        Ok(links)
    }

    /// A bare fragment starts from the nearest resource that has what it names.
    fn within_file(&mut self, edge: Edge<'_>) -> Result<Vec<Link>> {
        let file = edge.holder.file;
        let scopes = self.scopes_of(file, edge.standalone)?;
        let resource = scopes.resource(edge.holder.id).filter(|_| edge.knows_ids);
        let standalone = edge.standalone.map(|_| &scopes.root);
        for place in resource.map(|resource| &resource.place).into_iter().chain(standalone) {
            let start = Landing { file, place: place.clone(), standalone: edge.standalone };
            let links = self.look_up(edge, start)?;
            if links != [Link::Nowhere] {
                return Ok(links);
            }
        }
        self.enter_file(edge, "")
    }

    fn enter_file(&mut self, edge: Edge<'_>, path: &str) -> Result<Vec<Link>> {
        let Some(file) = self.files.resolve(edge.holder.file, path) else {
            return Ok(vec![Link::NotPinned]);
        };
        let is_data = self.files[file].is_data();
        if !is_data && edge.may_be_text && !edge.fragment().starts_with('/') {
            return Ok(vec![Link::Text(file)]);
        }
        let root = match self.files[file].document() {
            Ok(document) if is_data || document.root().is_collection() => document.root(),
            _ if is_data => return Ok(vec![Link::Unparsed(file)]),
            _ => return Ok(vec![Link::Text(file)]),
        };
        self.look_up(edge, Landing { file, place: root_place(root), standalone: None })
    }

    /// Looks for the edge's fragment. Recursion ends within `MAX_HOPS`.
    fn look_up(&mut self, edge: Edge<'_>, start: Landing) -> Result<Vec<Link>> {
        let fragment = edge.fragment();
        self.budget.spend(start.place.pointer.len() + fragment.len())?;
        let value = self.files.value(start.node());
        let decoded = decode(fragment);
        if !decoded.is_empty() && !decoded.starts_with('/') {
            return self.anchored(&start, &decoded);
        }
        // RFC 6901 §6 decodes before it splits. Loaders also take `%2F` as a key's `/`.
        let found = descend(value, &start.place, fragment, decode)
            .or_else(|| descend(value, &start.place, &decoded, str::to_owned));
        match found {
            Some(Descent::Found(place)) => Ok(vec![Link::Value(Landing { place, ..start })]),
            Some(Descent::Through { map, reference }) if edge.hops < MAX_HOPS => self.route(Edge {
                text: &reference,
                holder: Node { file: start.file, id: map },
                standalone: start.standalone,
                hops: edge.hops + 1,
                ..edge
            }),
            _ => Ok(vec![Link::Nowhere]),
        }
    }

    fn anchored(&mut self, start: &Landing, name: &str) -> Result<Vec<Link>> {
        let scopes = self.scopes_of(start.file, start.standalone)?;
        let mut links = Vec::new();
        for place in scopes.anchored(start.place.id, name) {
            self.budget.keep(0)?;
            links.push(Link::Value(Landing { place: place.clone(), ..*start }));
        }
        Ok(if links.is_empty() { vec![Link::Nowhere] } else { links })
    }

    /// Only the first walk to a schema that stands alone knows where that is.
    fn scan_standalone(&mut self, site: &Cursor<'_>) -> Result {
        let Some(id) = site.standalone else { return Ok(()) };
        let root = Node { file: site.file, id };
        if self.scopes.contains_key(&root) {
            return Ok(());
        }
        let schema = site.ancestry().find(|cursor| cursor.value.id() == id);
        let pointer = schema.map(Cursor::pointer).unwrap_or_default();
        self.budget.keep(pointer.len())?;
        let place = Place { id, pointer: pointer.into(), is_in_list: true };
        let scopes = Scopes::of(self.files.value(root), place, self.budget)?;
        self.scopes.insert(root, scopes.into());
        Ok(())
    }

    /// The file must be parsed.
    fn scopes_of(&mut self, file: FileId, standalone: Option<Id>) -> Result<Rc<Scopes>> {
        let root = self.files.root(file);
        let node = Node { file, id: standalone.unwrap_or(root.id()) };
        if let Some(scopes) = self.scopes.get(&node) {
            return Ok(scopes.clone());
        }
        let scopes = Rc::new(Scopes::of(root, root_place(root), self.budget)?);
        self.scopes.insert(node, scopes.clone());
        Ok(scopes)
    }

    fn named(&mut self) -> Result<&HashMap<String, Vec<Landing>>> {
        if let Some(named) = self.named.take() {
            return Ok(self.named.insert(named));
        }
        let files = self.files;
        let mut named: HashMap<String, Vec<Landing>> = HashMap::new();
        for file in files.ids().filter(|&id| files[id].is_data() && files[id].document().is_ok()) {
            let scopes = self.scopes_of(file, None)?;
            for (name, places) in scopes.declarations().filter(|(it, _)| uri::is_only_a_name(it)) {
                let landing =
                    |place: &Place| Landing { file, place: place.clone(), standalone: None };
                named.entry(name.clone()).or_default().extend(places.iter().map(landing));
            }
        }
        Ok(self.named.insert(named))
    }
}

enum Descent {
    Found(Place),
    /// The pointer goes on in what the `$ref` of a map on its way names. This is that reference,
    /// extended.
    Through {
        map: Id,
        reference: String,
    },
}

fn descend(
    start: Value<'_>,
    place: &Place,
    fragment: &str,
    decode: fn(&str) -> String,
) -> Option<Descent> {
    let mut value = start;
    let mut way = place.pointer.to_string();
    let mut is_in_list = place.is_in_list;
    let mut rest = fragment;
    while !rest.is_empty() {
        let tokens = rest.strip_prefix('/')?;
        let (token, after) = tokens.split_at(tokens.find('/').unwrap_or(tokens.len()));
        let decoded = decode(token);
        let key = pointer::unescape(&decoded);
        let Some(child) = value.child(&key) else {
            let reference = value.get("$ref")?.as_str()?;
            let separator = if reference.contains('#') { "" } else { "#" };
            let reference = format!("{reference}{separator}{rest}");
            return Some(Descent::Through { map: value.id(), reference });
        };
        pointer::push(&mut way, &key);
        is_in_list |= value.kind() == Kind::List;
        value = child;
        rest = after;
    }
    Some(Descent::Found(Place { id: value.id(), pointer: way.into(), is_in_list }))
}

fn root_place(root: Value<'_>) -> Place {
    Place { id: root.id(), pointer: "".into(), is_in_list: false }
}

/// For a text that may also be a mere name.
pub(crate) fn looks_like_uri(text: &str) -> bool {
    text.contains(['/', '#', ':']) || has_data_extension(text)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The most references that one pointer may pass through.
const MAX_HOPS: usize = 16;
