//! Pinning what an agent reads: `npamp.toml`, `npamp.lock` and `pinned/`.

mod choice;
mod consent;
mod loaded;
mod lock;
mod manifest;
mod name;
mod offer;
mod pin;
mod pinned;
mod review;
mod session;
mod state;
mod terms;
mod toml_file;
mod turn;
mod version;

use std::path::{Path, PathBuf};

pub use self::loaded::Pinned;
use self::manifest::Manifest;
use self::name::check_name;
pub(crate) use self::name::name_like;
use self::offer::{Offer, Purpose};
use self::pin::{Declared, canonical};
pub use self::pin::{Pin, PinSource};
use self::session::Session;
pub use self::turn::Commands;
use self::turn::{Compared, Held, Turn};
use crate::report::{Approved, Changes, Synced};
use crate::{Error, PinError, Result, Settings, Warning, task};

/// A folder with an `npamp.toml`, whose pins change only when a diff of them has been approved.
///
/// Its files are untrusted input, and a pin's policy comes from them alone.
#[derive(Clone)]
pub struct Project {
    /// Canonical.
    root: PathBuf,
    settings: Settings,
}

/// What the origins offer now. None of it can be approved until it is [kept](Self::keep).
pub struct Review {
    project: Project,
    report: Changes,
    candidates: Vec<Compared>,
}

impl Review {
    /// How it differs from what is approved.
    pub fn changes(&self) -> &Changes {
        &self.report
    }

    /// Says that the changes have been shown, so that [`Project::approve`] can take them.
    pub async fn keep(self) -> Result<Changes> {
        let Self { project, report, candidates } = self;
        let keep = move |Held { state, .. }: &mut Held, _: &str| {
            for Compared { offered, version, base, .. } in candidates {
                state.keep_shown(&offered.pin, &version, base)?;
            }
            Ok(report)
        };
        project.turn().await?.step("", keep).await
    }
}

impl Project {
    /// The nearest folder with an `npamp.toml`, going up from `start`.
    pub fn find(start: impl AsRef<Path>) -> Result<Self> {
        let start = canonical(start.as_ref())?;
        let root =
            start.ancestors().find(|dir| dir.join(Manifest::NAME).symlink_metadata().is_ok());
        let root = root.ok_or_else(|| PinError::NoProject(start.clone()))?;
        Ok(Self { root: root.into(), settings: Settings::default() })
    }

    /// As [`find`](Self::find), or else a new project in `start`, which its first pin creates.
    pub fn find_or_new(start: impl AsRef<Path>) -> Result<Self> {
        match Self::find(start) {
            Err(Error::Pin(PinError::NoProject(root))) => {
                Ok(Self { root, settings: Settings::default() })
            }
            outcome => outcome,
        }
    }

    /// Replaces the default settings. Of these, a pin uses none that bears on trust.
    pub fn with_settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// The folder that has the project's files.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Fetches and verifies what the origin offers now, and approves that as the pin `name`.
    ///
    /// A URL's query, or a command that seems to hold a secret, is refused, since `npamp.toml` would hold it too.
    pub async fn add(&self, name: &str, pin: impl Into<Pin>) -> Result<Approved> {
        check_name(name)?;
        let pin = pin.into();
        let turn = self.turn().await?;
        let declare = move |Held { session, .. }: &mut Held, name: &str| {
            session.check_is_free(name)?;
            let keep_query = pin.keep_query;
            let declared = Declared::new(pin, &session.root)?;
            declared
                .check(&session.root)
                .map_err(|reason| PinError::Invalid { name: name.into(), reason })?;
            declared.check_no_secret(name, keep_query)?;
            Ok(declared)
        };
        let declared = turn.step(name, declare).await?;
        let Offer { version, main, data } =
            turn.fetch_from(name, &declared, Commands::Allow, Purpose::Adding).await?;
        let approve = move |Held { session, state }: &mut Held, name: &str| {
            let _writing = session.lock_and_refresh()?;
            session.add(state, name, declared, version)
        };
        let approved = turn.step(name, approve).await?;
        data.into_iter().for_each(|it| self.settings.events.warn(Warning::DataReference(it)));
        Ok(Approved { main, ..approved })
    }

    /// Makes `pinned/` match the lock, and fetches only what is missing or altered. It never changes the lock.
    pub async fn sync(&self, commands: Commands) -> Result<Vec<Synced>> {
        let turn = self.turn().await?;
        let entries = turn.step("", |Held { session, .. }, _| {
            let entries = session.all_approved()?;
            session.remove_strays()?;
            Ok(entries)
        });
        let mut synced = Vec::new();
        for (name, entry) in entries.await? {
            let outcome = turn.sync(&name, entry, commands).await;
            synced.push(outcome.inspect_err(|error| self.blame(&name, error))?);
        }
        Ok(synced)
    }

    /// Checks each file of `pinned/` against the lock, and that no other has been added. It is offline.
    pub async fn check(&self) -> Result<Vec<Synced>> {
        self.read(|session| {
            let mut faults = session.stray_faults()?;
            let mut checked = Vec::new();
            for (name, entry) in session.all_approved()? {
                faults.extend(session.inspect(&name, &entry)?.faults);
                checked.push(Synced { pin: name, mended: Vec::new() });
            }
            if faults.is_empty() { Ok(checked) } else { Err(pinned::mismatch(faults).into()) }
        })
        .await
    }

    /// Fetches and verifies what is offered now for these pins, or for all, and keeps each for [`approve`](Self::approve).
    ///
    /// If one fails, none is kept, since the caller gets no changes to show.
    pub async fn diff(&self, names: &[String], commands: Commands) -> Result<Changes> {
        self.review(names, commands).await?.keep().await
    }

    /// As [`diff`](Self::diff), for a caller whose showing of the changes may fail.
    pub async fn review(&self, names: &[String], commands: Commands) -> Result<Review> {
        let turn = self.turn().await?;
        let asked = names.to_vec();
        let (declared, removed) =
            turn.step("", move |Held { session, .. }, _| session.sort_out(asked)).await?;
        let mut candidates = Vec::new();
        for name in declared {
            let outcome = turn.diff(&name, commands).await;
            candidates.push(outcome.inspect_err(|error| self.blame(&name, error))?);
        }
        Ok(Review { project: self.clone(), report: report(&removed, &mut candidates), candidates })
    }

    /// What [`approve`](Self::approve) would take for these names. It is offline, and changes nothing.
    pub async fn pending(&self, names: &[String]) -> Result<Changes> {
        let names = names.to_vec();
        let compare = move |Held { session, state }: &mut Held, _: &str| {
            let mut removed = Vec::new();
            let mut candidates = Vec::new();
            for name in names {
                match session.choose(state, &name, None)? {
                    Some(version) => candidates.push(Compared::new(session, &name, version, None)?),
                    None => removed.push(name),
                }
            }
            Ok(report(&removed, &mut candidates))
        };
        self.turn().await?.step("", compare).await
    }

    /// Installs exactly what a diff showed for each `NAME` or `NAME@DIGEST`. It never fetches.
    ///
    /// A pin that has gone from `npamp.toml` is removed. Nothing changes unless each is understood.
    pub async fn approve(&self, choices: &[String]) -> Result<Vec<Approved>> {
        let choices = choices.to_vec();
        let approve = move |Held { session, state }: &mut Held, _: &str| {
            let _writing = session.lock_and_refresh()?;
            let mut chosen = std::collections::BTreeMap::new();
            for choice in &choices {
                let (name, digest) = choice
                    .split_once('@')
                    .map_or((&choice[..], None), |(name, digest)| (name, Some(digest)));
                if chosen.insert(name, session.choose(state, name, digest)?).is_some() {
                    return Err(PinError::Invalid {
                        name: name.into(),
                        reason: "it is named twice".into(),
                    }
                    .into());
                }
            }
            let mut approved = Vec::new();
            for (name, version) in chosen {
                approved.push(match version {
                    Some(version) => {
                        session.warn_of(name, &version.entry);
                        session.install(state, name, version)?
                    }
                    None => session.remove(state, name)?,
                });
            }
            Ok(approved)
        };
        self.turn().await?.step("", approve).await
    }

    /// A pin's approved documents, checked against the lock. It is offline, and needs no state.
    pub async fn load(&self, name: &str) -> Result<Pinned> {
        let name = name.to_owned();
        self.read(move |session| session.load(&name)).await
    }

    /// The files that say what is approved.
    pub(crate) fn records(&self) -> [PathBuf; 2] {
        [Manifest::NAME, lock::Lock::NAME].map(|name| self.root.join(name))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// An origin's error does not say whose origin it is.
    fn blame(&self, name: &str, error: &Error) {
        if !matches!(error, Error::Pin(_)) {
            self.settings.events.warn(Warning::PinFailed(name.into()));
        }
    }

    async fn turn(&self) -> Result<Turn> {
        Turn::take(self.root.clone(), self.settings.clone()).await
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { root, settings } = self.clone();
        task::blocking(move || read(&Session::read(root, settings)?)).await
    }
}

/// It takes the changes out of `candidates`.
fn report(removed: &[String], candidates: &mut [Compared]) -> Changes {
    let mut report = Changes::new(removed.iter().map(|name| review::removal(name)).collect());
    for candidate in candidates {
        report.candidates.push(candidate.offered.clone());
        report.changes.append(&mut candidate.changes);
    }
    report.changes.sort_by_key(|change| change.class);
    report
}
