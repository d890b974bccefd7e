//! Listings, their paths, and who vouches for them.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::sync::Arc;

use npamp_cc_doc::{Bundle, DocumentSet, Role, Tree};
use npamp_crypto::Digest;
use npamp_map_agents_json::AgentsJson;
use npamp_model::path::{PathFault, check_path};
use npamp_model::{ListedFile, Listing, ListingError};
use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use npamp_trust::*;
use proptest::prelude::*;

use crate::support::*;

/// The file whose content is its path.
fn file(path: &str) -> ListedFile {
    ListedFile::new(path.into(), path.len() as u64, Digest::sha256(path.as_bytes()).hex())
}

/// The first path is the main document's.
fn listing(paths: &[impl AsRef<str>]) -> Result<Listing, ListingError> {
    let files: Vec<_> = paths.iter().map(|path| file(path.as_ref())).collect();
    Listing::new([(Role::Main, files[0].path.clone())].into(), files)
}

/// [`bundle`] under a release by the key 1, with the listed file `c` and the unlisted `extra`.
fn released(sources: &[&str]) -> Bundle {
    let roots = sources.iter().map(|id| (source(id), id.to_string()));
    let roots = roots.chain([(Role::Main, "main".into())]).collect();
    let listing = Listing::new(roots, ["main", "a", "b", "c"].map(file).into()).unwrap();
    let mut tree = Tree::new(listing.to_json().unwrap().into());
    for text in ["main", "a", "b", "c", "extra"] {
        tree.insert(&DocumentSet::file(text.into()));
    }
    let mut draft = bundle(&[]);
    draft.tree = Some(Arc::new(tree));
    let mut release = Release::draft(&AgentsJson, &draft, "api", 1, at(2000)).unwrap();
    release.sign(&ed(1)).unwrap();
    let mut signed = bundle(&[release.to_proof()]);
    signed.tree = draft.tree;
    signed
}

#[test]
fn each_kind_of_bad_path_is_named() {
    use PathFault::*;
    let long = ["a".repeat(256), "a/".repeat(33) + "a", vec!["a".repeat(255); 5].join("/")];
    for (fault, paths) in [
        (Leaves, &["/a", "..", "a/../b"][..]),
        (Hidden, &[".", "./a", ".npamp", "a/.git/b"]),
        (Malformed, &["", "a/", "a//b", "a\\b", "a\0", "a\n", "a\u{85}"]),
        (TooLong, &[&long[0], &long[1], &long[2]]),
        (Reserved, &["npamp", "NPAMP/index.json", "a.PEM", "a/b.key/c", "a.\u{212a}ey", "a.ſig"]),
        (Reserved, &["a.proof", "a.release.json", "a.binding.json", "a.tree.json"]),
    ] {
        paths.iter().for_each(|path| assert_eq!(check_path(path), Err(fault), "{path:?}"));
    }
    let longest = ["a".repeat(255), "a/".repeat(32) + "a"];
    for path in ["a/npamp/b", "npamp.yaml", "{id} é%20.yaml", "a..b", &longest[0], &longest[1]] {
        assert_eq!(check_path(path), Ok(()), "{path}");
    }
}

#[test]
fn names_that_a_file_system_may_confuse_collide() {
    for paths in
        [["a", "a"], ["a", "A"], ["é", "É"], ["ς", "σ"], ["ß", "ẞ"], ["a", "A/b"], ["a/b", "A/c"]]
    {
        assert!(matches!(listing(&paths), Err(ListingError::Collision(..))), "{paths:?}");
    }
}

#[test]
fn the_format_is_fixed_and_has_a_version() {
    let digest = file("a").sha256;
    let json = format!(
        r#"{{"version":1,"main":"a","sources":{{}},"files":[{{"path":"a","size":1,"sha256":"{digest}"}}]}}"#
    );
    assert_eq!(listing(&["a"]).unwrap().to_json().unwrap(), json.as_bytes());
    let read = |old: &str, new: &str| Listing::from_json(json.replacen(old, new, 1).as_bytes());
    assert_eq!(read("{", r#"{"later":0,"#), listing(&["a"]));
    assert_eq!(read(":1,", ":3,"), Err(npamp_model::versioned::Error::Version(3).into()));
    let with_hidden = String::from_utf8(listing(&["a", ".b"]).unwrap().to_json().unwrap()).unwrap();
    assert!(
        with_hidden.starts_with(r#"{"version":2,"#)
            && Listing::from_json(with_hidden.as_bytes()).is_ok()
    );
    assert!(Listing::from_json(with_hidden.replacen(":2,", ":1,", 1).as_bytes()).is_err());
    assert_eq!(read(r#""a""#, r#""b""#), Err(ListingError::Root(Role::Main)));
    assert_eq!(read("{}", r#"{"s":"b"}"#), Err(ListingError::Root(source("s"))));
    assert_eq!(read(&digest, &digest.to_uppercase()), Err(ListingError::Digest("a".into())));
    assert!(matches!(read("{", r#"{"main":"a","#), Err(ListingError::Unreadable(_))));
}

#[test]
fn the_limits_are_exact() {
    let mut paths: Vec<_> = (0..Listing::MAX_FILES).map(|number| number.to_string()).collect();
    assert!(listing(&paths).unwrap().to_json().is_ok());
    let deep: Vec<_> = paths.iter().take(10_001).map(|path| format!("{path}/a/b")).collect();
    assert_eq!(listing(&deep), Err(ListingError::TooManyFiles));
    assert!(listing(&deep[1..]).is_ok());
    let long: Vec<_> = paths.iter().map(|path| format!("{:0>255}/{path:0>255}", "")).collect();
    assert_eq!(listing(&long).unwrap().to_json(), Err(ListingError::TooLarge));
    paths.push("more".into());
    assert_eq!(listing(&paths), Err(ListingError::TooManyFiles));
    assert_eq!(Listing::from_json(&vec![b' '; Listing::MAX_LEN + 1]), Err(ListingError::TooLarge));
}

#[test]
fn only_listed_files_are_vouched_for() {
    let verified = verify_bundle(&trusting(&[&ed(1)]), released(&["a", "b"])).unwrap();
    let tree = verified.vouched_bundle().tree.unwrap();
    let kept: BTreeSet<_> = tree.files().map(|file| &file.octets()[..]).collect();
    assert_eq!(kept, ["a", "b", "c", "main"].map(str::as_bytes).into());

    let checked = verified.references().tree().unwrap();
    assert_eq!(checked.octets(&file("c")).unwrap(), "c");
    assert_eq!(checked.octets(&file("extra")), None);
}

#[test]
fn a_listing_has_every_source_of_its_release() {
    let Bundle { main, tree, .. } = released(&["a"]);
    let main = verify_at(&trusting(&[&ed(1)]), main, &Role::Main, NOW).unwrap();
    assert!(
        matches!(main.verify_tree(tree.as_ref()), Err(Refusal::NotInListing(role)) if role == source("b"))
    );
}

#[test]
fn a_listing_has_no_source_beyond_its_release() {
    let refusal = verify_bundle(&trusting(&[&ed(1)]), released(&["a", "b", "c"])).unwrap_err();
    assert_eq!(refusal, Refusal::NotListed(source("c")));
}

#[test]
fn a_listing_s_size_counts_each_path_and_does_not_wrap() {
    let size = |sizes: [u64; 2]| {
        let copy = |(path, size): (&str, u64)| ListedFile::new(path.into(), size, file("a").sha256);
        let files = ["a", "b"].into_iter().zip(sizes).map(copy).collect();
        Listing::new([(Role::Main, "a".into())].into(), files).unwrap().size()
    };
    assert_eq!(size([7, 7]), 14);
    assert_eq!(size([u64::MAX, 7]), u64::MAX);
}

#[test]
fn a_listing_other_than_the_release_s_is_refused_with_keys_or_without() {
    let mut bundle = released(&["a", "b"]);
    bundle.tree = released(&["a"]).tree;
    for policy in [trusting(&[&ed(1)]), Policy::digest_only()] {
        assert_eq!(verify_bundle(&policy, bundle.clone()).unwrap_err(), Refusal::WrongListing);
    }
}

#[test]
fn without_a_release_a_listing_must_still_have_each_document() {
    let mut unsigned = bundle(&[]);
    unsigned.tree = released(&["a", "b"]).tree;
    let refusal = |bundle| verify_bundle(&Policy::digest_only(), bundle).err();
    assert_eq!(refusal(unsigned.clone()), None);

    unsigned.sources.insert("b".into(), set("other", []));
    assert_eq!(refusal(unsigned.clone()), Some(Refusal::NotInListing(source("b"))));
    unsigned.main = set("other", []);
    assert_eq!(refusal(unsigned), Some(Refusal::NotInListing(Role::Main)));
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn joined(pieces: &'static [&str], separator: &'static str) -> impl Strategy<Value = String> {
    vec(select(pieces), 1..4).prop_map(move |pieces| pieces.join(separator))
}

/// Whether a file system that ignores case cannot hold both, or would change the spelling of one.
fn clash(one: &str, other: &str) -> bool {
    let difference = one.split('/').zip(other.split('/')).find(|(one, other)| one != other);
    difference.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_path_that_passes_is_plain_names_alone(
        path in joined(&["a", "a/", "/", ".", "..", "../", "\\", "\0", "é", " "], ""),
    ) {
        let is_plain = |part| matches!(part, Component::Normal(_));
        let parts = Path::new(&path).components();
        let is_safe = parts.clone().all(is_plain) && parts.count() == path.split('/').count();
        prop_assert!(is_safe || check_path(&path).is_err());
    }

    #[test]
    fn a_listing_is_refused_exactly_if_two_paths_clash_and_else_reads_back(
        mut paths in vec(joined(&["a", "A", "b", QUOTED, "d", "e"], "/"), 1..5),
    ) {
        let clashes = (0..paths.len()).any(|i| paths[..i].iter().any(|other| clash(&paths[i], other)));
        let made = listing(&paths);
        prop_assert_eq!(made.is_err(), clashes);
        if let Ok(made) = made {
            let json = made.to_json().unwrap();
            prop_assert_eq!(Listing::from_json(&json), Ok(made));
            paths[1..].reverse();
            prop_assert_eq!(listing(&paths).unwrap().to_json().unwrap(), json);
        }
    }
}

/// A name that JSON has to escape, where a file can have one.
const QUOTED: &str = if cfg!(windows) { "c '" } else { "c \"" };
