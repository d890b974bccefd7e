//! Which changes make a folder another.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use npamp_map_agents_json::AgentsJson;
use npamp_store::*;
use tempfile::TempDir;

use crate::support::*;

/// A folder with the lone source `spec/api.yaml`, and what a load saw of it.
fn loaded() -> (TempDir, Folder) {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "agents.json", manifest("a=spec/api.yaml"));
    write(root.path(), "spec/api.yaml", "a");
    write(root.path(), "sources/other.yaml", "");
    let mut folder = Folder::new(root.path());
    Loader::new(AgentsJson).load(&mut folder, None).unwrap();
    (root, folder)
}

#[test]
fn only_a_name_that_the_load_wanted_is_a_change() {
    let (root, folder) = loaded();
    for unrelated in
        ["status", "api.yaml", "spec/notes.txt", "sources/b.yaml", "logs/today", "x.ed25519.sig"]
    {
        write(root.path(), unrelated, "");
        assert!(folder.check_unchanged().is_ok(), "{unrelated}");
    }
    for wanted in [
        ".npamp",
        "a.binding.json",
        "a.pub.pem",
        "agents.json.ed25519.sig",
        "agents.json.release.json",
        "sources/a.json",
        "spec/api.yaml.0x7001.proof",
    ] {
        write(root.path(), wanted, "");
        let changed = folder.check_unchanged().unwrap_err();
        assert!(matches!(&changed, Error::Unstable(path) if path.ends_with(wanted)), "{changed}");
        assert!(folder.check_unchanged().is_err(), "{wanted}");
        fs::remove_file(root.path().join(wanted)).unwrap();
        assert!(folder.check_unchanged().is_ok(), "{wanted}");
    }
    fs::remove_file(root.path().join("spec/api.yaml")).unwrap();
    assert!(folder.check_unchanged().is_err());
}

#[test]
fn a_busy_file_does_not_block_a_load() {
    let (root, _) = loaded();
    let is_done = AtomicBool::new(false);
    let outcomes = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                write(root.path(), "status.new", "");
                fs::rename(root.path().join("status.new"), root.path().join("status")).unwrap();
            }
        });
        let outcomes = [(); 20].map(|()| Loader::new(AgentsJson).load_path(root.path()));
        is_done.store(true, Ordering::Relaxed);
        outcomes
    });
    outcomes.into_iter().for_each(|outcome| drop(outcome.unwrap()));
}

#[test]
fn every_name_matters_in_a_listing_that_the_caller_made() {
    let (root, _) = loaded();
    let mut before_a_load = Folder::new(root.path());
    before_a_load.list("").unwrap();
    Loader::new(AgentsJson).load(&mut before_a_load, None).unwrap();
    let mut after_a_load = Folder::new(root.path());
    Loader::new(AgentsJson).load(&mut after_a_load, None).unwrap();
    after_a_load.list("").unwrap();
    let mut catalog = Folder::new(root.path());
    catalog.subfolders().unwrap();

    write(root.path(), "status", "");
    write(root.path(), ".hidden/file", "");
    assert!(before_a_load.check_unchanged().is_err());
    assert!(after_a_load.check_unchanged().is_err());
    assert!(catalog.check_unchanged().is_ok());
    write(root.path(), "entry/file", "");
    assert!(catalog.check_unchanged().is_err());
}

#[test]
fn an_empty_folder_that_goes_has_changed() {
    let root = tempfile::tempdir().unwrap();
    let mut folder = Folder::new(root.path());
    Loader::new(AgentsJson).load(&mut folder, None).unwrap_err();
    assert!(folder.check_unchanged().is_ok());
    drop(root);
    assert!(folder.check_unchanged().is_err());
}
