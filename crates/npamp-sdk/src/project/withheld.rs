//! What the guards of this machine have withheld of one pin, for `diff` and `status`. Everything here blocks.
//!
//! Only definitions enter it, and never a call's arguments or result.

use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_mcp::Definition;
use npamp_model::versioned;
use npamp_store::PrivateFile;
use serde::{Deserialize, Serialize};

use crate::{Result, Settings};

pub(super) struct Log(PrivateFile);

pub(super) struct Sighting {
    pub(super) definition: Definition,
    /// When it was last withheld.
    pub(super) at: SystemTime,
}

#[derive(Default, Deserialize, Serialize)]
struct Stored {
    /// The latest first.
    withheld: Vec<StoredSighting>,
}

#[derive(Deserialize, Serialize)]
struct StoredSighting {
    at: String,
    member: String,
    definition: String,
}

impl Log {
    pub(super) fn of(root: &Path, name: &str, settings: &Settings) -> Result<Self> {
        Ok(Self(settings.state()?.project_file(root, &format!("withheld/{name}.json"))))
    }

    /// The latest first. What cannot be read is merely not offered, and the guard will note it again.
    pub(super) fn read(&self) -> Vec<Sighting> {
        let json = self.0.read().ok().flatten().unwrap_or_default();
        let stored: Stored = versioned::read(&json, VERSION).unwrap_or_default();
        let read = |StoredSighting { at, member, definition }| {
            let at = humantime::parse_rfc3339(&at).ok()?;
            let is_recent = at.elapsed().unwrap_or_default() < MAX_AGE;
            is_recent.then_some(Sighting {
                definition: Definition::parse(&member, &definition).ok()?,
                at,
            })
        };
        stored.withheld.into_iter().filter_map(read).collect()
    }

    pub(super) fn add(&self, definitions: Vec<Definition>) -> Result<()> {
        let _turn = self.0.lock()?;
        let fresh: std::collections::HashSet<_> = definitions.iter().collect();
        let earlier: Vec<_> =
            self.read().into_iter().filter(|it| !fresh.contains(&it.definition)).collect();
        let at = SystemTime::now();
        self.write(
            definitions.into_iter().map(|definition| Sighting { definition, at }).chain(earlier),
        )
    }

    pub(super) fn retain(&self, is_kept: impl Fn(&Definition) -> bool) -> Result<()> {
        if self.read().is_empty() {
            return Ok(());
        }
        let _turn = self.0.lock()?;
        self.write(self.read().into_iter().filter(|it| is_kept(&it.definition)))
    }

    fn write(&self, sightings: impl Iterator<Item = Sighting>) -> Result<()> {
        let mut stored = Stored::default();
        let mut room = MAX_SIZE;
        for Sighting { definition, at } in sightings.take(MAX_COUNT) {
            let Some(left) = room.checked_sub(definition.json().len()) else { continue };
            room = left;
            stored.withheld.push(StoredSighting {
                at: humantime::format_rfc3339_seconds(at).to_string(),
                member: definition.member().into(),
                definition: definition.json().into(),
            });
        }
        Ok(self.0.write(&versioned::write(&stored, VERSION))?)
    }
}

const VERSION: u32 = 1;
const MAX_COUNT: usize = 2000;
const MAX_SIZE: usize = 8 << 20;
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
