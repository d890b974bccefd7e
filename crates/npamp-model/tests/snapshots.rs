//! A snapshot names every file of a bundle, or the bundle is refused.

use npamp_map_agents_json::AgentsJson;
use npamp_model::cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_model::{ListedFile, Listing, Snapshot, SnapshotError, versioned};

fn set(text: &'static str) -> DocumentSet {
    DocumentSet::file(text.into())
}

/// `main` and the source `a`, with a tree that lists three files and holds `held`.
fn with_tree(main: &'static str, held: &[&'static str]) -> Bundle {
    let listed = [("api/agents.json", "main"), ("specs/a.yaml", "source"), ("b.yaml", "further")];
    let files = listed.map(|(path, text)| {
        ListedFile::new(path.into(), text.len() as u64, set(text).sha256().hex())
    });
    let roots = [(Role::Main, listed[0].0.into()), (Role::Source("a".into()), listed[1].0.into())];
    let listing = Listing::new(roots.into(), files.to_vec()).unwrap();
    let mut tree = Tree::new(listing.to_json().unwrap().into());
    held.iter().for_each(|text| tree.insert(&set(text)));
    let mut bundle = Bundle::new(set(main));
    bundle.sources.insert("a".into(), set("source").into());
    bundle.tree = Some(tree.into());
    bundle
}

#[test]
fn a_tree_gives_each_file_its_publishers_path() {
    let bundle = with_tree("main", &["main", "source", "further"]);
    let snapshot = Snapshot::new(&AgentsJson, bundle).unwrap();
    assert!(snapshot.files().keys().eq(["api/agents.json", "b.yaml", "specs/a.yaml"]));
    assert_eq!(snapshot.entry(), "api/agents.json");
    assert_eq!(snapshot.target_of("specs/a.yaml", "../b.yaml"), Some("b.yaml"));
    assert_eq!(snapshot.target_of("specs/a.yaml", "b.yaml"), None);
    let bare = snapshot.without_tree(&AgentsJson).unwrap();
    assert!(bare.files().keys().eq(["agents.json", "sources/a.bin"]));
}

#[test]
fn a_bundle_that_differs_from_its_listing_is_refused() {
    let refusal = |bundle| Snapshot::new(&AgentsJson, bundle).unwrap_err();
    let lacking = with_tree("main", &["main", "source"]);
    assert_eq!(refusal(lacking), SnapshotError::MissingFile("b.yaml".into()));
    let other = with_tree("another", &["main", "source", "further"]);
    assert_eq!(refusal(other), SnapshotError::NotInListing(Role::Main));
}

#[test]
fn no_id_names_a_place_outside_the_sources() {
    let path_of = |id: &str| {
        let mut bundle = Bundle::new(set("{}"));
        bundle.sources.insert(id.into(), set("a").into());
        let snapshot = Snapshot::new(&AgentsJson, bundle).ok()?;
        snapshot.path_of(&Role::Source(id.into())).map(String::from)
    };
    assert_eq!(path_of("/a\\b").as_deref(), Some("sources/%2Fa%5Cb.bin"));
    assert_eq!(
        [path_of("../a"), path_of("a\\..\\b"), path_of(&"a".repeat(219))],
        [None, None, None]
    );
}

#[test]
fn a_later_version_is_named_whatever_its_members() {
    let read = |json: &str| versioned::read::<ListedFile>(json.as_bytes(), 2);
    assert_eq!(read(r#"{"version": 3, "path": 1}"#), Err(versioned::Error::Version(3)));
    assert_eq!(read(r#"{"version": 0}"#), Err(versioned::Error::Version(0)));
    let file = ListedFile::new("a".into(), 1, "b".into());
    assert_eq!(versioned::read(&versioned::write(&file, 1), 2), Ok(file));
}
