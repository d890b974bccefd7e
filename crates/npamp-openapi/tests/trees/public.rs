//! Descriptions that others wrote.

use std::collections::BTreeMap;
use std::path::Path;

use npamp_cc_doc::Role;
use npamp_model::Crawl;
use npamp_testkit::{data, needs_data};

use crate::{ROOT, Tree};

fn read(folder: &Path, prefix: &str, files: &mut BTreeMap<String, Vec<u8>>) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let place = format!("{prefix}{}", entry.file_name().to_str().unwrap());
        match entry.path().is_dir() {
            true => read(&entry.path(), &format!("{place}/"), files),
            false => _ = files.insert(place, std::fs::read(entry.path()).unwrap()),
        }
    }
}

#[needs_data]
#[test]
fn no_published_description_requires_a_file_that_it_lacks() {
    let mut files = BTreeMap::new();
    for folder in ["agents-json", "openai"] {
        read(&data(folder), &format!("{folder}/"), &mut files);
    }
    files.retain(|place, _| place.contains("openapi."));
    assert!(files.len() >= 6);
    for (place, octets) in files {
        let crawled = Tree([(ROOT.into(), octets)].into()).crawl();
        assert_eq!(crawled.asked, [], "{place}");
        assert_eq!(crawled.crawl.bundle(ROOT).unwrap().external, [""; 0], "{place}");
    }
}

#[needs_data]
#[test]
fn the_cafe_is_reached_whole_and_its_bundle_has_the_same_operations() {
    let mut tree = Tree(BTreeMap::new());
    read(&data("openapi/cafe"), "", &mut tree.0);
    let crawled = tree.crawl();
    assert_eq!(tree.0.len(), 42);
    assert_eq!(Vec::from_iter(&crawled.reached), Vec::from_iter(tree.0.keys()));

    let findings = tree.findings();
    assert!(findings.warnings.is_empty() && findings.unreadable.is_empty());
    assert_eq!(findings.outlines[&Role::Main].operation_ids.len(), 13);

    let bundled = crawled.crawl.bundle(ROOT).unwrap();
    let alone = Tree([(ROOT.into(), bundled.json)].into());
    assert!(bundled.external.is_empty() && alone.targets().is_empty());
    assert_eq!(alone.findings(), findings);
}
