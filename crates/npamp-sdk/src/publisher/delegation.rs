//! What a root says of other keys: that one signs for it, and that one no longer does.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_crypto::{PeerHandle, PublicKey, SigningKey};
use npamp_store::{Folder, Loaded, Trees, layout, revocations_in, write_file};
use npamp_trust::{FormatError, KeyBinding, Revocation, Revocations, Signed, SignerId};

use super::signing::{check_none_revoked, handles, sign};
use super::succession::{MAX_INHERITED_SERIAL, clock_serial};
use crate::report::{Bound, Revoked};
use crate::{Misuse, Result, Settings, Unpublishable, Warning};

/// What a working key may sign, and for how long.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grant {
    /// When the key stops counting.
    pub expires: SystemTime,
    /// The only releases that it may sign. With `None` it may sign anything, raw signatures too.
    pub names: Option<BTreeSet<String>>,
}

impl From<SystemTime> for Grant {
    fn from(expires: SystemTime) -> Self {
        Self { expires, names: None }
    }
}

impl Grant {
    /// Confines the key to releases with these names.
    pub fn only_for(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    fn draft(&self, working: &PublicKey) -> Result<Signed<KeyBinding>, FormatError> {
        let validity = SystemTime::now() - CLOCK_SKEW..self.expires;
        KeyBinding::draft(working, validity, self.names.clone())
    }
}

/// Writes nothing until every root has signed.
pub(super) fn bind(
    dir: &Path,
    roots: &[SigningKey],
    working: &PublicKey,
    grant: &Grant,
    settings: &Settings,
) -> Result<Vec<Bound>> {
    if grant.expires <= SystemTime::now() {
        return Err(Unpublishable::Expired(grant.expires).into());
    }
    let (folder, _) = Folder::holding(dir)?;
    // Only these roots have a say: a thief may have left revocations of their own in the folder.
    let revocations = revocations_in(folder.root())?.by(handles(roots));
    check_none_revoked(&revocations, handles(roots).chain([working.handle()]))?;
    let draft = grant.draft(working).map_err(Misuse::Statement)?;

    let mut signed = Vec::new();
    for root in roots {
        if root.alg() != working.alg() {
            settings
                .events
                .warn(Warning::WeakerBinding { root: root.alg(), working: working.alg() });
        }
        let root_handle = root.public_key().handle();
        let stem = format!("{}.{}", working.handle().key_id(), root_handle.key_id());
        let file = folder.root().join(layout::binding_name(&stem));
        let mut binding = draft.clone();
        sign(&mut binding, root, &file)?;
        let expires = binding.unverified().expires();
        signed
            .push((Bound { file, root: root_handle, working: working.handle(), expires }, binding));
    }
    for (bound, binding) in &signed {
        write_file(&bound.file, &binding.to_json())?;
    }
    Ok(signed.into_iter().map(|(bound, _)| bound).collect())
}

pub(super) struct Asked {
    pub(super) key: PeerHandle,
    pub(super) serial: Option<u64>,
    pub(super) is_forced: bool,
}

/// Writes nothing until every root has signed.
pub(super) fn revoke(
    dir: &Path,
    roots: &[SigningKey],
    Asked { key, serial, is_forced }: Asked,
    settings: &Settings,
) -> Result<Vec<Revoked>> {
    if serial.is_some_and(|serial| serial >= MAX_INHERITED_SERIAL) {
        return Err(Misuse::RevocationSerial.into());
    }
    let (folder, _) = Folder::holding(dir)?;
    let earlier = revocations_in(folder.root())?;

    // A folder that a thief has had may not load, and that must not delay the revocation.
    if !is_forced && let Ok(loaded) = load(dir, settings) {
        for root in roots.iter().map(SigningKey::public_key) {
            check_is_known(&loaded, root, key, &earlier)?;
        }
    }
    let mut signed = Vec::new();
    for signer in roots {
        let root = signer.public_key().handle();
        // Consumers keep the first serial anyway, since it is the lower.
        let first = earlier.serial_of(SignerId::new(root, key));
        let serial = serial.or(first).unwrap_or_else(|| clock_serial(SystemTime::now()));
        let stem = format!("{}.{}", key.key_id(), root.key_id());
        let file = folder.root().join(layout::revocation_name(&stem));
        let mut revocation = Revocation::draft(key, serial).map_err(Misuse::Statement)?;
        sign(&mut revocation, signer, &file)?;
        signed.push((Revoked { file, root, key, serial }, revocation));
    }
    for (revoked, revocation) in &signed {
        write_file(&revoked.file, &revocation.to_json())?;
    }

    match load(dir, settings) {
        Ok(loaded) => warn_of(&loaded, roots, key, settings),
        Err(error) => settings.events.warn(Warning::Folder(format!(
            "a revocation travels only with the documents of its own folder, but {error}"
        ))),
    }
    Ok(signed.into_iter().map(|(revoked, _)| revoked).collect())
}

fn load(dir: &Path, settings: &Settings) -> Result<Loaded> {
    let mut loader = settings.loader_for(dir)?;
    loader.trees = Trees::Ignored;
    Ok(loader.load_path(dir)?)
}

fn warn_of(loaded: &Loaded, roots: &[SigningKey], key: PeerHandle, settings: &Settings) {
    if handles(roots).any(|root| root == key) {
        settings.events.warn(Warning::RevokedRoot);
    }
    let Some(release) = &loaded.release else { return };
    let revocations = Revocations::signed_in(&loaded.revocations).by(handles(roots));
    let is_above = |(_, serial)| serial > release.unverified().serial();
    if revocations.cap_of(release, &loaded.bindings).is_some() {
        settings.events.warn(Warning::ReleaseRevoked);
    } else if revocations.iter().any(is_above) {
        settings.events.warn(Warning::ReleaseBeforeRevocation);
    }
}

/// With the wrong root or the wrong key, the stolen one would go on verifying.
fn check_is_known(
    loaded: &Loaded,
    root: &PublicKey,
    key: PeerHandle,
    earlier: &Revocations,
) -> Result<(), Unpublishable> {
    let is_bound = |binding: &Signed<KeyBinding>| {
        binding.unverified().key().handle() == key && binding.is_signed_by(root)
    };
    let root = root.handle();
    let is_revoked = earlier.serial_of(SignerId::new(root, key)).is_some();
    if root == key || is_revoked || loaded.bindings.iter().any(is_bound) {
        return Ok(());
    }
    Err(Unpublishable::NotBound { key, root })
}

/// How far behind a consumer's clock may be.
const CLOCK_SKEW: Duration = Duration::from_mins(10);
