//! Long-running commands keep running, and notice time.

use crate::support::*;

fn watch(it: &Sandbox, options: &str, script: &str) -> Daemon {
    Daemon::start(it.command(&format!("watch api -o out {options} --exec")).arg(script))
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_hung_hook_holds_up_no_update_and_gives_way_after_the_timeout() {
    let it = sandbox();
    let watcher = watch(&it, "--timeout 5", "cat out >> seen; sleep 600");
    assert!(soon(|| it.read("seen") == manifest(1)));
    write_api(&it, "api", 2);
    assert!(soon(|| it.read("out") == manifest(2)));
    watcher.await_log("is stopped");
    assert!(soon(|| it.read("seen") == manifest(1) + &manifest(2)));
    stop(watcher);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn the_copy_stays_as_it_is_under_a_brief_hook() {
    let it = sandbox();
    let watcher =
        watch(&it, "", "touch started; until [ -e go ]; do sleep 0.05; done; cat out >> seen");
    assert!(soon(|| it.path("started").exists()));
    write_api(&it, "api", 2);
    std::thread::sleep(std::time::Duration::from_millis(800));
    it.write("go", "");
    assert!(soon(|| it.read("seen") == manifest(1) + &manifest(2)), "{}", it.read("seen"));
    stop(watcher);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn whatever_a_hook_started_ends_with_the_watcher() {
    let it = sandbox();
    let watcher =
        watch(&it, "", "(trap '' TERM; exec 9>lock; flock 9; touch started; sleep 600) & wait");
    assert!(soon(|| it.path("started").exists()));
    stop(watcher);
    let lock = std::fs::File::open(it.path("lock")).unwrap();
    assert!(soon(|| lock.try_lock().is_ok()));
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn a_watcher_survives_sighup_and_stops_on_sigterm_while_it_waits_for_a_lock() {
    let it = sandbox();
    publish(&it, "api", 1);
    let watcher = watch(&it, TRUST, "true");
    assert!(soon(|| it.read("out") == manifest(1)));
    watcher.signal(Signal::HUP);
    publish(&it, "api", 2);
    assert!(soon(|| it.read("out") == manifest(2)));

    let lock = std::fs::File::open(it.path("home/lock")).unwrap();
    lock.lock().unwrap();
    publish(&it, "api", 3);
    watcher.await_log("waiting for");
    stop(watcher);
    assert_eq!(it.read("out"), manifest(2));
}

#[test]
fn a_server_says_when_its_release_expires() {
    let it = sandbox();
    it.ok(&format!("publish api --name api {KEYS} --expires 4s"));
    it.serve("serve api").await_log("the release has expired");
}

fn stop(mut watcher: Daemon) {
    watcher.signal(Signal::TERM);
    assert!(soon(|| watcher.child.try_wait().unwrap().is_some_and(|status| status.success())));
}
