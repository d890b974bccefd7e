//! The steps of a verb that may change a project, while other runs wait.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use npamp_diff::Change;
use npamp_store::FileSet;

use super::lock::Entry;
use super::offer::{self, Offer, Purpose};
use super::pinned::{self, is_as_approved};
use super::review;
use super::session::Session;
use super::state::State;
use super::version::Version;
use crate::report::{Offered, Synced};
use crate::{ErrorKind, PinError, Result, Settings, Warning, task};

/// Whether a pin may run a command, or send variables, that this machine has not allowed yet.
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
    pub(super) async fn fetch(
        &self,
        name: &str,
        commands: Commands,
        purpose: Purpose,
    ) -> Result<Offer> {
        let allowed = move |Held { session, state }: &mut Held, name: &str| {
            let pin = session.declared(name)?.clone();
            match pin.action() {
                Some(action) if commands == Commands::Allow => state.allow(action)?,
                Some(action) if !state.allows(&action)? => {
                    return Err(PinError::Consent { actions: unallowed(session, state)? }.into());
                }
                _ => {}
            }
            Ok(pin)
        };
        let pin = self.step(name, allowed).await?;
        offer::fetch(&self.root, name, &pin, &self.settings, purpose).await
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
        let mended = mend(Some(offer.version.files)).await?;
        let mended = mended.map_err(|Lacks(file)| PinError::Gone { name: name.into(), file })?;
        Ok(Synced { pin: name.into(), mended })
    }

    /// Fetches one pin, and compares it with what is approved.
    pub(super) async fn diff(&self, name: &str, commands: Commands) -> Result<Compared> {
        let offer = self.fetch(name, commands, Purpose::Approval).await;
        self.step(name, move |Held { session, .. }, name| {
            // The fetch may have brought a revocation, even if it then failed.
            let revoked = session.revoked_signer(name)?;
            if let Some(signer) = revoked {
                session.settings.events.warn(Warning::PinRevoked { name: name.into(), signer });
            }
            let Offer { version, main } = offer?;
            let entry = session.lock.pins.get(name);
            let mut baseline = None;
            if let Some(entry) = entry {
                session.check_successor(name, entry, &version.entry)?;
                baseline = session.inspect(name, entry)?.baseline(&version);
                // An edited lock may give them a mapping that cannot read them.
                baseline = baseline.filter(|baseline| baseline.bundle(&session.settings).is_ok());
                if baseline.is_none() {
                    session.settings.events.warn(Warning::BaselineLost(name.into()));
                }
            }
            let mut changes =
                review::changes(name, entry, baseline.as_ref(), &version, &session.settings)?;
            changes.extend(revoked.map(|signer| review::revocation(name, signer, &version.entry)));
            let digest = version.entry.digest();
            let offered = Offered { pin: name.into(), digest, changes: changes.len(), main };
            Ok(Compared { offered, changes, version })
        })
        .await
    }

    /// From now on `version` can be approved.
    pub(super) async fn keep_shown(&self, name: &str, version: Version) -> Result<()> {
        self.step(name, move |Held { session, state }, name| {
            state.keep_shown(name, &version, session.lock.pins.get(name).map(Entry::digest))
        })
        .await
    }
}

/// Each pin's action that needs consent. One consent covers all, so whoever gives it must see all.
fn unallowed(session: &Session, state: &State) -> Result<BTreeMap<String, String>> {
    let mut actions = BTreeMap::new();
    for (name, pin) in &session.manifest.pins {
        if let Some(action) = pin.action()
            && !state.allows(&action)?
        {
            actions.insert(name.clone(), action);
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
            pinned::install(&session.root, name, &files)?;
        }
        state.end_install(name)?;
        FileSet::remove(&FileSet::staging(&pinned::dir(&session.root, name)))?;
        pinned::write_attributes(&session.root)?;
        Ok(Ok(inspection.faults))
    }
}
