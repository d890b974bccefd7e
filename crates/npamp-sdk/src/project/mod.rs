//! Pinning what an agent reads: `npamp.toml`, `npamp.lock` and `pinned/`.

mod adoption;
mod base;
mod choice;
mod consent;
mod editor;
mod errand;
mod forms;
mod hosts;
mod inspection;
mod lock;
mod manifest;
mod offer;
mod pin;
mod pinned;
mod places;
mod review;
mod session;
mod shortcuts;
mod state;
mod status;
mod terms;
mod toml_file;
mod version;
mod withheld;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use npamp_mcp::{Catalog, Registration};
use npamp_store::Locked;

pub use self::consent::Commands;
use self::editor::Editor;
pub use self::forms::Part;
pub use self::hosts::Plan;
pub(crate) use self::manifest::name_like;
use self::manifest::{Manifest, check_name};
use self::pin::canonical;
pub use self::pin::{Pin, PinSource};
pub use self::pinned::Pinned;
use self::review::Comparison;
use self::session::Session;
use self::state::State;
pub use self::status::status;
pub(crate) use self::withheld::Sighting;
use crate::origin::Shared;
use crate::report::{Approved, Changes, Failed, Guarded, Outcome, Synced, Updated};
use crate::task::Waiter;
use crate::{Error, PinError, Result, Settings, Url, capture, task};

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
    outcome: Outcome<Changes>,
    comparison: Comparison,
}

impl Review {
    /// How it differs from what is approved, and which pins could not be compared.
    pub fn outcome(&self) -> &Outcome<Changes> {
        &self.outcome
    }

    /// Says that the changes have been shown, so that [`Project::approve`] can take them.
    pub async fn keep(self) -> Result<Outcome<Changes>> {
        let Self { project, outcome, comparison } = self;
        project.edit(move |editor| comparison.keep(&editor.state)).await?;
        Ok(outcome)
    }

    /// Leaves nothing to approve.
    pub fn discard(self) -> Outcome<Changes> {
        self.outcome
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

    /// Finds the MCP servers in the hosts' files of this project and in the files `more`, and the skills in installers' locks.
    pub async fn plan(&self, more: &[PathBuf]) -> Result<Plan> {
        let more = more.to_vec();
        self.read(move |session| Plan::new(session, &more)).await
    }

    /// Runs the plan's [actions](Plan::actions), pins each server, and puts the guard in front of its entries.
    ///
    /// A server that fails is left as it was. `program` is the path of `npamp`, for files outside the project.
    pub async fn init(&self, plan: Plan, program: &Path) -> Result<Outcome<Vec<Guarded>>> {
        let program = program.to_owned();
        self.edit(move |editor| editor.init(plan, &program)).await
    }

    /// As [`mcp::login`](crate::mcp::login), for the server of the pin `name`.
    pub async fn login(
        &self,
        name: &str,
        commands: Commands,
        registration: &Registration,
        browse: impl FnOnce(&Url),
    ) -> Result<()> {
        let name = name.to_owned();
        let (url, settings) = self.edit(move |editor| editor.remote(&name, commands)).await?;
        Ok(npamp_mcp::login(&url, registration, &capture::config(&settings), browse).await?)
    }

    /// Makes `pinned/` match the lock, and fetches only what is missing or altered. It never changes the lock.
    pub async fn sync(&self, commands: Commands) -> Result<Vec<Synced>> {
        self.sync_pins(&[], commands).await?.whole(&self.settings.events)
    }

    /// As [`sync`](Self::sync) for these pins, or for all, with what came of each.
    pub async fn sync_pins(
        &self,
        names: &[String],
        commands: Commands,
    ) -> Result<Outcome<Vec<Synced>>> {
        let names = names.to_vec();
        self.edit(move |editor| editor.sync(names, commands)).await
    }

    /// Checks each pinned file against the lock, and that no other has been added. It is offline.
    ///
    /// All that it changes is to remove Python's bytecode from a pin.
    pub async fn check(&self) -> Result<Vec<Synced>> {
        self.check_pins(&[]).await?.whole(&self.settings.events)
    }

    /// As [`check`](Self::check) for these pins, or for all, with what came of each.
    pub async fn check_pins(&self, names: &[String]) -> Result<Outcome<Vec<Synced>>> {
        let names = names.to_vec();
        self.read(move |session| {
            pinned::require_no_link(&session.root)?;
            let mut failures =
                if names.is_empty() { session.stray_failures()? } else { Vec::new() };
            let mut checked = Vec::new();
            for pin in session.select(names)? {
                match session.check(&pin).and_then(|intact| intact.remove_bytecode()) {
                    Ok(()) => checked.push(Synced { pin, mended: Vec::new() }),
                    Err(error) => failures.push(Failed { pin, error }),
                }
            }
            Ok(Outcome::new(checked, failures))
        })
        .await
    }

    /// Fetches and verifies what is offered now for these pins, or for all, and keeps each for [`approve`](Self::approve).
    ///
    /// If one fails, none is kept, since the caller gets no changes to show.
    pub async fn diff(&self, names: &[String], commands: Commands) -> Result<Changes> {
        let review = self.review(names, commands).await?;
        let outcome = if review.outcome.failures.is_empty() {
            review.keep().await?
        } else {
            review.discard()
        };
        outcome.whole(&self.settings.events)
    }

    /// As [`diff`](Self::diff) in two steps, and one pin's failure hides nothing of the others.
    pub async fn review(&self, names: &[String], commands: Commands) -> Result<Review> {
        let names = names.to_vec();
        let mut comparison = self.edit(move |editor| editor.review(names, commands)).await?;
        Ok(Review { project: self.clone(), outcome: comparison.take_report(), comparison })
    }

    /// How these pins, or all, differ from what git has at `revision`. It is offline, and changes nothing.
    ///
    /// It also shows the pins that are new or gone, and changes of origin or policy.
    pub async fn diff_base(&self, revision: &str, names: &[String]) -> Result<Outcome<Changes>> {
        let (revision, names) = (revision.to_owned(), names.to_vec());
        self.read(move |session| base::compare(session, &revision, &names)).await
    }

    /// Compares these pins, or all, shows `ask` the changes of each, and approves those that it agrees to.
    ///
    /// A renewal of the same documents is taken without a question.
    pub async fn update(
        &self,
        names: &[String],
        commands: Commands,
        mut ask: impl FnMut(&str, &Changes) -> io::Result<bool>,
    ) -> Result<Outcome<Updated>> {
        let review = self.review(names, commands).await?;
        let all = &review.outcome.done;
        let mut declined =
            BTreeSet::from_iter(all.changes.iter().filter_map(|change| change.pin.clone()));
        let mut choices = Vec::new();
        for name in declined.clone() {
            let changes = all.of_pin(&name);
            if ask(&name, &changes).map_err(Error::System)? {
                declined.remove(&name);
                choices.push(changes.candidates.first().map_or(name, ToString::to_string));
            }
        }
        choices.extend(all.candidates.iter().filter(|it| it.is_renewal).map(ToString::to_string));
        let failures = review.keep().await?.failures;
        let approved = self.approve(&choices).await?;
        Ok(Outcome::new(Updated { approved, declined: declined.into_iter().collect() }, failures))
    }

    /// Takes these pins out of `npamp.toml`, the lock and `pinned/`, and their guards out of the hosts' files.
    ///
    /// Nothing changes unless each is known.
    pub async fn remove(&self, names: &[String]) -> Result<Vec<Approved>> {
        let names = names.to_vec();
        self.edit(move |editor| editor.remove_all(names)).await
    }

    /// What [`approve`](Self::approve) would take for these names. It is offline, and changes nothing.
    pub async fn pending(&self, names: &[String]) -> Result<Changes> {
        self.pending_part(names, &Part::default()).await
    }

    /// What [`approve_part`](Self::approve_part) would take.
    pub async fn pending_part(&self, names: &[String], part: &Part) -> Result<Changes> {
        let (names, part) = (names.to_vec(), part.clone());
        Ok(self.edit(move |editor| editor.pending(&names, &part)).await?.take_report().done)
    }

    /// Installs exactly what a diff showed for each `NAME` or `NAME@DIGEST`. It never fetches.
    ///
    /// A pin that has gone from `npamp.toml` is removed. Nothing changes unless each is understood.
    pub async fn approve(&self, choices: &[String]) -> Result<Vec<Approved>> {
        self.approve_part(choices, &Part::default()).await
    }

    /// As [`approve`](Self::approve), for some of an MCP server's items, or in place of their earlier forms.
    pub async fn approve_part(&self, choices: &[String], part: &Part) -> Result<Vec<Approved>> {
        let (choices, part) = (choices.to_vec(), part.clone());
        self.edit(move |editor| editor.approve(&choices, &part)).await
    }

    /// A pin's approved documents, checked against the lock. It is offline, and needs no state.
    pub async fn load(&self, name: &str) -> Result<Pinned> {
        let name = name.to_owned();
        self.read_between_approvals(move |session| session.load(&name)).await
    }

    /// What a guard lets through of the pin `name`.
    pub(crate) async fn catalog(&self, name: &str) -> Result<Catalog> {
        let name = name.to_owned();
        self.read_between_approvals(move |session| forms::load(session, &name)).await
    }

    pub(crate) async fn keep_withheld(&self, name: &str, sightings: Vec<Sighting>) -> Result<()> {
        let log = withheld::Log::of(&self.root, name, &self.settings)?;
        task::blocking(move || log.add(sightings)).await
    }

    /// The files that say what is approved, and what has been revoked.
    pub(crate) fn records(&self) -> impl Iterator<Item = PathBuf> {
        let own = [Manifest::NAME, lock::Lock::NAME].map(|name| self.root.join(name));
        own.into_iter().chain(self.settings.state().ok().map(|home| home.revocations_path()))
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
            let mut session = Session::read(root, settings)?;
            session.settings.shared = Some(Shared::of(session.git_folders()).into());
            edit(&mut Editor { session, state, waiter })
        })
        .await
    }

    /// An approval writes the lock before the folder. What fails between the two is tried again after it.
    async fn read_between_approvals<T: Send + 'static>(
        &self,
        read: impl Fn(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read(move |session| {
            read(session).or_else(|_| {
                let _no_writer = Locked::folder(&session.root, session.settings.timeout);
                read(&Session::read(session.root.clone(), session.settings.clone())?)
            })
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
