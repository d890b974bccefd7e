//! Writing one file.

use std::fs::{self, File};

use npamp_store::*;

use crate::support::*;

#[test]
#[cfg_attr(windows, ignore = "needs modes")]
fn a_replaced_file_keeps_its_owner_and_mode_but_no_set_id_bit() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("out");
    fs::write(&path, "old").unwrap();
    let [_, owner, group] = give_away(&path, 0o4750);
    write_file(&path, b"new").unwrap();
    assert_eq!(access(&path), [0o750, owner, group]);
}

#[test]
fn the_next_write_removes_what_killed_runs_left_and_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    for name in [".npamp-0.tmp", ".npamp-1.tmp", ".npamp-5.tmp", ".npamp-backup"] {
        write(root.path(), name, "half");
    }
    let in_use = File::open(root.path().join(".npamp-1.tmp")).unwrap();
    in_use.lock().unwrap();
    write_file(&root.path().join("out"), b"new").unwrap();
    assert_eq!(names(root.path()), [".npamp-1.tmp", ".npamp-backup", "out"]);
    drop(in_use);
    write_key_pair(&root.path().join("k"), &key(1), None).unwrap();
    assert_eq!(names(root.path()), [".npamp-backup", "k.key.pem", "k.pub.pem", "out"]);
}

#[test]
fn writers_in_one_folder_never_take_each_others_temporary_file() {
    let root = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..12 {
            let path = root.path().join(writer.to_string());
            scope.spawn(move || {
                for round in 0..10 {
                    write_file(&path, &[writer, round]).unwrap();
                    assert_eq!(fs::read(&path).unwrap(), [writer, round]);
                }
            });
        }
    });
    assert_eq!(names(root.path()).len(), 12);
}
