use std::path::Path;
use std::time::SystemTime;

use npamp_store::export::{self, Index, Options};
use npamp_store::{Loaded, Trees};

use crate::report::Exported;
use crate::{Error, Events, Result, Settings, Warning};

/// What becomes of the objects of earlier exports.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Earlier {
    /// They stay, so that an index which a cache still holds stays whole.
    #[default]
    Keep,
    /// They are removed.
    Prune,
}

pub(super) fn export(
    path: &Path,
    out: &Path,
    earlier: Earlier,
    settings: &Settings,
) -> Result<Exported> {
    let events = &settings.events;
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    let loaded = loader.load_path(path)?.fresh()?;
    if !loaded.rivals.is_empty() {
        return Err(Error::Rivals(loaded.rivals));
    }
    events.warn_of_folder(&loaded.warnings);
    warn_of_release(&loaded, events);

    let mut options = Options::default();
    options.prune = earlier == Earlier::Prune;
    options.timeout = settings.timeout;
    let summary = export::write(&loader, &loaded, out, options)?;
    summary.withheld.into_iter().for_each(|id| events.warn(Warning::Withheld(id)));
    let release = loaded.release.as_ref().map(|signed| signed.unverified().clone());
    if let Some(new) = &release
        && let Some(old) = summary.replaced.as_ref().and_then(|index| index.main().release())
        && old.name() == new.name()
        && old.serial() > new.serial()
    {
        events.warn(Warning::OlderExport { serial: new.serial(), replaced: old.serial() });
    }
    Ok(Exported {
        index: out.join(Index::PATH),
        release,
        objects: summary.objects,
        new_objects: summary.new_objects,
        pruned: summary.pruned,
    })
}

fn warn_of_release(loaded: &Loaded, events: &Events) {
    let Some(release) = loaded.release.as_ref().map(|signed| signed.unverified()) else {
        return events.warn(Warning::NoRelease);
    };
    if release.expires() <= SystemTime::now() {
        events.warn(Warning::AlreadyExpired);
    }
    let lacks_its_tree = release.tree().is_some() && loaded.bundle.tree.is_none();
    if lacks_its_tree || loaded.has_unlisted_files {
        events.warn(Warning::ReferencesNotChecked);
    }
}
