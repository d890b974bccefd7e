use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use npamp_cc_doc::Bundle;
use npamp_map_agents_json::AgentsJson;
use npamp_model::path;
use npamp_testkit::unix::{mode, set_mode, symlink};
use tempfile::TempDir;

use super::exchange::Exchange;
use super::*;
use crate::commit::Record;
use crate::contents::Contents;
use crate::plan::Content;
use crate::{Layout, Loader, Trees, layout};

const MAIN: &str = r#"{"sources": [{"id": "a"}, {"id": "b"}, {"id": "c"}]}"#;

/// A stored folder with the sources `a` and `b`, and the operator's own files.
struct Stored {
    root: TempDir,
    dir: PathBuf,
}

impl Stored {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("copy");
        write(&dir, ".npamp", "1 agents-json");
        write(&dir, "agents.json", MAIN);
        for path in [
            ".npamp-lock",
            "sources/a.yaml",
            "sources/b.yaml",
            "kept",
            "edited",
            "removed",
            "gone/file",
        ] {
            write(&dir, path, "old");
        }
        Self { root, dir }
    }

    fn switch(&self, exchange: Exchange) -> Switch<'_> {
        Switch { dir: &self.dir, mapping: &AgentsJson, exchange }
    }

    /// The sources that a loader sees.
    fn sources(&self) -> String {
        let loaded = Loader::new(AgentsJson).load_path(&self.dir).unwrap();
        let sources = loaded.bundle.sources.iter();
        sources
            .map(|(id, set)| format!("{id}={} ", String::from_utf8_lossy(set.octets())))
            .collect()
    }

    /// Every file in and beside the folder that is not one of its documents.
    fn others(&self) -> String {
        let mut files = BTreeMap::new();
        collect(self.root.path(), "", &mut files);
        let ours = ["copy/.npamp", "copy/.npamp-lock", "copy/agents.json"];
        files.retain(|path, _| !ours.contains(&&path[..]) && !path.starts_with("copy/sources/"));
        files
            .iter()
            .map(|(path, text)| format!("{}={text} ", path.trim_start_matches("copy/")))
            .collect()
    }
}

const OLD: &str = "a=old b=old ";
const NEW: &str = "a=new c=new ";
const UNTOUCHED: &str = "edited=old gone/file=old kept=old removed=old ";

fn write(root: &Path, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
}

fn collect(root: &Path, dir: &str, files: &mut BTreeMap<String, String>) {
    let mut is_empty = true;
    for entry in fs::read_dir(root.join(dir)).unwrap() {
        is_empty = false;
        let path = path::join(dir, entry.unwrap().file_name().to_str().unwrap());
        match fs::read_to_string(root.join(&path)) {
            Ok(text) => drop(files.insert(path, text)),
            Err(_) => collect(root, &path, files),
        }
    }
    if is_empty {
        files.insert(format!("{dir}/"), String::new());
    }
}

fn plan() -> Plan {
    let mut plan = Plan::default();
    plan.drop.insert("sources/b.yaml".into());
    plan.write(".npamp".into(), Content::Octets("1 agents-json".into()));
    plan.write("agents.json".into(), Content::Octets(MAIN.into()));
    for path in ["sources/a.yaml", "sources/c.yaml"] {
        plan.write(path.into(), Content::Octets("new".into()));
    }
    plan
}

/// What another program does once the successor is built.
fn meddle(dir: &Path) {
    write(dir, "added", "new");
    write(dir, "deep/er/added", "new");
    fs::create_dir(dir.join("empty")).unwrap();
    write(dir, "edited.tmp", "new");
    fs::rename(dir.join("edited.tmp"), dir.join("edited")).unwrap();
    fs::remove_file(dir.join("removed")).unwrap();
    fs::remove_dir_all(dir.join("gone")).unwrap();
}

#[test]
#[cfg_attr(windows, ignore = "needs the exchange of two folders")]
fn what_another_program_does_during_a_switch_stands() {
    let stored = Stored::new();
    let switch = stored.switch(|staging, dir| {
        if !dir.ends_with("copy") {
            return Ok(());
        }
        meddle(dir);
        write(dir, "twice", "first");
        npamp_os::files::exchange(staging, dir)?;
        write(dir, "twice", "second");
        fs::remove_file(dir.join("kept"))
    });
    switch.apply(&plan()).unwrap();
    assert_eq!(stored.sources(), NEW);
    assert_eq!(stored.others(), "added=new deep/er/added=new edited=new empty/= twice=second ");
}

#[test]
#[cfg_attr(windows, ignore = "needs the exchange of two folders")]
fn after_a_crash_the_next_run_carries_over_what_was_written() {
    let stored = Stored::new();
    let long_ago = std::time::UNIX_EPOCH;
    File::open(stored.dir.join("edited")).unwrap().set_modified(long_ago).unwrap();
    let crashing = || {
        let switch = stored.switch(|staging, dir| {
            if dir.ends_with("copy") {
                meddle(dir);
                npamp_os::files::exchange(staging, dir)?;
                panic!("killed");
            }
            Ok(())
        });
        switch.apply(&plan())
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(crashing)).unwrap_err();
    assert_eq!(stored.sources(), NEW);
    stored.switch(npamp_os::files::exchange).recover().unwrap();
    assert_eq!(stored.sources(), NEW);
    // Which files were removed meanwhile is no longer known.
    let expected =
        "added=new deep/er/added=new edited=new empty/= gone/file=old kept=old removed=old ";
    assert_eq!(stored.others(), expected);
}

#[test]
#[cfg_attr(windows, ignore = "needs modes")]
fn a_folder_that_cannot_be_exchanged_is_changed_in_place() {
    let refusals: &[Exchange] = &[
        |_, _| Err(ErrorKind::InvalidInput.into()),
        |_, _| Err(ErrorKind::Unsupported.into()),
        #[cfg(unix)]
        |_, _| Err(rustix::io::Errno::NOTSUP.into()),
        |_, dir| if dir.ends_with("copy") { Err(ErrorKind::ResourceBusy.into()) } else { Ok(()) },
        |_, dir| {
            if dir.ends_with("copy") { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) }
        },
    ];
    for &refusal in refusals {
        let stored = Stored::new();
        let source = stored.dir.join("sources/a.yaml");
        set_mode(&source, 0o640);
        stored.switch(refusal).apply(&plan()).unwrap();
        assert_eq!(stored.sources(), NEW);
        assert_eq!(stored.others(), UNTOUCHED);
        assert_eq!(mode(&source), 0o640);
    }
}

#[test]
fn any_other_failure_changes_nothing() {
    let stored = Stored::new();
    stored.switch(|_, _| Err(ErrorKind::StorageFull.into())).apply(&plan()).unwrap_err();
    let mut unfit = plan();
    unfit.write("sources/d.yaml".into(), Content::CopyOf("absent".into()));
    stored.switch(npamp_os::files::exchange).apply(&unfit).unwrap_err();
    stored.switch(|_, _| Err(ErrorKind::Unsupported.into())).apply(&unfit).unwrap_err();
    assert_eq!(stored.sources(), OLD);
    assert_eq!(stored.others(), UNTOUCHED);
}

#[test]
fn a_change_in_place_that_is_cut_short_is_read_whole_and_then_finished() {
    let moves = ["sources/c.yaml", "sources/a.yaml", "agents.json"];
    for steps in 0..=moves.len() + 1 {
        let stored = Stored::new();
        let mut folder = crate::Folder::new(&stored.dir);
        Loader::new(AgentsJson).load(&mut folder, None).unwrap();
        journal::commit(&stored.dir, &plan()).unwrap();
        assert!(crate::Files::check_unchanged(&folder).is_err());
        if steps > 0 {
            journal::drop_files(&stored.dir, &Record { drop: plan().drop }).unwrap();
        }
        for path in moves.iter().take(steps.saturating_sub(1)) {
            fs::rename(stored.dir.join(crate::commit::pending(path)), stored.dir.join(path))
                .unwrap();
        }
        assert_eq!(stored.sources(), NEW, "after {steps} steps");
        stored.switch(npamp_os::files::exchange).recover().unwrap();
        assert_eq!(stored.sources(), NEW);
        assert_eq!(stored.others(), UNTOUCHED);
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_record_drops_nothing_outside_its_folder() {
    for record in
        [r#"1, "drop": ["../mine"]"#, r#"1, "drop": ["link/mine"]"#, r#"1, "drop": [""]"#, "2"]
    {
        let stored = Stored::new();
        write(stored.root.path(), "mine", "");
        symlink("..", stored.dir.join("link")).unwrap();
        write(&stored.dir, ".npamp-commit/record.json", &format!(r#"{{"version": {record}}}"#));
        stored.switch(npamp_os::files::exchange).recover().unwrap_err();
        assert!(stored.root.path().join("mine").exists() && stored.dir.join("kept").exists());
    }
}

#[test]
fn a_large_nested_tree_is_written_and_replaced_both_ways() {
    let ways: [Exchange; 2] =
        [npamp_os::files::exchange, |_, _| Err(ErrorKind::Unsupported.into())];
    for way in ways {
        let stored = Stored::new();
        for (text, count) in [("first", 100), ("second", 70)] {
            let mut plan = plan();
            plan.drop.insert("tree".into());
            for index in 0..count {
                plan.write(
                    format!("tree/{}/{text}/{index}", index % 7),
                    Content::Octets(text.into()),
                );
            }
            stored.switch(way).apply(&plan).unwrap();
            let mut files = BTreeMap::new();
            collect(&stored.dir, "tree", &mut files);
            assert_eq!(files.len(), count);
            assert!(files.values().all(|found| found == text));
        }
    }
}

/// A stored description whose source refers to the one file `leaf`.
fn tree_plan(stored: &Stored, leaf: &str) -> Plan {
    let publisher = tempfile::tempdir().unwrap();
    write(publisher.path(), "agents.json", r#"{"sources": [{"id": "a", "path": "a.yaml"}]}"#);
    let source = format!("openapi: 3.1.0\npaths: {{/a: {{$ref: {leaf}}}}}");
    write(publisher.path(), "a.yaml", &source);
    write(publisher.path(), leaf, &format!("summary: {leaf}"));
    let files = layout::files(
        &npamp_model::Snapshot::new(&AgentsJson, load_tree(publisher.path())).unwrap(),
    );
    let held = Contents::read(&stored.dir, &AgentsJson).unwrap();
    let mut plan = Plan::replace(&held, &files, Layout::Listed);
    plan.displace(&held.tree, &stored.dir, &AgentsJson).unwrap();
    plan.write(".npamp".into(), crate::plan::Content::Octets("2 agents-json".into()));
    plan
}

#[test]
#[cfg_attr(windows, ignore = "needs the exchange of two folders")]
fn a_file_of_the_last_tree_does_not_come_back_after_a_kill() {
    let stored = Stored::new();
    let switch = Switch::new(&stored.dir, &AgentsJson);
    switch.apply(&tree_plan(&stored, "old.yaml")).unwrap();
    let killed = stored.switch(|one, other| {
        npamp_os::files::exchange(one, other)?;
        assert!(one.ends_with("one"), "killed once the folder itself is exchanged");
        Ok(())
    });
    let plan = tree_plan(&stored, "new.yaml");
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| killed.apply(&plan))).unwrap_err();
    switch.recover().unwrap();
    assert!(stored.dir.join("new.yaml").exists() && !stored.dir.join("old.yaml").exists());
}

fn load_tree(dir: &Path) -> Bundle {
    let mut loader = Loader::new(AgentsJson);
    loader.trees = Trees::Checked;
    loader.load_path(dir).unwrap().fresh().unwrap().bundle
}

#[test]
fn a_tree_that_is_changed_in_place_is_read_whole_at_every_step() {
    let moves = ["x.yaml", "a.yaml", "agents.json.tree.json", "agents.json"];
    // A file of the old tree becomes a folder of the new.
    let (old, new) = ("x.yaml", "x.yaml/y.yaml");
    for steps in 0..=moves.len() + 1 {
        let stored = Stored::new();
        let in_place = stored.switch(|_, _| Err(ErrorKind::Unsupported.into()));
        let assert_has = |leaf: &str| {
            let tree = load_tree(&stored.dir).tree.expect("a tree");
            let summary = format!("summary: {leaf}");
            assert_eq!(tree.files().len(), 3, "after {steps} steps");
            assert!(tree.files().any(|file| file.octets() == summary.as_bytes()));
        };
        in_place.apply(&tree_plan(&stored, old)).unwrap();
        assert_has(old);
        let plan = tree_plan(&stored, new);
        journal::commit(&stored.dir, &plan).unwrap();
        if steps > 0 {
            journal::drop_files(&stored.dir, &Record { drop: plan.drop }).unwrap();
        }
        for path in moves.iter().take(steps.saturating_sub(1)) {
            fs::rename(stored.dir.join(crate::commit::pending(path)), stored.dir.join(path))
                .unwrap();
        }
        assert_has(new);
        in_place.recover().unwrap();
        assert_has(new);
        assert!(
            stored.dir.join(new).is_file()
                && !stored.dir.join(path::SOURCES).join("a.yaml").exists()
        );
    }
}
