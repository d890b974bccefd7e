//! The steps of a verb that may change a project, while other runs wait.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use npamp_diff::Change;
use npamp_store::FileSet;

use super::consent::Needs;
use super::lock::{Entry, is_view};
use super::offer::{self, Offer, Purpose};
use super::pin::Declared;
use super::pinned::{self, is_as_approved};
use super::session::Session;
use super::state::State;
use super::version::Version;
use crate::report::{Document, Offered, Synced};
use crate::{ErrorKind, PinError, Result, Settings, Warning, task};

/// Whether a pin may do what this machine has not allowed yet: run a command, send variables, read a
/// path outside the project, or reach a private address.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Commands {
    /// Only those that were allowed for this project before. Any other is [`PinError::Consent`].
    #[default]
    AllowedBefore,
    /// Those in `npamp.toml` now, which are then remembered as allowed.
    Allow,
}

pub(super) struct Turn {
    root: PathBuf,
    settings: Settings,
    held: Arc<Mutex<Held>>,
}

pub(super) struct Held {
    pub(super) session: Session,
    pub(super) state: State,
}

/// An offered version, and how it differs from the approved one.
pub(super) struct Compared {
    pub(super) offered: Offered,
    pub(super) changes: Vec<Change>,
    pub(super) version: Version,
    /// The digest of the approved version that it was compared with.
    pub(super) base: Option<String>,
}

impl Turn {
    pub(super) async fn take(root: PathBuf, settings: Settings) -> Result<Self> {
        task::blocking(move || {
            let state = State::lock(&root, &settings)?;
            let session = Session::read(root.clone(), settings.clone())?;
            Ok(Self { root, settings, held: Arc::new(Mutex::new(Held { session, state })) })
        })
        .await
    }

    /// Runs a step that touches files.
    pub(super) async fn step<T: Send + 'static>(
        &self,
        name: &str,
        step: impl FnOnce(&mut Held, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let held = self.held.clone();
        let name = name.to_owned();
        task::blocking(move || {
            step(&mut held.lock().unwrap_or_else(PoisonError::into_inner), &name)
        })
        .await
    }

    /// The one place where a pin's origin is reached, and so where consent is checked.
    pub(super) async fn fetch_from(
        &self,
        name: &str,
        pin: &Declared,
        commands: Commands,
        purpose: Purpose,
    ) -> Result<Offer> {
        let asked = pin.clone();
        let allowed = move |Held { session, state }: &mut Held, name: &str| {
            let needs = needs(name, &asked, session)?;
            for action in needs.actions {
                if commands == Commands::Allow {
                    state.allow(action.record)?;
                } else if !state.allows(&action.record)? {
                    return Err(PinError::Consent { actions: unallowed(session, state)? }.into());
                }
            }
            Ok((needs.is_private, session.lock.pins.get(name).cloned()))
        };
        let (is_private, approved) = self.step(name, allowed).await?;
        let mut settings = self.settings.clone();
        settings.is_public_only = !is_private;
        let offer = offer::fetch(&self.root, name, pin, approved, &settings, purpose).await;
        self.step(name, |held, _| held.session.refresh()).await?;
        offer
    }

    async fn fetch(&self, name: &str, commands: Commands, purpose: Purpose) -> Result<Offer> {
        let pin = self.step(name, |held, name| Ok(held.session.declared(name)?.clone())).await?;
        self.fetch_from(name, &pin, commands, purpose).await
    }

    /// Makes one pin's folder match `entry`, from what is here if that is enough.
    pub(super) async fn sync(
        &self,
        name: &str,
        entry: Entry,
        commands: Commands,
    ) -> Result<Synced> {
        let mend = |offer| {
            let entry = entry.clone();
            self.step(name, move |held, name| held.mend(name, &entry, offer))
        };
        if let Ok(mended) = mend(None).await? {
            return Ok(Synced { pin: name.into(), mended });
        }
        let offer = match (
            self.fetch(name, commands, Purpose::Restoring(None)).await,
            entry.expired_at(),
        ) {
            (Err(error), Some(expiry)) if error.kind() == ErrorKind::NotTrusted => {
                let while_valid = expiry - Duration::from_secs(1);
                self.fetch(name, commands, Purpose::Restoring(Some(while_valid))).await?
            }
            (offer, _) => offer?,
        };
        self.step(name, |held, name| held.session.check_not_revoked(name)).await?;
        let mut files = FileSet::default();
        for (path, octets) in offer.version.files.iter() {
            if !is_view(path) || entry.has_views() {
                files.insert(path.into(), octets.clone())?;
            }
        }
        let mended = mend(Some(files)).await?;
        let mended = mended.map_err(|Lacks(file)| PinError::Gone { name: name.into(), file })?;
        Ok(Synced { pin: name.into(), mended })
    }

    /// Fetches one pin, and compares it with what is approved.
    pub(super) async fn diff(&self, name: &str, commands: Commands) -> Result<Compared> {
        let offer = self.fetch(name, commands, Purpose::Review).await;
        self.step(name, move |Held { session, .. }, name| {
            // The fetch may have brought a revocation, even if it then failed.
            if let Some(signer) = session.revoked_signer(name)? {
                session.settings.events.warn(Warning::PinRevoked { name: name.into(), signer });
            }
            let Offer { version, main, .. } = offer?;
            Compared::new(session, name, version, main)
        })
        .await
    }
}

impl Compared {
    pub(super) fn new(
        session: &Session,
        name: &str,
        version: Version,
        main: Option<Document>,
    ) -> Result<Self> {
        let changes = session.changes(name, &version)?;
        let offered = Offered {
            pin: name.into(),
            digest: version.entry.digest(),
            changes: changes.len(),
            main,
        };
        Ok(Self { offered, changes, version, base: session.lock.pins.get(name).map(Entry::digest) })
    }
}

fn needs(name: &str, pin: &Declared, session: &Session) -> Result<Needs, PinError> {
    Needs::of(pin, &session.root).map_err(|reason| PinError::Invalid { name: name.into(), reason })
}

/// Each pin's action that needs consent. One consent covers all, so whoever gives it must see all.
fn unallowed(session: &Session, state: &State) -> Result<BTreeMap<String, String>> {
    let mut actions = BTreeMap::new();
    for (name, pin) in &session.manifest.pins {
        let mut words = Vec::new();
        for action in needs(name, pin, session)?.actions {
            if !state.allows(&action.record)? {
                words.push(action.words);
            }
        }
        if !words.is_empty() {
            actions.insert(name.clone(), words.join(" and "));
        }
    }
    Ok(actions)
}

/// The path of an approved file that is nowhere at hand.
struct Lacks(String);

impl Held {
    /// What was wrong and has been mended, out of the folder, a killed install and `offered`.
    fn mend(
        &self,
        name: &str,
        entry: &Entry,
        offered: Option<FileSet>,
    ) -> Result<Result<Vec<String>, Lacks>> {
        let Self { session, state } = self;
        if session.lock.pins.get(name) != Some(entry) {
            return Err(PinError::Overtaken(name.into()).into());
        }
        let inspection = session.inspect(name, entry)?;
        if !inspection.faults.is_empty() {
            let more = offered.map_or_else(|| state.unfinished_install(name), Ok)?;
            let files = match inspection.restore(&more) {
                Ok(files) => files,
                Err(_)
                    if is_as_approved(
                        &session.root,
                        entry,
                        &more,
                        &Entry::digests_of(&more),
                        &session.settings,
                    ) =>
                {
                    more
                }
                Err(file) => return Ok(Err(Lacks(file))),
            };
            pinned::install(&session.root, name, &files, Some(entry), &session.settings)?;
        }
        state.end_install(name)?;
        FileSet::remove(&FileSet::staging(&pinned::dir(&session.root, name)))?;
        pinned::write_attributes(&session.root)?;
        Ok(Ok(inspection.faults))
    }
}
