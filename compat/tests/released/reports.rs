//! The same input gives the same exit status, and a `--json` report with every released member.

use serde_json::Value;

use crate::kept::assert_json_kept;
use crate::support::*;

/// Runs `line` with both binaries. Each must end with `status`.
#[track_caller]
fn assert_same_report(it: &Versions, status: i32, line: &str) {
    let line = format!("{line} --json");
    let released = it.released.exits(status, "", &line).json();
    let today = it.today.exits(status, "", &line).json();
    assert_json_kept(&line, &released, &today, &[]);
}

#[test]
fn successes() {
    let it = versions();
    publish_with_every_proof(&it.released, "catalog/api");
    write_api(&it.released, "catalog/signed", 1);
    it.released.write("catalog/signed/a.yaml", b"\xff is not text");
    it.released.ok(&format!("sign catalog/signed {KEYS}"));
    let server = it.released.serve("serve catalog --content-digest sha512");
    let api = server.entry("api");
    let signed = server.entry("signed");
    for line in [
        format!("get {api}"),
        format!("get {api} {RELEASE}"),
        format!("get {api} {RELEASE} --source a -o file"),
        format!("get {signed} {TRUST} --source a"),
        format!("get {api}&class=opaque"),
        format!("mirror {api} copy {RELEASE}"),
        format!("mirror {signed} other"),
        format!("ls {}", server.locator),
        format!("verify catalog/api {RELEASE}"),
        format!("verify catalog/signed/a.yaml {TRUST}"),
        "verify copy".to_owned(),
    ] {
        assert_same_report(&it, 0, &line);
    }
}

#[test]
fn failures() {
    let it = versions();
    write_api(&it.released, "api", 1);
    publish(&it.released, "changed", 1);
    it.released.write("changed/a.yaml", "a: 1\r\n");
    let server = it.released.serve("serve api");
    let locator = &server.locator;
    let wrong_peer = locator.replace(&id(&it.released, ""), &id(&it.released, "ed.pub.pem"));
    for (status, line) in [
        (1, "verify absent".to_owned()),
        (1, format!("mirror {locator} api")),
        (2, "get npamp://".to_owned()),
        (2, format!("get {locator} --release api")),
        (3, format!("get {wrong_peer}")),
        (3, format!("ls {wrong_peer}")),
        (4, format!("get {locator} --source absent")),
        (4, format!("mirror {locator} copy --max-size 10")),
        (5, format!("get {locator} {TRUST}")),
        (5, format!("mirror {locator} copy {RELEASE}")),
        (5, format!("verify changed {RELEASE}")),
    ] {
        assert_same_report(&it, status, &line);
    }
}

#[test]
fn the_released_client_reports_the_same_of_todays_server() {
    let Versions { released, today } = versions();
    publish_with_every_proof(&released, "catalog/api");
    let servers = [&released, &today].map(|it| it.serve("serve catalog --content-digest sha512"));
    for (status, line) in [
        (0, "ls @".to_owned()),
        (0, format!("mirror @ copy {RELEASE}")),
        (0, "get @&class=opaque".to_owned()),
        (4, "get @ --source absent".to_owned()),
    ] {
        let [old, mut new] = servers.each_ref().map(|server| {
            let line = line.replace('@', &server.entry("api"));
            released.exits(status, "", &format!("{line} --json")).json()
        });
        remove_added_methods(&old, &mut new);
        // A locator has its server's port.
        assert_json_kept(&line, &old, &new, &["locator"]);
    }
}

/// A protocol may gain methods. One that it lost still shows, as a shorter list.
fn remove_added_methods(released: &Value, today: &mut Value) {
    for (index, protocol) in released["protocols"].as_array().into_iter().flatten().enumerate() {
        let found = today.pointer_mut(&format!("/protocols/{index}/methods"));
        if let (Value::Array(promised), Some(Value::Array(found))) = (&protocol["methods"], found) {
            found.retain(|method| promised.contains(method));
        }
    }
}
