//! A server's definitions, as `tools.json` holds them, and what an approval makes of them.
//!
//! Each item has the form that the last capture gave, and any number of other forms: those of another
//! revision, machine or host, and earlier ones. The guard passes them all alike. The difference is
//! for review: only an item that was captured can be missed by a later capture.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::excerpt;
use crate::item::{Definition, Form, Item, Kind};
use crate::json::{self, Json};
use crate::spelling::{self, Style};
use crate::{Error, message, protocol};

/// What `tools.json` holds. The default has nothing.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Catalog {
    items: BTreeMap<Item, Forms>,
    denied: Vec<String>,
}

/// There is at least one.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
struct Forms {
    captured: Option<Form>,
    /// The latest first.
    others: Vec<Form>,
}

impl Catalog {
    /// The most forms that an approval keeps of one item.
    pub const MAX_FORMS: usize = 16;

    /// Reads the octets of `tools.json`.
    pub fn read(octets: &[u8]) -> Result<Self, Error> {
        Self::read_json(octets).map_err(|cause| Error::Catalog(Box::new(cause)))
    }

    /// The octets of `tools.json`, unless they pass `limit`.
    pub fn to_json(&self, limit: usize) -> Result<Vec<u8>, Error> {
        let mut captured = Vec::new();
        let mut others = Vec::new();
        for kind in Kind::ALL {
            let forms = || self.of_kind(kind).map(|(_, forms)| forms);
            let own: Vec<_> = forms().flat_map(|it| &it.captured).map(|it| &it.text[..]).collect();
            let more: Vec<_> = forms().flat_map(|it| &it.others).map(|it| &it.text[..]).collect();
            let value = match kind.list() {
                None => own.first().map(ToString::to_string),
                Some(_) => (kind == Kind::Tool || !own.is_empty()).then(|| json::array(&own)),
            };
            captured.extend(value.map(|value| (kind.member(), value)));
            others.extend((!more.is_empty()).then(|| (kind.member(), json::array(&more))));
        }
        if !others.is_empty() {
            captured.push((OTHER_FORMS, object(&others)));
        }
        let document = spelling::parse(&object(&captured))?;
        Ok(spelling::write(document.root(), Style::Pretty, limit)?.into_bytes())
    }

    /// Has a guard withhold the items of these [names](Item::is_named), whatever they say.
    #[must_use]
    pub fn denying(self, names: &[String]) -> Self {
        Self { denied: names.to_vec(), ..self }
    }

    /// Those of the denied names that no item has.
    pub fn idle_denials(&self) -> impl Iterator<Item = &str> {
        let is_idle = |name: &&String| !self.items.keys().any(|item| item.is_denied_by(name));
        self.denied.iter().filter(is_idle).map(String::as_str)
    }

    /// Whether an item is denied.
    pub fn denies(&self, item: &Item) -> bool {
        self.denied.iter().any(|name| item.is_denied_by(name))
    }

    /// Whether it has this form of the item, and does not deny it.
    pub fn approves(&self, Definition { item, form }: &Definition) -> bool {
        self.items.get(item).is_some_and(|forms| forms.has(form)) && !self.denies(item)
    }

    /// Adds a form that was seen otherwise than by a capture, while there is room.
    pub fn add_other(&mut self, Definition { item, form }: Definition) {
        let forms = self.items.entry(item).or_default();
        if !forms.has(&form) && forms.all().count() < Self::MAX_FORMS {
            forms.others.push(form);
        }
    }

    /// What approving `offered` gives: its forms are added, and the earlier ones stay. Denied items stay as they are.
    #[must_use]
    pub fn joined(&self, offered: &Self) -> Self {
        let mut next = self.clone();
        for item in offered.items.keys().filter(|item| !self.denies(item)) {
            next.items.entry(item.clone()).or_default();
        }
        for (item, forms) in next.items.iter_mut().filter(|(item, _)| !self.denies(item)) {
            forms.join(offered.items.get(item).unwrap_or(&Forms::default()));
        }
        next
    }

    /// `offered`, less each form that this lacks.
    #[must_use]
    pub fn narrowed_to(&self, offered: &Self) -> Self {
        let mut narrowed = offered.clone();
        narrowed.items.retain(|item, forms| {
            let is_here = |form: &Form| self.items.get(item).is_some_and(|own| own.has(form));
            forms.captured.take_if(|form| !is_here(form));
            forms.others.retain(is_here);
            forms.all().next().is_some()
        });
        narrowed
    }

    /// The items of which `next` says anything else.
    pub fn differing<'a>(&'a self, next: &'a Self) -> Vec<&'a Item> {
        let gone = self.items.keys().filter(|item| !next.items.contains_key(item));
        let changed = next.items.iter().filter(|(item, forms)| self.items.get(item) != Some(forms));
        changed.map(|(item, _)| item).chain(gone).collect()
    }

    /// Takes what `next` says of one item.
    pub fn take_from(&mut self, next: &Self, item: &Item) {
        match next.items.get(item) {
            Some(forms) => self.items.insert(item.clone(), forms.clone()),
            None => self.items.remove(item),
        };
    }

    /// The items with forms that `next` lacks, other than those that [`stages`](Self::stages) show as replaced or gone.
    pub fn losing_forms<'a>(&'a self, next: &'a Self) -> impl Iterator<Item = &'a Item> {
        let loses = |(item, forms): &(&Item, &Forms)| {
            let is_kept = |form| next.items.get(item).is_some_and(|it| it.has(form));
            !forms.others.iter().all(is_kept)
        };
        self.items.iter().filter(loses).map(|(item, _)| item)
    }

    /// The way from this to `next`, as catalogs with one form of each item.
    ///
    /// Comparing each with the one before shows every new form beside a known one, and every item that is gone.
    pub fn stages(&self, next: &Self) -> Vec<Self> {
        let nothing = Forms::default();
        let mut ways = Vec::new();
        for item in BTreeSet::from_iter(self.items.keys().chain(next.items.keys())) {
            let [old, new] =
                [self, next].map(|catalog| catalog.items.get(item).unwrap_or(&nothing));
            let mut way = vec![old.all().next()];
            way.extend(new.all().filter(|form| !old.has(form)).map(Some));
            if way.len() == 1 {
                // It stays, is gone, or goes back to a form that is approved already.
                way = vec![old.captured.as_ref(), old.captured.as_ref().and(new.captured.as_ref())];
            }
            ways.push((item, way));
        }
        let count = ways.iter().map(|(_, way)| way.len()).max().unwrap_or(0);
        let stage = |number: usize| {
            let items = ways.iter().filter_map(|(item, way)| {
                let captured = Some(way[number.min(way.len() - 1)]?.clone());
                Some(((*item).clone(), Forms { captured, others: Vec::new() }))
            });
            Self { items: items.collect(), denied: Vec::new() }
        };
        (0..count).map(stage).collect()
    }

    pub(crate) fn allows(&self, item: &Item) -> bool {
        self.items.contains_key(item) && !self.denies(item)
    }

    /// The JSON that stands in for a text of the server's that is not approved.
    pub(crate) fn captured_text(&self, kind: Kind) -> Option<&str> {
        let item = Item::single(kind);
        let forms = self.items.get(&item).filter(|_| !self.denies(&item))?;
        forms.captured.as_ref().map(|form| &form.text[..])
    }

    /// Adds what a capture found. Servers do list two prompts or templates under one name.
    pub(crate) fn add_captured(&mut self, definition: Definition) -> Result<(), Error> {
        let Definition { item, form } = definition;
        match self.items.get(&item) {
            None => _ = self.items.insert(item, Forms { captured: Some(form), others: Vec::new() }),
            Some(_) if item.kind == Kind::Tool => {
                return Err(Error::RepeatedTool(excerpt(&item.name)));
            }
            Some(_) => self.add_other(Definition { item, form }),
        }
        Ok(())
    }

    /// Adds what a capture in another revision found.
    pub(crate) fn add_era(&mut self, era: Self) {
        for (item, Forms { captured, others }) in era.items {
            for form in captured.into_iter().chain(others) {
                self.add_other(Definition { item: item.clone(), form });
            }
        }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&Item, &Forms)> {
        self.items.iter().filter(move |(item, _)| item.kind == kind)
    }

    fn read_json(octets: &[u8]) -> Result<Self, Error> {
        let json = message::parse_unambiguous(octets)?;
        if !json.get(Kind::Tool.member()).is_some_and(Json::is_array) {
            return Err(Error::Malformed("there is no array of tools"));
        }
        let mut catalog = Self::default();
        for kind in Kind::ALL {
            let Some(value) = json.get(kind.member()) else { continue };
            let single = kind.list().is_none().then_some(value);
            for captured in single.into_iter().chain(value.items()) {
                catalog.add_captured(Definition::read(kind, captured)?)?;
            }
        }
        let Some(others) = json.get(OTHER_FORMS) else { return Ok(catalog) };
        for kind in Kind::ALL {
            for other in others.get(kind.member()).into_iter().flat_map(Json::items) {
                catalog.add_other(Definition::read(kind, other)?);
            }
        }
        Ok(catalog)
    }
}

impl Forms {
    fn all(&self) -> impl Iterator<Item = &Form> {
        self.captured.iter().chain(&self.others)
    }

    fn has(&self, form: &Form) -> bool {
        self.all().any(|known| known == form)
    }

    fn join(&mut self, offered: &Self) {
        let is_missed = offered.captured.is_none() && self.captured.is_some();
        if !is_missed && offered.all().all(|form| self.has(form)) {
            return;
        }
        let earlier = std::mem::replace(self, offered.clone());
        self.others.extend(earlier.all().filter(|form| !offered.has(form)).cloned());
        self.others.truncate(Catalog::MAX_FORMS - usize::from(self.captured.is_some()));
    }
}

fn object(members: &[(&str, String)]) -> String {
    let members: Vec<_> = members.iter().map(|(key, value)| (*key, Some(&value[..]))).collect();
    protocol::object(&members)
}

const OTHER_FORMS: &str = "otherForms";
