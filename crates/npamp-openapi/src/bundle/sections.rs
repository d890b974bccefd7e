//! Where a description keeps what it shares, and under which names.

use std::collections::{HashMap, HashSet};

use crate::context::{Context, Object};
use crate::output::{Output, Slot};

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Dialect {
    Swagger,
    OpenApi,
}

/// The keys that lead from the root to a section.
type Path = &'static [&'static str];

impl Dialect {
    pub(super) fn section(self, context: Context) -> Option<Path> {
        let Context::One(object) = context else { return None };
        Some(match (self, object) {
            (Self::Swagger, Object::Schema) => &["definitions"],
            (Self::Swagger, Object::Parameter) => &["parameters"],
            (Self::Swagger, Object::Response) => &["responses"],
            (Self::OpenApi, Object::Schema) => &["components", "schemas"],
            (Self::OpenApi, Object::Parameter) => &["components", "parameters"],
            (Self::OpenApi, Object::Response) => &["components", "responses"],
            (Self::OpenApi, Object::Example) => &["components", "examples"],
            (Self::OpenApi, Object::RequestBody) => &["components", "requestBodies"],
            (Self::OpenApi, Object::Header) => &["components", "headers"],
            (Self::OpenApi, Object::SecurityScheme) => &["components", "securitySchemes"],
            (Self::OpenApi, Object::Link) => &["components", "links"],
            (Self::OpenApi, Object::Callback) => &["components", "callbacks"],
            _ => return None,
        })
    }
}

pub(super) struct Sections {
    dialect: Dialect,
    opened: HashMap<Path, Section>,
    /// The names that no new entry may take.
    reserved: HashSet<String>,
}

struct Section {
    slot: Slot,
    names: HashSet<String>,
    /// The last number that was put after each name.
    suffixes: HashMap<String, usize>,
}

impl Sections {
    pub(super) fn new(dialect: Dialect) -> Self {
        Self { dialect, opened: HashMap::new(), reserved: HashSet::new() }
    }

    pub(super) fn reserve(&mut self, name: &str) {
        self.reserved.insert(name.into());
    }

    /// A new entry for a value of `context`, named as nearly like `wanted` as it can be.
    pub(super) fn add(
        &mut self,
        output: &mut Output<'_>,
        context: Context,
        wanted: &str,
    ) -> Result<Slot, String> {
        for path in self.dialect.section(context).into_iter().chain([FALLBACK]) {
            if !self.opened.contains_key(path)
                && let Some(section) = Section::open(output, path)?
            {
                self.opened.insert(path, section);
            }
            if let Some(section) = self.opened.get_mut(path) {
                let name = section.claim(wanted, &self.reserved);
                return output.add(section.slot, name.into());
            }
        }
        Err(format!("its {} is not a plain object", FALLBACK[0]))
    }
}

impl Section {
    /// Finds or makes the section. There is none if a `$ref` or no map stands on its path.
    fn open(output: &mut Output<'_>, path: Path) -> Result<Option<Self>, String> {
        let mut slot = Output::ROOT;
        for &key in path {
            slot = match output.member(slot, key) {
                Some(member) => member,
                None => output.add(slot, key.into())?,
            };
            if !output.is_plain_map(slot) {
                return Ok(None);
            }
        }
        let members = output.members(slot).unwrap_or_default();
        let names = members.iter().map(|&member| output.key(member).to_owned()).collect();
        Ok(Some(Self { slot, names, suffixes: HashMap::new() }))
    }

    fn claim(&mut self, wanted: &str, reserved: &HashSet<String>) -> String {
        // The characters that OpenAPI allows in a component's name.
        let allowed = |c: char| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' };
        let mut base: String = wanted.chars().take(MAX_NAME_LEN).map(allowed).collect();
        if base.is_empty() {
            base.push('_');
        }
        let suffix = self.suffixes.entry(base.clone()).or_insert(1);
        let mut name = base.clone();
        while reserved.contains(&name) || !self.names.insert(name.clone()) {
            *suffix += 1;
            name = format!("{base}-{suffix}");
        }
        name
    }
}

/// For a shared value that has no section in this dialect.
const FALLBACK: Path = &["x-bundled"];
const MAX_NAME_LEN: usize = 200;
