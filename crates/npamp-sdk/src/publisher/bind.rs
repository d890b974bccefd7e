use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_crypto::{PublicKey, SigningKey};
use npamp_store::{Folder, layout, revocations_in, write_file};
use npamp_trust::{FormatError, KeyBinding, Signed};

use super::signing::{check_none_revoked, handles, sign};
use crate::report::Bound;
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

/// How far behind a consumer's clock may be.
const CLOCK_SKEW: Duration = Duration::from_mins(10);
