//! `npamp.toml`, which people edit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table};

use super::pin::Declared;
use super::toml_file;
use crate::{PinError, Result};

pub(super) struct Manifest {
    path: PathBuf,
    /// With its comments.
    document: DocumentMut,
    pub(super) pins: BTreeMap<String, Declared>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    pin: BTreeMap<String, Declared>,
}

impl Manifest {
    pub(super) const NAME: &str = "npamp.toml";

    /// An absent file has no pins.
    pub(super) fn read(root: &Path) -> Result<Self> {
        let path = root.join(Self::NAME);
        let document = toml_file::read(&path)?.unwrap_or_default();
        let pins = Self::pins_in(&path, document.clone())?;
        let mut folded = BTreeSet::new();
        for (name, pin) in &pins {
            let malformed = |reason: String| toml_file::malformed(&path, &reason);
            pin.check(root).map_err(|reason| malformed(format!("pin {name}: {reason}")))?;
            if !folded.insert(name.to_ascii_lowercase()) {
                return Err(
                    malformed(format!("two pins are named {name}, in some letter case")).into()
                );
            }
        }
        Ok(Self { path, document, pins })
    }

    /// `path` is how messages name it.
    pub(super) fn pins_in(
        path: &Path,
        document: DocumentMut,
    ) -> Result<BTreeMap<String, Declared>> {
        let File { pin: pins } = toml_file::interpret(path, document)?;
        for name in pins.keys() {
            check_name(name).map_err(|error| toml_file::malformed(path, &error.to_string()))?;
        }
        Ok(pins)
    }

    /// Two names that differ only in case would share a folder on some file systems.
    pub(super) fn check_is_free(&self, name: &str) -> Result<(), PinError> {
        match self.pins.keys().find(|taken| taken.eq_ignore_ascii_case(name)) {
            Some(taken) => Err(PinError::Exists(taken.clone())),
            None => Ok(()),
        }
    }

    /// Adds a pin's table before the first whose name is later, and changes no other line.
    pub(super) fn add(&mut self, name: &str, pin: Declared) -> Result<()> {
        let mut table = toml_edit::ser::to_document(&pin)
            .expect("it has only strings, small integers and lists")
            .into_table();
        let pins = self.document.entry("pin").or_insert_with(|| {
            let mut pins = Table::new();
            pins.set_implicit(true);
            Item::Table(pins)
        });
        let Some(pins) = pins.as_table_mut() else {
            return Err(toml_file::malformed(
                &self.path,
                "to add a pin, write the others as [pin.NAME] tables",
            )
            .into());
        };
        table.set_implicit(false);
        table.set_position(make_room(pins, name));
        pins.insert(name, Item::Table(table));
        self.pins.insert(name.into(), pin);
        Ok(())
    }

    /// Removes a pin's table, and the comment on top of it if an empty line shows that to be its own.
    pub(super) fn remove(&mut self, name: &str) -> Result<()> {
        if self.pins.remove(name).is_none() {
            return Ok(());
        }
        let unfit =
            || toml_file::malformed(&self.path, "to remove a pin, write it as a [pin.NAME] table");
        let pins = self.document.get_mut("pin").and_then(Item::as_table_mut).ok_or_else(unfit)?;
        let gone = match pins.remove(name) {
            Some(Item::Table(gone)) if !gone.is_dotted() => gone,
            _ => return Err(unfit().into()),
        };
        let above = text_above(&gone);
        let lines: Vec<_> = above.split_inclusive('\n').collect();
        let end = lines.iter().rposition(|line| line.trim().is_empty()).unwrap_or(lines.len());
        let apart = lines[..end].concat();
        let tables = pins.iter_mut().filter_map(|(_, item)| item.as_table_mut());
        match tables
            .filter(|table| table.position() > gone.position())
            .min_by_key(|table| table.position())
        {
            Some(next) => {
                let is_first = apart.is_empty() && !above.starts_with(['\n', '\r']);
                let own = text_above(next);
                let own = if is_first { own.trim_start_matches(['\n', '\r']) } else { &own };
                next.decor_mut().set_prefix(format!("{apart}{own}"));
            }
            None => {
                let trailing = self.document.trailing().as_str().unwrap_or_default();
                self.document.set_trailing(format!("{apart}{trailing}"));
            }
        }
        Ok(())
    }

    pub(super) fn write(&self) -> Result<()> {
        toml_file::rewrite(&self.path, &self.document)
    }
}

/// The position for the table `name`. A comment moves with the table below it.
fn make_room(pins: &mut Table, name: &str) -> Option<isize> {
    let position = |item: &Item| item.as_table()?.position();
    let later =
        pins.iter().filter(|(other, _)| *other > name).filter_map(|(_, item)| position(item)).min();
    let Some(later) = later else {
        return pins.iter().filter_map(|(_, item)| position(item)).max().map(|last| last + 1);
    };
    for (_, item) in pins.iter_mut() {
        if let Some(table) = item.as_table_mut()
            && let Some(position) = table.position().filter(|position| *position >= later)
        {
            table.set_position(Some(position + 1));
            // It may have been the first, which has no empty line above it.
            let above = text_above(table);
            if position == later && !above.starts_with(['\n', '\r']) {
                table.decor_mut().set_prefix(format!("\n{above}"));
            }
        }
    }
    Some(later)
}

fn text_above(table: &Table) -> String {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().into()
}

/// A name is one plain segment of a path, and has no `@`, which starts a digest.
pub(super) fn check_name(name: &str) -> Result<(), PinError> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if name.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && name.len() <= MAX_NAME_LEN
        && name.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(PinError::Name(name.chars().take(MAX_NAME_LEN + 1).collect()))
}

const MAX_NAME_LEN: usize = 64;

/// A name for a pin that is like `text`.
pub(crate) fn name_like(text: &str) -> String {
    let plain =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '_' { letter } else { '-' };
    let dashed: String = text.chars().map(plain).collect();
    let candidates = [text, dashed.trim_matches(['-', '_'])];
    candidates.into_iter().find(|name| check_name(name).is_ok()).unwrap_or("api").into()
}
