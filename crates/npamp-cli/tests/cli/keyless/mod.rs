//! Releases that a Sigstore identity has signed.
#![cfg(feature = "sigstore")]

mod instance;

use std::fs;

use self::instance::Instance;
use crate::support::*;

const IDENTITY: &str = "https://ci.example/release.yml";
const ISSUER: &str = "https://issuer.example";
const POLICY: &str = "--trust-identity https://ci.example/release.yml \
    --trust-issuer https://issuer.example --sigstore-root root.json --release api";

/// The folders `one` and `two` have the releases with those serials.
fn released() -> (Sandbox, Instance) {
    let (it, sigstore) = (sandbox(), Instance::new());
    it.write("root.json", sigstore.trusted_root());
    for (dir, serial) in [("one", 1), ("two", 2)] {
        write_api(&it, dir, serial);
        it.ok(&format!("publish {dir} --name api --no-key --strict --serial {serial}"));
        attest(&it, &sigstore, dir, IDENTITY);
    }
    (it, sigstore)
}

fn attest(it: &Sandbox, sigstore: &Instance, dir: &str, identity: &str) {
    let release = format!("{dir}/agents.json.release.json");
    let bundle = sigstore.sign(it.read(&release).as_bytes(), identity, ISSUER);
    it.write(&format!("{release}.sigstore.json"), bundle);
}

#[test]
fn it_travels_by_every_way() {
    let (it, _) = released();
    let report = it.against("two", &format!("mirror @ copy {POLICY} --json")).json();
    assert_eq!(report["documents"][2]["checked"], "release");
    assert_eq!(report["documents"][2]["identity"]["name"], IDENTITY);
    it.ok("export copy site");
    assert_eq!(it.ok(&format!("get site {POLICY} --source a")).stdout, "a: 2\n");

    let inbox = it.serve(&format!("receive inbox --allow {} {POLICY}", id(&it, "")));
    it.ok(&format!("push copy {}", inbox.locator));
    it.exits(4, "rolled back", &format!("push one {}", inbox.locator));
    it.ok(&format!("verify inbox {POLICY}"));
}

#[test]
fn only_that_identity_of_that_instance_over_that_release_counts() {
    let (it, sigstore) = released();
    let verify = format!("verify two {POLICY}");
    it.ok(&verify);
    it.exits(5, "does not verify", &verify.replace("--sigstore-root root.json", ""));
    it.exits(5, "expected release", &verify.replace("--release api", "--release other"));
    attest(&it, &sigstore, "two", "https://ci.example/release.yml.bak");
    it.exits(5, "names the identity", &verify);
    attest(&it, &Instance::new(), "two", IDENTITY);
    it.exits(5, "does not verify", &verify);

    let bundle = "agents.json.release.json.sigstore.json";
    it.write(&format!("two/{bundle}"), it.read(&format!("one/{bundle}")));
    it.exits(5, "the release is not signed by", &verify);
    it.write("one/a.yaml", "a: changed\n");
    it.exits(5, "a.yaml", &format!("verify one {POLICY}"));
}

#[test]
fn the_history_and_the_folder_each_refuse_a_rollback() {
    let (it, _) = released();
    it.ok(&format!("mirror two copy {POLICY}"));
    it.exits(5, "rolled back", &format!("get one {POLICY}"));
    fs::remove_dir_all(it.path("home")).unwrap();
    it.exits(5, "rolled back", &format!("mirror one copy {POLICY}"));
    assert_eq!(it.read("copy/agents.json"), manifest(2));
}

#[test]
fn a_stranger_s_release_in_the_folder_blocks_nothing() {
    let (it, sigstore) = released();
    attest(&it, &sigstore, "two", "https://ci.example/stranger.yml");
    it.ok("mirror two copy");
    it.ok(&format!("mirror one copy {POLICY}"));
}

#[test]
fn a_pin_s_lock_refuses_a_rollback() {
    let (it, _) = released();
    it.copy(it.path("one"), "origin");
    it.ok(&format!("add api origin {POLICY}"));
    it.copy(it.path("two"), "origin");
    it.exits(6, "", "diff");
    it.ok("approve api");
    fs::remove_dir_all(it.path("pinned")).unwrap();
    it.ok("sync");
    assert_eq!(it.read("pinned/api/agents.json"), manifest(2));

    fs::remove_dir_all(it.path("home")).unwrap();
    it.copy(it.path("one"), "origin");
    it.exits(5, "rolled back", "diff");
}

#[test]
fn with_a_key_as_well_both_must_sign_the_release() {
    let (it, sigstore) = released();
    let verify = format!("verify two {POLICY} --trust ml.pub.pem");
    it.exits(5, "0 of the 1", &verify);
    it.exits(0, "keys sign first", &format!("countersign two --key ml.key.pem {POLICY}"));
    it.exits(5, "no Sigstore bundle", &verify);
    attest(&it, &sigstore, "two", IDENTITY);
    it.ok(&verify);
}

#[test]
#[cfg_attr(windows, ignore = "needs a Unix shell")]
fn an_identity_may_sign_a_skill_by_oms() {
    let (it, sigstore) = released();
    let policy = POLICY.replace(" --release api", "");
    crate::skills::write_skill(&it, "skill");
    let statement = crate::skills::statement(&it, "skill", &[]);
    it.write("skill/skill.oms.sig", sigstore.attest(&statement, "https://other.example/x", ISSUER));
    it.exits(5, "names the identity", &format!("verify skill {policy}"));
    it.write("skill/skill.oms.sig", sigstore.attest(&statement, IDENTITY, ISSUER));
    it.exits(0, "OMS signature of each file", &format!("add skill skill {policy}"));
    it.exits(5, "no release", &format!("verify skill {POLICY}"));
    it.write("skill/scripts/run.sh", "other");
    it.exits(5, "is not the file that was signed", "diff");
}
