use std::path::{Path, PathBuf};
use std::time::SystemTime;

use npamp_store::export::{self, Index, Options};
use npamp_store::{Loaded, Loader, Trees};
use npamp_trust::{Release, Revocations};

use crate::report::Exported;
use crate::{Error, Events, Misuse, Result, Settings, Warning, s3, task};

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

/// Where the published folder is, seen from the folder to upload.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Placement {
    Apart,
    InPlace,
    Inside,
}

impl Placement {
    /// `path` is the published folder, or the main document in it.
    fn of(path: &Path, out: &Path) -> Self {
        let folder = match path.parent() {
            Some(parent) if !path.is_dir() => Path::new(".").join(parent),
            _ => path.to_owned(),
        };
        match (folder.canonicalize(), out.canonicalize()) {
            (Ok(folder), Ok(out)) if folder == out => Self::InPlace,
            (Ok(folder), Ok(out)) if folder.starts_with(&out) => Self::Inside,
            _ => Self::Apart,
        }
    }
}

pub(super) fn export(
    path: &Path,
    out: &Path,
    earlier: Earlier,
    settings: &Settings,
) -> Result<Exported> {
    if out.to_string_lossy().contains("://") {
        return Err(Misuse::ExportToUrl.into());
    }
    let events = &settings.events;
    let Checked { loader, loaded } = check(path, settings)?;

    let placement = Placement::of(path, out);
    let mut options = Options::default();
    options.prune = earlier == Earlier::Prune;
    options.drops_old_proofs = placement != Placement::InPlace;
    options.timeout = settings.timeout;
    let summary = export::write(&loader, &loaded, out, options)?;
    for id in summary.withheld {
        let is_apart = placement == Placement::Apart;
        events.warn(if is_apart { Warning::Withheld(id) } else { Warning::Exposed(id) });
    }
    let release = loaded.release.as_ref().map(|signed| signed.unverified().clone());
    if let Some(new) = &release
        && let Some(old) = summary.replaced.as_ref().and_then(|index| index.main().release())
    {
        // The index's bindings are not at hand, and the folder's name the same keys.
        let replaced =
            Revocations::signed_in(&loaded.revocations).counted_serial(&old, &loaded.bindings);
        warn_of_replacement(old.unverified().name(), replaced, new, events);
    }
    Ok(Exported {
        index: out.join(Index::PATH),
        release,
        objects: summary.objects,
        new_objects: summary.new_objects,
        pruned: summary.pruned,
    })
}

/// Unlike an export to a folder, this never replaces a later release.
pub(super) async fn to_bucket(
    path: PathBuf,
    url: &str,
    earlier: Earlier,
    settings: Settings,
) -> Result<Exported> {
    let events = settings.events.clone();
    let Checked { loader, mut loaded } = task::blocking(move || check(&path, &settings)).await?;
    for id in loader.mapping.restricted_sources() {
        if loaded.bundle.sources.remove(*id).is_some() {
            events.warn(Warning::Withheld((*id).into()));
        }
    }
    let bucket = s3::open_for_upload(url, loader)?;
    let uploaded = s3::upload(&bucket, &loaded.bundle, earlier == Earlier::Prune).await?;
    Ok(Exported {
        index: Path::new(url).join(Index::PATH),
        release: loaded.release.map(|signed| signed.unverified().clone()),
        objects: uploaded.objects,
        new_objects: uploaded.new_objects,
        pruned: uploaded.pruned,
    })
}

/// A folder that matches its proofs.
struct Checked {
    loader: Loader,
    loaded: Loaded,
}

fn check(path: &Path, settings: &Settings) -> Result<Checked> {
    let events = &settings.events;
    let mut loader = settings.loader_for(path)?;
    loader.trees = Trees::Checked;
    let loaded = loader.load_path(path)?.fresh()?;
    if !loaded.rivals.is_empty() {
        return Err(Error::Rivals(loaded.rivals));
    }
    events.warn_of_folder(&loaded.warnings);
    warn_of_release(&loaded, events);
    Ok(Checked { loader, loaded })
}

fn warn_of_replacement(name: &str, replaced: u64, new: &Release, events: &Events) {
    if name != new.name() {
        events.warn(Warning::OtherExport(name.into()));
    } else if replaced > new.serial() {
        events.warn(Warning::OlderExport { serial: new.serial(), replaced });
    }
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
