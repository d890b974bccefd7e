//! Storing one document at a time.

use std::fs;

use npamp_cc_doc::{Bundle, ErrorCode, Role};
use npamp_map_agents_json::AgentsJson;
use npamp_store::*;

use crate::support::*;

fn version(serial: u64) -> Bundle {
    released(bundle("a b", &serial.to_string()), "api", serial, &[1])
}

#[test]
fn pushes_that_overlap_each_go_in_whole() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("inbox");
    let inbox = Destination::new(&dir, &AgentsJson);
    for (pushed, ids) in [(1, "a"), (2, "a"), (1, "b"), (2, "b"), (1, "main")] {
        push(inbox, &version(pushed), ids).unwrap();
    }
    assert_eq!(serial(&dir), 1);
    push(inbox, &version(2), "main").unwrap();
    assert_eq!(serial(&dir), 2);

    std::thread::scope(|scope| {
        for pushed in 3..7 {
            let dir = &dir;
            scope.spawn(move || {
                push(Destination::new(dir, &AgentsJson), &version(pushed), "a b main").unwrap()
            });
        }
    });
    assert!(serial(&dir) >= 3);
    assert_eq!(names(&dir), [".npamp", "agents.json", "agents.json.release.json", "sources"]);
}

#[test]
fn a_main_document_needs_every_source_of_its_release() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("inbox");
    let inbox = Destination::new(&dir, &AgentsJson);
    inbox.replace(&version(1)).unwrap();
    for ids in ["main", "a main"] {
        let told = push(inbox, &version(2), ids).unwrap_err().for_peer();
        assert_eq!(told.code(), ErrorCode::NOT_DELIVERED);
        assert!(told.to_string().contains("push the whole folder again"), "{told}");
        assert_eq!(serial(&dir), 1);
    }
    // The sources that are there will do for a release that lists them, until one is damaged.
    push(inbox, &released(bundle("a b", "1"), "api", 3, &[1]), "main").unwrap();
    assert_eq!(serial(&dir), 3);
    write(&dir, "sources/b.yaml", "damaged");
    let renewed = released(bundle("a b", "1"), "api", 4, &[1]);
    push(inbox, &renewed, "main").unwrap_err();
    push(inbox, &renewed, "b main").unwrap();
    assert_eq!(serial(&dir), 4);
}

#[test]
fn a_document_that_its_own_release_does_not_list_is_refused() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("inbox");
    let inbox = Destination::new(&dir, &AgentsJson);
    inbox.replace(&version(1)).unwrap();
    let forged = set("other").with_proofs(version(1).main.proofs().to_vec()).unwrap();
    for role in [Role::Main, Role::Source("a".into()), Role::Source("c".into())] {
        assert!(matches!(inbox.store(&role, &forged, None), Err(Error::Untrusted(_))), "{role}");
    }
    assert_eq!(serial(&dir), 1);
}

#[test]
fn sources_that_the_first_release_of_npamp_left_waiting_go_in() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("inbox");
    write(&dir, ".npamp", "1 agents-json\n");
    write(&dir, ".npamp-waiting/agents.json.release.json", &version(1).main.proofs()[0].octets);
    write(&dir, ".npamp-waiting/sources/a.yaml", "1");
    write(&dir, ".npamp-waiting/sources/unlisted.yaml", "1");
    push(Destination::new(&dir, &AgentsJson), &version(1), "b main").unwrap();
    assert_eq!(serial(&dir), 1);
    assert_eq!(names(&dir.join("sources")), ["a.yaml", "b.yaml"]);
}

#[test]
fn a_folder_takes_256_sources_whether_they_wait_or_not() {
    let ids = |count: usize| (0..count).map(|id| format!("{id} ")).collect::<String>();
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("inbox");
    let inbox = Destination::new(&dir, &AgentsJson);
    let refused = |outcome: Result<(), Error>| {
        let told = outcome.unwrap_err().for_peer().to_string();
        assert!(told.contains("limit of 256 sources"), "{told}");
    };
    let too_many = bundle(&ids(257), "");
    refused(inbox.replace(&too_many));
    refused(push(inbox, &released(too_many.clone(), "api", 1, &[1]), "0"));
    inbox.replace(&bundle(&ids(256), "")).unwrap();
    push(inbox, &too_many, "255").unwrap();
    refused(push(inbox, &too_many, "256"));
    push(inbox, &released(bundle(&ids(256), ""), "api", 1, &[1]), "main").unwrap();

    fs::create_dir(dir.join(".npamp-waiting")).unwrap();
    fs::rename(dir.join("sources"), dir.join(".npamp-waiting/sources")).unwrap();
    push(inbox, &too_many, "255").unwrap();
    refused(push(inbox, &too_many, "256"));
}

#[test]
fn the_waiting_limit_refuses_a_source_and_the_pusher_is_told() {
    let dir = tempfile::tempdir().unwrap();
    let inbox = Destination::new(dir.path(), &AgentsJson).with_waiting_limit(10_000);
    push(inbox, &version(1), "a").unwrap();
    let told = push(inbox, &version(1), "b").unwrap_err().for_peer().to_string();
    assert!(told.contains("limit of 10000 octets"), "{told}");
}
