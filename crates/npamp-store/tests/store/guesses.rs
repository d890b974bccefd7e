//! Which file a source gets when its URL's last segment is all there is to go by.

use npamp_map_agents_json::AgentsJson;
use npamp_store::Loader;

use crate::support::*;

#[test]
fn a_guessed_file_is_not_given_to_two_sources() {
    for (sources, found) in [
        ("a=https://x/pay/api.yaml b=https://x/ship/api.yaml", ""),
        ("a=https://x/API.yaml?v=1 b=https://x/api.yaml?v=2", ""),
        ("a=pay/api.yaml b=ship/api.yaml", ""),
        ("a=./api.yaml b=https://x/api.yaml", "a"),
        ("a=https://x/api.yaml b=api.yaml", "b"),
        // These mean one file, or have one each.
        ("a=api.yaml b=./api.yaml", "ab"),
        ("a=https://x/api.yaml b=https://x/api.yaml#/paths", "ab"),
        ("a=https://x/api.yaml b=own/api.yaml", "ab"),
        ("a=https://x/api.yaml b=https://x/api.yaml c=own/api.yaml", "abc"),
    ] {
        let root = tempfile::tempdir().unwrap();
        write(root.path(), "agents.json", manifest(sources));
        write(root.path(), "api.yaml", "top");
        write(root.path(), "own/api.yaml", "own");
        let loaded = load(root.path());
        assert_eq!(loaded.bundle.sources.keys().cloned().collect::<String>(), found, "{sources}");
        assert_eq!(
            loaded.found(&[npamp_store::Finding::Uncovered]).len(),
            sources.split(' ').count() - found.len(),
            "{sources}"
        );
        assert!(
            loaded
                .found(&[npamp_store::Finding::Uncovered])
                .iter()
                .all(|warning| warning.contains("in sources/"))
        );
    }
}

#[test]
fn a_file_that_the_caller_gave_one_source_is_no_guess_for_another() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "agents.json", manifest("a=https://a/api.yaml b=https://b/api.yaml"));
    write(root.path(), "api.yaml", "");
    for file in ["api.yaml", root.path().join("api.yaml").to_str().unwrap()] {
        let mut loader = Loader::new(AgentsJson);
        loader.source_files.insert("b".into(), file.into());
        let loaded = loader.load_path(root.path()).unwrap();
        assert_eq!(loaded.bundle.sources.keys().collect::<Vec<_>>(), ["b"], "{file}");
    }
}

#[test]
fn a_release_that_lists_one_file_twice_still_opens_with_a_warning() {
    let root = tempfile::tempdir().unwrap();
    let main = manifest("a=https://a/api.yaml b=https://b/api.yaml");
    let mut published = bundle("a b", "same");
    published.main = set(&main).into();
    write(root.path(), "agents.json", main);
    write(
        root.path(),
        "agents.json.release.json",
        &released(published, "api", 1, &[1]).main.proofs()[0].octets,
    );
    write(root.path(), "api.yaml", "same");
    let loaded = load(root.path()).fresh().unwrap();
    assert_eq!([loaded.bundle.sources.len(), loaded.warnings().len()], [2, 2]);
    write(root.path(), "api.yaml", "edited");
    assert!(load(root.path()).bundle.sources.is_empty());
}
