use std::path::Path;
use std::time::SystemTime;

use npamp_cc_doc::{Mapping, Role};
use npamp_crypto::{PublicKey, SigningKey};
use npamp_store::{Folder, Loaded, layout, write_file};
use npamp_trust::{Release, Signed};

use super::succession::{Draft, Step, Succession};
use crate::report::{Published, Subject};
use crate::{Events, Misuse, Result, Settings, Unpublishable, Warning};

/// A release that has been written.
pub(super) struct Written {
    pub(super) report: Published,
    /// The folder, as it is with that release.
    pub(super) folder: Loaded,
}

pub(super) fn publish(
    path: &Path,
    draft: &Draft,
    keys: &[SigningKey],
    settings: &Settings,
) -> Result<Written> {
    let events = &settings.events;
    let loader = settings.loader_for(path)?;
    let mapping = &*loader.mapping;
    let (folder, _) = Folder::holding(path)?;
    let folder = folder.with_timeout(settings.timeout);
    let _lock = folder.lock()?;
    let loaded = loader.load_path(path)?;
    let main = &loaded.files[&Role::Main];
    let file = folder.root().join(layout::release_name(main));
    if let Err(cause) = Release::carried_by(&loaded.bundle.main) {
        return Err(Unpublishable::DamagedRelease { file, cause }.into());
    }
    review(mapping, &loaded, &folder.root().join(main), events)?;

    let signers: Vec<_> = keys.iter().map(SigningKey::public_key).collect();
    let succession = Succession {
        draft,
        signers: &signers,
        last: loaded.release.as_ref(),
        last_is_current: loaded
            .release
            .as_ref()
            .is_some_and(|last| lists_exactly(last.unverified(), mapping, &loaded)),
        bindings: &loaded.bindings,
        now: SystemTime::now(),
    };
    let mut release = match succession.decide()? {
        Step::Join(last) => last.clone(),
        Step::Start { serial, expires } => {
            if let Some(serial) = succession.foreign_serial() {
                events.warn(Warning::ForeignSerial(serial));
            }
            Release::draft(mapping, &loaded.bundle, &draft.name, serial, expires)
                .map_err(Misuse::Statement)?
        }
    };
    let joined = release.claimed_keys().map(PublicKey::handle).collect();
    for key in keys {
        release.sign(key).map_err(|cause| Unpublishable::Signing { file: file.clone(), cause })?;
    }
    write_file(&file, &release.to_json())?;
    warn_of_release(&release, &loaded, events);

    let folder = loader.load_path(path)?;
    events.warn_of_folder(&folder.stale);
    let report = Published {
        file,
        release: release.unverified().clone(),
        joined,
        subjects: subjects(&loaded),
    };
    Ok(Written { report, folder })
}

fn review(mapping: &dyn Mapping, loaded: &Loaded, main: &Path, events: &Events) -> Result<()> {
    let sources: Vec<_> = loaded.bundle.sources.iter().map(|(id, set)| (&id[..], &**set)).collect();
    let reviewed = mapping.review(loaded.bundle.main.octets(), &sources);
    let warnings =
        reviewed.map_err(|reason| Unpublishable::Review { file: main.into(), reason })?;
    events.warn_of_folder(&loaded.warnings);
    for warning in warnings {
        events.warn(Warning::Folder(format!("{}: {warning}", main.display())));
    }
    Ok(())
}

fn lists_exactly(release: &Release, mapping: &dyn Mapping, loaded: &Loaded) -> bool {
    release.check_bundle(mapping, &loaded.bundle).is_ok()
        && release.source_ids().count() == loaded.bundle.sources.len()
}

fn warn_of_release(release: &Signed<Release>, before: &Loaded, events: &Events) {
    for earlier in before.release.iter().flat_map(Signed::claimed_keys) {
        if !release.claimed_keys().any(|signer| signer == earlier) {
            events.warn(Warning::SignerDropped(earlier.handle()));
        }
    }
    if release.unverified().expires() <= SystemTime::now() {
        events.warn(Warning::AlreadyExpired);
    }
}

fn subjects(loaded: &Loaded) -> Vec<Subject> {
    let sets = loaded.bundle.sets();
    sets.map(|(role, set)| Subject {
        file: loaded.files[&role].clone(),
        role,
        digest: set.sha256(),
    })
    .collect()
}
