//! What a web host sends. Whatever parses must encode back, and be safe to turn into names of files.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use npamp_cc_doc::Role;
use npamp_model::Listing;
use npamp_store::export::{Index, Object};

/// An export's index.
pub fn index(input: &[u8]) {
    let Ok(index) = Index::from_json(input) else { return };
    assert_eq!(Index::from_json(&index.to_json()).as_ref(), Ok(&index));
    index.tree().into_iter().for_each(assert_named_by_digest);
    for role in roles_in(&index) {
        let document = index.document(&role).unwrap();
        assert_stays_inside(&document.path, false);
        assert_named_by_digest(&document.object);
        assert!(document.set_size() >= document.object.size);
        let _ = npamp_store::export::Claim::of(document.proofs());
        let _ = document.to_set("id", Default::default());
    }
}

/// A tree's listing.
pub fn listing(input: &[u8]) {
    let Ok(listing) = Listing::from_json(input) else { return };
    let json = listing.to_json().unwrap();
    assert_eq!(Listing::from_json(&json).as_ref(), Ok(&listing));
    assert!(listing.root(&Role::Main).is_some());
    assert!(listing.roles().all(|role| listing.root(role).is_some()));

    let may_hide =
        serde_json::from_slice::<serde_json::Value>(input).is_ok_and(|it| it["version"] != 1);
    let mut folded = BTreeSet::new();
    for file in listing.files() {
        assert_stays_inside(&file.path, may_hide);
        assert_named_by_digest(&Object::new(file.sha256.clone(), file.size));
        assert!(file.size <= listing.size());
        assert!(folded.insert(file.path.to_lowercase()), "{:?} is there twice", file.path);
    }
    for path in &folded {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        assert!(!folders.any(|folder| folded.contains(folder)), "{path:?} is below a file");
    }
}

fn roles_in(index: &Index) -> Vec<Role> {
    let json: serde_json::Value = serde_json::from_slice(&index.to_json()).unwrap();
    let role = |document: &serde_json::Value| match document["id"].as_str() {
        Some(id) => Role::Source(id.into()),
        None => Role::Main,
    };
    json["documents"].as_array().unwrap().iter().map(role).collect()
}

/// The standard library is the judge, not the check under test.
fn assert_stays_inside(path: &str, may_hide: bool) {
    let mut names = Vec::new();
    for component in Path::new(path).components() {
        let Component::Normal(name) = component else { panic!("{path:?} climbs") };
        names.push(name.to_str().unwrap());
    }
    assert_eq!(names.join("/"), path);
    assert!(!names[0].eq_ignore_ascii_case("npamp"), "{path:?} is ours");
    for name in names.iter().map(|name| name.to_lowercase()) {
        assert!(may_hide || !name.starts_with('.'), "{path:?} is hidden");
        let is_gits = name == ".git" || name == ".gitattributes";
        assert!(!is_gits && !name.starts_with(".npamp"), "{path:?} is git's or ours");
    }
    assert!(!path.contains(char::is_control) && !path.contains('\\'), "{path:?}");
}

fn assert_named_by_digest(object: &Object) {
    let path = object.path();
    let name = path.strip_prefix("npamp/sha256/").unwrap();
    assert_eq!(data_encoding::HEXLOWER.decode(name.as_bytes()).unwrap().len(), 32);
}
