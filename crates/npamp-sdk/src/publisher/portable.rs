//! Refusing to publish a path that a consumer on Windows or macOS could not store.

use std::collections::HashMap;

use icu_normalizer::ComposingNormalizerBorrowed;
use npamp_model::Listing;
use npamp_model::path::{folders_above, why_not_on_windows};

use crate::Unpublishable;

pub(super) fn check(listing: &Listing) -> Result<(), Unpublishable> {
    let composer = ComposingNormalizerBorrowed::new_nfc();
    let mut spellings = HashMap::new();
    for path in listing.files().map(|file| &file.path) {
        let refused = |reason| Unpublishable::Unportable { path: path.clone(), reason };
        if let Some(reason) = path.split('/').find_map(why_not_on_windows) {
            return Err(refused(reason));
        }
        for start in folders_above(path).chain([&path[..]]) {
            let first = *spellings.entry(composer.normalize(start).to_lowercase()).or_insert(start);
            if first != start {
                return Err(refused(format!(
                    "macOS takes it for {first:?}, which spells an accent another way"
                )));
            }
        }
    }
    Ok(())
}
