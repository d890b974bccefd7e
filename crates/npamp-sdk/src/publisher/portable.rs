//! Refusing to publish a path that a consumer on Windows or macOS could not store.

use icu_normalizer::ComposingNormalizerBorrowed;
use npamp_model::Listing;
use npamp_model::path::why_not_on_windows;

use crate::Unpublishable;

pub(super) fn check(listing: &Listing) -> Result<(), Unpublishable> {
    let composer = ComposingNormalizerBorrowed::new_nfc();
    for path in listing.files().map(|file| &file.path) {
        let refused = |reason| Unpublishable::Unportable { path: path.clone(), reason };
        if let Some(reason) = path.split('/').find_map(why_not_on_windows) {
            return Err(refused(reason));
        }
        if !composer.is_normalized(path) {
            let reason =
                "it spells an accent apart from its letter, and git on macOS would join the two";
            return Err(refused(reason.into()));
        }
    }
    Ok(())
}
