use super::*;

#[test]
fn nothing_is_signed_or_exported_that_consumers_would_refuse() {
    let it = sandbox();
    let expired = "--expires 2020-01-01T00:00:00Z";
    it.exits(1, "has passed", &format!("publish api {PUBLISH} {expired}"));
    it.exits(1, "has passed", &format!("bind api --root ml.key.pem --key ed.pub.pem {expired}"));
    it.ok(&format!("publish api {PUBLISH}"));
    bind_expired(&it, "api", "ml", "ed");
    let before = snapshot(&it.path("api"));
    for line in [&format!("publish api {PUBLISH}"), "sign api --key ed.key.pem", "export api site"]
    {
        it.exits(1, "expired at 2020", line).expect(1, "npamp bind");
    }
    assert_eq!(snapshot(&it.path("api")), before);
    let run = it.exits(5, "renew the key binding", "verify api --trust ml.pub.pem");
    assert!(!run.stderr.contains("check --trust"));
    it.ok("bind api --root ml.key.pem --key ed.pub.pem");
    it.ok(&format!("publish api {PUBLISH}"));
    publish_expired(&it, "api", 1, &["ed"]);
    it.exits(1, "has passed", "export api site");
}

#[test]
fn of_two_files_for_one_source_neither_is_signed_or_pinned() {
    let it = sandbox();
    it.write("api/sources/a.yaml", "a: stale");
    it.exits(1, "could be taken for it", &format!("publish api {PUBLISH}"));
    it.exits(1, "could be taken for it", "sign api --key ed.key.pem");
    it.exits(1, "could be taken for it", "serve api --sign ed.key.pem");
    it.exits(5, "could be taken for it", "add api api");
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn publish_tells_when_the_release_ends_and_prints_a_line_that_pins_it() {
    let it = sandbox();
    it.ok("bind api --root ml.key.pem --key ed.pub.pem --expires 2099-01-01T00:00:00Z");
    let mut publish =
        it.command("publish api --key ed.key.pem --expires 2099-03-01T00:00:00Z --json");
    let run = Run::of(publish.args(["--name", "it's mine"])).expect(0, "valid until 2099-01-01");
    let report = run.json();
    assert_eq!(
        [&report["expires"], &report["valid_until"]],
        ["2099-03-01T00:00:00Z", "2099-01-01T00:00:00Z"]
    );
    assert_eq!(report["trust"][0], id(&it, "ml.pub.pem"));
    let line = report["add"].as_str().unwrap();
    assert!(run.stderr.trim_end().ends_with(line));
    Run::of(it.program("sh", "-c").arg(line.replace("URL", "api"))).expect(0, "checked release");
    assert!(it.path("pinned/it-s-mine").exists());
}

#[test]
fn valid_for_fails_before_the_release_or_its_binding_ends() {
    for (binding, release) in [("10d", "90d"), ("90d", "10d")] {
        let it = sandbox();
        it.ok(&format!("bind api --root ml.key.pem --key ed.pub.pem --expires {binding}"));
        it.ok(&format!("publish api {PUBLISH} --expires {release}"));
        for policy in ["--trust ml.pub.pem", ""] {
            it.ok(&format!("verify api {policy} --valid-for 9d"));
            it.exits(
                5,
                "refuse these documents from",
                &format!("verify api {policy} --valid-for 14d"),
            );
        }
    }
}

#[test]
fn publish_and_sign_speak_up_where_consumers_would_be_surprised() {
    let it = sandbox();
    publish(&it, "api", 1);
    write_api(&it, "api", 2);
    it.exits(1, "run `npamp publish` first", "sign api --key ed.key.pem");
    it.exits(1, "was named \"api\"", &format!("publish api --name apj {KEYS} --strict"));

    it.ok("keygen --alg ed25519 --out stranger");
    it.ok("bind api --root ml.key.pem --key ed.pub.pem");
    let publish = format!("publish api {PUBLISH}");
    it.exits(0, &format!("the root is {}", id(&it, "ml.pub.pem")), &publish);
    it.ok("bind api --root stranger.key.pem --key ed.pub.pem");
    it.exits(0, "several roots", &publish).expect(0, "URL --trust ROOT --release");
}

#[test]
fn valid_for_sees_the_binding_of_a_raw_signature() {
    let it = sandbox();
    it.ok("bind api --root ml.key.pem --key ed.pub.pem --expires 10d");
    it.ok("sign api --key ed.key.pem");
    it.ok("verify api --valid-for 9d");
    it.exits(5, "refuse these documents from", "verify api --valid-for 14d");
}
