//! Finding the skills that an installer has put into a project, to pin them where they are. Everything here blocks.

use std::path::Path;

use npamp_git::Address;
use npamp_hosts::Installed;
use npamp_store::read_file;

use super::manifest::name_like;
use super::pin::{Declared, Pin, PinSource, canonical};
use super::session::Session;
use super::toml_file;
use crate::report::Failed;
use crate::{Error, Misuse, Origin, PinError, Result};

/// One skill to pin.
pub(super) struct Adoption {
    pub(super) name: String,
    pub(super) pin: Pin,
    pub(super) declared: Declared,
    /// The commit that was installed, if the installer noted it.
    pub(super) commit: Option<String>,
    /// The name of its folder, if its lock does not say where in the repository that is.
    sought: Option<String>,
}

/// What the installers' locks of a project list.
#[derive(Default)]
pub(super) struct Found {
    pub(super) adoptions: Vec<Adoption>,
    pub(super) failures: Vec<Failed>,
    /// How many are pinned already.
    pub(super) pinned: usize,
}

impl Found {
    pub(super) fn in_project(session: &Session) -> Self {
        let mut found = Self::default();
        for lock in Installed::LOCKS.into_iter().filter(|lock| session.root.join(lock).exists()) {
            match read(&session.root, lock) {
                Ok(skills) => {
                    skills.into_iter().for_each(|skill| found.take(session, lock, &skill))
                }
                Err(error) => found.failures.push(Failed { pin: lock.into(), error }),
            }
        }
        found
    }

    fn take(&mut self, session: &Session, lock: &str, skill: &Installed) {
        let planned = self.adoptions.iter().map(|adoption| &adoption.declared);
        let mut kept_in = session.manifest.pins.values().chain(planned).flat_map(|pin| &pin.into);
        if kept_in
            .any(|path| skill.folders.iter().any(|folder| folder == path.trim_end_matches('/')))
        {
            self.pinned += 1;
            return;
        }
        match Adoption::of(session, skill) {
            Ok(adoption) => self.adoptions.push(adoption),
            Err(reason) => {
                let place = format!("the skill {:.100?} in {lock}", skill.name);
                self.failures.push(Failed {
                    pin: name_like(&skill.name),
                    error: PinError::Untouched { place, reason }.into(),
                });
            }
        }
    }
}

impl Adoption {
    fn of(session: &Session, skill: &Installed) -> Result<Self, String> {
        let from = skill.origin.as_ref().ok_or("it is not one skill from a git repository")?;
        let address = || {
            let address: Address = format!("git+{}", from.url).parse()?;
            let address = address.with_path(from.path.as_deref().unwrap_or_default())?;
            from.reference.as_ref().map_or(Ok(address.clone()), |it| address.with_reference(it))
        };
        let mut pin =
            Pin::from(PinSource::From(address().map_err(|error| error.to_string())?.into()));
        // An installer links the other hosts' folders to one copy.
        let folders = skill.folders.iter().map(|folder| session.root.join(folder));
        pin.into =
            folders.clone().filter_map(|folder| npamp_os::files::real_path(folder).ok()).collect();
        pin.into.sort();
        pin.into.dedup();
        if pin.into.is_empty() {
            pin.into.extend(folders.take(1));
        }
        let declared =
            Declared::new(pin.clone(), &session.root).map_err(|error| error.to_string())?;
        declared.check(&session.root)?;
        let sought = from.path.is_none().then(|| skill.name.clone());
        Ok(Self {
            name: name_like(&skill.name),
            pin,
            declared,
            commit: from.commit.clone(),
            sought,
        })
    }

    /// Its pin at the one folder that has its name, if `error` lists the folders of its repository.
    pub(super) fn narrowed(&self, error: &Error) -> Option<Pin> {
        let (Error::Misuse(Misuse::WhichFolder(origins)), Some(name)) = (error, &self.sought)
        else {
            return None;
        };
        let own = self.declared.address()?;
        let addresses = origins.iter().filter_map(|origin| origin.parse::<Address>().ok());
        let is_it =
            |it: &Address| it.url() == own.url() && npamp_model::path::split(it.path()).1 == name;
        let [only] = addresses.filter(is_it).collect::<Vec<_>>().try_into().ok()?;
        Some(Pin { source: PinSource::From(Origin::Git(only)), ..self.pin.clone() })
    }
}

fn read(root: &Path, lock: &str) -> Result<Vec<Installed>> {
    let untouched = |reason: String| PinError::Untouched { place: lock.into(), reason };
    let file = canonical(&root.join(lock))?;
    if !file.starts_with(root) || !file.is_file() {
        return Err(untouched("it is no file of the project".into()).into());
    }
    Ok(Installed::read(&read_file(&file, toml_file::MAX_LEN)?)
        .map_err(|error| untouched(error.to_string()))?)
}
