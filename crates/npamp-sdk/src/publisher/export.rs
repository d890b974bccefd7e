use std::path::{Path, PathBuf};
use std::time::SystemTime;

use npamp_store::export::{self, Index, Options};
use npamp_store::{Folder, Loaded, Loader, Trees};
use npamp_trust::{KeyFailure, Refusal};

use crate::report::Exported;
use crate::tenure::Tenure;
use crate::{Error, Misuse, Result, Settings, Unpublishable, Warning, coverage, s3, task};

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

/// What an export may do to its site.
#[derive(Clone, Copy)]
pub(crate) struct Uploading {
    pub(crate) earlier: Earlier,
    pub(crate) is_forced: bool,
    /// Only a bucket can be private.
    #[cfg_attr(not(feature = "s3"), expect(dead_code, reason = "there are no buckets"))]
    pub(crate) with_restricted: bool,
}

pub(super) fn export(
    path: &Path,
    out: &Path,
    how: Uploading,
    settings: &Settings,
) -> Result<Exported> {
    if out.to_string_lossy().contains("://") {
        return Err(Misuse::ExportToUrl.into());
    }
    let Checked { loader, loaded } = check(path, settings)?;
    let mut options = Options::default();
    options.prune = how.earlier == Earlier::Prune;
    options.force = how.is_forced;
    let (folder, _) = Folder::holding(path)?;
    let top = folder.root().join(loaded.file_of(""));
    options.is_in_place = is_same_folder(&top, out);
    if is_same_folder(folder.root(), out) && loaded.layout.is_none() && !options.is_in_place {
        return Err(Misuse::ExportBelowTop(top).into());
    }
    options.timeout = settings.timeout;
    let summary = export::write(&loader, &loaded, out, options)?;
    summary.withheld.into_iter().for_each(|id| settings.events.warn(Warning::Withheld(id)));
    Ok(Exported {
        index: out.join(Index::PATH),
        release: loaded.release.map(|signed| signed.unverified().clone()),
        objects: summary.objects,
        new_objects: summary.new_objects,
        pruned: summary.pruned,
    })
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    let canonical = |path| npamp_os::files::real_path(Path::new(".").join(path)).ok();
    canonical(one).is_some_and(|one| Some(one) == canonical(other))
}

/// Unlike an export to a folder, this cannot be forced to replace a later release.
pub(super) async fn to_bucket(
    path: PathBuf,
    url: &str,
    how: Uploading,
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
    let uploaded = s3::upload(&bucket, &loaded.bundle, how).await?;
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
    Error::if_ambiguous(&loaded)?;
    events.warn_of_folder(&loaded.warnings());
    let gaps = coverage::of_folder(&*loader.mapping, &loaded, loaded.bundle.tree.is_some())?;
    gaps.into_iter().for_each(|gap| events.warn(Warning::Uncovered(gap)));
    match &loaded.release {
        Some(release) => {
            let expires = release.unverified().expires();
            if expires <= SystemTime::now() {
                return Err(Unpublishable::Expired(expires).into());
            }
            match Tenure::of_release(release, &loaded) {
                // The revocation should reach consumers at once, even before a new release does.
                Err(Refusal::Revoked {
                    failure: KeyFailure::Revoked { .. } | KeyFailure::RevokedItself,
                    ..
                }) => {
                    events.warn(Warning::ReleaseRevoked);
                }
                outcome => drop(outcome.map_err(Unpublishable::Refused)?),
            }
        }
        None => events.warn(Warning::NoRelease),
    }
    Ok(Checked { loader, loaded })
}
