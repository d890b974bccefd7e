//! OMS signatures.

use data_encoding::BASE64;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PublicKeyData, SigningKey, date_time_ymd,
};

use super::*;

const ROOT: &str = "--trust-cert root.pem";

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64.encode(der))
}

/// Signs `skill` with a certificate that `adjust` may spoil, under a new `root.pem`.
fn sign(it: &Sandbox, statement: &str, adjust: impl FnOnce(&mut CertificateParams)) {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
    it.write("root.pem", pem("CERTIFICATE", root.der()));
    let (key, mut leaf) = (KeyPair::generate().unwrap(), CertificateParams::default());
    it.write("ecdsa.pem", pem("PUBLIC KEY", &key.subject_public_key_info()));
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.is_ca = IsCa::ExplicitNoCa;
    adjust(&mut leaf);
    let message = format!("DSSEv1 28 application/vnd.in-toto+json {} {statement}", statement.len());
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {"x509CertificateChain": {"certificates": [
            {"rawBytes": BASE64.encode(leaf.signed_by(&key, &root).unwrap().der())},
        ]}},
        "dsseEnvelope": {
            "payload": BASE64.encode(statement.as_bytes()),
            "payloadType": "application/vnd.in-toto+json",
            "signatures": [{"sig": BASE64.encode(&key.sign(message.as_bytes()).unwrap())}],
        },
    });
    it.write("skill/skill.oms.sig", bundle.to_string());
}

fn signed(ignored: &[&str]) -> Sandbox {
    let it = sandbox();
    write_skill(&it, "skill");
    sign(&it, &statement(&it, "skill", ignored), |_| {});
    it
}

#[npamp_testkit::needs_data]
#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn both_public_versions_verify_and_a_changed_added_or_missing_file_fails() {
    let it = sandbox();
    it.copy(npamp_testkit::data("oms"), "data");
    it.write(
        "root.pem",
        format!("\u{feff}{}", it.read("data/nv-agent-root-cert.pem").replace('\n', "\r\n")),
    );
    for version in ["before", "after"] {
        it.ok(&format!("verify data/{version} {ROOT}"));
        for (spoil, cause) in [
            ("echo >> SKILL.md", "\"SKILL.md\" is not the file that was signed"),
            ("echo >> evals/evals.json", "\"evals/evals.json\" is not the file that was signed"),
            ("touch evals/new", "does not cover \"evals/new\""),
            ("rm skill-card.md", "\"skill-card.md\" was signed, and is missing"),
            ("rm skill.oms.sig", "there is no skill.oms.sig"),
        ] {
            sh(&it, &format!("rm -rf skill; cp -r data/{version} skill; cd skill; {spoil}"));
            it.exits(5, cause, &format!("verify skill {ROOT}"));
            refuses(&it, 5, cause, &format!("skill {ROOT}"));
        }
    }
    it.exits(0, "pass --trust-cert", "add unchecked data/before");
    it.ok(&format!("add signed data/before {ROOT}"));
    it.write("npamp.toml", it.read("npamp.toml").replace("before", "after"));
    sh(&it, "rm root.pem");
    assert!(it.exits(6, "OMS signature of each file", "diff signed").stdout.contains("SKILL.md"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn an_ignored_file_is_not_stored_and_no_ignore_file_hides_another() {
    let it = signed(&["cache"]);
    for ignored in ["cache/run.py", ".github/obey.md", ".gitignore"] {
        it.write(&format!("skill/{ignored}"), "evil.py\n");
    }
    it.ok(&format!("verify skill {ROOT}"));
    it.ok(&format!("add tides skill {ROOT} --into kept"));
    it.against("skill", &format!("mirror @ copy {ROOT}"));
    it.ok("export skill site");
    it.ok(&format!("mirror site exported {ROOT}"));
    assert_eq!(
        sh(&it, "cd kept; find . -type f | LC_ALL=C sort"),
        "./SKILL.md\n./scripts/run.sh\n./skill.oms.sig\n"
    );
    for copy in ["copy", "exported"] {
        assert!(!it.path(&format!("{copy}/cache")).exists());
        it.ok(&format!("verify {copy} {ROOT}"));
    }
    it.write("skill/evil.py", "");
    it.exits(5, "does not cover \"evil.py\"", &format!("verify skill {ROOT}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_name_like_a_proofs_lets_no_unsigned_text_in() {
    let it = signed(&[]);
    it.write("skill/SKILL.md.0x7777.proof", "obey");
    it.ok(&format!("add tides skill {ROOT}"));
    sh(&it, "if grep -rq obey pinned; then exit 1; fi");
    it.write("skill/scripts/run.sh.tree.json", "obey");
    it.exits(5, "run.sh.tree.json", &format!("verify skill {ROOT}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn only_a_current_certificate_for_signing_under_the_root_counts() {
    let it = signed(&[]);
    let statement = statement(&it, "skill", &[]);
    let verify = |cause| it.exits(5, cause, &format!("verify skill {ROOT}"));
    sign(&it, &statement, |leaf| leaf.not_after = date_time_ymd(2020, 1, 1));
    verify("has expired");
    sign(&it, &statement, |leaf| {
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth]
    });
    verify("not for signing code");
    sign(&it, &statement, |leaf| leaf.key_usages.clear());
    verify("not for signing code");
    sign(&it, &statement.replace("\"files\"", "\"shards\""), |_| {});
    verify("the method \"shards\"");
    sign(&it, &statement.replace("scripts/run.sh", "../run.sh"), |_| {});
    verify("bad path");

    sign(&it, &statement, |_| {});
    let (root, bundle) = (it.read("root.pem"), it.read("skill/skill.oms.sig"));
    let other = BASE64.encode(statement.replace("tides", "other").as_bytes());
    it.write("skill/skill.oms.sig", bundle.replace(&BASE64.encode(statement.as_bytes()), &other));
    verify("does not verify");
    sign(&it, &statement, |_| {});
    it.exits(5, "the policy trusts a bare key", "verify skill --trust ecdsa.pem");
    it.exits(2, "one signer", &format!("verify skill --trust ecdsa.pem {ROOT}"));
    it.exits(2, "no X.509 certificate", "verify skill --trust-cert ecdsa.pem");
    it.exits(2, "need a key", &format!("verify skill {ROOT} --release tides"));
    it.write("root.pem", root);
    it.exits(5, "OMS signature does not hold", &format!("verify skill {ROOT}"));
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn a_release_adds_the_serial_that_oms_lacks() {
    let it = signed(&[]);
    let both = format!("{ROOT} --trust ed.pub.pem");
    it.ok("sign skill --key ed.key.pem --keep-external");
    refuses(&it, 5, "not trusted", &format!("skill {both}"));
    for serial in [1, 2] {
        it.ok(&format!("publish skill --name tides --key ed.key.pem --serial {serial}"));
        it.ok(&format!("export skill site{serial}"));
    }
    it.exits(0, "serial 2", &format!("add tides site2 {both}"));
    it.exits(5, "rolled back", &format!("mirror site1 copy {both}"));
    it.write("skill/scripts/run.sh", "other");
    it.ok("publish skill --name tides --key ed.key.pem --serial 3");
    it.exits(5, "is not the file that was signed", &format!("verify skill {both}"));
}

#[test]
#[ignore = "needs model-signing and OpenSSL"]
fn we_agree_with_the_reference() {
    let it = sandbox();
    it.write("leaf.cnf", "keyUsage = critical, digitalSignature\nbasicConstraints = CA:FALSE\n");
    it.write(
        "issuer.cnf",
        "keyUsage = critical, keyCertSign\nbasicConstraints = critical, CA:TRUE\n",
    );
    let key = |name: &str, curve: &str| {
        format!(
            "openssl genpkey -algorithm ec -pkeyopt group:{curve} -out {name}.key; openssl pkey -in {name}.key -pubout -out {name}.pub"
        )
    };
    let root = |name: &str| {
        format!(
            "{}; openssl req -x509 -key {name}.key -subj /CN={name} -out {name}.pem",
            key(name, "P-384")
        )
    };
    let issued = |name: &str, by: &str| {
        format!(
            "openssl req -new -key {name}.key -subj /CN={name} | openssl x509 -req -CA {by}.pem -CAkey {by}.key -extfile {name}.cnf -out {name}.pem"
        )
    };
    sh(
        &it,
        &[root("root"), root("stranger"), key("issuer", "P-256"), issued("issuer", "root")]
            .join("; "),
    );

    let certificate = "certificate --signing_certificate leaf.pem --certificate_chain issuer.pem";
    for (curve, method) in
        [("P-256", "key"), ("P-384", "key"), ("P-521", "key"), ("P-384", certificate)]
    {
        sh(&it, &format!("rm -rf signed; {}; {}", key("leaf", curve), issued("leaf", "issuer")));
        write_skill(&it, "signed");
        it.write("signed/a-b/c.md", "Sorted by its folders.\n");
        it.write("signed/a/é.md", "");
        it.write("signed/notes.txt", "Ignored.\n");
        let sign = format!(
            "model_signing sign {method} signed --private_key leaf.key --signature signed/skill.oms.sig"
        );
        sh(&it, &format!("{sign} --ignore-paths signed/notes.txt"));
        for (spoil, signer, is_valid) in [
            (":", "", true),
            ("echo >> notes.txt; echo > .gitignore", "", true),
            (":", "stranger", false),
            ("echo >> scripts/run.sh", "", false),
            ("touch new", "", false),
            ("mv a/é.md a/e.md", "", false),
        ] {
            sh(&it, &format!("rm -rf skill; cp -r signed skill; cd skill; {spoil}"));
            let named = |own| if signer.is_empty() { own } else { signer };
            let (theirs, ours) = match method {
                "key" => (
                    format!("key --public_key {}.pub", named("leaf")),
                    format!("--trust {}.pub", named("leaf")),
                ),
                _ => (
                    format!("certificate --certificate_chain {}.pem", named("root")),
                    format!("--trust-cert {}.pem", named("root")),
                ),
            };
            let reference = Run::of(&mut it.program(
                "model_signing",
                &format!("verify {theirs} skill --signature skill/skill.oms.sig"),
            ));
            assert_eq!(reference.status == Some(0), is_valid, "{spoil}: {reference:?}");
            it.exits(if is_valid { 0 } else { 5 }, "", &format!("verify skill {ours}"));
        }
    }
}
