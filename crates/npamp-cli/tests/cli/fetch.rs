use npamp_bridge::MessageKind::Response;
use npamp_testkit::raw;
use serde_json::json;

use crate::support::*;

#[test]
fn the_demo_verifies_and_then_refuses() {
    let it = sandbox();
    for path in ["", "api"] {
        let Run { stdout: shown, stderr, .. } = it.ok(&format!("demo {path}"));
        assert!(!stderr.contains("the peer reports"), "{stderr}");
        assert!(
            shown.contains("verified  source/") && shown.contains("refused   DigestMismatch"),
            "{shown}"
        );
    }
}

#[npamp_testkit::needs_data]
#[test]
fn map_5_sources_of_the_public_folders_arrive_byte_for_byte() {
    let it = public_sandbox();
    for (name, sources) in PUBLIC {
        let server = it.serve(&format!("serve data/{name} {SIGN}"));
        let get = format!("get {} {TRUST}", server.locator);
        assert!(
            it.exits(0, "checked signature by", &get).stdout
                == it.read(&format!("data/{name}/agents.json"))
        );
        for (id, file) in sources {
            let report = it.ok(&format!("{get} --source {id} -o out --json")).json();
            assert!(it.read("out") == it.read(&format!("data/{name}/{file}")), "{id}");
            assert_eq!(
                [&report["doc_id"], &report["media_type"]],
                [&format!("source/{id}"), "application/yaml"]
            );
        }
        assert_eq!(server.log().contains("was not found"), sources.is_empty());
        it.exits(4, "NotDelivered", &format!("{get} --source ../agents.json"));
    }
}

#[test]
fn map_3_a_bom_crlf_and_empty_values_arrive_as_written() {
    let (it, saved) = (sandbox(), format!("\u{feff}{}\r\n", manifest(1)));
    it.write("api/agents.json", &saved);
    it.ok(&format!("publish api --name api {KEYS}"));
    let server = it.serve("serve api");
    assert_eq!(it.ok(&format!("get {} {TRUST} --release api", server.locator)).stdout, saved);
    assert_eq!(it.ok(&format!("get {} {TRUST} --source b", server.locator)).stdout, "b: 1\n");
}

#[test]
fn map_5_no_proofs_are_carried_unless_added() {
    let it = sandbox();
    let server = it.serve("serve api/agents.json");
    let report = it
        .exits(0, "checked peer and digest alone", &format!("get {} --json", server.locator))
        .json();
    assert_eq!(
        [&report["proofs"], &report["peer"], &report["document"]],
        [&json!([]), &json!(id(&it, "")), &json!(manifest(1))]
    );
}

#[test]
fn no_failure_writes_output() {
    let it = sandbox();
    it.write("out", "before");
    let altered = || {
        raw::serve(|peer, request| peer.send(&raw::Part::main().frame(request, Response, b"{]")))
    };
    let stripped = it.serve("serve api --sign ed.key.pem");
    it.write("forged.sig", [7; 4627]);
    let forged = it.serve("serve api --sign ed.key.pem --proof ml-dsa-87:forged.sig");
    for output in ["", "-o out"] {
        for (status, message, locator) in [
            (4, "DigestMismatch", altered()),
            (5, "there is no ml-dsa-87 signature", stripped.locator.clone()),
            (5, "no ml-dsa-87 signature verifies", forged.locator.clone()),
            (
                3,
                "not the peer that the locator names",
                forged.locator.replace(&id(&it, ""), &id(&it, "ed.pub.pem")),
            ),
        ] {
            let run = it.exits(status, message, &format!("get {locator} {TRUST} {output}"));
            assert!(
                run.stdout.is_empty()
                    && run.stderr.contains("next: ")
                    && it.read("out") == "before"
            );
        }
    }
}

#[test]
fn signature_files_keep_the_keys_off_the_server() {
    let it = sandbox();
    assert_eq!(it.ok(&format!("sign api {KEYS}")).stdout.lines().count(), 6);
    let handles = format!("--trust {} --trust {}", id(&it, "ed.pub.pem"), id(&it, "ml.key.pem"));
    it.ok(&format!("verify api {handles}"));
    it.ok(&format!("verify api/a.yaml {TRUST}"));
    it.against("api", &format!("get @ {handles} --source a"));

    it.write("api/a.yaml", "a: 1\r\n");
    it.exits(5, "it has CRLF line endings instead of LF", &format!("verify api {TRUST}"));
    it.exits(1, "api/a.yaml does not match", "serve api");
}

#[test]
fn outside_proofs_and_every_digest_are_carried_and_reported() {
    let it = sandbox();
    it.write("receipt", "logged");
    for digest in ["sha256", "sha384", "sha512", "sha3-256", "sha3-384", "SHA3-512"] {
        let server = it.serve(&format!("serve api --digest {digest} --content-digest {digest} --proof 0x7001:receipt --sign ed.key.pem"));
        let run = it.exits(
            0,
            "ProofUnsupported",
            &format!("get {} --trust ed.pub.pem --json --trace", server.locator),
        );
        let report = run.json();
        let verdicts: Vec<_> = report["proofs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|proof| proof["verdict"].as_str().unwrap())
            .collect();
        assert_eq!(verdicts, ["valid", "valid", "valid", "ProofUnsupported"]);
        assert!(report["digest"].as_str().unwrap().starts_with(&digest.to_lowercase()));
        assert!(
            run.stderr.contains("< bridge BRIDGE_RESPONSE")
                && run.stderr.contains("part=proof index=3 proof_alg=0x7001")
        );
        server.await_log("no verifier for proof_alg 0x7001");
        it.ok(&format!("mirror {} copy", server.locator));
        assert_eq!(it.read("copy/agents.json.0x7001.003.proof"), "logged");
    }
}

#[test]
fn cc_doc_8_each_code_has_its_own_name_in_json() {
    use npamp_bridge::{ErrorCode, Message, Report};
    let it = sandbox();
    let names = "EnvelopeMalformed ProtocolUnsupported MethodUnsupported NotDelivered SafetyPolicy BindingMalformed DigestMismatch DigestUnstable ProofUnbound SetIncomplete";
    for (code, name) in [1, 2, 3, 4, 5, 16, 17, 18, 19, 21].into_iter().zip(names.split(' ')) {
        let report =
            Report::Transport(ErrorCode(code), "\x1b[2J\nerror: forged \u{9b}\u{202e}".into());
        let locator = raw::serve(move |peer, request| peer.send(&Message::error(request, &report)));
        let run = it.exits(4, name, &format!("get {locator} --json --trace"));
        assert_eq!(
            [&run.json()["error"]["name"], &run.json()["error"]["code"]],
            [&json!(name), &json!(code)]
        );
        assert!([&run.stdout, &run.stderr].iter().all(|text| text.is_ascii()
            && !text.contains('\x1b')
            && !text.contains("\nerror: forged")));
    }
}

#[test]
fn map_2_class_opaque_needs_no_tag_and_refuses_trust() {
    let it = sandbox();
    let server = it.serve(&format!("serve api {SIGN} --binding-tag 0x1c01"));
    let get = format!("get {}", server.locator.replace("binding-tag=0x1c01", "class=opaque"));
    assert_eq!(it.exits(0, "the peer alone", &get).stdout, manifest(1));
    assert_eq!(it.ok(&format!("{get} --source a")).stdout, "a: 1\n");
    it.exits(2, "nothing can be verified", &format!("{get} {TRUST}"));
}

#[test]
fn ls_shows_only_what_is_carried() {
    let it = sandbox();
    let server = it.serve("serve api --protocol-id 0x50");
    let methods = "bridge,discovery  agents-json/get,agents-json/source/get";
    let doc = format!("protocol\t0x50  agents-json  DOC  {methods},agents-json/file/get\n");
    let opaque = format!("protocol\t0x51  agents-json  OPAQUE  {methods}\n");
    // A client's HELLO lists only its locator's protocol, so no other is carried (HELLO §5).
    for (hello, protocols) in [("", format!("{doc}{opaque}")), ("&hello=1", doc)] {
        assert_eq!(
            it.ok(&format!("ls {}{hello}", server.locator)).stdout,
            protocols + "entry\t/agents-json\t\n"
        );
    }
    let receiver = it.serve(&format!("receive inbox --allow {}", id(&it, "")));
    let listed = it.ok(&format!("ls {} --json", receiver.locator)).json();
    assert_eq!(
        [&listed["protocols"][0]["methods"], &listed["entries"]],
        [&json!(["agents-json/push", "agents-json/file/push"]), &json!([])]
    );
}
