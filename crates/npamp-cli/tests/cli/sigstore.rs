//! Sigstore bundles, through the command.
#![cfg(feature = "sigstore")]

use std::fs;

use crate::support::*;

const IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

fn policy() -> String {
    format!("--trust-identity {IDENTITY} --trust-issuer {ISSUER}")
}

/// The folder `signed`, whose main document is the public artifact.
fn signed() -> Sandbox {
    let it = sandbox();
    let data = |path: &str| fs::read(npamp_testkit::data(&format!("sigstore/{path}"))).unwrap();
    it.write("signed/agents.json", data("a.txt"));
    it.write("signed/agents.json.sigstore.json", data("happy-path-v0.3/bundle.sigstore.json"));
    it
}

#[npamp_testkit::needs_data]
#[test]
fn every_public_case_gives_its_verdict() {
    let it = sandbox();
    let cases = npamp_testkit::data("sigstore");
    let mut count = 0;
    for case in fs::read_dir(&cases)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let name = case.file_name().unwrap().to_str().unwrap();
        let own = |file: &str| fs::read(case.join(file)).ok();
        let text = |file, default: &str| {
            own(file).map_or(default.into(), |text| String::from_utf8(text).unwrap())
        };
        it.write(
            &format!("{name}/a.txt"),
            own("artifact").unwrap_or(fs::read(cases.join("a.txt")).unwrap()),
        );
        it.write(&format!("{name}/a.txt.sigstore.json"), own("bundle.sigstore.json").unwrap());
        let mut verify = it.command(&format!("verify {name}/a.txt"));
        verify.args([
            "--trust-identity",
            text("identity", IDENTITY).trim(),
            "--trust-issuer",
            text("issuer", ISSUER).trim(),
        ]);
        if own("trusted_root.json").is_some() {
            verify.arg("--sigstore-root").arg(case.join("trusted_root.json"));
        }
        let run = Run::of(&mut verify);
        if name.ends_with("_fail") {
            run.expect(5, "Sigstore bundle")
        } else {
            run.expect(0, "")
        };
        count += 1;
    }
    assert_eq!(count, 33);
}

#[npamp_testkit::needs_data]
#[test]
fn a_bundle_travels_with_its_document_and_into_a_pin() {
    let it = signed();
    let server = it.serve("serve signed");
    let report = it.ok(&format!("mirror {} copy {} --json", server.locator, policy())).json();
    assert_eq!(
        report["documents"][0]["identity"],
        serde_json::json!({ "name": IDENTITY, "issuer": ISSUER })
    );
    assert_eq!(report["documents"][0]["checked"], "signature");
    it.ok("export copy site");
    assert_eq!(
        it.read("site/agents.json.sigstore.json"),
        it.read("signed/agents.json.sigstore.json")
    );
    it.ok(&format!("add api site {}", policy()));
    it.ok("diff");
    it.exits(5, "carries no release", &format!("verify copy {} --release api", policy()));

    it.write("npamp.toml", it.read("npamp.toml").replace("heads/main", "heads/other"));
    it.exits(5, "is not the one that was approved", "sync");
    it.exits(5, "names the identity", "diff");
}

#[npamp_testkit::needs_data]
#[test]
fn a_pin_s_trust_root_is_part_of_its_policy() {
    let it = sandbox();
    let case = npamp_testkit::data("sigstore/rekor2-timestamp-without-embedded-cert");
    it.write("signed/agents.json", fs::read(case.join("../a.txt")).unwrap());
    it.write(
        "signed/agents.json.sigstore.json",
        fs::read(case.join("bundle.sigstore.json")).unwrap(),
    );
    it.write("root.json", fs::read(case.join("trusted_root.json")).unwrap());
    it.exits(5, "does not verify", &format!("add api signed {}", policy()));
    it.ok(&format!("add api signed {} --sigstore-root root.json", policy()));
    it.write("root.json", it.read("root.json") + "\n");
    it.exits(5, "is not the one that was approved", "sync");
    it.exits(6, "", "diff");
}

#[npamp_testkit::needs_data]
#[test]
fn identity_issuer_octets_and_keys_must_all_hold() {
    let it = signed();
    let verify = format!("verify signed {}", policy());
    it.ok(&verify);
    it.exits(5, "names the identity", &verify.replace("heads/main", "heads/mai"));
    it.exits(5, "names the identity", &verify.replace("heads/main", "heads/MAIN"));
    it.exits(5, "names the issuer", &format!("{verify}/"));
    it.exits(5, "no ed25519 signature", &format!("{verify} --trust ed.pub.pem"));
    it.ok("sign signed --key ed.key.pem");
    it.ok(&format!("{verify} --trust ed.pub.pem"));

    it.write("signed/agents.json.sigstore.json", "{");
    it.exits(5, "malformed", &format!("{verify} --trust ed.pub.pem"));
    fs::remove_file(it.path("signed/agents.json.sigstore.json")).unwrap();
    it.exits(5, "no Sigstore bundle", &format!("{verify} --trust ed.pub.pem"));
}

#[test]
fn half_an_identity_is_refused() {
    let it = sandbox();
    it.exits(2, "both an identity and its issuer", "verify api --trust-identity someone");
    it.exits(2, "both an identity and its issuer", "verify api --trust-issuer somewhere");
    it.exits(2, "is empty", "verify api --trust-identity= --trust-issuer somewhere");
    it.exits(
        2,
        "trusted_root.json",
        &format!("verify api {} --sigstore-root api/agents.json", policy()),
    );
    it.exits(2, "need a key", &format!("verify api {} --threshold 1", policy()));
    Run::of(it.command("verify api").env("NPAMP_TRUST_IDENTITY", ""))
        .expect(2, "NPAMP_TRUST_IDENTITY is set, but empty");
}

#[test]
fn a_keyless_release_waits_for_its_bundle_and_a_new_one_drops_it() {
    let it = sandbox();
    it.exits(0, "cosign sign-blob", "publish api --name api --no-key");
    it.exits(5, "the release is not signed by", &format!("verify api {} --release api", policy()));
    it.exits(5, "0 of the 1", "verify api --trust ed.pub.pem");

    let bundle = "api/agents.json.release.json.sigstore.json";
    it.write(bundle, "{}");
    assert_eq!(it.against("api", "inspect @ --json").json()["release"]["sigstore"], true);
    it.exits(0, "removed", "publish api --name api --no-key --strict");
    assert!(!it.path(bundle).exists());

    it.ok("publish api --name api --key ed.key.pem");
    it.write(bundle, "{}");
    it.exits(0, "keys sign first", "countersign api --key ml.key.pem --trust ed.pub.pem");
    assert!(!it.path(bundle).exists());
}
