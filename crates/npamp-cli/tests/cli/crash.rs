//! A killed or starved writer leaves the old content or the new.

use std::time::Instant;

use crate::support::*;

/// What each writer changes, once `api` holds version 2 and everything else version 1.
pub(crate) struct Writers {
    pub(crate) it: Sandbox,
    server: Daemon,
}

impl Writers {
    pub(crate) fn new() -> Self {
        let it = sandbox();
        publish(&it, "old", 1);
        publish(&it, "api", 2);
        it.against("old", &format!("mirror @ saved/copy {TRUST}"));
        it.copy("home", "saved/home");
        it.copy("old", "saved/folder");
        write_api(&it, "saved/folder", 2);
        it.write("saved/out", manifest(1));
        Self { server: it.serve("serve api"), it }
    }

    pub(crate) fn lines(&self) -> [String; 3] {
        let locator = &self.server.locator;
        [
            format!("mirror {locator} copy {TRUST}"),
            format!("get {locator} {TRUST} -o out"),
            format!("publish folder --name api {KEYS} --serial 2"),
        ]
    }

    pub(crate) fn reset(&self) {
        let _ = std::fs::remove_dir_all(self.it.path("copy"));
        self.it.copy("saved", ".");
    }

    /// Asserts that everything is whole, and tells whether anything is new.
    pub(crate) fn check(&self) -> bool {
        let it = &self.it;
        assert_eq!(it.ok(&format!("verify copy --release api {TRUST}")).stdout.lines().count(), 3);
        assert!([manifest(1), manifest(2)].contains(&it.read("out")));
        npamp_trust::History::from_json(it.read("home/releases.json").as_bytes()).unwrap();
        let changed = |path: &str| it.read(path) != it.read(&format!("saved/{path}"));
        if changed("folder/agents.json.release.json") {
            it.ok(&format!("verify folder {TRUST} --release api"));
        }
        ["copy/agents.json", "out", "folder/agents.json.release.json"].into_iter().any(changed)
    }
}

#[test]
fn a_writer_killed_at_any_moment_leaves_no_mix() {
    let writers = Writers::new();
    for line in writers.lines() {
        writers.reset();
        let started = Instant::now();
        writers.it.ok(&line);
        let whole = started.elapsed();
        assert!(writers.check());
        for step in 0..12 {
            writers.reset();
            let running =
                Daemon::start(writers.it.command(&line).stdout(std::process::Stdio::null()));
            std::thread::sleep(whole * step / 11);
            drop(running);
            writers.check();
        }
    }
}

/// A file size limit makes writes fail as a full disk does.
fn starved(it: &Sandbox, line: &str) -> std::process::Command {
    let mut command = it.program("sh", "-c");
    command
        .arg(r#"trap '' XFSZ; ulimit -f 0; exec npamp "$@""#)
        .arg("sh")
        .args(line.split_whitespace());
    command
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_write_that_fails_changes_nothing() {
    let writers = Writers::new();
    let it = &writers.it;
    writers.reset();
    let before = snapshot(&it.path(""));
    let unrecorded = writers.lines().map(|line| line.replace(TRUST, ""));
    for line in
        writers.lines().iter().chain(&unrecorded).chain([&"keygen --alg ed25519 --out new".into()])
    {
        Run::of(&mut starved(it, line)).expect(1, "too large");
    }
    let receiver = Daemon::server(&mut starved(
        it,
        &format!("receive copy --allow {} --log error", id(it, "")),
    ));
    it.exits(4, "NotDelivered", &format!("push api {}", receiver.locator));
    assert!(snapshot(&it.path("")) == before);
}

#[test]
fn two_first_runs_agree_on_one_identity_and_agreement() {
    let it = sandbox();
    let queries = std::thread::scope(|scope| {
        let first_run = || it.serve("serve api").locator.split_once('?').unwrap().1.to_owned();
        [(); 6].map(|()| scope.spawn(first_run)).map(|run| run.join().unwrap())
    });
    assert!(queries.iter().all(|query| *query == queries[0] && query.contains(&id(&it, ""))));
}
