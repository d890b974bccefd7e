//! Refusing to publish a path that a consumer on Windows or macOS could not store.

use std::collections::HashMap;

use icu_normalizer::ComposingNormalizerBorrowed;
use npamp_model::Listing;
use npamp_model::path::folders_above;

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

/// By "Naming Files, Paths, and Namespaces" in the Win32 documentation.
fn why_not_on_windows(name: &str) -> Option<String> {
    if let Some(letter) = name.chars().find(|letter| "<>:\"|?*".contains(*letter)) {
        return Some(format!("Windows allows no {letter:?} in a name"));
    }
    if name.ends_with(['.', ' ']) {
        return Some("Windows drops a final dot or space from a name".into());
    }
    let stem = name.split('.').next()?.trim_end().to_uppercase();
    let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port =
        number.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number));
    (is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&stem[..]))
        .then(|| format!("on Windows, {stem} is a device"))
}
