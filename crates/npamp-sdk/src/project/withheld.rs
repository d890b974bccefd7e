//! What the guards of this machine have withheld of one pin, for `diff` and `status`. Everything here blocks.
//!
//! Only definitions enter it, and never a call's arguments or result.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_mcp::Definition;
use npamp_model::versioned;
use npamp_store::PrivateFile;
use serde::{Deserialize, Serialize};

use crate::secret::Secret;
use crate::{Result, Settings};

pub(super) struct Log(PrivateFile);

pub(crate) struct Sighting {
    /// The secret variable whose value has been taken out of it. It cannot then be approved.
    pub(super) repeats: Option<String>,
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
    repeats: Option<String>,
}

impl Sighting {
    pub(crate) fn now(mut definition: Definition, secrets: &[Secret]) -> Option<Self> {
        let mut repeats = None;
        for Secret { variable, value } in secrets {
            if definition.json().contains(value) {
                let hidden = definition.json().replace(value, "<hidden>");
                definition = Definition::parse(definition.member(), &hidden).ok()?;
                repeats = Some(variable.clone());
            }
        }
        Some(Self { repeats, definition, at: SystemTime::now() })
    }
}

impl Log {
    pub(super) fn of(root: &Path, name: &str, settings: &Settings) -> Result<Self> {
        Ok(Self(settings.state()?.project_file(root, &format!("withheld/{name}.json"))))
    }

    /// The latest first. What cannot be read is merely not offered, and the guard will note it again.
    pub(super) fn read(&self) -> Vec<Sighting> {
        let json = self.0.read().ok().flatten().unwrap_or_default();
        let stored: Stored = versioned::read(&json, VERSION).unwrap_or_default();
        let read = |StoredSighting { at, member, definition, repeats }| {
            let at = humantime::parse_rfc3339(&at).ok()?;
            let is_recent = at.elapsed().unwrap_or_default() < MAX_AGE;
            is_recent.then_some(Sighting {
                repeats,
                definition: Definition::parse(&member, &definition).ok()?,
                at,
            })
        };
        stored.withheld.into_iter().filter_map(read).collect()
    }

    pub(super) fn add(&self, sightings: Vec<Sighting>) -> Result<()> {
        let _turn = self.0.lock()?;
        let fresh: HashSet<_> = sightings.iter().map(|it| &it.definition).collect();
        let mut earlier = self.read();
        earlier.retain(|it| !fresh.contains(&it.definition));
        self.write(sightings.into_iter().chain(earlier))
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
        for Sighting { definition, at, repeats } in sightings.take(MAX_COUNT) {
            let Some(left) = room.checked_sub(definition.json().len()) else { continue };
            room = left;
            stored.withheld.push(StoredSighting {
                at: humantime::format_rfc3339_seconds(at).to_string(),
                member: definition.member().into(),
                definition: definition.json().into(),
                repeats,
            });
        }
        Ok(self.0.write(&versioned::write(&stored, VERSION))?)
    }
}

const VERSION: u32 = 1;
const MAX_COUNT: usize = 2000;
const MAX_SIZE: usize = 8 << 20;
const MAX_AGE: Duration = Duration::from_hours(7 * 24);
