//! What a switch keeps.

use std::fs;

use std::sync::atomic::{AtomicBool, Ordering};

use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

#[test]
#[cfg_attr(windows, ignore = "needs modes")]
fn files_and_folders_keep_their_mode_and_owner() {
    let root = tempfile::tempdir().unwrap();
    let copy = root.path().join("copy");
    let destination = Destination::new(&copy, &AgentsJson);
    destination.replace(&bundle("a", "1")).unwrap();
    write(&copy, "mine/notes", "");
    let modes = [
        ("agents.json", 0o600),
        ("sources/a.yaml", 0o444),
        ("sources", 0o2750),
        ("mine", 0o500),
        ("", 0o711),
    ];
    let before = modes.map(|(path, mode)| give_away(&copy.join(path), mode));
    destination.replace(&bundle("a", "2")).unwrap();
    assert_eq!(modes.map(|(path, _)| access(&copy.join(path))), before);
    assert_eq!(names(root.path()), ["copy"]);
    give_away(&copy.join("mine"), 0o700);
}

#[test]
fn other_writers_lose_nothing_and_readers_see_no_mix() {
    let root = tempfile::tempdir().unwrap();
    let copy = root.path().join("copy");
    Destination::new(&copy, &AgentsJson).replace(&bundle("a b", "0")).unwrap();
    let is_done = AtomicBool::new(false);
    let mut written = Vec::new();
    let mut mixes = 0;
    std::thread::scope(|scope| {
        let switcher = |name: &'static str| {
            for round in 0..15 {
                let next = bundle("a b", &format!("{name} {round}"));
                Destination::new(&copy, &AgentsJson).replace(&next).unwrap();
            }
        };
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                let Ok(loaded) = Loader::new(AgentsJson).load_path(&copy) else { continue };
                mixes += u32::from(
                    loaded.bundle.sources.get("a").map(|a| a.octets())
                        != loaded.bundle.sources.get("b").map(|b| b.octets()),
                );
            }
        });
        let switchers = ["x", "y"].map(|name| scope.spawn(move || switcher(name)));
        for index in 0.. {
            if switchers.iter().all(|switcher| switcher.is_finished()) {
                break;
            }
            let name = format!("note{index}");
            if index < 400 && fs::write(copy.join(&name), "mine").is_ok() {
                written.push(name);
            }
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        is_done.store(true, Ordering::Relaxed);
    });
    written.retain(|name| !copy.join(name).exists());
    assert_eq!(written, [""; 0], "these were lost");
    assert_eq!(mixes, 0);
    assert_eq!(names(root.path()), ["copy"]);
}

#[test]
fn what_a_killed_switch_left_is_removed() {
    let root = tempfile::tempdir().unwrap();
    let copy = root.path().join("copy");
    for left in [".copy.npamp-next/deleted", "copy/.npamp-next/files/deleted", "copy/.npamp-lock"] {
        write(root.path(), left, "");
    }
    Destination::new(&copy, &AgentsJson).replace(&bundle("", "")).unwrap();
    assert_eq!(names(root.path()), ["copy"]);
    assert_eq!(names(&copy), [".npamp", "agents.json"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn nothing_is_written_through_a_link_or_over_a_folder() {
    let root = tempfile::tempdir().unwrap();
    let copy = root.path().join("copy");
    write(root.path(), "elsewhere/a.yaml", "mine");
    write(&copy, ".npamp", "1 agents-json");
    let destination = Destination::new(&copy, &AgentsJson);
    symlink("../elsewhere", copy.join("sources")).unwrap();
    for ids in ["a", ""] {
        let error = destination.replace(&bundle(ids, "theirs")).unwrap_err();
        assert!(error.to_string().contains("sources is a file or a link"), "{error}");
    }
    fs::remove_file(copy.join("sources")).unwrap();
    write(&copy, "sources/a.yaml/notes", "mine");
    destination.replace(&bundle("a", "theirs")).unwrap_err();
    assert_eq!(fs::read(root.path().join("elsewhere/a.yaml")).unwrap(), b"mine");
    assert_eq!(names(&copy), [".npamp", "sources"]);
    assert_eq!(names(&copy.join("sources/a.yaml")), ["notes"]);
}
