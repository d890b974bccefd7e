use crate::support::*;

#[npamp_testkit::needs_data]
#[test]
fn every_public_card_and_record_goes_through_every_command() {
    let mut count = 0;
    for (mapping, folder, name) in
        [("a2a-card", "a2a", "agent-card.json"), ("oasf", "oasf", "oasf-record.json")]
    {
        let data = npamp_testkit::data(folder);
        for file in std::fs::read_dir(data)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        {
            let (it, format, policy) =
                (sandbox(), format!("--mapping {mapping}"), format!("{TRUST} --release n"));
            it.copy(npamp_testkit::data(folder), "in");
            let original = it.read(&format!("in/{file}"));
            let signed = it.serve(&format!("serve in/{file} {format} {SIGN}"));
            assert_eq!(it.ok(&format!("get {} {TRUST}", signed.locator)).stdout, original);
            assert_eq!(signed.locator.contains("protocol-id=0x02"), mapping == "a2a-card");

            it.ok(&format!("publish in/{file} {format} --name n {KEYS}"));
            let receiver =
                it.serve(&format!("receive inbox {format} --allow {} {policy}", id(&it, "")));
            it.ok(&format!("push in/{file} {}", receiver.locator));
            let server = it.serve(&format!("serve inbox {format}"));
            it.ok(&format!("mirror {} copy {policy}", server.locator));
            it.ok(&format!("verify copy {format} {policy}"));
            let _watch = Daemon::start(
                &mut it.command(&format!("watch {} -o out {policy}", server.locator)),
            );
            assert!(
                soon(|| it.read("out") == original) && it.read(&format!("copy/{name}")) == original
            );
            count += 1;
        }
    }
    assert_eq!(count, 5);
}

#[test]
fn only_allowed_peers_get_the_extended_card_and_a_jws_is_no_proof() {
    let (it, card) = (
        sandbox(),
        r#"{"name":"n","skills":[],"signatures":[{"protected":"e30","signature":"AA"}]}"#,
    );
    it.write("card/agent-card.json", card);
    it.write("card/agent-card.extended.json", "{}");
    let closed = it.serve("serve card --mapping a2a-card");
    let report = it.ok(&format!("get {} --json", closed.locator)).json();
    assert!(
        report["document"] == card
            && report["checked"] == "digest"
            && report["proofs"] == serde_json::json!([])
    );
    it.exits(4, "SafetyPolicy", &format!("get {} --source extended", closed.locator));

    it.ok("keygen --alg ed25519 --out friend");
    it.ok(&format!("publish card --mapping a2a-card --name n {KEYS}"));
    let server =
        it.serve(&format!("serve card --mapping a2a-card --allow {}", id(&it, "friend.pub.pem")));
    for (identity, extended) in [("--identity friend.key.pem", "{}"), ("", "")] {
        it.ok(&format!("mirror {} copy {TRUST} --release n {identity}", server.locator));
        assert_eq!(it.read("copy/sources/extended.json"), extended);
    }
}
