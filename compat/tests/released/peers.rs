//! Each binary as the other's peer.

use crate::support::*;

#[test]
fn each_gets_from_the_other_over_every_kind_of_association() {
    each_way(|producer, consumer| {
        publish(producer, "api", 1);
        for (serve, parameter, get) in [
            ("", "", ""),
            ("", "&hello=1", "--channel discovery"),
            ("--generation 2", "", ""),
            ("--quic", "", ""),
            ("--min-profile high", "", ""),
            ("--min-profile sovereign --digest sha3-512", "", ""),
        ] {
            let server = producer.serve(&format!("serve api {serve}"));
            let get = format!("get {}{parameter} {RELEASE} {get}", server.locator);
            let report = consumer.ok(&format!("{get} --json")).json();
            assert_eq!(report["document"], manifest(1), "{serve}");
            assert_eq!(report["transport"] == "quic", serve == "--quic");
            assert_eq!(consumer.ok(&format!("{get} --source a")).stdout, "a: 1\n", "{serve}");
        }
    });
}

#[test]
fn each_gets_the_other_mappings_from_the_other() {
    each_way(|producer, consumer| {
        for (mapping, file) in [("a2a-card", "agent-card.json"), ("oasf", "oasf-record.json")] {
            producer.write(&format!("{mapping}/{file}"), r#"{"name":"n"}"#);
            producer.ok(&format!("publish {mapping} --mapping {mapping} --name api {KEYS}"));
            let server = producer.serve(&format!("serve {mapping} --mapping {mapping}"));
            let got = consumer.ok(&format!("get {} {RELEASE}", server.locator));
            assert_eq!(got.stdout, r#"{"name":"n"}"#);
        }
    });
}

#[test]
fn each_lists_and_mirrors_the_others_catalog() {
    each_way(|producer, consumer| {
        publish(producer, "catalog/one", 1);
        publish(producer, "catalog/two", 2);
        let server = producer.serve("serve catalog");
        let listed = consumer.ok(&format!("ls {} --json", server.locator)).json();
        for version in [1, 2] {
            let locator = listed["entries"][version as usize - 1]["locator"].as_str().unwrap();
            consumer.ok(&format!("mirror {locator} copy {RELEASE}"));
            assert_holds(consumer, "copy", version);
        }
    });
}

#[test]
fn each_watches_the_other() {
    each_way(|producer, consumer| {
        publish(producer, "api", 1);
        let server = producer.serve("serve api");
        consumer.write("seen/.keep", "");
        let _watchers = ["--dir copy", "-o file"].map(|place| {
            let mut watch =
                consumer.command(&format!("watch {} {place} {RELEASE}", server.locator));
            Daemon::start(watch.args(["--exec", r#"cp -r "$NPAMP_UPDATED" seen/"#]))
        });
        for version in [2, 3] {
            publish(producer, "api", version);
            let is_seen = |path| consumer.read(path) == manifest(version);
            assert!(soon(|| is_seen("seen/copy/agents.json") && is_seen("seen/file")));
            assert_holds(consumer, "copy", version);
        }
    });
}

#[test]
fn each_pushes_to_the_other() {
    each_way(|sender, receiver| {
        let allow = format!("--allow {}", id(sender, ""));
        let strict = receiver.serve(&format!("receive inbox {allow} {RELEASE}"));
        for (version, channel) in [(2, "bridge"), (3, "discovery")] {
            publish(sender, "api", version);
            sender.ok(&format!("push api {} --channel {channel}", strict.locator));
            assert_holds(receiver, "inbox", version);
        }
        publish(sender, "older", 1);
        sender.exits(4, "SafetyPolicy", &format!("push older {}", strict.locator));

        let open = receiver.serve(&format!("receive notes {allow}"));
        write_api(sender, "unsigned", 4);
        sender.ok(&format!("push unsigned {} --notify", open.locator));
        assert!(soon(|| receiver.read("notes/agents.json") == manifest(4)));
    });
}
