//! Pinning what an agent reads: `npamp.toml`, `npamp.lock` and `pinned/`.

mod choice;
mod consent;
mod editor;
mod lock;
mod manifest;
mod offer;
mod pin;
mod pinned;
mod review;
mod session;
mod state;
mod terms;
mod toml_file;
mod version;

use std::path::{Path, PathBuf};

pub use self::consent::Commands;
use self::editor::Editor;
pub(crate) use self::manifest::name_like;
use self::manifest::{Manifest, check_name};
use self::pin::canonical;
pub use self::pin::{Pin, PinSource};
pub use self::pinned::Pinned;
use self::review::Comparison;
use self::session::Session;
use self::state::State;
use crate::report::{Approved, Changes, Synced};
use crate::task::Waiter;
use crate::{Error, PinError, Result, Settings, task};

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
    comparison: Comparison,
}

impl Review {
    /// How it differs from what is approved.
    pub fn changes(&self) -> &Changes {
        &self.report
    }

    /// Says that the changes have been shown, so that [`Project::approve`] can take them.
    pub async fn keep(self) -> Result<Changes> {
        let Self { project, report, comparison } = self;
        project.edit(move |editor| comparison.keep(&editor.state)).await?;
        Ok(report)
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
        let (name, pin) = (name.to_owned(), pin.into());
        self.edit(move |editor| editor.add(&name, pin)).await
    }

    /// Makes `pinned/` match the lock, and fetches only what is missing or altered. It never changes the lock.
    pub async fn sync(&self, commands: Commands) -> Result<Vec<Synced>> {
        self.edit(move |editor| editor.sync(commands)).await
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
        let names = names.to_vec();
        let mut comparison = self.edit(move |editor| editor.review(names, commands)).await?;
        Ok(Review { project: self.clone(), report: comparison.take_report(), comparison })
    }

    /// What [`approve`](Self::approve) would take for these names. It is offline, and changes nothing.
    pub async fn pending(&self, names: &[String]) -> Result<Changes> {
        let names = names.to_vec();
        Ok(self.edit(move |editor| editor.pending(names)).await?.take_report())
    }

    /// Installs exactly what a diff showed for each `NAME` or `NAME@DIGEST`. It never fetches.
    ///
    /// A pin that has gone from `npamp.toml` is removed. Nothing changes unless each is understood.
    pub async fn approve(&self, choices: &[String]) -> Result<Vec<Approved>> {
        let choices = choices.to_vec();
        self.edit(move |editor| editor.approve(&choices)).await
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

    async fn edit<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Editor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { root, settings } = self.clone();
        Waiter::of(move |waiter| {
            let state = State::lock(&root, &settings)?;
            waiter.check_is_waiting()?;
            edit(&mut Editor { session: Session::read(root, settings)?, state, waiter })
        })
        .await
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { root, settings } = self.clone();
        task::blocking(move || read(&Session::read(root, settings)?)).await
    }
}
