use std::path::Path;
use std::time::{Duration, SystemTime};

use npamp_crypto::{PublicKey, SigningKey};
use npamp_store::{Folder, layout, write_file};
use npamp_trust::KeyBinding;

use crate::report::Bound;
use crate::{Misuse, Result, Settings, Unpublishable, Warning};

pub(super) fn bind(
    dir: &Path,
    root: &SigningKey,
    working: &PublicKey,
    expires: SystemTime,
    settings: &Settings,
) -> Result<Bound> {
    if root.alg() != working.alg() {
        settings.events.warn(Warning::WeakerBinding { root: root.alg(), working: working.alg() });
    }
    let root_handle = root.public_key().handle();
    let stem = format!("{}.{}", working.handle().key_id(), root_handle.key_id());
    let (folder, _) = Folder::holding(dir)?;
    let file = folder.root().join(layout::binding_name(&stem));

    let validity = SystemTime::now() - CLOCK_SKEW..expires;
    let mut binding = KeyBinding::draft(working, validity).map_err(Misuse::Statement)?;
    binding.sign(root).map_err(|cause| Unpublishable::Signing { file: file.clone(), cause })?;
    write_file(&file, &binding.to_json())?;
    Ok(Bound {
        file,
        root: root_handle,
        working: working.handle(),
        expires: binding.unverified().expires(),
    })
}

/// How far behind a consumer's clock may be.
const CLOCK_SKEW: Duration = Duration::from_mins(10);
