use std::fs;

use super::*;

const KEY: &str = "--trust ed.pub.pem";

#[test]
fn raw_signatures_follow_no_release_in_a_copy_or_in_the_history() {
    let it = sandbox();
    write_api(&it, "older", 1);
    it.ok("sign older --key ed.key.pem");
    it.ok(&format!("add raw older {KEY}"));
    publish(&it, "api", 2);
    it.ok(&format!("mirror api copy {KEY}"));
    it.exits(5, "may be older", &format!("get older {KEY}"));
    it.exits(5, "may be older", &format!("add api older {KEY}"));
    // A pin's own lock says whether it has had a release.
    it.ok("diff");
    for policy in [KEY, ""] {
        elsewhere(&it, &format!("mirror older copy {policy}")).expect(5, "may be older");
    }
    assert_eq!(it.read("copy/agents.json"), manifest(2));
}

#[test]
fn raw_signatures_do_not_outlive_an_expired_release() {
    let it = sandbox();
    it.ok("sign api --key ed.key.pem");
    publish_expired(&it, "api", 1, &["ed"]);
    for line in ["get api", "verify api", "mirror api copy"] {
        it.exits(5, "expired at 2020", &format!("{line} {KEY}"));
    }
}

#[test]
fn an_origin_a_file_and_a_folder_keep_to_one_name_unless_another_is_required() {
    let it = sandbox();
    publish(&it, "api", 1);
    it.ok(&format!("get api -o file {KEY}"));
    it.ok(&format!("mirror api copy {KEY}"));
    write_api(&it, "staging", 2);
    it.ok("publish staging --name staging --key ed.key.pem");
    it.ok(&format!("get staging {KEY}"));
    let renamed = r#"release "api" was accepted here before"#;
    it.exits(5, renamed, &format!("get staging -o file {KEY}"));
    elsewhere(&it, &format!("mirror staging copy {KEY}")).expect(5, renamed);
    it.copy("staging", "api");
    it.exits(5, renamed, &format!("get ./api/ {KEY}"));
    it.ok(&format!("mirror api copy {KEY} --release staging"));
    it.ok(&format!("mirror api copy {KEY}"));
}

#[test]
fn add_takes_its_policy_from_the_environment_and_writes_it_down() {
    let it = sandbox();
    let variables = [("NPAMP_TRUST", "ed.pub.pem"), ("NPAMP_RELEASE", "api")];
    Run::of(it.command("add api api").envs(variables)).expect(5, "carries no release");
    Run::of(it.command("add api api").env("NPAMP_TRUST", "")).expect(2, "is set, but empty");
    Run::of(it.command("add s --mcp -- true").envs(variables)).expect(2, "signs nothing");
    publish(&it, "api", 1);
    Run::of(it.command("add api api").envs(variables)).expect(0, "checked release");
    let manifest = it.read("npamp.toml");
    assert!(manifest.contains(&id(&it, "ed.pub.pem")) && manifest.contains("release = \"api\""));
}

#[test]
fn verify_without_trust_needs_a_proof_of_each_document_that_it_can_check() {
    let it = sandbox();
    it.exits(5, "agents.json has no release and no signature", "verify api");
    it.ok("sign api/agents.json --key ed.key.pem");
    it.exits(5, "a.yaml has no release and no signature", "verify api");
    it.ok("sign api --key ed.key.pem");
    it.exits(0, "no signature was checked", "verify api");
    for key in
        snapshot(&it.path("api")).keys().filter(|path| path.extension() == Some("pem".as_ref()))
    {
        fs::remove_file(key).unwrap();
    }
    it.exits(5, "no signature that could be checked", "verify api");
}

#[test]
fn the_state_is_in_the_data_folder_unless_a_home_is_named() {
    let it = sandbox();
    publish(&it, "api", 1);
    let mut get = it.command(&format!("get api {KEY}"));
    Run::of(get.env_remove("NPAMP_HOME").env("XDG_DATA_HOME", it.path("data"))).expect(0, "");
    assert!(it.path("data/npamp/releases.json").exists());
}
