use npamp_bridge::{Effect, Envelope, Message, MessageKind, ProtocolId, Report};
use npamp_crypto::Digest;
use npamp_testkit::raw::{self, Raw};

use crate::support::*;

#[npamp_testkit::needs_data]
#[test]
fn map_7_a_pushed_folder_is_served_on_and_verifies_on_both_channels() {
    let it = public_sandbox();
    for channel in ["bridge", "discovery"] {
        let receiver = it.serve(&format!("receive {channel} --allow {} {TRUST}", id(&it, "")));
        it.ok(&format!("push data/alpaca {} {SIGN} --channel {channel}", receiver.locator));
        let server = it.serve(&format!("serve {channel}"));
        let get = format!("get {} {TRUST} --channel {channel} --trace", server.locator);
        assert!(
            it.exits(0, &format!("< {channel} BRIDGE_RESPONSE"), &get).stdout
                == it.read("data/alpaca/agents.json")
        );
        for (id, file) in PUBLIC[0].1 {
            assert!(
                it.ok(&format!("{get} --source {id}")).stdout
                    == it.read(&format!("data/alpaca/{file}"))
            );
        }
    }
}

#[test]
fn a_refused_push_changes_nothing() {
    let it = sandbox();
    let allow = format!("--allow {},{}", id(&it, ""), raw::identity().public_key().handle());
    let receiver = it.serve_raw(&format!("receive deep/inbox {allow}"));
    let strict = it.serve(&format!("receive deep/inbox {allow} {TRUST} --release api"));
    publish(&it, "old", 1);
    publish(&it, "api", 2);
    it.ok(&format!("push api {}", strict.locator));
    write_api(&it, "unsigned", 3);
    let before = snapshot(&it.path(""));

    it.exits(
        3,
        "refused the association",
        &format!("push unsigned {} --identity ed.key.pem", receiver.locator),
    );
    it.exits(
        3,
        "refused the association",
        &format!("push unsigned {} --identity ed.key.pem --notify", receiver.locator),
    );
    it.exits(4, "SafetyPolicy", &format!("push unsigned {}", strict.locator));
    it.exits(4, "rolled back", &format!("push old {}", strict.locator));

    let mut peer = Raw::connect(receiver.address()).unwrap().establish().unwrap();
    for (n, doc_id, octets, code) in [(1, "agents.json", "{]", 17), (2, "source/../../x", "{}", 4)]
    {
        let request = Envelope::new(
            ProtocolId(0x42),
            MessageKind::Request,
            [n; 16].into(),
            "agents-json/push",
        );
        peer.send(
            &Message::new(request.clone(), Default::default()).with_effect(Effect::IdempotentWrite),
        )
        .unwrap();
        peer.send(&raw::Part::of(doc_id, Digest::sha256(b"{}")).frame(
            &request,
            MessageKind::StreamEnd,
            octets.as_bytes(),
        ))
        .unwrap();
        assert_eq!(Report::decode(peer.receive().unwrap().body).code().0, code);
    }
    assert!(snapshot(&it.path("")) == before);
}

#[test]
fn a_notification_is_stored_unconfirmed_and_carries_no_proofs() {
    let it = sandbox();
    let receiver = it.serve(&format!("receive inbox --allow {}", id(&it, "")));
    it.exits(2, "push without --notify", &format!("push api {} --notify {SIGN}", receiver.locator));
    it.exits(0, "nothing confirms", &format!("push api {} --notify", receiver.locator));
    assert!(soon(|| it.read("inbox/sources/b.yaml") == "b: 1\n"
        && it.read("inbox/agents.json") == manifest(1)));
}

#[test]
fn a_release_that_is_pushed_in_part_replaces_nothing() {
    let it = sandbox();
    let receiver =
        it.serve(&format!("receive inbox --allow {} {TRUST} --max-size 50KiB", id(&it, "")));
    let push = format!("push api {}", receiver.locator);
    for version in [1, 3] {
        publish(&it, "api", version);
        it.ok(&push);
        write_api(&it, "api", version + 1);
        it.write("api/b.yaml", "x".repeat(60_000));
        it.ok(&format!("publish api --name api {KEYS} --serial {}", version + 1));
        it.exits(4, "SetIncomplete", &push);
        assert_eq!(it.ok(&format!("verify inbox {TRUST} --release api")).stdout.lines().count(), 3);
        assert_eq!(it.read("inbox/sources/a.yaml"), format!("a: {version}\n"));
    }
    write_api(&it, "raw", 5);
    it.ok(&format!("sign raw/a.yaml {KEYS}"));
    it.exits(4, "SafetyPolicy", &format!("push raw {}", receiver.locator));
    it.ok(&format!("verify inbox {TRUST} --release api"));
    it.exits(4, "may be older", &format!("push raw {} {SIGN}", receiver.locator));
    assert_eq!(it.read("inbox/agents.json"), manifest(3));
}
