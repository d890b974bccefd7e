//! `watch --gate`.

use crate::support::*;

const GATE: &str = r#"cat > diff.json; cp -r "$NPAMP_CANDIDATE" "seen$(($(ls -d seen* | wc -l)))"; ! grep -rq '"v":2' "$NPAMP_CANDIDATE""#;

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn only_an_update_that_the_gate_passes_is_written() {
    for (target, copy, seen) in
        [("-o out", "out", "seen1"), ("--dir out", "out/agents.json", "seen1/agents.json")]
    {
        let it = sandbox();
        publish(&it, "api", 1);
        let watcher =
            Daemon::start(it.command(&format!("watch api {target} {TRUST} --gate")).arg(GATE));
        assert!(soon(|| it.read(copy) == manifest(1)), "{}", watcher.log());

        publish(&it, "api", 2);
        watcher.await_log("the gate refused");
        assert_eq!((it.read(copy), it.read(seen)), (manifest(1), manifest(2)));
        assert!(it.read("home/releases.json").contains(r#""api": 1"#));

        publish(&it, "api", 3);
        assert!(soon(|| it.read(copy) == manifest(3)));
        let diff: serde_json::Value = serde_json::from_str(&it.read("diff.json")).unwrap();
        let change =
            diff["changes"].as_array().unwrap().iter().find(|change| change["pointer"] == "/v");
        assert_eq!([&change.unwrap()["old"], &change.unwrap()["new"]], [1, 3]);

        it.ok(&format!("publish api --name api {KEYS} --serial 4"));
        watcher.await_log("serial 4");
        assert!(!it.path("seen3").exists(), "a renewal is not asked about");
    }
}

#[test]
fn a_gate_that_hangs_or_is_empty_passes_nothing() {
    let it = sandbox();
    let watcher = Daemon::start(it.command("watch api -o out --timeout 1 --gate").arg("sleep 600"));
    watcher.await_log("the gate refused");
    assert!(!it.path("out").exists());
    Run::of(it.command("watch api -o out --gate").arg("")).expect(2, "give a shell command");
}
